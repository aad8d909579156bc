//! Sampled records, and how Kafka's batch format 2 (KIP-98) lays them out.
//!
//! Nothing that holds a record's bytes has `Debug` or `Serialize`.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use serde::Serialize;

use super::codec::CODECS;
use crate::model::Codec;

/// The header comes before a batch's records, and is never compressed.
pub(super) const BATCH_HEADER_BYTES: u64 = 61;

pub type Header<'a> = (&'a str, Option<&'a [u8]>);

/// A batch as the broker holds it.
#[derive(Clone, Debug)]
pub struct StoredBatch {
    pub offsets: RangeInclusive<i64>,
    pub bytes: u32,
    /// A batch without records, such as a transaction marker. No codec shrinks it, and a producer cannot put
    /// records from before and after it in one batch.
    pub is_marker: bool,
}

/// Consecutive records of one partition.
pub struct Run {
    /// The codec of the partition's newest batch.
    codec: Codec,
    stored: Vec<StoredBatch>,
    /// Whether reading stopped for lack of room.
    is_full: bool,
    records: Vec<Record>,
    /// Each record's key, value and headers, encoded. Its length and deltas depend on the batch, and are not here.
    bodies: Vec<u8>,
    /// The index in `records` at which the current stored batch begins.
    batch_start: usize,
    plain_bytes: u64,
}

struct Record {
    offset: i64,
    millis: i64,
    body: Range<usize>,
    /// An index into `stored`.
    batch: usize,
    value_compression: Option<&'static str>,
}

/// Records that a producer would send in one batch.
pub(super) struct Batch<'a> {
    run: &'a Run,
    records: &'a [Record],
}

pub struct RecordSample {
    runs: Vec<Run>,
}

#[derive(Debug, Serialize)]
pub struct SampleSummary {
    pub partitions: usize,
    pub records: u64,
    pub batches: u64,
    /// The codecs of the partitions' newest batches.
    pub codecs: Vec<&'static str>,
    /// The size in today's batches without compression. Every compression ratio is this divided by a stored size.
    pub plain_bytes: u64,
    pub stored_bytes: u64,
    pub ratio: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Batching {
    /// As the records are stored.
    Today,
    /// A batch is sent when the next record would not fit, or is stamped more than `linger` after its first.
    Limited { bytes: u64, linger: Option<Duration> },
}

impl Run {
    /// `stored` ascends, and covers the offsets that will be offered.
    pub fn new(codec: Codec, stored: Vec<StoredBatch>) -> Self {
        let (records, bodies) = (Vec::new(), Vec::new());
        Self { codec, stored, is_full: false, records, bodies, batch_start: 0, plain_bytes: 0 }
    }

    /// What the records so far would take in today's batches without compression.
    pub fn plain_bytes(&self) -> u64 {
        self.plain_bytes
    }

    /// Adds the next record, unless that would bring `plain_bytes` past `limit`; then the run is over.
    pub fn offer(
        &mut self,
        limit: u64,
        (offset, millis): (i64, i64),
        (key, value): (Option<&[u8]>, Option<&[u8]>),
        headers: &[Header],
    ) -> bool {
        let batch = self.stored.partition_point(|stored| *stored.offsets.end() < offset);
        // The log can be truncated or compacted between reading its batch headers and reading its records.
        let holds_offset = |stored: &StoredBatch| stored.offsets.contains(&offset) && !stored.is_marker;
        let is_known = self.stored.get(batch).is_some_and(holds_offset);
        if self.is_full || !is_known || self.records.last().is_some_and(|last| last.offset >= offset) {
            return !self.is_full;
        }

        let start = self.bodies.len();
        put_bytes(&mut self.bodies, key);
        put_bytes(&mut self.bodies, value);
        put_varint(&mut self.bodies, headers.len() as i64);
        for (name, value) in headers {
            put_bytes(&mut self.bodies, Some(name.as_bytes()));
            put_bytes(&mut self.bodies, *value);
        }
        let body = start..self.bodies.len();
        let record =
            Record { offset, millis, body, batch, value_compression: value.and_then(compression_format) };

        let first = self.records.get(self.batch_start).filter(|first| first.batch == batch);
        let (batch_start, bytes) = match first {
            Some(first) => (self.batch_start, record.bytes(first, self.records.len() - self.batch_start)),
            None => (self.records.len(), BATCH_HEADER_BYTES + record.bytes(&record, 0)),
        };
        self.is_full = self.plain_bytes + bytes > limit;
        if self.is_full {
            self.bodies.truncate(start);
            // Part of a batch compresses differently from the whole, so it is kept only if there is nothing else.
            if batch_start > 0 {
                self.records.truncate(batch_start);
            }
            return false;
        }
        (self.batch_start, self.plain_bytes) = (batch_start, self.plain_bytes + bytes);
        self.records.push(record);
        true
    }

