//! All of one cluster's history, driven one poll at a time. The methods stand in the order of a poll.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use super::brokers::Brokers;
use super::groups::{Coordinators, Groups};
use super::reads::Reads;
use super::storage::Storage;
use super::topics::Topics;
use super::{
    BrokerId, ClockOffset, Collector, CollectorHealth, Context, Disks, FetchRequest, Fetched, Found,
    GroupCommits, GroupDescription, GroupRef, Listing, LogDirReading, Metadata, Name, OffsetKind, Overview,
    PartitionRef, Period, Poll, Problem, ReadPlan, Reason, Reassignment, SearchRequest, Settings, Snapshot,
    Timestamp, TopicConfig, TopicOffsets, TopicPartitions, VanishedTopic, Volume,
};

/// How many arrival times all partitions keep together, at 24 bytes each; and the bounds for one.
const ARRIVAL_STEPS: usize = 3_000_000;
const ARRIVAL_STEPS_EACH: (usize, usize) = (16, 256);
/// A smaller change of the clock offset may only be the time between reading the two clocks.
const CLOCK_STEP: Duration = Duration::from_secs(1);

pub struct Tracker {
    cluster: Name,
    clock: Clock,
    phase: Phase,
    brokers: Brokers,
    topics: Topics,
    groups: Groups,
    storage: Storage,
    reads: Reads,
    /// Kept from `observe_coordinators` until `observe_listings`.
    coordinators: HashMap<Name, Option<BrokerId>>,
    reassignments_read: Option<Poll>,
    health: BTreeMap<Collector, CollectorHealth>,
}

struct Clock {
    settings: Settings,
    poll: Poll,
    started: Option<Timestamp>,
    offset: ClockOffset,
}

impl Clock {
    fn at(&self, now: Timestamp) -> Context<'_> {
        Context { settings: &self.settings, poll: self.poll, now }
    }

    /// For observations that carry no time of their own.
    fn at_start(&self) -> Context<'_> {
        self.at(self.started.unwrap_or_default())
    }
}

/// How far this poll has got in working out who waits where.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Phase {
    Observing,
    LagMarked,
    CursorsPlaced,
}

impl Tracker {
    pub fn new(cluster: Name, settings: Settings) -> Self {
        Self {
            cluster,
            clock: Clock { settings, poll: Poll::default(), started: None, offset: ClockOffset::default() },
            phase: Phase::Observing,
            brokers: Brokers::default(),
            topics: Topics::default(),
            groups: Groups::default(),
            storage: Storage::default(),
            reads: Reads::default(),
            coordinators: HashMap::new(),
            reassignments_read: None,
            health: BTreeMap::new(),
        }
    }

    /// Keeps the history of whatever the new settings still watch. Call it between polls.
    pub fn reconfigure(&mut self, settings: Settings) {
        if (settings.sidecar_of, settings.shard)
            != (self.clock.settings.sidecar_of, self.clock.settings.shard)
        {
            *self = Self::new(self.cluster.clone(), settings);
            return;
        }
        self.topics.reconfigure(&settings);
        self.groups.reconfigure(&settings);
        self.clock.settings = settings;
    }

    /// Call it before each poll. Returns whether the wall clock has been set since the last.
    pub fn observe_clock(&mut self, offset: ClockOffset) -> bool {
        let earlier = std::mem::replace(&mut self.clock.offset, offset);
        let was_set = self.clock.started.is_some() && offset.abs_diff(earlier) > CLOCK_STEP;
        if was_set {
            self.topics.iter_mut().for_each(|(_, topic)| topic.forget_clock_comparisons());
        }
        was_set
    }

    pub fn begin_poll(&mut self, now: Timestamp) {
        let elapsed = self.clock.started.replace(now).map_or(Duration::ZERO, |last| now.since(last));
        self.clock.poll = self.clock.poll.next(elapsed, self.clock.settings.poll_interval);
        self.phase = Phase::Observing;
        let context = self.clock.at(now);
        self.reads.begin_poll(&context);
        if context.settings.sidecar_of.is_none() {
            self.groups.begin_poll(&context);
        }
    }

    pub fn observe_metadata(&mut self, mut metadata: Metadata) {
        metadata.topics.retain(|topic| !super::is_probe_topic(&topic.name));
        let context = self.clock.at_start();
        self.brokers.observe_metadata(&metadata, &context);
        self.topics.observe_metadata(metadata.topics, &context);
    }

