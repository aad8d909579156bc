//! Bytes written and deleted: they follow the truth, and nothing else makes them jump.

use plimsoll::model::Snapshot;

use super::{assert_near, storage};
use crate::simulator::{Cluster, Exporter, HOUR, Keys, MB, MINUTE, SECOND, Topic};

fn orders() -> Topic {
    Topic::new("orders", MB).retention(Some(HOUR)).segment_bytes(100 * MB)
}

fn watched(topic: Topic) -> (Cluster, Exporter) {
    let mut cluster = Cluster::new(1, 3);
    cluster.create(topic, 3, 2);
    cluster.run(HOUR * 2);
    let mut exporter = Exporter::polling_every(SECOND * 15);
    assert_eq!(counters(&exporter.tick(&mut cluster)), (0, 0));
    let topic = &mut cluster.topics[0];
    (topic.written_bytes, topic.deleted_bytes) = (0, 0);
    (cluster, exporter)
}

fn counters(snapshot: &Snapshot) -> (u64, u64) {
    let storage = storage(snapshot, "orders");
    (storage.written_bytes_total.unwrap(), storage.deleted_bytes_total.unwrap())
}

fn assert_true_to_life(cluster: &mut Cluster, exporter: &mut Exporter, tolerance: f64) {
    let (written, deleted) = counters(&exporter.watch(cluster, HOUR * 3));
    assert_near(Some(written as f64), cluster.topics[0].written_bytes as f64, tolerance);
    assert_near(Some(deleted as f64), cluster.topics[0].deleted_bytes as f64, tolerance + 0.02);
}

/// Stops the producers and retention, so that any step of a counter is a false one.
fn at_rest() -> (Cluster, Exporter, (u64, u64)) {
    let (mut cluster, mut exporter) = watched(orders());
    exporter.watch(&mut cluster, MINUTE * 20);
    cluster.topics[0].load.records_per_second = 0.0;
    cluster.topics[0].config.retention = None;
    let before = counters(&exporter.watch(&mut cluster, MINUTE * 2));
    (cluster, exporter, before)
}

#[test]
fn a_topic_grows_by_its_inflow_on_every_replica_until_retention_keeps_pace() {
    let rates = |topic| {
        let (mut cluster, mut exporter) = watched(topic);
        let snapshot = exporter.watch(&mut cluster, MINUTE * 20);
        assert_near(snapshot.topics[0].records_per_second, cluster.topics[0].load.records_per_second, 0.02);
        storage(&snapshot, "orders").growth_bytes_per_second
    };
    assert_near(rates(orders().retention(None)), 2.0 * MB as f64, 0.02);
    let steady = rates(orders()).unwrap();
    assert!(steady.abs() < 0.1 * MB as f64, "{steady}");
}

#[test]
fn counters_follow_the_truth_through_retention() {
    let (mut cluster, mut exporter) = watched(orders());
    assert_true_to_life(&mut cluster, &mut exporter, 0.001);
}

#[test]
fn counters_follow_the_truth_when_every_reading_hides_a_deletion() {
    let (mut cluster, mut exporter) = watched(orders().segment_bytes(MB));
    cluster.check_interval = SECOND * 5;
    assert_true_to_life(&mut cluster, &mut exporter, 0.001);
}

#[test]
fn counters_follow_the_truth_when_records_change_size() {
    let (mut cluster, mut exporter) = watched(orders());
    cluster.topics[0].load.record_bytes = 200;
    assert_true_to_life(&mut cluster, &mut exporter, 0.05);
}

#[test]
fn counters_follow_the_truth_through_compaction() {
    let (mut cluster, mut exporter) =
        watched(orders().compacted(Some(Keys { repeated: 50_000, new_share: 0.0 })));
    assert_true_to_life(&mut cluster, &mut exporter, 0.01);
    assert_near(storage(&exporter.tick(&mut cluster), "orders").record_bytes, 1000.0, 0.01);
}

#[test]
fn a_reassignment_moves_neither_counter() {
    let (mut cluster, mut exporter, before) = at_rest();
    cluster.topics[0].partitions[0].reassign(0, 2, 4 * MB);
    for _ in 0..60 {
        assert_eq!(counters(&exporter.tick(&mut cluster)), before);
    }
    assert!(cluster.topics[0].partitions[0].moving.is_none());
}

#[test]
fn a_broker_that_does_not_answer_moves_neither_counter() {
    let (mut cluster, mut exporter, before) = at_rest();
    for poll in 0..60 {
        cluster.brokers[0].up = !(3..30).contains(&poll);
        assert_eq!(counters(&exporter.tick(&mut cluster)), before, "poll {poll}");
    }
}

#[test]
fn writes_are_counted_in_full_while_a_broker_is_away() {
    let (mut cluster, mut exporter) = watched(orders());
    exporter.watch(&mut cluster, MINUTE * 10);
    cluster.brokers[1].up = false;
    exporter.watch(&mut cluster, MINUTE * 30);
    cluster.brokers[1].up = true;
    assert_true_to_life(&mut cluster, &mut exporter, 0.01);
}

#[test]
fn a_recreated_topic_carries_on_from_its_old_counts() {
    let (mut cluster, mut exporter, before) = at_rest();
    cluster.create(Topic::new("orders", 0), 2, 2);
    assert_eq!(counters(&exporter.watch(&mut cluster, MINUTE * 2)), before);

    let now = cluster.now;
    cluster.topics[0].write(0, 500, now);
    let snapshot = exporter.watch(&mut cluster, MINUTE);
    assert_eq!(counters(&snapshot), (before.0 + 2 * 500_000, before.1));
    assert_eq!(storage(&snapshot, "orders").size_bytes, Some(2 * 500_000));
}

#[test]
fn record_size_and_oldest_age_are_there_on_the_first_poll() {
    let mut cluster = Cluster::new(1, 1);
    cluster.create(orders(), 3, 1);
    cluster.run(HOUR * 2);
    let snapshot = Exporter::polling_every(SECOND * 15).tick(&mut cluster);

    let logs = cluster.topics[0].partitions.iter().map(|partition| partition.log());
    let oldest = logs.filter_map(|log| log.timestamp_at(log.start)).min().unwrap();
    assert_eq!(storage(&snapshot, "orders").oldest_record_age, Some(cluster.now.since(oldest)));
    assert_near(storage(&snapshot, "orders").record_bytes, 1000.0, 0.0001);
}

#[test]
fn a_still_cluster_is_searched_once_for_each_log() {
    let mut cluster = Cluster::new(1, 3);
    for number in 0..10 {
        cluster.create(Topic::new(&format!("topic-{number}"), 1000), 10, 1);
    }
    cluster.run(HOUR);
    cluster.topics.iter_mut().for_each(|topic| topic.load.records_per_second = 0.0);
    let mut exporter = Exporter::polling_every(SECOND * 15);
    exporter.tick(&mut cluster);
    assert_eq!(exporter.requests.searches, 32);
    exporter.watch(&mut cluster, MINUTE * 20);
    assert_eq!(exporter.requests.searches, 100);
}
