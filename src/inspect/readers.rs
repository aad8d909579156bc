//! Finds every group that reads some topics: by its commits, or by its members' assignments.
//!
//! A group counts as a possible reader until both have been read, so that no failure can make it drop out.

use std::collections::{BTreeMap, BTreeSet};

use crate::advise::plan::cut::{Doubt, Reader, Remedy};
use crate::kafka::{Admin, Error, FailedRequest, Partial};
use crate::model::{
    BrokerId, GroupCommits, GroupDescription, GroupRef, GroupState, ListedGroup, Listing, Name,
};

pub(super) struct GroupScan {
    /// By coordinator and name. During a failover two brokers can list one group, and then both answers count.
    groups: BTreeMap<(Option<BrokerId>, Name), ScannedGroup>,
    /// Why there may be other groups.
    pub blind_spots: Vec<Doubt>,
}

struct ScannedGroup {
    listed: ListedGroup,
    /// Its commits, by partition, on each of the scanned topics that it reads. `None` until they have been read.
    commits: Option<BTreeMap<Name, BTreeMap<i32, i64>>>,
    /// Why it may read the other topics too.
    doubt: Option<Doubt>,
}

impl GroupScan {
    pub(super) async fn run(admin: &mut Admin, topics: &BTreeSet<Name>) -> Self {
        let Partial { items: listings, failures, .. } = admin.list_groups().await;
        let blind_spots =
            failures.iter().map(|failure| Doubt { why: unlisted(failure), remedy: Remedy::Retry });
        let mut scan = Self { groups: BTreeMap::new(), blind_spots: blind_spots.collect() };
        for Listing { broker, groups } in listings {
            for listed in groups {
                let key = (Some(broker), listed.name.clone());
                scan.groups.insert(key, ScannedGroup { listed, commits: None, doubt: None });
            }
        }

        let all = scan.begin_reading("commits", |_| true);
        admin.read_commits(all, |broker, reply| scan.record_commits(broker, reply, topics)).await;
        // A group may read a topic on which it has committed nothing.
        let undecided = scan.begin_reading("members", |group| {
            group.commits.as_ref().is_some_and(|commits| commits.len() < topics.len())
                && group.listed.state != Some(GroupState::Empty)
        });
        admin.describe_groups(undecided, |broker, reply| scan.record_members(broker, reply, topics)).await;
        scan
    }

    /// The groups that read `topic`, which must be one of those scanned for, and the groups that might.
    pub(super) fn readers(&self, topic: &str) -> Vec<Reader> {
        let reader = |group: &ScannedGroup| {
            let commits = group.commits.as_ref().and_then(|commits| commits.get(topic)).cloned();
            let commits = commits.map(Ok).or_else(|| group.doubt.clone().map(Err))?;
            Some(Reader { group: group.listed.name.clone(), commits })
        };
        self.groups.values().filter_map(reader).collect()
    }

    /// The groups to ask about. Each is in doubt until a reply says otherwise.
    fn begin_reading(&mut self, what: &str, is_wanted: impl Fn(&ScannedGroup) -> bool) -> Vec<GroupRef> {
        let wanted = self.groups.iter_mut().filter(|(_, group)| is_wanted(group));
        let refs = wanted.map(|((coordinator, name), group)| {
            group.doubt = Some(unreadable(what, None));
            GroupRef { name: name.clone(), kind: group.listed.kind, coordinator: *coordinator }
        });
        refs.collect()
    }

    fn record_errors<T>(&mut self, what: &str, broker: Option<BrokerId>, reply: &Partial<T>) {
        for (name, error) in reply.errors_by_name() {
            if let Some(group) = self.groups.get_mut(&(broker, name.clone())) {
                group.doubt = Some(unreadable(what, Some(error)));
            }
        }
    }

    fn record_commits(
        &mut self,
        broker: Option<BrokerId>,
        reply: Partial<GroupCommits>,
        topics: &BTreeSet<Name>,
    ) {
        self.record_errors("commits", broker, &reply);
        for commits in reply.items {
            let Some(group) = self.groups.get_mut(&(broker, commits.group)) else { continue };
            let scanned = commits.topics.into_iter().filter(|committed| topics.contains(&committed.topic));
            let by_topic = scanned.map(|committed| {
                let offsets = committed.partitions.iter().map(|commit| (commit.partition, commit.offset));
                (committed.topic, offsets.collect())
            });
            (group.commits, group.doubt) = (Some(by_topic.collect()), None);
        }
    }

    fn record_members(
        &mut self,
        broker: Option<BrokerId>,
        reply: Partial<GroupDescription>,
        topics: &BTreeSet<Name>,
    ) {
        self.record_errors("members", broker, &reply);
        for GroupDescription { name, state, members, assigns_partitions, .. } in reply.items {
            let group = self.groups.get_mut(&(broker, name.clone()));
            let Some(ScannedGroup { commits: Some(commits), doubt, .. }) = group else { continue };
            let assigned = members.iter().flat_map(|member| &member.assignment);
            for assigned in assigned.filter(|assigned| topics.contains(&assigned.topic)) {
                commits.entry(assigned.topic.clone()).or_default();
            }
            *doubt = (assigns_partitions && state.is_rebalancing() && !members.is_empty()).then(|| Doubt {
                why: "it is rebalancing, which hides whether it reads this topic".into(),
                remedy: Remedy::WaitForRebalance(name),
            });
        }
    }
}

pub(super) fn unlisted(FailedRequest { broker, error, .. }: &FailedRequest) -> String {
    format!("the groups of broker {broker} cannot be listed: {error}")
}

fn unreadable(what: &str, error: Option<&Error>) -> Doubt {
    let why = error.map_or_else(|| "the broker left it out of its reply".into(), Error::to_string);
    let remedy = error.and_then(Error::missing_acl).map_or(Remedy::Retry, Remedy::Grant);
    Doubt { why: format!("its {what} cannot be read: {why}"), remedy }
}
