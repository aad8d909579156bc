//! One topic's bytes: its counters, and the history of its inflow.

use std::borrow::Cow;

use super::curve::{Curve, Point};
use super::footprint::{PartitionBytes, local_offsets};
use super::policy::{DEFAULT_CHECK_SECONDS, RetentionPolicy};
use crate::model::partition::PartitionState;
use crate::model::topics::TopicState;
use crate::model::{Context, Period, Poll, TopicStorage};

/// Recent records that differ from the log's mean by less than this factor may do so by chance.
const NOTABLE_SIZE_CHANGE: f64 = 1.25;

/// One topic's byte counters. They go by name, and so outlive a recreation.
#[derive(Default)]
pub(in crate::model) struct TopicBytes {
    written: u64,
    deleted: u64,
    /// Over all the replicas whose sizes are known.
    pub(super) size: Option<u64>,
    pub(super) history: InflowHistory,
}

/// What has been learnt of the topic since it was last created.
#[derive(Default)]
pub(super) struct InflowHistory {
    incarnation: u32,
    /// Bytes written to one replica of each partition, together.
    pub inflow: Curve,
    /// Whether searches have extended `inflow` to before the exporter started.
    pub recalled: bool,
    pub recalled_part: Option<BackfilledPart>,
    pub recall_failed: Option<Poll>,
    /// The shortest time seen between two trims of one partition.
    trim_gap: Option<f64>,
}

/// The part of `inflow` that searches recovered. They count records, which are taken at the log's mean size.
/// That is right for what will expire, but not for what will arrive if the codec has changed: of 100 records a
/// second with a mean of 1,000 bytes and a recent size of 70, 100 kB/s will expire and 7 kB/s will arrive.
#[derive(Clone, Copy)]
pub(super) struct BackfilledPart {
    /// The curve's level where this part ends.
    pub up_to: f64,
    pub poll: Poll,
    /// The recent size of a record over the mean: 0.07 in the example.
    pub scale: f64,
}

impl InflowHistory {
    /// The curve to forecast inflow from: as if the recalled records had been as large as the recent ones.
    pub fn inflow_at_recent_size(&self) -> Cow<'_, Curve> {
        match self.recalled_part.filter(|part| part.scale != 1.0) {
            Some(part) => Cow::Owned(self.inflow.scaled_below(part.up_to, part.scale)),
            None => Cow::Borrowed(&self.inflow),
        }
    }
}

/// Follows the first few readings of sizes after a recall. A later change shows in the curve itself.
pub(super) fn update_recalled_scale(topic: &mut TopicState, poll: Poll) {
    let policy = policy(topic, poll);
    let part = topic.bytes.history.recalled_part.as_mut();
    let Some(part) = part.filter(|part| Period::SIZES.is_fresh(part.poll, poll)) else { return };
    let (mut at_recent_size, mut at_mean_size) = (0.0, 0.0);
    for footprint in topic.partitions.iter().map(|partition| &partition.bytes) {
        if let Some((recent, mean)) = offset_bytes(footprint, policy).zip(footprint.bytes_per_offset()) {
            at_recent_size += f64::from(footprint.share);
            at_mean_size += f64::from(footprint.share) * mean / recent;
        }
    }
    let scale = at_recent_size / at_mean_size;
    let is_notable = scale.is_normal() && scale.max(1.0 / scale) > NOTABLE_SIZE_CHANGE;
    part.scale = if is_notable { scale } else { 1.0 };
}

pub(super) fn policy(topic: &TopicState, poll: Poll) -> Option<RetentionPolicy> {
    let check = topic.bytes.history.trim_gap.unwrap_or(f64::INFINITY).min(DEFAULT_CHECK_SECONDS);
    topic.config(poll).map(|config| RetentionPolicy::new(config, check))
}

