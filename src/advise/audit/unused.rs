//! Topics that no group reads, and groups that have nothing left to read.

use std::time::Duration;

use super::rule::Rule;
use super::verdict::{AuditSubject, Evidence, Verdict};
use crate::model::{Group, Snapshot, Topic};

/// Kafka's default retention, so that a topic which that has emptied counts.
const LONG_SILENCE: Duration = Duration::from_secs(7 * 86_400);

pub(super) fn check<'a>(
    snapshot: &'a Snapshot,
    mut visit: impl FnMut(Rule, AuditSubject<'a>, Option<Verdict<'a>>),
) {
    for topic in snapshot.topics.iter().filter(|topic| needs_a_group(topic)) {
        let silence = topic.last_write.map(|written| snapshot.taken_at.since(written));
        let evidence = Evidence::Unread { bytes: topic.storage.size_bytes, silence };
        let verdict = topic.has_readers.map(|has_readers| Verdict::violated_if(!has_readers, evidence));
        visit(Rule::Unread, AuditSubject::Topic(&topic.name), verdict);
    }
    for group in &snapshot.groups {
        let Some(first) = group.topics.first() else { continue };
        let subject = AuditSubject::Reader { group: &group.name, topic: &first.name };
        visit(Rule::IdleGroup, subject, idle_group(group, snapshot));
    }
}

/// False for the topics that are read without a group, or only after a failure.
fn needs_a_group(topic: &Topic) -> bool {
    let name = &*topic.name;
    let has_word = |words: &[&str]| {
        name.split(['.', '-', '_']).any(|part| words.iter().any(|word| part.eq_ignore_ascii_case(word)))
    };
    let is_of_connect = has_word(&["connect"]) && has_word(&["offsets", "configs", "status", "statuses"]);
    let is_of_mirror = name.ends_with(".internal") || name == "heartbeats" || name.ends_with(".heartbeats");
    let is_internal = topic.internal || name.starts_with('_') || is_of_connect || is_of_mirror;
    let is_dead_letter = topic.policy.dead_letter
        || has_word(&["dlq", "dlt", "deadletter", "deadletters"])
        || (has_word(&["dead"]) && has_word(&["letter", "letters"]));
    !(is_internal || is_dead_letter || name.ends_with("-changelog"))
}

fn idle_group(group: &Group, snapshot: &Snapshot) -> Option<Verdict<'static>> {
    if group.has_members()? || group.policy.named {
        return Some(Verdict::Passed);
    }
    let mut silence = Duration::MAX;
    for read in &group.topics {
        let topic = snapshot.topic(&read.name)?;
        let mut partitions = topic.partitions.iter();
        // Retention has emptied it, so it has been silent for at least that long.
        let emptied = partitions.all(|partition| partition.end.is_some() && partition.start == partition.end);
        let at_least = match topic.last_write {
            Some(written) => snapshot.taken_at.since(written),
            None if emptied => topic.config.as_ref()?.retention.unwrap_or_default(),
            None => return None,
        };
        silence = silence.min(at_least);
    }
    Some(Verdict::violated_if(silence >= LONG_SILENCE, Evidence::IdleGroup { silence }))
}
