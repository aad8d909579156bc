//! One broker with its topics and consumers, moving through time.

use std::time::Duration;

use fastrand::Rng;
use plimsoll::model::*;

use crate::consumer::Consumer;
use crate::log::Log;
use crate::{DAY, MINUTE, Seconds, duration};

/// The Unix time of second 0.
pub const ORIGIN: Seconds = 1_800_000_000;

pub fn timestamp(time: Seconds) -> Timestamp {
    Timestamp::from_millis((ORIGIN + time) * 1000)
}

pub struct Stream {
    pub name: Name,
    pub logs: Vec<Log>,
    pub config: TopicConfig,
    /// Records per second to each partition.
    pub inflow: f64,
    /// Each tick's inflow is off by a random share, up to this.
    pub unevenness: f64,
}

impl Stream {
    pub fn new(name: &str, partitions: usize, inflow: f64) -> Self {
        let config = TopicConfig {
            deletes: true,
            compacts: false,
            retention: Some(duration(7 * DAY)),
            retention_bytes: None,
            segment_bytes: Some(1 << 30),
            segment_time: Some(duration(7 * DAY)),
            tiered: None,
            min_in_sync: Some(1),
            max_batch_bytes: Some(1 << 20),
            ..TopicConfig::default()
        };
        let logs = (0..partitions).map(|_| Log::default()).collect();
        Self { name: name.into(), logs, config, inflow, unevenness: 0.0 }
    }
}

pub struct World {
    pub now: Seconds,
    pub streams: Vec<Stream>,
    pub consumers: Vec<Consumer>,
    pub disk_bytes: u64,
    /// How often the broker applies retention.
    pub retention_check: Seconds,
    pub rng: Rng,
}

impl World {
    pub fn new(now: Seconds, seed: u64) -> Self {
        Self {
            now,
            streams: Vec::new(),
            consumers: Vec::new(),
            disk_bytes: 1 << 50,
            retention_check: 5 * MINUTE,
            rng: Rng::with_seed(seed),
        }
    }

    pub fn tick(&mut self, seconds: Seconds) {
        let (from, to) = (timestamp(self.now), timestamp(self.now + seconds));
        let checks = |time: Seconds| time.div_euclid(self.retention_check);
        let retention_runs = checks(self.now) != checks(self.now + seconds);
        self.now += seconds;
        for stream in &mut self.streams {
            for log in &mut stream.logs {
                let share = 1.0 + stream.unevenness * (2.0 * self.rng.f64() - 1.0);
                log.write(stream.inflow * seconds as f64 * share, from, to, &stream.config);
                if retention_runs {
                    log.apply_retention(&stream.config, to);
                }
            }
            for consumer in self.consumers.iter_mut().filter(|consumer| consumer.topic == stream.name) {
                consumer.work(&stream.logs, seconds, self.now, &mut self.rng);
            }
        }
    }

    /// Adds a group that reads the first topic from its end.
    pub fn join(&mut self, name: &str) {
        let logs = &self.streams[0].logs;
        let mut consumer = Consumer::new(name, &self.streams[0].name, logs.len(), 1000.0);
        consumer.seats.iter_mut().zip(logs).for_each(|(seat, log)| seat.position = log.end as f64);
        self.consumers.push(consumer);
    }

    pub fn stream(&self, name: &str) -> &Stream {
        self.streams.iter().find(|stream| &*stream.name == name).unwrap()
    }

    pub fn used_bytes(&self) -> u64 {
        self.streams.iter().flat_map(|stream| &stream.logs).map(Log::size).sum()
    }

    /// The first consumer's first uncommitted offset on each partition that has one.
    pub fn unread(&self) -> impl Iterator<Item = (i64, &Log)> {
        let consumer = &self.consumers[0];
        let seats = consumer.seats.iter().zip(&self.stream(&consumer.topic).logs);
        seats
            .filter_map(|(seat, log)| Some((seat.commit?.max(log.start), log)))
            .filter(|(at, log)| *at < log.end)
    }

    /// How long the oldest of those has been in the log.
    pub fn wait(&self) -> Duration {
        self.unread()
            .map(|(offset, log)| timestamp(self.now).since(log.arrival(offset)))
            .max()
            .unwrap_or_default()
    }
}
