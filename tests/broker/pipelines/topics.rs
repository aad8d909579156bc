//! Last writes, silence and dead letters.

use harness::{Kafka, Records, Version, now_ms};

use crate::{exporter, kafka, wait_for_finding};

const HOUR_MS: i64 = 3_600_000;
const LAST_WRITE: &str = "plimsoll_topic_last_write_timestamp_seconds";
const PROBLEM: &str = "plimsoll_topic_problem";

/// Kafka 2.8 cannot search for the largest timestamp, and with a budget of nothing no batch is fetched.
#[test]
fn the_last_write_is_known_from_the_start_by_a_search_or_by_a_fetch() {
    for (kafka, budget) in [(kafka(), "0B"), (Kafka::shared(Version::V2_8), "1MiB")] {
        let written = now_ms() - 2 * HOUR_MS;
        kafka.create_topic("archive", 3);
        kafka.produce(20, Records::to("archive").partitions(0..2).stamped(written - HOUR_MS));
        kafka.produce(20, Records::to("archive").partition(1).stamped(written));
        let config = format!("reads: {{ bytes_per_second: {budget}, burst: {budget} }}");
        let exporter =
            exporter().watching(kafka).config(&config).args(["--topic.include", "archive"]).start();
        let page = exporter.wait_for_value(LAST_WRITE, &[], written as f64 / 1000.0);
        assert_eq!(page.value("plimsoll_collector_up", &[("collector", "ages")]), 1.0);

        let before = now_ms();
        kafka.produce(1, Records::to("archive").stamped(written - 5 * HOUR_MS));
        exporter.wait_for("the arrival", |page| page.value(LAST_WRITE, &[]) >= before as f64 / 1000.0);
    }
}

#[test]
fn a_producer_that_dies_is_reported_while_its_consumer_is_healthy() {
    let (topic, silent) = ("sensors", &[("reason", "silent"), ("state", "page"), ("team", "iot")]);
    kafka().create_topic(topic, 2);
    let traffic = kafka().traffic(20, Records::to(topic));
    let _consumer = kafka().consumer(topic, &[topic]).start();
    let config =
        "topics: { include: sensors, rules: [{ name: sensors, max_silence: 5s, labels: { team: iot } }] }";
    let exporter = exporter().watching(kafka()).config(config).args(["--detail", "group"]).start();
    let is_healthy = |page: &harness::Page| {
        page.has("plimsoll_topic_last_arrival_timestamp_seconds", &[]) && !page.has(PROBLEM, &[])
    };
    exporter.wait_for("records to arrive", is_healthy);

    drop(traffic);
    exporter.wait_for_series(PROBLEM, silent);
    exporter.wait_for_series("plimsoll_group_status", &[("group", topic), ("status", "ok")]);
    let finding = wait_for_finding(&exporter, |finding| finding["kind"] == "topic_silent");
    assert!(finding["summary"].as_str().unwrap().starts_with("sensors has had no record for "), "{finding}");

    let _traffic = kafka().traffic(20, Records::to(topic).partition(1));
    exporter.wait_for("records to arrive again", is_healthy);
}

#[test]
fn only_new_dead_letters_are_reported() {
    kafka().create_topic("orders.dlq", 1);
    kafka().produce(50, Records::to("orders.dlq"));
    let config = r"topics: { include: '.*\.dlq', rules: [{ pattern: '.*\.dlq', dead_letter: true }] }";
    let exporter = exporter().watching(kafka()).config(config).start();
    exporter.wait_for_value("plimsoll_topic_dead_letter_offsets", &[], 50.0);
    assert!(!exporter.after_polls(2).has(PROBLEM, &[]));

    kafka().produce(1845, Records::to("orders.dlq"));
    exporter.wait_for_value(PROBLEM, &[("reason", "dead_letters"), ("state", "ticket")], 1845.0);
}
