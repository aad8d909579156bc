//! Forward resets, the consumers that look like them, and the time of the last commit.

use std::time::Duration;

use plimsoll::model::*;

use super::world::*;

/// Writes 100 records, which a consumer reads at once.
fn consume(world: &mut World, with_epochs: bool) -> Group {
    world.write(0, 100, Duration::ZERO);
    let end = world.log(0).end;
    world.commit(0, end);
    world.group().has_leader_epochs = with_epochs;
    world.next_poll()
}

fn reset_to(world: &mut World, offset: i64) -> Group {
    world.commit(0, offset);
    world.group().has_leader_epochs = false;
    world.next_poll()
}

/// It ran for six minutes, stopped at offset 2,400, and has 1,000 records to read.
fn stopped_service(with_epochs: bool) -> World {
    let mut world = World::new(1);
    world.join("a", "t", &[0]);
    for _ in 0..24 {
        consume(&mut world, with_epochs);
    }
    world.group().members.clear();
    world.write(0, 1000, Duration::ZERO);
    world.next_poll();
    world
}

fn warned_of(group: &Group) -> Option<f64> {
    let mut problems = group.paging.problems.iter();
    problems.find(|problem| problem.reason == ProblemReason::Skipped).map(|problem| problem.value)
}

#[test]
fn a_reset_to_the_end_is_counted_once_and_reported_for_a_while() {
    for with_epochs in [true, false] {
        let mut world = stopped_service(with_epochs);
        assert_eq!(warned_of(&reset_to(&mut world, 3400)), Some(1000.0));
        world.join("b", "t", &[0]);
        assert_eq!(warned_of(&consume(&mut world, with_epochs)), Some(1000.0));
        let group = world.poll_for(MINUTE * 15);
        assert_eq!((group.offsets.skipped_records_total, warned_of(&group)), (1000, None));
    }
}

#[test]
fn with_epochs_a_short_reset_shows_even_after_a_restart_of_the_exporter() {
    let mut world = stopped_service(true);
    world.exporter.restart();
    assert_eq!(warned_of(&world.next_poll()), None);
    assert_eq!(reset_to(&mut world, 2401).offsets.skipped_records_total, 1);
}

#[test]
fn with_epochs_a_reset_shows_although_the_consumer_has_joined_again() {
    let mut world = stopped_service(true);
    world.join("b", "t", &[0]);
    assert_eq!(reset_to(&mut world, 3400).offsets.skipped_records_total, 1000);
}

#[test]
fn a_fast_catch_up_is_no_skip() {
    for with_epochs in [true, false] {
        let mut world = stopped_service(with_epochs);
        world.join("b", "t", &[0]);
        assert_eq!(consume(&mut world, with_epochs).offsets.skipped_records_total, 0);
    }
}

#[test]
fn a_crash_loop_that_no_poll_sees_is_no_skip() {
    let mut world = stopped_service(false);
    for offset in [2410, 2420, 3400] {
        world.poll_for(MINUTE);
        assert_eq!(reset_to(&mut world, offset).offsets.skipped_records_total, 0);
    }
}

#[test]
fn a_consumer_that_writes_epochs_only_as_it_closes_skips_nothing_when_it_starts() {
    let mut world = World::new(1);
    consume(&mut world, true);
    for _ in 0..3 {
        world.poll_for(MINUTE);
        world.join("a", "t", &[0]);
        consume(&mut world, false);
        world.group().members.clear();
        assert_eq!(consume(&mut world, true).offsets.skipped_records_total, 0);
    }
}

/// A poll catches one run in five, and the pauses go from none, as with manual assignment, to ten minutes.
#[test]
fn jobs_and_consumers_that_never_join_skip_nothing() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut world, with_epochs, joins) = (World::new(1), random.bool(), random.bool());
        let longest_pause = [0, 3, 40][seed as usize % 3];
        for _ in 0..30 {
            if joins && random.u8(..5) == 0 {
                world.join("a", "t", &[0]);
            }
            assert_eq!(consume(&mut world, with_epochs).offsets.skipped_records_total, 0, "seed {seed}");
            world.group().members.clear();
            if random.u8(..10) == 0 {
                world.exporter.restart();
            }
            for _ in 0..random.u8(..=longest_pause) {
                world.write(0, 10, Duration::ZERO);
                world.next_poll();
            }
        }
    }
}

#[test]
fn records_that_retention_had_deleted_are_lost_and_not_skipped() {
    let mut world = stopped_service(true);
    world.log(0).start = 3000;
    world.next_poll();
    let group = reset_to(&mut world, 3400);
    assert_eq!((group.lost_records_total, group.offsets.skipped_records_total), (600, 400));
}

#[test]
fn the_last_commit_is_unknown_until_one_moves() {
    let mut world = World::new(1);
    assert_eq!(consume(&mut world, true).offsets.still_for, None);
    assert_eq!(world.poll_for(MINUTE).offsets.still_for, None);
    assert_eq!(consume(&mut world, true).offsets.still_for, Some(Duration::ZERO));
    assert_eq!(world.poll_for(MINUTE).offsets.still_for, Some(MINUTE));
}
