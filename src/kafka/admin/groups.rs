//! Lists groups, describes them, and reads their commits.

use std::collections::HashMap;

use super::client::{Admin, LinkKind, batched};
use super::coordinators::GROUPS_PER_REQUEST;
use crate::kafka::{Error, FailedRequest, Link, Partial, api};
use crate::model::{BrokerId, GroupCommits, GroupDescription, GroupKind, GroupRef, Listing, Name};

impl Admin {
    /// One listing or one failure for each broker.
    ///
    /// Kafka gives no error for the groups that it leaves out, because an ACL is missing or their coordinator is
    /// changing. [`Admin::wait_for_coordinators`] detects the latter.
    pub async fn list_groups(&mut self) -> Partial<Listing> {
        let mut listings = Partial::<Listing>::default();
        for (broker, result) in self.ask_all(api::list_groups).await {
            match result {
                Ok(groups) => listings.items.push(Listing { broker, groups }),
                Err(error) => listings.failures.push(FailedRequest { broker, groups: Vec::new(), error }),
            }
        }
        // ACLs or a hosted service can hide the offsets topic from Metadata, but a group proves that it exists.
        self.coordinators.offsets_topic_exists |=
            listings.items.iter().any(|listing| !listing.groups.is_empty());
        listings
    }

    /// Passes each reply to `on_reply`, with the coordinator that was asked, or `None` for failed look-ups.
    pub async fn describe_groups(
        &mut self,
        groups: Vec<GroupRef>,
        on_reply: impl FnMut(Option<BrokerId>, Partial<GroupDescription>),
    ) {
        self.ask_coordinators(groups, describe, on_reply).await;
    }

    /// Reads every commit of each group, or a share group's start offsets. Passes each reply to `on_reply`, with the
    /// coordinator that was asked, or `None` where there is none.
    pub async fn read_commits(
        &mut self,
        groups: Vec<GroupRef>,
        mut on_reply: impl FnMut(Option<BrokerId>, Partial<GroupCommits>),
    ) {
        let ask = async |link: &mut Link, kind: GroupKind, groups: &[Name]| match kind {
            GroupKind::Share => api::share_offsets(link, groups).await,
            _ => api::commits(link, groups).await,
        };
        let groups = self.ask_coordinators(groups, ask, &mut on_reply).await;

        // The coordinators of these groups may not be looked up, so every broker is asked. If all of them deny being
        // the coordinator of a group, it has no commits.
        let brokers = Vec::from_iter(self.brokers());
        let jobs = brokers.iter().flat_map(|broker| groups.iter().map(|group| (*broker, group.clone())));
        let mut found = HashMap::new();
        let mut not_coordinator_replies = HashMap::<Name, usize>::new();
        let on_result = |broker, groups, result| {
            let mut reply = Partial::<GroupCommits>::from_result(broker, groups, result);
            for GroupCommits { group, topics } in reply.items.drain(..) {
                found.insert(group, (Some(broker), topics));
            }
            for refusal in reply.refusals.extract_if(.., |refusal| refusal.error.is_misdirected()) {
                *not_coordinator_replies.entry(refusal.name).or_default() += 1;
            }
            on_reply(Some(broker), reply);
        };
        let ask = async |link: &mut Link, groups: &Vec<Name>| api::commits(link, groups).await;
        self.ask_each(LinkKind::Lag, batched(jobs, GROUPS_PER_REQUEST), ask, on_result).await;

        let uncoordinated = not_coordinator_replies.into_iter().filter(|(_, count)| *count == brokers.len());
        found.extend(uncoordinated.map(|(group, _)| (group, (None, Vec::new()))));
        for (group, (broker, topics)) in found {
            on_reply(broker, Partial::new(vec![GroupCommits { group, topics }]));
        }
    }
}

/// Describes groups as the kind that they are thought to be. Classic and consumer groups turn into each other, and
/// an older ListGroups does not tell them apart, so one that is not found is tried as the other kind.
async fn describe(
    link: &mut Link,
    kind: GroupKind,
    groups: &[Name],
) -> Result<Partial<GroupDescription>, Error> {
    let mut reply = api::describe_groups(link, kind, groups).await?;
    let other_kind = match kind {
        GroupKind::Classic => GroupKind::Consumer,
        GroupKind::Consumer => GroupKind::Classic,
        GroupKind::Share | GroupKind::Streams | GroupKind::Mirror => return Ok(reply),
    };
    let not_found = reply.refusals.iter().filter(|refusal| refusal.error.is_gone());
    let not_found = Vec::from_iter(not_found.map(|refusal| refusal.name.clone()));
    // If the broker does not support the other kind, the first reply stands.
    if !not_found.is_empty()
        && let Ok(second) = api::describe_groups(link, other_kind, &not_found).await
    {
        reply.refusals.retain(|refusal| second.items.iter().all(|group| group.name != refusal.name));
        reply.items.extend(second.items);
    }
    Ok(reply)
}
