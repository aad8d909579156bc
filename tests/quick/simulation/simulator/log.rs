//! One replica's log: it rolls, expires, compacts and answers reads by Kafka's rules.

use std::collections::VecDeque;
use std::ops::Range;

use plimsoll::model::{Batch, Fetch, Found, Record, Timestamp, TopicConfig};

use super::records::{Content, Kind, Span, Traffic};

#[derive(Clone, Debug)]
struct Segment {
    end: i64,
    bytes: u64,
    /// The size at which it rolls.
    room: u64,
    first: Timestamp,
    newest: Timestamp,
}

#[derive(Clone, Debug, Default)]
pub struct Log {
    /// Raising it is what DeleteRecords does. The segments below it go at the next retention check.
    pub start: i64,
    /// Records below this offset are only in tiered storage.
    pub local_start: i64,
    pub end: i64,
    pub bytes: u64,
    spans: VecDeque<Span>,
    segments: VecDeque<Segment>,
    open_transaction: Option<i64>,
    /// The share of a segment after which the first one rolls, which sets the phase of the sawtooth.
    phase: f64,
    /// The size of the closed segments after the last compaction.
    clean_bytes: u64,
    /// Each log start that retention has set, and when.
    deletions: Vec<(i64, Timestamp)>,
}

impl Log {
    pub(super) fn new(phase: f64) -> Self {
        Self { phase, ..Self::default() }
    }

    /// Writes one batch of `count` records with the same stamp.
    pub fn write(&mut self, count: usize, stamp: Timestamp) {
        self.append(Kind::Plain, vec![Some(stamp); count]);
    }

    pub fn write_sized(&mut self, count: usize, stamp: Timestamp, bytes: u32) {
        self.append_sized(Kind::Plain, vec![Some(stamp); count], bytes);
    }

    /// Writes one batch with a record for each stamp.
    pub fn append(&mut self, kind: Kind, stamps: impl IntoIterator<Item = Option<Timestamp>>) {
        let stamps = Vec::from_iter(stamps);
        let bytes = Self::usual_batch_bytes(stamps.len());
        self.append_sized(kind, stamps, bytes);
    }

    /// Kafka's batch header, and 100 bytes a record.
    pub fn usual_batch_bytes(records: usize) -> u32 {
        61 + 100 * records as u32
    }

    /// The batch gets a segment of its own, so that retention and elections can cut the log next to it.
    pub fn append_sized(&mut self, kind: Kind, stamps: Vec<Option<Timestamp>>, bytes: u32) {
        let (base, end) = (self.end, self.end + stamps.len() as i64);
        let newest = stamps.iter().copied().max().flatten();
        let records = (base..).zip(stamps).map(|(offset, timestamp)| Record { offset, timestamp }).collect();
        if kind == Kind::Open {
            self.open_transaction.get_or_insert(base);
        }
        let stamp = newest.unwrap_or_default();
        self.segments.push_back(Segment { end, bytes: bytes.into(), room: 0, first: stamp, newest: stamp });
        self.bytes += u64::from(bytes);
        self.push_span(end, kind, Content::Batch { records, bytes }, newest);
    }

    pub fn end_transaction(&mut self, outcome: Kind, now: Timestamp) {
        self.spans.iter_mut().filter(|span| span.kind == Kind::Open).for_each(|span| span.kind = outcome);
        self.open_transaction = None;
        self.append(Kind::Marker, [Some(now)]);
    }

    pub(super) fn append_traffic(&mut self, traffic: Traffic, config: &TopicConfig) {
        let mut done = 0;
        while done < traffic.count {
            let first = traffic.stamp(done);
            let takes_more = |active: &Segment| {
                active.bytes + traffic.record_bytes <= active.room
                    && config.segment_time.is_none_or(|most| first.since(active.first) <= most)
            };
            if !self.segments.back().is_some_and(takes_more) {
                let whole = config.segment_bytes.unwrap();
                let room = if self.end == 0 { (whole as f64 * self.phase) as u64 } else { whole };
                self.segments.push_back(Segment { end: self.end, bytes: 0, room, first, newest: first });
            }
            let active = self.segments.back_mut().unwrap();
            let fitting = (active.room.saturating_sub(active.bytes) / traffic.record_bytes).max(1);
            let count = (traffic.count - done).min(fitting as i64);
            done += count;
            let part = Traffic { count, first, last: traffic.stamp(done - 1), ..traffic };
            let bytes = count as u64 * traffic.record_bytes;
            active.newest = active.newest.max(part.last);
            active.bytes += bytes;
            active.end += count;
            self.bytes += bytes;
            self.push_span(self.end + count, Kind::Plain, Content::Traffic(part), Some(part.last));
        }
    }

    fn push_span(&mut self, end: i64, kind: Kind, content: Content, newest: Option<Timestamp>) {
        let newest_so_far = newest.max(self.spans.back().and_then(|span| span.newest_so_far));
        self.spans.push_back(Span { base: self.end, end, kind, content, newest_so_far });
        self.end = end;
    }

    /// Deletes whole segments from the old end, up to the first that must stay. Those of a tiered topic stay in
    /// remote storage for ever.
    pub(super) fn apply_retention(&mut self, config: &TopicConfig, now: Timestamp) {
        let limits = config.disk_retention();
        while let Some(oldest) = self.segments.front() {
            let expired = limits.retention.is_some_and(|most| now.since(oldest.newest) > most);
            let surplus = limits.retention_bytes.is_some_and(|most| self.bytes - oldest.bytes >= most);
            if !(oldest.end <= self.start || expired || surplus) {
                break;
            }
            self.bytes -= oldest.bytes;
            self.local_start = oldest.end;
            if config.tiered.is_none() {
                self.start = self.start.max(oldest.end);
                self.deletions.push((self.start, now));
            }
            self.segments.pop_front();
        }
        while self.spans.pop_front_if(|span| span.end <= self.start).is_some() {}
    }

