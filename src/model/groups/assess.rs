//! Rolls one group's partitions up into its figures for the snapshot.

use std::time::Duration;

use foldhash::HashMap;

use super::GroupHistory;
use super::commit::CommitState;
use super::commits::TopicProgress;
use super::leaving::Hold;
use super::lows::{Lows, Sighting};
use super::margin::{Backlog, retention_margin};
use super::roster::Owners;
use super::standing::Standing;
use super::status::{GroupSigns, PartitionSigns, decide};
use super::trend::Totals;
use crate::model::age::{AgeRange, Unread};
use crate::model::partition::PartitionState;
use crate::model::topics::{TopicKey, TopicState, Topics};
use crate::model::{
    Context, Group, GroupKind, GroupPartition, GroupState, GroupTopic, Name, Poll, Status, Timestamp,
    WorstPartition,
};

/// The records that each topic holds. A group with a few commits on a wide topic finds its uncommitted
/// backlog by subtraction, so its cost follows its commits and not the topic's partitions.
pub(super) struct Backlogs(HashMap<TopicKey, u64>);

impl Backlogs {
    pub fn new(topics: &Topics, poll: Poll) -> Self {
        let retained = |topic: &TopicState| {
            topic
                .partitions
                .iter()
                .filter_map(|partition| partition.retained(poll))
                .fold(0, u64::saturating_add)
        };
        Self(
            topics
                .iter()
                .filter(|(_, topic)| topic.has_uncommitted)
                .map(|(key, topic)| (key, retained(topic)))
                .collect(),
        )
    }
}

/// What is the same for all of a group's partitions.
struct Frame<'a> {
    context: &'a Context<'a>,
    kind: GroupKind,
    window: Duration,
    commits_read: Option<Poll>,
    owners: Option<&'a Owners>,
    /// Whether it has had members for the window.
    staffed: bool,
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
    unreadable: bool,
    wait: Option<Duration>,
    margin: Option<Duration>,
    blocked: u32,
    produced: u64,
    owns_uncommitted: bool,
    signs: PartitionSigns,
}

pub(super) fn assess(
    name: &Name,
    group: &mut GroupHistory,
    topics: &Topics,
    backlogs: &Backlogs,
    context: &Context,
) -> Group {
    let (poll, now, window) = (context.poll, context.now, group.policy.trend_window);
    let frame = Frame {
        context,
        kind: group.kind,
        window,
        commits_read: group.commits.read(),
        owners: group.roster.owners(poll),
        staffed: group.roster.has_members(poll) == Some(true)
            && group.roster.staffed_since().is_some_and(|since| now.since(since) >= window),
    };
    let settled = group.roster.state(poll) == Some(GroupState::Stable);
    let mut tally = Tally { lag_bytes: Some(0.0), ..Tally::default() };
    let mut assessed = Vec::new();
    let fresh = group.commits.is_fresh(poll);
    if fresh {
        group.commits.add_topics(group.roster.owned_topics(poll).filter_map(|name| topics.get(name)), now);
        assessed.reserve_exact(group.commits.topics.len());
        for progress in &mut group.commits.topics {
            let Some(key) = topics.key(&progress.name) else { continue };
            let hold = match frame.owners.filter(|owners| settled && owners.topics().next().is_some()) {
                Some(owners) if owners.of(&progress.name).is_empty() => Hold::Unowned,
                Some(_) => Hold::Owned,
                None if group.roster.has_members(poll) == Some(false) => Hold::NoMembers,
                None => Hold::Unclear,
            };
            let moved =
                frame.commits_read == Some(poll) && progress.commits.iter().any(|commit| commit.moved);
            progress.leaving = progress.leaving.next(hold, moved, window, now);
            let backlog = backlogs.0.get(&key).copied().unwrap_or(0);
            assessed.extend(tally.add_topic(progress, &topics[key], backlog, &frame));
        }
    } else {
        let commits: usize = group.commits.topics.iter().map(|progress| progress.commits.len()).sum();
        (tally.unknown, tally.unreadable) = (commits.max(1) as u32, true);
    }
    if frame.owners.is_some() || group.roster.has_members(poll) != Some(true) {
        let since = group.commits.uncommitted_since.unwrap_or(now);
        group.commits.uncommitted_since = tally.owns_uncommitted.then_some(since);
    }

    let totals = Totals {
        lag: (!tally.unreadable).then_some(tally.live_lag),
        produced: tally.produced,
        consumed: group.commits.take_consumed(),
        rebalancing: group.roster.state(poll).is_some_and(GroupState::is_rebalancing),
    };
    group.trend.record(&totals, window, now);
    let is_late = tally.wait.is_some_and(|wait| wait > group.policy.objective);
    let catch_up = is_late.then(|| group.trend.time_to_drain(context.settings.poll_interval)).flatten();
    let missing = group.policy.named && fresh && group.commits.is_empty();
    let in_window = |time: Option<Timestamp>| time.is_some_and(|time| now.since(time) < window);
    let signs = GroupSigns {
        has_members: group.roster.has_members(poll),
        ever_moved: group.commits.moved_at.is_some(),
        moved_in_window: in_window(group.commits.moved_at),
        lost_in_window: in_window(group.commits.lost_at),
        mostly_rebalancing: group.trend.was_mostly_rebalancing(window),
        uncommitted_for_window: group.commits.uncommitted_since.is_some()
            && !in_window(group.commits.uncommitted_since),
        uncommitted: group.commits.uncommitted_since.is_some(),
        has_window: group.trend.covers(window),
        is_falling: catch_up.is_some(),
        is_unreadable: tally.unreadable || missing,
        wait: tally.wait.unwrap_or_default(),
    };
    let (status, worst) = decide(&signs, tally.signs, &group.policy);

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
}

