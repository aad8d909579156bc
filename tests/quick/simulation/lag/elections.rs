//! Elections that truncate a log, and those that do not.

use std::time::Duration;

use super::world::*;
use crate::simulator::Requests;

/// A log of 200 records that have been there for two hours.
fn old_log(commit: i64) -> World {
    let mut world = World::new(1);
    (0..20).for_each(|_| world.write(0, 10, Duration::ZERO));
    world.commit(0, commit);
    world.poll();
    world.poll_for(HOUR * 2);
    world
}

fn cut_and_regrow(world: &mut World) {
    world.partition(0).elect(100);
    (0..30).for_each(|_| world.write(0, 10, Duration::ZERO));
}

#[test]
fn a_log_that_is_cut_and_regrows_between_polls_has_its_new_records_ages() {
    for may_read in [true, false] {
        let mut world = old_log(150);
        world.exporter.access.may_read = may_read;
        cut_and_regrow(&mut world);
        let group = world.next_poll();
        let age = group.age.unwrap();
        assert!(age.estimate.abs_diff(POLL) <= age.uncertainty && age.uncertainty < MINUTE, "{age:?}");
        assert!(group.wait.unwrap() <= POLL, "{:?}", group.wait);
    }
}

#[test]
fn records_below_the_cut_keep_their_wait_until_the_commit_passes_it() {
    let mut world = old_log(50);
    cut_and_regrow(&mut world);
    assert_eq!(world.next_poll().wait, Some(HOUR * 2 + POLL));
    world.commit(0, 150);
    assert_eq!(world.next_poll().wait, Some(POLL * 2));
}

#[test]
fn the_record_is_read_again_if_the_leader_does_not_say_where_the_log_was_cut() {
    let mut world = old_log(150);
    world.cluster.gives_epoch_ends = false;
    cut_and_regrow(&mut world);
    assert_eq!(world.next_poll().age, exact(POLL));

    world.cluster.gives_epoch_ends = true;
    assert_eq!(world.next_poll().wait, Some(POLL * 2));
}

#[test]
fn a_clean_election_costs_no_read() {
    let mut world = old_log(150);
    world.exporter.requests = Requests::default();
    world.partition(0).elect(200);
    assert_eq!(world.next_poll().age, exact(HOUR * 2 + POLL));
    assert_eq!((world.exporter.requests.fetches, world.exporter.requests.searches), (0, 0));
}
