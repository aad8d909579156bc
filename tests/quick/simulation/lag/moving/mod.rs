//! Ages on a cluster where all 20,000 commits move before every poll, far more than the read budget covers.

mod workload;

use std::ops::Range;
use std::time::Duration;

use plimsoll::model::{Group, ReadSettings, Settings};

use self::workload::*;
use crate::simulator::{BEGINNING, Cluster, Exporter, Kind, Topic};

#[derive(Debug)]
struct Poll {
    score: Score,
    fetched_bytes: usize,
    searches: usize,
}

fn play(delays: Range<i64>, polls: usize) -> Vec<Poll> {
    let workload = Workload::new(1, delays, polls);
    let (mut cluster, mut exporter) = (Cluster::new(1, 1), Exporter::new(Settings::default()));
    let names: Vec<&'static str> = (0..TOPICS).map(|topic| &*format!("topic-{topic}").leak()).collect();
    for name in &names {
        cluster.create(Topic::new(name, 0), PARTITIONS, 1);
    }
    let time = |millis: i64| BEGINNING + Duration::from_millis(millis as u64);
    let mut written = 0;
    let poll = |number| {
        let now = time_of(number);
        for (topic, partition) in partitions() {
            for batch in workload.batches(topic, partition, written..now) {
                let stamps = batch.iter().map(|&stamp| Some(time(stamp))).collect();
                let bytes = 61 + batch.len() * (RECORD_BYTES + 11);
                cluster.topics[topic].log(partition).append_sized(Kind::Plain, stamps, bytes as u32);
            }
        }
        written = now;
        for group in 0..GROUPS {
            let commits = &mut cluster.groups.entry(group.to_string()).or_default().commits;
            for (topic, offsets) in workload.commits(group, now) {
                commits.extend((0..).zip(offsets).map(|(at, offset)| ((names[topic], at), offset)));
            }
        }
        cluster.now = time(now + PAUSE);
        let groups = exporter.poll(&mut cluster).groups;
        let measure = |group: &Group| {
            let age = group.age.filter(|_| group.unknown_partitions == 0)?;
            let unread = |(&(topic, at), &offset): (&(&str, i32), &i64)| {
                cluster.topic(topic).partitions[at as usize].log().timestamp_at(offset)
            };
            let oldest = cluster.groups[&*group.name].commits.iter().filter_map(unread).min();
            let truth = oldest.map_or(0.0, |stamp| cluster.now.since(stamp).as_secs_f64());
            let (estimate, uncertainty) = (age.estimate.as_secs_f64(), age.uncertainty.as_secs_f64());
            Some(Measured { truth, estimate, uncertainty })
        };
        let requests = std::mem::take(&mut exporter.requests);
        let score = Score::of(groups.iter().filter_map(measure).collect());
        let poll = Poll { score, fetched_bytes: requests.fetched_bytes, searches: requests.searches };
        println!("Poll {}: {poll:.1?}", number + 1);
        poll
    };
    (0..polls).map(poll).collect()
}

fn bytes_earned_per_poll() -> usize {
    ReadSettings::default().bytes_per_second as usize * STEP as usize / 1000
}

#[test]
fn ages_are_accurate_from_the_first_poll_within_the_budget() {
    let (polls, limits) = (play(LAGGING, 12), ReadSettings::default());
    let (first, searches) = (&polls[0], limits.searches_per_poll as usize);
    assert!(first.score.accurate >= 95.0 && first.score.median_uncertainty < 40.0, "{first:?}");
    assert!(first.searches <= searches * 4 && polls[1..].iter().all(|poll| poll.searches <= searches));
    let mut fetched = 0;
    for (number, poll) in polls.iter().enumerate() {
        assert!(number < 2 || poll.score.accurate >= 99.0, "{poll:?}");
        assert!(poll.score.outside_uncertainty == 0 && poll.score.worst_error < 10.0, "{poll:?}");
        fetched += poll.fetched_bytes;
        // The last fetch may overdraw the budget by a batch.
        assert!(fetched <= limits.burst_bytes as usize + bytes_earned_per_poll() * number + 20_000);
    }
}

#[test]
fn groups_that_keep_up_cost_a_tenth_of_the_budget() {
    for poll in &play(HEALTHY, 8)[2..] {
        assert!(poll.fetched_bytes <= bytes_earned_per_poll() / 9 && poll.searches < 200, "{poll:?}");
        assert!(poll.score.outside_uncertainty == 0 && poll.score.worst_error < 5.0, "{poll:?}");
    }
}
