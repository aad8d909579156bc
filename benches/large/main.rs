//! What the daemon costs on clusters ten times larger than real brokers fit on one machine.
//! `cargo bench --bench large` runs it against a simulated cluster, and prints Markdown.

mod prometheus;
mod run;

use clap::Parser;
use harness::simulated::{Shape, SimulatedCluster};

use self::run::Run;

const TARGET_POLL_SECONDS: f64 = 3.0;
/// At full size.
const INTERVAL_SECONDS: f64 = 5.0;
const TARGET_MIB: f64 = 400.0;
const FRACTIONS: [usize; 3] = [4, 2, 1];

const MILLION_COMMITS: Shape = Shape {
    brokers: 30,
    topics: 20_000,
    partitions_per_topic: 10,
    replicas: 3,
    groups: 10_000,
    topics_per_group: 10,
    lagging_one_in: 5,
    moving: false,
};

/// The size of the real cluster in `scripts/benchmark`.
const BENCHMARK_CLUSTER: Shape = Shape {
    brokers: 3,
    topics: 3000,
    partitions_per_topic: 5,
    replicas: 1,
    groups: 2000,
    moving: true,
    ..MILLION_COMMITS
};

const WORKLOADS: [(&str, Shape); 3] = [
    ("still", MILLION_COMMITS),
    ("moving", Shape { lagging_one_in: 1, moving: true, ..MILLION_COMMITS }),
    (
        "groups",
        Shape {
            topics: 500,
            partitions_per_topic: 5,
            groups: 65_000,
            topics_per_group: 1,
            ..MILLION_COMMITS
        },
    ),
];

/// Measures Plimsoll against a simulated cluster of 30 brokers.
#[derive(Parser)]
#[command(name = "cargo bench --bench large --")]
struct Arguments {
    /// still: one group in five lags; moving: every commit lags and moves; groups: very many small groups;
    /// detail: memory and series at each level; prometheus: what each level costs Prometheus
    #[arg(long, value_delimiter = ',', default_value = "still,moving,groups,detail")]
    #[arg(value_parser = ["still", "moving", "groups", "detail", "prometheus"])]
    parts: Vec<String>,
    /// Only start the cluster of the first workload, and keep it until Ctrl-C, for profiling
    #[arg(long)]
    hold: bool,
    /// Divide the topics and groups by this, for a quick try
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=100))]
    shrink: u16,
    /// Cargo passes this to every benchmark
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let arguments = Arguments::parse();
    let is_wanted = |part: &str| arguments.parts.iter().any(|wanted| wanted == part);
    let shrunk = |shape| divided(shape, arguments.shrink.into());

    let workloads: Vec<_> = WORKLOADS.into_iter().filter(|(name, _)| is_wanted(name)).collect();
    if let Some((_, shape)) = workloads.first().filter(|_| arguments.hold) {
        let cluster = SimulatedCluster::start(shrunk(*shape));
        println!("The cluster is at {}. Ctrl-C ends it.", cluster.bootstrap());
        loop {
            std::thread::park();
        }
    }
    if !workloads.is_empty() {
        println!("Targets: every poll within {TARGET_POLL_SECONDS} s, and memory under {TARGET_MIB} MiB.\n");
        heading(&[
            "Workload",
            "Partitions",
            "Groups",
            "Commits",
            "First poll, s",
            "Later polls: mean, s",
            "Slowest, s",
            "CPU per poll and scrape, s",
            "CPU per commit, µs",
            "Peak memory, MiB",
            "Memory per commit, bytes",
            "Requests per poll",
            "Simulator's CPU per poll, s",
            "Targets",
        ]);
    }
    for (name, shape) in workloads {
        for fraction in FRACTIONS {
            let shape = divided(shrunk(shape), fraction);
            print_cost(name, shape, &Run::measure(shape, interval(fraction), &[]));
        }
    }
    if is_wanted("detail") {
        print_details(divided(shrunk(MILLION_COMMITS), FRACTIONS[0]));
    }
    if is_wanted("prometheus") {
        prometheus::print_costs(shrunk(BENCHMARK_CLUSTER));
    }
}

fn divided(shape: Shape, by: usize) -> Shape {
    Shape { topics: (shape.topics / by).max(shape.topics_per_group), groups: shape.groups / by, ..shape }
}

fn interval(fraction: usize) -> f64 {
    INTERVAL_SECONDS / fraction as f64
}

fn print_cost(name: &str, shape: Shape, run: &Run) {
    let later = &run.poll_seconds[1..];
    let slowest = later.iter().copied().fold(0.0, f64::max);
    let commits = shape.commits() as f64;
    let verdict = match (slowest.max(run.poll_seconds[0]) <= TARGET_POLL_SECONDS, run.peak_mib < TARGET_MIB) {
        _ if !run.lag_is_right => "**wrong lag**",
        (true, true) => "met",
        (false, true) => "**time missed**",
        (true, false) => "**memory missed**",
        (false, false) => "**both missed**",
    };
    row(&[
        name.to_owned(),
        shape.partitions().to_string(),
        shape.groups.to_string(),
        shape.commits().to_string(),
        format!("{:.2}", run.poll_seconds[0]),
        format!("{:.2}", later.iter().sum::<f64>() / later.len() as f64),
        format!("{slowest:.2}"),
        format!("{:.2}", run.cpu_seconds),
        format!("{:.2}", run.cpu_seconds * 1e6 / commits),
        format!("{:.0}", run.peak_mib),
        format!("{:.0}", run.peak_mib * f64::from(1 << 20) / commits),
        format!("{:.0}", run.requests),
        format!("{:.2}", run.simulator_cpu_seconds),
        verdict.to_owned(),
    ]);
}

fn print_details(shape: Shape) {
    let (partitions, groups, commits) = (shape.partitions(), shape.groups, shape.commits());
    println!(
        "\nOn {partitions} partitions, {groups} groups and {commits} still commits, with no series limit:\n"
    );
    heading(&["`--detail`", "Series", "Page, gzip MiB", "CPU per poll and scrape, s", "Peak memory, MiB"]);
    for detail in ["group", "topic", "partition", "full"] {
        let run =
            Run::measure(shape, interval(FRACTIONS[0]), &["--detail", detail, "--max-series", "100000000"]);
        row(&[
            detail.to_owned(),
            run.series.to_string(),
            format!("{:.1}", run.page_mib),
            format!("{:.2}", run.cpu_seconds),
            format!("{:.0}", run.peak_mib),
        ]);
    }
}

fn heading(titles: &[&str]) {
    println!("| {} |\n|{}", titles.join(" | "), "---|".repeat(titles.len()));
}

fn row(cells: &[String]) {
    println!("| {} |", cells.join(" | "));
}
