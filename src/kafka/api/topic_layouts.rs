//! Metadata about named topics. Unlike a listing, it tells a topic that is missing from one that is hidden.

use std::ops::RangeInclusive;

use kacrab_protocol::generated::metadata_request::MetadataRequestTopic;
use kacrab_protocol::generated::metadata_response::MetadataResponseTopic;
use kacrab_protocol::generated::{ApiKey, ErrorCode, MetadataRequestData};

use super::{Partial, check, known, name, text};
use crate::kafka::Error;
use crate::kafka::link::Link;
use crate::model::{Name, TopicId};

const API: ApiKey = ApiKey::Metadata;
/// The bit of the Delete right among a topic's authorized operations (KIP-430).
const DELETE: i32 = 1 << 6;

#[derive(Clone, Debug, PartialEq)]
pub struct TopicLayout {
    pub id: Option<TopicId>,
    pub partitions: u32,
    /// From the partition with the fewest to that with the most.
    pub replicas: RangeInclusive<u32>,
    pub fewest_in_sync: u32,
    /// The highest partition that has no leader.
    pub last_leaderless: Option<u32>,
    /// Whether this login may delete it, if the broker says.
    pub may_delete: Option<bool>,
}

/// `None` for a topic that this broker does not know. Creates nothing.
pub async fn topic_layouts(
    link: &mut Link,
    topics: &[Name],
) -> Result<Partial<(Name, Option<TopicLayout>)>, Error> {
    let version = link.version(API, 4..=13).await?;
    let named = topics.iter().map(|topic| MetadataRequestTopic::default().with_name(Some(text(topic))));
    let request = MetadataRequestData::default()
        .with_topics(Some(named.collect()))
        .with_allow_auto_topic_creation(false)
        .with_include_topic_authorized_operations(version >= 8);
    let reply = link.call(&request, version).await?;
    check(link, API, reply.error_code)?;

    let mut answer = Partial::with_capacity(reply.topics.len());
    for topic in &reply.topics {
        let Some(topic_name) = topic.name.as_ref().map(name) else { continue };
        if ErrorCode::from(topic.error_code) == ErrorCode::UnknownTopicOrPartition {
            answer.items.push((topic_name, None));
        } else if answer.check_item(link, API, &topic_name, topic.error_code) {
            answer.items.push((topic_name, Some(layout(topic))));
        }
    }
    Ok(answer)
}

fn layout(topic: &MetadataResponseTopic) -> TopicLayout {
    let partitions = || topic.partitions.iter();
    let replicas = || partitions().map(|partition| partition.replica_nodes.len() as u32);
    let leaderless = partitions().filter(|partition| partition.leader_id < 0);
    TopicLayout {
        id: (!topic.topic_id.is_nil()).then(|| TopicId(topic.topic_id.to_bytes())),
        partitions: topic.partitions.len() as u32,
        replicas: replicas().min().unwrap_or(0)..=replicas().max().unwrap_or(0),
        fewest_in_sync: partitions().map(|partition| partition.isr_nodes.len() as u32).min().unwrap_or(0),
        last_leaderless: leaderless.map(|partition| partition.partition_index.unsigned_abs()).max(),
        may_delete: known(topic.topic_authorized_operations).map(|operations| operations & DELETE != 0),
    }
}
