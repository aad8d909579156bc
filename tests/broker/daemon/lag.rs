//! Lag in records: the same as Kafka's own tool prints, except where that misleads.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use harness::{Page, Records, Version};

use crate::case::{Case, assert_healthy, first_poll};

on_releases!(lag_and_offsets_agree_with_kafkas_own_tool);
fn lag_and_offsets_agree_with_kafkas_own_tool(version: Version) {
    let case = Case::on(version, 4);
    case.kafka.produce(402, case.records().partitions(0..4));
    case.kafka.commit_all(&case.name, &case.name, [(0, 0), (1, 37), (2, 99), (3, 100)]);

    let table = case.kafka.tool("ConsumerGroupCommand", &["--describe", "--group", &case.name]);
    let page = first_poll(case.exporter().args(["--detail", "full"]));

    let rows = rows(&table);
    assert_eq!(rows.len(), 4, "{table}");
    for row in rows {
        let partition = [("topic", row["TOPIC"]), ("partition", row["PARTITION"])];
        for (name, column) in [
            ("plimsoll_group_partition_lag_records", "LAG"),
            ("plimsoll_group_partition_committed_offset", "CURRENT-OFFSET"),
            ("plimsoll_partition_end_offset", "LOG-END-OFFSET"),
        ] {
            assert_eq!(page.value(name, &partition).to_string(), row[column], "{name}\n{table}");
        }
    }
    assert_eq!(page.value("plimsoll_group_topic_lag_records", &case.group()), 166.0);
    assert_eq!(page.value("plimsoll_group_lag_records", &case.group()), 166.0);
    assert_healthy(&page);
}

/// The rows of a table that one of Kafka's tools printed, by column heading.
fn rows(table: &str) -> Vec<BTreeMap<&str, &str>> {
    let mut lines =
        table.lines().skip_while(|line| !line.starts_with("GROUP")).filter(|line| !line.is_empty());
    let headings = lines.next().unwrap_or_else(|| panic!("no table in {table}"));
    lines.map(|line| headings.split_whitespace().zip(line.split_whitespace()).collect()).collect()
}

#[test]
fn lag_is_never_understated_while_commits_race_the_log_end() {
    let case = Case::new(1);
    case.produce(20);
    case.commit(0);
    let _traffic = case.kafka.traffic(5000, case.records().size(1).setting("linger.ms", "0"));
    let exporter = case.exporter().args(["--poll-interval", "100ms"]).start();

    let lags = thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let mut lags = BTreeMap::new();
            exporter.wait_for("40 polls with a lag", |page| {
                if let Some(lag) = page.get("plimsoll_group_lag_records", &case.group()) {
                    lags.insert(page.value("plimsoll_polls_total", &[]) as u64, lag);
                }
                lags.len() >= 40
            });
            lags
        });
        while !watcher.is_finished() {
            case.commit(case.kafka.end_offsets(&case.name)[0] - 20);
            thread::sleep(Duration::from_millis(5));
        }
        watcher.join().unwrap()
    });

    assert!(lags.values().all(|&lag| lag >= 20.0), "{lags:?}");
    assert!(exporter.scrape().value("plimsoll_group_topic_consumed_records_total", &case.group()) > 0.0);
}

on_releases!(deleted_records_count_as_lost_and_not_as_lag);
fn deleted_records_count_as_lost_and_not_as_lag(version: Version) {
    let case = Case::on(version, 1);
    case.kafka.produce(1000, case.hourly_records());
    case.commit(100);
    case.kafka.delete_records(&case.name, 0, 600);

    let page = first_poll(case.exporter());

    assert_eq!(page.value("plimsoll_group_lag_records", &case.group()), 400.0);
    assert_eq!(page.value("plimsoll_group_topic_lost_records", &case.group()), 500.0);
    case.assert_exact_age(&page, &case.group(), case.hourly_stamp(600));
}

#[test]
fn the_count_of_lost_records_outlives_the_consumers_reset() {
    let case = Case::new(1);
    case.produce(1000);
    case.commit(100);
    let exporter = case.exporter().start();
    exporter.wait_for_value("plimsoll_group_lag_records", &case.group(), 900.0);

    case.kafka.delete_records(&case.name, 0, 600);
    exporter.wait_for_value("plimsoll_group_lost_records_total", &case.group(), 500.0);
    case.commit(1000);

    let page = exporter.wait_for_value("plimsoll_group_lag_records", &case.group(), 0.0);
    assert_eq!(page.value("plimsoll_group_lost_records_total", &case.group()), 500.0);
    assert!(!page.has("plimsoll_group_topic_lost_records", &case.group()));
}

