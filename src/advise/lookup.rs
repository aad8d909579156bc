//! Finds a group or a topic in a snapshot, which keeps them sorted by name.

use crate::model::{Group, Snapshot, Topic};

pub fn group_named<'a>(snapshot: &'a Snapshot, name: &str) -> Option<&'a Group> {
    let index = snapshot.groups.binary_search_by(|group| (*group.name).cmp(name)).ok()?;
    snapshot.groups.get(index)
}

pub fn topic_named<'a>(snapshot: &'a Snapshot, name: &str) -> Option<&'a Topic> {
    let index = snapshot.topics.binary_search_by(|topic| (*topic.name).cmp(name)).ok()?;
    snapshot.topics.get(index)
}
