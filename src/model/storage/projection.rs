//! How the size of one replica will change: what producers add, less the segments that retention deletes.
//!
//! For each time `t` of the [`Horizon`]:
//!
//! ```text
//! written(t) = the partition's share × the topic's expected inflow × t
//! by_time(t) = the bytes that will be older than retention.ms, rounded down to whole segments
//! by_size(t) = size + written(t) - retention.bytes, rounded down to whole segments
//! growth(t)  = written(t) - max(by_time(t), by_size(t))
//! ```
//!
//! Take a replica with a retention of 10 h and segments of 1 GB. It has received 1 GB an hour for 10 hours, and
//! now receives 5 GB an hour. What expires is what was written one retention earlier, so:
//!
//! ```text
//! t        written   expired   by_time   growth
//! 30 min    2.5 GB    0.5 GB      0 GB   2.5 GB
//! 2 h        10 GB      2 GB      2 GB     8 GB
//! 10 h       50 GB     10 GB     10 GB    40 GB
//! 20 h      100 GB     60 GB     60 GB    40 GB
//! ```
//!
//! A disk with 8 GB free is full in 2 hours, and one with 45 GB free never is. A straight line would say 11 hours
//! for the second. The example leaves out that a segment also waits for the broker's next retention check, and
//! that distant times use a longer mean of the inflow, as `traffic` explains.
//!
//! Kafka's settings do not say how far compaction shrinks a log, so `Replica::with_compaction` estimates that. Its
//! three thresholds below are judgements, not measurements. `tests/quick/simulation/disks` holds them to logs with
//! repeated keys, with unique keys and with a dead cleaner.

use std::array;

use super::traffic::{HORIZON_SECONDS, Horizon, Inflow, Series, Traffic};
use crate::model::Context;
use crate::model::bytes::{DEFAULT_DIRTY_RATIO, Enforcement, PartitionBytes, Point, RetentionPolicy};
use crate::model::partition::PartitionState;
use crate::model::topics::{InflowShares, TopicState};

/// If a compacted log still holds this share of all bytes ever written, its keys are taken never to repeat.
const UNIQUE_KEYS_SURVIVAL: f64 = 0.9;
/// If this share of new bytes is measured to survive compaction, the log is gaining keys. Less may be noise.
const NEW_KEYS_SURVIVAL: f64 = 0.25;
/// Any other compacted log is forecast to grow by at most this share of its size.
const UNPROVEN_GROWTH: f64 = 0.125;

/// All values are changes from the present size.
pub(super) struct Projection {
    /// `None` for a replica that will not change.
    pub growth: Option<Box<Series>>,
    /// Averaged over the deletions of segments.
    pub bytes_per_second: f64,
    /// The growth up to its mean size in the steady state or, if it has none, up to the end of the horizon.
    pub final_growth: f64,
    /// Whether it has a steady state.
    pub is_bounded: bool,
}

impl Projection {
    const UNCHANGING: Self =
        Self { growth: None, bytes_per_second: 0.0, final_growth: 0.0, is_bounded: true };
}

/// Divides the topic's present inflow among its partitions.
pub(super) fn update_rates(topic: &mut TopicState, horizon: &Horizon, context: &Context) {
    let policy = topic.retention_policy(context.poll);
    topic.bytes.history.rescale_backfill(&topic.partitions, policy, context.poll);
    let curve = topic.bytes.history.at_recent_record_size();
    let present = (curve.span() > 0.0).then(|| Inflow::new(&curve, horizon).present());
    let shares = InflowShares::new(&topic.partitions);
    for partition in &mut topic.partitions {
        let known = present.filter(|_| partition.end(context.poll).is_some());
        let rate = known.map(|rate| rate * shares.of(&partition.bytes));
        partition.bytes.set_bytes_per_second(rate);
    }
}

/// One projection for each partition; `None` where offsets and settings do not tell its future.
/// An idle topic smaller than `negligible` bytes is taken to stay as it is.
pub(super) fn project<'a>(
    topic: &'a TopicState,
    horizon: &Horizon,
    negligible: f64,
    context: &Context,
) -> Vec<Option<Projection>> {
    let Some(policy) = topic.retention_policy(context.poll) else { return Vec::new() };
    let shares = InflowShares::new(&topic.partitions);
    // From Kafka 3.7 the high watermark stands still under `min.insync.replicas`, while producers with
    // `acks=1` go on writing. Offsets then say nothing about growth.
    let config = topic.config(context.poll).filter(|config| !config.min_in_sync_uncapped);
    let replica = |partition: &'a PartitionState| {
        let is_under_min_isr = config.and_then(|config| partition.is_under_min_in_sync(config)) == Some(true);
        Replica::new(&partition.bytes, &policy, &shares, context).filter(|_| !is_under_min_isr)
    };
    let replicas: Vec<_> = topic.partitions.iter().map(replica).collect();
    let history = &topic.bytes.history;
    let bytes: f64 = replicas.iter().flatten().map(|replica| replica.size).sum();
    if history.curve.rate(HORIZON_SECONDS) == 0.0 && bytes <= negligible {
        return replicas.iter().map(|replica| replica.as_ref().map(|_| Projection::UNCHANGING)).collect();
    }

    let at_recent_size = history.at_recent_record_size();
    let inflow = Inflow::new(&at_recent_size, horizon);
    let traffic = Traffic::new(inflow, &history.curve, &policy, retained(&replicas, horizon));
    let project = |replica: &Replica| match policy.compacts && !policy.deletes {
        true => replica.with_compaction(&traffic, policy.is_compaction_stuck(replica.log, context)),
        false => replica.with_retention(&traffic, horizon),
    };
    replicas.iter().map(|replica| replica.as_ref().map(project)).collect()
}

