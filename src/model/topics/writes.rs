//! When a topic was last written to.
//!
//! Once a log end has been seen to move, the answer is the time of that poll, and no producer's clock is involved.
//! Until then it is the newest timestamp in the topic, which is looked up once on each partition.

use std::time::Duration;

use crate::model::Timestamp;

/// A pause of this length ends a run of writes.
pub(super) const RUN_ENDS_AFTER: Duration = Duration::from_secs(900);
/// A timestamp that is further in the future than this says nothing about when its record came.
const CLOCK_SLACK: Duration = Duration::from_secs(60);
/// Searches and fetches take turns, so this is three of each.
const MOST_ATTEMPTS: u8 = 6;

#[derive(Default)]
pub(in crate::model) struct Writes {
    /// When a log end was first read.
    pub watched_since: Option<Timestamp>,
    /// When a log end was last seen to move.
    pub last_arrival: Option<Timestamp>,
    /// The offsets that were added in the latest run of writes.
    pub run_records: u64,
    /// For each partition, how often its newest timestamp was asked for; `None` once that is known.
    attempts: Vec<Option<u8>>,
    /// The newest of the timestamps that are known, in wall time.
    newest_stamp: Option<Timestamp>,
}

/// How to ask for a partition's newest timestamp.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::model) enum Lookup {
    /// ListOffsets for the largest timestamp. It needs no Read ACL, but Kafka 3.0.
    Search,
    /// Fetch the last batch.
    Fetch,
}

impl Writes {
    /// Starts the look-up with the first log end that is read.
    pub fn observe_end(&mut self, partitions: usize, now: Timestamp) {
        if self.watched_since.is_none() {
            self.watched_since = Some(now);
            self.attempts = vec![Some(0); partitions];
        }
    }

    pub fn observe_arrival(&mut self, records: u64, now: Timestamp) {
        if records == 0 {
            return;
        }
        let goes_on = self.last_arrival.is_some_and(|last| now.since(last) < RUN_ENDS_AFTER);
        self.run_records = if goes_on { self.run_records.saturating_add(records) } else { records };
        self.last_arrival = self.last_arrival.max(Some(now));
        self.attempts = Vec::new();
    }

    /// The partitions whose newest timestamp is still wanted.
    pub fn lookups(&self) -> impl Iterator<Item = (i32, Lookup)> {
        (0..).zip(&self.attempts).filter_map(|(number, attempts)| {
            let attempts = attempts.filter(|&attempts| attempts < MOST_ATTEMPTS)?;
            Some((number, if attempts % 2 == 0 { Lookup::Search } else { Lookup::Fetch }))
        })
    }

    pub fn record_attempt(&mut self, partition: i32) {
        if let Some(Some(attempts)) = self.attempts_on(partition) {
            *attempts += 1;
        }
    }

    /// Takes a partition's newest timestamp. Both times are by the wall clock.
    pub fn record_stamp(&mut self, partition: i32, stamp: Timestamp, now: Timestamp) {
        if stamp <= now + CLOCK_SLACK && self.attempts_on(partition).and_then(Option::take).is_some() {
            self.newest_stamp = self.newest_stamp.max(Some(stamp.min(now)));
        }
    }

    /// A partition without records has no timestamp to wait for.
    pub fn record_empty(&mut self, partition: i32) {
        self.attempts_on(partition).and_then(Option::take);
    }

    /// `None` while any partition might hold a newer one.
    pub fn newest_stamp(&self) -> Option<Timestamp> {
        self.newest_stamp.filter(|_| self.attempts.iter().all(Option::is_none))
    }

    fn attempts_on(&mut self, partition: i32) -> Option<&mut Option<u8>> {
        self.attempts.get_mut(usize::try_from(partition).ok()?)
    }
}
