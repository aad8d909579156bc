//! The age of the first unread record, and the wait.

use std::time::Duration;

use plimsoll::model::*;

use super::world::*;
use crate::simulator::{Kind, Log};

const YEAR: Duration = Duration::from_secs(365 * 86_400);

#[test]
fn a_record_after_a_long_silence_is_young() {
    let mut world = World::new(1);
    world.write(0, 10, Duration::ZERO);
    world.commit(0, 10);
    assert_eq!(world.poll_for(MINUTE * 5).age, exact(Duration::ZERO));
    world.write(0, 1, Duration::ZERO);
    world.advance(Duration::from_secs(2));
    assert_eq!(world.poll_group().age, exact(Duration::from_secs(2)));
}

#[test]
fn a_record_behind_an_old_marker_has_its_own_age_and_wait() {
    let mut world = World::new(1);
    let now = world.now();
    world.log(0).append(Kind::Open, [Some(now); 10]);
    world.log(0).end_transaction(Kind::Committed, now);
    world.commit(0, 10);
    world.poll_for(HOUR);
    world.write(0, 1, Duration::ZERO);
    let group = world.next_poll();
    assert_eq!((group.lag_records, group.age, group.wait), (Some(2), exact(POLL), Some(POLL)));
}

#[test]
fn an_open_transaction_has_an_age_until_it_aborts() {
    let mut world = World::new(1);
    let opened = world.now() - MINUTE;
    world.write(0, 200, HOUR);
    world.log(0).append(Kind::Open, [Some(opened); 1463]);
    world.commit(0, 200);
    world.join("a", "t", &[0]);
    let snapshot = world.poll();
    assert_eq!(snapshot.topics[0].open_transaction_records, 1463);
    let group = &snapshot.groups[0];
    assert_eq!((group.lag_records, group.age, group.blocked_partitions), (Some(1463), exact(MINUTE), 1));
    assert_eq!(world.poll_for(MINUTE * 5).status, Status::Blocked);

    let now = world.now();
    world.log(0).end_transaction(Kind::Aborted, now);
    assert_eq!(world.next_poll().lag_records, Some(0));
}

#[test]
fn a_backfill_is_old_but_has_not_waited() {
    let mut world = World::new(1);
    world.commit(0, 0);
    world.poll();
    world.write(0, 100, YEAR);
    let group = world.next_poll();
    assert_eq!((group.age, group.wait), (exact(YEAR + POLL), Some(POLL)));
    assert_eq!(world.poll_for(HOUR).wait, Some(HOUR + POLL));

    world.exporter.restart();
    let group = world.poll_group();
    assert_eq!(group.wait, group.age.map(|age| age.estimate));
}

#[test]
fn a_backfill_into_a_new_topic_has_not_waited_either() {
    let mut world = World::new(1);
    world.poll();
    world.create_topic("new", 1);
    let stamp = world.now() - YEAR;
    world.topic("new").log(0).write(100, stamp);
    world.group().commits.insert(("new", 0), 0);
    assert_eq!(world.next_poll().wait, Some(POLL));
}

#[test]
fn a_clock_that_runs_ahead_cannot_hide_a_wait() {
    let mut world = World::new(1);
    let stamp = world.now() + HOUR;
    world.log(0).write(1, stamp);
    world.commit(0, 0);
    world.poll();
    let group = world.poll_for(MINUTE * 10);
    assert_eq!((group.age, group.wait), (exact(Duration::ZERO), Some(MINUTE * 10)));
}

#[test]
fn a_record_without_a_timestamp_has_no_age_but_waits() {
    for may_read in [true, false] {
        let mut world = World::new(1);
        world.exporter.access.may_read = may_read;
        world.log(0).append(Kind::Plain, [None; 5]);
        world.commit(0, 4);
        let group = world.poll_group();
        assert_eq!((group.lag_records, group.age, group.unknown_partitions), (Some(1), None, 1));
        let wait = world.poll_for(MINUTE * 10).wait.unwrap();
        assert!((MINUTE * 10..=MINUTE * 11 + POLL).contains(&wait), "{wait:?}");
    }
}

/// A log of uneven batches over some hours, with transactions and compaction gaps if `awkward`.
fn random_world(seed: u64, awkward: bool) -> World {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut world = World::new(1);
    let mut time = world.now() - HOUR * 24;
    for _ in 0..random.usize(1..60) {
        let mut tick = || {
            time = time + Duration::from_millis([0, 3, 2000, 90_000][random.usize(..4)]);
            Some(time)
        };
        let stamps: Vec<_> = (0..1 + seed % 12).map(|_| tick()).collect();
        let outcome = [Kind::Committed, Kind::Aborted].get(random.usize(..4)).filter(|_| awkward);
        let bytes = Log::usual_batch_bytes(stamps.len()) * [1, 1, 1, 200][random.usize(..4)];
        let (log, kind) = (world.log(0), if outcome.is_some() { Kind::Open } else { Kind::Plain });
        let base = log.end;
        log.append_sized(kind, stamps, bytes);
        if awkward {
            log.remove_records(base..log.end, || random.u8(..4) == 0);
        }
        if let Some(&outcome) = outcome {
            world.log(0).end_transaction(outcome, time);
        }
    }
    for group in 0..4 {
        let offset = random.i64(0..=world.log(0).end);
        world.cluster.groups.entry(group.to_string()).or_default().commits.insert(("t", 0), offset);
    }
    world
}

