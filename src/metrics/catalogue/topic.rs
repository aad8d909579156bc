//! Topics and their partitions.

use super::metric::Source::{Partition, Topic};
use super::metric::{ABOVE_ZERO, Metric, counter, gauge};
use crate::model::{self, TopicConfig};

const ONCE_READ: &str = "once batches have been read";
const WITH_LIMIT: &str = "if it deletes by this limit";

pub(super) const METRICS: &[Metric] = &[
    gauge(
        "plimsoll_topic_info",
        "Always 1; the labels are those that the configuration gives the topic.",
        Topic(|topic, out| {
            if !topic.labels.is_empty() {
                out.info_with_user_labels([], &topic.labels);
            }
        }),
    )
    .only("with configured labels")
    .at_every_detail(),
    gauge(
        "plimsoll_topic_partitions",
        "Partitions of the topic.",
        // None at all means that the broker would not say.
        Topic(|topic, out| out.above_zero(topic.partitions.len() as u64)),
    ),
    counter(
        "plimsoll_topic_records_total",
        "Offsets added to the topic since the exporter first saw it. Transaction markers count.",
        Topic(|topic, out| out.value(topic.records_total)),
    ),
    gauge(
        "plimsoll_topic_size_bytes",
        "What the topic takes on the brokers' disks, over all replicas.",
        Topic(|topic, out| out.value(topic.storage.size_bytes)),
    ),
    counter(
        "plimsoll_topic_written_bytes_total",
        "Bytes written to the topic's logs, over all replicas.",
        Topic(|topic, out| out.value(topic.storage.written_bytes_total)),
    ),
    counter(
        "plimsoll_topic_deleted_bytes_total",
        "Bytes removed from the topic's logs, over all replicas.",
        Topic(|topic, out| out.value(topic.storage.deleted_bytes_total)),
    ),
    gauge(
        "plimsoll_topic_retention_seconds",
        "The topic's retention.ms.",
        Topic(|topic, out| out.value(deleting(topic).map(|config| config.retention))),
    )
    .only(WITH_LIMIT),
    gauge(
        "plimsoll_topic_partition_retention_bytes",
        "The topic's retention.bytes, which applies to each replica of each partition.",
        Topic(|topic, out| out.value(deleting(topic).map(|config| config.retention_bytes))),
    )
    .only(WITH_LIMIT),
    gauge(
        "plimsoll_topic_oldest_record_age_seconds",
        "Age of the oldest record that the topic is known to hold.",
        Topic(|topic, out| out.value(topic.storage.oldest_record_age)),
    )
    .only("once it has been looked up"),
    gauge(
        "plimsoll_topic_retention_stuck_info",
        "Always 1. The reason is overdue for data far older than the policy allows, \
         or compaction for a compacted topic that only grows.",
        Topic(|topic, out| out.info(topic.storage.retention_stuck.map(|why| [why.as_str()]))),
    )
    .labels(&["reason"])
    .only("while it is stuck")
    .at_every_detail(),
    gauge(
        "plimsoll_topic_skew_ratio",
        "The busiest partition's recent inflow over the mean of all partitions; 1 is even.",
        Topic(|topic, out| out.value(topic.skew_ratio)),
    )
    .only("with recent inflow"),
    gauge(
        "plimsoll_topic_record_size_bytes",
        "The mean size of a record as stored, after compression.",
        Topic(|topic, out| out.value(topic.storage.record_bytes)),
    )
    .only("if it holds records"),
    gauge(
        "plimsoll_topic_record_size_p95_bytes",
        "The 95th percentile of record size in the latest batches read.",
        Topic(|topic, out| out.value(topic.batches.map(|read| read.p95_record_bytes))),
    )
    .only(ONCE_READ),
    gauge(
        "plimsoll_topic_compression_ratio",
        "Bytes before compression over bytes stored, in the latest batches read.",
        Topic(|topic, out| out.value(topic.batches.map(|read| read.compression_ratio))),
    )
    .only(ONCE_READ),
    gauge(
        "plimsoll_topic_codec_info",
        "Always 1; the label holds the compression codec of the newest batch read.",
        Topic(|topic, out| out.info(topic.batches.map(|read| [read.codec.as_str()]))),
    )
    .labels(&["codec"])
    .only(ONCE_READ),
    gauge(
        "plimsoll_topic_largest_batch_bytes",
        "The largest of the latest batches read.",
        Topic(|topic, out| out.value(topic.batches.map(|read| read.largest_batch_bytes))),
    )
    .only(ONCE_READ),
    gauge(
        "plimsoll_topic_max_batch_bytes",
        "The topic's max.message.bytes: the largest batch that brokers accept.",
        Topic(|topic, out| out.value(topic.config.as_ref().map(|config| config.max_batch_bytes))),
    ),
    gauge(
        "plimsoll_topic_open_transaction_records",
        "Records that open transactions hold back from read_committed consumers.",
        Topic(|topic, out| out.above_zero(topic.open_transaction_records)),
    )
    .only(ABOVE_ZERO),
    gauge(
        "plimsoll_partition_start_offset",
        "The partition's first retained offset.",
        Partition(|partition, out| out.value(partition.start)),
    ),
    gauge(
        "plimsoll_partition_end_offset",
        "The partition's high watermark: the offset after the last record that consumers can read.",
        Partition(|partition, out| out.value(partition.end)),
    ),
    gauge(
        "plimsoll_partition_size_bytes",
        "The size of the partition's largest replica.",
        Partition(|partition, out| out.value(partition.size_bytes)),
    ),
];

/// A topic that is only compacted has retention settings too, but Kafka does not apply them.
fn deleting(topic: &model::Topic) -> Option<&TopicConfig> {
    topic.config.as_ref().filter(|config| config.deletes)
}
