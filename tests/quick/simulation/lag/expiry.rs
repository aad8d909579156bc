//! Offsets that expire. The simulated brokers keep them for two hours, and each test deletes them itself.

use std::time::Duration;

use plimsoll::model::*;

use super::world::*;
use crate::simulator::Kind;

const RETENTION: Duration = Duration::from_secs(2 * 3600);

fn world(partitions: usize) -> World {
    let mut world = World::new(partitions);
    world.exporter.access.offsets_retention = Some(RETENTION);
    world
}

/// It runs for long enough to count as a service, and stops just after the last poll with 100 records to read.
fn stopped_service() -> World {
    let mut world = world(1);
    world.write(0, 100, Duration::ZERO);
    world.commit(0, 100);
    world.join("a", "t", &[0]);
    assert_eq!(world.poll_for(MINUTE * 11).offsets.expiry, None);
    assert_eq!(world.exporter.requests.offsets_retentions, 0, "nothing has stopped");
    world.group().members.clear();
    world.write(0, 100, Duration::ZERO);
    world
}

/// Before the first poll, it read a record that is `read_ago` old. The next record came much later.
fn found_stopped(read_ago: Duration) -> World {
    let mut world = world(1);
    world.write(0, 100, read_ago);
    world.write(0, 100, MINUTE * 10);
    world.commit(0, 100);
    world
}

fn state_of(group: &Group, reason: ProblemReason) -> Option<ProblemState> {
    group.paging.problems.iter().find(|problem| problem.reason == reason).map(|problem| problem.state)
}

fn warns(group: &Group) -> bool {
    state_of(group, ProblemReason::OffsetsExpiring).is_some()
}

fn delete_group(world: &mut World) -> Snapshot {
    world.cluster.groups.clear();
    world.advance(POLL);
    world.poll()
}

#[test]
fn the_time_counts_from_the_last_poll_with_members_and_a_reset_does_not_restart_it() {
    let mut world = stopped_service();
    let group = world.poll_for(MINUTE * 50);
    assert_eq!((group.offsets.expire_in(), warns(&group)), (Some(MINUTE * 70), false));
    world.commit(0, 200);
    let group = world.poll_for(MINUTE * 20);
    assert_eq!((group.offsets.expire_in(), warns(&group)), (Some(MINUTE * 50), true));
    assert!(world.exporter.requests.offsets_retentions <= 15);

    world.join("b", "t", &[0]);
    let group = world.next_poll();
    assert_eq!((group.offsets.expiry, warns(&group)), (None, false));
}

#[test]
fn a_group_that_was_already_empty_counts_from_the_last_record_that_it_read() {
    for may_read in [true, false] {
        let mut world = found_stopped(MINUTE * 70);
        world.exporter.access.may_read = may_read;
        assert_eq!(world.poll_for(MINUTE * 4).offsets.expiry, None);
        let group = world.poll_for(MINUTE * 16);
        let left = group.offsets.expire_in().unwrap();
        assert!((MINUTE * 29..=MINUTE * 30).contains(&left) && warns(&group), "{left:?}, {may_read}");

        let reads = |world: &World| world.exporter.requests.fetches + world.exporter.requests.searches;
        let before = reads(&world);
        world.poll_for(MINUTE * 3);
        assert!(!may_read || reads(&world) == before, "the record is read once");
    }
}

#[test]
fn markers_before_the_commit_are_stepped_over() {
    let mut world = world(1);
    let (written, now) = (world.now() - MINUTE * 30, world.now());
    world.log(0).append(Kind::Open, [Some(written); 5]);
    world.log(0).end_transaction(Kind::Committed, now);
    world.write(0, 10, MINUTE);
    world.commit(0, 6);
    assert_eq!(world.poll_for(MINUTE * 10).offsets.expire_in(), Some(MINUTE * 80));
}

#[test]
fn a_restart_warns_of_no_group_whose_stop_cannot_be_dated_or_that_has_nothing_to_read() {
    let long_ago = found_stopped(HOUR * 48);
    let mut caught_up = world(1);
    caught_up.write(0, 100, MINUTE * 70);
    caught_up.commit(0, 100);
    let mut deleted = found_stopped(MINUTE * 70);
    deleted.log(0).start = 100;
    for (mut world, left) in
        [(long_ago, Some(Duration::ZERO)), (caught_up, Some(MINUTE * 30)), (deleted, None)]
    {
        let group = world.poll_for(MINUTE * 20);
        assert_eq!((group.offsets.expire_in(), warns(&group)), (left, false));
        assert!(delete_group(&mut world).groups.is_empty());
    }
}

