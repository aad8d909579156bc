//! The main cases on two brokers in ZooKeeper mode. Broker 1 is the controller, and Plimsoll is given only
//! broker 2, which unlike a KRaft broker passes no request on.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use harness::{ExporterBuilder, Kafka, Records, Version, now_ms, scratch_dir, wait_until};

use crate::case::{HOUR, assert_healthy, plimsoll};

static KAFKA: LazyLock<Kafka> =
    LazyLock::new(|| Kafka::builder().version(Version::V3_9).zookeeper().brokers(2).start());

fn exporter(name: &str) -> ExporterBuilder {
    let own = format!("{name}.*");
    plimsoll().bootstrap(&KAFKA.address(2)).args(["--group.include", &own, "--topic.include", &own])
}

/// A topic with 100 records of two hours ago on each broker, and a group of that name that has read 40 of each.
/// Returns the records' timestamp.
fn backlog(name: &str) -> i64 {
    let stamp = now_ms() - 2 * HOUR;
    KAFKA.create_topic_with(name, 2, 2, &[]);
    KAFKA.produce(200, Records::to(name).partitions(0..2).stamped(stamp));
    KAFKA.commit_all(name, name, [(0, 40), (1, 40)]);
    stamp
}

/// The exit status, and all that was printed.
fn command(args: &[&str]) -> (Option<i32>, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_plimsoll"))
        .args(args)
        .args(["--bootstrap-server", &KAFKA.address(2), "--request-timeout", "1m"])
        .output()
        .unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn lag_ages_and_disks_are_read_and_every_collector_works() {
    let stamp = backlog("read");
    let group = [("group", "read")];

    let page = exporter("read").start().wait_for("every reading", |page| {
        let collectors = page.all("plimsoll_collector_up", &[]);
        page.get("plimsoll_group_lag_uncertainty_seconds", &group) == Some(0.0)
            && page.all("plimsoll_log_dir_used_ratio", &[]).len() == 2
            && page.has("plimsoll_topic_retention_seconds", &[])
            && page.has("plimsoll_topic_size_bytes", &[])
            && page.has("plimsoll_reassigning_partitions", &[])
            && collectors.iter().all(|collector| collector.value == 1.0)
    });

    assert_eq!(page.value("plimsoll_group_lag_records", &group), 120.0);
    let age = page.value("plimsoll_last_poll_timestamp_seconds", &[]) - stamp as f64 / 1000.0;
    assert!((page.value("plimsoll_group_lag_seconds", &group) - age).abs() < 1.0, "{page}");
    assert_eq!(page.label("plimsoll_cluster_info", &[], "cluster_id"), Some(&*KAFKA.cluster_id()));
    let on_disk = KAFKA.broker_ids().flat_map(|broker| {
        let segment = move |n| KAFKA.log_dirs(broker)[0].join(format!("read-{n}/{:020}.log", 0));
        (0..2).map(move |partition| fs::metadata(segment(partition)).unwrap().len())
    });
    assert_eq!(page.value("plimsoll_topic_size_bytes", &[("topic", "read")]), on_disk.sum::<u64>() as f64);
}

#[test]
fn a_group_shows_its_members_and_goes_when_it_is_deleted() {
    backlog("deleted");
    let group = [("group", "deleted")];
    let exporter = exporter("deleted").start();
    let consumer = KAFKA.consumer("deleted", &["deleted"]).start();
    exporter.wait_for("a member that has caught up", |page| {
        page.get("plimsoll_group_members", &group) == Some(1.0)
            && page.get("plimsoll_group_lag_records", &group) == Some(0.0)
            && page.has("plimsoll_group_state", &[("state", "stable")])
    });

    drop(consumer);
    exporter.wait_for_value("plimsoll_group_members", &group, 0.0);
    KAFKA.delete_group("deleted");
    exporter.wait_for("the group to go", |page| !page.has("plimsoll_group_info", &group));
    assert_healthy(&exporter.after_polls(2));
}

#[test]
fn topics_apply_creates_grows_and_configures_and_refuses_to_cut_unread_records() {
    backlog("applied");
    let file = scratch_dir("profiles").join("profiles.yaml");
    let apply = |retention: &str| {
        let profile =
            format!("topics: [applied, applied-new], partitions: 3, config: {{ retention.ms: {retention} }}");
        fs::write(&file, format!("profiles:\n  p: {{ {profile} }}\n")).unwrap();
        command(&["topics", "apply", file.to_str().unwrap(), "--yes"])
    };

    let (status, output) = apply("1h");
    assert!(status == Some(1) && output.contains("at risk: group applied"), "{output}");
    assert!(KAFKA.leaders("applied-new").is_err());

    let (status, output) = apply("30d");
    assert_eq!(status, Some(0), "{output}");
    for topic in ["applied", "applied-new"] {
        wait_until("three partitions", || KAFKA.leaders(topic).is_ok_and(|leaders| leaders.len() == 3));
    }
    let described = KAFKA.tool("ConfigCommand", &["--describe", "--topic", "applied"]);
    assert!(described.contains("retention.ms=2592000000"), "{described}");
}

#[test]
fn doctor_passes_and_the_probe_reaches_each_broker() {
    backlog("probed");
    let (status, output) = command(&["doctor", "--topic.include=probed", "--group.include=probed"]);
    assert_eq!(status, Some(0), "{output}");

    exporter("probed").args(["--probe"]).start().wait_for("a round trip through each broker", |page| {
        let trips =
            |broker| page.sum("plimsoll_probe_round_trip_duration_seconds_count", &[("broker", broker)]);
        trips("1") > 0.0 && trips("2") > 0.0
    });
}
