//! What is wrong with a consumer group.

use std::time::Duration;

use foldhash::HashSet;

use super::paging::{self, is_late};
use super::types::{Finding, Severity, Subject};
use crate::advise::command::Command;
use crate::advise::units::{self, duration, plural};
use crate::model::{Group, GroupKind, GroupTopic, Snapshot, Status, Unmeasured};

/// The wait above which growing lag is critical, in a group without a configured objective.
const CRITICAL_GROWING_WAIT: Duration = Duration::from_secs(60);
/// It is critical if retention can delete unread records within this time.
const EXPIRES_SOON: Duration = Duration::from_secs(3600);

/// The severity of `group_finding`, without formatting its text.
pub fn group_severity(group: &Group) -> Option<Severity> {
    let policy = &group.policy;
    let severity = match group.status {
        Status::Abandoned => Severity::Info,
        Status::LosingData => Severity::Critical,
        _ if expires_in(group).is_some() => Severity::Critical,
        Status::Growing if !policy.objective_configured && group.wait > Some(CRITICAL_GROWING_WAIT) => {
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
    let severity = group_severity(group)?;
    let (mut kind, state, mut action) = describe(group);
    let plan = Command::plimsoll(&snapshot.access, "plan partitions").option("--group", &group.name);
    action = action.replace("`plimsoll plan partitions --group GROUP`", &plan.in_text());
    let mut summary = format!("{} {state}.", units::name(&group.name));
    if let Some(margin) = expires_in(group) {
        let when = if margin.is_zero() { "at any moment".into() } else { format!("in {}", duration(margin)) };
        kind = "records_expiring";
        summary += &format!(" Retention can delete its unread records {when}.");
        action = format!("Raise the topic's retention first. {action}");
    }
    Some(Finding::new(severity, kind, Subject::Group { group: group.name.clone() }, summary, action))
}

/// The kind of finding, what follows the group's name in the summary, and the action.
fn describe(group: &Group) -> (&'static str, String, String) {
    if let Some((state, action)) = paging::reworded(group) {
        return (group.status.as_str(), state, action.into());
    }
    let behind = behind(group);
    let (state, action) = match group.status {
        Status::Abandoned => (
            "looks abandoned: it has no members, and nobody reads its old backlog".into(),
            "Delete the group if it is no longer used. If it should run, name it in the config.",
        ),
        Status::LosingData => losing_data(group),
        Status::Rebalancing => (
            format!("keeps rebalancing and is {behind}"),
            "Look for a member that keeps leaving: one that restarts, or overruns max.poll.interval.ms.",
        ),
        Status::Blocked => (
            format!("is {behind}, held up by an open transaction on {}", worst_partition(group)),
            "Fix the producer, not the consumer. `kafka-transactions.sh describe-producers` shows whose it is.",
        ),
        Status::Stopped => (
            format!("has stopped: it has no members and is {behind}"),
            "Read the consumer's log to see why it left, and start it. If it keeps crashing, roll it back.",
        ),
        Status::Stalled if has_no_commit_on_worst_partition(group) => (
            format!("is {behind}, and has never committed on {}{}", worst_partition(group), owner(group)),
            "If the partition is new, restart the consumers so that they see it. Otherwise read their logs for a \
             failure on its first record.",
        ),
        Status::Stalled => (
            format!("is {behind} and stuck on {}{}", worst_partition(group), owner(group)),
            "Read that consumer's log for a record that it keeps failing on, or for crashes. If it hangs, restart it.",
        ),
        Status::NotCommitting if group.lag_records.is_some() => (
            format!("commits no offsets on {}", worst_partition(group)),
            "Check that a consumer reads that partition. If it began at the end and no record has come since, \
             this clears with its first commit there.",
        ),
        Status::NotCommitting => (
            "owns partitions but commits no offsets, so its lag cannot be seen".into(),
            "Have it commit offsets, even if it keeps its own elsewhere.",
        ),
        Status::Growing => short_of_capacity(group, format!("is {behind} and falling further")),
        Status::Behind => short_of_capacity(group, format!("is {behind} and only keeps pace")),
        Status::CatchingUp => {
            let end = group.catch_up.map(|left| format!(", with about {} to go", duration(left)));
            (format!("is {behind} and catching up{}", end.unwrap_or_default()), "Let it run.")
        }
        Status::Unknown | Status::Ok => return without_a_trend(group, &behind),
    };
    (group.status.as_str(), state, action.into())
}

fn without_a_trend(group: &Group, behind: &str) -> (&'static str, String, String) {
    let window = duration(group.policy.trend_window);
    if group.missing {
        let action = "Start it, or correct its name in the config.";
        ("missing", "is named in the config, but has no offsets".into(), action.into())
    } else if is_late(group) {
        let (cause, action) = likely_cause(group);
        let state = format!("is {behind}, past its objective of {}{cause}", duration(group.policy.objective));
        ("late", state, format!("{action} Its trend takes {window} of polls to show."))
    } else if let Some(topic) = unowned(group) {
        let unread = plural(topic.lag_records.unwrap_or(0), "unread record");
        let action = "Start its consumer for that topic. If it left on purpose, delete its offsets there.";
        ("topic_unowned", format!("has {unread} on {}, which no member reads", topic.name), action.into())
    } else if let Some(reason) = &group.unmeasured {
        let (state, action) = not_measured(reason);
        ("unknown", state, action.into())
    } else if group.unknown_partitions > 0 {
        let state =
            format!("has {} that cannot be read", plural(group.unknown_partitions.into(), "partition"));
        ("unknown", state, "Run `plimsoll doctor`, and check that those partitions have a leader.".into())
    } else if group.status == Status::Ok {
        ("ok", format!("is {behind}"), "Then check that the group keeps up.".into())
    } else {
        ("unknown", "has no trend yet".into(), format!("Wait: a trend takes {window} of polls to show."))
    }
}

fn not_measured(reason: &Unmeasured) -> (String, &'static str) {
    const DOCTOR: &str =
        "Run `plimsoll doctor`. It names a broker that does not answer, and an ACL that is missing.";
    match reason {
        Unmeasured::CommitsUnreadable => {
            ("has commits that cannot be read, so its lag is unknown".into(), DOCTOR)
        }
        Unmeasured::TopicHidden { topic } => (
            format!("reads {topic}, which Plimsoll cannot see, so its lag there is unknown"),
            "Give Plimsoll the Describe ACL on that topic. If it should not be watched, add it to topics.exclude.",
        ),
        Unmeasured::OffsetsUnreadable { topic } => (
            format!("reads partitions of {topic} whose offsets cannot be read"),
            "Run `plimsoll doctor`, and check that those partitions have a leader.",
        ),
        Unmeasured::MembersUnreadable => (
            "cannot be described, so it may read more topics than its commits show".into(),
            "Give Plimsoll the Describe ACL on every topic that the group reads, and run `plimsoll doctor`.",
        ),
        Unmeasured::NoCommit { topic, partition } => (
            format!("has no commit on partition {partition} of {topic}, so its lag there is unknown"),
            "If the group is new, wait for its first commit. Otherwise check that a consumer reads that partition.",
        ),
        Unmeasured::AgeUnknown { topic, partition } => (
            format!("has unread records of unknown age on partition {partition} of {topic}"),
            "Give Plimsoll the Read ACL on that topic, and check that its producers set timestamps.",
        ),
        Unmeasured::TopicsExcluded => (
            "reads only topics that are not watched".into(),
            "Add the group to groups.exclude, or watch its topics.",
        ),
        Unmeasured::NoOffsets => (
            "has no commits that Plimsoll can see".into(),
            "If it should have some, check that it commits, and that Plimsoll has the Describe ACL on its topics.",
        ),
    }
}

fn worst_topic(group: &Group) -> Option<&GroupTopic> {
    let worst = group.worst.as_ref()?;
    group.topics.iter().find(|topic| topic.name == worst.topic)
}

fn has_no_commit_on_worst_partition(group: &Group) -> bool {
    let Some((worst, topic)) = group.worst.as_ref().zip(worst_topic(group)) else { return false };
    !topic.partitions.iter().any(|read| read.partition == worst.partition && read.commit().is_some())
}

/// Why a group is late, as far as a single poll shows it. `plimsoll lag` has no history to find a trend in.
fn likely_cause(group: &Group) -> (String, &'static str) {
    let read = group.topics.iter().filter(|topic| !topic.left).flat_map(|topic| topic.partitions.iter());
    let ages: Vec<_> = read.filter_map(|partition| partition.age()).collect();
    let late = ages.iter().filter(|&&age| age > group.policy.objective).count();
    if group.blocked_partitions > 0 {
        let partitions = plural(group.blocked_partitions.into(), "partition");
        (
            format!(", and has read up to an open transaction on {partitions}"),
            "If that stays open, fix the producer: `kafka-transactions.sh describe-producers` shows whose it is.",
        )
    } else if late == 1 && ages.len() > 1 {
        (
            format!(", on {} alone", worst_partition(group)),
            "Read its consumer's log for a record that it keeps failing on, or look for a hot key.",
        )
    } else if group.has_members() == Some(false) {
        (", and has no members".into(), "Check that its consumers run, and do not keep crashing.")
    } else {
        (String::new(), "Check that its consumers run, and what they wait on.")
    }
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

/// Adds whether more consumers can help, judged on the topic that has waited longest.
fn short_of_capacity(group: &Group, state: String) -> (String, &'static str) {
    const ADD: &str = "Check what the consumers wait on, such as a database; then add consumers. \
        `plimsoll plan partitions --group GROUP` says how many.";
    let Some(topic) = worst_topic(group) else { return (state, ADD) };
    let owners: HashSet<_> = topic.partitions.iter().filter_map(|partition| partition.owner()).collect();
    // The members of a share group share partitions, so there can always be more.
    if owners.is_empty() || group.kind == GroupKind::Share {
        return (state, ADD);
    }
    let (name, consumers, partitions) = (&topic.name, owners.len() as u64, topic.partitions.len() as u64);
    let idle = group.membership.as_ref().and_then(|membership| membership.idle_members).unwrap_or(0);
    if consumers == partitions {
        let which = match partitions {
            1 => format!("{name} has a single partition"),
            _ => format!("all {partitions} partitions of {name} have a consumer of their own"),
        };
        (
            format!("{state}; {which}, so more consumers will not help"),
            "Find what the consumers wait on and make them faster, or add partitions and then consumers. \
             `plimsoll plan partitions --group GROUP` says how many.",
        )
    } else if idle > 0 {
        let idle = plural(idle.into(), "member");
        (
            format!("{state}; it leaves {idle} idle while others read several partitions"),
            "Check that all members subscribe to the same topics, and use an assignor that spreads evenly.",
        )
    } else {
        let (readers, more) = (plural(consumers, "consumer"), partitions - consumers);
        let room = format!("{name} has {partitions} partitions for {readers}, so up to {more} more can help");
        (format!("{state}; {room}"), ADD)
    }
}

/// The retention margin, if it is critically short. A topic with a short retention always has a small margin, so
/// the records must also have waited for longer than they have left.
fn expires_in(group: &Group) -> Option<Duration> {
    let at_risk = !matches!(group.status, Status::Abandoned | Status::LosingData);
    group.retention_margin.filter(|&margin| at_risk && margin < EXPIRES_SOON && Some(margin) < group.wait)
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

fn worst_partition(group: &Group) -> String {
    let worst = group.worst.as_ref();
    worst.map_or("a partition".into(), |worst| format!("partition {} of {}", worst.partition, worst.topic))
}

fn owner(group: &Group) -> String {
    let Some(member) = group.worst.as_ref().and_then(|worst| group.member(worst.owner)) else {
        return String::new();
    };
    let host = member.client_host.trim_start_matches('/');
    format!(", which {} at {} owns", units::name(&member.client_id), units::name(host))
}
