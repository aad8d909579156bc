//! Decides what a group is, from the configuration, its name, its members and its history.

use std::time::Duration;

use super::activity::{Activity, time_to_prove};
use super::names::{NameTraits, is_console_tool};
use super::siblings::{RunningGroups, Successor};
use crate::model::{Context, Group, Name, PageSetting, Role, Timestamp};

/// A service that has been gone for this long, and for its objective, has been shut down on purpose.
const RETIRED_AFTER: Duration = Duration::from_secs(24 * 3600);
/// How long a group must have had no members before a successor is looked for.
const HANDOVER_PAUSE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct RoleHistory {
    traits: NameTraits,
    pub activity: Activity,
    /// Whether the group was created while Plimsoll was watching.
    has_appeared: bool,
    /// When it was seen to begin, or to come back after it had been replaced.
    began: Option<Timestamp>,
    /// Whether only console tools have used it. `None` until that is known.
    is_console: Option<bool>,
    /// Why it is not expected to run. This stands until it is active again.
    ended: Option<Ended>,
}

enum Ended {
    Succeeded(Successor),
    /// A group with a generated name stopped, and another like it was running.
    Outlived,
    Retired,
}

impl RoleHistory {
    pub fn new(name: &str, has_appeared: bool) -> Self {
        Self { traits: NameTraits::of(name), has_appeared, ..Self::default() }
    }

    pub fn observe(&mut self, group: &Group, has_moved: bool, context: &Context) {
        let Some(has_members) = group.has_members() else { return };
        let has_tools = has_only_console_tools(group);
        // A console tool that joins an older group, perhaps to step over a record, does not change what it is.
        if has_members || !self.has_appeared {
            self.is_console = Some(has_tools && self.is_console != Some(false));
        }
        if has_tools {
            return;
        }
        if has_members || has_moved {
            let starts = self.has_appeared || (has_members && self.activity.is_paused);
            let is_rollback = matches!(self.ended.take(), Some(Ended::Succeeded(_)));
            if is_rollback || (starts && self.activity.first_active.is_none()) {
                self.began = Some(context.now);
            }
        }
        self.activity.observe(group, has_members, has_moved, context);
    }

    /// Whether it has had no members and no commits for long enough that another may have taken over.
    fn has_stopped(&self, group: &Group, context: &Context) -> bool {
        let pause = self.activity.last_active().map(|last| context.now.since(last));
        let has_left = self.activity.ever_had_members && pause >= Some(HANDOVER_PAUSE);
        group.membership.is_some() && (has_left || self.activity.is_paused)
    }

    pub fn add_if_running(&self, running: &mut RunningGroups, group: &Group, context: &Context) {
        if self.activity.running_for().is_some() && !self.has_stopped(group, context) {
            running.add(group, self.traits, self.began);
        }
    }

    /// Looks for a reason why a stopped group need not run. Returns the successor of a service, if it finds one.
    pub fn explain_stop(
        &mut self,
        group: &Group,
        running: &RunningGroups,
        context: &Context,
    ) -> Option<Name> {
        let is_settled = matches!(self.ended, Some(Ended::Succeeded(Successor::Clear(_)) | Ended::Outlived));
        if is_settled || !self.has_stopped(group, context) {
            return None;
        }
        if self.traits.is_generated {
            self.ended = running.has_sibling(group, self.traits).then_some(Ended::Outlived);
            return None;
        }
        let active = self.activity.first_active.zip(self.activity.last_active())?;
        if let Some(successor) = running.successor(group, self.traits, active) {
            let (Successor::Clear(name) | Successor::Possible(name)) = &successor;
            let service_successor = self.activity.is_service.then(|| name.clone());
            self.ended = Some(Ended::Succeeded(successor));
            return service_successor;
        }
        let limit = group.policy.objective.max(self.activity.period.unwrap_or_default() * 2);
        let is_gone = context.now.since(active.1) > RETIRED_AFTER + limit;
        if is_gone && self.activity.is_service && group.wait.is_some_and(|wait| wait <= limit) {
            self.ended.get_or_insert(Ended::Retired);
        }
        None
    }

    /// Whether a group with a generated name may have been running alone until Plimsoll started.
    pub fn may_have_run_alone(&self) -> bool {
        !self.has_appeared && self.ended.is_none()
    }

    /// A group that had only console tools when Plimsoll started may be a service that someone is looking into.
    pub fn console_may_hide_service(&self) -> bool {
        self.is_console == Some(true) && !self.has_appeared
    }

    /// For the role that `observed_role` gave.
    pub fn idle_allowance(&self, role: &Role) -> Option<Duration> {
        match role {
            Role::Service => Some(Duration::ZERO),
            Role::Periodic { period } => Some(*period * 2),
            Role::Console if self.console_may_hide_service() => None,
            Role::Console | Role::Replaced { .. } | Role::MaybeReplaced { .. } | Role::Retired => {
                Some(Duration::MAX)
            }
            _ => None,
        }
    }

    /// The role that its history gives it, whatever the configuration says.
    pub fn observed_role(&self, group: &Group, running: &RunningGroups, context: &Context) -> Role {
        let Activity { is_service, period, .. } = self.activity;
        if self.is_console == Some(true) {
            return Role::Console;
        }
        if self.traits.is_generated {
            let is_missed = is_service && self.ended.is_none() && !running.has_sibling(group, self.traits);
            return Role::Throwaway { is_missed };
        }
        match (&self.ended, period, self.activity.running_for()) {
            (Some(Ended::Succeeded(Successor::Clear(by))), ..) => Role::Replaced { by: by.clone() },
            (Some(Ended::Succeeded(Successor::Possible(by))), ..) => Role::MaybeReplaced { by: by.clone() },
            (Some(_), ..) => Role::Retired,
            (_, Some(period), _) => Role::Periodic { period },
            _ if is_service => Role::Service,
            (_, _, Some(length)) if !self.has_stopped(group, context) => {
                Role::New { service_in: time_to_prove(context.settings).saturating_sub(length) }
            }
            _ => Role::Unproven,
        }
    }
}

pub(super) fn configured_role(group: &Group) -> Option<Role> {
    match group.policy.page {
        Some(PageSetting::Never) => Some(Role::Muted),
        Some(PageSetting::Ticket) => Some(Role::TicketOnly),
        Some(PageSetting::Always) => Some(Role::Configured),
        None => group.policy.named.then_some(Role::Configured),
    }
}

pub(super) fn has_only_console_tools(group: &Group) -> bool {
    let members = group.membership.as_ref().map_or(&[][..], |membership| &membership.members);
    !members.is_empty() && members.iter().all(is_console_tool)
}
