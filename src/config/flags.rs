//! The flags, each declared once with the key that it sets. Its variable follows from its name.

use super::error::Error;
use super::merge::merge;
use super::tree::{self, Table};

#[derive(Debug)]
pub struct Flag {
    pub name: &'static str,
    /// The dotted key that it sets, at the top level of the file.
    pub key: &'static str,
    pub value_name: &'static str,
    pub repeatable: bool,
    pub heading: &'static str,
    pub help: &'static str,
}

impl Flag {
    pub fn variable(&self) -> String {
        format!("PLIMSOLL_{}", self.name.replace(['-', '.'], "_").to_ascii_uppercase())
    }

    pub(crate) const fn repeatable(mut self) -> Self {
        self.repeatable = true;
        self
    }

    /// Whether a variable for this key is split at commas. A flag whose value is itself a list between commas is
    /// parsed whole, so that an error cannot quote a piece of a password in an address.
    pub(super) fn splits_variable(&self) -> bool {
        self.repeatable && !self.value_name.ends_with("[,...]")
    }

    /// The settings that `values` stand for. `origin` is the flag or its variable.
    pub(super) fn settings(&self, origin: &str, values: &[String]) -> Result<Table, Error> {
        // As keys, these add to those of the file. A list would replace them.
        if self.heading == ALERTS && self.value_name == "NAME=VALUE" {
            let entry = |pair: &String| {
                let (name, value) =
                    pair.split_once('=').ok_or(Error::new("write it as NAME=VALUE").at(origin))?;
                Ok(tree::nested(self.key.split('.').chain([name.trim()]), origin, value.trim().into()))
            };
            return merge(values.iter().map(entry).collect::<Result<Vec<_>, Error>>()?);
        }
        let value = match values.last() {
            // --disk-capacity stands for a list of one entry, which matches every volume.
            Some(size) if self.key == "capacities" => {
                vec![Table::from([("size".to_owned(), size.as_str().into())])].into()
            }
            Some(value) if !self.repeatable => value.as_str().into(),
            _ => values.to_vec().into(),
        };
        Ok(tree::nested(self.key.split('.'), origin, value))
    }
}

pub(crate) const fn flag(
    heading: &'static str,
    name: &'static str,
    value_name: &'static str,
    key: &'static str,
    help: &'static str,
) -> Flag {
    Flag { name, key, value_name, repeatable: false, heading, help }
}

const CONNECTION: &str = "Connection";
const WATCH: &str = "What to watch";
const SIDECAR: &str = "Beside a broker";
const SERVE: &str = "What to serve";
const COMPAT: &str = "In place of another exporter";
const ALERTS: &str = "Alert rules";
const LOG: &str = "Log";

