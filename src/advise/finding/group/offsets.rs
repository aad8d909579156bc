//! Offsets that were reset, are about to expire, or have expired. That can happen to a group of any status.

use crate::advise::command::Command;
use crate::advise::finding::{Finding, Severity, Subject};
use crate::advise::units::{self, duration, plural};
use crate::model::{Expiry, Group, ProblemReason, ProblemState, Skip, Snapshot, Status, Thresholds};

enum Trouble<'a> {
    Expired,
    Skipped(&'a Skip),
    Expiring(Expiry),
}

/// The worst, of those that the group's role allows a ticket for.
fn trouble<'a>(group: &'a Group, thresholds: &Thresholds) -> Option<Trouble<'a>> {
    let has = |reason| group.paging.problems.iter().any(|problem| problem.reason == reason);
    if has(ProblemReason::OffsetsExpired) {
        Some(Trouble::Expired)
    } else if has(ProblemReason::Skipped) {
        group.offsets.recent_skip.as_deref().map(Trouble::Skipped)
    } else {
        let is_soon =
            |expiry: &Expiry| expiry.left < thresholds.offsets_expiry && has(ProblemReason::OffsetsExpiring);
        group.offsets.expiry.filter(is_soon).map(Trouble::Expiring)
    }
}

/// The severity of what `add_to` adds, without formatting its text.
pub(super) fn severity(group: &Group, thresholds: &Thresholds) -> Option<Severity> {
    let pages = || group.paging.problems.iter().any(|problem| problem.state == ProblemState::Page);
    trouble(group, thresholds).map(|trouble| match trouble {
        Trouble::Expired if pages() => Severity::Critical,
        _ => Severity::Warning,
    })
}

/// Completes the finding about a group's status. If there is none, or a less severe one, this takes its place.
pub(super) fn add_to(of_status: Option<Finding>, group: &Group, snapshot: &Snapshot) -> Option<Finding> {
    let of_status = of_status.map(|finding| with_last_commit(finding, group));
    let thresholds = &snapshot.thresholds;
    let Some((severity, trouble)) = severity(group, thresholds).zip(trouble(group, thresholds)) else {
        return of_status;
    };
    // The usual advice is to start the consumer, which is what would lose its backlog.
    let of_status =
        of_status.filter(|finding| finding.severity >= severity && !matches!(trouble, Trouble::Expired));
    let (kind, state, action) = describe(&trouble, group, snapshot);
    Some(match of_status {
        Some(finding) => Finding {
            summary: format!("{} It {state}.", finding.summary),
            action: format!("{} {action}", finding.action),
            ..finding
        },
        None => {
            let summary = format!("{} {state}.", units::name(&group.name));
            Finding::new(severity, kind, Subject::Group { group: group.name.clone() }, summary, action)
        }
    })
}

/// A stalled group may still commit on its other partitions, and then the time would mislead.
fn with_last_commit(mut finding: Finding, group: &Group) -> Finding {
    let is_stuck = matches!(group.status, Status::Stopped | Status::Stalled);
    if let Some(still) =
        group.offsets.still_for.filter(|&still| is_stuck && still >= group.policy.trend_window)
    {
        finding.summary += &format!(" Its commits last moved {} ago.", duration(still));
    }
    finding
}

/// The kind of finding, what follows the group's name in the summary, and the action.
fn describe(trouble: &Trouble, group: &Group, snapshot: &Snapshot) -> (&'static str, String, String) {
    let show = || {
        let tool = Command::kafka(&snapshot.access, "kafka-consumer-groups.sh");
        tool.words("--describe").option("--group", &group.name).in_text()
    };
    match trouble {
        Trouble::Expired => (
            "offsets_expired",
            "has lost offsets: they expired while it was stopped".into(),
            "Set its offsets before you start it, or by default it skips its whole backlog.".into(),
        ),
        Trouble::Skipped(Skip { records, topic }) => (
            "records_skipped",
            format!("skipped {} when its offsets on {topic} were reset", plural(*records, "unread record")),
            format!(
                "If the reset was not meant, stop the group and move its offsets back before retention deletes those \
                 records. {} shows where they are now.",
                show()
            ),
        ),
        Trouble::Expiring(Expiry { left, is_assumed, .. }) => {
            let when =
                if left.is_zero() { "at any moment".into() } else { format!("in {}", duration(*left)) };
            let basis = if *is_assumed { ", if offsets.retention.minutes is Kafka's default" } else { "" };
            (
                "offsets_expiring",
                format!("can lose its offsets {when}{basis}"),
                format!(
                    "If it cannot run before then, save what {} prints, to restore its offsets later.",
                    show()
                ),
            )
        }
    }
}