fn true_age(world: &World, group: &Group) -> Duration {
    let first = world.cluster.topic("t").partitions[0]
        .log()
        .first_unread(group.topics[0].partitions[0].commit().unwrap());
    first.map_or(Duration::ZERO, |record| world.now().since(record.timestamp.unwrap()))
}

#[test]
fn any_age_is_exact_on_the_first_poll() {
    for seed in 0..400 {
        let mut world = random_world(seed, true);
        for group in world.poll().groups {
            assert_eq!(group.age, exact(true_age(&world, &group)), "seed {seed}, group {}", group.name);
        }
    }
}

#[test]
fn searches_alone_close_in_on_any_age() {
    for seed in 0..400 {
        let mut world = random_world(seed, false);
        world.exporter.access.may_read = false;
        for poll in 0..4 {
            for group in world.poll().groups {
                let (age, truth) = (group.age.unwrap(), true_age(&world, &group));
                assert!(
                    age.estimate.abs_diff(truth) <= age.uncertainty,
                    "seed {seed}: {age:?} for {truth:?}"
                );
                assert!(poll < 3 || age.uncertainty <= truth / 20, "seed {seed}: {age:?} for {truth:?}");
            }
            world.advance(POLL);
        }
    }
}

#[test]
fn a_bounded_age_allows_for_compaction_gaps() {
    for seed in 0..400 {
        let mut world = random_world(seed, false);
        let mut random = fastrand::Rng::with_seed(seed);
        // The cleaner leaves the last batch alone, because it is in the active segment.
        let log = world.log(0);
        log.remove_records(0..log.end - 1, || !random.bool());
        world.topic("t").config.compacts = true;
        world.exporter.access.may_read = false;
        for group in world.poll().groups {
            let (age, truth) = (group.age.unwrap(), true_age(&world, &group));
            assert!(age.estimate.abs_diff(truth) <= age.uncertainty, "seed {seed}: {age:?} for {truth:?}");
        }
    }
}

#[test]
fn a_future_stamp_before_the_commit_does_not_make_a_searched_age_zero() {
    let mut world = World::new(1);
    let next_year = world.now() + YEAR;
    world.exporter.access.may_read = false;
    world.log(0).write(1, next_year);
    world.write(0, 100, HOUR * 6);
    world.commit(0, 50);
    let group = world.poll_group();
    assert_eq!((group.age, group.unknown_partitions), (None, 1));
}

#[test]
fn an_old_topic_that_comes_into_view_is_not_taken_for_a_new_one() {
    let mut world = World::new(1);
    world.poll();
    world.create_topic("hidden", 1);
    let stamp = world.now() - HOUR * 6;
    let log = world.topic("hidden").log(0);
    log.write(100, stamp);
    log.start = 10;
    world.group().commits.insert(("hidden", 0), 50);
    assert_eq!(world.next_poll().wait, Some(HOUR * 6 + POLL));
}

#[test]
fn a_future_stamp_at_the_commit_does_not_hide_the_wait_of_the_records_after_it() {
    for in_one_batch in [true, false] {
        let mut world = World::new(1);
        let (ahead, old) = (world.now() + MINUTE * 30, world.now() - MINUTE * 20);
        if in_one_batch {
            world.log(0).append(Kind::Plain, [ahead, old, old].map(Some));
        } else {
            world.log(0).write(1, ahead);
            world.log(0).write(9, old);
        }
        world.commit(0, 0);
        let group = world.poll_group();
        assert_eq!((group.wait, group.unknown_partitions), (Some(MINUTE * 20), 1));
        assert_eq!(group.topics[0].stamps.ahead, Some(MINUTE * 30));
    }
}

/// Writes a record a second. Each is stamped by one of the clocks, which are that many milliseconds off.
fn write_by_clocks(world: &mut World, seconds: u64, clocks: &[i64], random: &mut fastrand::Rng) {
    for _ in 0..seconds {
        world.advance(Duration::from_secs(1));
        let stamp = Timestamp::from_millis(world.now().as_millis() + random.choice(clocks).unwrap());
        world.log(0).write(1, stamp);
    }
}

#[test]
fn an_age_that_was_not_read_allows_for_clocks_that_differ_and_is_never_exact() {
    let spread = |most: i64| (-10..=10).map(|step| most * step / 10).collect();
    let sets: [Vec<i64>; 6] =
        [vec![0], vec![-5000, 5000], vec![-10_000, 0], spread(5000), vec![-30_000, 30_000], spread(120_000)];
    for (clocks, seed) in sets.iter().flat_map(|clocks| (0..8).map(move |seed| (clocks, seed))) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut world = World::new(1);
        world.exporter.settings.reads.bytes_per_second = 0;
        write_by_clocks(&mut world, 600, clocks, &mut random);
        for poll in 0..70 {
            let offset = world.log(0).end - random.i64(1..500);
            world.commit(0, offset);
            let group = world.poll_group();
            match group.age {
                Some(age) => {
                    let (truth, case) =
                        (true_age(&world, &group), format!("{clocks:?}, seed {seed}, poll {poll}"));
                    assert!(age.estimate.abs_diff(truth) <= age.uncertainty, "{case}: {age:?} for {truth:?}");
                    assert!(!age.uncertainty.is_zero(), "{case}");
                }
                // Only an earlier record that is stamped in the future leaves it without one.
                None => assert!(group.unknown_partitions == 1 && clocks.iter().any(|clock| *clock > 2000)),
            }
            write_by_clocks(&mut world, POLL.as_secs(), clocks, &mut random);
        }
    }
}
