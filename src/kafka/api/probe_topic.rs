//! CreateTopics and CreatePartitions, for a topic whose every partition lives on one chosen broker.

use kacrab_protocol::generated::create_partitions_request::{
    CreatePartitionsAssignment, CreatePartitionsTopic,
};
use kacrab_protocol::generated::create_topics_request::{
    CreatableReplicaAssignment, CreatableTopic, CreatableTopicConfig,
};
use kacrab_protocol::generated::{ApiKey, CreatePartitionsRequestData, CreateTopicsRequestData, ErrorCode};

use super::fields::{check, text};
use crate::kafka::{Error, Link};
use crate::model::BrokerId;

/// How long the controller may work on the request. It goes on after we have stopped waiting.
const CONTROLLER_TIMEOUT_MS: i32 = 30_000;

const CONFIGS: [(&str, &str); 5] = [
    ("cleanup.policy", "delete"),
    ("min.insync.replicas", "1"),
    ("retention.ms", "3600000"),
    ("segment.bytes", "1048576"),
    ("segment.ms", "600000"),
];

/// Adds a partition on each of `brokers` to a topic that has `existing`, or creates it if that is none.
/// Returns the brokers that got none, each with the reason.
///
/// Another exporter may get there first. The controller then refuses the request whole, which is no error.
pub async fn extend_probe_topic(
    link: &mut Link,
    topic: &str,
    mut existing: usize,
    brokers: &[BrokerId],
) -> Vec<(BrokerId, Error)> {
    let mut refusals = Vec::new();
    let mut pending = vec![brokers];
    while let Some(brokers) = pending.pop() {
        link.begin_step();
        let outcome = match existing {
            0 => create(link, topic, brokers).await,
            _ => grow(link, topic, existing, brokers).await,
        };
        let Err(error) = outcome else {
            existing += brokers.len();
            continue;
        };
        if matches!(error.code(), Some(ErrorCode::TopicAlreadyExists | ErrorCode::InvalidPartitions)) {
            break;
        }
        if error.is_invalid_assignment() && brokers.len() > 1 {
            // One cordoned broker is enough for a refusal, and only the error message names it. So each half is tried.
            let (first, second) = brokers.split_at(brokers.len() / 2);
            pending.extend([second, first]);
        } else {
            refusals.extend(brokers.iter().map(|&broker| (broker, error.clone())));
        }
    }
    refusals
}

async fn create(link: &mut Link, topic: &str, brokers: &[BrokerId]) -> Result<(), Error> {
    let version = link.version(ApiKey::CreateTopics, 2..=7).await?;
    let assignments = (0..).zip(brokers).map(|(index, &broker)| {
        CreatableReplicaAssignment::default().with_partition_index(index).with_broker_ids(vec![broker])
    });
    let configs = CONFIGS.map(|(key, value)| {
        CreatableTopicConfig::default().with_name(text(key)).with_value(Some(text(value)))
    });
    let topic = CreatableTopic::default()
        .with_name(text(topic))
        .with_num_partitions(-1)
        .with_replication_factor(-1)
        .with_assignments(assignments.collect())
        .with_configs(configs.into());
    let request =
        CreateTopicsRequestData::default().with_topics(vec![topic]).with_timeout_ms(CONTROLLER_TIMEOUT_MS);
    let reply = link.call(&request, version).await?;
    reply.topics.iter().try_for_each(|topic| check(link, ApiKey::CreateTopics, topic.error_code))
}

async fn grow(link: &mut Link, topic: &str, existing: usize, brokers: &[BrokerId]) -> Result<(), Error> {
    let version = link.version(ApiKey::CreatePartitions, 0..=3).await?;
    let assignments =
        brokers.iter().map(|&broker| CreatePartitionsAssignment::default().with_broker_ids(vec![broker]));
    let topic = CreatePartitionsTopic::default()
        .with_name(text(topic))
        .with_count((existing + brokers.len()).try_into().unwrap_or(i32::MAX))
        .with_assignments(Some(assignments.collect()));
    let request = CreatePartitionsRequestData::default()
        .with_topics(vec![topic])
        .with_timeout_ms(CONTROLLER_TIMEOUT_MS);
    let reply = link.call(&request, version).await?;
    reply.results.iter().try_for_each(|topic| check(link, ApiKey::CreatePartitions, topic.error_code))
}
