//! How old the first unread record is, for every position at which some group has committed in a partition.
//!
//! The age is exact once that record has been fetched. Until then its timestamp is bounded by the nearest known
//! records before and after it (`timeline`), and by the polls between which it arrived (`arrivals`):
//!
//! ```text
//! stamp = before.stamp + (after.stamp - before.stamp) × (offset - before.offset) / (after.offset - before.offset)
//! age   = now - stamp, and lies between now - after.stamp and now - before.stamp + allowance
//! ```
//!
//! For example, offset 1,000 is 300 s old and offset 2,000 is 200 s old. A commit at 1,250 is then about 275 s
//! behind, and between 200 and 310 s with the least allowance for stamps out of order (`disorder`). The uncertainty
//! is the distance to the further bound, 75 s. Each search by time adds a known record and narrows the range.
//! Reads go first to the commits that may well change a group's age (`urgency`).
//!
//! Groups at the same position share a cursor, which lives for as long as one of them stays there, so the brokers
//! are asked about each position once. Stamps and the times searched for are wall time. Arrivals and `now` are
//! monotonic time.

mod arrivals;
mod clock_check;
mod cursor;
mod disorder;
mod log;
mod neighbours;
mod time_range;
mod timeline;
mod urgency;

use std::time::Duration;

pub(super) use clock_check::ClockCheck;
pub(super) use cursor::{AgeRange, Cursor, Unread};
pub(super) use disorder::{ClockEvidence, Disorder};
pub(super) use log::Log;
pub(super) use urgency::Urgency;

use self::arrivals::Arrivals;
use self::time_range::{TimeRange, between};
use self::timeline::{KnownPoint, PointKind, Timeline};
use super::{Batch, BatchContent, Found, Timestamp};

/// A consumer that is keeping up is usually less than this behind, so a first search looks here.
const FIRST_GUESS: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Ages {
    pub arrivals: Arrivals,
    /// The size of the batches last read here, or a guess that was raised until one fitted.
    pub batch_bytes: Option<u32>,
    pub clock_check: ClockCheck,
    timeline: Timeline,
    /// Sorted by position, apart from those added since `update_cursors`.
    cursors: Vec<Cursor>,
    sorted: u32,
}

impl Ages {
    /// Keeps the cursor at `position`, because a group is still there. Returns false if there is none.
    pub fn claim(&mut self, position: i64) -> bool {
        let cursor = self.cursor_mut(position);
        cursor.map(|cursor| (cursor.claimed, cursor.is_new) = (true, false)).is_some()
    }

    /// Drops the cursors that no group claimed. Call it before `add`, so that new cursors reuse the memory.
    pub fn release_unclaimed(&mut self) {
        self.cursors.retain_mut(|cursor| std::mem::take(&mut cursor.claimed));
        self.sorted = self.cursors.len().try_into().unwrap_or(u32::MAX);
    }

    /// Puts a cursor at `position`, unless there is one.
    pub fn add(&mut self, position: i64) {
        let (sorted, added) = self.cursors.split_at(self.sorted as usize);
        let repeated = added.last().is_some_and(|last| last.position() == position);
        if !repeated && sorted.binary_search_by_key(&position, Cursor::position).is_err() {
            if self.cursors.len() == self.cursors.capacity() {
                self.cursors.reserve_exact(1 + self.cursors.len() / 4);
            }
            self.cursors.push(Cursor::new(position));
        }
    }

    /// Sorts the cursors, and gives the new ones what is already known of their offsets.
    pub fn update_cursors(&mut self, log: Option<&Log>, most_arrival_steps: usize, now: Timestamp) {
        self.cursors.sort_by_key(Cursor::position);
        self.cursors.dedup_by_key(|cursor| cursor.position());
        self.cursors.shrink_to(self.cursors.len() * 2);
        self.sorted = self.cursors.len().try_into().unwrap_or(u32::MAX);
        if let Some(log) = log {
            self.refresh(log);
        }
        self.arrivals.thin(self.cursors.first().map(Cursor::position), most_arrival_steps, now);
    }

    pub fn cursors(&self) -> &[Cursor] {
        &self.cursors
    }

    pub fn cursors_mut(&mut self) -> &mut [Cursor] {
        &mut self.cursors
    }

