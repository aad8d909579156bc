//! How large a simulated cluster is, and who reads what.

use std::ops::Range;

/// The most that a commit trails its log's end by: an hour of records.
const MOST_LAG: u64 = 36_000;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub brokers: usize,
    pub topics: usize,
    pub partitions_per_topic: usize,
    pub replicas: usize,
    pub groups: usize,
    /// A group has a commit on every partition of these.
    pub topics_per_group: usize,
    /// One group in this many lags, by a different amount on each partition.
    pub lagging_one_in: usize,
    /// Whether every log grows each second, with every commit keeping pace and a member in every group.
    /// Otherwise nothing moves and the groups are empty.
    pub moving: bool,
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            brokers: 3,
            topics: 10,
            partitions_per_topic: 5,
            replicas: 3,
            groups: 10,
            topics_per_group: 1,
            lagging_one_in: 5,
            moving: false,
        }
    }
}

impl Shape {
    pub fn partitions(&self) -> usize {
        self.topics * self.partitions_per_topic
    }

    pub fn commits(&self) -> usize {
        self.groups * self.topics_per_group * self.partitions_per_topic
    }

    /// Names do not sort in the order of their numbers.
    pub fn group_name(group: usize) -> String {
        format!("group-{:08x}-{group}", scramble(group) as u32)
    }

    /// How far each of the group's commits is behind the end.
    pub fn lags(&self, group: usize) -> impl Iterator<Item = i64> {
        let of_topic = move |topic| self.numbers().map(move |number| self.lag(group, topic, number));
        self.topics_of(group).flat_map(of_topic)
    }

    pub fn total_lag(&self) -> i64 {
        (0..self.groups).flat_map(|group| self.lags(group)).sum()
    }

    pub(super) fn topic_name(topic: usize) -> String {
        format!("topic-{topic}")
    }

    pub(super) fn group_named(&self, name: &str) -> Option<usize> {
        let group = trailing_number(name)?;
        (group < self.groups && name == Self::group_name(group)).then_some(group)
    }

    /// The number of the group or topic that has this name.
    pub(super) fn number_in(name: &str) -> usize {
        trailing_number(name).expect("a name that was listed")
    }

    pub(super) fn numbers(&self) -> Range<i32> {
        0..self.partitions_per_topic as i32
    }

    /// The leader comes first.
    pub(super) fn brokers_of(&self, topic: usize, partition: i32) -> impl Iterator<Item = usize> {
        let first = topic * self.partitions_per_topic + partition as usize;
        (first..first + self.replicas).map(|place| place % self.brokers)
    }

    pub(super) fn topics_of(&self, group: usize) -> impl Iterator<Item = usize> {
        let first = scramble(group) as usize % self.topics;
        (first..first + self.topics_per_group).map(|place| place % self.topics)
    }

    pub(super) fn lag(&self, group: usize, topic: usize, partition: i32) -> i64 {
        if !group.is_multiple_of(self.lagging_one_in) {
            return 0;
        }
        let commit = (group * self.topics + topic) * self.partitions_per_topic + partition as usize;
        (1 + scramble(commit) % MOST_LAG) as i64
    }
}

fn scramble(number: usize) -> u64 {
    fastrand::Rng::with_seed(number as u64).u64(..)
}

fn trailing_number(name: &str) -> Option<usize> {
    name.rsplit('-').next()?.parse().ok()
}