    fn batches(&self, batching: Batching) -> impl Iterator<Item = Batch<'_>> {
        let mut rest = self.records.as_slice();
        std::iter::from_fn(move || {
            let first = rest.first()?;
            let mut bytes = BATCH_HEADER_BYTES + first.bytes(first, 0);
            let joining = rest.windows(2).zip(1..).take_while(|(pair, index)| {
                let (previous, next) = (&pair[0], &pair[1]);
                let Batching::Limited { bytes: limit, linger } = batching else {
                    return next.batch == first.batch;
                };
                bytes += next.bytes(first, *index);
                let waited = next.millis.saturating_sub(first.millis).max(0).unsigned_abs();
                bytes <= limit
                    && linger.is_none_or(|linger| u128::from(waited) <= linger.as_millis())
                    && !self.stored[previous.batch..next.batch].iter().any(|stored| stored.is_marker)
            });
            let count = 1 + joining.count();
            Some(Batch { run: self, records: rest.split_off(..count)? })
        })
    }

    /// The markers between the records, and any that directly follow the last record.
    fn markers(&self) -> impl Iterator<Item = &StoredBatch> {
        let ends = self.records.first().zip(self.records.last());
        let (first, last) = ends.map_or((0, 0), |(first, last)| (first.batch, last.batch + 1));
        let following = self.stored[last..].iter().take_while(|stored| stored.is_marker);
        self.stored[first..last].iter().filter(|stored| stored.is_marker).chain(following)
    }
}

impl Record {
    /// The value of the record's length field, if it is at `index` in a batch that starts with `first`.
    fn length(&self, first: &Self, index: usize) -> u64 {
        let attributes = 1;
        let deltas = varint_bytes(self.millis.wrapping_sub(first.millis)) + varint_bytes(index as i64);
        attributes + deltas + self.body.len() as u64
    }

    fn bytes(&self, first: &Self, index: usize) -> u64 {
        let length = self.length(first, index);
        varint_bytes(length as i64) + length
    }
}

impl Batch<'_> {
    /// Replaces `out` with the encoded records, which are the part of a batch that a codec compresses.
    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        out.clear();
        let first = &self.records[0];
        for (index, record) in self.records.iter().enumerate() {
            put_varint(out, record.length(first, index) as i64);
            out.push(0);
            put_varint(out, record.millis.wrapping_sub(first.millis));
            put_varint(out, index as i64);
            out.extend_from_slice(&self.run.bodies[record.body.clone()]);
        }
    }

    fn plain_bytes(&self) -> u64 {
        let records = self.records.iter().enumerate();
        BATCH_HEADER_BYTES + records.map(|(index, record)| record.bytes(&self.records[0], index)).sum::<u64>()
    }

    /// The size on disk of one of today's batches. If only a part of it was read, this is that part's share.
    fn stored_bytes(&self) -> u64 {
        let (first, last) = (&self.records[0], &self.records[self.records.len() - 1]);
        let StoredBatch { offsets, bytes, .. } = &self.run.stored[first.batch];
        let is_partial = self.run.is_full && self.records.len() == self.run.records.len();
        let end = if is_partial { last.offset } else { *offsets.end() };
        let share = ((end - offsets.start()) as f64 + 1.0) / ((offsets.end() - offsets.start()) as f64 + 1.0);
        (f64::from(*bytes) * share).ceil() as u64
    }
}

