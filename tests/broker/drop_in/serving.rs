//! Each way to start the binary as kafka_exporter, and what it then serves.

use harness::{Exporter, Records, Signal, wait_until};

use crate::lab::{LAB, file};
use crate::run::{BINARY, LAG, ignored, kafka_exporter, shows_lag, unused_address, with_fast_polls};

#[test]
fn the_name_the_command_and_the_charts_bare_arguments_all_start_it() {
    let server = format!("--kafka.server={}", LAB.kafka.bootstrap());
    for builder in [
        kafka_exporter(&LAB.kafka.bootstrap()),
        with_fast_polls(Exporter::builder(BINARY)).args(["kafka-exporter", &server]),
        with_fast_polls(Exporter::builder(BINARY)).args(["--verbosity=0", &server]),
        with_fast_polls(Exporter::builder(BINARY)).args([format!("@{}", file(&server).display())]),
    ] {
        let exporter = builder.start();
        let page = shows_lag(&exporter);
        assert_eq!((page.value("kafka_brokers", &[]), page.value("plimsoll_up", &[])), (1.0, 1.0));
        assert!(!page.has("plimsoll_group_lag_records", &[]));
        assert_eq!(ignored(&exporter), [""; 0]);
    }
}

#[test]
fn a_variable_adds_our_own_metrics() {
    let exporter = kafka_exporter(&LAB.kafka.bootstrap()).env("PLIMSOLL_COMPAT_ONLY", "false").start();
    shows_lag(&exporter);
    exporter.wait_for_value("plimsoll_group_lag_records", &[("group", "checkout")], 6.0);
}

#[test]
fn filters_and_labels_from_a_file_of_arguments_shape_the_scrape() {
    for topic in ["eu.pay.v1", "eu.pay.scratch", "eu.ship.v1"] {
        LAB.kafka.create_topic(topic, 1);
        LAB.kafka.produce(3, Records::to(topic));
        for group in ["a-ledger-1", "a-ledger-canary", "a-mailer-1"] {
            LAB.kafka.commit(group, topic, 0, 1);
        }
    }
    let arguments = file(
        "\u{feff}# Saved on Windows.\r\n--topic.filter=pay\r\n--topic.exclude\r\nscratch$\r\n\r\n\
         --group.filter=ledger\r\n--group.exclude=canary\r\n--kafka.labels=env=prod,dc=ams\r\n",
    );
    let exporter = kafka_exporter(&LAB.kafka.bootstrap()).args([format!("@{}", arguments.display())]).start();
    let kept = [("consumergroup", "a-ledger-1"), ("topic", "eu.pay.v1"), ("env", "prod"), ("dc", "ams")];
    let page = exporter.wait_for_value(LAG, &kept, 2.0);
    for name in [LAG, "kafka_topic_partitions", "kafka_consumergroup_members"] {
        assert_eq!(page.all(name, &[]).len(), 1, "{}", page.excerpt(name, &[]));
    }
}

#[test]
fn the_default_filters_written_out_drop_nothing() {
    let defaults = ["--topic.filter=.*", "--topic.exclude=^$", "--group.filter=.*", "--group.exclude=^$"];
    let exporter = kafka_exporter(&LAB.kafka.bootstrap()).args(defaults).start();
    shows_lag(&exporter);
    exporter.wait_for_series("kafka_topic_partitions", &[("topic", "__consumer_offsets")]);
}

#[test]
fn the_charts_probes_pass_while_kafka_is_down_and_a_reload_keeps_the_settings() {
    let exporter = kafka_exporter(&unused_address()).args(["--web.telemetry-path=/kafka"]).start();
    assert_eq!(exporter.get("/healthz").text(), "ok");
    assert_eq!(
        ["/healthz", "/", "/kafka", "/metrics"].map(|path| exporter.get(path).status),
        [200, 200, 200, 404]
    );
    exporter.signal(Signal::HUP);
    wait_until("it has reloaded", || exporter.log().contains("reloaded the configuration"));
    assert!(!exporter.log().contains("no longer watching"), "{}", exporter.log());
}

#[test]
fn the_metrics_may_take_the_probes_path() {
    let exporter = kafka_exporter(&unused_address()).args(["--web.telemetry-path=/healthz"]).start();
    assert!(exporter.get("/healthz").text().contains("plimsoll_up"));
}
