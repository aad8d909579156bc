//! Other exporters' metrics, against the values that `docs/migration.md` promises.
//!
//! The real kafka_exporter is not needed here. The example `compare_kafka_exporter` runs it.

#[allow(dead_code, reason = "the metrics suite uses the rest")]
#[path = "../../quick/metrics/fixture.rs"]
mod fixture;
mod kafka_exporter;
mod kafka_lag_exporter;
mod pages;
mod queries;
mod serving;
mod settings;
mod states;

use std::sync::LazyLock;

use harness::{Exporter, ExporterBuilder, Labels, Page, Sample, wait_for};

use self::states::States;

const BINARY: &str = env!("CARGO_BIN_EXE_plimsoll");
const BOTH: &str = "--compat=kafka_exporter,kafka-lag-exporter";

/// The states after the loss of broker 2, and the partition of `single` that broker 1 still leads.
static CLUSTER: LazyLock<(States, String)> = LazyLock::new(|| {
    let states = States::new();
    let survivor = states.kafka.leaders("single").unwrap().iter().position(|&leader| leader == 1).unwrap();
    states.lose_a_broker();
    (states, survivor.to_string())
});

fn plimsoll() -> ExporterBuilder {
    Exporter::builder(BINARY).env("PLIMSOLL_REQUEST_TIMEOUT", "60s")
}

fn bootstrap() -> String {
    CLUSTER.0.kafka.address(1)
}

fn start(args: &[&str]) -> Exporter {
    plimsoll().bootstrap(&bootstrap()).args(args).start()
}

/// As in `0=4 1=10`: each series' value, after its `partition` if it has one.
fn summary<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> String {
    let show = |sample: &Sample| match sample.label("partition") {
        "" => sample.value.to_string(),
        partition => format!("{partition}={}", sample.value),
    };
    let mut shown: Vec<_> = samples.into_iter().map(show).collect();
    shown.sort();
    shown.join(" ")
}

/// The first page on which each metric, narrowed to the labels, has that summary.
#[track_caller]
fn wait_for_all(exporter: &Exporter, expected: &[(&str, Labels, &str)]) -> Page {
    wait_for("the documented values", || {
        let page = exporter.scrape();
        let wrong = expected.iter().filter_map(|&(name, labels, wanted)| {
            let found = summary(page.all(name, labels));
            (found != wanted).then(|| format!("\n{name}{labels:?} is {found:?}, not {wanted:?}"))
        });
        let wrong: String = wrong.collect();
        if wrong.is_empty() { Ok(page) } else { Err(wrong) }
    })
}

/// The lines of the other exporters' series, sorted.
fn their_lines(page: &Page) -> Vec<&str> {
    let mut lines: Vec<_> = page.text.lines().filter(|line| line.starts_with("kafka_")).collect();
    lines.sort_unstable();
    lines
}
