//! Several clusters in one process, and SIGHUP.

use std::fs;

use harness::{Exporter, Kafka, Records, Signal, Version, wait_until};

use crate::{BINARY, HungBroker};

const RELOADED: &str = "plimsoll_config_last_reload_successful";
const LIVE: (&str, &str) = ("kafka_cluster", "live");

fn reload(exporter: &Exporter, yaml: &str) {
    fs::write(exporter.config_path(), yaml).unwrap();
    exporter.signal(Signal::HUP);
}

fn hung_cluster(name: &str, broker: &HungBroker) -> String {
    format!(
        "  {name}: {{ bootstrap_servers: '{}', poll_interval: 1h, request_timeout: 1h }}\n",
        broker.address()
    )
}

#[test]
fn a_cluster_that_hangs_does_not_hold_up_another() {
    let (kafka, hung) = (Kafka::shared(Version::LATEST), HungBroker::new());
    let live = format!("  live: {{ bootstrap_servers: '{}', poll_interval: 200ms }}\n", kafka.bootstrap());
    let exporter =
        Exporter::builder(BINARY).config(&format!("clusters:\n{}{live}", hung_cluster("a", &hung))).start();

    exporter.wait_for_value("plimsoll_up", &[LIVE], 1.0);
    let scraped = exporter.after_polls(3);
    assert_eq!(scraped.value("plimsoll_polls_total", &[("kafka_cluster", "a")]), 0.0);
    assert_eq!(scraped.value("plimsoll_up", &[("kafka_cluster", "a")]), 0.0);
}

#[test]
fn a_reload_applies_new_rules_and_keeps_history() {
    let kafka = Kafka::shared(Version::LATEST);
    kafka.create_topic("reloaded", 1);
    kafka.commit("reloader", "reloaded", 0, 0);
    let config =
        format!("bootstrap_servers: '{}'\ncluster_name: live\npoll_interval: 200ms\n", kafka.bootstrap());
    let exporter = Exporter::builder(BINARY).config(&config).start();
    let (written, topic) = ("plimsoll_topic_records_total", [LIVE, ("topic", "reloaded")]);
    exporter.wait_for_value(written, &topic, 0.0);
    kafka.produce(40, Records::to("reloaded"));
    exporter.wait_for_value(written, &topic, 40.0);

    let rule =
        "groups: { rules: [{ name: reloader, objective: 42s, labels: { team: blue } }] }\ndetail: full\n";
    reload(&exporter, &format!("{config}{rule}"));
    let scraped =
        exporter.wait_for_value("plimsoll_group_lag_objective_seconds", &[("group", "reloader")], 42.0);
    assert_eq!(scraped.label("plimsoll_group_info", &[("group", "reloader")], "team"), Some("blue"));
    assert_eq!(scraped.value(written, &topic), 40.0, "a tracker that started anew would count from 0");
    exporter.wait_for_value("plimsoll_partition_end_offset", &topic, 40.0);
}

#[test]
fn a_bad_file_changes_nothing_and_a_good_one_adds_and_removes_clusters() {
    let hung = HungBroker::new();
    let only = |name| format!("clusters:\n{}", hung_cluster(name, &hung));
    let exporter = Exporter::builder(BINARY).config(&only("first")).start();
    assert_eq!(exporter.scrape().value(RELOADED, &[]), 1.0);

    for (mistake, logged) in [
        ("detial: full", "did you mean `detail`?"),
        ("tls: { ca_file: absent.pem }", "absent.pem"),
        ("web: { telemetry_path: /other }", "needs a restart"),
    ] {
        reload(&exporter, &format!("{}{mistake}", only("second")));
        wait_until(logged, || exporter.log().contains(logged));
        let scraped = exporter.scrape();
        assert_eq!(scraped.value(RELOADED, &[]), 0.0);
        assert_eq!(scraped.label("plimsoll_up", &[], "kafka_cluster"), Some("first"));
    }

    reload(&exporter, &only("second"));
    exporter.wait_for_value(RELOADED, &[], 1.0);
    wait_until("the reload to end", || exporter.log().contains("reloaded the configuration"));
    let scraped = exporter.scrape();
    assert_eq!(scraped.label("plimsoll_up", &[], "kafka_cluster"), Some("second"));
    assert!(!scraped.has("plimsoll_polls_total", &[("kafka_cluster", "first")]));
}
