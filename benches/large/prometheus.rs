//! What scraping Plimsoll, and evaluating its rules, costs a real Prometheus.

use std::thread;
use std::time::Duration;

use harness::simulated::{Shape, SimulatedCluster};
use harness::{Exporter, Page, Prometheus, http_get};

use crate::{heading, row};

const INTERVAL: Duration = Duration::from_secs(15);
/// The first scrapes create the series, which costs far more than adding samples to them.
const WARM_UP: Duration = Duration::from_secs(60);
/// The slowest rules run once in this time.
const MEASURED: Duration = Duration::from_secs(300);

/// Each `--detail`, and whether the rules are loaded.
const SETUPS: [(&str, bool); 5] =
    [("group", true), ("topic", true), ("partition", true), ("partition", false), ("full", true)];

pub fn print_costs(shape: Shape) {
    let cluster = SimulatedCluster::start(shape);
    let rows = thread::scope(|scope| {
        let measure = |(detail, rules)| {
            let cluster = &cluster;
            scope.spawn(move || measure(cluster, detail, rules))
        };
        SETUPS.map(measure).map(|setup| setup.join().expect("Prometheus was watched to the end"))
    });
    let (partitions, groups, commits) = (shape.partitions(), shape.groups, shape.commits());
    println!("\nPrometheus, on {partitions} partitions, {groups} groups and {commits} moving commits:\n");
    heading(&[
        "`--detail`",
        "Rules",
        "Series scraped",
        "Series in all",
        "Memory, MiB",
        "CPU per interval, s",
    ]);
    rows.iter().for_each(|cells| row(cells));
}

fn measure(cluster: &SimulatedCluster, detail: &str, rules: bool) -> [String; 6] {
    let exporter = Exporter::builder(env!("CARGO_BIN_EXE_plimsoll"))
        .bootstrap(&cluster.bootstrap())
        .args(["--poll-interval", &format!("{}s", INTERVAL.as_secs())])
        .args(["--detail", detail, "--max-series", "100000000"])
        .start();
    let builder = Prometheus::builder().target(exporter.address()).interval(INTERVAL);
    let prometheus = if rules { builder.shipped_rules() } else { builder }.start();
    let own_metrics_after = |time| {
        thread::sleep(time);
        Page::parse(http_get(&format!("{}/metrics", prometheus.url()), &[]).expect("its own metrics").text())
    };
    let (before, after) = (own_metrics_after(WARM_UP), own_metrics_after(MEASURED));
    let failed = prometheus.query(&format!("min_over_time(up[{}s]) == 0", MEASURED.as_secs()));
    assert!(failed.is_empty(), "a scrape failed at --detail {detail}");

    let cpu = |page: &Page| page.value("process_cpu_seconds_total", &[]);
    [
        detail.to_owned(),
        if rules { "yes" } else { "no" }.to_owned(),
        prometheus.query("scrape_samples_scraped")[0].value.to_string(),
        after.value("prometheus_tsdb_head_series", &[]).to_string(),
        format!("{:.0}", after.value("process_resident_memory_bytes", &[]) / f64::from(1 << 20)),
        format!("{:.2}", (cpu(&after) - cpu(&before)) / MEASURED.div_duration_f64(INTERVAL)),
    ]
}
