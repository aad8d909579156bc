//! Forecasts by an exporter that starts after the records have changed size, as they do with a new codec.

use std::time::Duration;

use super::{assert_fills_as_forecast, assert_near, disk, exporter, single_broker};
use crate::simulator::{Cluster, Exporter, GB, HOUR, MB, MINUTE, SECOND, Topic};

/// 1,000 records a second, which had 1,000 bytes until three minutes ago.
fn resized(record_bytes: u64, retention: Option<Duration>, capacity: u64) -> Cluster {
    let topic = Topic::new("clicks", MB).retention(retention).segment_bytes(20 * MB);
    let mut cluster = single_broker(capacity, topic, 3);
    cluster.run(HOUR * 3);
    cluster.topics[0].load.record_bytes = record_bytes;
    cluster.run(MINUTE * 3);
    cluster
}

#[test]
fn the_second_poll_goes_by_the_size_of_the_newest_records() {
    for record_bytes in [70, 4000] {
        // `plimsoll disk`, and the daemon.
        for interval in [SECOND * 3, SECOND * 15] {
            let mut cluster = resized(record_bytes, None, 13 * GB);
            let mut exporter = Exporter::polling_every(interval);
            exporter.tick(&mut cluster);
            for _ in 0..20 {
                let snapshot = exporter.tick(&mut cluster);
                assert_near(disk(&snapshot).growth_bytes_per_second, record_bytes as f64 * 1000.0, 0.15);
                assert_fills_as_forecast(&cluster, &snapshot, 0.15);
            }
        }
    }
}

#[test]
fn old_records_expire_at_the_size_that_they_were_written_with() {
    let mut cluster = resized(70, Some(HOUR * 2), 10 * GB);
    let snapshot = exporter().watch(&mut cluster, SECOND * 30);
    assert_near(disk(&snapshot).growth_bytes_per_second, 70_000.0 - 1e6, 0.15);

    cluster.run(HOUR * 3);
    assert_near(disk(&snapshot).steady_state_ratio, cluster.used_bytes(0) as f64 / 10e9, 0.2);
}
