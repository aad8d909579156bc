//! The metrics of danielqsj/kafka_exporter.

use super::rows::{self, Row};
use super::table::{Metric, Source, Table, gauge};
use crate::config::{CompatConfig, NameSet};
use crate::metrics::value::{IntoValue, Value};
use crate::model::{Group, GroupTopic, Partition};

/// kafka_exporter reports this as both the offset and the lag of a partition without a commit.
const NO_COMMIT: i64 = -1;

pub(super) const TABLE: Table = Table {
    name: NameSet::KafkaExporter,
    cluster_label: None,
    group_label: "consumergroup",
    rows: add_rows,
    metrics: METRICS,
};

const METRICS: &[Metric] = &[
    gauge(
        "kafka_brokers",
        "Brokers that the cluster's metadata lists.",
        Source::Cluster(|cluster| cluster.overview.as_ref()?.brokers.value()),
    ),
    gauge("kafka_broker_info", "Always 1; the labels hold a broker's id and address.", Source::BrokerInfo),
    gauge(
        "kafka_topic_partitions",
        "How many partitions the topic has.",
        Source::Topic(|topic| Some(topic.partitions.len()).filter(|&count| count > 0).value()),
    ),
    gauge(
        "kafka_topic_partition_current_offset",
        "The partition's high watermark.",
        Source::Partition(|partition| rows::end(partition).value()),
    ),
    gauge(
        "kafka_topic_partition_oldest_offset",
        "The offset at which the partition's log starts.",
        Source::Partition(|partition| rows::start(partition).value()),
    ),
    gauge(
        "kafka_topic_partition_leader",
        "The id of the broker that leads the partition; absent while none does.",
        Source::Partition(|partition| partition.leader.map(i64::from).value()),
    ),
    gauge(
        "kafka_topic_partition_replicas",
        "Replicas that are assigned to the partition.",
        Source::Partition(|partition| partition.replicas.len().value()),
    ),
    gauge(
        "kafka_topic_partition_in_sync_replica",
        "Replicas of the partition that are in sync.",
        Source::Partition(|partition| partition.in_sync.len().value()),
    ),
    gauge(
        "kafka_topic_partition_leader_is_preferred",
        "1 if the partition's first replica leads it, otherwise 0.",
        Source::Partition(|partition| {
            partition.leader.is_some_and(|leader| partition.replicas.first() == Some(&leader)).value()
        }),
    ),
    gauge(
        "kafka_topic_partition_under_replicated_partition",
        "1 if any of the partition's replicas is out of sync, otherwise 0.",
        Source::Partition(|partition| (partition.in_sync.len() < partition.replicas.len()).value()),
    ),
    gauge(
        "kafka_consumergroup_members",
        "How many members the group has.",
        Source::Group(|group| group.membership.as_ref()?.members.len().value()),
    ),
    gauge(
        "kafka_consumergroup_current_offset",
        "The group's committed offset, or -1 without one.",
        Source::Row(|row| Some(Value::Signed(offset(row)))),
    ),
    gauge(
        "kafka_consumergroup_current_offset_sum",
        "The sum of the group's offsets on the topic, with -1 for each partition without a commit.",
        Source::TopicRows(|all| Some(Value::Signed(rows::sum(all.iter().map(offset))))),
    ),
    gauge(
        "kafka_consumergroup_lag",
        "The high watermark minus the group's commit, which can be negative, or -1 without a commit.",
        Source::Row(|row| row.end.map(|_| Value::Signed(row.lag().unwrap_or(NO_COMMIT)))),
    ),
    gauge(
        "kafka_consumergroup_lag_sum",
        "The sum of the group's lag on those partitions of the topic that have a commit.",
        Source::TopicRows(|all| Some(Value::Signed(rows::sum(all.iter().filter_map(Row::lag))))),
    ),
];

fn offset(row: &Row) -> i64 {
    row.commit.unwrap_or(NO_COMMIT)
}

/// A topic is reported only if one of its rows has a commit.
fn add_rows(config: &CompatConfig, group: &Group, topic: &GroupTopic, log: &[Partition], out: &mut Vec<Row>) {
    let first = out.len();
    if config.assigned_only {
        out.extend(rows::assigned(group, topic, log));
    } else {
        out.extend(rows::all(topic, log).filter(|row| row.end.is_some()));
    }
    if out[first..].iter().all(|row| row.commit.is_none()) {
        out.truncate(first);
    }
}
