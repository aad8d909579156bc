//! What a topic will be sent, and when the bytes that it holds were written.
//!
//! To look some time ahead, it goes by the mean inflow over the last twelfth of that time. A spike of a
//! minute thus decides the next twelve minutes, but hardly shows in next week.

use std::array;

use super::curve::{Curve, Point};
use super::policy::RetentionPolicy;
use crate::model::Context;

pub(super) const DAY: f64 = 86_400.0;
/// Nothing further off is forecast.
pub(super) const FARTHEST: f64 = 30.0 * DAY;
const STEPS: usize = 80;
const LOOK_BACK_SHARE: f64 = 1.0 / 12.0;
const SHORTEST_WINDOW_POLLS: f64 = 4.0;
const PRESENT_WINDOW_POLLS: f64 = 8.0;

/// One figure for each step of the [`Horizon`].
pub(super) type Series = [f64; STEPS];
pub(super) const LEVEL: Series = [0.0; STEPS];

pub(super) fn add(sum: &mut Series, series: &Series) {
    sum.iter_mut().zip(series).for_each(|(sum, value)| *sum += value);
}

/// The times ahead at which levels are worked out: from one poll to [`FARTHEST`], in equal ratios.
pub(super) struct Horizon {
    pub seconds: Series,
    pub now: f64,
    pub poll_seconds: f64,
}

impl Horizon {
    pub fn new(context: &Context) -> Self {
        let poll_seconds = context.settings.poll_interval.as_secs_f64().clamp(0.001, DAY);
        let seconds = array::from_fn(|step| {
            poll_seconds * (FARTHEST / poll_seconds).powf(step as f64 / (STEPS - 1) as f64)
        });
        Self { seconds, now: context.now.as_seconds(), poll_seconds }
    }

    /// How far to look back in order to look `ahead` seconds on.
    pub fn window(&self, ahead: f64) -> f64 {
        (ahead * LOOK_BACK_SHARE).max(SHORTEST_WINDOW_POLLS * self.poll_seconds)
    }

    /// The window of the rates that are shown as present.
    pub fn present_window(&self) -> f64 {
        PRESENT_WINDOW_POLLS * self.poll_seconds
    }

    /// The seconds until `growth` first reaches `bytes`.
    pub fn time_to_reach(&self, growth: &Series, bytes: f64) -> Option<f64> {
        let step = growth.iter().position(|&grown| grown >= bytes && grown > 0.0)?;
        let (since, from) = step.checked_sub(1).map_or((0.0, 0.0), |step| (self.seconds[step], growth[step]));
        Some(since + (self.seconds[step] - since) * (bytes - from) / (growth[step] - from))
    }
}

/// The rates of one topic, for one replica of each partition together.
pub(super) struct Inflow<'a> {
    curve: &'a Curve,
    horizon: &'a Horizon,
    /// No mean counts for more than this, or a bulk load would go on being forecast after its end.
    sustained: f64,
}

impl<'a> Inflow<'a> {
    pub fn new(curve: &'a Curve, horizon: &'a Horizon) -> Self {
        Self { curve, horizon, sustained: curve.sustained(0.0).bytes_per_second }
    }

    pub fn present(&self) -> f64 {
        self.curve.rate(self.horizon.present_window()).min(self.sustained)
    }

    /// The mean rate to expect over the next `ahead` seconds.
    pub fn expected(&self, ahead: f64) -> f64 {
        let window = self.horizon.window(ahead);
        let recent = self.curve.rate(window);
        self.daily_mean(recent, window).filter(|_| ahead >= DAY).unwrap_or(recent.min(self.sustained))
    }

    /// The last day's mean, if `recent` is nearer to the same hours yesterday than to it: then it is the
    /// daily cycle, and no change.
    fn daily_mean(&self, recent: f64, window: f64) -> Option<f64> {
        if window >= DAY || self.curve.span() < DAY + window {
            return None;
        }
        let day_ago = self.horizon.now - DAY;
        let yesterday = (self.curve.at(day_ago) - self.curve.at(day_ago - window)) / window;
        let mean = self.curve.rate(DAY);
        // A topic that has been idle for two days running is not in the trough of a cycle.
        let repeats = recent > 0.0 && (recent - yesterday).abs() < (recent - mean).abs() / 2.0;
        repeats.then_some(mean)
    }
}

/// A topic's past and future, shared by its partitions.
pub(super) struct Traffic<'a> {
    pub inflow: Inflow<'a>,
    /// The bytes that will have been written by each step.
    pub written: Series,
    /// At each step, the count of bytes written before the oldest time that retention keeps.
    pub expired: Series,
    /// The count of bytes written up to now.
    pub total: f64,
    /// How long a segment stays after its last record.
    pub lifetime: f64,
    /// The bytes as they were written, which are what expires.
    past: &'a Curve,
    /// The oldest bytes held, which stand in for the history from before the curve.
    origin: Option<Point>,
}

impl<'a> Traffic<'a> {
    /// The topic holds `held.bytes`, of which the oldest date from `held.time`.
    pub fn new(inflow: Inflow<'a>, past: &'a Curve, policy: &RetentionPolicy, held: Point) -> Self {
        let horizon = inflow.horizon;
        let total = past.last().map_or(0.0, |last| last.bytes);
        let origin = past
            .first()
            .filter(|first| held.time < first.time)
            .map(|first| Point { time: held.time, bytes: (total - held.bytes).min(first.bytes) });
        let written = horizon.seconds.map(|ahead| inflow.expected(ahead) * ahead);
        let lifetime = policy.retention + policy.wait(policy.retention);
        let mut traffic = Self { inflow, written, expired: LEVEL, total, lifetime, past, origin };
        if lifetime.is_finite() {
            traffic.expired = array::from_fn(|step| {
                let ahead = horizon.seconds[step];
                traffic.count_at(horizon.now + ahead - lifetime)
                    + written[step] * (1.0 - lifetime / ahead).max(0.0)
            });
        }
        traffic
    }

    /// The count of bytes written up to a time in the past.
    pub fn count_at(&self, time: f64) -> f64 {
        match self.origin.zip(self.past.first()) {
            Some((origin, first)) if time < first.time => origin.interpolate(first, time),
            _ => self.past.at(time),
        }
    }
}
