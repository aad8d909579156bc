//! The lag of one commit, and the age of its first unread record. The lag counts from the log start if the commit is
//! below that, and is 0 if the commit is past the end or only undeliverable offsets remain.

use super::partition_commit::CommitState;
use crate::model::age::{Log, Unread};
use crate::model::partition::PartitionState;
use crate::model::{GroupKind, Timestamp};

pub(super) struct PartitionLag {
    pub lag: u64,
    pub ahead: u64,
    /// Where the first deliverable record may be, as far as reads have shown.
    pub next: i64,
    /// `None` without lag.
    pub unread: Option<Unread>,
}

impl PartitionLag {
    /// `None` for a share group whose broker gives no lag.
    pub fn new(
        commit: &CommitState,
        kind: GroupKind,
        partition: &PartitionState,
        log: &Log,
        now: Timestamp,
    ) -> Option<Self> {
        let share_lag =
            if kind == GroupKind::Share { Some(u64::try_from(commit.share_lag()?).ok()?) } else { None };
        let mut positions = commit.positions(log);
        let Some(position) = positions.next() else {
            let ahead = (commit.offset - log.end).max(0).unsigned_abs();
            return Some(Self { lag: 0, ahead, next: commit.offset, unread: None });
        };
        let next = partition.ages.cursor(position).map_or(position, |cursor| cursor.next());
        if next >= log.end {
            return Some(Self { lag: 0, ahead: 0, next, unread: None });
        }
        let mut unread = partition.ages.unread(position, log, now);
        if let Some(last) = positions.next() {
            let youngest = partition.ages.unread(last, log, now).age.unwrap_or_default();
            if let Some(age) = &mut unread.age {
                age.low = age.low.min(youngest.low);
            }
        }
        let lag = share_lag.unwrap_or(log.end.abs_diff(position));
        Some(Self { lag, ahead: 0, next, unread: Some(unread) })
    }
}
