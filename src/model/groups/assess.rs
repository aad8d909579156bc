//! Rolls one group's partitions up into its figures for the snapshot.

use std::time::Duration;

use foldhash::HashMap;

use super::GroupHistory;
use super::commit::CommitState;
use super::commits::{TopicProgress, is_watched};
use super::leaving::Hold;
use super::lows::{Lows, Sighting};
use super::margin::retention_margin;
use super::roster::Owners;
use super::standing::Standing;
use super::status::{GroupSigns, PartitionSigns, decide};
use super::trend::Totals;
use super::turns::{MemberBacklogs, Turns};
use super::uncommitted::{Subscription, TopicContents, Uncommitted};
use crate::model::age::{AgeRange, Unread};
use crate::model::partition::PartitionState;
use crate::model::topics::{TopicKey, TopicState, Topics};
use crate::model::{
    Context, Group, GroupKind, GroupPartition, GroupState, GroupTopic, Name, Poll, Status, Timestamp,
    Unmeasured, WorstPartition,
};

/// What is the same for all of a group's partitions.
struct Frame<'a> {
    context: &'a Context<'a>,
    kind: GroupKind,
    window: Duration,
    commits_read: Option<Poll>,
    owners: Option<&'a Owners>,
    /// Whether it has had members for the window.
    staffed: bool,
    /// Whether it has members, or has been seen to commit.
    is_live: bool,
    has_commits: bool,
    turns: &'a Turns,
}

#[derive(Default)]
struct Tally {
    /// The rows of the topic that is being added.
    rows: Vec<GroupPartition>,
    lag: Option<u64>,
    /// Becomes `None` for good at the first lagging partition without a record size.
    lag_bytes: Option<f64>,
    age: Option<AgeRange>,
    unknown: u32,
    // The rest leaves out topics that the group has left.
    live_lag: u64,
    revealed_lag: u64,
    has_first_commit: bool,
    /// Whether `live_lag` is incomplete.
    unreadable: bool,
    unmeasured: Option<Unmeasured>,
    wait: Option<Duration>,
    margin: Option<Duration>,
    blocked: u32,
    produced: u64,
    backlogs: MemberBacklogs,
    signs: PartitionSigns,
}

