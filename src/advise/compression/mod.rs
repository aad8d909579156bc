//! What each codec would do to a topic: its records are batched again as a producer would batch them,
//! compressed, and the result is scaled to the topic's retention and replicas.
//!
//! Keys, values and headers stay inside [`RecordSample`]. Only sizes come out.

mod codec;
mod disk;
mod findings;
mod sample;
mod trial;
mod value_compression;

use std::time::Duration;

use serde::Serialize;

pub use disk::{Basis, DiskUsage, Inflow, TopicFacts, inflow_window, records_per_second};
pub use sample::{Header, RecordSample, Run, StoredBatch};
pub use trial::{Batching, Clock, Trial};

use super::finding::Finding;
use crate::model::Codec;

pub const CODECS: [Codec; 5] = [Codec::None, Codec::Gzip, Codec::Snappy, Codec::Lz4, Codec::Zstd];

/// The cheapest in CPU first. Snappy and gzip are left out: lz4 and zstd do about as well for less.
const RECOMMENDABLE: [Codec; 3] = [Codec::None, Codec::Lz4, Codec::Zstd];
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
pub struct SampleSummary {
    pub partitions: usize,
    pub records: u64,
    pub batches: u64,
    /// Those of each partition's newest batch.
    pub codecs: Vec<&'static str>,
    /// In today's batches, without compression. Every ratio is this over a size.
    pub plain_bytes: u64,
    pub stored_bytes: u64,
    pub ratio: f64,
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

/// `None` for a sample without records.
pub fn assess(
    sample: &RecordSample,
    topic: &TopicFacts,
    plan: &Experiment,
    clock: Clock,
) -> Option<Assessment> {
    let summary = summarise(sample)?;
    let disk = DiskUsage::new(topic, summary.stored_bytes as f64 / sample.offsets() as f64);
    let run = |(batching, codec)| Trial::run(sample, batching, codec, clock).scaled(&summary, disk.as_ref());
    let grid = |linger: Option<Duration>, codecs: &[Codec]| {
        let sized = plan.batch_sizes.iter().map(|&bytes| Batching::Limited { bytes, linger });
        Vec::from_iter(sized.flat_map(|batching| codecs.iter().map(move |&codec| (batching, codec))))
    };

    let today = CODECS.map(|codec| (Batching::Today, codec));
    let trials = Vec::from_iter(today.into_iter().chain(grid(None, &CODECS)).map(run));
    let unchanged = trials[..CODECS.len()].iter().filter(|trial| RECOMMENDABLE.contains(&trial.codec));
    let fits = |(batching, _): &(Batching, Codec)| matches!(batching, Batching::Limited { bytes, .. } if *bytes <= topic.largest_batch());
    let lingering = grid(Some(plan.linger), &RECOMMENDABLE).into_iter().filter(fits).map(run);
    let recommendation = choose(unchanged.cloned().chain(lingering).collect(), summary.stored_bytes)
        .map(|trial| recommend(trial, topic, &summary));

    let mut assessment = Assessment { sample: summary, disk, trials, recommendation, findings: Vec::new() };
    assessment.findings = findings::about(&assessment, sample, topic, plan);
    Some(assessment)
}

fn summarise(sample: &RecordSample) -> Option<SampleSummary> {
    let (plain_bytes, stored_bytes) = (sample.plain_bytes(), sample.stored_bytes());
    (sample.records() > 0).then(|| SampleSummary {
        partitions: sample.runs.len(),
        records: sample.records(),
        batches: sample.batches(Batching::Today).count() as u64,
        codecs: CODECS
            .into_iter()
            .filter(|codec| sample.runs.iter().any(|run| run.codec == *codec))
            .map(Codec::as_str)
            .collect(),
        plain_bytes,
        stored_bytes,
        ratio: plain_bytes as f64 / stored_bytes as f64,
    })
}

/// The mildest change that comes close to the best. Measured CPU has no say, so that two runs agree.
fn choose(cheapest_first: Vec<Trial>, stored_bytes: u64) -> Option<Trial> {
    let best = cheapest_first.iter().map(|trial| trial.bytes).min()?;
    cheapest_first.into_iter().find(|trial| gains(stored_bytes, trial.bytes) && !gains(trial.bytes, best))
}

fn gains(before: u64, after: u64) -> bool {
    (after as f64) < before as f64 * (1.0 - MIN_GAIN)
}

fn recommend(trial: Trial, topic: &TopicFacts, sample: &SampleSummary) -> Recommendation {
    let mut producer_settings = vec![format!("compression.type={}", trial.codec.as_str())];
    producer_settings.extend(trial.batch_size_bytes.map(|bytes| format!("batch.size={bytes}")));
    producer_settings.extend(trial.linger_ms.map(|millis| format!("linger.ms={millis}")));
    let gib_per_record = sample.plain_bytes as f64 / sample.records as f64 / trial::GIB;
    let cpu_cores = topic.records_per_second.map(|rate| rate * gib_per_record * trial.cpu_seconds_per_gib);
    Recommendation { trial, producer_settings, cpu_cores }
}
