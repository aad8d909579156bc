//! Forecasts while replicas are being copied, or are missing.

use plimsoll::model::Settings;

use super::{assert_fills_as_forecast, assert_near, assert_quiet, disk, exporter};
use crate::simulator::{Cluster, Exporter, GB, HOUR, MB, MINUTE, Topic};

/// Broker 1 holds a partition of each size, in GB. Broker 0 has nothing.
fn archive(capacity: u64, sizes: &[i64]) -> Cluster {
    let mut cluster = Cluster::new(1, 2);
    cluster.brokers[0].capacity = capacity;
    cluster.brokers[1].capacity = 10_000 * GB;
    let now = cluster.now;
    let topic = cluster.create(Topic::new("archive", 0).retention(None), sizes.len(), 1);
    for (partition, size) in sizes.iter().enumerate() {
        topic.partitions[partition].replicas[0].broker = 1;
        topic.write(partition, size * 1_000_000, now);
    }
    cluster
}

fn move_all(cluster: &mut Cluster, bytes_per_second_each: u64) {
    for partition in &mut cluster.topics[0].partitions {
        partition.reassign(1, 0, bytes_per_second_each);
    }
}

#[test]
fn the_pace_of_a_move_is_measured_although_a_replica_arrives_every_minute() {
    let mut cluster = archive(600 * GB, &Vec::from_iter((1..=8).chain([80; 12])));
    let mut exporter = exporter();
    exporter.watch(&mut cluster, MINUTE * 2);
    move_all(&mut cluster, 20 * MB);
    let snapshot = exporter.watch(&mut cluster, MINUTE * 5);
    assert_near(disk(&snapshot).growth_bytes_per_second, 16.0 * 20e6, 0.1);
    // The small ones end, and the others are no faster for it.
    assert_fills_as_forecast(&cluster, &snapshot, 0.3);
}

#[test]
fn a_sidecar_does_not_take_a_copy_that_will_fit_for_a_fill() {
    let mut cluster = archive(100 * GB, &[50]);
    let mut sidecar = Exporter::new(Settings { sidecar_of: Some(0), ..Settings::default() });
    sidecar.watch(&mut cluster, MINUTE * 2);
    move_all(&mut cluster, 30 * MB);
    assert_quiet(&mut cluster, &mut sidecar, HOUR);
    assert_eq!(cluster.used_bytes(0), 50 * GB);
}

#[test]
fn a_log_that_grows_past_a_held_high_watermark_is_still_forecast() {
    let mut cluster = Cluster::new(1, 2);
    cluster.brokers[0].capacity = 50 * GB;
    cluster.create(Topic::new("clicks", 10 * MB), 2, 2).config.min_in_sync = Some(2);
    let mut exporter = exporter();
    exporter.watch(&mut cluster, MINUTE * 10);

    // Producers that do not wait for replicas go on writing.
    cluster.brokers[1].up = false;
    for partition in &mut cluster.topics[0].partitions {
        partition.held_watermark = Some(partition.log().end);
    }
    assert!(disk(&exporter.watch(&mut cluster, MINUTE * 5)).full_in.is_some());
    // The rules hold an open page for as long as this takes.
    let snapshot = exporter.watch(&mut cluster, MINUTE * 10);
    assert_fills_as_forecast(&cluster, &snapshot, 0.1);
}
