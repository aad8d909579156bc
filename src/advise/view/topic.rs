//! A topic: its roll-ups, and apart from them its partitions and the groups that read it.

use std::cmp::Reverse;

use serde::Serialize;

use super::GroupTopicView;
use crate::advise::units::seconds;
use crate::model::{BrokerId, Group, GroupTopic, Labels, Partition, Snapshot, Status, Topic};

#[derive(Debug, Serialize)]
pub struct TopicView<'a> {
    pub cluster: &'a str,
    pub name: &'a str,
    pub internal: bool,
    pub labels: &'a Labels,
    pub partitions: usize,
    pub replication_factor: Option<usize>,
    pub size_bytes: Option<u64>,
    pub growth_bytes_per_second: Option<f64>,
    pub inflow_records_per_second: Option<f64>,
    pub record_size_bytes: Option<f64>,
    /// If this is `None`, the settings are unknown. Otherwise a retention of `None` means unlimited.
    pub cleanup_policy: Option<&'static str>,
    pub retention_seconds: Option<f64>,
    pub partition_retention_bytes: Option<u64>,
    pub oldest_record_age_seconds: Option<f64>,
    pub last_write_age_seconds: Option<f64>,
    pub codec: Option<&'static str>,
    pub compression_ratio: Option<f64>,
    pub skew_ratio: Option<f64>,
}

impl<'a> TopicView<'a> {
    pub fn new(topic: &'a Topic, snapshot: &'a Snapshot) -> Self {
        let deleting = topic.config.as_ref().filter(|config| config.deletes);
        Self {
            cluster: &snapshot.cluster,
            name: &topic.name,
            internal: topic.internal,
            labels: &topic.labels,
            partitions: topic.partitions.len(),
            replication_factor: topic.partitions.iter().map(|partition| partition.replicas.len()).min(),
            size_bytes: topic.storage.size_bytes,
            growth_bytes_per_second: topic.storage.growth_bytes_per_second,
            inflow_records_per_second: topic.records_per_second,
            record_size_bytes: topic.storage.record_bytes,
            cleanup_policy: topic.config.as_ref().map(|config| match (config.compacts, config.deletes) {
                (true, true) => "compact,delete",
                (true, false) => "compact",
                (false, true) => "delete",
                (false, false) => "none",
            }),
            retention_seconds: seconds(deleting.and_then(|config| config.retention)),
            partition_retention_bytes: deleting.and_then(|config| config.retention_bytes),
            oldest_record_age_seconds: seconds(topic.storage.oldest_record_age),
            last_write_age_seconds: seconds(topic.last_write.map(|time| snapshot.taken_at.since(time))),
            codec: topic.batches.map(|batches| batches.codec.as_str()),
            compression_ratio: topic.batches.map(|batches| batches.compression_ratio),
            skew_ratio: topic.skew_ratio,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct TopicPartitionView<'a> {
    pub partition: usize,
    pub leader: Option<BrokerId>,
    pub replicas: &'a [BrokerId],
    pub in_sync_replicas: &'a [BrokerId],
    pub start_offset: Option<i64>,
    pub end_offset: Option<i64>,
    pub size_bytes: Option<u64>,
}

impl<'a> TopicPartitionView<'a> {
    pub fn new(number: usize, partition: &'a Partition) -> Self {
        Self {
            partition: number,
            leader: partition.leader,
            replicas: &partition.replicas,
            in_sync_replicas: &partition.in_sync,
            start_offset: partition.start,
            end_offset: partition.end,
            size_bytes: partition.size_bytes,
        }
    }
}

/// A group that has a commit or an assignment on the topic. The status and the members are the whole group's.
#[derive(Debug, Serialize)]
pub struct TopicReaderView<'a> {
    pub group: &'a str,
    pub status: &'static str,
    pub labels: &'a Labels,
    pub members: Option<usize>,
    pub wait_seconds: Option<f64>,
    pub topic: GroupTopicView<'a>,
}

impl<'a> TopicReaderView<'a> {
    pub fn new(group: &'a Group, topic: &'a GroupTopic) -> Self {
        Self {
            group: &group.name,
            status: group.status.as_str(),
            labels: &group.policy.labels,
            members: group.membership.as_ref().map(|membership| membership.members.len()),
            wait_seconds: seconds(topic.wait),
            topic: GroupTopicView::new(topic),
        }
    }
}

/// The groups that read a topic, each with its figures there. The longest wait comes first, and abandoned groups
/// come last.
pub fn topic_readers<'a>(topic: &str, snapshot: &'a Snapshot) -> Vec<(&'a Group, &'a GroupTopic)> {
    let on_topic = |group: &'a Group| {
        let place = group.topics.binary_search_by(|read| (*read.name).cmp(topic)).ok()?;
        Some((group, &group.topics[place]))
    };
    let mut readers: Vec<_> = snapshot.groups.iter().filter_map(on_topic).collect();
    readers.sort_by_key(|(group, read)| {
        Reverse((group.status != Status::Abandoned, read.wait, read.lag_records))
    });
    readers
}
