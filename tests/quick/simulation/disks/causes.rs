//! The ways in which disks fill, and those in which they only seem to.

use plimsoll::model::{Filter, Pattern, RetentionStuck, Settings};

use super::{assert_fills_as_forecast, assert_near, assert_quiet, disk, exporter, single_broker, storage};
use crate::simulator::{
    Cluster, DAY, Exporter, GB, HOUR, Keys, Load, MB, MINUTE, SECOND, StoredGroup, Topic,
};

#[test]
fn an_offsets_topic_whose_cleaner_has_stopped_is_named_and_forecast() {
    let keys = Keys { repeated: 10_000, new_share: 0.0 };
    let offsets = Topic::new("__consumer_offsets", MB / 2).segment_bytes(100 * MB).compacted(Some(keys));
    let mut cluster = single_broker(20 * GB, offsets, 3);
    cluster.topics[0].partitions[1].weight = 1000.0;
    cluster.create(Topic::new("orders", MB / 10).retention(Some(HOUR)).segment_bytes(10 * MB), 1, 1);
    cluster.run(HOUR * 3);
    let mut exporter = exporter();
    assert_quiet(&mut cluster, &mut exporter, HOUR);

    cluster.topics[0].keys = None;
    let snapshot = exporter.watch(&mut cluster, HOUR);
    assert_eq!(storage(&snapshot, "__consumer_offsets").retention_stuck, Some(RetentionStuck::Compaction));
    assert_fills_as_forecast(&cluster, &snapshot, 0.1);
    let culprit = &disk(&snapshot).topics[0];
    assert_eq!(&*culprit.name, "__consumer_offsets");
    assert_near(culprit.growth_bytes_per_second, 500_000.0, 0.1);
    let sizes: Vec<_> = snapshot.topics[0].partitions.iter().map(|own| own.size_bytes.unwrap()).collect();
    assert!(sizes[1] > 100 * sizes[0], "{sizes:?}");
}

#[test]
fn a_large_compacted_topic_that_saws_gives_no_forecast() {
    let table = Topic::new("table", 2 * MB).compacted(Some(Keys { repeated: 5_000_000, new_share: 0.0 }));
    let mut cluster = single_broker(70 * GB, table, 4);
    cluster.run(DAY * 2);
    assert_quiet(&mut cluster, &mut Exporter::polling_every(MINUTE), DAY);
}

#[test]
fn a_compacted_topic_of_unique_keys_is_forecast_like_any_other_fill() {
    let table = Topic::new("table", 2 * MB).compacted(Some(Keys { repeated: 0, new_share: 1.0 }));
    let mut cluster = single_broker(100 * GB, table, 4);
    cluster.run(HOUR * 10);
    let snapshot = exporter().watch(&mut cluster, MINUTE * 2);
    assert_fills_as_forecast(&cluster, &snapshot, 0.1);
}

#[test]
fn one_record_stamped_next_year_holds_back_its_partition() {
    let topic = Topic::new("events", 3 * MB / 10).retention(Some(MINUTE)).segment_bytes(MB);
    let mut cluster = single_broker(GB, topic, 3);
    cluster.check_interval = SECOND * 5;
    let mut exporter = Exporter::polling_every(SECOND * 5);
    assert_quiet(&mut cluster, &mut exporter, MINUTE * 20);

    let next_year = cluster.now + DAY * 365;
    cluster.topics[0].write(1, 1, next_year);
    let snapshot = exporter.watch(&mut cluster, MINUTE * 15);
    assert_eq!(storage(&snapshot, "events").retention_stuck, Some(RetentionStuck::Overdue));
    assert_fills_as_forecast(&cluster, &snapshot, 0.1);
    assert_near(disk(&snapshot).growth_bytes_per_second, 100_000.0, 0.2);
    assert_eq!(disk(&snapshot).steady_state_ratio, None);
    let sizes: Vec<_> = snapshot.topics[0].partitions.iter().map(|own| own.size_bytes.unwrap()).collect();
    assert!(sizes[1] > 10 * sizes[0].max(sizes[2]), "{sizes:?}");

    let restarted = Exporter::polling_every(SECOND * 5).watch(&mut cluster, SECOND * 10);
    assert_eq!(storage(&restarted, "events").retention_stuck, Some(RetentionStuck::Overdue));
    assert_fills_as_forecast(&cluster, &restarted, 0.2);
}

