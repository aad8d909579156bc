//! One topic's partitions, settings and counters.

use std::sync::Arc;

use super::bytes::TopicBytes;
use super::writes::Writes;
use crate::model::age::{ClockCheck, ClockEvidence, Disorder, Log};
use crate::model::batches::Batches;
use crate::model::bytes::RetentionPolicy;
use crate::model::partition::PartitionState;
use crate::model::{
    ClockOffset, Context, Labels, Name, OffsetKind, Partition, PartitionRef, Period, Poll, Reading, Settings,
    Timestamp, Topic, TopicConfig, TopicId, TopicMetadata, TopicPolicy,
};

/// With fewer records a second than this, differences between partitions are mostly chance, so no skew is reported.
const MIN_INFLOW_FOR_SKEW: f64 = 0.1;

#[derive(Default)]
pub(in crate::model) struct TopicState {
    pub name: Name,
    pub id: Option<TopicId>,
    pub internal: bool,
    /// Indexed by partition number.
    pub partitions: Vec<PartitionState>,
    /// Rises when the topic is recreated, after which its offsets mean other records.
    pub incarnation: u32,
    pub bytes: TopicBytes,
    pub batches: Batches,
    pub writes: Writes,
    pub policy: TopicPolicy,
    pub clock_check: ClockCheck,
    pub disorder: Disorder,
    /// For comparing its records' stamps with the model's time.
    pub clock_offset: ClockOffset,
    /// When a fetch was last refused because the Read ACL is missing.
    pub read_denied: Option<Poll>,
    /// Whether some group has no commit on a partition here, so that log starts matter in this poll.
    pub has_uncommitted: bool,
    /// Set if another shard owns the topic and none of this shard's groups reads it.
    pub(super) skipped_by_shard: bool,
    pub(super) labels: Labels,
    pub(super) config: Option<Reading<TopicConfig>>,
    pub(super) config_asked: Option<Poll>,
    records_total: u64,
    pub(super) gone_since: Option<Timestamp>,
    /// Set while the metadata lists the topic without partitions. It holds the last time at which the topic was
    /// known not to exist, if there was one.
    absent_at: Option<Option<Timestamp>>,
    /// Its partitions in the last snapshot.
    last_snapshot: Arc<[Partition]>,
}

impl TopicState {
    pub(super) fn new(name: Name, settings: &Settings) -> Self {
        let mut topic = Self { name, ..Self::default() };
        topic.configure(settings);
        topic
    }

    pub(super) fn configure(&mut self, settings: &Settings) {
        (self.labels, self.policy) = (settings.topic_labels(&self.name), settings.topic_policy(&self.name));
    }

    /// By the wall clock.
    pub fn last_write(&self) -> Option<Timestamp> {
        let arrival = self.writes.last_arrival.map(|time| self.clock_offset.to_wall(time));
        arrival.or_else(|| self.writes.newest_stamp())
    }

    pub fn record_newest_stamp(&mut self, partition: i32, stamp: Timestamp, context: &Context) {
        self.writes.record_stamp(partition, stamp, self.clock_offset.to_wall(context.now));
    }

    pub fn config(&self, poll: Poll) -> Option<&TopicConfig> {
        self.config.as_ref()?.fresh(Period::CONFIGS, poll)
    }

    pub fn retention_policy(&self, poll: Poll) -> Option<RetentionPolicy> {
        self.config(poll).map(|config| RetentionPolicy::new(config, self.bytes.history.check_seconds()))
    }

    pub fn partition(&self, number: i32) -> Option<&PartitionState> {
        self.partitions.get(usize::try_from(number).ok()?)
    }

    pub fn partition_mut(&mut self, number: i32) -> Option<&mut PartitionState> {
        self.partitions.get_mut(usize::try_from(number).ok()?)
    }

    pub fn numbered(&self) -> impl Iterator<Item = (i32, &PartitionState)> + Clone {
        (0..).zip(&self.partitions)
    }

