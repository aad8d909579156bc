//! The code that a poll, a scrape and a plan of moves spend their time in, without a network:
//! `cargo bench --bench hot_paths`.

#[expect(dead_code, unused_imports, reason = "the benchmark needs only a part of the simulator")]
#[path = "../tests/quick/simulation/simulator/mod.rs"]
mod simulator;

use std::collections::HashMap;
use std::io;
use std::time::{Duration, Instant};

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use harness::simulated::record_batch;
use plimsoll::advise::plan::moves::{Goal, plan};
use plimsoll::config::MetricsConfig;
use plimsoll::kafka::BatchReader;
use plimsoll::metrics::SnapshotStore;
use plimsoll::model::{Settings, Snapshot};
use plimsoll::telemetry::Telemetry;
use simulator::{Cluster, DAY, Exporter, HOUR, SECOND, Topic};

const TOPICS: usize = 3000;
const PARTITIONS: i32 = 5;
const GROUPS: usize = 2000;
const TOPICS_PER_GROUP: usize = 10;
const COMMITS: u64 = (GROUPS * TOPICS_PER_GROUP) as u64 * PARTITIONS as u64;

/// Each poll interval, every partition gets 100 records.
fn cluster() -> Cluster {
    let mut cluster = Cluster::new(0, 1);
    for number in 0..TOPICS {
        let mut topic = Topic::new(&format!("topic-{number}"), 0);
        topic.load.records_per_second = f64::from(PARTITIONS) * 100.0 / 15.0;
        cluster.create(topic, PARTITIONS as usize, 1);
    }
    for number in 0..GROUPS {
        let group = cluster.groups.entry(format!("group-{number}")).or_default();
        for nth in 0..TOPICS_PER_GROUP {
            let topic = &*format!("topic-{}", (number * 7 + nth) % TOPICS).leak();
            group.commits.extend((0..PARTITIONS).map(|partition| ((topic, partition), 0)));
        }
    }
    cluster
}

/// Lets one interval pass, in which every log and every commit moves. One group in five lags.
fn advance(cluster: &mut Cluster) {
    cluster.run(SECOND * 15);
    let topics: HashMap<_, _> = cluster.topics.iter().map(|topic| (&*topic.name, topic)).collect();
    for (number, group) in (0..).zip(cluster.groups.values_mut()) {
        let lag = if number % 5 == 0 { 1 + number / 5 } else { 0 };
        for (&(topic, partition), commit) in &mut group.commits {
            *commit = (topics[topic].partitions[partition as usize].log().end - lag).max(0);
        }
    }
}

/// Polls until the trend window is full.
fn warm_up(cluster: &mut Cluster, exporter: &mut Exporter) -> Snapshot {
    let poll = |_| {
        advance(cluster);
        exporter.poll(cluster)
    };
    let snapshot = (0..25).map(poll).last().unwrap();
    assert_eq!(snapshot.groups.len(), GROUPS);
    snapshot
}

fn poll_and_scrape(criterion: &mut Criterion) {
    let (mut cluster, mut exporter) = (cluster(), Exporter::new(Settings::default()));
    let snapshot = warm_up(&mut cluster, &mut exporter);
    let mut group = criterion.benchmark_group("100000 commits");
    group.throughput(Throughput::Elements(COMMITS));
    // This includes the time that the simulator takes to build its replies.
    group.bench_function("tracker poll", |bencher| {
        let mut timed_poll = || {
            advance(&mut cluster);
            let began = Instant::now();
            let _snapshot = exporter.poll(&mut cluster);
            began.elapsed()
        };
        bencher.iter_custom(|polls| (0..polls).map(|_| timed_poll()).sum());
    });

    let store = SnapshotStore::new(Telemetry::new(), MetricsConfig::default());
    store.publish(snapshot.clone());
    group.bench_function("page as text", |bencher| {
        bencher.iter(|| store.write_text(&mut io::sink()).unwrap())
    });
    group.bench_function("publish and gzip", |bencher| {
        let publish = |snapshot| {
            store.publish(snapshot);
            store.gzip()
        };
        bencher.iter_batched(|| snapshot.clone(), publish, BatchSize::PerIteration);
    });
    group.finish();
}

fn batch_reader(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("batch reader");
    for (name, records) in [("16 KiB", 150), ("1 MB", 9000)] {
        let batch = record_batch(0..records, |offset| 1_800_000_000_000 + offset);
        let read = || BatchReader::default().read(&batch, Vec::new(), &[records - 1]);
        assert_eq!(read().len(), 1);
        group.throughput(Throughput::Bytes(batch.len() as u64));
        group.bench_function(name, |bencher| bencher.iter(read));
    }
    group.finish();
}

/// 102,000 growing replicas on 24 brokers in three racks, which would peak at 90%, beside six new and empty brokers.
fn plan_moves(criterion: &mut Criterion) {
    let mut cluster = Cluster::new(0, 24);
    for number in 0..1417 {
        let topic = Topic::new(&format!("topic-{number}"), 24_000 + number * 100).retention(Some(DAY));
        cluster.create(topic, 24, 3);
    }
    cluster.brokers.resize(30, cluster.brokers[0].clone());
    cluster.brokers.iter_mut().for_each(|broker| broker.capacity = 1 << 50);
    cluster.step(HOUR * 12);
    let mut exporter = Exporter::new(Settings::default());
    exporter.watch(&mut cluster, SECOND * 30);
    let horizon = DAY * 7;
    let placement = || {
        let mut placement = exporter.placement(horizon);
        let peak = placement.volumes[0].used_bytes.iter().copied().fold(0.0, f64::max);
        placement.volumes.iter_mut().for_each(|volume| volume.capacity_bytes = (peak / 0.9) as u64);
        placement.racks = (0..30).map(|broker| (broker, format!("rack-{}", broker % 3))).collect();
        placement
    };

    let mut group = criterion.benchmark_group("plan moves, 100000 replicas");
    for (name, limit, enough) in [("enough", 0.75, true), ("not enough", 0.6, false)] {
        let run = || plan(&placement(), Goal { limit, horizon, throttle: 1 << 30 });
        let first = run();
        println!("{}", first.summary);
        assert_eq!(first.enough, enough);
        group.bench_function(name, |bencher| bencher.iter(run));
    }
    group.finish();
}

criterion_group! {
    name = hot_paths;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    targets = poll_and_scrape, batch_reader, plan_moves
}
criterion_main!(hot_paths);
