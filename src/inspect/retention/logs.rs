//! Measures a topic's logs for a retention check: how old and how large the unread records are.
//!
//! That needs some unread batches to be fetched. No other request tells how many bytes follow an offset, or how old the
//! record at an offset is.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::{Duration, SystemTime};

use crate::advise::plan::cut::{Log, Reader, Remedy, Tail, Tightening};
use crate::advise::plan::message_size::DEFAULT_MAX_BATCH;
use crate::inspect::survey::{Survey, led_partitions};
use crate::kafka::Admin;
use crate::model::{
    Batch, BatchContent, Fetched, Found, OffsetKind, PartitionRef, ReadSettings, Right, Timestamp,
    TopicConfig, TopicMetadata,
};

/// How many times `measure_time_left` halves its interval: from 18 hours down to half a minute.
const HALVINGS: u32 = 12;
const FETCH_BYTES: u32 = 1 << 20;
/// Holds a short tail of markers, which take 78 bytes each.
const MARKER_FETCH_BYTES: u32 = 4096;
/// Where a log's size is not known, as in tiered storage. It only sets how much is asked for at a time.
const ASSUMED_RECORD_BYTES: f64 = 1024.0;

pub(super) struct TopicLogs<'a> {
    pub survey: &'a mut Survey,
    pub topic: &'a TopicMetadata,
    pub readers: &'a [Reader],
    /// By partition. `None` where the offsets cannot be read.
    pub logs: BTreeMap<i32, Option<Log>>,
}

