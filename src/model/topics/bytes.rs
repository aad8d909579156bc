//! One topic's bytes: its counters, and the history of its inflow.

use std::borrow::Cow;
use std::time::Duration;

use crate::model::bytes::{Curve, DEFAULT_CHECK_SECONDS, PartitionBytes, Point, RetentionPolicy};
use crate::model::partition::PartitionState;
use crate::model::{Context, GrowthCause, LocalRetention, Period, Poll, Timestamp, TopicStorage};

/// Recent records that differ from the log's mean by less than this factor may do so by chance.
const NOTABLE_SIZE_CHANGE: f64 = 1.25;

/// The counters belong to the topic's name, so they go on counting when it is recreated.
#[derive(Default)]
pub(in crate::model) struct TopicBytes {
    written: u64,
    deleted: u64,
    /// The sum over all replicas whose sizes are known.
    pub size: Option<u64>,
    /// In bytes a second, over the same replicas.
    pub growth: Option<f64>,
    pub history: InflowHistory,
}

/// What has been learnt about the topic since it was last created.
#[derive(Default)]
pub(in crate::model) struct InflowHistory {
    incarnation: u32,
    /// The bytes written so far, counting one replica of each partition.
    pub curve: Curve,
    /// Whether searches by time have extended `curve` to before the exporter started, or found nothing to add.
    pub is_backfilled: bool,
    pub backfill_failed: Option<Poll>,
    backfilled_part: Option<BackfilledPart>,
    /// The shortest time seen between two deletions from one partition, which bounds the broker's check interval.
    shortest_trim_gap: Option<f64>,
    /// The last limits that were read, in seconds and in bytes.
    limits: Option<(f64, f64)>,
    /// Set if the last change of those limits raised one.
    pub retention_raise: Option<Box<(Timestamp, GrowthCause)>>,
}

/// The part of the curve that searches recovered. They count records, which are taken at the log's mean size.
/// That is right for what will expire, but not for what will arrive if the codec has changed: of 100 records a
/// second with a mean of 1,000 bytes and a recent size of 70, 100 kB/s will expire and 7 kB/s will arrive.
#[derive(Clone, Copy)]
struct BackfilledPart {
    /// The curve's value where this part ends.
    up_to: f64,
    poll: Poll,
    /// The recent size of a record over the mean: 0.07 in the example.
    scale: f64,
}

impl InflowHistory {
    pub fn check_seconds(&self) -> f64 {
        self.shortest_trim_gap.unwrap_or(f64::INFINITY).min(DEFAULT_CHECK_SECONDS)
    }

    /// Extends the curve into the past. Each item is a time, with the bytes written from then to the curve's
    /// first point; the latest time comes first.
    pub fn backfill(&mut self, written_since: impl Iterator<Item = (Timestamp, f64)>, poll: Poll) {
        let Some(first) = self.curve.first() else { return };
        self.backfilled_part = Some(BackfilledPart { up_to: first.bytes, poll, scale: 1.0 });
        for (time, written) in written_since {
            self.curve.push_earlier(Point { time: time.as_seconds(), bytes: first.bytes - written });
        }
    }

    /// The curve to forecast inflow from: as if the backfilled records had been as large as the recent ones.
    pub fn at_recent_record_size(&self) -> Cow<'_, Curve> {
        match self.backfilled_part.filter(|part| part.scale != 1.0) {
            Some(part) => Cow::Owned(self.curve.scaled_below(part.up_to, part.scale)),
            None => Cow::Borrowed(&self.curve),
        }
    }

    /// Only the first few readings of sizes after a backfill set its scale. A later change of record size shows
    /// in the curve itself.
    pub fn rescale_backfill(
        &mut self,
        partitions: &[PartitionState],
        policy: Option<RetentionPolicy>,
        poll: Poll,
    ) {
        let part = self.backfilled_part.as_mut();
        let Some(part) = part.filter(|part| Period::SIZES.is_fresh(part.poll, poll)) else { return };
        let (mut at_recent_size, mut at_mean_size) = (0.0, 0.0);
        for log in partitions.iter().map(|partition| &partition.bytes) {
            if let Some((recent, mean)) = bytes_per_new_offset(log, policy).zip(log.bytes_per_offset()) {
                at_recent_size += log.recent_inflow();
                at_mean_size += log.recent_inflow() * mean / recent;
            }
        }
        let scale = at_recent_size / at_mean_size;
        let is_notable = scale.is_normal() && scale.max(1.0 / scale) > NOTABLE_SIZE_CHANGE;
        part.scale = if is_notable { scale } else { 1.0 };
    }

    fn observe_limits(&mut self, policy: RetentionPolicy, now: Timestamp) {
        let after = (policy.retention_seconds, policy.retention_bytes);
        let Some(before) = self.limits.replace(after).filter(|before| *before != after) else { return };
        let retention = |(seconds, bytes): (f64, f64)| LocalRetention {
            retention: Duration::try_from_secs_f64(seconds).ok(),
            retention_bytes: bytes.is_finite().then_some(bytes as u64),
        };
        let cause = GrowthCause::RetentionRaised { before: retention(before), after: retention(after) };
        self.retention_raise = (after.0 > before.0 || after.1 > before.1).then(|| Box::new((now, cause)));
    }

    /// Adds the offsets that this poll found to be new, as bytes.
    fn record(
        &mut self,
        partitions: &mut [PartitionState],
        policy: Option<RetentionPolicy>,
        context: &Context,
    ) {
        let mut total = self.curve.last().map_or(0.0, |last| last.bytes);
        match partitions.iter().find_map(|partition| bytes_per_new_offset(&partition.bytes, policy)) {
            // The time before the first record must not lower the topic's mean rate.
            None => self.curve.clear(),
            Some(typical) if partitions.iter().any(|partition| partition.added(context.poll) > 0) => {
                for partition in partitions {
                    let record = bytes_per_new_offset(&partition.bytes, policy).unwrap_or(typical);
                    let bytes = (partition.added(context.poll) as f64 * record).min(u64::MAX as f64);
                    partition.bytes.record_inflow(bytes);
                    total += bytes;
                }
            }
            Some(_) => {}
        }
        self.curve.push(Point { time: context.now.as_seconds(), bytes: total });
    }
}

