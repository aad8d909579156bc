//! The partitions that a group should read, but on which it has no commit.
//!
//! Nobody can see where the group stands there: it may have started from the earliest record or from the
//! latest. Either way it must read what arrives once the partition is its own. So the log end of that moment
//! serves as its position, and the records after it wait as if that had been committed.
//!
//! A group that joins should read every partition of its topics. One that assigns itself partitions may have
//! chosen only some, so it is expected on another partition only if it was reading all that had records.

use foldhash::HashMap;

use super::ownership::Ownership;
use super::partition_commit::CommitState;
use crate::model::topics::{TopicKey, TopicState, Topics};
use crate::model::{Commit, Context, Poll};

/// What a topic holds. A group with a few commits on a wide topic finds what it has not committed on by
/// subtraction, so its cost follows its commits and not the topic's partitions.
#[derive(Default)]
pub(super) struct TopicContents {
    pub records: u64,
    /// The partitions that hold records, in order.
    pub non_empty: Vec<i32>,
    pub unreadable_partitions: u32,
}

impl TopicContents {
    /// Of the topics on which some group lacks a commit.
    pub fn of_all(topics: &Topics, poll: Poll) -> HashMap<TopicKey, Self> {
        let wanted = topics.iter().filter(|(_, topic)| topic.has_uncommitted);
        wanted.map(|(key, topic)| (key, Self::new(topic, poll))).collect()
    }

    fn new(topic: &TopicState, poll: Poll) -> Self {
        let mut contents = Self::default();
        for (number, partition) in topic.numbered() {
            match partition.retained(poll) {
                None => contents.unreadable_partitions += 1,
                Some(0) => {}
                Some(records) => {
                    contents.records = contents.records.saturating_add(records);
                    contents.non_empty.push(number);
                }
            }
        }
        contents
    }
}

/// How a group relates to one topic in this poll.
pub(super) struct Subscription<'a> {
    pub commits: &'a [CommitState],
    /// Partitions in order, each with its owner.
    pub owned: &'a [(i32, u32)],
    pub ownership: Ownership,
    /// Whether the group has members, or has been seen to commit.
    pub is_live: bool,
}

#[derive(Default)]
pub(super) struct Uncommitted {
    /// Sorted by partition.
    pub positions: Vec<CommitState>,
    /// The partitions from this one on were still without records when the group was reading all the others.
    added_from: Option<i32>,
    /// The topic's partitions, the group's commits there, and the topic's incarnation, at the last update.
    partition_count: u32,
    commit_count: u32,
    incarnation: u32,
}

impl Uncommitted {
    pub fn update(
        &mut self,
        group: &Subscription,
        topic: &TopicState,
        contents: &TopicContents,
        context: &Context,
    ) {
        let Context { poll, now, .. } = *context;
        if self.incarnation != topic.incarnation {
            *self = Self { incarnation: topic.incarnation, ..Self::default() };
        }
        self.note_added_partitions(group.commits, topic, contents, poll);
        if group.commits.len() >= topic.partitions.len() {
            (self.positions, self.added_from) = (Vec::new(), None);
            return;
        }
        let end = |number| topic.partition(number)?.end(poll);
        self.positions.retain(|position| {
            let is_truncated = end(position.partition).is_some_and(|end| end < position.offset);
            !is_truncated && !contains(group.commits, position.partition)
        });

        // A member finds a new partition only when it next refreshes its metadata, if it ever does.
        let subscribed = if group.ownership == Ownership::Owned { topic.partitions.len() as i32 } else { 0 };
        let added = (self.added_from.filter(|_| group.is_live)).map_or(&[][..], |first| {
            &contents.non_empty[contents.non_empty.partition_point(|&number| number < first)..]
        });
        let owned = group.owned.iter().map(|&(number, _)| number);
        let expected = (0..subscribed).chain(owned).chain(added.iter().copied());
        let mut new: Vec<_> = expected
            .filter(|&number| !contains(group.commits, number) && !contains(&self.positions, number))
            .filter_map(|partition| {
                let (end, is_added) =
                    (end(partition)?, self.added_from.is_some_and(|first| partition >= first));
                let offset = if is_added { 0 } else { end };
                let commit = Commit { partition, offset, share_lag: None, has_leader_epoch: false };
                Some(CommitState::new(&commit, false, now))
            })
            .collect();
        if !new.is_empty() {
            self.positions.append(&mut new);
            self.positions.sort_by_key(|position| position.partition);
            self.positions.dedup_by_key(|position| position.partition);
            self.positions.shrink_to_fit();
        }
    }

    fn note_added_partitions(
        &mut self,
        commits: &[CommitState],
        topic: &TopicState,
        contents: &TopicContents,
        poll: Poll,
    ) {
        let earlier = std::mem::replace(&mut self.partition_count, topic.partitions.len() as u32);
        if std::mem::replace(&mut self.commit_count, commits.len() as u32) > commits.len() as u32 {
            // A commit has expired or was deleted, and the records before it have been read.
            self.added_from = None;
        } else if earlier == 0 {
            // Partitions that were added just before this first look have not been written to yet.
            let is_prefix = commits.last().is_some_and(|last| last.partition as usize + 1 == commits.len());
            let has_read = commits.iter().any(|commit| commit.offset > 0 && !commit.is_first);
            let mut rest = topic.partitions.iter().skip(commits.len());
            let rest_is_new = is_prefix && has_read && rest.all(|partition| partition.end(poll) == Some(0));
            self.added_from = rest_is_new.then_some(commits.len() as i32);
        } else if self.partition_count > earlier && self.added_from.is_none() {
            let read_all =
                self.first_unexpected(commits, contents).is_none_or(|first| first >= earlier as i32);
            self.added_from = read_all.then_some(earlier as i32);
        }
    }

    /// The first partition with records on which the group has no commit, and is not known to be expected.
    pub fn first_unexpected(&self, commits: &[CommitState], contents: &TopicContents) -> Option<i32> {
        let mut non_empty = contents.non_empty.iter().copied();
        non_empty.find(|&number| !contains(commits, number) && !self.has(number))
    }

    pub fn has(&self, partition: i32) -> bool {
        contains(&self.positions, partition)
    }
}

fn contains(commits: &[CommitState], partition: i32) -> bool {
    commits.binary_search_by_key(&partition, |commit| commit.partition).is_ok()
}
