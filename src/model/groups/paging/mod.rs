//! Decides which groups page, and for what. The alert rules add only thresholds and a memory that outlasts
//! this process; docs/alerts.md describes both halves.
//!
//! `role` says what a group is, `lateness` and `warnings` say what is wrong with it, and this file puts the
//! two together.

mod activity;
mod expiry;
mod lateness;
mod names;
mod off_by_one;
mod role;
mod siblings;
mod waits;
mod warnings;

use std::time::Duration;

use self::expiry::ExpiryAlerts;
use self::lateness::{Circumstances, Lateness, RECOVERY, Symptom};
use self::off_by_one::OffByOneDetector;
use self::role::RoleHistory;
pub(super) use self::siblings::OtherShards;
use self::siblings::RunningGroups;
use self::warnings::Warnings;
use super::group_commits::GroupCommitHistory;
use crate::model::{
    Context, Group, GroupProblem, OffByOne, Paging, ProblemReason, ProblemState, Role, Status, Timestamp,
};

/// A loss that the consumer has already skipped past keeps the page open for this long.
const LOSS_REMEMBERED: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(super) struct PagingHistory {
    role: RoleHistory,
    lateness: Lateness,
    warnings: Warnings,
    pub expiry: ExpiryAlerts,
    off_by_one_detector: OffByOneDetector,
    first_seen: Option<Timestamp>,
    moved_at: Option<Timestamp>,
    lost_at: Option<Timestamp>,
    off_by_one: Option<OffByOne>,
}

/// Fills in `Group::paging`. `histories` has an entry for each of `groups`, which are sorted by name.
pub(super) fn judge(
    groups: &mut [Group],
    histories: &mut [&mut PagingHistory],
    other_shards: &mut OtherShards,
    context: &Context,
) {
    let mut running = RunningGroups::default();
    other_shards.add_to(&mut running, context.settings.trend_window, context.now);
    for (group, history) in groups.iter().zip(histories.iter()) {
        history.role.add_if_running(&mut running, group, context);
    }
    for (place, group) in groups.iter().enumerate() {
        let successor = histories[place].role.explain_stop(group, &running, context);
        if let Some(Ok(place)) = successor.map(|name| groups.binary_search_by(|other| other.name.cmp(&name)))
        {
            // A new version of a service counts as a service at once. Otherwise a bad release would page nobody.
            histories[place].role.activity.is_service = true;
        }
    }
    for (group, history) in groups.iter_mut().zip(histories) {
        group.paging = history.judge(group, &running, context);
    }
}

impl PagingHistory {
    /// `has_appeared` says whether the group was created while Plimsoll was watching.
    pub fn new(name: &str, has_appeared: bool) -> Self {
        Self { role: RoleHistory::new(name, has_appeared), ..Self::default() }
    }

    pub fn observe(&mut self, group: &Group, commits: &GroupCommitHistory, context: &Context) {
        let has_moved = commits.moved_at > self.moved_at;
        (self.moved_at, self.lost_at) = (commits.moved_at, commits.lost_at);
        self.first_seen.get_or_insert(context.now);
        self.off_by_one = self.off_by_one_detector.observe(group, has_moved);
        self.role.observe(group, has_moved, context);
    }

