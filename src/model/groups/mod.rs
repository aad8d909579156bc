//! The groups that are watched: which exist, who coordinates them, and their history.

mod assess;
mod expiry;
mod failover;
mod group_commits;
mod group_trend;
mod history;
mod lag_trend;
mod last_read;
mod margin;
mod members;
mod mirrors;
mod onset;
mod ownership;
mod paging;
mod partition_commit;
mod partition_lag;
mod skips;
mod status;
mod totals;
mod turns;
mod uncommitted;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use self::expiry::OffsetsRetention;
use self::history::GroupHistory;
use self::paging::OtherShards;
use self::uncommitted::TopicContents;
use super::age::Urgency;
use super::topics::Topics;
use super::{
    BrokerId, Context, FORGET_AFTER, Group, GroupCommits, GroupDescription, GroupKind, GroupRef, GroupState,
    Listing, Name, Poll, Settings, Timestamp, VanishedTopic,
};

/// A coordinator that has just taken over can leave groups out of its listing for a while.
const COMPLETE_AFTER: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct Groups {
    histories: BTreeMap<Name, GroupHistory>,
    other_shards: OtherShards,
    pub offsets_retention: OffsetsRetention,
    /// The last poll in which every broker listed its groups. A group first listed after that is new.
    all_listed: Option<Poll>,
    /// Since when every poll has shown every group.
    complete_since: Option<Timestamp>,
    /// Whether a MirrorMaker's offsets topic cannot be read, so that its flows may be missing.
    lacks_mirrors: bool,
}

impl Groups {
    pub fn reconfigure(&mut self, settings: &Settings) {
        self.histories.retain(|name, group| {
            settings.watches_group(name) && (group.kind == GroupKind::Mirror) == settings.is_mirror(name)
        });
        self.lacks_mirrors = false;
        // A wider filter reveals existing groups, which must not be taken for new ones.
        self.all_listed = None;
        for (name, group) in &mut self.histories {
            group.policy = Arc::new(settings.group_policy(name));
        }
    }

    pub fn begin_poll(&mut self, context: &Context) {
        let settings = context.settings;
        for name in settings.named_groups().filter(|name| settings.watches_group(name)) {
            let group =
                self.histories.entry(name.clone()).or_insert_with(|| GroupHistory::new(name, false, context));
            (group.seen_at, group.deleted) = (context.now, false);
        }
        self.histories.retain(|_, group| {
            context.now.since(group.seen_at) < FORGET_AFTER || group.expiry.has_expired(context.now)
        });
        self.histories.values_mut().for_each(|group| group.failover.begin_poll());
    }

