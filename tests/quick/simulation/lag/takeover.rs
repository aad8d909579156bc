//! Another broker takes over a group, and at first knows less of it than the last one did.

use plimsoll::model::*;

use super::world::*;

/// The group has 50 records to read on each of two partitions.
fn world_after_takeover() -> World {
    let mut world = World::new(2);
    for partition in 0..2 {
        world.write(partition, 100, HOUR);
        world.commit(partition as i32, 50);
    }
    world.poll();
    world.cluster.move_coordinator();
    world
}

#[test]
fn nothing_that_a_new_coordinator_has_yet_to_learn_is_taken_back() {
    let gaps: [fn(&mut World); 4] = [
        |world| world.cluster.groups.clear(),
        |world| world.group().commits.clear(),
        |world| world.group().commits.retain(|(_, partition), _| *partition == 0),
        |world| world.commit(1, 20),
    ];
    for forget in gaps {
        let mut world = world_after_takeover();
        forget(&mut world);
        let polls =
            [(); 4].map(|()| world.next_poll()).map(|group| (group.lag_records, group.unknown_partitions));
        assert_eq!(polls, [(Some(100), 0), (Some(100), 0), (None, 2), (None, 2)]);

        (0..2).for_each(|partition| world.commit(partition, 50));
        let group = world.next_poll();
        assert_eq!(
            (group.lag_records, group.rewinds_total, group.topics[0].consumed_records_total),
            (Some(100), 0, 0)
        );
    }
}

#[test]
fn a_group_without_commits_outlasts_a_takeover_with_its_members() {
    let mut world = World::new(1);
    world.join("a", "t", &[0]);
    world.poll();
    world.cluster.move_coordinator();
    world.cluster.groups.clear();
    assert_eq!(world.poll_for(POLL * 2).membership.unwrap().state, GroupState::Stable);
}

#[test]
fn a_new_coordinator_that_insists_for_a_minute_is_believed() {
    let mut world = world_after_takeover();
    world.commit(1, 20);
    assert_eq!(world.poll_for(MINUTE).rewinds_total, 0);
    let group = world.next_poll();
    assert_eq!((group.lag_records, group.rewinds_total), (Some(130), 1));

    world.cluster.move_coordinator();
    world.cluster.groups.clear();
    world.poll_for(MINUTE);
    world.advance(POLL);
    assert_eq!(world.poll().groups, []);
}

#[test]
fn a_new_coordinator_that_has_caught_up_is_believed_at_once_from_then_on() {
    let mut world = world_after_takeover();
    world.commit(1, 60);
    assert_eq!(world.next_poll().lag_records, Some(90));
    world.cluster.groups.clear();
    assert_eq!(world.poll().groups, []);
}

#[test]
fn commits_that_went_with_their_topic_cast_no_doubt() {
    let mut world = world_after_takeover();
    world.create_topic("t", 1);
    world.write(0, 10, MINUTE);
    world.group().commits.clear();
    world.commit(0, 3);
    assert_eq!(world.next_poll().lag_records, Some(7));
}

#[test]
fn a_coordinator_that_has_resigned_empties_no_group_and_deletes_none() {
    for has_commits in [false, true] {
        let mut world = World::new(1);
        world.join("a", "t", &[0]);
        if has_commits {
            world.commit(0, 0);
        }
        world.poll();
        world.cluster.coordinator.resigned = true;
        assert_eq!(world.next_poll().membership.unwrap().members.len(), 1);
        world.cluster.coordinator.resigned = false;
        world.cluster.move_coordinator();
        assert_eq!(world.next_poll().rebalances_total, 0);
    }
}

#[test]
fn a_group_without_commits_that_nobody_answers_for_goes_with_its_last_reading() {
    let mut world = World::new(1);
    world.join("a", "t", &[0]);
    world.poll();
    world.cluster.coordinator.resigned = true;
    world.poll_for(POLL * 2);
    world.advance(POLL);
    assert_eq!(world.poll().groups, []);
}

#[test]
fn the_same_coordinator_is_new_after_an_outage_and_so_is_each_successor() {
    let mut world = world_after_takeover();
    world.next_poll();
    world.commit(1, 20);
    for moves in [false, true] {
        world.cluster.coordinator.answers = false;
        world.poll_for(MINUTE * 2);
        world.cluster.coordinator.answers = true;
        if moves {
            world.cluster.move_coordinator();
        }
        assert_eq!(world.poll_for(POLL * 2).lag_records, None);
    }
    world.commit(1, 50);
    let group = world.next_poll();
    assert_eq!((group.lag_records, group.rewinds_total), (Some(100), 0));
}

#[test]
fn a_doubt_ends_although_another_broker_answers_every_time() {
    let mut world = world_after_takeover();
    world.commit(1, 20);
    let rewinds = [(); 5].map(|()| {
        world.cluster.move_coordinator();
        world.next_poll().rewinds_total
    });
    assert_eq!(rewinds, [0, 0, 0, 0, 1]);
}

#[test]
fn a_poll_that_overruns_is_no_outage() {
    let mut world = world_after_takeover();
    world.next_poll();
    world.advance(POLL * 10);
    world.cluster.groups.clear();
    assert_eq!(world.poll().groups, []);
}
