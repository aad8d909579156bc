//! What has happened to a group's committed offsets, apart from their lag.

use std::time::Duration;

use crate::model::{Name, Snapshot, Timestamp, TransactionOwner};

/// What few groups have is boxed, because a large cluster has tens of thousands.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GroupOffsets {
    /// The time since a commit was last seen to move. `None` until one has.
    pub still_for: Option<Duration>,
    pub skipped_records_total: u64,
    pub recent_skip: Option<Box<Skip>>,
    /// Only for a group that has stopped.
    pub expiry: Option<Expiry>,
    /// Kafka has deleted some or all of them within the last day. The group itself may be gone too.
    pub have_expired: bool,
    pub blocked_by: Option<Box<BlockingTransaction>>,
}

impl GroupOffsets {
    /// By the wall clock.
    pub fn last_commit(&self, snapshot: &Snapshot) -> Option<Timestamp> {
        self.still_for.map(|still| snapshot.taken_at - still)
    }

    /// `None` also if the brokers' setting is unknown.
    pub fn expire_in(&self) -> Option<Duration> {
        self.expiry.filter(|expiry| !expiry.is_assumed).map(|expiry| expiry.left)
    }
}

/// When Kafka may delete a stopped group's offsets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Expiry {
    /// It errs early.
    pub left: Duration,
    /// `offsets.retention.minutes` could not be read, so Kafka's default stands in for it.
    pub is_assumed: bool,
    /// Half of the retention has passed, on evidence that is good enough for a warning.
    pub is_near: bool,
}

/// An open transaction that a group has read up to, and has waited behind for a while.
#[derive(Clone, Debug, PartialEq)]
pub struct BlockingTransaction {
    pub topic: Name,
    pub partition: i32,
    pub first_offset: i64,
    pub age: Duration,
    /// `None` without the Read ACL on the topic.
    pub owner: Option<TransactionOwner>,
}

/// Unread records that a forward reset has passed.
#[derive(Clone, Debug, PartialEq)]
pub struct Skip {
    pub records: u64,
    /// The topic on which a commit moved furthest.
    pub topic: Name,
}