/// Takes in one poll's offsets and sizes.
pub(super) fn advance(topic: &mut TopicState, context: &Context) {
    if topic.bytes.history.incarnation != topic.incarnation {
        topic.bytes.history = InflowHistory { incarnation: topic.incarnation, ..InflowHistory::default() };
    }
    let policy = policy(topic, context.poll);
    let tiered = policy.is_some_and(|policy| policy.tiered);
    // Redpanda does not say where a tiered log's local part starts, so its offsets include the remote ones.
    let has_gaps = policy.is_some_and(|policy| policy.compacts || policy.limits_are_targets);
    let ledger = &mut topic.bytes;
    let mut read_at = None;
    for partition in &mut topic.partitions {
        let offsets = local_offsets(partition, tiered, context.poll);
        if let Some((start, end)) = offsets.filter(|_| partition.end_poll() == Some(context.poll)) {
            read_at = read_at.or(partition.end_asked());
            if let Some(gap) = partition.bytes.follow_head(start, end, context.now) {
                ledger.history.trim_gap = Some(ledger.history.trim_gap.map_or(gap, |least| least.min(gap)));
            }
            if let Some(turnover) = partition.bytes.count(start, end, has_gaps, context.poll) {
                let copies = copies(partition);
                ledger.written = ledger.written.saturating_add(turnover.written.saturating_mul(copies));
                ledger.deleted = ledger.deleted.saturating_add(turnover.deleted.saturating_mul(copies));
            }
        }
        partition.bytes.finish_poll(context.poll);
        if let Some(policy) = policy {
            partition.bytes.track_compaction(|cleaned| policy.compaction_overdue_size(cleaned), context.now);
        }
    }
    if let Some(now) = read_at {
        record_inflow(topic, policy, &Context { now, ..*context });
    }
}

/// The counters go by the replication factor, so neither a silent broker nor a move disturbs them.
fn copies(partition: &PartitionState) -> u64 {
    let adding = partition.reassignment.as_ref().map_or(0, |moving| moving.adding.len());
    partition.replicas.len().saturating_sub(adding).max(1) as u64
}

/// What one more offset adds to the disk. Where a topic is both compacted and trimmed, only what
/// compaction leaves has to wait for retention.
pub(super) fn offset_bytes(footprint: &PartitionBytes, policy: Option<RetentionPolicy>) -> Option<f64> {
    match policy {
        Some(policy) if policy.compacts && policy.deletes => footprint.bytes_per_offset(),
        _ => footprint.next_record_bytes(),
    }
}

fn record_inflow(topic: &mut TopicState, policy: Option<RetentionPolicy>, context: &Context) {
    let inflow = &mut topic.bytes.history.inflow;
    let mut total = inflow.last().map_or(0.0, |last| last.bytes);
    match topic.partitions.iter().find_map(|partition| offset_bytes(&partition.bytes, policy)) {
        // The time before the first record is no part of the topic's mean rate.
        None => inflow.clear(),
        Some(typical) if topic.partitions.iter().any(|partition| partition.added(context.poll) > 0) => {
            for partition in &mut topic.partitions {
                let record = offset_bytes(&partition.bytes, policy).unwrap_or(typical);
                let bytes = (partition.added(context.poll) as f64 * record).min(u64::MAX as f64);
                partition.bytes.record_inflow(bytes);
                total += bytes;
            }
        }
        Some(_) => {}
    }
    inflow.push(Point { time: context.now.as_seconds(), bytes: total });
}

pub(super) fn summary(topic: &TopicState, context: &Context) -> TopicStorage {
    let footprints = || topic.partitions.iter().map(|partition| &partition.bytes);
    let (mut bytes, mut records) = (0.0, 0.0);
    for (size, record) in footprints().filter_map(|own| own.size().zip(own.record_bytes())) {
        bytes += size as f64;
        records += size as f64 / record;
    }
    let policy = policy(topic, context.poll);
    let on_disk_only = policy.is_some_and(|policy| policy.tiered);
    let readable = topic.partitions.iter().filter(|partition| partition.end(context.poll).is_some());
    let ages = readable.filter_map(|partition| partition.bytes.head?.age(context.now));
    let ledger = &topic.bytes;
    TopicStorage {
        size_bytes: ledger.size,
        written_bytes_total: ledger.size.map(|_| ledger.written),
        deleted_bytes_total: ledger.size.map(|_| ledger.deleted),
        record_bytes: (records > 0.0).then(|| bytes / records),
        oldest_record_age: ages.max().filter(|_| !on_disk_only),
        retention_stuck: policy.and_then(|policy| footprints().find_map(|own| policy.stuck(own, context))),
    }
}
