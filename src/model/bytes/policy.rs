//! The limits that govern a topic's bytes on disk, and whether the broker is enforcing them.
//!
//! Each test for a limit that is not enforced leaves a margin beyond what Kafka's rules allow, because sizes and
//! ages are estimates and a wrong verdict raises an alert.

use std::time::Duration;

use super::partition::{PartitionBytes, RetentionFault};
use crate::model::{Context, Period, RetentionStuck, Timestamp, TopicConfig};

/// Kafka's defaults of `segment.bytes`, `segment.ms` and `min.cleanable.dirty.ratio`.
const DEFAULT_SEGMENT_BYTES: u64 = 1 << 30;
const DEFAULT_SEGMENT_TIME: Duration = Duration::from_secs(7 * 86_400);
pub(in crate::model) const DEFAULT_DIRTY_RATIO: f64 = 0.5;
/// The default of `log.retention.check.interval.ms`. Reading the real value would take an ACL on the cluster.
pub(in crate::model) const DEFAULT_CHECK_SECONDS: f64 = 300.0;
/// A log that is trimmed while its oldest record is younger than this is being purged by its application.
const PURGED_WITHIN_SECONDS: f64 = 900.0;

/// A limit that is switched off is infinite. On a tiered topic these are the local limits.
#[derive(Clone, Copy, Debug)]
pub(in crate::model) struct RetentionPolicy {
    pub retention_seconds: f64,
    pub retention_bytes: f64,
    pub segment_bytes: f64,
    pub segment_seconds: f64,
    pub compacts: bool,
    pub deletes: bool,
    pub tiered: bool,
    /// Redpanda lets a tiered log outgrow its local limits while the disk has room.
    pub limits_are_targets: bool,
    pub min_dirty_ratio: f64,
    pub min_compaction_lag_seconds: f64,
    /// The longest time between two of the broker's retention checks.
    pub check_seconds: f64,
}

/// Which of a partition's limits a forecast can rely on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::model) enum Enforcement {
    Limits {
        by_time: bool,
        by_size: bool,
    },
    /// The settings do not say when records go. The application calls DeleteRecords, as Kafka Streams does; or
    /// records arrive with old timestamps; or Redpanda has let the log outgrow its local targets.
    Unpredictable,
}

impl RetentionPolicy {
    pub fn new(config: &TopicConfig, check_seconds: f64) -> Self {
        let limits = config.disk_retention();
        Self {
            retention_seconds: limits.retention.map_or(f64::INFINITY, |retention| retention.as_secs_f64()),
            retention_bytes: limits.retention_bytes.map_or(f64::INFINITY, |bytes| bytes as f64),
            segment_bytes: config.segment_bytes.unwrap_or(DEFAULT_SEGMENT_BYTES).max(1) as f64,
            segment_seconds: config.segment_time.unwrap_or(DEFAULT_SEGMENT_TIME).as_secs_f64(),
            compacts: config.compacts,
            deletes: config.deletes,
            tiered: config.tiered.is_some(),
            limits_are_targets: config.local_retention_is_target,
            min_dirty_ratio: config.min_dirty_ratio.unwrap_or(DEFAULT_DIRTY_RATIO),
            min_compaction_lag_seconds: config.min_compaction_lag.unwrap_or_default().as_secs_f64(),
            check_seconds,
        }
    }

    /// How long an expired segment may wait for the next check, in a log that keeps records for `seconds`. The
    /// disk is fullest just before a check. A broker with a very short retention is assumed to check often too.
    pub fn check_delay(&self, seconds: f64) -> f64 {
        self.check_seconds.min(seconds / 10.0)
    }

    /// The age by which a closed segment should long have been deleted.
    pub fn overdue_age(&self) -> f64 {
        self.retention_seconds * 1.25 + 2.0 * self.check_seconds
    }

    /// A record with this timestamp, or a later one, keeps its segment for more than twice the retention.
    pub fn far_future(&self, now: Timestamp) -> Timestamp {
        let ahead = self.retention_seconds.max(DEFAULT_CHECK_SECONDS);
        now + Duration::try_from_secs_f64(ahead).unwrap_or(Duration::MAX)
    }

