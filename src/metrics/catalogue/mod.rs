//! Every metric, declared once: its name, its help, when it exists and how it is read from a snapshot.
//!
//! To add one, add an entry to the file of its subject. The scrape, the series limit, the reference in
//! `docs/metrics.md` and the checks of rules and dashboards all follow from the entries.

mod cluster;
mod disk;
mod group;
mod metric;
mod paging;
mod topic;

pub(super) use self::metric::{Metric, Source};
use crate::config::Detail;
use crate::telemetry;

const TABLES: [&[Metric]; 5] =
    [cluster::METRICS, group::METRICS, paging::METRICS, topic::METRICS, disk::METRICS];

/// The metrics that exist at a level of detail, in the order in which they are written.
pub(super) fn metrics(detail: Detail) -> impl Iterator<Item = &'static Metric> {
    TABLES.into_iter().flatten().filter(move |metric| metric.detail <= detail)
}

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

/// Every metric of Plimsoll's, except the standard `process_*` ones.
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
