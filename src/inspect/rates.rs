//! Measures how fast a topic is written and read: by watching it for a while, and by searching its logs for the past.

use std::time::{Duration, Instant, SystemTime};

use super::groups::GroupAssignment;
use super::{Error, Survey};
use crate::advise::plan::measure::{self, Arrivals, Offsets, Oldest, Worker, WorkerRate};
use crate::model::{Found, OffsetKind, ReadSettings, Timestamp, TopicMetadata};

/// How often a group's commits are read while it is watched.
const COMMIT_POLL_INTERVAL: Duration = Duration::from_millis(200);

pub struct Watched {
    pub arrivals: Arrivals,
    /// How fast the group's members read, if one was watched and they committed often enough.
    pub worker_rate: Option<WorkerRate>,
}

pub async fn watch(
    survey: &mut Survey,
    topic: &TopicMetadata,
    group: Option<&GroupAssignment>,
    sample: Duration,
) -> Result<Watched, Error> {
    let before = ends(survey, topic).await?;
    let began = Instant::now();
    let mut workers = vec![Worker::default(); group.map_or(0, GroupAssignment::member_count)];
    let mut halfway = None;
    while let Some(left) = sample.checked_sub(began.elapsed()) {
        if let Some(group) = group {
            if halfway.is_none() && left <= sample / 2 {
                halfway = Some(ends(survey, topic).await?);
            }
            for (worker, commits) in workers.iter_mut().zip(group.commits(survey, &topic.name).await?) {
                worker.observe(commits, began.elapsed());
            }
        }
        tokio::time::sleep(left.min(COMMIT_POLL_INTERVAL)).await;
    }
    let after = ends(survey, topic).await?;
    let arrivals = Arrivals::between(&before, &after, began.elapsed());
    Ok(Watched { arrivals, worker_rate: measure::worker_rate(&workers, &halfway.unwrap_or(before)) })
}

/// The arrivals in windows of equal length over the last `span`, by the records' timestamps. `None` if the logs cannot
/// be searched, or `reads` does not allow it.
pub async fn history(
    survey: &mut Survey,
    topic: &TopicMetadata,
    span: Duration,
    reads: &ReadSettings,
) -> Option<Vec<Arrivals>> {
    let tiered = survey.config(topic).await.is_ok_and(|config| config.tiered.is_some());
    if (tiered && !reads.remote) || reads.searches_per_poll == 0 {
        return None;
    }
    let (ends, now) = (ends(survey, topic).await.ok()?, Timestamp::from(SystemTime::now()));
    let first = survey.search(topic, Timestamp::EPOCH).await;
    let oldest = Vec::from_iter(first.into_values().filter_map(|found| match found {
        Found::Record { offset, timestamp } => Some(Oldest { stamped: timestamp, trimmed: offset > 0 }),
        Found::Nothing | Found::Failed => None,
    }));
    let max_windows = reads.searches_per_poll / topic.partitions.len() as u32;

    let mut boundaries = Vec::new();
    for time in measure::window_starts(&oldest, span, max_windows, now) {
        let found = survey.search(topic, time).await;
        let offsets = ends.iter().map(|(&partition, &end)| match found.get(&partition)? {
            Found::Record { offset, .. } => Some((partition, end.min(*offset))),
            Found::Nothing => Some((partition, end)),
            Found::Failed => None,
        });
        boundaries.push((time, offsets.collect::<Option<Offsets>>()?));
    }
    boundaries.push((now, ends));
    let windows = boundaries.iter().zip(&boundaries[1..]);
    let arrivals =
        windows.map(|((from, before), (to, after))| Arrivals::between(before, after, to.since(*from)));
    Some(arrivals.collect())
}

/// Fails unless every partition's end is read, since the rate of some would be taken for that of the whole topic.
async fn ends(survey: &mut Survey, topic: &TopicMetadata) -> Result<Offsets, Error> {
    let (ends, _) = survey.offsets(topic, OffsetKind::End).await;
    match topic.partitions.iter().find(|partition| !ends.contains_key(&partition.index)) {
        Some(unread) => Err(Error::Failed(format!(
            "cannot read the end of partition {} of {}, so its rate is unknown",
            unread.index, topic.name
        ))),
        None => Ok(ends),
    }
}
