//! When a group runs: all the time, as a service does, or at a steady interval, as a scheduled job does.
//!
//! A group is active in a poll if it has members or a commit has moved. A run is a series of such polls with
//! no pause longer than the trend window.

use std::time::Duration;

use crate::model::{Context, Group, Settings, Timestamp};

/// Two intervals between runs are steady if the longer is at most this many times the shorter.
const STEADY: f64 = 1.25;

/// How long a run must last to show a service: ten minutes, or two trend windows if those are shorter.
pub(super) fn time_to_prove(settings: &Settings) -> Duration {
    (settings.trend_window * 2).min(Duration::from_secs(600))
}

#[derive(Clone, Copy)]
struct Run {
    since: Timestamp,
    last_active: Timestamp,
    /// How long the group was seen to pause before it. Taken once the run has committed something.
    pause_before: Option<Duration>,
}

#[derive(Default)]
pub(super) struct Activity {
    run: Option<Run>,
    /// The first and the last poll in which the group could be seen.
    watched: Option<(Timestamp, Timestamp)>,
    /// Whether it has been seen to pause for a window since its last run.
    pub is_paused: bool,
    pub ever_had_members: bool,
    pub first_active: Option<Timestamp>,
    pub is_service: bool,
    last_start: Option<Timestamp>,
    last_interval: Option<Duration>,
    pub period: Option<Duration>,
}

impl Activity {
    pub fn observe(&mut self, group: &Group, has_members: bool, has_moved: bool, context: &Context) {
        let (now, to_prove) = (context.now, time_to_prove(context.settings));
        // The longest pause within a run. It must hold two polls, or no run would outlast one.
        let window = group.policy.trend_window.max(context.settings.poll_interval * 2);
        let (first_seen, last_seen) = self.watched.unwrap_or((now, now));
        self.watched = Some((first_seen, now));
        self.ever_had_members |= has_members;
        let pause = now.since(self.last_active().unwrap_or(first_seen));
        if !has_members && !has_moved {
            // A consumer that never joins is seen only by its commits, and it makes none while its topic is quiet.
            let may_be_waiting =
                !self.ever_had_members && self.run.is_some() && group.wait.unwrap_or_default() < window / 3;
            self.is_paused |= pause > window && !may_be_waiting;
            return;
        }
        self.first_active.get_or_insert(now);
        let was_paused = std::mem::take(&mut self.is_paused);
        let goes_on = !was_paused && now.since(last_seen) <= window;
        let new = Run { since: now, last_active: now, pause_before: was_paused.then_some(pause) };
        let mut run = self.run.filter(|_| goes_on).map_or(new, |run| Run { last_active: now, ..run });
        // Runs without a commit do not count, or a crash loop would pass for a schedule.
        if let Some(pause) = run.pause_before.take_if(|_| has_moved) {
            self.record_start(run.since, pause);
        }
        let length = now.since(run.since);
        self.is_service |= length >= to_prove;
        if length >= to_prove && self.period.is_some_and(|period| length > period) {
            (self.period, self.last_interval) = (None, None);
        }
        self.run = Some(run);
    }

    fn record_start(&mut self, start: Timestamp, pause: Duration) {
        let interval = self.last_start.replace(start).map(|last| start.since(last));
        // A service that is stopped for maintenance every night comes back at a steady interval too.
        let interval = interval.filter(|&interval| pause * 2 >= interval);
        if let Some((now, before)) = interval.zip(self.last_interval)
            && now.max(before) <= now.min(before).mul_f64(STEADY)
        {
            self.period = Some(now.max(before));
        }
        self.last_interval = interval;
    }

    pub fn last_active(&self) -> Option<Timestamp> {
        self.run.map(|run| run.last_active)
    }

    /// How long the present run has lasted. `None` between runs.
    pub fn running_for(&self) -> Option<Duration> {
        self.run.filter(|_| !self.is_paused).map(|run| run.last_active.since(run.since))
    }
}
