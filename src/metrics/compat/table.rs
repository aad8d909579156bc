//! The types in which another exporter's metrics are declared.

use super::rows::Row;
use crate::config::{CompatConfig, NameSet};
use crate::metrics::value::Value;
use crate::model::{Group, GroupTopic, Partition, Snapshot, Topic};

pub(super) struct Table {
    pub name: NameSet,
    /// `None` for a tool that watches one cluster, and so never names it.
    pub cluster_label: Option<&'static str>,
    pub group_label: &'static str,
    /// Adds the partitions of one topic that the tool reports for a group.
    pub rows: fn(&CompatConfig, &Group, &GroupTopic, &[Partition], &mut Vec<Row>),
    pub metrics: &'static [Metric],
}

pub(super) struct Metric {
    pub name: &'static str,
    pub help: &'static str,
    pub source: Source,
}

pub(super) const fn gauge(name: &'static str, help: &'static str, source: Source) -> Metric {
    Metric { name, help, source }
}

/// `None` gives no series.
pub(super) type Read<Subject> = fn(&Subject) -> Option<Value>;

/// What a metric has a series for.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Cluster(Read<Snapshot>),
    /// A 1 for each broker, with its `id` and `address`.
    BrokerInfo,
    Topic(Read<Topic>),
    Partition(Read<Partition>),
    /// The partitions on which some group has a row.
    UsedPartition(Read<Partition>),
    Group(Read<Group>),
    /// One series for each group that has rows, computed from all of them.
    GroupRows(Read<[Row]>),
    /// One series for each group and topic, computed from the rows on that topic.
    TopicRows(Read<[Row]>),
    Row(Read<Row>),
    /// Like `Row`, with labels that name the member that owns the partition.
    MemberRow(Read<Row>),
}
