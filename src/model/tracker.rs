//! One cluster's history, and the order in which a poll adds to it.
//!
//! 1. Metadata. If it cannot be read, no broker is asked anything else.
//! 2. Log directories, topic settings and reassignments start in the background, because a broker may take
//!    long over them or never answer.
//! 3. Groups: which exist, who their members are, and what they have committed. MirrorMaker's positions too.
//! 4. High watermarks. They are read after the commits, so that lag is never understated.
//! 5. Log starts and last stable offsets. The watermarks have shown which partitions lag, and only those need
//!    them in every poll.
//! 6. The commits that now lie below a log start, once more. The group may have moved on since step 3, and
//!    then it has lost nothing.
//! 7. The replies to step 2, and then the local log starts: only a topic's settings say whether it is tiered.
//! 8. Records, for the ages of unread records and for the disk forecasts, in rounds until time is up. Then the
//!    producers of any open transactions that these show to be holding groups up.
//! 9. A sidecar's volumes, and Kafka Connect's connectors, which need no broker.
//!
//! A sidecar pings its broker in place of steps 3 and 6. A shard other than the first asks for log directories
//! and settings after step 3, because only its groups' commits tell it which topics it needs.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::brokers::Brokers;
use super::connect::Connect;
use super::groups::Groups;
use super::reads::Reads;
use super::storage::Storage;
use super::topics::Topics;
use super::transactions::Transactions;
use super::{
    BackgroundReply, BrokerId, ClockOffset, Collector, CollectorHealth, CollectorRun, Context, Disks,
    GroupListings, KafkaSource, Metadata, Name, OffsetKind, OffsetsReply, Overview, Period, Placement, Poll,
    Problem, Right, Settings, SizesWanted, Snapshot, Timestamp, TopicOffsets, VanishedTopic,
};

/// How many arrival times all partitions keep together, at 24 bytes each.
const ARRIVAL_STEPS: usize = 3_000_000;
/// The least and the most that one partition keeps.
const ARRIVAL_STEPS_EACH: (usize, usize) = (16, 256);

/// Polls one cluster, and keeps what later polls need to know of earlier ones.
#[derive(Default)]
pub struct Tracker {
    cluster: Name,
    current: CurrentPoll,
    brokers: Brokers,
    topics: Topics,
    groups: Groups,
    storage: Storage,
    reads: Reads,
    transactions: Transactions,
    connect: Connect,
    reassignments_read: Option<Poll>,
    health: BTreeMap<Collector, CollectorHealth>,
}

/// What all steps of a poll share. Between polls it describes the last one.
#[derive(Default)]
struct CurrentPoll {
    settings: Settings,
    poll: Poll,
    started: Option<Timestamp>,
    clock_offset: ClockOffset,
}

impl CurrentPoll {
    fn at(&self, now: Timestamp) -> Context<'_> {
        Context { settings: &self.settings, poll: self.poll, now }
    }

    /// For observations that carry no time of their own.
    fn at_start(&self) -> Context<'_> {
        self.at(self.started.unwrap_or_default())
    }
}

impl Tracker {
    pub fn new(cluster: Name, settings: Settings) -> Self {
        Self { cluster, current: CurrentPoll { settings, ..CurrentPoll::default() }, ..Self::default() }
    }

    /// Keeps the history of whatever the new settings still watch.
    pub fn reconfigure(&mut self, settings: Settings) {
        let old = &self.current.settings;
        if (settings.sidecar_of, settings.shard) != (old.sidecar_of, old.shard) {
            *self = Self::new(self.cluster.clone(), settings);
            return;
        }
        self.topics.reconfigure(&settings);
        self.groups.reconfigure(&settings);
        self.current.settings = settings;
    }

