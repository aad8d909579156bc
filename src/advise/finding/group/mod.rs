//! What is wrong with a consumer group.

mod offsets;
mod transaction;

use std::time::Duration;

use super::paging::{self, is_late};
use super::stuck::{self, worst_partition};
use super::types::{Finding, Severity, Subject};
use super::{capacity, connect, onset, unmeasured};
use crate::advise::command::Command;
use crate::advise::units::{self, duration, plural};
use crate::model::{Group, GroupTopic, Snapshot, Status, Thresholds, Unmeasured};

/// The severity of `group_finding`, without formatting its text.
pub fn group_severity(group: &Group, thresholds: &Thresholds) -> Option<Severity> {
    status_severity(group, thresholds).max(offsets::severity(group, thresholds))
}

fn status_severity(group: &Group, thresholds: &Thresholds) -> Option<Severity> {
    let policy = &group.policy;
    let severity = match group.status {
        Status::Abandoned => Severity::Info,
        Status::LosingData => Severity::Critical,
        _ if expires_in(group, thresholds).is_some() => Severity::Critical,
        Status::Growing if !policy.objective_configured && group.wait > Some(thresholds.lag_growing) => {
            Severity::Critical
        }
        Status::NotCommitting | Status::CatchingUp => Severity::Warning,
        Status::Ok | Status::Unknown if group.missing || is_late(group) || unowned(group).is_some() => {
            Severity::Warning
        }
        Status::Ok => return None,
        // A failing collector has its own finding, but a topic without the Describe ACL makes no collector fail.
        Status::Unknown if matches!(group.unmeasured, Some(Unmeasured::TopicHidden { .. })) => {
            Severity::Warning
        }
        Status::Unknown => Severity::Info,
        _ if is_late(group) => Severity::Critical,
        // A nightly job is stopped for most of the day, and its objective says so.
        Status::Stopped if policy.objective_configured => Severity::Info,
        _ => Severity::Warning,
    };
    Some(severity.min(paging::highest_severity(group)))
}

/// `None` if all is well with the group.
pub fn group_finding(group: &Group, snapshot: &Snapshot) -> Option<Finding> {
    offsets::add_to(status_finding(group, snapshot), group, snapshot)
}

fn status_finding(group: &Group, snapshot: &Snapshot) -> Option<Finding> {
    let severity = status_severity(group, &snapshot.thresholds)?;
    let (mut kind, state, mut action) = describe(group, snapshot);
    let mut summary = format!("{} {state}.", units::name(&group.name));
    if let Some(blocker) = &group.offsets.blocked_by {
        summary += &transaction::describe(blocker);
    }
    if let Some(margin) = expires_in(group, &snapshot.thresholds) {
        let when = if margin.is_zero() { "at any moment".into() } else { format!("in {}", duration(margin)) };
        kind = "records_expiring";
        summary += &format!(" Retention can delete its unread records {when}.");
        action = format!("Raise the topic's retention first. {action}");
    }
    if severity > Severity::Info {
        summary += &onset::sentences(group, snapshot);
    }
    Some(Finding::new(severity, kind, Subject::Group { group: group.name.clone() }, summary, action))
}

/// The kind of finding, what follows the group's name in the summary, and the action.
fn describe(group: &Group, snapshot: &Snapshot) -> (&'static str, String, String) {
    if let Some((state, action)) = paging::reworded(group) {
        return (group.status.as_str(), state, action.into());
    }
    let behind = behind(group);
    if let Some(description) = super::mirror::describe(group, &behind) {
        return description;
    }
    let (state, action) = match group.status {
        Status::Abandoned => (
            "looks abandoned: it has no members, and nobody reads its old backlog".into(),
            "Delete the group if it is no longer used. If it should run, name it in the config.".into(),
        ),
        Status::LosingData => {
            let (state, action) = losing_data(group);
            (state, action.into())
        }
        Status::Rebalancing => (
            format!("keeps rebalancing and is {behind}"),
            "Look for a member that keeps leaving: one that restarts, or overruns max.poll.interval.ms.".into(),
        ),
        Status::Blocked => (
            format!("is {behind}, held up by an open transaction on {}", worst_partition(group)),
            format!("Fix the producer, not the consumer.{}", find_producer(group, snapshot)),
        ),
        Status::Stopped => (
            format!("has stopped: it has no members and is {behind}"),
            start_it(group, "Read the consumer's log to see why it left, and start it. If it keeps crashing, roll it back."),
        ),
        Status::Stalled => {
            let (place, action) = stuck::advise(group, &snapshot.access);
            (format!("is {behind}{place}"), action)
        }
        Status::NotCommitting if group.lag_records.is_some() => (
            format!("commits no offsets on {}", worst_partition(group)),
            "Check that a consumer reads that partition. If it began at the end and no record has come since, \
             this clears with its first commit there.".into(),
        ),
        Status::NotCommitting => (
            "owns partitions but commits no offsets, so its lag cannot be seen".into(),
            connect::stuck(group).unwrap_or("Have it commit offsets, even if it keeps its own elsewhere.".into()),
        ),
        Status::Growing | Status::Behind => {
            let trend = if group.status == Status::Growing { "falling further" } else { "only keeps pace" };
            let (room, action) = capacity::advise(group, snapshot);
            (format!("is {behind} and {trend}{room}"), action)
        }
        Status::CatchingUp => {
            let end = group.catch_up.map(|left| format!(", with about {} to go", duration(left)));
            (format!("is {behind} and catching up{}", end.unwrap_or_default()), "Let it run.".into())
        }
        Status::Unknown | Status::Ok => return without_a_trend(group, snapshot, &behind),
    };
    (group.status.as_str(), state, action)
}

