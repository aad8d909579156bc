//! A consumer group, as its coordinator stores it.

use std::collections::BTreeMap;

use plimsoll::model::{GroupKind, GroupState, Member};

/// By topic and partition.
type Commits = BTreeMap<(&'static str, i32), i64>;

#[derive(Clone, Debug, Default)]
pub struct StoredGroup {
    pub commits: Commits,
    /// Whether its commits carry leader epochs.
    pub has_leader_epochs: bool,
    /// Commits that land after a poll has read the group's, and before it reads the log starts.
    pub late_commits: Commits,
    pub members: Vec<Member>,
    /// By default it is empty or stable, going by its members.
    pub state: Option<GroupState>,
    /// Makes it a group of the consumer protocol (KIP-848).
    pub epoch: Option<i32>,
    /// Makes it a share group, with this lag on each partition.
    pub share_lag: Option<i64>,
    /// ListGroups leaves it out.
    pub unlisted: bool,
}

impl StoredGroup {
    pub(super) fn kind(&self) -> GroupKind {
        match (self.share_lag, self.epoch) {
            (Some(_), _) => GroupKind::Share,
            (None, Some(_)) => GroupKind::Consumer,
            (None, None) => GroupKind::Classic,
        }
    }

    pub(super) fn state(&self) -> GroupState {
        self.state.unwrap_or(if self.members.is_empty() { GroupState::Empty } else { GroupState::Stable })
    }
}
