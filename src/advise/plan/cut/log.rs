//! How many records of one partition the limits would delete.
//!
//! A broker deletes whole segments, oldest first, and does not tell where they end. So every answer
//! supposes the worst: that a segment ends at the last record that may go.
//!
//! A segment goes if it is past either limit, so deletion stops only at a record that is within both.
//! Take five records of 1 MB, a time limit of 7 days, and a group at offset 3:
//!
//! ```text
//! offset   0    1     2     3     4
//! age      1 h  10 d  10 d  10 d  10 d
//! ```
//!
//! The time limit alone deletes nothing, as it stops at offset 0. A size limit of 3 MB alone deletes
//! offsets 0 and 1, which the group has read. Together they delete all five.

use std::collections::BTreeMap;
use std::time::Duration;

use super::change::Tightening;
use super::remedy::Remedy;

/// No more offsets than this before the end are expected to be transaction markers alone.
const SHORT_TAIL: u64 = 32;

/// A partition whose ends are known.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Log {
    pub start: i64,
    pub end: i64,
    /// The first offset whose record is young enough to stay, or the end if none was found. Deletion by
    /// time stops there, whatever the timestamps after it, for as long as nothing else removes that record.
    pub first_young: Option<i64>,
    /// For each offset whose batch was read and has a timestamp, whether it is young enough to stay.
    pub is_young: BTreeMap<i64, bool>,
    /// Whether its size and its oldest record show that its first segment has not rolled.
    pub is_one_segment: bool,
    /// Of a tiered log, the first offset on the leader's disk.
    pub local_start: Option<i64>,
    /// The largest replica. `None` also where part of the log is in tiered storage.
    pub size_bytes: Option<u64>,
    /// No batch is larger than this, unless `max.message.bytes` was lowered after it was written.
    pub max_batch_bytes: Option<u64>,
    pub tail: Option<Tail>,
    /// For some offsets, the time until their record is older than the new time limit.
    pub time_left: BTreeMap<i64, Duration>,
    /// From here to the end there is nothing to deliver. A consumer that has read everything commits
    /// before the last transaction marker.
    pub markers_from: Option<i64>,
    /// What is needed to read the log's batches, if they could not be read.
    pub barrier: Option<Remedy>,
}

/// The newest part of a log, with the size of each batch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tail {
    /// It holds every batch from this offset to the end.
    pub from: i64,
    /// The last offset and the bytes of each, newest first.
    pub batches: Vec<(i64, u64)>,
}

/// How many of the records from some offset on would go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum RecordsAtRisk {
    AtMost(u64),
    /// Estimated from the mean record size, or known for one limit and unknown for another.
    About(u64),
    Unknown(&'static str),
}

impl Tail {
    pub fn bytes(&self) -> u64 {
        self.batches.iter().fold(0, |sum, (_, bytes)| sum.saturating_add(*bytes))
    }

    /// The first offset from which the rest of the log fits the limit, or `None` if the whole tail does. A broker keeps the
    /// batch that straddles the limit, but only until a little more is written.
    fn first_kept(&self, limit: u64) -> Option<i64> {
        let mut tail_bytes = 0u64;
        let (last_offset, _) = self.batches.iter().find(|(_, bytes)| {
            tail_bytes = tail_bytes.saturating_add(*bytes);
            tail_bytes > limit
        })?;
        Some(last_offset.saturating_add(1))
    }
}

impl Log {
    /// Where a group would go on reading. Without a commit inside the log, it may need all of it.
    pub fn position(&self, commit: Option<i64>) -> i64 {
        let position = commit.filter(|commit| (self.start..=self.end).contains(commit)).unwrap_or(self.start);
        if self.markers_from.is_some_and(|from| position >= from) { self.end } else { position }
    }

    /// Whether what follows `position` is little enough to be only transaction markers.
    pub fn is_near_end(&self, position: i64) -> bool {
        (1..=SHORT_TAIL).contains(&self.records_from(position))
    }

    /// The least time until the time limit reaches `position`: deletion stops at any younger record up to it.
    /// `None` if it has already, or if nothing is left to read.
    pub fn time_left_at(&self, position: i64) -> Option<Duration> {
        self.time_left.range(..=position).map(|(_, left)| *left).max().filter(|_| position < self.end)
    }

