//! When each volume will be full.
//!
//! ```text
//! growth(t) = the sum of its replicas' projections + bytes copied by moves + trend of the rest × t
//! ```
//!
//! The volume is full at the first `t` at which the growth reaches its free bytes. The rest is whatever has no
//! projection: files that are not Kafka's, and topics that are excluded or whose settings cannot be read.

use std::array;
use std::collections::BTreeMap;
use std::time::Duration;

use super::changes::changes;
use super::totals::{DirTotals, Moves, add_up};
use super::traffic::{DAY, Horizon, Series};
use super::volumes::ReportedDir;
use crate::model::bytes::{Curve, Point};
use crate::model::topics::Topics;
use crate::model::{BrokerId, Context, Fullness, GrowthChange, LogDirTopic, Timestamp};

/// A deleted segment leaves the broker's sizes at once, but the volume only after `file.delete.delay.ms`, a
/// minute by default. Meanwhile it counts as the rest, so a rise of the rest must last well over that minute.
const FILE_DELETE_SECONDS: f64 = 150.0;
/// For this long after a deletion, `FILE_DELETE_SECONDS` applies. It is the longer of the two, so that there is time
/// to see the rest stop rising.
const RECENT_TRIM_SECONDS: f64 = 300.0;
/// A trend needs three periods between readings of sizes, which is 12 polls, less one as a poll may be early.
const SHORTEST_TREND_POLLS: f64 = 11.0;
/// A trend is extrapolated for at most this many times as long as it has lasted.
const MAX_TREND_EXTRAPOLATION: f64 = 100.0;
/// A guess at the speed of a move, until it has been measured.
const COPY_BYTES_PER_SECOND: f64 = 50e6;
/// A volume has no steady state if topics without a limit will add this share of it within the horizon.
const UNBOUNDED_SHARE: f64 = 0.05;
/// A level has settled once it is within this share of the volume of its steady state.
const SETTLED_SHARE: f64 = 0.01;
/// Replica sizes and the volume are read a moment apart. So the sizes may be this many times the used bytes,
/// plus a thousandth of the volume, and still be believed.
const MAX_SIZES_PER_USED_BYTE: f64 = 1.25;

/// The forecast of every directory, by broker and path, kept from one reading of sizes to the next.
#[derive(Default)]
pub(super) struct Forecasts(BTreeMap<(BrokerId, String), DirForecast>);

#[derive(Default)]
pub(super) struct DirForecast {
    /// Each directory keeps its own copy, because which of them share a volume is only a guess.
    pub volume: VolumeForecast,
    /// This and the next are from the last poll that read the volume and the sizes together.
    pub other_bytes: Option<u64>,
    /// The logs are in object storage, as with AutoMQ, or the file system compresses them. Their sizes then say
    /// nothing about the volume's future.
    pub sizes_exceed_volume: bool,
    pub incoming_bytes: u64,
    pub retention_limit_bytes: Option<u64>,
    pub topics: Vec<LogDirTopic>,
    pub changes: Vec<GrowthChange>,
}

#[derive(Default)]
pub(super) struct VolumeForecast {
    pub bytes_per_second: Option<f64>,
    pub steady_state_ratio: Option<f64>,
    pub settles_at: Option<Timestamp>,
    pub growth: Option<Series>,
    full_at: Option<Timestamp>,
    /// The history of the bytes that no projection covers.
    rest: Curve,
    last_rest: Option<RestReading>,
    previous_moves: Moves,
    copy_rate: Option<f64>,
}

#[derive(Clone, Copy)]
struct RestReading {
    time: f64,
    bytes: f64,
    /// This and `seconds` are counted from the reading before.
    change: f64,
    seconds: f64,
    projected_replicas: u64,
}

/// What is known about a volume in this poll.
struct Usage {
    used_bytes: f64,
    kafka_bytes: f64,
    fullness: Option<Fullness>,
    /// Whether the sizes were read together with `used_bytes`, or there are none.
    has_current_sizes: bool,
    /// Whether retention has deleted anything, anywhere in the cluster, in the last minutes.
    recently_trimmed: bool,
}

impl Forecasts {
    pub fn get(&self, dir: &ReportedDir) -> Option<&DirForecast> {
        self.0.get(&(dir.broker, dir.path.to_owned()))
    }

