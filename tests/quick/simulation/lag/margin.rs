//! The retention margin, in logs whose stamps or record sizes are uneven.

use std::time::Duration;

use plimsoll::model::*;

use super::world::*;
use crate::simulator::{Kind, SECOND};

const WEEK: Duration = Duration::from_secs(7 * 86_400);

fn in_seconds(stamp: Timestamp) -> Timestamp {
    Timestamp::from_millis(stamp.as_millis() / 1000)
}

/// Writes ten records a second, of which the last nine are stamped in seconds.
fn write_mixed_stamps(world: &mut World, seconds: u64, batch: usize) {
    for _ in 0..seconds {
        world.advance(SECOND);
        let mut stamps = [Some(in_seconds(world.now())); 10];
        stamps[0] = Some(world.now());
        for stamps in stamps.chunks(batch) {
            world.log(0).append(Kind::Plain, stamps.iter().copied());
        }
    }
}

#[test]
fn old_stamps_among_fresh_ones_do_not_use_up_the_margin() {
    for (batch, lag, may_read) in [(10, 15, true), (1, 15, true), (1, 3, true), (3, 1, true), (1, 15, false)]
    {
        let mut world = World::new(1);
        world.exporter.access.may_read = may_read;
        write_mixed_stamps(&mut world, 60, batch);
        for poll in 0..40 {
            let offset = world.log(0).end - lag;
            world.commit(0, offset);
            let snapshot = world.poll();
            let margin = snapshot.groups[0].retention_margin.unwrap();
            assert!((WEEK - HOUR..=WEEK).contains(&margin), "batches of {batch}, poll {poll}: {margin:?}");
            assert!(snapshot.groups[0].topics[0].stamps.retention_age.unwrap() < HOUR);
            assert!(!may_read || snapshot.topics[0].stamps.unwrap().backwards > WEEK);
            write_mixed_stamps(&mut world, POLL.as_secs(), batch);
        }
    }
}

#[test]
fn a_fresh_stamp_keeps_only_the_records_after_it_and_only_while_it_is_there() {
    let mut world = World::new(1);
    let old = in_seconds(world.now());
    world.log(0).write(10, old);
    world.write(0, 1, HOUR);
    world.log(0).write(10, old);
    world.commit(0, 5);
    assert_eq!(world.poll_group().retention_margin, Some(Duration::ZERO));

    world.commit(0, 15);
    assert_eq!(world.next_poll().retention_margin, Some(WEEK - HOUR - POLL));

    world.log(0).start = 11;
    assert_eq!(world.next_poll().retention_margin, Some(Duration::ZERO));
}

#[test]
fn an_old_record_among_old_ones_is_checked_with_one_search() {
    let mut world = World::new(1);
    (0..10).for_each(|batch| world.write(0, 10, WEEK - HOUR * (1 + batch)));
    world.commit(0, 50);
    world.join("a", "t", &[0]);
    assert_eq!(world.poll_group().retention_margin, Some(HOUR * 6));
    world.poll_for(MINUTE * 10);
    // The other is for the age of the log's oldest record.
    assert_eq!(world.exporter.requests.searches, 2);
}

#[test]
fn a_fresh_stamp_that_the_size_limit_is_about_to_delete_keeps_nothing() {
    let mut world = World::new(1);
    world.exporter.access.reads_log_dirs = true;
    world.topic("t").config.retention_bytes = Some(3 << 20);
    world.write(0, 1, Duration::ZERO);
    let old = world.now() - WEEK * 2;
    (0..50).for_each(|_| world.log(0).write_sized(100, old, 100_000));
    world.commit(0, 4001);
    assert_eq!(world.poll_group().retention_margin, Some(Duration::ZERO));
}

#[test]
fn old_stamps_among_fresh_ones_leave_most_of_the_margin_by_size() {
    let mut world = World::new(1);
    world.exporter.access.reads_log_dirs = true;
    // Ten minutes of records.
    let limit = 600 * 10 * 161;
    world.topic("t").config.retention_bytes = Some(limit);
    write_mixed_stamps(&mut world, 600, 1);
    for poll in 0..20 {
        let now = world.now();
        world.log(0).trim_to(limit, now);
        let offset = world.log(0).end - 15;
        world.commit(0, offset);
        let margin = world.poll_group().retention_margin.unwrap();
        assert!(margin > MINUTE * 7 && (poll == 0 || margin < MINUTE * 10), "poll {poll}: {margin:?}");
        write_mixed_stamps(&mut world, POLL.as_secs(), 1);
    }
}

/// Half a megabyte a second into a log that keeps 30 MiB, with a poll each second. The group stops when the records
/// become `factor` times as large. Returns by how much each margin ended before the deletion, in seconds.
fn seconds_early(factor: f64, checks_every: i64, may_read: bool, restart_at: Option<i64>) -> Vec<i64> {
    const LIMIT: u64 = 30 << 20;
    let mut world = World::new(1);
    world.exporter.access.reads_log_dirs = true;
    world.exporter.access.may_read = may_read;
    world.exporter.settings.poll_interval = SECOND;
    world.topic("t").config.retention_bytes = Some(LIMIT);
    let (mut commit, mut promises) = (0, Vec::new());
    for second in -90.. {
        world.advance(SECOND);
        let (records, now) = (if second < 0 { 500 } else { (500.0 / factor) as usize }, world.now());
        world.log(0).write_sized(records, now, 500_000);
        if second < 0 {
            commit = world.log(0).end;
        }
        world.commit(0, commit);
        if second % checks_every == 0 {
            world.log(0).trim_to(LIMIT, now);
        }
        if world.log(0).start > commit {
            return promises.into_iter().map(|promised| second - promised).collect();
        }
        if restart_at == Some(second) {
            world.exporter.restart();
        }
        // One poll cannot give a rate.
        let margin = world.poll_group().retention_margin.filter(|_| restart_at != Some(second));
        promises.extend(margin.map(|margin| second + margin.as_secs() as i64));
    }
    unreachable!()
}

#[test]
fn the_margin_by_size_is_never_late_when_the_unread_records_are_larger() {
    let watchers = [(true, None), (false, None), (true, Some(30))];
    for (factor, checks_every) in [1.0, 3.0, 100.0].into_iter().flat_map(|factor| [(factor, 1), (factor, 13)])
    {
        for (may_read, restart_at) in watchers {
            let early = seconds_early(factor, checks_every, may_read, restart_at);
            let case =
                format!("×{factor}, checks every {checks_every} s, {may_read}, {restart_at:?}: {early:?}");
            assert!(early.len() > 55 && early.iter().all(|seconds| *seconds >= 0), "{case}");
            assert!(restart_at.is_some() || early[12..].iter().all(|seconds| *seconds < 30), "{case}");
        }
    }
}
