//! Which searches by time the forecasts need in one poll, and what their answers mean.
//!
//! Each search makes a broker decode a batch. So a log's oldest record is looked up only when the log's start has
//! moved, and topics that are too small to matter to a disk share a few searches a poll.

use std::time::Duration;

use foldhash::HashSet;

use super::backfill::InflowBackfill;
use crate::model::bytes::{RetentionFault, RetentionPolicy};
use crate::model::partition::PartitionState;
use crate::model::topics::{TopicKey, TopicState, Topics};
use crate::model::{Context, Found, Period, Timestamp};

/// A topic is large if it would take this share of the smallest volume an hour from now.
const LARGE_TOPIC_SHARE: f64 = 0.001;
/// The searches in one poll for all other topics together.
const SMALL_TOPIC_SEARCHES: usize = 32;

/// A topic, a partition and the time to search for.
pub(in crate::model) type Search = (TopicKey, i32, Timestamp);

#[derive(Default)]
pub(super) struct Searches {
    /// The searches for logs' oldest records: at most one for each partition, the largest topics first.
    of_oldest: Vec<Search>,
    backfills: Vec<InflowBackfill>,
    /// How many more this poll may make.
    budget: usize,
}

impl Searches {
    pub fn plan(topics: &Topics, smallest_volume: Option<u64>, limit: usize, context: &Context) -> Self {
        // The other half of a poll's searches is kept for the ages of unread records.
        let budget = limit.min(context.settings.reads.searches_per_poll as usize / 2);
        let threshold = smallest_volume.map_or(f64::INFINITY, |bytes| bytes as f64 * LARGE_TOPIC_SHARE);
        let mut candidates: Vec<_> = topics
            .iter()
            .filter(|(_, topic)| {
                needs_backfill(topic, context) || oldest_searches(topic, context).next().is_some()
            })
            .map(|(key, topic)| (size_in_an_hour(topic, context), key))
            .collect();
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (large, small) = candidates.split_at(candidates.partition_point(|(size, _)| *size >= threshold));

        let mut plan = Self { budget, ..Self::default() };
        let mut left = budget;
        for &(_, key) in large.iter().filter(|(_, key)| needs_backfill(&topics[*key], context)) {
            let policy = topics[key].retention_policy(context.poll);
            let backfill = policy.and_then(|policy| InflowBackfill::new(key, &topics[key], &policy, context));
            let Some(backfill) = backfill else { continue };
            // Backfills leave a quarter of the budget to the oldest records.
            if backfill.cost() + budget / 4 > left {
                break;
            }
            left -= backfill.cost();
            plan.backfills.push(backfill);
        }
        let of_topic = |&(_, key): &(f64, TopicKey)| {
            oldest_searches(&topics[key], context).map(move |(number, time)| (key, number, time))
        };
        let of_small = small.iter().flat_map(of_topic).take(SMALL_TOPIC_SEARCHES);
        plan.of_oldest = large.iter().flat_map(of_topic).chain(of_small).take(left).collect();
        plan
    }

    /// A request can name a partition only once, so a round has at most one search for each.
    pub fn next_round(&mut self, limit: usize) -> Vec<Search> {
        let limit = limit.min(self.budget);
        let mut round: Vec<_> = self.of_oldest.drain(..limit.min(self.of_oldest.len())).collect();
        if !self.backfills.is_empty() {
            let busy: HashSet<_> = round.iter().map(|&(key, number, _)| (key, number)).collect();
            let of_backfills = (self.backfills.iter())
                .flat_map(|backfill| backfill.wanted().map(|(number, time)| (backfill.topic, number, time)))
                .filter(|&(key, number, _)| !busy.contains(&(key, number)));
            round.extend(of_backfills.take(limit - busy.len()));
        }
        self.budget -= round.len();
        round
    }

