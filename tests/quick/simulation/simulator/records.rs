//! What a log holds: single batches, record by record, or whole stretches of even traffic.

use plimsoll::model::{Batch, BatchContent, BatchShape, Codec, OutOfOrder, Record, Timestamp};

/// The default `batch.size` of Kafka's Java producer.
const BATCH_BYTES: u64 = 16_384;

/// A batch's part in a transaction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Plain,
    Open,
    Committed,
    Aborted,
    Marker,
}

/// Uncompressed records of one size, stamped evenly from `first` to `last`.
#[derive(Clone, Copy, Debug)]
pub struct Traffic {
    pub count: i64,
    pub record_bytes: u64,
    pub first: Timestamp,
    pub last: Timestamp,
}

impl Traffic {
    pub fn stamp(&self, index: i64) -> Timestamp {
        let (first, last) = (self.first.as_millis(), self.last.as_millis());
        Timestamp::from_millis(first + (last - first) * index / (self.count - 1).max(1))
    }
}

#[derive(Clone, Debug)]
pub enum Content {
    /// Many batches, which are worked out when they are read. A week of traffic then fits in memory.
    Traffic(Traffic),
    /// One batch, which LZ4 has compressed to a third.
    Batch { records: Vec<Record>, bytes: u32 },
}

/// The offsets from `base` up to `end`, which is not included.
#[derive(Clone, Debug)]
pub struct Span {
    pub base: i64,
    pub end: i64,
    pub kind: Kind,
    pub content: Content,
    /// The largest timestamp up to here in the log. A search skips ahead by it, as by Kafka's time index.
    pub newest_so_far: Option<Timestamp>,
}

impl Span {
    pub fn is_delivered(&self) -> bool {
        !matches!(self.kind, Kind::Aborted | Kind::Marker)
    }

    /// The first record at `offset` or after it.
    pub fn record_from(&self, offset: i64) -> Option<Record> {
        match &self.content {
            Content::Batch { records, .. } => records.iter().find(|record| record.offset >= offset).copied(),
            Content::Traffic(traffic) => {
                let offset = offset.max(self.base);
                let timestamp = (offset < self.end).then(|| traffic.stamp(offset - self.base))?;
                Some(Record { offset, timestamp: Some(timestamp) })
            }
        }
    }

    /// The first record from offset `from` on that is stamped `time` or later.
    pub fn search(&self, from: i64, time: Timestamp) -> Option<Record> {
        match &self.content {
            Content::Batch { records, .. } => {
                records.iter().find(|record| record.offset >= from && record.timestamp >= Some(time)).copied()
            }
            Content::Traffic(traffic) => {
                let (mut low, mut high) = (from.max(self.base), self.end);
                while low < high {
                    let middle = low.midpoint(high);
                    if traffic.stamp(middle - self.base) < time { low = middle + 1 } else { high = middle }
                }
                self.record_from(low)
            }
        }
    }

    /// The batch that holds `offset`, with its first record and those at the `wanted` offsets.
    pub fn batch_at(&self, offset: i64, wanted: &[i64]) -> Batch {
        let (base, end, stored_bytes, max_timestamp, shape) = match &self.content {
            Content::Traffic(traffic) => {
                let length = (BATCH_BYTES / traffic.record_bytes).max(1) as i64;
                let base = offset - (offset - self.base) % length;
                let end = self.end.min(base + length);
                let shape = BatchShape {
                    codec: Codec::None,
                    records: (end - base) as u32,
                    plain_bytes: end.abs_diff(base) * traffic.record_bytes,
                    p95_record_bytes: traffic.record_bytes as u32,
                    out_of_order: None,
                };
                (base, end, shape.plain_bytes as u32, Some(traffic.stamp(end - 1 - self.base)), shape)
            }
            Content::Batch { records, bytes } => {
                let shape = BatchShape {
                    codec: Codec::Lz4,
                    records: records.len() as u32,
                    plain_bytes: u64::from(*bytes) * 3,
                    p95_record_bytes: 300,
                    out_of_order: out_of_order(records),
                };
                let newest = records.iter().filter_map(|record| record.timestamp).max();
                (self.base, self.end, *bytes, newest, shape)
            }
        };
        let offsets = [base].into_iter().chain(wanted.iter().copied().filter(|&at| base < at && at < end));
        let mut records: Vec<_> = offsets.filter_map(|offset| self.record_from(offset)).collect();
        records.dedup();
        Batch {
            base_offset: base,
            last_offset: end - 1,
            max_timestamp,
            transactional: self.kind != Kind::Plain,
            stored_bytes,
            content: if self.is_delivered() && !records.is_empty() {
                BatchContent::Records { records, shape: Some(shape) }
            } else {
                BatchContent::NothingToDeliver
            },
        }
    }
}

fn out_of_order(records: &[Record]) -> Option<OutOfOrder> {
    let mut newest = None;
    let behind = records.iter().filter_map(|&record| {
        newest = newest.max(record.timestamp);
        Some(OutOfOrder { record, by: newest?.since(record.timestamp?) })
    });
    behind.filter(|record| !record.by.is_zero()).max_by_key(|record| record.by)
}
