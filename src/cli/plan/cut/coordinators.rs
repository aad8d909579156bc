//! Whether the coordinators' lists of groups are whole.
//!
//! ListGroups reports no error for an offsets partition that nobody coordinates, or whose new coordinator
//! has yet to catch up. Its groups are simply missing. The daemon notices that from what it saw earlier; a
//! command has no earlier, so it asks about made-up groups that fall on every offsets partition. That needs
//! no right on the offsets topic, and creates nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, sleep};

use crate::advise::plan::cut::{Doubt, Remedy};
use crate::cli::survey::Survey;
use crate::kafka::{Error, Lane, Link};
use crate::kafka::{Partial, api};
use crate::model::{BrokerId, LogDirReading, Name, TopicMetadata, TopicPartitions};

const OFFSETS_TOPIC: &str = "__consumer_offsets";
/// How many offsets partitions are covered even where the topic is hidden. Kafka's default is 50.
const ASSUMED_PARTITIONS: usize = 200;
const MOST_PARTITIONS: usize = 10_000;
/// Long enough for an orderly handover of a small offsets partition.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(200);

/// For each made-up group, the brokers that answered as its coordinator. Some services answer from any.
pub(super) type Placement = BTreeMap<Name, BTreeSet<BrokerId>>;

/// For before the groups are listed.
pub(super) async fn wait_until_ready(survey: &mut Survey) -> Result<Placement, Doubt> {
    let deadline = Instant::now() + LONGEST_WAIT;
    loop {
        match placement(survey).await {
            Err(Doubt { remedy: Remedy::WaitForCoordinators, .. }) if Instant::now() < deadline => {
                sleep(PAUSE).await
            }
            outcome => return outcome,
        }
    }
}

/// For afterwards. A group that moved meanwhile may have been listed by neither broker.
pub(super) async fn check_unmoved(survey: &mut Survey, before: &Placement) -> Result<(), Doubt> {
    if placement(survey).await? == *before {
        return Ok(());
    }
    let why = "a coordinator changed while the groups were listed, so some may be missing".into();
    Err(Doubt { why, remedy: Remedy::Retry })
}

async fn placement(survey: &mut Survey) -> Result<Placement, Doubt> {
    let not_ready = |why| Doubt { why, remedy: Remedy::WaitForCoordinators };
    let partitions = offsets_topic(survey).map_or(&[][..], |topic| &topic.partitions);
    if partitions.iter().any(|partition| partition.leader.is_none()) {
        return Err(not_ready(format!(
            "part of {OFFSETS_TOPIC} has no leader, so its groups cannot be seen"
        )));
    }
    let groups = made_up_groups(partitions.len().clamp(ASSUMED_PARTITIONS, MOST_PARTITIONS));

    // Over links of their own: a coordinator that is behind keeps the request waiting, and that must not
    // pass for a broker that is down.
    let ask = async |broker| {
        let mut link = survey.cluster.side_link(broker, None)?;
        link.begin_step();
        let Partial { items, refusals, .. } = api::coordinated_groups(&mut link, &groups).await?;
        let error = refusals.into_iter().map(|refusal| refusal.error).find(|error| !error.is_misdirected());
        error.map_or(Ok((broker, items)), Err)
    };
    let mut placement = Placement::new();
    for answer in join_all(survey.cluster.brokers().map(ask)).await {
        let (broker, coordinated) = answer.map_err(|error| Doubt {
            why: format!("a broker does not confirm that it has caught up on its groups: {error}"),
            remedy: error.missing_acl().map_or(Remedy::WaitForCoordinators, Remedy::Grant),
        })?;
        for group in coordinated {
            placement.entry(group).or_default().insert(broker);
        }
    }
    let is_whole = groups.iter().all(|group| placement.contains_key(group));
    if is_whole || (placement.is_empty() && !offsets_topic_exists(survey).await) {
        return Ok(placement);
    }
    Err(not_ready(format!(
        "part of {OFFSETS_TOPIC} has no coordinator that has caught up, as after a failover, so its groups \
         cannot be seen"
    )))
}

fn offsets_topic(survey: &Survey) -> Option<&TopicMetadata> {
    survey.metadata.topics.iter().find(|topic| *topic.name == *OFFSETS_TOPIC)
}

/// It does not until the first group needs it. DescribeLogDirs shows it even to a login from which Metadata
/// hides it.
async fn offsets_topic_exists(survey: &mut Survey) -> bool {
    if offsets_topic(survey).is_some() {
        return true;
    }
    let wanted =
        TopicPartitions { topic: OFFSETS_TOPIC.into(), partitions: (0..).take(ASSUMED_PARTITIONS).collect() };
    let everyone = Vec::from_iter(survey.cluster.brokers().map(|broker| (broker, ())));
    let mut exists = false;
    let ask = async |link: &mut Link, (): &()| api::log_dirs_of(link, vec![wanted.clone()]).await;
    let take = |_, (), outcome: Result<Vec<LogDirReading>, Error>| {
        let mut topics = outcome.into_iter().flatten().flat_map(|dir| dir.topics).flatten();
        exists |= topics.any(|own| own.topic == wanted.topic && !own.replicas.is_empty());
    };
    survey.cluster.scatter(Lane::Reads, everyone, ask, take).await;
    exists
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
        for count in [1, 3, 31, 50, 1000, MOST_PARTITIONS] {
            let partition = |name: &Name| java_hash(name).unsigned_abs() as usize % count;
            assert_eq!(BTreeSet::from_iter(made_up_groups(count).iter().map(partition)).len(), count);
        }
    }
}
