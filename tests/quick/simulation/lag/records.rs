//! Lag in records, its corrections, and the counters that go with it.

use std::time::Duration;

use plimsoll::model::*;

use super::world::*;
use crate::simulator::Kind;

#[test]
fn a_commit_below_the_log_start_counts_from_the_start_and_shows_the_loss() {
    let mut world = World::new(1);
    world.write(0, 600, HOUR * 2);
    world.write(0, 400, HOUR);
    world.commit(0, 100);
    world.log(0).start = 600;
    let group = world.poll_group();
    assert_eq!((group.lag_records, group.topics[0].lost_records, group.age), (Some(400), 500, exact(HOUR)));
    assert_eq!(group.lost_records_total, 0, "a restart must not look like a new loss");
}

#[test]
fn lost_records_are_counted_once_and_outlive_the_reset() {
    let mut world = World::new(1);
    world.write(0, 1000, HOUR);
    world.commit(0, 100);
    world.join("a", "t", &[0]);
    world.poll();
    world.log(0).start = 600;
    world.next_poll();
    world.log(0).start = 700;
    assert_eq!(world.next_poll().status, Status::LosingData);
    world.commit(0, 1000);
    let group = world.next_poll();
    assert_eq!((group.lost_records_total, group.topics[0].lost_records), (600, 0));
    assert_eq!(group.topics[0].consumed_records_total, 300);
    assert_eq!(world.poll_for(MINUTE * 5).status, Status::Ok);
}

#[test]
fn records_deleted_just_after_their_commit_are_not_lost() {
    let mut world = World::new(1);
    world.write(0, 1000, MINUTE);
    world.commit(0, 100);
    world.poll();
    world.group().late_commits.insert(("t", 0), 600);
    world.log(0).start = 600;
    let group = world.next_poll();
    assert_eq!(
        (group.lag_records, group.lost_records_total, group.topics[0].lost_records),
        (Some(400), 0, 0)
    );
}

#[test]
fn a_commit_past_the_end_is_ahead_and_has_no_lag() {
    let mut world = World::new(1);
    world.write(0, 100, MINUTE);
    world.commit(0, 500);
    let group = world.poll_group();
    assert_eq!(
        (group.lag_records, group.topics[0].ahead_records, group.status),
        (Some(0), 400, Status::LosingData)
    );
}

#[test]
fn markers_and_aborted_records_are_no_lag_and_no_loss() {
    let mut world = World::new(1);
    let now = world.now();
    world.log(0).append(Kind::Open, [Some(now); 10]);
    world.log(0).end_transaction(Kind::Committed, now);
    for _ in 0..50 {
        world.log(0).append(Kind::Open, [Some(now); 100]);
        world.log(0).end_transaction(Kind::Aborted, now);
    }
    world.commit(0, 10);
    let group = world.next_poll();
    assert_eq!((group.lag_records, group.age, group.status), (Some(0), exact(Duration::ZERO), Status::Ok));

    world.log(0).start = world.log(0).end;
    let group = world.next_poll();
    assert_eq!((group.lost_records_total, group.topics[0].lost_records), (0, 0));
}

#[test]
fn a_marker_deleted_before_the_exporter_started_is_no_loss() {
    let mut world = World::new(1);
    world.write(0, 11, HOUR);
    world.log(0).start = 11;
    world.commit(0, 10);
    let group = world.poll_group();
    assert_eq!((group.topics[0].lost_records, group.status), (0, Status::Ok));
}

#[test]
fn without_the_read_right_a_marker_stays_as_lag() {
    let mut world = World::new(1);
    let now = world.now();
    world.exporter.access.may_read = false;
    world.log(0).append(Kind::Open, [Some(now); 10]);
    world.log(0).end_transaction(Kind::Committed, now);
    world.commit(0, 10);
    assert_eq!(world.poll_group().lag_records, Some(1));
}

#[test]
fn uncommitted_partitions_count_only_what_the_log_retains() {
    let mut world = World::new(3);
    (0..3).for_each(|partition| world.write(partition, 100, MINUTE));
    world.join("a", "t", &[0, 1, 2]);
    world.commit(2, 90);
    world.poll();
    world.log(0).start = 100;
    let group = world.next_poll();
    let topic = &group.topics[0];
    assert_eq!(
        (topic.lag_records, topic.uncommitted_partitions, topic.uncommitted_backlog_records),
        (Some(10), 2, 100)
    );
    assert_eq!(
        topic.partitions.iter().map(GroupPartition::lag_records).collect::<Vec<_>>(),
        [None, None, Some(10)]
    );
}

#[test]
fn a_recreated_topic_starts_clean_and_its_counters_do_not_jump() {
    let mut world = World::new(8);
    world.write(0, 100, HOUR);
    (0..8).for_each(|partition| world.commit(partition, 0));
    world.commit(0, 50);
    world.poll();
    world.write(0, 20, Duration::ZERO);
    world.next_poll();

    world.create_topic("t", 2);
    world.write(0, 60, Duration::ZERO);
    world.commit(0, 40);
    world.advance(POLL);
    let snapshot = world.poll();
    let group = &snapshot.groups[0];
    assert_eq!((group.lag_records, group.age, group.rewinds_total), (Some(20), exact(POLL), 0));
    assert_eq!(snapshot.topics[0].records_total, 80);
    assert_eq!(snapshot.overview.unwrap().commits_without_partition, 6);
}

#[test]
fn a_partition_without_a_leader_marks_the_total_and_never_looks_ahead() {
    let mut world = World::new(2);
    (0..2).for_each(|partition| world.write(partition, 100, MINUTE));
    (0..2).for_each(|partition| world.commit(partition, 90));
    world.poll();
    world.write(1, 100, Duration::ZERO);
    world.commit(1, 150);
    world.partition(1).leaderless = true;
    let group = world.next_poll();
    assert_eq!(
        (group.lag_records, group.unknown_partitions, group.topics[0].ahead_records),
        (Some(10), 1, 0)
    );
}

#[test]
fn a_share_group_has_the_brokers_lag_and_an_age_between_its_ends() {
    let mut world = World::new(1);
    world.write(0, 40, HOUR);
    world.write(0, 60, MINUTE);
    world.commit(0, 0);
    world.group().share_lag = Some(60);
    let group = world.poll_group();
    assert_eq!((group.kind, group.lag_records), (GroupKind::Share, Some(60)));
    assert_eq!(group.age, Some(Age { estimate: HOUR, uncertainty: HOUR - MINUTE }));
}

#[test]
fn a_rewind_is_counted_once_and_consumes_nothing() {
    let mut world = World::new(2);
    (0..2).for_each(|partition| world.write(partition, 100, MINUTE));
    (0..2).for_each(|partition| world.commit(partition, 100));
    world.poll();
    (0..2).for_each(|partition| world.commit(partition, 0));
    let group = world.next_poll();
    assert_eq!((group.rewinds_total, group.topics[0].consumed_records_total), (1, 0));
}

#[test]
fn a_hot_partition_shows_as_skew() {
    let mut world = World::new(4);
    world.poll();
    for (partition, count) in [700, 100, 100, 100].into_iter().enumerate() {
        world.write(partition, count, Duration::ZERO);
    }
    world.advance(POLL);
    let skew = world.poll().topics[0].skew_ratio.unwrap();
    assert!((skew - 2.8).abs() < 1e-3, "{skew}");
}
