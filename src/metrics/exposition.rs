//! Walks snapshots for the catalogue: one pass for each metric, because the format wants all the series
//! of a family together, whichever cluster they are from.

use std::io;
use std::sync::Arc;

use super::catalogue::{self, Metric, Source};
use super::compat;
use super::limit::KeptSeries;
use super::value::IntoValue;
use super::writer::{Label, Writer};
use crate::config::{CompatConfig, Detail};
use crate::model::{BrokerId, Group, Labels, Snapshot, Topic};

/// All that one page shows of Kafka.
#[derive(Debug)]
pub(super) struct Exposition {
    pub(super) detail: Detail,
    /// `None` for a cluster that is served only under other exporters' names.
    pub(super) clusters: Vec<(Arc<Snapshot>, Option<KeptSeries>)>,
    /// Those that are served under such names.
    pub(super) compat: Vec<(Arc<Snapshot>, Arc<CompatConfig>)>,
}

impl Exposition {
    pub(super) fn write(&self, out: &mut dyn io::Write) -> io::Result<()> {
        let mut writer = Writer::new(out);
        for metric in catalogue::metrics(self.detail) {
            writer.family(metric.name, metric.kind, metric.help, |writer| {
                for (snapshot, kept) in &self.clusters {
                    if metric.is_exported_by(snapshot) {
                        let cluster = Label::Text("kafka_cluster", &snapshot.cluster);
                        writer.within(cluster, |writer| match kept {
                            Some(kept) => write_cluster(writer, metric, snapshot, kept),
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

/// The other exporters have no way to say that they are blind, so that much of ours is always served.
fn write_health(writer: &mut Writer<'_>, metric: &Metric, snapshot: &Snapshot) {
    const HEALTH_METRICS: [&str; 5] = [
        "plimsoll_up",
        "plimsoll_exporter_info",
        "plimsoll_shards",
        "plimsoll_poll_interval_seconds",
        "plimsoll_last_poll_timestamp_seconds",
    ];
    if matches!(metric.source, Source::Collector(_)) || HEALTH_METRICS.contains(&metric.name) {
        write_cluster(writer, metric, snapshot, &KeptSeries::default());
    }
}

fn write_cluster(writer: &mut Writer<'_>, metric: &Metric, snapshot: &Snapshot, kept: &KeptSeries) {
    let is_watched = |broker: BrokerId| snapshot.sidecar_of.is_none_or(|watched| watched == broker);
    match metric.source {
        Source::Cluster(read) => read(snapshot, &mut SeriesWriter::new(writer, metric, None)),
        Source::Overview(read) => {
            if let Some(overview) = &snapshot.overview {
                read(overview, &mut SeriesWriter::new(writer, metric, None));
            }
        }
        Source::Limit(read) => read(kept, &mut SeriesWriter::new(writer, metric, None)),
        Source::Collector(read) => {
            for health in &snapshot.collectors {
                let label = Label::Text("collector", health.collector.as_str());
                read(health, &mut SeriesWriter::new(writer, metric, Some(label)));
            }
        }
        Source::Broker(read) => {
            for broker in snapshot.brokers.iter().filter(|broker| is_watched(broker.id)) {
                read(
                    broker,
                    &mut SeriesWriter::new(writer, metric, Some(Label::Number("broker", broker.id))),
                );
            }
        }
        Source::UnknownDisk(read) => {
            for &(broker, why) in snapshot.disks.unknown.iter().filter(|(broker, _)| is_watched(*broker)) {
                read(why, &mut SeriesWriter::new(writer, metric, Some(Label::Number("broker", broker))));
            }
        }
        Source::LogDir(read) => {
            for dir in snapshot.disks.log_dirs.iter().filter(|dir| is_watched(dir.broker)) {
                writer.within(Label::Number("broker", dir.broker), |writer| {
                    read(dir, &mut SeriesWriter::new(writer, metric, Some(Label::Text("dir", &dir.path))));
                });
            }
        }
        Source::Group(read) => {
            for group in &snapshot.groups {
                read(group, &mut SeriesWriter::new(writer, metric, Some(Label::Text("group", &group.name))));
            }
        }
        Source::GroupOfCluster(read) => {
            for group in &snapshot.groups {
                let label = Label::Text("group", &group.name);
                read(snapshot, group, &mut SeriesWriter::new(writer, metric, Some(label)));
            }
        }
        Source::GroupTopic(read) => {
            for group in &snapshot.groups {
                writer.within(Label::Text("group", &group.name), |writer| {
                    for topic in &group.topics {
                        let label = Label::Text("topic", &topic.name);
                        read(topic, &mut SeriesWriter::new(writer, metric, Some(label)));
                    }
                });
            }
        }
        Source::GroupPartition(read) => {
            for group in kept.groups(snapshot) {
                writer.within(Label::Text("group", &group.name), |writer| {
                    for topic in &group.topics {
                        writer.within(Label::Text("topic", &topic.name), |writer| {
                            for partition in topic.partitions.iter() {
                                let label = Label::Partition(partition.partition);
                                read(group, partition, &mut SeriesWriter::new(writer, metric, Some(label)));
                            }
                        });
                    }
                });
            }
        }
        Source::Topic(read) => {
            for topic in &snapshot.topics {
                read(topic, &mut SeriesWriter::new(writer, metric, Some(Label::Text("topic", &topic.name))));
            }
        }
        Source::Partition(read) => {
            for topic in kept.topics(snapshot) {
                writer.within(Label::Text("topic", &topic.name), |writer| {
                    for (partition, number) in topic.partitions.iter().zip(0..=i32::MAX) {
                        read(
                            partition,
                            &mut SeriesWriter::new(writer, metric, Some(Label::Partition(number))),
                        );
                    }
                });
            }
        }
    }
}

/// How many series with a `partition` label these metrics give the group.
pub(super) fn count_group(metrics: &[&Metric], group: &Group) -> usize {
    let mut series = SeriesWriter::counting();
    for metric in metrics {
        if let Source::GroupPartition(read) = metric.source {
            let partitions = group.topics.iter().flat_map(|topic| topic.partitions.iter());
            partitions.for_each(|partition| read(group, partition, &mut series));
        }
    }
    series.count
}

/// How many series with a `partition` label these metrics give the topic.
pub(super) fn count_topic(metrics: &[&Metric], topic: &Topic) -> usize {
    let mut series = SeriesWriter::counting();
    for metric in metrics {
        if let Source::Partition(read) = metric.source {
            topic.partitions.iter().for_each(|partition| read(partition, &mut series));
        }
    }
    series.count
}

/// Where an entry of the catalogue puts what it has read about one subject.
pub(super) struct SeriesWriter<'a, 'w> {
    /// `None` when series are only counted.
    writer: Option<&'a mut Writer<'w>>,
    /// Written only with a sample, because many metrics have none for most subjects.
    subject: Option<Label<'a>>,
    label_names: &'static [&'static str],
    count: usize,
}

impl<'a, 'w> SeriesWriter<'a, 'w> {
    fn new(writer: &'a mut Writer<'w>, metric: &Metric, subject: Option<Label<'a>>) -> Self {
        Self { writer: Some(writer), subject, label_names: metric.labels, count: 0 }
    }

    fn counting() -> Self {
        Self { writer: None, subject: None, label_names: &[], count: 0 }
    }

    /// One series, if the figure is known.
    #[inline]
    pub(super) fn value(&mut self, value: impl IntoValue) {
        self.add([], value);
    }

    /// One series, unless the count is zero or the flag is false.
    pub(super) fn above_zero(&mut self, count: impl Into<u64>) {
        self.value(Some(count.into()).filter(|&count| count > 0));
    }

    /// One series, with values for the metric's own labels in the order in which it declares them.
    pub(super) fn labelled<const N: usize>(&mut self, values: [&str; N], value: impl IntoValue) {
        self.add(self.declared_labels(values), value);
    }

    /// A series that is 1, and says what it has to say in its labels. `None` gives no series.
    pub(super) fn info<const N: usize>(&mut self, values: Option<[&str; N]>) {
        if let Some(values) = values {
            self.labelled(values, true);
        }
    }

    /// An info series that also carries the user's labels, whose names the configuration has checked.
    pub(super) fn info_with_user_labels<const N: usize>(&mut self, values: [&str; N], labels: &Labels) {
        self.labelled_with_user_labels(values, labels, true);
    }

    pub(super) fn labelled_with_user_labels<const N: usize>(
        &mut self,
        values: [&str; N],
        labels: &Labels,
        value: impl IntoValue,
    ) {
        let user_labels = labels.iter().map(|(name, value)| Label::Text(name, value));
        self.add(self.declared_labels(values).chain(user_labels), value);
    }

    fn declared_labels<'v, const N: usize>(
        &self,
        values: [&'v str; N],
    ) -> impl Iterator<Item = Label<'v>> + use<'v, N> {
        debug_assert!(self.writer.is_none() || self.label_names.len() == N);
        self.label_names.iter().zip(values).map(|(name, value)| Label::Text(name, value))
    }

    #[inline]
    fn add<'l>(&mut self, labels: impl IntoIterator<Item = Label<'l>>, value: impl IntoValue)
    where
        'a: 'l,
    {
        let Some(value) = value.value() else { return };
        self.count += 1;
        if let Some(writer) = &mut self.writer {
            let subject: Option<Label<'l>> = self.subject;
            writer.sample(subject.into_iter().chain(labels), value);
        }
    }
}
