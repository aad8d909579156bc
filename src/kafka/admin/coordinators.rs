//! Routes requests about groups to their coordinators.
//!
//! The broker that listed a group is its coordinator. So only the groups that no broker listed are looked up with
//! FindCoordinator, and each at most once a poll.

use std::collections::HashMap;

use super::client::{Admin, Lane, batched};
use crate::kafka::link::Link;
use crate::kafka::{Partial, api};
use crate::model::{BrokerId, GroupKind, GroupRef, Name};

/// With 50 commits each, a reply of 400 KiB.
pub(super) const GROUPS_PER_REQUEST: usize = 400;
const GROUPS_PER_LOOK_UP: usize = 5 * GROUPS_PER_REQUEST;

/// Groups of one kind, for one request.
pub(super) type GroupBatch = (GroupKind, Vec<Name>);

pub(super) struct Routes<T> {
    pub batches: Vec<(BrokerId, GroupBatch)>,
    /// The groups that were not looked up, because that could create the offsets topic.
    pub without_coordinator: Vec<Name>,
    /// The look-ups that failed. It has no items.
    pub errors: Partial<T>,
}

impl Admin {
    /// The coordinators of groups that no broker lists: `None` for a group that has none at present. A group that
    /// cannot be looked up has no entry, which is no error, as it has most likely been deleted.
    pub async fn locate_groups(&mut self, groups: Vec<Name>) -> HashMap<Name, Option<BrokerId>> {
        if !self.coordinators.offsets_topic_exists {
            return HashMap::new();
        }
        let Partial { items, refusals, .. } = self.find_coordinators(groups).await;
        let unavailable = refusals.into_iter().filter(|refusal| refusal.error.is_misdirected());
        let found = items.into_iter().map(|(group, broker)| (group, Some(broker)));
        found.chain(unavailable.map(|refusal| (refusal.name, None))).collect()
    }

    pub(super) async fn route<T>(&mut self, mut groups: Vec<GroupRef>) -> Routes<T> {
        // No broker lists any group, so a coordinator that the caller remembers may be from before a rebuild.
        if !self.coordinators.offsets_topic_exists {
            groups.iter_mut().for_each(|group| group.coordinator = None);
        }
        let unlisted = groups.iter().filter(|group| group.coordinator.is_none()).map(|group| &group.name);
        let unknown = unlisted.filter(|name| !self.coordinators.looked_up.contains_key(*name));
        let unknown = Vec::from_iter(unknown.cloned());
        let (without_coordinator, errors) = if self.coordinators.offsets_topic_exists {
            (Vec::new(), self.look_up(unknown).await)
        } else {
            (unknown, Partial::default())
        };

        // Rotate the list by a third each poll, so that a timeout does not always starve the same groups. A reading
        // stays valid for three polls.
        let first = groups.len() * (self.coordinators.poll % 3) / 3;
        groups.rotate_left(first);
        let routed = groups.into_iter().filter_map(|group| {
            let coordinator =
                group.coordinator.or_else(|| *self.coordinators.looked_up.get(&group.name)?)?;
            Some(((coordinator, group.kind), group.name))
        });
        let batches = batched(routed, GROUPS_PER_REQUEST).into_iter();
        let batches = batches.map(|((broker, kind), names)| (broker, (kind, names))).collect();
        Routes { batches, without_coordinator, errors }
    }

    /// Puts the groups' coordinators in the cache, and returns only the errors.
    async fn look_up<T>(&mut self, groups: Vec<Name>) -> Partial<T> {
        self.coordinators.looked_up.extend(groups.iter().map(|group| (group.clone(), None)));
        let Partial { items, refusals, failures } = self.find_coordinators(groups).await;
        self.coordinators.looked_up.extend(items.into_iter().map(|(group, broker)| (group, Some(broker))));
        Partial { items: Vec::new(), refusals, failures }
    }

    async fn find_coordinators(&mut self, groups: Vec<Name>) -> Partial<(Name, BrokerId)> {
        let mut found = Partial::default();
        let Some(broker) = self.any_broker() else { return found };
        let jobs = batched(groups.into_iter().map(|group| (broker, group)), GROUPS_PER_LOOK_UP);
        let ask = async |link: &mut Link, groups: &Vec<Name>| api::find_coordinators(link, groups).await;
        let on_result = |broker, groups, result| found.append(Partial::from_result(broker, groups, result));
        self.scatter(Lane::Lag, jobs, ask, on_result).await;
        found
    }
}
