//! Rules and dashboards may ask only for series that exist. A misspelt one is no error to Prometheus: the
//! alert just never fires.

use std::fs;
use std::path::PathBuf;

use harness::repository;
use plimsoll::metrics::{Family, families};
use regex::Regex;

/// Labels that Prometheus adds, to a target's series or to a histogram's.
const ADDED_LABELS: [&str; 4] = ["job", "instance", "namespace", "le"];

fn files(directory: &str, ending: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(repository().join(directory)).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = entries.filter(|path| path.to_string_lossy().ends_with(ending)).collect();
    assert!(!files.is_empty(), "{directory} has no {ending} file");
    files
}

fn family_of(series: &str) -> Option<Family> {
    families().find(|family| {
        let suffixes: &[_] = if family.kind == "histogram" { &["_bucket", "_sum", "_count"] } else { &[""] };
        series.strip_prefix(family.name).is_some_and(|suffix| suffixes.contains(&suffix))
    })
}

/// The names and selected labels in `text` that the catalogue lacks. Names with a colon are recording rules'.
fn unknown_in(text: &str) -> Vec<String> {
    let selector = Regex::new(r"([\w:]*plimsoll_[\w:]+)(?:\{([^}]*))?").unwrap();
    let matcher = Regex::new(r"(?:^|,)\s*(\w+)\s*[=!]").unwrap();
    let mut unknown = Vec::new();
    for found in selector.captures_iter(text).filter(|found| !found[1].trim_end_matches(':').contains(':')) {
        let name = found[1].trim_end_matches(':');
        let Some(family) = family_of(name) else {
            unknown.push(name.to_owned());
            continue;
        };
        let known = [family.subject, family.labels, &ADDED_LABELS].concat();
        let labels = matcher.captures_iter(found.get(2).map_or("", |labels| labels.as_str()));
        // Prometheus gives a label that prefix if the scrape has one of the same name.
        let strangers = labels.filter(|label| !known.contains(&label[1].trim_start_matches("exported_")));
        unknown.extend(strangers.map(|label| format!("{name}{{{}}}", &label[1])));
    }
    unknown
}

fn assert_all_known(files: &[PathBuf]) {
    for file in files {
        let unknown = unknown_in(&fs::read_to_string(file).unwrap());
        assert!(unknown.is_empty(), "{} asks for what is not exported: {unknown:?}", file.display());
    }
}

#[test]
fn a_wrong_name_or_label_is_noticed() {
    let query = r#"plimsoll_group_lag + plimsoll_up{job="a", cluster!="b"} + group:plimsoll_wait:max
        + plimsoll_kafka_request_duration_seconds_bucket{le="1"} + plimsoll_brokers_count"#;
    assert_eq!(unknown_in(query), ["plimsoll_group_lag", "plimsoll_up{cluster}", "plimsoll_brokers_count"]);
}

#[test]
fn the_rules_ask_only_for_what_is_exported() {
    assert_all_known(&files("alerts", ".rules.yml"));
}

#[test]
fn no_rule_needs_a_series_that_the_limit_can_drop() {
    for file in files("alerts", ".rules.yml") {
        let rules = fs::read_to_string(&file).unwrap();
        for family in families().filter(|family| family.subject.contains(&"partition")) {
            assert!(!rules.contains(family.name), "{} uses {}", file.display(), family.name);
        }
    }
}

#[test]
fn the_dashboards_ask_only_for_what_is_exported() {
    assert_all_known(&files("dashboards", ".json"));
}
