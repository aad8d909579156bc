//! The requests that create, alter, grow and delete a topic. Only `plimsoll topics apply` sends them.
//!
//! Each names one topic and is sent once, so that it is clear what a failure has left undone.

use std::collections::BTreeMap;
use std::fmt;

use kacrab_protocol::generated::create_partitions_request::CreatePartitionsTopic;
use kacrab_protocol::generated::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kacrab_protocol::generated::delete_topics_request::DeleteTopicState;
use kacrab_protocol::generated::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kacrab_protocol::generated::{
    ApiKey, CreatePartitionsRequestData, CreateTopicsRequestData, DeleteTopicsRequestData, ErrorCode,
    IncrementalAlterConfigsRequestData,
};
use kacrab_protocol::{KafkaString, KafkaUuid};

use super::text;
use crate::kafka::link::Link;
use crate::kafka::link::Throttled;
use crate::kafka::{Cause, Error, Request};
use crate::model::TopicId;

/// How long the controller may work on a request.
const CONTROLLER_TIMEOUT_MS: i32 = 25_000;
const TOPIC_RESOURCE: i8 = 2;
const SET: i8 = 0;
const BROKERS_CHOICE: i16 = -1;
const LONGEST_DETAIL: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The broker checks rights, values and its policies, and changes nothing.
    Validate,
    Apply,
}

/// Why a change is not known to have been made.
#[derive(Debug)]
pub struct Rejection {
    error: Error,
    /// The broker's own words.
    detail: Option<String>,
    sent: bool,
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        Self { error, detail: None, sent: false }
    }
}

impl Rejection {
    /// The request left, and nothing that came back rules out that it took effect.
    pub fn may_have_worked(&self) -> bool {
        use ErrorCode::*;
        self.sent && self.error.code().is_none_or(|code| matches!(code, RequestTimedOut | UnknownServerError))
    }

    /// Nothing was done, and a later try may do it.
    pub fn is_retriable(&self) -> bool {
        matches!(self.error.code(), Some(ErrorCode::NotController | ErrorCode::ThrottlingQuotaExceeded))
    }

    pub fn already_exists(&self) -> bool {
        self.error.code() == Some(ErrorCode::TopicAlreadyExists)
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.error.code(), &self.detail) {
            (Some(ErrorCode::TopicAuthorizationFailed), _) => {
                let operation = match self.error.api {
                    Some(ApiKey::CreateTopics) => "Create",
                    Some(ApiKey::CreatePartitions) => "Alter",
                    Some(ApiKey::DeleteTopics) => "Delete",
                    Some(ApiKey::IncrementalAlterConfigs) => "AlterConfigs",
                    _ => "Describe",
                };
                write!(f, "the {operation} right on the topic is missing")
            }
            (Some(code), Some(detail)) => write!(f, "{} ({code:?})", detail.trim_end_matches('.')),
            _ => self.error.fmt(f),
        }
    }
}

/// A count that is `None` is the broker's default.
pub async fn create(
    link: &mut Link,
    topic: &str,
    (partitions, replicas): (Option<u32>, Option<u32>),
    settings: &BTreeMap<String, String>,
    mode: Mode,
) -> Result<(), Rejection> {
    require_validation(link).await?;
    let version = link.version(ApiKey::CreateTopics, 2..=7).await?;
    let configs = settings.iter().map(|(key, value)| {
        CreatableTopicConfig::default().with_name(text(key)).with_value(Some(text(value)))
    });
    let topic = CreatableTopic::default()
        .with_name(text(topic))
        .with_num_partitions(partitions.map_or(BROKERS_CHOICE.into(), |count| count.try_into().unwrap_or(0)))
        .with_replication_factor(replicas.map_or(BROKERS_CHOICE, |count| count.try_into().unwrap_or(0)))
        .with_configs(configs.collect());
    let request = CreateTopicsRequestData::default()
        .with_topics(vec![topic])
        .with_timeout_ms(CONTROLLER_TIMEOUT_MS)
        .with_validate_only(mode == Mode::Validate);
    send(link, &request, version, |mut reply| {
        reply.topics.pop().map(|own| (own.error_code, own.error_message))
    })
    .await
}

