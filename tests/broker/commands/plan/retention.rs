//! `plan disk --topic --retention`, held against what a broker then really deletes.

use std::fs;

use harness::proxy::{ApiKey, Fault, Proxy};
use harness::{Kafka, Records, now_ms, wait_until};
use kafka_protocol::messages::{DescribeLogDirsRequest, ListOffsetsRequest};
use serde_json::Value;

use super::{HOUR_MS, QUIET, as_printed, number, plan, printed_commands};
use crate::{MINUTE_MS, kafka};

/// The `change` of the report. A given rate spares the wait for one.
fn change(bootstrap: &str, line: &str, status: i32) -> Value {
    plan(bootstrap, &format!("disk --rate 1 -o json {line}")).exits(status).json()["change"].take()
}

#[track_caller]
fn group<'a>(change: &'a Value, name: &str) -> &'a Value {
    let mut groups = change["groups"].as_array().unwrap().iter();
    groups.find(|group| group["name"] == name).unwrap_or_else(|| panic!("no {name} in {change}"))
}

/// Partition 0 gets 100 records from five hours ago and 100 from now, in a segment each.
fn old_and_new(kafka: &Kafka, topic: &str, partitions: i32) {
    kafka.create_topic_with(topic, partitions, 1, &[("segment.ms", "3600000")]);
    for stamp in [now_ms() - 5 * HOUR_MS, now_ms()] {
        kafka.produce(100, Records::to(topic).size(1000).stamped(stamp));
    }
}

fn bytes_on_disk(topic: &str) -> f64 {
    let files = fs::read_dir(QUIET.log_dirs(1)[0].join(format!("{topic}-0"))).unwrap().flatten();
    let logs = files.filter(|file| file.path().extension().is_some_and(|extension| extension == "log"));
    logs.filter_map(|file| file.metadata().ok()).map(|file| file.len() as f64).sum()
}

#[test]
fn a_shorter_time_frees_and_loses_what_was_foretold() {
    old_and_new(&QUIET, "timed", 1);
    QUIET.commit("timed-late", "timed", 0, 30);
    QUIET.commit("timed-fine", "timed", 0, 100);
    let bootstrap = QUIET.bootstrap();
    plan(&bootstrap, "disk --topic timed --retention 3h --rate 1")
        .exits(1)
        .shows("would delete up to 100 records")
        .shows("timed-late loses 170 70 timed-fine safe 100 0")
        .complains("group timed-late would lose up to 70 unread records");
    assert_eq!(change(&bootstrap, "--topic timed --retention 6h", 0)["deleted_records"], 0);
    assert_eq!(change(&bootstrap, "--topic timed --retention 30d", 0)["stricter"], false);

    let filtered = "--topic timed --retention 3h --group.exclude=.* --topic.exclude=.* --shard=1/9";
    let foretold = change(&bootstrap, filtered, 1);
    assert_eq!(group(&foretold, "timed-late")["lost_records"], 70);
    let (disk, before) = (&foretold["disks"][0], bytes_on_disk("timed"));
    assert_eq!((number(&disk["topic_bytes"]), QUIET.start_offsets("timed")), (before, vec![0]));

    QUIET.set_topic_config("timed", "retention.ms", &(3 * HOUR_MS).to_string());
    wait_until("the old segment to go", || bytes_on_disk("timed") < before);
    assert_eq!(QUIET.start_offsets("timed"), [100]);
    let freed = before - bytes_on_disk("timed");
    assert!((number(&disk["freed_bytes_high"]) / freed - 1.0).abs() < 0.05, "{freed}: {disk}");
}

#[test]
fn one_open_segment_frees_nothing_and_the_command_that_is_offered_rolls_it() {
    QUIET.create_topic("unrolled", 1);
    for hours in [5, 2] {
        QUIET.produce(100, Records::to("unrolled").size(1000).stamped(now_ms() - hours * HOUR_MS));
    }
    let line = "--topic unrolled --retention 3h";
    assert_eq!(change(&QUIET.bootstrap(), line, 0)["disks"][0]["freed_bytes_high"], 0);
    let said = plan(&QUIET.bootstrap(), &format!("disk --rate 1 {line}")).exits(0).stdout;
    assert!(said.starts_with("Made now, the change would free 0 B"), "{said}");
    let files = || fs::read_dir(QUIET.log_dirs(1)[0].join("unrolled-0")).unwrap().flatten();
    let segments = || files().filter(|file| file.file_name().to_string_lossy().ends_with(".log")).count();
    assert_eq!(segments(), 1);

    as_printed(&QUIET, printed_commands(&said)[0]).exits(0);
    wait_until("a write to roll the segment", || {
        QUIET.produce(1, Records::to("unrolled"));
        segments() > 1
    });
}

