//! Which batches to fetch in one round, and with which limits.
//!
//! A broker fills a generous limit completely and answers a tight one with nothing, so each limit follows
//! the size of the batches last seen there.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use foldhash::HashSet;

use super::limits::{FetchLimits, MAX_REQUEST_BYTES};
use super::readable::{current_log, first_local_offset, may_fetch};
use crate::model::age::{Cursor, Log, Urgency};
use crate::model::topics::{TopicKey, TopicState, Topics};
use crate::model::{Batch, BatchContent, BrokerId, Context, Fetch, FetchRequest, Isolation, Period};

/// A producer's default batch, with room for its header.
const FIRST_LIMIT: u32 = 17 << 10;
const MIN_LIMIT: u32 = 1 << 10;
/// An unread tail this short may be nothing but transaction markers, one from each producer.
const SHORT_TAIL: i64 = 16;
const SAMPLES_PER_POLL: usize = 50;

/// The most useful kind of read comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Priority {
    /// It may show that there is no lag.
    Tail,
    /// It may find the oldest unread record of some group.
    Worst(Reverse<Urgency>),
    Detail,
    /// Its age is known to be under about a poll interval.
    Recent(Reverse<Urgency>),
}

struct Candidate {
    rank: (Priority, Reverse<Duration>),
    topic: TopicKey,
    partition: i32,
    offset: i64,
    isolation: Isolation,
    limit: u32,
}

pub(super) fn for_ages(
    topics: &Topics,
    failed: &HashSet<(TopicKey, i32)>,
    limits: &FetchLimits,
    context: &Context,
) -> Vec<FetchRequest> {
    let mut candidates = Vec::new();
    for (key, topic) in topics.iter().filter(|(_, topic)| may_fetch(topic, context)) {
        let lagging = topic.lagging().filter(|(number, _)| !failed.contains(&(key, *number)));
        candidates.extend(lagging.filter_map(|(number, _)| candidate(key, topic, number, context)));
    }
    candidates.sort_by_key(|candidate| candidate.rank);
    requests(topics, candidates, limits, context)
}

fn candidate(key: TopicKey, topic: &TopicState, number: i32, context: &Context) -> Option<Candidate> {
    let log = current_log(topic, number, context)?;
    let local = first_local_offset(topic, number, &log, context).filter(|&local| local < log.end)?;
    let partition = topic.partition(number)?;
    let trusts_arrivals = partition.ages.trusts_arrivals(&log);
    let may_have_markers = topic.batches.may_have_markers();
    let rank = |cursor: &Cursor| {
        // On a busy partition every consumer has a short tail, and a different one at each poll.
        let is_quiet = partition.added(context.poll) <= SHORT_TAIL.unsigned_abs();
        let is_idle = !cursor.is_new || (is_quiet && may_have_markers);
        let priority = match cursor.urgency {
            _ if is_idle && log.end - cursor.next() <= SHORT_TAIL => Priority::Tail,
            urgency if cursor.is_recent(trusts_arrivals, context) => Priority::Recent(Reverse(urgency)),
            Urgency::NONE => Priority::Detail,
            urgency => Priority::Worst(Reverse(urgency)),
        };
        (priority, Reverse(cursor.uncertainty(trusts_arrivals, &log, context.now).unwrap_or(Duration::MAX)))
    };
    let open = || {
        let reachable = move |cursor: &&Cursor| cursor.next() >= local || !cursor.bounded_locally;
        partition.ages.cursors().iter().filter(|cursor| cursor.wants_fetch(&log)).filter(reachable)
    };
    let (rank, best) = open().map(|cursor| (rank(cursor), cursor.next())).min()?;
    // One read of a small log answers all of its cursors.
    let whole = partition.bytes.size_bytes(context.poll).and_then(|size| u32::try_from(size).ok());
    let whole = whole.filter(|&size| size <= FIRST_LIMIT);
    let offset = if whole.is_some() { open().map(Cursor::next).min()? } else { best }.max(local);
    // Small batches are read several at a time, in case the other cursors are in the next ones.
    let limit = limit(topic, number, whole);
    let several = limit.saturating_mul(open().count().try_into().unwrap_or(u32::MAX)).min(FIRST_LIMIT);
    let limit = if whole.is_some() { limit } else { limit.max(several) };
    Some(Candidate { rank, topic: key, partition: number, offset, isolation: isolation(offset, &log), limit })
}

