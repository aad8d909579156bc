//! Adds up one group's partitions in one poll: its lag, its ages, and the conditions that decide its status.

use std::time::Duration;

use super::group_commits::{TopicProgress, is_watched};
use super::group_trend::LiveTotals;
use super::history::GroupHistory;
use super::lag_trend::{LagSample, LagTrend};
use super::margin::retention_margin;
use super::members::Owners;
use super::ownership::Ownership;
use super::partition_commit::CommitState;
use super::partition_lag::PartitionLag;
use super::turns::{MemberBacklogs, Turns};
use super::uncommitted::{Subscription, TopicContents, Uncommitted};
use crate::model::age::{AgeRange, Unread};
use crate::model::partition::PartitionState;
use crate::model::topics::{TopicState, Topics};
use crate::model::{
    Context, GroupKind, GroupPartition, GroupTopic, Name, Poll, Timestamp, Unmeasured, WorstPartition,
};

/// The facts about a group that apply to all of its partitions.
pub(super) struct GroupInput<'a> {
    pub context: &'a Context<'a>,
    pub kind: GroupKind,
    pub window: Duration,
    pub commits_read: Option<Poll>,
    pub owners: Option<&'a Owners>,
    /// Whether it has had members throughout the trend window.
    pub had_members: bool,
    /// Whether it has members, or has been seen to commit.
    pub is_live: bool,
    pub has_commits: bool,
    pub turns: &'a Turns,
}

#[derive(Default)]
pub(super) struct GroupTotals {
    /// The rows of the topic that is being added.
    rows: Vec<GroupPartition>,
    pub lag: Option<u64>,
    /// `None` as soon as one lagging partition has no known record size.
    pub lag_bytes: Option<f64>,
    pub age: Option<AgeRange>,
    pub unknown: u32,
    // The fields from here on do not count topics that the group has left.
    pub live: LiveTotals,
    pub unmeasured: Option<Unmeasured>,
    pub wait: Option<Duration>,
    pub margin: Option<Duration>,
    pub blocked: u32,
    pub backlogs: MemberBacklogs,
    pub conditions: PartitionConditions,
    /// Every partition that `conditions.still` has considered, in a live group.
    pub still_partitions: Vec<(Name, i32)>,
}

/// Of the partitions that meet one condition, the one that has waited longest.
#[derive(Default)]
pub(super) struct LongestWait(Option<(Duration, WorstPartition)>);

impl LongestWait {
    pub fn consider(&mut self, wait: Duration, partition: impl FnOnce() -> WorstPartition) {
        if self.0.as_ref().is_none_or(|(longest, _)| wait > *longest) {
            self.0 = Some((wait, partition()));
        }
    }

    pub fn is_some(&self) -> bool {
        self.0.is_some()
    }

    pub fn partition(&self) -> Option<WorstPartition> {
        self.0.as_ref().map(|(_, partition)| partition.clone())
    }
}

/// What the partitions show, apart from those of topics that the group has left.
#[derive(Default)]
pub(super) struct PartitionConditions {
    pub lagging: LongestWait,
    /// Below the log start, or past the end.
    pub out_of_range: LongestWait,
    /// Held behind one open transaction throughout the window.
    pub blocked: LongestWait,
    /// Records have been unread for the whole trend window, and the commit has not moved.
    pub still: LongestWait,
    /// The same, although a member has owned it for the window.
    pub still_with_owner: LongestWait,
    pub growing: LongestWait,
    /// It holds records, and has no commit.
    pub uncommitted: LongestWait,
    /// Some commit stands still only because its owner is reading another backlog first.
    pub awaits_turn: bool,
    pub has_lost: bool,
    pub is_ahead: bool,
}

/// The totals of one group on one topic, while they are being added up.
struct TopicTotals<'a> {
    topic: &'a TopicState,
    entry: GroupTopic,
    age: Option<AgeRange>,
    /// This and the next count only the partitions on which the group has no commit.
    non_empty: usize,
    unreadable: usize,
}

