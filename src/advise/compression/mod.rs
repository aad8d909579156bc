//! What each codec would do to a topic: its records are batched again as a producer would batch them,
//! compressed, and the result is scaled to the topic's retention and replicas.
//!
//! Keys, values and headers stay inside [`RecordSample`]. Only sizes come out.

mod assessment;
mod codec;
mod disk;
mod findings;
mod sample;
mod trial;

use std::time::Duration;

pub use assessment::{Assessment, Experiment, Recommendation};
pub use disk::{Basis, DiskUsage, TopicFacts, inflow_window, records_per_second};
pub use sample::{Header, RecordSample, Run, SampleSummary, StoredBatch};
pub use trial::Trial;

use self::assessment::gains;
use self::codec::CODECS;
use self::findings::Evidence;
use self::sample::Batching;
use self::trial::Clock;
use crate::model::Codec;

/// The cheapest in CPU first. Snappy and gzip are left out: lz4 and zstd do about as well for less.
const RECOMMENDABLE: [Codec; 3] = [Codec::None, Codec::Lz4, Codec::Zstd];

/// `None` for a sample without records.
pub fn assess(
    sample: &RecordSample,
    topic: &TopicFacts,
    experiment: &Experiment,
    clock: Clock,
) -> Option<Assessment> {
    let summary = sample.summary()?;
    let disk = DiskUsage::new(topic, summary.stored_bytes as f64 / sample.offsets() as f64);
    let run = |settings| Trial::run(sample, &summary, disk.as_ref(), settings, clock);
    let grid = |linger: Option<Duration>, codecs: &[Codec]| {
        let sized = experiment.batch_sizes.iter().map(|&bytes| Batching::Limited { bytes, linger });
        Vec::from_iter(sized.flat_map(|batching| codecs.iter().map(move |&codec| (batching, codec))))
    };

    let today = CODECS.map(|codec| (Batching::Today, codec));
    let trials = Vec::from_iter(today.into_iter().chain(grid(None, &CODECS)).map(run));
    let unchanged = trials[..CODECS.len()].iter().filter(|trial| RECOMMENDABLE.contains(&trial.codec));
    let fits = |(batching, _): &(Batching, Codec)| match batching {
        Batching::Limited { bytes, .. } => *bytes <= topic.largest_batch(),
        Batching::Today => false,
    };
    let lingering = grid(Some(experiment.linger), &RECOMMENDABLE).into_iter().filter(fits).map(run);
    let recommendation = choose(unchanged.cloned().chain(lingering).collect(), summary.stored_bytes)
        .map(|trial| recommend(trial, topic, &summary));

    let mut assessment = Assessment { sample: summary, disk, trials, recommendation, findings: Vec::new() };
    assessment.findings = Evidence { assessment: &assessment, sample, topic, experiment }.findings();
    Some(assessment)
}

/// The cheapest change that comes close to the best. Measured CPU time is ignored, so that two runs agree.
fn choose(cheapest_first: Vec<Trial>, stored_bytes: u64) -> Option<Trial> {
    let best = cheapest_first.iter().map(|trial| trial.bytes).min()?;
    cheapest_first.into_iter().find(|trial| gains(stored_bytes, trial.bytes) && !gains(trial.bytes, best))
}

fn recommend(trial: Trial, topic: &TopicFacts, sample: &SampleSummary) -> Recommendation {
    let mut producer_settings = vec![format!("compression.type={}", trial.codec.as_str())];
    producer_settings.extend(trial.batch_size_bytes.map(|bytes| format!("batch.size={bytes}")));
    producer_settings.extend(trial.linger_ms.map(|millis| format!("linger.ms={millis}")));
    let gib_per_record = sample.plain_bytes as f64 / sample.records as f64 / trial::GIB;
    let cpu_cores = topic.records_per_second.map(|rate| rate * gib_per_record * trial.cpu_seconds_per_gib);
    Recommendation { trial, producer_settings, cpu_cores }
}