#[test]
fn groups_that_nobody_needs_get_no_warning() {
    let mut world = stopped_service();
    world.exporter.settings.group_rules = vec![GroupRule {
        selector: Selector::Pattern(Pattern::new("g").unwrap()),
        objective: None,
        trend_window: None,
        page: Some(PageSetting::Never),
        labels: Labels::new(),
    }];
    world.exporter.restart();
    world.poll();
    world.join("a", "t", &[0]);
    let running = world.group().clone();
    for name in ["anonymous.3f2b8c1e-5d4a-4b6f-9c7e-1a2b3c4d5e6f", "debugging", "indexer-v1"] {
        world.cluster.groups.insert(name.into(), running.clone());
    }
    world.cluster.groups.get_mut("debugging").unwrap().members[0].client_id = "console-consumer".into();
    world.poll_for(MINUTE * 11);
    world.cluster.groups.values_mut().for_each(|group| group.members.clear());
    world.cluster.groups.insert("indexer-v2".into(), running);
    world.poll_for(RETENTION);

    let groups = world.poll().groups;
    let roles = Vec::from_iter(groups.iter().map(|group| group.paging.role.as_str()));
    assert_eq!(roles, ["throwaway", "console", "muted", "replaced", "service"]);
    assert!(!groups.iter().any(warns));
    assert!(delete_group(&mut world).groups.is_empty());
}

#[test]
fn on_the_consumer_protocol_an_idle_partition_counts_until_its_commit_proves_to_be_repeated() {
    let mut world = world(2);
    world.group().epoch = Some(1);
    world.join("a", "t", &[0, 1]);
    world.commit(1, 0);
    for offset in 1..=360 {
        world.write(0, 1, Duration::ZERO);
        world.commit(0, offset);
        world.next_poll();
    }
    world.group().members.clear();
    let group = world.poll_for(MINUTE * 10);
    assert_eq!((group.offsets.expire_in(), warns(&group)), (Some(MINUTE * 20), true));
    let group = world.poll_for(MINUTE * 40);
    assert_eq!((group.offsets.expire_in(), warns(&group)), (Some(MINUTE * 70), false));
}

#[test]
fn without_the_acl_the_time_is_unknown_and_the_warning_assumes_a_week() {
    let mut world = stopped_service();
    world.exporter.access.offsets_retention = None;
    assert!(!warns(&world.poll_for(RETENTION)));
    for _ in 0..6 * 48 {
        world.advance(MINUTE * 30);
        world.poll();
    }
    let group = world.next_poll();
    assert_eq!((group.offsets.expire_in(), warns(&group)), (None, true));
}

#[test]
fn expiry_keeps_the_page_open_until_the_group_returns_or_a_day_has_passed() {
    for returns in [true, false] {
        let mut world = stopped_service();
        world.poll_for(RETENTION + MINUTE * 5);
        delete_group(&mut world);
        let group = world.poll_for(HOUR * 2);
        assert_eq!(state_of(&group, ProblemReason::Late), Some(ProblemState::Page));
        assert_eq!(state_of(&group, ProblemReason::OffsetsExpired), Some(ProblemState::Ticket));
        assert!(group.paging.holds_pages && group.lag_records.is_none());

        if returns {
            world.join("b", "t", &[0]);
            world.commit(0, 200);
            let group = world.poll_for(MINUTE * 10);
            assert_eq!((group.status, &group.paging.problems[..]), (Status::Ok, &[][..]));
        } else {
            world.advance(HOUR * 22);
            assert!(world.poll().groups.is_empty());
        }
    }
}

#[test]
fn offsets_that_go_between_the_poll_before_the_deadline_and_the_next_have_expired() {
    let mut world = stopped_service();
    assert_eq!(world.poll_for(RETENTION - POLL).offsets.expire_in(), Some(POLL));
    let group = &delete_group(&mut world).groups[0];
    assert!(group.offsets.have_expired && state_of(group, ProblemReason::Late) == Some(ProblemState::Page));
}

#[test]
fn a_group_that_is_deleted_in_time_has_not_expired() {
    let mut world = stopped_service();
    assert!(warns(&world.poll_for(RETENTION - MINUTE * 5)));
    assert!(delete_group(&mut world).groups.is_empty());
}

#[test]
fn a_deleted_topic_is_no_expiry() {
    let mut world = stopped_service();
    world.poll_for(RETENTION + MINUTE);
    world.cluster.delete_topic("t");
    world.group().commits.clear();
    assert!(!world.next_poll().offsets.have_expired);
}
