//! The configuration as the rest of the program sees it: layered, checked, and with every default filled in.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Deserializer};
use tracing::Level;

use super::access;
use super::address::{Address, ListenAddress};
use super::compat::CompatConfig;
use super::pipelines::{ConnectConfig, MirrorConfig};
use super::security::Security;
use super::values;
use crate::bundled::RuleSettings;
use crate::model;

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// By name; never empty.
    pub clusters: BTreeMap<String, ClusterConfig>,
    pub web: WebConfig,
    pub log: LogConfig,
    pub metrics: MetricsConfig,
    pub alerts: RuleSettings,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ClusterConfig {
    /// The value of the `kafka_cluster` label.
    pub name: String,
    /// Never empty.
    pub bootstrap_servers: Vec<Address>,
    pub client_id: String,
    pub security: Security,
    /// How long one broker may take over one step of a poll.
    pub request_timeout: Duration,
    /// In a sidecar, the mounted log directories whose volumes are measured directly.
    pub log_dirs: Vec<PathBuf>,
    /// Absent unless this process is to probe the cluster.
    pub probe: Option<ProbeConfig>,
    /// Empty in a sidecar, and in any shard but the first.
    pub connect: Vec<ConnectConfig>,
    /// Empty in a sidecar.
    pub mirrors: Vec<MirrorConfig>,
    /// Empty in a sidecar, because the other exporters have no disk metrics.
    pub compat: CompatConfig,
    pub model: model::Settings,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProbeConfig {
    pub topic: String,
    pub interval: Duration,
    /// How long a record may take to be written and read back.
    pub timeout: Duration,
}

impl ClusterConfig {
    /// A plaintext cluster with every default.
    pub fn new(name: impl Into<String>, bootstrap_servers: Vec<Address>) -> Self {
        let access = access::by_address(&bootstrap_servers);
        Self {
            name: name.into(),
            bootstrap_servers,
            client_id: "plimsoll".to_owned(),
            security: Security::default(),
            request_timeout: Duration::from_secs(5),
            log_dirs: Vec::new(),
            probe: None,
            connect: Vec::new(),
            mirrors: Vec::new(),
            compat: CompatConfig::default(),
            model: model::Settings { access, ..model::Settings::default() },
        }
    }

    /// Only what a client needs, so that a change to anything else does not make it start again.
    pub(super) fn for_connecting(self) -> Self {
        let Self { name, bootstrap_servers, client_id, security, request_timeout, .. } = self;
        Self { client_id, security, request_timeout, ..Self::new(name, bootstrap_servers) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MetricsConfig {
    pub detail: Detail,
    /// The maximum number of series with a `partition` label.
    pub max_series: usize,
}

impl Default for MetricsConfig {
    fn default() -> Self {
        Self { detail: Detail::Partition, max_series: 500_000 }
    }
}

/// How detailed the exported metrics are. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Detail {
    Group,
    Topic,
    Partition,
    Full,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebConfig {
    #[serde(deserialize_with = "values::parse")]
    pub listen_address: ListenAddress,
    #[serde(deserialize_with = "values::telemetry_path")]
    pub telemetry_path: String,
    /// TLS and passwords, in the format of Prometheus's exporters.
    pub config_file: Option<PathBuf>,
}

impl Default for WebConfig {
    fn default() -> Self {
        Self {
            listen_address: ListenAddress { host: None, port: 10308 },
            telemetry_path: "/metrics".to_owned(),
            config_file: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogConfig {
    #[serde(deserialize_with = "log_level")]
    pub level: Level,
    pub format: LogFormat,
}

fn log_level<'de, D: Deserializer<'de>>(value: D) -> Result<Level, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "lowercase")]
    enum Name {
        Error,
        #[serde(alias = "warning")]
        Warn,
        Info,
        Debug,
        Trace,
    }
    Ok(match Name::deserialize(value)? {
        Name::Error => Level::ERROR,
        Name::Warn => Level::WARN,
        Name::Info => Level::INFO,
        Name::Debug => Level::DEBUG,
        Name::Trace => Level::TRACE,
    })
}

impl Default for LogConfig {
    fn default() -> Self {
        Self { level: Level::INFO, format: LogFormat::Text }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    /// `logfmt` is what Prometheus's own programs call their text format.
    #[serde(alias = "logfmt")]
    Text,
    Json,
}
