//! Questions about topics. They bypass the poller, so the config's filters hide nothing.

use std::collections::BTreeMap;

use super::{Cluster, Error};
use crate::advise::plan::cut::{Dir, Log};
use crate::advise::units::{name, plural};
use crate::kafka::{self, Admin, MetadataOptions, Partial};
use crate::model::{
    BrokerId, Found, LogDirReading, Metadata, Name, OffsetKind, PartitionRef, Reason, Timestamp, TopicConfig,
    TopicMetadata, TopicOffsets, TopicPartitions, TopicSettings,
};

/// An admin client, with the metadata that it read at the start.
pub struct Survey {
    pub(super) admin: Admin,
    pub metadata: Metadata,
}

/// The log directories that hold a replica of one topic.
#[derive(Default)]
pub(super) struct TopicDirs {
    pub dirs: Vec<Dir>,
    /// Why some are missing.
    pub unread: Vec<String>,
    /// The principal lacks Describe on the cluster.
    pub denied: Option<kafka::Error>,
    /// A broker answered, which shows that the principal has that ACL.
    pub granted: bool,
}

impl Survey {
    pub async fn begin(cluster: &Cluster) -> Result<Self, Error> {
        Self::with_options(cluster, MetadataOptions::default()).await
    }

    pub(super) async fn with_options(cluster: &Cluster, options: MetadataOptions) -> Result<Self, Error> {
        let mut admin = cluster.admin(options)?;
        let metadata =
            admin.metadata().await.map_err(|why| Error::unreachable(why, &cluster.config.model.access))?;
        Ok(Self { admin, metadata })
    }

    pub fn topic(&self, wanted: &str) -> Result<TopicMetadata, Error> {
        let mut topics = self.metadata.topics.iter();
        let found = topics.find(|topic| *topic.name == *wanted && !topic.partitions.is_empty());
        found.cloned().ok_or_else(|| {
            Error::Failed(format!("no topic named {}, or no right to describe it", name(wanted)))
        })
    }

    pub async fn config(&mut self, topic: &TopicMetadata) -> Result<TopicConfig, Error> {
        let why = match self.admin.topic_config(&topic.name).await {
            Ok(Some(config)) => return Ok(config),
            Ok(None) => "no broker gave them".into(),
            Err(error) => error.to_string(),
        };
        Err(Error::Failed(format!(
            "cannot read the settings of {}, which takes DescribeConfigs on it: {why}",
            topic.name
        )))
    }

    /// Every setting of the topics that could be read, and why the others could not.
    pub async fn settings(
        &self,
        topics: &[Name],
    ) -> Result<(BTreeMap<Name, TopicSettings>, Option<Error>), Error> {
        let Partial { items, refusals, .. } = self.admin.topic_settings(topics).await?;
        let refused = refusals.split_first().map(|(first, others)| {
            let others = match others.len() {
                0 => String::new(),
                more => format!(" and {}", plural(more as u64, "other")),
            };
            let why = match first.error.missing_acl() {
                Some(acl) => {
                    format!("the {} right is missing; grant it on the {}", acl.operation, acl.resource)
                }
                None => first.error.to_string(),
            };
            Error::Failed(format!("cannot read the settings of {}{others}: {why}", first.name))
        });
        Ok((items.into_iter().collect(), refused))
    }

    /// The mean size of a record on disk, over the partitions whose size is known. It is wrong for a tiered topic,
    /// whose offsets span more than its disk holds.
    pub async fn stored_record_bytes(&mut self, topic: &TopicMetadata) -> Option<f64> {
        let dirs = self.dirs(topic).await;
        let (mut bytes, mut records) = (0.0, 0.0);
        for log in self.logs(topic, &dirs).await.values().flatten() {
            if let Some(size) = log.size_bytes {
                bytes += size as f64;
                records += log.records_from(log.start) as f64;
            }
        }
        (bytes > 0.0 && records > 0.0).then(|| bytes / records)
    }

