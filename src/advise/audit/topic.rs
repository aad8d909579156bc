//! The rules that need only one topic's settings and records.

use std::time::Duration;

use super::rule::Rule;
use super::verdict::{Evidence, Verdict};
use crate::model::{Codec, Partition, Snapshot, Timestamp, Topic, TopicCompression, TopicConfig};

/// A batch's offset and length, by which Kafka's default limit exceeds a round MiB.
const LOG_OVERHEAD: u64 = 12;
/// The default of a producer's `max.request.size`, and the least `segment.bytes` from Kafka 4.1.
const MIB: u64 = 1 << 20;
/// The share of `max.message.bytes` from which a record is too close to it.
const NEAR_LIMIT: f64 = 0.8;
/// Kafka 4's default `message.timestamp.after.max.ms`. It is also far longer than the time between retention checks.
const CLOCK_SLACK: Duration = Duration::from_secs(3600);
/// Shorter segments cost more in open files than they save.
const SHORT_SEGMENT: Duration = Duration::from_secs(600);

type MaybeVerdict = Option<Verdict<'static>>;

pub(super) fn check(
    topic: &Topic,
    snapshot: &Snapshot,
    large_topic_bytes: u64,
    mut visit: impl FnMut(Rule, MaybeVerdict),
) {
    // Take the shortest list of replicas, because a partition that is being reassigned lists both old and new ones.
    let replicas = topic.partitions.iter().map(|partition| partition.replicas.len()).min();
    let replicas = replicas.and_then(|count| u32::try_from(count).ok()).filter(|&count| count > 0);
    let is_internal = topic.internal || is_internal_name(&topic.name);
    // Kafka chooses the settings of internal topics, so only their replication is checked: a cluster that began
    // with one broker may still have one replica of `__consumer_offsets`.
    if !is_internal || snapshot.brokers.len() > 1 {
        visit(
            Rule::SingleReplica,
            replicas.map(|count| Verdict::violated_if(count == 1, Evidence::OneReplica)),
        );
    }
    if is_internal {
        return;
    }
    visit(Rule::LargeUncompressed, large_uncompressed(topic, large_topic_bytes));

    let config = topic.config.as_ref();
    let replication = replicas.zip(config.and_then(|config| config.min_in_sync));
    visit(Rule::MinIsrTooLow, replication.map(|counts| min_isr_too_low(topic, counts)));
    visit(Rule::MinIsrTooHigh, replication.map(min_isr_too_high));
    visit(Rule::UncleanElection, config.and_then(unclean_election));
    visit(Rule::UnlimitedRetention, config.map(|config| unlimited_retention(topic, config)));
    visit(Rule::SegmentOvershoot, config.and_then(|config| segment_overshoot(topic, config)));
    visit(Rule::ProducerClocks, config.and_then(|config| producer_clocks(topic, config, snapshot.taken_at)));
    visit(Rule::BrokerRecompression, config.and_then(broker_recompression));
    visit(Rule::SizeLimitsDisagree, config.and_then(size_limits_disagree));
    visit(Rule::MessageLimitRaised, config.and_then(message_limit_raised));
    visit(Rule::OversizedMessages, config.and_then(|config| oversized_messages(topic, config)));
}

fn min_isr_too_low(topic: &Topic, (replicas, required): (u32, u32)) -> Verdict<'static> {
    if replicas < 2 || required > 1 {
        Verdict::Passed
    } else if topic.partitions.iter().any(|partition| partition.in_sync.len() < 2) {
        Verdict::Violated(Evidence::MinInSyncWhileLagging { replicas })
    } else {
        Verdict::Violated(Evidence::MinInSync { replicas, required })
    }
}

fn min_isr_too_high((replicas, required): (u32, u32)) -> Verdict<'static> {
    Verdict::violated_if(required > 1 && required >= replicas, Evidence::MinInSync { replicas, required })
}

fn unclean_election(config: &TopicConfig) -> MaybeVerdict {
    Some(Verdict::violated_if(config.unclean_election?, Evidence::UncleanElection))
}

fn unlimited_retention(topic: &Topic, config: &TopicConfig) -> Verdict<'static> {
    let limits = config.disk_retention();
    // Kafka Streams creates these without a limit, and deletes what it has processed.
    let is_trimmed = config.compacts || topic.name.ends_with("-repartition");
    Verdict::violated_if(
        !is_trimmed && limits.retention.is_none() && limits.retention_bytes.is_none(),
        Evidence::Unlimited { bytes: topic.storage.size_bytes },
    )
}

