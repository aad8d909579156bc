//! Plans that take their inputs from a real broker.

use std::time::Duration;

use harness::{Records, now_ms, wait_for};

use super::{number, offline, plan};
use crate::{MINUTE_MS, kafka};

/// An hour of 1 record a second, but for 11 a second from 30 to 20 minutes ago: 9,600 records.
fn an_hour_with_a_peak(topic: &str) {
    let began = now_ms() - 60 * MINUTE_MS;
    let second_of = |record: i64| match record {
        ..1800 => record,
        1800..8400 => 1800 + (record - 1800) / 11,
        _ => record - 6000,
    };
    kafka().create_topic_with(topic, 2, 1, &[("retention.ms", "86400000")]);
    let records = Records::to(topic).partitions(0..2).size(500);
    kafka().produce(9600, records.timestamps(move |record| began + 1000 * second_of(record)));
}

#[test]
fn the_peak_is_found_in_the_topics_past() {
    an_hour_with_a_peak("plan-peak");
    let line = "partitions --topic plan-peak --worker-rate 2 --sample 1s";
    let report = plan(&kafka().bootstrap(), &format!("{line} -o json")).exits(0).json();
    assert!((10.5..11.5).contains(&number(&report["peak_records_per_second"])), "{report}");
    plan(&kafka().bootstrap(), line)
        .exits(0)
        .shows("Use at least 6 partitions")
        .shows("The topic has 2, which is too few");
}

#[test]
fn disk_takes_rate_size_and_settings_from_a_groups_topic_unless_they_are_given() {
    an_hour_with_a_peak("plan-sized");
    kafka().commit("plan-sizer", "plan-sized", 0, 0);
    let report = plan(&kafka().bootstrap(), "disk --group plan-sizer --sample 1s -o json").exits(0).json();
    assert_eq!(report["topic"], "plan-sized");
    let (rate, size) = (number(&report["records_per_second"]), number(&report["record_bytes"]));
    assert!((2.4..2.7).contains(&rate) && (505.0..530.0).contains(&size), "{report}");
    assert_eq!(number(&report["retained_bytes"]), (rate * size * 86_400.0).round());

    let line = "disk --topic plan-sized --rate 10 --record-size 1kB --replication-factor 2 --brokers 4";
    plan(&kafka().bootstrap(), line).exits(0).shows("10/s x 1,000 B x 86,400 s x 2 / 1 1.61 GiB");
}

#[test]
fn a_member_with_a_backlog_gives_the_worker_rate_and_traffic_the_peak() {
    let kafka = kafka();
    kafka.create_topic("plan-worked", 2);
    kafka.produce(100_000, Records::to("plan-worked").partitions(0..2).size(10));
    let consumer = kafka.consumer("plan-worker", &["plan-worked"]).rate(200);
    let consumer = consumer.commit_every(Duration::from_millis(500)).start();
    consumer.wait_until_consumed(200);
    let _traffic = kafka.traffic(900, Records::to("plan-worked").partitions(0..2).size(10));
    for target in ["--group plan-worker", "--topic plan-worked"] {
        wait_for("900 records a second to need five members that do 200", || {
            let outcome =
                plan(&kafka.bootstrap(), &format!("partitions {target} --sample 4s --history 1s -o json"));
            let right = outcome.status == Some(0) && outcome.json()["minimum_partitions"] == 5;
            (right && !outcome.stdout.contains("kept up")).then_some(()).ok_or(format!("{outcome:?}"))
        });
    }
}

#[test]
fn a_slow_group_is_told_how_many_consumers_keep_up_and_how_long_its_backlog_takes() {
    let kafka = kafka();
    kafka.create_topic("plan-slow", 12);
    let records = || Records::to("plan-slow").partitions(0..12).size(10);
    kafka.produce(120_000, records());
    kafka.commit_all("plan-slower", "plan-slow", (0..12).map(|partition| (partition, 0)));
    plan(&kafka.bootstrap(), "partitions --group plan-slower --peak-rate 500 --worker-rate 200")
        .exits(0)
        .shows("plan-slower is 120,000 records behind, and has no consumer on the topic.")
        .shows("3 consumers would keep up, and clear the backlog in 20 min.");

    let consumer = kafka.consumer("plan-slower", &["plan-slow"]).rate(200);
    let _consumer = consumer.commit_every(Duration::from_millis(500)).start();
    let _traffic = kafka.traffic(500, records());
    let report = wait_for("500 records a second to need three members that do 200", || {
        let outcome =
            plan(&kafka.bootstrap(), "partitions --group plan-slower --sample 4s --history 1s -o json");
        let right = outcome.status == Some(0) && outcome.json()["group"]["keeps_up"]["consumers"] == 3;
        right.then(|| outcome.json()).ok_or(format!("{outcome:?}"))
    });
    let summary = report["summary"].as_str().unwrap();
    assert!(
        summary.contains("cannot catch up with its 1 consumer") && summary.ends_with("add consumers."),
        "{report}"
    );
}

#[test]
fn what_cannot_be_measured_is_asked_for() {
    let kafka = kafka();
    for topic in ["plan-idle", "plan-idle-too"] {
        kafka.create_topic(topic, 1);
        kafka.commit("plan-wide", topic, 0, 0);
    }
    kafka.commit("plan-narrow", "plan-idle", 0, 0);
    for (line, status, advice) in [
        ("disk --topic plan-absent", 1, "no topic named plan-absent"),
        ("disk --group plan-absent", 1, "no group named plan-absent"),
        ("disk --topic plan-idle --sample 1s", 1, "give --rate"),
        ("disk --topic plan-idle --rate 5", 1, "give --record-size"),
        ("disk --group plan-wide", 2, "(plan-idle, plan-idle-too); choose one with --topic"),
        ("disk --group plan-narrow --topic plan-idle-too", 2, "does not read plan-idle-too"),
        ("partitions --topic plan-idle", 2, "choose one with --group"),
        ("partitions --group plan-narrow", 1, "give --worker-rate"),
        ("partitions --topic plan-idle --worker-rate 5 --sample 1s", 1, "give --peak-rate"),
    ] {
        plan(&kafka.bootstrap(), line).exits(status).complains(advice);
    }
    offline("disk --topic plan-idle").exits(1).complains("cannot read the cluster");
}
