//! Questions to the cluster about one topic. They bypass the poller, so the config's filters hide nothing.

use std::collections::BTreeMap;
use std::slice;

use crate::advise::plan::cut::{Dir, Log};
use crate::advise::units::name;
use crate::cli::Failure;
use crate::cli::session::{Session, unreachable};
use crate::kafka::{Admin, Error, Lane, Link, api};
use crate::model::{
    BrokerId, Found, ListedGroup, LogDirReading, Metadata, OffsetKind, PartitionRef, Reason, Search,
    SearchRequest, Timestamp, TopicConfig, TopicMetadata, TopicOffsets, TopicPartitions,
};

pub(super) struct Survey {
    pub cluster: Admin,
    pub metadata: Metadata,
}

#[derive(Default)]
pub(super) struct Disks {
    pub dirs: Vec<Dir>,
    /// Why some are missing.
    pub unread: Vec<String>,
    /// The login lacks Describe on the cluster.
    pub denied: Option<Error>,
    /// A broker answered, which shows that the login has that right.
    pub granted: bool,
}

impl Survey {
    pub(super) fn begin(session: &Session) -> Result<Self, Failure> {
        Self::over(session, session.cluster()?)
    }

    pub(super) fn over(session: &Session, mut cluster: Admin) -> Result<Self, Failure> {
        let metadata = session.block_on(cluster.metadata()).map_err(unreachable)?;
        Ok(Self { cluster, metadata })
    }

    pub(super) fn topic(&self, topic: &str) -> Result<TopicMetadata, Failure> {
        let found = self.metadata.topics.iter().find(|own| *own.name == *topic && !own.partitions.is_empty());
        found.cloned().ok_or_else(|| {
            Failure::Problem(format!("no topic named {}, or no right to describe it", name(topic)))
        })
    }

    pub(super) async fn ask<T>(
        &mut self,
        broker: BrokerId,
        question: impl AsyncFn(&mut Link) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut answer = None;
        let ask = async |link: &mut Link, (): &()| question(link).await;
        self.cluster.scatter(Lane::Lag, [(broker, ())], ask, |_, (), outcome| answer = Some(outcome)).await;
        answer.expect("every job is taken once")
    }

    /// `None` if no broker says anything of it.
    pub(super) async fn try_config(&mut self, topic: &TopicMetadata) -> Result<Option<TopicConfig>, Error> {
        let Some(broker) = self.cluster.any_broker() else { return Ok(None) };
        let names = slice::from_ref(&topic.name);
        let answer = self.ask(broker, async |link| api::topic_configs(link, names).await).await?;
        Ok(granted(answer)?.pop().map(|(_, config)| config))
    }

    pub(super) async fn config(&mut self, topic: &TopicMetadata) -> Result<TopicConfig, Failure> {
        let why = match self.try_config(topic).await {
            Ok(Some(config)) => return Ok(config),
            Ok(None) => "no broker gave them".into(),
            Err(error) => error.to_string(),
        };
        Err(Failure::Problem(format!(
            "cannot read the settings of {}, which takes DescribeConfigs on it: {why}",
            topic.name
        )))
    }

    /// Every group with its coordinator, and why some may be missing.
    pub(super) async fn groups(&mut self) -> (Vec<(BrokerId, ListedGroup)>, Vec<String>) {
        let (mut groups, mut failures) = (Vec::new(), Vec::new());
        let everyone = Vec::from_iter(self.cluster.brokers().map(|broker| (broker, ())));
        let take = |broker, (), outcome: Result<Vec<ListedGroup>, Error>| match outcome {
            Ok(listed) => groups.extend(listed.into_iter().map(|group| (broker, group))),
            Err(error) => failures.push(format!("the groups of broker {broker} cannot be listed: {error}")),
        };
        self.cluster.scatter(Lane::Lag, everyone, async |link, ()| api::list_groups(link).await, take).await;
        (groups, failures)
    }

