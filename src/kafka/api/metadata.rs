//! Metadata: brokers, topics and leaders.

use std::collections::BTreeMap;

use kacrab_protocol::generated::metadata_request::MetadataRequestTopic;
use kacrab_protocol::generated::metadata_response::{MetadataResponsePartition, MetadataResponseTopic};
use kacrab_protocol::generated::{ApiKey, MetadataRequestData, MetadataResponseData};

use super::{check, known, name, text};
use crate::config::Address;
use crate::kafka::link::Link;
use crate::kafka::{Cause, Error};
use crate::model::{
    BrokerId, BrokerIds, BrokerMetadata, Metadata, PartitionMetadata, TopicId, TopicMetadata,
};

const API: ApiKey = ApiKey::Metadata;

/// The metadata, and the parts of it that routing needs.
pub(in crate::kafka) struct Layout {
    pub metadata: Metadata,
    pub addresses: BTreeMap<BrokerId, Address>,
    pub controller: Option<BrokerId>,
}

/// Of every topic, or of `only` one.
pub(in crate::kafka) async fn metadata(link: &mut Link, only: Option<&str>) -> Result<Layout, Error> {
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
    Ok(Layout { metadata, addresses, controller: known(reply.controller_id) })
}

/// The brokers that this one takes to be alive.
pub async fn live_brokers(link: &mut Link) -> Result<Vec<BrokerId>, Error> {
    let (reply, _) = ask(link, Some(&[])).await?;
    Ok(reply.brokers.iter().map(|broker| broker.node_id).collect())
}

/// `None` asks for every topic. One is named only in the versions that have a flag against creating it.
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
