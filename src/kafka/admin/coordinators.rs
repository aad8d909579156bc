//! Routes requests about groups to their coordinators.
//!
//! The broker that listed a group is its coordinator. So only the groups that no broker listed are looked up with
//! FindCoordinator, and each at most once a poll.

use std::collections::HashMap;
use std::mem;

use super::client::{Admin, LinkKind, batched};
use crate::kafka::{Error, Link, Partial, api};
use crate::model::{BrokerId, GroupKind, GroupRef, Name};

/// With 50 commits each, a reply of 400 KiB.
pub(super) const GROUPS_PER_REQUEST: usize = 400;
const GROUPS_PER_LOOK_UP: usize = 5 * GROUPS_PER_REQUEST;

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

    /// Sends `ask` to the groups' coordinators, in batches of one kind. Passes each reply to `on_reply` with the
    /// coordinator that was asked, or with `None` for the errors of FindCoordinator.
    ///
    /// Returns the groups that were not asked about, because looking them up could create the offsets topic.
    pub(super) async fn ask_coordinators<T>(
        &mut self,
        mut groups: Vec<GroupRef>,
        ask: impl AsyncFn(&mut Link, GroupKind, &[Name]) -> Result<Partial<T>, Error>,
        mut on_reply: impl FnMut(Option<BrokerId>, Partial<T>),
    ) -> Vec<Name> {
        // No broker lists any group, so a coordinator that the caller remembers may be from before a rebuild.
        if !self.coordinators.offsets_topic_exists {
            groups.iter_mut().for_each(|group| group.coordinator = None);
        }
        let unlisted = groups.iter().filter(|group| group.coordinator.is_none()).map(|group| &group.name);
        let unknown = unlisted.filter(|name| !self.coordinators.looked_up.contains_key(*name));
        let mut unknown = Vec::from_iter(unknown.cloned());
        if self.coordinators.offsets_topic_exists {
            self.coordinators.looked_up.extend(unknown.iter().map(|group| (group.clone(), None)));
            let Partial { items, refusals, failures } = self.find_coordinators(mem::take(&mut unknown)).await;
            self.coordinators.looked_up.extend(items.into_iter().map(|(group, id)| (group, Some(id))));
            on_reply(None, Partial { items: Vec::new(), refusals, failures });
        }

        // Rotate the list by a third each poll, so that a timeout does not always starve the same groups. A reading
        // stays valid for three polls.
        let first = groups.len() * (self.coordinators.poll % 3) / 3;
        groups.rotate_left(first);
        let routed = groups.into_iter().filter_map(|group| {
            let looked_up = || *self.coordinators.looked_up.get(&group.name)?;
            Some(((group.coordinator.or_else(looked_up)?, group.kind), group.name))
        });
        let batches = batched(routed, GROUPS_PER_REQUEST).into_iter();
        let jobs = batches.map(|((broker, kind), names)| (broker, (kind, names)));
        let ask = async |link: &mut Link, (kind, names): &(_, Vec<_>)| ask(link, *kind, names).await;
        let on_result = |id, (_, names), result| on_reply(Some(id), Partial::from_result(id, names, result));
        self.ask_each(LinkKind::Lag, jobs, ask, on_result).await;
        unknown
    }

    async fn find_coordinators(&mut self, groups: Vec<Name>) -> Partial<(Name, BrokerId)> {
        let mut found = Partial::default();
        let Some(broker) = self.any_broker() else { return found };
        let jobs = batched(groups.into_iter().map(|group| (broker, group)), GROUPS_PER_LOOK_UP);
        let ask = async |link: &mut Link, groups: &Vec<Name>| api::find_coordinators(link, groups).await;
        let on_result = |broker, groups, result| found.append(Partial::from_result(broker, groups, result));
        self.ask_each(LinkKind::Lag, jobs, ask, on_result).await;
        found
    }
}
