//! Whether a group has left one of its topics. Such a topic cannot page, so in doubt the group has not left.

use std::time::Duration;

use crate::model::Timestamp;

/// Whether a group's members own partitions of a topic in this poll.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ownership {
    Owned,
    /// The group is stable, and its members own partitions of other topics only.
    Unowned,
    NoMembers,
    /// It is rebalancing, or its members are not known.
    Unclear,
}

#[derive(Clone, Copy, Default)]
pub(super) enum UnownedState {
    #[default]
    No,
    /// Unowned since then, for less than the trend window.
    Recently(Timestamp),
    Left,
    /// Unowned, but a commit moved at that time. A consumer that assigns itself partitions looks like this.
    StillRead(Timestamp),
}

impl UnownedState {
    pub fn has_left(self) -> bool {
        matches!(self, Self::Recently(_) | Self::Left)
    }

    pub fn next(self, ownership: Ownership, commit_moved: bool, window: Duration, now: Timestamp) -> Self {
        match (self, ownership) {
            (_, Ownership::Owned) => Self::No,
            // A member's last commit is seen in the poll that finds it gone, and proves nothing.
            (Self::No, Ownership::Unowned) => Self::Recently(now),
            (Self::No, _) => Self::No,
            _ if commit_moved => Self::StillRead(now),
            // Its members have stopped one after another, which is an outage.
            (Self::Recently(_), Ownership::NoMembers) => Self::No,
            (Self::Recently(since) | Self::StillRead(since), Ownership::Unowned)
                if now.since(since) >= window =>
            {
                Self::Left
            }
            _ => self,
        }
    }
}