    /// Call it after the metadata. A broker of which nothing is said in a poll is down.
    pub fn observe_broker(&mut self, id: BrokerId, answered: bool) {
        self.brokers.observe_answer(id, answered, self.clock.poll);
    }

    /// The known groups that these listings leave out, and whose coordinators should therefore be looked up.
    pub fn groups_to_locate(&self, listings: &[Listing]) -> Vec<Name> {
        self.groups.missing_from(listings, self.brokers.live())
    }

    /// `None` for a group that has no coordinator now. Leave out those that could not be looked up.
    pub fn observe_coordinators(&mut self, coordinators: HashMap<Name, Option<BrokerId>>) {
        self.coordinators = coordinators;
    }

    /// Takes the listings of all brokers that gave one, at once, because together they show what was deleted.
    pub fn observe_listings(&mut self, listings: Vec<Listing>) {
        let found = std::mem::take(&mut self.coordinators);
        let coordinators = Coordinators { found: &found, brokers: self.brokers.live() };
        self.groups.observe_listings(listings, &coordinators, &self.clock.at_start());
    }

    pub fn groups_to_describe(&self) -> Vec<GroupRef> {
        self.groups.to_describe(self.clock.poll)
    }

    pub fn observe_descriptions(&mut self, descriptions: Vec<GroupDescription>) {
        for description in descriptions {
            self.groups.observe_description(description, &self.clock.at_start());
        }
    }

    pub fn groups_to_fetch(&self) -> Vec<GroupRef> {
        self.groups.to_fetch(self.clock.poll)
    }

    /// `broker` gave them. It is `None` for groups that every broker disowns.
    pub fn observe_commits(&mut self, broker: Option<BrokerId>, commits: Vec<GroupCommits>) {
        for commits in commits {
            self.groups.observe_commits(broker, commits, &self.topics, &self.clock.at_start());
        }
    }

    /// The topics that a group was reading, and that have gone from the metadata along with its commits.
    pub fn vanished_topics(&self) -> Vec<Name> {
        self.groups.vanished_topics(&self.topics, self.clock.poll)
    }

    /// Leave out the topics of which Kafka said neither.
    pub fn observe_vanished_topics(&mut self, found: BTreeMap<Name, VanishedTopic>) {
        self.groups.observe_vanished_topics(&found, self.clock.poll);
        for (topic, _) in found.iter().filter(|(_, why)| **why == VanishedTopic::Hidden) {
            self.topics.observe_hidden(topic, self.clock.at_start().now);
        }
    }

    /// For a shard other than the first, once its commits are in: leaves out of all further requests the
    /// topics that it neither owns nor has a group on. The first needs them all, for the disks' forecasts.
    pub fn narrow_to_shard(&mut self) {
        self.topics.restrict_to_shard(self.clock.settings.shard, self.groups.topics_read(self.clock.poll));
    }

    pub fn configs_wanted(&self) -> Vec<Name> {
        self.topics.configs_wanted(self.clock.poll)
    }

    /// `None` stands for a refusal: that topic is not asked about again for a period.
    pub fn observe_configs(&mut self, configs: Vec<(Name, Option<TopicConfig>)>) {
        self.topics.observe_configs(configs, self.clock.poll);
    }

    pub fn observe_reassignments(&mut self, reassignments: Vec<Reassignment>) {
        self.topics.observe_reassignments(reassignments);
        self.reassignments_read = Some(self.clock.poll);
    }

    /// The partitions that have had an election, each with its epoch from before. Ask before reading the ends.
    pub fn epoch_ends_wanted(&self) -> Vec<(PartitionRef, i32)> {
        let elected = self.topics.iter().flat_map(|(_, topic)| {
            let epochs = topic
                .numbered()
                .filter_map(|(number, partition)| Some((number, partition.unchecked_epoch()?)));
            epochs.filter_map(|(number, epoch)| Some((topic.partition_ref(number)?, epoch)))
        });
        elected.collect()
    }

    pub fn observe_epoch_ends(&mut self, ends: Vec<TopicOffsets>, now: Timestamp) {
        for TopicOffsets { topic, partitions } in ends {
            let Some(topic) = self.topics.get_mut(&topic) else { continue };
            for (number, offset) in partitions.into_iter().filter(|(_, offset)| *offset >= 0) {
                if let Some(partition) = topic.partition_mut(number) {
                    partition.observe_epoch_end(offset, now);
                }
            }
        }
    }