    pub fn update(&mut self, topics: &mut Topics, volumes: &[Vec<ReportedDir>], context: &Context) {
        let horizon = Horizon::new(context);
        let all_dirs: Vec<_> = volumes.iter().flatten().collect();
        let mut all_totals = add_up(topics, &all_dirs, &horizon, context).into_iter();
        let mut partitions = topics.iter().flat_map(|(_, topic)| &topic.partitions);
        let recently_trimmed =
            partitions.any(|partition| partition.bytes.was_trimmed_within(RECENT_TRIM_SECONDS, context.now));

        let mut earlier = std::mem::take(&mut self.0);
        for volume in volumes {
            let dir_totals: Vec<_> = all_totals.by_ref().take(volume.len()).collect();
            let volume_totals = dir_totals.iter().fold(DirTotals::new(), DirTotals::join);
            for (dir, totals) in volume.iter().zip(dir_totals) {
                let Some(usage) = Usage::of(dir, volume, recently_trimmed, context) else { continue };
                let key = (dir.broker, dir.path.to_owned());
                let mut forecast = earlier.remove(&key).unwrap_or_default();
                if usage.has_current_sizes {
                    forecast.other_bytes = Some((usage.used_bytes - usage.kafka_bytes) as u64);
                    forecast.sizes_exceed_volume = volume.iter().any(|dir| sizes_exceed_volume(dir, context));
                }
                forecast.changes = changes(&totals.topics, topics, &horizon, context);
                forecast.topics = totals.topics;
                if forecast.sizes_exceed_volume {
                    forecast.other_bytes = None;
                    forecast.incoming_bytes = 0;
                    forecast.retention_limit_bytes = None;
                    // With no projections, all of the volume follows the trend of the rest.
                    forecast.volume.update(&DirTotals::new(), &usage, &horizon, context.now);
                } else {
                    forecast.incoming_bytes = totals.moves.bytes_left;
                    forecast.retention_limit_bytes = totals.retention_limit;
                    forecast.volume.update(&volume_totals, &usage, &horizon, context.now);
                }
                self.0.insert(key, forecast);
            }
        }
    }
}

/// Each directory is judged alone, because two equally full volumes may be taken for one.
fn sizes_exceed_volume(dir: &ReportedDir, context: &Context) -> bool {
    dir.volume.zip(dir.kafka_bytes(context)).is_some_and(|(volume, sizes)| {
        let used = volume.total_bytes.saturating_sub(volume.usable_bytes);
        sizes as f64 > used as f64 * MAX_SIZES_PER_USED_BYTE + volume.total_bytes as f64 / 1000.0
    })
}

impl Usage {
    fn of(
        dir: &ReportedDir,
        volume: &[ReportedDir],
        recently_trimmed: bool,
        context: &Context,
    ) -> Option<Self> {
        let fullness = dir.fullness(context);
        let measured = fullness.filter(|_| dir.volume.is_some());
        let used =
            measured.map(|full| full.capacity_bytes - full.available_bytes).or(dir.kafka_bytes(context))?;
        let kafka_bytes = volume.iter().filter_map(|dir| dir.kafka_bytes(context));
        let mut broker_dirs = volume.iter().flat_map(|dir| &dir.broker_dirs);
        Some(Self {
            used_bytes: used as f64,
            kafka_bytes: kafka_bytes.map(|bytes| bytes as f64).sum(),
            fullness,
            has_current_sizes: broker_dirs
                .all(|dir| dir.has_sizes_from(context.poll) || dir.contents(context.poll).is_none()),
            recently_trimmed,
        })
    }
}

impl VolumeForecast {
    pub fn full_in(&self, fullness: Fullness, now: Timestamp) -> Option<Duration> {
        let left = self.full_at.map(|full_at| full_at.since(now));
        if fullness.available_bytes == 0 { Some(Duration::ZERO) } else { left }
    }

