//! One broker with its topics and groups, polled as the collector polls a real one.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use plimsoll::model::*;

use crate::log::Log;

pub const POLL: Duration = Duration::from_secs(15);
pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);
const BROKER: BrokerId = 1;
const OFFSETS_TOPIC: &str = "__consumer_offsets";

pub struct StoredTopic {
    pub id: u8,
    pub logs: Vec<Log>,
    pub config: TopicConfig,
}

#[derive(Default)]
pub struct StoredGroup {
    pub commits: BTreeMap<(&'static str, i32), i64>,
    pub share_lag: Option<i64>,
    pub members: Vec<Member>,
    pub state: Option<GroupState>,
    pub unlisted: bool,
    /// Commits that land after a poll has read the group's, and before it reads the log starts.
    pub late_commits: BTreeMap<(&'static str, i32), i64>,
}

/// What the broker has been asked.
#[derive(Default)]
pub struct Load {
    pub fetch_requests: usize,
    pub fetched_bytes: usize,
    pub lost_fetches: usize,
    pub searches: usize,
    pub offsets: usize,
    pub lowest_offset_read: Option<i64>,
}

pub struct World {
    /// The exporter's monotonic time.
    pub now: Timestamp,
    pub clock_offset: ClockOffset,
    pub settings: Settings,
    pub topics: BTreeMap<&'static str, StoredTopic>,
    pub groups: BTreeMap<String, StoredGroup>,
    /// The topics without the Describe ACL, which Kafka leaves out of the metadata and of the commits.
    pub hidden: BTreeSet<&'static str>,
    pub may_read: bool,
    pub describes_groups: bool,
    pub failing_offsets: Option<OffsetKind>,
    pub gives_sizes: bool,
    pub gives_epoch_ends: bool,
    /// A larger reply to a Fetch times out.
    pub link_bytes: usize,
    pub coordinator_answers: bool,
    /// It still gives its list, without the groups, and refuses all else.
    pub coordinator_resigned: bool,
    pub reachable: bool,
    pub load: Load,
    coordinator: BrokerId,
    tracker: Option<Tracker>,
}

impl World {
    /// Has the topic `t`, with that many partitions.
    pub fn new(partitions: usize) -> Self {
        let mut world = Self {
            now: Timestamp::from_millis(1_800_000_000_000),
            clock_offset: ClockOffset::default(),
            settings: Settings::default(),
            topics: BTreeMap::new(),
            groups: BTreeMap::new(),
            hidden: BTreeSet::new(),
            may_read: true,
            describes_groups: true,
            failing_offsets: None,
            gives_sizes: false,
            gives_epoch_ends: true,
            link_bytes: usize::MAX,
            coordinator: BROKER,
            coordinator_answers: true,
            coordinator_resigned: false,
            reachable: true,
            load: Load::default(),
            tracker: None,
        };
        world.create_topic("t", partitions);
        world
    }

    pub fn create_topic(&mut self, name: &'static str, partitions: usize) {
        let config = TopicConfig {
            deletes: true,
            compacts: false,
            retention: Some(HOUR * 168),
            retention_bytes: None,
            segment_bytes: Some(1 << 30),
            segment_time: Some(HOUR * 168),
            tiered: None,
            min_in_sync: Some(1),
            max_batch_bytes: Some(1 << 20),
            ..TopicConfig::default()
        };
        let id = self.topics.get(name).map_or(1, |old| old.id + 1);
        self.topics.insert(
            name,
            StoredTopic { id, logs: (0..partitions).map(|_| Log::default()).collect(), config },
        );
    }

    pub fn topic(&mut self, name: &str) -> &mut StoredTopic {
        self.topics.get_mut(name).unwrap()
    }

    pub fn log(&mut self, partition: usize) -> &mut Log {
        &mut self.topic("t").logs[partition]
    }

    /// Writes one batch to `t`, stamped `ago` before now.
    pub fn write(&mut self, partition: usize, count: usize, ago: Duration) {
        let stamp = self.now - ago;
        self.log(partition).write(count, stamp);
    }

    /// The group `g`.
    pub fn group(&mut self) -> &mut StoredGroup {
        self.groups.entry("g".into()).or_default()
    }

    pub fn commit(&mut self, partition: i32, offset: i64) {
        self.group().commits.insert(("t", partition), offset);
    }

    pub fn join(&mut self, id: &str, topic: &str, partitions: &[i32]) {
        let assignment = vec![TopicPartitions { topic: topic.into(), partitions: partitions.to_vec() }];
        self.group().members.push(Member { id: id.into(), assignment, ..Member::default() });
    }

    /// Hands the groups to another broker, which leads nothing else.
    pub fn move_coordinator(&mut self) {
        self.create_topic(OFFSETS_TOPIC, 1);
        self.coordinator += 1;
    }

    pub fn restart_exporter(&mut self) {
        self.tracker = None;
    }

    /// Polls now, and returns the group `g`.
    pub fn poll_group(&mut self) -> Group {
        self.poll()
            .groups
            .into_iter()
            .find(|group| &*group.name == "g")
            .expect("the group is in the snapshot")
    }

    /// Lets one interval pass first.
    pub fn next_poll(&mut self) -> Group {
        self.now = self.now + POLL;
        self.poll_group()
    }

    pub fn poll_for(&mut self, duration: Duration) -> Group {
        (0..duration.as_secs() / POLL.as_secs()).map(|_| self.next_poll()).reduce(|_, last| last).unwrap()
    }

    pub fn poll(&mut self) -> Snapshot {
        let mut tracker =
            self.tracker.take().unwrap_or_else(|| Tracker::new("test".into(), self.settings.clone()));
        tracker.observe_clock(self.clock_offset);
        tracker.begin_poll(self.now);
        if self.reachable {
            tracker.observe_metadata(self.metadata());
            tracker.observe_broker(BROKER, true);
            let config = |name: Name| (name.clone(), Some(self.topics[&*name].config.clone()));
            tracker.observe_configs(tracker.configs_wanted().into_iter().map(config).collect());
            self.poll_groups(&mut tracker);
            self.poll_epoch_ends(&mut tracker);
            self.poll_offsets(&mut tracker);
            self.poll_sizes(&mut tracker);
            tracker.recheck_commits(self.commits(tracker.groups_to_recheck()));
            self.poll_records(&mut tracker);
        }
        let snapshot = tracker.finish_poll(self.now);
        self.tracker = Some(tracker);
        snapshot
    }

    fn metadata(&self) -> Metadata {
        let partition = |index, log: &Log, broker| PartitionMetadata {
            index,
            leader: (!log.leaderless).then_some(broker),
            leader_epoch: Some(log.epoch_ends.len() as i32),
            replicas: [broker].as_slice().into(),
            in_sync: [broker].as_slice().into(),
        };
        let broker_of = |topic| if topic == OFFSETS_TOPIC { self.coordinator } else { BROKER };
        let visible = self.topics.iter().filter(|(name, _)| !self.hidden.contains(*name));
        let topics = visible.map(|(name, topic)| TopicMetadata {
            name: (*name).into(),
            id: Some(TopicId([topic.id; 16])),
            internal: false,
            partitions: (0..)
                .zip(&topic.logs)
                .map(|(index, log)| partition(index, log, broker_of(*name)))
                .collect(),
        });
        let brokers = (BROKER..=self.coordinator).map(|id| BrokerMetadata {
            id,
            address: "broker:9092".into(),
            rack: None,
        });
        Metadata { cluster_id: None, brokers: brokers.collect(), topics: topics.collect() }
    }

    fn list(&self, tracker: &mut Tracker, groups: Vec<ListedGroup>) {
        let mut listings = vec![Listing { broker: self.coordinator, groups }];
        listings.extend((BROKER..self.coordinator).map(|broker| Listing { broker, groups: Vec::new() }));
        let missing = tracker.groups_to_locate(&listings).into_iter();
        tracker.observe_coordinators(missing.map(|group| (group, Some(self.coordinator))).collect());
        tracker.observe_listings(listings);
    }

    fn poll_groups(&mut self, tracker: &mut Tracker) {
        if !self.coordinator_answers {
            return tracker.observe_listings(Vec::new());
        }
        if self.coordinator_resigned {
            return self.list(tracker, Vec::new());
        }
        let kind = |group: &StoredGroup| {
            if group.share_lag.is_some() { GroupKind::Share } else { GroupKind::Classic }
        };
        let state = |group: &StoredGroup| {
            group.state.unwrap_or(if group.members.is_empty() {
                GroupState::Empty
            } else {
                GroupState::Stable
            })
        };
        let listed = self.groups.iter().filter(|(_, group)| !group.unlisted);
        let groups = listed.map(|(name, group)| ListedGroup {
            name: name.as_str().into(),
            kind: kind(group),
            state: Some(state(group)),
        });
        self.list(tracker, groups.collect());
        let descriptions =
            tracker.groups_to_describe().into_iter().filter_map(|GroupRef { name, .. }| {
                let group = self.groups.get(&*name).filter(|_| self.describes_groups)?;
                let members = group.members.clone();
                Some(GroupDescription {
                    name,
                    kind: kind(group),
                    state: state(group),
                    epoch: None,
                    members,
                    assigns_partitions: true,
                })
            });
        tracker.observe_descriptions(descriptions.collect());
        tracker.observe_commits(Some(self.coordinator), self.commits(tracker.groups_to_fetch()));
        let vanished = tracker.vanished_topics().into_iter().map(|topic| {
            let is_hidden = self.hidden.contains(&*topic);
            (topic, if is_hidden { VanishedTopic::Hidden } else { VanishedTopic::Deleted })
        });
        tracker.observe_vanished_topics(vanished.collect());
        for group in self.groups.values_mut() {
            group.commits.append(&mut group.late_commits);
        }
    }

    fn commits(&self, groups: Vec<GroupRef>) -> Vec<GroupCommits> {
        let commits = |GroupRef { name, .. }| {
            let mut topics = BTreeMap::<&str, Vec<Commit>>::new();
            if let Some(group) = self.groups.get(&*name) {
                for (&(topic, partition), &offset) in
                    group.commits.iter().filter(|((topic, _), _)| !self.hidden.contains(topic))
                {
                    topics.entry(topic).or_default().push(Commit {
                        partition,
                        offset,
                        share_lag: group.share_lag,
                    });
                }
            }
            let topics = topics
                .into_iter()
                .map(|(topic, partitions)| TopicCommits { topic: topic.into(), partitions });
            GroupCommits { group: name, topics: topics.collect() }
        };
        groups.into_iter().map(commits).collect()
    }

    fn stored(&self, partition: &PartitionRef) -> &Log {
        &self.topics[&*partition.topic].logs[partition.partition as usize]
    }

    fn poll_epoch_ends(&self, tracker: &mut Tracker) {
        let wanted = tracker.epoch_ends_wanted().into_iter().filter(|_| self.gives_epoch_ends);
        let ends = wanted.filter_map(|(partition, epoch)| {
            let end = *self.stored(&partition).epoch_ends.get(epoch as usize)?;
            Some(TopicOffsets { topic: partition.topic, partitions: vec![(partition.partition, end)] })
        });
        tracker.observe_epoch_ends(ends.collect(), self.now);
    }

    fn poll_sizes(&self, tracker: &mut Tracker) {
        if self.gives_sizes && tracker.sizes_due(BROKER) {
            let size =
                |(partition, log): (i32, &Log)| ReplicaSize { partition, bytes: log.bytes(), future: false };
            let topics = self.topics.iter().map(|(name, topic)| TopicReplicas {
                topic: (*name).into(),
                replicas: (0..).zip(&topic.logs).map(size).collect(),
            });
            let dir = LogDirReading {
                path: "/data".into(),
                online: true,
                volume: None,
                topics: Some(topics.collect()),
            };
            tracker.observe_log_dirs(BROKER, Ok(vec![dir]), self.now);
        }
    }

    fn poll_offsets(&mut self, tracker: &mut Tracker) {
        for kind in [OffsetKind::End, OffsetKind::Start, OffsetKind::LocalStart, OffsetKind::Stable] {
            let answers = self.failing_offsets != Some(kind);
            let offsets = tracker.offsets_wanted(kind).into_iter().filter(|_| answers).map(|partition| {
                self.load.offsets += 1;
                let log = self.stored(&partition);
                let offset = match kind {
                    OffsetKind::End => log.end,
                    OffsetKind::Start => log.start,
                    OffsetKind::LocalStart => log.local_start,
                    OffsetKind::Stable => log.stable(),
                };
                TopicOffsets { topic: partition.topic, partitions: vec![(partition.partition, offset)] }
            });
            tracker.observe_offsets(kind, offsets.collect(), self.now, self.now);
        }
    }

    fn poll_records(&mut self, tracker: &mut Tracker) {
        loop {
            let plan = tracker.plan_reads(self.now);
            if plan.is_empty() {
                return;
            }
            for request in &plan.fetches {
                let before = self.load.fetched_bytes;
                let mut results = self.fetch(request);
                if self.load.fetched_bytes - before > self.link_bytes {
                    self.load.lost_fetches += 1;
                    results.fill(Fetched::Failed);
                    tracker.record_lost_fetch(request);
                } else {
                    tracker
                        .record_fetch_capacity(BROKER, (self.link_bytes / 3).try_into().unwrap_or(u32::MAX));
                }
                tracker.record_fetch(request, results);
            }
            for request in &plan.searches {
                let found: Vec<_> = request
                    .partitions
                    .iter()
                    .map(|search| self.stored(&search.partition).search(search.time))
                    .collect();
                self.load.searches += found.len();
                for found in &found {
                    if let Found::Record { offset, .. } = found {
                        self.note_read(*offset);
                    }
                }
                tracker.record_search(request, found);
            }
        }
    }

    fn fetch(&mut self, request: &FetchRequest) -> Vec<Fetched> {
        self.load.fetch_requests += 1;
        let mut sent = 0;
        let results = request.partitions.iter().map(|fetch| {
            if !self.may_read {
                return Fetched::Denied;
            }
            self.note_read(fetch.offset);
            let limit = (request.max_bytes as usize).saturating_sub(sent).min(fetch.max_bytes as usize);
            let (batches, bytes) =
                self.stored(&fetch.partition).fetch(fetch, limit, sent == 0, request.isolation);
            sent += bytes;
            Fetched::Batches { batches, bytes }
        });
        let results = results.collect();
        self.load.fetched_bytes += sent;
        results
    }

    fn note_read(&mut self, offset: i64) {
        self.load.lowest_offset_read =
            Some(self.load.lowest_offset_read.map_or(offset, |lowest| lowest.min(offset)));
    }
}

pub fn exact(age: Duration) -> Option<Age> {
    Some(Age { estimate: age, uncertainty: Duration::ZERO })
}
