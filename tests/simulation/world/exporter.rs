//! Asks the simulated cluster what the tracker wants to know, in the collector's order.

use std::time::Duration;

use plimsoll::model::*;

use super::cluster::Cluster;
use super::log::Log;
use super::topic::Partition;

const BATCH_BYTES: u64 = 16_384;

/// A consumer group, as its coordinator would tell of it in one poll.
#[derive(Clone, Debug)]
pub struct GroupView {
    pub description: GroupDescription,
    pub commits: Vec<TopicCommits>,
}

pub struct Exporter {
    pub may_read_configs: bool,
    /// The partitions searched by time so far.
    pub searches: usize,
    tracker: Tracker,
    poll_interval: Duration,
}

impl Exporter {
    pub fn new(settings: Settings) -> Self {
        let poll_interval = settings.poll_interval;
        Self {
            may_read_configs: true,
            searches: 0,
            tracker: Tracker::new("simulated".into(), settings),
            poll_interval,
        }
    }

    pub fn polling_every(poll_interval: Duration) -> Self {
        Self::new(Settings { poll_interval, ..Settings::default() })
    }

    /// Lets one poll interval pass, and polls a cluster that has no groups.
    pub fn tick(&mut self, cluster: &mut Cluster) -> Snapshot {
        cluster.run(self.poll_interval);
        self.poll(cluster, &[])
    }

    /// Ticks for `duration`, and returns the last snapshot.
    pub fn watch(&mut self, cluster: &mut Cluster, duration: Duration) -> Snapshot {
        let polls = duration.div_duration_f64(self.poll_interval).ceil() as usize;
        (0..polls).map(|_| self.tick(cluster)).last().unwrap()
    }

    /// One poll, which takes no time.
    pub fn poll(&mut self, cluster: &Cluster, groups: &[GroupView]) -> Snapshot {
        let now = cluster.now;
        self.tracker.begin_poll(now);
        self.tracker.observe_metadata(metadata(cluster));
        for (id, broker) in (0..).zip(&cluster.brokers) {
            self.tracker.observe_broker(id, broker.up);
        }
        self.poll_groups(cluster, groups);

        let config = |name: Name| {
            let config = self.may_read_configs.then(|| cluster.topic(&name).config.clone());
            (name, config)
        };
        self.tracker.observe_configs(self.tracker.configs_wanted().into_iter().map(config).collect());
        self.tracker.observe_reassignments(reassignments(cluster));
        for kind in [OffsetKind::End, OffsetKind::Start, OffsetKind::LocalStart, OffsetKind::Stable] {
            let offsets = offsets(cluster, kind, &self.tracker.offsets_wanted(kind));
            self.tracker.observe_offsets(kind, offsets, now, now);
        }
        let doubted = commits(groups, &self.tracker.groups_to_recheck());
        self.tracker.recheck_commits(doubted);
        for (id, broker) in (0..).zip(&cluster.brokers) {
            let dirs = broker.up.then(|| vec![log_dir(cluster, id, self.tracker.sizes_due(id))]);
            self.tracker.observe_log_dirs(id, dirs.ok_or(Reason::Unreachable), now);
        }
        self.read(cluster);
        self.tracker.finish_poll(now)
    }

    /// The first broker that is up coordinates every group.
    fn poll_groups(&mut self, cluster: &Cluster, groups: &[GroupView]) {
        let mut listed: Vec<_> = (groups.iter().map(|group| &group.description))
            .map(|group| ListedGroup { name: group.name.clone(), kind: group.kind, state: Some(group.state) })
            .collect();
        let up = || (0..).zip(&cluster.brokers).filter(|(_, broker)| broker.up).map(|(id, _)| id);
        let listings = up().map(|broker| Listing { broker, groups: std::mem::take(&mut listed) });
        self.tracker.observe_listings(listings.collect());

        let described =
            find(groups, &self.tracker.groups_to_describe()).map(|own| own.description.clone()).collect();
        self.tracker.observe_descriptions(described);
        self.tracker.observe_commits(up().next(), commits(groups, &self.tracker.groups_to_fetch()));
    }

    fn read(&mut self, cluster: &Cluster) {
        loop {
            let plan = self.tracker.plan_reads(cluster.now);
            if plan.is_empty() {
                return;
            }
            for request in &plan.fetches {
                self.tracker.record_fetch(request, fetch(cluster, request));
            }
            for request in &plan.searches {
                let found =
                    request.partitions.iter().map(|own| log(cluster, &own.partition).search(own.time));
                self.tracker.record_search(request, found.collect());
                self.searches += request.partitions.len();
            }
        }
    }
}

fn find<'a>(groups: &'a [GroupView], wanted: &[GroupRef]) -> impl Iterator<Item = &'a GroupView> {
    groups.iter().filter(|group| wanted.iter().any(|wanted| wanted.name == group.description.name))
}

fn commits(groups: &[GroupView], wanted: &[GroupRef]) -> Vec<GroupCommits> {
    let commits =
        |own: &GroupView| GroupCommits { group: own.description.name.clone(), topics: own.commits.clone() };
    find(groups, wanted).map(commits).collect()
}

