//! Starts the binary as kafka_exporter, and waits for the lag that it should then show.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{LazyLock, Once};

use harness::{Exporter, ExporterBuilder, Page, Process, Records, free_port, scratch_dir};
use plimsoll::cli::kafka_exporter::translate;
use plimsoll::config::{ClusterConfig, Config};

use crate::lab::LAB;

pub const BINARY: &str = env!("CARGO_BIN_EXE_plimsoll");
pub const LAG: &str = "kafka_consumergroup_lag";

static LINK: LazyLock<PathBuf> = LazyLock::new(|| {
    let link = scratch_dir("bin").join("kafka_exporter");
    symlink(BINARY, &link).unwrap();
    link
});

/// A loopback address where nothing listens.
pub fn unused_address() -> String {
    format!("127.0.0.1:{}", free_port())
}

/// Polls often, with a timeout long enough that a slow machine does not fail the test.
pub fn with_fast_polls(builder: ExporterBuilder) -> ExporterBuilder {
    builder.env("PLIMSOLL_POLL_INTERVAL", "500ms").env("PLIMSOLL_REQUEST_TIMEOUT", "30s")
}

pub fn kafka_exporter(server: &str) -> ExporterBuilder {
    with_fast_polls(Exporter::builder(&*LINK)).args([format!("--kafka.server={server}")])
}

/// Waits for the lag of a group that the lab's broker is given on first use.
#[track_caller]
pub fn shows_lag(exporter: &Exporter) -> Page {
    static FILLED: Once = Once::new();
    FILLED.call_once(|| {
        LAB.kafka.create_topic("orders", 1);
        LAB.kafka.produce(10, Records::to("orders"));
        LAB.kafka.commit("checkout", "orders", 0, 4);
    });
    exporter.wait_for_value(LAG, &[("consumergroup", "checkout"), ("topic", "orders")], 6.0)
}

/// The flags that the log says are ignored.
pub fn ignored(exporter: &Exporter) -> Vec<String> {
    let flag = |line: &str| Some(line.split_once(" is ignored")?.0.rsplit(' ').next()?.to_owned());
    exporter.log().lines().filter_map(flag).collect()
}

/// The error with which the binary refuses to start. The arguments come first, so they keep their positions.
#[track_caller]
pub fn refusal(arguments: &[&str]) -> String {
    let mut command = Command::new(&*LINK);
    command.env_clear().env("AWS_EC2_METADATA_DISABLED", "true").args(arguments);
    command
        .env("PLIMSOLL_BOOTSTRAP_SERVER", unused_address())
        .env("PLIMSOLL_WEB_LISTEN_ADDRESS", unused_address());
    let mut process = Process::spawn(&mut command);
    assert_eq!(process.wait().code(), Some(2), "{arguments:?}: {}", process.log());
    process.log()
}

/// The settings that a command line gives. Nothing is started.
#[track_caller]
pub fn settings(arguments: &[&str], variables: &[(&str, &str)]) -> Config {
    let arguments: Vec<_> = arguments.iter().map(ToString::to_string).collect();
    let variables: Vec<_> =
        variables.iter().map(|&(name, value)| (OsString::from(name), value.into())).collect();
    translate(&arguments, &variables).unwrap().sources.load().unwrap().config
}

#[track_caller]
pub fn cluster(arguments: &[&str], variables: &[(&str, &str)]) -> ClusterConfig {
    settings(arguments, variables).clusters.into_values().next().unwrap()
}
