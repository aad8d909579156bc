//! What a scrape holds: all of it, at each level of detail, and in a sidecar.

use std::collections::BTreeSet;

use harness::Page;
use plimsoll::config::Detail;
use plimsoll::metrics::families;
use plimsoll::model::{Snapshot, Status};
use plimsoll::telemetry;

use crate::{assert_file_is, fixture, kafka_part, scrape_of, series_name, store_of, text_of};

const AWKWARD: &str = "a \"quoted\\\" name,\n} 1 \u{1f980}";

/// Two clusters, so that each family must be gathered from both.
fn text_at(detail: Detail) -> String {
    let west = fixture::cluster("west \"2\"", vec![fixture::reader(AWKWARD, 1, Status::Stopped, 61)]);
    text_of(&store_of(detail, usize::MAX, [west, fixture::eventful()]))
}

fn names(text: &str) -> BTreeSet<&str> {
    kafka_part(text).lines().filter_map(series_name).collect()
}

#[test]
fn the_scrape_is_the_golden_one() {
    assert_file_is("tests/quick/metrics/golden.prom", kafka_part(&text_at(Detail::Full)));
}

#[test]
fn each_level_of_detail_has_exactly_the_families_declared_for_it() {
    let of_exporter: Vec<_> = telemetry::FAMILIES.iter().map(|family| family.name).collect();
    for detail in [Detail::Group, Detail::Topic, Detail::Partition, Detail::Full] {
        let declared =
            families().filter(|family| family.detail <= detail && !of_exporter.contains(&family.name));
        let text = text_at(detail);
        assert_eq!(names(&text), declared.map(|family| family.name).collect(), "at {detail:?}");

        let has = |name| names(&text).contains(name);
        assert!(has("plimsoll_group_wait_seconds") && has("plimsoll_group_topic_lost_records"));
        assert_eq!(has("plimsoll_group_topic_lag_records"), detail >= Detail::Topic);
        assert_eq!(text.contains(",partition="), detail >= Detail::Partition);
        assert_eq!(has("plimsoll_group_partition_committed_offset"), detail == Detail::Full);
    }
}

#[test]
fn series_have_the_labels_declared_and_none_is_there_twice() {
    let text = text_at(Detail::Full);
    let scraped = Page::parse(kafka_part(&text).to_owned());
    for family in families() {
        let mut seen = BTreeSet::new();
        for sample in scraped.all(family.name, &[]) {
            let labels = sample.labels.keys().map(String::as_str).filter(|label| *label != "team");
            let declared: BTreeSet<_> = family.subject.iter().chain(family.labels).copied().collect();
            assert_eq!(labels.collect::<BTreeSet<_>>(), declared, "{sample}");
            assert!(seen.insert(&sample.labels), "{sample}");
        }
    }
    let distinct: BTreeSet<_> = families().map(|family| family.name).collect();
    assert_eq!(distinct.len(), families().count());
}

#[test]
fn an_awkward_name_reads_back_unchanged() {
    let scraped = Page::parse(text_at(Detail::Partition));
    let labels = [("kafka_cluster", "west \"2\""), ("group", AWKWARD), ("partition", "0")];
    assert_eq!(scraped.value("plimsoll_group_partition_lag_seconds", &labels), 61.0);
}

#[test]
fn what_is_unknown_has_no_series() {
    let scraped = scrape_of(&store_of(Detail::Full, usize::MAX, [fixture::eventful()]));
    for (name, labels) in [
        ("plimsoll_group_lag_records", [("group", "gone")]),
        ("plimsoll_group_wait_seconds", [("group", "gone")]),
        ("plimsoll_group_members", [("group", "gone")]),
        ("plimsoll_group_partition_lag_records", [("partition", "2")]),
        ("plimsoll_group_partition_lag_seconds", [("partition", "1")]),
        ("plimsoll_partition_end_offset", [("topic", "accounts")]),
        ("plimsoll_topic_skew_ratio", [("topic", "accounts")]),
        ("plimsoll_topic_retention_seconds", [("topic", "accounts")]),
        ("plimsoll_log_dir_used_ratio", [("broker", "2")]),
        ("plimsoll_broker_info", [("broker", "3")]),
    ] {
        assert!(scraped.has(name, &[]) && !scraped.has(name, &labels), "{name} {labels:?}");
    }
}

#[test]
fn a_sidecar_shows_its_health_and_its_own_brokers_disks_and_nothing_else() {
    let sidecar = Snapshot { sidecar_of: Some(1), ..fixture::eventful() };
    let text = text_of(&store_of(Detail::Full, usize::MAX, [sidecar]));

    let others = names(&text).into_iter().map(|name| name.trim_start_matches("plimsoll_"));
    let others = others.filter(|name| !name.starts_with("log_dir_") && !name.starts_with("collector_"));
    let expected = "broker_up cluster_labels_info exporter_info last_poll_timestamp_seconds \
        missing_right_info poll_interval_seconds up";
    assert_eq!(others.collect::<Vec<_>>().join(" "), expected);
    assert!(!text.contains("broker=\"2\"") && !text.contains("broker=\"3\""), "{text}");

    let scraped = Page::parse(text);
    assert_eq!(scraped.value("plimsoll_log_dir_used_ratio", &[("broker", "1")]), 0.833333);
    assert_eq!(scraped.label("plimsoll_exporter_info", &[], "mode"), Some("sidecar"));
}
