//! Brokers with one disk each, their topics and groups, and the clock.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use plimsoll::model::*;

use super::group::StoredGroup;
use super::log::Log;
use super::topic::{Partition, Replica, Topic};
use super::{GB, MINUTE};

/// A midnight in 2026.
pub const BEGINNING: Timestamp = Timestamp::from_millis(20_500 * 86_400_000);

#[derive(Clone, Debug)]
pub struct Cluster {
    pub now: Timestamp,
    /// Indexed by id.
    pub brokers: Vec<Broker>,
    pub topics: Vec<Topic>,
    pub groups: BTreeMap<String, StoredGroup>,
    pub coordinator: Coordinator,
    /// ListOffsets fails for offsets of this kind.
    pub failing_offsets: Option<OffsetKind>,
    /// Whether OffsetForLeaderEpoch is answered.
    pub gives_epoch_ends: bool,
    /// Kafka's `log.retention.check.interval.ms`.
    pub check_interval: Duration,
    pub file_delete_delay: Duration,
    pub random: fastrand::Rng,
    next_check: Timestamp,
}

#[derive(Clone, Debug)]
pub struct Broker {
    /// A broker that is down answers nothing, but its logs keep up, as if it caught up at once.
    pub up: bool,
    pub capacity: u64,
    pub other_bytes: u64,
    /// The share of its logs' bytes that takes room on the volume: none with object storage.
    pub stored_share: f64,
    pub log_dirs_reply: LogDirsReply,
    /// Segments that have left their logs, and when their files will go.
    pending_deletes: VecDeque<(Timestamp, u64)>,
}

/// What a broker answers to DescribeLogDirs.
#[derive(Clone, Debug)]
pub enum LogDirsReply {
    Truthful,
    /// This, less the replicas' sizes when they were not asked for.
    Scripted(Result<Vec<LogDirReading>, Reason>),
    /// No reply arrives.
    Missing,
}

/// One broker coordinates all groups.
#[derive(Clone, Debug)]
pub struct Coordinator {
    broker: BrokerId,
    pub answers: bool,
    /// It still answers ListGroups, without the groups, and refuses all else.
    pub resigned: bool,
    pub describes_groups: bool,
}

impl Coordinator {
    pub(super) fn serves_groups(&self) -> bool {
        self.answers && !self.resigned
    }
}

impl Default for Broker {
    fn default() -> Self {
        Self {
            up: true,
            capacity: 1000 * GB,
            other_bytes: 0,
            stored_share: 1.0,
            log_dirs_reply: LogDirsReply::Truthful,
            pending_deletes: VecDeque::new(),
        }
    }
}

impl Cluster {
    pub fn new(seed: u64, brokers: usize) -> Self {
        Self {
            now: BEGINNING,
            brokers: vec![Broker::default(); brokers],
            topics: Vec::new(),
            groups: BTreeMap::new(),
            coordinator: Coordinator { broker: 0, answers: true, resigned: false, describes_groups: true },
            failing_offsets: None,
            gives_epoch_ends: true,
            check_interval: MINUTE * 5,
            file_delete_delay: MINUTE,
            random: fastrand::Rng::with_seed(seed),
            next_check: Timestamp::EPOCH,
        }
    }

    /// Replaces any topic of the same name. Partition `n` is led by broker `n`, and so on round.
    pub fn create(&mut self, mut topic: Topic, partitions: usize, replication: usize) -> &mut Topic {
        topic.id = TopicId(self.random.u128(..).to_be_bytes());
        for number in 0..partitions {
            let replicas = (0..replication).map(|rank| Replica {
                broker: ((number + rank) % self.brokers.len()) as BrokerId,
                log: Log::new(if topic.in_phase { 1.0 } else { self.random.f64() }),
            });
            let replicas = replicas.collect();
            topic.partitions.push(Partition::new(replicas));
        }
        self.delete_topic(&topic.name);
        self.topics.push(topic);
        self.topics.last_mut().unwrap()
    }

    pub fn topic(&self, name: &str) -> &Topic {
        self.topics.iter().find(|topic| &*topic.name == name).unwrap()
    }

    pub fn topic_mut(&mut self, name: &str) -> &mut Topic {
        self.topics.iter_mut().find(|topic| &*topic.name == name).unwrap()
    }

    pub fn delete_topic(&mut self, name: &str) {
        self.topics.retain(|topic| &*topic.name != name);
    }

    /// Hands the groups to a new broker, which leads nothing but the offsets topic.
    pub fn move_coordinator(&mut self) {
        let broker = self.brokers.len() as BrokerId;
        self.brokers.push(Broker::default());
        self.coordinator.broker = broker;
        self.create(Topic::new("__consumer_offsets", 0), 1, 1).partitions[0].replicas[0].broker = broker;
    }

    /// Lets time pass, in steps of at most a minute.
    pub fn run(&mut self, duration: Duration) {
        let until = self.now + duration;
        while self.now < until {
            self.step(until.since(self.now).min(MINUTE).min(self.check_interval));
        }
    }

