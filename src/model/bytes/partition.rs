//! One partition's bytes: its size, the size of its records, and what was written and deleted.

use std::time::Duration;

use crate::model::{BrokerId, Period, Poll, Reading, Timestamp};

/// The decay of `recent_inflow` at each poll with writes, which gives it a memory of about eight polls.
const INFLOW_KEPT: f32 = 0.875;
/// A deletion hides how large the new records were. Their estimate then moves this far towards the log's mean.
const DRIFT_TO_MEAN: f32 = 0.125;

/// What is known about one partition's bytes. It is reset when the topic is recreated.
#[derive(Default)]
pub(in crate::model) struct PartitionBytes {
    /// The size of the largest replica in sync.
    size: Option<Reading<u64>>,
    /// One replica's size as read in the current poll: the leader's, if it answered.
    just_read: Option<(BrokerId, u64)>,
    previous: Option<SizeReading>,
    /// The size divided by the number of offsets in the log.
    bytes_per_offset: Option<f32>,
    recent_writes: Option<RecentWrites>,
    /// Whether some offsets have no bytes on disk, so that `bytes_per_offset` is not the size of a record.
    has_gaps: bool,
    /// Bytes written lately. Only its ratio to the topic's other partitions has a meaning.
    recent_inflow: f32,
    bytes_per_second: Option<f32>,
    start: Option<i64>,
    /// When the log's start was last seen to move.
    trimmed_at: Option<Timestamp>,
    /// `None` while the log is empty.
    pub oldest: Option<OldestRecord>,
    /// Kept only for a log with gaps.
    last_compaction: Option<Box<LastCompaction>>,
}

/// One replica's size, and the log's offsets at that time.
#[derive(Clone, Copy)]
struct SizeReading {
    /// `None` for a log that was seen before its first record, when all its replicas were empty.
    broker: Option<BrokerId>,
    bytes: u64,
    start: i64,
    end: i64,
}

/// Sums in which each earlier reading counts half as much as the next.
#[derive(Clone, Copy, Default)]
struct RecentWrites {
    bytes: f32,
    records: f32,
}

/// The first record on disk, and what searches by time have found out about it.
#[derive(Clone, Copy)]
pub(in crate::model) struct OldestRecord {
    pub offset: i64,
    /// When the log was first seen to start at this record.
    pub since: Timestamp,
    /// After a deletion this is an estimate, until the next search.
    pub timestamp: Option<Timestamp>,
    pub searched: bool,
    /// The poll of the last search that failed or proved nothing.
    pub last_attempt: Option<Poll>,
    pub fault: Option<RetentionFault>,
}

/// Proof from a search that retention by time is not deleting what it should.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::model) enum RetentionFault {
    /// A record with a timestamp far in the future keeps its segment, and all later ones, from expiring.
    FutureTimestamp,
    /// Whole segments have expired and are still there.
    ExpiredSegments,
}

/// The log just after the cleaner last shrank it; until that is seen, the log when it was first measured.
#[derive(Clone, Copy)]
pub(in crate::model) struct LastCompaction {
    pub bytes: u64,
    pub poll: Poll,
    /// False if this is only the first measurement.
    pub was_seen: bool,
    /// The share of new bytes that survived the last few compactions.
    pub survival: Option<f32>,
    /// Since when the log has been so much larger than `bytes` that the cleaner is due.
    pub oversized_since: Option<Timestamp>,
    end: i64,
}

/// What happened to one replica between two readings of its size.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::model) struct BytesDelta {
    pub written: u64,
    pub deleted: u64,
}

impl OldestRecord {
    /// Never less than the time for which it has been seen, whatever its timestamp says.
    pub fn age(&self, now: Timestamp) -> Option<Duration> {
        self.timestamp.map(|timestamp| now.since(timestamp.min(self.since)))
    }
}

impl PartitionBytes {
    /// The size of one replica.
    pub fn size_bytes(&self, poll: Poll) -> Option<u64> {
        self.size?.fresh(Period::SIZES, poll).copied()
    }