impl TopicLogs<'_> {
    /// Adds the timestamps and sizes that are needed to compare the readers' positions with the new limits.
    pub(super) async fn measure(
        mut self,
        config: &TopicConfig,
        limits: &Tightening,
        reads: &ReadSettings,
    ) -> BTreeMap<i32, Option<Log>> {
        let tiered = config.tiered.is_some();
        let may_search = !tiered || reads.remote;
        let may_fetch = may_search && reads.bytes_per_second > 0;
        let now = Timestamp::from(SystemTime::now());
        let young_since = limits.young_age().filter(|_| may_search).map(|age| now - age);
        let mut found = BTreeMap::new();
        if let Some(young_since) = young_since {
            found = self.survey.search(self.topic, young_since).await;
            if tiered {
                self.note_local_starts().await;
            }
        }
        for (partition, log) in &mut self.logs {
            let Some(log) = log else { continue };
            log.size_bytes = log.size_bytes.filter(|_| !tiered);
            // Batches written before a topic's limit was lowered can be as large as Kafka's default.
            log.max_batch_bytes = config.max_batch_bytes.map(|bytes| bytes.max(DEFAULT_MAX_BATCH));
            log.first_young = match found.get(partition) {
                Some(Found::Record { offset, .. }) => Some(*offset),
                Some(Found::Nothing) => Some(log.end),
                Some(Found::Failed) | None => None,
            };
            log.barrier = if !may_search {
                Some(Remedy::AllowRemoteReads)
            } else if young_since.is_some() && log.first_young.is_none() {
                Some(Remedy::Retry)
            } else {
                (!may_fetch).then_some(Remedy::AllowReads)
            };
        }
        if may_search {
            self.find_single_segments(config, now).await;
        }
        if may_fetch {
            self.find_markers(reads.burst_bytes).await;
            if let Some(limit) = limits.size_limit() {
                self.measure_sizes(limit, reads.burst_bytes).await;
            }
            if let Some(young_since) = young_since {
                self.read_timestamps(limits, young_since, reads.burst_bytes).await;
            }
        }
        if let Some((limit, close)) = limits.retention.zip(limits.close_call()).filter(|_| may_search) {
            self.note_times_left(found, now - limit);
            self.measure_time_left(now - limit, close).await;
        }
        self.logs
    }

    /// A segment rolls when it would pass `segment.bytes`, or span more than `segment.ms`. A log within both is
    /// therefore one segment, unless those settings were lower once, or the cleaner has shrunk it. This only lowers the
    /// estimate of the space that is freed, and never makes a group count as safe.
    async fn find_single_segments(&mut self, config: &TopicConfig, now: Timestamp) {
        let Some((bytes, time)) = config.segment_bytes.zip(config.segment_time) else { return };
        let is_small = |log: &Log| log.size_bytes.is_some_and(|size| size <= bytes);
        if config.compacts || !self.logs.values().flatten().any(is_small) {
            return;
        }
        for (partition, found) in self.survey.search(self.topic, Timestamp::EPOCH).await {
            if let (Some(Some(log)), Found::Record { timestamp, .. }) = (self.logs.get_mut(&partition), found)
            {
                log.is_one_segment = is_small(log) && now.since(timestamp) < time;
            }
        }
    }

    /// A log whose local start cannot be read becomes `None`, like one whose other offsets cannot.
    async fn note_local_starts(&mut self) {
        let (starts, _) = self.survey.offsets(self.topic, OffsetKind::LocalStart).await;
        for (partition, log) in &mut self.logs {
            let local_start = starts.get(partition).copied();
            *log = log.take().filter(|_| local_start.is_some()).map(|log| Log { local_start, ..log });
        }
    }

    /// Finds how long the groups that are near the new limit have left, to within a factor of two, by searching for times
    /// ever closer to `cutoff`. It needs no Read ACL.
    async fn measure_time_left(&mut self, cutoff: Timestamp, close: Duration) {
        for ahead in (0..HALVINGS).map(|halvings| close / (1 << halvings)) {
            let mut known = self.logs.iter().filter_map(|(partition, log)| Some((*partition, log.as_ref()?)));
            let may_have_less = known.any(|(partition, log)| {
                let mut positions = positions(log, partition, self.readers).into_iter();
                positions.any(|position| log.time_left_at(position).is_some_and(|left| left < ahead))
            });
            if !may_have_less {
                return;
            }
            let found = self.survey.search(self.topic, cutoff + ahead).await;
            self.note_times_left(found, cutoff);
        }
    }

    fn note_times_left(&mut self, found: BTreeMap<i32, Found>, cutoff: Timestamp) {
        for (partition, found) in found {
            let Some(Some(log)) = self.logs.get_mut(&partition) else { continue };
            if let Found::Record { offset, timestamp } = found {
                log.time_left.insert(offset, timestamp.since(cutoff));
            }
        }
    }

    /// Finds the groups near the end that have only transaction markers left.
    async fn find_markers(&mut self, budget: u64) {
        let mut fetcher = Fetcher { admin: &mut self.survey.admin, budget };
        for at in led_partitions(self.topic) {
            let Some(Some(log)) = self.logs.get_mut(&at.partition) else { continue };
            let end = log.end;
            for position in positions(log, at.partition, self.readers).into_iter().rev() {
                if !log.is_near_end(position) {
                    break;
                }
                let batches = fetcher.fetch(&at, log, position, MARKER_FETCH_BYTES).await.unwrap_or_default();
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
    async fn measure_sizes(&mut self, limit: u64, budget: u64) {
        let mut fetcher = Fetcher { admin: &mut self.survey.admin, budget };
        // The first pass skips the groups whose unread records fit even if every batch has `max.message.bytes`. That
        // setting may have been higher once, so a second pass measures them too, with what is left of the budget.
        for trusts_max_batch in [true, false] {
            for at in led_partitions(self.topic) {
                let Some(Some(log)) = self.logs.get_mut(&at.partition) else { continue };
                let mean = log.mean_record_bytes().unwrap_or(ASSUMED_RECORD_BYTES);
                let cost = |position| ((log.records_from(position) as f64 * mean) as u64).min(limit);
                let fits = |position| {
                    log.surely_fits(position, limit)
                        || (trusts_max_batch && log.fits_at_max_batch_size(position, limit))
                };
                let mut positions = positions(log, at.partition, self.readers).into_iter();
                let Some(lowest) = positions.find(|at| !fits(*at) && cost(*at) <= fetcher.budget) else {
                    continue;
                };

                // Backwards, since nothing before the newest `limit` bytes needs measuring.
                let stride = ((f64::from(FETCH_BYTES) / mean) as i64).max(1);
                let mut tail = log.tail.take().unwrap_or(Tail { from: log.end, batches: Vec::new() });
                while tail.from > lowest && tail.bytes() <= limit {
                    let from = tail.from.saturating_sub(stride).max(lowest);
                    let Some(batches) = fetcher.fetch_range(&at, log, from..tail.from).await else {
                        break;
                    };
                    tail.from = batches.first().map_or(from, |first| first.base_offset.min(from));
                    let sizes = batches.iter().map(|batch| (batch.last_offset, batch.stored_bytes.into()));
                    tail.batches.extend(sizes.rev());
                }
                log.tail = Some(tail);
            }
        }
    }

    /// Reads the timestamp of each group's next batch, where the search by time does not show that the batch is kept.
    async fn read_timestamps(&mut self, limits: &Tightening, young_since: Timestamp, budget: u64) {
        let mut fetcher = Fetcher { admin: &mut self.survey.admin, budget };
        for at in led_partitions(self.topic) {
            let Some(Some(log)) = self.logs.get_mut(&at.partition) else { continue };
            let positions = positions(log, at.partition, self.readers).into_iter();
            let offsets = positions.flat_map(|position| log.offsets_to_date(position, limits));
            for offset in BTreeSet::from_iter(offsets) {
                let batches = fetcher.fetch(&at, log, offset, 1).await.unwrap_or_default();
                if let Some(newest) = batches.first().and_then(|batch| batch.max_timestamp) {
                    log.is_young.insert(offset, newest >= young_since);
                }
            }
        }
    }
}

/// The next offset of each group that has something left to read.
fn positions(log: &Log, partition: i32, readers: &[Reader]) -> BTreeSet<i64> {
    let commits = readers.iter().filter_map(|reader| reader.commits.as_ref().ok());
    let all = commits.map(|commits| log.position(commits.get(&partition).copied()));
    all.filter(|position| *position < log.end).collect()
}

/// Fetches batches until a budget of bytes is spent.
struct Fetcher<'a> {
    admin: &'a mut Admin,
    budget: u64,
}

impl Fetcher<'_> {
    /// Every batch that holds one of `offsets`, or `None` if they cannot all be fetched.
    async fn fetch_range(
        &mut self,
        at: &PartitionRef,
        log: &mut Log,
        offsets: Range<i64>,
    ) -> Option<Vec<Batch>> {
        let (mut offset, mut all) = (offsets.start, Vec::new());
        while offset < offsets.end {
            let batches = self.fetch(at, log, offset, FETCH_BYTES).await?;
            offset = Some(batches.last()?.last_offset.saturating_add(1)).filter(|next| *next > offset)?;
            all.extend(batches.into_iter().filter(|batch| batch.base_offset < offsets.end));
        }
        Some(all)
    }

    /// The first batch comes whole, however small `bytes` is. A missing ACL is noted in `log`.
    async fn fetch(&mut self, at: &PartitionRef, log: &mut Log, from: i64, bytes: u32) -> Option<Vec<Batch>> {
        if self.budget == 0 {
            return None;
        }
        let result = self.admin.link(at.leader).ok()?.fetch_batches(at, from, bytes).await;
        if result.as_ref().is_err_and(|error| error.missing_acl() == Some(Right::READ_TOPIC)) {
            log.barrier.get_or_insert(Remedy::Grant(Right::READ_TOPIC));
        }
        let Ok(Fetched::Batches { batches, bytes }) = result else { return None };
        self.budget = self.budget.saturating_sub(bytes as u64);
        Some(batches)
    }
}
