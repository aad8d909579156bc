//! What the simulated cluster answers to each request of a poll.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use plimsoll::model::*;

use super::cluster::{Cluster, LogDirsReply};
use super::group::StoredGroup;
use super::log::Log;
use super::topic::{Partition, Topic};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

/// What one exporter can see of the cluster, given its ACLs, its network and its host.
pub struct Access {
    /// The topics without the Describe ACL, which Kafka leaves out of the metadata and of the commits.
    pub hidden: BTreeSet<&'static str>,
    pub may_read: bool,
    pub may_read_configs: bool,
    /// What a broker gives as `offsets.retention.minutes`. `None` without the ACL.
    pub offsets_retention: Option<Duration>,
    pub reachable: bool,
    /// The bytes that the network carries in one request timeout. A larger reply to a Fetch is lost.
    pub link_bytes: usize,
    pub reads_log_dirs: bool,
    /// What a sidecar measures on each path.
    pub mounts: Vec<(String, Option<Volume>)>,
    pub clock_offset: ClockOffset,
    /// Whether the brokers can search for the largest timestamp, as they can from Kafka 3.0.
    pub finds_largest: bool,
    pub mirrors: MirrorFlows,
    pub connectors: Vec<(Name, Vec<Connector>)>,
}

impl Default for Access {
    fn default() -> Self {
        Self {
            hidden: BTreeSet::new(),
            may_read: true,
            may_read_configs: true,
            offsets_retention: Some(super::DAY * 7),
            reachable: true,
            link_bytes: usize::MAX,
            reads_log_dirs: true,
            mounts: Vec::new(),
            clock_offset: ClockOffset::default(),
            finds_largest: true,
            mirrors: MirrorFlows::default(),
            connectors: Vec::new(),
        }
    }
}

/// What the brokers have been asked so far.
#[derive(Default)]
pub struct Requests {
    pub fetches: usize,
    pub fetched_bytes: usize,
    pub lost_fetches: usize,
    /// Partitions searched by time.
    pub searches: usize,
    /// Partitions searched for their largest timestamp.
    pub last_write_searches: usize,
    /// Partitions whose start or end was asked for.
    pub offsets: usize,
    /// DescribeLogDirs requests that asked for the sizes of replicas.
    pub sizes: usize,
    pub offsets_retentions: usize,
    pub transaction_owners: usize,
    pub lowest_offset_read: Option<i64>,
}

impl Requests {
    fn note_read(&mut self, offset: i64) {
        self.lowest_offset_read = Some(self.lowest_offset_read.map_or(offset, |lowest| lowest.min(offset)));
    }
}

/// Answers one poll.
pub(super) struct Replies<'a> {
    cluster: &'a mut Cluster,
    access: &'a Access,
    requests: &'a mut Requests,
    /// Each topic's index in the cluster.
    topics: BTreeMap<Name, usize>,
    background: Vec<BackgroundReply>,
    problems: Vec<Problem>,
    runs: Vec<CollectorRun>,
}

impl<'a> Replies<'a> {
    pub fn new(cluster: &'a mut Cluster, access: &'a Access, requests: &'a mut Requests) -> Self {
        let topics = cluster.topics.iter().map(|topic| topic.name.clone()).zip(0..).collect();
        Self {
            cluster,
            access,
            requests,
            topics,
            background: Vec::new(),
            problems: Vec::new(),
            runs: Vec::new(),
        }
    }

    fn topic(&self, name: &str) -> &Topic {
        &self.cluster.topics[self.topics[name]]
    }

    /// With its leader's log.
    fn partition(&self, asked: &PartitionRef) -> (&Partition, &Log) {
        let partition = &self.topic(&asked.topic).partitions[asked.partition as usize];
        (partition, &self.cluster.leader(partition).unwrap().log)
    }

