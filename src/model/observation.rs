//! What brokers and file systems said, free of protocol types. Whatever Kafka marks as unknown with -1
//! arrives here as `None`, or not at all.

use std::collections::BTreeMap;
use std::time::Duration;

use smallvec::SmallVec;

use super::label::labelled_enum;
use super::{BrokerId, Name, Timestamp};

pub type BrokerIds = SmallVec<[BrokerId; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TopicId(pub [u8; 16]);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata {
    pub cluster_id: Option<String>,
    pub brokers: Vec<BrokerMetadata>,
    pub topics: Vec<TopicMetadata>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BrokerMetadata {
    pub id: BrokerId,
    /// As `host:port`.
    pub address: String,
    pub rack: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TopicMetadata {
    pub name: Name,
    pub id: Option<TopicId>,
    pub internal: bool,
    /// In any order. Empty if the broker gave an error for the topic.
    pub partitions: Vec<PartitionMetadata>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PartitionMetadata {
    pub index: i32,
    pub leader: Option<BrokerId>,
    pub leader_epoch: Option<i32>,
    pub replicas: BrokerIds,
    pub in_sync: BrokerIds,
}

/// A partition to ask about, and where to ask.
#[derive(Clone, Debug, PartialEq)]
pub struct PartitionRef {
    pub topic: Name,
    pub topic_id: Option<TopicId>,
    pub partition: i32,
    pub leader: BrokerId,
    pub leader_epoch: Option<i32>,
}

/// The offsets that ListOffsets gives without reading a log. The high watermark is asked for first: it shows who
/// lags, and a stable offset read before it would make new records look like an open transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OffsetKind {
    Start,
    /// The first offset that is not only in tiered storage.
    LocalStart,
    /// The last stable offset: the start of the oldest open transaction.
    Stable,
    /// The high watermark.
    End,
}

/// One offset for each of some partitions of a topic.
#[derive(Clone, Debug, PartialEq)]
pub struct TopicOffsets {
    pub topic: Name,
    pub partitions: Vec<(i32, i64)>,
}

labelled_enum! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub enum GroupKind {
        Classic => "classic",
        /// The protocol of KIP-848.
        Consumer => "consumer",
        Streams => "streams",
        Share => "share",
        /// A flow of MirrorMaker 2. Kafka knows no such group.
        Mirror => "mirror",
    }
}

labelled_enum! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum GroupState {
        Empty => "empty",
        Stable => "stable",
        PreparingRebalance => "preparing_rebalance",
        CompletingRebalance => "completing_rebalance",
        Assigning => "assigning",
        Reconciling => "reconciling",
        NotReady => "not_ready",
        Dead => "dead",
        /// A state that a later Kafka has added.
        Unknown => "unknown",
    }
}

impl GroupState {
    pub fn is_rebalancing(self) -> bool {
        matches!(
            self,
            Self::PreparingRebalance | Self::CompletingRebalance | Self::Assigning | Self::Reconciling
        )
    }
}

/// All the groups that one broker coordinates. A reply with an error may lack some, and never becomes a `Listing`.
#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    pub broker: BrokerId,
    pub groups: Vec<ListedGroup>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ListedGroup {
    pub name: Name,
    /// Classic where the broker is too old to say.
    pub kind: GroupKind,
    pub state: Option<GroupState>,
}

/// A group to ask about, and where to ask.
#[derive(Clone, Debug, PartialEq)]
pub struct GroupRef {
    pub name: Name,
    pub kind: GroupKind,
    /// `None` for a group that no broker listed in this poll: its coordinator must be looked up.
    pub coordinator: Option<BrokerId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GroupDescription {
    pub name: Name,
    pub kind: GroupKind,
    pub state: GroupState,
    /// The group epoch; for a classic group, the highest generation in its members' subscriptions.
    pub epoch: Option<i32>,
    pub members: Vec<Member>,
    /// False for Connect, Schema Registry and others whose assignments are not partitions.
    pub assigns_partitions: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Member {
    pub id: String,
    pub instance_id: Option<String>,
    pub client_id: String,
    pub client_host: String,
    pub assignment: Vec<TopicPartitions>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TopicPartitions {
    pub topic: Name,
    pub partitions: Vec<i32>,
}

/// All of a group's commits. If the reply has an error for the group or any partition, none is passed on.
#[derive(Clone, Debug, PartialEq)]
pub struct GroupCommits {
    pub group: Name,
    pub topics: Vec<TopicCommits>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TopicCommits {
    pub topic: Name,
    pub partitions: Vec<Commit>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Commit {
    pub partition: i32,
    /// The next offset to read; for a share group, its start offset. Never -1, but it can be lower: kafkajs
    /// stores -2 for "from the earliest". A negative offset means that the whole log is unread.
    pub offset: i64,
    /// The broker's own figure for a share group, from Kafka 4.2.
    pub share_lag: Option<i64>,
    /// Most consumers commit the leader epoch of the last record that they have read. A reset has none.
    pub has_leader_epoch: bool,
}

/// What the offsets topics of MirrorMaker 2 have given in one poll.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MirrorFlows {
    pub commits: Vec<GroupCommits>,
    /// The group of every flow that exists. `None` while an offsets topic cannot be read.
    pub all: Option<Vec<Name>>,
}

/// A topic's settings. A limit that is switched off is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TopicConfig {
    /// Whether the retention limits apply: by `cleanup.policy`, or on a tiered topic whose policy is empty.
    pub deletes: bool,
    pub compacts: bool,
    pub retention: Option<Duration>,
    pub retention_bytes: Option<u64>,
    pub segment_bytes: Option<u64>,
    pub segment_time: Option<Duration>,
    /// Present on a tiered topic: the limits that govern the disk, with inheritance resolved.
    pub tiered: Option<LocalRetention>,
    /// Redpanda's local limits are only targets: by default a log may outgrow them while the disk has room.
    pub local_retention_is_target: bool,
    /// `min.cleanable.dirty.ratio`: the share of a log that must be new before the cleaner starts.
    pub min_dirty_ratio: Option<f64>,
    pub min_compaction_lag: Option<Duration>,
    pub min_in_sync: Option<u32>,
    /// Before 3.7, Kafka demands `min_in_sync` replicas even of a partition that has fewer.
    pub min_in_sync_uncapped: bool,
    pub max_batch_bytes: Option<u64>,
    /// This and the next two are `None` where the broker does not say.
    pub unclean_election: Option<bool>,
    /// Whether the broker replaces the producers' timestamps with its own (`LogAppendTime`).
    pub broker_stamps: Option<bool>,
    pub compression: Option<TopicCompression>,
}

impl TopicConfig {
    /// The limits at which segments leave the brokers' own disks.
    pub fn disk_retention(&self) -> LocalRetention {
        match self.tiered {
            _ if !self.deletes => LocalRetention::default(),
            Some(local) => local,
            None => LocalRetention { retention: self.retention, retention_bytes: self.retention_bytes },
        }
    }

    /// Whether a partition with this many replicas, and this many in sync, refuses `acks=all`.
    pub fn is_under_min_in_sync(&self, replicas: usize, in_sync: usize) -> Option<bool> {
        let configured = self.min_in_sync? as usize;
        Some(in_sync < if self.min_in_sync_uncapped { configured } else { configured.min(replicas) })
    }
}

labelled_enum! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    pub enum Codec {
        None => "none",
        Gzip => "gzip",
        Snappy => "snappy",
        Lz4 => "lz4",
        Zstd => "zstd",
    }
}

/// A topic's `compression.type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TopicCompression {
    /// Batches are stored as they were sent.
    Producer,
    /// The broker rewrites every batch that arrives in another codec.
    Forced(Codec),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LocalRetention {
    pub retention: Option<Duration>,
    pub retention_bytes: Option<u64>,
}

/// All of a topic's settings by key, as the broker spells them.
pub type TopicSettings = BTreeMap<String, TopicSetting>;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct TopicSetting {
    /// `None` for a secret, and for a setting without a value.
    pub value: Option<String>,
    pub source: SettingSource,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SettingSource {
    Topic,
    /// The broker's own configuration, or that of all brokers.
    Broker,
    /// Set nowhere, so Kafka's default applies.
    Default,
}

/// What the batches read from a topic show of its producers' clocks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamps {
    /// The largest timestamp seen.
    pub latest: Timestamp,
    /// How old the last record of a partition claimed to be, when the topic was last sampled.
    pub age_at_end: Option<Duration>,
    /// The most by which a record was lately seen to be stamped before an earlier one.
    pub backwards: Duration,
}

/// A partition that is being moved between brokers.
#[derive(Clone, Debug, PartialEq)]
pub struct Reassignment {
    pub topic: Name,
    pub partition: i32,
    pub adding: BrokerIds,
    pub removing: BrokerIds,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LogDirReading {
    pub path: String,
    pub online: bool,
    pub volume: Option<Volume>,
    /// `None` on the polls that ask for capacity alone.
    pub topics: Option<Vec<TopicReplicas>>,
}

/// The file system that holds a log directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Volume {
    pub total_bytes: u64,
    pub usable_bytes: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TopicReplicas {
    pub topic: Name,
    pub replicas: Vec<ReplicaSize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ReplicaSize {
    pub partition: i32,
    pub bytes: u64,
    /// Whether this is the new copy of a replica that is moving between two directories of one broker.
    pub future: bool,
}

/// Why the metadata no longer lists a topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VanishedTopic {
    Deleted,
    /// Kafka lists only the topics on which the Describe ACL is granted.
    Hidden,
}

/// Whose an open transaction is.
#[derive(Clone, Debug, PartialEq)]
pub struct TransactionOwner {
    pub producer_id: i64,
    pub first_offset: i64,
    /// `None` without the Describe ACL on it, before Kafka 3.0, and if no coordinator knows the producer.
    pub transactional_id: Option<Name>,
    /// `None` also if its coordinator has finished with it. It then never times out.
    pub ongoing: Option<OngoingTransaction>,
}

/// A transaction as its coordinator has it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OngoingTransaction {
    /// By the coordinator's clock.
    pub started: Timestamp,
    pub timeout: Duration,
}