on_releases!(a_commit_past_the_end_is_reported_as_ahead_and_not_as_negative_lag);
fn a_commit_past_the_end_is_reported_as_ahead_and_not_as_negative_lag(version: Version) {
    let case = Case::on(version, 1);
    case.produce(100);
    case.commit(500);

    let page = first_poll(case.exporter());

    assert_eq!(page.value("plimsoll_group_lag_records", &case.group()), 0.0);
    assert_eq!(page.value("plimsoll_group_lag_seconds", &case.group()), 0.0);
    assert_eq!(page.value("plimsoll_group_topic_ahead_records", &case.group()), 400.0);
}

on_releases!(a_commit_of_minus_two_leaves_the_whole_log_unread: v2_8 V2_8, v4_4 V4_4);
fn a_commit_of_minus_two_leaves_the_whole_log_unread(version: Version) {
    let case = Case::on(version, 1);
    case.kafka.produce(100, case.hourly_records());
    case.commit(-2);

    let page = first_poll(case.exporter());

    assert_eq!(page.value("plimsoll_group_lag_records", &case.group()), 100.0);
    case.assert_exact_age(&page, &case.group(), case.hourly_stamp(0));
    assert_ne!(page.label("plimsoll_group_status", &case.group(), "status"), Some("ok"));
}

on_releases!(partitions_without_a_commit_are_counted_and_have_no_lag);
fn partitions_without_a_commit_are_counted_and_have_no_lag(version: Version) {
    let case = Case::on(version, 3);
    case.kafka.produce(300, case.records().partitions(0..3));
    let consumer = case.consumer().stuck_at(0, 0).stuck_at(1, 0).stuck_at(2, 90).start();
    consumer.wait_until_consumed(300);

    let exporter = case.exporter().args(["--detail", "full"]).start();
    let page = exporter.wait_for_value("plimsoll_group_lag_records", &case.group(), 10.0);

    assert_eq!(page.all("plimsoll_group_partition_lag_records", &case.group()).len(), 1);
    assert_eq!(page.value("plimsoll_group_topic_uncommitted_partitions", &case.group()), 2.0);
    assert_eq!(page.value("plimsoll_group_topic_uncommitted_backlog_records", &case.group()), 200.0);
    let mut of_group = page.samples.iter().filter(|sample| sample.has_labels(&case.group()));
    assert!(of_group.all(|sample| sample.value >= 0.0), "{page}");
}

#[test]
fn the_backlog_of_an_uncommitted_partition_is_only_what_is_retained() {
    const BACKLOG: &str = "plimsoll_group_topic_uncommitted_backlog_records";
    let case = Case::new(1);
    case.produce(1000);
    case.kafka.delete_records(&case.name, 0, 1000);
    let _consumer = case.consumer().never_commit().start();
    let exporter = case.exporter().start();

    let page = exporter.wait_for_value("plimsoll_group_topic_uncommitted_partitions", &case.group(), 1.0);
    assert_eq!(page.sum(BACKLOG, &case.group()), 0.0);

    case.produce(5);
    exporter.wait_for("a backlog of 5", |page| {
        assert!(page.sum(BACKLOG, &case.group()) <= 5.0, "{page}");
        page.sum(BACKLOG, &case.group()) == 5.0
    });
}

on_releases!(recreating_a_topic_with_fewer_partitions_disturbs_nothing_else: v3_3 V3_3, v4_4 V4_4);
fn recreating_a_topic_with_fewer_partitions_disturbs_nothing_else(version: Version) {
    let case = Case::on(version, 8);
    let bystander = case.named("bystander");
    case.kafka.create_topic(&bystander, 1);
    case.kafka.produce(7, Records::to(&bystander));
    case.kafka.commit(&case.name, &bystander, 0, 0);
    case.kafka.produce(80, case.hourly_records().partitions(0..8));
    case.kafka.commit_all(&case.name, &case.name, (0..8).map(|partition| (partition, 1)));
    let exporter = case.exporter().args(["--poll-interval", "100ms"]).start();
    exporter.wait_for_value("plimsoll_group_lag_records", &case.group(), 79.0);

    case.kafka.delete_topic(&case.name);
    case.kafka.create_topic(&case.name, 2);
    case.produce(4);
    let lag = |page: &Page, topic: &str| page.get("plimsoll_group_topic_lag_records", &[("topic", topic)]);
    let page = exporter.wait_for("the new topic's lag", |page| {
        // Again each time, because the broker drops the old topic's commits at a moment of its choosing.
        case.commit(1);
        assert_eq!(lag(page, &bystander), Some(7.0), "{page}");
        lag(page, &case.name) == Some(3.0) && page.has("plimsoll_group_topic_lag_seconds", &case.topic())
    });

    assert_eq!(page.value("plimsoll_topic_partitions", &case.topic()), 2.0);
    assert!(!page.has("plimsoll_group_partition_lag_records", &case.partition("7")));
    let age = page.value("plimsoll_group_topic_lag_seconds", &case.topic());
    assert!(age <= case.elapsed_seconds(), "{age} s is the age of the old topic's record");
}
