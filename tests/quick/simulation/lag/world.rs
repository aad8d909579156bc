//! One broker with the topic `t` and the group `g`, and shorthands for writing, committing and polling.

use std::time::Duration;

use plimsoll::model::{Age, Group, Member, Settings, Snapshot, Timestamp, TopicPartitions};

use crate::simulator::{Cluster, Exporter, Log, Partition, StoredGroup, Topic};
pub use crate::simulator::{HOUR, MINUTE};

pub const POLL: Duration = Duration::from_secs(15);

/// Its cluster never runs: a log changes only when the test changes it.
pub struct World {
    pub cluster: Cluster,
    pub exporter: Exporter,
}

impl World {
    /// Has the topic `t`, with that many partitions. The exporter does not read log directories.
    pub fn new(partitions: usize) -> Self {
        let mut world = Self { cluster: Cluster::new(0, 1), exporter: Exporter::new(Settings::default()) };
        world.exporter.access.reads_log_dirs = false;
        world.create_topic("t", partitions);
        world
    }

    /// The exporter's monotonic time.
    pub fn now(&self) -> Timestamp {
        self.cluster.now
    }

    pub fn advance(&mut self, duration: Duration) {
        self.cluster.now = self.cluster.now + duration;
    }

    pub fn create_topic(&mut self, name: &str, partitions: usize) {
        self.cluster.create(Topic::new(name, 0).segment_bytes(1 << 30), partitions, 1);
    }

    pub fn topic(&mut self, name: &str) -> &mut Topic {
        self.cluster.topic_mut(name)
    }

    /// Of `t`, like the next two.
    pub fn partition(&mut self, partition: usize) -> &mut Partition {
        &mut self.topic("t").partitions[partition]
    }

    pub fn log(&mut self, partition: usize) -> &mut Log {
        self.partition(partition).log_mut()
    }

    /// Writes one batch, stamped `ago` before now.
    pub fn write(&mut self, partition: usize, count: usize, ago: Duration) {
        let stamp = self.now() - ago;
        self.log(partition).write(count, stamp);
    }

    /// The group `g`.
    pub fn group(&mut self) -> &mut StoredGroup {
        self.cluster.groups.entry("g".into()).or_default()
    }

    pub fn commit(&mut self, partition: i32, offset: i64) {
        self.group().commits.insert(("t", partition), offset);
    }

    pub fn join(&mut self, id: &str, topic: &str, partitions: &[i32]) {
        let assignment = vec![TopicPartitions { topic: topic.into(), partitions: partitions.to_vec() }];
        self.group().members.push(Member { id: id.into(), assignment, ..Member::default() });
    }

    pub fn poll(&mut self) -> Snapshot {
        self.exporter.poll(&mut self.cluster)
    }

    /// Polls now, and returns the group `g`.
    pub fn poll_group(&mut self) -> Group {
        let mut groups = self.poll().groups.into_iter();
        groups.find(|group| &*group.name == "g").expect("the group is in the snapshot")
    }

    /// Lets one interval pass first.
    pub fn next_poll(&mut self) -> Group {
        self.advance(POLL);
        self.poll_group()
    }

    pub fn poll_for(&mut self, duration: Duration) -> Group {
        (0..duration.as_secs() / POLL.as_secs()).map(|_| self.next_poll()).reduce(|_, last| last).unwrap()
    }
}

pub fn exact(age: Duration) -> Option<Age> {
    Some(Age { estimate: age, uncertainty: Duration::ZERO })
}
