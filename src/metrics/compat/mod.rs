//! Other exporters' metrics, with the values that those tools would give, for dashboards and alerts that were
//! built on them.
//!
//! Each tool's metrics are declared in one table, and this file writes them. `--detail` and `--max-series` do
//! not apply: queries on these metrics add partitions up, so a missing series would give a wrong sum.

mod kafka_exporter;
mod kafka_lag_exporter;
mod rows;
mod table;

use std::io;
use std::sync::Arc;

use self::rows::Row;
use self::table::{Read, Source, Table};
use super::value::Value;
use super::writer::{Label, Writer};
use crate::config::CompatConfig;
use crate::model::{Group, GroupKind, GroupTopic, Member, Partition, Snapshot};

pub(super) fn write(
    writer: &mut Writer<'_>,
    clusters: &[(Arc<Snapshot>, Arc<CompatConfig>)],
) -> io::Result<()> {
    for table in [&kafka_exporter::TABLE, &kafka_lag_exporter::TABLE] {
        let serving: Vec<_> =
            clusters.iter().filter(|(_, config)| config.names.contains(&table.name)).collect();
        if serving.is_empty() {
            continue;
        }
        // Several clusters' series must differ, whatever labels they were configured with.
        let cluster_label = table.cluster_label.or((serving.len() > 1).then_some("kafka_cluster"));
        for metric in table.metrics {
            writer.family(metric.name, "gauge", metric.help, |writer| {
                for (snapshot, config) in &serving {
                    let cluster = cluster_label.map(|name| Label::Text(name, &snapshot.cluster));
                    let configured = (config.labels.iter())
                        .filter(|(name, _)| Some(name.as_str()) != cluster_label)
                        .map(|(name, value)| Label::Text(name, value));
                    writer.within(cluster.into_iter().chain(configured), |writer| {
                        ClusterWriter { table, config, snapshot }.write(writer, metric.source);
                    });
                }
            })?;
        }
    }
    Ok(())
}

/// Writes one cluster's series under one tool's names.
struct ClusterWriter<'a> {
    table: &'a Table,
    config: &'a CompatConfig,
    snapshot: &'a Snapshot,
}

impl ClusterWriter<'_> {
    fn write(&self, writer: &mut Writer<'_>, source: Source) {
        let snapshot = self.snapshot;
        match source {
            Source::Cluster(_) | Source::BrokerInfo if !snapshot.shard.is_first() => {}
            Source::Cluster(read) => writer.sample([], read(snapshot)),
            Source::BrokerInfo => {
                for broker in &snapshot.brokers {
                    if let Some(address) = &broker.address {
                        let labels = [Label::Text("address", address), Label::Number("id", broker.id)];
                        writer.sample(labels, Value::Whole(1));
                    }
                }
            }
            Source::Topic(read) => {
                for topic in &snapshot.topics {
                    writer.sample([Label::Text("topic", &topic.name)], read(topic));
                }
            }
            // A shard does not know which partitions the other shards' groups read, so it exports all
            // partitions of its own topics (the next case).
            Source::UsedPartition(read) if snapshot.shard.is_whole() => {
                let used = self.used_partitions();
                self.write_partitions(writer, read, |topic, partition| used[topic][partition]);
            }
            Source::Partition(read) | Source::UsedPartition(read) => {
                self.write_partitions(writer, read, |_, _| true);
            }
            Source::Group(read) => {
                for group in &snapshot.groups {
                    writer.sample([self.label(group)], read(group));
                }
            }
            Source::GroupRows(read) => {
                let mut rows = Vec::new();
                for group in &snapshot.groups {
                    rows.clear();
                    group.topics.iter().for_each(|topic| self.add_rows(group, topic, &mut rows));
                    if !rows.is_empty() {
                        writer.sample([self.label(group)], read(&rows));
                    }
                }
            }
            Source::TopicRows(read) => {
                self.write_rows(writer, |writer, _, rows| writer.sample([], read(rows)))
            }
            Source::Row(read) => self.write_rows(writer, |writer, _, rows| {
                rows.iter().for_each(|row| writer.sample([Label::Partition(row.partition)], read(row)));
            }),
            Source::MemberRow(read) => self.write_rows(writer, |writer, group, rows| {
                for row in rows {
                    sample_with_owner(writer, row, group.member(row.owner), read(row));
                }
            }),
        }
    }

    /// `wanted` is given a topic's index in the snapshot, and a partition's number.
    fn write_partitions(
        &self,
        writer: &mut Writer<'_>,
        read: Read<Partition>,
        wanted: impl Fn(usize, usize) -> bool,
    ) {
        for (index, topic) in self.snapshot.topics.iter().enumerate() {
            writer.within([Label::Text("topic", &topic.name)], |writer| {
                for (partition, number) in topic.partitions.iter().zip(0..=i32::MAX) {
                    if wanted(index, number as usize) {
                        writer.sample([Label::Partition(number)], read(partition));
                    }
                }
            });
        }
    }

    /// Calls `samples` for each group and topic with rows, within the labels of both.
    fn write_rows(&self, writer: &mut Writer<'_>, samples: impl Fn(&mut Writer<'_>, &Group, &[Row])) {
        self.for_each_topic(|group, topic, rows| {
            let labels = [self.label(group), Label::Text("topic", &topic.name)];
            writer.within(labels, |writer| samples(writer, group, rows));
        });
    }

    /// Whether any group has a row on a partition, indexed by the topic's index in the snapshot and then by
    /// partition.
    fn used_partitions(&self) -> Vec<Vec<bool>> {
        let topics = &self.snapshot.topics;
        let mut used: Vec<_> = topics.iter().map(|topic| vec![false; topic.partitions.len()]).collect();
        self.for_each_topic(|_, topic, rows| {
            let Ok(index) = topics.binary_search_by(|known| known.name.cmp(&topic.name)) else { return };
            for row in rows {
                if let Some(flag) = used[index].get_mut(row.partition as usize) {
                    *flag = true;
                }
            }
        });
        used
    }

    fn for_each_topic(&self, mut visit: impl FnMut(&Group, &GroupTopic, &[Row])) {
        let mut rows = Vec::new();
        for group in &self.snapshot.groups {
            for topic in &group.topics {
                rows.clear();
                self.add_rows(group, topic, &mut rows);
                if !rows.is_empty() {
                    visit(group, topic, &rows);
                }
            }
        }
    }

    fn add_rows(&self, group: &Group, topic: &GroupTopic, rows: &mut Vec<Row>) {
        // A share group has a start offset instead of a commit, and the end minus that is not its lag.
        if group.kind != GroupKind::Share {
            (self.table.rows)(self.config, group, topic, self.snapshot.partitions_of(&topic.name), rows);
        }
    }

    fn label<'g>(&self, group: &'g Group) -> Label<'g> {
        Label::Text(self.table.group_label, &group.name)
    }
}

fn sample_with_owner(writer: &mut Writer<'_>, row: &Row, owner: Option<&Member>, value: Option<Value>) {
    // Brokers write an address as Java does, after a slash, and kafka-lag-exporter passed that on.
    let host = owner.map(|member| ["/", &member.client_host].concat());
    let labels = [
        Label::Partition(row.partition),
        Label::Text("member_host", host.as_deref().unwrap_or("unknown")),
        Label::Text("consumer_id", owner.map_or("unknown", |member| &member.id)),
        Label::Text("client_id", owner.map_or("unknown", |member| &member.client_id)),
    ];
    writer.sample(labels, value);
}
