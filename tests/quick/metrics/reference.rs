//! Generates the tables of `docs/metrics.md` from the catalogue.

use std::fs;

use harness::repository;
use plimsoll::config::Detail;
use plimsoll::metrics::{Family, families};

use crate::assert_file_is;

const DOCUMENT: &str = "docs/metrics.md";

const LEVELS: [(Detail, &str); 4] = [
    (Detail::Group, "group"),
    (Detail::Topic, "topic"),
    (Detail::Partition, "partition"),
    (Detail::Full, "full"),
];

/// A heading, and the labels that its families have in common.
const SECTIONS: [(&str, &[&str]); 10] = [
    ("Cluster", &["kafka_cluster"]),
    ("Collectors", &["kafka_cluster", "collector"]),
    ("Brokers", &["kafka_cluster", "broker"]),
    ("Log directories", &["kafka_cluster", "broker", "dir"]),
    ("Groups", &["kafka_cluster", "group"]),
    ("Groups by topic", &["kafka_cluster", "group", "topic"]),
    ("Groups by partition", &["kafka_cluster", "group", "topic", "partition"]),
    ("Topics", &["kafka_cluster", "topic"]),
    ("Partitions", &["kafka_cluster", "topic", "partition"]),
    ("The exporter itself", &[]),
];

#[test]
fn the_reference_is_up_to_date() {
    let document = fs::read_to_string(repository().join(DOCUMENT)).unwrap();
    let document = with_block(&document, "metrics", &SECTIONS.map(section).join("\n"));
    let document = with_block(&document, "formulas", &formulas());
    for family in families() {
        assert!(document.contains(&format!("| `{}`", family.name)), "no section takes {}", family.name);
    }
    assert_file_is(DOCUMENT, &document);
}

fn with_block(document: &str, name: &str, block: &str) -> String {
    let (start, end) = (format!("<!-- generated: {name} -->"), "<!-- end of generated -->");
    let (before, rest) = document.split_once(&start).expect("the marker that starts the block");
    let (_, after) = rest.split_once(end).expect("the marker that ends the block");
    format!("{before}{start}\n\n{block}\n{end}{after}")
}

fn code_list(words: &[&str]) -> String {
    words.iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ")
}

fn section((heading, subject): (&str, &[&str])) -> String {
    let labels =
        if subject.is_empty() { String::new() } else { format!("Labels: {}.\n\n", code_list(subject)) };
    let rows: String = families().filter(|family| family.subject == subject).map(row).collect();
    format!(
        "### {heading}\n\n{labels}| Metric | Type | Meaning | Detail | Exists |\n|---|---|---|---|---|\n{rows}"
    )
}

fn row(family: Family) -> String {
    let Family { name, kind, help, .. } = family;
    let labels =
        if family.labels.is_empty() { String::new() } else { format!(" ({})", code_list(family.labels)) };
    let level = LEVELS.iter().find(|(level, _)| *level == family.detail).unwrap().1;
    let sidecar = if family.in_sidecar { ", sidecar" } else { "" };
    format!(
        "| `{name}`{labels} | {kind} | {help} | {level}{sidecar} | {} |\n",
        family.condition.unwrap_or("")
    )
}

/// For each level, the series that a healthy subject always has, and the most that any can have.
fn formulas() -> String {
    let terms: [(&str, &[&str]); 5] = [
        ("G", &["group"]),
        ("S", &["group", "topic"]),
        ("C", &["group", "topic", "partition"]),
        ("T", &["topic"]),
        ("P", &["topic", "partition"]),
    ];
    let formula = |level: Detail, counts: fn(&Family) -> bool| {
        let term = |&(letter, subject): &(&str, &[&str])| {
            let of_subject = families().filter(|family| family.subject.get(1..) == Some(subject));
            let factor = of_subject.filter(|family| family.detail <= level).filter(counts).count();
            (factor > 0).then(|| format!("{factor} {letter}"))
        };
        terms.iter().filter_map(term).collect::<Vec<_>>().join(" + ")
    };
    let rows = LEVELS.map(|(level, name)| {
        let (always, most) = (formula(level, |family| family.condition.is_none()), formula(level, |_| true));
        format!("| `{name}` | {always} | {most} |\n")
    });
    format!("| `--detail` | Series without a condition | At most |\n|---|---|---|\n{}", rows.concat())
}