    /// The same, without a check of its age. `finish_poll` drops a size that is too old.
    pub fn size(&self) -> Option<u64> {
        self.size.map(|size| size.value)
    }

    pub fn size_just_read(&self) -> Option<(BrokerId, u64)> {
        self.just_read
    }

    /// The mean size of a record as stored. In a log with gaps, that of the records written lately.
    pub fn record_bytes(&self) -> Option<f64> {
        if self.has_gaps { self.recent_record_bytes() } else { self.bytes_per_offset() }
    }

    pub fn recent_record_bytes(&self) -> Option<f64> {
        self.recent_writes.map(|recent| f64::from(recent.bytes / recent.records))
    }

    pub fn bytes_per_offset(&self) -> Option<f64> {
        self.bytes_per_offset.map(f64::from)
    }

    /// The best guess at the size of the next record.
    pub fn next_record_bytes(&self) -> Option<f64> {
        self.recent_record_bytes().or(self.bytes_per_offset())
    }

    /// What is being written to one replica.
    pub fn bytes_per_second(&self) -> Option<f64> {
        self.bytes_per_second.map(f64::from)
    }

    pub fn recent_inflow(&self) -> f64 {
        f64::from(self.recent_inflow)
    }

    pub fn last_compaction(&self) -> Option<&LastCompaction> {
        self.last_compaction.as_deref()
    }

    pub fn was_trimmed_within(&self, seconds: f64, now: Timestamp) -> bool {
        self.trimmed_at.is_some_and(|trimmed| now.since(trimmed).as_secs_f64() <= seconds)
    }

    /// Takes the size of a replica that is in sync.
    pub fn observe_size(&mut self, broker: BrokerId, is_leader: bool, bytes: u64, poll: Poll) {
        let largest = self.size.filter(|size| size.poll == poll).map_or(0, |size| size.value);
        self.size = Some(Reading { value: bytes.max(largest), poll });
        if is_leader || self.just_read.is_none() {
            self.just_read = Some((broker, bytes));
        }
    }

    /// Takes the offsets on disk. If the start has moved, returns the seconds since it last did.
    pub fn observe_offsets(&mut self, start: i64, end: i64, now: Timestamp) -> Option<f64> {
        let moved = self.start.replace(start).is_some_and(|previous| previous < start);
        if start >= end {
            self.oldest = None;
        } else if self.oldest.is_none_or(|oldest| oldest.offset != start) {
            // Until it is searched for, assume that the records were written at an even rate.
            let timestamp = self.oldest.filter(|_| moved).and_then(|oldest| {
                let gone = (start - oldest.offset).max(0) as f64 / (end - oldest.offset).max(1) as f64;
                oldest.timestamp.map(|timestamp| timestamp.min(now) + now.since(timestamp).mul_f64(gone))
            });
            self.oldest = Some(OldestRecord {
                offset: start,
                since: now,
                timestamp,
                searched: false,
                last_attempt: None,
                fault: None,
            });
        }
        let earlier = if moved { self.trimmed_at.replace(now) } else { None };
        earlier.map(|earlier| now.since(earlier).as_secs_f64())
    }

    /// Makes the next poll search for the oldest record again.
    pub fn forget_oldest_timestamp(&mut self) {
        if let Some(oldest) = &mut self.oldest {
            *oldest =
                OldestRecord { timestamp: None, searched: false, last_attempt: None, fault: None, ..*oldest };
        }
    }

    pub fn record_inflow(&mut self, bytes: f64) {
        self.recent_inflow = self.recent_inflow * INFLOW_KEPT + bytes as f32;
    }

    pub fn set_bytes_per_second(&mut self, rate: Option<f64>) {
        self.bytes_per_second = rate.map(|rate| rate as f32);
    }

    pub fn finish_poll(&mut self, poll: Poll) {
        self.just_read = None;
        self.size = self.size.filter(|size| Period::SIZES.is_fresh(size.poll, poll));
    }