#[test]
fn a_size_limit_is_judged_by_weight_where_the_mean_record_would_mislead() {
    QUIET.create_topic_with("skewed", 1, 1, &[("segment.bytes", "1048576")]);
    QUIET.produce(20_000, Records::to("skewed").size(10));
    QUIET.produce(10, Records::to("skewed").size(600_000).batch(1));
    QUIET.commit("skewed-late", "skewed", 0, 20_002);
    QUIET.commit("skewed-fine", "skewed", 0, 20_007);

    let line = "--topic skewed --retention-bytes 2MB";
    let foretold = change(&QUIET.bootstrap(), line, 1);
    assert_eq!(group(&foretold, "skewed-late")["lost_records"], 5);
    assert_eq!(group(&foretold, "skewed-fine")["verdict"], "safe");
    let unweighed = change(&QUIET.bootstrap(), &format!("{line} --read-budget=0"), 1);
    assert_eq!(group(&unweighed, "skewed-late")["verdict"], "unknown");

    let (disk, before) = (&foretold["disks"][0], bytes_on_disk("skewed"));
    QUIET.set_topic_config("skewed", "retention.bytes", "2000000");
    wait_until("four large records to be left", || bytes_on_disk("skewed") < 2_500_000.0);
    assert_eq!(QUIET.start_offsets("skewed"), [20_006]);
    let range = number(&disk["freed_bytes_low"])..=number(&disk["freed_bytes_high"]);
    assert!(range.contains(&(before - bytes_on_disk("skewed"))), "{disk}");
}

#[test]
fn a_group_that_is_close_to_the_time_limit_is_told_how_long_it_has() {
    QUIET.create_topic("close", 1);
    let now = now_ms();
    for minutes in [710, 620, 0] {
        QUIET.produce(100, Records::to("close").stamped(now - minutes * MINUTE_MS));
    }
    for (name, offset) in [("close-10", 50), ("close-100", 150), ("close-not", 250), ("close-done", 300)] {
        QUIET.commit(name, "close", 0, offset);
    }
    let foretold = change(&QUIET.bootstrap(), "--topic close --retention 12h", 0);
    let left =
        |name| group(&foretold, name)["seconds_left"].as_f64().map(|left| (left / 600.0).ceil() * 10.0);
    let names = ["close-10", "close-100", "close-not", "close-done"];
    assert_eq!(names.map(left), [Some(10.0), Some(100.0), None, None]);
    plan(&QUIET.bootstrap(), "disk --topic close --retention 12h --rate 1")
        .exits(0)
        .shows("warning: group close-10 has as little as")
        .shows("No group would lose unread records now.");
}

#[test]
fn timestamps_need_not_rise() {
    QUIET.create_topic("jumbled", 1);
    let now = now_ms();
    let stamps = move |record| if record == 4 { now } else { now - 5 * HOUR_MS };
    QUIET.produce(10, Records::to("jumbled").timestamps(stamps));
    QUIET.commit("jumbled-before", "jumbled", 0, 1);
    QUIET.commit("jumbled-after", "jumbled", 0, 6);
    let foretold = change(&QUIET.bootstrap(), "--topic jumbled --retention 3h", 1);
    assert_eq!(group(&foretold, "jumbled-before")["lost_records"], 3);
    assert_eq!(group(&foretold, "jumbled-after")["verdict"], "safe");
}

#[test]
fn a_size_limit_that_removes_the_one_young_record_lets_the_old_ones_behind_it_go() {
    QUIET.create_topic_with("dammed", 1, 1, &[("segment.bytes", "1048576"), ("retention.ms", "10800000")]);
    let now = now_ms();
    let stamps = move |record| if record == 0 { now } else { now - 5 * HOUR_MS };
    QUIET.produce(6, Records::to("dammed").size(600_000).batch(1).timestamps(stamps));
    QUIET.commit("dammed", "dammed", 0, 5);
    let foretold = change(&QUIET.bootstrap(), "--topic dammed --retention-bytes 2MB", 1);
    assert_eq!(group(&foretold, "dammed")["verdict"], "unknown");

    assert_eq!(QUIET.start_offsets("dammed"), [0]);
    QUIET.set_topic_config("dammed", "retention.bytes", "2000000");
    wait_until("the unread record to go, though it fits the limit", || QUIET.start_offsets("dammed") == [6]);
}

