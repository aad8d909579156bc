//! Brokers with one disk each, and the clock.

use std::collections::VecDeque;
use std::time::Duration;

use plimsoll::model::{BrokerId, Timestamp, TopicId};

use super::log::Log;
use super::topic::{Partition, Replica, Topic};
use super::{GB, MINUTE};

/// A midnight in 2026.
const BEGINNING: Timestamp = Timestamp::from_millis(20_500 * 86_400_000);

#[derive(Clone, Debug)]
pub struct Cluster {
    pub now: Timestamp,
    /// Indexed by id.
    pub brokers: Vec<Broker>,
    pub topics: Vec<Topic>,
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
    /// Segments that have left their logs, and when their files will go.
    doomed: VecDeque<(Timestamp, u64)>,
}

impl Cluster {
    pub fn new(seed: u64, brokers: usize) -> Self {
        let broker = Broker {
            up: true,
            capacity: 1000 * GB,
            other_bytes: 0,
            stored_share: 1.0,
            doomed: VecDeque::new(),
        };
        Self {
            now: BEGINNING,
            brokers: vec![broker; brokers],
            topics: Vec::new(),
            check_interval: MINUTE * 5,
            file_delete_delay: MINUTE,
            random: fastrand::Rng::with_seed(seed),
            next_check: BEGINNING,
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
        self.topics.retain(|other| other.name != topic.name);
        self.topics.push(topic);
        self.topics.last_mut().unwrap()
    }

    pub fn topic(&self, name: &str) -> &Topic {
        self.topics.iter().find(|topic| &*topic.name == name).unwrap()
    }

    /// Lets time pass, in steps of at most a minute.
    pub fn run(&mut self, duration: Duration) {
        let until = self.now + duration;
        while self.now < until {
            self.step(until.since(self.now).min(MINUTE).min(self.check_interval));
        }
    }

    fn step(&mut self, elapsed: Duration) {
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
                    self.brokers[broker as usize].doomed.extend((bytes > 0).then_some((gone_at, bytes)));
                });
            }
        }
        for broker in &mut self.brokers {
            while broker.doomed.pop_front_if(|(gone_at, _)| *gone_at <= now).is_some() {}
        }
    }

    pub fn used_bytes(&self, broker: BrokerId) -> u64 {
        let own = &self.brokers[broker as usize];
        let logs =
            self.topics.iter().flat_map(|topic| &topic.partitions).filter_map(|log| log.bytes_on(broker));
        let bytes: u64 = logs.chain(own.doomed.iter().map(|(_, bytes)| *bytes)).sum();
        (bytes as f64 * own.stored_share) as u64 + own.other_bytes
    }

    /// Sizes every disk so that it is now `ratio` full.
    pub fn set_used_ratio(&mut self, ratio: f64) {
        for id in 0..self.brokers.len() {
            self.brokers[id].capacity = (self.used_bytes(id as BrokerId) as f64 / ratio) as u64;
        }
    }

    pub(super) fn leader<'a>(&self, partition: &'a Partition) -> Option<&'a Replica> {
        partition.replicas.iter().find(|replica| self.brokers[replica.broker as usize].up)
    }
}
