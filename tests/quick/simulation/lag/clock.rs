//! An exporter whose clock is wrong at its start, and is then corrected.

use std::time::Duration;

use plimsoll::model::*;

use super::world::*;

/// Each world, with and without the Read right, and the correction that its clock needs.
fn wrong_clocks() -> impl Iterator<Item = (World, ClockOffset)> {
    [(1800, true), (1800, false), (-1800, true), (-1800, false)].into_iter().map(|(seconds, may_read)| {
        let mut world = World::new(1);
        world.exporter.access.may_read = may_read;
        (world, ClockOffset::new(Timestamp::from_millis(seconds * 1000), Timestamp::EPOCH))
    })
}

fn write_with_true_stamp(world: &mut World, correction: ClockOffset, ago: Duration) {
    let stamp = correction.to_wall(world.now()) - ago;
    world.log(0).write(10, stamp);
}

#[test]
fn a_dead_groups_figures_are_right_in_the_poll_after_a_correction() {
    for (mut world, correction) in wrong_clocks() {
        write_with_true_stamp(&mut world, correction, MINUTE);
        world.commit(0, 0);
        world.poll_for(MINUTE);

        world.exporter.access.clock_offset = correction;
        world.advance(POLL);
        let snapshot = world.poll();

        let (group, age) = (&snapshot.groups[0], MINUTE * 2 + POLL);
        assert_eq!((group.wait, group.age.unwrap().estimate), (Some(age), age), "{correction:?}");
        assert_eq!(group.retention_margin, Some(HOUR * 168 - age));
        assert_eq!(snapshot.topics[0].storage.oldest_record_age, Some(age));
        assert_eq!(snapshot.taken_at, correction.to_wall(world.now()));
        assert_eq!(snapshot.monotonic_time(), world.now());
    }
}

#[test]
fn a_record_that_arrived_under_watch_keeps_its_wait_through_a_correction() {
    for (mut world, correction) in wrong_clocks() {
        world.commit(0, 0);
        world.poll();
        write_with_true_stamp(&mut world, correction, Duration::ZERO);
        let before = world.poll_for(MINUTE).wait.unwrap();
        assert!((MINUTE - POLL..=MINUTE).contains(&before), "{before:?}");

        world.exporter.access.clock_offset = correction;

        assert_eq!(world.next_poll().wait, Some(MINUTE + POLL), "{correction:?}");
    }
}
