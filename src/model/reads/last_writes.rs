//! Looks up the newest timestamp on each partition of the topics that have not been written to since Plimsoll started.

use super::limits::FetchLimits;
use super::readable::{current_log, may_fetch};
use super::{fetches, searches};
use crate::model::topics::{Lookup, TopicKey, Topics};
use crate::model::{Context, Found, ReadPlan, Timestamp};

pub(super) fn plan(topics: &mut Topics, most: usize, limits: &FetchLimits, context: &Context) -> ReadPlan {
    let (mut to_search, mut to_fetch) = (Vec::new(), Vec::new());
    for (key, number, lookup) in wanted(topics, context) {
        let can_fetch = may_fetch(&topics[key], context) && context.settings.reads.bytes_per_second > 0;
        if can_fetch && (lookup == Lookup::Fetch || context.settings.reads.searches_per_poll == 0) {
            to_fetch.push((key, number));
        } else if to_search.len() < most {
            to_search.push((key, number, Timestamp::EPOCH));
        }
    }
    let mut plan = ReadPlan {
        fetches: fetches::for_last_batches(topics, to_fetch, limits, context),
        searches: searches::requests(topics, to_search),
    };
    plan.searches.iter_mut().for_each(|request| request.finds_largest = true);

    let fetched = plan.fetches.iter().flat_map(|request| &request.partitions).map(|fetch| &fetch.partition);
    let searched = plan.searches.iter().flat_map(|request| &request.partitions);
    for asked in fetched.chain(searched.map(|search| &search.partition)) {
        if let Some(topic) = topics.get_mut(&asked.topic) {
            topic.writes.record_attempt(asked.partition);
        }
    }
    plan
}

/// Topics with `max_silence` come first, because a page may be waiting for them.
fn wanted(topics: &Topics, context: &Context) -> Vec<(TopicKey, i32, Lookup)> {
    let mut wanted = Vec::new();
    for (key, topic) in topics.iter().filter(|(_, topic)| !topic.internal) {
        let readable = topic.writes.lookups().filter(|(number, _)| {
            context.settings.shard.owns(&topic.name) && current_log(topic, *number, context).is_some()
        });
        wanted.extend(readable.map(|(number, lookup)| (key, number, lookup)));
    }
    wanted.sort_by_key(|(key, ..)| topics[*key].policy.max_silence.is_none());
    wanted
}

pub(super) fn record(topics: &mut Topics, key: TopicKey, number: i32, found: Found, context: &Context) {
    if let Found::Record { timestamp, .. } = found {
        topics[key].record_newest_stamp(number, timestamp, context);
    }
}
