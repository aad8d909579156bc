//! `plimsoll lag`.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use harness::proxy::{ApiKey, Fault, Proxy};
use harness::{Records, now_ms, wait_until};
use kafka_protocol::messages::{ListGroupsRequest, ListOffsetsRequest, OffsetFetchRequest};
use serde_json::Value;

use crate::{BINARY, MINUTE_MS, isolated, kafka, plimsoll};

/// A topic of this name with ten records from ten minutes ago, and a group of this name that has read four.
pub fn ten_minutes_behind(name: &str) {
    kafka().create_topic_with(name, 1, 1, &[("retention.ms", "36000000")]);
    kafka().produce(10, Records::to(name).stamped(now_ms() - 10 * MINUTE_MS));
    kafka().commit(name, name, 0, 4);
}

#[test]
fn every_row_of_kafkas_own_tool_is_there() {
    let kafka = kafka();
    kafka.create_topic("oracle", 3);
    kafka.produce(90, Records::to("oracle").partitions(0..3));
    kafka.commit_all("oracle-stopped", "oracle", [(0, 0), (1, 17), (2, 30)]);
    kafka.commit_all("oracle-live", "oracle", [(0, 5), (1, 6)]);
    let consumer = kafka.consumer("oracle-live", &["oracle"]).client_id("reader").never_commit().start();
    consumer.wait_until_assigned(3);

    let theirs = kafka.tool(
        "ConsumerGroupCommand",
        &["--describe", "--group=oracle-stopped", "--group=oracle-live", "--timeout=60000"],
    );
    let ours = plimsoll(&kafka.bootstrap(), &["lag", "--partitions", "--group.include=oracle-.*"]).exits(0);
    let rows = |text: &str, columns: [usize; 9]| -> BTreeSet<String> {
        let words = text.lines().map(|line| Vec::from_iter(line.split_whitespace()));
        let rows = words.filter(|words| words.get(1) == Some(&"oracle"));
        // Kafka's tool has no ages, and ours are one word or two, so the owner is counted from the end.
        rows.map(|words| {
            let word = |(place, column): (usize, usize)| {
                words[if place < 6 { column } else { words.len() - column }].trim_start_matches('/')
            };
            Vec::from_iter(columns.into_iter().enumerate().map(word)).join(" ")
        })
        .collect()
    };
    let expected = rows(&theirs, [0, 1, 2, 3, 4, 5, 1, 2, 3]);
    assert_eq!(expected.len(), 6, "{theirs}");
    assert_eq!(rows(&ours.stdout, [0, 1, 2, 3, 4, 5, 3, 2, 1]), expected);
}

#[test]
fn one_poll_gives_the_age_and_the_retention_margin() {
    ten_minutes_behind("aged");
    let bootstrap = kafka().bootstrap();
    plimsoll(&bootstrap, &["lag", "aged"])
        .exits(0)
        .shows("aged empty 0 6 1")
        .shows("Worst: partition 0 of aged.");

    let report = plimsoll(&bootstrap, &["lag", "aged", "--output", "json"]).exits(0).json();
    let group = &report["groups"][0];
    let seconds = |key: &str| group[key].as_f64().unwrap();
    assert!((600.0..900.0).contains(&seconds("lag_seconds")), "{group}");
    assert!((seconds("lag_seconds") + seconds("retention_margin_seconds") - 36_000.0).abs() < 1.0, "{group}");
    assert_eq!(group["partitions"][0]["committed_offset"], 4);
    assert_eq!(group["inflow_records_per_second"], Value::Null);
}

#[test]
fn a_size_limit_shortens_the_margin_or_marks_it_as_an_upper_bound() {
    kafka().create_topic_with("sized", 1, 1, &[("retention.bytes", "50000000")]);
    kafka().produce(10, Records::to("sized").size(1000));
    kafka().commit("sized", "sized", 0, 0);
    let _traffic = kafka().traffic(50, Records::to("sized").size(1000));
    plimsoll(&kafka().bootstrap(), &["lag", "--group.include=sized"]).exits(0).shows("<=7 d");
    wait_until("a margin of about the 1,000 s in which the limit is reached", || {
        let report = plimsoll(&kafka().bootstrap(), &["lag", "sized", "--output=json"]).exits(0).json();
        (200.0..5000.0).contains(&report["groups"][0]["retention_margin_seconds"].as_f64().unwrap())
    });
}

