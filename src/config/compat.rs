//! The `compat` keys: which other exporters' metrics are served for a cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};

use super::error::Error;
use super::values::{LabelName, Parsed};
use crate::model::{Collector, Labels};

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "CompatKeys")]
pub struct CompatConfig {
    pub names: BTreeSet<NameSet>,
    /// Whether those metrics are served instead of Plimsoll's own. Never set without `names`.
    pub only: bool,
    /// Added to each of those series. No label has an empty value, or a name that one of the exporters uses.
    pub labels: Labels,
    /// kafka_exporter's `--no-offset.show-all`.
    pub assigned_only: bool,
}

/// The metrics of another exporter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameSet {
    KafkaExporter,
    KafkaLagExporter,
}

/// How much of a cluster is read. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Offsets,
    Ages,
    Everything,
}

impl CompatConfig {
    /// What the daemon must read for the metrics that it serves.
    pub fn scope(&self) -> Scope {
        match (self.only, self.names.contains(&NameSet::KafkaLagExporter)) {
            (false, _) => Scope::Everything,
            (true, true) => Scope::Ages,
            (true, false) => Scope::Offsets,
        }
    }
}

impl Scope {
    pub fn covers(self, collector: Collector) -> bool {
        self >= match collector {
            Collector::Metadata | Collector::Groups | Collector::Commits | Collector::Offsets => {
                Self::Offsets
            }
            // A topic's settings say whether reading a record would reach into tiered storage.
            Collector::Ages | Collector::Configs => Self::Ages,
            Collector::LogDirs
            | Collector::Reassignments
            | Collector::Volumes
            | Collector::Connect
            | Collector::Mirrors => Self::Everything,
        }
    }
}

impl NameSet {
    const ALL: [Self; 2] = [Self::KafkaExporter, Self::KafkaLagExporter];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::KafkaExporter => "kafka_exporter",
            Self::KafkaLagExporter => "kafka-lag-exporter",
        }
    }

    /// Every label name that the exporter uses on its series.
    pub fn labels(self) -> &'static [&'static str] {
        match self {
            Self::KafkaExporter => &["id", "address", "consumergroup", "topic", "partition"],
            Self::KafkaLagExporter => {
                &["cluster_name", "group", "topic", "partition", "member_host", "consumer_id", "client_id"]
            }
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct CompatKeys {
    names: Vec<Parsed<NameSets>>,
    only: bool,
    #[serde(deserialize_with = "labels")]
    labels: BTreeMap<LabelName, String>,
    assigned_only: bool,
}

impl TryFrom<CompatKeys> for CompatConfig {
    type Error = String;

    fn try_from(CompatKeys { names, only, labels, assigned_only }: CompatKeys) -> Result<Self, String> {
        let names: BTreeSet<_> = names.into_iter().flat_map(|Parsed(sets)| sets.0).collect();
        if only && names.is_empty() {
            return Err(
                "`only` would leave nothing to serve; say whose names with --compat or `names`".into()
            );
        }
        // To Prometheus, a label without a value is no label.
        let labels = labels.into_iter().filter(|(_, value)| !value.is_empty());
        let labels: Labels = labels.map(|(name, value)| (name.0, value)).collect();
        for set in &names {
            if let Some(taken) = set.labels().iter().find(|name| labels.contains_key(**name)) {
                return Err(format!(
                    "{}'s series have a label `{taken}` already; choose another, such as `app_{taken}`",
                    set.as_str()
                ));
            }
        }
        Ok(Self { names, only, labels, assigned_only })
    }
}

/// A comma-separated list of exporters.
struct NameSets(Vec<NameSet>);

impl FromStr for NameSets {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        // One exporter's name has an underscore and the other's has hyphens, so both spellings are accepted.
        let plain = |name: &str| name.to_ascii_lowercase().replace('_', "-");
        let parse = |name: &str| {
            let set = NameSet::ALL.into_iter().find(|set| plain(set.as_str()) == plain(name));
            set.ok_or_else(|| Error::unknown("exporter", name, &NameSet::ALL.map(NameSet::as_str)))
        };
        let names = text.split(',').map(str::trim).filter(|name| !name.is_empty());
        names.map(parse).collect::<Result<_, _>>().map(Self)
    }
}

/// A table in a file, or a list of `NAME=VALUE` from the flag.
fn labels<'de, D: Deserializer<'de>>(value: D) -> Result<BTreeMap<LabelName, String>, D::Error> {
    value.deserialize_any(LabelsVisitor)
}

struct LabelsVisitor;

impl<'de> Visitor<'de> for LabelsVisitor {
    type Value = BTreeMap<LabelName, String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("labels, such as { env: prod }")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(BTreeMap::new())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        BTreeMap::deserialize(MapAccessDeserializer::new(map))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        let pairs = Vec::<Parsed<Pair>>::deserialize(SeqAccessDeserializer::new(list))?;
        Ok(pairs.into_iter().map(|Parsed(Pair(name, value))| (name, value)).collect())
    }
}

struct Pair(LabelName, String);

impl FromStr for Pair {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, value) = text.split_once('=').ok_or("write a label as NAME=VALUE, such as env=prod")?;
        Ok(Self(name.trim().to_owned().try_into()?, value.trim().to_owned()))
    }
}