#[test]
fn a_record_from_the_future_is_found_without_waiting_for_a_retention_check() {
    let topic = Topic::new("events", MB / 10).retention(Some(MINUTE)).segment_bytes(MB);
    let mut cluster = single_broker(GB, topic, 1);
    cluster.check_interval = SECOND * 5;
    let mut exporter = Exporter::polling_every(SECOND);
    exporter.watch(&mut cluster, SECOND * 5);
    let next_year = cluster.now + DAY * 365;
    cluster.topics[0].write(0, 1, next_year);
    let snapshot = exporter.watch(&mut cluster, MINUTE * 2);
    assert_eq!(storage(&snapshot, "events").retention_stuck, Some(RetentionStuck::Overdue));
    assert_fills_as_forecast(&cluster, &snapshot, 0.15);
}

#[test]
fn retention_that_no_longer_runs_is_overdue() {
    for topic in
        [Topic::new("events", MB).retention(Some(HOUR)), Topic::new("events", MB).retention_bytes(GB)]
    {
        let mut cluster = single_broker(50 * GB, topic.segment_bytes(100 * MB), 2);
        cluster.run(HOUR * 2);
        let mut exporter = exporter();
        assert_quiet(&mut cluster, &mut exporter, MINUTE * 30);

        cluster.check_interval = DAY * 365;
        let snapshot = exporter.watch(&mut cluster, HOUR);
        assert_eq!(storage(&snapshot, "events").retention_stuck, Some(RetentionStuck::Overdue));
        assert_fills_as_forecast(&cluster, &snapshot, 0.1);
    }
}

#[test]
fn a_slow_topic_whose_only_segment_outlives_retention_is_not_stuck() {
    let mut cluster = single_broker(10 * GB, Topic::new("audit", 100).retention(Some(HOUR)), 1);
    cluster.topics[0].config.segment_time = Some(DAY * 2);
    cluster.run(DAY);
    assert_quiet(&mut cluster, &mut Exporter::polling_every(MINUTE * 5), DAY * 4);
}

#[test]
fn size_limits_that_exceed_the_volume_are_forecast_although_the_consumer_keeps_up() {
    let topic = Topic::new("events", MB).retention_bytes(200 * MB).segment_bytes(10 * MB);
    let mut cluster = single_broker(GB, topic, 10);
    let mut exporter = exporter();
    exporter.watch(&mut cluster, MINUTE * 3);

    cluster.run(SECOND * 15);
    let ends = (0..).zip(&cluster.topics[0].partitions);
    let commits = ends.map(|(number, partition)| (("events", number), partition.log().end)).collect();
    cluster.groups.insert("reader".into(), StoredGroup { commits, ..StoredGroup::default() });
    let snapshot = exporter.poll(&mut cluster);
    assert_eq!(snapshot.groups.len(), 1);
    assert_fills_as_forecast(&cluster, &snapshot, 0.1);
    assert_eq!(disk(&snapshot).retention_limit_bytes, Some(2 * GB));
    assert_near(disk(&snapshot).steady_state_ratio, 2.2, 0.05);
    assert_eq!(&*disk(&snapshot).topics[0].name, "events");
}

#[test]
fn size_limits_below_the_volume_give_no_forecast() {
    let topic = Topic::new("events", MB).retention_bytes(50 * MB).segment_bytes(10 * MB);
    let mut cluster = single_broker(GB, topic, 10);
    cluster.check_interval = SECOND;
    let mut exporter = Exporter::polling_every(SECOND * 2);
    assert_quiet(&mut cluster, &mut exporter, MINUTE * 30);
    assert_near(disk(&exporter.tick(&mut cluster)).steady_state_ratio, 0.6, 0.1);
}

