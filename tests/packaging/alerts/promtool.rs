//! Scrapes runs through the real metrics writer, and has promtool evaluate the shipped rules on the result.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use harness::{repository, scratch_dir};
use plimsoll::config::MetricsConfig;
use plimsoll::metrics::SnapshotStore;
use plimsoll::telemetry::Telemetry;
use serde_json::{Value, json};

use crate::scripts::run::Run;
use crate::scripts::time::{ORIGIN, Seconds};

pub const ALL_RULES: &[&str] = &["cluster", "disks", "exporter", "groups", "offsets"];

/// One Prometheus, in which each run is a cluster of its own.
pub struct Trial {
    /// Between scrapes, and between evaluations.
    step: Seconds,
    length: Seconds,
    rule_files: Vec<String>,
    rules: String,
    series: BTreeMap<String, Vec<Option<f64>>>,
    checks: Vec<Value>,
}

impl Trial {
    pub fn new(rule_sets: &[&str], step: Seconds, length: Seconds) -> Self {
        let path = |set| format!("{}/alerts/{set}.rules.yml", repository().display());
        let rule_files: Vec<_> = rule_sets.iter().map(path).collect();
        let rules = rule_files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
        Self { step, length, rule_files, rules, series: BTreeMap::new(), checks: Vec::new() }
    }

    /// Plays the run to the end of the trial. What follows is then said of this run.
    pub fn watch(&mut self, run: &mut Run) -> Expectations<'_> {
        let store = SnapshotStore::new(Telemetry::new(), MetricsConfig::default());
        let mut is_used = BTreeMap::new();
        for (scrape, time) in (0..=self.length).step_by(self.step as usize).enumerate() {
            if let Some(snapshot) = std::iter::from_fn(|| run.poll_by(time)).last() {
                store.publish(snapshot);
            }
            if !run.is_watched() {
                continue;
            }
            let mut page = Vec::new();
            store.write_text(&mut page).unwrap();
            for line in String::from_utf8(page).unwrap().lines().filter(|line| line.starts_with("plimsoll_"))
            {
                let Some((name, _)) = line.split_once("{kafka_cluster=") else { continue };
                if !*is_used.entry(name.to_owned()).or_insert_with(|| self.rules.contains(name)) {
                    continue;
                }
                let (series, value) = line.rsplit_once(' ').unwrap();
                // promtool's clock starts at 0.
                let shift = if name.ends_with("_timestamp_seconds") { ORIGIN as f64 } else { 0.0 };
                let values = self.series.entry(series.to_owned()).or_default();
                values.resize(scrape, None);
                values.push(Some(value.parse::<f64>().unwrap() - shift));
            }
        }
        Expectations { trial: self, cluster: run.name.clone() }
    }

    pub fn judge(self) {
        let series =
            self.series.iter().map(|(series, values)| json!({"series": series, "values": notation(values)}));
        let interval = format!("{}s", self.step);
        let file = json!({
            "rule_files": self.rule_files,
            "evaluation_interval": interval,
            "tests": [{"interval": interval, "input_series": series.collect::<Vec<_>>(), "promql_expr_test": self.checks}],
        });
        let path = scratch_dir("promtool").join("runs.test.yml");
        fs::write(&path, file.to_string()).unwrap();
        let output = Command::new("promtool").args(["test", "rules"]).arg(&path).output();
        let output = output.expect("promtool runs; install the prometheus package");
        let [said, complained] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        assert!(output.status.success(), "{said}{complained}");
    }
}

/// A series that leaves the page is marked stale, as in a real scrape.
fn notation(values: &[Option<f64>]) -> String {
    let mut was_present = false;
    let words = values.iter().chain([&None]).map(|value| {
        let gap = if std::mem::replace(&mut was_present, value.is_some()) { "stale" } else { "_" };
        value.map_or(gap.to_owned(), |value| value.to_string())
    });
    words.collect::<Vec<_>>().join(" ")
}

pub struct Expectations<'a> {
    trial: &'a mut Trial,
    cluster: String,
}

impl Expectations<'_> {
    pub fn never_pages(self) -> Self {
        let end = self.trial.length;
        self.stays_quiet(0, end)
    }

    /// Not even a ticket.
    pub fn never_alerts(self) -> Self {
        let end = self.trial.length;
        let alerts = format!("count_over_time({}[{end}s])", self.firing("severity!=\"info\""));
        self.check(alerts, end, json!([]))
    }

    pub fn stays_quiet(self, from: Seconds, to: Seconds) -> Self {
        let pages = format!("count_over_time({}[{}s])", self.firing("severity=\"critical\""), to - from);
        self.check(pages, to, json!([]))
    }

    /// One alert, with the same labels, fires at every evaluation from `from` to `to`.
    pub fn fires(self, alert: &str, from: Seconds, to: Seconds) -> Self {
        // Half a step more, as Prometheus 2 includes the start of a range and Prometheus 3 does not.
        let (range, evaluations) = (to - from + self.trial.step / 2, (to - from) / self.trial.step + 1);
        let firing = self.firing(&format!("alertname=\"{alert}\",severity!=\"warning\""));
        let count = format!("max(count_over_time({firing}[{range}s]))");
        self.check(count, to, json!([{"labels": "{}", "value": evaluations}]))
    }

    pub fn fires_from(self, alert: &str, from: Seconds) -> Self {
        let end = self.trial.length;
        self.fires(alert, from, end)
    }

    pub fn warns_in_the_end(self, alert: &str) -> Self {
        let (count, end) =
            (format!("count({})", self.firing(&format!("alertname=\"{alert}\""))), self.trial.length);
        self.check(count, end, json!([{"labels": "{}", "value": 1}]))
    }

    fn firing(&self, matchers: &str) -> String {
        format!("ALERTS{{kafka_cluster=\"{}\",alertstate=\"firing\",{matchers}}}", self.cluster)
    }

    fn check(self, expression: String, time: Seconds, samples: Value) -> Self {
        self.trial
            .checks
            .push(json!({"expr": expression, "eval_time": format!("{time}s"), "exp_samples": samples}));
        self
    }
}
