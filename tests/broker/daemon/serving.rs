//! The page itself: what is on it, who can read it, and how the daemon stops.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use harness::{Page, Prometheus, Records, Signal, http_get, output_of, scratch_dir};

use crate::case::{Case, first_poll, plimsoll};
use crate::member;

fn lagging() -> Case {
    let case = Case::new(1);
    case.produce(10);
    case.commit(3);
    case
}

fn values_of<'a>(page: &'a Page, label: &str) -> BTreeSet<&'a str> {
    page.samples.iter().filter_map(|sample| sample.labels.get(label)).map(String::as_str).collect()
}

#[test]
fn promtool_finds_nothing_wrong_with_the_fullest_page() {
    let case = lagging();
    let _consumer = case.consumer().stuck_at(0, 5).start();
    let exporter = case.exporter().args(["--detail", "full"]).start();
    exporter.wait_for_series("plimsoll_group_partition_owner_info", &[]);
    let path = scratch_dir("page").join("metrics");
    fs::write(&path, exporter.after_polls(2).text).unwrap();

    let findings =
        output_of(Command::new("sh").args(["-c", r#"promtool check metrics <"$0" 2>&1"#]).arg(path));

    assert_eq!(findings, "");
}

#[test]
fn gzip_gives_the_same_series_as_plain_text() {
    let case = lagging();
    let exporter = case.exporter().args(["--poll-interval", "10m", "--trend-window", "1h"]).start();
    let plain = exporter.wait_for_value("plimsoll_group_lag_records", &case.group(), 7.0);

    let response = http_get(&exporter.url("/metrics"), &[("Accept-Encoding", "gzip")]).unwrap();

    assert_eq!(response.header("content-encoding"), Some("gzip"));
    assert!(response.header("content-type").unwrap().starts_with("text/plain; version=0.0.4"));
    let compressed = Page::parse(response.text());
    assert_eq!(compressed.excerpt("", &case.group()), plain.excerpt("", &case.group()));
    assert!(
        compressed.has("process_resident_memory_bytes", &[]) && compressed.has("plimsoll_build_info", &[])
    );
}

#[test]
fn groups_with_awkward_names_stay_distinct_in_prometheus() {
    let case = Case::new(1);
    case.produce(100);
    let long = "long".repeat(250);
    let names =
        ["quo\"te", r"back\slash", "new\nline", r"new\nline", "заказы-注文", "x", "} 1\n# EOF", &long];
    (1..).zip(names).for_each(|(lag, name)| case.kafka.commit(name, &case.name, 0, 100 - lag));
    let exporter = plimsoll().watching(case.kafka).args(["--topic.include", &case.name]).start();
    exporter.wait_for_value("plimsoll_up", &[], 1.0);
    let prometheus = Prometheus::builder().target(exporter.address()).start();

    let mut series = prometheus.wait_for_result("plimsoll_group_topic_lag_records");

    series.sort_by(|a, b| a.value.total_cmp(&b.value));
    assert_eq!(series.iter().map(|series| series.label("group")).collect::<Vec<_>>(), names);
}

#[test]
fn patterns_match_whole_names_and_exclusion_wins() {
    let case = lagging();
    let (hidden, kept) = (case.named("hidden"), case.named("hidden-not"));
    for name in [&hidden, &kept] {
        case.kafka.create_topic(name, 1);
        case.kafka.produce(100, Records::to(name));
        case.kafka.commit(name, &case.name, 0, 0);
        case.kafka.commit(&case.name, name, 0, 0);
    }

    let page =
        first_poll(case.exporter().args(["--group.exclude", ".*hidden", "--topic.exclude", ".*hidden"]));

    assert_eq!(values_of(&page, "group"), BTreeSet::from([&*case.name, &kept]));
    let topics: Vec<_> =
        page.all("plimsoll_topic_partitions", &[]).iter().map(|topic| topic.label("topic")).collect();
    assert_eq!(topics, [&case.name, &kept]);
    assert_eq!(page.value("plimsoll_group_lag_records", &case.group()), 107.0);
    assert!(!page.has("plimsoll_commits_without_partition", &[]), "an excluded topic is not a missing one");
}

#[test]
fn what_is_excluded_costs_no_requests() {
    let case = lagging();
    member::join_alone(case.kafka, &case.name, "consumer", member::assignment(0, &case.name));
    let about_groups = ["DescribeGroups", "OffsetFetch"];
    let about_topics = ["DescribeConfigs", "Fetch", "ListOffsets"];
    let was_sent = |page: &Page, api: &str| page.sum("plimsoll_kafka_requests_total", &[("api", api)]) > 0.0;

    case.exporter().start().wait_for("every kind of request", |page| {
        about_groups.iter().chain(&about_topics).all(|api| was_sent(page, api))
    });

    for (flag, spared) in [("--group.exclude", &about_groups[..]), ("--topic.exclude", &about_topics)] {
        let page = case.exporter().args([flag, ".*"]).start().after_polls(3);
        assert!(was_sent(&page, "Metadata"));
        assert!(!spared.iter().any(|api| was_sent(&page, api)), "{flag}\n{}", page.text);
    }
}

#[test]
fn each_level_of_detail_adds_to_the_one_before() {
    let case = lagging();
    let levels = [
        ("group", "plimsoll_group_lag_records"),
        ("topic", "plimsoll_group_topic_lag_records"),
        ("partition", "plimsoll_group_partition_lag_records"),
        ("full", "plimsoll_group_partition_committed_offset"),
    ];
    for (chosen, (detail, _)) in levels.into_iter().enumerate() {
        let page = first_poll(case.exporter().args(["--detail", detail]));
        for (level, (_, name)) in levels.into_iter().enumerate() {
            assert_eq!(page.has(name, &case.group()), level <= chosen, "{name} at {detail}");
        }
    }
}

#[test]
fn payloads_reach_neither_the_page_nor_the_most_verbose_log() {
    let case = Case::new(1);
    case.kafka.produce(10, case.records().keys(|_| "private-key".into()).values(|_| b"private-value".into()));
    case.commit(3);
    let exporter = case.exporter().args(["--log.level", "debug"]).start();

    let page = exporter.wait_for_series("plimsoll_topic_codec_info", &case.topic());

    for text in [page.text, exporter.log(), exporter.get("/").text()] {
        assert!(!text.contains("private-"), "{text}");
    }
}

#[test]
fn it_stops_cleanly_when_asked_in_the_middle_of_polling() {
    let case = lagging();
    for signal in [Signal::TERM, Signal::INT] {
        let mut exporter = case.exporter().args(["--poll-interval", "100ms"]).start();
        exporter.wait_for_value("plimsoll_group_lag_records", &case.group(), 7.0);

        let status = exporter.stop_with(signal);

        assert_eq!(status.code(), Some(0), "{}", exporter.log());
        assert!(!exporter.log().contains("panicked"), "{}", exporter.log());
    }
}
