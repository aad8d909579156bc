//! One partition's bytes: its size, what its records weigh, and what was written and deleted.

use crate::model::partition::PartitionState;
use crate::model::{BrokerId, Context, Period, Poll, Reading, Timestamp};

/// How much of a partition's share of its topic's inflow is kept from one poll with writes to the next.
const SHARE_KEPT: f32 = 0.875;
/// How far the size of recent records moves towards the log's mean each time that it cannot be measured.
const DRIFT_TO_MEAN: f32 = 0.125;

/// One partition's bytes. It starts again when the topic is recreated.
#[derive(Default)]
pub(in crate::model) struct PartitionBytes {
    /// That of the largest replica in sync.
    size: Option<Reading<u64>>,
    /// The replica whose size this poll will count with.
    just_read: Option<(BrokerId, u64)>,
    sample: Option<SizeReading>,
    /// The size over the offsets held.
    mean_record: Option<f32>,
    recent_record: Option<RecentWrites>,
    /// Whether some offsets have no bytes on disk, so that the size over the offsets is not a record's size.
    has_gaps: bool,
    /// Bytes written lately. Only its ratio to the topic's other partitions has a meaning.
    pub(super) share: f32,
    pub(super) rate: Option<f32>,
    start: Option<i64>,
    /// When the log's start was last seen to move.
    trimmed_at: Option<Timestamp>,
    /// `None` while the log is empty.
    pub(super) head: Option<OldestRecord>,
    /// Kept only for a compacted log.
    pub(super) trough: Option<Box<LastCompaction>>,
}

#[derive(Clone, Copy)]
struct SizeReading {
    /// `None` for a log that was seen before its first record.
    broker: Option<BrokerId>,
    bytes: u64,
    start: i64,
    end: i64,
}

#[derive(Clone, Copy)]
struct RecentWrites {
    bytes: f32,
    records: f32,
}

/// The old end of the log on disk, and what searches have told of it.
#[derive(Clone, Copy)]
pub(super) struct OldestRecord {
    pub offset: i64,
    /// Since when the log has been seen to start here and to hold records.
    pub since: Timestamp,

    /// The oldest record's timestamp: an estimate, once the log has been trimmed, until it is searched again.
    pub stamped: Option<Timestamp>,
    pub searched: bool,
    /// The last search that failed or proved nothing.
    pub tried: Option<Poll>,
    pub finding: Option<RetentionFault>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum RetentionFault {
    /// A record stamped far ahead holds back its segment and all later ones.
    FutureStamp,
    /// Whole segments have expired and are still there.
    Expired,
}

/// The size after the last compaction, or when first seen.
#[derive(Clone, Copy)]
pub(super) struct LastCompaction {
    pub bytes: u64,
    pub poll: Poll,
    pub after_compaction: bool,
    /// The share of new bytes that outlived the last round of compaction.
    pub survival: Option<f32>,
    /// Since when the log has been so much larger than this that the cleaner is due.
    pub oversized_since: Option<Timestamp>,
    end: i64,
}

/// What happened to one replica between two readings of its size.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct BytesDelta {
    pub written: u64,
    pub deleted: u64,
}

impl PartitionBytes {
    /// The size of one replica.
    pub(in crate::model) fn size_bytes(&self, poll: Poll) -> Option<u64> {
        self.size?.fresh(Period::SIZES, poll).copied()
    }

    /// The same, as of the last poll that was finished or has read it.
    pub(super) fn size(&self) -> Option<u64> {
        self.size.map(|size| size.value)
    }

    /// The size that the poll under way has read from one replica, the leader's if it could.
    pub(in crate::model) fn size_just_read(&self) -> Option<(BrokerId, u64)> {
        self.just_read
    }

    /// The mean size of a record as stored. Compaction leaves gaps between offsets, so there it is that of
    /// the records written lately.
    pub(in crate::model) fn record_bytes(&self) -> Option<f64> {
        if self.has_gaps { self.recent_record_bytes() } else { self.mean_record.map(f64::from) }
    }

    /// What is being written to one replica.
    pub(in crate::model) fn bytes_per_second(&self) -> Option<f64> {
        self.rate.map(f64::from)
    }

    pub(super) fn recent_record_bytes(&self) -> Option<f64> {
        self.recent_record.map(|recent| f64::from(recent.bytes / recent.records))
    }

    /// The size over the offsets held, gaps included.
    pub(super) fn bytes_per_offset(&self) -> Option<f64> {
        self.mean_record.map(f64::from)
    }

    /// The best guess at what the next record will add.
    pub(super) fn next_record_bytes(&self) -> Option<f64> {
        self.recent_record_bytes().or(self.bytes_per_offset())
    }

    pub(super) fn record_inflow(&mut self, bytes: f64) {
        self.share = self.share * SHARE_KEPT + bytes as f32;
    }

    pub(super) fn finish_poll(&mut self, poll: Poll) {
        self.just_read = None;
        self.size = self.size.filter(|size| Period::SIZES.is_fresh(size.poll, poll));
    }

    /// Follows the log's start. Returns the seconds since it last moved, if it has just moved again.
    pub(super) fn follow_head(&mut self, start: i64, end: i64, now: Timestamp) -> Option<f64> {
        let moved = self.start.replace(start).is_some_and(|previous| previous < start);
        if start >= end {
            self.head = None;
        } else if self.head.is_none_or(|head| head.offset != start) {
            let stamped = self.head.filter(|_| moved).and_then(|head| {
                let gone = (start - head.offset).max(0) as f64 / (end - head.offset).max(1) as f64;
                head.stamped.map(|stamped| stamped.min(now) + now.since(stamped).mul_f64(gone))
            });
            self.head = Some(OldestRecord {
                offset: start,
                since: now,
                stamped,
                searched: false,
                tried: None,
                finding: None,
            });
        }
        let earlier = if moved { self.trimmed_at.replace(now) } else { None };
        earlier.map(|earlier| now.since(earlier).as_secs_f64())
    }

