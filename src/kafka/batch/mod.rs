//! Reads offsets and timestamps out of fetched record batches. Keys and values are skipped as they stream
//! past, and a batch is decompressed only as far as the last record that is wanted from it.

mod codec;
mod legacy;
mod records;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use bytes::Buf;

use self::records::Selection;
use crate::model::{Batch, BatchContent, BatchShape, Timestamp};

/// The most that is decompressed of one reply, which bounds the time that it can take.
const MAX_REPLY_BYTES: u64 = 256 << 20;

/// The base offset and the length, which every format starts with.
const PREFIX_BYTES: usize = 12;
const MAGIC_AT: usize = 16;
const CHECKED_FROM: usize = 21;
const HEADER_BYTES: usize = 61;

const LOG_APPEND_TIME: i16 = 0x08;
const TRANSACTIONAL: i16 = 0x10;
const CONTROL: i16 = 0x20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AbortedTransaction {
    pub first_offset: i64,
    pub producer_id: i64,
}

/// Reads the partitions of one Fetch reply.
pub struct BatchReader {
    batch_limit: u64,
    reply_allowance: u64,
}

impl Default for BatchReader {
    fn default() -> Self {
        Self { batch_limit: Self::MAX_BATCH_BYTES, reply_allowance: MAX_REPLY_BYTES }
    }
}

impl BatchReader {
    /// The most that one batch may decompress to. Brokers accept 1 MiB of compressed bytes by default.
    pub const MAX_BATCH_BYTES: u64 = 32 << 20;

    /// The whole batches in one partition's `bytes`. `wanted` ascends. Once the reply's allowance is spent
    /// the rest is left out, as if the broker had cut it off.
    pub fn read(&mut self, mut bytes: &[u8], aborted: Vec<AbortedTransaction>, wanted: &[i64]) -> Vec<Batch> {
        let mut transactions = Transactions::new(aborted);
        let mut batches: Vec<Batch> = Vec::new();
        let mut measure = true;
        while self.reply_allowance > 0
            && let Some(stored) = split_batch(&mut bytes)
        {
            let batch = match stored[MAGIC_AT] {
                0 | 1 => legacy::read(stored, Selection::new(wanted, true), self),
                _ => self.read_batch(stored, &mut transactions, wanted, measure),
            };
            // Offsets are outside the checksum; past one that is out of order, nothing can be trusted.
            let follows =
                |batch: &Batch| batches.last().is_none_or(|last| batch.base_offset > last.last_offset);
            let Some(batch) = batch.filter(follows) else { break };
            measure &= !matches!(batch.content, BatchContent::Records { .. });
            batches.push(batch);
        }
        batches
    }

    fn read_batch(
        &mut self,
        stored: &[u8],
        transactions: &mut Transactions,
        wanted: &[i64],
        measure: bool,
    ) -> Option<Batch> {
        let header = Header::parse(stored)?;
        let content = if stored[MAGIC_AT] != 2 || crc32c::crc32c(&stored[CHECKED_FROM..]) != header.checksum {
            BatchContent::Unreadable
        } else if transactions.hides(&header) || header.count == 0 {
            BatchContent::NothingToDeliver
        } else {
            let inside = wanted.partition_point(|offset| *offset < header.base_offset)
                ..wanted.partition_point(|offset| *offset <= header.last_offset);
            let selection = Selection::new(wanted.get(inside).unwrap_or_default(), measure);
            self.read_records(&header, &stored[HEADER_BYTES..], selection).unwrap_or(BatchContent::Unreadable)
        };
        Some(Batch {
            base_offset: header.base_offset,
            last_offset: header.last_offset,
            max_timestamp: timestamp(header.max_timestamp).filter(|_| content != BatchContent::Unreadable),
            transactional: header.has(TRANSACTIONAL),
            stored_bytes: stored.len().try_into().ok()?,
            content,
        })
    }

    fn read_records(
        &mut self,
        header: &Header,
        body: &[u8],
        mut selection: Selection,
    ) -> Option<BatchContent> {
        let codec = codec::of(header.attributes)?;
        let (walked, plain_bytes) =
            self.unpack(codec, body, |plain| records::walk(plain, header, &mut selection));
        let shape = walked.flatten().map(|p95_record_bytes| BatchShape {
            codec,
            records: header.count,
            plain_bytes: plain_bytes + HEADER_BYTES as u64,
            p95_record_bytes,
            out_of_order: selection.out_of_order,
        });
        // A batch that is too large to measure may still have given up every record that was wanted.
        (walked.is_some() || selection.is_complete())
            .then(|| BatchContent::Records { records: selection.into_records(), shape })
    }
}

/// Takes the next batch off `bytes`, unless it is cut short.
fn split_batch<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = usize::try_from(bytes.get(8..)?.try_get_i32().ok()?).ok()?;
    bytes.split_off(..PREFIX_BYTES + length).filter(|batch| batch.len() > MAGIC_AT)
}

/// Producers write -1 for no timestamp.
fn timestamp(millis: i64) -> Option<Timestamp> {
    (millis >= 0).then(|| Timestamp::from_millis(millis))
}

/// The header of a batch in format 2 (KIP-98).
struct Header {
    base_offset: i64,
    last_offset: i64,
    checksum: u32,
    attributes: i16,
    /// What record timestamps are relative to. After compaction it can be a delete horizon (KIP-534),
    /// so it never stands in for the first record's.
    base_timestamp: i64,
    max_timestamp: i64,
    producer_id: i64,
    count: u32,
}

impl Header {
    fn parse(stored: &[u8]) -> Option<Self> {
        let mut bytes = stored.get(..HEADER_BYTES)?;
        let base_offset = bytes.get_i64();
        bytes.advance(9); // length, leader epoch, magic
        let (checksum, attributes, last_delta) = (bytes.get_u32(), bytes.get_i16(), bytes.get_i32());
        let (base_timestamp, max_timestamp, producer_id) =
            (bytes.get_i64(), bytes.get_i64(), bytes.get_i64());
        bytes.advance(6); // producer epoch, base sequence
        let last_offset = base_offset.checked_add(last_delta.into())?;
        (0 <= base_offset && base_offset <= last_offset && last_offset < i64::MAX).then(|| Self {
            base_offset,
            last_offset,
            checksum,
            attributes,
            base_timestamp,
            max_timestamp,
            producer_id,
            count: bytes.get_u32(),
        })
    }

    fn has(&self, attribute: i16) -> bool {
        self.attributes & attribute != 0
    }
}

/// Follows which producers are inside an aborted transaction, as a `read_committed` consumer does.
struct Transactions {
    /// The latest first.
    ahead: Vec<AbortedTransaction>,
    aborting: HashSet<i64>,
}

impl Transactions {
    fn new(mut aborted: Vec<AbortedTransaction>) -> Self {
        aborted.sort_unstable_by(|a, b| b.cmp(a));
        Self { ahead: aborted, aborting: HashSet::new() }
    }

    /// Whether a consumer is given nothing of this batch. Batches must come in order.
    fn hides(&mut self, header: &Header) -> bool {
        while let Some(begun) = self.ahead.pop_if(|next| next.first_offset <= header.last_offset) {
            self.aborting.insert(begun.producer_id);
        }
        if header.has(CONTROL) {
            // A producer has one transaction at a time, so its next marker is the one that aborts it.
            self.aborting.remove(&header.producer_id);
            return true;
        }
        header.has(TRANSACTIONAL) && self.aborting.contains(&header.producer_id)
    }
}
