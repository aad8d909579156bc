//! When Kafka may delete a stopped group's offsets, and whether it has.
//!
//! Offsets last for `offsets.retention.minutes`. For a classic group that time starts when its last member leaves.
//! For other groups, and for consumers that never join, it starts at each partition's last commit. Kafka reports
//! neither, so the earliest start that fits the observations is taken:
//!
//! ```text
//! expires in = start + retention - now
//! ```
//!
//! For example, a group had no members when Plimsoll started, and the last record that it read is 5 days old. It
//! cannot have stopped before it read that record, so with a retention of 7 days at least 2 are left.

use std::ops::ControlFlow;
use std::time::Duration;

use super::group_commits::GroupCommitHistory;
use super::last_read::LastRead;
use crate::model::partition::PartitionState;
use crate::model::topics::Topics;
use crate::model::{Context, Expiry, Group, GroupKind, Period, Poll, Timestamp};

const KAFKA_DEFAULT: Duration = Duration::from_secs(7 * 24 * 3600);
/// Brokers look for expired offsets every 10 minutes by default.
const DELETED_WITHIN: Duration = Duration::from_secs(15 * 60);
/// A deadline that the offsets have outlived by this much was far too early, and starts no warning.
const TOO_EARLY: Duration = Duration::from_secs(24 * 3600);
/// How long a group is shown after its offsets have expired.
const REPORTED_FOR: Duration = Duration::from_secs(24 * 3600);
const READING_DELAY: Duration = Duration::from_secs(10);
/// How many groups look for their last record at once. It limits the memory and the reads after a start.
const MOST_LOOKUPS: u32 = 500;

/// What all groups share.
#[derive(Default)]
pub(in crate::model) struct OffsetsRetention {
    /// A broker must restart to change it, so the last answer stands while there is no other.
    pub value: Option<Duration>,
    asked: Option<Poll>,
    is_needed: bool,
    lookups: u32,
    lookups_in_last_poll: u32,
}

impl OffsetsRetention {
    /// Whether to ask a broker in this poll. Call it once in each.
    pub fn take_due(&mut self, poll: Poll) -> bool {
        let is_due = std::mem::take(&mut self.is_needed) && Period::CONFIGS.is_due(self.asked, poll);
        if is_due {
            self.asked = Some(poll);
        }
        self.lookups_in_last_poll = std::mem::take(&mut self.lookups);
        is_due
    }

    fn allows_lookup(&mut self) -> bool {
        self.lookups_in_last_poll = self.lookups_in_last_poll.saturating_add(1);
        self.lookups_in_last_poll <= MOST_LOOKUPS
    }
}

#[derive(Default)]
pub(super) struct ExpiryClock {
    read_at: Option<Timestamp>,
    /// The group is known to have run at this time or later.
    active_at: Option<Timestamp>,
    /// Since when it has been seen with neither members nor consumption.
    idle_since: Option<Timestamp>,
    lookup: Option<Box<LastRead>>,
    has_looked: bool,
    has_joined: bool,
    /// Whether half of the retention has passed since `active_at`. It stays set, so that a warning which began early
    /// does not end before the offsets go.
    is_near: bool,
    /// As the last snapshot had it.
    deadline: Option<Timestamp>,
    expired_at: Option<Timestamp>,
}

impl ExpiryClock {
    /// Takes a reading of the group's commits. `has_consumed` is false for a reset, which does not restart a classic
    /// group's time.
    pub fn observe(&mut self, members: Option<bool>, has_consumed: bool, now: Timestamp) {
        let has_members = members == Some(true);
        let read_before = self.read_at.replace(now);
        if has_members || has_consumed {
            let active_at = if has_members { Some(now) } else { read_before };
            let has_joined = self.has_joined || has_members;
            *self = Self { read_at: Some(now), active_at, has_joined, ..Self::default() };
        }
        self.idle_since = (members == Some(false)).then(|| self.idle_since.unwrap_or(now));
    }

