//! Which searches by time the forecasts need in one poll, and what their answers mean.
//!
//! Each makes a broker decode a batch. So a log's oldest record is looked up once for each start that it
//! has, and only topics that weigh on a disk get more than a trickle.

use std::time::Duration;

use foldhash::HashSet;

use super::footprint::{OldestRecord, RetentionFault, local_offsets};
use super::ledger;
use super::policy::RetentionPolicy;
use super::recall::InflowBackfill;
use crate::model::partition::PartitionState;
use crate::model::topics::{TopicKey, TopicState, Topics};
use crate::model::{Context, Found, Period, Timestamp};

/// A topic weighs on a disk if it would take this share of the smallest one an hour from now.
const WEIGHTY_SHARE: f64 = 0.001;
/// The searches in one poll for all other topics.
const TRICKLE: usize = 32;

pub(super) type Search = (TopicKey, i32, Timestamp);

#[derive(Default)]
pub(super) struct Searches {
    /// At most one for each partition, the most important first.
    single: Vec<Search>,
    recalls: Vec<InflowBackfill>,
    /// What is left of this poll's share.
    allowance: usize,
}

impl Searches {
    pub fn plan(topics: &Topics, smallest_volume: Option<u64>, limit: usize, context: &Context) -> Self {
        let allowance = limit.min(context.settings.reads.searches_per_poll as usize / 2);
        let threshold = smallest_volume.map_or(f64::INFINITY, |bytes| bytes as f64 * WEIGHTY_SHARE);
        let mut candidates: Vec<_> = topics
            .iter()
            .filter(|(_, topic)| {
                may_recall(topic, context) || single_searches(topic, context).next().is_some()
            })
            .map(|(key, topic)| (weight(topic, context), key))
            .collect();
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (weighty, light) =
            candidates.split_at(candidates.partition_point(|(weight, _)| *weight >= threshold));

        let mut plan = Self { allowance, ..Self::default() };
        let mut left = allowance;
        for &(_, key) in weighty.iter().filter(|(_, key)| may_recall(&topics[*key], context)) {
            let policy = ledger::policy(&topics[key], context.poll);
            let Some(recall) =
                policy.and_then(|policy| InflowBackfill::new(key, &topics[key], &policy, context))
            else {
                continue;
            };
            if recall.cost() + allowance / 4 > left {
                break;
            }
            left -= recall.cost();
            plan.recalls.push(recall);
        }
        let of_topic = |&(_, key): &(f64, TopicKey)| {
            single_searches(&topics[key], context).map(move |(number, time)| (key, number, time))
        };
        let trickle = light.iter().flat_map(of_topic).take(TRICKLE);
        plan.single = weighty.iter().flat_map(of_topic).chain(trickle).take(left).collect();
        plan
    }

    pub fn next_round(&mut self, limit: usize) -> Vec<Search> {
        let limit = limit.min(self.allowance);
        let mut round: Vec<_> = self.single.drain(..limit.min(self.single.len())).collect();
        if !self.recalls.is_empty() {
            let busy: HashSet<_> = round.iter().map(|&(key, number, _)| (key, number)).collect();
            let probes = (self.recalls.iter())
                .flat_map(|recall| recall.wanted().map(|(number, time)| (recall.topic, number, time)))
                .filter(|&(key, number, _)| !busy.contains(&(key, number)));
            round.extend(probes.take(limit - busy.len()));
        }
        self.allowance -= round.len();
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
        let recall = self.recalls.iter_mut().find(|recall| recall.topic == key);
        let recalled = recall.is_some_and(|recall| recall.record(topic, number, time, found, context));
        let policy = ledger::policy(topic, context.poll);
        let Some(partition) = topic.partition_mut(number) else { return };
        let Some((start, end)) = local_offsets(partition, policy.is_some_and(|own| own.tiered), context.poll)
        else {
            return;
        };
        let footprint = &mut partition.bytes;
        footprint.follow_head(start, end, context.now);
        let size = footprint.size().unwrap_or(0) as f64;
        let Some(head) = &mut footprint.head else { return };

        if let (Found::Record { timestamp, .. }, Some(policy)) = (found, policy)
            && timestamp >= policy.far_ahead(context.now)
        {
            head.finding = Some(RetentionFault::FutureStamp);
        }
        match found {
            _ if recalled => {}
            _ if found == Found::Failed || time > context.now => head.tried = Some(context.poll),
            Found::Record { timestamp, .. } if time == Timestamp::EPOCH => {
                *head = OldestRecord { stamped: Some(timestamp), searched: true, tried: None, ..*head };
            }
            Found::Nothing if time == Timestamp::EPOCH => {
                *head = OldestRecord { stamped: None, searched: true, ..*head }
            }
            _ => {
                let kept_from =
                    if let Found::Record { offset, .. } = found { offset.clamp(start, end) } else { end };
                let expired = size * (kept_from - start) as f64 / (end - start) as f64;
                if policy.is_some_and(|policy| policy.exceeds_a_segment(expired)) {
                    head.finding = head.finding.or(Some(RetentionFault::Expired));
                }
                head.tried = Some(context.poll);
            }
        }
    }

