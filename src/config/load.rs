//! Layers the flags over the variables over the file, and resolves the result.
//!
//! A cluster's keys may also be given at the top level of any source, where they apply to every cluster.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use config::Value;
use serde::Deserialize;

use super::access::{self, Origin};
use super::alerts::AlertKeys;
use super::cluster::{self, ClusterKeys};
use super::error::Error;
use super::file;
use super::flags::Flag;
use super::merge::merge;
use super::resolved::{ClusterConfig, Config, Detail, LogConfig, MetricsConfig, WebConfig};
use super::schema::{self, SECURITY_SECTIONS, keys_of};
use super::tree::{self, Table};
use super::values::{Identifier, Parsed};
use super::variables::Variables;
use crate::bundled::RuleSettings;

/// Keys that describe one particular cluster, and so cannot be shared by several.
const SINGLE_CLUSTER_KEYS: [&str; 5] = ["bootstrap_servers", "broker_id", "log_dirs", "connect", "mirrors"];

/// What the process was started with. It is kept, so that a reload reads the files again under the same flags.
#[derive(Clone, Default)]
pub struct Sources {
    pub flags: Vec<(&'static Flag, Vec<String>)>,
    pub environment: Vec<(OsString, OsString)>,
    /// Dotted keys and their values, in place of the usual defaults. Every other source overrides them.
    pub defaults: &'static [(&'static str, &'static str)],
}

#[derive(Debug)]
pub struct Loaded {
    pub config: Config,
    pub warnings: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ProcessKeys {
    web: WebConfig,
    log: LogConfig,
    detail: Option<Detail>,
    max_series: Option<usize>,
    cluster_name: Option<Parsed<Identifier>>,
    alerts: AlertKeys,
}

impl Sources {
    /// Reads the config file and any `command_config`, but none of the certificates and secrets that they name.
    pub fn load(&self) -> Result<Loaded, Error> {
        let mut warnings = Vec::new();
        let variables = Variables::new(&self.environment)?;
        let flags =
            self.flags.iter().map(|(flag, values)| flag.settings(&format!("--{}", flag.name), values));
        let mut flags = merge(flags.collect::<Result<Vec<_>, _>>()?)?;
        let path = flags.remove("config").map(|path| path.to_string());
        let path = path.or(variables.config_file().map(str::to_owned));
        let file = match &path {
            Some(path) => file::read(Path::new(path), &schema::names_a_file)?,
            None => Table::new(),
        };
        let empty_file = path.as_ref().filter(|_| file.is_empty());
        let variables = variables.settings(&file, &top_level_keys(), &mut warnings)?;
        let given = [Layer::split(file)?, Layer::split(variables)?, Layer::split(flags)?];

        // A failed template can leave the file empty. A reload must not then replace every cluster with localhost.
        if let Some(path) = empty_file.filter(|_| !given.iter().any(Layer::names_a_cluster)) {
            return Err(
                Error::new("holds no settings, and nothing else says which cluster to watch").at(path)
            );
        }

        let defaults = self.defaults.iter().map(|&(key, value)| {
            tree::nested(key.split('.'), &format!("the default for `{key}`"), value.into())
        });
        let mut defaults = Layer::split(merge(defaults)?)?;
        if given.iter().any(|layer| !layer.clusters.is_empty()) {
            defaults.every_cluster.retain(|key, _| !SINGLE_CLUSTER_KEYS.contains(&key.as_str()));
        }
        let [file, variables, flags] = given;
        let layers = [defaults, file, variables, flags];

        let process = merge(layers.iter().map(|layer| layer.process.clone()))?;
        let name_origin = process.get("cluster_name").cloned().unwrap_or_default();
        let ProcessKeys { mut web, log, detail, max_series, cluster_name, alerts } = tree::decode(process)?;
        let chosen = cluster_name.map(|Parsed(name)| name.0);
        let mut clusters = clusters(&layers, path.as_deref(), chosen, &name_origin, &mut warnings)?;
        let alerts = RuleSettings::from(alerts);
        clusters.iter_mut().for_each(|cluster| cluster.model.thresholds = alerts.thresholds.for_findings());

        web.config_file.take_if(|path| path.as_os_str().is_empty());
        let mut metrics = MetricsConfig::default();
        metrics.detail = detail.unwrap_or(metrics.detail);
        metrics.max_series = max_series.unwrap_or(metrics.max_series);
        let clusters = clusters.into_iter().map(|cluster| (cluster.name.clone(), cluster)).collect();
        Ok(Loaded { config: Config { clusters, web, log, metrics, alerts }, warnings })
    }
}

impl Config {
    /// Opens every certificate, key and secret in the clusters' TLS and SASL settings. It uses no network.
    pub fn check_security(&self) -> Result<(), Error> {
        for cluster in self.clusters.values() {
            let of_mirrors = cluster.mirrors.iter().map(|mirror| &mirror.offsets_cluster);
            for ClusterConfig { name, security, .. } in [cluster].into_iter().chain(of_mirrors) {
                security.check().map_err(|error| Error::new(error).at(format_args!("cluster {name}")))?;
            }
            for connect in &cluster.connect {
                let place = format!("cluster {}, connect {}", cluster.name, connect.name);
                connect.check().map_err(|error| Error::new(error).at(place))?;
            }
        }
        Ok(())
    }
}

pub(super) fn top_level_keys() -> Vec<&'static str> {
    [keys_of::<ProcessKeys>(), &["clusters"], keys_of::<ClusterKeys>()].concat()
}

/// One source's settings, sorted by what they apply to.
#[derive(Default)]
struct Layer {
    process: Table,
    every_cluster: Table,
    clusters: BTreeMap<String, Value>,
}

impl Layer {
    fn names_a_cluster(&self) -> bool {
        let has = |key| self.every_cluster.contains_key(key);
        !self.clusters.is_empty() || has("bootstrap_servers") || has("command_config") || has("broker_id")
    }

