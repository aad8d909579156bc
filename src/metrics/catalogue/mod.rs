//! Every metric, declared once: its name, its help, when it exists and how it is read from a snapshot.
//!
//! To add one, add an entry to the file of its subject. The page, the series limit, the reference in
//! `docs/metrics.md` and the checks of rules and dashboards all follow from the entries.

mod cluster;
mod disk;
mod group;
mod paging;
mod topic;

use super::exposition::SeriesWriter;
use super::limit::KeptSeries;
use crate::config::Detail;
use crate::{model, telemetry};

const TABLES: [&[Metric]; 5] =
    [cluster::METRICS, group::METRICS, paging::METRICS, topic::METRICS, disk::METRICS];

/// The metrics that exist at a level of detail, in the order of the page.
pub(super) fn metrics(detail: Detail) -> impl Iterator<Item = &'static Metric> {
    TABLES.into_iter().flatten().filter(move |metric| metric.detail <= detail)
}

#[derive(Clone, Copy)]
pub(super) struct Metric {
    pub(super) name: &'static str,
    pub(super) kind: &'static str,
    pub(super) help: &'static str,
    pub(super) source: Source,
    /// Those that it has beyond its subject's.
    pub(super) labels: &'static [&'static str],
    in_sidecar: bool,
    on_every_shard: bool,
    detail: Detail,
    condition: Option<&'static str>,
}

type Read<Subject> = fn(&Subject, &mut SeriesWriter<'_, '_>);

/// What a metric has series for, and how to read them from one such subject.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Cluster(Read<model::Snapshot>),
    Overview(Read<model::Overview>),
    Limit(Read<KeptSeries>),
    Collector(Read<model::CollectorHealth>),
    Broker(Read<model::Broker>),
    UnknownDisk(fn(model::DiskUnknown, &mut SeriesWriter<'_, '_>)),
    LogDir(Read<model::LogDir>),
    Group(Read<model::Group>),
    GroupOfCluster(fn(&model::Snapshot, &model::Group, &mut SeriesWriter<'_, '_>)),
    GroupTopic(Read<model::GroupTopic>),
    /// At most one series for each partition, here and in `Partition`: the limit counts on it.
    GroupPartition(fn(&model::Group, &model::GroupPartition, &mut SeriesWriter<'_, '_>)),
    Topic(Read<model::Topic>),
    Partition(Read<model::Partition>),
}

impl Source {
    /// Whether `--max-series` counts its series.
    pub(super) fn is_limited(self) -> bool {
        matches!(self, Self::GroupPartition(_) | Self::Partition(_))
    }

    fn labels(self) -> &'static [&'static str] {
        match self {
            Self::Cluster(_) | Self::Overview(_) | Self::Limit(_) => &["kafka_cluster"],
            Self::Collector(_) => &["kafka_cluster", "collector"],
            Self::Broker(_) | Self::UnknownDisk(_) => &["kafka_cluster", "broker"],
            Self::LogDir(_) => &["kafka_cluster", "broker", "dir"],
            Self::Group(_) | Self::GroupOfCluster(_) => &["kafka_cluster", "group"],
            Self::GroupTopic(_) => &["kafka_cluster", "group", "topic"],
            Self::GroupPartition(_) => &["kafka_cluster", "group", "topic", "partition"],
            Self::Topic(_) => &["kafka_cluster", "topic"],
            Self::Partition(_) => &["kafka_cluster", "topic", "partition"],
        }
    }
}

/// The subject decides from which level of detail a metric exists, and whether a sidecar has it.
const fn gauge(name: &'static str, help: &'static str, source: Source) -> Metric {
    let detail = match source {
        Source::GroupTopic(_) | Source::Topic(_) => Detail::Topic,
        Source::GroupPartition(_) => Detail::Partition,
        Source::Partition(_) => Detail::Full,
        _ => Detail::Group,
    };
    let in_sidecar = matches!(source, Source::Collector(_) | Source::UnknownDisk(_) | Source::LogDir(_));
    let on_every_shard = !matches!(source, Source::Overview(_) | Source::Broker(_));
    Metric {
        name,
        kind: "gauge",
        help,
        source,
        labels: &[],
        in_sidecar,
        on_every_shard,
        detail,
        condition: None,
    }
}

const fn counter(name: &'static str, help: &'static str, source: Source) -> Metric {
    Metric { kind: "counter", ..gauge(name, help, source) }
}

impl Metric {
    pub(super) fn is_exported_by(&self, snapshot: &model::Snapshot) -> bool {
        (self.in_sidecar || snapshot.sidecar_of.is_none())
            && (self.on_every_shard || snapshot.shard.is_first())
    }

    const fn labels(self, labels: &'static [&'static str]) -> Self {
        Self { labels, ..self }
    }

    /// Says, for the reference, when a series exists that healthy subjects may well lack.
    const fn only(self, condition: &'static str) -> Self {
        Self { condition: Some(condition), ..self }
    }

    const fn detail(self, detail: Detail) -> Self {
        Self { detail, ..self }
    }

    /// For the rare series that an alert is built on, so that lowering `--detail` switches off no alert.
    const fn at_every_detail(self) -> Self {
        self.detail(Detail::Group)
    }

    /// For a count to which each shard adds its own groups' part.
    const fn on_every_shard(self) -> Self {
        Self { on_every_shard: true, ..self }
    }

    const fn in_sidecar(self) -> Self {
        Self { in_sidecar: true, ..self }
    }
}

const ABOVE_ZERO: &str = "above zero";

/// A metric as its users see it.
#[derive(Clone, Copy, Debug)]
pub struct Family {
    pub name: &'static str,
    /// The word on its `# TYPE` line.
    pub kind: &'static str,
    pub help: &'static str,
    /// The labels that say what a series is about.
    pub subject: &'static [&'static str],
    /// The rest of its labels, apart from any that the user configures.
    pub labels: &'static [&'static str],
    /// The lowest level at which it exists.
    pub detail: Detail,
    pub in_sidecar: bool,
    /// When it exists, if not whenever its figure is known.
    pub condition: Option<&'static str>,
}

/// Everything that the page can hold, except the standard `process_*` series.
pub fn families() -> impl Iterator<Item = Family> {
    let of_kafka = metrics(Detail::Full).map(|metric| Family {
        name: metric.name,
        kind: metric.kind,
        help: metric.help,
        subject: metric.source.labels(),
        labels: metric.labels,
        detail: metric.detail,
        in_sidecar: metric.in_sidecar,
        condition: metric.condition,
    });
    let of_exporter = telemetry::FAMILIES.iter().map(|family| Family {
        name: family.name,
        kind: family.kind,
        help: family.help,
        subject: &[],
        labels: family.labels,
        detail: Detail::Group,
        in_sidecar: !family.is_probe_metric(),
        condition: family.is_probe_metric().then_some("with `--probe`"),
    });
    of_kafka.chain(of_exporter)
}
