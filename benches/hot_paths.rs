//! The code that a poll and a scrape spend their time in, without a network: `cargo bench --bench hot_paths`.

use std::hint::black_box;
use std::io;
use std::time::Duration;

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use harness::simulated::record_batch;
use plimsoll::config::MetricsConfig;
use plimsoll::kafka::BatchReader;
use plimsoll::metrics::SnapshotStore;
use plimsoll::model::{
    BrokerIds, BrokerMetadata, Commit, GroupCommits, GroupKind, GroupState, ListedGroup, Listing, Metadata,
    Name, OffsetKind, PartitionMetadata, Settings, Snapshot, Timestamp, TopicCommits, TopicMetadata,
    TopicOffsets, Tracker,
};
use plimsoll::telemetry::Telemetry;

const TOPICS: usize = 3000;
const PARTITIONS: i32 = 5;
const GROUPS: usize = 2000;
const TOPICS_PER_GROUP: usize = 10;
const COMMITS: u64 = (GROUPS * TOPICS_PER_GROUP) as u64 * PARTITIONS as u64;
const BROKER: i32 = 1;

/// What the brokers say in one poll. Every log and commit has moved since the last, and a group in five lags.
struct Answers {
    now: Timestamp,
    metadata: Metadata,
    listing: Listing,
    commits: Vec<GroupCommits>,
    offsets: [(OffsetKind, Vec<TopicOffsets>); 3],
}

impl Answers {
    fn of_poll(poll: i64) -> Self {
        let topic = |n: usize| Name::from(format!("topic-{}", n % TOPICS));
        let group = |n: usize| Name::from(format!("group-{n}"));
        let end = 1000 + 100 * poll;

        let replicas = || BrokerIds::from_slice(&[BROKER]);
        let partition = |index| PartitionMetadata {
            index,
            leader: Some(BROKER),
            leader_epoch: Some(0),
            replicas: replicas(),
            in_sync: replicas(),
        };
        let topics = (0..TOPICS).map(|n| TopicMetadata {
            name: topic(n),
            id: None,
            internal: false,
            partitions: (0..PARTITIONS).map(partition).collect(),
        });
        let brokers = vec![BrokerMetadata { id: BROKER, address: "kafka:9092".to_owned(), rack: None }];
        let listed =
            |n| ListedGroup { name: group(n), kind: GroupKind::Classic, state: Some(GroupState::Empty) };
        let commits = (0..GROUPS).map(|n| {
            let offset = if n % 5 == 0 { end - 1 - n as i64 / 5 } else { end };
            let topics = (0..TOPICS_PER_GROUP).map(|nth| TopicCommits {
                topic: topic(n * 7 + nth),
                partitions: (0..PARTITIONS)
                    .map(|partition| Commit { partition, offset, share_lag: None })
                    .collect(),
            });
            GroupCommits { group: group(n), topics: topics.collect() }
        });
        let all_at = |offset| {
            let partitions = || (0..PARTITIONS).map(|partition| (partition, offset)).collect();
            (0..TOPICS).map(|n| TopicOffsets { topic: topic(n), partitions: partitions() }).collect()
        };
        Self {
            now: Timestamp::from_millis(1_800_000_000_000 + 15_000 * poll),
            metadata: Metadata { cluster_id: None, brokers, topics: topics.collect() },
            listing: Listing { broker: BROKER, groups: (0..GROUPS).map(listed).collect() },
            commits: commits.collect(),
            offsets: [
                (OffsetKind::End, all_at(end)),
                (OffsetKind::Start, all_at(0)),
                (OffsetKind::Stable, all_at(end)),
            ],
        }
    }

    fn give_to(self, tracker: &mut Tracker) -> Snapshot {
        tracker.begin_poll(self.now);
        tracker.observe_metadata(self.metadata);
        tracker.observe_broker(BROKER, true);
        tracker.observe_listings(vec![self.listing]);
        black_box(tracker.groups_to_fetch());
        tracker.observe_commits(Some(BROKER), self.commits);
        for (kind, offsets) in self.offsets {
            black_box(tracker.offsets_wanted(kind));
            tracker.observe_offsets(kind, offsets, self.now, self.now);
        }
        black_box(tracker.plan_reads(self.now));
        tracker.finish_poll(self.now)
    }
}

/// One whose trend window is full.
fn seasoned_tracker(polls: &mut impl Iterator<Item = Answers>) -> (Tracker, Snapshot) {
    let mut tracker = Tracker::new("bench".into(), Settings::default());
    let snapshot = polls.take(25).map(|answers| answers.give_to(&mut tracker)).last().unwrap();
    assert_eq!(snapshot.groups.len(), GROUPS);
    (tracker, snapshot)
}

fn poll_and_page(criterion: &mut Criterion) {
    let mut polls = (0..).map(Answers::of_poll);
    let (mut tracker, snapshot) = seasoned_tracker(&mut polls);
    let mut group = criterion.benchmark_group("100000 commits");
    group.throughput(Throughput::Elements(COMMITS));
    group.bench_function("tracker poll", |bencher| {
        let poll = |answers: Answers| answers.give_to(&mut tracker);
        bencher.iter_batched(|| polls.next().unwrap(), poll, BatchSize::PerIteration);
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

criterion_group! {
    name = hot_paths;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    targets = poll_and_page, batch_reader
}
criterion_main!(hot_paths);
