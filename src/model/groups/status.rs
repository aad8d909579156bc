//! Decides a group's status from the conditions of its partitions and its history.

use std::time::Duration;

use crate::model::{GroupPolicy, Status, Unmeasured, WorstPartition};

/// A backlog that nobody has touched is taken for abandoned once it is this old, and past its objective.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

/// Of the partitions that meet one condition, the one that has waited longest.
#[derive(Default)]
pub(super) struct LongestWait(Option<(Duration, WorstPartition)>);

impl LongestWait {
    pub fn consider(&mut self, wait: Duration, partition: impl FnOnce() -> WorstPartition) {
        if self.0.as_ref().is_none_or(|(longest, _)| wait > *longest) {
            self.0 = Some((wait, partition()));
        }
    }

    pub fn is_some(&self) -> bool {
        self.0.is_some()
    }
}

/// What the partitions show, apart from those of topics that the group has left.
#[derive(Default)]
pub(super) struct PartitionConditions {
    pub lagging: LongestWait,
    /// Below the log start, or past the end.
    pub out_of_range: LongestWait,
    /// Held behind one open transaction throughout the window.
    pub blocked: LongestWait,
    /// Records have been unread for the whole trend window, and the commit has not moved.
    pub still: LongestWait,
    /// The same, although a member has owned it for the window.
    pub still_with_owner: LongestWait,
    pub growing: LongestWait,
    /// It holds records, and has no commit.
    pub uncommitted: LongestWait,
    /// Some commit stands still only because its owner is reading another backlog first.
    pub awaits_turn: bool,
    pub has_lost: bool,
    pub is_ahead: bool,
}

pub(super) struct GroupConditions<'a> {
    pub has_members: Option<bool>,
    pub ever_moved: bool,
    pub moved_in_window: bool,
    pub lost_in_window: bool,
    pub mostly_rebalancing: bool,
    /// It has had partitions with records but no commit for the window.
    pub uncommitted_for_window: bool,
    pub has_window: bool,
    pub is_falling: bool,
    /// Some member works through its backlogs one after another.
    pub takes_turns: bool,
    pub unmeasured: Option<&'a Unmeasured>,
    pub wait: Duration,
}

/// The first status that fits is given. A group with anything unmeasured is never `ok`.
pub(super) fn decide(
    group: &GroupConditions,
    partitions: PartitionConditions,
    policy: &GroupPolicy,
) -> (Status, Option<WorstPartition>) {
    let memberless = group.has_members == Some(false);
    let untouched = memberless && !group.ever_moved && !policy.named;
    let is_ancient = group.wait > ABANDONED_AFTER.max(policy.objective) || partitions.has_lost;
    let late = group.wait > policy.objective;
    let is_live = group.has_members == Some(true) || group.ever_moved;
    let has_backlog = late || partitions.awaits_turn || partitions.uncommitted.is_some();
    let lacks_only_commits = matches!(group.unmeasured, Some(Unmeasured::NoCommit { .. }));
    let (status, cause) = if untouched && is_ancient {
        (Status::Abandoned, None)
    } else if group.lost_in_window || partitions.is_ahead {
        (Status::LosingData, partitions.out_of_range.0)
    } else if group.has_members == Some(true) && group.mostly_rebalancing {
        (Status::Rebalancing, None)
    } else if partitions.blocked.is_some() {
        (Status::Blocked, partitions.blocked.0)
    } else if memberless && partitions.still.is_some() {
        (if group.moved_in_window { Status::Stalled } else { Status::Stopped }, partitions.still.0)
    } else if partitions.still_with_owner.is_some() {
        (Status::Stalled, partitions.still_with_owner.0)
    } else if partitions.growing.is_some() {
        (Status::Growing, partitions.growing.0)
    } else if (late && group.is_falling) || (has_backlog && group.takes_turns) {
        (Status::CatchingUp, None)
    } else if late && group.has_window {
        (Status::Behind, None)
    } else if lacks_only_commits && is_live && group.uncommitted_for_window {
        (Status::NotCommitting, partitions.uncommitted.0)
    } else if group.unmeasured.is_some() || (partitions.lagging.is_some() && !group.has_window) {
        (Status::Unknown, None)
    } else {
        (Status::Ok, None)
    };
    (status, cause.or(partitions.lagging.0).map(|(_, partition)| partition))
}
