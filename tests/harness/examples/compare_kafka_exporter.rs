//! Compares Plimsoll's page with that of a real kafka_exporter, series by series, on one awkward cluster.
//!
//! `cargo build && cargo run --example compare_kafka_exporter -- PATH_OF_KAFKA_EXPORTER`
//!
//! It ends with status 1 if they differ in any way that `docs/migration.md` does not list.

#[path = "../../broker/compat/states.rs"]
mod states;

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use harness::{Exporter, Kafka, Page, Process, free_port, http_get, wait_for};

use self::states::States;

/// The same wish, as each of the two is told it.
struct Mode {
    theirs: &'static [&'static str],
    ours: &'static [&'static str],
}

const MODES: [Mode; 3] = [
    Mode { theirs: &[], ours: &[] },
    Mode { theirs: &["--no-offset.show-all"], ours: &["--compat.assigned-only"] },
    Mode {
        theirs: &["--kafka.labels=env=prod", "--topic.exclude=^__", "--group.filter=a"],
        ours: &["--compat.label=env=prod", "--topic.exclude=__.*", "--group.include=.*a.*"],
    },
];

type Series = (String, BTreeMap<String, String>);

fn main() -> ExitCode {
    let Some(theirs) = env::args_os().nth(1).map(PathBuf::from).filter(|path| path.is_file()) else {
        eprintln!("usage: compare_kafka_exporter PATH_OF_KAFKA_EXPORTER");
        return ExitCode::from(2);
    };
    let ours = env::current_exe().expect("a path").with_file_name("../plimsoll");
    let ours = ours.canonicalize().expect("plimsoll is built; run cargo build first");

    let states = States::new();
    let mut unexpected = 0;
    for cluster in ["two brokers", "one of them lost"] {
        for mode in &MODES {
            println!(
                "{cluster}, {}",
                if mode.theirs.is_empty() { "no flags".into() } else { mode.theirs.join(" ") }
            );
            let (theirs, ours) = scrape_both(&states.kafka, &theirs, &ours, mode);
            unexpected += compare(&theirs, &ours);
        }
        if states.kafka.is_running(2) {
            states.lose_a_broker();
        }
    }
    println!("{unexpected} unexpected differences");
    ExitCode::from(u8::from(unexpected > 0))
}

/// Their page is taken before and after ours, so that nothing can have moved in between.
fn scrape_both(
    kafka: &Kafka,
    theirs: &Path,
    ours: &Path,
    mode: &Mode,
) -> (BTreeMap<Series, f64>, BTreeMap<Series, f64>) {
    let address = format!("127.0.0.1:{}", free_port());
    let mut command = Command::new(theirs);
    command.args([
        "--kafka.server",
        &kafka.address(1),
        "--web.listen-address",
        &address,
        "--refresh.metadata=1s",
    ]);
    // Without this it often loses the last series of a page, to a race between two of its goroutines.
    command.arg("--concurrent.enable");
    let mut process = Process::spawn(command.args(mode.theirs).env("AWS_EC2_METADATA_DISABLED", "true"));
    process.wait_until_ready(|| TcpStream::connect(&address).is_ok());
    let scrape_theirs =
        || series(Page::parse(http_get(&format!("http://{address}/metrics"), &[]).expect("its page").text()));

    let exporter = Exporter::builder(ours).bootstrap(&kafka.address(1));
    let exporter = exporter.args(["--compat=kafka_exporter", "--compat.only"]).args(mode.ours).start();
    wait_for("the cluster to stand still", || {
        let (before, ours) = (scrape_theirs(), series(exporter.after_polls(3)));
        let has_groups = before.keys().any(|(name, _)| name == "kafka_consumergroup_lag");
        if has_groups && before == scrape_theirs() { Ok((before, ours)) } else { Err(process.log_tail()) }
    })
}

fn series(page: Page) -> BTreeMap<Series, f64> {
    let of_kafka = page.samples.into_iter().filter(|sample| sample.name.starts_with("kafka_"));
    of_kafka.map(|sample| ((sample.name, sample.labels), sample.value)).collect()
}

/// Prints the differences, and returns how many of them are unexpected.
fn compare(theirs: &BTreeMap<Series, f64>, ours: &BTreeMap<Series, f64>) -> usize {
    let (mut equal, mut expected, mut unexpected) = (0, BTreeMap::<_, usize>::new(), 0);
    for series in theirs.keys().chain(ours.keys()).collect::<BTreeSet<_>>() {
        let values = (theirs.get(series).copied(), ours.get(series).copied());
        if values.0 == values.1 {
            equal += 1;
        } else if let Some(why) = documented(series, values) {
            *expected.entry(why).or_default() += 1;
        } else {
            println!("  UNEXPECTED {}{:?}: theirs {:?}, ours {:?}", series.0, series.1, values.0, values.1);
            unexpected += 1;
        }
    }
    println!("  {equal} series are equal");
    expected.iter().for_each(|(why, count)| println!("  {count} differ: {why}"));
    unexpected
}

fn documented((name, labels): &Series, values: (Option<f64>, Option<f64>)) -> Option<&'static str> {
    let label = |name: &str| labels.get(name).map_or("", String::as_str);
    match (name.as_str(), label("consumergroup"), values) {
        ("kafka_exporter_build_info", _, (Some(_), None)) => Some("Plimsoll has its own build info"),
        ("kafka_consumergroup_members", "modern", (Some(0.0), Some(1.0))) => {
            Some("a KIP-848 group has its members")
        }
        // Blind to that group's assignment, kafka_exporter shows its commits instead.
        (_, "modern", (Some(_), None)) if label("topic") == "trimmed" => Some(ASSIGNMENT),
        (_, "modern", (None, Some(-1.0))) => Some(ASSIGNMENT),
        ("kafka_consumergroup_current_offset_sum", "modern", (Some(3.0), Some(1.0))) => Some(ASSIGNMENT),
        _ => None,
    }
}

const ASSIGNMENT: &str = "a KIP-848 group has its assignment";