    /// The partitions on which some group lags.
    pub fn lagging(&self) -> impl Iterator<Item = (i32, &PartitionState)> + Clone {
        self.numbered().filter(|(_, partition)| partition.has_lag)
    }

    /// `None` while the partition's end is unknown.
    pub fn log(&self, number: i32, poll: Poll) -> Option<Log> {
        let partition = self.partition(number)?;
        let end = partition.end(poll)?;
        Some(Log {
            start: partition.start(poll).unwrap_or(0),
            end,
            stable: partition.open_transaction(poll).map_or(end, |(start, _)| start),
            compacted: self.config(poll).is_some_and(|config| config.compacts),
            topic_clock_check: self.clock_check,
            allowance: self.disorder.allowance(poll),
            clock_offset: self.clock_offset,
            poll,
        })
    }

    /// `None` for a partition without a leader.
    pub fn partition_ref(&self, number: i32) -> Option<PartitionRef> {
        let partition = self.partition(number)?;
        Some(PartitionRef {
            topic: self.name.clone(),
            topic_id: self.id,
            partition: number,
            leader: partition.leader?,
            leader_epoch: partition.leader_epoch,
        })
    }

    pub(super) fn observe_metadata(&mut self, metadata: TopicMetadata, absent_at: Option<Timestamp>) {
        self.gone_since = None;
        self.internal = metadata.internal;
        let listed = metadata.partitions.len();
        // A topic that is listed without partitions may be new, or its metadata may have an error. Keep the time
        // from before it was first listed, so that its records can be dated once its partitions appear.
        let absent_at = self.absent_at.take().unwrap_or(absent_at);
        if listed == 0 && self.partitions.is_empty() {
            self.absent_at = Some(absent_at);
        }
        let recreated = match (self.id, metadata.id) {
            (Some(known), Some(id)) => known != id,
            _ => listed > 0 && listed < self.partitions.len(),
        };
        if recreated {
            self.reset_after_recreation();
            self.partitions.clear();
        }
        self.id = metadata.id.or(self.id);
        if listed > self.partitions.len() {
            // A topic's counter starts at zero, whatever its logs already hold. Once it runs, it also counts the
            // records that a new partition has when it is first seen.
            let counted = recreated || !self.partitions.is_empty();
            self.partitions.reserve_exact(listed - self.partitions.len());
            self.partitions.resize_with(listed, || PartitionState::new(absent_at, counted));
        }
        for metadata in metadata.partitions {
            if let Some(partition) = self.partition_mut(metadata.index) {
                partition.observe_metadata(metadata);
            }
        }
    }

    pub fn record_sizes(&mut self, poll: Poll) {
        let config = self.config.as_ref().and_then(|config| config.fresh(Period::CONFIGS, poll));
        self.partitions.iter_mut().for_each(|partition| partition.record_size(config, poll));
    }

    /// Turns this poll's offsets and sizes into bytes written and deleted.
    pub fn update_bytes(&mut self, context: &Context) {
        self.bytes.forget_history_unless_of(self.incarnation);
        let policy = self.retention_policy(context.poll);
        self.bytes.update(&mut self.partitions, policy, context);
    }

    pub fn record_clock_evidence(&mut self, evidence: &ClockEvidence, poll: Poll) {
        if let Some(agrees) = evidence.agrees {
            self.clock_check.record(agrees, poll);
        }
        self.disorder.record(evidence, poll);
    }

    /// Call it when the wall clock has been set: comparisons of records' timestamps with the old time are void.
    pub fn forget_clock_comparisons(&mut self) {
        self.clock_check = ClockCheck::default();
        self.disorder = Disorder::default();
        self.batches.age_at_end = None;
        for partition in &mut self.partitions {
            partition.ages.clock_check = ClockCheck::default();
            partition.bytes.forget_oldest_timestamp();
        }
    }

