//! Recovers a topic's inflow from before the exporter started, by searching a few of its logs by time.
//!
//! If the first offset of the last hour is 36,000 below that of now, and records have 1 kB, the partition received
//! 36 MB in that hour. The times searched are 1, 2, 4... minutes ago, for the windows of the inflow, and then four
//! spread over the whole retention, for what will expire.

use std::time::Duration;

use super::traffic::DAY;
use crate::model::bytes::RetentionPolicy;
use crate::model::topics::{InflowShares, TopicKey, TopicState, bytes_per_new_offset};
use crate::model::{Context, Found, Timestamp};

/// How many partitions stand for the whole topic. Each costs about 20 searches.
const SEARCHED_PARTITIONS: usize = 4;
/// The nearest time searched is this many polls ago, which is the forecast's shortest window.
const NEAREST_POLLS: f64 = 4.0;
/// How far back to search without a time limit: a little more than the forecast's longest window.
const UNLIMITED_SPAN_SECONDS: f64 = 3.0 * DAY;
/// A record with a timestamp further in the future answers every search, whatever was written, so it ends them.
const MAX_CLOCK_SKEW: Duration = Duration::from_secs(300);

pub(super) struct InflowBackfill {
    pub topic: TopicKey,
    /// Descending, from the first point of the topic's history.
    times: Vec<Timestamp>,
    partitions: Vec<SearchedPartition>,
}

struct SearchedPartition {
    number: i32,
    /// The first offset at or after each of the times that have been answered.
    offsets: Vec<i64>,
    done: bool,
}

impl InflowBackfill {
    /// `None` while the topic has no history to extend.
    pub fn new(
        key: TopicKey,
        topic: &TopicState,
        policy: &RetentionPolicy,
        context: &Context,
    ) -> Option<Self> {
        let origin =
            Timestamp::from_millis((topic.bytes.history.curve.first()?.time * 1000.0).round() as i64);
        let mut chosen: Vec<_> = topic.numbered().collect();
        chosen.retain(|(_, partition)| {
            partition.leader.is_some() && partition.bytes.oldest.is_some_and(|oldest| oldest.fault.is_none())
        });
        if chosen.iter().any(|(_, partition)| partition.added(context.poll) > 0) {
            chosen.retain(|(_, partition)| {
                partition.added(context.poll) > 0 || partition.bytes.recent_inflow() > 0.0
            });
        }
        let chosen: Vec<_> =
            chosen.iter().step_by(chosen.len().div_ceil(SEARCHED_PARTITIONS).max(1)).collect();
        chosen.first()?;

        let retention = policy.retention_seconds;
        let longest = if retention.is_finite() { retention.min(365.0 * DAY) } else { UNLIMITED_SPAN_SECONDS };
        let oldest = chosen.iter().filter_map(|(_, partition)| partition.bytes.oldest?.timestamp);
        let span = oldest.map(|oldest| origin.since(oldest).as_secs_f64()).fold(longest, f64::min);
        // The second term keeps a long span from taking more than a dozen doublings.
        let nearest = (NEAREST_POLLS * context.settings.poll_interval.as_secs_f64()).max(span / 20_000.0);
        let doubling = std::iter::successors(Some(nearest), |age| Some(age * 2.0));
        let even =
            [0.25, 0.5, 0.75, 0.95].map(|share| share * span).into_iter().filter(|&age| age >= nearest);
        let ages = [0.0].into_iter().chain(doubling.take_while(|&age| age < span / 5.0)).chain(even);
        let times: Vec<_> = ages.map(|age| origin - Duration::from_secs_f64(age)).collect();

        let done = times.len() < 2;
        let partitions =
            chosen.iter().map(|(number, _)| SearchedPartition { number: *number, offsets: Vec::new(), done });
        Some(Self { topic: key, times, partitions: partitions.collect() })
    }

    /// The most searches that it will make.
    pub fn cost(&self) -> usize {
        self.times.len() * self.partitions.len()
    }

    /// The next search of each partition.
    pub fn wanted(&self) -> impl Iterator<Item = (i32, Timestamp)> {
        let open = self.partitions.iter().filter(|searched| !searched.done);
        open.filter_map(|searched| Some((searched.number, *self.times.get(searched.offsets.len())?)))
    }

    /// Returns whether the search was one that it had asked for.
    pub fn record(
        &mut self,
        topic: &TopicState,
        number: i32,
        time: Timestamp,
        found: Found,
        context: &Context,
    ) -> bool {
        let asked = |searched: &&mut SearchedPartition| {
            searched.number == number
                && !searched.done
                && self.times.get(searched.offsets.len()) == Some(&time)
        };
        let Some(searched) = self.partitions.iter_mut().find(asked) else { return false };
        let Some(partition) = topic.partition(number) else { return false };
        let start = partition.bytes.oldest.map_or(0, |oldest| oldest.offset);
        // Records that arrive with old timestamps make a busy log look idle.
        let has_old_timestamps = !searched.offsets.is_empty() && partition.added(context.poll) > 0;
        let offset = match found {
            Found::Record { timestamp, .. } if timestamp > context.now + MAX_CLOCK_SKEW => None,
            Found::Record { offset, .. } => Some(offset).filter(|&offset| offset > start),
            Found::Nothing => partition.end(context.poll).filter(|_| !has_old_timestamps),
            Found::Failed => None,
        };
        searched.offsets.extend(offset);
        searched.done = offset.is_none();
        true
    }

    /// Extends the topic's history by what was found, scaled from the searched partitions to all.
    pub fn apply(mut self, topic: &mut TopicState, context: &Context) {
        self.partitions.retain(|searched| searched.offsets.len() >= 2);
        let (policy, shares) = (topic.retention_policy(context.poll), InflowShares::new(&topic.partitions));
        let mut share = 0.0;
        let answered = self.partitions.iter().map(|searched| searched.offsets.len()).min().unwrap_or(0);
        let mut written = vec![0.0; answered];
        for searched in &self.partitions {
            let Some(log) = topic.partition(searched.number).map(|partition| &partition.bytes) else {
                continue;
            };
            share += shares.of(log);
            let record = log.bytes_per_offset().or(bytes_per_new_offset(log, policy)).unwrap_or(0.0);
            for (written, &offset) in written.iter_mut().zip(&searched.offsets) {
                *written += (searched.offsets[0] - offset).max(0) as f64 * record;
            }
        }

        let history = &mut topic.bytes.history;
        history.is_backfilled = share > 0.0 || self.times.len() < 2;
        history.backfill_failed = Some(context.poll).filter(|_| !history.is_backfilled);
        if share > 0.0 {
            let of_topic = written.into_iter().map(|written| written / share);
            history.backfill(self.times.into_iter().zip(of_topic).skip(1), context.poll);
        }
    }
}