    pub fn records_from(&self, position: i64) -> u64 {
        span(position, self.end)
    }

    pub fn mean_record_bytes(&self) -> Option<f64> {
        let records = self.records_from(self.start);
        self.size_bytes.filter(|_| records > 0).map(|size| size as f64 / records as f64)
    }

    /// Whether the records from `position` on are sure to fit under a size limit, without reading them.
    pub fn surely_fits(&self, position: i64, limit: u64) -> bool {
        self.records_from(position) == 0 || self.size_bytes.is_some_and(|size| size <= limit)
    }

    /// Whether the records from `position` on would fit if each were a batch of the largest size allowed.
    pub fn fits_at_max_batch_size(&self, position: i64, limit: u64) -> bool {
        self.max_batch_bytes.is_some_and(|batch| self.records_from(position).saturating_mul(batch) <= limit)
    }

    /// The offsets whose batches must be read for their age, to judge a group at `position`.
    pub fn offsets_to_date(&self, position: i64, limits: &Tightening) -> impl Iterator<Item = i64> + use<> {
        let matters = self.first_young_may_go(limits) && position < self.end;
        let next = Some(position).filter(|_| self.first_young != Some(position));
        next.into_iter().chain(self.local_start_after(position)).filter(move |_| matters)
    }

    /// Whether a replica of this size holds records past the limits, and frees none of them, because they share its
    /// only segment with records that stay.
    pub(super) fn is_held_by_open_segment(&self, size: u64, limits: &Tightening) -> bool {
        self.is_one_segment && self.expired_bytes(size, limits).is_some_and(|bytes| 0 < bytes && bytes < size)
    }

    /// Whether the log holds nothing that the limits would delete, however soon they were enforced.
    pub(super) fn has_nothing_to_delete(&self, limits: &Tightening) -> bool {
        self.start == self.end || (self.first_young == Some(self.start) && !self.first_young_may_go(limits))
    }

    /// Whether something other than its age can remove the record at which deletion by time stops.
    fn first_young_may_go(&self, limits: &Tightening) -> bool {
        limits.time_limit().is_some()
            && (limits.size_limit().is_some() || limits.compacts || self.local_start.is_some())
    }

    fn local_start_after(&self, position: i64) -> Option<i64> {
        self.local_start.filter(|local| position < *local && *local < self.end)
    }

    /// Whether the limits together may delete more from `position` on than the stricter ones do singly.
    fn limits_delete_more_together(&self, position: i64, limits: &Tightening) -> bool {
        if !self.first_young_may_go(limits) {
            return false;
        }
        let fits =
            |at| limits.size_limit().is_none_or(|limit| self.by_size(at, limit) == RecordsAtRisk::AtMost(0));
        // Compaction can drop any record. Once a tiered topic's uploads are stopped, deleting a local
        // segment moves the start of the log past all the remote ones.
        let stays = |at| fits(at) && !limits.compacts && self.local_start.is_none();
        let remote_part_stays =
            self.local_start_after(position).is_none_or(|local| self.is_young.get(&local) == Some(&true));
        let cuts_time = limits.retention.is_some();
        let next_is_young = self.is_young.get(&position).copied();
        if next_is_young == Some(true) || self.first_young == Some(position) {
            return !(fits(position) && remote_part_stays);
        }
        match self.first_young {
            // If deletion does stop at that record, the count for the time limit already covers all that is deleted.
            Some(young) if cuts_time && position < young => young < self.end && !stays(young),
            // An earlier record is all that keeps these old ones, and a few more writes can end that.
            // The search misses such a record if it lies before the log's start or has no timestamp.
            Some(young) if next_is_young == Some(false) && (young < position || young >= self.end) => true,
            Some(young) if young < position && stays(young) => false,
            // A size limit that deletes nothing leaves today's time limit where it is.
            _ => cuts_time || !fits(self.start),
        }
    }

