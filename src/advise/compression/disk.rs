//! From a sample to a topic: the disk that it takes at its retention and replication.

use std::time::Duration;

use serde::Serialize;

use crate::advise::plan::measure::Arrivals;
use crate::advise::plan::message_size::DEFAULT_MAX_BATCH;
use crate::advise::units::{bytes, duration, plural, rate};
use crate::model::{Access, Codec, LocalRetention, Name, TopicCompression, TopicConfig};

/// A day includes both the peak and the night.
const LONGEST_WINDOW: Duration = Duration::from_secs(86_400);
/// A shorter window may hold just one burst, whose rate would be far off once multiplied by days.
const SHORTEST_WINDOW: Duration = Duration::from_secs(60);

/// What the cluster says of a topic. Whatever could not be read is `None`.
#[derive(Clone, Debug, Default)]
pub struct TopicFacts {
    pub name: Name,
    pub partitions: usize,
    /// Over all partitions.
    pub replicas: usize,
    pub config: Option<TopicConfig>,
    /// Over all replicas.
    pub size_bytes: Option<u64>,
    pub records_per_second: Option<f64>,
    /// How that rate is spread over the partitions. If empty, evenly.
    pub inflows: Vec<Arrivals>,
    /// For the commands that findings suggest.
    pub access: Access,
}

impl TopicFacts {
    /// The topic's `max.message.bytes`. The broker refuses a larger batch, so no larger `batch.size` is recommended.
    pub(super) fn largest_batch(&self) -> u64 {
        self.config.as_ref().and_then(|config| config.max_batch_bytes).unwrap_or(DEFAULT_MAX_BATCH)
    }

    /// Each partition's share of the records.
    fn shares(&self) -> Vec<f64> {
        match records_per_second(&self.inflows) {
            Some(all) => self.inflows.iter().map(|inflow| partition_rate(inflow) / all).collect(),
            None => vec![1.0 / self.partitions.max(1) as f64; self.partitions.max(1)],
        }
    }

    /// The topic's `compression.type`.
    pub fn compression_type(&self) -> Option<&'static str> {
        Some(match self.config.as_ref()?.compression? {
            TopicCompression::Producer => "producer",
            TopicCompression::Forced(Codec::None) => "uncompressed",
            TopicCompression::Forced(codec) => codec.as_str(),
        })
    }
}

/// `during` is the window, or the partition's age if it is younger.
fn partition_rate(inflow: &Arrivals) -> f64 {
    Arrivals { during: inflow.during.max(SHORTEST_WINDOW), ..*inflow }.rate()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// Rate × record size × retention × replicas.
    RetentionTime,
    /// `retention.bytes` × partitions × replicas, for most of the bytes.
    RetentionBytes,
    /// What the topic takes now.
    PresentSize,
}

/// The disk that a topic takes over all replicas, if it goes on being written as the sample was.
#[derive(Clone, Debug, Serialize)]
pub struct DiskUsage {
    pub basis: Basis,
    pub bytes: u64,
    pub arithmetic: String,
    /// The size of each partition without `retention.bytes`. Infinite if only that setting deletes.
    #[serde(skip)]
    without_cap: Vec<f64>,
    /// The most that `retention.bytes` lets one partition take, over all its replicas.
    #[serde(skip)]
    cap: f64,
}

/// How far back to count records. `None` where the rate does not decide the size: compaction does, or
/// nothing is deleted. A search of a tiered log could also read from its remote storage.
pub fn inflow_window(config: &TopicConfig) -> Option<Duration> {
    let retention =
        config.retention.filter(|_| config.deletes && !config.compacts && config.tiered.is_none());
    retention.map(|retention| retention.clamp(SHORTEST_WINDOW, LONGEST_WINDOW))
}

/// `None` for a topic that is idle, or too young to have a rate.
pub fn records_per_second(partitions: &[Arrivals]) -> Option<f64> {
    let has_rate = |inflow: &Arrivals| inflow.records > 0 && inflow.during >= SHORTEST_WINDOW;
    partitions.iter().any(has_rate).then(|| partitions.iter().map(partition_rate).sum())
}

impl DiskUsage {
    pub(super) fn new(topic: &TopicFacts, record_bytes: f64) -> Option<Self> {
        let copies = topic.replicas as f64 / topic.partitions.max(1) as f64;
        // During a reassignment, partitions differ in their replicas, so this need not be a whole number.
        let rounded = (copies * 10.0).round() / 10.0;
        let copies_text = if copies == 1.0 { "1 replica".into() } else { format!("{rounded} replicas") };
        let LocalRetention { retention, retention_bytes: limit } =
            topic.config.as_ref().map(TopicConfig::disk_retention).unwrap_or_default();
        let is_compacted = topic.config.as_ref().is_some_and(|config| config.compacts);

        let (basis, without_cap, factors) = match (topic.records_per_second, retention) {
            (Some(per_second), Some(retention)) => {
                let (size, kept) = (bytes(record_bytes.round() as u64), duration(retention));
                let total = per_second * record_bytes * retention.as_secs_f64() * copies;
                let factors = format!("{} × {size} a record × {kept} × {copies_text}", rate(per_second));
                (Basis::RetentionTime, total, Some(factors))
            }
            (_, None) if limit.is_some() && !is_compacted => (Basis::RetentionBytes, f64::INFINITY, None),
            _ => (Basis::PresentSize, topic.size_bytes? as f64, None),
        };
        let cap = limit.map_or(f64::INFINITY, |limit| limit as f64 * copies);
        let mut each = Vec::from_iter(topic.shares().into_iter().map(|share| without_cap * share));
        let total = capped_sum(&each, 1.0, cap);
        let capped = each.iter().filter(|bytes| **bytes >= cap).count();
        let unlimited = match factors {
            Some(factors) => format!("{factors} = {}", bytes(without_cap as u64)),
            None => format!("{} now, on {copies_text}", bytes(total)),
        };
        let (limit, partitions) = (limit.map(bytes), plural(capped as u64, "partition"));
        let arithmetic = match limit.filter(|_| capped > 0) {
            None => unlimited,
            Some(limit) if capped == each.len() => {
                format!("retention.bytes of {limit} × {partitions} × {copies_text} = {}", bytes(total))
            }
            Some(limit) => {
                format!("{unlimited}; retention.bytes holds {partitions} at {limit}, so {}", bytes(total))
            }
        };
        let is_mostly_capped = capped > 0 && capped as f64 * cap * 2.0 >= total as f64;
        // A log that is trimmed by size says nothing of how much it would hold otherwise.
        if is_mostly_capped && topic.records_per_second.is_none() {
            each.fill(f64::INFINITY);
        }
        let basis = if is_mostly_capped { Basis::RetentionBytes } else { basis };
        Some(Self { basis, bytes: total, arithmetic, without_cap: each, cap })
    }

    /// The bytes on disk if records took `factor` times the room that they take now.
    pub(super) fn scaled(&self, factor: f64) -> u64 {
        capped_sum(&self.without_cap, factor, self.cap)
    }
}

fn capped_sum(partitions: &[f64], factor: f64, cap: f64) -> u64 {
    partitions.iter().map(|bytes| (bytes * factor).min(cap)).sum::<f64>().round() as u64
}
