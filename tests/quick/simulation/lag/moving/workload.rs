//! A cluster where everything moves. The simulator plays it, and `scripts/benchmark --parts accuracy` plays it
//! on a real broker. Times are milliseconds since its first record could be written.

use std::ops::Range;

pub const TOPICS: usize = 40;
pub const PARTITIONS: usize = 25;
pub const GROUPS: usize = 200;
const TOPICS_PER_GROUP: usize = 4;
pub const RECORD_BYTES: usize = 1000;
/// As many as fit in 16 KiB.
pub const BATCH_RECORDS: usize = 16;
/// Rates change, records are sent, and groups commit this often. It is also the default poll interval.
pub const STEP: i64 = 15_000;
/// What is written before Plimsoll starts.
pub const HISTORY: i64 = 360_000;
/// Between the sending of records and the poll.
pub const PAUSE: i64 = 1000;
pub const LAGGING: Range<i64> = 20_000..300_000;
pub const HEALTHY: Range<i64> = 1000..5000;

/// When the records that a poll finds were sent. The first poll is number 0.
pub fn time_of(poll: usize) -> i64 {
    HISTORY + STEP * poll as i64
}

/// Each as its topic and its number.
pub fn partitions() -> impl Iterator<Item = (usize, usize)> {
    (0..TOPICS).flat_map(|topic| (0..PARTITIONS).map(move |partition| (topic, partition)))
}

pub struct Workload {
    /// The timestamp at each offset, by topic and partition.
    stamps: Vec<Vec<Vec<i64>>>,
    /// For each group, its topics and how far behind it is on each of their partitions.
    delays: Vec<Vec<(usize, Vec<i64>)>>,
}

impl Workload {
    /// Has records for that many polls.
    pub fn new(seed: u64, delays: Range<i64>, polls: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let until = time_of(polls);
        let stamps =
            (0..TOPICS).map(|_| (0..PARTITIONS).map(|_| stamps(until, &mut random)).collect()).collect();
        let group = |_| {
            let delay = random.i64(delays.clone());
            let topics = random.choose_multiple(0..TOPICS, TOPICS_PER_GROUP).into_iter();
            let mut of_partition = |_| delay * random.i64(800..=1200) / 1000;
            topics.map(|topic| (topic, (0..PARTITIONS).map(&mut of_partition).collect())).collect()
        };
        Self { stamps, delays: (0..GROUPS).map(group).collect() }
    }

    fn offset_at(&self, topic: usize, partition: usize, time: i64) -> usize {
        self.stamps[topic][partition].partition_point(|&stamp| stamp < time)
    }

    /// The timestamps of each batch that a partition gets in this time.
    pub fn batches(&self, topic: usize, partition: usize, time: Range<i64>) -> impl Iterator<Item = &[i64]> {
        let [from, to] = [time.start, time.end].map(|time| self.offset_at(topic, partition, time));
        self.stamps[topic][partition][from..to].chunks(BATCH_RECORDS)
    }

    /// A group's topics, and its commit on each of their partitions.
    pub fn commits(&self, group: usize, now: i64) -> impl Iterator<Item = (usize, Vec<i64>)> {
        self.delays[group].iter().map(move |(topic, delays)| {
            let commit = |(partition, delay)| self.offset_at(*topic, partition, now - delay) as i64;
            (*topic, delays.iter().enumerate().map(commit).collect())
        })
    }

    #[allow(dead_code, reason = "the simulator asks its own logs")]
    pub fn stamp(&self, topic: usize, partition: usize, offset: usize) -> i64 {
        self.stamps[topic][partition][offset]
    }
}

/// 0.2 to 2 records a second. Each partition changes its rate at moments of its own, which polls do not meet.
fn stamps(until: i64, random: &mut fastrand::Rng) -> Vec<i64> {
    let (mut stamps, mut due) = (Vec::new(), random.f64());
    for from in (-random.i64(0..STEP)..until).step_by(STEP as usize) {
        let records = (0.2 + 1.8 * random.f64()) * STEP as f64 / 1000.0;
        while due < records {
            stamps.push(from + (due / records * STEP as f64) as i64);
            due += 1.0;
        }
        due -= records;
    }
    stamps.retain(|&stamp| stamp >= 0);
    stamps
}

/// One group's age at one poll, in seconds.
pub struct Measured {
    pub truth: f64,
    pub estimate: f64,
    pub uncertainty: f64,
}

/// How good the ages of one poll are. A group without an age counts as wrong.
#[derive(Debug)]
pub struct Score {
    /// The percentage of groups within 5% or 2 s of the truth.
    pub accurate: f64,
    pub worst_error: f64,
    pub outside_uncertainty: usize,
    pub median_uncertainty: f64,
}

impl Score {
    pub fn of(mut ages: Vec<Measured>) -> Self {
        ages.sort_by(|a, b| a.uncertainty.total_cmp(&b.uncertainty));
        let error = |age: &Measured| (age.estimate - age.truth).abs();
        let accurate = ages.iter().filter(|age| error(age) <= (age.truth * 0.05).max(2.0)).count();
        Self {
            accurate: accurate as f64 * 100.0 / GROUPS as f64,
            worst_error: ages.iter().map(error).fold(0.0, f64::max),
            // Times are rounded to milliseconds.
            outside_uncertainty: ages.iter().filter(|age| error(age) > age.uncertainty + 0.002).count(),
            median_uncertainty: ages.get(GROUPS / 2).map_or(f64::INFINITY, |age| age.uncertainty),
        }
    }
}