    fn update(&mut self, totals: &DirTotals, usage: &Usage, horizon: &Horizon, now: Timestamp) {
        if usage.has_current_sizes {
            self.record_reading(totals, usage, horizon.now);
        }
        let delete_delay = if usage.recently_trimmed { FILE_DELETE_SECONDS } else { 0.0 };
        let shortest_trend = delete_delay.max(SHORTEST_TREND_POLLS * horizon.poll_seconds);
        let sustained = self.rest.sustained(shortest_trend);
        let trend = |window: f64| match sustained.bytes_per_second {
            0.0 => 0.0,
            rate => self.rest.rate_above_peaks(window.max(shortest_trend)).min(rate),
        };

        // Just after a deletion, a jump in the rest is segments whose files are about to go.
        let jump = |last: RestReading| last.change - trend(0.0) * last.seconds;
        let last_rest = self.last_rest.filter(|_| usage.recently_trimmed && usage.has_current_sizes);
        let soon_free = last_rest.map_or(0.0, jump).max(0.0);

        let to_copy = totals.moves.bytes_left as f64;
        // A move that has stalled is still going to happen, so it is given at most a day.
        let copy_rate = self.copy_rate.unwrap_or(COPY_BYTES_PER_SECOND).max(to_copy / DAY);
        let growth = array::from_fn(|step| {
            let ahead = horizon.seconds[step];
            let copied = (copy_rate * ahead).min(to_copy + totals.moves.source_growth[step]);
            let rest = trend(horizon.window(ahead)) * ahead.min(MAX_TREND_EXTRAPOLATION * sustained.seconds);
            totals.growth[step] + copied + rest
        });

        let mostly_projected =
            totals.projected_replicas > 0 && totals.projected_bytes >= usage.kafka_bytes / 2.0;
        self.bytes_per_second = (mostly_projected || self.rest.span() >= shortest_trend).then(|| {
            totals.bytes_per_second + self.copy_rate.unwrap_or(0.0) + trend(horizon.present_window())
        });
        self.steady_state_ratio = usage.fullness.filter(|_| mostly_projected).and_then(|fullness| {
            let capacity = fullness.capacity_bytes as f64;
            let used =
                usage.used_bytes - soon_free + to_copy + totals.bounded_growth + totals.unbounded_growth;
            (totals.unbounded_growth < UNBOUNDED_SHARE * capacity).then_some(used.max(0.0) / capacity)
        });
        let seconds = usage
            .fullness
            .and_then(|full| horizon.time_to_reach(&growth, full.available_bytes as f64 + soon_free));
        let at = |seconds| Some(now + Duration::try_from_secs_f64(seconds).ok()?);
        self.full_at = seconds.and_then(at);
        self.settles_at = self.steady_state_ratio.zip(usage.fullness).and_then(|(level, fullness)| {
            let capacity = fullness.capacity_bytes as f64;
            let change = level * capacity - (usage.used_bytes - soon_free);
            let towards_it = growth.map(|grown| grown * change.signum());
            match change.abs() - SETTLED_SHARE * capacity {
                ..=0.0 => Some(now),
                distance => horizon.time_to_reach(&towards_it, distance).and_then(at),
            }
        });
        self.growth = Some(growth);
    }

    /// Measures the change in the rest, and the speed of the moves, since the previous reading of sizes.
    fn record_reading(&mut self, totals: &DirTotals, usage: &Usage, time: f64) {
        let bytes = usage.used_bytes - totals.projected_bytes;
        let change = self.last_rest.map_or(0.0, |last| {
            // A replica that gains or loses its projection leaves or joins the rest, while the volume stays as
            // it is. The change is then limited to that of the reading before.
            let limit = match last.projected_replicas == totals.projected_replicas {
                true => f64::INFINITY,
                false => last.change.abs(),
            };
            (bytes - last.bytes).clamp(-limit, limit)
        });
        self.rest.push(Point { time, bytes: self.rest.last().map_or(0.0, |last| last.bytes) + change });

        let seconds = self.last_rest.map_or(0.0, |last| time - last.time);
        let copied = totals.moves.copied_since(&self.previous_moves).filter(|_| seconds > 0.0);
        let latest = copied.map(|copied| copied / seconds);
        let smoothed = latest.map(|latest| self.copy_rate.map_or(latest, |rate| rate.midpoint(latest)));
        self.copy_rate = smoothed.or(self.copy_rate).filter(|_| !totals.moves.is_empty());
        self.previous_moves = totals.moves.clone();
        self.last_rest =
            Some(RestReading { time, bytes, change, seconds, projected_replicas: totals.projected_replicas });
    }
}