    /// Runs one poll. It waits only where `source` does, so a source that answers at once needs no runtime.
    pub async fn poll(&mut self, source: &mut impl KafkaSource) -> Snapshot {
        self.begin_poll(source.clock_offset(), source.now());
        let metadata = source.metadata().await;
        source.end_run(Collector::Metadata);
        match metadata {
            Ok(metadata) => self.read_cluster(source, metadata).await,
            Err(problem) => self.record_outage(source, problem),
        }
        for (path, volume) in source.volumes().await {
            self.storage.observe_volume(&path, volume, &self.current.at(source.now()));
        }
        for (cluster, connectors) in source.connectors().await {
            self.connect.observe(cluster, connectors, &self.current.at(source.now()));
        }
        source.take_runs().into_iter().for_each(|run| self.record_run(run));
        self.health.retain(|collector, _| source.is_enabled(*collector));

        let mut snapshot = self.finish_poll(source.now());
        // Disks that nobody asked about must not be shown as unreachable.
        if !source.is_enabled(Collector::LogDirs) {
            snapshot.disks = Disks::default();
        }
        snapshot
    }

    /// Every replica as the last poll saw it, with forecasts that reach `ahead` into the future.
    pub fn placement(&self, ahead: Duration) -> Placement {
        let context = self.current.at_start();
        let brokers = self.brokers.snapshot(&context).into_iter();
        let racks = brokers.filter_map(|broker| Some((broker.id, broker.rack?))).collect();
        Placement { racks, ..self.storage.placement(&self.topics, ahead, &context) }
    }

    /// Steps 2 to 8.
    async fn read_cluster(&mut self, source: &mut impl KafkaSource, mut metadata: Metadata) {
        let Settings { sidecar_of, shard, .. } = self.current.settings;
        let reads_ages = source.is_enabled(Collector::Ages);

        metadata.topics.retain(|topic| !super::is_probe_topic(&topic.name));
        self.brokers.observe_metadata(&metadata, &self.current.at_start());
        self.topics.observe_metadata(metadata.topics, &self.current.at_start());

        // These replies arrived after the last poll had ended.
        source.background_replies(false, |reply| self.observe_background(reply)).await;
        if shard.is_first() {
            self.start_log_dirs_and_configs(source);
        }
        if source.is_enabled(Collector::Reassignments) {
            source.start_reassignments();
        }
        if self.groups.offsets_retention.take_due(self.current.poll) && source.is_enabled(Collector::Configs)
        {
            source.start_offsets_retention();
        }

        match sidecar_of {
            Some(broker) if source.ping(broker).await => self.brokers.observe_up(broker, self.current.poll),
            Some(_) => {}
            None => {
                self.read_groups(source).await;
                self.read_commits(source).await;
            }
        }
        // The first shard needs every topic, for the disk forecasts.
        if !shard.is_first() {
            self.topics.restrict_to_shard(shard, self.groups.topics_read(self.current.poll));
            self.start_log_dirs_and_configs(source);
        }

        if reads_ages {
            self.read_epoch_ends(source).await;
        }
        self.read_offsets(source, OffsetKind::End).await;
        self.groups.mark_lag(&mut self.topics, self.current.poll);
        self.read_offsets(source, OffsetKind::Start).await;
        if reads_ages {
            self.read_offsets(source, OffsetKind::Stable).await;
        }
        if sidecar_of.is_none() {
            self.recheck_commits(source).await;
        }

        source.background_replies(true, |reply| self.observe_background(reply)).await;
        if reads_ages {
            self.read_offsets(source, OffsetKind::LocalStart).await;
        }
        source.end_run(Collector::Offsets);

        self.place_cursors(source.now());
        if reads_ages {
            self.read_records(source).await;
            self.read_transactions(source).await;
        }
    }

    /// Without metadata nothing else is asked, and the other collectors must not go on looking healthy.
    fn record_outage(&mut self, source: &impl KafkaSource, problem: Problem) {
        let now = source.now();
        let collectors: &[Collector] = match self.current.settings.sidecar_of {
            Some(_) => &[Collector::LogDirs],
            None => &[Collector::Groups, Collector::Commits, Collector::Offsets, Collector::LogDirs],
        };
        for &collector in collectors {
            let problems = vec![problem.clone()];
            self.record_run(CollectorRun { collector, duration: Duration::ZERO, problems, ended: now });
        }
        let context = self.current.at(now);
        for broker in self.brokers_with_watched_disks(source) {
            self.storage.observe_log_dirs(&mut self.topics, broker, Err(problem.reason), &context);
        }
        // The last readings are still shown until they expire.
        self.groups.mark_lag(&mut self.topics, self.current.poll);
        self.place_cursors(now);
    }

