//! Resets by Kafka's own tool, and real consumers that must not be taken for them.

use harness::{Exporter, Page, Version, now_ms};

use crate::case::Case;

const SKIPPED: &str = "plimsoll_group_skipped_records_total";

fn run(case: &Case, script: &str, args: &[&str]) {
    let mut command = std::process::Command::new(case.kafka.scripts().join(script));
    command.args([
        "--bootstrap-server",
        &case.kafka.bootstrap(),
        "--group",
        &case.name,
        "--topic",
        &case.name,
    ]);
    let output = command.args(args).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

fn reset(case: &Case, to: &[&str]) {
    run(case, "kafka-consumer-groups.sh", &[&["--reset-offsets", "--execute"], to].concat());
}

fn wait_until_stopped(case: &Case, exporter: &Exporter, lag: f64) -> Page {
    exporter.wait_for("the group to have stopped", |page| {
        page.get("plimsoll_group_members", &case.group()) == Some(0.0)
            && page.get("plimsoll_group_lag_records", &case.group()) == Some(lag)
    })
}

on_releases!(a_java_consumers_reset_is_a_skip_and_its_short_run_is_not: v3_3 V3_3, v4_4 V4_4);
fn a_java_consumers_reset_is_a_skip_and_its_short_run_is_not(version: Version) {
    let case = Case::on(version, 1);
    // With --max-messages the tool seeks before it commits, which drops the epoch.
    let read = || run(&case, "kafka-console-consumer.sh", &["--from-beginning", "--timeout-ms", "10000"]);
    case.produce(100);
    read();
    case.produce(900);
    let exporter = case.exporter().start();
    let page = wait_until_stopped(&case, &exporter, 900.0);
    assert!(!page.has("plimsoll_group_last_commit_timestamp_seconds", &case.group()), "{page}");

    let before = now_ms() as f64 / 1000.0;
    reset(&case, &["--shift-by", "250"]);
    let page = wait_until_stopped(&case, &exporter, 650.0);
    assert_eq!(page.value(SKIPPED, &case.group()), 250.0);
    assert_eq!(page.value("plimsoll_group_problem", &[case.group()[0], ("reason", "skipped")]), 250.0);
    let view = exporter.get(&format!("/api/v1/group?group={}", case.name)).json()["group"].take();
    let summary = view["finding"]["summary"].as_str().unwrap();
    assert!(summary.contains("skipped 250 unread records") && view["skipped_records_total"] == 250, "{view}");
    let moved = page.value("plimsoll_group_last_commit_timestamp_seconds", &case.group());
    assert!((before..now_ms() as f64 / 1000.0).contains(&moved), "{moved} is not after {before}");

    read();
    assert_eq!(wait_until_stopped(&case, &exporter, 0.0).value(SKIPPED, &case.group()), 250.0);
}

#[test]
fn a_service_without_epochs_skips_by_a_reset_and_not_by_catching_up() {
    let case = Case::new(1);
    let exporter = case.exporter().args(["--trend-window", "3s"]).start();
    case.produce(100);
    let consumer = case.consumer().start();
    exporter.wait_for_series("plimsoll_group_paging_info", &[case.group()[0], ("role", "service")]);
    drop(consumer);
    case.produce(1845);
    wait_until_stopped(&case, &exporter, 1845.0);

    reset(&case, &["--to-latest"]);
    assert_eq!(wait_until_stopped(&case, &exporter, 0.0).value(SKIPPED, &case.group()), 1845.0);

    case.produce(500);
    wait_until_stopped(&case, &exporter, 500.0);
    let _consumer = case.consumer().start();
    let page = exporter.wait_for_value("plimsoll_group_lag_records", &case.group(), 0.0);
    assert_eq!(page.value(SKIPPED, &case.group()), 1845.0);
}