    pub fn record(
        &mut self,
        topics: &mut Topics,
        (key, number, time): Search,
        found: Found,
        context: &Context,
    ) {
        let topic = &mut topics[key];
        let backfill = self.backfills.iter_mut().find(|backfill| backfill.topic == key);
        let is_of_backfill =
            backfill.is_some_and(|backfill| backfill.record(topic, number, time, found, context));
        let policy = topic.retention_policy(context.poll);
        let tiered = policy.is_some_and(|policy| policy.tiered);
        let Some(partition) = topic.partition_mut(number) else { return };
        let Some((start, end)) = partition.offsets_on_disk(tiered, context.poll) else { return };
        partition.bytes.observe_offsets(start, end, context.now);
        let size = partition.bytes.size().unwrap_or(0) as f64;
        let Some(oldest) = &mut partition.bytes.oldest else { return };

        if let (Found::Record { timestamp, .. }, Some(policy)) = (found, policy)
            && timestamp >= policy.far_future(context.now)
        {
            oldest.fault = Some(RetentionFault::FutureTimestamp);
        }
        match found {
            _ if is_of_backfill => {}
            _ if found == Found::Failed || time > context.now => oldest.last_attempt = Some(context.poll),
            Found::Record { timestamp, .. } if time == Timestamp::EPOCH => {
                oldest.timestamp = Some(timestamp);
                oldest.searched = true;
                oldest.last_attempt = None;
            }
            Found::Nothing if time == Timestamp::EPOCH => {
                oldest.timestamp = None;
                oldest.searched = true;
            }
            // The search was for the first record that is not overdue.
            _ => {
                let kept_from =
                    if let Found::Record { offset, .. } = found { offset.clamp(start, end) } else { end };
                let expired = size * (kept_from - start) as f64 / (end - start) as f64;
                if policy.is_some_and(|policy| policy.exceeds_a_segment(expired)) {
                    oldest.fault = oldest.fault.or(Some(RetentionFault::ExpiredSegments));
                }
                oldest.last_attempt = Some(context.poll);
            }
        }
    }

    /// Returns whether any topic's history was extended.
    pub fn finish(self, topics: &mut Topics, context: &Context) -> bool {
        let mut extended = false;
        for backfill in self.backfills {
            let topic = &mut topics[backfill.topic];
            backfill.apply(topic, context);
            extended |= topic.bytes.history.is_backfilled;
        }
        extended
    }
}

/// The bytes of one replica of each partition an hour from now, if nothing were deleted.
fn size_in_an_hour(topic: &TopicState, context: &Context) -> f64 {
    let polls = 3600.0 / context.settings.poll_interval.as_secs_f64().max(0.001);
    let size = |partition: &PartitionState| {
        let inflow =
            partition.added(context.poll) as f64 * partition.bytes.next_record_bytes().unwrap_or(0.0);
        partition.bytes.size().unwrap_or(0) as f64 + inflow * polls
    };
    topic.partitions.iter().map(size).sum()
}

/// A topic that nobody writes to has no rate to recover.
fn needs_backfill(topic: &TopicState, context: &Context) -> bool {
    let history = &topic.bytes.history;
    !history.is_backfilled
        && Period::CONFIGS.is_due(history.backfill_failed, context.poll)
        && topic.partitions.iter().any(|partition| partition.added(context.poll) > 0)
}

fn oldest_searches(topic: &TopicState, context: &Context) -> impl Iterator<Item = (i32, Timestamp)> {
    let policy = topic.retention_policy(context.poll);
    // A tiered log's oldest record is not on the disk.
    let partitions = topic.numbered().filter(move |_| !policy.is_some_and(|policy| policy.tiered));
    partitions
        .filter_map(move |(number, partition)| Some((number, oldest_search(partition, policy, context)?)))
}

/// The time to search for: the epoch, which finds the oldest record; or, if that record looks overdue, a time
/// that shows how much has expired.
fn oldest_search(
    partition: &PartitionState,
    policy: Option<RetentionPolicy>,
    context: &Context,
) -> Option<Timestamp> {
    let (start, _) = partition.offsets_on_disk(false, context.poll).filter(|(start, end)| start < end)?;
    partition.leader?;
    let size = partition.bytes.size();
    if context.settings.sidecar_of.is_some() && size.is_none() {
        return None;
    }
    let Some(oldest) = partition.bytes.oldest.filter(|oldest| oldest.offset >= start) else {
        return Some(Timestamp::EPOCH);
    };
    if !Period::CONFIGS.is_due(oldest.last_attempt, context.poll) {
        return None;
    }
    if !oldest.searched {
        return Some(Timestamp::EPOCH);
    }
    let policy = policy.filter(|policy| oldest.fault.is_none() && !policy.compacts)?;
    let (size, age) = (size? as f64, oldest.age(context.now)?.as_secs_f64());
    let seems_kept_past = |limit: f64| age > limit && policy.exceeds_a_segment(size * (1.0 - limit / age));
    if seems_kept_past(policy.overdue_age()) {
        Some((context.now - Duration::from_secs_f64(policy.overdue_age())).max(Timestamp::from_millis(1)))
    } else {
        // The broker's next check may still delete it. A timestamp in the future would prove that it will not.
        seems_kept_past(policy.retention_seconds * 1.25).then(|| policy.far_future(context.now))
    }
}
