//! What a topic will receive, and when the bytes that it holds will expire.
//!
//! To look some time ahead, the forecast uses the mean inflow over the last twelfth of that time. A spike of a
//! minute thus decides the next twelve minutes, but hardly shows in next week.
//!
//! The windows below trade a quick warning against false ones. They are not derived: after changing one, compare
//! the errors and false forecasts that `tests/quick/simulation/disks/accuracy.rs` prints.

use std::array;

use crate::model::Context;
use crate::model::bytes::{Curve, Point, RetentionPolicy};

pub(super) const DAY: f64 = 86_400.0;
/// Nothing further off is forecast.
pub(super) const HORIZON_SECONDS: f64 = 30.0 * DAY;
/// With a poll every 15 s, each step is 16% further off than the one before.
const STEPS: usize = 80;
const LOOK_BACK_SHARE: f64 = 1.0 / 12.0;
/// One period between readings of sizes.
const SHORTEST_WINDOW_POLLS: f64 = 4.0;
/// Two such periods.
const PRESENT_WINDOW_POLLS: f64 = 8.0;

/// One value for each step of the [`Horizon`].
pub(super) type Series = [f64; STEPS];
pub(super) const ZEROS: Series = [0.0; STEPS];

pub(super) fn add(sum: &mut Series, series: &Series) {
    sum.iter_mut().zip(series).for_each(|(sum, value)| *sum += value);
}

/// The future times for which sizes are worked out: from one poll ahead to [`HORIZON_SECONDS`], in equal ratios.
pub(super) struct Horizon {
    pub seconds: Series,
    pub now: f64,
    pub poll_seconds: f64,
}

impl Horizon {
    pub fn new(context: &Context) -> Self {
        let poll_seconds = context.settings.poll_interval.as_secs_f64().clamp(0.001, DAY);
        let seconds = array::from_fn(|step| {
            poll_seconds * (HORIZON_SECONDS / poll_seconds).powf(step as f64 / (STEPS - 1) as f64)
        });
        Self { seconds, now: context.now.as_seconds(), poll_seconds }
    }

    /// How far to look back in order to look `ahead` seconds forward.
    pub fn window(&self, ahead: f64) -> f64 {
        (ahead * LOOK_BACK_SHARE).max(SHORTEST_WINDOW_POLLS * self.poll_seconds)
    }

    /// The window of the growth rates that are exported.
    pub fn present_window(&self) -> f64 {
        PRESENT_WINDOW_POLLS * self.poll_seconds
    }

    /// The values of `growth` now, at each step before `ahead` seconds from now, and then at that time.
    pub fn until(&self, growth: &Series, ahead: f64) -> Vec<f64> {
        let steps = self.seconds.partition_point(|&seconds| seconds < ahead).min(STEPS - 1);
        let point = |step: usize| Point { time: self.seconds[step], bytes: growth[step] };
        let before = steps.checked_sub(1).map_or(Point { time: 0.0, bytes: 0.0 }, point);
        let last = before.interpolate(point(steps), ahead.min(HORIZON_SECONDS));
        [&[0.0], &growth[..steps], &[last]].concat()
    }

    /// The seconds until `growth` first reaches `bytes`, interpolated between two steps.
    pub fn time_to_reach(&self, growth: &Series, bytes: f64) -> Option<f64> {
        let step = growth.iter().position(|&grown| grown >= bytes && grown > 0.0)?;
        let (since, from) = step.checked_sub(1).map_or((0.0, 0.0), |step| (self.seconds[step], growth[step]));
        Some(since + (self.seconds[step] - since) * (bytes - from) / (growth[step] - from))
    }
}

/// A topic's bytes a second, counting one replica of each partition.
pub(super) struct Inflow<'a> {
    curve: &'a Curve,
    horizon: &'a Horizon,
    /// The cap on every mean. Without it a bulk load would go on being forecast after its end.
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

    /// The last day's mean, if `recent` is much closer to the same hours yesterday than to that mean. It is then
    /// a part of the daily cycle, and not a lasting change.
    fn daily_mean(&self, recent: f64, window: f64) -> Option<f64> {
        if window >= DAY || self.curve.span() < DAY + window {
            return None;
        }
        let day_ago = self.horizon.now - DAY;
        let yesterday = (self.curve.at(day_ago) - self.curve.at(day_ago - window)) / window;
        let mean = self.curve.rate(DAY);
        // Being idle at the same hours on two days is no evidence of a cycle.
        let repeats = recent > 0.0 && (recent - yesterday).abs() < (recent - mean).abs() / 2.0;
        repeats.then_some(mean)
    }
}

/// A topic's past and future writes, which all its partitions share.
pub(super) struct Traffic<'a> {
    pub inflow: Inflow<'a>,
    /// The bytes that will be written between now and each step.
    pub written: Series,
    /// The running count of bytes written, as it stands now.
    pub total: f64,
    /// For each step, the value of that count up to which all bytes will have expired.
    pub expired: Series,
    /// How long a segment stays after its last record.
    pub lifetime: f64,
    /// The running count in the past. Unlike `inflow`, it has old records at the size that they were written with.
    past: &'a Curve,
    /// The count when the oldest record on disk was written, if that was before `past` starts.
    origin: Option<Point>,
}

impl<'a> Traffic<'a> {
    /// The topic holds `retained.bytes`, of which the oldest date from `retained.time`.
    pub fn new(inflow: Inflow<'a>, past: &'a Curve, policy: &RetentionPolicy, retained: Point) -> Self {
        let horizon = inflow.horizon;
        let total = past.last().map_or(0.0, |last| last.bytes);
        let origin = past
            .first()
            .filter(|first| retained.time < first.time)
            .map(|first| Point { time: retained.time, bytes: (total - retained.bytes).min(first.bytes) });
        let written = horizon.seconds.map(|ahead| inflow.expected(ahead) * ahead);
        let lifetime = policy.retention_seconds + policy.check_delay(policy.retention_seconds);
        let mut traffic = Self { inflow, written, expired: ZEROS, total, lifetime, past, origin };
        if lifetime.is_finite() {
            traffic.expired = array::from_fn(|step| {
                let ahead = horizon.seconds[step];
                traffic.written_until(horizon.now + ahead - lifetime)
                    + written[step] * (1.0 - lifetime / ahead).max(0.0)
            });
        }
        traffic
    }

    /// The running count of bytes written, at a time in the past.
    pub fn written_until(&self, time: f64) -> f64 {
        match self.origin.zip(self.past.first()) {
            Some((origin, first)) if time < first.time => origin.interpolate(first, time),
            _ => self.past.at(time),
        }
    }
}
