//! Writes snapshots in the Prometheus text format.
//!
//! The format wants all series of a family together, whichever cluster they are from, so the snapshots are
//! walked once for each metric of the catalogue.

use std::cell::OnceCell;
use std::io;
use std::sync::Arc;

use super::catalogue::{self, Metric, Source};
use super::compat;
use super::limit::KeptSeries;
use super::series::SeriesWriter;
use super::writer::{Label, Writer};
use crate::advise::audit::{Audit, CountsByRule};
use crate::config::{CompatConfig, MetricsConfig};
use crate::model::Snapshot;

/// Everything that one scrape says about Kafka: the snapshots, and which of their series to write.
#[derive(Debug, Default)]
pub(super) struct Exposition {
    pub(super) config: MetricsConfig,
    /// `None` for a cluster that is served only under other exporters' names.
    pub(super) clusters: Vec<(Arc<Snapshot>, Option<KeptSeries>)>,
    /// The clusters that are served under other exporters' names, with or without Plimsoll's own.
    pub(super) compat: Vec<(Arc<Snapshot>, Arc<CompatConfig>)>,
}

impl Exposition {
    /// Returns the number of bytes written.
    pub(super) fn write(&self, out: &mut dyn io::Write) -> io::Result<u64> {
        let mut writer = Writer::new(out);
        let audits = vec![OnceCell::new(); self.clusters.len()];
        for metric in catalogue::metrics(self.config.detail) {
            writer.family(metric.family.name, metric.family.kind, metric.family.help, |writer| {
                for ((snapshot, kept), audit) in self.clusters.iter().zip(&audits) {
                    if metric.is_exported_by(snapshot) {
                        let cluster = Label::Text("kafka_cluster", &snapshot.cluster);
                        writer.within([cluster], |writer| match kept {
                            Some(kept) => write_cluster(writer, metric, snapshot, kept, audit),
                            None => write_health(writer, metric, snapshot),
                        });
                    }
                }
            })?;
        }
        compat::write(&mut writer, &self.compat)?;
        writer.finish()
    }
}

/// The other exporters have no metric for a failed poll, so Plimsoll's health metrics are served even with
/// `--compat.only`.
fn write_health(writer: &mut Writer<'_>, metric: &Metric, snapshot: &Snapshot) {
    const HEALTH_METRICS: [&str; 5] = [
        "plimsoll_up",
        "plimsoll_exporter_info",
        "plimsoll_shards",
        "plimsoll_poll_interval_seconds",
        "plimsoll_last_poll_timestamp_seconds",
    ];
    if matches!(metric.source, Source::Collector(_)) || HEALTH_METRICS.contains(&metric.family.name) {
        write_cluster(writer, metric, snapshot, &KeptSeries::default(), &OnceCell::new());
    }
}

fn write_cluster(
    writer: &mut Writer<'_>,
    metric: &Metric,
    snapshot: &Snapshot,
    kept: &KeptSeries,
    audit: &OnceCell<CountsByRule>,
) {
    let labels = metric.family.labels;
    let mut out = SeriesWriter::new(writer, labels);
    match metric.source {
        Source::Cluster(read) => read(snapshot, &mut out),
        Source::Overview(read) => snapshot.overview.iter().for_each(|overview| read(overview, &mut out)),
        Source::Audit(read) => {
            read(snapshot, audit.get_or_init(|| Audit::of(snapshot).counts_by_rule()), &mut out)
        }
        Source::Dropped(read) => read(&kept.series_dropped, &mut out),
        Source::Collector(read) => {
            for health in &snapshot.collectors {
                read(health, out.about(Label::Text("collector", health.collector.as_str())));
            }
        }
        Source::Broker(read) => {
            for broker in snapshot.brokers.iter().filter(|broker| snapshot.watches(broker.id)) {
                read(broker, out.about(Label::Number("broker", broker.id)));
            }
        }
        Source::UnknownDisk(read) => {
            for &(broker, why) in snapshot.disks.unknown.iter().filter(|(id, _)| snapshot.watches(*id)) {
                read(why, out.about(Label::Number("broker", broker)));
            }
        }
        Source::LogDir(read) => {
            for dir in snapshot.disks.log_dirs.iter().filter(|dir| snapshot.watches(dir.broker)) {
                writer.within([Label::Number("broker", dir.broker)], |writer| {
                    read(dir, SeriesWriter::new(writer, labels).about(Label::Text("dir", &dir.path)));
                });
            }
        }
        Source::Group(read) => {
            for group in &snapshot.groups {
                read(group, out.about(Label::Text("group", &group.name)));
            }
        }
        Source::GroupOfCluster(read) => {
            for group in &snapshot.groups {
                read(snapshot, group, out.about(Label::Text("group", &group.name)));
            }
        }
        Source::GroupTopic(read) => {
            for group in &snapshot.groups {
                writer.within([Label::Text("group", &group.name)], |writer| {
                    let mut out = SeriesWriter::new(writer, labels);
                    for topic in &group.topics {
                        read(topic, out.about(Label::Text("topic", &topic.name)));
                    }
                });
            }
        }
        Source::GroupPartition(read) => {
            for group in kept.groups(snapshot) {
                writer.within([Label::Text("group", &group.name)], |writer| {
                    for topic in &group.topics {
                        writer.within([Label::Text("topic", &topic.name)], |writer| {
                            let mut out = SeriesWriter::new(writer, labels);
                            for partition in topic.partitions.iter() {
                                read(group, partition, out.about(Label::Partition(partition.partition)));
                            }
                        });
                    }
                });
            }
        }
        Source::Topic(read) => {
            for topic in &snapshot.topics {
                read(topic, out.about(Label::Text("topic", &topic.name)));
            }
        }
        Source::Partition(read) => {
            for topic in kept.topics(snapshot) {
                writer.within([Label::Text("topic", &topic.name)], |writer| {
                    let mut out = SeriesWriter::new(writer, labels);
                    for (partition, number) in topic.partitions.iter().zip(0..=i32::MAX) {
                        read(partition, out.about(Label::Partition(number)));
                    }
                });
            }
        }
    }
}