impl RecordSample {
    pub fn new(runs: impl IntoIterator<Item = Run>) -> Self {
        Self { runs: runs.into_iter().filter(|run| !run.records.is_empty()).collect() }
    }

    /// `None` for a sample without records.
    pub(super) fn summary(&self) -> Option<SampleSummary> {
        let batches = || self.batches(Batching::Today);
        let plain_bytes = self.marker_bytes() + batches().map(|batch| batch.plain_bytes()).sum::<u64>();
        let stored_bytes = self.marker_bytes() + batches().map(|batch| batch.stored_bytes()).sum::<u64>();
        let is_used = |codec: &Codec| self.runs.iter().any(|run| run.codec == *codec);
        (self.records() > 0).then(|| SampleSummary {
            partitions: self.runs.len(),
            records: self.records(),
            batches: batches().count() as u64,
            codecs: CODECS.into_iter().filter(is_used).map(Codec::as_str).collect(),
            plain_bytes,
            stored_bytes,
            ratio: plain_bytes as f64 / stored_bytes as f64,
        })
    }

    pub(super) fn batches(&self, batching: Batching) -> impl Iterator<Item = Batch<'_>> {
        self.runs.iter().flat_map(move |run| run.batches(batching))
    }

    fn records(&self) -> u64 {
        self.runs.iter().map(|run| run.records.len() as u64).sum()
    }

    /// Records and markers. A topic's rate is measured in offsets, and each marker takes an offset too.
    pub(super) fn offsets(&self) -> u64 {
        self.records() + self.runs.iter().flat_map(Run::markers).count() as u64
    }

    pub(super) fn marker_bytes(&self) -> u64 {
        self.runs.iter().flat_map(Run::markers).map(|marker| u64::from(marker.bytes)).sum()
    }

    /// The format in which the application compressed its values, if most of the bytes are in one.
    pub(super) fn value_compression(&self) -> Option<&'static str> {
        let mut bytes_by_format = BTreeMap::new();
        for record in self.runs.iter().flat_map(|run| &run.records) {
            *bytes_by_format.entry(record.value_compression).or_insert(0) += record.body.len();
        }
        let all: usize = bytes_by_format.values().sum();
        bytes_by_format.into_iter().find(|(_, bytes)| bytes * 2 > all)?.0
    }
}

/// Recognises a value that the application compressed itself, by its first bytes.
fn compression_format(value: &[u8]) -> Option<&'static str> {
    Some(match value {
        [0x1f, 0x8b, 0x08, ..] => "gzip",
        [b'H', b'4', b's', b'I', ..] => "gzip, then base64",
        [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] => "zlib",
        [b'P', b'K', 0x03, 0x04, ..] => "zip",
        [0x28, 0xb5, 0x2f, 0xfd, ..] => "zstd",
        [0x04, 0x22, 0x4d, 0x18, ..] => "lz4",
        [0x82, b'S', b'N', b'A', ..] | [0xff, 0x06, 0x00, 0x00, b's', ..] => "snappy",
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => "bzip2",
        [0xfd, b'7', b'z', b'X', ..] => "xz",
        _ => return None,
    })
}

fn zigzag(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)).cast_unsigned()
}

fn varint_bytes(number: i64) -> u64 {
    u64::from((zigzag(number) | 1).ilog2() / 7 + 1)
}

fn put_varint(out: &mut Vec<u8>, number: i64) {
    let mut rest = zigzag(number);
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}

fn put_bytes(out: &mut Vec<u8>, bytes: Option<&[u8]>) {
    put_varint(out, bytes.map_or(-1, |bytes| bytes.len() as i64));
    out.extend_from_slice(bytes.unwrap_or_default());
}
