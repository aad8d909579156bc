//! The tickets for offsets that are about to expire or have, and the pages that must outlast them.
//!
//! Expiry takes away a group's lag, and usually the group itself. Either would end its page as if it had recovered.

use crate::model::{Group, GroupProblem, ProblemReason, ProblemState, Role};

#[derive(Default)]
pub(in crate::model::groups) struct ExpiryAlerts {
    /// Whether anybody may want the group to run again.
    pub is_needed: bool,
    /// Whether it had a ticket for its offsets, or a page, in the last poll before they went.
    pub is_missed: bool,
    /// The problems that held its pages open in that poll.
    pages: Vec<GroupProblem>,
}

impl ExpiryAlerts {
    /// Adds to `problems`, which must already have those that can page.
    pub(super) fn add_to(
        &mut self,
        problems: &mut Vec<GroupProblem>,
        group: &Group,
        role: &Role,
        may_page: bool,
    ) {
        self.is_needed =
            !matches!(role, Role::Muted | Role::Console | Role::Throwaway { .. } | Role::Replaced { .. });
        let ticket = |reason| GroupProblem::new(reason, ProblemState::Ticket);
        if !self.is_needed {
            *self = Self::default();
        } else if group.offsets.have_expired {
            for page in self.pages.iter().filter(|_| may_page) {
                problems.retain(|problem| problem.reason != page.reason);
                problems.push(page.clone());
            }
            problems.push(ticket(ProblemReason::OffsetsExpired));
        } else if let Some(expiry) = group.offsets.expiry {
            let may_go = expiry.is_near || expiry.left.is_zero();
            self.pages = problems.iter().filter(|_| may_go).filter_map(continued).collect();
            self.is_missed = expiry.is_near || self.pages.iter().any(|page| page.state == ProblemState::Page);
            if expiry.is_near {
                let value = expiry.left.as_secs_f64();
                problems.push(GroupProblem { value, ..ticket(ProblemReason::OffsetsExpiring) });
            }
        }
    }
}

/// The rules decide an undecided problem by the group's wait, which expires with its offsets. So it can only hold.
fn continued(problem: &GroupProblem) -> Option<GroupProblem> {
    match problem.state {
        ProblemState::Page => Some(problem.clone()),
        ProblemState::Undecided => Some(GroupProblem { state: ProblemState::Hold, ..problem.clone() }),
        ProblemState::Ticket | ProblemState::Hold | ProblemState::Info => None,
    }
}
