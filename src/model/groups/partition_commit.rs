//! One group's commit on one partition.

use super::lag_trend::LagTrend;
use crate::model::age::Log;
use crate::model::topics::TopicState;
use crate::model::{Commit, Poll, Timestamp};

/// Small, because a large cluster has a million.
#[derive(Default)]
pub(super) struct CommitState {
    pub partition: i32,
    /// Whether it moved in this poll.
    pub moved: bool,
    /// Whether it was added in this poll to a group that was already being watched. That counts as its first move.
    pub is_first: bool,
    pub has_leader_epoch: bool,
    /// Whether it has been compared with the log start before. Loss from before that is not counted.
    compared: bool,
    /// 0 for a negative commit, which leaves the whole log unread.
    pub offset: i64,
    /// When it was first seen at this offset.
    pub still_since: Timestamp,
    pub lag_trend: Option<Box<LagTrend>>,
    rare: Option<Box<RareFields>>,
}

/// What most commits never need.
#[derive(Default, PartialEq)]
struct RareFields {
    share_lag: Option<i64>,
    /// How many offsets from the commit on can no longer be lost: they were never deliverable, or are lost.
    safe_until: i64,
    lost: u64,
    /// The commit as Kafka stores it, if that is negative.
    negative: Option<i64>,
}

impl CommitState {
    pub fn new(commit: &Commit, appeared: bool, now: Timestamp) -> Self {
        let Commit { partition, offset, .. } = *commit;
        let rare =
            (offset < 0).then(|| Box::new(RareFields { negative: Some(offset), ..RareFields::default() }));
        Self {
            partition,
            is_first: appeared,
            offset: offset.max(0),
            still_since: now,
            rare,
            ..Self::default()
        }
    }

    fn negative(&self) -> Option<i64> {
        self.rare.as_ref()?.negative
    }

    /// The commit as Kafka stores it.
    pub fn stored(&self) -> i64 {
        self.negative().unwrap_or(self.offset)
    }

    pub fn share_lag(&self) -> Option<i64> {
        self.rare.as_ref()?.share_lag
    }

    /// The unread records that have been deleted.
    pub fn lost(&self) -> u64 {
        self.rare.as_ref().map_or(0, |rare| rare.lost)
    }

    /// Below this offset nothing is left to lose.
    fn safe_until(&self) -> i64 {
        self.offset.saturating_add(self.rare.as_ref().map_or(0, |rare| rare.safe_until))
    }

    /// The offsets from the commit up to `offset` that may hold a record which can still be read.
    pub fn records_until(&self, offset: i64) -> u64 {
        let is_known = self.compared || self.negative().is_none();
        if is_known { offset.saturating_sub(self.safe_until()).max(0).unsigned_abs() } else { 0 }
    }

    fn set_rare(&mut self, share_lag: Option<i64>, safe_until: i64, lost: u64) {
        let safe_until = (safe_until - self.offset).max(0);
        self.store_rare(RareFields { share_lag, safe_until, lost, negative: self.negative() });
    }

    fn store_rare(&mut self, rare: RareFields) {
        match &mut self.rare {
            slot if rare == RareFields::default() => *slot = None,
            Some(kept) => **kept = rare,
            slot => *slot = Some(Box::new(rare)),
        }
    }

    /// Takes this poll's reading, and returns the records consumed since the last.
    pub fn observe(&mut self, commit: &Commit, now: Timestamp) -> u64 {
        // `moved` is still false at the first reading, and true at the one after a first move.
        self.is_first &= !self.moved;
        (self.moved, self.has_leader_epoch) = (self.is_first, commit.has_leader_epoch);
        let consumed = if commit.offset == self.stored() { 0 } else { self.move_to(commit.offset, now) };
        if commit.share_lag != self.share_lag() {
            // A share group's start offset can trail its acknowledgements.
            if commit.share_lag.zip(self.share_lag()).is_some_and(|(now, before)| now < before) {
                (self.moved, self.still_since) = (true, now);
            }
            self.set_rare(commit.share_lag, self.safe_until(), self.lost());
        }
        consumed
    }

    /// Returns the records consumed by the move, not counting those that retention had already deleted.
    pub fn move_to(&mut self, stored: i64, now: Timestamp) -> u64 {
        let offset = stored.max(0);
        let skipped = match self.negative() {
            None => self.lost(),
            // A consumer with a negative commit begins at the log start.
            Some(_) if self.compared => self.safe_until().unsigned_abs(),
            Some(_) => u64::MAX,
        };
        let consumed = (offset - self.offset).max(0).unsigned_abs().saturating_sub(skipped);
        let rewound = offset < self.offset;
        let safe_until = if rewound { offset } else { self.safe_until().max(offset) };
        if rewound {
            (self.lag_trend, self.compared) = (None, false);
        }
        (self.offset, self.moved, self.still_since) = (offset, true, now);
        self.store_rare(RareFields {
            share_lag: self.share_lag(),
            safe_until: safe_until - offset,
            lost: self.lost().min(safe_until.abs_diff(offset)),
            negative: (stored < 0).then_some(stored),
        });
        consumed
    }

    /// The offsets at which the first unread record may be: none without lag, and usually one. A share group
    /// acknowledges out of order, so it has two bounds: its start offset, and the log end minus its lag.
    pub fn positions(&self, log: &Log) -> impl Iterator<Item = i64> + use<> {
        let first =
            Some(self.offset.max(log.start)).filter(|&first| first < log.end && self.share_lag() != Some(0));
        let last = self.share_lag().map(|lag| log.end.saturating_sub(lag));
        let last = last.filter(|&last| last < log.end && first.is_some_and(|first| last > first));
        first.into_iter().chain(last)
    }

    /// The log start, if it has passed records that are not yet known to be lost.
    pub fn overtaken_by(&self, topic: &TopicState, poll: Poll) -> Option<i64> {
        topic.partition(self.partition)?.start(poll).filter(|&start| start > self.safe_until())
    }

    /// Notes where the log starts, and that nothing is deliverable from there, or the commit, up to `next`.
    pub fn record_log_start(&mut self, start: Option<i64>, next: i64) {
        if start.is_some_and(|start| start <= self.safe_until()) {
            self.compared = true;
            if next > self.safe_until() {
                self.set_rare(self.share_lag(), next, self.lost());
            }
        }
    }

    /// Notes that the log now begins at `start`. Returns the unread records that were deleted while Plimsoll watched.
    pub fn lose_until(&mut self, start: i64) -> u64 {
        let lost = (start - self.safe_until()).max(0).unsigned_abs();
        let watched = std::mem::replace(&mut self.compared, true);
        // A consumer of transactions often rests one offset short of the end, before a marker. Once that is
        // deleted nothing can show what it was, and one offset is far more often a marker than a record.
        // A negative commit does not say which records were in the log when it was made.
        let reported = if watched || (lost > 1 && self.negative().is_none()) { lost } else { 0 };
        self.set_rare(self.share_lag(), self.safe_until().max(start), self.lost().saturating_add(reported));
        if watched { lost } else { 0 }
    }
}
