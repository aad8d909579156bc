//! The keys of one cluster, and how they become a [`ClusterConfig`].

use std::path::PathBuf;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::address::{Address, Addresses};
use super::compat::CompatConfig;
use super::error::Error;
use super::pipelines::{self, ConnectConfig, FindCluster, MirrorKeys};
use super::resolved::{ClusterConfig, ProbeConfig};
use super::rules::{self, FilterAndRules};
use super::security::{Sasl, Security, Tls};
use super::tree::{self, Table};
use super::values::{self, Identifier, Interval, Parsed, Size, Window};
use crate::model::{
    self, BrokerId, Capacity, Filter, GroupRule, Labels, ReadSettings, Selector, Settings, Shard, TopicRule,
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ClusterKeys {
    bootstrap_servers: Vec<Parsed<Addresses>>,
    client_id: Option<Parsed<Identifier>>,
    command_config: Option<PathBuf>,
    #[serde(deserialize_with = "Tls::deserialize_optional")]
    tls: Option<Tls>,
    sasl: Option<Sasl>,
    request_timeout: Option<Parsed<Interval>>,
    poll_interval: Option<Parsed<Interval>>,
    trend_window: Option<Parsed<Window>>,
    lag_objective: Option<Parsed<Window>>,
    #[serde(deserialize_with = "rules::cluster_labels")]
    labels: Labels,
    groups: FilterAndRules<GroupRule>,
    topics: FilterAndRules<TopicRule>,
    reads: ReadKeys,
    probe: ProbeKeys,
    connect: Vec<ConnectConfig>,
    mirrors: Vec<MirrorKeys>,
    compat: CompatConfig,
    capacities: Vec<Capacity>,
    #[serde(deserialize_with = "values::parse")]
    shard: Shard,
    broker_id: Option<Broker>,
    log_dirs: Vec<AbsolutePath>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadKeys {
    bytes_per_second: Option<Parsed<Size>>,
    burst: Option<Parsed<Size>>,
    searches_per_poll: Option<u32>,
    remote: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ProbeKeys {
    enabled: Option<bool>,
    topic: Option<ProbeTopic>,
    interval: Option<Parsed<Interval>>,
    timeout: Option<Parsed<Interval>>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct ProbeTopic(String);

impl TryFrom<String> for ProbeTopic {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        if !model::is_probe_topic(&name) {
            return Err(
                "the name must contain `plimsoll-probe`, so that the probe writes to nobody else's topic",
            );
        }
        if !model::is_topic_name(&name) {
            return Err("a topic's name has at most 249 letters, digits, dots, underscores and hyphens");
        }
        Ok(Self(name))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CapacityKeys {
    broker: Option<Broker>,
    dir: Option<AbsolutePath>,
    size: Parsed<Size>,
}

impl<'de> Deserialize<'de> for Capacity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let CapacityKeys { broker, dir, size: Parsed(Size(bytes)) } =
            CapacityKeys::deserialize(deserializer)?;
        if bytes < 1 << 20 {
            return Err(D::Error::custom(
                "no volume is smaller than 1MiB; give the size a unit, as in 500GiB",
            ));
        }
        Ok(Self { broker: broker.map(|id| id.0), dir: dir.map(|dir| dir.0), bytes })
    }
}

#[derive(Deserialize)]
#[serde(try_from = "i64")]
struct Broker(BrokerId);

impl TryFrom<i64> for Broker {
    type Error = &'static str;

    fn try_from(id: i64) -> Result<Self, Self::Error> {
        match BrokerId::try_from(id) {
            Ok(id @ 0..) => Ok(Self(id)),
            _ => Err("a broker's id is from 0 to 2147483647"),
        }
    }
}

/// A log directory, spelled as brokers report it: absolute, with no slash at the end.
#[derive(Deserialize)]
#[serde(try_from = "PathBuf")]
struct AbsolutePath(String);

impl TryFrom<PathBuf> for AbsolutePath {
    type Error = &'static str;

    fn try_from(path: PathBuf) -> Result<Self, Self::Error> {
        if !path.is_absolute() {
            return Err("a log directory needs its absolute path, as in the broker's log.dirs");
        }
        Ok(Self(path.components().collect::<PathBuf>().to_string_lossy().into_owned()))
    }
}

/// `name` is absent for the one cluster of a configuration that has no `clusters` and no `cluster_name`.
/// With `needs_servers`, missing bootstrap servers are an error. Without it, they default to localhost:9092.
pub(super) fn resolve(
    name: Option<String>,
    table: &Table,
    needs_servers: bool,
    find_cluster: FindCluster,
    warnings: &mut Vec<String>,
) -> Result<ClusterConfig, Error> {
    let keys: ClusterKeys = tree::decode(table.clone())?;
    let invalid = |key: &str, message: &str| match table.get(key) {
        Some(value) => Error::new(message).at_value(value),
        None => Error::new(message),
    };

    let mut servers: Vec<Address> =
        keys.bootstrap_servers.into_iter().flat_map(|Parsed(list)| list.0).collect();
    let mut client_id = keys.client_id.map(|Parsed(id)| id.0);
    let mut security = Security { tls: keys.tls, sasl: keys.sasl };
    if let Some(path) = keys.command_config {
        if security != Security::default() {
            return Err(invalid(
                "command_config",
                "give the login here, or under `tls` and `sasl`, not both",
            ));
        }
        let properties = Security::from_properties(&path)
            .map_err(|error| invalid("command_config", &error.to_string()))?;
        if properties.is_empty {
            warnings.push(format!("{} holds no settings, so neither TLS nor SASL is used", path.display()));
        }
        security = properties.security;
        client_id = client_id.or(properties.client_id);
        if servers.is_empty() {
            servers = properties.bootstrap_servers;
        }
    }
    if servers.is_empty() {
        if needs_servers || table.contains_key("bootstrap_servers") {
            return Err(invalid("bootstrap_servers", "`bootstrap_servers` needs at least one HOST:PORT"));
        }
        servers.push(Address::new("localhost", 9092));
    }
    if keys.broker_id.is_none() && !keys.log_dirs.is_empty() {
        return Err(invalid(
            "log_dirs",
            "also needs --broker-id or `broker_id`, to say whose disks these are",
        ));
    }
    if keys.broker_id.is_some() && !keys.shard.is_whole() {
        return Err(invalid(
            "shard",
            "a sidecar watches no groups, so has none to share; drop this or --broker-id",
        ));
    }

    let defaults = ClusterConfig::new(name.unwrap_or_else(|| servers[0].to_string()), servers);
    let mut log_dirs: Vec<PathBuf> = keys.log_dirs.into_iter().map(|dir| dir.0.into()).collect();
    log_dirs.sort();
    log_dirs.dedup();
    // A sidecar ignores these keys, so that it can share a file with the exporter.
    let compat = if keys.broker_id.is_some() { defaults.compat } else { keys.compat };
    let is_sidecar = keys.broker_id.is_some();
    let at =
        |key: &'static str| move |error: Error| error.at_value(&table.get(key).cloned().unwrap_or_default());
    pipelines::check_names(keys.connect.iter().map(|connect| &*connect.name)).map_err(at("connect"))?;
    // Connect has no shards, so the first asks for all its connectors.
    let connect = if is_sidecar || !keys.shard.is_first() { Vec::new() } else { keys.connect };
    let reads = defaults.model.reads;
    let cluster = ClusterConfig {
        client_id: client_id.unwrap_or(defaults.client_id),
        security,
        request_timeout: keys.request_timeout.map_or(defaults.request_timeout, |Parsed(span)| span.0),
        log_dirs,
        model: Settings {
            poll_interval: keys.poll_interval.map_or(defaults.model.poll_interval, |Parsed(span)| span.0),
            trend_window: keys.trend_window.map_or(defaults.model.trend_window, |Parsed(span)| span.0),
            lag_objective: keys.lag_objective.map_or(defaults.model.lag_objective, |Parsed(span)| span.0),
            groups: Filter { include: keys.groups.include, exclude: keys.groups.exclude },
            topics: Filter { include: keys.topics.include, exclude: keys.topics.exclude },
            group_rules: keys.groups.rules,
            topic_rules: keys.topics.rules,
            labels: keys.labels,
            reads: ReadSettings {
                bytes_per_second: keys
                    .reads
                    .bytes_per_second
                    .map_or(reads.bytes_per_second, |Parsed(size)| size.0),
                burst_bytes: keys.reads.burst.map_or(reads.burst_bytes, |Parsed(size)| size.0),
                searches_per_poll: keys.reads.searches_per_poll.unwrap_or(reads.searches_per_poll),
                remote: keys.reads.remote.unwrap_or(reads.remote),
            },
            capacities: keys.capacities,
            sidecar_of: keys.broker_id.map(|id| id.0),
            shard: keys.shard,
            raw_offsets: !compat.names.is_empty(),
            access: defaults.model.access,
            thresholds: defaults.model.thresholds,
            connect: connect.iter().map(ConnectConfig::endpoint).collect(),
            has_mirrors: !is_sidecar && !keys.mirrors.is_empty(),
        },
        connect,
        compat,
        ..defaults
    };
    warnings.extend(
        likely_mistakes(&cluster).iter().map(|mistake| format!("cluster {}: {mistake}", cluster.name)),
    );
    let mirrors =
        keys.mirrors.into_iter().filter(|_| !is_sidecar).map(|keys| keys.resolve(&cluster, find_cluster));
    let mirrors: Vec<_> = mirrors.collect::<Result<_, _>>().map_err(at("mirrors"))?;
    pipelines::check_names(mirrors.iter().map(|mirror| &*mirror.name)).map_err(at("mirrors"))?;
    Ok(ClusterConfig { probe: keys.probe.resolve(&cluster), mirrors, ..cluster })
}

impl ProbeKeys {
    /// Only shard 0 probes. Sidecars and other shards ignore `enabled`, so that all can share one file.
    fn resolve(self, cluster: &ClusterConfig) -> Option<ProbeConfig> {
        let settings = &cluster.model;
        let is_prober = settings.sidecar_of.is_none() && settings.shard.is_first();
        (self.enabled == Some(true) && is_prober).then(|| ProbeConfig {
            topic: self.topic.map_or_else(|| model::PROBE_TOPIC.to_owned(), |topic| topic.0),
            interval: self.interval.map_or(settings.poll_interval, |Parsed(span)| span.0),
            timeout: self.timeout.map_or(cluster.request_timeout, |Parsed(span)| span.0),
        })
    }
}

/// Settings that are valid, but unlikely to do what was meant.
fn likely_mistakes(cluster: &ClusterConfig) -> Vec<String> {
    let settings = &cluster.model;
    let mut warnings = Vec::new();
    let mut windows =
        settings.group_rules.iter().filter_map(|rule| rule.trend_window).chain([settings.trend_window]);
    if settings.sidecar_of.is_none() && windows.any(|window| window < settings.poll_interval * 3) {
        warnings.push("a trend window of fewer than three polls cannot show a trend".to_owned());
    }
    if cluster.compat.names.is_empty() && !cluster.compat.labels.is_empty() {
        warnings.push("`compat.labels` go only on the series of --compat, which is off".to_owned());
    }
    warnings.extend(rules::unknown_captures(settings));
    for rule in &settings.group_rules {
        if let Selector::Name(group) = &rule.selector
            && !settings.groups.admits(group)
        {
            warnings.push(format!("a rule names the group {group}, which the filters leave out"));
        }
    }
    for rule in &settings.topic_rules {
        if let Selector::Name(topic) = &rule.selector
            && (rule.max_silence.is_some() || rule.dead_letter == Some(true))
            && !settings.topics.admits(topic)
        {
            warnings.push(format!("a rule names the topic {topic}, which the filters leave out"));
        }
    }
    warnings
}
