//! Fetches unread batches for their sizes and timestamps. No other request tells how many bytes follow an offset, or
//! how old the record at an offset is.

use std::collections::{BTreeMap, BTreeSet};

use crate::advise::plan::cut::{Log, Reader, Remedy, Tail, Tightening};
use crate::inspect::survey::{Survey, led_partitions};
use crate::model::{Batch, BatchContent, Fetched, PartitionRef, Right, Timestamp, TopicMetadata};

const FETCH_BYTES: u32 = 1 << 20;
/// Holds a short tail of markers, which take 78 bytes each.
const MARKER_FETCH_BYTES: u32 = 4096;
/// Where a log's size is not known, as in tiered storage. It only sets how much is asked for at a time.
const ASSUMED_RECORD_BYTES: f64 = 1024.0;

/// Finds the groups near the end that have only transaction markers left.
pub(super) async fn find_markers(
    survey: &mut Survey,
    topic: &TopicMetadata,
    logs: &mut BTreeMap<i32, Option<Log>>,
    readers: &[Reader],
    mut budget: u64,
) {
    for at in led_partitions(topic) {
        let Some(Some(log)) = logs.get_mut(&at.partition) else { continue };
        let end = log.end;
        for position in positions(log, at.partition, readers).into_iter().rev() {
            if !log.is_near_end(position) {
                break;
            }
            let batches = fetch(survey, &at, log, position, MARKER_FETCH_BYTES, &mut budget).await;
            let batches = batches.unwrap_or_default();
            let mut unread = batches.iter().filter(|batch| batch.base_offset < end);
            let whole = batches.last().is_some_and(|last| last.last_offset >= end - 1);
            if !whole || unread.any(|batch| batch.content != BatchContent::NothingToDeliver) {
                break;
            }
            log.markers_from = Some(position);
        }
    }
}

/// Adds up the sizes of the unread batches, where it is not yet clear that they fit in `limit`. Fetches about `budget`
/// bytes in all.
pub(super) async fn measure_sizes(
    survey: &mut Survey,
    topic: &TopicMetadata,
    logs: &mut BTreeMap<i32, Option<Log>>,
    readers: &[Reader],
    limit: u64,
    mut budget: u64,
) {
    // `max.message.bytes` may have been higher once, so what is left of the budget goes to the groups
    // whose records seem to fit by that setting alone.
    for trusts_max_batch in [true, false] {
        for at in led_partitions(topic) {
            let Some(Some(log)) = logs.get_mut(&at.partition) else { continue };
            let mean = log.mean_record_bytes().unwrap_or(ASSUMED_RECORD_BYTES);
            let cost = |position| ((log.records_from(position) as f64 * mean) as u64).min(limit);
            let fits = |position| {
                log.surely_fits(position, limit)
                    || (trusts_max_batch && log.fits_at_max_batch_size(position, limit))
            };
            let mut positions = positions(log, at.partition, readers).into_iter();
            let Some(lowest) = positions.find(|at| !fits(*at) && cost(*at) <= budget) else { continue };

            // Backwards, since nothing before the newest `limit` bytes needs measuring.
            let stride = ((f64::from(FETCH_BYTES) / mean) as i64).max(1);
            let mut tail = log.tail.take().unwrap_or(Tail { from: log.end, batches: Vec::new() });
            while tail.from > lowest && tail.bytes() <= limit {
                let from = tail.from.saturating_sub(stride).max(lowest);
                let Some(batches) = fetch_range(survey, &at, log, from, tail.from, &mut budget).await else {
                    break;
                };
                tail.from = batches.first().map_or(from, |first| first.base_offset.min(from));
                tail.batches
                    .extend(batches.iter().rev().map(|batch| (batch.last_offset, batch.stored_bytes.into())));
            }
            log.tail = Some(tail);
        }
    }
}

/// Reads the timestamp of each group's next batch, where the search by time does not show that the batch is kept.
pub(super) async fn read_timestamps(
    survey: &mut Survey,
    topic: &TopicMetadata,
    logs: &mut BTreeMap<i32, Option<Log>>,
    readers: &[Reader],
    limits: &Tightening,
    young_since: Timestamp,
    mut budget: u64,
) {
    for at in led_partitions(topic) {
        let Some(Some(log)) = logs.get_mut(&at.partition) else { continue };
        let positions = positions(log, at.partition, readers).into_iter();
        for offset in
            BTreeSet::from_iter(positions.flat_map(|position| log.offsets_to_date(position, limits)))
        {
            let batches = fetch(survey, &at, log, offset, 1, &mut budget).await.unwrap_or_default();
            if let Some(newest) = batches.first().and_then(|batch| batch.max_timestamp) {
                log.is_young.insert(offset, newest >= young_since);
            }
        }
    }
}

/// The next offset of each group that has something left to read.
pub(super) fn positions(log: &Log, partition: i32, readers: &[Reader]) -> BTreeSet<i64> {
    let commits = readers.iter().filter_map(|reader| reader.commits.as_ref().ok());
    let all = commits.map(|commits| log.position(commits.get(&partition).copied()));
    all.filter(|position| *position < log.end).collect()
}

/// Every batch that holds an offset of `from..to`, or `None` if they cannot all be fetched.
async fn fetch_range(
    survey: &mut Survey,
    at: &PartitionRef,
    log: &mut Log,
    from: i64,
    to: i64,
    budget: &mut u64,
) -> Option<Vec<Batch>> {
    let (mut offset, mut all) = (from, Vec::new());
    while offset < to {
        let batches = fetch(survey, at, log, offset, FETCH_BYTES, budget).await?;
        offset = Some(batches.last()?.last_offset.saturating_add(1)).filter(|next| *next > offset)?;
        all.extend(batches.into_iter().filter(|batch| batch.base_offset < to));
    }
    Some(all)
}

/// The first batch comes whole, however small `max_bytes` is. A missing ACL is noted in `log`.
async fn fetch(
    survey: &mut Survey,
    at: &PartitionRef,
    log: &mut Log,
    offset: i64,
    max_bytes: u32,
    budget: &mut u64,
) -> Option<Vec<Batch>> {
    if *budget == 0 {
        return None;
    }
    let result = survey.admin.fetch_batches(at, offset, max_bytes).await;
    if result.as_ref().is_err_and(|error| error.missing_acl() == Some(Right::READ_TOPIC)) {
        log.barrier.get_or_insert(Remedy::Grant(Right::READ_TOPIC));
    }
    let Ok(Fetched::Batches { batches, bytes }) = result else { return None };
    *budget = budget.saturating_sub(bytes as u64);
    Some(batches)
}