#[test]
fn the_worst_group_comes_first() {
    ten_minutes_behind("order-late");
    kafka().commit("order-fine", "order-late", 0, 10);
    let outcome = plimsoll(&kafka().bootstrap(), &["lag", "--group.include=order-.*"]).exits(0);
    let names = outcome.stdout.lines().take(3).map(|line| line.split(' ').next().unwrap());
    assert_eq!(Vec::from_iter(names), ["GROUP", "order-late", "order-fine"]);
}

#[test]
fn one_group_costs_no_questions_about_other_groups_or_topics() {
    ten_minutes_behind("only.this");
    ten_minutes_behind("only-this");
    let proxy = Proxy::before(kafka());
    plimsoll(&proxy.bootstrap(), &["lag", "only.this", "--group.exclude=only.*"]).exits(0);

    let groups = proxy.requests::<OffsetFetchRequest>().into_iter().flat_map(|request| request.groups);
    let topics = proxy.requests::<ListOffsetsRequest>().into_iter().flat_map(|request| request.topics);
    let only = BTreeSet::from(["only.this".to_owned()]);
    assert_eq!(BTreeSet::from_iter(groups.map(|group| group.group_id.to_string())), only);
    assert_eq!(BTreeSet::from_iter(topics.map(|topic| topic.name.to_string())), only);
}

#[test]
fn max_age_sets_the_exit_status() {
    ten_minutes_behind("deploy");
    let gate = |limit| plimsoll(&kafka().bootstrap(), &["lag", "deploy", "--max-age", limit]);
    gate("1h").exits(0);
    gate("5m").exits(1).complains("--max-age 5m is not met: deploy is 1").shows("deploy 0 4 10 6");
    gate("5M").exits(2).complains("minutes or months");
    gate("5").exits(2).complains("with its unit");
    kafka().commit("deploy", "deploy", 0, 10);
    gate("0s").exits(0);
}

#[test]
fn a_stamp_at_the_commit_that_hides_older_records_does_not_pass_max_age() {
    let (kafka, now) = (kafka(), now_ms());
    for (name, first, complaint) in [
        ("gate-ahead", now + 50 * MINUTE_MS, "in the future, so its age is unknown"),
        ("gate-once-ahead", now, "has an unread record that is 2"),
    ] {
        kafka.create_topic(name, 1);
        let stamps = move |index| if index == 0 { first } else { now - 20 * MINUTE_MS };
        kafka.produce(1000, Records::to(name).timestamps(stamps));
        kafka.commit(name, name, 0, 0);
        plimsoll(&kafka.bootstrap(), &["lag", name, "--max-age=10m"]).exits(1).complains(complaint);
    }
    plimsoll(&kafka.bootstrap(), &["lag", "gate-ahead", "--max-age=10m", "--read-budget=0"]).exits(1);
}

#[test]
fn stamps_in_seconds_among_fresh_ones_leave_the_margin_and_are_named_by_the_audit() {
    let (kafka, name, now) = (kafka(), "in-seconds", now_ms());
    kafka.create_topic(name, 1);
    let stamps = move |index| if index % 10 == 0 { now } else { now / 1000 };
    kafka.produce(200, Records::to(name).batch(1).timestamps(stamps));
    kafka.commit(name, name, 0, 195);

    let report = plimsoll(&kafka.bootstrap(), &["lag", name, "--output=json"]).exits(0).json();
    assert!(report["groups"][0]["retention_margin_seconds"].as_f64().unwrap() > 6.9 * 86_400.0, "{report}");
    let audit = ["topics", "audit", "--topic.include", name, "--fail-on=never", "--output=json"];
    let report = plimsoll(&kafka.bootstrap(), &audit).exits(0).json();
    let found = |rule| report["findings"].as_array().unwrap().iter().any(|finding| finding["rule"] == rule);
    assert!(found("producer_clocks") && !found("retention_too_short"), "{report}");
    assert_eq!(kafka.start_offsets(name), [0]);
}