    fn begin_poll(&mut self, clock_offset: ClockOffset, now: Timestamp) {
        let current = &mut self.current;
        if current.started.is_some() && clock_offset.was_set_since(current.clock_offset) {
            self.topics.iter_mut().for_each(|(_, topic)| topic.forget_clock_comparisons());
        }
        current.clock_offset = clock_offset;
        let elapsed = current.started.replace(now).map_or(Duration::ZERO, |last| now.since(last));
        current.poll = current.poll.next(elapsed, current.settings.poll_interval);

        let context = current.at(now);
        self.reads.begin_poll(&context);
        if context.settings.sidecar_of.is_none() {
            self.groups.begin_poll(&context);
        }
    }

    fn brokers_with_watched_disks(&self, source: &impl KafkaSource) -> Vec<BrokerId> {
        self.current.settings.sidecar_of.map_or_else(|| source.brokers(), |broker| vec![broker])
    }

    fn start_log_dirs_and_configs(&self, source: &mut impl KafkaSource) {
        let context = self.current.at_start();
        let sizes_wanted = |broker| {
            if !self.storage.sizes_due(broker, &context) {
                SizesWanted::None
            } else if context.settings.shard.is_first() {
                SizesWanted::All
            } else {
                SizesWanted::Only(self.topics.replicas_wanted(broker))
            }
        };
        if source.is_enabled(Collector::LogDirs) {
            let brokers = self.brokers_with_watched_disks(source).into_iter();
            source.start_log_dirs(brokers.map(|broker| (broker, sizes_wanted(broker))).collect());
        }
        if source.is_enabled(Collector::Configs) {
            source.start_configs(self.topics.configs_wanted(context.poll));
        }
    }

    /// Returns a problem for log directories that came without an error, but lack replicas that the metadata names.
    fn observe_background(&mut self, reply: BackgroundReply) -> Option<Problem> {
        match reply {
            BackgroundReply::LogDirs { broker, dirs, answered } => {
                let context = self.current.at(answered);
                return self.storage.observe_log_dirs(&mut self.topics, broker, dirs, &context);
            }
            BackgroundReply::Configs(configs) => self.topics.observe_configs(configs, self.current.poll),
            BackgroundReply::OffsetsRetention(retention) => {
                self.groups.offsets_retention.value = Some(retention)
            }
            BackgroundReply::Reassignments(reassignments) => {
                self.topics.observe_reassignments(reassignments);
                self.reassignments_read = Some(self.current.poll);
            }
        }
        None
    }

    async fn read_groups(&mut self, source: &mut impl KafkaSource) {
        let context = self.current.at_start();
        // Every broker is asked for its groups, so this also shows which brokers are up.
        let GroupListings { listings, brokers_up } = source.list_groups().await;
        brokers_up.into_iter().for_each(|broker| self.brokers.observe_up(broker, context.poll));

        // A known group that nobody lists may be deleted, or its coordinator may be down.
        let brokers = &self.brokers.live;
        let found = source.find_coordinators(self.groups.missing_from(&listings, brokers)).await;
        self.groups.observe_listings(listings, &found, brokers, &context);

        let groups = self.groups.to_describe(context.poll);
        let observe = |descriptions: Vec<_>| {
            for description in descriptions {
                self.groups.observe_description(description, &context);
            }
        };
        source.describe_groups(groups, observe).await;
        source.end_run(Collector::Groups);
    }

