//! The metrics of seglo/kafka-lag-exporter.

use std::time::Duration;

use super::rows::{self, Row};
use super::table::{Metric, Source, Table, gauge};
use crate::config::{NameSet, Scope};
use crate::metrics::value::{IntoValue, Value};
use crate::model::Snapshot;

pub(super) const TABLE: Table = Table {
    name: NameSet::KafkaLagExporter,
    cluster_label: Some("cluster_name"),
    group_label: "group",
    rows: |_, group, topic, log, out| {
        out.extend(
            rows::assigned(group, topic, log).filter(|row| row.end.is_some()).map(without_negative_commit),
        )
    },
    metrics: METRICS,
};

const METRICS: &[Metric] = &[
    gauge(
        "kafka_partition_latest_offset",
        "The high watermark of a partition that some group reads.",
        Source::UsedPartition(|partition| rows::end(partition).value()),
    ),
    gauge(
        "kafka_partition_earliest_offset",
        "Where the log of a partition that some group reads starts.",
        Source::UsedPartition(|partition| rows::start(partition).value()),
    ),
    gauge(
        "kafka_consumergroup_group_offset",
        "The group's committed offset, or NaN without one.",
        Source::MemberRow(|row| or_nan(row.commit)),
    ),
    gauge(
        "kafka_consumergroup_group_lag",
        "The high watermark minus the group's commit, at least 0, or NaN without a commit.",
        Source::MemberRow(|row| or_nan(lag(row))),
    ),
    gauge(
        "kafka_consumergroup_group_lag_seconds",
        "The age of the group's first unread record; 0 without lag, and NaN without a commit or an age.",
        Source::MemberRow(|row| or_nan(row.age)),
    ),
    gauge(
        "kafka_consumergroup_group_max_lag",
        "The group's largest lag on a partition, or NaN if it has no commit.",
        Source::GroupRows(|all| or_nan(all.iter().filter_map(lag).max())),
    ),
    gauge(
        "kafka_consumergroup_group_max_lag_seconds",
        "The age of the group's oldest unread record, or NaN if none of its partitions has an age.",
        Source::GroupRows(|all| or_nan(all.iter().filter_map(|row| row.age).max())),
    ),
    gauge(
        "kafka_consumergroup_group_sum_lag",
        "The sum of the group's lag on partitions with a commit.",
        Source::GroupRows(total_lag),
    ),
    gauge(
        "kafka_consumergroup_group_topic_sum_lag",
        "The sum of the group's lag on those partitions of the topic that have a commit.",
        Source::TopicRows(total_lag),
    ),
    gauge(
        "kafka_consumergroup_poll_time_ms",
        "How long it took to read the groups, the offsets and the ages, in milliseconds.",
        Source::Cluster(poll_time),
    ),
];

/// Java's admin client, which that exporter uses, takes any negative offset for no commit.
fn without_negative_commit(row: Row) -> Row {
    if row.commit.is_some_and(i64::is_negative) { Row { commit: None, age: None, ..row } } else { row }
}

fn or_nan(value: impl IntoValue) -> Option<Value> {
    value.value().or(Some(Value::NotANumber))
}

fn lag(row: &Row) -> Option<i64> {
    row.lag().map(|lag| lag.max(0))
}

fn total_lag(all: &[Row]) -> Option<Value> {
    rows::sum(all.iter().filter_map(lag)).value()
}

fn poll_time(cluster: &Snapshot) -> Option<Value> {
    let needed = cluster.collectors.iter().filter(|health| Scope::Ages.covers(health.collector));
    let took: Duration = needed.map(|health| health.duration).sum();
    u64::try_from(took.as_millis()).ok().filter(|_| cluster.up).value()
}