    pub fn cursor(&self, position: i64) -> Option<&Cursor> {
        self.cursors.get(self.place(position)?)
    }

    /// Nothing is known of a position without a cursor.
    pub fn unread(&self, position: i64, log: &Log, now: Timestamp) -> Unread {
        self.cursor(position)
            .map(|cursor| cursor.unread(self.trusts_arrivals(log), log, now))
            .unwrap_or_default()
    }

    /// The same as the age that `unread` gives, with less work.
    pub fn age(&self, position: i64, log: &Log, now: Timestamp) -> Option<AgeRange> {
        self.cursor(position)?.age(self.trusts_arrivals(log), log, now)
    }

    pub fn cursor_mut(&mut self, position: i64) -> Option<&mut Cursor> {
        self.place(position).map(|place| &mut self.cursors[place])
    }

    fn place(&self, position: i64) -> Option<usize> {
        self.cursors.binary_search_by_key(&position, Cursor::position).ok()
    }

    /// Brings every cursor up to date with what the timeline and the arrivals know.
    fn refresh(&mut self, log: &Log) {
        let (newest, trusts_arrivals) = (self.newest(log), self.trusts_arrivals(log));
        for cursor in &mut self.cursors {
            cursor.refresh(&self.timeline, &self.arrivals, newest, trusts_arrivals, log);
        }
    }

    /// The log's end, and by when it was reached on the wall clock.
    pub fn newest(&self, log: &Log) -> (i64, Timestamp) {
        (log.end, log.clock_offset.to_wall(self.arrivals.newest_by()))
    }

    /// When the record at `offset` arrived, on the wall clock.
    fn arrival(&self, offset: i64, log: &Log) -> TimeRange {
        self.arrivals.range(offset).in_wall_time(log.clock_offset)
    }

    /// Whether arrival times may stand in for timestamps here.
    pub fn trusts_arrivals(&self, log: &Log) -> bool {
        self.clock_check.verdict(log.poll).or(log.topic_clock_check.verdict(log.poll)).unwrap_or(false)
    }

    /// The earliest stamp known at or after `offset`.
    pub fn first_stamp_from(&self, offset: i64) -> Option<Timestamp> {
        self.timeline.first_stamp_from(offset)
    }

    /// Learns from the batches that a fetch at `offset` returned. Returns what they say of the clocks.
    pub fn record_batches(&mut self, offset: i64, batches: &[Batch], log: &Log) -> ClockEvidence {
        for cursor in &mut self.cursors {
            cursor.read(offset, batches, log);
        }
        // The first and last stamps of a reply bound all records between them, so the timeline needs no point per
        // batch.
        let mut records = batches.iter().filter_map(|batch| match &batch.content {
            BatchContent::Records { records, .. } => {
                let record = records.first()?;
                Some((record.offset, record.timestamp?, batch.transactional && record.offset >= log.stable))
            }
            _ => None,
        });
        let first = records.next();
        if let Some((offset, stamp, may_abort)) = first {
            let kind = if may_abort { PointKind::Found(stamp) } else { PointKind::Read(stamp) };
            self.timeline.insert(KnownPoint { offset, ceiling: stamp, kind });
        }
        let last = batches.iter().rfind(|batch| batch.content != BatchContent::NothingToDeliver);
        if let Some((offset, ceiling)) =
            last.and_then(|batch| Some((batch.last_offset.checked_add(1)?, batch.max_timestamp?)))
        {
            self.timeline.insert(KnownPoint { offset, ceiling, kind: PointKind::BatchEnd });
        }
        self.refresh(log);
        let ahead =
            batches.iter().filter_map(|batch| self.ahead(batch.last_offset, batch.max_timestamp?, log));
        ClockEvidence {
            ahead: ahead.max().unwrap_or_default(),
            backwards: disorder::backwards_in(batches).max(self.backwards()),
            fetched: first.is_some(),
            agrees: first.and_then(|(offset, stamp, _)| self.judge(offset, stamp, log)),
        }
    }