    /// The groups that `listings` leave out, unless the broker that had them is live and gave no list.
    pub fn missing_from(&self, listings: &[Listing], brokers: &[BrokerId]) -> Vec<Name> {
        let listed: foldhash::HashSet<&Name> =
            listings.iter().flat_map(|listing| &listing.groups).map(|group| &group.name).collect();
        let is_silent =
            |broker| brokers.contains(&broker) && listings.iter().all(|listing| listing.broker != broker);
        (self.histories.iter())
            .filter(|(name, group)| !(group.policy.named || group.deleted || listed.contains(name)))
            .filter(|(_, group)| !group.listed.is_some_and(|(broker, _)| is_silent(broker)))
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// `coordinators` is what FindCoordinator said of the groups that no broker lists: only a group's coordinator can
    /// say that it was deleted. It is asked for, not worked out from the group's name, because Redpanda hashes names
    /// differently from Kafka.
    pub fn observe_listings(
        &mut self,
        listings: Vec<Listing>,
        coordinators: &HashMap<Name, Option<BrokerId>>,
        live_brokers: &[BrokerId],
        context: &Context,
    ) {
        let answered: Vec<BrokerId> = listings.iter().map(|listing| listing.broker).collect();
        let is_new = self.all_listed.is_some();
        let all_answered = live_brokers.iter().all(|broker| answered.contains(broker));
        if all_answered && !answered.is_empty() {
            self.all_listed = Some(context.poll);
        }
        for Listing { broker, groups } in listings {
            let is_wanted =
                |name: &str| context.settings.groups.admits(name) && !context.settings.is_mirror(name);
            for listed in groups.into_iter().filter(|listed| is_wanted(&listed.name)) {
                if !context.settings.shard.owns(&listed.name) {
                    self.other_shards.observe(listed, is_new, context.now);
                    continue;
                }
                let entry = self.histories.entry(listed.name);
                let group = entry.or_insert_with_key(|name| GroupHistory::new(name, is_new, context));
                (group.kind, group.listed) = (listed.kind, Some((broker, context.poll)));
                (group.seen_at, group.deleted, group.unlisted) = (context.now, false, false);
                if listed.state == Some(GroupState::Empty) {
                    group.members.observe_empty(context);
                }
            }
        }
        for (name, group) in &mut self.histories {
            if group.coordinator(context.poll).is_some() || group.policy.named || group.deleted {
                continue;
            }
            let last = group.listed.map(|(broker, _)| broker);
            // If the coordinator could not be looked up, the last one is assumed, but only when every broker answered.
            let coordinator = coordinators.get(name).copied().unwrap_or(last.filter(|_| all_answered));
            let Some(broker) = coordinator.filter(|broker| answered.contains(broker)) else {
                // No broker has ever listed it: only the config named it, and no longer does.
                if last.is_none() && !coordinators.contains_key(name) {
                    group.delete(name, context.now);
                }
                continue;
            };
            // A group that is no longer listed counts as deleted only once its commits are gone too. Event Hubs stops
            // listing a group when its consumers stop, and no broker lists one that is moving to another coordinator.
            let has_waited =
                group.unlisted && !group.commits.is_fresh(context.poll) && !group.failover.is_new();
            if group.commits.is_empty() && (has_waited || group.commits.read.is_none()) {
                group.delete(name, context.now);
                continue;
            }
            (group.listed, group.unlisted) = (Some((broker, context.poll)), true);
        }
    }

    /// Empty groups and unlisted ones are not described, because they have no members.
    pub fn to_describe(&self, poll: Poll) -> Vec<GroupRef> {
        self.refs(poll, |group| !group.unlisted && !group.members.is_from(poll))
    }

    pub fn to_fetch(&self, poll: Poll) -> Vec<GroupRef> {
        self.refs(poll, |_| true)
    }

    pub fn to_recheck(&self, topics: &Topics, poll: Poll) -> Vec<GroupRef> {
        self.refs(poll, |group| group.kind != GroupKind::Share && group.commits.may_have_lost(topics, poll))
    }

    /// A group that no broker listed is asked about only if the config names it. Otherwise its coordinator is not
    /// answering, and a request for each of its groups would only add load.
    fn refs(&self, poll: Poll, wanted: impl Fn(&GroupHistory) -> bool) -> Vec<GroupRef> {
        let reachable = |group: &GroupHistory| group.policy.named || group.coordinator(poll).is_some();
        (self.histories.iter())
            .filter(|(_, group)| group.kind != GroupKind::Mirror && reachable(group) && wanted(group))
            .map(|(name, group)| GroupRef {
                name: name.clone(),
                kind: group.kind,
                coordinator: group.coordinator(poll),
            })
            .collect()
    }

    pub fn observe_description(&mut self, description: GroupDescription, context: &Context) {
        if let Some(group) = self.histories.get_mut(&description.name) {
            group.kind = description.kind;
            group.members.observe(description, group.policy.trend_window, context);
        }
    }

    pub fn observe_commits(
        &mut self,
        broker: Option<BrokerId>,
        commits: GroupCommits,
        topics: &Topics,
        context: &Context,
    ) {
        let Some(group) = self.histories.get_mut(&commits.group) else { return };
        group.seen_at = context.now;
        group.failover.record_reply(broker, context.now);
        let is_new = group.failover.is_new();
        let has_lower_offsets = || {
            (group.unlisted && commits.topics.is_empty())
                || group.commits.are_ahead_of(&commits.topics, topics)
        };
        if !group.failover.accepts_reply(has_lower_offsets, context.now) {
            return;
        }
        group.observe_commits(commits.topics, topics, context);
        if group.unlisted && group.commits.is_empty() {
            group.delete(&commits.group, context.now);
        } else if group.unlisted && !is_new {
            // A new coordinator is excepted, because it may have loaded the group only after it gave its list.
            group.members.observe_empty(context);
        }
    }

    pub fn vanished_topics(&self, topics: &Topics, poll: Poll) -> Vec<Name> {
        let names = self.histories.values().flat_map(|group| group.commits.vanished_topics(topics, poll));
        Vec::from_iter(BTreeSet::from_iter(names.cloned()))
    }

    pub fn observe_vanished_topics(&mut self, found: &BTreeMap<Name, VanishedTopic>, poll: Poll) {
        for group in self.histories.values_mut().filter(|_| !found.is_empty()) {
            group.commits.observe_vanished_topics(found, poll);
        }
    }

    pub fn recheck_commits(&mut self, commits: GroupCommits, topics: &Topics, context: &Context) {
        if let Some(group) = self.histories.get_mut(&commits.group) {
            group.commits.recheck(&commits.topics, topics, context);
        }
    }

    /// The topics on which some group has a commit or an assignment, with repeats.
    pub fn topics_read(&self, poll: Poll) -> impl Iterator<Item = &Name> {
        self.histories.values().flat_map(move |group| {
            let committed = group.commits.topics.iter().filter(|progress| !progress.commits.is_empty());
            committed.map(|progress| &progress.name).chain(group.members.owned_topics(poll))
        })
    }

    /// Marks the partitions on which some group lags, which decides what else is read of them in this poll.
    pub fn mark_lag(&self, topics: &mut Topics, poll: Poll) {
        for (_, topic) in topics.iter_mut() {
            topic.has_uncommitted = false;
            topic.partitions.iter_mut().for_each(|partition| partition.has_lag = false);
        }
        for group in self.histories.values() {
            group.commits.mark_lag(topics, poll);
            if let Some((partition, _)) = group.expiry.cursor(topics) {
                partition.has_lag = true;
            }
            for name in group.members.owned_topics(poll).filter(|name| !group.commits.has_topic(name)) {
                if let Some(topic) = topics.get_mut(name) {
                    topic.has_uncommitted = true;
                }
            }
        }
    }

    /// Puts a cursor wherever a group has records to read.
    pub fn claim_cursors(&self, topics: &mut Topics, poll: Poll) {
        let mut moved = Vec::new();
        for group in self.histories.values() {
            let mut has_all = true;
            group.commits.for_each_position(topics, poll, |partition, position, _| {
                has_all &= partition.ages.claim(position)
            });
            if let Some((partition, position)) = group.expiry.cursor(topics) {
                has_all &= partition.ages.claim(position);
            }
            if !has_all {
                moved.push(group);
            }
        }
        for partition in topics.iter_mut().flat_map(|(_, topic)| &mut topic.partitions) {
            partition.ages.release_unclaimed();
        }
        for group in moved {
            group
                .commits
                .for_each_position(topics, poll, |partition, position, _| partition.ages.add(position));
            if let Some((partition, position)) = group.expiry.cursor(topics) {
                partition.ages.add(position);
            }
        }
    }

    /// Gives each cursor its urgency, by how much it may change the age of some group. Returns the number of
    /// positions that it visited.
    pub fn mark_worst(&self, topics: &mut Topics, context: &Context) -> usize {
        for partition in topics.iter_mut().flat_map(|(_, topic)| &mut topic.partitions) {
            partition.ages.cursors_mut().iter_mut().for_each(|cursor| cursor.urgency = Urgency::NONE);
        }
        let (mut ages, mut visited) = (Vec::new(), 0);
        for group in self.histories.values() {
            ages.clear();
            group.commits.for_each_position(topics, context.poll, |partition, position, log| {
                ages.push(partition.ages.age(position, log, context.now));
            });
            let known = ages.iter().flatten().map(|age| age.low).max().unwrap_or_default();
            let mut urgencies = ages.iter().map(|&age| Urgency::new(age, known));
            group.commits.for_each_position(topics, context.poll, |partition, position, _| {
                if let (Some(urgency), Some(cursor)) = (urgencies.next(), partition.ages.cursor_mut(position))
                {
                    cursor.urgency = cursor.urgency.max(urgency);
                }
            });
            visited += ages.len();
        }
        visited
    }

    /// Adds this poll to every group's history. Also returns the commits that name no partition.
    pub fn finish_poll(&mut self, topics: &Topics, context: &Context) -> (Vec<Group>, u32) {
        let contents = TopicContents::of_all(topics, context.poll);
        let mut groups = Vec::with_capacity(self.histories.len());
        let mut without_partition = 0_u32;
        let mut paging = Vec::with_capacity(self.histories.len());
        for (name, group) in self.histories.iter_mut().filter(|(_, group)| group.is_shown(context.now)) {
            let mut assessed = assess::assess(name, group, topics, &contents, context);
            let (is_needed, retention) = (group.paging.expiry.is_needed, &mut self.offsets_retention);
            assessed.offsets.expiry =
                group.expiry.assess(&assessed, &group.commits, is_needed, retention, topics, context);
            group.paging.observe(&assessed, &group.commits, context);
            groups.push(assessed);
            without_partition =
                without_partition.saturating_add(group.commits.without_partition(context.poll));
            paging.push(&mut group.paging);
        }
        paging::judge(&mut groups, &mut paging, &mut self.other_shards, context);
        (groups, without_partition)
    }

    /// Whether this poll shows what every group of the cluster reads, as far as the ACLs let it.
    pub fn are_all_known(&self, context: &Context) -> bool {
        let Settings { shard, groups: filter, .. } = context.settings;
        let is_unfiltered = shard.is_whole() && filter.include.is_empty() && filter.exclude.is_empty();
        let has_commits = |group: &GroupHistory| group.deleted || group.commits.is_fresh(context.poll);
        let has_listed = self.all_listed == Some(context.poll) && !self.lacks_mirrors;
        is_unfiltered && has_listed && self.histories.values().all(has_commits)
    }

    /// Whether a group that is not in this poll's snapshot is known not to exist. Call it once in each poll.
    /// An offline partition may be one that holds groups, which then no broker lists.
    pub fn track_completeness(&mut self, offline_partitions: Option<u32>, context: &Context) -> bool {
        let is_complete =
            self.all_listed == Some(context.poll) && offline_partitions == Some(0) && !self.lacks_mirrors;
        self.complete_since = is_complete.then(|| self.complete_since.unwrap_or(context.now));
        self.complete_since.is_some_and(|since| context.now.since(since) >= COMPLETE_AFTER)
    }
}