pub(super) fn assess(
    name: &Name,
    group: &mut GroupHistory,
    topics: &Topics,
    contents: &HashMap<TopicKey, TopicContents>,
    context: &Context,
) -> Group {
    let (poll, now, window) = (context.poll, context.now, group.policy.trend_window);
    let has_members = group.roster.has_members(poll);
    let mut turns = std::mem::take(&mut group.commits.turns);
    let frame = Frame {
        context,
        kind: group.kind,
        window,
        commits_read: group.commits.read(),
        owners: group.roster.owners(poll),
        staffed: has_members == Some(true)
            && group.roster.staffed_since().is_some_and(|since| now.since(since) >= window),
        is_live: has_members == Some(true) || group.commits.moved_at.is_some(),
        has_commits: !group.commits.is_empty(),
        turns: &turns,
    };
    let settled = group.roster.state(poll) == Some(GroupState::Stable);
    let mut tally = Tally { lag_bytes: Some(0.0), ..Tally::default() };
    let mut assessed = Vec::new();
    let fresh = group.commits.is_fresh(poll);
    if fresh {
        group.commits.add_topics(group.roster.owned_topics(poll).filter_map(|name| topics.get(name)), now);
        assessed.reserve_exact(group.commits.topics.len());
        let nothing = TopicContents::default();
        for progress in &mut group.commits.topics {
            let hold = match frame.owners.filter(|owners| settled && owners.topics().next().is_some()) {
                Some(owners) if owners.of(&progress.name).is_empty() => Hold::Unowned,
                Some(_) => Hold::Owned,
                None if has_members == Some(false) => Hold::NoMembers,
                None => Hold::Unclear,
            };
            let moved =
                frame.commits_read == Some(poll) && progress.commits.iter().any(|commit| commit.moved);
            progress.leaving = progress.leaving.next(hold, moved, window, now);
            let Some(key) = topics.key(&progress.name) else { continue };
            let contents = contents.get(&key).unwrap_or(&nothing);
            assessed.extend(tally.add_topic(progress, &topics[key], contents, hold, &frame));
        }
        tally.add_unseen(group, topics, context);
        let since = group.commits.uncommitted_since.unwrap_or(now);
        group.commits.uncommitted_since = tally.signs.uncommitted.is_some().then_some(since);
    } else {
        let commits: usize = group.commits.topics.iter().map(|progress| progress.commits.len()).sum();
        tally.add_unreadable(commits.max(1), Unmeasured::CommitsUnreadable);
    }
    let has_withheld = group.commits.topics.iter().any(|progress| progress.withheld.is_some());
    let missing = group.policy.named && fresh && group.commits.is_empty() && !has_withheld;
    if fresh && (missing || (assessed.is_empty() && !group.roster.reads_no_partitions(poll))) {
        let is_excluded = group.commits.on_excluded_topics
            || group.roster.owned_topics(poll).any(|name| !is_watched(name, context.settings));
        tally.note(if is_excluded { Unmeasured::TopicsExcluded } else { Unmeasured::NoOffsets });
    }

    let totals = Totals {
        lag: (!tally.unreadable).then_some(tally.live_lag),
        revealed_lag: tally.revealed_lag,
        has_first_commit: tally.has_first_commit,
        produced: tally.produced,
        consumed: group.commits.take_consumed(),
        rebalancing: group.roster.state(poll).is_some_and(GroupState::is_rebalancing),
    };
    group.trend.record(&totals, window, now);
    let is_late = tally.wait.is_some_and(|wait| wait > group.policy.objective);
    let may_catch_up = is_late || turns.any() || tally.backlogs.in_turns().next().is_some();
    let catch_up = may_catch_up.then(|| group.trend.time_to_drain(context.settings.poll_interval)).flatten();
    turns.record(tally.backlogs.in_turns().filter(|_| catch_up.is_some()), window, now);
    let in_window = |time: Option<Timestamp>| time.is_some_and(|time| now.since(time) < window);
    let signs = GroupSigns {
        has_members,
        ever_moved: group.commits.moved_at.is_some(),
        moved_in_window: in_window(group.commits.moved_at),
        lost_in_window: in_window(group.commits.lost_at),
        mostly_rebalancing: group.trend.was_mostly_rebalancing(window),
        uncommitted_for_window: group.commits.uncommitted_since.is_some()
            && !in_window(group.commits.uncommitted_since),
        has_window: group.trend.covers(window),
        is_falling: catch_up.is_some(),
        takes_turns: turns.any(),
        unmeasured: tally.unmeasured.as_ref(),
        wait: tally.wait.unwrap_or_default(),
    };
    let (status, worst) = decide(&signs, tally.signs, &group.policy);
    group.commits.turns = turns;

    Group {
        name: name.clone(),
        kind: group.kind,
        policy: group.policy.clone(),
        status,
        membership: group.roster.snapshot(poll),
        missing,
        lag_records: tally.lag,
        lag_bytes: tally.lag.and(tally.lag_bytes).map(|bytes| bytes.round() as u64),
        age: tally.age.map(Into::into),
        wait: tally.wait,
        unknown_partitions: tally.unknown,
        unmeasured: tally.unmeasured,
        blocked_partitions: tally.blocked,
        flow: group.trend.flow().filter(|_| tally.lag.is_some()),
        catch_up: catch_up.filter(|_| status == Status::CatchingUp && !tally.unreadable),
        retention_margin: tally.margin,
        worst,
        rebalances_total: group.roster.rebalances_total,
        rewinds_total: group.commits.rewinds_total,
        lost_records_total: group.commits.lost_records_total,
        paging: Default::default(),
        topics: assessed,
    }
}

/// The figures of one group on one topic, while they are being added up.
struct TopicTally<'a> {
    topic: &'a TopicState,
    figures: GroupTopic,
    age: Option<AgeRange>,
    /// These two count the partitions that have no commit.
    non_empty: usize,
    unreadable: usize,
}

impl Tally {
    fn note(&mut self, reason: Unmeasured) {
        if self.unmeasured.as_ref().is_none_or(|known| reason < *known) {
            self.unmeasured = Some(reason);
        }
    }

    fn add_unreadable(&mut self, partitions: usize, reason: Unmeasured) {
        self.unknown = self.unknown.saturating_add(partitions as u32);
        self.unreadable = true;
        self.note(reason);
    }