impl GroupTotals {
    pub fn new() -> Self {
        Self { lag_bytes: Some(0.0), ..Self::default() }
    }

    pub fn note(&mut self, reason: Unmeasured) {
        if self.unmeasured.as_ref().is_none_or(|known| reason < *known) {
            self.unmeasured = Some(reason);
        }
    }

    pub fn add_unreadable(&mut self, partitions: usize, reason: Unmeasured) {
        self.unknown = self.unknown.saturating_add(partitions as u32);
        self.live.unreadable = true;
        self.note(reason);
    }

    /// Counts as unmeasured what the group reads, or may read, on topics that the metadata does not show.
    pub fn add_unseen(&mut self, group: &GroupHistory, topics: &Topics, context: &Context) {
        let owners = group.members.owners(context.poll);
        let owned = |topic: &str| owners.map_or(0, |owners| owners.of(topic).len());
        for progress in group.commits.topics.iter().filter(|progress| !progress.unowned.has_left()) {
            let Some(withheld) = &progress.withheld else { continue };
            let topic = progress.name.clone();
            if topics.key(&topic).is_some() {
                self.add_unreadable(withheld.commits.len(), Unmeasured::CommitsUnreadable);
            } else if owned(&topic) == 0 {
                self.add_unreadable(withheld.commits.len(), Unmeasured::TopicHidden { topic });
            }
        }
        for name in group.members.owned_topics(context.poll) {
            if topics.key(name).is_none() && is_watched(name, context.settings) {
                self.add_unreadable(owned(name), Unmeasured::TopicHidden { topic: name.clone() });
            }
        }
        for (topic, commits) in &group.commits.on_unreadable_topics {
            if owned(topic) == 0 {
                let reason = Unmeasured::OffsetsUnreadable { topic: topic.clone() };
                self.add_unreadable(*commits as usize, reason);
            }
        }
        // Without a description of its members, we cannot tell whether it also reads a hidden topic, or one on which
        // it has no commit.
        if group.listed.is_some() && !group.unlisted && group.members.state(context.poll).is_none() {
            self.note(Unmeasured::MembersUnreadable);
        }
    }

    pub fn add_topic(
        &mut self,
        progress: &mut TopicProgress,
        topic: &TopicState,
        contents: &TopicContents,
        ownership: Ownership,
        group_input: &GroupInput,
    ) -> Option<GroupTopic> {
        let poll = group_input.context.poll;
        let owned = group_input.owners.map_or(&[][..], |owners| owners.of(&topic.name));
        let left = progress.unowned.has_left();
        if left || (ownership == Ownership::NoMembers && !group_input.has_commits) {
            progress.uncommitted = Uncommitted::default();
        }
        if !progress.is_read() && owned.is_empty() {
            return None;
        }
        let count = topic.partitions.len();
        let entry = GroupTopic {
            name: topic.name.clone(),
            left,
            consumed_records_total: progress.consumed_total,
            uncommitted_partitions: count.saturating_sub(progress.commits.len()) as u32,
            uncommitted_backlog_records: contents.records,
            unowned_partitions: group_input.owners.map_or(0, |_| count.saturating_sub(owned.len()) as u32),
            ..GroupTopic::default()
        };
        let (non_empty, unreadable) = (contents.non_empty.len(), contents.unreadable_partitions as usize);
        let mut totals = TopicTotals { topic, entry, age: None, non_empty, unreadable };
        let wait_on_other_topics = self.wait.take();
        let mut to_add = owned.iter().copied().peekable();
        for commit in &mut progress.commits {
            while let Some(earlier) = to_add.next_if(|(partition, _)| *partition < commit.partition) {
                self.add_row_without_commit(&mut totals, earlier);
            }
            let owner =
                to_add.next_if(|(partition, _)| *partition == commit.partition).map(|(_, owner)| owner);
            let lag_before = self.live.lag;
            self.add_commit(&mut totals, commit, owner, group_input);
            if commit.is_first && group_input.commits_read == Some(poll) {
                self.live.has_first_commit = true;
                if !progress.uncommitted.has(commit.partition) {
                    self.live.newly_visible_lag =
                        self.live.newly_visible_lag.saturating_add(self.live.lag - lag_before);
                }
            }
        }
        to_add.for_each(|later| self.add_row_without_commit(&mut totals, later));
        if !left {
            let group =
                Subscription { commits: &progress.commits, owned, ownership, is_live: group_input.is_live };
            progress.uncommitted.update(&group, topic, contents, group_input.context);
            self.add_uncommitted(&mut totals, &mut progress.uncommitted, &group, contents, group_input);
        }

        let TopicTotals { mut entry, age, .. } = totals;
        if *progress.snapshot_rows != *self.rows {
            progress.snapshot_rows = self.rows.as_slice().into();
        }
        self.rows.clear();
        entry.partitions = progress.snapshot_rows.clone();
        entry.age = age.map(Into::into);
        entry.wait = self.wait.filter(|_| !left);
        self.wait = self.wait.max(wait_on_other_topics);
        if let Some(lag) = entry.lag_records {
            add(&mut self.lag, lag);
        }
        if let Some(age) = age {
            self.age = Some(self.age.unwrap_or_default().max(age));
        }
        Some(entry)
    }