    fn offset(&self, asked: &PartitionRef, kind: OffsetKind) -> i64 {
        let (partition, log) = self.partition(asked);
        let high_watermark = partition.held_watermark.unwrap_or(log.end);
        match kind {
            OffsetKind::Start => log.start,
            // Redpanda gives the start of the remote tier for both.
            OffsetKind::LocalStart if self.topic(&asked.topic).config.local_retention_is_target => log.start,
            OffsetKind::LocalStart => log.local_start.max(log.start),
            OffsetKind::Stable => log.stable().min(high_watermark),
            OffsetKind::End => high_watermark,
        }
    }

    fn commits(&self, group: &StoredGroup) -> Vec<TopicCommits> {
        let mut topics = Vec::<TopicCommits>::new();
        for (&(topic, partition), &offset) in &group.commits {
            let commit = Commit {
                partition,
                offset,
                share_lag: group.share_lag,
                has_leader_epoch: group.has_leader_epochs,
            };
            match topics.last_mut().filter(|last| *last.topic == *topic) {
                Some(last) => last.partitions.push(commit),
                None => topics.push(TopicCommits { topic: topic.into(), partitions: vec![commit] }),
            }
        }
        topics.retain(|commits| !self.access.hidden.contains(&*commits.topic));
        topics
    }

    fn fetch(&mut self, request: FetchRequest) -> ReadResult {
        let end =
            if request.isolation == Isolation::Committed { OffsetKind::Stable } else { OffsetKind::End };
        let mut sent = 0;
        let answer = |fetch: &Fetch| {
            if !self.access.may_read {
                return Fetched::Denied;
            }
            self.requests.note_read(fetch.offset);
            let (_, log) = self.partition(&fetch.partition);
            if !(log.start..=log.end).contains(&fetch.offset) {
                return Fetched::Failed;
            }
            let limit = (request.max_bytes as usize).saturating_sub(sent).min(fetch.max_bytes as usize);
            let (batches, bytes) = log.fetch(fetch, self.offset(&fetch.partition, end), limit, sent == 0);
            sent += bytes;
            Fetched::Batches { batches, bytes }
        };
        let results = request.partitions.iter().map(answer).collect();
        self.requests.fetches += 1;
        self.requests.fetched_bytes += sent;
        if sent > self.access.link_bytes {
            self.requests.lost_fetches += 1;
            return ReadResult::FetchFailed { request, reply_lost: true };
        }
        let took = REQUEST_TIMEOUT.mul_f64(sent as f64 / self.access.link_bytes as f64);
        ReadResult::Fetched { request, results, took }
    }

    fn search(&mut self, request: SearchRequest) -> ReadResult {
        if request.finds_largest {
            self.requests.last_write_searches += request.partitions.len();
            let answer = |search: &Search| match self.access.finds_largest {
                true => self.partition(&search.partition).1.largest_stamp(),
                false => Found::Failed,
            };
            let results = request.partitions.iter().map(answer).collect();
            return ReadResult::Searched { request, results };
        }
        self.requests.searches += request.partitions.len();
        let answer = |search: &Search| {
            let found = self.partition(&search.partition).1.search(search.time);
            if let Found::Record { offset, .. } = found {
                self.requests.note_read(offset);
            }
            found
        };
        let results = request.partitions.iter().map(answer).collect();
        ReadResult::Searched { request, results }
    }
}