/// The bytes that the topic would hold if retention worked on every partition, and when the oldest were written.
fn retained(replicas: &[Option<Replica>], horizon: &Horizon) -> Point {
    let (mut count, mut bytes, mut byte_seconds) = (0.0, 0.0, 0.0);
    for replica in replicas.iter().flatten().filter(|replica| replica.expires) {
        count += 1.0;
        bytes += replica.size;
        byte_seconds += replica.size * replica.age;
    }
    if bytes == 0.0 {
        return Point { time: horizon.now, bytes };
    }
    Point { time: horizon.now - byte_seconds / bytes, bytes: bytes * replicas.len() as f64 / count }
}

/// The inputs for one partition's projection, which stands for each of its replicas.
struct Replica<'a> {
    log: &'a PartitionBytes,
    policy: &'a RetentionPolicy,
    size: f64,
    /// The partition's share of the topic's inflow.
    share: f64,
    /// In bytes a second.
    rate: f64,
    /// The age of its oldest record, in seconds. Always above zero.
    age: f64,
    /// Whether it has a time limit that is being enforced.
    expires: bool,
    /// `retention.bytes`. Infinite if there is no such limit, or it is not being enforced.
    size_limit: f64,
}

impl<'a> Replica<'a> {
    fn new(
        log: &'a PartitionBytes,
        policy: &'a RetentionPolicy,
        shares: &InflowShares,
        context: &Context,
    ) -> Option<Self> {
        let size = log.size()? as f64;
        let rate = log.bytes_per_second().or((size == 0.0).then_some(0.0))?;
        let Enforcement::Limits { by_time, by_size } = policy.enforcement(log, context.now) else {
            return None;
        };
        let retention = policy.retention_seconds;
        // Until a search has dated the oldest record, a log that has been trimmed is taken to be in its steady
        // state, where that record is one retention and half a segment old.
        let guessed_age = || match log.oldest {
            Some(oldest) if oldest.offset > 0 && retention.is_finite() => {
                retention + (policy.segment_bytes / rate).min(policy.segment_seconds).min(retention) / 2.0
            }
            _ if rate > 0.0 => (size / rate).min(retention),
            _ => 0.0,
        };
        let age = log.oldest.and_then(|oldest| oldest.age(context.now));
        Some(Self {
            log,
            policy,
            size,
            share: shares.of(log),
            rate,
            age: age.map_or_else(guessed_age, |age| age.as_secs_f64()).max(0.001),
            expires: by_time && retention.is_finite(),
            size_limit: if by_size { policy.retention_bytes } else { f64::INFINITY },
        })
    }

    /// The size at which segments roll, by `segment.bytes` or `segment.ms`, when they are written at `rate`.
    fn segment_bytes(&self, rate: f64) -> f64 {
        self.policy.segment_bytes.min(rate * self.policy.segment_seconds).max(1.0)
    }

    /// The size limit, plus what arrives between passing it and the next retention check.
    fn peak_size_limit(&self) -> f64 {
        self.size_limit + self.rate * self.policy.check_delay(self.size_limit / self.rate)
    }

    /// A log starts where a segment does, so counting whole segments from there tells when each one goes.
    fn with_retention(&self, traffic: &Traffic, horizon: &Horizon) -> Projection {
        let segment = self.segment_bytes(if self.size > 0.0 { self.size / self.age } else { self.rate });
        let whole_segments = |bytes: f64| (bytes / segment) as u64 as f64 * segment;
        let size_limit = self.peak_size_limit();
        // Its share of what the topic has received since this log's oldest record.
        let before_oldest = traffic.written_until(horizon.now - self.age);
        let past_share = self.size / (traffic.total - before_oldest).max(1.0);

        let growth = array::from_fn(|step| {
            let written = traffic.written[step] * self.share;
            let everything = self.size + written;
            let expired = match traffic.expired[step] - traffic.total {
                _ if !self.expires => 0.0,
                of_new_bytes if horizon.seconds[step] >= traffic.lifetime => {
                    self.size + of_new_bytes * self.share
                }
                _ => (traffic.expired[step] - before_oldest) * past_share,
            };
            // Even the active segment is deleted, once its last record has expired.
            let by_time = if expired >= everything { everything } else { whole_segments(expired) };
            written - by_time.max(whole_segments(everything - size_limit))
        });

        let mut bytes_per_second = self.rate;
        if self.expires && self.age >= self.policy.retention_seconds {
            let window = horizon.window(traffic.lifetime).max(horizon.present_window()).min(traffic.lifetime);
            let from = horizon.now - traffic.lifetime;
            let expiring = (traffic.written_until(from + window) - traffic.written_until(from)) * past_share;
            bytes_per_second -= expiring / window.max(0.001);
        }
        if self.size >= self.size_limit {
            bytes_per_second = bytes_per_second.min(0.0);
        }
        let (final_size, is_bounded) = self.final_size(traffic);
        Projection {
            growth: Some(Box::new(growth)),
            bytes_per_second,
            final_growth: final_size - self.size,
            is_bounded,
        }
    }

