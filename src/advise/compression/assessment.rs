//! What the comparison of codecs is asked to try, and what it answers.

use std::time::Duration;

use serde::Serialize;

use super::disk::DiskUsage;
use super::sample::SampleSummary;
use super::trial::Trial;
use crate::advise::finding::Finding;

/// Predictions are good to about a tenth, so a smaller gain is no reason to change anything.
const MIN_GAIN: f64 = 0.1;

/// What to try.
pub struct Experiment {
    /// In bytes before compression, ascending.
    pub batch_sizes: Vec<u64>,
    /// The longest that a recommendation may have records wait for their batch.
    pub linger: Duration,
}

#[derive(Debug, Serialize)]
pub struct Assessment {
    pub sample: SampleSummary,
    pub disk: Option<DiskUsage>,
    /// Each codec on today's batches, and then on full batches of each size.
    pub trials: Vec<Trial>,
    /// `None` if no change is worth making.
    pub recommendation: Option<Recommendation>,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Serialize)]
pub struct Recommendation {
    #[serde(flatten)]
    pub trial: Trial,
    /// As `key=value`, in names that the Java client and librdkafka share.
    pub producer_settings: Vec<String>,
    /// Over all producers, at the topic's mean rate.
    pub cpu_cores: Option<f64>,
}

/// Whether going from `before` to `after` bytes is worth a change.
pub(super) fn gains(before: u64, after: u64) -> bool {
    (after as f64) < before as f64 * (1.0 - MIN_GAIN)
}
