//! A group's committed offset and the end offset of one partition, without the corrections that Plimsoll's own
//! lag makes.

use std::time::Duration;

use crate::model::{Group, GroupPartition, GroupTopic, Partition};

#[derive(Clone, Copy, Default)]
pub(super) struct Row {
    pub partition: i32,
    /// An index for `Group::member`.
    pub owner: Option<u32>,
    pub commit: Option<i64>,
    pub end: Option<i64>,
    pub age: Option<Duration>,
}

impl Row {
    fn new(read: &GroupPartition, partition: Option<&Partition>) -> Self {
        // If the end offset was read before the commit and is below it, the model gives no lag. Drop that end
        // here too, or it would show as negative lag.
        let comparable = read.commit().is_none() || read.lag_records().is_some();
        Self {
            partition: read.partition,
            owner: read.owner(),
            commit: read.commit(),
            end: partition.and_then(end).filter(|_| comparable),
            age: read.age(),
        }
    }

    /// Negative for a commit past the end.
    pub fn lag(&self) -> Option<i64> {
        Some(self.end?.saturating_sub(self.commit?))
    }
}

/// Plimsoll keeps a partition's offsets for two polls after it loses its leader. The other tools drop them at
/// once.
pub(super) fn end(partition: &Partition) -> Option<i64> {
    partition.leader.and(partition.end)
}

pub(super) fn start(partition: &Partition) -> Option<i64> {
    partition.leader.and(partition.start)
}

/// Every partition of the topic, whether or not the group has committed on it.
pub(super) fn all<'a>(topic: &'a GroupTopic, partitions: &'a [Partition]) -> impl Iterator<Item = Row> + 'a {
    let mut read = topic.partitions.iter().peekable();
    partitions.iter().zip(0..=i32::MAX).map(move |(partition, number)| {
        match read.next_if(|read| read.partition == number) {
            Some(read) => Row::new(read, Some(partition)),
            None => Row { partition: number, end: end(partition), ..Row::default() },
        }
    })
}

/// The partitions that the group's members own; while they own none on any topic, those with a commit.
pub(super) fn assigned<'a>(
    group: &Group,
    topic: &'a GroupTopic,
    partitions: &'a [Partition],
) -> impl Iterator<Item = Row> + use<'a> {
    let owns_any = (group.membership.as_ref())
        .is_some_and(|all| all.idle_members.is_some_and(|idle| (idle as usize) < all.members.len()));
    let rows = topic.partitions.iter().filter(move |read| !owns_any || read.owner().is_some());
    rows.map(|read| Row::new(read, partitions.get(read.partition as usize)))
}

pub(super) fn sum(values: impl Iterator<Item = i64>) -> i64 {
    values.fold(0, i64::saturating_add)
}