impl TopicBytes {
    pub(super) fn forget_history_unless_of(&mut self, incarnation: u32) {
        if self.history.incarnation != incarnation {
            self.history = InflowHistory { incarnation, ..InflowHistory::default() };
        }
    }

    /// Takes in one poll's offsets and sizes.
    pub(super) fn update(
        &mut self,
        partitions: &mut [PartitionState],
        policy: Option<RetentionPolicy>,
        context: &Context,
    ) {
        let tiered = policy.is_some_and(|policy| policy.tiered);
        // Redpanda does not say where a tiered log's local part starts, so its offsets include the remote ones.
        let has_gaps = policy.is_some_and(|policy| policy.compacts || policy.limits_are_targets);
        if let Some(policy) = policy {
            self.history.observe_limits(policy, context.now);
        }
        let mut read_at = None;
        for partition in &mut *partitions {
            let offsets = partition.offsets_on_disk(tiered, context.poll);
            if let Some((start, end)) = offsets.filter(|_| partition.end_poll() == Some(context.poll)) {
                read_at = read_at.or(partition.end_asked());
                if let Some(gap) = partition.bytes.observe_offsets(start, end, context.now) {
                    let shortest = &mut self.history.shortest_trim_gap;
                    *shortest = Some(shortest.map_or(gap, |shortest| shortest.min(gap)));
                }
                if let Some(delta) = partition.bytes.take_delta(start, end, has_gaps, context.poll) {
                    let copies = replication_factor(partition);
                    self.written = self.written.saturating_add(delta.written.saturating_mul(copies));
                    self.deleted = self.deleted.saturating_add(delta.deleted.saturating_mul(copies));
                }
            }
            partition.bytes.finish_poll(context.poll);
            if let Some(policy) = policy {
                let overdue_size = |cleaned| policy.compaction_overdue_size(cleaned);
                partition.bytes.track_compaction(overdue_size, context.now);
            }
        }
        if let Some(now) = read_at {
            self.history.record(partitions, policy, &Context { now, ..*context });
        }
    }

    pub(super) fn summary(
        &self,
        partitions: &[PartitionState],
        policy: Option<RetentionPolicy>,
        context: &Context,
    ) -> TopicStorage {
        let logs = || partitions.iter().map(|partition| &partition.bytes);
        let (mut bytes, mut records) = (0.0, 0.0);
        for (size, record) in logs().filter_map(|log| log.size().zip(log.record_bytes())) {
            bytes += size as f64;
            records += size as f64 / record;
        }
        // The oldest record of a tiered log is in remote storage, where it is not searched for.
        let tiered = policy.is_some_and(|policy| policy.tiered);
        let readable = partitions.iter().filter(|partition| partition.end(context.poll).is_some());
        let ages = readable.filter_map(|partition| partition.bytes.oldest?.age(context.now));
        TopicStorage {
            size_bytes: self.size,
            growth_bytes_per_second: self.size.and(self.growth),
            written_bytes_total: self.size.map(|_| self.written),
            deleted_bytes_total: self.size.map(|_| self.deleted),
            record_bytes: (records > 0.0).then(|| bytes / records),
            oldest_record_age: ages.max().filter(|_| !tiered),
            retention_stuck: policy.and_then(|policy| logs().find_map(|log| policy.stuck(log, context))),
        }
    }
}

/// Each partition's share of its topic's inflow: by recent writes, or by size until a write has been seen.
pub(in crate::model) struct InflowShares {
    recent_inflow: f64,
    size: f64,
}

impl InflowShares {
    pub fn new(partitions: &[PartitionState]) -> Self {
        let logs = || partitions.iter().map(|partition| &partition.bytes);
        Self {
            recent_inflow: logs().map(PartitionBytes::recent_inflow).sum(),
            size: logs().filter_map(PartitionBytes::size).map(|size| size as f64).sum(),
        }
    }

    pub fn of(&self, log: &PartitionBytes) -> f64 {
        if self.recent_inflow > 0.0 {
            log.recent_inflow() / self.recent_inflow
        } else {
            log.size().unwrap_or(0) as f64 / self.size.max(1.0)
        }
    }
}

/// What one more offset adds to the disk. With `cleanup.policy=compact,delete`, only what compaction leaves of
/// a record stays until retention deletes it.
pub(in crate::model) fn bytes_per_new_offset(
    log: &PartitionBytes,
    policy: Option<RetentionPolicy>,
) -> Option<f64> {
    match policy {
        Some(policy) if policy.compacts && policy.deletes => log.bytes_per_offset(),
        _ => log.next_record_bytes(),
    }
}

/// The counters multiply one replica's bytes by this, so that neither a broker that does not answer nor a
/// reassignment disturbs them.
fn replication_factor(partition: &PartitionState) -> u64 {
    let adding = partition.reassignment.as_ref().map_or(0, |reassignment| reassignment.adding.len());
    partition.replicas.len().saturating_sub(adding).max(1) as u64
}
