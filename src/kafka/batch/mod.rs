//! Reads offsets and timestamps out of fetched record batches. Keys and values are skipped as they stream
//! past, and a batch is decompressed only as far as the last record that is wanted from it. `keyed` is the
//! one exception.

mod codec;
mod header;
mod keyed;
mod legacy;
mod records;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use bytes::Buf;

use self::codec::Decompressor;
use self::header::{
    CHECKED_FROM, CONTROL, HEADER_BYTES, Header, MAGIC_AT, PREFIX_BYTES, TRANSACTIONAL, timestamp,
};
pub use self::keyed::OnRecord;
use self::records::Selection;
use crate::model::{Batch, BatchContent, BatchShape};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AbortedTransaction {
    pub first_offset: i64,
    pub producer_id: i64,
}

/// Reads the partitions of one Fetch reply.
#[derive(Default)]
pub struct BatchReader(Decompressor);

impl BatchReader {
    pub const MAX_BATCH_BYTES: u64 = codec::MAX_BATCH_BYTES;

    /// The whole batches in one partition's `bytes`. `wanted` ascends. Once the reply's allowance is spent
    /// the rest is left out, as if the broker had cut it off.
    pub fn read(&mut self, mut bytes: &[u8], aborted: Vec<AbortedTransaction>, wanted: &[i64]) -> Vec<Batch> {
        let mut transactions = Transactions::new(aborted);
        let mut batches: Vec<Batch> = Vec::new();
        let mut measure = true;
        while self.0.reply_allowance > 0
            && let Some(stored) = split_batch(&mut bytes)
        {
            let batch = match stored[MAGIC_AT] {
                0 | 1 => legacy::read(stored, Selection::new(wanted, true), &mut self.0),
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
            self.0.unpack(codec, body, |plain| records::walk(plain, header, &mut selection));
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