    /// Returns whether any topic's history was extended.
    pub fn finish(self, topics: &mut Topics, context: &Context) -> bool {
        let mut extended = false;
        for recall in self.recalls {
            let topic = &mut topics[recall.topic];
            recall.apply(topic, context);
            extended |= topic.bytes.history.recalled;
        }
        extended
    }
}

/// The bytes of one replica of each partition an hour from now, if nothing were deleted.
fn weight(topic: &TopicState, context: &Context) -> f64 {
    let polls = 3600.0 / context.settings.poll_interval.as_secs_f64().max(0.001);
    let weight = |partition: &PartitionState| {
        let inflow =
            partition.added(context.poll) as f64 * partition.bytes.next_record_bytes().unwrap_or(0.0);
        partition.bytes.size().unwrap_or(0) as f64 + inflow * polls
    };
    topic.partitions.iter().map(weight).sum()
}

/// A topic that nobody writes to has no rate to recover.
fn may_recall(topic: &TopicState, context: &Context) -> bool {
    let history = &topic.bytes.history;
    !history.recalled
        && Period::CONFIGS.is_due(history.recall_failed, context.poll)
        && topic.partitions.iter().any(|partition| partition.added(context.poll) > 0)
}

fn single_searches(topic: &TopicState, context: &Context) -> impl Iterator<Item = (i32, Timestamp)> {
    let policy = ledger::policy(topic, context.poll);
    // A tiered log's oldest record is not on the disk.
    let partitions = topic.numbered().filter(move |_| !policy.is_some_and(|policy| policy.tiered));
    partitions
        .filter_map(move |(number, partition)| Some((number, single_search(partition, policy, context)?)))
}

/// Asks for the oldest record; or, if that looks overdue, for how much has expired behind it.
fn single_search(
    partition: &PartitionState,
    policy: Option<RetentionPolicy>,
    context: &Context,
) -> Option<Timestamp> {
    let (start, _) = local_offsets(partition, false, context.poll).filter(|(start, end)| start < end)?;
    partition.leader?;
    let size = partition.bytes.size();
    if context.settings.sidecar_of.is_some() && size.is_none() {
        return None;
    }
    let Some(head) = partition.bytes.head.filter(|head| head.offset >= start) else {
        return Some(Timestamp::EPOCH);
    };
    if !Period::CONFIGS.is_due(head.tried, context.poll) {
        return None;
    }
    if !head.searched {
        return Some(Timestamp::EPOCH);
    }
    let policy = policy.filter(|policy| head.finding.is_none() && !policy.compacts)?;
    let (size, age) = (size? as f64, head.age(context.now)?.as_secs_f64());
    let seems_kept_past = |limit: f64| age > limit && policy.exceeds_a_segment(size * (1.0 - limit / age));
    if seems_kept_past(policy.overdue_age()) {
        Some((context.now - Duration::from_secs_f64(policy.overdue_age())).max(Timestamp::from_millis(1)))
    } else {
        // It is too soon to blame retention, but a record from the future would be proof enough.
        seems_kept_past(policy.retention * 1.25).then(|| policy.far_ahead(context.now))
    }
}
