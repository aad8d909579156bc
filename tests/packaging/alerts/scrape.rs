//! The scrape follows Prometheus's conventions for names and help texts.

use std::fs::File;
use std::process::Command;

use harness::scratch_dir;
use plimsoll::config::{Detail, MetricsConfig};
use plimsoll::metrics::SnapshotStore;
use plimsoll::model::Status;
use plimsoll::telemetry::Telemetry;

use crate::fixture;

#[test]
fn promtool_finds_no_fault_in_the_scrape() {
    let store =
        SnapshotStore::new(Telemetry::new(), MetricsConfig { detail: Detail::Full, max_series: usize::MAX });
    let awkward = fixture::reader("a \"quoted\\\" name,\n} 1 \u{1f980}", 1, Status::Stopped, 61);
    store.publish(fixture::cluster("west \"2\"", vec![awkward]));
    store.publish(fixture::eventful());
    let file = scratch_dir("promtool").join("scrape");
    store.write_text(&mut File::create(&file).unwrap()).unwrap();

    let output = Command::new("promtool")
        .args(["check", "metrics"])
        .stdin(File::open(&file).unwrap())
        .output()
        .expect("promtool is missing; scripts/test installs it");

    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
