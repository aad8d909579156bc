//! Runs what `scripts/release` has built into `RELEASE_DIR`, against a real broker.

mod archive;
mod chart;
mod image;
mod pod;
mod podman;

// These two belong to other suites, which use the rest of them.
#[allow(unused)]
#[path = "../broker/logins/lab/mod.rs"]
mod lab;
#[allow(unused)]
#[path = "../packaging/tools.rs"]
mod tools;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use harness::{Page, Process, Records, free_port, http_get, output_of, wait_for};
use serde_json::Value;

use crate::lab::LAB;
use crate::tools::{items, read, text, tool};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The lag of the group `checkout` on the lab's broker.
static LAG: LazyLock<f64> = LazyLock::new(|| {
    LAB.kafka.create_topic("orders", 1);
    LAB.kafka.produce(10, Records::to("orders"));
    LAB.kafka.commit("checkout", "orders", 0, 3);
    7.0
});

/// The file whose name has this after the version.
fn released(suffix: &str) -> PathBuf {
    let dir = std::env::var_os("RELEASE_DIR").expect("scripts/release runs this suite, and sets RELEASE_DIR");
    let path = Path::new(&dir).join(format!("plimsoll-{VERSION}{suffix}"));
    assert!(path.exists(), "{} has not been built", path.display());
    path
}

fn free_address() -> String {
    format!("127.0.0.1:{}", free_port())
}

/// The address of a listener, once the broker has `LAG`.
fn broker(listener: &str) -> String {
    LazyLock::force(&LAG);
    lab::listener(listener)
}

#[track_caller]
fn wait_for_value(process: &Process, address: &str, metric: &str, value: f64) -> Page {
    wait_for(metric, || {
        let reply = http_get(&format!("http://{address}/metrics"), &[]).map_err(|_| process.log_tail())?;
        let page = Page::parse(reply.text());
        let has_value = page.all(metric, &[]).iter().any(|sample| sample.value == value);
        if has_value { Ok(page) } else { Err(process.log_tail()) }
    })
}

/// `doctor` logs in with Plimsoll's own client, and then with librdkafka.
#[track_caller]
fn assert_both_clients_connect(doctor: &mut Command) {
    let report = output_of(doctor);
    assert!(report.lines().any(|line| line.starts_with("ok") && line.contains("librdkafka")), "{report}");
}

/// The names of the components that have a version, once the file has passed CycloneDX's schema.
fn components_in(sbom: &Path) -> Vec<String> {
    const VALIDATE: &str = "import sys
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
error = JsonStrictValidator(SchemaVersion.V1_5).validate_str(open(sys.argv[1]).read())
sys.exit(error and str(error))";
    output_of(tool("python").args(["-c", VALIDATE]).arg(sbom));
    let sbom: Value = serde_json::from_str(&read(sbom)).unwrap();
    let versioned = items(&sbom["components"]).iter().filter(|component| component["version"].is_string());
    versioned.map(|component| text(&component["name"]).to_owned()).collect()
}