    /// Learns from a search for `time`. Returns what it says of the clocks.
    pub fn record_search(&mut self, time: Timestamp, found: Found, log: &Log) -> ClockEvidence {
        let ceiling = time - Duration::from_millis(1);
        let mut ahead = Duration::ZERO;
        let agrees = match found {
            Found::Record { offset, timestamp } => {
                // The first record of a compacted log is the next one for every position before it.
                let first = log.compacted && time == Timestamp::EPOCH;
                let at = if first { offset.min(log.start) } else { offset };
                self.timeline.insert(KnownPoint { offset: at, ceiling, kind: PointKind::Found(timestamp) });
                ahead = self.ahead(offset, timestamp, log).unwrap_or_default();
                self.judge(offset, timestamp, log)
            }
            Found::Nothing => {
                self.timeline.insert(KnownPoint { offset: log.end, ceiling, kind: PointKind::Ceiling });
                // The newest record is stamped before `time`, which only tells something if it came later.
                let arrived = self.arrival(log.end - 1, log).widened(clock_check::CLOCK_TOLERANCE).earliest();
                let disagrees = arrived.is_some_and(|arrived| ceiling < arrived);
                disagrees.then(|| self.clock_check.record(false, log.poll)).map(|()| false)
            }
            Found::Failed => {
                // A failed search does not count against a cursor's limit.
                self.cursors
                    .iter_mut()
                    .for_each(|cursor| cursor.searches = cursor.searches.saturating_sub(1));
                None
            }
        };
        self.cursors.iter_mut().for_each(|cursor| cursor.record_search(time, found));
        self.refresh(log);
        ClockEvidence { agrees, ahead, backwards: self.backwards(), fetched: false }
    }

    /// By how much `stamp` lies after the record at `offset` was seen in the log.
    fn ahead(&self, offset: i64, stamp: Timestamp, log: &Log) -> Option<Duration> {
        Some(stamp.since(self.arrival(offset, log).latest()?))
    }

    fn backwards(&self) -> Duration {
        self.cursors.iter().filter_map(Cursor::backwards).max().unwrap_or_default()
    }

    fn judge(&mut self, offset: i64, stamp: Timestamp, log: &Log) -> Option<bool> {
        let agrees = ClockCheck::judge(stamp, self.arrival(offset, log))?;
        self.clock_check.record(agrees, log.poll);
        Some(agrees)
    }

    /// The time to search for, to learn most about a cursor. `None` if searching can tell no more.
    pub fn search_time(&self, cursor: &Cursor, log: &Log, now: Timestamp) -> Option<Timestamp> {
        let now = log.clock_offset.to_wall(now);
        let range = self.timeline.range(cursor.next(), self.newest(log), None, false);
        let arrived = cursor.arrival(log).earliest().filter(|&time| range.clamp(time) == time);
        if let Some(time) = arrived.filter(|_| cursor.searches == 0) {
            return Some(time);
        }
        let Some(earliest) = range.earliest() else {
            let near_end = cursor.next() - log.start > log.end - cursor.next();
            return match range.latest() {
                None if near_end => Some(now - FIRST_GUESS),
                Some(latest) if latest < Timestamp::EPOCH => None,
                _ => Some(Timestamp::EPOCH),
            };
        };
        let latest = range.latest().unwrap_or(now);
        // Interpolation converges quickly on even traffic, and bisection on any traffic, so they alternate.
        let inner =
            TimeRange::new(Some(between(earliest, latest, 0.02)), Some(between(earliest, latest, 0.98)), now);
        let time = match cursor.searches % 2 {
            0 => inner.clamp(range.likely()),
            _ => between(earliest, latest, 0.5),
        };
        (time > earliest).then_some(time)
    }

    pub fn forget_below(&mut self, start: i64) {
        self.timeline.forget_below(start);
        self.arrivals.forget_below(start);
    }

    /// Any offset may hold another record than it did, so every cursor is read again.
    pub fn forget_stamps(&mut self) {
        (self.timeline, self.cursors, self.sorted) = Default::default();
    }

    /// The log has lost its records from `end` on, as after an unclean election.
    pub fn truncate(&mut self, end: i64) {
        self.timeline.truncate(end);
        self.arrivals.truncate(end);
        self.cursors.retain(|cursor| cursor.next() < end);
        self.sorted = self.cursors.len().try_into().unwrap_or(u32::MAX);
    }
}
