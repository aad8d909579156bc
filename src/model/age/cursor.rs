//! One position in a log, and what is known of the first record that a consumer would get from there.

use std::time::Duration;

use super::Log;
use super::agreement::SLACK;
use super::arrivals::Arrivals;
use super::timeline::Timeline;
use super::window::Window;
use crate::model::{Age, Batch, BatchContent, Timestamp};

pub(in crate::model) struct Cursor {
    position: i64,
    /// From the position up to here there is nothing to deliver: markers, aborted records and gaps.
    next: i64,
    stamp: Window,
    arrival: Window,
    state: State,
    pub(super) claimed: bool,
    /// Whether it was made in this poll. Most new cursors are gone by the next.
    pub is_new: bool,
    /// Whether it may be the oldest of some group's.
    pub may_be_worst: bool,
    /// Whether the start of the local log has been read on its behalf, as it lies in tiered storage.
    pub bounded_locally: bool,
    pub searches: u8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    /// The record has not been read.
    Bounded,
    Read,
    /// It has been read, but its transaction may yet abort.
    InOpenTransaction,
    /// It has no timestamp.
    Unstamped,
    /// Its batch cannot be read, so asking again is no use.
    Unreadable,
}

/// What waits at a cursor.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::model) struct Unread {
    /// `None` if the age has no upper bound.
    pub age: Option<AgeRange>,
    /// Only a lower bound, if `is_bounded` is false.
    pub wait: Duration,
    pub is_bounded: bool,
    /// By when the record was in the log.
    pub seen_at: Option<Timestamp>,
    /// The earliest time from which retention may count.
    pub retained_from: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::model) struct AgeRange {
    pub low: Duration,
    pub likely: Duration,
    pub high: Duration,
}

impl AgeRange {
    /// The age of the older of two records.
    pub fn max(self, other: Self) -> Self {
        Self {
            low: self.low.max(other.low),
            likely: self.likely.max(other.likely),
            high: self.high.max(other.high),
        }
    }
}

impl From<AgeRange> for Age {
    fn from(range: AgeRange) -> Self {
        let uncertainty = range.high.saturating_sub(range.likely).max(range.likely.saturating_sub(range.low));
        Self { estimate: range.likely, uncertainty }
    }
}

impl Cursor {
    pub(super) fn new(position: i64) -> Self {
        Self {
            position,
            next: position,
            stamp: Window::OPEN,
            arrival: Window::OPEN,
            state: State::Bounded,
            claimed: false,
            is_new: true,
            may_be_worst: true,
            bounded_locally: false,
            searches: 0,
        }
    }

    pub fn position(&self) -> i64 {
        self.position
    }

    pub fn next(&self) -> i64 {
        self.next
    }

    /// When the record arrived, on the wall clock.
    pub(super) fn arrival(&self, log: &Log) -> Window {
        self.arrival.in_wall_time(log.clock_offset)
    }

    pub fn wants_fetch(&self, log: &Log) -> bool {
        self.next < log.end
            && match self.state {
                State::Bounded => true,
                State::InOpenTransaction => self.next < log.stable,
                State::Read | State::Unstamped | State::Unreadable => false,
            }
    }

    pub fn wants_search(&self, log: &Log) -> bool {
        self.next < log.end && matches!(self.state, State::Bounded | State::Unreadable)
    }

    pub(super) fn refresh(
        &mut self,
        timeline: &Timeline,
        arrivals: &Arrivals,
        newest: (i64, Timestamp),
        log: &Log,
    ) {
        if self.next >= log.end {
            return;
        }
        // Both histories lose detail over time, so a cursor keeps the best that it has been told.
        let narrow = |kept: Window, told: Window| kept.intersection(told).unwrap_or(told);
        self.arrival = narrow(self.arrival, arrivals.window(self.next));
        if !self.wants_search(log) {
            return;
        }
        if let Some(stamp) = timeline.read_at(self.next) {
            (self.stamp, self.state) = (Window::at(stamp), State::Read);
            return;
        }
        self.stamp = narrow(self.stamp, timeline.window(self.next, newest, log.compacted));
    }

