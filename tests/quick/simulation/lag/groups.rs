//! Groups coming and going, their members, and their retention margin.

use std::time::Duration;

use plimsoll::model::*;

use super::world::*;

fn lagging_world() -> World {
    let mut world = World::new(1);
    world.write(0, 100, HOUR);
    world.commit(0, 50);
    world.poll();
    world
}

fn rule(name: &str) -> GroupRule {
    GroupRule {
        selector: Selector::Name(name.into()),
        objective: None,
        trend_window: None,
        page: None,
        labels: Labels::new(),
    }
}

#[test]
fn a_deleted_group_goes_in_the_next_poll() {
    let mut world = lagging_world();
    world.cluster.groups.clear();
    assert_eq!(world.poll().groups, []);
}

#[test]
fn a_group_that_is_no_longer_listed_stays_while_it_has_offsets() {
    let mut world = lagging_world();
    world.group().unlisted = true;
    let group = world.poll_for(HOUR * 2);
    assert_eq!((group.lag_records, group.status), (Some(50), Status::Stopped));
}

#[test]
fn a_short_listing_after_an_outage_deletes_no_group_that_has_offsets() {
    let mut world = lagging_world();
    world.join("a", "t", &[0]);
    world.cluster.coordinator.answers = false;
    assert_eq!(world.poll_for(POLL * 4).lag_records, None);

    world.cluster.coordinator.answers = true;
    world.group().unlisted = true;
    let group = world.next_poll();
    assert_eq!((group.lag_records, group.status == Status::Stopped), (Some(50), false));
    world.cluster.groups.clear();
    assert_eq!(world.poll().groups, []);
}

#[test]
fn a_silent_coordinator_makes_lag_unknown_and_deletes_nothing() {
    let mut world = lagging_world();
    world.cluster.coordinator.answers = false;
    assert_eq!(world.poll_for(POLL * 2).lag_records, Some(50));
    let group = world.next_poll();
    assert_eq!(
        (group.lag_records, group.wait, group.unknown_partitions, group.status),
        (None, None, 1, Status::Unknown)
    );
}

#[test]
fn an_unreachable_cluster_is_down_at_once_and_empty_after_three_polls() {
    let mut world = lagging_world();
    world.exporter.access.reachable = false;
    let snapshots = [(); 3].map(|()| world.poll());
    assert_eq!(
        snapshots.each_ref().map(|snapshot| (snapshot.up, snapshot.groups.len())),
        [(false, 1), (false, 1), (false, 0)]
    );
    assert!(snapshots[2].topics.is_empty() && !snapshots[2].brokers[0].up);
}

#[test]
fn a_named_group_is_polled_unlisted_and_is_missing_without_offsets() {
    let mut world = World::new(1);
    world.exporter.settings.group_rules = vec![rule("g")];
    assert!(world.poll_group().missing);
    world.write(0, 10, HOUR * 48);
    world.commit(0, 3);
    world.group().unlisted = true;
    let group = world.poll_for(MINUTE * 6);
    assert_eq!((group.missing, group.lag_records, group.status), (false, Some(7), Status::Stopped));
}

#[test]
fn a_topic_that_a_live_group_has_left_sets_neither_status_nor_wait() {
    let mut world = lagging_world();
    world.create_topic("b", 1);
    world.group().commits.insert(("b", 0), 0);
    world.join("a", "b", &[0]);
    world.next_poll();
    world.log(0).start = 70;
    let group = world.poll_for(MINUTE * 6);
    assert_eq!((group.lag_records, group.wait, group.status), (Some(30), Some(Duration::ZERO), Status::Ok));
    assert_eq!(
        (group.topics[1].unowned_partitions, group.lost_records_total, group.retention_margin),
        (1, 0, None)
    );

    world.group().members.clear();
    assert_eq!(world.next_poll().wait, Some(Duration::ZERO), "stopping does not take the topic up again");
}