    /// Has the oldest record searched for again.
    pub(in crate::model) fn forget_oldest_timestamp(&mut self) {
        if let Some(head) = &mut self.head {
            (head.stamped, head.searched, head.tried, head.finding) = (None, false, None, None);
        }
    }

    pub(super) fn was_trimmed_within(&self, seconds: f64, now: Timestamp) -> bool {
        self.trimmed_at.is_some_and(|trimmed| now.since(trimmed).as_secs_f64() <= seconds)
    }

    /// Counts what was written and deleted since the last size, if this poll brought one.
    pub(super) fn count(&mut self, start: i64, end: i64, has_gaps: bool, poll: Poll) -> Option<BytesDelta> {
        self.has_gaps = has_gaps;
        if end == 0 {
            self.sample = Some(SizeReading { broker: None, bytes: 0, start, end });
            return None;
        }
        let (broker, bytes) = self.just_read?;
        let sample = SizeReading { broker: Some(broker), bytes, start, end };
        let previous = self.sample.replace(sample);
        // Replicas roll their segments at different offsets, so only one replica's sizes can be compared.
        let comparable = previous.filter(|previous| previous.broker.is_none_or(|own| own == broker));
        let shrank = comparable.is_some_and(|previous| bytes < previous.bytes);

        let start_is_behind = shrank && !has_gaps && previous.is_some_and(|previous| previous.start == start);
        if bytes > 0 && start < end && !start_is_behind {
            self.mean_record = Some(bytes as f32 / (end - start) as f32);
        }
        if !has_gaps {
            self.trough = None;
        } else if shrank || self.trough.is_none() {
            self.record_trough(bytes, end, shrank, poll);
        }
        Some(self.turnover(previous?, sample, comparable.is_some()))
    }

    /// `overdue_size` gives the size at which the cleaner is due, from the size that it left.
    pub(super) fn track_compaction(&mut self, overdue_size: impl Fn(f64) -> f64, now: Timestamp) {
        if let (Some(size), Some(trough)) = (self.size(), &mut self.trough) {
            let is_oversized = size as f64 > overdue_size(trough.bytes as f64);
            trough.oversized_since = is_oversized.then(|| trough.oversized_since.unwrap_or(now));
        }
    }

    fn turnover(&mut self, previous: SizeReading, sample: SizeReading, comparable: bool) -> BytesDelta {
        let records = (sample.end - previous.end).max(0) as f64;
        if comparable && sample.start <= previous.start && sample.bytes >= previous.bytes {
            let written = sample.bytes - previous.bytes;
            self.weigh(written as f32, records as f32);
            return BytesDelta { written, deleted: 0 };
        }

        if let Some((recent, mean)) = self.recent_record.as_mut().zip(self.mean_record)
            && !self.has_gaps
        {
            recent.bytes += (mean * recent.records - recent.bytes) * DRIFT_TO_MEAN;
        }
        let estimate = (records * self.next_record_bytes().unwrap_or(0.0)).round() as u64;
        if comparable {
            let written = estimate.max(sample.bytes.saturating_sub(previous.bytes));
            BytesDelta {
                written,
                deleted: previous.bytes.saturating_add(written).saturating_sub(sample.bytes),
            }
        } else {
            BytesDelta { written: estimate, deleted: 0 }
        }
    }

    /// Sizes and offsets are read a moment apart. Summing over a few readings cancels that out.
    fn weigh(&mut self, bytes: f32, records: f32) {
        if bytes > 0.0 && records > 0.0 {
            let earlier = self.recent_record.unwrap_or(RecentWrites { bytes: 0.0, records: 0.0 });
            self.recent_record = Some(RecentWrites {
                bytes: earlier.bytes / 2.0 + bytes,
                records: earlier.records / 2.0 + records,
            });
        }
    }

    fn record_trough(&mut self, bytes: u64, end: i64, after_compaction: bool, poll: Poll) {
        let previous = self.trough.take().filter(|previous| previous.after_compaction && previous.end < end);
        let survival = previous.zip(self.recent_record_bytes()).map(|(previous, record)| {
            let written = (end - previous.end) as f64 * record;
            let latest = ((bytes as f64 - previous.bytes as f64) / written).clamp(-1.0, 1.0) as f32;
            previous.survival.map_or(latest, |earlier| earlier + (latest - earlier) / 4.0)
        });
        self.trough = Some(Box::new(LastCompaction {
            bytes,
            poll,
            after_compaction,
            survival,
            oversized_since: None,
            end,
        }));
    }
}

/// Takes in the size of `broker`'s replica. One that is still catching up says nothing about the log.
pub(super) fn observe_size(partition: &mut PartitionState, broker: BrokerId, bytes: u64, context: &Context) {
    let leads = partition.leader == Some(broker);
    if !leads && !partition.in_sync.contains(&broker) {
        return;
    }
    let footprint = &mut partition.bytes;
    let others = footprint.size.filter(|size| size.poll == context.poll).map_or(0, |size| size.value);
    footprint.size = Some(Reading { value: bytes.max(others), poll: context.poll });
    if leads || footprint.just_read.is_none() {
        footprint.just_read = Some((broker, bytes));
    }
}

/// The offsets that the broker's own disk holds, from the first up to the end.
pub(super) fn local_offsets(partition: &PartitionState, tiered: bool, poll: Poll) -> Option<(i64, i64)> {
    let end = partition.end(poll)?;
    let start =
        if tiered { *partition.local_start()?.fresh(Period::SIZES, poll)? } else { partition.start(poll)? };
    Some((start.min(end), end))
}