fn segment_overshoot(topic: &Topic, config: &TopicConfig) -> MaybeVerdict {
    let (limits, segment) = (config.disk_retention(), config.segment_bytes?);
    let smallest = config.max_batch_bytes.unwrap_or(0).max(MIB);
    if let Some(limit) = limits.retention_bytes.filter(|&limit| segment > limit.max(smallest)) {
        let better = (limit / 4).max(smallest);
        return Some(Verdict::Violated(Evidence::LargeSegments { segment, limit, better }));
    }
    let Some(retention) = limits.retention else { return Some(Verdict::Passed) };
    let (span, better) = (config.segment_time?, (retention / 4).max(SHORT_SEGMENT));
    // A partition that holds two segments' worth closes them by size, whatever `segment.ms` says.
    let fills_segments = || {
        topic.partitions.iter().any(|partition| partition.size_bytes.is_some_and(|size| size / 2 >= segment))
    };
    Some(Verdict::violated_if(
        span > retention.max(better) && !fills_segments(),
        Evidence::LongSegments { span, retention, better },
    ))
}

fn producer_clocks(topic: &Topic, config: &TopicConfig, now: Timestamp) -> MaybeVerdict {
    let uses_create_time = config.deletes && !config.broker_stamps?;
    let Some(retention) = config.retention.filter(|_| uses_create_time) else {
        return Some(Verdict::Exempt);
    };
    let Some(stamps) = topic.stamps else { return unsampled(topic) };
    let ahead = stamps.latest.since(now);
    if ahead > CLOCK_SLACK {
        return Some(Verdict::Violated(Evidence::StampedAhead { ahead }));
    }
    if stamps.backwards.saturating_sub(retention) > CLOCK_SLACK {
        return Some(Verdict::Violated(Evidence::StampedBackwards { by: stamps.backwards, retention }));
    }
    // Retention would have deleted such a record long ago, unless it had only just arrived.
    let age = stamps.age_at_end.unwrap_or_default();
    Some(Verdict::violated_if(
        age.saturating_sub(retention) > CLOCK_SLACK,
        Evidence::StampedBehind { age, retention },
    ))
}

fn large_uncompressed(topic: &Topic, large: u64) -> MaybeVerdict {
    let bytes = topic.storage.size_bytes?;
    if bytes < large {
        return Some(Verdict::Exempt);
    }
    Some(Verdict::violated_if(topic.batches?.codec == Codec::None, Evidence::Uncompressed { bytes }))
}

fn broker_recompression(config: &TopicConfig) -> MaybeVerdict {
    Some(match config.compression? {
        TopicCompression::Producer => Verdict::Passed,
        TopicCompression::Forced(codec) => Verdict::Violated(Evidence::ForcedCodec(codec)),
    })
}

fn size_limits_disagree(config: &TopicConfig) -> MaybeVerdict {
    let (limit, segment) = (config.max_batch_bytes?, config.segment_bytes?);
    Some(Verdict::violated_if(
        limit.saturating_sub(segment) > LOG_OVERHEAD,
        Evidence::LimitPastSegment { limit, segment },
    ))
}

fn message_limit_raised(config: &TopicConfig) -> MaybeVerdict {
    let limit = config.max_batch_bytes?;
    Some(Verdict::violated_if(limit > MIB + LOG_OVERHEAD, Evidence::RaisedLimit { limit }))
}

/// Checks the size of records and not of batches, since a producer may fill a batch to the limit with small records.
fn oversized_messages(topic: &Topic, config: &TopicConfig) -> MaybeVerdict {
    let limit = config.max_batch_bytes?;
    let Some(batches) = topic.batches else { return unsampled(topic) };
    let record = u64::from(batches.p95_record_bytes);
    let stored = record as f64 / batches.compression_ratio.max(1.0);
    Some(Verdict::violated_if(
        record > MIB || stored >= NEAR_LIMIT * limit as f64,
        Evidence::LargeRecords { record, limit },
    ))
}

/// For a topic of which no batch has been read: exempt if it is empty, and otherwise unchecked.
fn unsampled(topic: &Topic) -> MaybeVerdict {
    let is_empty = |partition: &Partition| partition.end == Some(partition.start.unwrap_or(0));
    (!topic.partitions.is_empty() && topic.partitions.iter().all(is_empty)).then_some(Verdict::Exempt)
}

/// Kafka's metadata marks only the coordinators' topics as internal, and not `__remote_log_metadata` or a service's canary.
pub fn is_internal_name(name: &str) -> bool {
    name.starts_with("__")
}