#[test]
fn members_beyond_the_partitions_are_idle_and_the_stalled_owner_is_named() {
    let mut world = World::new(3);
    (0..3).for_each(|partition| world.write(partition, 10, MINUTE));
    (0..3).for_each(|partition| world.commit(partition, if partition == 2 { 5 } else { 10 }));
    world.join("a", "t", &[0]);
    world.join("b", "t", &[1, 2]);
    world.join("c", "t", &[]);
    assert_eq!(world.poll_group().status, Status::Unknown);
    let group = world.poll_for(MINUTE * 5);
    let membership = group.membership.as_ref().unwrap();
    assert_eq!((membership.idle_members, membership.assignment_spread), (Some(1), Some(2)));
    let worst = group.worst.as_ref().unwrap();
    assert_eq!(
        (group.status, worst.partition, &*group.member(worst.owner).unwrap().id),
        (Status::Stalled, 2, "b")
    );
}

#[test]
fn a_classic_rebalance_counts_once_whether_or_not_it_is_caught_in_the_act() {
    let mut world = lagging_world();
    world.join("a", "t", &[0]);
    assert_eq!(world.next_poll().rebalances_total, 1);
    world.group().state = Some(GroupState::PreparingRebalance);
    world.join("b", "t", &[]);
    assert_eq!(world.poll_for(MINUTE * 3).status, Status::Rebalancing);
    world.group().state = None;
    assert_eq!(world.poll_for(MINUTE).rebalances_total, 2);
}

#[test]
fn the_retention_margin_counts_down_from_the_oldest_unread_record() {
    let mut world = World::new(1);
    world.topic("t").config.retention = Some(HOUR * 3);
    world.write(0, 100, HOUR);
    world.commit(0, 50);
    assert_eq!(world.poll_group().retention_margin, Some(HOUR * 2));
    assert_eq!(world.poll_for(HOUR * 3).retention_margin, Some(Duration::ZERO));
    world.commit(0, 100);
    assert_eq!(world.next_poll().retention_margin, None);
}

#[test]
fn compaction_alone_sets_no_retention_margin() {
    let mut world = World::new(1);
    world.topic("t").config.deletes = false;
    world.write(0, 100, HOUR * 200);
    world.commit(0, 50);
    let group = world.poll_group();
    assert_eq!((group.retention_margin, group.status), (None, Status::Abandoned));
}

/// The group has a backlog on `t`, and one member, which owns only `b`.
fn world_with_unowned_topic() -> World {
    let mut world = lagging_world();
    world.create_topic("b", 1);
    world.group().commits.insert(("b", 0), 0);
    world.join("a", "b", &[0]);
    assert_eq!(world.next_poll().wait, Some(Duration::ZERO));
    world
}

#[test]
fn a_group_that_stops_in_stages_has_left_nothing() {
    let mut world = world_with_unowned_topic();
    world.group().members.clear();
    let group = world.poll_for(MINUTE * 6);
    assert_eq!((group.status, group.wait), (Status::Stopped, Some(HOUR + MINUTE * 6 + POLL)));
}

#[test]
fn an_unowned_topic_counts_while_its_commits_move() {
    let mut world = world_with_unowned_topic();
    world.poll_for(MINUTE * 10);
    world.commit(0, 60);
    assert!(world.next_poll().wait.unwrap() > HOUR);
    assert_eq!(world.poll_for(MINUTE * 5).wait, Some(Duration::ZERO));
}

#[test]
fn an_age_that_cannot_be_known_on_a_left_topic_leaves_the_group_complete() {
    let mut world = World::new(1);
    world.log(0).append(crate::simulator::Kind::Plain, [None; 5]);
    world.commit(0, 0);
    world.create_topic("b", 1);
    world.join("a", "b", &[0]);
    assert_eq!(world.poll_group().unknown_partitions, 0);
}

#[test]
fn each_topic_has_its_own_wait_and_the_group_has_the_longest() {
    let mut world = lagging_world();
    world.create_topic("u", 1);
    let stamp = world.now();
    world.topic("u").partitions[0].log_mut().write(10, stamp);
    world.group().commits.insert(("u", 0), 10);
    world.poll();
    let group = world.next_poll();
    let waits: Vec<_> = group.topics.iter().map(|topic| topic.wait).collect();
    assert_eq!((group.wait, waits), (Some(HOUR + POLL), vec![Some(HOUR + POLL), Some(Duration::ZERO)]));
}