    fn add_row_without_commit(&mut self, totals: &mut TopicTotals, (number, owner): (i32, u32)) {
        match totals.topic.partition(number) {
            Some(_) => self.rows.push(GroupPartition::new(number, Some(owner), None, None, None)),
            None => totals.unreadable += 1,
        }
    }

    /// A partition without a commit adds to the wait, but never to the lag: its position is only assumed.
    fn add_uncommitted(
        &mut self,
        totals: &mut TopicTotals,
        uncommitted: &mut Uncommitted,
        group: &Subscription,
        contents: &TopicContents,
        group_input: &GroupInput,
    ) {
        let (poll, now, topic) = (group_input.context.poll, group_input.context.now, totals.topic);
        if totals.unreadable > 0 {
            let reason = Unmeasured::OffsetsUnreadable { topic: topic.name.clone() };
            self.add_unreadable(totals.unreadable, reason);
        }
        for position in &mut uncommitted.positions {
            let number = position.partition;
            let (Some(partition), Some(log)) = (topic.partition(number), topic.log(number, poll)) else {
                continue;
            };
            if partition.retained(poll).is_none_or(|records| records == 0) {
                continue;
            }
            totals.non_empty = totals.non_empty.saturating_sub(1);
            // Brokers report no share-group lag for such a partition, so every kind of group is measured as classic.
            let Some(partition_lag) = PartitionLag::new(position, GroupKind::Classic, partition, &log, now)
            else {
                continue;
            };
            let earlier_records = (position.offset - log.start).max(0).unsigned_abs();
            if earlier_records == 0 && partition_lag.lag == 0 {
                continue;
            }
            let place = group.owned.binary_search_by_key(&number, |(partition, _)| *partition);
            let owner = place.ok().map(|place| group.owned[place].1);
            let wait = partition_lag.unread.unwrap_or_default().wait;
            self.add_without_commit(topic, number, owner, wait);
            self.backlogs.add_waiting(owner, 1);
            self.live.lag = self.live.lag.saturating_add(earlier_records);
            // A group that started from the end has nothing to commit on an idle partition. That may last for
            // days, and must not keep a page open that is about another partition.
            self.unknown +=
                u32::from(partition_lag.lag > 0 || now.since(position.still_since) < group_input.window);
            if group_input.has_commits {
                let input = PartitionInput { topic, partition, owner, is_committed: false };
                self.add_conditions(input, position, &partition_lag, group_input);
            }
        }
        if totals.non_empty > 0
            && let Some(number) = uncommitted.first_unexpected(group.commits, contents)
        {
            self.add_without_commit(topic, number, None, Duration::ZERO);
            self.backlogs.add_waiting(None, totals.non_empty as u32);
        }
    }

