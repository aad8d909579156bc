//! Where the newest batches of a topic lie. librdkafka hands out records one by one, and hides how they were stored.

use std::collections::BTreeMap;

use futures_util::future::join_all;

use crate::advise::compression::StoredBatch;
use crate::kafka::{Admin, Error, Link};
use crate::model::{Batch, BatchContent, Codec, Fetched, PartitionRef};

/// With equal shares, each sampled partition should give enough to fill the largest batch size tried by default.
const MIN_SHARE: u64 = 256 << 10;
const MAX_PARTITIONS: u64 = 32;
const MAX_SEGMENTS: usize = 32;
/// Enough to reach past a few markers. The first batch comes whole whatever its size.
const FIRST_FETCH_BYTES: u32 = 16 << 10;
/// The part of its share that a partition aims at. Records differ in size, and overrunning loses the newest batch.
const FILL: f64 = 0.97;

/// The newest batches of a partition. There is at least one.
pub(super) struct Tail {
    pub partition: i32,
    pub codec: Codec,
    /// Its part of the sample, in bytes without compression.
    pub share: u64,
    pub batches: Vec<StoredBatch>,
}

/// What was found in the partitions that were chosen.
#[derive(Default)]
pub(super) struct Tails {
    pub found: Vec<Tail>,
    /// Whether a partition gave nothing because its batches could not be unpacked.
    pub has_oversized: bool,
    /// Why one of them could not be fetched.
    pub error: Option<Error>,
}

/// Why a partition that could be fetched gives no sample.
enum Unusable {
    OnlyMarkers,
    /// Past the limit on decompression. A damaged batch, which brokers do not accept, looks the same.
    Oversized,
}

pub(super) struct Log {
    pub at: PartitionRef,
    /// On the broker's own disk.
    pub start: i64,
    pub end: i64,
}

/// The partitions to sample, and the bytes to take of each. Each gets a share in proportion to its records,
/// because a quiet partition has small batches, which say little about a topic that is mostly in a busy one.
fn shares(logs: &[Log], max_bytes: u64) -> Vec<(&Log, u64)> {
    let filled = Vec::from_iter(logs.iter().filter(|log| log.start < log.end));
    let length = |log: &Log| u128::from(log.end.abs_diff(log.start));
    let all: u128 = filled.iter().copied().map(length).sum();
    let most = (max_bytes / MIN_SHARE).clamp(1, MAX_PARTITIONS);
    // With more partitions than can be read, the sample is split into `most` equal units, and many partitions get none.
    let units = if filled.len() as u64 > most { most } else { max_bytes };
    let (mut seen, mut assigned) = (0, 0);
    let shares = filled.into_iter().filter_map(|log| {
        seen += length(log);
        let taken = ((seen * u128::from(units) + all / 2) / all) as u64 - assigned;
        assigned += taken;
        (taken > 0).then_some((log, taken * (max_bytes / units)))
    });
    shares.collect()
}

/// Asks the leaders concurrently, each about one partition after another.
pub(super) async fn tails(admin: &Admin, logs: &[Log], max_bytes: u64) -> Tails {
    let mut by_leader = BTreeMap::<_, Vec<_>>::new();
    for (log, share) in shares(logs, max_bytes) {
        by_leader.entry(log.at.leader).or_default().push((log, share));
    }
    let ask_leader = async |(leader, chosen)| {
        let mut link = match admin.dedicated_link(leader, None) {
            Ok(link) => link,
            Err(error) => return vec![Err(error)],
        };
        let mut results = Vec::new();
        for (log, share) in chosen {
            results.push(tail(&mut link, log, share).await);
        }
        results
    };
    let mut tails = Tails::default();
    for result in join_all(by_leader.into_iter().map(ask_leader)).await.into_iter().flatten() {
        match result {
            Ok(Ok(tail)) => tails.found.push(tail),
            Ok(Err(Unusable::OnlyMarkers)) => {}
            Ok(Err(Unusable::Oversized)) => tails.has_oversized = true,
            Err(error) => tails.error = Some(error),
        }
    }
    tails
}