    /// Enforces this `retention.bytes` at once, and no limit by time.
    pub fn trim_to(&mut self, bytes: u64, now: Timestamp) {
        let config = TopicConfig { deletes: true, retention_bytes: Some(bytes), ..TopicConfig::default() };
        self.apply_retention(&config, now);
    }

    /// Once enough of the closed segments that are old enough is dirty, shrinks them to the latest record of each
    /// key. Only their size changes: [`remove_records`](Self::remove_records) makes gaps that a read can see.
    pub(super) fn compact(&mut self, live_bytes: u64, config: &TopicConfig, now: Timestamp) {
        let lag = config.min_compaction_lag.unwrap_or_default();
        let cleanable = || {
            let closed = self.segments.iter().take(self.segments.len().saturating_sub(1));
            closed.take_while(|segment| now.since(segment.newest) >= lag)
        };
        let (count, closed) = (cleanable().count(), cleanable().map(|segment| segment.bytes).sum::<u64>());
        let dirty = closed.saturating_sub(self.clean_bytes);
        if closed == 0 || (dirty as f64) < closed as f64 * config.min_dirty_ratio.unwrap_or(0.5) {
            return;
        }
        let mut merged = self.segments.pop_front().unwrap();
        for _ in 1..count {
            let next = self.segments.pop_front().unwrap();
            (merged.end, merged.newest) = (next.end, next.newest);
        }
        merged.bytes = closed.min(live_bytes);
        self.clean_bytes = merged.bytes;
        self.bytes -= closed - merged.bytes;
        self.segments.push_front(merged);
    }

    /// Removes records as compaction does, from the batches written by hand that lie wholly within `offsets`.
    pub fn remove_records(&mut self, offsets: Range<i64>, mut removes: impl FnMut() -> bool) {
        for span in self.spans.iter_mut().filter(|span| offsets.start <= span.base && span.end <= offsets.end)
        {
            if let Content::Batch { records, .. } = &mut span.content {
                records.retain(|_| !removes());
            }
        }
    }

    pub(super) fn truncate(&mut self, end: i64) {
        while let Some(segment) = self.segments.pop_back_if(|segment| segment.end > end) {
            self.bytes -= segment.bytes;
        }
        self.spans.retain(|span| span.end <= end);
        self.open_transaction = self.open_transaction.filter(|&first| first < end);
        self.end = self.segments.back().map_or(self.start, |segment| segment.end);
        assert_eq!(self.end, end, "a simulated log can only be cut between segments");
    }

    /// The last stable offset.
    pub fn stable(&self) -> i64 {
        self.open_transaction.unwrap_or(self.end)
    }

    /// When retention deleted the record at `offset`, if it has.
    pub fn deletion_of(&self, offset: i64) -> Option<Timestamp> {
        let deletion = self.deletions.partition_point(|(start, _)| *start <= offset);
        self.deletions.get(deletion).map(|(_, time)| *time)
    }

    /// The first record that a consumer would get from `offset`.
    pub fn first_unread(&self, offset: i64) -> Option<Record> {
        let offset = offset.max(self.start);
        let spans = self.spans.range(self.span_index(offset)..);
        spans.filter(|span| span.is_delivered()).find_map(|span| span.record_from(offset))
    }

    /// The stamp of that record.
    pub fn timestamp_at(&self, offset: i64) -> Option<Timestamp> {
        self.first_unread(offset)?.timestamp
    }

    /// As ListOffsets by time: the first record, in offset order, stamped `time` or later.
    pub(super) fn search(&self, time: Timestamp) -> Found {
        let skipped = self.spans.partition_point(|span| span.newest_so_far < Some(time));
        match self.spans.range(skipped..).find_map(|span| span.search(self.start, time)) {
            Some(Record { offset, timestamp: Some(timestamp) }) => Found::Record { offset, timestamp },
            _ => Found::Nothing,
        }
    }

    pub(super) fn largest_stamp(&self) -> Found {
        let largest = self.spans.back().and_then(|span| span.newest_so_far);
        largest.map_or(Found::Nothing, |time| self.search(time))
    }

    /// As Fetch: the whole batches below `end` that fit in `limit` bytes, and the bytes sent. With
    /// `at_least_one`, the first batch is sent whatever its size.
    pub(super) fn fetch(
        &self,
        fetch: &Fetch,
        end: i64,
        limit: usize,
        at_least_one: bool,
    ) -> (Vec<Batch>, usize) {
        let (mut batches, mut bytes, mut offset) = (Vec::new(), 0, fetch.offset);
        let mut spans = self.spans.range(self.span_index(offset)..).peekable();
        while let Some(span) = spans.peek().filter(|_| offset < end) {
            let batch = span.batch_at(offset, &fetch.wanted);
            if bytes + batch.stored_bytes as usize > limit && !(at_least_one && batches.is_empty()) {
                // The broker fills the rest of the limit with a part of this batch, unless it is the first.
                let sent = if batches.is_empty() { 0 } else { limit.max(bytes) };
                return (batches, sent);
            }
            bytes += batch.stored_bytes as usize;
            offset = batch.last_offset + 1;
            batches.push(batch);
            spans.next_if(|span| span.end <= offset);
        }
        (batches, bytes)
    }

    fn span_index(&self, offset: i64) -> usize {
        self.spans.partition_point(|span| span.end <= offset)
    }
}