fn limit(topic: &TopicState, number: i32, whole_log: Option<u32>) -> u32 {
    let seen = topic.partition(number).and_then(|partition| partition.ages.batch_bytes);
    let batch = seen.or(topic.batches.typical_bytes()).map(|bytes| bytes.saturating_add(bytes / 8));
    batch.max(whole_log).unwrap_or(FIRST_LIMIT).clamp(MIN_LIMIT, MAX_REQUEST_BYTES)
}

fn isolation(offset: i64, log: &Log) -> Isolation {
    if offset < log.stable { Isolation::Committed } else { Isolation::Uncommitted }
}

/// Fetches one recent batch from each of the topics that were sampled longest ago and have new records.
pub(super) fn for_samples(topics: &mut Topics, limits: &FetchLimits, context: &Context) -> Vec<FetchRequest> {
    if limits.budget.balance <= limits.budget.reserve() {
        return Vec::new();
    }
    let mut due: Vec<_> = (topics.iter())
        .filter(|(_, topic)| !topic.internal && may_fetch(topic, context))
        .filter(|(_, topic)| context.settings.shard.owns(&topic.name))
        .map(|(key, topic)| (topic.batches.sampled, key, topic))
        .filter(|(sampled, _, topic)| {
            let has_none = topic.batches.typical_bytes().is_none();
            sampled.is_none_or(|(poll, ends)| {
                (has_none || Period::CONFIGS.is_due(Some(poll), context.poll))
                    && ends != sum_of_ends(topic, context)
            })
        })
        .collect();
    due.sort_by_key(|(sampled, _, _)| *sampled);
    let candidates = due
        .into_iter()
        .filter_map(|(_, key, topic)| sample(key, topic, context))
        .take(SAMPLES_PER_POLL)
        .collect();
    let requests = requests(topics, candidates, limits, context);
    for fetch in requests.iter().flat_map(|request| &request.partitions) {
        if let Some(topic) = topics.get_mut(&fetch.partition.topic) {
            topic.batches.sampled = Some((context.poll, sum_of_ends(topic, context)));
        }
    }
    requests
}

/// Fetches the last batch of each of these partitions. A transaction's marker will do, as it follows a write.
pub(super) fn for_last_batches(
    topics: &Topics,
    partitions: Vec<(TopicKey, i32)>,
    limits: &FetchLimits,
    context: &Context,
) -> Vec<FetchRequest> {
    let candidates = partitions.into_iter().filter_map(|(key, partition)| {
        let topic = &topics[key];
        let log = current_log(topic, partition, context)?;
        first_local_offset(topic, partition, &log, context).filter(|&local| local < log.end)?;
        let (rank, limit) = ((Priority::Detail, Reverse(Duration::ZERO)), limit(topic, partition, None));
        let (offset, isolation) = (log.end - 1, isolation(log.end - 1, &log));
        Some(Candidate { rank, topic: key, partition, offset, isolation, limit })
    });
    requests(topics, candidates.collect(), limits, context)
}

fn sum_of_ends(topic: &TopicState, context: &Context) -> i64 {
    topic.partitions.iter().filter_map(|partition| partition.end(context.poll)).fold(0, i64::wrapping_add)
}

fn sample(key: TopicKey, topic: &TopicState, context: &Context) -> Option<Candidate> {
    let readable = topic.numbered().filter_map(|(number, partition)| {
        let log = current_log(topic, number, context)?;
        let local = first_local_offset(topic, number, &log, context).filter(|&local| local < log.stable)?;
        // Not the last offset, which is a marker after a transaction.
        Some((partition.ages.arrivals.newest_by(), number, (log.stable - 2).max(local)))
    });
    let (_, partition, offset) = readable.max()?;
    let (rank, limit) =
        ((Priority::Detail, Reverse(Duration::ZERO)), limit(topic, partition, None).max(FIRST_LIMIT));
    Some(Candidate { rank, topic: key, partition, offset, isolation: Isolation::Committed, limit })
}