#[test]
fn the_level_that_a_new_topic_will_settle_at_is_known_long_before() {
    let mut cluster = single_broker(200 * GB, Topic::new("events", MB).retention(Some(DAY)), 4);
    cluster.brokers[0].other_bytes = 20 * GB;
    let snapshot = exporter().watch(&mut cluster, MINUTE * 10);
    assert_near(disk(&snapshot).growth_bytes_per_second, 1e6, 0.05);
    assert_eq!((disk(&snapshot).full_in, disk(&snapshot).other_bytes), (None, Some(20 * GB)));

    cluster.run(DAY * 2);
    assert_near(disk(&snapshot).steady_state_ratio, cluster.used_bytes(0) as f64 / 200e9, 0.03);
    let settled = exporter().watch(&mut cluster, MINUTE * 10);
    assert!(disk(&settled).growth_bytes_per_second.unwrap().abs() < 1e5);
}

#[test]
fn a_bulk_load_is_no_longer_forecast_once_it_has_ended() {
    let mut cluster = single_broker(100 * GB, Topic::new("import", 50 * MB), 4);
    let mut exporter = exporter();
    assert!(disk(&exporter.watch(&mut cluster, MINUTE * 20)).full_in.is_some());
    cluster.topics[0].load.records_per_second = 0.0;
    exporter.watch(&mut cluster, MINUTE * 4);
    assert_quiet(&mut cluster, &mut exporter, HOUR);
}

#[test]
fn a_job_that_writes_every_ten_minutes_is_forecast_between_its_runs() {
    let mut cluster = single_broker(500 * GB, Topic::new("batches", 1), 2);
    let load = &mut cluster.topics[0].load;
    *load = Load { records_per_second: 1e-6, bursts: Some((MINUTE * 10, MINUTE, 5e10)), ..load.clone() };
    let mut exporter = exporter();
    exporter.watch(&mut cluster, HOUR * 3);
    for _ in 0..4 {
        let snapshot = exporter.watch(&mut cluster, MINUTE * 3);
        assert_fills_as_forecast(&cluster, &snapshot, 0.15);
    }
}

#[test]
fn a_topic_that_its_application_purges_gives_no_forecast() {
    let topic = Topic::new("app-repartition", 5 * MB).retention(None).segment_bytes(50 * MB);
    let mut cluster = single_broker(20 * GB, topic, 2);
    let mut exporter = exporter();
    for poll in 0..300 {
        for partition in &mut cluster.topics[0].partitions {
            partition.delete_records(partition.log().end - 1000);
        }
        let snapshot = exporter.tick(&mut cluster);
        // Until it has seen the level fall, nothing tells the first tooth from a fill.
        assert!(poll < 40 || disk(&snapshot).full_in.is_none(), "poll {poll}");
    }
}

#[test]
fn a_backfill_that_expires_on_arrival_is_neither_stuck_nor_filling() {
    let mut cluster = single_broker(20 * GB, Topic::new("history", 5 * MB).segment_bytes(100 * MB), 2);
    cluster.topics[0].load.backdated = DAY * 365;
    let mut exporter = exporter();
    exporter.watch(&mut cluster, MINUTE * 15);
    assert_quiet(&mut cluster, &mut exporter, HOUR);
}

