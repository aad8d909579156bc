//! Every metric, declared once: its name, its help, when it exists and how it is read from a snapshot.
//!
//! To add one, add an entry to the file of its subject. The scrape, the series limit, the reference in
//! `docs/metrics.md` and the checks of rules and dashboards all follow from the entries.

mod cluster;
mod disk;
mod group;
mod metric;
mod offsets;
mod paging;
mod pipeline;
mod topic;

pub use self::metric::Family;
pub(super) use self::metric::{Metric, Source};
use crate::config::Detail;
use crate::telemetry;

const TABLES: [&[Metric]; 7] = [
    cluster::METRICS,
    group::METRICS,
    offsets::METRICS,
    paging::METRICS,
    topic::METRICS,
    pipeline::METRICS,
    disk::METRICS,
];

/// The metrics that exist at a level of detail, in the order in which they are written.
pub(super) fn metrics(detail: Detail) -> impl Iterator<Item = &'static Metric> {
    TABLES.into_iter().flatten().filter(move |metric| metric.family.detail <= detail)
}

/// Every metric of Plimsoll's, except the standard `process_*` ones.
pub fn families() -> impl Iterator<Item = Family> {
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
    metrics(Detail::Full).map(|metric| metric.family).chain(of_exporter)
}
