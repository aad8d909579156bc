//! Metadata: brokers, topics and leaders.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use kacrab_protocol::generated::metadata_request::MetadataRequestTopic;
use kacrab_protocol::generated::metadata_response::{MetadataResponsePartition, MetadataResponseTopic};
use kacrab_protocol::generated::{ApiKey, ErrorCode, MetadataRequestData, MetadataResponseData};

use super::fields::{check, known, name, text};
use crate::config::Address;
use crate::kafka::{Cause, Error, Link, Partial};
use crate::model::{
    BrokerId, BrokerIds, BrokerMetadata, Metadata, Name, PartitionMetadata, TopicId, TopicMetadata,
};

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

/// The metadata, and the parts of it that routing needs.
pub struct MetadataReply {
    /// The address that was asked.
    pub source: Address,
    pub metadata: Metadata,
    pub addresses: BTreeMap<BrokerId, Address>,
    pub controller: Option<BrokerId>,
}

/// Of every topic, or of `only` one. The request gets the whole timeout.
pub async fn metadata(link: &mut Link, only: Option<&str>) -> Result<MetadataReply, Error> {
    link.begin_step();
    let (reply, version) = ask(link, only.as_ref().map(std::slice::from_ref)).await?;
    let mut addresses = BTreeMap::new();
    let mut brokers = Vec::new();
    for broker in reply.brokers {
        let Ok(port) = u16::try_from(broker.port) else { continue };
        let address = Address::new(broker.host.as_str(), port);
        let rack = broker.rack.filter(|rack| !rack.is_empty()).map(|rack| rack.to_string());
        let described = BrokerMetadata { id: broker.node_id, address: address.to_string(), rack };
        if addresses.insert(broker.node_id, address).is_none() {
            brokers.push(described);
        }
    }
    // A broker that has yet to hear from the controller knows no brokers and no topics.
    if brokers.is_empty() {
        return Err(link.error(API, Cause::Unreachable("the broker has not joined its cluster yet".into())));
    }

    let topics = reply.topics.into_iter().filter_map(|found| topic(found, version, &addresses)).collect();
    let metadata = Metadata { cluster_id: reply.cluster_id.map(|id| id.to_string()), brokers, topics };
    let controller = known(reply.controller_id);
    Ok(MetadataReply { source: link.address().clone(), metadata, addresses, controller })
}

/// The brokers that this one takes to be alive.
pub async fn live_brokers(link: &mut Link) -> Result<Vec<BrokerId>, Error> {
    let (reply, _) = ask(link, Some(&[])).await?;
    Ok(reply.brokers.iter().map(|broker| broker.node_id).collect())
}

/// `None` asks for every topic. Naming a topic needs version 4, the first that can forbid its auto-creation.
async fn ask(link: &mut Link, topics: Option<&[&str]>) -> Result<(MetadataResponseData, i16), Error> {
    let oldest = if topics.is_some_and(|topics| !topics.is_empty()) { 4 } else { 1 };
    let named = |topic: &&str| MetadataRequestTopic::default().with_name(Some(text(topic)));
    let version = link.version(API, oldest..=13).await?;
    let request = MetadataRequestData::default()
        .with_topics(topics.map(|topics| topics.iter().map(named).collect()))
        .with_allow_auto_topic_creation(version < 4);
    let reply = link.call(&request, version).await?;
    link.check_cluster(reply.cluster_id.as_ref().map(|id| id.as_str()))?;
    check(link, API, reply.error_code)?;
    Ok((reply, version))
}

fn topic(
    topic: MetadataResponseTopic,
    version: i16,
    live: &BTreeMap<BrokerId, Address>,
) -> Option<TopicMetadata> {
    let partition = |partition: &MetadataResponsePartition| {
        Some(PartitionMetadata {
            index: known(partition.partition_index)?,
            leader: Some(partition.leader_id).filter(|leader| live.contains_key(leader)),
            // Older brokers give stale epochs during a reassignment (KAFKA-9212).
            leader_epoch: known(partition.leader_epoch).filter(|_| version >= 9),
            replicas: BrokerIds::from_slice(&partition.replica_nodes),
            in_sync: BrokerIds::from_slice(&partition.isr_nodes),
        })
    };
    let mut partitions = Vec::with_capacity(topic.partitions.len());
    if topic.error_code == 0 {
        partitions.extend(topic.partitions.iter().filter_map(partition));
    }
    Some(TopicMetadata {
        name: name(topic.name.as_ref()?),
        id: (!topic.topic_id.is_nil()).then(|| TopicId(topic.topic_id.to_bytes())),
        internal: topic.is_internal,
        partitions,
    })
}

/// `None` for a topic that this broker does not know. Unlike a listing of all topics, this tells a missing topic from
/// one that an ACL hides. It creates nothing.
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
    link.check_cluster(reply.cluster_id.as_ref().map(|id| id.as_str()))?;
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