    fn add_without_commit(&mut self, topic: &TopicState, partition: i32, owner: Option<u32>, wait: Duration) {
        self.note(Unmeasured::NoCommit { topic: topic.name.clone(), partition });
        let this = || WorstPartition { topic: topic.name.clone(), partition, owner, empty_offsets: 0 };
        self.conditions.uncommitted.consider(wait, this);
    }

    fn add_commit(
        &mut self,
        totals: &mut TopicTotals,
        commit: &mut CommitState,
        owner: Option<u32>,
        group_input: &GroupInput,
    ) {
        let (poll, now, topic) = (group_input.context.poll, group_input.context.now, totals.topic);
        let Some(partition) = topic.partition(commit.partition) else { return };
        let entry = &mut totals.entry;
        match partition.retained(poll) {
            None => totals.unreadable = totals.unreadable.saturating_sub(1),
            Some(0) => {}
            Some(records) => {
                totals.non_empty = totals.non_empty.saturating_sub(1);
                entry.uncommitted_backlog_records = entry.uncommitted_backlog_records.saturating_sub(records);
            }
        }
        entry.lost_records = entry.lost_records.saturating_add(commit.lost());

        // If the log end was read before the commit, the lag is too low, and the commit can seem to be past the end.
        let end_is_older = partition.end_poll() < group_input.commits_read;
        let partition_lag = (topic.log(commit.partition, poll))
            .and_then(|log| PartitionLag::new(commit, group_input.kind, partition, &log, now))
            .filter(|partition_lag| !(end_is_older && partition_lag.ahead > 0));
        let unread = partition_lag.as_ref().and_then(|partition_lag| partition_lag.unread);
        let lag = partition_lag.as_ref().map(|partition_lag| partition_lag.lag);
        // A commit that is known to have nothing unread has an age of zero.
        let age = unread.map_or(lag.map(|_| AgeRange::default()), |unread| unread.age);
        let likely_age = age.map(|age| age.likely);
        self.rows.push(GroupPartition::new(commit.partition, owner, Some(commit.stored()), lag, likely_age));

        let unreadable = partition_lag.is_none() || end_is_older;
        let unbounded = unread.is_some_and(|unread| !unread.is_bounded);
        // An age that may never be known must not keep a page open over a topic that the group has left.
        self.unknown += u32::from(unreadable || (unbounded && !entry.left));
        if unreadable && !entry.left {
            self.add_unreadable(0, Unmeasured::OffsetsUnreadable { topic: topic.name.clone() });
        }
        let Some(partition_lag) = partition_lag else { return };
        // Even without an age, the wait is known if Plimsoll saw the record arrive.
        if unbounded && !entry.left && partition.ages.arrivals.range(partition_lag.next).earliest().is_none()
        {
            self.note(Unmeasured::AgeUnknown { topic: topic.name.clone(), partition: commit.partition });
        }

        add(&mut entry.lag_records, partition_lag.lag);
        entry.stamps.include(unread.unwrap_or_default().stamps);
        entry.ahead_records = entry.ahead_records.saturating_add(partition_lag.ahead);
        if let Some(age) = age {
            totals.age = Some(totals.age.unwrap_or_default().max(age));
        }
        let bytes = partition.bytes.record_bytes().map(|size| size * partition_lag.lag as f64);
        if partition_lag.lag > 0 {
            self.lag_bytes = self.lag_bytes.zip(bytes).map(|(total, bytes)| total + bytes);
        }
        commit.record_log_start(partition.start(poll), partition_lag.next);
        if entry.left {
            // A topic that the group has left counts as having no wait.
            self.wait.get_or_insert_default();
            return;
        }
        let input = PartitionInput { topic, partition, owner, is_committed: true };
        self.add_conditions(input, commit, &partition_lag, group_input);
        self.backlogs.add(owner, commit, unread.unwrap_or_default().wait, group_input.window, now);
    }