#[rustfmt::skip]
pub const FLAGS: &[Flag] = &[
    flag(CONNECTION, "bootstrap-server", "HOST:PORT[,...]", "bootstrap_servers",
        "Brokers to connect to first [default: localhost:9092]").repeatable(),
    flag(CONNECTION, "cluster-name", "NAME", "cluster_name",
        "The kafka_cluster label, or one of the file's clusters [default: the first bootstrap address]"),
    flag(CONNECTION, "command-config", "FILE", "command_config",
        "A Java client's properties file, from which to take TLS and SASL"),
    flag(CONNECTION, "config", "FILE", "config",
        "A YAML or TOML file of settings"),
    flag(CONNECTION, "request-timeout", "DURATION", "request_timeout",
        "How long one broker may take over one step of a poll [default: 5s]"),

    flag(WATCH, "poll-interval", "DURATION", "poll_interval",
        "How often to ask Kafka [default: 15s]"),
    flag(WATCH, "trend-window", "DURATION", "trend_window",
        "How much history decides a group's status [default: 5m]"),
    flag(WATCH, "lag-objective", "DURATION", "lag_objective",
        "How long a record may wait, for groups without a rule [default: 5m]"),
    flag(WATCH, "group.include", "PATTERN", "groups.include",
        "Watch only groups whose whole name matches this regular expression; repeatable").repeatable(),
    flag(WATCH, "group.exclude", "PATTERN", "groups.exclude",
        "Leave out matching groups, even if included; repeatable").repeatable(),
    flag(WATCH, "topic.include", "PATTERN", "topics.include",
        "Watch only topics whose whole name matches this regular expression; repeatable").repeatable(),
    flag(WATCH, "topic.exclude", "PATTERN", "topics.exclude",
        "Leave out matching topics, even if included; repeatable").repeatable(),
    flag(WATCH, "shard", "I/N", "shard",
        "Watch share I of N of the groups and topics, from 0; shard 0 also watches the disks [default: 0/1]"),
    flag(WATCH, "read-budget", "SIZE", "reads.bytes_per_second",
        "Bytes of records to read each second for exact ages; 0 reads none [default: 256KiB]"),
    flag(WATCH, "disk-capacity", "SIZE", "capacities",
        "The size of every log directory's volume, for brokers that do not report it"),
    flag(WATCH, "probe", "BOOL", "probe.enabled",
        "Write a record to every broker and read it back, in a topic of its own [default: false]"),

    flag(SIDECAR, "broker-id", "N", "broker_id",
        "Watch only this broker's disks, and no groups"),
    flag(SIDECAR, "log-dir", "PATH", "log_dirs",
        "Measure this mounted log directory directly; repeatable, needs --broker-id").repeatable(),

    flag(SERVE, "web.listen-address", "[HOST]:PORT", "web.listen_address",
        "Where to serve; no host means every interface [default: :10308]"),
    flag(SERVE, "web.telemetry-path", "PATH", "web.telemetry_path",
        "The path of the metrics [default: /metrics]"),
    flag(SERVE, "web.config.file", "FILE", "web.config_file",
        "TLS and passwords, in the format of Prometheus's exporters"),
    flag(SERVE, "detail", "LEVEL", "detail",
        "group, topic, partition or full; each includes those before it [default: partition]"),
    flag(SERVE, "max-series", "N", "max_series",
        "The most series with a partition label; the healthiest groups lose theirs first [default: 500000]"),

    flag(COMPAT, "compat", "EXPORTER[,...]", "compat.names",
        "Also serve the metrics of kafka_exporter, kafka-lag-exporter or both").repeatable(),
    flag(COMPAT, "compat.only", "BOOL", "compat.only",
        "Serve them instead of Plimsoll's own, and read only what they need [default: false]"),
    flag(COMPAT, "compat.label", "NAME=VALUE", "compat.labels",
        "A label for each of their series; repeatable").repeatable(),
    flag(COMPAT, "compat.assigned-only", "BOOL", "compat.assigned_only",
        "Under kafka_exporter's names, show a live group only on partitions that it owns [default: false]"),

    flag(ALERTS, "alerts.threshold", "NAME=VALUE", "alerts.thresholds",
        "Change a threshold of the rules and the status page, as in diskHigh=0.85; repeatable").repeatable(),
    flag(ALERTS, "alerts.label", "NAME=VALUE", "alerts.labels",
        "A label for every alert that `plimsoll rules` prints; repeatable").repeatable(),
    flag(ALERTS, "alerts.disable", "ALERT", "alerts.disabled",
        "An alert for it to leave out; repeatable").repeatable(),
    flag(ALERTS, "alerts.runbook-url", "URL", "alerts.runbook_url",
        "Where your copy of the runbooks is [default: the project's]"),
    flag(ALERTS, "alerts.status-page-url", "URL", "alerts.status_page_url",
        "Where a browser finds the status page [default: http://localhost:10308/]"),

    flag(LOG, "log.level", "LEVEL", "log.level",
        "error, warn, info, debug or trace [default: info]"),
    flag(LOG, "log.format", "FORMAT", "log.format",
        "text or json, to standard error [default: text]"),
];
