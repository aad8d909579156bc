//! Decides a group's status from the conditions of its partitions and its history.

use std::time::Duration;

use super::history::GroupHistory;
use super::totals::GroupTotals;
use crate::model::{Context, Status, Timestamp, Unmeasured, WorstPartition};

/// A backlog that nobody has touched is taken for abandoned once it is this old, and past its objective.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

/// The first status that fits is given. A group with anything unmeasured is never `ok`.
pub(super) fn decide(
    group: &GroupHistory,
    totals: &GroupTotals,
    is_falling: bool,
    context: &Context,
) -> (Status, Option<WorstPartition>) {
    let GroupHistory { policy, commits, trend, .. } = group;
    let (partitions, wait) = (&totals.conditions, totals.wait.unwrap_or_default());
    let in_window = |time: Timestamp| context.now.since(time) < policy.trend_window;
    let has_window = trend.covers(policy.trend_window);
    let has_members = group.members.has_members(context.poll);
    let memberless = has_members == Some(false);
    let untouched = memberless && commits.moved_at.is_none() && !policy.named;
    let is_ancient = wait > ABANDONED_AFTER.max(policy.objective) || partitions.has_lost;
    let late = wait > policy.objective;
    let is_live = has_members == Some(true) || commits.moved_at.is_some();
    let has_backlog = late || partitions.awaits_turn || partitions.uncommitted.is_some();
    let lacks_only_commits = matches!(totals.unmeasured, Some(Unmeasured::NoCommit { .. }));
    let uncommitted_for_window = commits.uncommitted_since.is_some_and(|since| !in_window(since));
    let (status, cause) = if untouched && is_ancient {
        (Status::Abandoned, None)
    } else if commits.lost_at.is_some_and(in_window) || partitions.is_ahead {
        (Status::LosingData, partitions.out_of_range.partition())
    } else if has_members == Some(true) && trend.was_mostly_rebalancing(policy.trend_window) {
        (Status::Rebalancing, None)
    } else if partitions.blocked.is_some() {
        (Status::Blocked, partitions.blocked.partition())
    } else if memberless && partitions.still.is_some() {
        let has_moved = commits.moved_at.is_some_and(in_window);
        (if has_moved { Status::Stalled } else { Status::Stopped }, partitions.still.partition())
    } else if partitions.still_with_owner.is_some() {
        (Status::Stalled, partitions.still_with_owner.partition())
    } else if partitions.growing.is_some() {
        (Status::Growing, partitions.growing.partition())
    } else if (late && is_falling) || (has_backlog && commits.turns.any()) {
        (Status::CatchingUp, None)
    } else if late && has_window {
        (Status::Behind, None)
    } else if lacks_only_commits && is_live && uncommitted_for_window {
        (Status::NotCommitting, partitions.uncommitted.partition())
    } else if totals.unmeasured.is_some() || (partitions.lagging.is_some() && !has_window) {
        (Status::Unknown, None)
    } else {
        (Status::Ok, None)
    };
    (status, cause.or(partitions.lagging.partition()))
}