impl KafkaSource for Replies<'_> {
    fn now(&self) -> Timestamp {
        self.cluster.now
    }

    fn clock_offset(&self) -> ClockOffset {
        self.access.clock_offset
    }

    fn request_timeout(&self) -> Duration {
        REQUEST_TIMEOUT
    }

    fn is_enabled(&self, collector: Collector) -> bool {
        collector != Collector::LogDirs || self.access.reads_log_dirs
    }

    fn brokers(&self) -> Vec<BrokerId> {
        self.cluster.brokers_up().collect()
    }

    async fn metadata(&mut self) -> Result<Metadata, Problem> {
        if !self.access.reachable {
            let problem =
                Problem { reason: Reason::Unreachable, missing_right: None, message: String::new() };
            self.problems.push(problem.clone());
            return Err(problem);
        }
        let mut metadata = self.cluster.metadata();
        metadata.topics.retain(|topic| !self.access.hidden.contains(&*topic.name));
        Ok(metadata)
    }

    async fn ping(&mut self, broker: BrokerId) -> bool {
        self.cluster.brokers_up().any(|id| id == broker)
    }

    async fn list_groups(&mut self) -> GroupListings {
        let (cluster, brokers_up) = (&*self.cluster, self.brokers());
        let listing = |&broker: &BrokerId| {
            let coordinates = cluster.coordinator_id() == Some(broker);
            let has_groups = coordinates && !cluster.coordinator.resigned;
            let listed = cluster.groups.iter().filter(|(_, group)| has_groups && !group.unlisted);
            let groups = listed.map(|(name, group)| ListedGroup {
                name: name.as_str().into(),
                kind: group.kind(),
                state: Some(group.state()),
            });
            (!coordinates || cluster.coordinator.answers)
                .then(|| Listing { broker, groups: groups.collect() })
        };
        GroupListings { listings: brokers_up.iter().filter_map(listing).collect(), brokers_up }
    }

    async fn find_coordinators(&mut self, groups: Vec<Name>) -> HashMap<Name, Option<BrokerId>> {
        let found = groups.into_iter().filter(|_| self.cluster.coordinator.answers);
        found.map(|group| (group, self.cluster.coordinator_id())).collect()
    }

    async fn describe_groups(
        &mut self,
        groups: Vec<GroupRef>,
        mut on_reply: impl FnMut(Vec<GroupDescription>),
    ) {
        let describe = |GroupRef { name, .. }| {
            let group = self.cluster.groups.get(&*name)?;
            let (kind, state, epoch, members) =
                (group.kind(), group.state(), group.epoch, group.members.clone());
            Some(GroupDescription { name, kind, state, epoch, members, assigns_partitions: true })
        };
        if self.cluster.coordinator.serves_groups() && self.cluster.coordinator.describes_groups {
            on_reply(groups.into_iter().filter_map(describe).collect());
        }
    }

    async fn read_commits(
        &mut self,
        groups: Vec<GroupRef>,
        mut on_reply: impl FnMut(Option<BrokerId>, Vec<GroupCommits>),
    ) {
        // A group that does not exist has no offsets, which is no error.
        let commits = |GroupRef { name, .. }| {
            let topics = self.cluster.groups.get(&*name).map(|group| self.commits(group));
            GroupCommits { group: name, topics: topics.unwrap_or_default() }
        };
        if self.cluster.coordinator.serves_groups() {
            on_reply(self.cluster.coordinator_id(), groups.into_iter().map(commits).collect());
        }
        self.cluster.groups.values_mut().for_each(|group| group.commits.append(&mut group.late_commits));
    }

    async fn mirror_flows(&mut self) -> MirrorFlows {
        self.access.mirrors.clone()
    }

    async fn connectors(&mut self) -> Vec<(Name, Vec<Connector>)> {
        self.access.connectors.clone()
    }

    async fn check_vanished_topics(&mut self, topics: Vec<Name>) -> BTreeMap<Name, VanishedTopic> {
        let check = |topic: Name| match self.access.hidden.contains(&*topic) {
            true => Some((topic, VanishedTopic::Hidden)),
            false => (!self.topics.contains_key(&topic)).then_some((topic, VanishedTopic::Deleted)),
        };
        topics.into_iter().filter_map(check).collect()
    }

    async fn epoch_ends(
        &mut self,
        epochs: Vec<(PartitionRef, i32)>,
        mut on_reply: impl FnMut(Vec<TopicOffsets>, Timestamp),
    ) {
        let end = |(asked, epoch): (PartitionRef, i32)| {
            let end = *self.partition(&asked).0.epoch_ends.get(epoch as usize)?;
            Some(TopicOffsets { topic: asked.topic, partitions: vec![(asked.partition, end)] })
        };
        if self.cluster.gives_epoch_ends {
            on_reply(epochs.into_iter().filter_map(end).collect(), self.now());
        }
    }

    async fn list_offsets(
        &mut self,
        kind: OffsetKind,
        partitions: Vec<PartitionRef>,
        mut on_reply: impl FnMut(OffsetsReply),
    ) {
        self.requests.offsets += partitions.len();
        let offsets = partitions.chunk_by(|a, b| a.topic == b.topic).map(|of_topic| TopicOffsets {
            topic: of_topic[0].topic.clone(),
            partitions: of_topic.iter().map(|asked| (asked.partition, self.offset(asked, kind))).collect(),
        });
        if self.cluster.failing_offsets != Some(kind) {
            on_reply(OffsetsReply { offsets: offsets.collect(), asked: self.now(), answered: self.now() });
        }
    }

    async fn read_records(&mut self, plan: ReadPlan, mut on_result: impl FnMut(ReadResult)) {
        plan.searches.into_iter().for_each(|request| on_result(self.search(request)));
        plan.fetches.into_iter().for_each(|request| on_result(self.fetch(request)));
    }

    async fn transaction_owners(
        &mut self,
        partitions: Vec<(PartitionRef, i64)>,
    ) -> Vec<(PartitionRef, TransactionOwner)> {
        self.requests.transaction_owners += 1;
        let owner = |first_offset| TransactionOwner {
            producer_id: 7,
            first_offset,
            transactional_id: None,
            ongoing: None,
        };
        partitions
            .into_iter()
            .filter(|_| self.access.may_read)
            .map(|(at, stable)| (at, owner(stable)))
            .collect()
    }

    fn start_log_dirs(&mut self, requests: Vec<(BrokerId, SizesWanted)>) {
        for (broker, sizes) in requests {
            self.requests.sizes += usize::from(!matches!(sizes, SizesWanted::None));
            let Some(stored) = self.cluster.brokers.get(broker as usize) else { continue };
            let dirs = match &stored.log_dirs_reply {
                _ if !stored.up => Err(Reason::Unreachable),
                LogDirsReply::Truthful => Ok(vec![self.cluster.log_dir(broker, &sizes)]),
                LogDirsReply::Scripted(reply) => {
                    let mut dirs = reply.clone();
                    if matches!(sizes, SizesWanted::None) {
                        dirs.iter_mut().flatten().for_each(|dir| dir.topics = None);
                    }
                    dirs
                }
                LogDirsReply::Missing => continue,
            };
            self.background.push(BackgroundReply::LogDirs { broker, dirs, answered: self.now() });
        }
    }

    fn start_configs(&mut self, topics: Vec<Name>) {
        let config = |name: Name| {
            let config = self.access.may_read_configs.then(|| self.topic(&name).config.clone());
            (name, config)
        };
        let configs = topics.into_iter().map(config).collect();
        // The daemon, too, hands over the settings before the log directories.
        self.background.insert(0, BackgroundReply::Configs(configs));
    }

    fn start_reassignments(&mut self) {
        self.background.insert(0, BackgroundReply::Reassignments(self.cluster.reassignments()));
    }

    fn start_offsets_retention(&mut self) {
        self.requests.offsets_retentions += 1;
        self.background.extend(self.access.offsets_retention.map(BackgroundReply::OffsetsRetention));
    }

    async fn background_replies(
        &mut self,
        _wait: bool,
        on_reply: impl FnMut(BackgroundReply) -> Option<Problem>,
    ) {
        let has_log_dirs =
            self.background.iter().any(|reply| matches!(reply, BackgroundReply::LogDirs { .. }));
        self.problems.extend(self.background.drain(..).filter_map(on_reply));
        if has_log_dirs {
            self.end_run(Collector::LogDirs);
        }
    }

    async fn volumes(&mut self) -> Vec<(String, Option<Volume>)> {
        self.access.mounts.clone()
    }

    fn add_problem(&mut self, _: Collector, problem: Problem) {
        self.problems.push(problem);
    }

    fn end_run(&mut self, collector: Collector) {
        let problems = std::mem::take(&mut self.problems);
        self.runs.push(CollectorRun { collector, duration: Duration::ZERO, problems, ended: self.now() });
    }

    fn take_runs(&mut self) -> Vec<CollectorRun> {
        std::mem::take(&mut self.runs)
    }
}
