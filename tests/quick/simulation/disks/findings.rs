//! What a disk's finding blames, what it says has changed, and when it says that the level settles.

use plimsoll::advise::finding::{Finding, disk_finding};
use plimsoll::model::{GrowthCause, Snapshot};

use super::{assert_near, disk, exporter, single_broker};
use crate::simulator::{Cluster, DAY, Exporter, GB, HOUR, MB, MINUTE, Topic};

fn finding(snapshot: &Snapshot) -> Finding {
    disk_finding(disk(snapshot), snapshot).unwrap()
}

/// 82% full, nearly all of it with an archive that retention holds level.
fn crowded() -> Cluster {
    let mut cluster =
        single_broker(110 * GB, Topic::new("archive", MB).retention(Some(DAY)).segment_bytes(100 * MB), 2);
    cluster.create(Topic::new("clicks", MB / 100).retention(Some(DAY)).segment_bytes(10 * MB), 2, 1);
    cluster.run(DAY * 2);
    cluster.set_used_ratio(0.82);
    cluster
}

#[test]
fn the_topic_whose_inflow_rose_is_named_with_the_time_and_the_factor_also_after_a_restart() {
    let mut cluster = crowded();
    let mut running = exporter();
    let calm = finding(&running.watch(&mut cluster, HOUR));
    assert!(calm.summary.contains("archive (uncompressed) is its largest topic"), "{calm:?}");
    assert!(
        calm.action.contains("--topic archive --retention 12h`") && !calm.action.contains("kafka-configs")
    );

    let began = cluster.now;
    cluster.topic_mut("clicks").load.records_per_second *= 36.0;
    let seen = running.watch(&mut cluster, MINUTE * 40);
    for (snapshot, seconds_off) in [(seen, 30.0), (exporter().watch(&mut cluster, MINUTE), 300.0)] {
        let [change] = &disk(&snapshot).changes[..] else { panic!("{:?}", disk(&snapshot)) };
        let GrowthCause::InflowRose { before, after } = change.cause else { panic!("{change:?}") };
        assert_near(Some(after / before), 36.0, 0.1);
        assert!((change.at.as_seconds() - began.as_seconds()).abs() <= seconds_off, "{change:?}, {began:?}");

        let Finding { summary, action, .. } = finding(&snapshot);
        assert!(
            summary.contains("; clicks (uncompressed) is ") && summary.contains("-fold at about "),
            "{summary}"
        );
        assert!(action.contains("plan disk --topic clicks --retention 1h`"), "{action}");
        // The archive's producer is faster, so a quota for all clients would hit it too.
        assert!(
            action.ends_with("stop its producer, or give that client a producer_byte_rate quota."),
            "{action}"
        );
    }

    cluster.topic_mut("clicks").load.records_per_second /= 36.0;
    assert_eq!(disk(&running.watch(&mut cluster, MINUTE * 5)).changes, []);
}

#[test]
fn a_raised_retention_is_named_until_it_is_lowered_again() {
    let (mut cluster, mut running) = (crowded(), exporter());
    running.watch(&mut cluster, MINUTE * 10);
    cluster.topic_mut("archive").config.retention = Some(DAY * 7);
    let summary = finding(&running.watch(&mut cluster, MINUTE * 30)).summary;
    assert!(
        summary.contains("Its retention was raised at about 00:1") && summary.ends_with("from 24 h to 7 d."),
        "{summary}"
    );

    cluster.topic_mut("archive").config.retention = Some(DAY * 2);
    assert_eq!(disk(&running.watch(&mut cluster, MINUTE * 10)).changes, []);
}

#[test]
fn a_daily_cycle_is_no_change() {
    let mut cluster = single_broker(1000 * GB, Topic::new("shop", MB / 10).retention(None), 3);
    cluster.topics[0].load.daily_swing = 0.8;
    cluster.run(DAY * 2);
    let mut exporter = Exporter::polling_every(MINUTE * 5);
    for _ in 0..2 * 288 {
        assert_eq!(disk(&exporter.tick(&mut cluster)).changes, []);
    }
}

#[test]
fn moves_are_suggested_only_beside_a_disk_with_room() {
    let mut cluster = crowded();
    cluster.brokers.push(cluster.brokers[0].clone());
    for (other_bytes, suggested) in [(20 * GB, true), (75 * GB, false)] {
        cluster.brokers[1].other_bytes = other_bytes;
        let action = finding(&exporter().watch(&mut cluster, MINUTE)).action;
        assert_eq!(action.contains("`plimsoll plan moves`"), suggested, "{action}");
    }
}

#[test]
fn a_level_settles_when_retention_catches_up_whether_it_rises_or_empties() {
    let mut cluster =
        single_broker(100 * GB, Topic::new("events", MB / 2).retention(Some(DAY)).segment_bytes(100 * MB), 2);
    let hours_left = |snapshot: &Snapshot| disk(snapshot).settles_in.map(|time| time.as_secs_f64() / 3600.0);
    let mut exporter = Exporter::polling_every(MINUTE);
    assert_near(hours_left(&exporter.watch(&mut cluster, HOUR * 6)), 18.0, 0.1);
    assert_eq!(hours_left(&exporter.watch(&mut cluster, DAY)), Some(0.0));

    cluster.topics[0].load.records_per_second = 0.0;
    let emptying = exporter.watch(&mut cluster, HOUR * 4);
    assert!(disk(&emptying).steady_state_ratio.is_some_and(|level| level < 0.01), "{:?}", disk(&emptying));
    assert_near(hours_left(&emptying), 20.0, 0.15);
}