    /// What the group is known to read, or may read, beyond the partitions that the metadata shows.
    fn add_unseen(&mut self, group: &GroupHistory, topics: &Topics, context: &Context) {
        let owners = group.roster.owners(context.poll);
        let owned = |topic: &str| owners.map_or(0, |owners| owners.of(topic).len());
        for progress in group.commits.topics.iter().filter(|progress| !progress.leaving.has_left()) {
            let Some(withheld) = &progress.withheld else { continue };
            let topic = progress.name.clone();
            if topics.key(&topic).is_some() {
                self.add_unreadable(withheld.commits.len(), Unmeasured::CommitsUnreadable);
            } else if owned(&topic) == 0 {
                self.add_unreadable(withheld.commits.len(), Unmeasured::TopicHidden { topic });
            }
        }
        for name in group.roster.owned_topics(context.poll) {
            if topics.key(name).is_none() && is_watched(name, context.settings) {
                self.add_unreadable(owned(name), Unmeasured::TopicHidden { topic: name.clone() });
            }
        }
        for (topic, commits) in &group.commits.on_unreadable_topics {
            if owned(topic) == 0 {
                self.add_unreadable(
                    *commits as usize,
                    Unmeasured::OffsetsUnreadable { topic: topic.clone() },
                );
            }
        }
        // Only its members show a topic on which it has no commit, or one that is hidden.
        if group.listed.is_some() && !group.unlisted && group.roster.state(context.poll).is_none() {
            self.note(Unmeasured::MembersUnreadable);
        }
    }

    fn add_topic(
        &mut self,
        progress: &mut TopicProgress,
        topic: &TopicState,
        contents: &TopicContents,
        hold: Hold,
        frame: &Frame,
    ) -> Option<GroupTopic> {
        let poll = frame.context.poll;
        let owned = frame.owners.map_or(&[][..], |owners| owners.of(&topic.name));
        let left = progress.leaving.has_left();
        if left || (hold == Hold::NoMembers && !frame.has_commits) {
            progress.uncommitted = Uncommitted::default();
        }
        if !progress.is_read() && owned.is_empty() {
            return None;
        }
        let count = topic.partitions.len();
        let figures = GroupTopic {
            name: topic.name.clone(),
            left,
            consumed_records_total: progress.consumed_total,
            uncommitted_partitions: count.saturating_sub(progress.commits.len()) as u32,
            uncommitted_backlog_records: contents.records,
            unowned_partitions: frame.owners.map_or(0, |_| count.saturating_sub(owned.len()) as u32),
            ..GroupTopic::default()
        };
        let (non_empty, unreadable) = (contents.non_empty.len(), contents.unreadable_partitions as usize);
        let mut tally = TopicTally { topic, figures, age: None, non_empty, unreadable };
        let mut to_add = owned.iter().copied().peekable();
        for commit in &mut progress.commits {
            while let Some(earlier) = to_add.next_if(|(partition, _)| *partition < commit.partition) {
                self.add_row_without_commit(&mut tally, earlier);
            }
            let owner =
                to_add.next_if(|(partition, _)| *partition == commit.partition).map(|(_, owner)| owner);
            let lag_before = self.live_lag;
            self.add_commit(&mut tally, commit, owner, frame);
            if commit.is_first && frame.commits_read == Some(poll) {
                self.has_first_commit = true;
                if !progress.uncommitted.has(commit.partition) {
                    self.revealed_lag = self.revealed_lag.saturating_add(self.live_lag - lag_before);
                }
            }
        }
        to_add.for_each(|later| self.add_row_without_commit(&mut tally, later));
        if !left {
            let group = Subscription { commits: &progress.commits, owned, hold, is_live: frame.is_live };
            progress.uncommitted.update(&group, topic, contents, frame.context);
            self.add_uncommitted(&mut tally, &mut progress.uncommitted, &group, contents, frame);
        }

        let TopicTally { mut figures, age, .. } = tally;
        if *progress.shown != *self.rows {
            progress.shown = self.rows.as_slice().into();
        }
        self.rows.clear();
        figures.partitions = progress.shown.clone();
        figures.age = age.map(Into::into);
        if let Some(lag) = figures.lag_records {
            add(&mut self.lag, lag);
        }
        if let Some(age) = age {
            self.age = Some(self.age.unwrap_or_default().max(age));
        }
        Some(figures)
    }

    fn add_row_without_commit(&mut self, tally: &mut TopicTally, (number, owner): (i32, u32)) {
        match tally.topic.partition(number) {
            Some(_) => self.rows.push(GroupPartition::new(number, Some(owner), None, None, None)),
            None => tally.unreadable += 1,
        }
    }