    fn split(table: Table) -> Result<Self, Error> {
        let mut layer = Self::default();
        for (key, value) in table.into_iter().collect::<BTreeMap<_, _>>() {
            if key == "clusters" {
                layer.clusters = tree::into_table(value)?.into_iter().collect();
            } else if keys_of::<ProcessKeys>().contains(&key.as_str()) {
                layer.process.insert(key, value);
            } else if keys_of::<ClusterKeys>().contains(&key.as_str()) {
                layer.every_cluster.insert(key, value);
            } else {
                return Err(Error::unknown("key", &key, &top_level_keys()).at_value(&value));
            }
        }
        Ok(layer)
    }
}

/// `chosen` is the value of `cluster_name`: it selects one of several clusters, or renames the only one.
fn clusters(
    layers: &[Layer; 4],
    file: Option<&str>,
    chosen: Option<String>,
    chosen_at: &Value,
    warnings: &mut Vec<String>,
) -> Result<Vec<ClusterConfig>, Error> {
    let mut named: BTreeMap<&str, &Value> = layers
        .iter()
        .rev()
        .flat_map(|layer| &layer.clusters)
        .map(|(name, value)| (name.as_str(), value))
        .collect();
    if named.is_empty() {
        return Ok(vec![resolve_cluster(layers, file, None, chosen, warnings)?]);
    }
    if let Some(chosen) = chosen.as_deref().filter(|_| named.len() > 1) {
        if !named.contains_key(chosen) {
            return Err(
                Error::unknown("cluster", chosen, &named.into_keys().collect::<Vec<_>>()).at_value(chosen_at)
            );
        }
        named.retain(|name, _| *name == chosen);
    }
    let mut shared =
        layers.iter().flat_map(|layer| SINGLE_CLUSTER_KEYS.map(|key| layer.every_cluster.get(key))).flatten();
    if let Some(value) = shared.next().filter(|_| named.len() > 1) {
        let message =
            "cannot apply to several clusters; set it on one of them, or choose one with --cluster-name";
        return Err(Error::new(message).at_value(value));
    }
    let mut resolve = |key: &str| {
        let Identifier(name) = chosen.as_deref().unwrap_or(key).parse().map_err(Error::new)?;
        resolve_cluster(layers, file, Some(key), Some(name), warnings)
    };
    named.into_iter().map(|(key, value)| resolve(key).map_err(|error| error.at_value(value))).collect()
}

/// `key` is the cluster's key under `clusters`, if it stands there.
fn resolve_cluster(
    layers: &[Layer; 4],
    file: Option<&str>,
    key: Option<&str>,
    name: Option<String>,
    warnings: &mut Vec<String>,
) -> Result<ClusterConfig, Error> {
    let settings = cluster_settings(layers, key)?;
    let find_cluster = |name: &str| other_cluster(layers, name);
    let mut cluster = cluster::resolve(name, &settings, key.is_some(), &find_cluster, warnings)?;
    let [_defaults, of_file, overrides @ ..] = layers;
    let origin = Origin {
        file: file.filter(|_| key.is_none_or(|key| of_file.clusters.contains_key(key))),
        is_named: key.is_some(),
        in_file: cluster_settings(std::slice::from_ref(of_file), key)?,
        overrides: cluster_settings(overrides, key)?,
    };
    cluster.model.access = access::resolve(&cluster, &settings, &origin);
    Ok(cluster)
}

/// The cluster that holds a mirror's offsets. It need not be watched, as when --cluster-name chooses another.
fn other_cluster(layers: &[Layer], name: &str) -> Result<ClusterConfig, Error> {
    let names = Vec::from_iter(layers.iter().flat_map(|layer| layer.clusters.keys()).map(String::as_str));
    if !names.contains(&name) {
        let message =
            format!("`offsets_cluster` is {name}, but there is no cluster of that name under `clusters`");
        return Err(Error::new(message));
    }
    let mut settings = cluster_settings(layers, Some(name))?;
    // Two clusters may mirror each other.
    settings.remove("mirrors");
    cluster::resolve(Some(name.into()), &settings, true, &|name| other_cluster(layers, name), &mut Vec::new())
}

/// Every setting that applies to one cluster.
fn cluster_settings(layers: &[Layer], name: Option<&str>) -> Result<Table, Error> {
    let mut sources: Vec<Table> = Vec::new();
    for layer in layers {
        let of_cluster = name.and_then(|name| layer.clusters.get(name)).cloned().unwrap_or_default();
        for source in [layer.every_cluster.clone(), tree::into_table(of_cluster)?] {
            // A properties file gives all TLS and SASL settings, so it replaces those of weaker sources.
            if source.contains_key("command_config") {
                for weaker in &mut sources {
                    weaker.retain(|key, _| !SECURITY_SECTIONS.contains(&key.as_str()));
                }
            }
            sources.push(source);
        }
    }
    merge(sources)
}
