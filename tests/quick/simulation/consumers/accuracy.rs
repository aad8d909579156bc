//! How often the status is right, over generated runs of every kind.

use std::fmt;

use plimsoll::model::Status;

use crate::scripts::run::{Event, Run};
use crate::scripts::scenarios::{HEALTHY, Scenario, UNHEALTHY};
use crate::scripts::time::MINUTE;

/// With 28 kinds, that makes 1,008 runs. `SIMULATED_RUNS` asks for another number of each.
const RUNS_OF_EACH: u64 = 36;

#[derive(Default)]
struct Score {
    runs: u32,
    flawless_runs: u32,
    polls: u32,
    wrong_polls: u32,
    /// Polls at any time, settled or not, that accuse the group.
    accusations: u32,
    first_mistake: Option<String>,
}

impl Score {
    fn add(&mut self, mut run: Run, seed: u64) {
        let wrong_before = self.wrong_polls;
        while let Some(group) = run.next_group() {
            let truth = run.settled_truth(&group.policy);
            let accused = matches!(group.status, Status::Growing | Status::Stalled | Status::Stopped);
            let wrong = truth.is_some_and(|truth| truth != group.status);
            self.polls += u32::from(truth.is_some());
            self.wrong_polls += u32::from(wrong);
            self.accusations += u32::from(accused);
            if wrong && self.first_mistake.is_none() {
                let (time, status) = (run.world.now(), group.status);
                self.first_mistake = Some(format!("seed {seed} at {time} s is {status:?}, not {truth:?}"));
            }
        }
        self.runs += 1;
        self.flawless_runs += u32::from(self.wrong_polls == wrong_before);
    }

    fn of(scenario: Scenario) -> Self {
        let runs = std::env::var("SIMULATED_RUNS").map_or(RUNS_OF_EACH, |runs| runs.parse().unwrap());
        let mut score = Self::default();
        (0..runs).for_each(|seed| score.add(scenario.generate(seed), seed));
        println!("{:20} {score}", scenario.name);
        score
    }

    fn share_right(&self) -> f64 {
        1.0 - f64::from(self.wrong_polls) / f64::from(self.polls)
    }
}

impl fmt::Display for Score {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { runs, flawless_runs, polls, wrong_polls, .. } = self;
        let (right, mistake) = (self.share_right() * 100.0, self.first_mistake.as_deref().unwrap_or(""));
        write!(
            formatter,
            "{right:6.2}% ({wrong_polls} of {polls} wrong), {flawless_runs}/{runs} flawless  {mistake}"
        )
    }
}

#[test]
fn a_healthy_group_is_ok_and_never_growing_stalled_or_stopped() {
    let scores: Vec<_> = HEALTHY.iter().map(|&scenario| (scenario.name, Score::of(scenario))).collect();
    for (name, score) in scores {
        assert_eq!((score.accusations, score.wrong_polls), (0, 0), "{name}: {score}");
    }
}

#[test]
fn a_group_in_trouble_has_the_right_status_in_99_polls_of_100() {
    let mut total = Score::default();
    for score in UNHEALTHY.iter().map(|&scenario| Score::of(scenario)).collect::<Vec<_>>() {
        assert!(score.share_right() >= 0.97, "one kind of run hides behind the others: {score}");
        total.runs += score.runs;
        total.flawless_runs += score.flawless_runs;
        total.polls += score.polls;
        total.wrong_polls += score.wrong_polls;
    }
    println!("{:20} {total}", "all in trouble");
    assert!(total.share_right() >= 0.99, "{total}");
}

fn statuses_after(mut run: Run, minutes: i64) -> Vec<Status> {
    let mut statuses = Vec::new();
    while let Some(group) = run.next_group() {
        statuses.extend((run.world.now() >= minutes * MINUTE).then_some(group.status));
    }
    statuses.dedup();
    statuses
}

#[test]
fn minute_commits_do_not_hide_a_slow_consumer_or_one_frozen_partition_of_twelve() {
    for (event, status) in [
        (Event::Capacity(0.8), Status::Growing),
        (Event::Capacity(1.5), Status::Ok),
        (Event::Freeze(7), Status::Stalled),
    ] {
        let mut run = Run::new("minute commits", 0, 12, 100.0 / 12.0, 100);
        run.consumer().commit_period = Some(60.0);
        run.at(0, [event]);
        assert_eq!(statuses_after(run, 6), [status]);
    }
}

#[test]
fn a_consumer_that_is_a_few_percent_too_slow_is_growing_within_six_windows() {
    for seed in 0..10 {
        let mut run = Scenario::named("steady").generate(seed);
        run.topic().load.jitter = 0.2;
        run.at(0, [Event::Capacity(0.95)]);
        assert_eq!(statuses_after(run, 30), [Status::Growing], "seed {seed}");
    }
}

#[test]
fn lag_that_jumps_and_holds_is_never_growing() {
    for seed in 0..20 {
        let mut run = Scenario::named("steady").generate(seed);
        run.topic().load.jitter = 0.2;
        run.at(6 * MINUTE, [Event::Capacity(1.0), Event::Inflow(10.0)]);
        run.at(7 * MINUTE, [Event::Inflow(1.0)]);
        assert!(!statuses_after(run, 0).contains(&Status::Growing), "seed {seed}");
    }
}
