//! A real MirrorMaker 2 between two real clusters.

use std::process::Command;

use harness::{Exporter, Kafka, Records, mirror_maker, now_ms, output_of};
use serde_json::Value;

use crate::{exporter, kafka, wait_for_finding};

const LAG: &str = "plimsoll_group_lag_records";
const HOUR_MS: i64 = 3_600_000;

/// Watches only the source, as an exporter that stands beside it would.
fn watch(target: &Kafka, offsets_topic: &str) -> Exporter {
    let config = format!(
        "topics: {{ include: ledger }}
groups: {{ include: 'mirror:.*' }}
clusters:
  east: {{ bootstrap_servers: '{}', mirrors: [{{ offsets_topic: {offsets_topic}, offsets_cluster: west }}] }}
  west: {{ bootstrap_servers: '{}' }}",
        kafka().bootstrap(),
        target.bootstrap()
    );
    exporter().config(&config).args(["--cluster-name", "east"]).start()
}

/// A command about the source, with the exporter's config.
fn command(exporter: &Exporter, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_plimsoll"));
    command.args(args).args(["--cluster-name", "east", "--config"]).arg(exporter.config_path());
    command
}

fn judge_retention(exporter: &Exporter, retention: &str) -> Value {
    let args = ["plan", "disk", "--topic", "ledger", "--retention", retention, "--output", "json"];
    let output = command(exporter, &args).output().unwrap();
    let plan: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    plan["change"].clone()
}

#[test]
fn a_mirror_that_stops_shows_its_lag_and_age_and_pages() {
    const NAME: &str = "mirror:west:MirrorSourceConnector";
    let (target, group) = (Kafka::builder().start(), &[("kafka_cluster", "east"), ("group", NAME)]);
    kafka().create_topic("ledger", 2);
    kafka().produce(100, Records::to("ledger").partitions(0..2));
    // The marker after a transaction is never copied, and is no lag.
    kafka().begin_transaction(5, Records::to("ledger")).commit();
    let exporter = watch(&target, "mm2-offsets.east.internal");
    exporter.wait_for_value("plimsoll_collector_up", &[("collector", "mirrors")], 0.0);

    let mirror = mirror_maker(kafka(), &target, "ledger");
    let page = exporter.wait_for_series("plimsoll_group_status", &[group[1], ("status", "ok")]);
    exporter.wait_for_value(LAG, group, 0.0);
    assert_eq!(page.label("plimsoll_group_info", group, "group_type"), Some("mirror"));
    assert_eq!(target.end_offsets("east.ledger").iter().sum::<i64>(), 105);

    drop(mirror);
    let written = now_ms() - HOUR_MS;
    kafka().produce(30, Records::to("ledger").partition(1).stamped(written));
    exporter.wait_for_value(LAG, group, 30.0);
    exporter.wait_for_series("plimsoll_group_status", &[group[1], ("status", "stopped")]);

    // An exporter that starts afterwards reads the same from the topic, and pages.
    let exporter = watch(&target, "mm2-offsets.east.internal");
    let page = exporter
        .wait_for_series("plimsoll_group_problem", &[group[1], ("reason", "late"), ("state", "page")]);
    let age = (now_ms() - written) as f64 / 1000.0;
    assert!((3600.0..=age).contains(&page.value("plimsoll_group_lag_seconds", group)));
    assert!(page.has("plimsoll_group_retention_margin_seconds", group));
    let finding = wait_for_finding(&exporter, |finding| finding["subject"]["group"] == NAME);
    assert!(finding["action"].as_str().unwrap().contains("MirrorMaker"), "{finding}");

    assert!(output_of(&mut command(&exporter, &["lag", NAME])).contains("ledger"));

    assert_eq!(judge_retention(&exporter, "2h")["safe"], true);
    let change = judge_retention(&exporter, "1s");
    let flow = &change["groups"][0];
    assert!(change["safe"] == false && flow["name"] == NAME && flow["lost_records"] == 30, "{change}");

    // Without the cluster that holds the positions, the mirror is unknown: neither healthy nor gone.
    target.kill_broker(1);
    let page = exporter.wait_for_series("plimsoll_group_status", &[group[1], ("status", "unknown")]);
    assert!(page.has("plimsoll_group_pages_held", group) && !page.has(LAG, group));
    assert_eq!(page.value("plimsoll_up", &[]), 1.0);
    let change = judge_retention(&exporter, "2h");
    assert!(change["safe"] == false && change.to_string().contains("MirrorMaker's positions"), "{change}");
}

/// Connect writes its offsets in transactions when exactly-once is on, and a worker's producer may compress them.
#[test]
fn only_committed_positions_count() {
    kafka().create_topic("positions", 1);
    kafka().create_topic("copied", 1);
    kafka().produce(100, Records::to("copied"));
    let position = |offset: i64| {
        Records::to("positions")
            .codec("zstd")
            .keys(|_| r#"["copy",{"cluster":"a","partition":0,"topic":"copied"}]"#.into())
            .values(move |_| format!(r#"{{"offset":{offset}}}"#).into())
    };
    kafka().produce(3, Records::to("positions").size(10_000));
    kafka().begin_transaction(1, position(9)).commit();
    kafka().begin_transaction(1, position(49)).abort();
    let open = kafka().begin_transaction(1, position(89));
    let config = "topics: { include: copied }\nmirrors: [{ name: standby, offsets_topic: positions }]";
    let exporter = exporter().watching(kafka()).config(config).start();
    let group = &[("group", "mirror:standby:copy")];
    exporter.wait_for_value(LAG, group, 90.0);
    open.commit();
    exporter.wait_for_value(LAG, group, 10.0);

    kafka().delete_topic("positions");
    kafka().create_topic("positions", 2);
    kafka().produce(1, position(69));
    exporter.wait_for_value(LAG, group, 30.0);
}
