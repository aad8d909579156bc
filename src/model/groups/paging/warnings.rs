//! A group's problems that are worth a ticket, and never a page.

use std::collections::VecDeque;
use std::time::Duration;

use crate::model::{Group, GroupProblem, ProblemReason, ProblemState, Status, Timestamp};

const REBALANCES_COUNTED_FOR: Duration = Duration::from_secs(600);
/// The number of rebalances that the status `rebalancing` stands for. One that never ends is worse than any count.
const ENDLESS_REBALANCE: f64 = 1000.0;

#[derive(Default)]
pub(super) struct Warnings {
    rebalances_total: Option<u64>,
    /// The polls that found new rebalances, and how many.
    recent_rebalances: VecDeque<(Timestamp, u64)>,
}

impl Warnings {
    pub fn observe(&mut self, group: &Group, now: Timestamp) -> Vec<GroupProblem> {
        let before = self.rebalances_total.replace(group.rebalances_total).unwrap_or(group.rebalances_total);
        if group.rebalances_total > before {
            self.recent_rebalances.push_back((now, group.rebalances_total - before));
        }
        self.recent_rebalances.retain(|(at, _)| now.since(*at) <= REBALANCES_COUNTED_FOR);
        let rebalances = match group.status {
            Status::Rebalancing => ENDLESS_REBALANCE,
            _ => self.recent_rebalances.iter().map(|&(_, count)| count as f64).sum(),
        };

        let ticket = |reason| GroupProblem::new(reason, ProblemState::Ticket);
        let mut problems = Vec::new();
        if rebalances > 0.0 {
            problems.push(GroupProblem { value: rebalances, ..ticket(ProblemReason::Rebalancing) });
        }
        if group.missing {
            problems.push(ticket(ProblemReason::Missing));
        }
        if let Some(skip) = &group.offsets.recent_skip {
            problems.push(GroupProblem { value: skip.records as f64, ..ticket(ProblemReason::Skipped) });
        }
        if group.has_members() != Some(true) {
            return problems;
        }
        let has_backlog = group.topics.iter().any(|topic| topic.uncommitted_backlog_records > 0);
        if group.status == Status::NotCommitting || (has_backlog && group.lag_records.is_none()) {
            problems.push(ticket(ProblemReason::NotCommitting));
        }
        for topic in group.topics.iter().filter(|topic| topic.unowned_partitions > 0) {
            if topic.lag_records != Some(0) {
                let topic = Some(topic.name.clone());
                problems.push(GroupProblem { topic, ..ticket(ProblemReason::TopicUnowned) });
            }
        }
        problems
    }
}
