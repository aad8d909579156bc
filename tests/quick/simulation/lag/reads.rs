//! What ages cost the brokers.

use std::time::Duration;

use plimsoll::model::*;

use super::world::*;

#[test]
fn reads_are_batched_and_an_unmoved_commit_is_not_read_again() {
    let mut world = World::new(500);
    for partition in 0..500 {
        (0..4).for_each(|batch| world.write(partition, 10, HOUR * (4 - batch)));
        for group in 0..10 {
            world
                .cluster
                .groups
                .entry(group.to_string())
                .or_default()
                .commits
                .insert(("t", partition as i32), group * 4);
        }
    }
    let snapshot = world.poll();
    assert!(snapshot.groups.iter().all(|group| group.age.unwrap().uncertainty.is_zero()));
    assert!(world.exporter.requests.fetches <= 8, "{} requests", world.exporter.requests.fetches);

    world.exporter.requests.fetches = 0;
    for _ in 0..30 {
        world.advance(POLL);
        world.poll();
    }
    // Each log is searched once, for the age of its oldest record. The groups have no members, so the last record
    // that each has read is fetched once, in batches too.
    assert_eq!((world.exporter.requests.fetches, world.exporter.requests.searches), (1, 500));
}

/// Twenty partitions get a batch every five seconds, and a group follows two minutes behind.
fn follow_busy_topic(
    world: &mut World,
    batch_bytes: u32,
    stamped_ago: Duration,
    mut check: impl FnMut(u32, &Group, Duration),
) {
    for poll in 0..120 {
        for _ in 0..3 {
            world.advance(POLL / 3);
            let stamp = world.now() - stamped_ago;
            (0..20).for_each(|partition| world.log(partition).write_sized(10, stamp, batch_bytes));
        }
        let offset = (world.log(0).end - 245).max(0);
        (0..20).for_each(|partition| world.commit(partition, offset));
        let truth = world.now().since(world.log(0).first_unread(offset).unwrap().timestamp.unwrap());
        check(poll, &world.poll_group(), truth);
    }
}

#[test]
fn the_budget_holds_and_what_it_does_not_reach_is_bounded() {
    for (batch_bytes, may_read) in [(16 << 10, true), (1_000_000, true), (16 << 10, false)] {
        let mut world = World::new(20);
        world.exporter.access.may_read = may_read;
        world.exporter.settings.reads = ReadSettings {
            bytes_per_second: 4096,
            burst_bytes: 100_000,
            searches_per_poll: 8,
            remote: false,
        };
        follow_busy_topic(&mut world, batch_bytes, Duration::ZERO, |poll, group, truth| {
            if poll >= 10 {
                let age = group.age.unwrap();
                assert_eq!(group.unknown_partitions, 0);
                // Without a fetched record, nothing shows that no producer's clock is behind.
                let widest = if may_read { POLL } else { POLL + Duration::from_secs(10) };
                assert!(
                    age.estimate.abs_diff(truth) <= age.uncertainty && age.uncertainty <= widest,
                    "{age:?} for {truth:?}"
                );
            }
        });
        let allowed = 100_000 + 4096 * 15 * 120 + batch_bytes as usize;
        assert!(
            world.exporter.requests.fetched_bytes <= allowed,
            "{} of {allowed} bytes",
            world.exporter.requests.fetched_bytes
        );
        assert!(world.exporter.requests.searches <= 8 * 120);
    }
}

#[test]
fn arrival_times_do_not_stand_in_for_timestamps_that_disagree() {
    let mut world = World::new(20);
    world.exporter.access.may_read = false;
    follow_busy_topic(&mut world, 1000, HOUR * 6, |poll, group, truth| {
        let age = group.age.unwrap();
        assert!(age.estimate.abs_diff(truth) <= age.uncertainty, "poll {poll}: {age:?} for {truth:?}");
        assert!(poll < 10 || group.wait.unwrap() <= MINUTE * 3, "poll {poll}: {:?}", group.wait);
    });
}

/// A group that has read nothing of 150 partitions, each with two hours of batches.
fn backlog_behind_slow_link(batch_bytes: u32, link_bytes: usize) -> World {
    let mut world = World::new(150);
    world.exporter.access.link_bytes = link_bytes;
    for partition in 0..150 {
        for batch in 0..8 {
            let stamp = world.now() - HOUR * 2 + MINUTE * 15 * batch;
            world.log(partition).write_sized(10, stamp, batch_bytes);
        }
        world.commit(partition as i32, 0);
    }
    world
}

