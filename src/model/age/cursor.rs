//! One position in a log, and what is known of the first record that a consumer would get from there.

use std::time::Duration;

use super::arrivals::Arrivals;
use super::clock_check::CLOCK_TOLERANCE;
use super::log::Log;
use super::neighbours::Neighbours;
use super::time_range::TimeRange;
use super::timeline::Timeline;
use super::urgency::Urgency;
use crate::model::{Age, Batch, BatchContent, Context, Found, Timestamp, TopicConfig, UnreadStamps};

pub(in crate::model) struct Cursor {
    position: i64,
    /// From the position up to here there is nothing to deliver: markers, aborted records and gaps.
    next: i64,
    stamp: TimeRange,
    arrival: TimeRange,
    state: State,
    /// Absent while no other record's stamp is known to matter, as in most logs.
    neighbours: Option<Box<Neighbours>>,
    pub(super) claimed: bool,
    /// Whether it was made in this poll. Most new cursors are gone by the next.
    pub is_new: bool,
    /// The highest among the groups that are here.
    pub urgency: Urgency,
    /// Whether its record is in tiered storage, and the first local record has been read to bound its age.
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

/// What is known of the first unread record at a cursor.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::model) struct Unread {
    /// `None` if the age has no upper bound.
    pub age: Option<AgeRange>,
    /// Only a lower bound, if `is_bounded` is false.
    pub wait: Duration,
    pub is_bounded: bool,
    /// By when the record was in the log.
    pub seen_at: Option<Timestamp>,
    /// The earliest time from which retention may count, going by the record alone.
    pub retained_from: Option<Timestamp>,
    /// An earlier record with a newer stamp, which keeps this one for as long as it is there itself: its offset,
    /// and the time from which its retention counts.
    pub kept_by: Option<(i64, Timestamp)>,
    pub stamps: UnreadStamps,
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
            stamp: TimeRange::OPEN,
            arrival: TimeRange::OPEN,
            state: State::Bounded,
            neighbours: None,
            claimed: false,
            is_new: true,
            urgency: Urgency::UNBOUNDED,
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
    pub(super) fn arrival(&self, log: &Log) -> TimeRange {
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
        self.next < log.end && self.is_inferred()
    }

    pub(super) fn refresh(
        &mut self,
        timeline: &Timeline,
        arrivals: &Arrivals,
        newest: (i64, Timestamp),
        trusts_arrivals: bool,
        log: &Log,
    ) {
        if self.next >= log.end {
            return;
        }
        // The timeline and the arrivals lose detail over time, so a cursor keeps the narrowest range that it has
        // seen.
        let narrow = |kept: TimeRange, latest: TimeRange| latest.intersection(kept).unwrap_or(latest);
        self.arrival = narrow(self.arrival, arrivals.range(self.next));
        if self.wants_search(log) {
            match timeline.read_at(self.next) {
                Some(stamp) => (self.stamp, self.state) = (TimeRange::at(stamp), State::Read),
                None => {
                    let polls = arrivals.ends_around(self.next, log).filter(|_| trusts_arrivals);
                    self.stamp = narrow(self.stamp, timeline.range(self.next, newest, polls, log.compacted));
                }
            }
        }
        if let Some(neighbours) = &mut self.neighbours {
            neighbours.forget_below(log.start);
        }
        if let Some((offset, stamp)) = timeline.newest_up_to(log.start, self.next) {
            self.record_before(offset, stamp);
        }
    }

    /// Notes the stamp of a record that retention cannot delete after this one.
    fn record_before(&mut self, offset: i64, stamp: Timestamp) {
        if self.stamp.earliest().is_some_and(|earliest| stamp > earliest + CLOCK_TOLERANCE) {
            self.neighbours.get_or_insert_default().record_before(offset, stamp);
        }
    }

    /// Looks at the stamps around its record, which has just been read from `batches[place]`.
    fn read_neighbours(&mut self, batches: &[Batch], place: usize) {
        let Some(earliest) = self.stamp.earliest() else { return };
        for batch in &batches[..=place] {
            if let Some(stamp) = batch.max_timestamp {
                self.record_before(batch.last_offset.min(self.next), stamp);
            }
        }
        for batch in &batches[place..] {
            let BatchContent::Records { records, shape } = &batch.content else { continue };
            let out_of_order = shape.and_then(|shape| shape.out_of_order).map(|furthest| furthest.record);
            for record in records.iter().copied().chain(out_of_order) {
                if record.offset > self.next
                    && record.timestamp.is_some_and(|stamp| stamp < earliest - CLOCK_TOLERANCE)
                {
                    self.neighbours.get_or_insert_default().record_after(record);
                }
            }
        }
    }

