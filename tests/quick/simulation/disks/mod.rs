//! Levels, counters and forecasts of disks.

mod accuracy;
mod causes;
mod counters;
mod findings;
mod levels;
mod measured;
mod move_search;
mod moves;
mod record_size;
mod replication;
mod settings;
mod straight_line;

use std::time::Duration;

use plimsoll::model::{LogDir, Snapshot, TopicStorage};

use crate::simulator::{Cluster, DAY, Exporter, SECOND, Topic};

/// The directory of broker 0.
fn disk(snapshot: &Snapshot) -> &LogDir {
    &snapshot.disks.log_dirs[0]
}

fn storage<'a>(snapshot: &'a Snapshot, topic: &str) -> &'a TopicStorage {
    &snapshot.topics.iter().find(|own| &*own.name == topic).unwrap().storage
}

#[track_caller]
fn assert_near(value: Option<f64>, truth: f64, tolerance: f64) {
    let near = value.is_some_and(|value| (value - truth).abs() <= tolerance * truth.abs());
    assert!(near, "{value:?} is not within {tolerance} of {truth}");
}

fn single_broker(capacity: u64, topic: Topic, partitions: usize) -> Cluster {
    let mut cluster = Cluster::new(7, 1);
    cluster.brokers[0].capacity = capacity;
    cluster.create(topic, partitions, 1);
    cluster
}

fn exporter() -> Exporter {
    Exporter::polling_every(SECOND * 15)
}

/// Holds broker 0's forecast against what a copy of the cluster goes on to do.
#[track_caller]
fn assert_fills_as_forecast(cluster: &Cluster, snapshot: &Snapshot, tolerance: f64) {
    let mut future = cluster.clone();
    while future.used_bytes(0) < future.brokers[0].capacity {
        future.run(SECOND * 5);
        assert!(future.now.since(cluster.now) < DAY * 3, "the disk does not fill");
    }
    let forecast = disk(snapshot).full_in.map(|left| left.as_secs_f64());
    assert_near(forecast, future.now.since(cluster.now).as_secs_f64(), tolerance);
}

#[track_caller]
fn assert_quiet(cluster: &mut Cluster, exporter: &mut Exporter, duration: Duration) {
    let began = cluster.now;
    while cluster.now.since(began) < duration {
        let snapshot = exporter.tick(cluster);
        let after = cluster.now.since(began);
        assert_eq!(disk(&snapshot).full_in, None, "after {after:?}");
        assert!(
            snapshot.topics.iter().all(|topic| topic.storage.retention_stuck.is_none()),
            "after {after:?}"
        );
    }
}
