//! Brokers that come and go.

use harness::{Kafka, Page, Records, Version, wait_for};

use crate::case::{Case, first_sizes, plimsoll};

#[test]
fn it_starts_before_kafka_and_recovers_from_each_restart_without_leaking_sockets() {
    let kafka = Kafka::builder().format();
    let exporter = plimsoll().watching(&kafka).start();
    let page = exporter.wait_for_series("plimsoll_collector_errors_total", &[("reason", "unreachable")]);
    assert_eq!(page.value("plimsoll_up", &[]), 0.0);
    for probe in ["/-/healthy", "/-/ready"] {
        assert_eq!(exporter.get(probe).status, 200, "{probe} must not depend on Kafka");
    }

    kafka.start_broker(1);
    kafka.create_topic("orders", 1);
    kafka.commit("billing", "orders", 0, 0);
    let mut sockets = None;
    for restarts in 0..=3 {
        if restarts > 0 {
            kafka.stop_broker(1);
            exporter.wait_for("the stale lag to go", |page| {
                page.value("plimsoll_up", &[]) == 0.0 && !page.has("plimsoll_group_lag_records", &[])
            });
            kafka.start_broker(1);
        }
        kafka.produce(1, Records::to("orders"));
        let page = exporter.wait_for_value("plimsoll_group_lag_records", &[], f64::from(restarts + 1));
        assert_eq!(page.value("plimsoll_up", &[]), 1.0);

        // Connections for slow collectors open late, so the first count may be two short of the level.
        let level = *sockets.get_or_insert_with(|| exporter.open_sockets() + 2);
        wait_for("the sockets to be level", || match exporter.open_sockets() {
            open if open <= level => Ok(()),
            open => Err(format!("{open}, over {level}")),
        });
    }
}

#[test]
fn a_lost_broker_is_named_and_its_partitions_are_counted() {
    let kafka = Kafka::builder().brokers(3).start();
    kafka.create_topic_with("single", 3, 1, &[]);
    kafka.create_topic_with("tolerant", 2, 3, &[("min.insync.replicas", "2")]);
    kafka.create_topic_with("strict", 1, 3, &[("min.insync.replicas", "3")]);
    kafka.produce(30, Records::to("single").partitions(0..3));
    kafka.commit_all("billing", "single", (0..3).map(|partition| (partition, 4)));
    let watching = || plimsoll().watching(&kafka).args(["--topic.exclude", "__.*"]);
    let troubled = |page: &Page| {
        ["offline", "under_replicated", "under_min_isr"]
            .map(|kind| page.get(&format!("plimsoll_{kind}_partitions"), &[]))
    };
    let brokers = |page: &Page| ["1", "2", "3"].map(|id| page.get("plimsoll_broker_up", &[("broker", id)]));
    let exporter = watching().start();

    let page = exporter.wait_for("a healthy cluster", |page| {
        troubled(page) == [Some(0.0); 3] && page.get("plimsoll_group_lag_records", &[]) == Some(18.0)
    });
    assert_eq!(brokers(&page), [Some(1.0); 3]);
    assert_eq!(page.value("plimsoll_brokers", &[]), 3.0);
    assert_eq!(page.label("plimsoll_cluster_info", &[], "cluster_id"), Some(&*kafka.cluster_id()));

    let sidecar = first_sizes(watching().args(["--broker-id", "2"]));
    assert_eq!(brokers(&sidecar), [None, Some(1.0), None]);
    assert_eq!(sidecar.label("plimsoll_log_dir_used_ratio", &[], "broker"), Some("2"));
    assert_eq!(sidecar.all("plimsoll_log_dir_used_ratio", &[]).len(), 1);

    kafka.stop_broker(3);

    let page = exporter.wait_for("the loss to show in full", |page| {
        troubled(page) == [Some(1.0), Some(4.0), Some(2.0)]
            && page.get("plimsoll_group_lag_records", &[]) == Some(12.0)
    });
    assert_eq!(brokers(&page), [Some(1.0), Some(1.0), Some(0.0)]);
    assert_eq!(page.value("plimsoll_group_unknown_partitions", &[]), 1.0);
    let by_kafkas_tool = ["unavailable", "under-replicated", "under-min-isr"].map(|kind| {
        let report = kafka
            .tool("TopicCommand", &["--describe", "--exclude-internal", &format!("--{kind}-partitions")]);
        Some(report.matches("Partition:").count() as f64)
    });
    assert_eq!(troubled(&page), by_kafkas_tool);
    assert_eq!(page.value("plimsoll_up", &[]), 1.0);
}

on_releases!(a_lone_replica_is_under_a_minimum_of_two_only_where_kafka_enforces_it);
fn a_lone_replica_is_under_a_minimum_of_two_only_where_kafka_enforces_it(version: Version) {
    let case = Case::with_configs(version, 1, &[("min.insync.replicas", "2")]);
    let acks_all = Records::to(&case.name).setting("acks", "all").setting("retries", "0");
    let is_refused = case.kafka.try_produce(1, acks_all.setting("enable.idempotence", "false")).is_err();
    assert_eq!(is_refused, version <= Version::V3_3);

    let page = case.exporter().start().wait_for_series("plimsoll_under_min_isr_partitions", &[]);
    assert_eq!(page.value("plimsoll_under_min_isr_partitions", &[]), f64::from(is_refused));
}