    fn reset_after_recreation(&mut self) {
        self.incarnation = self.incarnation.wrapping_add(1);
        self.batches = Batches::default();
        self.clock_check = ClockCheck::default();
        self.disorder = Disorder::default();
        self.config_asked = None;
        self.config = None;
    }

    pub(super) fn observe_offset(
        &mut self,
        kind: OffsetKind,
        number: i32,
        offset: i64,
        asked: Timestamp,
        context: &Context,
    ) {
        let has_id = self.id.is_some();
        let Some(partition) = self.partition_mut(number) else { return };
        match kind {
            OffsetKind::Start => {
                // A new log starts at 0. One that starts later was only hidden by an ACL, and its records may be old.
                let is_new = partition.is_new() && offset == 0;
                partition.observe_start(offset, context.poll);
                match partition.retained(context.poll) {
                    Some(0) => self.writes.record_empty(number),
                    Some(records) if is_new => self.writes.observe_arrival(records, context.now),
                    _ => {}
                }
            }
            OffsetKind::LocalStart => {
                partition.local_start = Some(Reading { value: offset, poll: context.poll })
            }
            OffsetKind::Stable => partition.observe_stable(offset, context),
            OffsetKind::End => {
                // Without topic ids, an end offset that falls is the only sign of a recreation.
                let recreated = !has_id && partition.would_fall_to(offset);
                if recreated {
                    partition.forget_log();
                }
                // The first records of a new log are counted as arrivals with its start, above.
                let is_new = partition.is_new();
                let added = partition.observe_end(offset, asked, context);
                self.writes.observe_end(self.partitions.len(), context.now);
                self.writes.observe_arrival(if is_new { 0 } else { added }, context.now);
                self.records_total = self.records_total.saturating_add(added);
                if recreated {
                    self.reset_after_recreation();
                }
            }
        }
    }

    pub fn snapshot(&mut self, context: &Context) -> Topic {
        let poll = context.poll;
        let storage = self.bytes.summary(&self.partitions, self.retention_policy(poll), context);
        let partitions = || self.partitions.iter().map(|partition| partition.snapshot(poll));
        if !partitions().eq(self.last_snapshot.iter().cloned()) {
            self.last_snapshot = partitions().collect();
        }
        let asked = self.partitions.iter().find_map(PartitionState::end_asked);
        self.batches.finish_poll(poll, asked.map(|time| self.clock_offset.to_wall(time)));
        let open = self.partitions.iter().map(|partition| partition.open_transaction_records(poll));
        Topic {
            name: self.name.clone(),
            internal: self.internal,
            labels: self.labels.clone(),
            policy: self.policy,
            last_write: self.last_write(),
            saw_write: self.writes.last_arrival.is_some(),
            has_readers: None,
            partitions: self.last_snapshot.clone(),
            config: self.config(poll).cloned(),
            records_total: self.records_total,
            records_per_second: self.records_per_second(poll),
            open_transaction_records: open.fold(0, u64::saturating_add),
            skew_ratio: self.skew_ratio(poll),
            storage,
            batches: self.batches.summary(),
            stamps: self.batches.stamps(self.disorder.backwards(poll)),
        }
    }

    fn records_per_second(&self, poll: Poll) -> Option<f64> {
        let inflows = self.partitions.iter().map(|partition| partition.records_per_second(poll));
        inflows.sum::<Option<f64>>().filter(|_| !self.partitions.is_empty())
    }

    fn skew_ratio(&self, poll: Poll) -> Option<f64> {
        let (mut total, mut busiest) = (0.0, 0.0_f64);
        for partition in &self.partitions {
            let inflow = partition.records_per_second(poll)?;
            total += inflow;
            busiest = busiest.max(inflow);
        }
        let count = self.partitions.len() as f64;
        (count > 1.0 && total >= MIN_INFLOW_FOR_SKEW).then(|| busiest * count / total)
    }
}
