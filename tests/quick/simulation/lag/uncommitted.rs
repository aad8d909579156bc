//! Partitions on which a group has no commit, or a negative one.

use std::time::Duration;

use plimsoll::advise::finding::{Severity, group_finding};
use plimsoll::model::*;

use super::world::*;

/// Each poll, ten records arrive on each partition in `written`, and the group reads those in `read`.
fn run(world: &mut World, written: &[usize], read: &[usize], duration: Duration) -> Vec<Group> {
    let poll = |_| {
        world.advance(POLL);
        written.iter().for_each(|&partition| world.write(partition, 10, Duration::ZERO));
        for &partition in read {
            let end = world.log(partition).end;
            world.commit(partition as i32, end);
        }
        world.poll_group()
    };
    (0..duration.as_secs() / POLL.as_secs()).map(poll).collect()
}

#[track_caller]
fn assert_stalled_on(partition: i32, polls: &[Group]) {
    assert!(polls.iter().all(|group| group.status != Status::Ok && group.unknown_partitions == 1));
    let group = polls.last().unwrap();
    assert_eq!((group.status, group.worst.as_ref().unwrap().partition), (Status::Stalled, partition));
    assert_eq!(group.wait, Some(POLL * (polls.len() as u32 - 1)));
    let finding = group_finding(group, &Snapshot::default()).unwrap();
    assert_eq!(finding.severity, Severity::Critical);
    assert!(
        finding.summary.contains(&format!("never committed on partition {partition} of t")),
        "{finding:?}"
    );
}

#[test]
fn records_on_a_new_partition_that_the_group_never_reads_wait_and_name_it() {
    for owned in [None, Some(&[0][..]), Some(&[0, 1])] {
        let mut world = World::new(1);
        if let Some(owned) = owned {
            world.join("a", "t", &[0]);
            run(&mut world, &[0], &[0], MINUTE);
            world.group().members[0].assignment[0].partitions = owned.to_vec();
        } else {
            assert_eq!(run(&mut world, &[0], &[0], MINUTE).last().unwrap().status, Status::Ok);
        }
        world.topic("t").add_partition();
        let polls = run(&mut world, &[0, 1], &[0], MINUTE * 20);
        assert_stalled_on(1, &polls);

        let group = run(&mut world, &[0, 1], &[0, 1], POLL).remove(0);
        assert_eq!(
            (group.status, group.wait, group.unknown_partitions),
            (Status::Ok, Some(Duration::ZERO), 0)
        );
    }
}

#[test]
fn a_partition_added_just_before_the_exporter_started_counts_as_new() {
    let mut world = World::new(2);
    run(&mut world, &[0], &[0], MINUTE);
    assert_stalled_on(1, &run(&mut world, &[0, 1], &[0], MINUTE * 10));
}

#[test]
fn a_member_that_hangs_on_the_first_record_of_one_partition_is_stalled_there() {
    let mut world = World::new(3);
    world.join("a", "t", &[0, 1, 2]);
    world.poll();
    let polls = run(&mut world, &[0, 1, 2], &[0, 2], MINUTE * 10);
    assert_stalled_on(1, &polls);
    let group = polls.last().unwrap();
    assert_eq!(group.member(group.worst.as_ref().unwrap().owner).unwrap().id, "a");
    assert_eq!((group.lag_records, group.topics[0].uncommitted_backlog_records), (Some(0), 400));
    assert!(group.retention_margin.is_some());
}

#[test]
fn the_wait_on_an_uncommitted_partition_outlasts_rebalances_and_crashes() {
    let mut world = World::new(1);
    world.create_topic("b", 1);
    world.group().commits.insert(("b", 0), 0);
    world.join("a", "t", &[0]);
    world.poll();
    run(&mut world, &[0], &[], POLL);
    for _ in 0..5 {
        let members = std::mem::take(&mut world.group().members);
        assert_ne!(world.poll_for(MINUTE).status, Status::Ok);
        (world.group().members, world.group().state) = (members, Some(GroupState::CompletingRebalance));
        assert_ne!(world.next_poll().status, Status::Ok);
        world.group().state = None;
        world.poll_for(POLL * 3);
    }
    assert_eq!(world.poll_group().wait, Some(MINUTE * 10));
}

