//! The type of an entry in the catalogue, and the functions that build one.

use crate::advise::audit::CountsByRule;
use crate::config::Detail;
use crate::metrics::series::SeriesWriter;
use crate::model;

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
    /// When it exists. `None` means whenever its value is known.
    pub condition: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub(in crate::metrics) struct Metric {
    pub family: Family,
    pub source: Source,
    on_every_shard: bool,
}

type Read<Subject> = fn(&Subject, &mut SeriesWriter<'_, '_>);

/// What a metric has series for, and how to read them from one such subject.
#[derive(Clone, Copy)]
pub(in crate::metrics) enum Source {
    Cluster(Read<model::Snapshot>),
    Overview(Read<model::Overview>),
    /// The audit visits every topic of every group, so its metrics share one result.
    Audit(fn(&model::Snapshot, &CountsByRule, &mut SeriesWriter<'_, '_>)),
    /// The number of series that `--max-series` has dropped.
    Dropped(Read<usize>),
    Collector(Read<model::CollectorHealth>),
    Broker(Read<model::Broker>),
    UnknownDisk(fn(model::DiskUnknown, &mut SeriesWriter<'_, '_>)),
    LogDir(Read<model::LogDir>),
    Group(Read<model::Group>),
    GroupOfCluster(fn(&model::Snapshot, &model::Group, &mut SeriesWriter<'_, '_>)),
    GroupTopic(Read<model::GroupTopic>),
    /// This and `Partition` must write at most one series for each partition, because `--max-series` relies on
    /// that for its upper bound.
    GroupPartition(fn(&model::Group, &model::GroupPartition, &mut SeriesWriter<'_, '_>)),
    Topic(Read<model::Topic>),
    Partition(Read<model::Partition>),
}

impl Source {
    /// Whether `--max-series` counts its series.
    pub fn is_limited(self) -> bool {
        matches!(self, Self::GroupPartition(_) | Self::Partition(_))
    }

    const fn labels(self) -> &'static [&'static str] {
        match self {
            Self::Cluster(_) | Self::Overview(_) | Self::Audit(_) | Self::Dropped(_) => &["kafka_cluster"],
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
pub(super) const fn gauge(name: &'static str, help: &'static str, source: Source) -> Metric {
    let detail = match source {
        Source::GroupTopic(_) | Source::Topic(_) => Detail::Topic,
        Source::GroupPartition(_) => Detail::Partition,
        Source::Partition(_) => Detail::Full,
        _ => Detail::Group,
    };
    let in_sidecar = matches!(source, Source::Collector(_) | Source::UnknownDisk(_) | Source::LogDir(_));
    let on_every_shard = !matches!(source, Source::Overview(_) | Source::Broker(_));
    let subject = source.labels();
    let family =
        Family { name, kind: "gauge", help, subject, labels: &[], detail, in_sidecar, condition: None };
    Metric { family, source, on_every_shard }
}

pub(super) const fn counter(name: &'static str, help: &'static str, source: Source) -> Metric {
    let metric = gauge(name, help, source);
    Metric { family: Family { kind: "counter", ..metric.family }, ..metric }
}

impl Metric {
    pub fn is_exported_by(&self, snapshot: &model::Snapshot) -> bool {
        (self.family.in_sidecar || snapshot.sidecar_of.is_none())
            && (self.on_every_shard || snapshot.shard.is_first())
    }

    pub(super) const fn labels(self, labels: &'static [&'static str]) -> Self {
        Self { family: Family { labels, ..self.family }, ..self }
    }

    /// For a metric that healthy subjects may lack: says in the reference when it exists.
    pub(super) const fn only(self, condition: &'static str) -> Self {
        Self { family: Family { condition: Some(condition), ..self.family }, ..self }
    }

    pub(super) const fn detail(self, detail: Detail) -> Self {
        Self { family: Family { detail, ..self.family }, ..self }
    }

    /// For the rare series that an alert is built on, so that lowering `--detail` switches off no alert.
    pub(super) const fn at_every_detail(self) -> Self {
        self.detail(Detail::Group)
    }

    /// For a count to which each shard adds its own groups' part.
    pub(super) const fn on_every_shard(self) -> Self {
        Self { on_every_shard: true, ..self }
    }

    pub(super) const fn in_sidecar(self) -> Self {
        Self { family: Family { in_sidecar: true, ..self.family }, ..self }
    }
}

pub(super) const ABOVE_ZERO: &str = "above zero";
