//! What a group's totals do not show. A deploy gate needs it, because only lag that is known to be small may pass.

use serde::{Deserialize, Serialize};

use crate::advise::units::{duration, plural, seconds};
use crate::model::{Group, GroupTopic, Snapshot, Unmeasured, UnreadStamps};

/// Each sentence lacks its subject, which is the group.
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Caveats {
    /// Why more records may be unread than the lag says, and older ones than the age says.
    pub lag: Option<String>,
    /// Why the records that the lag does count may be of any age.
    pub age: Option<String>,
    /// The age of a later unread record that is stamped before the first, where one was seen.
    pub later_record_age_seconds: Option<f64>,
    /// How soon `retention.bytes` deletes a record depends on the rate of writing, which one poll cannot give.
    pub margin_is_upper_bound: bool,
}

impl Caveats {
    pub fn new(group: &Group, snapshot: &Snapshot) -> Self {
        let mut stamps = UnreadStamps::default();
        group.topics.iter().for_each(|topic| stamps.include(topic.stamps));
        let lagging = group.topics.iter().filter(|topic| topic.lag_records > Some(0));
        let mut configs = lagging.filter_map(|topic| snapshot.topic(&topic.name)?.config.as_ref());
        Self {
            lag: of_lag(group, snapshot),
            age: of_age(group, stamps),
            later_record_age_seconds: seconds(stamps.oldest_later_age),
            margin_is_upper_bound: group.flow.is_none()
                && configs.any(|config| config.deletes && config.retention_bytes.is_some()),
        }
    }

    /// Whether more records may be unread on this topic than the group's lag there says.
    pub fn is_lag_partial_on(read: &GroupTopic, snapshot: &Snapshot) -> bool {
        has_commit_without_lag(read) || may_hold_unread(read, snapshot)
    }
}

fn of_lag(group: &Group, snapshot: &Snapshot) -> Option<String> {
    let unknown_on = |topic: &str| format!("has an unknown lag on {topic}");
    let first = |test: &dyn Fn(&GroupTopic) -> bool| group.topics.iter().find(|topic| test(topic));
    match &group.unmeasured {
        Some(Unmeasured::CommitsUnreadable) => return Some("has commits that cannot be read".into()),
        Some(Unmeasured::TopicHidden { topic }) => {
            return Some(format!("reads {topic}, which this login cannot see"));
        }
        Some(Unmeasured::OffsetsUnreadable { topic }) => return Some(unknown_on(topic)),
        _ => {}
    }
    // `unmeasured` says nothing about a topic that the group has left.
    if let Some(topic) = first(&|topic| group.unknown_partitions > 0 && has_commit_without_lag(topic)) {
        Some(unknown_on(&topic.name))
    } else if let Some(topic) = first(&|topic| may_hold_unread(topic, snapshot)) {
        let partitions = plural(topic.uncommitted_partitions.into(), "partition");
        Some(format!("has no commit on {partitions} of {}, so its lag there is unknown", topic.name))
    } else if let Some(topic) = first(&|topic| topic.ahead_records > 0) {
        Some(format!("has committed past the end of {}, so its lag there is unknown", topic.name))
    } else if group.unmeasured == Some(Unmeasured::MembersUnreadable) {
        Some("cannot be described, so it may read more topics than its commits show".into())
    } else {
        (group.missing && group.topics.is_empty()).then(|| "has no offsets".into())
    }
}

fn of_age(group: &Group, stamps: UnreadStamps) -> Option<String> {
    if let Some(ahead) = stamps.ahead {
        return Some(format!(
            "has a next record that is stamped {} in the future, so its age is unknown; check the clocks of the \
             producer and of Plimsoll's machine",
            duration(ahead)
        ));
    }
    let is_unknown = group.unknown_partitions > 0 || (group.age.is_none() && group.lag_records > Some(0));
    let partitions = || plural(group.unknown_partitions.max(1).into(), "partition");
    is_unknown.then(|| format!("has an unknown lag or age on {}", partitions()))
}

fn has_commit_without_lag(read: &GroupTopic) -> bool {
    read.partitions.iter().any(|partition| partition.commit().is_some() && partition.lag_records().is_none())
}

/// Whether the partitions without a commit hold records, or might.
fn may_hold_unread(read: &GroupTopic, snapshot: &Snapshot) -> bool {
    let all_ends_known = || {
        let partitions = snapshot.partitions_of(&read.name);
        !partitions.is_empty() && partitions.iter().all(|partition| partition.end.is_some())
    };
    read.uncommitted_partitions > 0 && (read.uncommitted_backlog_records > 0 || !all_ends_known())
}
