//! Metrics and their labels: Plimsoll's own, and those that it serves in place of other exporters.

use harness::Exporter;
use harness::simulated::{Shape, SimulatedCluster};
use plimsoll::metrics::families;

use crate::{Names, PLIMSOLL, assert_listed};

/// A line for the metric, and one for each label, so that a new label does not read as a lost metric.
fn names<'a>(metric: &str, labels: impl IntoIterator<Item = &'a str>) -> Names {
    labels.into_iter().map(|label| format!("{metric} {label}")).chain([metric.to_owned()]).collect()
}

#[test]
fn plimsolls_metrics_and_labels_are_listed() {
    let declared =
        families().flat_map(|family| names(family.name, family.subject.iter().chain(family.labels).copied()));
    assert_listed("metrics", declared.collect());
}

#[test]
fn other_exporters_metrics_and_labels_are_listed() {
    let cluster = SimulatedCluster::start(Shape::default());
    let exporter = Exporter::builder(PLIMSOLL)
        .bootstrap(&cluster.bootstrap())
        .args(["--compat", "kafka_exporter,kafka-lag-exporter"])
        .start();
    let scrape = exporter.wait_for("a poll that has read the commits and the members", |scrape| {
        scrape.has("kafka_consumergroup_lag", &[]) && scrape.has("kafka_consumergroup_members", &[])
    });
    let samples = scrape.samples.iter().filter(|sample| sample.name.starts_with("kafka_"));
    let served = samples.flat_map(|sample| names(&sample.name, sample.labels.keys().map(String::as_str)));
    assert_listed("compat_metrics", served.collect());
}
