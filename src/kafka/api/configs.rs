//! DescribeConfigs: the few settings that the daemon follows, or all of a topic's for a command.

use std::time::Duration;

use kacrab_protocol::KafkaString;
use kacrab_protocol::generated::describe_configs_request::DescribeConfigsResource;
use kacrab_protocol::generated::describe_configs_response::DescribeConfigsResourceResult;
use kacrab_protocol::generated::{ApiKey, DescribeConfigsRequestData, DescribeConfigsResponseData};

use super::fields::{check, name, text};
use crate::kafka::{Error, Link, Partial};
use crate::model::{
    BrokerId, Codec, LocalRetention, Name, SettingSource, TopicCompression, TopicConfig, TopicSetting,
    TopicSettings,
};

/// For DescribeConfigs and Metadata.
pub const TOPICS_PER_REQUEST: usize = 500;

const API: ApiKey = ApiKey::DescribeConfigs;
const TOPIC_RESOURCE: i8 = 2;
const BROKER_RESOURCE: i8 = 4;
/// A `local.retention.*` of this value follows `retention.*`.
const INHERIT: i64 = -2;

/// Kafka 3.7 added this version of Fetch, and began to cap `min.insync.replicas` at a partition's number of
/// replicas (KAFKA-15583). Brokers do not send their release, so this version is taken as the sign of it.
const FETCH_VERSION_OF_3_7: i16 = 16;

/// About half of what a broker would send unasked. It ignores the keys that it does not know.
const KEYS: [&str; 20] = [
    "cleanup.policy",
    "compression.type",
    "local.retention.bytes",
    "local.retention.ms",
    "max.message.bytes",
    "message.timestamp.type",
    "min.cleanable.dirty.ratio",
    "min.compaction.lag.ms",
    "min.insync.replicas",
    "redpanda.remote.write",
    "redpanda.storage.mode",
    "remote.log.copy.disable",
    "remote.storage.enable",
    "retention.bytes",
    "retention.local.target.bytes",
    "retention.local.target.ms",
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
    let keys = keys.map(|keys| keys.iter().copied().map(KafkaString::from_static).collect());
    let resource =
        DescribeConfigsResource::default().with_resource_type(TOPIC_RESOURCE).with_configuration_keys(keys);
    let resources = topics.iter().map(|topic| resource.clone().with_resource_name(text(topic)));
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
                let settings = topic.configs.iter().map(|entry| (entry.name.to_string(), setting(entry)));
                answer.items.push((name(&topic.resource_name), settings.collect()));
            }
        }
    }
    Ok(answer)
}

fn setting(entry: &DescribeConfigsResourceResult) -> TopicSetting {
    let value = entry.value.as_ref().filter(|_| !entry.is_sensitive).map(ToString::to_string);
    // The codes are those of KIP-226.
    let source = match entry.config_source {
        1 => SettingSource::Topic,
        2..=4 => SettingSource::Broker,
        _ => SettingSource::Default,
    };
    TopicSetting { value, source }
}

impl Link {
    /// How long `broker`, to which this link must lead, keeps a stopped group's offsets. `None` if it does not say.
    pub async fn offsets_retention(&mut self, broker: BrokerId) -> Result<Option<Duration>, Error> {
        const KEY: &str = "offsets.retention.minutes";
        self.begin_step();
        let version = self.version(API, 1..=4).await?;
        let resource = DescribeConfigsResource::default()
            .with_resource_type(BROKER_RESOURCE)
            .with_resource_name(text(&broker.to_string()))
            .with_configuration_keys(Some(vec![KafkaString::from_static(KEY)]));
        let reply =
            self.call(&DescribeConfigsRequestData::default().with_resources(vec![resource]), version).await?;
        let Some(result) = reply.results.first() else { return Ok(None) };
        check(self, API, result.error_code)?;
        let entry = result.configs.iter().find(|entry| entry.name.as_str() == KEY);
        let minutes = entry.and_then(|entry| entry.value.as_ref()?.as_str().trim().parse::<u32>().ok());
        Ok(minutes.filter(|&minutes| minutes > 0).map(|minutes| Duration::from_secs(60) * minutes))
    }

    /// Asks about the topics in batches, and stops at the first batch that fails. That is an `Err` only if it is the
    /// very first. A later error is returned beside what was read before it.
    pub async fn topic_configs(
        &mut self,
        topics: &[Name],
    ) -> Result<(Partial<(Name, TopicConfig)>, Option<Error>), Error> {
        let mut configs = Partial::with_capacity(topics.len());
        for (index, topics) in topics.chunks(TOPICS_PER_REQUEST).enumerate() {
            self.begin_step();
            match topic_configs(self, topics).await {
                Ok(reply) => configs.append(reply),
                Err(error) if index == 0 => return Err(error),
                Err(error) => return Ok((configs, Some(error))),
            }
        }
        Ok((configs, None))
    }
}