#[test]
fn a_restart_of_the_exporter_gives_no_healthy_reading_of_a_partition_that_is_still_unread() {
    let mut world = World::new(2);
    world.join("a", "t", &[0]);
    run(&mut world, &[0, 1], &[0], MINUTE * 10);
    world.exporter.restart();
    assert_eq!(run(&mut world, &[0, 1], &[0], POLL)[0].unknown_partitions, 1);
    assert_stalled_on(1, &run(&mut world, &[0, 1], &[0], MINUTE * 10));
}

#[test]
fn a_new_group_that_starts_from_the_end_does_not_wait_for_what_came_before_it() {
    let mut world = World::new(3);
    for _ in 0..40 {
        (0..3).for_each(|partition| world.write(partition, 10, Duration::ZERO));
        world.advance(POLL);
        world.poll();
    }
    world.join("a", "t", &[0, 1, 2]);
    let polls = run(&mut world, &[0, 1], &[0, 1], MINUTE * 20);
    assert!(polls.iter().all(|group| group.wait == Some(Duration::ZERO)));
    // It cannot be told from a member that hangs there, but it leaves the other figures complete.
    let group = polls.last().unwrap();
    assert_eq!((group.status, group.unknown_partitions), (Status::NotCommitting, 0));
    assert_eq!(run(&mut world, &[0, 1, 2], &[0, 1, 2], POLL)[0].status, Status::Ok);
}

#[test]
fn a_group_that_assigns_itself_some_partitions_gets_a_warning_and_no_wait_for_the_others() {
    for (read, first_other) in [(0, 1), (2, 0)] {
        let mut world = World::new(3);
        run(&mut world, &[0, 1, 2], &[read], MINUTE);
        world.topic("t").add_partition();
        let polls = run(&mut world, &[0, 1, 2, 3], &[read], MINUTE * 20);
        assert!(polls.iter().all(|group| group.wait == Some(Duration::ZERO) && group.status != Status::Ok));
        let group = polls.last().unwrap();
        assert_eq!((group.status, group.unknown_partitions), (Status::NotCommitting, 0));
        let finding = group_finding(group, &Snapshot::default()).unwrap();
        assert_eq!(
            (finding.severity, finding.summary),
            (Severity::Warning, format!("g commits no offsets on partition {first_other} of t."))
        );
    }
}

#[test]
fn a_group_that_never_commits_has_no_wait() {
    let mut world = World::new(2);
    world.join("a", "t", &[0, 1]);
    let group = run(&mut world, &[0, 1], &[], MINUTE * 20).pop().unwrap();
    assert_eq!((group.status, group.wait), (Status::NotCommitting, None));
}

#[test]
fn an_aborted_transaction_on_an_uncommitted_partition_is_nothing_to_wait_for() {
    let mut world = World::new(2);
    world.join("a", "t", &[0, 1]);
    run(&mut world, &[0], &[0], MINUTE);
    let now = world.now();
    world.log(1).append(crate::simulator::Kind::Open, [Some(now); 10]);
    world.log(1).end_transaction(crate::simulator::Kind::Aborted, now);
    let group = run(&mut world, &[0], &[0], MINUTE * 10).pop().unwrap();
    assert_eq!((group.status, group.wait), (Status::Ok, Some(Duration::ZERO)));
}

#[test]
fn a_negative_commit_leaves_the_whole_log_unread_and_loses_only_what_is_deleted_under_watch() {
    for stored in [-2, -1001, i64::MIN] {
        let mut world = World::new(1);
        world.write(0, 150, HOUR);
        world.log(0).start = 50;
        world.commit(0, stored);
        let group = world.poll_group();
        assert_eq!((group.lag_records, group.age, group.topics[0].lost_records), (Some(100), exact(HOUR), 0));
        assert_eq!(group.topics[0].partitions[0].commit(), Some(stored));
        assert_eq!(world.poll_for(MINUTE * 6).status, Status::Stopped);

        world.log(0).start = 60;
        assert_eq!(world.next_poll().lost_records_total, 10);
        world.commit(0, 150);
        let group = world.next_poll();
        assert_eq!((group.lag_records, group.topics[0].consumed_records_total), (Some(0), 90));

        world.commit(0, stored);
        let group = world.poll_for(MINUTE);
        assert_eq!((group.lag_records, group.rewinds_total, group.lost_records_total), (Some(90), 1, 10));
    }
}
