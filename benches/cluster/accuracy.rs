//! How near the ages are to the truth on one broker where everything moves, and what that costs the broker.
//! The simulation suite plays the same workload.

#[path = "../../tests/quick/simulation/lag/moving/workload.rs"]
mod workload;

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::thread;
use std::time::Duration;

use harness::{Kafka, Page, now_ms, usage};
use kafka_protocol::records::Compression;

use self::workload::*;
use crate::PLIMSOLL;
use crate::cluster::{self, Writer};
use crate::moving::page_of_poll;
use crate::tools::Tool;

const BROKER: i32 = 1;
const POLLS: usize = 12;
/// Time to write the history, whose timestamps are back-dated.
const SETUP: i64 = 45_000;
/// Groups commit this long before a step's records are sent, when the last poll has long read their commits.
const COMMIT_LEAD: i64 = 5000;

/// Gives each binary a new broker with the same records.
pub fn run(baseline: Option<&Path>) {
    for (name, delays) in [("20 to 300 s", LAGGING), ("1 to 5 s", HEALTHY)] {
        let workload = Workload::new(1, delays, POLLS);
        for binary in [Path::new(PLIMSOLL)].into_iter().chain(baseline) {
            println!("\nGroups {name} behind, watched by {}:\n", binary.display());
            Scene::new(&workload).watch(binary);
        }
    }
}

struct Scene<'a> {
    workload: &'a Workload,
    kafka: Kafka,
    topics: Vec<String>,
    /// The workload's time 0 on the wall clock.
    origin: i64,
}

impl<'a> Scene<'a> {
    fn new(workload: &'a Workload) -> Self {
        let kafka = cluster::builder().brokers(1).start();
        let topics: Vec<_> = (0..TOPICS).map(|topic| format!("topic-{topic}")).collect();
        topics.iter().for_each(|topic| kafka.create_topic(topic, PARTITIONS as i32));
        // This creates the offsets topic.
        kafka.coordinator_id("0");
        Self { workload, kafka, topics, origin: now_ms() + SETUP - HISTORY }
    }

    fn watch(&self, binary: &Path) {
        let mut writer = Writer::new(&self.kafka);
        self.produce(&mut writer, 0..HISTORY - STEP);
        self.step(&mut writer, 0);
        assert!(now_ms() < self.origin + HISTORY + COMMIT_LEAD, "writing the history took too long");
        self.sleep_until(HISTORY + PAUSE);

        let broker_cpu = || usage::cpu_seconds(self.kafka.process_id(BROKER));
        let (cpu_before, mut cpu_for_workload) = (broker_cpu(), 0.0);
        let running = Tool::Plimsoll.start(binary, &self.kafka.bootstrap(), &["--detail=full"]);
        thread::scope(|scope| {
            scope.spawn(|| self.report((1..=POLLS as u32).map(|poll| page_of_poll(&running, poll))));
            for poll in 1..POLLS {
                self.sleep_until(time_of(poll) - COMMIT_LEAD);
                let before = broker_cpu();
                self.step(&mut writer, poll);
                cpu_for_workload += broker_cpu() - before;
            }
        });
        let cpu = broker_cpu() - cpu_before;
        println!("\nBroker CPU: {cpu:.1} s, of which {:.1} s between writes.", cpu - cpu_for_workload);
    }

    /// Moves the commits, and sends the records that this poll is to find.
    fn step(&self, writer: &mut Writer, poll: usize) {
        let now = time_of(poll);
        for group in 0..GROUPS {
            let commits = self.workload.commits(group, now);
            let commits: Vec<_> = commits.map(|(topic, offsets)| (&*self.topics[topic], offsets)).collect();
            writer.commit(BROKER, &group.to_string(), &commits);
        }
        self.produce(writer, now - STEP..now);
    }

    /// Sends the records of this time, once it has passed if it is a single step.
    fn produce(&self, writer: &mut Writer, time: Range<i64>) {
        let noise = cluster::noise(BATCH_RECORDS * RECORD_BYTES);
        // A request holds one batch for each partition.
        let mut requests = Vec::<Vec<_>>::new();
        for (topic, partition) in partitions() {
            for (round, stamps) in self.workload.batches(topic, partition, time.clone()).enumerate() {
                let stamps: Vec<_> = stamps.iter().map(|stamp| self.origin + stamp).collect();
                let batch = cluster::batch(&stamps, &noise, RECORD_BYTES, Compression::None);
                requests.resize_with(requests.len().max(round + 1), Vec::new);
                requests[round].push((&*self.topics[topic], partition, batch));
            }
        }
        if time.start > 0 {
            self.sleep_until(time.end);
        }
        requests.into_iter().for_each(|batches| writer.produce(BROKER, batches));
    }

    fn sleep_until(&self, time: i64) {
        thread::sleep(Duration::from_millis((self.origin + time - now_ms()).try_into().unwrap_or(0)));
    }

    /// Each group's, at the commits that the page shows. On a busy machine, a poll can see those of another step.
    fn true_ages(&self, page: &Page) -> Vec<f64> {
        let taken = page.value("plimsoll_last_poll_timestamp_seconds", &[]);
        let number = |text: &str| text.trim_start_matches("topic-").parse::<usize>().unwrap();
        let by_commit = |name| {
            let samples = page.all(name, &[]).into_iter();
            let labels = ["group", "topic", "partition"];
            samples.map(|sample| (labels.map(|label| number(sample.label(label))), sample.value)).collect()
        };
        let [commits, lags]: [HashMap<_, _>; 2] =
            ["plimsoll_group_partition_committed_offset", "plimsoll_group_partition_lag_records"]
                .map(by_commit);
        let mut ages = vec![0.0_f64; GROUPS];
        for (at @ [group, topic, partition], _) in lags.into_iter().filter(|(_, lag)| *lag > 0.0) {
            let stamp = self.origin + self.workload.stamp(topic, partition, commits[&at] as usize);
            ages[group] = ages[group].max(taken - stamp as f64 / 1000.0);
        }
        ages
    }

    fn report(&self, pages: impl Iterator<Item = Page>) {
        println!(
            "| Poll | Within 5% or 2 s | Worst error, s | Outside their uncertainty | Median uncertainty, s | MiB read |"
        );
        println!("|---|---|---|---|---|---|");
        let mut read_before = 0.0;
        for (poll, page) in pages.enumerate() {
            let truths = self.true_ages(&page);
            let measure = |group: usize| {
                let value = |name| page.get(name, &[("group", &group.to_string())]);
                value("plimsoll_group_unknown_partitions").filter(|&unknown| unknown == 0.0)?;
                Some(Measured {
                    truth: truths[group],
                    estimate: value("plimsoll_group_lag_seconds")?,
                    uncertainty: value("plimsoll_group_lag_uncertainty_seconds")?,
                })
            };
            let Score { accurate, worst_error, outside_uncertainty, median_uncertainty } =
                Score::of((0..GROUPS).filter_map(measure).collect());
            let read = page.sum("plimsoll_kafka_received_bytes_total", &[("api", "Fetch")]);
            let mib = (read - std::mem::replace(&mut read_before, read)) / f64::from(1 << 20);
            println!(
                "| {} | {accurate}% | {worst_error:.1} | {outside_uncertainty} | {median_uncertainty:.1} | {mib:.1} |",
                poll + 1
            );
        }
    }
}
