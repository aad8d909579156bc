//! A group's rates, forecasts and counters, against what really happens in the run.

use std::time::Duration;

use plimsoll::model::{GroupKind, Status};

use crate::scripts::run::{Event, Run};
use crate::scripts::scenarios::Scenario;
use crate::scripts::time::{HOUR, MINUTE, ORIGIN, Seconds, duration};
use crate::scripts::world::RECORD_BYTES;

const SEEDS: u64 = 20;

/// How far off some estimates were, each as a share of the truth.
#[derive(Default)]
struct Errors(Vec<f64>);

impl Errors {
    fn add(&mut self, estimate: f64, truth: f64) {
        self.0.push((estimate / truth - 1.0).abs());
    }

    #[track_caller]
    fn assert_within(mut self, what: &str, mostly: f64, always: f64) {
        assert!(self.0.len() > 100, "only {} estimates of {what}", self.0.len());
        self.0.sort_by(f64::total_cmp);
        let [median, most, worst] = [50, 95, 100].map(|percent| self.0[(self.0.len() - 1) * percent / 100]);
        println!("{what}: off by {median:.3} at the median, {most:.3} at p95, {worst:.3} at worst");
        assert!(most <= mostly && worst <= always, "{what} is off by {most} at p95 and {worst} at worst");
    }
}

#[test]
fn inflow_consumption_and_lag_bytes_are_near_the_truth() {
    let [mut inflow, mut consumption, mut bytes] = [(); 3].map(|()| Errors::default());
    for seed in 0..SEEDS {
        let mut run = Scenario::named("too_slow").generate(seed);
        run.length = 25 * MINUTE;
        while let Some(group) = run.next_group() {
            if run.settled_truth(&group.policy) == Some(Status::Growing) {
                let (flow, partitions) = (group.flow.unwrap(), run.topic().partitions.len() as f64);
                inflow.add(flow.inflow, run.usual_inflow * partitions);
                consumption.add(flow.consumption, run.consumer().capacity * partitions);
                let unread: i64 = run.world.unread().map(|(offset, log)| log.end - offset).sum();
                bytes.add(group.lag_bytes.unwrap() as f64, unread as f64 * RECORD_BYTES as f64);
            }
        }
    }
    inflow.assert_within("inflow", 0.06, 0.12);
    consumption.assert_within("consumption", 0.06, 0.5);
    bytes.assert_within("lag in bytes", 0.02, 0.05);
}

#[test]
fn consumption_falls_to_zero_within_a_window_of_a_stop() {
    let mut run = Run::new("stop", 0, 1, 100.0, MINUTE);
    run.at(6 * MINUTE, [Event::Stop]);
    run.length = 11 * MINUTE + 40;
    let flow = std::iter::from_fn(|| run.next_group()).last().unwrap().flow.unwrap();
    assert_eq!((flow.inflow.round(), flow.consumption), (100.0, 0.0));
}

#[test]
fn the_time_to_catch_up_is_near_the_time_that_it_takes() {
    let mut errors = Errors::default();
    for seed in 0..SEEDS {
        let mut run = Scenario::named("catching_up").generate(seed);
        run.length = 4 * HOUR;
        let mut forecasts = Vec::new();
        loop {
            let group = run.next_group().expect("it catches up");
            assert_eq!(group.catch_up.is_some(), group.status == Status::CatchingUp);
            forecasts.extend(group.catch_up.map(|forecast| (run.world.now(), forecast)));
            let partitions = run.world.consumers[0].partitions.iter();
            if partitions
                .zip(run.world.cluster.topics[0].logs())
                .all(|(partition, log)| partition.position as i64 == log.end)
            {
                break;
            }
        }
        for (made, forecast) in forecasts {
            errors.add(forecast.as_secs_f64(), (run.world.now() - made) as f64);
        }
    }
    errors.assert_within("time to catch up", 0.3, 1.0);
}

/// Stops or slows the consumer, and compares each margin with when the record in question is deleted.
fn assert_margin_is_early(what: &str, limit: impl Fn(&mut Run)) {
    let mut spare = Vec::new();
    for seed in 0..SEEDS {
        let mut run = Scenario::named("steady").generate(seed);
        run.world.cluster.check_interval = duration(1);
        run.topic().load.jitter = 0.2;
        run.topic().config.segment_bytes = Some((run.usual_inflow * 30.0) as u64 * RECORD_BYTES);
        limit(&mut run);
        run.at(5 * MINUTE, [if seed % 2 == 0 { Event::Stop } else { Event::Capacity(0.2) }]);
        let mut promises: Vec<(Seconds, Vec<i64>)> = Vec::new();
        while let Some(group) = run.next_group() {
            let (now, topic) = (run.world.now(), &run.world.cluster.topics[0]);
            promises.retain(|(safe_until, commits)| {
                let deleted = commits
                    .iter()
                    .zip(topic.logs())
                    .filter_map(|(commit, log)| log.deletion_of(*commit))
                    .min();
                spare.extend(deleted.map(|at| at.as_seconds() as Seconds - ORIGIN - safe_until));
                deleted.is_none()
            });
            if let Some(margin) = group.retention_margin.filter(|_| now > 6 * MINUTE) {
                let commits =
                    run.world.consumers[0].partitions.iter().map(|partition| partition.commit.unwrap());
                promises.extend(
                    (margin > Duration::ZERO).then(|| (now + margin.as_secs() as Seconds, commits.collect())),
                );
            }
        }
    }
    spare.sort_unstable();
    assert!(spare.len() > 500, "{what}: only {} margins came due", spare.len());
    let (least, most) = (spare[0], spare[spare.len() - 1]);
    println!("margin {what}: {least} to {most} s early");
    assert!(least >= 0 && most <= 4 * MINUTE, "{what}: {least} to {most} s early");
}

#[test]
fn the_margin_by_time_ends_shortly_before_the_deletion() {
    assert_margin_is_early("by time", |run| run.topic().config.retention = Some(duration(15 * MINUTE)));
}

#[test]
fn the_margin_by_size_ends_shortly_before_the_deletion() {
    assert_margin_is_early("by size", |run| {
        run.topic().config.retention_bytes = Some((run.usual_inflow * 900.0) as u64 * RECORD_BYTES);
    });
}

#[test]
fn epochs_count_the_rebalances_that_polling_misses_on_the_classic_protocol() {
    for (kind, counted) in [(GroupKind::Consumer, 6), (GroupKind::Classic, 1)] {
        let mut run = Run::new("restarts", 0, 2, 10.0, MINUTE);
        run.consumer().kind = kind;
        run.length = 2 * MINUTE;
        // Three restarts between two polls, each a leaving and a joining.
        for time in [63, 66, 69] {
            run.at(time, [Event::Stop]);
            run.at(time + 1, [Event::Start]);
        }
        let last = std::iter::from_fn(|| run.next_group()).last().unwrap();
        assert_eq!((last.rebalances_total, last.rewinds_total), (counted, 0), "{kind:?}");
    }
}