    /// The ends are read after the commits, so that lag is never understated; the other kinds after them.
    pub fn offsets_wanted(&mut self, kind: OffsetKind) -> Vec<PartitionRef> {
        if kind != OffsetKind::End {
            self.mark_lag();
        }
        self.topics.offsets_wanted(kind, &self.clock.at_start())
    }

    pub fn observe_offsets(
        &mut self,
        kind: OffsetKind,
        offsets: Vec<TopicOffsets>,
        asked: Timestamp,
        answered: Timestamp,
    ) {
        self.topics.observe_offsets(kind, offsets, asked, &self.clock.at(answered));
    }

    /// The groups whose commits a log start seems to have passed. They are read again to confirm it.
    pub fn groups_to_recheck(&self) -> Vec<GroupRef> {
        self.groups.to_recheck(&self.topics, self.clock.poll)
    }

    pub fn recheck_commits(&mut self, commits: Vec<GroupCommits>) {
        for commits in commits {
            self.groups.recheck_commits(commits, &self.topics, &self.clock.at_start());
        }
    }

    pub fn sizes_due(&self, broker: BrokerId) -> bool {
        self.storage.sizes_due(broker, &self.clock.at_start())
    }

    /// The broker's replicas whose sizes are wanted. `None` stands for all that it has, watched or not.
    pub fn replicas_wanted(&self, broker: BrokerId) -> Option<Vec<TopicPartitions>> {
        (!self.clock.settings.shard.is_first()).then(|| self.topics.replicas_wanted(broker))
    }

    /// Returns what is wrong with a reply that had no error, but lacks replicas that the metadata names.
    pub fn observe_log_dirs(
        &mut self,
        broker: BrokerId,
        dirs: Result<Vec<LogDirReading>, Reason>,
        now: Timestamp,
    ) -> Option<Problem> {
        self.storage.observe_log_dirs(&mut self.topics, broker, dirs, &self.clock.at(now))
    }

    /// Takes a sidecar's own look at a volume. `None` if that failed.
    pub fn observe_volume(&mut self, path: &str, volume: Option<Volume>, now: Timestamp) {
        self.storage.observe_volume(path, volume, &self.clock.at(now));
    }

    /// The next round of reads. Record its results before asking again, and stop at an empty plan.
    pub fn plan_reads(&mut self, now: Timestamp) -> ReadPlan {
        self.place_cursors(now);
        let context = self.clock.at(now);
        let rank = |topics: &mut Topics| self.groups.mark_worst(topics, &context);
        self.reads.plan(&mut self.topics, &mut self.storage, rank, &context)
    }

    /// Takes one result for each partition of the request, in order.
    pub fn record_fetch(&mut self, request: &FetchRequest, results: Vec<Fetched>) {
        self.reads.record_fetch(&mut self.topics, request, results, &self.clock.at_start());
    }

    /// Says that the reply to `request` timed out or broke off. Its results are recorded as well.
    pub fn record_lost_fetch(&mut self, request: &FetchRequest) {
        self.reads.record_lost_fetch(request, self.clock.poll);
    }

    /// Says how large a reply `broker` could send in good time, going by its last.
    pub fn record_fetch_capacity(&mut self, broker: BrokerId, bytes: u32) {
        self.reads.limits.record_capacity(broker, bytes);
    }

    /// Leaves the rest of this poll to the searches. Returns whether they had yet to begin.
    pub fn stop_fetching(&mut self) -> bool {
        self.reads.stop_fetching()
    }

    /// Takes one result for each partition of the request, in order.
    pub fn record_search(&mut self, request: &SearchRequest, results: Vec<Found>) {
        self.reads.record_search(
            &mut self.topics,
            &mut self.storage,
            request,
            results,
            &self.clock.at_start(),
        );
    }

    /// Whether some topic has lately refused a fetch for want of the Read right.
    pub fn reads_denied(&self) -> bool {
        let recent = |denied: Poll| Period::CONFIGS.is_fresh(denied, self.clock.poll);
        self.topics.iter().any(|(_, topic)| topic.read_denied.is_some_and(recent))
    }

    /// The outcome stands until the collector next runs.
    pub fn record_outcome(
        &mut self,
        collector: Collector,
        duration: Duration,
        problems: Vec<Problem>,
        now: Timestamp,
    ) {
        let earlier = self.health.get(&collector).and_then(|health| health.last_success);
        let last_success = if problems.is_empty() { Some(now) } else { earlier };
        self.health.insert(collector, CollectorHealth { collector, duration, last_success, problems });
    }

