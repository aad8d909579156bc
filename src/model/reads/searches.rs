//! Which partitions to search by time (ListOffsets) in one round. A search needs no Read ACL and transfers no
//! records, but it makes the broker decode a batch.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use foldhash::HashSet;

use super::readable::{current_log, stays_local};
use crate::model::age::{Cursor, Log, Urgency};
use crate::model::storage::Storage;
use crate::model::topics::{TopicKey, TopicState, Topics};
use crate::model::{BrokerId, Context, Found, Search, SearchRequest, Timestamp};

/// Timestamps that go backwards could keep a search from ever closing in.
const MAX_PER_CURSOR: u8 = 24;
/// Smaller rounds are not worth their trips to the brokers.
const MIN_PER_ROUND: usize = 250;
/// An age is good enough once its range is narrower than this share of it, or than a second.
const PRECISION: f64 = 0.02;
/// The same for a commit that keeps moving: arrival times bound its age at no cost, and a search is soon outdated.
const PRECISION_WHILE_MOVING: f64 = 0.06;

/// What a search is for, the most urgent first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Purpose {
    /// It may find the oldest unread record of some group.
    WorstAge(Reverse<Urgency>),
    /// Whether an earlier record keeps one that seems about to expire.
    Retention,
    /// Whether some producer's clock is ahead.
    FutureStamps,
    OtherAge,
}

struct Candidate {
    rank: (Purpose, Reverse<Duration>),
    topic: TopicKey,
    partition: i32,
    position: i64,
    time: Timestamp,
}

pub(super) fn for_ages(
    topics: &mut Topics,
    failed: &HashSet<(TopicKey, i32)>,
    limit: usize,
    context: &Context,
) -> Vec<SearchRequest> {
    let mut candidates = Vec::new();
    for (key, topic) in topics.iter() {
        let lagging = topic.lagging().filter(|(number, _)| !failed.contains(&(key, *number)));
        candidates.extend(lagging.clone().filter_map(|(number, _)| candidate(key, topic, number, context)));
        if topic.disorder.search_ahead_by(context.poll).is_some() {
            // Only the partition that was written last is searched, as a sample of the topic's producers.
            let bounded = lagging.filter(|(number, _)| has_unread_cursor(topic, *number, context));
            let newest = bounded.max_by_key(|(_, partition)| partition.ages.arrivals.newest_by());
            candidates.extend(newest.and_then(|(number, _)| for_future_stamps(key, topic, number, context)));
        }
    }
    candidates.sort_by_key(|candidate| candidate.rank);
    // What one round finds shows where the next should look, so it takes only a part of what is left.
    let round = (candidates.len().max(limit) / 4).max(MIN_PER_ROUND);
    candidates.truncate(round.min(limit));
    // A request can name a partition only once. Checking clocks wins, because a bound must be right before it is
    // narrow.
    candidates.sort_by_key(|candidate| {
        (candidate.topic, candidate.partition, candidate.rank.0 != Purpose::FutureStamps)
    });
    candidates.dedup_by_key(|candidate| (candidate.topic, candidate.partition));
    for candidate in &candidates {
        let topic = &mut topics[candidate.topic];
        let partition = topic.partition_mut(candidate.partition);
        let cursor = partition.and_then(|partition| partition.ages.cursor_mut(candidate.position));
        match (candidate.rank.0, cursor) {
            (Purpose::FutureStamps, _) => topic.disorder.record_search_sent(context.poll),
            (Purpose::Retention, Some(cursor)) => cursor.record_retention_search_sent(),
            (_, Some(cursor)) => cursor.searches += 1,
            (_, None) => {}
        }
    }
    let searches = candidates.iter().map(|candidate| (candidate.topic, candidate.partition, candidate.time));
    requests(topics, searches.collect())
}

fn candidate(key: TopicKey, topic: &TopicState, number: i32, context: &Context) -> Option<Candidate> {
    let log = current_log(topic, number, context)?;
    let ages = &topic.partition(number)?.ages;
    let trusts_arrivals = ages.trusts_arrivals(&log);
    let check_clocks = trusts_arrivals && ages.clock_check.is_due(context.poll);
    let candidates = ages.cursors().iter().filter_map(|cursor| {
        let uncertainty = cursor.uncertainty(trusts_arrivals, &log, context.now).unwrap_or(Duration::MAX);
        let is_wanted = (check_clocks && cursor.searches == 0)
            || uncertainty > tolerance(cursor, trusts_arrivals, &log, context);
        let (purpose, time) = if is_wanted && cursor.wants_search(&log) && cursor.searches < MAX_PER_CURSOR {
            let purpose = match cursor.urgency {
                Urgency::NONE => Purpose::OtherAge,
                urgency => Purpose::WorstAge(Reverse(urgency)),
            };
            (purpose, ages.search_time(cursor, &log, context.now)?)
        } else {
            let config = topic.config(context.poll)?;
            (Purpose::Retention, cursor.retention_search_time(config, &log, context.now)?)
        };
        let rank = (purpose, Reverse(uncertainty));
        let candidate = Candidate { rank, topic: key, partition: number, position: cursor.position(), time };
        stays_local(topic, number, time, &log, context).then_some(candidate)
    });
    candidates.min_by_key(|candidate| candidate.rank)
}