    async fn read_commits(&mut self, source: &mut impl KafkaSource) {
        let context = self.current.at_start();
        let groups = self.groups.to_fetch(context.poll);
        let observe = |broker, reply: Vec<_>| {
            for commits in reply {
                self.groups.observe_commits(broker, commits, &self.topics, &context);
            }
        };
        source.read_commits(groups, observe).await;
        source.end_run(Collector::Commits);
        if context.settings.has_mirrors && source.is_enabled(Collector::Mirrors) {
            self.groups.observe_mirrors(source.mirror_flows().await, &self.topics, &context);
        }

        // Kafka drops a topic from the metadata and from the commits both when it is deleted and when the
        // Describe ACL on it is taken away. Only a request that names the topic tells which.
        let vanished = self.groups.vanished_topics(&self.topics, context.poll);
        let found = source.check_vanished_topics(vanished).await;
        self.groups.observe_vanished_topics(&found, context.poll);
        for (topic, _) in found.iter().filter(|(_, why)| **why == VanishedTopic::Hidden) {
            self.topics.observe_hidden(topic, context.now);
        }
    }

    /// An error here is not reported: the next poll reads these commits again anyway.
    async fn recheck_commits(&mut self, source: &mut impl KafkaSource) {
        let context = self.current.at_start();
        let groups = self.groups.to_recheck(&self.topics, context.poll);
        let observe = |_, reply: Vec<_>| {
            for commits in reply {
                self.groups.recheck_commits(commits, &self.topics, &context);
            }
        };
        source.read_commits(groups, observe).await;
    }

    /// Finds out whether a leader election has truncated a log. This comes before the high watermarks, because a
    /// log that was cut may already have grown past its old end.
    async fn read_epoch_ends(&mut self, source: &mut impl KafkaSource) {
        let elected = self.topics.iter().flat_map(|(_, topic)| {
            topic.numbered().filter_map(|(number, partition)| {
                let epoch = partition.unchecked_epoch()?;
                Some((topic.partition_ref(number)?, epoch))
            })
        });
        let elected = elected.collect();
        let observe = |ends: Vec<TopicOffsets>, answered| {
            for TopicOffsets { topic, partitions } in ends {
                let Some(topic) = self.topics.get_mut(&topic) else { continue };
                for (number, offset) in partitions.into_iter().filter(|(_, offset)| *offset >= 0) {
                    if let Some(partition) = topic.partition_mut(number) {
                        partition.observe_epoch_end(offset, answered);
                    }
                }
            }
        };
        source.epoch_ends(elected, observe).await;
    }

    async fn read_offsets(&mut self, source: &mut impl KafkaSource, kind: OffsetKind) {
        let partitions = self.topics.offsets_wanted(kind, &self.current.at_start());
        let observe = |OffsetsReply { offsets, asked, answered }| {
            self.topics.observe_offsets(kind, offsets, asked, &self.current.at(answered));
        };
        source.list_offsets(kind, partitions, observe).await;
    }

    /// Gives each lagging commit a cursor, which holds what is known of the age of the record there.
    fn place_cursors(&mut self, now: Timestamp) {
        self.topics.iter_mut().for_each(|(_, topic)| topic.clock_offset = self.current.clock_offset);
        self.groups.claim_cursors(&mut self.topics, self.current.poll);
        let partitions: usize = self.topics.iter().map(|(_, topic)| topic.partitions.len()).sum();
        let steps = (ARRIVAL_STEPS / partitions.max(1)).clamp(ARRIVAL_STEPS_EACH.0, ARRIVAL_STEPS_EACH.1);
        self.topics.prune_cursors(steps, &self.current.at(now));
    }

    /// Each round is planned from the results of the last. No round starts after one request timeout, but for
    /// the two extensions below. A record that was not reached keeps a bounded age until a later poll.
    async fn read_records(&mut self, source: &mut impl KafkaSource) {
        let timeout = source.request_timeout();
        let mut deadline = source.now() + timeout;
        let (mut extra_for_searches, mut extra_after_hang) = (Some(timeout / 2), timeout);
        loop {
            if source.now() >= deadline {
                // If fetches have used up all the time, the searches still get some.
                let Some(extra) = extra_for_searches.take().filter(|_| self.reads.stop_fetching()) else {
                    break;
                };
                deadline = source.now() + extra;
            }
            let context = self.current.at(source.now());
            let rank = |topics: &mut Topics| self.groups.mark_worst(topics, &context);
            let plan = self.reads.plan(&mut self.topics, &mut self.storage, rank, &context);
            if plan.is_empty() {
                break;
            }
            let began = source.now();
            let context = self.current.at_start();
            let record =
                |result| self.reads.record(&mut self.topics, &mut self.storage, result, timeout, &context);
            source.read_records(plan, record).await;
            // A broker that hangs is skipped for the rest of the poll. The others get back the time that it took.
            if source.now().since(began) >= timeout {
                deadline = deadline + std::mem::take(&mut extra_after_hang);
            }
        }
        let is_recent = |denied: Poll| Period::CONFIGS.is_fresh(denied, self.current.poll);
        if self.topics.iter().any(|(_, topic)| topic.read_denied.is_some_and(is_recent)) {
            source.add_problem(Collector::Ages, Problem::missing(Right::READ_TOPIC));
        }
        source.end_run(Collector::Ages);
    }

