//! Finds the running group that has taken over from a stopped one: a later version, or another pod's group.

use std::hash::BuildHasher;
use std::time::Duration;

use foldhash::HashMap;

use super::names::{Family, NameTraits};
use crate::model::{FORGET_AFTER, Group, GroupState, ListedGroup, Name, Timestamp};

/// How long before a group stops its successor may have begun, as in a blue-green deployment.
const HANDOVER: Duration = Duration::from_secs(3600);
/// Groups that begin this close to each other were deployed together, and neither replaces the other.
const TOGETHER: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(super) struct Sibling {
    pub name: Name,
    /// `None` if it was already running when Plimsoll first saw it.
    pub began: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Similarity {
    Version(Family),
    Number(Family),
}

/// For each family and topic, the running group that began last. Another shard's group has no known topic.
#[derive(Default)]
pub(super) struct RunningGroups(HashMap<(Similarity, Option<Name>), Sibling>);

pub(super) enum Successor {
    Clear(Name),
    Possible(Name),
}

impl RunningGroups {
    /// Only a topic with a commit counts, so a release that crashes as it starts replaces nothing.
    pub fn add(&mut self, group: &Group, traits: NameTraits, began: Option<Timestamp>) {
        for topic in topics_read(group) {
            self.insert(traits, Some(topic), &Sibling { name: group.name.clone(), began });
        }
    }

    fn insert(&mut self, traits: NameTraits, topic: Option<&Name>, sibling: &Sibling) {
        for similarity in [Similarity::Version(traits.by_version), Similarity::Number(traits.by_number)] {
            let newest = self.0.entry((similarity, topic.cloned())).or_insert_with(|| sibling.clone());
            if sibling.began > newest.began {
                *newest = sibling.clone();
            }
        }
    }

    /// One for each of the group's topics that has such a sibling, and one from the other shards.
    fn alike(&self, group: &Group, similarity: Similarity) -> impl Iterator<Item = &Sibling> {
        let topics = topics_read(group).cloned().map(Some).chain([None]);
        topics
            .filter_map(move |topic| self.0.get(&(similarity, topic)))
            .filter(|other| other.name != group.name)
    }

    pub fn has_sibling(&self, group: &Group, traits: NameTraits) -> bool {
        self.alike(group, Similarity::Number(traits.by_number)).next().is_some()
    }

    /// `first` and `last` are when the stopped group was first and last seen to be active.
    pub fn successor(
        &self,
        group: &Group,
        traits: NameTraits,
        (first, last): (Timestamp, Timestamp),
    ) -> Option<Successor> {
        let is_newer = |other: &&Sibling| other.began > Some(first + TOGETHER);
        let began_about_then = |other: &&Sibling| is_newer(other) && other.began >= Some(last - HANDOVER);
        let version = Similarity::Version(traits.by_version);

        let on_each_topic = topics_read(group)
            .map(|topic| self.0.get(&(version, Some(topic.clone()))).filter(began_about_then))
            .collect::<Option<Vec<_>>>();
        if let Some([successor, ..]) = on_each_topic.as_deref() {
            return Some(Successor::Clear(successor.name.clone()));
        }
        let numbered = || self.alike(group, Similarity::Number(traits.by_number)).find(began_about_then);
        let possible = self.alike(group, version).find(is_newer).or_else(numbered);
        possible.map(|other| Successor::Possible(other.name.clone()))
    }
}

fn topics_read(group: &Group) -> impl Iterator<Item = &Name> {
    group.topics.iter().filter(|topic| !topic.left && topic.lag_records.is_some()).map(|topic| &topic.name)
}

/// What the listings show of the groups that other shards watch. A successor may be among them.
#[derive(Default)]
pub(in crate::model::groups) struct OtherShards {
    /// By a hash of the name, because a shard exists to keep less than every group in memory.
    groups: HashMap<u64, OtherGroup>,
}

struct OtherGroup {
    traits: NameTraits,
    appeared_at: Option<Timestamp>,
    listed_at: Timestamp,
    /// Its name, while it has members.
    running: Option<Name>,
}

impl OtherShards {
    /// `is_new` says whether a group that was not listed before must have been created since.
    pub fn observe(&mut self, listed: ListedGroup, is_new: bool, now: Timestamp) {
        let key = self.groups.hasher().hash_one(&listed.name);
        let group = self.groups.entry(key).or_insert_with(|| OtherGroup {
            traits: NameTraits::of(&listed.name),
            appeared_at: is_new.then_some(now),
            listed_at: now,
            running: None,
        });
        group.listed_at = now;
        group.running = listed.state.is_some_and(|state| state != GroupState::Empty).then_some(listed.name);
    }

    pub(super) fn add_to(&mut self, running: &mut RunningGroups, window: Duration, now: Timestamp) {
        self.groups.retain(|_, group| now.since(group.listed_at) < FORGET_AFTER);
        for group in self.groups.values().filter(|group| now.since(group.listed_at) < window) {
            if let Some(name) = group.running.clone() {
                running.insert(group.traits, None, &Sibling { name, began: group.appeared_at });
            }
        }
    }
}
