//! The benchmark cluster: 3,000 topics of 5 partitions, and 2,000 groups on 10 topics each.

use std::collections::BTreeMap;

use harness::{Kafka, now_ms};
use kafka_protocol::records::Compression;

use crate::cluster::{self, Writer};

const TOPICS: usize = 3000;
pub const PARTITIONS: usize = 5;
const GROUPS: usize = 2000;
const TOPICS_PER_GROUP: usize = 10;
pub const RECORDS: usize = 40;
pub const BATCH: usize = 10;
pub const RECORD_BYTES: usize = 100;
const SPAN_MS: i64 = 2 * 3600 * 1000;

pub const COMMITS: usize = GROUPS * TOPICS_PER_GROUP * PARTITIONS;

/// What was created, to hold each tool's scrape to.
#[derive(Default)]
pub struct Workload {
    pub topics: Vec<String>,
    pub groups: Vec<Group>,
    pub lag_records: u64,
    /// For each lagging group, the timestamp of its oldest unread record.
    pub oldest_unread: BTreeMap<String, i64>,
}

pub struct Group {
    pub name: String,
    pub coordinator: i32,
    /// The number of each of its topics, with its lag on each partition.
    pub lags: Vec<(usize, Vec<i64>)>,
}

impl Workload {
    pub fn create(kafka: &Kafka) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let names: Vec<_> = (0..TOPICS).map(|number| format!("topic-{number:04}")).collect();
        eprintln!("Creating {} partitions and {COMMITS} commits", TOPICS * PARTITIONS);
        cluster::create_topics(kafka, &names, PARTITIONS);

        let now = now_ms();
        let mut uneven_times = || {
            let mut times: Vec<_> = (0..RECORDS).map(|_| now - random.i64(0..SPAN_MS)).collect();
            times.sort_unstable();
            times
        };
        let times: Vec<Vec<_>> =
            (0..TOPICS).map(|_| (0..PARTITIONS).map(|_| uneven_times()).collect()).collect();
        let mut writer = Writer::new(kafka);
        let noise = cluster::noise(BATCH * RECORD_BYTES);
        for broker in kafka.broker_ids() {
            let all = (0..TOPICS).flat_map(|topic| (0..PARTITIONS).map(move |partition| (topic, partition)));
            let led: Vec<_> =
                all.filter(|&(topic, partition)| cluster::leader(topic, partition) == broker).collect();
            for (chunk, first) in
                led.chunks(500).flat_map(|chunk| (0..RECORDS).step_by(BATCH).map(move |first| (chunk, first)))
            {
                let batches = chunk.iter().map(|&(topic, partition)| {
                    let times = &times[topic][partition][first..first + BATCH];
                    (&*names[topic], partition, cluster::batch(times, &noise, RECORD_BYTES, Compression::Lz4))
                });
                writer.produce(broker, batches.collect());
            }
        }

        let mut workload = Self::default();
        for number in 0..GROUPS {
            let group = format!("group-{number:04}");
            let (mut commits, mut lags) = (Vec::new(), Vec::new());
            for topic in random.choose_multiple(0..TOPICS, TOPICS_PER_GROUP) {
                let offsets = (0..PARTITIONS).map(|partition| {
                    let offset = if number % 5 == 0 { random.usize(..RECORDS) } else { RECORDS };
                    if let Some(&time) = times[topic][partition].get(offset) {
                        let oldest = workload.oldest_unread.entry(group.clone()).or_insert(time);
                        *oldest = time.min(*oldest);
                        workload.lag_records += (RECORDS - offset) as u64;
                    }
                    offset as i64
                });
                let offsets: Vec<_> = offsets.collect();
                lags.push((topic, offsets.iter().map(|offset| RECORDS as i64 - offset).collect()));
                commits.push((&*names[topic], offsets));
            }
            let coordinator = kafka.coordinator_id(&group);
            writer.commit(coordinator, &group, &commits);
            workload.groups.push(Group { name: group, coordinator, lags });
        }
        Self { topics: names, ..workload }
    }
}