    /// Producers write, moves go on, and retention runs if it is due.
    pub fn step(&mut self, elapsed: Duration) {
        let (before, now) = (self.now, self.now + elapsed);
        self.now = now;
        for topic in &mut self.topics {
            topic.produce(before, now, &mut self.random);
            topic.partitions.iter_mut().for_each(|partition| partition.copy(elapsed));
        }
        if now >= self.next_check {
            self.next_check = now + self.check_interval;
            let gone_at = now + self.file_delete_delay;
            for topic in &mut self.topics {
                topic.clean(now, |broker, bytes| {
                    self.brokers[broker as usize]
                        .pending_deletes
                        .extend((bytes > 0).then_some((gone_at, bytes)));
                });
            }
        }
        for broker in &mut self.brokers {
            while broker.pending_deletes.pop_front_if(|(gone_at, _)| *gone_at <= now).is_some() {}
        }
    }

    pub fn used_bytes(&self, broker: BrokerId) -> u64 {
        let stored = &self.brokers[broker as usize];
        let logs =
            self.topics.iter().flat_map(|topic| &topic.partitions).filter_map(|log| log.bytes_on(broker));
        let bytes: u64 = logs.chain(stored.pending_deletes.iter().map(|(_, bytes)| *bytes)).sum();
        (bytes as f64 * stored.stored_share) as u64 + stored.other_bytes
    }

    /// Sizes every disk so that it is now `ratio` full.
    pub fn set_used_ratio(&mut self, ratio: f64) {
        for id in 0..self.brokers.len() {
            self.brokers[id].capacity = (self.used_bytes(id as BrokerId) as f64 / ratio) as u64;
        }
    }

    pub(super) fn leader<'a>(&self, partition: &'a Partition) -> Option<&'a Replica> {
        let mut eligible = partition.replicas.iter().filter(|_| !partition.leaderless);
        eligible.find(|replica| self.brokers[replica.broker as usize].up)
    }

    pub(super) fn brokers_up(&self) -> impl Iterator<Item = BrokerId> {
        (0..).zip(&self.brokers).filter(|(_, broker)| broker.up).map(|(id, _)| id)
    }

    /// While the coordinator is down, the first broker that is up stands in.
    pub(super) fn coordinator_id(&self) -> Option<BrokerId> {
        self.brokers_up().find(|&id| id == self.coordinator.broker).or_else(|| self.brokers_up().next())
    }

    pub(super) fn metadata(&self) -> Metadata {
        let partition = |(index, partition): (i32, &Partition)| {
            let holders = || partition.replicas.iter().map(|replica| replica.broker);
            PartitionMetadata {
                index,
                leader: self.leader(partition).map(|leader| leader.broker),
                leader_epoch: Some(partition.epoch_ends.len() as i32),
                replicas: holders().chain(partition.moving.map(|moving| moving.to)).collect(),
                in_sync: holders().filter(|&broker| self.brokers[broker as usize].up).collect(),
            }
        };
        let topics = self.topics.iter().map(|topic| TopicMetadata {
            name: topic.name.clone(),
            id: Some(topic.id),
            internal: topic.name.starts_with("__"),
            partitions: (0..).zip(&topic.partitions).map(partition).collect(),
        });
        let broker = |id| BrokerMetadata { id, address: format!("broker-{id}:9092"), rack: None };
        Metadata {
            cluster_id: None,
            brokers: self.brokers_up().map(broker).collect(),
            topics: topics.collect(),
        }
    }

    pub(super) fn reassignments(&self) -> Vec<Reassignment> {
        let moves = self.topics.iter().flat_map(|topic| {
            (0..).zip(&topic.partitions).filter_map(|(number, partition)| {
                let moving = partition.moving?;
                let (adding, removing) = ([moving.to][..].into(), [moving.from][..].into());
                Some(Reassignment { topic: topic.name.clone(), partition: number, adding, removing })
            })
        });
        moves.collect()
    }

    pub(super) fn log_dir(&self, broker: BrokerId, sizes: &SizesWanted) -> LogDirReading {
        let replicas = |topic: &Topic, partitions: &[i32]| {
            let size = |&partition: &i32| {
                let bytes = topic.partitions[partition as usize].bytes_on(broker)?;
                Some(ReplicaSize { partition, bytes, future: false })
            };
            TopicReplicas {
                topic: topic.name.clone(),
                replicas: partitions.iter().filter_map(size).collect(),
            }
        };
        let all = |topic: &Topic| replicas(topic, &Vec::from_iter(0..topic.partitions.len() as i32));
        let some = |asked: &TopicPartitions| replicas(self.topic(&asked.topic), &asked.partitions);
        let topics = match sizes {
            SizesWanted::None => None,
            SizesWanted::All => Some(self.topics.iter().map(all).collect()),
            SizesWanted::Only(asked) => Some(asked.iter().map(some).collect()),
        };
        let total_bytes = self.brokers[broker as usize].capacity;
        let volume =
            Volume { total_bytes, usable_bytes: total_bytes.saturating_sub(self.used_bytes(broker)) };
        LogDirReading { path: "/data".into(), online: true, volume: Some(volume), topics }
    }
}