    /// Looks for its record in the batches that a fetch at `offset` returned.
    pub(super) fn read(&mut self, offset: i64, batches: &[Batch], log: &Log) {
        if !self.wants_fetch(log) || self.next < offset {
            return;
        }
        for batch in &batches[batches.partition_point(|batch| batch.last_offset < self.next)..] {
            match &batch.content {
                BatchContent::Records { records, .. } => {
                    if let Some(record) = records.iter().find(|record| record.offset >= self.next) {
                        self.skip_to(record.offset);
                        self.stamp = record.timestamp.map_or(Window::OPEN, Window::at);
                        self.state = match record.timestamp {
                            _ if batch.transactional && record.offset >= log.stable => {
                                State::InOpenTransaction
                            }
                            Some(_) => State::Read,
                            None => State::Unstamped,
                        };
                        return;
                    }
                }
                BatchContent::NothingToDeliver => {}
                BatchContent::Unreadable => {
                    self.skip_to(batch.base_offset);
                    self.state = State::Unreadable;
                    return;
                }
            }
            self.skip_to(batch.last_offset.saturating_add(1));
        }
    }

    fn skip_to(&mut self, next: i64) {
        if next > self.next {
            let Self { position, claimed, is_new, may_be_worst, .. } = *self;
            *self = Self { next, claimed, is_new, may_be_worst, ..Self::new(position) };
        }
    }

    /// When the record is stamped, as far as is known.
    fn stamp(&self, trusts_arrivals: bool, log: &Log) -> Window {
        let arrival = self.arrival(log);
        let is_inferred = matches!(self.state, State::Bounded | State::Unreadable);
        if is_inferred && self.stamp.latest().is_some_and(|latest| latest < Timestamp::EPOCH) {
            // A search from the beginning of time went past it, so it has no timestamp.
            return Window::OPEN;
        }
        let floor = self.stamp.earliest().filter(|&floor| is_inferred && Some(floor) != self.stamp.latest());
        if floor.zip(arrival.latest()).is_some_and(|(floor, arrived)| floor > arrived + SLACK) {
            // An earlier record is stamped in the future, and says nothing of this one.
            return Window::OPEN;
        }
        let arrival = (is_inferred && trusts_arrivals).then(|| arrival.widened(SLACK));
        arrival.and_then(|arrival| self.stamp.intersection(arrival)).unwrap_or(self.stamp)
    }

    /// How wide the range of its age is. `None` if that has no upper bound.
    pub fn doubt(&self, trusts_arrivals: bool, log: &Log, now: Timestamp) -> Option<Duration> {
        self.stamp(trusts_arrivals, log).width(log.clock_offset.to_wall(now))
    }

    pub fn unread(&self, trusts_arrivals: bool, log: &Log, now: Timestamp) -> Unread {
        let now = log.clock_offset.to_wall(now);
        let (stamp, arrival) = (self.stamp(trusts_arrivals, log), self.arrival(log));
        let at_least = |window: Window| window.latest().map_or(Duration::ZERO, |latest| now.since(latest));
        let age = stamp.earliest().map(|earliest| AgeRange {
            low: at_least(stamp),
            likely: now.since(stamp.likely()),
            high: now.since(earliest),
        });
        let arrived = arrival.earliest();
        let wait = match (age, arrived) {
            (Some(_), _) => now.since(arrival.clamp(stamp.likely())),
            (None, Some(_)) => now.since(arrival.likely()),
            (None, None) => at_least(stamp).max(at_least(arrival)),
        };
        // A broker ages a segment without timestamps by when it was written.
        let unstamped_arrival = arrived.filter(|_| self.state == State::Unstamped);
        Unread {
            age,
            wait,
            is_bounded: age.is_some() || unstamped_arrival.is_some(),
            seen_at: self.arrival.latest(),
            retained_from: stamp
                .earliest()
                .or(unstamped_arrival)
                .map(|time| log.clock_offset.to_monotonic(time)),
        }
    }
}
