//! How the size of one replica will change: what producers add, less the segments that may then go.

use std::array;

use super::curve::Point;
use super::footprint::PartitionBytes;
use super::ledger;
use super::policy::{DEFAULT_DIRTY_RATIO, Enforcement, RetentionPolicy};
use super::traffic::{FARTHEST, Horizon, Inflow, Series, Traffic};
use crate::model::Context;
use crate::model::partition::PartitionState;
use crate::model::topics::TopicState;

/// Above this share of surviving bytes, a compacted log is taken to have no repeated keys.
const NOTHING_COMPACTED: f64 = 0.9;
/// Above this share, its troughs rise because it gains keys, and not by chance.
const NEW_KEYS: f64 = 0.25;
/// Any other compacted log is not forecast to grow by more than this share of its size.
const UNPROVEN_GROWTH: f64 = 0.125;

/// All figures are changes from the present size.
pub(super) struct Projection {
    /// `None` for a replica that will not change.
    pub ahead: Option<Box<Series>>,
    /// With the teeth of the saw smoothed away.
    pub bytes_per_second: f64,
    /// To the mean level at which it settles; or, if it never does, to that at the end of the horizon.
    pub finally: f64,
    pub settles: bool,
}

impl Projection {
    const STILL: Self = Self { ahead: None, bytes_per_second: 0.0, finally: 0.0, settles: true };
}

/// Works out each partition's part of the topic's present inflow.
pub(super) fn update_rates(topic: &mut TopicState, horizon: &Horizon, context: &Context) {
    ledger::update_recalled_scale(topic, context.poll);
    let curve = topic.bytes.history.inflow_at_recent_size();
    let present = (curve.span() > 0.0).then(|| Inflow::new(&curve, horizon).present());
    let shares = InflowShares::new(topic);
    for partition in &mut topic.partitions {
        let known = present.filter(|_| partition.end(context.poll).is_some());
        partition.bytes.rate = known.map(|rate| (rate * shares.of(&partition.bytes)) as f32);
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
    let Some(policy) = ledger::policy(topic, context.poll) else { return Vec::new() };
    let shares = InflowShares::new(topic);
    // From Kafka 3.7 the high watermark stands still under `min.insync.replicas`, while producers with
    // `acks=1` go on writing. Offsets then say nothing about growth.
    let config = topic.config(context.poll).filter(|config| !config.min_in_sync_uncapped);
    let log = |partition: &'a PartitionState| {
        let is_held = config.and_then(|config| partition.is_under_min_in_sync(config)) == Some(true);
        Log::new(partition, &policy, &shares, context).filter(|_| !is_held)
    };
    let logs: Vec<_> = topic.partitions.iter().map(log).collect();
    let curve = &topic.bytes.history.inflow;
    let bytes: f64 = logs.iter().flatten().map(|log| log.size).sum();
    if curve.rate(FARTHEST) == 0.0 && bytes <= negligible {
        return logs.iter().map(|log| log.as_ref().map(|_| Projection::STILL)).collect();
    }

    let at_recent_size = topic.bytes.history.inflow_at_recent_size();
    let traffic = Traffic::new(Inflow::new(&at_recent_size, horizon), curve, &policy, held(&logs, horizon));
    let project = |log: &Log| match policy.compacts && !policy.deletes {
        true => log.compacted(&traffic, policy.only_grows(log.footprint, context)),
        false => log.trimmed(&traffic, horizon),
    };
    logs.iter().map(|log| log.as_ref().map(project)).collect()
}

/// The bytes that the topic would hold if no partition were stuck, and when the oldest were written.
fn held(logs: &[Option<Log>], horizon: &Horizon) -> Point {
    let (mut count, mut bytes, mut byte_seconds) = (0.0, 0.0, 0.0);
    for log in logs.iter().flatten().filter(|log| log.by_time) {
        count += 1.0;
        bytes += log.size;
        byte_seconds += log.size * log.age;
    }
    if bytes == 0.0 {
        return Point { time: horizon.now, bytes };
    }
    Point { time: horizon.now - byte_seconds / bytes, bytes: bytes * logs.len() as f64 / count }
}

/// How a topic's inflow is divided: as lately, or by size until a write has been seen.
pub(super) struct InflowShares {
    recent: f64,
    sizes: f64,
}

