//! The `groups` and `topics` keys: which to watch, and what is expected of each.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, Deserializer, Visitor};

use super::tree;
use super::values::{LabelName, Parsed, Window};
use crate::model::{GroupRule, Labels, PageSetting, Pattern, Selector, Settings, TopicRule};

/// Labels that users cannot set: our series have them, the alerts set or group by them, or the alerts drop them
/// because Prometheus adds them to the scrape target.
#[rustfmt::skip]
const RESERVED_LABELS: &[&str] = &[
    "kafka_cluster", "group", "group_type", "topic", "partition", "broker", "dir", "state", "status", "reason",
    "collector", "worst_partition", "client_id", "client_host", "alertname", "alertstate", "severity",
    "exporter_scope",
    "job", "instance", "namespace", "pod", "container", "endpoint", "node", "le", "quantile",
];

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct FilterAndRules<Rule> {
    pub include: Vec<Pattern>,
    pub exclude: Vec<Pattern>,
    pub rules: Vec<Rule>,
}

impl<Rule> Default for FilterAndRules<Rule> {
    fn default() -> Self {
        Self { include: Vec::new(), exclude: Vec::new(), rules: Vec::new() }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GroupKeys {
    name: Option<String>,
    pattern: Option<Pattern>,
    objective: Option<Parsed<Window>>,
    trend_window: Option<Parsed<Window>>,
    page: Option<PageSetting>,
    #[serde(default)]
    labels: BTreeMap<RuleLabel, String>,
}

impl<'de> Deserialize<'de> for GroupRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let keys = GroupKeys::deserialize(deserializer)?;
        Ok(Self {
            selector: selector(keys.name, keys.pattern).map_err(de::Error::custom)?,
            objective: keys.objective.map(|Parsed(span)| span.0),
            trend_window: keys.trend_window.map(|Parsed(span)| span.0),
            page: keys.page,
            labels: labels(keys.labels),
        })
    }
}

/// A boolean, in any spelling that other boolean keys take, or `ticket`.
impl<'de> Deserialize<'de> for PageSetting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PageVisitor)
    }
}

struct PageVisitor;

impl Visitor<'_> for PageVisitor {
    type Value = PageSetting;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("true, false or ticket")
    }

    fn visit_bool<E: de::Error>(self, pages: bool) -> Result<PageSetting, E> {
        Ok(if pages { PageSetting::Always } else { PageSetting::Never })
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<PageSetting, E> {
        match tree::boolean(text) {
            Some(pages) => self.visit_bool(pages),
            None if text.trim().eq_ignore_ascii_case("ticket") => Ok(PageSetting::Ticket),
            None => Err(E::custom("expected true, false or ticket")),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TopicKeys {
    name: Option<String>,
    pattern: Option<Pattern>,
    max_silence: Option<Parsed<Window>>,
    dead_letter: Option<bool>,
    page: Option<PageSetting>,
    #[serde(default)]
    labels: BTreeMap<RuleLabel, String>,
}

impl<'de> Deserialize<'de> for TopicRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let keys = TopicKeys::deserialize(deserializer)?;
        Ok(Self {
            selector: selector(keys.name, keys.pattern).map_err(de::Error::custom)?,
            max_silence: keys.max_silence.map(|Parsed(span)| span.0),
            dead_letter: keys.dead_letter,
            page: keys.page,
            labels: labels(keys.labels),
        })
    }
}

fn selector(name: Option<String>, pattern: Option<Pattern>) -> Result<Selector, &'static str> {
    match (name, pattern) {
        (Some(name), None) if name.contains(".*") => {
            Err("`name` is matched exactly; did you mean `pattern`?")
        }
        // The protocol gives a name a 16-bit length.
        (Some(name), None) if name.is_empty() || name.len() > i16::MAX as usize => {
            Err("`name` needs 1 to 32767 bytes")
        }
        (Some(name), None) => Ok(Selector::Name(name.into())),
        (None, Some(pattern)) => Ok(Selector::Pattern(pattern)),
        _ => Err("a rule needs either `name` or `pattern`"),
    }
}

fn labels(labels: BTreeMap<RuleLabel, String>) -> Labels {
    labels.into_iter().map(|(name, value)| (name.0, value)).collect()
}

pub(super) fn cluster_labels<'de, D: Deserializer<'de>>(value: D) -> Result<Labels, D::Error> {
    let labels = labels(BTreeMap::deserialize(value)?);
    if labels.contains_key("service") {
        return Err(de::Error::custom(
            "a cluster's alerts drop `service`, as the scrape's label; choose another, such as `app_service`",
        ));
    }
    Ok(labels)
}

/// Warnings about `$name` in a label's value, where the rule's pattern has no such capture.
pub(super) fn unknown_captures(settings: &Settings) -> Vec<String> {
    let of_groups = settings.group_rules.iter().map(|rule| (&rule.selector, &rule.labels));
    let of_topics = settings.topic_rules.iter().map(|rule| (&rule.selector, &rule.labels));
    let mut warnings = Vec::new();
    for (selector, labels) in of_groups.chain(of_topics) {
        for (label, value) in labels {
            warnings.extend(selector.unknown_captures(value).map(|reference| {
                format!(
                    "the label `{label}` keeps {reference} as text, because its rule has no such capture; \
                     write one in `pattern` as (?<NAME>...), and refer to it as ${{NAME}}"
                )
            }));
        }
    }
    warnings
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "LabelName")]
struct RuleLabel(String);

impl TryFrom<LabelName> for RuleLabel {
    type Error = String;

    fn try_from(LabelName(name): LabelName) -> Result<Self, String> {
        if RESERVED_LABELS.contains(&name.as_str()) {
            return Err(format!(
                "the metrics or the alerts use this label; choose another, such as `app_{name}`"
            ));
        }
        Ok(Self(name))
    }
}