fn without_a_trend(group: &Group, snapshot: &Snapshot, behind: &str) -> (&'static str, String, String) {
    let window = duration(group.policy.trend_window);
    if group.missing {
        let action = start_it(group, "Start it.") + " If the name is wrong, correct it in the config.";
        ("missing", "is named in the config, but has no offsets".into(), action)
    } else if is_late(group) {
        let (cause, action) = likely_cause(group, snapshot);
        let state = format!("is {behind}, past its objective of {}{cause}", duration(group.policy.objective));
        ("late", state, format!("{action} Its trend takes {window} of polls to show."))
    } else if let Some(topic) = unowned(group) {
        let unread = plural(topic.lag_records.unwrap_or(0), "unread record");
        let action = start_it(group, "Start its consumer for that topic.")
            + " If it left on purpose, delete its offsets there.";
        ("topic_unowned", format!("has {unread} on {}, which no member reads", topic.name), action)
    } else if let Some((state, action)) = unmeasured::describe(group, snapshot) {
        ("unknown", state, action)
    } else if group.status == Status::Ok {
        ("ok", format!("is {behind}"), "Then check that the group keeps up.".into())
    } else {
        ("unknown", "has no trend yet".into(), format!("Wait: a trend takes {window} of polls to show."))
    }
}

/// Why a group is late, as far as a single poll shows it. `plimsoll lag` has no history to find a trend in.
fn likely_cause(group: &Group, snapshot: &Snapshot) -> (String, String) {
    let read = group.topics.iter().filter(|topic| !topic.left).flat_map(|topic| topic.partitions.iter());
    let ages: Vec<_> = read.filter_map(|partition| partition.age()).collect();
    let late = ages.iter().filter(|&&age| age > group.policy.objective).count();
    if group.blocked_partitions > 0 {
        let partitions = plural(group.blocked_partitions.into(), "partition");
        (
            format!(", and has read up to an open transaction on {partitions}"),
            format!("If that stays open, fix the producer.{}", find_producer(group, snapshot)),
        )
    } else if late == 1 && ages.len() > 1 {
        let action = "Read its consumer's log for a record that it keeps failing on, or look for a hot key.";
        let commands = stuck::record_commands(group, &snapshot.access).unwrap_or_default();
        (
            format!(", on {} alone", worst_partition(group)),
            connect::stuck(group).unwrap_or(action.into()) + &commands,
        )
    } else if group.has_members() == Some(false) {
        (
            ", and has no members".into(),
            start_it(group, "Check that its consumers run, and do not keep crashing."),
        )
    } else {
        let action = "Check that its consumers run, and what they wait on.";
        (String::new(), connect::stuck(group).unwrap_or(action.into()))
    }
}

/// `usual` is the advice for any group but a Kafka Connect sink's.
fn start_it(group: &Group, usual: &str) -> String {
    connect::not_running(group).unwrap_or(usual.into())
}

fn find_producer(group: &Group, snapshot: &Snapshot) -> String {
    if let Some(blocker) = &group.offsets.blocked_by {
        return transaction::action(blocker, &snapshot.access);
    }
    let Some(worst) = &group.worst else { return String::new() };
    let command = Command::kafka(&snapshot.access, "kafka-transactions.sh")
        .words("describe-producers")
        .option("--topic", &worst.topic)
        .option("--partition", worst.partition);
    format!(" {} shows whose it is.", command.in_text())
}

fn losing_data(group: &Group) -> (String, &'static str) {
    if let Some(topic) = group.topics.iter().find(|topic| topic.ahead_records > 0) {
        return (
            format!("has committed {} past the end of {}", plural(topic.ahead_records, "record"), topic.name),
            "New records may be skipped. Find out if the topic was recreated or truncated, and reset the offsets.",
        );
    }
    let lost = group.topics.iter().map(|topic| topic.lost_records).fold(0, u64::saturating_add);
    let lost = if lost > 0 { plural(lost, "record") } else { "records".into() };
    let topic = group.worst.as_ref().map(|worst| format!(" of {}", worst.topic)).unwrap_or_default();
    (
        format!("is losing data: {lost}{topic} went before it had read them"),
        "Raise the topic's retention now, then get the consumer going and work out what it missed.",
    )
}

/// The retention margin, if it is critically short. A topic with a short retention always has a small margin, so
/// the records must also have waited for longer than they have left.
fn expires_in(group: &Group, thresholds: &Thresholds) -> Option<Duration> {
    let at_risk = !matches!(group.status, Status::Abandoned | Status::LosingData);
    let is_near = |&margin: &Duration| margin < thresholds.retention_margin && Some(margin) < group.wait;
    group.retention_margin.filter(|_| at_risk).filter(is_near)
}

fn unowned(group: &Group) -> Option<&GroupTopic> {
    let is_old = |topic: &GroupTopic| topic.age.is_some_and(|age| age.estimate > group.policy.objective);
    group.topics.iter().find(|topic| topic.left && is_old(topic))
}

fn behind(group: &Group) -> String {
    match (group.wait.filter(|wait| !wait.is_zero()), group.lag_records) {
        (Some(wait), _) => format!("{} behind", duration(wait)),
        (None, Some(0)) => "not behind yet".into(),
        (None, Some(records)) => format!("{} behind", plural(records, "record")),
        (None, None) => "behind by an unknown amount".into(),
    }
}
