//! Says in words whether a group would page if it stopped, and why.

use super::units::{self, duration};
use crate::model::{Group, GroupKind, IfStopped, Role};

/// What happens if the group stops with a backlog.
pub fn outcome(if_stopped: IfStopped) -> &'static str {
    match if_stopped {
        IfStopped::Page => "page",
        IfStopped::PageLater => "page, once proven",
        IfStopped::Ticket => "ticket",
        IfStopped::Nothing => "nothing",
    }
}

/// The outcome and its reason, for a screen about one group.
pub fn sentence(group: &Group) -> String {
    outcome_and_reason(group.paging.role.if_stopped(), &reason(group))
}

pub fn outcome_and_reason(if_stopped: IfStopped, reason: &str) -> String {
    format!("If it stops with a backlog: {}. {reason}", outcome(if_stopped))
}

pub fn reason(group: &Group) -> String {
    match &group.paging.role {
        Role::Muted => "Its rule says page: false.".into(),
        Role::TicketOnly => "Its rule says page: ticket.".into(),
        Role::Configured if group.policy.page.is_some() => "Its rule says page: true.".into(),
        Role::Configured if group.kind == GroupKind::Mirror => "The config names its MirrorMaker.".into(),
        Role::Configured => "A rule names it.".into(),
        Role::Console => "Only a console tool has used it.".into(),
        Role::Throwaway { is_missed: true } => {
            "Its name is generated, but it has run for long and no group like it is running.".into()
        }
        Role::Throwaway { is_missed: false } => {
            "Its name is generated, so it is not expected to last.".into()
        }
        Role::Replaced { by } => format!("{} has taken over its topics.", units::name(by)),
        Role::MaybeReplaced { by } => format!("{} began after it, and may have taken over.", units::name(by)),
        Role::Retired => "It has been gone for over a day, and had nothing to read when it went.".into(),
        role @ Role::Periodic { period } => format!(
            "It runs every {}, so it pages once it is {} behind.",
            duration(*period),
            duration(role.wait_limit(group.policy.objective))
        ),
        Role::Service => "It has been seen to run as a service.".into(),
        Role::New { service_in } => format!(
            "It is running, and counts as a service once the daemon has seen it run for {} more.",
            duration(*service_in)
        ),
        Role::Unproven => {
            "It has not been seen to run for long. It still pages if Prometheus remembers it as a service."
                .into()
        }
    }
}
