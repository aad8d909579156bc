//! DescribeConfigs: the few topic settings that the daemon follows, or all of them for a command.

use std::time::Duration;

use kacrab_protocol::KafkaString;
use kacrab_protocol::generated::describe_configs_request::DescribeConfigsResource;
use kacrab_protocol::generated::{ApiKey, DescribeConfigsRequestData, DescribeConfigsResponseData};

use super::{Partial, TOPICS_PER_REQUEST, name, text};
use crate::kafka::{Error, Link};
use crate::model::{
    Codec, LocalRetention, Name, SettingSource, TopicCompression, TopicConfig, TopicSetting, TopicSettings,
};

const API: ApiKey = ApiKey::DescribeConfigs;
const TOPIC_RESOURCE: i8 = 2;
/// A `local.retention.*` of this value follows `retention.*`.
const INHERIT: i64 = -2;

/// Kafka 3.7 added this version of Fetch, and began to cap `min.insync.replicas` at a partition's number of
/// replicas (KAFKA-15583). Brokers do not send their release, so the one stands for the other.
const FETCH_VERSION_OF_3_7: i16 = 16;

/// Less than half of what a broker would send unasked.
const KEYS: [&str; 14] = [
    "cleanup.policy",
    "compression.type",
    "local.retention.bytes",
    "local.retention.ms",
    "max.message.bytes",
    "message.timestamp.type",
    "min.insync.replicas",
    "remote.log.copy.disable",
    "remote.storage.enable",
    "retention.bytes",
    "retention.ms",
    "segment.bytes",
    "segment.ms",
    "unclean.leader.election.enable",
];

/// Asks for `keys`, or for every setting.
async fn describe(
    link: &mut Link,
    topics: &[Name],
    keys: Option<&[&'static str]>,
) -> Result<DescribeConfigsResponseData, Error> {
    let version = link.version(API, 1..=4).await?;
    let resources = topics.iter().map(|topic| {
        DescribeConfigsResource::default()
            .with_resource_type(TOPIC_RESOURCE)
            .with_resource_name(text(topic))
            .with_configuration_keys(
                keys.map(|keys| keys.iter().copied().map(KafkaString::from_static).collect()),
            )
    });
    let request = DescribeConfigsRequestData::default().with_resources(resources.collect());
    link.call(&request, version).await
}

pub async fn topic_settings(
    link: &mut Link,
    topics: &[Name],
) -> Result<Partial<(Name, TopicSettings)>, Error> {
    let mut answer = Partial::with_capacity(topics.len());
    for topics in topics.chunks(TOPICS_PER_REQUEST) {
        link.begin_step();
        for topic in describe(link, topics, None).await?.results {
            if answer.check_item(link, API, topic.resource_name.as_str(), topic.error_code) {
                let settings = topic.configs.iter().map(|entry| {
                    let value = entry
                        .value
                        .as_ref()
                        .filter(|_| !entry.is_sensitive)
                        .map(|value| value.as_str().to_owned());
                    (
                        entry.name.as_str().to_owned(),
                        TopicSetting { value, source: source(entry.config_source) },
                    )
                });
                answer.items.push((name(&topic.resource_name), settings.collect()));
            }
        }
    }
    Ok(answer)
}

/// The codes are those of KIP-226.
fn source(code: i8) -> SettingSource {
    match code {
        1 => SettingSource::Topic,
        2..=4 => SettingSource::Broker,
        _ => SettingSource::Default,
    }
}

pub async fn topic_configs(link: &mut Link, topics: &[Name]) -> Result<Partial<(Name, TopicConfig)>, Error> {
    let reply = describe(link, topics, Some(&KEYS)).await?;
    let min_in_sync_uncapped = link
        .version(ApiKey::Fetch, 0..=FETCH_VERSION_OF_3_7)
        .await
        .is_ok_and(|newest| newest < FETCH_VERSION_OF_3_7);
    let mut answer = Partial::with_capacity(reply.results.len());
    for topic in &reply.results {
        if answer.check_item(link, API, topic.resource_name.as_str(), topic.error_code) {
            let value = |key: &str| {
                let entry = topic.configs.iter().find(|entry| entry.name.as_bytes() == key.as_bytes())?;
                Some(entry.value.as_ref()?.as_str())
            };
            let config = TopicConfig { min_in_sync_uncapped, ..config(value) };
            answer.items.push((name(&topic.resource_name), config));
        }
    }
    Ok(answer)
}

fn config<'a>(value: impl Fn(&str) -> Option<&'a str>) -> TopicConfig {
    let number = |key| value(key)?.trim().parse::<i64>().ok();
    let limit = |key| u64::try_from(number(key)?).ok();
    let is = |key, word| Some(value(key)?.trim().eq_ignore_ascii_case(word));
    let is_on = |key| is(key, "true") == Some(true);
    let policy =
        |word| value("cleanup.policy").unwrap_or("delete").split(',').any(|part| part.trim() == word);
    // With uploads stopped, the overall limits govern the disk again (KIP-950).
    let local = |key, overall| match number(key) {
        Some(own) if own != INHERIT && !is_on("remote.log.copy.disable") => limit(key),
        _ => limit(overall),
    };
    TopicConfig {
        deletes: policy("delete"),
        compacts: policy("compact"),
        retention: limit("retention.ms").map(Duration::from_millis),
        retention_bytes: limit("retention.bytes"),
        segment_bytes: limit("segment.bytes"),
        segment_time: limit("segment.ms").map(Duration::from_millis),
        tiered: is_on("remote.storage.enable").then(|| LocalRetention {
            retention: local("local.retention.ms", "retention.ms").map(Duration::from_millis),
            retention_bytes: local("local.retention.bytes", "retention.bytes"),
        }),
        min_in_sync: limit("min.insync.replicas").and_then(|count| count.try_into().ok()),
        min_in_sync_uncapped: false,
        max_batch_bytes: limit("max.message.bytes"),
        unclean_election: is("unclean.leader.election.enable", "true"),
        broker_stamps: is("message.timestamp.type", "LogAppendTime"),
        compression: value("compression.type").and_then(compression),
    }
}