    /// For collectors that no longer run, whose last outcome would stand for ever.
    pub fn forget_outcomes(&mut self, stopped: impl Fn(Collector) -> bool) {
        self.health.retain(|collector, _| !stopped(*collector));
    }

    pub fn finish_poll(&mut self, now: Timestamp) -> Snapshot {
        self.place_cursors(now);
        let context = self.clock.at(now);
        let (poll, shard) = (context.poll, context.settings.shard);
        let knows_reassignments =
            self.reassignments_read.is_some_and(|read| Period::EVERY_POLL.is_fresh(read, poll));
        if !knows_reassignments && self.reassignments_read.take().is_some() {
            self.topics.observe_reassignments(Vec::new());
        }
        self.topics.iter_mut().for_each(|(_, topic)| topic.record_sizes(poll));
        self.storage.finish_poll(&mut self.topics, &context);

        let brokers = self.brokers.snapshot(&context);
        let ids: Vec<BrokerId> = brokers.iter().map(|broker| broker.id).collect();
        let clock_offset = self.clock.offset;
        let collectors = self.health.values().map(|health| CollectorHealth {
            last_success: health.last_success.map(|time| clock_offset.to_wall(time)),
            ..health.clone()
        });
        let mut snapshot = Snapshot {
            cluster: self.cluster.clone(),
            labels: context.settings.labels.clone(),
            scope: context.settings.scope(),
            taken_at: clock_offset.to_wall(now),
            clock_offset,
            poll_interval: context.settings.poll_interval,
            sidecar_of: context.settings.sidecar_of,
            shard,
            up: self.brokers.is_from(poll),
            collectors: collectors.collect(),
            disks: if shard.is_first() { self.storage.disks(&ids, &context) } else { Disks::default() },
            brokers,
            ..Snapshot::default()
        };
        if context.settings.sidecar_of.is_none() && self.brokers.is_fresh(poll) {
            let (groups, commits_without_partition) = self.groups.finish_poll(&self.topics, &context);
            let overview = self.brokers.overview(&self.topics, knows_reassignments, poll);
            let topics = self
                .topics
                .iter_mut()
                .filter(|(_, topic)| shard.owns(&topic.name))
                .map(|(_, topic)| topic.snapshot(&context));
            // The other shards have only some topics' settings.
            let under_min_isr_partitions = overview.under_min_isr_partitions.filter(|_| shard.is_first());
            snapshot.overview =
                Some(Overview { commits_without_partition, under_min_isr_partitions, ..overview });
            snapshot.topics = topics.collect();
            if !shard.is_whole() {
                let read = groups.iter().flat_map(|group| &group.topics).map(|topic| &topic.name);
                let of_others: BTreeSet<_> = read.filter(|name| !shard.owns(name)).collect();
                snapshot.topics_of_others = (of_others.into_iter())
                    .filter_map(|name| {
                        let topic = self.topics.get_mut(name)?;
                        Some(topic.snapshot(&context))
                    })
                    .collect();
            }
            snapshot.groups = groups;
        }
        let offline_partitions = snapshot.overview.as_ref().map(|overview| overview.offline_partitions);
        snapshot.groups_complete = self.groups.track_completeness(offline_partitions, &context);
        snapshot
    }

    fn mark_lag(&mut self) {
        if self.phase < Phase::LagMarked {
            self.groups.mark_lag(&mut self.topics, self.clock.poll);
            self.phase = Phase::LagMarked;
        }
    }

    fn place_cursors(&mut self, now: Timestamp) {
        self.mark_lag();
        if self.phase < Phase::CursorsPlaced {
            self.topics.iter_mut().for_each(|(_, topic)| topic.clock_offset = self.clock.offset);
            self.groups.claim_cursors(&mut self.topics, self.clock.poll);
            let partitions: usize = self.topics.iter().map(|(_, topic)| topic.partitions.len()).sum();
            let steps = (ARRIVAL_STEPS / partitions.max(1)).clamp(ARRIVAL_STEPS_EACH.0, ARRIVAL_STEPS_EACH.1);
            self.topics.prune_cursors(steps, &self.clock.at(now));
            self.phase = Phase::CursorsPlaced;
        }
    }
}
