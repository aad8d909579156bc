//! A group's totals over the trend window: its rates, and whether its lag is falling.

use std::collections::VecDeque;
use std::time::Duration;

use crate::model::{Flow, Timestamp};

/// However many polls a window holds, it keeps about this many samples.
const MAX_INTERVALS: u32 = 24;
/// How far the lag must fall to count as falling, in poll intervals of inflow. Commits that drift against the polls
/// can alone tilt the fitted line by 1.5 of these.
const MIN_FALL: f64 = 2.0;

#[derive(Default)]
pub(super) struct GroupTrend {
    /// Oldest first. The first is the newest that is a whole window old, once there is one.
    intervals: VecDeque<Interval>,
}

/// One poll's totals over the topics that the group has not left.
#[derive(Default)]
pub(super) struct LiveTotals {
    pub lag: u64,
    /// Whether `lag` is incomplete.
    pub unreadable: bool,
    /// The part of the lag that was there before, but could not be seen until a first commit.
    pub newly_visible_lag: u64,
    pub has_first_commit: bool,
    pub produced: u64,
    pub consumed: u64,
}

/// One or more polls. Its counts cover the time since the previous sample's end.
#[derive(Clone, Copy)]
struct Interval {
    ended: Timestamp,
    /// Infinite if the lag was incomplete in every poll.
    lowest_lag: f32,
    produced: f32,
    consumed: f32,
    polls: u16,
    rebalancing_polls: u16,
    has_commit: bool,
}

impl GroupTrend {
    pub fn record(&mut self, totals: &LiveTotals, rebalancing: bool, window: Duration, now: Timestamp) {
        let mut interval = Interval {
            ended: now,
            lowest_lag: if totals.unreadable { f32::INFINITY } else { totals.lag as f32 },
            produced: totals.produced as f32,
            consumed: totals.consumed as f32,
            polls: 1,
            rebalancing_polls: rebalancing.into(),
            has_commit: totals.consumed > 0 || totals.has_first_commit,
        };
        if totals.newly_visible_lag > 0 {
            self.intervals
                .iter_mut()
                .for_each(|earlier| earlier.lowest_lag += totals.newly_visible_lag as f32);
        }
        let mut newest = self.intervals.iter().rev();
        if let (Some(&last), Some(before)) = (newest.next(), newest.next())
            && last.ended.since(before.ended) < window / MAX_INTERVALS
        {
            self.intervals.pop_back();
            interval.lowest_lag = interval.lowest_lag.min(last.lowest_lag);
            interval.produced += last.produced;
            interval.consumed += last.consumed;
            interval.has_commit |= last.has_commit;
            interval.polls = last.polls.saturating_add(1);
            interval.rebalancing_polls = interval.rebalancing_polls.saturating_add(last.rebalancing_polls);
        }
        while self.intervals.get(1).is_some_and(|second| now.since(second.ended) >= window) {
            self.intervals.pop_front();
        }
        if self.intervals.len() == self.intervals.capacity() {
            self.intervals.reserve_exact(4);
        }
        self.intervals.push_back(interval);
    }

    fn span(&self) -> Duration {
        let ends = self.intervals.front().zip(self.intervals.back());
        ends.map_or(Duration::ZERO, |(first, last)| last.ended.since(first.ended))
    }

    pub fn covers(&self, window: Duration) -> bool {
        self.span() >= window
    }

    /// Whether it was rebalancing in half of a full window's polls. One poll just after a restart is not enough.
    pub fn was_mostly_rebalancing(&self, window: Duration) -> bool {
        let count = |of: fn(&Interval) -> u16| {
            self.intervals.iter().skip(1).map(|interval| f64::from(of(interval))).sum::<f64>()
        };
        let (polls, rebalancing) =
            (count(|interval| interval.polls), count(|interval| interval.rebalancing_polls));
        let covered = (self.span().as_secs_f64() / window.as_secs_f64()).min(1.0);
        rebalancing > 0.0 && rebalancing * covered * 2.0 >= polls
    }

    pub fn flow(&self) -> Option<Flow> {
        let newest = self.intervals.len().checked_sub(1)?;
        let (from, to) = self.whole_commit_periods().unwrap_or((0, newest));
        Some(Flow {
            inflow: self.rate(0, newest, |interval| interval.produced)?,
            consumption: self.rate(from, to, |interval| interval.consumed)?,
        })
    }

    /// The inflow from the start of the window until `end`. `None` if the samples cover less than `least` of that.
    pub fn inflow_until(&self, end: Timestamp, least: Duration) -> Option<f64> {
        let last = self.intervals.iter().rposition(|interval| interval.ended <= end)?;
        let span = self.intervals[last].ended.since(self.intervals[0].ended);
        self.rate(0, last, |interval| interval.produced).filter(|_| span >= least)
    }

    /// Per second, from the end of one sample to the end of another.
    fn rate(&self, from: usize, to: usize, of: fn(&Interval) -> f32) -> Option<f64> {
        let seconds = self.intervals[to].ended.since(self.intervals[from].ended).as_secs_f64();
        let count: f64 =
            self.intervals.range(from..=to).skip(1).map(|interval| f64::from(of(interval))).sum();
        (seconds > 0.0).then(|| count / seconds)
    }

    /// The first and last samples with a commit, if commits are regular throughout the window. Consumption shows only
    /// at commits, so a rate over the whole window would jump whenever one entered or left it.
    fn whole_commit_periods(&self) -> Option<(usize, usize)> {
        let newest = self.intervals.len().checked_sub(1)?;
        let mut commits = (0..=newest).filter(|&place| self.intervals[place].consumed > 0.0);
        let first = commits.next()?;
        let (periods, last) = (1..).zip(commits).last()?;
        let period = (last - first).div_ceil(periods);
        (first <= period && newest - last <= period).then_some((first, last))
    }

    /// How long until the lag is gone, by a straight line through its values just after commits. `None` unless that
    /// line falls by more than the sampling error.
    pub fn time_to_drain(&self, poll_interval: Duration) -> Option<Duration> {
        let now = self.intervals.back()?.ended;
        let low_points = (self.intervals.iter())
            .filter(|interval| interval.has_commit && interval.lowest_lag.is_finite())
            .map(|interval| (now.since(interval.ended).as_secs_f64(), f64::from(interval.lowest_lag)));
        let (oldest, newest) = (low_points.clone().next()?.0, low_points.clone().next_back()?.0);
        let (lag_now, drain_rate) = fit_line(low_points)?;
        let sampling_error = self.flow()?.inflow * poll_interval.as_secs_f64();
        let still_commits = newest * 2.0 <= self.span().as_secs_f64();
        if !still_commits || drain_rate * (oldest - newest) <= sampling_error * MIN_FALL {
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
