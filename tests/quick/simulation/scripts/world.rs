//! One broker, and the consumers that read from it.

use std::time::Duration;

use fastrand::Rng;
use plimsoll::model::Snapshot;

use super::consumer::Consumer;
use super::time::{ORIGIN, Seconds, duration, timestamp};
use crate::simulator::{Cluster, Exporter, Log, Topic};

pub const RECORD_BYTES: u64 = 1000;

pub struct World {
    pub cluster: Cluster,
    pub consumers: Vec<Consumer>,
}

impl World {
    /// Has one topic, whose `inflow` is in records per second to each partition.
    pub fn new(seed: u64, topic: &str, partitions: usize, inflow: f64) -> Self {
        let mut world = Self { cluster: Cluster::new(0, 1), consumers: Vec::new() };
        world.cluster.brokers[0].capacity = 1 << 50;
        world.cluster.file_delete_delay = Duration::ZERO;
        world.create_topic(topic, partitions, inflow);
        world.cluster.random = Rng::with_seed(seed);
        world
    }

    /// The inflow is even, and all partitions roll their segments together.
    pub fn create_topic(&mut self, name: &str, partitions: usize, inflow: f64) -> &mut Topic {
        let mut topic = Topic::new(name, 0).segment_bytes(1 << 30);
        topic.in_phase = true;
        topic.load.records_per_second = inflow * partitions as f64;
        topic.load.record_bytes = RECORD_BYTES;
        topic.load.jitter = 0.0;
        self.cluster.create(topic, partitions, 1)
    }

    pub fn now(&self) -> Seconds {
        self.cluster.now.as_millis() / 1000 - ORIGIN
    }

    /// Sets the clock of a world that has yet to tick.
    pub fn start_at(&mut self, time: Seconds) {
        self.cluster.now = timestamp(time);
    }

    pub fn tick(&mut self, seconds: Seconds) {
        self.cluster.step(duration(seconds));
        let now = self.now();
        let Cluster { topics, random, .. } = &mut self.cluster;
        for consumer in &mut self.consumers {
            let topic = topics.iter().find(|topic| *topic.name == *consumer.topic).unwrap();
            consumer.work(topic, seconds, now, random);
        }
    }

    pub fn poll(&mut self, exporter: &mut Exporter) -> Snapshot {
        let groups = self.consumers.iter().map(|consumer| (consumer.name.clone(), consumer.group()));
        self.cluster.groups = groups.collect();
        exporter.poll(&mut self.cluster)
    }

    /// Adds a group that reads the first consumer's topic from its end.
    pub fn join(&mut self, name: &str) {
        let topic = self.consumers[0].topic;
        let ends = Vec::from_iter(self.cluster.topic(topic).logs().map(|log| log.end));
        let mut consumer = Consumer::new(name, topic, ends.len(), 1000.0);
        consumer.partitions.iter_mut().zip(ends).for_each(|(partition, end)| partition.position = end as f64);
        self.consumers.push(consumer);
    }

    pub fn used_ratio(&self) -> f64 {
        self.cluster.used_bytes(0) as f64 / self.cluster.brokers[0].capacity as f64
    }

    /// The first consumer's first uncommitted offset on each partition that has one.
    pub fn unread(&self) -> impl Iterator<Item = (i64, &Log)> {
        let consumer = &self.consumers[0];
        (consumer.partitions.iter().zip(self.cluster.topic(consumer.topic).logs()))
            .filter_map(|(partition, log)| Some((partition.commit?.max(log.start), log)))
            .filter(|(offset, log)| *offset < log.end)
    }

    /// How long the oldest of those has been in the log.
    pub fn wait(&self) -> Duration {
        let backdated = self.cluster.topic(self.consumers[0].topic).load.backdated;
        let arrivals = self.unread().map(|(offset, log)| log.timestamp_at(offset).unwrap() + backdated);
        arrivals.map(|arrival| self.cluster.now.since(arrival)).max().unwrap_or_default()
    }
}
