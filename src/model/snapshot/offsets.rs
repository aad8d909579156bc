//! What has happened to a group's committed offsets, apart from their lag.

use std::time::Duration;

use crate::model::Name;

/// What few groups have is boxed, because a large cluster has tens of thousands.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GroupOffsets {
    /// The time since a commit was last seen to move. `None` until one has.
    pub still_for: Option<Duration>,
    pub skipped_records_total: u64,
    pub recent_skip: Option<Box<Skip>>,
}

/// Unread records that a forward reset has passed.
#[derive(Clone, Debug, PartialEq)]
pub struct Skip {
    pub records: u64,
    /// The topic on which a commit moved furthest.
    pub topic: Name,
}
