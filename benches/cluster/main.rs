//! What Plimsoll and other exporters cost on one real cluster. `scripts/benchmark` runs it, and
//! docs/measurements.md has the method and the figures.

mod accuracy;
mod cluster;
mod commands;
mod compare;
mod moving;
mod report;
mod tools;
mod traffic;
mod workload;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

use self::tools::Tool;

const PLIMSOLL: &str = env!("CARGO_BIN_EXE_plimsoll");

/// Measures Plimsoll, and the other exporters whose binaries are given, against real brokers.
#[derive(Parser)]
#[command(name = "scripts/benchmark")]
struct Arguments {
    /// Which parts to run
    #[arg(long, value_delimiter = ',', default_value = "still,busy,accuracy,moving")]
    parts: Vec<Part>,
    #[command(flatten)]
    options: compare::Options,
    #[arg(long, value_name = "BINARY")]
    kafka_exporter: Option<PathBuf>,
    #[arg(long, value_name = "BINARY")]
    kminion: Option<PathBuf>,
    #[arg(long, value_name = "BINARY")]
    burrow: Option<PathBuf>,
    #[arg(long, value_name = "BINARY")]
    klag_exporter: Option<PathBuf>,
    /// Another build of Plimsoll, with which to compare the accuracy
    #[arg(long, value_name = "BINARY")]
    baseline: Option<PathBuf>,
    /// Cargo passes this to every benchmark
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Every tool on 15,000 partitions and 100,000 commits that stand still
    Still,
    /// The same with traffic, a member in every group, and all commits moving
    Busy,
    /// Plimsoll's ages against the truth on one broker with uneven traffic, and what they cost it
    Accuracy,
    /// Plimsoll's ages and reads while 20,000 lagging commits move
    Moving,
    /// Only build the still cluster, and keep it until Ctrl-C, for profiling
    Hold,
}

fn main() {
    let arguments = Arguments::parse();
    let peers = [
        (Tool::KafkaExporter, arguments.kafka_exporter),
        (Tool::Kminion, arguments.kminion),
        (Tool::Burrow, arguments.burrow),
        (Tool::KlagExporter, arguments.klag_exporter),
    ];
    let absolute = |(tool, path): (Tool, Option<PathBuf>)| {
        let path = path?;
        let found = path.canonicalize().unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        Some((tool, found))
    };
    let peers: Vec<_> = peers.into_iter().filter_map(absolute).collect();
    for part in arguments.parts {
        match part {
            Part::Still => compare::still(&peers, arguments.options),
            Part::Busy => compare::busy(&peers, arguments.options),
            Part::Accuracy => accuracy::run(arguments.baseline.as_deref()),
            Part::Moving => moving::run(),
            Part::Hold => {
                let kafka = cluster::start();
                workload::Workload::create(&kafka);
                println!("The cluster is at {}. Ctrl-C ends it.", kafka.bootstrap());
                loop {
                    std::thread::park();
                }
            }
        }
    }
}
