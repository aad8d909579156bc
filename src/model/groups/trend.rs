//! A group's totals over the trend window: its rates, and whether its lag is falling.

use std::collections::VecDeque;
use std::time::Duration;

use crate::model::{Flow, Timestamp};

/// However many polls a window holds, it keeps about this many samples.
const MOST_SAMPLES: u32 = 24;
/// In poll intervals of inflow. One commit period that drifts against the polls can tilt a line by 1.5.
const LEAST_FALL: f64 = 2.0;

#[derive(Default)]
pub(super) struct Trend {
    /// Oldest first. The first is the newest that is a whole window old, once there is one.
    samples: VecDeque<Sample>,
}

/// One poll's totals over the topics that the group has not left.
pub(super) struct Totals {
    /// `None` if it is incomplete.
    pub lag: Option<u64>,
    /// The part of the lag that was there before, but could not be seen until a first commit.
    pub revealed_lag: u64,
    pub has_first_commit: bool,
    pub produced: u64,
    pub consumed: u64,
    pub rebalancing: bool,
}

/// One or more polls. Its counts cover the time since the previous sample's end.
#[derive(Clone, Copy)]
struct Sample {
    ended: Timestamp,
    /// Infinite if no poll had a complete figure.
    lowest_lag: f32,
    produced: f32,
    consumed: f32,
    polls: u16,
    rebalancing_polls: u16,
    has_commit: bool,
}

impl Trend {
    pub fn record(&mut self, totals: &Totals, window: Duration, now: Timestamp) {
        let mut sample = Sample {
            ended: now,
            lowest_lag: totals.lag.map_or(f32::INFINITY, |lag| lag as f32),
            produced: totals.produced as f32,
            consumed: totals.consumed as f32,
            polls: 1,
            rebalancing_polls: totals.rebalancing.into(),
            has_commit: totals.consumed > 0 || totals.has_first_commit,
        };
        if totals.revealed_lag > 0 {
            self.samples.iter_mut().for_each(|earlier| earlier.lowest_lag += totals.revealed_lag as f32);
        }
        let mut newest = self.samples.iter().rev();
        if let (Some(&last), Some(before)) = (newest.next(), newest.next())
            && last.ended.since(before.ended) < window / MOST_SAMPLES
        {
            self.samples.pop_back();
            sample.lowest_lag = sample.lowest_lag.min(last.lowest_lag);
            sample.produced += last.produced;
            sample.consumed += last.consumed;
            sample.has_commit |= last.has_commit;
            sample.polls = last.polls.saturating_add(1);
            sample.rebalancing_polls = sample.rebalancing_polls.saturating_add(last.rebalancing_polls);
        }
        while self.samples.get(1).is_some_and(|second| now.since(second.ended) >= window) {
            self.samples.pop_front();
        }
        if self.samples.len() == self.samples.capacity() {
            self.samples.reserve_exact(4);
        }
        self.samples.push_back(sample);
    }

    fn span(&self) -> Duration {
        let ends = self.samples.front().zip(self.samples.back());
        ends.map_or(Duration::ZERO, |(first, last)| last.ended.since(first.ended))
    }

    pub fn covers(&self, window: Duration) -> bool {
        self.span() >= window
    }

    /// Half of a whole window's polls, so that one glimpse after a restart does not decide.
    pub fn was_mostly_rebalancing(&self, window: Duration) -> bool {
        let count = |of: fn(&Sample) -> u16| {
            self.samples.iter().skip(1).map(|sample| f64::from(of(sample))).sum::<f64>()
        };
        let (polls, rebalancing) = (count(|sample| sample.polls), count(|sample| sample.rebalancing_polls));
        let covered = (self.span().as_secs_f64() / window.as_secs_f64()).min(1.0);
        rebalancing > 0.0 && rebalancing * covered * 2.0 >= polls
    }

    pub fn flow(&self) -> Option<Flow> {
        let newest = self.samples.len().checked_sub(1)?;
        let (from, to) = self.whole_commit_periods().unwrap_or((0, newest));
        Some(Flow {
            inflow: self.rate(0, newest, |sample| sample.produced)?,
            consumption: self.rate(from, to, |sample| sample.consumed)?,
        })
    }

    /// Per second, from the end of one sample to the end of another.
    fn rate(&self, from: usize, to: usize, of: fn(&Sample) -> f32) -> Option<f64> {
        let seconds = self.samples[to].ended.since(self.samples[from].ended).as_secs_f64();
        let count: f64 = self.samples.range(from..=to).skip(1).map(|sample| f64::from(of(sample))).sum();
        (seconds > 0.0).then(|| count / seconds)
    }

    /// The first and last samples with a commit, if commits come at a pace that explains the rest of the
    /// window. Consumption shows only at commits, and a window holds now one more of them, now one fewer.
    fn whole_commit_periods(&self) -> Option<(usize, usize)> {
        let newest = self.samples.len().checked_sub(1)?;
        let mut commits = (0..=newest).filter(|&place| self.samples[place].consumed > 0.0);
        let first = commits.next()?;
        let (periods, last) = (1..).zip(commits).last()?;
        let period = (last - first).div_ceil(periods);
        (first <= period && newest - last <= period).then_some((first, last))
    }

    /// How long until the lag is gone, by a straight line through its values just after commits. `None`
    /// unless that line falls by more than late sightings could explain.
    pub fn time_to_drain(&self, poll_interval: Duration) -> Option<Duration> {
        let now = self.samples.back()?.ended;
        let lows = (self.samples.iter())
            .filter(|sample| sample.has_commit && sample.lowest_lag.is_finite())
            .map(|sample| (now.since(sample.ended).as_secs_f64(), f64::from(sample.lowest_lag)));
        let (oldest, newest) = (lows.clone().next()?.0, lows.clone().next_back()?.0);
        let (lag_now, drain_rate) = fit_line(lows)?;
        let blur = self.flow()?.inflow * poll_interval.as_secs_f64();
        let still_commits = newest * 2.0 <= self.span().as_secs_f64();
        if !still_commits || drain_rate * (oldest - newest) <= blur * LEAST_FALL {
            return None;
        }
        Duration::try_from_secs_f64(lag_now.max(0.0) / drain_rate).ok()
    }
}

/// The intercept and slope by least squares. `None` without two different values of x.
fn fit_line(points: impl Iterator<Item = (f64, f64)> + Clone) -> Option<(f64, f64)> {
    let (count, xs, ys) =
        points.clone().fold((0.0, 0.0, 0.0), |(n, xs, ys), (x, y)| (n + 1.0, xs + x, ys + y));
    let (mean_x, mean_y) = (xs / count, ys / count);
    let (xx, xy) = points.fold((0.0, 0.0), |(xx, xy), (x, y)| {
        (xx + (x - mean_x) * (x - mean_x), xy + (x - mean_x) * (y - mean_y))
    });
    (xx > 0.0).then(|| (mean_y - xy / xx * mean_x, xy / xx))
}