    pub(super) fn at_risk(&self, position: i64, limits: &Tightening) -> RecordsAtRisk {
        let all = RecordsAtRisk::AtMost(self.records_from(position));
        if limits.everything || all == RecordsAtRisk::AtMost(0) {
            return all;
        }
        let by_time = match (limits.retention, self.first_young) {
            (None, _) => RecordsAtRisk::AtMost(0),
            (Some(_), Some(offset)) => RecordsAtRisk::AtMost(span(position, offset.min(self.end))),
            (Some(_), None) => RecordsAtRisk::Unknown("the age of its unread records cannot be read"),
        };
        let by_size =
            limits.retention_bytes.map_or(RecordsAtRisk::AtMost(0), |limit| self.by_size(position, limit));
        let together = match self.limits_delete_more_together(position, limits) {
            true => RecordsAtRisk::Unknown(self.why_together(position, limits)),
            false => RecordsAtRisk::AtMost(0),
        };
        let by_compaction = match limits.starts_compacting {
            true => RecordsAtRisk::Unknown("compaction removes any unread record whose key is written again"),
            false => RecordsAtRisk::AtMost(0),
        };
        by_time.combine(by_size).combine(together).combine(by_compaction)
    }

    fn why_together(&self, position: i64, limits: &Tightening) -> &'static str {
        let is_old = |offset| self.is_young.get(&offset) == Some(&false);
        if is_old(position) {
            "its next record is past the time limit, and an earlier record that keeps it can be deleted first"
        } else if self.local_start_after(position).is_some_and(is_old) {
            "the oldest record on disk is past the time limit, and can take the remote ones before it along"
        } else if limits
            .size_limit()
            .is_some_and(|limit| self.by_size(position, limit) != RecordsAtRisk::AtMost(0))
        {
            "its unread records are not seen to fit the size limit, which applies beside the time limit"
        } else {
            "its next record is not seen to be within the time limit"
        }
    }

    fn by_size(&self, position: i64, limit: u64) -> RecordsAtRisk {
        if self.surely_fits(position, limit) {
            return RecordsAtRisk::AtMost(0);
        }
        if let Some(tail) = &self.tail {
            match tail.first_kept(limit) {
                Some(offset) => return RecordsAtRisk::AtMost(span(position, offset.min(self.end))),
                None if tail.from <= position => return RecordsAtRisk::AtMost(0),
                None => {}
            }
        }
        if self.fits_at_max_batch_size(position, limit) {
            return RecordsAtRisk::AtMost(0);
        }
        // Records differ in size, so their mean can show a loss but never rule one out.
        let kept = self.mean_record_bytes().map(|mean| (limit as f64 / mean) as u64);
        match kept.map(|kept| self.records_from(position).saturating_sub(kept)) {
            Some(lost @ 1..) => RecordsAtRisk::About(lost),
            _ => RecordsAtRisk::Unknown("its unread records could not be weighed against the size limit"),
        }
    }

    /// The bytes of a replica of this size that are past the limits. Those past the time limit are
    /// reckoned from the mean record size.
    pub(super) fn expired_bytes(&self, size: u64, limits: &Tightening) -> Option<u64> {
        if limits.everything {
            return Some(size);
        }
        let by_time = match limits.retention {
            Some(_) => {
                let expired = span(self.start, self.first_young?.min(self.end));
                u128::from(size) * u128::from(expired) / u128::from(self.records_from(self.start).max(1))
            }
            None => 0,
        };
        let by_size = limits.retention_bytes.map_or(0, |limit| size.saturating_sub(limit));
        Some(u64::try_from(by_time).unwrap_or(size).max(by_size))
    }
}

impl RecordsAtRisk {
    /// The result under two limits at once. A known loss overrides an unknown one, which overrides no loss.
    fn combine(self, other: Self) -> Self {
        use RecordsAtRisk::*;
        match (self, other) {
            (AtMost(a), AtMost(b)) => AtMost(a.max(b)),
            (AtMost(a) | About(a), AtMost(b) | About(b)) => About(a.max(b)),
            (AtMost(lost @ 1..) | About(lost), Unknown(_))
            | (Unknown(_), AtMost(lost @ 1..) | About(lost)) => About(lost),
            (Unknown(why), _) | (_, Unknown(why)) => Unknown(why),
        }
    }
}

fn span(from: i64, to: i64) -> u64 {
    u64::try_from(to.saturating_sub(from)).unwrap_or(0)
}