    fn add_conditions(
        &mut self,
        input: PartitionInput,
        commit: &mut CommitState,
        partition_lag: &PartitionLag,
        group_input: &GroupInput,
    ) {
        let Context { poll, now, settings } = *group_input.context;
        let PartitionInput { topic, partition, owner, is_committed } = input;
        let number = commit.partition;
        let empty_offsets = u32::try_from(partition_lag.next.saturating_sub(commit.offset)).unwrap_or(0);
        let this = || WorstPartition { topic: topic.name.clone(), partition: number, owner, empty_offsets };
        let Unread { wait, is_bounded, seen_at, .. } = partition_lag.unread.unwrap_or_default();
        self.live.lag = self.live.lag.saturating_add(partition_lag.lag);
        self.live.produced = self.live.produced.saturating_add(partition.added(poll));
        if partition_lag.lag == 0 || is_bounded || !wait.is_zero() {
            self.wait = self.wait.max(Some(wait));
        }
        let conditions = &mut self.conditions;
        conditions.has_lost |= commit.lost() > 0;
        conditions.is_ahead |= partition_lag.ahead > 0;
        if commit.lost() > 0 || partition_lag.ahead > 0 {
            conditions.out_of_range.consider(wait, this);
        }
        if partition_lag.lag == 0 {
            commit.lag_trend = None;
            return;
        }
        conditions.lagging.consider(wait, this);

        let outlasts_window = |since: Timestamp| now.since(since) >= group_input.window;
        let open = partition.open_transaction(poll);
        if let Some((_, since)) =
            open.filter(|(start, _)| (commit.offset..=partition_lag.next).contains(start))
        {
            self.blocked += 1;
            if outlasts_window(since) {
                conditions.blocked.consider(wait, this);
            }
        }
        // Once retention has overtaken the commit, the first unread record keeps changing. Count from when the commit
        // stopped, and not from when that record arrived.
        let waiting_since = seen_at
            .filter(|_| commit.lost() == 0)
            .map_or(commit.still_since, |seen| seen.max(commit.still_since));
        if outlasts_window(waiting_since) && group_input.turns.are_taken_by(owner) {
            conditions.awaits_turn = true;
        } else if outlasts_window(waiting_since) {
            conditions.still.consider(wait, this);
            if group_input.is_live {
                self.still_partitions.push((topic.name.clone(), number));
            }
            // A new partition has no owner for as long as the members fail to notice it.
            if group_input.had_members && (owner.is_some() || group_input.owners.is_none() || !is_committed) {
                conditions.still_with_owner.consider(wait, this);
            }
        }
        if commit.moved && group_input.commits_read == Some(poll) {
            let sample =
                LagSample { at: now, records: partition_lag.lag, wait, added: partition.added(poll) };
            if sample.is_caught_up() {
                commit.lag_trend = None;
            } else {
                let lag_trend = commit.lag_trend.get_or_insert_with(|| Box::new(LagTrend::new(now)));
                lag_trend.record(&sample, group_input.window, settings.poll_interval);
            }
        }
        let rising = commit.lag_trend.as_deref().is_some_and(LagTrend::is_rising);
        if rising && !outlasts_window(commit.still_since) {
            conditions.growing.consider(wait, this);
        }

        if let Some(margin) = retention_margin(topic, partition, partition_lag, group_input.context) {
            self.margin = Some(self.margin.map_or(margin, |least| least.min(margin)));
        }
    }
}

/// The partition that is being added, and its owner.
struct PartitionInput<'a> {
    topic: &'a TopicState,
    partition: &'a PartitionState,
    owner: Option<u32>,
    is_committed: bool,
}

fn add(total: &mut Option<u64>, records: u64) {
    *total = Some(total.unwrap_or(0).saturating_add(records));
}
