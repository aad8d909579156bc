//! Questions that only `doctor` asks: what a broker can do, and what it lets this login do.
//!
//! None of them creates anything, or returns a record.

use std::time::Duration;

use kacrab_protocol::generated::{ApiKey, MetadataRequestData};
use rdkafka::consumer::Consumer;

use super::{Cause, Connection, Connector, Error, Link, api, application};
use crate::config::Address;
use crate::model::{Fetch, FetchRequest, GroupKind, Isolation, Name, OffsetKind, PartitionRef, Right};

/// Something that a broker can be too old for, or a hosted service can leave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capability {
    Offsets,
    Fetch,
    Configs,
    Sizes,
    Reassignments,
    ConsumerGroups,
    ShareLag,
    StreamsGroups,
}

/// The oldest version of each API that will do.
const NEEDS: [(Capability, ApiKey, i16); 11] = [
    (Capability::Offsets, ApiKey::ListGroups, 0),
    (Capability::Offsets, ApiKey::DescribeGroups, 0),
    (Capability::Offsets, ApiKey::OffsetFetch, 2),
    (Capability::Offsets, ApiKey::ListOffsets, 1),
    (Capability::Fetch, ApiKey::Fetch, 4),
    (Capability::Configs, ApiKey::DescribeConfigs, 1),
    (Capability::Sizes, ApiKey::DescribeLogDirs, 1),
    (Capability::Reassignments, ApiKey::ListPartitionReassignments, 0),
    (Capability::ConsumerGroups, ApiKey::ConsumerGroupDescribe, 0),
    (Capability::ShareLag, ApiKey::DescribeShareGroupOffsets, 1),
    (Capability::StreamsGroups, ApiKey::StreamsGroupDescribe, 0),
];

/// A listener that wants a login, or a client certificate, may only object at the first real request.
pub async fn greet(connection: &mut Connection) -> Result<(), Error> {
    let version = connection.version(ApiKey::Metadata, 1..=12)?;
    connection
        .call(
            &MetadataRequestData::default()
                .with_topics(Some(Vec::new()))
                .with_allow_auto_topic_creation(version < 4),
            version,
        )
        .await
        .map(drop)
}

/// What a broker cannot do, and why. Fails if the broker does not answer.
pub async fn missing_capabilities(link: &mut Link) -> Result<Vec<(Capability, Error)>, Error> {
    api::ping(link).await?;
    let mut lacking = Vec::new();
    for (capability, api, oldest) in NEEDS {
        lacking.extend(link.version(api, oldest..=i16::MAX).await.err().map(|error| (capability, error)));
    }
    Ok(lacking)
}

/// The groups or topics among `names` on which `right` is refused.
///
/// A broker checks rights before it checks that a thing exists or is its own, so any broker can be asked,
/// and a made-up name shows whether the right covers every name.
pub async fn refused(link: &mut Link, right: Right, names: &[Name]) -> Result<Vec<Name>, Error> {
    let first_partition = |topic: &Name| PartitionRef {
        topic: topic.clone(),
        topic_id: None,
        partition: 0,
        leader: 0,
        leader_epoch: None,
    };
    let partitions = Vec::from_iter(names.iter().map(first_partition));
    let refusals = match right {
        Right::DESCRIBE_GROUP => api::describe_groups(link, GroupKind::Classic, names).await?.refusals,
        Right::DESCRIBE_TOPIC_CONFIGS => api::topic_configs(link, names).await?.refusals,
        Right::READ_TOPIC => {
            let past_the_end =
                |partition| Fetch { partition, offset: i64::MAX, max_bytes: 1, wanted: Vec::new() };
            let partitions = partitions.into_iter().map(past_the_end).collect();
            let request =
                FetchRequest { broker: 0, isolation: Isolation::Uncommitted, max_bytes: 1, partitions };
            api::fetch(link, &request).await?.refusals
        }
        _ => api::list_offsets(link, OffsetKind::End, &partitions).await?.refusals,
    };
    let denied = refusals.into_iter().filter(|refusal| refusal.error.missing_acl().is_some());
    Ok(denied.map(|refusal| refusal.name).collect())
}

/// The start and the end of each partition, as librdkafka sees them. Blocks.
pub fn watermarks(
    connector: &Connector,
    bootstrap: &[Address],
    partitions: &[PartitionRef],
    timeout: Duration,
) -> Result<Vec<(i64, i64)>, Error> {
    // By default it would stop at an open transaction.
    let consumer = application::consumer(connector, bootstrap, &[("isolation.level", "read_uncommitted")])?;
    let ask = |at: &PartitionRef| {
        consumer.fetch_watermarks(&at.topic, at.partition, timeout).map_err(|error| {
            let what = format!("librdkafka cannot read partition {} of {}: {error}", at.partition, at.topic);
            Error::from(application::login_failure(&consumer).unwrap_or(Cause::Unreachable(what)))
        })
    };
    let watermarks = partitions.iter().map(ask).collect();
    application::check_cluster(connector, &consumer)?;
    watermarks
}