    /// The time to search for, if its record seems near to expiry and an earlier one may say otherwise.
    pub fn retention_search_time(
        &self,
        config: &TopicConfig,
        log: &Log,
        now: Timestamp,
    ) -> Option<Timestamp> {
        let stamp = self.stamp.earliest().filter(|_| self.next < log.end && !self.wants_search(log))?;
        // A record that is stamped with its arrival is as old as it says.
        if self.arrival(log).earliest().is_some_and(|arrived| stamp >= arrived - CLOCK_TOLERANCE) {
            return None;
        }
        let unknown = Neighbours::default();
        let neighbours = self.neighbours.as_deref().unwrap_or(&unknown);
        neighbours.search_time((self.next, stamp), config, log, log.clock_offset.to_wall(now))
    }

    pub fn record_retention_search_sent(&mut self) {
        self.neighbours.get_or_insert_default().searches += 1;
    }

    pub(super) fn record_search(&mut self, time: Timestamp, found: Found) {
        if let Some(neighbours) = &mut self.neighbours {
            neighbours.record_search(self.next, time, found);
        }
    }

    /// By how much its record is stamped before an earlier one, if it has been read.
    pub(super) fn backwards(&self) -> Option<Duration> {
        let (_, newest) =
            self.neighbours.as_ref()?.newest_before.filter(|(offset, _)| *offset < self.next)?;
        Some(newest.since(self.stamp.earliest().filter(|_| !self.is_inferred())?))
    }

