//! Why a group could not be measured in full, and how to change that.

use super::types::doctor;
use crate::advise::units::plural;
use crate::model::{Group, Snapshot, Unmeasured};

/// What follows the group's name in the summary, and the action. `None` if all of it was measured.
pub(super) fn describe(group: &Group, snapshot: &Snapshot) -> Option<(String, String)> {
    match (&group.unmeasured, group.unknown_partitions) {
        (Some(reason), _) => Some(explain(reason, &doctor(snapshot))),
        (None, 0) => None,
        (None, unknown) => Some((
            format!("has {} that cannot be read", plural(unknown.into(), "partition")),
            find_leaders(&doctor(snapshot)),
        )),
    }
}

fn find_leaders(doctor: &str) -> String {
    format!("Run {doctor}, and check that those partitions have a leader.")
}

fn explain(reason: &Unmeasured, doctor: &str) -> (String, String) {
    match reason {
        Unmeasured::CommitsUnreadable => {
            ("has commits that cannot be read, so its lag is unknown".into(), format!("Run {doctor}. It names a broker that does not answer, and an ACL that is missing."))
        }
        Unmeasured::TopicHidden { topic } => (
            format!("reads {topic}, which Plimsoll cannot see, so its lag there is unknown"),
            "Give Plimsoll the Describe ACL on that topic. If it should not be watched, add it to topics.exclude.".into(),
        ),
        Unmeasured::OffsetsUnreadable { topic } => (
            format!("reads partitions of {topic} whose offsets cannot be read"),
            find_leaders(doctor),
        ),
        Unmeasured::MembersUnreadable => (
            "cannot be described, so it may read more topics than its commits show".into(),
            format!("Give Plimsoll the Describe ACL on every topic that the group reads, and run {doctor}."),
        ),
        Unmeasured::NoCommit { topic, partition } => (
            format!("has no commit on partition {partition} of {topic}, so its lag there is unknown"),
            "If the group is new, wait for its first commit. Otherwise check that a consumer reads that partition.".into(),
        ),
        Unmeasured::AgeUnknown { topic, partition } => (
            format!("has unread records of unknown age on partition {partition} of {topic}"),
            "Give Plimsoll the Read ACL on that topic, and check that its producers set timestamps.".into(),
        ),
        Unmeasured::TopicsExcluded => (
            "reads only topics that are not watched".into(),
            "Add the group to groups.exclude, or watch its topics.".into(),
        ),
        Unmeasured::NoOffsets => (
            "has no commits that Plimsoll can see".into(),
            "If it should have some, check that it commits, and that Plimsoll has the Describe ACL on its topics.".into(),
        ),
    }
}
