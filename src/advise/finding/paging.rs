//! Makes a group's finding agree with the verdict on whether it pages.

use super::types::Severity;
use crate::advise::units::{self, duration};
use crate::model::{Group, OffByOne, ProblemState, Role, Status};

/// No finding about a group is more severe than the alert that it could get.
pub(super) fn highest_severity(group: &Group) -> Severity {
    let has_members = group.has_members() == Some(true);
    match group.paging.role {
        Role::Muted | Role::Console | Role::Replaced { .. } => Severity::Info,
        Role::Throwaway { .. } if group.status == Status::NotCommitting => Severity::Info,
        Role::Throwaway { is_missed: false } if !has_members => Severity::Info,
        Role::Throwaway { is_missed: true } if !has_members => Severity::Warning,
        Role::TicketOnly | Role::MaybeReplaced { .. } | Role::Retired | Role::Unproven => Severity::Warning,
        Role::Periodic { .. } if is_between_runs(group) => Severity::Info,
        _ if group.paging.off_by_one == Some(OffByOne::Likely) && group.status != Status::LosingData => {
            Severity::Warning
        }
        _ => Severity::Critical,
    }
}

/// The state and the action, where the usual ones for the group's status would give the wrong advice.
pub(super) fn reworded(group: &Group) -> Option<(String, &'static str)> {
    const DELETE: &str = "Nothing needs to be started. Delete the group if it will not be used again.";
    let is_stopped = group.status == Status::Stopped;
    let is_stuck = is_stopped || matches!(group.status, Status::Stalled | Status::Behind | Status::Unknown);
    Some(match (&group.paging.role, group.paging.off_by_one) {
        (Role::Replaced { by }, _) => {
            (format!("has stopped, and {} has taken over", units::name(by)), DELETE)
        }
        (Role::Console, _) if is_stopped => {
            ("was used by a console tool, which has been closed".into(), DELETE)
        }
        (Role::Throwaway { is_missed: false }, _) if is_stopped => {
            ("has stopped, and has a generated name".into(), DELETE)
        }
        (Role::Periodic { period }, _) if is_between_runs(group) => (
            format!("runs every {}, and is between runs", duration(*period)),
            "Nothing, unless it misses two runs.",
        ),
        (_, Some(OffByOne::Likely)) if is_stuck => (
            "lags by one record for ever, because it commits the offset of the last record that it has read"
                .into(),
            "No record is stuck. Make the client commit that offset plus one.",
        ),
        (_, Some(OffByOne::Possible)) if group.status == Status::Stalled => (
            "is late by one record, the last of its partition".into(),
            "Check whether its client commits the offset of the last record that it has read, instead of the next. \
             If not, read its log: it may fail on that record.",
        ),
        _ => return None,
    })
}

pub(super) fn is_late(group: &Group) -> bool {
    group.wait > Some(group.paging.role.wait_limit(group.policy.objective))
}

fn is_between_runs(group: &Group) -> bool {
    let pages = group.paging.problems.iter().any(|problem| problem.state == ProblemState::Page);
    group.status == Status::Stopped && !is_late(group) && !pages
}
