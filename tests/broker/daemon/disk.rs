//! How full the brokers' volumes are, and with what.

use std::fs;
use std::path::Path;

use harness::{Kafka, MIB, Page, Prometheus, Records, Version, Volume};
use serde_json::Value;

use crate::case::{Case, first_sizes, plimsoll};

const CAPACITY: u64 = 64 * MIB;

fn label(dir: &Path) -> [(&str, &str); 1] {
    [("dir", dir.to_str().unwrap())]
}

fn is_about(ratio: Option<f64>, expected: f64) -> bool {
    ratio.is_some_and(|ratio| (ratio - expected).abs() < 0.005)
}

on_releases!(sizes_agree_with_kafkas_own_tool);
fn sizes_agree_with_kafkas_own_tool(version: Version) {
    let case = Case::on(version, 3);
    case.kafka.produce(1000, case.records().partitions([0, 1, 1, 2, 2, 2]));

    let output = case.kafka.tool("LogDirsCommand", &["--describe", "--topic-list", &case.name]);
    let page = first_sizes(case.exporter().args(["--detail", "full"]));

    let report: Value =
        serde_json::from_str(output.lines().find(|line| line.starts_with('{')).unwrap()).unwrap();
    let dir = &report["brokers"][0]["logDirs"][0];
    let replicas = dir["partitions"].as_array().unwrap();
    assert_eq!(replicas.len(), 3, "{output}");
    for replica in replicas {
        let (topic, partition) = replica["partition"].as_str().unwrap().rsplit_once('-').unwrap();
        let size = page.get("plimsoll_partition_size_bytes", &[("topic", topic), ("partition", partition)]);
        assert_eq!(size, replica["size"].as_f64());
    }
    let total: f64 = replicas.iter().filter_map(|replica| replica["size"].as_f64()).sum();
    assert_eq!(page.value("plimsoll_topic_size_bytes", &case.topic()), total);
    assert_eq!(page.value("plimsoll_log_dir_online", &[("dir", dir["logDir"].as_str().unwrap())]), 1.0);
    assert_eq!(page.has("plimsoll_log_dir_used_ratio", &[]), version >= Version::V3_3);
}

#[test]
fn a_broker_that_reports_no_capacity_has_no_fullness_until_one_is_configured() {
    let case = Case::on(Version::V2_8, 1);
    case.produce(1000);

    let page = first_sizes(case.exporter());
    assert!(!page.has("plimsoll_log_dir_used_ratio", &[]), "{page}");
    assert_eq!(
        page.label("plimsoll_broker_disk_unknown_info", &[("broker", "1")], "reason"),
        Some("no_capacity")
    );

    let page = first_sizes(case.exporter().config("capacities: [{ broker: 1, size: 64MiB }]"));
    let kafka_bytes = page.value("plimsoll_log_dir_kafka_bytes", &[]);
    assert!(kafka_bytes > 100_000.0);
    assert_eq!(page.value("plimsoll_log_dir_capacity_bytes", &[]), CAPACITY as f64);
    assert!(is_about(page.get("plimsoll_log_dir_used_ratio", &[]), kafka_bytes / CAPACITY as f64), "{page}");
    assert!(!page.has("plimsoll_broker_disk_unknown_info", &[]));
}

#[test]
fn fullness_is_the_volumes_and_counts_files_that_are_not_kafkas() {
    let volume = Volume::new(CAPACITY);
    let kafka = Kafka::builder().log_dir(1, volume.log_dir()).start();
    kafka.create_topic("orders", 1);
    kafka.produce(1280, Records::to("orders").size(10_240));
    kafka.commit("billing", "orders", 0, 1280);
    volume.fill_to(0.85);

    // An excluded topic still takes its room.
    let exporter = plimsoll().watching(&kafka).args(["--topic.exclude", "orders"]).start();
    let page = exporter
        .wait_for("a disk at 85%", |page| is_about(page.get("plimsoll_log_dir_used_ratio", &[]), 0.85));

    let share = |name| page.get(name, &[]).map(|bytes| bytes / CAPACITY as f64);
    assert_eq!(page.value("plimsoll_log_dir_capacity_bytes", &[]), CAPACITY as f64);
    assert!(is_about(share("plimsoll_log_dir_available_bytes"), 0.15), "{page}");
    assert!(is_about(share("plimsoll_log_dir_kafka_bytes"), 0.196), "{page}");
    assert!(is_about(share("plimsoll_log_dir_other_bytes"), 0.654), "{page}");
    assert!(page.value("plimsoll_topic_size_bytes", &[("topic", "__consumer_offsets")]) > 0.0);

    let prometheus = Prometheus::builder().target(exporter.address()).shipped_rules().start();
    let alert =
        prometheus.wait_for_alert("KafkaDiskUsageHigh", &[("kafka_cluster", "test"), ("broker", "1")]);
    assert_eq!(alert.labels["severity"], "critical");
}

