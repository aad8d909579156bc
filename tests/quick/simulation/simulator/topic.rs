//! A topic: its settings, what its producers do, and its replicas.

use std::f64::consts::TAU;
use std::time::Duration;

use plimsoll::model::{BrokerId, Name, Timestamp, TopicConfig, TopicId};

use super::log::Log;
use super::records::Traffic;
use super::{DAY, GB};

/// What producers send to a topic.
#[derive(Clone, Debug)]
pub struct Load {
    /// Over all partitions.
    pub records_per_second: f64,
    pub record_bytes: u64,
    /// How far each step's count may stray, as a share.
    pub jitter: f64,
    /// The amplitude of a daily wave, as a share.
    pub daily_swing: f64,
    /// Every `.0`, for the length `.1`, the rate is multiplied by `.2`.
    pub bursts: Option<(Duration, Duration, f64)>,
    /// How much older than their arrival the records are stamped.
    pub backdated: Duration,
}

impl Load {
    fn rate(&self, now: Timestamp) -> f64 {
        let seconds = now.as_seconds();
        let wave = 1.0 + self.daily_swing * (TAU * seconds / DAY.as_secs_f64()).sin();
        let bursting =
            self.bursts.filter(|(every, length, _)| seconds % every.as_secs_f64() < length.as_secs_f64());
        self.records_per_second * wave * bursting.map_or(1.0, |(_, _, factor)| factor)
    }
}

/// The keys of each partition of a compacted topic.
#[derive(Clone, Copy, Debug)]
pub struct Keys {
    pub repeated: u64,
    /// The share of records that bring a key never seen before.
    pub new_share: f64,
}

#[derive(Clone, Debug)]
pub struct Topic {
    pub name: Name,
    pub id: TopicId,
    pub config: TopicConfig,
    pub load: Load,
    /// `None` stops the cleaner.
    pub keys: Option<Keys>,
    /// Whether all logs roll their segments together, as those of an evenly loaded new topic do.
    pub in_phase: bool,
    pub partitions: Vec<Partition>,
    /// The truth that the counters are held to, over all replicas.
    pub written_bytes: u64,
    pub deleted_bytes: u64,
}

#[derive(Clone, Debug)]
pub struct Partition {
    /// Its part of the load, relative to the others.
    pub weight: f64,
    /// The first on a broker that is up leads.
    pub replicas: Vec<Replica>,
    /// No replica leads it, although their brokers are up.
    pub leaderless: bool,
    /// Where each earlier leader epoch ends. Their number is the present epoch.
    pub epoch_ends: Vec<i64>,
    pub moving: Option<Move>,
    /// Where the high watermark stands while too few replicas are in sync.
    pub held_watermark: Option<i64>,
    /// The fraction of a record that the last step left over.
    owed: f64,
}

#[derive(Clone, Debug)]
pub struct Replica {
    pub broker: BrokerId,
    pub log: Log,
}

#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub from: BrokerId,
    pub to: BrokerId,
    pub bytes_per_second: u64,
    pub copied: u64,
}

impl Topic {
    /// Kafka's default settings, and records of 1,000 bytes at a rate that wavers by a tenth.
    pub fn new(name: &str, bytes_per_second: u64) -> Self {
        let config = TopicConfig {
            deletes: true,
            compacts: false,
            retention: Some(DAY * 7),
            retention_bytes: None,
            segment_bytes: Some(GB),
            segment_time: Some(DAY * 7),
            tiered: None,
            min_in_sync: Some(1),
            max_batch_bytes: Some(1_048_588),
            ..TopicConfig::default()
        };
        let load = Load {
            records_per_second: bytes_per_second as f64 / 1000.0,
            record_bytes: 1000,
            jitter: 0.1,
            daily_swing: 0.0,
            bursts: None,
            backdated: Duration::ZERO,
        };
        Self {
            name: name.into(),
            id: TopicId([0; 16]),
            config,
            load,
            keys: None,
            in_phase: false,
            partitions: Vec::new(),
            written_bytes: 0,
            deleted_bytes: 0,
        }
    }

    pub fn retention(mut self, retention: Option<Duration>) -> Self {
        self.config.retention = retention;
        self
    }

    pub fn retention_bytes(mut self, bytes: u64) -> Self {
        self.config.retention_bytes = Some(bytes);
        self
    }

    pub fn segment_bytes(mut self, bytes: u64) -> Self {
        self.config.segment_bytes = Some(bytes);
        self
    }

    pub fn compacted(mut self, keys: Option<Keys>) -> Self {
        (self.config.compacts, self.config.deletes, self.keys) = (true, false, keys);
        self
    }