#[test]
fn unknown_lag_never_passes_max_age() {
    let kafka = kafka();
    let gate = |bootstrap: &str, which| plimsoll(bootstrap, &["lag", which, "--max-age=1h"]);
    kafka.create_topic("unknown", 2);
    kafka.produce(10, Records::to("unknown").partitions(0..2));
    kafka.commit("unknown-half", "unknown", 0, 5);
    kafka.commit_all("unknown-ahead", "unknown", [(0, 5), (1, 99)]);
    kafka.commit_all("unknown-whole", "unknown", [(0, 5), (1, 1)]);

    let direct = kafka.bootstrap();
    gate(&direct, "unknown-half").exits(1).complains("no commit on 1 partition of unknown");
    gate(&direct, "unknown-ahead").exits(1).complains("past the end");
    gate(&direct, "unknown-hwole")
        .exits(1)
        .complains("no group named unknown-hwole; did you mean unknown-whole?");
    gate(&direct, "--group.include=no-such-group").exits(1).complains("the lag is unknown");
    gate(&direct, "unknown-whole").exits(0);

    let proxy = Proxy::before(kafka);
    for api in [ApiKey::OffsetFetch, ApiKey::ListOffsets] {
        proxy.fault(api, Fault::CutShort);
        gate(&proxy.bootstrap(), "unknown-whole").exits(1).complains("unknown");
        proxy.heal();
    }
    proxy.fault(ApiKey::ListGroups, Fault::CutShort);
    gate(&proxy.bootstrap(), "--group.include=unknown-whole").exits(1).complains("ListGroups");
    proxy.heal();

    // Kafka refuses to describe a group that reads a hidden topic, and leaves that topic out of its commits.
    proxy.rewrite::<ListGroupsRequest>(|reply| {
        reply.groups.iter_mut().for_each(|group| group.group_state = "Stable".to_owned().into());
    });
    proxy.fault(ApiKey::DescribeGroups, Fault::CutShort);
    gate(&proxy.bootstrap(), "unknown-whole").exits(1).complains("cannot be described");
}

#[test]
fn only_an_unreadable_topic_that_is_consumed_fails_the_command() {
    const NOT_LEADER: i16 = 6;
    ten_minutes_behind("spared");
    ten_minutes_behind("struck");
    let proxy = Proxy::before(kafka());
    proxy.rewrite::<ListOffsetsRequest>(|reply| {
        let struck = reply.topics.iter_mut().filter(|topic| topic.name.as_str() == "struck");
        struck.flat_map(|topic| &mut topic.partitions).for_each(|found| found.error_code = NOT_LEADER);
    });
    plimsoll(&proxy.bootstrap(), &["lag", "--group.include=spared", "--max-age=1h"]).exits(0);
    plimsoll(&proxy.bootstrap(), &["lag", "struck"]).exits(1).shows("struck 0 4 - - -").complains("unknown");
}

#[test]
fn watching_adds_rates_and_a_status_and_ends_with_its_reader() {
    ten_minutes_behind("watched");
    let _traffic = kafka().traffic(50, Records::to("watched"));
    let mut watcher = isolated(BINARY, &kafka().bootstrap())
        .args(["lag", "watched", "--watch", "--poll-interval=200ms", "--trend-window=1s", "--output=json"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut frames = BufReader::new(watcher.stdout.take().unwrap()).lines();
    wait_until("a status and an inflow", || {
        let frame: Value = serde_json::from_str(&frames.next().unwrap().unwrap()).unwrap();
        let group = &frame["groups"][0];
        group["status"] == "stopped" && group["inflow_records_per_second"].as_f64() > Some(0.0)
    });
    drop(frames);
    assert_eq!(watcher.wait().unwrap().code(), Some(0));
}