/// Takes candidates in order for as long as the balance lasts.
fn requests(
    topics: &Topics,
    candidates: Vec<Candidate>,
    limits: &FetchLimits,
    context: &Context,
) -> Vec<FetchRequest> {
    let mut balance = limits.budget.balance;
    let mut chosen = BTreeMap::<(BrokerId, Isolation), (u32, Vec<Candidate>)>::new();
    for candidate in candidates {
        let floor = match candidate.rank.0 {
            Priority::Tail | Priority::Worst(_) => 0,
            Priority::Detail => limits.budget.reserve(),
            Priority::Recent(_) => limits.budget.floor_for_recent,
        };
        if balance <= floor {
            continue;
        }
        let partition = topics[candidate.topic].partition(candidate.partition);
        let Some(leader) = partition.and_then(|partition| partition.leader) else { continue };
        let Some(most) = limits.request_bytes(leader) else { continue };
        let (bytes, candidates) = chosen.entry((leader, candidate.isolation)).or_default();
        if candidates.is_empty() || *bytes + candidate.limit <= most {
            *bytes += candidate.limit;
            balance -= i64::from(candidate.limit);
            candidates.push(candidate);
        }
    }
    let request = |((broker, isolation), (max_bytes, mut candidates)): (_, (u32, Vec<Candidate>))| {
        // Kafka returns the first partition's batch whatever its size, so the most useful read goes first.
        let best = candidates.first().map(|best| (best.topic, best.partition));
        candidates.sort_by_key(|candidate| {
            let is_best = best == Some((candidate.topic, candidate.partition));
            (best.map(|(topic, _)| topic) != Some(candidate.topic), candidate.topic, !is_best)
        });
        let partitions =
            candidates.iter().filter_map(|candidate| fetch(&topics[candidate.topic], candidate, context));
        FetchRequest { broker, isolation, max_bytes, partitions: partitions.collect() }
    };
    chosen.into_iter().map(request).collect()
}

fn fetch(topic: &TopicState, candidate: &Candidate, context: &Context) -> Option<Fetch> {
    let log = topic.log(candidate.partition, context.poll)?;
    let cursors = topic.partition(candidate.partition)?.ages.cursors();
    let open = cursors.iter().filter(|cursor| cursor.wants_fetch(&log)).map(Cursor::next);
    let mut wanted: Vec<i64> = open.filter(|&next| next >= candidate.offset).collect();
    wanted.sort_unstable();
    wanted.dedup();
    let partition = topic.partition_ref(candidate.partition)?;
    Some(Fetch { partition, offset: candidate.offset, max_bytes: candidate.limit, wanted })
}

pub(super) fn record(
    topic: &mut TopicState,
    fetch: &Fetch,
    batches: &[Batch],
    had_room: bool,
    context: &Context,
) {
    let number = fetch.partition.partition;
    let Some(log) = topic.log(number, context.poll) else { return };
    let local = first_local_offset(topic, number, &log, context);
    batches.iter().for_each(|batch| topic.batches.record(batch));
    let last = batches.last().filter(|batch| batch.last_offset >= log.end - 1);
    if let Some(stamp) = last.and_then(|batch| batch.max_timestamp) {
        topic.record_newest_stamp(number, stamp, context);
    }
    let typical = topic.batches.typical_bytes().unwrap_or(0);
    let Some(partition) = topic.partition_mut(number) else { return };
    let ages = &mut partition.ages;

    let delivering = batches.iter().filter(|batch| batch.content != BatchContent::NothingToDeliver);
    match delivering.map(|batch| batch.stored_bytes).max() {
        Some(bytes) => ages.batch_bytes = Some(bytes),
        // The batch did not fit, or there is a run of aborted records to get through.
        None if had_room => ages.batch_bytes = Some(fetch.max_bytes.saturating_mul(4).max(typical)),
        None => {}
    }
    if batches.is_empty() {
        // If this was the topic's sample, take it again. The limit grows until the batch fits.
        topic.batches.sampled = None;
        return;
    }
    if local == Some(fetch.offset) {
        ages.cursors_mut()
            .iter_mut()
            .for_each(|cursor| cursor.bounded_locally |= cursor.next() < fetch.offset);
    }
    let evidence = ages.record_batches(fetch.offset, batches, &log);
    topic.record_clock_evidence(&evidence, context.poll);
}
