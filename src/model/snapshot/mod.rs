//! Everything known about one cluster after one poll. The metrics, the status page and the commands only show it, so
//! they cannot disagree. What is unknown or stale is `None`, or missing from its list.

mod disk;
mod group;
mod offsets;
mod paging;
mod pipeline;
mod topic;

use std::time::Duration;

pub use disk::*;
pub use group::*;
pub use offsets::*;
pub use paging::*;
pub use pipeline::*;
pub use topic::*;

use super::{Access, BrokerId, ClockOffset, CollectorHealth, Labels, Name, Shard, Thresholds, Timestamp};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    pub cluster: Name,
    pub labels: Labels,
    /// For the commands that findings suggest.
    pub access: Access,
    /// For the severity of findings.
    pub thresholds: Thresholds,
    /// By the wall clock, as is each collector's last success.
    pub taken_at: Timestamp,
    pub clock_offset: ClockOffset,
    pub poll_interval: Duration,
    pub sidecar_of: Option<BrokerId>,
    /// `topics` and `groups` are those that it owns, and only the first has `disks`.
    pub shard: Shard,
    /// Whether this poll could read the cluster's metadata.
    pub up: bool,
    pub collectors: Vec<CollectorHealth>,
    /// `None` in a sidecar, and once the metadata is stale.
    pub overview: Option<Overview>,
    /// Sorted by id. They outlast the metadata, as brokers that do not answer.
    pub brokers: Vec<Broker>,
    /// Sorted by name.
    pub topics: Vec<Topic>,
    /// Sorted by name.
    pub groups: Vec<Group>,
    /// Names the groups that this exporter is responsible for, by its shard and its filter.
    pub scope: String,
    /// Whether a group of that scope which is not in `groups` is known not to exist.
    pub groups_complete: bool,
    pub disks: Disks,
    pub topic_problems: Vec<TopicProblem>,
    pub connect: Vec<ConnectCluster>,
    /// Other shards' topics that `groups` read, sorted by name.
    pub topics_of_others: Vec<Topic>,
}

impl Snapshot {
    /// When it was taken, for measuring the time between snapshots.
    pub fn monotonic_time(&self) -> Timestamp {
        self.clock_offset.to_monotonic(self.taken_at)
    }

    /// False for the placeholder that stands for a cluster until its first poll ends.
    pub fn has_polled(&self) -> bool {
        self.taken_at != Timestamp::EPOCH
    }

    /// A sidecar watches one broker, and any other exporter all of them.
    pub fn watches(&self, broker: BrokerId) -> bool {
        self.sidecar_of.is_none_or(|watched| watched == broker)
    }

    pub fn group(&self, name: &str) -> Option<&Group> {
        self.groups.get(self.groups.binary_search_by(|group| (*group.name).cmp(name)).ok()?)
    }

    pub fn topic(&self, name: &str) -> Option<&Topic> {
        find_topic(&self.topics, name)
    }

    pub fn topic_of_other_shard(&self, name: &str) -> Option<&Topic> {
        find_topic(&self.topics_of_others, name)
    }

    /// Call it only if `groups` has every group of the cluster.
    pub(super) fn mark_topics_with_readers(&mut self) {
        let read = self.groups.iter().flat_map(|group| &group.topics).map(|topic| &topic.name);
        let read = foldhash::HashSet::from_iter(read);
        self.topics.iter_mut().for_each(|topic| topic.has_readers = Some(read.contains(&topic.name)));
    }

    /// Indexed by partition number. Empty for a topic that it does not hold.
    pub fn partitions_of(&self, topic: &str) -> &[Partition] {
        let topics = if self.shard.owns(topic) { &self.topics } else { &self.topics_of_others };
        find_topic(topics, topic).map_or(&[], |topic| &topic.partitions)
    }
}

fn find_topic<'a>(sorted: &'a [Topic], name: &str) -> Option<&'a Topic> {
    sorted.get(sorted.binary_search_by(|topic| (*topic.name).cmp(name)).ok()?)
}

/// Counts over the whole cluster. Those of partitions cover the topics that are watched.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overview {
    pub cluster_id: Option<String>,
    /// The brokers that the metadata lists.
    pub brokers: u32,
    pub offline_partitions: u32,
    /// Replicas that a reassignment is still adding do not count.
    pub under_replicated_partitions: u32,
    /// `None` without topic configs.
    pub under_min_isr_partitions: Option<u32>,
    pub reassigning_partitions: Option<u32>,
    /// Commits on partitions that do not exist, or no longer do.
    pub commits_without_partition: u32,
}

/// The API shows it as it is, so its fields must not be renamed.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Broker {
    pub id: BrokerId,
    /// Whether it answered in this poll.
    pub up: bool,
    /// `None` for a broker that only replica lists still name.
    pub address: Option<String>,
    pub rack: Option<String>,
    pub leaders: Option<u32>,
    pub replicas: Option<u32>,
}
