//! One topic in a report, with the groups that read it.

use serde::{Deserialize, Serialize};

use super::{FindingRow, GroupTopicRow, Health, Item, Seconds};
use crate::advise::finding::topic_findings;
use crate::advise::view::{TopicPartitionView, TopicReaderView, TopicView, topic_readers};
use crate::model::{BrokerId, Snapshot, Topic};

pub struct TopicReport {
    pub health: Health,
    /// One for each cluster that has a topic of the name.
    pub topics: Vec<TopicEntry>,
}

impl TopicReport {
    pub fn of(name: &str, snapshot: &Snapshot) -> Self {
        let topics = snapshot.topic(name).map(|topic| TopicEntry::of(topic, snapshot));
        Self { health: Health::of(snapshot, None), topics: Vec::from_iter(topics) }
    }
}

#[derive(Serialize)]
pub struct TopicEntry {
    pub topic: Item<TopicRow>,
    pub findings: Vec<Item<FindingRow>>,
    /// The longest wait first.
    pub groups: Vec<Item<ReaderRow>>,
    pub partitions: Vec<Item<TopicPartitionRow>>,
}

impl TopicEntry {
    /// Whether some partition's end, and so any lag on it, is unknown.
    pub fn lacks_an_end(&self) -> bool {
        self.partitions.iter().any(|log| log.end_offset.is_none())
    }

    fn of(topic: &Topic, snapshot: &Snapshot) -> Self {
        let readers = topic_readers(&topic.name, snapshot).into_iter();
        let partitions = topic.partitions.iter().enumerate();
        Self {
            topic: Item::of_view(TopicView::new(topic, snapshot)),
            findings: topic_findings(topic, snapshot).into_iter().map(Item::of_view).collect(),
            groups: readers.map(|(group, read)| Item::of_view(TopicReaderView::new(group, read))).collect(),
            partitions: partitions
                .map(|(number, log)| Item::of_view(TopicPartitionView::new(number, log)))
                .collect(),
        }
    }
}

#[derive(Deserialize)]
pub struct TopicRow {
    pub cluster: String,
    pub name: String,
    pub partitions: u64,
    pub size_bytes: Option<u64>,
    pub growth_bytes_per_second: Option<f64>,
    pub inflow_records_per_second: Option<f64>,
    pub cleanup_policy: Option<String>,
    #[serde(rename = "retention_seconds")]
    pub retention: Option<Seconds>,
    pub partition_retention_bytes: Option<u64>,
    #[serde(rename = "oldest_record_age_seconds")]
    pub oldest_record_age: Option<Seconds>,
    #[serde(rename = "last_write_age_seconds")]
    pub last_write_age: Option<Seconds>,
}

#[derive(Deserialize)]
pub struct ReaderRow {
    pub group: String,
    pub status: String,
    pub members: Option<u64>,
    #[serde(rename = "wait_seconds")]
    pub wait: Option<Seconds>,
    pub topic: GroupTopicRow,
}

#[derive(Deserialize)]
pub struct TopicPartitionRow {
    pub partition: u64,
    pub leader: Option<BrokerId>,
    pub replicas: Vec<BrokerId>,
    pub in_sync_replicas: Vec<BrokerId>,
    pub start_offset: Option<i64>,
    pub end_offset: Option<i64>,
    pub size_bytes: Option<u64>,
}