impl Tally {
    fn add_topic(
        &mut self,
        progress: &mut TopicProgress,
        topic: &TopicState,
        retained: u64,
        frame: &Frame,
    ) -> Option<GroupTopic> {
        let poll = frame.context.poll;
        let owned = frame.owners.map_or(&[][..], |owners| owners.of(&topic.name));
        if progress.commits.is_empty() && owned.is_empty() {
            return None;
        }
        let count = topic.partitions.len();
        let figures = GroupTopic {
            name: topic.name.clone(),
            left: progress.leaving.has_left(),
            consumed_records_total: progress.consumed_total,
            uncommitted_partitions: count.saturating_sub(progress.commits.len()) as u32,
            uncommitted_backlog_records: retained,
            unowned_partitions: frame.owners.map_or(0, |_| count.saturating_sub(owned.len()) as u32),
            ..GroupTopic::default()
        };
        let mut tally = TopicTally { topic, figures, age: None };
        let has_commits = !progress.commits.is_empty();
        let mut owned = owned.iter().copied().peekable();
        for commit in &mut progress.commits {
            while let Some(earlier) = owned.next_if(|(partition, _)| *partition < commit.partition) {
                self.add_uncommitted(&mut tally, earlier, has_commits, poll);
            }
            let owner =
                owned.next_if(|(partition, _)| *partition == commit.partition).map(|(_, owner)| owner);
            self.add_commit(&mut tally, commit, owner, frame);
        }
        owned.for_each(|later| self.add_uncommitted(&mut tally, later, has_commits, poll));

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

    fn add_uncommitted(
        &mut self,
        tally: &mut TopicTally,
        (number, owner): (i32, u32),
        has_commits: bool,
        poll: Poll,
    ) {
        let Some(partition) = tally.topic.partition(number) else { return };
        self.rows.push(GroupPartition::new(number, Some(owner), None, None, None));
        // A consumer that started at the end commits nothing on a partition until something is written there.
        let had_to_commit = !has_commits || partition.ages.arrivals.any();
        self.owns_uncommitted |= had_to_commit && partition.retained(poll).is_some_and(|records| records > 0);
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
        let retained = partition.retained(poll).unwrap_or(0);
        figures.uncommitted_backlog_records = figures.uncommitted_backlog_records.saturating_sub(retained);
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
        let row =
            GroupPartition::new(commit.partition, owner, Some(commit.offset), lag, age.map(|age| age.likely));
        self.rows.push(row);

        let unreadable = standing.is_none() || end_is_older;
        let unbounded =
            standing.as_ref().and_then(|standing| standing.unread).is_some_and(|unread| !unread.is_bounded);
        // An age that may never be known must not keep a page open over a topic that the group has left.
        self.unknown += u32::from(unreadable || (unbounded && !figures.left));
        self.unreadable |= unreadable && !figures.left;
        let Some(standing) = standing else { return };

        add(&mut figures.lag_records, standing.lag);
        figures.ahead_records = figures.ahead_records.saturating_add(standing.ahead);
        if let Some(age) = age {
            tally.age = Some(tally.age.unwrap_or_default().max(age));
        }
        let bytes = partition.footprint.record_bytes().map(|size| size * standing.lag as f64);
        if standing.lag > 0 {
            self.lag_bytes = self.lag_bytes.zip(bytes).map(|(total, bytes)| total + bytes);
        }
        commit.settle(partition.start(poll), standing.next);
        if figures.left {
            // Having left, the group is as good as caught up here.
            self.wait.get_or_insert_default();
            return;
        }
        let seat = Seat { topic, partition, owner, bytes };
        self.add_signs(&seat, commit, &standing, frame);
    }

    fn add_signs(&mut self, seat: &Seat, commit: &mut CommitState, standing: &Standing, frame: &Frame) {
        let Context { poll, now, settings } = *frame.context;
        let number = commit.partition;
        let this = || WorstPartition { topic: seat.topic.name.clone(), partition: number, owner: seat.owner };
        let Unread { wait, is_bounded, seen_at, retained_from, .. } = standing.unread.unwrap_or_default();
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
        if outlasts_window(waiting_since) {
            signs.still.offer(wait, this);
            if frame.staffed && (seat.owner.is_some() || frame.owners.is_none()) {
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

        let backlog = Backlog {
            retained_from,
            bytes: seat.bytes,
            bytes_per_second: seat.partition.footprint.bytes_per_second(),
        };
        if let Some(margin) =
            seat.topic.config(poll).and_then(|config| retention_margin(&backlog, config, now))
        {
            self.margin = Some(self.margin.map_or(margin, |least| least.min(margin)));
        }
    }
}

/// A group's place on one partition.
struct Seat<'a> {
    topic: &'a TopicState,
    partition: &'a PartitionState,
    owner: Option<u32>,
    /// The lag in bytes.
    bytes: Option<f64>,
}

fn add(total: &mut Option<u64>, records: u64) {
    *total = Some(total.unwrap_or(0).saturating_add(records));
}