    /// Whether `bytes` of expired records must include a whole segment, allowing for uneven record sizes.
    pub fn exceeds_a_segment(&self, bytes: f64) -> bool {
        bytes > 1.5 * self.segment_bytes
    }

    pub fn enforcement(&self, log: &PartitionBytes, now: Timestamp) -> Enforcement {
        let enforced_unless = |is_unpredictable| match is_unpredictable {
            true => Enforcement::Unpredictable,
            false => Enforcement::Limits { by_time: true, by_size: true },
        };
        let just_trimmed = log.was_trimmed_within(2.0 * self.check_seconds, now);
        let rate = log.bytes_per_second();
        let (Some(oldest), Some(size)) = (log.oldest, log.size()) else {
            let emptied_while_written = just_trimmed && rate.is_some_and(|rate| rate > 0.0);
            return enforced_unless(emptied_while_written);
        };
        let size = size as f64;
        if self.limits_are_targets {
            let rate = rate.unwrap_or(0.0);
            let target = (self.retention_bytes + rate * self.check_seconds).min(rate * self.overdue_age());
            return enforced_unless(size > target + 2.0 * self.segment_bytes);
        }

        let age = oldest.age(now).map(|age| age.as_secs_f64());
        // The cleaner merges segments, so those of a compacted log can span any time.
        let too_old =
            !self.compacts && age.is_some_and(|age| age > self.overdue_age() + self.segment_seconds);
        let expired = too_old || oldest.fault == Some(RetentionFault::ExpiredSegments);
        let held_back = oldest.fault == Some(RetentionFault::FutureTimestamp);

        let young = age.is_some_and(|age| age < PURGED_WITHIN_SECONDS.min(self.retention_seconds / 2.0));
        let purged =
            young && oldest.offset > 0 && size < self.retention_bytes / 2.0 && !held_back && !self.compacts;
        let start_moved_lately = now.since(oldest.since).as_secs_f64() <= 2.0 * DEFAULT_CHECK_SECONDS;
        if (purged && start_moved_lately) || (expired && just_trimmed) {
            return Enforcement::Unpredictable;
        }

        let allowed =
            |rate: f64| self.retention_bytes + 2.0 * (self.segment_bytes + rate * self.check_seconds);
        let oversized = !just_trimmed && rate.is_some_and(|rate| size > allowed(rate));
        Enforcement::Limits {
            by_time: self.retention_seconds.is_infinite() || !(expired || held_back),
            by_size: !oversized,
        }
    }

    /// The size by which the cleaner should long have run on a log that it left with `cleaned` bytes. It starts
    /// once `min.cleanable.dirty.ratio` of the log is new, and never touches the active segment.
    pub fn compaction_overdue_size(&self, cleaned: f64) -> f64 {
        1.25 * cleaned / (1.0 - self.min_dirty_ratio.max(DEFAULT_DIRTY_RATIO)) + 3.0 * self.segment_bytes
    }

    /// Whether a compacted log has been too large for longer than `min.compaction.lag.ms` protects its records.
    pub fn is_compaction_stuck(&self, log: &PartitionBytes, context: &Context) -> bool {
        let Some(last) = log.last_compaction() else { return false };
        let outlasts_lag = |since| context.now.since(since).as_secs_f64() >= self.min_compaction_lag_seconds;
        self.compacts
            && !self.deletes
            && last.oversized_since.is_some_and(outlasts_lag)
            && Period::CONFIGS.is_due(Some(last.poll), context.poll)
    }

    pub fn stuck(&self, log: &PartitionBytes, context: &Context) -> Option<RetentionStuck> {
        match self.enforcement(log, context.now) {
            Enforcement::Limits { by_time, by_size } if !(by_time && by_size) => {
                Some(RetentionStuck::Overdue)
            }
            _ => self.is_compaction_stuck(log, context).then_some(RetentionStuck::Compaction),
        }
    }
}
