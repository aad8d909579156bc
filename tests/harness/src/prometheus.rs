//! A real Prometheus that scrapes exporters and evaluates rules.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::wait::PATIENCE;
use crate::{
    Labels, Process, Sample, Signal, free_port, http_get, percent_encode, repository, scratch_dir, wait_for,
    wait_for_within,
};

/// The rules want up to three minutes of readings before a disk pages, on top of the usual patience.
const ALERT_PATIENCE: Duration = PATIENCE.saturating_add(Duration::from_secs(180));

#[must_use]
pub struct PrometheusBuilder {
    jobs: BTreeMap<String, Vec<String>>,
    rule_files: Vec<PathBuf>,
    alertmanagers: Vec<String>,
    interval: Duration,
}

impl PrometheusBuilder {
    /// Scrapes `HOST:PORT` under the job `plimsoll`.
    pub fn target(self, address: &str) -> Self {
        self.job("plimsoll", address)
    }

    pub fn job(mut self, job: &str, address: &str) -> Self {
        self.jobs.entry(job.to_owned()).or_default().push(address.to_owned());
        self
    }

    pub fn rules(mut self, file: impl AsRef<Path>) -> Self {
        self.rule_files.push(file.as_ref().to_owned());
        self
    }

    pub fn shipped_rules(self) -> Self {
        self.rules(repository().join("alerts/*.rules.yml"))
    }

    /// Sends its alerts to `HOST:PORT`.
    pub fn alertmanager(mut self, address: &str) -> Self {
        self.alertmanagers.push(address.to_owned());
        self
    }

    /// How often it scrapes and evaluates.
    pub fn interval(mut self, interval: Duration) -> Self {
        self.interval = interval;
        self
    }

    pub fn start(self) -> Prometheus {
        let dir = scratch_dir("prometheus");
        let interval = format!("{}ms", self.interval.as_millis());
        let jobs = self
            .jobs
            .iter()
            .map(|(job, targets)| json!({ "job_name": job, "static_configs": [{ "targets": targets }] }));
        // JSON is YAML.
        let config = json!({
            "global": { "scrape_interval": interval, "evaluation_interval": interval },
            "rule_files": self.rule_files,
            "alerting": { "alertmanagers": [{ "static_configs": [{ "targets": self.alertmanagers }] }] },
            "scrape_configs": jobs.collect::<Vec<_>>(),
        });
        fs::write(dir.join("prometheus.yml"), config.to_string()).unwrap();

        let address = format!("127.0.0.1:{}", free_port());
        let mut process = Process::spawn(Command::new("prometheus").current_dir(&dir).args([
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            &format!("--web.listen-address={address}"),
        ]));
        let url = format!("http://{address}");
        process.wait_until_ready(|| {
            http_get(&format!("{url}/-/ready"), &[]).is_ok_and(|reply| reply.status == 200)
        });
        Prometheus { url, process }
    }
}

#[derive(Clone, Debug)]
pub struct Alert {
    pub name: String,
    /// False while it waits out its rule's `for`.
    pub firing: bool,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}

pub struct Prometheus {
    url: String,
    process: Process,
}

impl Prometheus {
    pub fn builder() -> PrometheusBuilder {
        PrometheusBuilder {
            jobs: BTreeMap::new(),
            rule_files: Vec::new(),
            alertmanagers: Vec::new(),
            interval: Duration::from_secs(1),
        }
    }

    /// Makes it read its rule files again.
    pub fn reload(&self) {
        self.process.signal(Signal::HUP);
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// The `data` of a call to the HTTP API that must succeed, such as `rules` or `query_range`.
    #[track_caller]
    pub fn api(&self, endpoint: &str, parameters: &[(&str, &str)]) -> Value {
        let query: Vec<_> =
            parameters.iter().map(|(name, value)| format!("{name}={}", percent_encode(value))).collect();
        let mut reply = http_get(&format!("{}/api/v1/{endpoint}?{}", self.url, query.join("&")), &[])
            .unwrap_or_else(|error| {
                panic!("Prometheus does not answer: {error}\n{}", self.process.log_tail())
            })
            .json();
        assert_eq!(reply["status"], "success", "{endpoint} {parameters:?}: {}", reply["error"]);
        reply["data"].take()
    }

    /// The present value of an expression that gives an instant vector.
    #[track_caller]
    pub fn query(&self, expression: &str) -> Vec<Sample> {
        let data = self.api("query", &[("query", expression)]);
        assert_eq!(data["resultType"], "vector", "{expression}");
        let sample = |series: &Value| {
            let mut labels = strings(&series["metric"]);
            let value = series["value"][1].as_str().and_then(|value| value.parse().ok()).expect("a number");
            Sample { name: labels.remove("__name__").unwrap_or_default(), labels, value }
        };
        data["result"].as_array().expect("a vector").iter().map(sample).collect()
    }

    /// The first result of an expression that is not empty.
    #[track_caller]
    pub fn wait_for_result(&self, expression: &str) -> Vec<Sample> {
        wait_for(expression, || {
            Some(self.query(expression)).filter(|result| !result.is_empty()).ok_or("no series")
        })
    }

    /// Pending and firing alerts.
    pub fn alerts(&self) -> Vec<Alert> {
        let alert = |alert: &Value| {
            let labels = strings(&alert["labels"]);
            let (name, firing) = (labels["alertname"].clone(), alert["state"] == "firing");
            Alert { name, firing, labels, annotations: strings(&alert["annotations"]) }
        };
        self.api("alerts", &[])["alerts"].as_array().expect("a list").iter().map(alert).collect()
    }

    /// Waits until an alert is pending or firing.
    #[track_caller]
    pub fn wait_for_alert(&self, name: &str, labels: Labels) -> Alert {
        let matches = |alert: &&Alert| {
            alert.name == name
                && labels
                    .iter()
                    .all(|&(label, value)| alert.labels.get(label).is_some_and(|found| found == value))
        };
        wait_for_within(ALERT_PATIENCE, &format!("the alert {name}{labels:?}"), || {
            let alerts = self.alerts();
            alerts.iter().find(matches).cloned().ok_or_else(|| format!("{alerts:#?}"))
        })
    }
}

fn strings(object: &Value) -> BTreeMap<String, String> {
    serde_json::from_value(object.clone()).expect("an object of strings")
}