    /// Adds an empty partition on the brokers of the first.
    pub fn add_partition(&mut self) {
        let empty = |replica: &Replica| Replica { broker: replica.broker, log: Log::new(1.0) };
        self.partitions.push(Partition::new(self.partitions[0].replicas.iter().map(empty).collect()));
    }

    /// The log of a partition that has one replica.
    pub fn log(&mut self, partition: usize) -> &mut Log {
        self.partitions[partition].log_mut()
    }

    pub fn logs(&self) -> impl Iterator<Item = &Log> {
        self.partitions.iter().map(Partition::log)
    }

    pub(super) fn produce(&mut self, from: Timestamp, to: Timestamp, random: &mut fastrand::Rng) {
        let weights: f64 = self.partitions.iter().map(|partition| partition.weight).sum();
        let records = self.load.rate(from) * to.since(from).as_secs_f64() / weights;
        for number in 0..self.partitions.len() {
            let partition = &mut self.partitions[number];
            partition.owed +=
                records * partition.weight * (1.0 + self.load.jitter * (2.0 * random.f64() - 1.0));
            let count = partition.owed as i64;
            partition.owed -= count as f64;
            if count > 0 {
                let last = to - self.load.backdated;
                let first = last - to.since(from).mul_f64(1.0 - 1.0 / count as f64);
                self.append(number, Traffic { count, record_bytes: self.load.record_bytes, first, last });
            }
        }
    }

    /// Writes `count` records with one timestamp, beside the load.
    pub fn write(&mut self, partition: usize, count: i64, stamp: Timestamp) {
        self.append(
            partition,
            Traffic { count, record_bytes: self.load.record_bytes, first: stamp, last: stamp },
        );
    }

    fn append(&mut self, partition: usize, traffic: Traffic) {
        for replica in &mut self.partitions[partition].replicas {
            replica.log.append_traffic(traffic, &self.config);
            self.written_bytes += traffic.count as u64 * traffic.record_bytes;
        }
    }

    /// Runs retention and the cleaner, and tells `freed` of the bytes that each broker lost.
    pub(super) fn clean(&mut self, now: Timestamp, mut freed: impl FnMut(BrokerId, u64)) {
        for replica in self.partitions.iter_mut().flat_map(|partition| &mut partition.replicas) {
            let before = replica.log.bytes;
            replica.log.apply_retention(&self.config, now);
            if let Some(keys) = self.keys {
                let live = keys.repeated + (replica.log.end as f64 * keys.new_share) as u64;
                replica.log.compact(live * self.load.record_bytes, &self.config, now);
            }
            self.deleted_bytes += before - replica.log.bytes;
            freed(replica.broker, before - replica.log.bytes);
        }
    }
}

impl Partition {
    pub(super) fn new(replicas: Vec<Replica>) -> Self {
        Self {
            weight: 1.0,
            replicas,
            leaderless: false,
            epoch_ends: Vec::new(),
            moving: None,
            held_watermark: None,
            owed: 0.0,
        }
    }

    /// The log of its preferred leader.
    pub fn log(&self) -> &Log {
        &self.replicas[0].log
    }

    /// The log of its only replica.
    pub fn log_mut(&mut self) -> &mut Log {
        let [replica] = &mut self.replicas[..] else { panic!("the partition is replicated") };
        &mut replica.log
    }

    /// Elects a leader that has only the records below `end`.
    pub fn elect(&mut self, end: i64) {
        self.replicas.iter_mut().for_each(|replica| replica.log.truncate(end));
        self.epoch_ends.push(end);
    }

    pub fn bytes_on(&self, broker: BrokerId) -> Option<u64> {
        let held =
            self.replicas.iter().find(|replica| replica.broker == broker).map(|replica| replica.log.bytes);
        held.or(self.moving.filter(|moving| moving.to == broker).map(|moving| moving.copied))
    }

    /// As DeleteRecords does. The segments go at the next check.
    pub fn delete_records(&mut self, below: i64) {
        self.replicas.iter_mut().for_each(|replica| replica.log.start = replica.log.start.max(below));
    }

    pub fn reassign(&mut self, from: BrokerId, to: BrokerId, bytes_per_second: u64) {
        self.moving = Some(Move { from, to, bytes_per_second, copied: 0 });
    }

    pub(super) fn copy(&mut self, elapsed: Duration) {
        let Some(moving) = &mut self.moving else { return };
        moving.copied += (moving.bytes_per_second as f64 * elapsed.as_secs_f64()) as u64;
        let source = self.replicas.iter_mut().find(|replica| replica.broker == moving.from).unwrap();
        if moving.copied >= source.log.bytes {
            source.broker = moving.to;
            self.moving = None;
        }
    }
}