fn compression(word: &str) -> Option<TopicCompression> {
    Some(TopicCompression::Forced(match word.trim() {
        "producer" => return Some(TopicCompression::Producer),
        "uncompressed" => Codec::None,
        "gzip" => Codec::Gzip,
        "snappy" => Codec::Snappy,
        "lz4" => Codec::Lz4,
        "zstd" => Codec::Zstd,
        _ => return None,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(entries: &[(&str, &str)]) -> TopicConfig {
        config(|key| entries.iter().find(|(own, _)| *own == key).map(|(_, value)| *value))
    }

    #[test]
    fn a_limit_of_minus_one_is_off() {
        let config = parse(&[("retention.ms", "-1"), ("retention.bytes", "1000")]);
        assert_eq!((config.retention, config.retention_bytes), (None, Some(1000)));
    }

    #[test]
    fn a_policy_can_be_both_or_neither() {
        let flags = |policy| {
            let config = parse(&[("cleanup.policy", policy)]);
            (config.deletes, config.compacts)
        };
        assert_eq!(
            ["compact, delete", "compact", ""].map(flags),
            [(true, true), (false, true), (false, false)]
        );
    }

    #[test]
    fn local_retention_inherits_and_lapses_when_uploads_stop() {
        let mut entries = vec![
            ("remote.storage.enable", "true"),
            ("retention.ms", "9000"),
            ("retention.bytes", "500"),
            ("local.retention.ms", "1000"),
            ("local.retention.bytes", "-2"),
        ];
        let local = |seconds| LocalRetention {
            retention: Some(Duration::from_secs(seconds)),
            retention_bytes: Some(500),
        };
        assert_eq!(parse(&entries).tiered, Some(local(1)));
        entries.push(("remote.log.copy.disable", "true"));
        assert_eq!(parse(&entries).tiered, Some(local(9)));
    }
}