#[test]
fn each_directory_has_its_own_fullness_and_a_failed_one_is_shown_offline() {
    let (full, roomy) = (Volume::new(CAPACITY), Volume::new(CAPACITY));
    let (full_dir, roomy_dir) = (full.log_dir(), roomy.log_dir());
    let kafka = Kafka::builder().log_dir(1, &full_dir).log_dir(1, &roomy_dir).start();
    kafka.create_topic("orders", 2);
    kafka.produce(10, Records::to("orders").partitions(0..2));
    full.fill_to(0.9);
    roomy.fill_to(0.05);
    let exporter = plimsoll().watching(&kafka).start();
    let prometheus = Prometheus::builder().target(exporter.address()).shipped_rules().start();

    let used = |page: &Page, dir| page.get("plimsoll_log_dir_used_ratio", &label(dir));
    exporter.wait_for("both ratios", |page| {
        is_about(used(page, &full_dir), 0.9) && is_about(used(page, &roomy_dir), 0.05)
    });
    prometheus.wait_for_alert("KafkaDiskUsageHigh", &label(&full_dir));
    assert_eq!(prometheus.alerts().iter().filter(|alert| alert.name == "KafkaDiskUsageHigh").count(), 1);

    fs::rename(&roomy_dir, roomy.path().join("gone")).unwrap();

    let page = exporter.wait_for_value("plimsoll_log_dir_online", &label(&roomy_dir), 0.0);
    assert_eq!(used(&page, &roomy_dir), None, "{page}");
    assert_eq!(page.value("plimsoll_log_dir_online", &label(&full_dir)), 1.0);
    prometheus.wait_for_alert("KafkaLogDirOffline", &label(&roomy_dir));
}

/// Kafka 2.8 reports no capacity, so every figure of fullness here is the sidecar's own.
#[test]
fn a_sidecar_measures_the_volume_itself_and_goes_on_while_its_broker_is_down() {
    let volume = Volume::new(CAPACITY);
    let dir = volume.log_dir();
    let kafka = Kafka::builder().version(Version::V2_8).log_dir(1, &dir).start();
    kafka.create_topic("orders", 1);
    kafka.produce(100, Records::to("orders"));
    kafka.commit("billing", "orders", 0, 1);
    volume.fill_to(0.5);
    let sidecar = || plimsoll().watching(&kafka).args(["--broker-id", "1", "--log-dir"]).args([&dir]).start();
    let used = |page: &Page| page.get("plimsoll_log_dir_used_ratio", &[("broker", "1"), label(&dir)[0]]);
    let exporter = sidecar();

    let page = exporter.wait_for_series("plimsoll_log_dir_kafka_bytes", &[]);
    assert!(is_about(used(&page), 0.5), "{page}");
    assert!(page.value("plimsoll_log_dir_kafka_bytes", &label(&dir)) > 10_000.0);
    assert!(!page.samples.iter().any(|sample| sample.labels.contains_key("group")), "{page}");

    kafka.kill_broker(1);
    volume.fill_to(1.0);

    for exporter in [exporter, sidecar()] {
        let page = exporter
            .wait_for("a full disk", |page| used(page) == Some(1.0) && page.value("plimsoll_up", &[]) == 0.0);
        assert_eq!(page.value("plimsoll_broker_up", &[("broker", "1")]), 0.0);
    }
}