#[test]
fn a_fetch_that_times_out_gives_way_to_searches_and_then_to_smaller_fetches() {
    let mut world = backlog_behind_slow_link(16_000, 1_500_000);
    let group = world.poll_group();
    assert_eq!((group.wait, group.retention_margin), (Some(HOUR * 2), Some(HOUR * 166)));

    assert_eq!(world.next_poll().age, exact(HOUR * 2 + POLL));
    assert_eq!(world.exporter.requests.lost_fetches, 1);
}

#[test]
fn a_link_that_cannot_carry_one_batch_is_seldom_asked_to() {
    let mut world = backlog_behind_slow_link(900_000, 500_000);
    world.poll();
    assert_eq!(world.poll_for(HOUR).wait, Some(HOUR * 3));
    assert!(
        world.exporter.requests.lost_fetches <= 20,
        "{} in 240 polls",
        world.exporter.requests.lost_fetches
    );

    world.exporter.access.link_bytes = usize::MAX;
    assert_eq!(world.poll_for(HOUR).age, exact(HOUR * 4));
}

#[test]
fn the_bytes_of_a_fetch_that_times_out_count_against_the_budget() {
    let mut world = backlog_behind_slow_link(16_000, 1000);
    world.exporter.settings.reads =
        ReadSettings { bytes_per_second: 10, burst_bytes: 500_000, ..ReadSettings::default() };
    world.poll_for(MINUTE * 10);
    assert!(
        world.exporter.requests.fetched_bytes <= 530_000,
        "{} bytes",
        world.exporter.requests.fetched_bytes
    );
}

fn tiered_world() -> World {
    let mut world = World::new(1);
    (0..10).for_each(|batch| world.write(0, 10, HOUR * (10 - batch)));
    world.topic("t").config.tiered =
        Some(LocalRetention { retention: Some(HOUR * 2), retention_bytes: None });
    world.log(0).local_start = 80;
    world.commit(0, 5);
    world
}

#[test]
fn nothing_is_read_from_tiered_storage_but_the_wait_has_a_floor() {
    let mut world = tiered_world();
    let group = world.poll_group();
    assert_eq!((group.age, group.unknown_partitions, group.wait), (None, 1, Some(HOUR * 2)));
    world.poll_for(MINUTE * 10);
    assert_eq!(world.exporter.requests.lowest_offset_read, Some(80));
}

#[test]
fn tiered_storage_is_read_if_the_user_allows_it() {
    let mut world = tiered_world();
    world.exporter.settings.reads.remote = true;
    assert_eq!(world.poll_group().age, exact(HOUR * 10));
}

#[test]
fn a_topic_without_lag_is_sampled_once_until_it_grows() {
    let mut world = World::new(2);
    world.write(1, 10, MINUTE);
    world.commit(1, 10);
    world.join("a", "t", &[1]);
    let expected = BatchSummary {
        codec: Codec::Lz4,
        compression_ratio: 3.0,
        p95_record_bytes: 300,
        largest_batch_bytes: 1061,
    };
    assert_eq!(world.poll().topics[0].batches, Some(expected));
    world.poll_for(HOUR);
    assert_eq!(world.exporter.requests.fetches, 1);
}

#[test]
fn every_idle_topic_is_sampled_however_large_its_batches() {
    let mut world = World::new(1);
    let now = world.now();
    for name in ["a", "b", "t"] {
        world.create_topic(name, 1);
        world.topic(name).log(0).write_sized(10, now, 900_000);
    }
    let snapshot = (0..4).map(|_| world.poll()).last().unwrap();
    assert!(snapshot.topics.iter().all(|topic| topic.batches.unwrap().largest_batch_bytes == 900_000));
}

#[test]
fn a_sidecar_reads_no_records_and_nothing_of_other_brokers_partitions() {
    for broker in [0, 1] {
        let mut world = World::new(1);
        world.exporter.settings.sidecar_of = Some(broker);
        world.write(0, 10, MINUTE);
        world.poll();
        assert_eq!(world.exporter.requests.fetches, 0);
        assert_eq!(world.exporter.requests.offsets > 0, broker == 0);
    }
}
