//! A new group works through a backlog, with all its partitions at once or one after another.

use std::time::Duration;

use plimsoll::model::*;

use super::world::*;

/// Each partition has this many old records, and gets one more each poll.
const BACKLOG: i64 = 1500;
/// What the group reads in a poll: a backlog takes it six minutes.
const PACE: i64 = 60;

#[derive(Clone, Copy, Debug)]
struct Habits {
    partitions: usize,
    joins: bool,
    /// Java's consumer commits every partition that it owns; librdkafka's only those that it has read from.
    commits_all: bool,
    polls_per_commit: usize,
    /// It moves on after this many records, as when it has used up one fetch.
    turn: i64,
    stuck: Option<usize>,
}

fn habits() -> impl Iterator<Item = Habits> {
    (0..32).map(|bits| Habits {
        partitions: if bits & 1 == 0 { 3 } else { 6 },
        joins: bits & 2 == 0,
        commits_all: bits & 4 == 0,
        polls_per_commit: if bits & 8 == 0 { 1 } else { 4 },
        turn: if bits & 16 == 0 { i64::MAX } else { 900 },
        stuck: None,
    })
}

/// The group at each poll, until ten minutes after it has first read all that it can.
fn bootstrap(habits: Habits, all_at_once: bool) -> Vec<Group> {
    let mut world = World::new(habits.partitions);
    let all = Vec::from_iter(0..habits.partitions);
    all.iter().for_each(|&partition| world.write(partition, BACKLOG as usize, HOUR));
    if habits.joins {
        world.join("a", "t", &Vec::from_iter(0..habits.partitions as i32));
    }
    let readable = Vec::from_iter(all.iter().copied().filter(|&partition| Some(partition) != habits.stuck));
    let (mut positions, mut current, mut in_turn) = (vec![0; habits.partitions], 0, 0);
    let (mut polls, mut polls_left) = (Vec::new(), 40);
    while polls_left > 0 {
        world.advance(POLL);
        all.iter().for_each(|&partition| world.write(partition, 1, Duration::ZERO));
        for _ in 0..PACE {
            let has_unread = |place: &usize| {
                positions[readable[*place]] < world.cluster.topic("t").partitions[readable[*place]].log().end
            };
            if all_at_once || in_turn >= habits.turn || !has_unread(&current) {
                let mut others = (1..=readable.len()).map(|step| (current + step) % readable.len());
                let Some(next) = others.find(has_unread) else {
                    polls_left -= 1;
                    break;
                };
                (current, in_turn) = (next, 0);
            }
            positions[readable[current]] += 1;
            in_turn += 1;
        }
        if polls.len() % habits.polls_per_commit == 0 {
            let committed =
                (0..).zip(&positions).filter(|(_, position)| habits.commits_all || **position > 0);
            committed.for_each(|(partition, &position)| world.commit(partition, position));
        }
        polls.push(world.poll_group());
    }
    polls
}

/// The statuses in order, once two commits have shown a trend.
fn statuses(polls: &[Group], habits: Habits) -> Vec<Status> {
    let mut statuses =
        Vec::from_iter(polls[2 * habits.polls_per_commit + 1..].iter().map(|group| group.status));
    statuses.dedup();
    statuses
}

#[test]
fn a_group_that_reads_its_backlog_one_partition_at_a_time_is_catching_up() {
    for habits in habits() {
        assert_eq!(
            statuses(&bootstrap(habits, false), habits),
            [Status::CatchingUp, Status::Ok],
            "{habits:?}"
        );
    }
}

#[test]
fn a_partition_that_never_gets_its_turn_is_stalled_once_the_others_are_read() {
    for habits in habits().filter(|habits| habits.joins || habits.commits_all) {
        let habits = Habits { stuck: Some(1), ..habits };
        let polls = bootstrap(habits, false);
        // The last five minutes.
        for group in &polls[polls.len() - 20..] {
            let worst = group.worst.as_ref().unwrap().partition;
            assert_eq!((group.status, worst), (Status::Stalled, 1), "{habits:?}");
        }
    }
}

#[test]
fn a_partition_that_stands_still_while_all_the_others_catch_up_is_stalled_after_one_window() {
    for habits in habits().filter(|habits| habits.joins || habits.commits_all) {
        let habits = Habits { stuck: Some(1), ..habits };
        for group in &bootstrap(habits, true)[22..] {
            let worst = group.worst.as_ref().unwrap().partition;
            assert_eq!((group.status, worst), (Status::Stalled, 1), "{habits:?}");
        }
    }
}

#[test]
fn a_member_that_hangs_is_stalled_although_another_is_reading_a_backlog() {
    let mut world = World::new(2);
    for partition in 0..2 {
        world.write(partition, 5000, HOUR);
        world.commit(partition as i32, 0);
        world.join(&partition.to_string(), "t", &[partition as i32]);
    }
    for poll in 0..24 {
        world.commit(0, poll * PACE);
        world.next_poll();
    }
    let group = world.poll_group();
    assert_eq!((group.status, group.worst.unwrap().partition), (Status::Stalled, 1));
}
