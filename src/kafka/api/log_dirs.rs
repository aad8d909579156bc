//! DescribeLogDirs: a broker's volumes, and the size of each replica on them.

use kacrab_protocol::generated::describe_log_dirs_request::DescribableLogDirTopic;
use kacrab_protocol::generated::describe_log_dirs_response::{DescribeLogDirsResult, DescribeLogDirsTopic};
use kacrab_protocol::generated::{ApiKey, DescribeLogDirsRequestData, ErrorCode};

use super::fields::{check, known, name, text};
use crate::kafka::{Cause, Error, Link};
use crate::model::{LogDirReading, ReplicaSize, SizesWanted, TopicPartitions, TopicReplicas, Volume};

const API: ApiKey = ApiKey::DescribeLogDirs;

impl Link {
    pub async fn log_dirs(&mut self, sizes: &SizesWanted) -> Result<Vec<LogDirReading>, Error> {
        let describable = |TopicPartitions { topic, partitions }: &TopicPartitions| {
            DescribableLogDirTopic::default().with_topic(text(topic)).with_partitions(partitions.clone())
        };
        let (topics, with_sizes) = match sizes {
            SizesWanted::None => (Some(Vec::new()), false),
            SizesWanted::All => (None, true),
            SizesWanted::Only(replicas) => (Some(replicas.iter().map(describable).collect()), true),
        };
        self.begin_step();
        // Version 5 adds only whether a directory is cordoned.
        let version = self.version(API, 1..=4).await?;
        let request = DescribeLogDirsRequestData::default().with_topics(topics);
        let reply = self.call(&request, version).await?;
        check(self, API, reply.error_code)?;

        // Before version 3 there is no error code, and a refusal is an empty list.
        let denial = ErrorCode::ClusterAuthorizationFailed;
        if (reply.results.is_empty() && version < 3)
            || reply.results.iter().any(|dir| dir.error_code == denial.code())
            || (with_sizes && is_redpandas_refusal(&reply.results))
        {
            return Err(self.error(API, Cause::Refused(denial)));
        }
        let local = reply.results.iter().filter(|dir| !is_remote(dir));
        let dirs: Vec<_> = local.map(|dir| reading(dir, with_sizes)).collect();
        if dirs.is_empty() {
            return Err(self.error(API, Cause::Unsupported("the broker lists no local directory".into())));
        }
        Ok(dirs)
    }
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

/// Brokers report 0 for a volume that the JDK cannot measure, and `i64::MAX` for an elastic one.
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