impl InflowShares {
    pub fn new(topic: &TopicState) -> Self {
        let footprints = || topic.partitions.iter().map(|partition| &partition.bytes);
        Self {
            recent: footprints().map(|own| f64::from(own.share)).sum(),
            sizes: footprints().filter_map(PartitionBytes::size).map(|size| size as f64).sum(),
        }
    }

    pub fn of(&self, footprint: &PartitionBytes) -> f64 {
        if self.recent > 0.0 {
            f64::from(footprint.share) / self.recent
        } else {
            footprint.size().unwrap_or(0) as f64 / self.sizes.max(1.0)
        }
    }
}

struct Log<'a> {
    footprint: &'a PartitionBytes,
    policy: &'a RetentionPolicy,
    size: f64,
    share: f64,
    rate: f64,
    /// Of its oldest record; above zero.
    age: f64,
    by_time: bool,
    /// Infinite if there is none, or it is not being enforced.
    limit: f64,
}

impl<'a> Log<'a> {
    fn new(
        partition: &'a PartitionState,
        policy: &'a RetentionPolicy,
        shares: &InflowShares,
        context: &Context,
    ) -> Option<Self> {
        let footprint = &partition.bytes;
        let size = footprint.size()? as f64;
        let rate = footprint.bytes_per_second().or((size == 0.0).then_some(0.0))?;
        let Enforcement::Limits { by_time, by_size } = policy.enforcement(footprint, context.now) else {
            return None;
        };
        // Until a search tells better, a log that has been trimmed is taken to be in balance.
        let guess = || match footprint.head {
            Some(head) if head.offset > 0 && policy.retention.is_finite() => {
                policy.retention
                    + (policy.segment / rate).min(policy.segment_time).min(policy.retention) / 2.0
            }
            _ if rate > 0.0 => (size / rate).min(policy.retention),
            _ => 0.0,
        };
        let age = footprint.head.and_then(|head| head.age(context.now));
        Some(Self {
            footprint,
            policy,
            size,
            share: shares.of(footprint),
            rate,
            age: age.map_or_else(guess, |age| age.as_secs_f64()).max(0.001),
            by_time: by_time && policy.retention.is_finite(),
            limit: if by_size { policy.limit } else { f64::INFINITY },
        })
    }

    /// The size at which segments roll when they are written at `rate`.
    fn segment(&self, rate: f64) -> f64 {
        self.policy.segment.min(rate * self.policy.segment_time).max(1.0)
    }

    /// What arrives between passing the size limit and the next check.
    fn overshoot(&self) -> f64 {
        self.rate * self.policy.wait(self.limit / self.rate)
    }

    /// The log starts on a segment's edge, so counting whole segments from there gives each tooth its time.
    fn trimmed(&self, traffic: &Traffic, horizon: &Horizon) -> Projection {
        let segment = self.segment(if self.size > 0.0 { self.size / self.age } else { self.rate });
        let whole_segments = |bytes: f64| (bytes / segment) as u64 as f64 * segment;
        let limit = self.limit + self.overshoot();
        let oldest = traffic.count_at(horizon.now - self.age);
        let own_per_topic_byte = self.size / (traffic.total - oldest).max(1.0);

        let ahead = array::from_fn(|step| {
            let written = traffic.written[step] * self.share;
            let everything = self.size + written;
            let expired = match traffic.expired[step] - traffic.total {
                _ if !self.by_time => 0.0,
                to_come if horizon.seconds[step] >= traffic.lifetime => self.size + to_come * self.share,
                _ => (traffic.expired[step] - oldest) * own_per_topic_byte,
            };
            // Even the active segment goes, once its last record has expired.
            let by_time = if expired >= everything { everything } else { whole_segments(expired) };
            written - by_time.max(whole_segments(everything - limit))
        });

        let mut bytes_per_second = self.rate;
        if self.by_time && self.age >= self.policy.retention {
            let window = horizon.window(traffic.lifetime).max(horizon.present_window()).min(traffic.lifetime);
            let edge = horizon.now - traffic.lifetime;
            let leaving = (traffic.count_at(edge + window) - traffic.count_at(edge)) * own_per_topic_byte;
            bytes_per_second -= leaving / window.max(0.001);
        }
        if self.size >= self.limit {
            bytes_per_second = bytes_per_second.min(0.0);
        }
        let (level, settles) = self.final_level(traffic);
        Projection { ahead: Some(Box::new(ahead)), bytes_per_second, finally: level - self.size, settles }
    }

