//! Pipelines that break while every group is healthy: real producers, a real Connect worker and a real MirrorMaker.

mod connect;
mod mirror;
mod topics;

use harness::{Exporter, ExporterBuilder, Kafka, Version, wait_for};
use serde_json::Value;

fn kafka() -> &'static Kafka {
    Kafka::shared(Version::LATEST)
}

fn exporter() -> ExporterBuilder {
    Exporter::builder(env!("CARGO_BIN_EXE_plimsoll")).args([
        "--poll-interval",
        "250ms",
        "--trend-window",
        "3s",
    ])
}

#[track_caller]
fn wait_for_finding(exporter: &Exporter, is_wanted: impl Fn(&Value) -> bool) -> Value {
    wait_for("a finding", || {
        let findings = exporter.get("/api/v1/findings").json();
        let found = findings["items"].as_array().unwrap().iter().find(|finding| is_wanted(finding));
        found.cloned().ok_or_else(|| findings.to_string())
    })
}
