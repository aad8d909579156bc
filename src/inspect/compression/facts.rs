//! What the brokers can tell before any record is sampled: the topic's settings, size and rate.

use std::time::{Duration, SystemTime};

use super::tails::{Log, Tail, Tails, tails};
use crate::advise::compression::{TopicFacts, inflow_window, records_per_second};
use crate::advise::plan::measure::Arrivals;
use crate::advise::units::bytes;
use crate::inspect::Error;
use crate::inspect::survey::{Survey, led_partitions};
use crate::kafka::{self, BatchReader};
use crate::model::{Found, OffsetKind, Timestamp, TopicMetadata};

/// Adds to `warnings` what could not be seen, and what follows from that.
pub(super) async fn gather(
    survey: &mut Survey,
    name: &str,
    max_bytes: u64,
    warnings: &mut Vec<String>,
) -> Result<(TopicFacts, Vec<Tail>), Error> {
    let topic = &survey.topic(name)?;
    let (logs, offsets_error) = logs(survey, topic).await;
    let Tails { found: tails, has_oversized, error } = tails(&survey.admin, &logs, max_bytes).await;

    let unread = error
        .or(offsets_error)
        .map(|error| explain(&error))
        .or_else(|| has_oversized.then(oversized))
        .or_else(|| (logs.len() < topic.partitions.len()).then(|| "a partition has no leader".to_owned()));
    match (tails.is_empty(), &unread) {
        (true, None) => return Err(Error::Failed(format!("{name} holds no records to try codecs on"))),
        (true, Some(why)) => return Err(Error::Failed(format!("cannot read {name}: {why}"))),
        (false, Some(why)) => warnings.push(format!("some partitions are left out of the sample: {why}")),
        (false, None) => {}
    }

    let mut facts = TopicFacts {
        name: topic.name.clone(),
        partitions: topic.partitions.len(),
        replicas: topic.partitions.iter().map(|partition| partition.replicas.len()).sum(),
        ..TopicFacts::default()
    };
    match survey.admin.topic_config(&topic.name).await {
        Ok(config) => facts.config = config,
        Err(error) => {
            warnings.push(format!("retention and compression.type are unknown: {}", explain(&error)))
        }
    }
    let window = facts.config.as_ref().and_then(inflow_window);
    if let Some(window) = window.filter(|_| logs.len() == facts.partitions) {
        facts.inflows = inflows(survey, topic, &logs, window).await.unwrap_or_default();
        facts.records_per_second = records_per_second(&facts.inflows);
    }
    if facts.records_per_second.is_none() {
        match size(survey, topic).await {
            Ok(bytes) => facts.size_bytes = Some(bytes),
            Err(why) => warnings.push(format!("the topic's size is unknown: {why}")),
        }
    }
    Ok((facts, tails))
}

fn oversized() -> String {
    format!(
        "a batch unpacks to more than the limit of {}, or is damaged; lower the producers' batch.size, or split \
         very large records",
        bytes(BatchReader::MAX_BATCH_BYTES)
    )
}

fn explain(error: &kafka::Error) -> String {
    match error.missing_acl() {
        Some(acl) => format!("this login lacks the right {} on the {}", acl.operation, acl.resource),
        None => error.to_string(),
    }
}

/// The partitions whose ends could be read, in order, and why any other's could not.
async fn logs(survey: &mut Survey, topic: &TopicMetadata) -> (Vec<Log>, Option<kafka::Error>) {
    let (starts, no_start) = survey.offsets(topic, OffsetKind::LocalStart).await;
    let (ends, no_end) = survey.offsets(topic, OffsetKind::End).await;
    let mut logs = Vec::from_iter(led_partitions(topic).filter_map(|at| {
        Some(Log { start: *starts.get(&at.partition)?, end: *ends.get(&at.partition)?, at })
    }));
    logs.sort_by_key(|log| log.at.partition);
    (logs, no_start.or(no_end))
}

/// `None` unless every partition could be searched.
async fn inflows(
    survey: &mut Survey,
    topic: &TopicMetadata,
    logs: &[Log],
    window: Duration,
) -> Option<Vec<Arrivals>> {
    let now = Timestamp::from(SystemTime::now());
    let found = survey.search(topic, now - window).await;
    let inflow = |log: &Log| match *found.get(&log.at.partition)? {
        Found::Record { offset, timestamp } => Some(Arrivals {
            records: log.end.saturating_sub(offset).max(0).unsigned_abs(),
            during: if offset > log.start { window } else { now.since(timestamp) },
        }),
        Found::Nothing => Some(Arrivals { records: 0, during: window }),
        Found::Failed => None,
    };
    logs.iter().map(inflow).collect()
}

/// Over all replicas.
async fn size(survey: &mut Survey, topic: &TopicMetadata) -> Result<u64, String> {
    let mut dirs = survey.dirs(topic).await;
    let replicas = dirs.dirs.iter().flat_map(|dir| &dir.replicas).filter(|replica| !replica.future);
    let bytes = replicas.map(|replica| replica.bytes).fold(0, u64::saturating_add);
    dirs.denied.as_ref().map(explain).or(dirs.unread.pop()).map_or(Ok(bytes), Err)
}