    /// The start and end of every partition, or `None` if they cannot be read. Where `dirs` has the leader's replica,
    /// the size is that of the largest replica.
    pub(super) async fn logs(
        &mut self,
        topic: &TopicMetadata,
        dirs: &TopicDirs,
    ) -> BTreeMap<i32, Option<Log>> {
        let (starts, _) = self.offsets(topic, OffsetKind::Start).await;
        let (ends, _) = self.offsets(topic, OffsetKind::End).await;
        let mut sizes = BTreeMap::<i32, BTreeMap<BrokerId, u64>>::new();
        for dir in &dirs.dirs {
            for replica in dir.replicas.iter().filter(|replica| !replica.future) {
                sizes.entry(replica.partition).or_default().insert(dir.broker, replica.bytes);
            }
        }
        let log = |index: i32, leader: Option<BrokerId>| {
            let (start, end, leader) = (*starts.get(&index)?, *ends.get(&index)?, leader?);
            let sizes = sizes.get(&index).filter(|sizes| sizes.contains_key(&leader));
            let size_bytes = sizes.and_then(|sizes| sizes.values().copied().max());
            (start <= end).then(|| Log { start, end, size_bytes, ..Log::default() })
        };
        let partitions = topic.partitions.iter();
        partitions.map(|partition| (partition.index, log(partition.index, partition.leader))).collect()
    }

    /// The offsets that could be read, by partition, and why one of the others could not.
    pub(super) async fn offsets(
        &mut self,
        topic: &TopicMetadata,
        kind: OffsetKind,
    ) -> (BTreeMap<i32, i64>, Option<kafka::Error>) {
        let mut all = Partial::<TopicOffsets>::default();
        self.admin.list_offsets(kind, led_partitions(topic).collect(), |reply, _| all.append(reply)).await;
        let error = all.errors().next().cloned();
        (all.items.into_iter().flat_map(|topic| topic.partitions).collect(), error)
    }

    /// Each partition's first record with a timestamp of `time` or later.
    pub(super) async fn search(&mut self, topic: &TopicMetadata, time: Timestamp) -> BTreeMap<i32, Found> {
        self.admin.search(led_partitions(topic), time).await
    }

    pub(super) async fn dirs(&mut self, topic: &TopicMetadata) -> TopicDirs {
        let mut hosted = BTreeMap::<BrokerId, Vec<i32>>::new();
        for partition in &topic.partitions {
            partition.replicas.iter().for_each(|id| hosted.entry(*id).or_default().push(partition.index));
        }
        // If all of them are down, the reply of a broker without a replica still shows the ACL.
        if !hosted.keys().any(|id| self.admin.is_answering(*id))
            && let Some(broker) = self.admin.any_broker()
        {
            hosted.entry(broker).or_default();
        }
        let replicas =
            |(broker, partitions)| (broker, TopicPartitions { topic: topic.name.clone(), partitions });

        let mut found = TopicDirs::default();
        for (broker, result) in self.admin.log_dirs_of(hosted.into_iter().map(replicas)).await {
            found.granted |= result.is_ok();
            let dirs = result.unwrap_or_else(|error| {
                found.unread.push(format!("cannot read the disks of broker {broker}: {error}"));
                if error.reason() == Reason::Unauthorized {
                    found.denied = Some(error);
                }
                Vec::new()
            });
            for LogDirReading { path, online, volume, topics } in dirs {
                let stored = topics.into_iter().flatten().filter(|stored| stored.topic == topic.name);
                let replicas = Vec::from_iter(stored.flat_map(|stored| stored.replicas));
                if !online {
                    found.unread.push(format!("{} on broker {broker} is offline", name(&path)));
                } else if !replicas.is_empty() {
                    found.dirs.push(Dir { broker, path, volume, replicas });
                }
            }
        }
        found.dirs.sort_by(|a, b| (a.broker, &a.path).cmp(&(b.broker, &b.path)));
        found.unread.sort();
        found
    }
}

/// The partitions that have a leader.
pub(super) fn led_partitions(topic: &TopicMetadata) -> impl Iterator<Item = PartitionRef> {
    topic.partitions.iter().filter_map(|partition| {
        Some(PartitionRef {
            topic: topic.name.clone(),
            topic_id: topic.id,
            partition: partition.index,
            leader: partition.leader?,
            leader_epoch: partition.leader_epoch,
        })
    })
}
