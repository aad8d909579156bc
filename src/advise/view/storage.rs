//! Topics and log directories.

use serde::Serialize;

use crate::advise::finding::{Finding, disk_finding};
use crate::advise::units::seconds;
use crate::model::{BrokerId, Fullness, Labels, LogDir, LogDirTopic, Snapshot, Topic};

#[derive(Debug, Serialize)]
pub struct TopicView<'a> {
    pub cluster: &'a str,
    pub name: &'a str,
    pub internal: bool,
    pub labels: &'a Labels,
    pub partitions: usize,
    pub replication_factor: Option<usize>,
    pub size_bytes: Option<u64>,
    pub record_size_bytes: Option<f64>,
    /// If this is `None`, the settings are unknown. Otherwise a retention of `None` means unlimited.
    pub cleanup_policy: Option<&'static str>,
    pub retention_seconds: Option<f64>,
    pub partition_retention_bytes: Option<u64>,
    pub oldest_record_age_seconds: Option<f64>,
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
            codec: topic.batches.map(|batches| batches.codec.as_str()),
            compression_ratio: topic.batches.map(|batches| batches.compression_ratio),
            skew_ratio: topic.skew_ratio,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct DiskView<'a> {
    pub cluster: &'a str,
    pub broker: BrokerId,
    pub dir: &'a str,
    pub online: Option<bool>,
    pub capacity_bytes: Option<u64>,
    pub available_bytes: Option<u64>,
    pub used_ratio: Option<f64>,
    pub kafka_bytes: Option<u64>,
    pub other_bytes: Option<u64>,
    pub incoming_bytes: u64,
    pub growth_bytes_per_second: Option<f64>,
    pub steady_state_ratio: Option<f64>,
    pub full_in_seconds: Option<f64>,
    pub topics: &'a [LogDirTopic],
    pub finding: Option<Finding>,
}

impl<'a> DiskView<'a> {
    pub fn new(dir: &'a LogDir, snapshot: &'a Snapshot) -> Self {
        Self {
            cluster: &snapshot.cluster,
            broker: dir.broker,
            dir: &dir.path,
            online: dir.online,
            capacity_bytes: dir.fullness.map(|fullness| fullness.capacity_bytes),
            available_bytes: dir.fullness.map(|fullness| fullness.available_bytes),
            used_ratio: dir.fullness.map(Fullness::used_ratio),
            kafka_bytes: dir.kafka_bytes,
            other_bytes: dir.other_bytes,
            incoming_bytes: dir.incoming_bytes,
            growth_bytes_per_second: dir.growth_bytes_per_second,
            steady_state_ratio: dir.steady_state_ratio,
            full_in_seconds: seconds(dir.full_in),
            topics: &dir.topics,
            finding: disk_finding(dir, snapshot),
        }
    }
}
