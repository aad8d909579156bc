//! `--max-age`. A script acts on the answer unseen, so only lag that is known to be small passes.

use std::time::Duration;

use crate::advise::units::{self, duration, plural};
use crate::model::{Filter, Group, GroupTopic, Snapshot, Unmeasured, UnreadStamps};

pub(super) fn check(
    groups: &[&Group],
    snapshot: &Snapshot,
    topics: &Filter,
    limit: Duration,
) -> Result<(), String> {
    let mut failing =
        groups.iter().filter_map(|group| Some((group, objection(group, snapshot, topics, limit)?)));
    let why = match failing.next() {
        Some((group, objection)) => match failing.count() as u64 {
            0 => format!("{} {objection}", units::name(&group.name)),
            more => format!("{} {objection} (and {})", units::name(&group.name), plural(more, "more group")),
        },
        // Groups such as Connect's read no partitions. They are no objection, but no evidence either.
        None if groups.iter().all(|group| group.topics.is_empty()) => {
            "no commit and no assigned partition can be seen, so the lag is unknown".into()
        }
        None => return Ok(()),
    };
    Err(format!("--max-age {} is not met: {why}", humantime::format_duration(limit)))
}

fn objection(group: &Group, snapshot: &Snapshot, topics: &Filter, limit: Duration) -> Option<String> {
    let age = group.age.unwrap_or_default();
    let oldest = age.estimate.saturating_add(age.uncertainty);
    let mut stamps = UnreadStamps::default();
    group.topics.iter().for_each(|topic| stamps.include(topic.stamps));
    if age.estimate > limit {
        Some(format!("is {} behind", duration(age.estimate)))
    } else if let Some(ahead) = stamps.ahead {
        Some(format!(
            "has a next record that is stamped {} in the future, so its age is unknown; check the producer's clock \
             and this machine's",
            duration(ahead)
        ))
    } else if let Some(later) = stamps.oldest_later_age.filter(|later| *later > limit) {
        Some(format!("has an unread record that is {} old", duration(later)))
    } else if group.unknown_partitions > 0 || (group.age.is_none() && group.lag_records > Some(0)) {
        Some(format!(
            "has an unknown lag or age on {}",
            plural(group.unknown_partitions.max(1).into(), "partition")
        ))
    } else if oldest > limit {
        Some(format!("may be up to {} behind", duration(oldest)))
    } else if let Some(topic) = group.topics.iter().find(|topic| may_hold_unread(topic, snapshot)) {
        let partitions = plural(topic.uncommitted_partitions.into(), "partition");
        Some(format!("has no commit on {partitions} of {}, so its lag there is unknown", topic.name))
    } else if let Some(topic) = group.topics.iter().find(|topic| topic.ahead_records > 0) {
        Some(format!("has committed past the end of {}, so its lag there is unknown", topic.name))
    } else if let Some(topic) = hidden_topic(group, snapshot, topics) {
        Some(format!("reads {topic}, which this login cannot see"))
    } else if group.unmeasured == Some(Unmeasured::MembersUnreadable) {
        Some("cannot be described, so it may read more topics than its commits show".into())
    } else {
        (group.missing && group.topics.is_empty()).then(|| "has no offsets".into())
    }
}

/// Whether the partitions without a commit hold records, or might.
fn may_hold_unread(read: &GroupTopic, snapshot: &Snapshot) -> bool {
    let all_ends_known = snapshot
        .topic(&read.name)
        .is_some_and(|topic| topic.partitions.iter().all(|partition| partition.end.is_some()));
    read.uncommitted_partitions > 0 && (read.uncommitted_backlog_records > 0 || !all_ends_known)
}

/// Without Describe on a topic, brokers leave out its commits and give no error.
fn hidden_topic<'a>(group: &'a Group, snapshot: &Snapshot, topics: &Filter) -> Option<&'a str> {
    let assigned = group.membership.as_ref()?.members.iter().flat_map(|member| &member.assignment);
    assigned
        .map(|assigned| &*assigned.topic)
        .find(|topic| topics.admits(topic) && snapshot.topic(topic).is_none())
}
