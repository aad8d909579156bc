//! The reads that the model asks for, and what comes back. No key or value gets this far.

use std::time::Duration;

use super::{BrokerId, Codec, PartitionRef, Timestamp};

/// One round of reads. Each entry is one request, and names no partition twice.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReadPlan {
    pub fetches: Vec<FetchRequest>,
    pub searches: Vec<SearchRequest>,
}

impl ReadPlan {
    pub fn is_empty(&self) -> bool {
        self.fetches.is_empty() && self.searches.is_empty()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Isolation {
    /// Stops at the stable offset, and tells which transactions were aborted.
    Committed,
    /// Reaches into open transactions.
    Uncommitted,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FetchRequest {
    pub broker: BrokerId,
    pub isolation: Isolation,
    pub max_bytes: u32,
    /// The first gets its whole batch whatever the limits say. Those of one topic are adjacent.
    pub partitions: Vec<Fetch>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fetch {
    pub partition: PartitionRef,
    pub offset: i64,
    pub max_bytes: u32,
    /// Ascending offsets whose records are wanted, should the reply reach them.
    pub wanted: Vec<i64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fetched {
    /// The whole batches that came, in order. None came if the first was larger than the limit.
    Batches {
        batches: Vec<Batch>,
        /// All record bytes received, a last batch that was cut short included.
        bytes: usize,
    },
    /// The Read ACL is missing.
    Denied,
    /// Any other error. The partition is left alone for the rest of the poll.
    Failed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    pub base_offset: i64,
    /// Compaction keeps both ends as they were, so there may be no record at either.
    pub last_offset: i64,
    pub max_timestamp: Option<Timestamp>,
    pub transactional: bool,
    pub stored_bytes: u32,
    pub content: BatchContent,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BatchContent {
    Records {
        /// Ascending: the batch's first record, and the first at or after each wanted offset inside it.
        records: Vec<Record>,
        /// Present if the batch was read to its end, as the first data batch of a reply always is.
        shape: Option<BatchShape>,
    },
    /// A transaction marker, aborted records, or a batch that compaction has emptied.
    NothingToDeliver,
    /// Past the decompression limit, damaged, or in a format that is not known.
    Unreadable,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Record {
    pub offset: i64,
    pub timestamp: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BatchShape {
    pub codec: Codec,
    pub records: u32,
    /// The size that the batch would have without compression, header included.
    pub plain_bytes: u64,
    /// Before compression.
    pub p95_record_bytes: u32,
    pub out_of_order: Option<OutOfOrder>,
}

/// The record of a batch whose stamp lies furthest before that of an earlier one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OutOfOrder {
    pub record: Record,
    pub by: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SearchRequest {
    pub broker: BrokerId,
    /// Asks for the record with the largest timestamp, whatever each search's `time` is.
    pub finds_largest: bool,
    /// Those of one topic are adjacent.
    pub partitions: Vec<Search>,
}

/// Asks, read uncommitted, for the first record stamped `time` or later.
#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    pub partition: PartitionRef,
    pub time: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Found {
    Record {
        offset: i64,
        timestamp: Timestamp,
    },
    /// No record is stamped that late.
    Nothing,
    /// The partition is left alone for the rest of the poll.
    Failed,
}
