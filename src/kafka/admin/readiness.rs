//! Checks that every partition of the offsets topic has a coordinator that has caught up.
//!
//! ListGroups reports no error for an offsets partition that has no coordinator, or whose new coordinator is still
//! behind. Its groups are simply missing. The daemon notices that by comparing with earlier polls. A command has no
//! earlier poll, so it asks about made-up groups that hash to every offsets partition. That needs no ACL on the
//! offsets topic, and creates nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, sleep};

use super::client::{Admin, OFFSETS_TOPIC};
use crate::kafka::{Error, Partial, api};
use crate::model::{BrokerId, Metadata, Name, TopicPartitions};

/// How many offsets partitions are covered even where the topic is hidden. Kafka's default is 50.
const ASSUMED_PARTITIONS: usize = 200;
const MAX_PARTITIONS: usize = 10_000;
/// Long enough for an orderly handover of a small offsets partition.
const MAX_WAIT: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// For each made-up group, the brokers that answered as its coordinator. Some services answer from any broker.
///
/// If the maps from before and after a listing differ, a group may have moved and been listed by neither broker.
#[derive(PartialEq)]
pub struct CoordinatorMap(BTreeMap<Name, BTreeSet<BrokerId>>);

/// Why a list of groups may be incomplete.
#[derive(Debug, thiserror::Error)]
pub enum NotReady {
    #[error("part of {OFFSETS_TOPIC} has no leader, so its groups cannot be seen")]
    NoLeader,
    #[error(
        "part of {OFFSETS_TOPIC} has no coordinator that has caught up, as after a failover, so its groups cannot \
         be seen"
    )]
    NoCoordinator,
    #[error("a broker does not confirm that it has caught up on its groups: {0}")]
    Unconfirmed(Error),
}

impl Admin {
    /// Like [`Admin::coordinator_map`], but tries again for a short while, unless an ACL is missing.
    pub async fn wait_for_coordinators(&mut self, metadata: &Metadata) -> Result<CoordinatorMap, NotReady> {
        let deadline = Instant::now() + MAX_WAIT;
        loop {
            match self.coordinator_map(metadata).await {
                Err(NotReady::Unconfirmed(error)) if error.missing_acl().is_some() => {
                    return Err(NotReady::Unconfirmed(error));
                }
                Err(_) if Instant::now() < deadline => sleep(RETRY_PAUSE).await,
                result => return result,
            }
        }
    }

    /// Fails unless every offsets partition has a coordinator that has caught up, or the topic does not exist yet.
    pub async fn coordinator_map(&mut self, metadata: &Metadata) -> Result<CoordinatorMap, NotReady> {
        let offsets_topic = metadata.topics.iter().find(|topic| *topic.name == *OFFSETS_TOPIC);
        let partitions = offsets_topic.map_or(&[][..], |topic| &topic.partitions);
        if partitions.iter().any(|partition| partition.leader.is_none()) {
            return Err(NotReady::NoLeader);
        }
        let groups = made_up_groups(partitions.len().clamp(ASSUMED_PARTITIONS, MAX_PARTITIONS));

        // Over separate connections: a coordinator that is behind keeps the request waiting, and that timeout must
        // not get the broker skipped for other requests.
        let ask = async |broker| {
            let mut link = self.dedicated_link(broker, None)?;
            link.begin_step();
            let Partial { items, refusals, .. } = api::coordinated_groups(&mut link, &groups).await?;
            let error =
                refusals.into_iter().map(|refusal| refusal.error).find(|error| !error.is_misdirected());
            error.map_or(Ok((broker, items)), Err)
        };
        let mut map = BTreeMap::<Name, BTreeSet<BrokerId>>::new();
        for result in join_all(self.brokers().map(ask)).await {
            let (broker, coordinated) = result.map_err(NotReady::Unconfirmed)?;
            for group in coordinated {
                map.entry(group).or_default().insert(broker);
            }
        }
        let is_complete = groups.iter().all(|group| map.contains_key(group));
        if is_complete || (map.is_empty() && offsets_topic.is_none() && !self.has_offsets_replicas().await) {
            return Ok(CoordinatorMap(map));
        }
        Err(NotReady::NoCoordinator)
    }

    /// The offsets topic does not exist until the first group needs it. DescribeLogDirs shows its replicas even to a
    /// principal from which Metadata hides it.
    async fn has_offsets_replicas(&mut self) -> bool {
        let partitions = (0..).take(ASSUMED_PARTITIONS).collect();
        let wanted = TopicPartitions { topic: OFFSETS_TOPIC.into(), partitions };
        let replicas = Vec::from_iter(self.brokers().map(|broker| (broker, wanted.clone())));
        let replies = self.log_dirs_of(replicas.into_iter()).await;
        let dirs = replies.into_iter().flat_map(|(_, dirs)| dirs.unwrap_or_default());
        let mut topics = dirs.flat_map(|dir| dir.topics).flatten();
        topics.any(|stored| stored.topic == wanted.topic && !stored.replicas.is_empty())
    }
}

/// Kafka puts a group on partition `abs(hashCode) % partitions`, and Java's hash of a string reads it as a
/// number in base 31. So names that count up in base 31 fall on one partition after another.
fn made_up_groups(count: usize) -> Vec<Name> {
    // The 31 characters from `@` to `^`, of which most are the capital letters.
    let digit = |number: usize| char::from(b'@' + (number % 31) as u8);
    let name = |n: usize| format!("plimsoll-check-{}{}{}", digit(n / 31 / 31), digit(n / 31), digit(n));
    (0..count).map(|n| name(n).into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_made_up_groups_fall_on_every_offsets_partition() {
        let java_hash = |name: &Name| {
            name.bytes().fold(0i32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()))
        };
        for count in [1, 3, 31, 50, 1000, MAX_PARTITIONS] {
            let partition = |name: &Name| java_hash(name).unsigned_abs() as usize % count;
            assert_eq!(BTreeSet::from_iter(made_up_groups(count).iter().map(partition)).len(), count);
        }
    }
}