    /// A partition without a commit adds to the wait, but never to the lag: its position is only assumed.
    fn add_uncommitted(
        &mut self,
        tally: &mut TopicTally,
        uncommitted: &mut Uncommitted,
        group: &Subscription,
        contents: &TopicContents,
        frame: &Frame,
    ) {
        let (poll, now, topic) = (frame.context.poll, frame.context.now, tally.topic);
        if tally.unreadable > 0 {
            self.add_unreadable(
                tally.unreadable,
                Unmeasured::OffsetsUnreadable { topic: topic.name.clone() },
            );
        }
        for position in &mut uncommitted.positions {
            let number = position.partition;
            let (Some(partition), Some(log)) = (topic.partition(number), topic.log(number, poll)) else {
                continue;
            };
            if partition.retained(poll).is_none_or(|records| records == 0) {
                continue;
            }
            tally.non_empty = tally.non_empty.saturating_sub(1);
            // A share group has no lag from its broker here, so all kinds are measured alike.
            let Some(standing) = Standing::new(position, GroupKind::Classic, partition, &log, now) else {
                continue;
            };
            let earlier_records = (position.offset - log.start).max(0).unsigned_abs();
            if earlier_records == 0 && standing.lag == 0 {
                continue;
            }
            let place = group.owned.binary_search_by_key(&number, |(partition, _)| *partition);
            let owner = place.ok().map(|place| group.owned[place].1);
            let wait = standing.unread.unwrap_or_default().wait;
            self.add_without_commit(topic, number, owner, wait);
            self.backlogs.add_waiting(owner, 1);
            self.live_lag = self.live_lag.saturating_add(earlier_records);
            // A group that started from the end has nothing to commit on an idle partition. That may last for
            // days, and must not keep a page open that is about another partition.
            self.unknown += u32::from(standing.lag > 0 || now.since(position.still_since) < frame.window);
            if frame.has_commits {
                let seat = Seat { topic, partition, owner, is_committed: false };
                self.add_signs(&seat, position, &standing, frame);
            }
        }
        if tally.non_empty > 0
            && let Some(number) = uncommitted.first_unexpected(group.commits, contents)
        {
            self.add_without_commit(topic, number, None, Duration::ZERO);
            self.backlogs.add_waiting(None, tally.non_empty as u32);
        }
    }

    fn add_without_commit(&mut self, topic: &TopicState, partition: i32, owner: Option<u32>, wait: Duration) {
        self.note(Unmeasured::NoCommit { topic: topic.name.clone(), partition });
        self.signs.uncommitted.offer(wait, || WorstPartition { topic: topic.name.clone(), partition, owner });
    }

    fn add_commit(
        &mut self,
        tally: &mut TopicTally,
        commit: &mut CommitState,
        owner: Option<u32>,
        frame: &Frame,
    ) {
        let (poll, now, topic) = (frame.context.poll, frame.context.now, tally.topic);
        let Some(partition) = topic.partition(commit.partition) else { return };
        let figures = &mut tally.figures;
        match partition.retained(poll) {
            None => tally.unreadable = tally.unreadable.saturating_sub(1),
            Some(0) => {}
            Some(records) => {
                tally.non_empty = tally.non_empty.saturating_sub(1);
                figures.uncommitted_backlog_records =
                    figures.uncommitted_backlog_records.saturating_sub(records);
            }
        }
        figures.lost_records = figures.lost_records.saturating_add(commit.lost());

        // Against an end that is older than the commit, lag is too low, and a commit can seem to be ahead.
        let end_is_older = partition.end_poll() < frame.commits_read;
        let standing = (topic.log(commit.partition, poll))
            .and_then(|log| Standing::new(commit, frame.kind, partition, &log, now))
            .filter(|standing| !(end_is_older && standing.ahead > 0));
        let age = standing
            .as_ref()
            .and_then(|standing| standing.unread.map_or(Some(AgeRange::default()), |unread| unread.age));
        let lag = standing.as_ref().map(|standing| standing.lag);
        let row = GroupPartition::new(
            commit.partition,
            owner,
            Some(commit.stored()),
            lag,
            age.map(|age| age.likely),
        );
        self.rows.push(row);

        let unreadable = standing.is_none() || end_is_older;
        let unbounded =
            standing.as_ref().and_then(|standing| standing.unread).is_some_and(|unread| !unread.is_bounded);
        // An age that may never be known must not keep a page open over a topic that the group has left.
        self.unknown += u32::from(unreadable || (unbounded && !figures.left));
        if unreadable && !figures.left {
            self.add_unreadable(0, Unmeasured::OffsetsUnreadable { topic: topic.name.clone() });
        }
        let Some(standing) = standing else { return };
        // Without an age, the wait is still known of a record that arrived under watch.
        if unbounded && !figures.left && partition.ages.arrivals.window(standing.next).earliest().is_none() {
            self.note(Unmeasured::AgeUnknown { topic: topic.name.clone(), partition: commit.partition });
        }

        add(&mut figures.lag_records, standing.lag);
        figures.stamps.include(standing.unread.unwrap_or_default().stamps);
        figures.ahead_records = figures.ahead_records.saturating_add(standing.ahead);
        if let Some(age) = age {
            tally.age = Some(tally.age.unwrap_or_default().max(age));
        }
        let bytes = partition.bytes.record_bytes().map(|size| size * standing.lag as f64);
        if standing.lag > 0 {
            self.lag_bytes = self.lag_bytes.zip(bytes).map(|(total, bytes)| total + bytes);
        }
        commit.settle(partition.start(poll), standing.next);
        if figures.left {
            // Having left, the group is as good as caught up here.
            self.wait.get_or_insert_default();
            return;
        }
        let seat = Seat { topic, partition, owner, is_committed: true };
        self.add_signs(&seat, commit, &standing, frame);
        self.backlogs.add(owner, commit, standing.unread.unwrap_or_default().wait, frame.window, now);
    }