    /// The ends of every partition, with its size if `disks` has the leader's.
    pub(super) async fn logs(&mut self, topic: &TopicMetadata, disks: &Disks) -> BTreeMap<i32, Option<Log>> {
        let (starts, _) = self.offsets(topic, OffsetKind::Start).await;
        let (ends, _) = self.offsets(topic, OffsetKind::End).await;
        let mut sizes = BTreeMap::<i32, BTreeMap<BrokerId, u64>>::new();
        for dir in &disks.dirs {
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
        topic.partitions.iter().map(|own| (own.index, log(own.index, own.leader))).collect()
    }

    /// Those that could be read, and why one of the others could not.
    pub(super) async fn offsets(
        &mut self,
        topic: &TopicMetadata,
        kind: OffsetKind,
    ) -> (BTreeMap<i32, i64>, Option<Error>) {
        let (mut offsets, mut failure) = (BTreeMap::new(), None);
        let ask = async |link: &mut Link, led: &Vec<PartitionRef>| api::list_offsets(link, kind, led).await;
        let take = |_, _, outcome: Result<crate::kafka::Partial<TopicOffsets>, Error>| match outcome {
            Ok(answer) => {
                offsets.extend(answer.items.into_iter().flat_map(|topic| topic.partitions));
                answer.refusals.into_iter().for_each(|refusal| failure = Some(refusal.error));
            }
            Err(error) => failure = Some(error),
        };
        self.cluster.scatter(Lane::Lag, by_leader(topic), ask, take).await;
        (offsets, failure)
    }

    /// For each partition that has a leader, its first record stamped `time` or later.
    pub(super) async fn search(&mut self, topic: &TopicMetadata, time: Timestamp) -> BTreeMap<i32, Found> {
        let requests = by_leader(topic).into_iter().map(|(broker, led)| {
            let partitions = led.into_iter().map(|partition| Search { partition, time }).collect();
            (broker, SearchRequest { broker, partitions })
        });
        let mut found = BTreeMap::new();
        let ask =
            async |link: &mut Link, request: &SearchRequest| api::search(link, &request.partitions).await;
        let take = |_, request: SearchRequest, outcome: Result<crate::kafka::Partial<Found>, Error>| {
            let asked = request.partitions.iter().map(|search| search.partition.partition);
            found.extend(asked.zip(outcome.map(|answer| answer.items).unwrap_or_default()));
        };
        self.cluster.scatter(Lane::Lag, requests, ask, take).await;
        found
    }

    /// The directories that hold a replica of the topic.
    pub(super) async fn disks(&mut self, topic: &TopicMetadata) -> Disks {
        let mut hosted = BTreeMap::<BrokerId, Vec<i32>>::new();
        for partition in &topic.partitions {
            partition.replicas.iter().for_each(|id| hosted.entry(*id).or_default().push(partition.index));
        }
        let ask = async |link: &mut Link, partitions: &Vec<i32>| {
            let replicas = TopicPartitions { topic: topic.name.clone(), partitions: partitions.clone() };
            api::log_dirs_of(link, vec![replicas]).await
        };
        let mut disks = Disks::default();
        let take = |broker, _, outcome: Result<Vec<LogDirReading>, Error>| match outcome {
            Ok(dirs) => {
                disks.granted = true;
                for LogDirReading { path, online, volume, topics } in dirs {
                    let own = topics.into_iter().flatten().filter(|own| own.topic == topic.name);
                    let replicas = Vec::from_iter(own.flat_map(|own| own.replicas));
                    if !online {
                        disks.unread.push(format!("{} on broker {broker} is offline", name(&path)));
                    } else if !replicas.is_empty() {
                        disks.dirs.push(Dir { broker, path, volume, replicas });
                    }
                }
            }
            Err(error) => {
                disks.unread.push(format!("cannot read the disks of broker {broker}: {error}"));
                if error.reason() == Reason::Unauthorized {
                    disks.denied = Some(error);
                }
            }
        };
        self.cluster.scatter(Lane::Reads, hosted, ask, take).await;
        disks.dirs.sort_by(|a, b| (a.broker, &a.path).cmp(&(b.broker, &b.path)));
        disks.unread.sort();
        disks
    }
}

/// The items of a reply in which nothing was refused.
pub(super) fn granted<T>(answer: crate::kafka::Partial<T>) -> Result<Vec<T>, Error> {
    answer.refusals.into_iter().next().map_or(Ok(answer.items), |refusal| Err(refusal.error))
}

/// The partitions that have a leader.
pub(super) fn led(topic: &TopicMetadata) -> impl Iterator<Item = PartitionRef> {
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

fn by_leader(topic: &TopicMetadata) -> BTreeMap<BrokerId, Vec<PartitionRef>> {
    let mut by_leader = BTreeMap::<_, Vec<_>>::new();
    led(topic).for_each(|partition| by_leader.entry(partition.leader).or_default().push(partition));
    by_leader
}
