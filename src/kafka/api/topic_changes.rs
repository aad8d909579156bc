//! The requests that create, alter, grow and delete a topic. Only `plimsoll topics apply` sends them.
//!
//! Each names one topic and is sent once, so that it is clear what a failure has left undone.

use std::fmt;
use std::ops::RangeInclusive;

use kacrab_protocol::generated::create_partitions_request::CreatePartitionsTopic;
use kacrab_protocol::generated::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kacrab_protocol::generated::delete_topics_request::DeleteTopicState;
use kacrab_protocol::generated::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kacrab_protocol::generated::{
    ApiKey, CreatePartitionsRequestData, CreateTopicsRequestData, DeleteTopicsRequestData, ErrorCode,
    IncrementalAlterConfigsRequestData,
};
use kacrab_protocol::{KafkaString, KafkaUuid};

use super::fields::text;
use crate::kafka::{Cause, Error, Link, Request};
use crate::model::{TopicChange, TopicId, TopicSpec};

/// How long the controller may work on a request.
const CONTROLLER_TIMEOUT_MS: i32 = 25_000;
const TOPIC_RESOURCE: i8 = 2;
const SET: i8 = 0;
/// As a number of partitions or replicas, it leaves the choice to the broker.
const DEFAULT: i16 = -1;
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
    /// The broker's error message.
    detail: Option<String>,
    sent: bool,
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        Self { error, detail: None, sent: false }
    }
}

impl Rejection {
    /// The request was sent, and nothing that came back rules out that it took effect.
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

/// A deletion goes by `id` where the broker supports it, so that a newer topic of the same name is never deleted instead.
pub async fn change_topic(
    link: &mut Link,
    topic: &str,
    id: Option<TopicId>,
    change: &TopicChange,
    mode: Mode,
) -> Result<(), Rejection> {
    let validate_only = mode == Mode::Validate;
    link.begin_step();
    match change {
        TopicChange::Create(TopicSpec { partitions, replicas, settings }) => {
            require_validation(link).await?;
            let configs = settings.iter().map(|(key, value)| {
                CreatableTopicConfig::default().with_name(text(key)).with_value(Some(text(value)))
            });
            let topic = CreatableTopic::default()
                .with_name(text(topic))
                .with_num_partitions(partitions.map_or(DEFAULT.into(), |count| count.try_into().unwrap_or(0)))
                .with_replication_factor(replicas.map_or(DEFAULT, |count| count.try_into().unwrap_or(0)))
                .with_configs(configs.collect());
            let request = CreateTopicsRequestData::default()
                .with_topics(vec![topic])
                .with_timeout_ms(CONTROLLER_TIMEOUT_MS)
                .with_validate_only(validate_only);
            let result = send(link, &request, 2..=7).await?.topics.pop();
            outcome(link, ApiKey::CreateTopics, result.map(|topic| (topic.error_code, topic.error_message)))
        }
        TopicChange::Configure(settings) => {
            let set = AlterableConfig::default().with_config_operation(SET);
            let configs = settings
                .iter()
                .map(|(key, value)| set.clone().with_name(text(key)).with_value(Some(text(value))));
            let resource = AlterConfigsResource::default()
                .with_resource_type(TOPIC_RESOURCE)
                .with_resource_name(text(topic))
                .with_configs(configs.collect());
            let request = IncrementalAlterConfigsRequestData::default()
                .with_resources(vec![resource])
                .with_validate_only(validate_only);
            let result = send(link, &request, 0..=1).await?.responses.pop();
            let result = result.map(|topic| (topic.error_code, topic.error_message));
            outcome(link, ApiKey::IncrementalAlterConfigs, result)
        }
        &TopicChange::AddPartitions(count) => {
            require_validation(link).await?;
            let topic = CreatePartitionsTopic::default()
                .with_name(text(topic))
                .with_count(count.try_into().unwrap_or(0))
                .with_assignments(None);
            let request = CreatePartitionsRequestData::default()
                .with_topics(vec![topic])
                .with_timeout_ms(CONTROLLER_TIMEOUT_MS)
                .with_validate_only(validate_only);
            let result = send(link, &request, 0..=3).await?.results.pop();
            let result = result.map(|topic| (topic.error_code, topic.error_message));
            outcome(link, ApiKey::CreatePartitions, result)
        }
        // Kafka cannot validate a deletion.
        TopicChange::Delete if validate_only => Ok(()),
        TopicChange::Delete => {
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
            let result = send(link, &request, version..=version).await?.responses.pop();
            outcome(link, ApiKey::DeleteTopics, result.map(|topic| (topic.error_code, topic.error_message)))
        }
    }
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

async fn send<R: Request>(
    link: &mut Link,
    request: &R,
    versions: RangeInclusive<i16>,
) -> Result<R::Response, Rejection> {
    let version = link.version(R::API, versions).await?;
    link.call_once(request, version).await.map_err(|error| Rejection { error, detail: None, sent: true })
}

/// `result` is the topic's error code and error message, if the reply mentions the topic.
fn outcome(link: &Link, api: ApiKey, result: Option<(i16, Option<KafkaString>)>) -> Result<(), Rejection> {
    let (cause, detail) = match result {
        Some((0, _)) => return Ok(()),
        Some((code, detail)) => (Cause::Refused(code.into()), detail),
        None => (Cause::Malformed("the reply leaves the topic out".into()), None),
    };
    let detail = detail.filter(|detail| !detail.is_empty());
    let detail = detail.map(|detail| detail.as_str().chars().take(LONGEST_DETAIL).collect());
    Err(Rejection { error: link.error(api, cause), detail, sent: true })
}