/// Whether some age here is a bound, as its record has not been fetched.
fn has_unread_cursor(topic: &TopicState, number: i32, context: &Context) -> bool {
    let log = current_log(topic, number, context).zip(topic.partition(number));
    log.is_some_and(|(log, partition)| {
        partition.ages.cursors().iter().any(|cursor| cursor.wants_search(&log))
    })
}

fn for_future_stamps(key: TopicKey, topic: &TopicState, number: i32, context: &Context) -> Option<Candidate> {
    let log = current_log(topic, number, context)?;
    let (end, written_by) = topic.partition(number)?.ages.newest(&log);
    let time = written_by + topic.disorder.search_ahead_by(context.poll)?;
    let rank = (Purpose::FutureStamps, Reverse(Duration::ZERO));
    let candidate = Candidate { rank, topic: key, partition: number, position: end, time };
    stays_local(topic, number, time, &log, context).then_some(candidate)
}

fn tolerance(cursor: &Cursor, trusts_arrivals: bool, log: &Log, context: &Context) -> Duration {
    let age = cursor.age(trusts_arrivals, log, context.now).unwrap_or_default().low;
    if cursor.is_new && trusts_arrivals {
        age.mul_f64(PRECISION_WHILE_MOVING).max(context.settings.poll_interval.mul_f64(1.4))
    } else {
        age.mul_f64(PRECISION).max(Duration::from_secs(1))
    }
}

pub(super) fn for_forecasts(
    topics: &mut Topics,
    storage: &mut Storage,
    limit: usize,
    context: &Context,
) -> Vec<SearchRequest> {
    // The forecasts work in monotonic time throughout. A search for the epoch asks for the first record.
    let in_wall_time = |(key, number, time): (TopicKey, i32, Timestamp)| {
        let wall = topics[key].clock_offset.to_wall(time).max(Timestamp::from_millis(1));
        (key, number, if time == Timestamp::EPOCH { time } else { wall })
    };
    let wanted = storage.wanted_searches(topics, limit, context);
    let (allowed, refused): (Vec<_>, Vec<_>) =
        wanted.into_iter().map(in_wall_time).partition(|&(key, number, time)| {
            let topic = &topics[key];
            current_log(topic, number, context)
                .is_some_and(|log| stays_local(topic, number, time, &log, context))
        });
    for (key, number, time) in refused {
        record_for_forecasts(topics, storage, (key, number, time), Found::Failed, context);
    }
    requests(topics, allowed)
}

pub(super) fn record_for_forecasts(
    topics: &mut Topics,
    storage: &mut Storage,
    (key, number, time): (TopicKey, i32, Timestamp),
    mut found: Found,
    context: &Context,
) {
    let clock_offset = topics[key].clock_offset;
    let time = if time == Timestamp::EPOCH { time } else { clock_offset.to_monotonic(time) };
    if let Found::Record { timestamp, .. } = &mut found {
        *timestamp = clock_offset.to_monotonic(*timestamp);
    }
    storage.record_search(topics, (key, number, time), found, context);
}

pub(super) fn requests(topics: &Topics, mut searches: Vec<(TopicKey, i32, Timestamp)>) -> Vec<SearchRequest> {
    searches.sort_unstable();
    let mut by_broker = BTreeMap::<BrokerId, Vec<Search>>::new();
    for (key, number, time) in searches {
        if let Some(partition) = topics[key].partition_ref(number) {
            // Kafka reads a negative time as a request for something else.
            let time = time.max(Timestamp::EPOCH);
            by_broker.entry(partition.leader).or_default().push(Search { partition, time });
        }
    }
    by_broker
        .into_iter()
        .map(|(broker, partitions)| SearchRequest { broker, finds_largest: false, partitions })
        .collect()
}

pub(super) fn record(topic: &mut TopicState, number: i32, time: Timestamp, found: Found, context: &Context) {
    let Some(log) = topic.log(number, context.poll) else { return };
    let Some(partition) = topic.partition_mut(number) else { return };
    let evidence = partition.ages.record_search(time, found, &log);
    topic.record_clock_evidence(&evidence, context.poll);
}