#[test]
fn a_replica_on_its_way_in_counts_up_to_the_size_of_its_source() {
    for (capacity, fills) in [(30 * GB, true), (50 * GB, false)] {
        let mut cluster = Cluster::new(1, 2);
        cluster.brokers[0].capacity = capacity;
        let now = cluster.now;
        cluster.create(Topic::new("archive", 0).retention(None), 2, 1).write(1, 40_000_000, now);
        let mut exporter = exporter();
        exporter.watch(&mut cluster, MINUTE * 2);
        cluster.topics[0].partitions[1].reassign(1, 0, 10 * MB);
        let snapshot = exporter.watch(&mut cluster, MINUTE * 4 + SECOND * 15);

        assert_eq!(disk(&snapshot).incoming_bytes, 40 * GB - cluster.used_bytes(0));
        assert_near(disk(&snapshot).steady_state_ratio, 40e9 / capacity as f64, 0.001);
        assert_near(disk(&snapshot).growth_bytes_per_second, 1e7, 0.001);
        if fills {
            assert_fills_as_forecast(&cluster, &snapshot, 0.05);
        } else {
            assert_quiet(&mut cluster, &mut exporter, HOUR * 2);
            assert_eq!(disk(&exporter.tick(&mut cluster)).incoming_bytes, 0);
        }
    }
}

#[test]
fn files_that_are_not_kafkas_are_forecast_while_they_grow_but_not_for_one_step() {
    let mut cluster = single_broker(10 * GB, Topic::new("events", MB / 10).retention(Some(HOUR)), 1);
    let mut exporter = exporter();
    exporter.watch(&mut cluster, MINUTE * 10);
    cluster.brokers[0].other_bytes = 4 * GB;
    assert_quiet(&mut cluster, &mut exporter, MINUTE * 20);

    cluster.topics[0].load.records_per_second = 0.0;
    for _ in 0..40 {
        cluster.brokers[0].other_bytes += 15 * MB;
        exporter.tick(&mut cluster);
    }
    cluster.brokers[0].other_bytes += 15 * MB;
    let snapshot = exporter.tick(&mut cluster);
    let free = disk(&snapshot).fullness.unwrap().available_bytes;
    assert_near(disk(&snapshot).full_in.map(|left| left.as_secs_f64()), free as f64 / 1e6, 0.1);
}

#[test]
fn topics_that_are_excluded_or_have_no_settings_get_the_straight_line() {
    let topics = Filter { exclude: vec![Pattern::new("events").unwrap()], ..Filter::default() };
    let mut without_settings = exporter();
    without_settings.access.may_read_configs = false;
    for mut exporter in [Exporter::new(Settings { topics, ..Settings::default() }), without_settings] {
        let mut cluster = single_broker(10 * GB, Topic::new("events", MB), 2);
        let snapshot = exporter.watch(&mut cluster, MINUTE * 15);
        assert_fills_as_forecast(&cluster, &snapshot, 0.1);
        assert_eq!(disk(&snapshot).steady_state_ratio, None);
        assert_near(disk(&snapshot).topics[0].growth_bytes_per_second, 1e6, 0.1);
    }
}

#[test]
fn replicas_in_object_storage_do_not_fill_the_volume() {
    let mut cluster = Cluster::new(1, 2);
    for broker in &mut cluster.brokers {
        (broker.capacity, broker.other_bytes, broker.stored_share) = (20 * GB, 2 * GB, 0.0);
    }
    cluster.create(Topic::new("events", 20 * MB).retention_bytes(500 * GB), 2, 1);
    cluster.run(HOUR);
    let mut exporter = exporter();
    assert_quiet(&mut cluster, &mut exporter, MINUTE * 30);

    let snapshot = exporter.tick(&mut cluster);
    let dir = disk(&snapshot);
    assert_near(dir.fullness.map(|fullness| fullness.used_ratio()), 0.1, 1e-9);
    assert_eq!(dir.growth_bytes_per_second, Some(0.0));
    assert_eq!((dir.steady_state_ratio, dir.other_bytes, dir.retention_limit_bytes), (None, None, None));
    assert_eq!(snapshot.disks.failover_used_ratio, None);
}

#[test]
fn a_volume_that_compresses_its_files_is_forecast_by_its_own_level() {
    let mut cluster = single_broker(20 * GB, Topic::new("events", 4 * MB), 2);
    cluster.brokers[0].stored_share = 0.25;
    cluster.run(HOUR);
    let snapshot = exporter().watch(&mut cluster, MINUTE * 15);
    assert_fills_as_forecast(&cluster, &snapshot, 0.1);
}