    fn final_level(&self, traffic: &Traffic) -> (f64, bool) {
        let kept_for = if self.by_time { traffic.lifetime } else { f64::INFINITY };
        let until_limit = if self.rate > 0.0 { self.limit / self.rate } else { f64::INFINITY };
        let rate = traffic.inflow.expected(kept_for.min(until_limit).min(FARTHEST)) * self.share;
        let limit = self.limit + self.overshoot();
        let ceiling = if self.by_time { limit.min(rate * kept_for) } else { limit };
        let half_a_segment = if rate > 0.0 { self.segment(rate) / 2.0 } else { 0.0 };
        let reachable = self.size + rate * FARTHEST;
        match ceiling + half_a_segment {
            level if self.by_time || level <= reachable => (level, true),
            _ => (reachable, self.limit.is_finite()),
        }
    }

    /// A compacted log has two parts. The records younger than `min.compaction.lag.ms` all stay, so that part
    /// grows to the inflow of that time. The older part grows only by what outlives compaction.
    fn compacted(&self, traffic: &Traffic, only_grows: bool) -> Projection {
        let lag = self.policy.min_compaction_lag;
        let protected = traffic.inflow.expected(lag.min(FARTHEST)) * self.share * lag;
        let (young, young_growth) = (protected.min(self.size), (protected - self.size).max(0.0));
        let (survival, most) = if only_grows { (1.0, f64::INFINITY) } else { self.survival(young) };
        let until_cleaned = self.growth_until_cleaned(young);

        let lasting = |written: f64| {
            written.min(young_growth) + ((written - young_growth).max(0.0) * survival).min(most)
        };
        let written = traffic.written.map(|written| written * self.share);
        let ahead = written.map(|written| if written <= until_cleaned { written } else { lasting(written) });
        let keeps_all = young_growth > self.size * UNPROVEN_GROWTH;
        Projection {
            ahead: Some(Box::new(ahead)),
            bytes_per_second: if keeps_all { self.rate } else { self.rate * survival },
            finally: lasting(written[written.len() - 1]),
            settles: most.is_finite() && (young_growth == 0.0 || lag <= FARTHEST),
        }
    }

    /// The share of new bytes that will outlive compaction, and the most that they are forecast to add.
    /// The log's newest `young` bytes are no evidence, as the cleaner may not touch them yet.
    fn survival(&self, young: f64) -> (f64, f64) {
        let measured = self.footprint.trough.as_deref().and_then(|trough| trough.survival).map(f64::from);
        let (old, segment) = (self.size - young, self.segment(self.rate));
        let record = self.footprint.bytes_per_offset().zip(self.footprint.recent_record_bytes());
        let ever =
            record.map(|(per_offset, record)| old / (self.size * (record / per_offset).max(1.0) - young));
        match (measured, ever) {
            // Too small to have been compacted twice: on average it holds half an active segment.
            _ if self.size < 2.0 * segment => (1.0, (segment / 2.0 - self.size).max(0.0)),
            _ if old < (2.0 * segment).max(young * UNPROVEN_GROWTH) => (0.0, 0.0),
            (None, Some(ever)) if ever >= NOTHING_COMPACTED => (ever, f64::INFINITY),
            (Some(measured), _) if measured >= NEW_KEYS => (measured, f64::INFINITY),
            (Some(measured), _) => (measured.max(0.0), self.size * UNPROVEN_GROWTH),
            (None, ever) => (ever.unwrap_or(1.0), self.size * UNPROVEN_GROWTH),
        }
    }

    /// The least that the log will grow by before the cleaner runs, if `min.cleanable.dirty.ratio` is raised:
    /// at 0.9, to ten times what the cleaner left. The doubling that the default allows is not forecast.
    fn growth_until_cleaned(&self, young: f64) -> f64 {
        let ratio = self.policy.min_dirty_ratio;
        let trough = self.footprint.trough.as_deref();
        trough.filter(|trough| trough.after_compaction && ratio > DEFAULT_DIRTY_RATIO).map_or(0.0, |trough| {
            let cleaned = trough.bytes as f64 - young - self.policy.segment;
            (cleaned / (1.0 - ratio) + young - self.size).max(0.0)
        })
    }
}
