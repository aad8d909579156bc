//! `plimsoll plan`.

mod arithmetic;
mod cut_logic;
mod deletion;
mod full_disk;
mod live;
mod message_size;
mod moves;
mod offline;
mod retention;

use std::path::Path;
use std::sync::LazyLock;

use harness::{Kafka, scratch_dir};
use serde_json::Value;

use crate::{BINARY, MINUTE_MS, Outcome, isolated, nowhere, plimsoll, with_offsets_topic};

const HOUR_MS: i64 = 60 * MINUTE_MS;

/// No group here has members, so none that is rebalancing can cloud another test's verdict.
static QUIET: LazyLock<Kafka> = LazyLock::new(|| with_offsets_topic(Kafka::builder().start()));

/// `line` is what follows `plimsoll plan`.
fn plan(bootstrap: &str, line: &str) -> Outcome {
    plimsoll(bootstrap, &Vec::from_iter(["plan"].into_iter().chain(line.split(' '))))
}

fn offline(line: &str) -> Outcome {
    plan(&nowhere(), line)
}

/// The commands that have a line to themselves.
fn printed_commands(stdout: &str) -> Vec<&str> {
    let lines = stdout.lines().filter_map(|line| line.strip_prefix("  "));
    lines.filter(|line| line.starts_with("kafka-") || line.starts_with("plimsoll ")).collect()
}

/// Runs a line in a shell that knows the programs, and nothing of the cluster.
fn as_printed(kafka: &Kafka, line: &str) -> Outcome {
    let programs = [kafka.scripts(), Path::new(BINARY).with_file_name("")];
    let path = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect::<Vec<_>>();
    let path = std::env::join_paths(programs.iter().chain(&path)).unwrap();
    let mut shell = isolated("bash", &nowhere());
    Outcome::of(shell.env("PATH", path).current_dir(scratch_dir("shell")).args(["-c", line]))
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}