    /// The mean size in the steady state, or that at the end of the horizon; and whether some limit bounds it.
    fn final_size(&self, traffic: &Traffic) -> (f64, bool) {
        let kept_for = if self.expires { traffic.lifetime } else { f64::INFINITY };
        let until_limit = if self.rate > 0.0 { self.size_limit / self.rate } else { f64::INFINITY };
        let rate = traffic.inflow.expected(kept_for.min(until_limit).min(HORIZON_SECONDS)) * self.share;
        let limit = self.peak_size_limit();
        let kept = if self.expires { limit.min(rate * kept_for) } else { limit };
        let half_a_segment = if rate > 0.0 { self.segment_bytes(rate) / 2.0 } else { 0.0 };
        let reachable = self.size + rate * HORIZON_SECONDS;
        match kept + half_a_segment {
            size if self.expires || size <= reachable => (size, true),
            _ => (reachable, self.size_limit.is_finite()),
        }
    }

    /// A compacted log has two parts. The records younger than `min.compaction.lag.ms` all stay, so that part
    /// grows to the inflow of that time. The older part grows only by what survives compaction.
    fn with_compaction(&self, traffic: &Traffic, is_stuck: bool) -> Projection {
        let lag = self.policy.min_compaction_lag_seconds;
        let protected = traffic.inflow.expected(lag.min(HORIZON_SECONDS)) * self.share * lag;
        let (young, young_growth) = (protected.min(self.size), (protected - self.size).max(0.0));
        let (survival, max_growth) = if is_stuck { (1.0, f64::INFINITY) } else { self.survival(young) };
        let until_cleaned = self.growth_until_cleaned(young);

        let lasting = |written: f64| {
            written.min(young_growth) + ((written - young_growth).max(0.0) * survival).min(max_growth)
        };
        let written = traffic.written.map(|written| written * self.share);
        let growth = written.map(|written| if written <= until_cleaned { written } else { lasting(written) });
        let keeps_all = young_growth > self.size * UNPROVEN_GROWTH;
        Projection {
            growth: Some(Box::new(growth)),
            bytes_per_second: if keeps_all { self.rate } else { self.rate * survival },
            final_growth: lasting(written[written.len() - 1]),
            is_bounded: max_growth.is_finite() && (young_growth == 0.0 || lag <= HORIZON_SECONDS),
        }
    }

    /// The share of new bytes that will survive compaction, and the most that they are forecast to add.
    /// The log's newest `young` bytes are no evidence, as the cleaner may not touch them yet.
    fn survival(&self, young: f64) -> (f64, f64) {
        let measured = self.log.last_compaction().and_then(|last| last.survival).map(f64::from);
        let (old, segment) = (self.size - young, self.segment_bytes(self.rate));
        // Offsets count every record ever written, so they tell what share of all old bytes is still there.
        let record = self.log.bytes_per_offset().zip(self.log.recent_record_bytes());
        let overall =
            record.map(|(per_offset, record)| old / (self.size * (record / per_offset).max(1.0) - young));
        match (measured, overall) {
            // Too small to have been compacted twice: on average it holds half an active segment.
            _ if self.size < 2.0 * segment => (1.0, (segment / 2.0 - self.size).max(0.0)),
            // Too little of it is old enough to tell.
            _ if old < (2.0 * segment).max(young * UNPROVEN_GROWTH) => (0.0, 0.0),
            (None, Some(overall)) if overall >= UNIQUE_KEYS_SURVIVAL => (overall, f64::INFINITY),
            (Some(measured), _) if measured >= NEW_KEYS_SURVIVAL => (measured, f64::INFINITY),
            (Some(measured), _) => (measured.max(0.0), self.size * UNPROVEN_GROWTH),
            (None, overall) => (overall.unwrap_or(1.0), self.size * UNPROVEN_GROWTH),
        }
    }

    /// The least that the log will grow by before the cleaner runs, if `min.cleanable.dirty.ratio` is raised:
    /// at 0.9, to ten times what the cleaner left. The doubling that the default allows is not forecast.
    fn growth_until_cleaned(&self, young: f64) -> f64 {
        let ratio = self.policy.min_dirty_ratio;
        let last = self.log.last_compaction().filter(|last| last.was_seen && ratio > DEFAULT_DIRTY_RATIO);
        last.map_or(0.0, |last| {
            let cleaned = last.bytes as f64 - young - self.policy.segment_bytes;
            (cleaned / (1.0 - ratio) + young - self.size).max(0.0)
        })
    }
}