    /// `overdue_size` gives the size at which the cleaner is due, from the size that it left.
    pub fn track_compaction(&mut self, overdue_size: impl Fn(f64) -> f64, now: Timestamp) {
        if let (Some(size), Some(last)) = (self.size(), &mut self.last_compaction) {
            let is_oversized = size as f64 > overdue_size(last.bytes as f64);
            last.oversized_since = is_oversized.then(|| last.oversized_since.unwrap_or(now));
        }
    }

    /// Compares the size that this poll has read, if any, with the previous one.
    pub fn take_delta(&mut self, start: i64, end: i64, has_gaps: bool, poll: Poll) -> Option<BytesDelta> {
        self.has_gaps = has_gaps;
        if end == 0 {
            self.previous = Some(SizeReading { broker: None, bytes: 0, start, end });
            return None;
        }
        let (broker, bytes) = self.just_read?;
        let current = SizeReading { broker: Some(broker), bytes, start, end };
        let previous = self.previous.replace(current);
        // Replicas roll their segments at different offsets, so only one replica's sizes can be compared.
        let comparable = previous.filter(|previous| previous.broker.is_none_or(|same| same == broker));
        let shrank = comparable.is_some_and(|previous| bytes < previous.bytes);

        // Retention ran between the reading of the start and that of the size.
        let start_is_stale = shrank && !has_gaps && previous.is_some_and(|previous| previous.start == start);
        if bytes > 0 && start < end && !start_is_stale {
            self.bytes_per_offset = Some(bytes as f32 / (end - start) as f32);
        }
        if !has_gaps {
            self.last_compaction = None;
        } else if shrank || self.last_compaction.is_none() {
            self.record_compaction(bytes, end, shrank, poll);
        }
        Some(self.delta(previous?, current, comparable.is_some()))
    }

    fn delta(&mut self, previous: SizeReading, current: SizeReading, comparable: bool) -> BytesDelta {
        let records = (current.end - previous.end).max(0) as f64;
        if comparable && current.start <= previous.start && current.bytes >= previous.bytes {
            let written = current.bytes - previous.bytes;
            self.record_writes(written as f32, records as f32);
            return BytesDelta { written, deleted: 0 };
        }

        // Something was deleted, or another replica was read, so the bytes written have to be estimated.
        if let Some((recent, mean)) = self.recent_writes.as_mut().zip(self.bytes_per_offset)
            && !self.has_gaps
        {
            recent.bytes += (mean * recent.records - recent.bytes) * DRIFT_TO_MEAN;
        }
        let estimate = (records * self.next_record_bytes().unwrap_or(0.0)).round() as u64;
        if comparable {
            let written = estimate.max(current.bytes.saturating_sub(previous.bytes));
            let deleted = previous.bytes.saturating_add(written).saturating_sub(current.bytes);
            BytesDelta { written, deleted }
        } else {
            BytesDelta { written: estimate, deleted: 0 }
        }
    }

    /// Sizes and offsets are read a moment apart. Summing over a few readings cancels that error out.
    fn record_writes(&mut self, bytes: f32, records: f32) {
        if bytes > 0.0 && records > 0.0 {
            let earlier = self.recent_writes.unwrap_or_default();
            self.recent_writes = Some(RecentWrites {
                bytes: earlier.bytes / 2.0 + bytes,
                records: earlier.records / 2.0 + records,
            });
        }
    }

    /// If two compactions leave 100 MB and 130 MB, and 120 MB were written in between, a quarter survived.
    fn record_compaction(&mut self, bytes: u64, end: i64, was_seen: bool, poll: Poll) {
        let previous = self.last_compaction.take().filter(|previous| previous.was_seen && previous.end < end);
        let survival = previous.zip(self.recent_record_bytes()).map(|(previous, record)| {
            let written = (end - previous.end) as f64 * record;
            let latest = ((bytes as f64 - previous.bytes as f64) / written).clamp(-1.0, 1.0) as f32;
            previous.survival.map_or(latest, |earlier| earlier + (latest - earlier) / 4.0)
        });
        self.last_compaction =
            Some(Box::new(LastCompaction { bytes, poll, was_seen, survival, oversized_since: None, end }));
    }
}