#[test]
fn partitions_without_a_commit_count_and_so_do_members_that_never_commit() {
    let kafka = kafka();
    old_and_new(kafka, "plan-uncommitted", 2);
    kafka.commit("plan-elsewhere", "plan-uncommitted", 1, 0);
    let classic = kafka.consumer("plan-classic", &["plan-uncommitted"]).never_commit().start();
    let modern = kafka.consumer("plan-modern", &["plan-uncommitted"]).new_protocol().never_commit().start();
    classic.wait_until_assigned(2);
    modern.wait_until_assigned(2);
    wait_until("all three groups to lose the old records", || {
        let foretold = change(&kafka.bootstrap(), "--topic plan-uncommitted --retention 3h", 1);
        ["plan-elsewhere", "plan-classic", "plan-modern"].map(|name| &group(&foretold, name)["lost_records"])
            == [100; 3]
    });
}

#[test]
fn a_topic_that_is_only_compacted_ignores_retention() {
    for (topic, policy, status) in [("keyed", "compact", 0), ("keyed-and-timed", "compact,delete", 1)] {
        QUIET.create_topic_with(topic, 1, 1, &[("cleanup.policy", policy)]);
        QUIET.produce(
            10,
            Records::to(topic).keys(|record| record.to_string()).stamped(now_ms() - 5 * HOUR_MS),
        );
        QUIET.commit(topic, topic, 0, 0);
        let foretold = change(&QUIET.bootstrap(), &format!("--topic {topic} --retention 3h"), status);
        assert_eq!(foretold["deleted_records"], 10 * status);
    }
    plan(&QUIET.bootstrap(), "disk --topic keyed").exits(1).complains("cleanup.policy lacks delete");
}

#[test]
fn what_cannot_be_read_is_never_safe() {
    const NOT_LEADER: i16 = 6;
    const CLUSTER_AUTHORIZATION_FAILED: i16 = 31;
    old_and_new(&QUIET, "clouded", 1);
    QUIET.commit("clouded", "clouded", 0, 150);
    let proxy = Proxy::before(&QUIET);
    let judged = |status| {
        let change = change(&proxy.bootstrap(), "--topic clouded --retention 3h", status);
        proxy.heal();
        assert_eq!(change["safe"], status == 0);
        change
    };
    assert_eq!(group(&judged(0), "clouded")["verdict"], "safe");
    for api in [ApiKey::OffsetFetch, ApiKey::ListOffsets] {
        proxy.fault(api, Fault::CutShort);
        assert_eq!(group(&judged(1), "clouded")["verdict"], "unknown");
    }
    // Only a search by time is answered with a timestamp.
    proxy.rewrite::<ListOffsetsRequest>(|reply| {
        let found = reply.topics.iter_mut().flat_map(|topic| &mut topic.partitions);
        found.filter(|found| found.timestamp >= 0).for_each(|found| found.error_code = NOT_LEADER);
    });
    assert!(group(&judged(1), "clouded")["why_unknown"].to_string().contains("age"));

    proxy.fault(ApiKey::ListGroups, Fault::CutShort);
    assert!(judged(1)["blind_spots"].to_string().contains("cannot be listed"));
    proxy.rewrite::<DescribeLogDirsRequest>(|reply| reply.error_code = CLUSTER_AUTHORIZATION_FAILED);
    assert!(judged(1)["blind_spots"].to_string().contains("without Describe on the cluster"));
    proxy.fault(ApiKey::DescribeLogDirs, Fault::CutShort);
    assert!(judged(1)["blind_spots"].to_string().contains("no broker answered DescribeLogDirs"));
    proxy.hide(ApiKey::DescribeLogDirs);
    assert!(judged(1)["blind_spots"].to_string().contains("no broker answered DescribeLogDirs"));
    proxy.fault(ApiKey::DescribeConfigs, Fault::CutShort);
    plan(&proxy.bootstrap(), "disk --topic clouded --retention 3h")
        .exits(1)
        .complains("cannot read the settings");
}