    /// Looks for its record in the batches that a fetch at `offset` returned.
    pub(super) fn read(&mut self, offset: i64, batches: &[Batch], log: &Log) {
        if !self.wants_fetch(log) || self.next < offset {
            return;
        }
        let first = batches.partition_point(|batch| batch.last_offset < self.next);
        for (place, batch) in batches.iter().enumerate().skip(first) {
            match &batch.content {
                BatchContent::Records { records, .. } => {
                    if let Some(record) = records.iter().find(|record| record.offset >= self.next) {
                        self.skip_to(record.offset);
                        self.stamp = record.timestamp.map_or(TimeRange::OPEN, TimeRange::at);
                        self.state = match record.timestamp {
                            _ if batch.transactional && record.offset >= log.stable => {
                                State::InOpenTransaction
                            }
                            Some(_) => State::Read,
                            None => State::Unstamped,
                        };
                        self.read_neighbours(batches, place);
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
            let Self { position, claimed, is_new, urgency, .. } = *self;
            *self = Self { next, claimed, is_new, urgency, ..Self::new(position) };
        }
    }

    fn is_inferred(&self) -> bool {
        matches!(self.state, State::Bounded | State::Unreadable)
    }

    /// When the record is stamped, as far as is known and if stamps are in order.
    fn stamp(&self, trusts_arrivals: bool, log: &Log) -> TimeRange {
        let arrival = self.arrival(log);
        let is_inferred = self.is_inferred();
        if is_inferred && self.stamp.latest().is_some_and(|latest| latest < Timestamp::EPOCH) {
            // A search from the beginning of time went past it, so it has no timestamp.
            return TimeRange::OPEN;
        }
        let floor = self.stamp.earliest().filter(|&floor| is_inferred && Some(floor) != self.stamp.latest());
        if floor.zip(arrival.latest()).is_some_and(|(floor, arrived)| floor > arrived + CLOCK_TOLERANCE) {
            // An earlier record is stamped in the future, and says nothing of this one.
            return TimeRange::OPEN;
        }
        let arrival = (is_inferred && trusts_arrivals).then(|| arrival.widened(CLOCK_TOLERANCE));
        let both = arrival.and_then(|arrival| self.stamp.intersection(arrival));
        // The guess for a commit that has just moved has drawn on the arrivals already.
        both.map_or(self.stamp, |both| if self.is_new { both.with_guess(self.stamp.likely()) } else { both })
    }

    /// How wide the range of its age is. `None` if that has no upper bound.
    pub fn uncertainty(&self, trusts_arrivals: bool, log: &Log, now: Timestamp) -> Option<Duration> {
        self.stamp(trusts_arrivals, log).width(log.clock_offset.to_wall(now))
    }

    /// Whether its commit has just moved to a record that came since the last poll, as when a group keeps up.
    pub fn is_recent(&self, trusts_arrivals: bool, context: &Context) -> bool {
        let is_recent = |arrived| context.now.since(arrived) <= context.settings.poll_interval * 3 / 2;
        self.is_new && trusts_arrivals && self.arrival.earliest().is_some_and(is_recent)
    }

    pub fn age(&self, trusts_arrivals: bool, log: &Log, now: Timestamp) -> Option<AgeRange> {
        self.age_at(self.stamp(trusts_arrivals, log), trusts_arrivals, log, log.clock_offset.to_wall(now))
    }

    /// The range of its age, which allows for disorder unless the record has been read. `now` is wall time.
    fn age_at(&self, stamp: TimeRange, trusts_arrivals: bool, log: &Log, now: Timestamp) -> Option<AgeRange> {
        let (earliest, likely) = (stamp.earliest()?, now.since(stamp.likely()));
        let mut high = now.since(earliest);
        if self.is_inferred() {
            let arrived = self.arrival(log).earliest().filter(|_| trusts_arrivals);
            let by_neighbours = earliest - log.allowance.before_neighbours;
            let by_arrival = arrived.map_or(by_neighbours, |arrived| arrived - log.allowance.before_arrival);
            let allowed = now.since(by_neighbours.max(by_arrival));
            // Only an age that was read is exact.
            high = high.max(allowed).max(likely.saturating_add(Duration::from_millis(1)));
        }
        Some(AgeRange { low: at_least(stamp, now), likely, high })
    }

    pub fn unread(&self, trusts_arrivals: bool, log: &Log, now: Timestamp) -> Unread {
        let now = log.clock_offset.to_wall(now);
        let (stamp, arrival) = (self.stamp(trusts_arrivals, log), self.arrival(log));
        let age = self.age_at(stamp, trusts_arrivals, log, now);
        let (arrived, seen) = (arrival.earliest(), arrival.latest().unwrap_or(now));
        let oldest_after = self.neighbours.as_ref().and_then(|neighbours| neighbours.oldest_after);
        // A stamp that is later than the record's arrival is wrong. The record is at least as old as those after it.
        let ahead =
            stamp.earliest().map(|earliest| earliest.since(seen)).filter(|ahead| *ahead > CLOCK_TOLERANCE);
        let written = oldest_after.filter(|_| ahead.is_some()).unwrap_or(stamp.likely());
        let wait = match (age, arrived) {
            (Some(_), _) => now.since(arrival.clamp(written)),
            (None, Some(_)) => now.since(arrival.likely()),
            (None, None) => at_least(stamp, now).max(at_least(arrival, now)),
        };
        // A broker ages a segment without timestamps by when it was written.
        let unstamped_arrival = arrived.filter(|_| self.state == State::Unstamped);
        let retained_from = stamp.earliest().or(unstamped_arrival);
        // A stamp in the future is not counted on: whoever finds it may well remove that record.
        let newest_before = self.neighbours.as_ref().and_then(|neighbours| neighbours.newest_before);
        let kept_by = newest_before.map(|(offset, newest)| (offset, newest.min(seen)));
        let expires_from = retained_from.map(|from| kept_by.map_or(from, |(_, newest)| from.max(newest)));
        Unread {
            age,
            wait,
            is_bounded: (age.is_some() && (ahead.is_none() || arrived.is_some()))
                || unstamped_arrival.is_some(),
            seen_at: self.arrival.latest(),
            retained_from: retained_from.map(|time| log.clock_offset.to_monotonic(time)),
            kept_by: kept_by.map(|(offset, time)| (offset, log.clock_offset.to_monotonic(time))),
            stamps: UnreadStamps {
                ahead,
                oldest_later_age: oldest_after.map(|oldest| now.since(oldest)),
                retention_age: expires_from.map(|from| now.since(from)),
            },
        }
    }
}

/// The least time that has passed since something in `range`.
fn at_least(range: TimeRange, now: Timestamp) -> Duration {
    range.latest().map_or(Duration::ZERO, |latest| now.since(latest))
}
