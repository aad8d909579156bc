//! The limits that govern a topic's bytes on disk, and whether they are being enforced.

use std::time::Duration;

use super::footprint::{OldestRecord, PartitionBytes, RetentionFault};
use crate::model::{Context, LocalRetention, Period, RetentionStuck, Timestamp, TopicConfig};

const DEFAULT_SEGMENT_BYTES: u64 = 1 << 30;
const DEFAULT_SEGMENT_TIME: Duration = Duration::from_secs(7 * 86_400);
pub(super) const DEFAULT_DIRTY_RATIO: f64 = 0.5;
/// The default of `log.retention.check.interval.ms`, which takes a cluster-wide right to read.
pub(super) const DEFAULT_CHECK_SECONDS: f64 = 300.0;
/// A log that is trimmed while its oldest record is younger than this is being purged by its application.
const PURGED_WITHIN_SECONDS: f64 = 900.0;

/// In seconds and bytes. A limit that is switched off is infinite.
#[derive(Clone, Copy, Debug)]
pub(super) struct RetentionPolicy {
    pub retention: f64,
    pub limit: f64,
    pub segment: f64,
    pub segment_time: f64,
    pub compacts: bool,
    pub deletes: bool,
    pub tiered: bool,
    /// Redpanda lets a tiered log outgrow its local limits while the disk has room.
    pub limits_are_targets: bool,
    pub min_dirty_ratio: f64,
    pub min_compaction_lag: f64,
    /// At most this long passes between two runs of retention.
    pub check: f64,
}

/// Which of a partition's limits can be counted on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Enforcement {
    Limits {
        by_time: bool,
        by_size: bool,
    },
    /// It is trimmed, but not by the age of its records: by DeleteRecords, as Kafka Streams does, or
    /// because they arrive with old timestamps. Or Redpanda has let it outgrow its local targets.
    Unpredictable,
}

impl RetentionPolicy {
    pub fn new(config: &TopicConfig, check: f64) -> Self {
        let LocalRetention { retention, retention_bytes: limit } = config.disk_retention();
        Self {
            retention: retention.map_or(f64::INFINITY, |retention| retention.as_secs_f64()),
            limit: limit.map_or(f64::INFINITY, |limit| limit as f64),
            segment: config.segment_bytes.unwrap_or(DEFAULT_SEGMENT_BYTES).max(1) as f64,
            segment_time: config.segment_time.unwrap_or(DEFAULT_SEGMENT_TIME).as_secs_f64(),
            compacts: config.compacts,
            deletes: config.deletes,
            tiered: config.tiered.is_some(),
            limits_are_targets: config.local_retention_is_target,
            min_dirty_ratio: config.min_dirty_ratio.unwrap_or(DEFAULT_DIRTY_RATIO),
            min_compaction_lag: config.min_compaction_lag.unwrap_or_default().as_secs_f64(),
            check,
        }
    }

    /// How long a segment that is due may wait for the next check, in a log that turns over in `seconds`.
    /// The disk is fullest just before a check. Where logs turn over quickly, the checks must be quick too.
    pub fn wait(&self, seconds: f64) -> f64 {
        self.check.min(seconds / 10.0)
    }

    /// The age past which a closed segment should long have gone.
    pub fn overdue_age(&self) -> f64 {
        self.retention * 1.25 + 2.0 * self.check
    }

    /// A record stamped this late keeps its segment for more than twice the retention.
    pub fn far_ahead(&self, now: Timestamp) -> Timestamp {
        now + Duration::try_from_secs_f64(self.retention.max(DEFAULT_CHECK_SECONDS)).unwrap_or(Duration::MAX)
    }

    /// Whether `bytes` of expired records must include a whole segment, allowing for uneven records.
    pub fn exceeds_a_segment(&self, bytes: f64) -> bool {
        bytes > 1.5 * self.segment
    }

    pub fn enforcement(&self, footprint: &PartitionBytes, now: Timestamp) -> Enforcement {
        let just_trimmed = footprint.was_trimmed_within(2.0 * self.check, now);
        let (Some(head), Some(size)) = (footprint.head, footprint.size()) else {
            let emptied_while_written = just_trimmed && footprint.rate.is_some_and(|rate| rate > 0.0);
            return match emptied_while_written {
                true => Enforcement::Unpredictable,
                false => Enforcement::Limits { by_time: true, by_size: true },
            };
        };
        let size = size as f64;
        if self.limits_are_targets {
            let rate = footprint.bytes_per_second().unwrap_or(0.0);
            let target = (self.limit + rate * self.check).min(rate * self.overdue_age());
            return match size > target + 2.0 * self.segment {
                true => Enforcement::Unpredictable,
                false => Enforcement::Limits { by_time: true, by_size: true },
            };
        }
        let still_for = now.since(head.since).as_secs_f64();

        let age = head.age(now).map(|age| age.as_secs_f64());

        // The cleaner merges segments, so those of a compacted log can span any time.
        let outlived = !self.compacts && age.is_some_and(|age| age > self.overdue_age() + self.segment_time);
        let expired = outlived || head.finding == Some(RetentionFault::Expired);
        let young = age.is_some_and(|age| age < PURGED_WITHIN_SECONDS.min(self.retention / 2.0));
        let held_back = head.finding == Some(RetentionFault::FutureStamp);
        let purged = young && head.offset > 0 && size < self.limit / 2.0 && !held_back && !self.compacts;
        if (purged && still_for <= 2.0 * DEFAULT_CHECK_SECONDS) || (expired && just_trimmed) {
            return Enforcement::Unpredictable;
        }

        let allowed = |rate: f64| self.limit + 2.0 * (self.segment + rate * self.check);
        let oversized =
            !just_trimmed && footprint.bytes_per_second().is_some_and(|rate| size > allowed(rate));
        Enforcement::Limits {
            by_time: self.retention.is_infinite() || !(expired || held_back),
            by_size: !oversized,
        }
    }

    /// The size at which the cleaner should long have run on a log that it left with `cleaned` bytes. It starts
    /// once `min.cleanable.dirty.ratio` of the log is new, and never touches the active segment.
    pub fn compaction_overdue_size(&self, cleaned: f64) -> f64 {
        1.25 * cleaned / (1.0 - self.min_dirty_ratio.max(DEFAULT_DIRTY_RATIO)) + 3.0 * self.segment
    }

    /// Whether a compacted log has been too large for longer than `min.compaction.lag.ms` protects its records.
    pub fn only_grows(&self, footprint: &PartitionBytes, context: &Context) -> bool {
        let Some(trough) = footprint.trough.as_deref() else { return false };
        let outlasts_lag = |since| context.now.since(since).as_secs_f64() >= self.min_compaction_lag;
        self.compacts
            && !self.deletes
            && trough.oversized_since.is_some_and(outlasts_lag)
            && Period::CONFIGS.is_due(Some(trough.poll), context.poll)
    }

    pub fn stuck(&self, footprint: &PartitionBytes, context: &Context) -> Option<RetentionStuck> {
        match self.enforcement(footprint, context.now) {
            Enforcement::Limits { by_time, by_size } if !(by_time && by_size) => {
                Some(RetentionStuck::Overdue)
            }
            _ => self.only_grows(footprint, context).then_some(RetentionStuck::Compaction),
        }
    }
}

impl OldestRecord {
    /// The oldest record's age: never less than it has been seen to stay, whatever its timestamp says.
    pub fn age(&self, now: Timestamp) -> Option<Duration> {
        self.stamped.map(|stamped| now.since(stamped.min(self.since)))
    }
}
