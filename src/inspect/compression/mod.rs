//! Samples a topic's newest records, and tries each codec on them. It joins no group and commits nothing.

mod facts;
mod tails;

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use self::facts::gather;
use self::tails::Tail;
use super::{Cluster, Error, OnProgress, Survey};
use crate::advise::compression::{Assessment, Experiment, RecordSample, Run, TopicFacts, assess};
use crate::advise::units::bytes;
use crate::kafka::MetadataOptions;
use crate::kafka::sample::{self, Record};

#[derive(serde::Serialize)]
pub struct Trials {
    pub cluster: String,
    pub topic: String,
    pub partitions: usize,
    pub topic_compression_type: Option<&'static str>,
    pub records_per_second: Option<f64>,
    #[serde(flatten)]
    pub assessment: Assessment,
    /// What could not be seen, and what follows from that.
    pub warnings: Vec<String>,
}

/// Samples at most `max_bytes`, counted without compression. It blocks the thread while it reads and compresses.
pub async fn try_codecs(
    cluster: &Cluster,
    topic: &str,
    max_bytes: u64,
    experiment: &Experiment,
    on_progress: OnProgress<'_>,
) -> Result<Trials, Error> {
    let options = MetadataOptions { only_topic: Some(topic.to_owned()), ..Default::default() };
    let mut survey = Survey::with_options(cluster, options).await?;
    let mut warnings = Vec::new();
    let (facts, tails) = gather(&mut survey, topic, max_bytes, &mut warnings).await?;
    let facts = TopicFacts { access: cluster.config.model.access.clone(), ..facts };
    on_progress("Sampling records");
    let sample = read(cluster, topic, max_bytes, tails)?;
    on_progress("Trying codecs");
    let assessment = assess(&sample, &facts, experiment, &cpu_time).ok_or_else(|| {
        let limit = bytes(max_bytes);
        Error::Failed(format!("no record of {topic} was found that fits in {limit}; raise --max-bytes"))
    })?;
    Ok(Trials {
        cluster: cluster.config.name.clone(),
        topic: topic.to_owned(),
        partitions: facts.partitions,
        topic_compression_type: facts.compression_type(),
        records_per_second: facts.records_per_second,
        assessment,
        warnings,
    })
}

/// Unlike the wall clock, it gives the same figures on a busy machine.
fn cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

fn read(cluster: &Cluster, topic: &str, max_bytes: u64, tails: Vec<Tail>) -> Result<RecordSample, Error> {
    let ranges = tails.iter().filter_map(|Tail { partition, batches, .. }| {
        Some((*partition, *batches.first()?.offsets.start()..=*batches.last()?.offsets.end()))
    });
    let ranges = ranges.collect();
    let mut runs = BTreeMap::from_iter(
        tails.into_iter().map(|tail| (tail.partition, (Run::new(tail.codec, tail.batches), tail.share))),
    );

    let mut left = max_bytes;
    let take = |record: &Record| {
        let Some((run, share)) = runs.get_mut(&record.partition) else { return ControlFlow::Break(()) };
        let before = run.plain_bytes();
        // A first record may overrun its partition's share, or a topic of large ones would give no sample.
        let limit = if before == 0 { left } else { (before + left).min(*share) };
        let place = (record.offset, record.timestamp_millis.unwrap_or_default());
        let has_room = run.offer(limit, place, (record.key, record.value), &record.headers);
        left -= run.plain_bytes() - before;
        if has_room { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let config = &cluster.config;
    let connector = cluster.connector()?;
    sample::read(&connector, &config.bootstrap_servers, topic, ranges, config.request_timeout, take)?;
    Ok(RecordSample::new(runs.into_values().map(|(run, _)| run)))
}