pub async fn topic_configs(link: &mut Link, topics: &[Name]) -> Result<Partial<(Name, TopicConfig)>, Error> {
    let reply = describe(link, topics, Some(&KEYS)).await?;
    let fetch_version = link.version(ApiKey::Fetch, 0..=FETCH_VERSION_OF_3_7).await;
    let min_in_sync_uncapped = fetch_version.is_ok_and(|newest| newest < FETCH_VERSION_OF_3_7);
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
    let tiered_by_redpanda = is("redpanda.storage.mode", "tiered") == Some(true)
        || (is_on("redpanda.remote.write") && is("redpanda.storage.mode", "local") != Some(true));
    let local = |kafkas, redpandas, overall| {
        if tiered_by_redpanda {
            limit(redpandas).into_iter().chain(limit(overall)).min()
        } else if is_on("remote.log.copy.disable") {
            // With uploads stopped, the disk is governed like that of an ordinary topic (KIP-950).
            limit(overall).filter(|_| policy("delete"))
        } else if number(kafkas).is_none_or(|local| local == INHERIT) {
            limit(overall)
        } else {
            limit(kafkas)
        }
    };
    TopicConfig {
        // Remote segments expire even under the empty policy that Kafka allows from 4.2.
        deletes: policy("delete") || (is_on("remote.storage.enable") && !policy("compact")),
        compacts: policy("compact"),
        retention: limit("retention.ms").map(Duration::from_millis),
        retention_bytes: limit("retention.bytes"),
        segment_bytes: limit("segment.bytes"),
        segment_time: limit("segment.ms").map(Duration::from_millis),
        tiered: (is_on("remote.storage.enable") || tiered_by_redpanda).then(|| LocalRetention {
            retention: local("local.retention.ms", "retention.local.target.ms", "retention.ms")
                .map(Duration::from_millis),
            retention_bytes: local(
                "local.retention.bytes",
                "retention.local.target.bytes",
                "retention.bytes",
            ),
        }),
        local_retention_is_target: tiered_by_redpanda,
        min_dirty_ratio: value("min.cleanable.dirty.ratio")
            .and_then(|ratio| ratio.trim().parse().ok())
            .filter(|ratio| (0.0..=1.0).contains(ratio)),
        min_compaction_lag: limit("min.compaction.lag.ms").map(Duration::from_millis),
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
        config(|key| entries.iter().find(|(name, _)| *name == key).map(|(_, value)| *value))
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

    #[test]
    fn an_empty_policy_keeps_local_retention_only_while_segments_are_uploaded() {
        let mut entries =
            vec![("cleanup.policy", ""), ("retention.ms", "9000"), ("local.retention.ms", "1000")];
        assert_eq!(parse(&entries).disk_retention().retention, None);
        entries.push(("remote.storage.enable", "true"));
        assert_eq!(parse(&entries).disk_retention().retention, Some(Duration::from_secs(1)));
        entries.push(("remote.log.copy.disable", "true"));
        assert_eq!(parse(&entries).disk_retention().retention, None);
    }

    #[test]
    fn redpandas_local_targets_count_only_on_a_topic_that_is_uploaded() {
        let on_disk = |more: &[(&str, &str)]| {
            let limits = [
                ("retention.ms", "9000"),
                ("retention.bytes", "500"),
                ("retention.local.target.ms", "1000"),
                ("retention.local.target.bytes", "-1"),
            ];
            let LocalRetention { retention, retention_bytes } =
                parse(&[more, &limits].concat()).disk_retention();
            (retention.map(|retention| retention.as_secs()), retention_bytes)
        };
        let uploads = ("redpanda.remote.write", "true");
        assert_eq!(on_disk(&[uploads]), (Some(1), Some(500)));
        assert_eq!(on_disk(&[("redpanda.storage.mode", "tiered")]), (Some(1), Some(500)));
        assert_eq!(on_disk(&[uploads, ("retention.local.target.ms", "20000")]), (Some(9), Some(500)));
        assert_eq!(on_disk(&[("redpanda.remote.write", "false")]), (Some(9), Some(500)));
        assert_eq!(on_disk(&[uploads, ("redpanda.storage.mode", "local")]), (Some(9), Some(500)));
        assert_eq!(on_disk(&[uploads, ("cleanup.policy", "compact")]), (None, None));
    }

    #[test]
    fn a_dirty_ratio_that_cannot_be_true_is_unknown() {
        let ratio = |text| parse(&[("min.cleanable.dirty.ratio", text)]).min_dirty_ratio;
        assert_eq!(["0.9", "1.5", "-1", "NaN"].map(ratio), [Some(0.9), None, None, None]);
    }
}
