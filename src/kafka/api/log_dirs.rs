//! DescribeLogDirs: a broker's volumes, and the size of each replica on them.

use kacrab_protocol::generated::describe_log_dirs_request::DescribableLogDirTopic;
use kacrab_protocol::generated::describe_log_dirs_response::{DescribeLogDirsResult, DescribeLogDirsTopic};
use kacrab_protocol::generated::{ApiKey, DescribeLogDirsRequestData, ErrorCode};

use super::{check, known, name, text};
use crate::kafka::link::Link;
use crate::kafka::{Cause, Error};
use crate::model::{LogDirReading, ReplicaSize, TopicPartitions, TopicReplicas, Volume};

const API: ApiKey = ApiKey::DescribeLogDirs;

pub async fn log_dirs(link: &mut Link, with_sizes: bool) -> Result<Vec<LogDirReading>, Error> {
    ask(link, (!with_sizes).then(Vec::new), with_sizes).await
}

/// With the sizes of these replicas, and no others.
pub async fn log_dirs_of(
    link: &mut Link,
    replicas: Vec<TopicPartitions>,
) -> Result<Vec<LogDirReading>, Error> {
    let topics = replicas.into_iter().map(|TopicPartitions { topic, partitions }| {
        DescribableLogDirTopic::default().with_topic(text(&topic)).with_partitions(partitions)
    });
    ask(link, Some(topics.collect()), true).await
}

async fn ask(
    link: &mut Link,
    topics: Option<Vec<DescribableLogDirTopic>>,
    with_sizes: bool,
) -> Result<Vec<LogDirReading>, Error> {
    // Version 5 adds only whether a directory is cordoned.
    let version = link.version(API, 1..=4).await?;
    let request = DescribeLogDirsRequestData::default().with_topics(topics);
    let reply = link.call(&request, version).await?;
    check(link, API, reply.error_code)?;

    // Before version 3 there is no error code, and a refusal is an empty list.
    let denial = ErrorCode::ClusterAuthorizationFailed;
    if (reply.results.is_empty() && version < 3)
        || reply.results.iter().any(|dir| dir.error_code == denial.code())
        || (with_sizes && is_redpandas_refusal(&reply.results))
    {
        return Err(link.error(API, Cause::Refused(denial)));
    }
    let local = reply.results.iter().filter(|dir| !is_remote(dir));
    let dirs: Vec<_> = local.map(|dir| reading(dir, with_sizes)).collect();
    if dirs.is_empty() {
        return Err(link.error(API, Cause::Unsupported("the broker lists no local directory".into())));
    }
    Ok(dirs)
}

/// Redpanda lists its object storage as directories too.
fn is_remote(dir: &DescribeLogDirsResult) -> bool {
    dir.log_dir.as_str().starts_with("remote://")
}

/// Redpanda refuses with empty directories and no error. When it does answer, it leaves out an empty remote one.
fn is_redpandas_refusal(dirs: &[DescribeLogDirsResult]) -> bool {
    dirs.iter().any(is_remote) && dirs.iter().all(|dir| dir.topics.is_empty())
}

fn reading(dir: &DescribeLogDirsResult, with_sizes: bool) -> LogDirReading {
    let online = dir.error_code == 0;
    LogDirReading {
        path: dir.log_dir.to_string(),
        online,
        volume: volume(dir.total_bytes, dir.usable_bytes).filter(|_| online),
        topics: with_sizes.then(|| dir.topics.iter().map(replicas).collect()),
    }
}

/// The JDK gives 0 for a volume that it cannot measure, and brokers the largest number for an elastic one.
fn volume(total: i64, usable: i64) -> Option<Volume> {
    ((1..i64::MAX).contains(&total) && (0..=total).contains(&usable))
        .then(|| Volume { total_bytes: total.unsigned_abs(), usable_bytes: usable.unsigned_abs() })
}

fn replicas(topic: &DescribeLogDirsTopic) -> TopicReplicas {
    // Most topics have one replica here, for which `collect` would reserve four.
    let mut replicas = Vec::with_capacity(topic.partitions.len());
    replicas.extend(topic.partitions.iter().filter_map(|replica| {
        Some(ReplicaSize {
            partition: known(replica.partition_index)?,
            bytes: replica.partition_size.try_into().ok()?,
            future: replica.is_future_key,
        })
    }));
    TopicReplicas { topic: name(&topic.name), replicas }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_capacity_that_cannot_be_true_is_unknown() {
        for (total, usable) in [(-1, -1), (0, 0), (100, -1), (100, 101), (i64::MAX, i64::MAX)] {
            assert_eq!(volume(total, usable), None, "{usable} of {total}");
        }
        assert_eq!(volume(100, 0), Some(Volume { total_bytes: 100, usable_bytes: 0 }));
    }
}