    async fn read_transactions(&mut self, source: &mut impl KafkaSource) {
        self.transactions.update(&self.topics, &self.current.at(source.now()));
        let due = self.transactions.take_due(&self.topics, self.current.poll);
        if !due.is_empty() {
            self.transactions.observe(source.transaction_owners(due).await);
        }
    }

    /// The result is shown until the collector next runs.
    fn record_run(&mut self, CollectorRun { collector, duration, problems, ended }: CollectorRun) {
        let earlier = self.health.get(&collector).and_then(|health| health.last_success);
        let last_success = if problems.is_empty() { Some(ended) } else { earlier };
        self.health.insert(collector, CollectorHealth { collector, duration, last_success, problems });
    }

    fn finish_poll(&mut self, now: Timestamp) -> Snapshot {
        let context = self.current.at(now);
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
        let clock_offset = self.current.clock_offset;
        let collectors = self.health.values().map(|health| CollectorHealth {
            last_success: health.last_success.map(|time| clock_offset.to_wall(time)),
            ..health.clone()
        });
        let mut snapshot = Snapshot {
            cluster: self.cluster.clone(),
            labels: context.settings.labels.clone(),
            access: context.settings.access.clone(),
            thresholds: context.settings.thresholds,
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
            connect: self.connect.snapshot(&context),
            ..Snapshot::default()
        };
        if context.settings.sidecar_of.is_none() && self.brokers.is_fresh(poll) {
            let (mut groups, commits_without_partition) = self.groups.finish_poll(&self.topics, &context);
            for group in &mut groups {
                group.offsets.blocked_by = self.transactions.blocking(group, snapshot.taken_at);
            }
            let overview = self.brokers.overview(&self.topics, knows_reassignments, poll);
            // Only the first shard has the settings of all topics.
            let under_min_isr_partitions = overview.under_min_isr_partitions.filter(|_| shard.is_first());
            snapshot.overview =
                Some(Overview { commits_without_partition, under_min_isr_partitions, ..overview });
            // Growing a large list step by step would leave holes in the heap.
            snapshot
                .topics
                .reserve_exact(self.topics.iter().filter(|(_, topic)| shard.owns(&topic.name)).count());
            let owned = self.topics.iter_mut().filter(|(_, topic)| shard.owns(&topic.name));
            snapshot.topics.extend(owned.map(|(_, topic)| topic.snapshot(&context)));
            if !shard.is_whole() {
                let read = groups.iter().flat_map(|group| &group.topics).map(|topic| &topic.name);
                // Topics that another shard exports, but that groups of this one read.
                let of_others: BTreeSet<_> = read.filter(|name| !shard.owns(name)).collect();
                for name in of_others {
                    let Some(topic) = self.topics.get_mut(name) else { continue };
                    snapshot.topics_of_others.push(topic.snapshot(&context));
                }
            }
            snapshot.groups = groups;
            snapshot.topic_problems = self.topics.problems(&context);
            if self.groups.are_all_known(&context) {
                snapshot.mark_topics_with_readers();
            }
        }
        let offline_partitions = snapshot.overview.as_ref().map(|overview| overview.offline_partitions);
        snapshot.groups_complete = self.groups.track_completeness(offline_partitions, &context);
        snapshot
    }
}
