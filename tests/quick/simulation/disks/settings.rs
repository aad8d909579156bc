//! Topic settings that delay compaction, or move the limits of the disk away from `retention.*`.

use std::time::Duration;

use plimsoll::model::{LocalRetention, RetentionStuck};

use super::{assert_fills_as_forecast, assert_near, assert_quiet, disk, single_broker, storage};
use crate::simulator::{Cluster, DAY, Exporter, GB, HOUR, Keys, MB, MINUTE, Topic};

/// 100 kB/s to one partition, whose keys take 1 GB once compacted.
fn table(capacity: u64, min_dirty_ratio: f64, min_compaction_lag: Duration) -> Cluster {
    let keys = Keys { repeated: 1_000_000, new_share: 0.0 };
    let mut topic = Topic::new("table", MB / 10).segment_bytes(100 * MB).compacted(Some(keys));
    topic.config.min_dirty_ratio = Some(min_dirty_ratio);
    topic.config.min_compaction_lag = Some(min_compaction_lag);
    single_broker(capacity, topic, 1)
}

fn slow_exporter() -> Exporter {
    Exporter::polling_every(MINUTE * 5)
}

#[test]
fn a_high_dirty_ratio_lets_a_log_grow_tenfold_and_a_dead_cleaner_is_still_named() {
    let mut cluster = table(30 * GB, 0.9, Duration::ZERO);
    cluster.run(DAY * 3);
    let mut exporter = slow_exporter();
    assert_quiet(&mut cluster, &mut exporter, DAY * 4);

    cluster.topics[0].keys = None;
    let snapshot = exporter.watch(&mut cluster, DAY * 2);
    assert_eq!(storage(&snapshot, "table").retention_stuck, Some(RetentionStuck::Compaction));
    assert_fills_as_forecast(&cluster, &snapshot, 0.1);
}

#[test]
fn a_disk_too_small_for_a_high_dirty_ratio_is_forecast_to_fill() {
    let mut cluster = table(6 * GB, 0.5, Duration::ZERO);
    let mut exporter = slow_exporter();
    exporter.watch(&mut cluster, DAY);
    cluster.topics[0].config.min_dirty_ratio = Some(0.9);
    let snapshot = exporter.watch(&mut cluster, HOUR * 6);
    assert_eq!(storage(&snapshot, "table").retention_stuck, None);
    assert_fills_as_forecast(&cluster, &snapshot, 0.1);
}

#[test]
fn a_week_of_compaction_lag_settles_at_a_week_of_inflow() {
    let mut cluster = table(100 * GB, 0.5, DAY * 7);
    cluster.run(HOUR * 6);
    let mut exporter = slow_exporter();
    let snapshot = exporter.watch(&mut cluster, HOUR);
    assert_near(disk(&snapshot).steady_state_ratio, 0.62, 0.1);
    assert_near(disk(&snapshot).growth_bytes_per_second, 1e5, 0.1);
    assert_quiet(&mut cluster, &mut exporter, DAY * 16);
    assert_quiet(&mut cluster, &mut slow_exporter(), DAY);
}

#[test]
fn a_disk_too_small_for_the_compaction_lag_is_forecast_to_fill() {
    for lag in [DAY * 7, DAY * 365] {
        let mut cluster = table(25 * GB, 0.5, lag);
        let snapshot = slow_exporter().watch(&mut cluster, DAY);
        assert_eq!(storage(&snapshot, "table").retention_stuck, None);
        assert_fills_as_forecast(&cluster, &snapshot, 0.1);
    }
}

#[test]
fn a_dead_cleaner_is_named_once_the_compaction_lag_has_passed() {
    let mut cluster = table(100 * GB, 0.5, DAY);
    cluster.topics[0].keys = None;
    let mut exporter = slow_exporter();
    assert_eq!(storage(&exporter.watch(&mut cluster, DAY), "table").retention_stuck, None);
    let snapshot = exporter.watch(&mut cluster, HOUR * 3);
    assert_eq!(storage(&snapshot, "table").retention_stuck, Some(RetentionStuck::Compaction));
}

/// 1 MB/s, kept for ever, on a disk of 10 GB.
fn tiered(local: LocalRetention) -> Cluster {
    let mut topic = Topic::new("events", MB).retention(None).segment_bytes(50 * MB);
    topic.config.tiered = Some(local);
    single_broker(10 * GB, topic, 1)
}

const LOCAL_LIMITS: [LocalRetention; 2] = [
    LocalRetention { retention: Some(HOUR), retention_bytes: None },
    LocalRetention { retention: None, retention_bytes: Some(3600 * MB) },
];

#[test]
fn local_retention_bounds_the_disk_on_kafka_and_on_redpanda() {
    for local in LOCAL_LIMITS {
        for on_redpanda in [false, true] {
            let mut cluster = tiered(local);
            cluster.topics[0].config.local_retention_is_target = on_redpanda;
            // A new topic, and then one that is mostly remote when the exporter starts.
            for _ in 0..2 {
                let mut exporter = super::exporter();
                assert_quiet(&mut cluster, &mut exporter, HOUR * 4);
                assert_near(disk(&exporter.tick(&mut cluster)).steady_state_ratio, 0.39, 0.15);
            }
        }
    }
}

#[test]
fn a_redpanda_log_past_its_local_target_is_not_stuck_and_goes_by_its_level() {
    for local in LOCAL_LIMITS {
        let mut cluster = tiered(local);
        cluster.topics[0].config.local_retention_is_target = true;
        cluster.check_interval = DAY * 365;
        let snapshot = super::exporter().watch(&mut cluster, HOUR * 2);
        assert_eq!(storage(&snapshot, "events").retention_stuck, None);
        assert_fills_as_forecast(&cluster, &snapshot, 0.15);
    }
}
