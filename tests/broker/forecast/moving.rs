//! A real reassignment, throttled, to a broker whose volume is too small for it.

use std::fs;

use harness::{Kafka, MIB, Volume, scratch_dir};

use crate::{FULL_IN, records, watch};

#[test]
fn a_replica_on_its_way_in_counts_up_to_the_size_of_its_source() {
    let volume = Volume::new(32 * MIB);
    let kafka = Kafka::builder().brokers(2).log_dir(2, volume.log_dir()).start();
    kafka.create_topic_with("archive", 2, 1, &[("retention.ms", "-1")]);
    let partition = kafka.leaders("archive").unwrap().iter().position(|&leader| leader == 1).unwrap();
    kafka.produce(5000, records("archive", 1).partition(partition as i32));

    let exporter = watch(&kafka);
    let (archive, target) = ([("topic", "archive")], [("broker", "2")]);
    exporter.wait_for_series("plimsoll_log_dir_growth_bytes_per_second", &[("broker", "1")]);
    let before = exporter.after_polls(5);
    let source = before.value("plimsoll_topic_size_bytes", &archive);
    assert!(!before.has(FULL_IN, &target));

    let plan = scratch_dir("reassignment").join("plan.json");
    let moves = serde_json::json!([{ "topic": "archive", "partition": partition, "replicas": [2] }]);
    fs::write(&plan, serde_json::json!({ "version": 1, "partitions": moves }).to_string()).unwrap();
    let plan = plan.to_str().unwrap();
    kafka.tool(
        "ReassignPartitionsCommand",
        &["--execute", "--reassignment-json-file", plan, "--throttle", "100000"],
    );

    let page = exporter.wait_for("the move to be forecast", |page| {
        page.has(FULL_IN, &target) && page.sum("plimsoll_log_dir_kafka_bytes", &target) > 0.0
    });
    let copied = page.value("plimsoll_log_dir_kafka_bytes", &target);
    assert_eq!(copied + page.value("plimsoll_log_dir_incoming_bytes", &target), source);
    let settled = page.value("plimsoll_log_dir_steady_state_ratio", &target);
    assert!((settled - source / volume.capacity_bytes() as f64).abs() < 0.1, "{settled}");
    for counter in ["plimsoll_topic_written_bytes_total", "plimsoll_topic_deleted_bytes_total"] {
        assert_eq!(page.value(counter, &archive), 0.0);
    }
}