    fn judge(&mut self, group: &Group, running: &RunningGroups, context: &Context) -> Paging {
        let now = context.now;
        let observed = self.role.observed_role(group, running, context);
        let idle_allowance = self.role.idle_allowance(&observed);
        let role = role::configured_role(group).unwrap_or(observed);
        let mut topics = group.topics.iter().filter(|topic| !topic.left);
        let is_losing = topics.any(|topic| topic.lost_records > 0 || topic.ahead_records > 0)
            || self.lost_at.is_some_and(|at| now.since(at) < LOSS_REMEMBERED);
        let is_late = group.wait > Some(group.policy.objective);
        let known = Circumstances {
            role: &role,
            limit: role.wait_limit(group.policy.objective).as_secs_f32(),
            watched_for: now.since(self.first_seen.unwrap_or(now)),
            is_committing: self.moved_at.is_some_and(|at| now.since(at) < group.policy.trend_window),
            is_losing,
            off_by_one: self.off_by_one.filter(|_| is_late),
        };
        let has_no_members = group.has_members() == Some(false);
        let is_stopped = has_no_members && !known.is_committing;
        let state = self.state_of_lateness(&role, is_stopped);
        let may_page = state.is_some_and(|state| state != ProblemState::Ticket);

        let mut problems = Vec::new();
        match state {
            Some(state) => {
                for symptom in self.lateness.observe(group, &known, now) {
                    add_symptom(&mut problems, &symptom, state, group, &known, is_stopped);
                }
            }
            // A cluster can hold thousands of dead groups, and their history would never be read.
            None => self.lateness = Lateness::default(),
        }
        let stop = self.state_of_stop(group, &role).filter(|_| is_stopped && (is_late || is_losing));
        problems.extend(stop.map(|state| match group.status {
            Status::Abandoned => GroupProblem::new(ProblemReason::Abandoned, ProblemState::Info),
            _ => GroupProblem::new(ProblemReason::Stopped, state),
        }));
        self.expiry.add_to(&mut problems, group, &role, may_page);
        let is_temporary =
            matches!(role, Role::Console | Role::Throwaway { .. }) || role::has_only_console_tools(group);
        if role != Role::Muted && !is_temporary {
            problems.append(&mut self.warnings.observe(group, now));
        }

        // Retention that overtakes a consumer flattens its wait, so a loss keeps all of the group's pages open.
        let is_unknown = group.unknown_partitions > 0 || group.offsets.have_expired;
        let holds_pages = may_page && (is_unknown || known.watched_for < RECOVERY || is_losing);
        let off_by_one = known.off_by_one;
        Paging { role, idle_allowance, problems, holds_pages, off_by_one }
    }

    /// The action if the group is late, growing or losing records.
    fn state_of_lateness(&self, role: &Role, is_stopped: bool) -> Option<ProblemState> {
        match role {
            Role::Configured | Role::Service | Role::Periodic { .. } => Some(ProblemState::Page),
            Role::New { .. } | Role::Unproven => Some(ProblemState::Undecided),
            Role::TicketOnly | Role::MaybeReplaced { .. } | Role::Retired => Some(ProblemState::Ticket),
            Role::Throwaway { .. } if is_stopped => None,
            Role::Throwaway { .. } if self.role.activity.is_service => Some(ProblemState::Page),
            Role::Throwaway { .. } => Some(ProblemState::Hold),
            Role::Console if self.role.console_may_hide_service() => Some(ProblemState::Undecided),
            Role::Muted | Role::Console | Role::Replaced { .. } => None,
        }
    }

    /// The action if a group that may not page has stopped with a backlog.
    fn state_of_stop(&self, group: &Group, role: &Role) -> Option<ProblemState> {
        match role {
            Role::New { .. } | Role::Unproven => Some(ProblemState::Undecided),
            Role::TicketOnly | Role::MaybeReplaced { .. } | Role::Retired => Some(ProblemState::Ticket),
            Role::Throwaway { is_missed: true } => Some(ProblemState::Ticket),
            // Its ticket may be open from before Plimsoll started.
            Role::Throwaway { .. } if self.role.may_have_run_alone() && group.status != Status::Abandoned => {
                Some(ProblemState::Hold)
            }
            _ => None,
        }
    }
}

fn add_symptom(
    problems: &mut Vec<GroupProblem>,
    symptom: &Symptom,
    state: ProblemState,
    group: &Group,
    known: &Circumstances,
    is_stopped: bool,
) {
    let Symptom { reason, mut starts, mut holds } = *symptom;
    let mut add = |state, value: f32| {
        problems.push(GroupProblem { value: value.into(), ..GroupProblem::new(reason, state) });
    };
    if state == ProblemState::Ticket {
        // One ticket says that the group has stopped, and an abandoned group gets none.
        let is_implied = is_stopped && matches!(reason, ProblemReason::Late | ProblemReason::Growing);
        (starts, holds) = (starts.filter(|_| !is_implied && group.status != Status::Abandoned), None);
    } else if state == ProblemState::Hold
        || (known.off_by_one == Some(OffByOne::Likely) && reason != ProblemReason::Losing)
    {
        // No record is waiting for a client that is off by one, so it gets one ticket and starts no page.
        let is_ticket = reason == ProblemReason::Late && starts.is_some() && state != ProblemState::Hold;
        if is_ticket {
            add(ProblemState::Ticket, 1.0);
        }
        (starts, holds) = (None, holds.or(starts));
    }
    starts.into_iter().for_each(|value| add(state, value));
    holds.into_iter().for_each(|value| add(ProblemState::Hold, value));
}
