//! One partition, kept as stretches of even traffic, with a broker's segments and retention.

use std::collections::VecDeque;

use plimsoll::model::*;

use crate::duration;

pub const RECORD_BYTES: u64 = 1000;
const BATCH_RECORDS: i64 = 16;

/// Records that came at an even pace.
struct Stretch {
    first: i64,
    end: i64,
    from: Timestamp,
    to: Timestamp,
}

#[derive(Default)]
pub struct Log {
    pub start: i64,
    pub end: i64,
    /// Where an open transaction starts.
    pub open_from: Option<i64>,
    /// How long before its arrival each record is stamped.
    pub backdated: crate::Seconds,
    stretches: VecDeque<Stretch>,
    /// The end offset of each closed segment.
    segments: VecDeque<i64>,
    /// Each log start that there has been, and since when.
    starts: Vec<(i64, Timestamp)>,
    fraction: f64,
}

impl Log {
    pub fn write(&mut self, records: f64, from: Timestamp, to: Timestamp, config: &TopicConfig) {
        self.fraction += records;
        let count = self.fraction as i64;
        if count == 0 {
            return;
        }
        self.fraction -= count as f64;
        self.stretches.push_back(Stretch { first: self.end, end: self.end + count, from, to });
        self.end += count;
        let segment_records = (config.segment_bytes.unwrap() / RECORD_BYTES) as i64;
        let mut active = self.segments.back().copied().unwrap_or(self.start);
        while self.end - active > segment_records {
            active += segment_records;
            self.segments.push_back(active);
        }
    }

    /// Deletes whole segments: once their newest record is too old, or the rest alone fill the size limit.
    pub fn apply_retention(&mut self, config: &TopicConfig, now: Timestamp) {
        while let Some(&end) = self.segments.front() {
            let too_old = config.retention.is_some_and(|limit| now.since(self.stamp(end - 1)) > limit);
            let too_big = config.retention_bytes.is_some_and(|limit| bytes(self.end - end) >= limit);
            if !too_old && !too_big {
                break;
            }
            self.start = end;
            self.starts.push((end, now));
            self.segments.pop_front();
        }
        while self.stretches.front().is_some_and(|stretch| stretch.end <= self.start) {
            self.stretches.pop_front();
        }
    }

    pub fn deletion_of(&self, offset: i64) -> Option<Timestamp> {
        self.starts.get(self.starts.partition_point(|(start, _)| *start <= offset)).map(|(_, time)| *time)
    }

    pub fn size(&self) -> u64 {
        bytes(self.end - self.start)
    }

    pub fn stable(&self) -> i64 {
        self.open_from.unwrap_or(self.end)
    }

    fn stretch(&self, offset: i64) -> &Stretch {
        &self.stretches[self.stretches.partition_point(|stretch| stretch.end <= offset)]
    }

    pub fn arrival(&self, offset: i64) -> Timestamp {
        let Stretch { first, end, from, to } = *self.stretch(offset);
        let millis = (to.as_millis() - from.as_millis()) * (offset + 1 - first) / (end - first);
        Timestamp::from_millis(from.as_millis() + millis)
    }

    fn stamp(&self, offset: i64) -> Timestamp {
        self.arrival(offset) - duration(self.backdated)
    }

    pub fn search(&self, time: Timestamp) -> Found {
        let (mut low, mut high) = (self.start, self.end);
        while low < high {
            let middle = low.midpoint(high);
            if self.stamp(middle) < time { low = middle + 1 } else { high = middle }
        }
        if low == self.end {
            Found::Nothing
        } else {
            Found::Record { offset: low, timestamp: self.stamp(low) }
        }
    }

    /// The one batch that holds the offset, if it fits.
    pub fn fetch(&self, fetch: &Fetch, isolation: Isolation, limit: u64) -> Fetched {
        let nothing = Fetched::Batches { batches: Vec::new(), bytes: 0 };
        let visible = if isolation == Isolation::Committed { self.stable() } else { self.end };
        if fetch.offset < self.start {
            return Fetched::Failed;
        } else if fetch.offset >= visible {
            return nothing;
        }
        let stretch = self.stretch(fetch.offset);
        let base = fetch.offset - (fetch.offset - stretch.first) % BATCH_RECORDS;
        let end = stretch.end.min(base + BATCH_RECORDS);
        let size = bytes(end - base);
        if size > limit {
            return nothing;
        }
        let wanted = fetch.wanted.iter().copied().filter(|&offset| base < offset && offset < end);
        let records = [base]
            .into_iter()
            .chain(wanted)
            .map(|offset| Record { offset, timestamp: Some(self.stamp(offset)) });
        let shape = BatchShape {
            codec: Codec::None,
            records: (end - base) as u32,
            plain_bytes: size,
            p95_record_bytes: RECORD_BYTES as u32,
            out_of_order: None,
        };
        let batch = Batch {
            base_offset: base,
            last_offset: end - 1,
            max_timestamp: Some(self.stamp(end - 1)),
            transactional: base >= self.stable(),
            stored_bytes: size as u32,
            content: BatchContent::Records { records: records.collect(), shape: Some(shape) },
        };
        Fetched::Batches { batches: vec![batch], bytes: size as usize }
    }
}

fn bytes(records: i64) -> u64 {
    records.unsigned_abs() * RECORD_BYTES
}
