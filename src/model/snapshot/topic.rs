//! A topic in the snapshot.

use std::sync::Arc;
use std::time::Duration;

use crate::model::label::labelled_enum;
use crate::model::{BrokerId, BrokerIds, Codec, Labels, Name, Stamps, Timestamp, TopicConfig, TopicPolicy};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Topic {
    pub name: Name,
    pub internal: bool,
    pub labels: Labels,
    pub policy: TopicPolicy,
    /// By the wall clock.
    pub last_write: Option<Timestamp>,
    /// Whether `last_write` is when a record was seen to arrive. Otherwise it is a record's own timestamp.
    pub saw_write: bool,
    /// Whether a group has commits or members on it. `None` if there may be groups that this exporter does not see.
    pub has_readers: Option<bool>,
    /// Indexed by partition number. Snapshots share them while they do not change.
    pub partitions: Arc<[Partition]>,
    pub config: Option<TopicConfig>,
    /// Offsets added since the exporter first saw the name.
    pub records_total: u64,
    /// The recent inflow. `None` unless that of every partition is known.
    pub records_per_second: Option<f64>,
    /// Records between the stable offsets and the high watermarks.
    pub open_transaction_records: u64,
    /// The busiest partition's recent inflow over the mean of all.
    pub skew_ratio: Option<f64>,
    pub storage: TopicStorage,
    pub batches: Option<BatchSummary>,
    pub stamps: Option<Stamps>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Partition {
    pub leader: Option<BrokerId>,
    pub replicas: BrokerIds,
    pub in_sync: BrokerIds,
    pub start: Option<i64>,
    pub end: Option<i64>,
    /// The size of one replica: the largest.
    pub size_bytes: Option<u64>,
}

/// What a topic takes on disk. Sizes and counters cover all replicas.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TopicStorage {
    pub size_bytes: Option<u64>,
    /// After what retention deletes.
    pub growth_bytes_per_second: Option<f64>,
    pub written_bytes_total: Option<u64>,
    pub deleted_bytes_total: Option<u64>,
    /// The mean, as stored.
    pub record_bytes: Option<f64>,
    pub oldest_record_age: Option<Duration>,
    pub retention_stuck: Option<RetentionStuck>,
}

labelled_enum! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum RetentionStuck {
        /// It holds data far older than its policy allows.
        Overdue => "overdue",
        /// It is compacted, and only grows.
        Compaction => "compaction",
    }
}

/// What the latest batches read from a topic were like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BatchSummary {
    /// That of the most recently written batch.
    pub codec: Codec,
    /// Bytes before compression over bytes stored.
    pub compression_ratio: f64,
    pub p95_record_bytes: u32,
    pub largest_batch_bytes: u32,
}