fn metadata(cluster: &Cluster) -> Metadata {
    let partition = |(index, partition): (i32, &Partition)| {
        let holders = || partition.replicas.iter().map(|replica| replica.broker);
        PartitionMetadata {
            index,
            leader: cluster.leader(partition).map(|leader| leader.broker),
            leader_epoch: None,
            replicas: holders().chain(partition.moving.map(|moving| moving.to)).collect(),
            in_sync: holders().filter(|&broker| cluster.brokers[broker as usize].up).collect(),
        }
    };
    let topics = cluster.topics.iter().map(|topic| TopicMetadata {
        name: topic.name.clone(),
        id: Some(topic.id),
        internal: topic.name.starts_with("__"),
        partitions: (0..).zip(&topic.partitions).map(partition).collect(),
    });
    let up = (0..).zip(&cluster.brokers).filter(|(_, broker)| broker.up);
    let brokers = up.map(|(id, _)| BrokerMetadata { id, address: format!("broker-{id}:9092"), rack: None });
    Metadata { cluster_id: None, brokers: brokers.collect(), topics: topics.collect() }
}

fn reassignments(cluster: &Cluster) -> Vec<Reassignment> {
    let mut all = Vec::new();
    for topic in &cluster.topics {
        for (partition, moving) in
            (0..).zip(&topic.partitions).filter_map(|(at, own)| Some((at, own.moving?)))
        {
            let (adding, removing) = ([moving.to][..].into(), [moving.from][..].into());
            all.push(Reassignment { topic: topic.name.clone(), partition, adding, removing });
        }
    }
    all
}

fn log<'a>(cluster: &'a Cluster, wanted: &PartitionRef) -> &'a Log {
    &cluster.leader(&cluster.topic(&wanted.topic).partitions[wanted.partition as usize]).unwrap().log
}

fn offsets(cluster: &Cluster, kind: OffsetKind, wanted: &[PartitionRef]) -> Vec<TopicOffsets> {
    let offset = |wanted: &PartitionRef| match kind {
        // Redpanda gives the start of the remote tier for both.
        OffsetKind::Start | OffsetKind::LocalStart
            if cluster.topic(&wanted.topic).config.local_retention_is_target =>
        {
            (wanted.partition, 0)
        }
        OffsetKind::Start | OffsetKind::LocalStart => (wanted.partition, log(cluster, wanted).start),
        OffsetKind::Stable | OffsetKind::End => {
            let held = cluster.topic(&wanted.topic).partitions[wanted.partition as usize].held_watermark;
            (wanted.partition, held.unwrap_or(log(cluster, wanted).end))
        }
    };
    let topics = wanted.chunk_by(|a, b| a.topic == b.topic);
    topics
        .map(|own| TopicOffsets { topic: own[0].topic.clone(), partitions: own.iter().map(offset).collect() })
        .collect()
}

fn log_dir(cluster: &Cluster, broker: BrokerId, with_sizes: bool) -> LogDirReading {
    let size = |(partition, own): (i32, &Partition)| {
        Some(ReplicaSize { partition, bytes: own.bytes_on(broker)?, future: false })
    };
    let topics = cluster.topics.iter().map(|topic| TopicReplicas {
        topic: topic.name.clone(),
        replicas: (0..).zip(&topic.partitions).filter_map(size).collect(),
    });
    let total_bytes = cluster.brokers[broker as usize].capacity;
    LogDirReading {
        path: "/data".into(),
        online: true,
        volume: Some(Volume {
            total_bytes,
            usable_bytes: total_bytes.saturating_sub(cluster.used_bytes(broker)),
        }),
        topics: with_sizes.then(|| topics.collect()),
    }
}

/// Gives as many whole batches as fit, and the request's first batch whatever its size.
fn fetch(cluster: &Cluster, request: &FetchRequest) -> Vec<Fetched> {
    let mut sent = 0;
    let answer = |fetch: &Fetch| {
        let log = log(cluster, &fetch.partition);
        if !(log.start..=log.end).contains(&fetch.offset) {
            return Fetched::Failed;
        }
        let limit = fetch.max_bytes.min(request.max_bytes.saturating_sub(sent));
        let (mut batches, mut bytes, mut offset) = (Vec::new(), 0, fetch.offset);
        while let Some(batch) = batch_at(log, offset, &fetch.wanted) {
            if bytes + batch.stored_bytes > limit && sent + bytes > 0 {
                bytes = bytes.max(limit);
                break;
            }
            bytes += batch.stored_bytes;
            offset = batch.last_offset + 1;
            batches.push(batch);
        }
        sent += bytes;
        Fetched::Batches { batches, bytes: bytes as usize }
    };
    request.partitions.iter().map(answer).collect()
}

fn batch_at(log: &Log, offset: i64, wanted: &[i64]) -> Option<Batch> {
    let (run_base, run) = log.run_at(offset)?;
    let length = (BATCH_BYTES / run.record_bytes).max(1) as i64;
    let base_offset = (offset - (offset - run_base) % length).max(log.start);
    let last_offset = (offset - (offset - run_base) % length + length).min(run_base + run.count) - 1;
    let count = (last_offset - base_offset + 1) as u64;
    let inside = wanted.iter().copied().filter(|&offset| base_offset < offset && offset <= last_offset);
    let records = [base_offset].into_iter().chain(inside);
    let shape = BatchShape {
        codec: Codec::None,
        records: count as u32,
        plain_bytes: count * run.record_bytes,
        p95_record_bytes: run.record_bytes as u32,
        out_of_order: None,
    };
    Some(Batch {
        base_offset,
        last_offset,
        max_timestamp: log.timestamp_at(last_offset),
        transactional: false,
        stored_bytes: shape.plain_bytes as u32,
        content: BatchContent::Records {
            records: records.map(|offset| Record { offset, timestamp: log.timestamp_at(offset) }).collect(),
            shape: Some(shape),
        },
    })
}