    /// `now` is when the poll began, and the commits are read a little later.
    fn is_overdue(&self, now: Timestamp) -> bool {
        self.deadline.is_some_and(|deadline| deadline <= now + READING_DELAY)
    }

    /// Whether `observe_commit_count` has anything to learn from the next reading.
    pub fn watches_commit_count(&self, now: Timestamp) -> bool {
        self.is_overdue(now) || self.expired_at.is_some()
    }

    /// Offsets that go while there is time left were deleted by someone. `is_missed` says whether anybody has been
    /// told that they were about to expire, or is being paged.
    pub fn observe_commit_count(&mut self, before: usize, after: usize, is_missed: bool, now: Timestamp) {
        if after < before && self.is_overdue(now) && is_missed {
            self.expired_at.get_or_insert(now);
        } else if after > before {
            *self = Self::default();
        }
    }

    /// Where it needs a cursor, while it looks for the last record that the group read.
    pub fn cursor<'a>(&self, topics: &'a mut Topics) -> Option<(&'a mut PartitionState, i64)> {
        self.lookup.as_ref()?.place(topics)
    }

    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.expired_at.is_some_and(|at| now.since(at) < REPORTED_FOR)
    }

    /// `None` for a group that runs, and while nothing shows when it stopped. `is_needed` is false for a group that
    /// is not worth a read.
    pub fn assess(
        &mut self,
        group: &Group,
        commits: &GroupCommitHistory,
        is_needed: bool,
        retention: &mut OffsetsRetention,
        topics: &Topics,
        context: &Context,
    ) -> Option<Expiry> {
        let now = context.now;
        let idle_since = self.idle_since.filter(|_| commits.is_fresh(context.poll) && !commits.is_empty())?;
        // A consumer that never joins is seen only by its commits.
        if !self.has_joined && now.since(idle_since) < group.policy.trend_window {
            return None;
        }
        retention.is_needed = true;
        if self.active_at.is_none() && (is_needed || self.lookup.is_some()) {
            self.look_for_last_record(group, retention, topics, context);
        }

        let lifetime = retention.value.unwrap_or(KAFKA_DEFAULT);
        let of_group = self.active_at?.min(idle_since) + lifetime;
        let is_near = |deadline: Timestamp| deadline.since(now) < lifetime / 2;
        // A group that was never seen with members and has nothing to read may be running on a quiet topic.
        let has_stopped = self.has_joined || group.wait > Some(group.policy.objective);
        // Past the latest possible deadline, something has kept the offsets alive that no poll has seen.
        let may_expire = now <= idle_since + lifetime + DELETED_WITHIN;
        self.is_near =
            may_expire && is_near(of_group) && (self.is_near || (has_stopped && now <= of_group + TOO_EARLY));

        let counts_commits = group.kind != GroupKind::Classic || !self.has_joined;
        let oldest_commit = counts_commits.then(|| commits.longest_still_since()).flatten();
        // If that commit has outlived its time, the consumer was repeating it for as long as it ran.
        let of_commit = (oldest_commit.map(|seen| seen - context.settings.poll_interval + lifetime))
            .filter(|&deadline| now <= deadline.max(idle_since) + DELETED_WITHIN);

        let left =
            self.deadline.insert(of_commit.map_or(of_group, |deadline| deadline.min(of_group))).since(now);
        Some(Expiry {
            left,
            is_assumed: retention.value.is_none(),
            is_near: self.is_near || (has_stopped && of_commit.is_some_and(is_near)),
        })
    }

    fn look_for_last_record(
        &mut self,
        group: &Group,
        retention: &mut OffsetsRetention,
        topics: &Topics,
        context: &Context,
    ) {
        if let Some(lookup) = &mut self.lookup {
            if let ControlFlow::Break(written) = lookup.progress(topics, context) {
                (self.active_at, self.lookup) = (written, None);
            }
        } else if !self.has_looked && retention.allows_lookup() {
            (self.lookup, self.has_looked) = (LastRead::new(group, topics, context.poll).map(Box::new), true);
        }
        retention.lookups += u32::from(self.lookup.is_some());
    }
}
