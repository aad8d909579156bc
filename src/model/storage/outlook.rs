//! The forecast for one volume: its replicas' projections, the moves under way, and the trend of the rest.

use std::array;
use std::time::Duration;

use super::curve::{Curve, Point};
use super::moves::Moves;
use super::tally::DirTotals;
use super::traffic::{DAY, Horizon};
use crate::model::{Fullness, Timestamp};

/// A deleted segment leaves the broker's sizes at once, and the volume a minute later. A rise in the
/// unexplained bytes must outlast that.
const FILE_DELETE_SECONDS: f64 = 150.0;
/// Three readings of sizes, less what a poll may be early.
const SHORTEST_TREND_POLLS: f64 = 11.0;
/// A trend is not followed for more than this many times as long as it has lasted.
const TREND_REACH: f64 = 100.0;
/// Assumed of a move until its pace has been measured.
const COPY_BYTES_PER_SECOND: f64 = 50e6;
/// A volume never settles if topics without a limit will add this share of it within the horizon.
const UNBOUNDED_SHARE: f64 = 0.05;

/// What is known of a volume in this poll.
pub(super) struct Usage {
    pub used: f64,
    pub kafka_bytes: f64,
    pub fullness: Option<Fullness>,
    /// Whether the sizes were read together with `used`, or there are none.
    pub in_step: bool,
    /// Whether retention has deleted anything in the last minutes.
    pub trimming: bool,
}

#[derive(Default)]
pub(super) struct VolumeForecast {
    pub bytes_per_second: Option<f64>,
    pub steady_state_ratio: Option<f64>,
    pub full_at: Option<Timestamp>,
    /// The bytes that no projection covers: other files, and topics that are excluded or have no settings.
    rest: Curve,
    previous: Option<RestReading>,
    previous_moves: Moves,
    copy_rate: Option<f64>,
}

#[derive(Clone, Copy)]
struct RestReading {
    time: f64,
    rest: f64,
    /// Its change, and the time, since the sample before.
    rest_step: f64,
    seconds: f64,
    explained_replicas: u64,
}

impl VolumeForecast {
    pub fn update(&mut self, tally: &DirTotals, level: &Usage, horizon: &Horizon, now: Timestamp) {
        if level.in_step {
            self.sample(tally, level, horizon.now);
        }
        let least = if level.trimming { FILE_DELETE_SECONDS } else { 0.0 };
        let shortest = least.max(SHORTEST_TREND_POLLS * horizon.poll_seconds);
        let pace = self.rest.sustained(shortest);
        let trend = |window: f64| match pace.bytes_per_second {
            0.0 => 0.0,
            sustained => self.rest.rate_above_peaks(window.max(shortest)).min(sustained),
        };

        // What has just left the logs, but not yet the volume, is about to be free.
        let unexpected = |last: RestReading| last.rest_step - trend(0.0) * last.seconds;
        let freed =
            self.previous.filter(|_| level.trimming && level.in_step).map_or(0.0, unexpected).max(0.0);

        let moves = &tally.moves;
        let to_copy = moves.to_copy as f64;
        // A move that has stalled is still going to happen.
        let copy_rate = self.copy_rate.unwrap_or(COPY_BYTES_PER_SECOND).max(to_copy / DAY);
        let growth = array::from_fn(|step| {
            let ahead = horizon.seconds[step];
            let moved = (copy_rate * ahead).min(to_copy + moves.ahead[step]);
            tally.ahead[step] + moved + trend(horizon.window(ahead)) * ahead.min(TREND_REACH * pace.seconds)
        });

        let explained = tally.explained_replicas > 0 && tally.explained_bytes >= level.kafka_bytes / 2.0;
        self.bytes_per_second = (explained || self.rest.span() >= shortest).then(|| {
            tally.bytes_per_second + self.copy_rate.unwrap_or(0.0) + trend(horizon.present_window())
        });
        self.steady_state_ratio = level.fullness.filter(|_| explained).and_then(|fullness| {
            let capacity = fullness.capacity_bytes as f64;
            let settled = (level.used - freed + to_copy + tally.settling + tally.unbounded).max(0.0);
            (tally.unbounded < UNBOUNDED_SHARE * capacity).then_some(settled / capacity)
        });
        let seconds = level
            .fullness
            .and_then(|full| horizon.time_to_reach(&growth, full.available_bytes as f64 + freed));
        self.full_at =
            seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).map(|left| now + left);
    }

    fn sample(&mut self, tally: &DirTotals, level: &Usage, time: f64) {
        let rest = level.used - tally.explained_bytes;
        let rest_step = self.previous.map_or(0.0, |previous| {
            // A replica that gains or loses its projection changes sides without changing the volume.
            let most = match previous.explained_replicas == tally.explained_replicas {
                true => f64::INFINITY,
                false => previous.rest_step.abs(),
            };
            (rest - previous.rest).clamp(-most, most)
        });
        self.rest.push(Point { time, bytes: self.rest.last().map_or(0.0, |last| last.bytes) + rest_step });

        let seconds = self.previous.map_or(0.0, |previous| time - previous.time);
        let copied = tally.moves.copied_since(&self.previous_moves).filter(|_| seconds > 0.0);
        let latest = copied.map(|copied| copied / seconds);
        let smoothed = latest.map(|latest| self.copy_rate.map_or(latest, |rate| rate.midpoint(latest)));
        self.copy_rate = smoothed.or(self.copy_rate).filter(|_| !tally.moves.is_empty());
        self.previous_moves = tally.moves.clone();
        self.previous = Some(RestReading {
            time,
            rest,
            rest_step,
            seconds,
            explained_replicas: tally.explained_replicas,
        });
    }
}
