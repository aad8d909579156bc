//! The alert rules with a user's settings applied. The chart's `_rules.tpl` does the same, and a test compares them.

use std::collections::BTreeSet;

use yaml_rust2::yaml::Hash;
use yaml_rust2::{Yaml, YamlEmitter, YamlLoader};

use super::{RULE_FILES, ThresholdValues};
use crate::model::Labels;

const RUNBOOKS: &str = concat!(env!("CARGO_PKG_REPOSITORY"), "/blob/main/docs/runbooks.md");
/// As the rule files have it, in links and in suggested commands.
const LOCAL_STATUS_PAGE: &str = "http://localhost:10308/";
const HEADING: &str = concat!(
    "# Written by `plimsoll rules` ",
    env!("CARGO_PKG_VERSION"),
    ". Change its settings and run it again, instead of editing this file."
);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RuleSettings {
    pub thresholds: ThresholdValues,
    /// Added to every alert. A label that the alert has already is kept.
    pub labels: Labels,
    pub disabled: BTreeSet<String>,
    pub runbook_url: Option<String>,
    pub status_page_url: Option<String>,
}

/// The metadata of a PrometheusRule.
pub struct RuleObject {
    pub name: String,
    pub namespace: Option<String>,
    pub labels: Labels,
}

pub fn alert_names() -> BTreeSet<String> {
    let groups = groups(&ThresholdValues::default());
    let rules = groups.iter().filter_map(|group| group["rules"].as_vec()).flatten();
    rules.filter_map(|rule| rule["alert"].as_str()).map(str::to_owned).collect()
}

impl RuleSettings {
    /// One file for Prometheus's `rule_files`.
    pub fn rule_file(&self) -> String {
        document(&self.spec())
    }

    /// The same rules as an object for the Prometheus operator.
    pub fn prometheus_rule(&self, RuleObject { name, namespace, labels }: &RuleObject) -> String {
        let mut metadata = vec![("name", text(name))];
        metadata.extend(namespace.as_deref().map(|namespace| ("namespace", text(namespace))));
        if !labels.is_empty() {
            metadata.push(("labels", map(labels.iter().map(|(name, value)| (name.as_str(), text(value))))));
        }
        document(&map([
            ("apiVersion", text("monitoring.coreos.com/v1")),
            ("kind", text("PrometheusRule")),
            ("metadata", map(metadata)),
            ("spec", self.spec()),
        ]))
    }

    fn spec(&self) -> Yaml {
        let mut groups = groups(&self.thresholds);
        for rules in groups.iter_mut().filter_map(|group| group["rules"].as_mut_vec()) {
            rules.retain(|rule| rule["alert"].as_str().is_none_or(|name| !self.disabled.contains(name)));
            for alert in rules.iter_mut().filter(|rule| rule["alert"].as_str().is_some()) {
                if let Some(labels) = alert["labels"].as_mut_hash() {
                    self.add_labels(labels);
                }
                if let Some(annotations) = alert["annotations"].as_mut_hash() {
                    self.set_links(annotations);
                }
            }
        }
        map([("groups", Yaml::Array(groups))])
    }

    fn add_labels(&self, labels: &mut Hash) {
        for (name, value) in &self.labels {
            labels.entry(text(name)).or_insert_with(|| text(value));
        }
    }

    fn set_links(&self, annotations: &mut Hash) {
        let mut edit = |name: &str, edit: &dyn Fn(&str) -> String| {
            if let Some(Yaml::String(annotation)) = annotations.get_mut(&text(name)) {
                *annotation = edit(annotation);
            }
        };
        let runbooks = self.runbook_url.as_deref().unwrap_or(RUNBOOKS);
        edit("runbook_url", &|url| format!("{runbooks}{}", url.trim_start_matches(|c| c != '#')));
        if let Some(page) = &self.status_page_url {
            let page = format!("{}/", page.strip_suffix('/').unwrap_or(page));
            edit("status_url", &|url| url.replace(LOCAL_STATUS_PAGE, &page));
            edit("description", &|description| description.replace(LOCAL_STATUS_PAGE, &shell_word(&page)));
        }
    }
}

fn groups(thresholds: &ThresholdValues) -> Vec<Yaml> {
    let parse = |file| YamlLoader::load_from_str(&thresholds.apply(file)).expect("the rule files are YAML");
    RULE_FILES.into_iter().flat_map(parse).flat_map(|file| file["groups"].clone()).collect()
}

/// Descriptions have the address in commands that people paste.
fn shell_word(url: &str) -> String {
    let is_plain = url.chars().all(|c| c.is_ascii_alphanumeric() || "_.:/%-".contains(c));
    if is_plain { url.to_owned() } else { format!("'{}'", url.replace('\'', "%27")) }
}

fn text(text: &str) -> Yaml {
    Yaml::String(text.to_owned())
}

fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Yaml)>) -> Yaml {
    Yaml::Hash(entries.into_iter().map(|(key, value)| (text(key), value)).collect())
}

fn document(yaml: &Yaml) -> String {
    let mut document = format!("{HEADING}\n");
    let mut emitter = YamlEmitter::new(&mut document);
    emitter.multiline_strings(true);
    emitter.dump(yaml).expect("writing to memory does not fail");
    document + "\n"
}
