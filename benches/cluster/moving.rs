//! Ages under moving load: 20,000 lagging commits that have all moved at every poll, in small batches and in
//! large ones, watched with the Read right and without.

use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use harness::proxy::Proxy;
use harness::{Kafka, Page, http_get, now_ms, wait_for};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::FetchRequest;
use kafka_protocol::records::Compression;

use crate::PLIMSOLL;
use crate::cluster::{self, Writer};
use crate::tools::{Running, Tool};

const GROUPS: usize = 200;
const PARTITIONS: usize = 100;
const RECORD_BYTES: usize = 1000;
/// How long a producer takes to fill a batch.
const LINGER_MS: i64 = 500;
/// The groups follow this far behind, in milliseconds.
const DELAYS: std::ops::Range<i64> = 30_000..120_000;
const COMMIT_EVERY: Duration = Duration::from_secs(5);
// The defaults, as the docs promise them.
const POLL_SECONDS: f64 = 15.0;
const BURST_BYTES: u64 = 64 << 20;
const BYTES_PER_SECOND: u64 = 256 << 10;
const POLLS: u32 = 20;
const REPORTED_POLLS: [u32; 6] = [1, 2, 4, 8, 12, POLLS];

struct Scene {
    name: &'static str,
    topics: Vec<String>,
    records_per_batch: usize,
    batch_every: Duration,
    /// For each topic and partition, when each of its batches was closed.
    batches: Mutex<Vec<Vec<Vec<i64>>>>,
}

pub fn run() {
    let kafka = cluster::start();
    let scenes = [Scene::new(&kafka, "16KiB", 20, 16, 5), Scene::new(&kafka, "1MB", 1, 990, 10)];
    let denying = Proxy::before(&kafka);
    denying.rewrite::<FetchRequest>(|reply| {
        for partition in reply.responses.iter_mut().flat_map(|topic| &mut topic.partitions) {
            (partition.error_code, partition.records) =
                (ResponseError::TopicAuthorizationFailed.code(), None);
        }
    });
    let done = AtomicBool::new(false);
    let rows = thread::scope(|scope| {
        for scene in &scenes {
            scope.spawn(|| repeat(&kafka, scene.batch_every, &done, |writer| scene.produce(writer)));
            scope.spawn(|| {
                let coordinators: Vec<_> =
                    (0..GROUPS).map(|group| kafka.coordinator_id(&scene.group(group))).collect();
                repeat(&kafka, COMMIT_EVERY, &done, |writer| scene.commit(writer, &coordinators));
            });
        }
        eprintln!("Building up lag, and then watching {POLLS} polls from a cold start");
        thread::sleep(Duration::from_millis(DELAYS.end as u64) + COMMIT_EVERY * 3);
        let rights = [("Read", kafka.bootstrap()), ("Describe only", denying.bootstrap())];
        let watchers: Vec<_> = (scenes.iter().flat_map(|scene| rights.clone().map(|right| (scene, right))))
            .map(|(scene, (right, bootstrap))| scope.spawn(move || scene.watch(right, &bootstrap)))
            .collect();
        let rows: Vec<_> = watchers.into_iter().map(|watcher| watcher.join()).collect();
        done.store(true, Ordering::Relaxed);
        rows
    });
    let polls = REPORTED_POLLS.map(|poll| format!("Poll {poll}")).join(" | ");
    println!(
        "\nGroups whose uncertainty is under 5% of the age or one poll interval (and the median uncertainty):\n"
    );
    println!("| Batches | Right | {polls} | Ages outside their uncertainty | MiB read, of the budget |");
    println!("|---|---|{}---|---|", "---|".repeat(REPORTED_POLLS.len()));
    rows.into_iter().for_each(|row| println!("{}", row.expect("the exporter was watched to the end")));
}

fn repeat(kafka: &Kafka, interval: Duration, done: &AtomicBool, mut step: impl FnMut(&mut Writer)) {
    let mut writer = Writer::new(kafka);
    while !done.load(Ordering::Relaxed) {
        let started = Instant::now();
        step(&mut writer);
        thread::sleep(interval.saturating_sub(started.elapsed()));
    }
}

impl Scene {
    fn new(kafka: &Kafka, name: &'static str, topics: usize, records_per_batch: usize, seconds: u64) -> Self {
        let batches = Mutex::new(vec![vec![Vec::new(); PARTITIONS]; topics]);
        let topics: Vec<_> = (0..topics).map(|number| format!("{name}-{number}")).collect();
        cluster::create_topics(kafka, &topics, PARTITIONS);
        Self { name, topics, records_per_batch, batch_every: Duration::from_secs(seconds), batches }
    }

    fn group(&self, number: usize) -> String {
        format!("{}-{number}", self.name)
    }

    fn stamp(&self, closed: i64, record: usize) -> i64 {
        closed - LINGER_MS + LINGER_MS * record as i64 / self.records_per_batch as i64
    }

    fn produce(&self, writer: &mut Writer) {
        let noise = cluster::noise(self.records_per_batch * RECORD_BYTES);
        for (topic, name) in self.topics.iter().enumerate() {
            for broker in 1..=cluster::BROKERS as i32 {
                let led: Vec<_> = (0..PARTITIONS)
                    .filter(|&partition| cluster::leader(topic, partition) == broker)
                    .collect();
                for partitions in led.chunks((4 << 20) / noise.len()) {
                    let closed = now_ms();
                    let stamps: Vec<_> =
                        (0..self.records_per_batch).map(|record| self.stamp(closed, record)).collect();
                    let batch = cluster::batch(&stamps, &noise, RECORD_BYTES, Compression::None);
                    writer.produce(
                        broker,
                        partitions.iter().map(|&partition| (&**name, partition, batch.clone())).collect(),
                    );
                    let mut batches = self.batches.lock().unwrap();
                    partitions.iter().for_each(|&partition| batches[topic][partition].push(closed));
                }
            }
        }
    }