    fn add_signs(&mut self, seat: &Seat, commit: &mut CommitState, standing: &Standing, frame: &Frame) {
        let Context { poll, now, settings } = *frame.context;
        let number = commit.partition;
        let this = || WorstPartition { topic: seat.topic.name.clone(), partition: number, owner: seat.owner };
        let Unread { wait, is_bounded, seen_at, .. } = standing.unread.unwrap_or_default();
        self.live_lag = self.live_lag.saturating_add(standing.lag);
        self.produced = self.produced.saturating_add(seat.partition.added(poll));
        if standing.lag == 0 || is_bounded || !wait.is_zero() {
            self.wait = self.wait.max(Some(wait));
        }
        let signs = &mut self.signs;
        signs.has_lost |= commit.lost() > 0;
        signs.is_ahead |= standing.ahead > 0;
        if commit.lost() > 0 || standing.ahead > 0 {
            signs.out_of_range.offer(wait, this);
        }
        if standing.lag == 0 {
            commit.lows = None;
            return;
        }
        signs.lagging.offer(wait, this);

        let outlasts_window = |since: Timestamp| now.since(since) >= frame.window;
        let open = seat.partition.open_transaction(poll);
        if let Some((_, since)) = open.filter(|(start, _)| (commit.offset..=standing.next).contains(start)) {
            self.blocked += 1;
            if outlasts_window(since) {
                signs.blocked.offer(wait, this);
            }
        }
        // The record at the log start keeps changing while retention overtakes a commit, but one has waited.
        let waiting_since = seen_at
            .filter(|_| commit.lost() == 0)
            .map_or(commit.still_since, |seen| seen.max(commit.still_since));
        if outlasts_window(waiting_since) && frame.turns.are_taken_by(seat.owner) {
            signs.awaits_turn = true;
        } else if outlasts_window(waiting_since) {
            signs.still.offer(wait, this);
            // A new partition has no owner for as long as the members fail to notice it.
            if frame.staffed && (seat.owner.is_some() || frame.owners.is_none() || !seat.is_committed) {
                signs.still_with_owner.offer(wait, this);
            }
        }
        if commit.moved && frame.commits_read == Some(poll) {
            let sighting =
                Sighting { at: now, records: standing.lag, wait, added: seat.partition.added(poll) };
            if sighting.is_caught_up() {
                commit.lows = None;
            } else {
                let lows = commit.lows.get_or_insert_with(|| Box::new(Lows::new(now)));
                lows.record(&sighting, frame.window, settings.poll_interval);
            }
        }
        let rising = commit.lows.as_deref().is_some_and(Lows::keep_rising);
        if rising && !outlasts_window(commit.still_since) {
            signs.growing.offer(wait, this);
        }

        if let Some(margin) = retention_margin(seat.topic, seat.partition, standing, frame.context) {
            self.margin = Some(self.margin.map_or(margin, |least| least.min(margin)));
        }
    }
}

/// A group's place on one partition.
struct Seat<'a> {
    topic: &'a TopicState,
    partition: &'a PartitionState,
    owner: Option<u32>,
    is_committed: bool,
}

fn add(total: &mut Option<u64>, records: u64) {
    *total = Some(total.unwrap_or(0).saturating_add(records));
}