/// Leaves every other setting as it is, which the older AlterConfigs would not.
pub async fn configure(
    link: &mut Link,
    topic: &str,
    settings: &BTreeMap<String, String>,
    mode: Mode,
) -> Result<(), Rejection> {
    let version = link.version(ApiKey::IncrementalAlterConfigs, 0..=1).await?;
    let configs = settings.iter().map(|(key, value)| {
        AlterableConfig::default()
            .with_name(text(key))
            .with_config_operation(SET)
            .with_value(Some(text(value)))
    });
    let resource = AlterConfigsResource::default()
        .with_resource_type(TOPIC_RESOURCE)
        .with_resource_name(text(topic))
        .with_configs(configs.collect());
    let request = IncrementalAlterConfigsRequestData::default()
        .with_resources(vec![resource])
        .with_validate_only(mode == Mode::Validate);
    send(link, &request, version, |mut reply| {
        reply.responses.pop().map(|own| (own.error_code, own.error_message))
    })
    .await
}

pub async fn grow(link: &mut Link, topic: &str, partitions: u32, mode: Mode) -> Result<(), Rejection> {
    require_validation(link).await?;
    let version = link.version(ApiKey::CreatePartitions, 0..=3).await?;
    let topic = CreatePartitionsTopic::default()
        .with_name(text(topic))
        .with_count(partitions.try_into().unwrap_or(0))
        .with_assignments(None);
    let request = CreatePartitionsRequestData::default()
        .with_topics(vec![topic])
        .with_timeout_ms(CONTROLLER_TIMEOUT_MS)
        .with_validate_only(mode == Mode::Validate);
    send(link, &request, version, |mut reply| {
        reply.results.pop().map(|own| (own.error_code, own.error_message))
    })
    .await
}

/// By id where the broker can, so that a newer topic of the same name is never the one that goes.
pub async fn delete(link: &mut Link, topic: &str, id: Option<TopicId>) -> Result<(), Rejection> {
    let version = link.version(ApiKey::DeleteTopics, 1..=if id.is_some() { 6 } else { 5 }).await?;
    let request = DeleteTopicsRequestData::default().with_timeout_ms(CONTROLLER_TIMEOUT_MS);
    let request = match id.filter(|_| version >= 6) {
        Some(TopicId(id)) => {
            let id = u128::from_be_bytes(id);
            let id = KafkaUuid::from_parts((id >> 64) as u64, id as u64);
            request.with_topics(vec![DeleteTopicState::default().with_name(None).with_topic_id(id)])
        }
        None => request.with_topic_names(vec![text(topic)]),
    };
    send(link, &request, version, |mut reply| {
        reply.responses.pop().map(|own| (own.error_code, own.error_message))
    })
    .await
}

/// Early KRaft controllers carry out the requests that they are asked only to validate (KAFKA-13324,
/// KAFKA-13861). Only KRaft offers DescribeQuorum, and its version 1 came with the last fix, in 3.3.
async fn require_validation(link: &mut Link) -> Result<(), Error> {
    match link.version(ApiKey::DescribeQuorum, 0..=1).await {
        Ok(0) => Err(Cause::Unsupported(
            "KRaft before Kafka 3.3 cannot validate new topics or partitions without making them; use kafka-topics.sh"
                .into(),
        )
        .into()),
        Ok(_) | Err(Error { cause: Cause::Unsupported(_), .. }) => Ok(()),
        Err(error) => Err(error),
    }
}

async fn send<R: Request<Response: Throttled>>(
    link: &mut Link,
    request: &R,
    version: i16,
    verdict: impl FnOnce(R::Response) -> Option<(i16, Option<KafkaString>)>,
) -> Result<(), Rejection> {
    let (error, detail) = match link.call_once(request, version).await.map(verdict) {
        Ok(Some((0, _))) => return Ok(()),
        Ok(Some((code, detail))) => (link.error(R::API, Cause::Refused(code.into())), detail),
        Ok(None) => (link.error(R::API, Cause::Malformed("the reply leaves the topic out".into())), None),
        Err(error) => (error, None),
    };
    let detail = detail.filter(|detail| !detail.is_empty());
    let detail = detail.map(|detail| detail.as_str().chars().take(LONGEST_DETAIL).collect());
    Err(Rejection { error, detail, sent: true })
}