    /// Each group works steadily through the batch that was written its own delay ago.
    fn commit(&self, writer: &mut Writer, coordinators: &[i32]) {
        for (group, &coordinator) in coordinators.iter().enumerate() {
            let topic = group % self.topics.len();
            let mut random = fastrand::Rng::with_seed(group as u64);
            let behind = now_ms() - random.i64(DELAYS);
            let offset = |closed: &Vec<i64>| {
                let time = behind + random.i64(0..5000);
                let batch = closed.partition_point(|&closed| closed <= time).checked_sub(1)?;
                let share = ((time - closed[batch]) as f64 / self.batch_every.as_millis() as f64).min(0.999);
                Some(((batch as f64 + share) * self.records_per_batch as f64) as i64)
            };
            let offsets: Option<Vec<_>> = self.batches.lock().unwrap()[topic].iter().map(offset).collect();
            if let Some(offsets) = offsets {
                writer.commit(coordinator, &self.group(group), &[(&self.topics[topic], offsets)]);
            }
        }
    }

    fn watch(&self, right: &str, bootstrap: &str) -> String {
        let own = format!("{}-.*", self.name);
        let args = ["--detail=full", "--group.include", &own, "--topic.include", &own];
        let (started, running) =
            (Instant::now(), Tool::Plimsoll.start(Path::new(PLIMSOLL), bootstrap, &args));
        let (mut cells, mut outside, mut checked, mut read) = (String::new(), 0, 0, 0.0);
        for poll in 1..=POLLS {
            let page = page_of_poll(&running, poll);
            let ages = self.ages(&page);
            checked += ages.len();
            outside +=
                ages.iter().filter(|age| (age.estimate - age.truth).abs() > age.uncertainty + 0.002).count();
            read = page.sum("plimsoll_kafka_received_bytes_total", &[("api", "Fetch")]);
            if REPORTED_POLLS.contains(&poll) {
                let allowed = |age: &Age| (age.truth * 0.05).max(POLL_SECONDS);
                let narrow = ages.iter().filter(|age| age.uncertainty < allowed(age)).count();
                let mut uncertainties: Vec<_> = ages.iter().map(|age| age.uncertainty).collect();
                uncertainties.sort_by(f64::total_cmp);
                let median =
                    uncertainties.get(GROUPS / 2).map_or("none".into(), |median| format!("{median:.1} s"));
                cells += &format!(" {}% ({median}) |", narrow * 100 / GROUPS);
            }
        }
        let budget = BURST_BYTES + BYTES_PER_SECOND * started.elapsed().as_secs();
        format!(
            "| {} | {right} |{cells} {outside} of {checked} | {} of {} |",
            self.name,
            read as u64 >> 20,
            budget >> 20
        )
    }

    /// Of the groups whose ages are complete. The truth is that of the commits which the page itself shows.
    fn ages(&self, page: &Page) -> Vec<Age> {
        let taken = page.value("plimsoll_last_poll_timestamp_seconds", &[]);
        let number = |name: &str| name.rsplit_once('-').unwrap().1.parse::<usize>().unwrap();
        let mut truths = vec![0.0_f64; GROUPS];
        let batches = self.batches.lock().unwrap().clone();
        for commit in page.all("plimsoll_group_partition_committed_offset", &[]) {
            let (offset, partition) =
                (commit.value as usize, commit.label("partition").parse::<usize>().unwrap());
            let closed = batches[number(commit.label("topic"))][partition][offset / self.records_per_batch];
            let truth = &mut truths[number(commit.label("group"))];
            *truth = truth.max(taken - self.stamp(closed, offset % self.records_per_batch) as f64 / 1000.0);
        }
        let age = |(group, truth): (usize, f64)| {
            let figure = |name| page.get(name, &[("group", &self.group(group))]);
            let (estimate, uncertainty) =
                (figure("plimsoll_group_lag_seconds")?, figure("plimsoll_group_lag_uncertainty_seconds")?);
            (figure("plimsoll_group_unknown_partitions")? == 0.0).then_some(Age {
                truth,
                estimate,
                uncertainty,
            })
        };
        truths.into_iter().enumerate().filter_map(age).collect()
    }
}

struct Age {
    truth: f64,
    estimate: f64,
    uncertainty: f64,
}

pub fn page_of_poll(running: &Running, poll: u32) -> Page {
    wait_for(&format!("poll {poll}"), || {
        thread::sleep(Duration::from_secs(2));
        let text = http_get(&running.url, &[]).map_err(|error| error.to_string())?.text();
        let polls = text
            .lines()
            .find(|line| line.starts_with("plimsoll_polls_total"))
            .and_then(|line| line.rsplit_once(' '));
        let ended = polls.is_some_and(|(_, polls)| polls.parse().is_ok_and(|polls: u32| polls >= poll));
        if ended && text.contains("plimsoll_last_poll") {
            Ok(Page::parse(text))
        } else {
            Err(running.process.log_tail())
        }
    })
}