/// About `share` bytes of records, once unpacked.
async fn tail(link: &mut Link, log: &Log, share: u64) -> Result<Result<Tail, Unusable>, Error> {
    let mut back = 1i64;
    let mut why_none = Unusable::OnlyMarkers;
    let (newest, shape) = loop {
        let offset = log.end.saturating_sub(back).max(log.start);
        let batches = batches_of(link.fetch_batches(&log.at, offset, FIRST_FETCH_BYTES).await?);
        let reached = batches.first().map_or(offset, |first| first.base_offset.min(offset));
        if oversized(&batches).is_some() {
            why_none = Unusable::Oversized;
        }
        let measured = batches.into_iter().find_map(|batch| {
            let BatchContent::Records { shape: Some(shape), .. } = batch.content else { return None };
            Some((batch, shape))
        });
        match measured {
            Some(measured) => break measured,
            None if reached <= log.start => return Ok(Err(why_none)),
            // Go back twice as far, and at least to before this batch, which would only fail to decompress again.
            None => back = back.saturating_mul(2).max(log.end.saturating_sub(reached).saturating_add(1)),
        }
    };

    let records = share as f64 * FILL * f64::from(shape.records) / shape.plain_bytes as f64;
    let from = (newest.last_offset + 1).saturating_sub((records as i64).max(1)).max(log.start);
    let limit = u32::try_from(share).unwrap_or(u32::MAX).saturating_add(newest.stored_bytes);
    let mut batches = fetch_range(link, log, from, limit).await?;
    let has_records = |batch: &Batch| matches!(batch.content, BatchContent::Records { .. });
    // The first batch starts before `from`, so with it the range would overrun the share.
    if batches.first().is_some_and(|first| first.base_offset < from) && batches[1..].iter().any(has_records) {
        batches.remove(0);
    }
    let readable = batches.into_iter().take_while(|batch| batch.content != BatchContent::Unreadable);
    let batches = Vec::from_iter(readable.map(|batch| {
        // DeleteRecords can move the log's start into a batch.
        let first = batch.base_offset.max(log.start);
        let span = |first: i64| (batch.last_offset - first) as f64 + 1.0;
        let bytes = (f64::from(batch.stored_bytes) * (span(first) / span(batch.base_offset))) as u32;
        StoredBatch { is_marker: !has_records(&batch), offsets: first..=batch.last_offset, bytes }
    }));
    if batches.is_empty() {
        return Ok(Err(why_none));
    }
    Ok(Ok(Tail { partition: log.at.partition, codec: shape.codec, share, batches }))
}

/// The batches from `offset` on, as far as `max_bytes` reach. One reply ends where its segment does.
async fn fetch_range(
    link: &mut Link,
    log: &Log,
    mut offset: i64,
    mut max_bytes: u32,
) -> Result<Vec<Batch>, Error> {
    let mut batches = Vec::new();
    for _ in 0..MAX_SEGMENTS {
        let mut more = batches_of(link.fetch_batches(&log.at, offset, max_bytes).await?);
        more.retain(|batch| batch.last_offset >= offset && batch.base_offset < log.end);
        // Skip an oversized first batch. It would use up the partition's share, and leave no room for later records.
        if let Some(oversized) = oversized(&more).filter(|_| batches.is_empty()) {
            offset = oversized.last_offset + 1;
            continue;
        }
        let Some(last) = more.last() else { break };
        offset = last.last_offset + 1;
        max_bytes = more.iter().fold(max_bytes, |left, batch| left.saturating_sub(batch.stored_bytes));
        batches.append(&mut more);
        if offset >= log.end || max_bytes == 0 {
            break;
        }
    }
    Ok(batches)
}

/// The first batch with records in a reply, if it could not be unpacked to its end. Later ones are never tried.
fn oversized(reply: &[Batch]) -> Option<&Batch> {
    let first = reply.iter().find(|batch| batch.content != BatchContent::NothingToDeliver);
    first.filter(|batch| !matches!(batch.content, BatchContent::Records { shape: Some(_), .. }))
}

fn batches_of(fetched: Fetched) -> Vec<Batch> {
    if let Fetched::Batches { batches, .. } = fetched { batches } else { Vec::new() }
}
