//! Finds the broker to ask about a group. The one that listed it is its coordinator, so only groups that
//! nobody listed are looked up, and each only once a poll.

use std::collections::HashMap;

use super::batched;
use super::report::Run;
use crate::kafka::api::{self, Partial};
use crate::kafka::{Cluster, Error, Lane};
use crate::model::{BrokerId, GroupKind, GroupRef, Metadata, Name};

/// With 50 commits each, a reply of 400 KiB.
pub(super) const GROUPS_PER_REQUEST: usize = 400;
const OFFSETS_TOPIC: &str = "__consumer_offsets";

/// Groups of one kind, for one request.
pub(super) type Batch = (GroupKind, Vec<Name>);

#[derive(Default)]
pub(super) struct Coordinators {
    /// FindCoordinator creates the offsets topic, for good and with whatever brokers happen to be up. So
    /// it is sent only once that topic, or a group in it, has been seen.
    offsets_topic_exists: bool,
    /// `None` where the look-up failed.
    looked_up: HashMap<Name, Option<BrokerId>>,
    polls: usize,
}

pub(super) struct Routes {
    pub batches: Vec<(BrokerId, Batch)>,
    /// The groups that may not be looked up.
    pub homeless: Vec<Name>,
}

impl Coordinators {
    pub(super) fn begin_poll(&mut self, metadata: &Metadata) {
        self.offsets_topic_exists = metadata.topics.iter().any(|topic| *topic.name == *OFFSETS_TOPIC);
        self.looked_up.clear();
        self.polls += 1;
    }

    /// For when ACLs or a service hide the topic.
    pub(super) fn saw_a_group(&mut self) {
        self.offsets_topic_exists = true;
    }

    /// The coordinators of groups that nobody lists: `None` for one that has none now, and no entry for one that
    /// cannot be looked up. That is no failure, as such a group has most likely been deleted.
    pub(super) async fn locate(
        &self,
        cluster: &mut Cluster,
        groups: Vec<Name>,
    ) -> HashMap<Name, Option<BrokerId>> {
        let mut located = HashMap::new();
        if self.offsets_topic_exists {
            find(cluster, groups, |outcome| {
                let Ok(Partial { items, refusals }) = outcome else { return };
                located.extend(items.into_iter().map(|(group, broker)| (group, Some(broker))));
                let leaderless = refusals.into_iter().filter(|refusal| refusal.error.is_misdirected());
                located.extend(leaderless.map(|refusal| (refusal.name, None)));
            })
            .await;
        }
        located
    }

    pub(super) async fn route(
        &mut self,
        cluster: &mut Cluster,
        mut groups: Vec<GroupRef>,
        run: &mut Run,
    ) -> Routes {
        // Nobody lists any group, so a coordinator that one still has may be from before the cluster was rebuilt.
        if !self.offsets_topic_exists {
            groups.iter_mut().for_each(|group| group.coordinator = None);
        }
        let unlisted = groups.iter().filter(|group| group.coordinator.is_none()).map(|group| &group.name);
        let mut homeless: Vec<_> =
            unlisted.filter(|name| !self.looked_up.contains_key(*name)).cloned().collect();
        if self.offsets_topic_exists {
            self.look_up(cluster, std::mem::take(&mut homeless), run).await;
        }

        // Should a broker not get through its share in time, it is not always the same groups that go
        // without: each third leads once while a reading lasts.
        let lead = groups.len() * (self.polls % 3) / 3;
        groups.rotate_left(lead);
        let placed = groups.into_iter().filter_map(|group| {
            let coordinator = group.coordinator.or_else(|| *self.looked_up.get(&group.name)?)?;
            Some(((coordinator, group.kind), group.name))
        });
        let batches = batched(placed, GROUPS_PER_REQUEST).into_iter();
        Routes { batches: batches.map(|((broker, kind), names)| (broker, (kind, names))).collect(), homeless }
    }

    async fn look_up(&mut self, cluster: &mut Cluster, groups: Vec<Name>, run: &mut Run) {
        self.looked_up.extend(groups.iter().map(|group| (group.clone(), None)));
        let take = |outcome| match outcome {
            Ok(answer) => {
                let found: Vec<(Name, BrokerId)> = run.sift(answer);
                self.looked_up.extend(found.into_iter().map(|(group, broker)| (group, Some(broker))));
            }
            Err(error) => run.fail(error),
        };
        find(cluster, groups, take).await;
    }
}

async fn find(
    cluster: &mut Cluster,
    groups: Vec<Name>,
    mut take: impl FnMut(Result<Partial<(Name, BrokerId)>, Error>),
) {
    let Some(broker) = cluster.any_broker() else { return };
    let jobs = batched(groups.into_iter().map(|group| (broker, group)), GROUPS_PER_REQUEST * 5);
    let ask = async |link: &mut _, groups: &Vec<Name>| api::find_coordinators(link, groups).await;
    cluster.scatter(Lane::Lag, jobs, ask, |_, _, outcome| take(outcome)).await;
}
