//! Answers the tracker's requests from real brokers, and reports their errors.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use tokio::time::Instant;

use super::background::{BACKGROUND_WAIT, Wait};
use super::clock;
use super::configs::Configs;
use super::connect::Connect;
use super::log_dirs::LogDirs;
use super::mirrors::Mirrors;
use super::offsets_retention::OffsetsRetention;
use super::reassignments::Reassignments;
use super::report::{MAX_NAME_CHARS, Reporter, Run, Runs};
use super::volumes::Volumes;
use crate::config::ClusterConfig;
use crate::kafka::{Admin, Error, Partial};
use crate::model::{
    BackgroundReply, BrokerId, ClockOffset, Collector, CollectorRun, Connector, GroupCommits,
    GroupDescription, GroupListings, GroupRef, KafkaSource, Metadata, MirrorFlows, Name, OffsetKind,
    OffsetsReply, PartitionRef, Problem, ReadPlan, ReadResult, Reason, Right, SizesWanted, Timestamp,
    TopicOffsets, TransactionOwner, VanishedTopic, Volume,
};
use crate::telemetry::ClusterTelemetry;

/// Who polls. A command polls only once, so it reads everything and waits for every background request.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Caller {
    #[default]
    Daemon,
    Command,
}

/// Keeps connections, running requests and what has been logged from one poll to the next.
pub(super) struct LiveSource {
    config: ClusterConfig,
    admin: Admin,
    log_dirs: LogDirs,
    configs: Configs,
    reassignments: Reassignments,
    offsets_retention: OffsetsRetention,
    volumes: Volumes,
    connect: Connect,
    mirrors: Mirrors,
    telemetry: ClusterTelemetry,
    reporter: Reporter,
    /// The groups that read a topic without the Describe ACL in the last poll, so that each is logged once.
    groups_on_hidden_topics: BTreeSet<Name>,
    poll: CurrentPoll,
}

#[derive(Default)]
struct CurrentPoll {
    caller: Caller,
    runs: Runs,
    has_metadata: bool,
    /// Whether a broker has denied leading a partition that the metadata says it leads.
    metadata_was_wrong: bool,
}

impl LiveSource {
    pub(super) fn new(config: ClusterConfig, admin: Admin, telemetry: ClusterTelemetry) -> Self {
        Self {
            volumes: Volumes::new(&config.log_dirs),
            connect: Connect::new(&config.connect),
            mirrors: Mirrors::new(&config.mirrors),
            telemetry: telemetry.clone(),
            config,
            admin,
            log_dirs: LogDirs::default(),
            configs: Configs::default(),
            reassignments: Reassignments::default(),
            offsets_retention: OffsetsRetention::default(),
            reporter: Reporter::new(telemetry),
            groups_on_hidden_topics: BTreeSet::new(),
            poll: CurrentPoll::default(),
        }
    }

    pub(super) fn config(&self) -> &ClusterConfig {
        &self.config
    }

    /// A new client also cancels the background requests, which use connections of the old one.
    pub(super) fn reconfigure(&mut self, config: ClusterConfig, new_admin: Option<Admin>) {
        if let Some(admin) = new_admin {
            self.admin = admin;
            (self.log_dirs, self.configs, self.reassignments, self.offsets_retention) = Default::default();
        }
        if config.log_dirs != self.config.log_dirs {
            self.volumes = Volumes::new(&config.log_dirs);
        }
        if config.connect != self.config.connect {
            self.connect = Connect::new(&config.connect);
        }
        if config.mirrors != self.config.mirrors {
            self.mirrors = Mirrors::new(&config.mirrors);
        }
        self.config = config;
    }

    pub(super) fn begin_poll(&mut self, caller: Caller) {
        self.poll = CurrentPoll { caller, ..CurrentPoll::default() };
        self.volumes.start();
        if self.is_enabled(Collector::Connect) {
            self.connect.start(self.config.request_timeout);
        }
    }

    /// How long to wait for the background requests that are running.
    fn wait(&self) -> Wait {
        match self.poll.caller {
            Caller::Daemon => Wait::Until(Instant::now() + BACKGROUND_WAIT),
            Caller::Command => Wait::UntilFinished,
        }
    }

    pub(super) fn end_poll(&mut self) {
        if self.poll.has_metadata {
            self.admin.end_poll(self.poll.metadata_was_wrong);
        }
    }
}

impl KafkaSource for LiveSource {
    fn now(&self) -> Timestamp {
        clock::now()
    }

    fn clock_offset(&self) -> ClockOffset {
        clock::offset()
    }

    fn request_timeout(&self) -> Duration {
        self.config.request_timeout
    }

    fn is_enabled(&self, collector: Collector) -> bool {
        let is_configured = match collector {
            Collector::Connect => !self.config.connect.is_empty(),
            Collector::Mirrors => !self.config.mirrors.is_empty(),
            _ => true,
        };
        is_configured && (self.poll.caller == Caller::Command || self.config.compat.scope().covers(collector))
    }

    fn brokers(&self) -> Vec<BrokerId> {
        self.admin.brokers().collect()
    }

    async fn metadata(&mut self) -> Result<Metadata, Problem> {
        let run = self.poll.runs.of(Collector::Metadata);
        let metadata = self.admin.cross_checked_metadata().await.map_err(|error| {
            run.fail(error.clone());
            error.problem()
        })?;
        if let Err(error) = self.admin.recheck_bootstrap() {
            run.fail(error);
        }
        self.configs.forget_unwatched(&metadata, &self.config.model.topics);
        self.poll.has_metadata = true;
        if self.is_enabled(Collector::Mirrors) {
            self.mirrors.start(&self.telemetry);
        }
        Ok(metadata)
    }

    async fn ping(&mut self, broker: BrokerId) -> bool {
        self.admin.ping(broker).await.as_ref().err().is_none_or(shows_broker_is_up)
    }

    async fn list_groups(&mut self) -> GroupListings {
        let run = self.poll.runs.of(Collector::Groups);
        let reply = self.admin.list_groups().await;
        let listed = reply.items.iter().map(|listing| listing.broker);
        let refused = reply.failures.iter().filter(|failure| shows_broker_is_up(&failure.error));
        let brokers_up = listed.chain(refused.map(|failure| failure.broker)).collect();
        GroupListings { listings: run.record_errors(reply), brokers_up }
    }

    async fn find_coordinators(&mut self, groups: Vec<Name>) -> HashMap<Name, Option<BrokerId>> {
        self.admin.locate_groups(groups).await
    }

    async fn describe_groups(
        &mut self,
        groups: Vec<GroupRef>,
        mut on_reply: impl FnMut(Vec<GroupDescription>),
    ) {
        let run = self.poll.runs.of(Collector::Groups);
        let mut on_hidden_topics = BTreeSet::new();
        let on_reply = |_, mut reply: Partial<GroupDescription>| {
            // Kafka refuses to describe a consumer, share or streams group that reads even one topic without
            // the Describe ACL. The group's status says so. ACLs on only some topics are a valid set-up, so
            // this does not fail the collector.
            let hidden = (reply.refusals)
                .extract_if(.., |refusal| refusal.error.missing_acl() == Some(Right::DESCRIBE_TOPIC));
            on_hidden_topics.extend(hidden.map(|refusal| refusal.name));
            on_reply(run.record_errors(reply));
        };
        self.admin.describe_groups(groups, on_reply).await;

        let mut new = on_hidden_topics.difference(&self.groups_on_hidden_topics);
        if let Some(group) = new.next() {
            tracing::warn!(
                group = ?group.chars().take(MAX_NAME_CHARS).collect::<String>(),
                other_groups = new.count(),
                "a group's members are unknown, because it reads a topic on which the Describe right is missing"
            );
        }
        self.groups_on_hidden_topics = on_hidden_topics;
    }

    async fn read_commits(
        &mut self,
        groups: Vec<GroupRef>,
        mut on_reply: impl FnMut(Option<BrokerId>, Vec<GroupCommits>),
    ) {
        let run = self.poll.runs.of(Collector::Commits);
        let on_reply = |broker, reply| on_reply(broker, run.record_errors(reply));
        self.admin.read_commits(groups, on_reply).await;
    }

    async fn mirror_flows(&mut self) -> MirrorFlows {
        let (flows, run) = self.mirrors.finish(self.wait()).await;
        self.reporter.report(run);
        flows
    }

    /// An error is not reported: the next poll asks again.
    async fn check_vanished_topics(&mut self, topics: Vec<Name>) -> BTreeMap<Name, VanishedTopic> {
        if topics.is_empty() {
            return BTreeMap::new();
        }
        let Partial { items, refusals, .. } = self.admin.topic_layouts(&topics).await.unwrap_or_default();
        let deleted = items.into_iter().filter(|(_, layout)| layout.is_none());
        let hidden = refusals.into_iter().filter(|refusal| refusal.error.reason() == Reason::Unauthorized);
        let deleted = deleted.map(|(topic, _)| (topic, VanishedTopic::Deleted));
        deleted.chain(hidden.map(|refusal| (refusal.name, VanishedTopic::Hidden))).collect()
    }

    /// An error is not reported: without an answer, the tracker reads the records again.
    async fn epoch_ends(
        &mut self,
        epochs: Vec<(PartitionRef, i32)>,
        mut on_reply: impl FnMut(Vec<TopicOffsets>, Timestamp),
    ) {
        let on_reply = |result| match result {
            Ok(ends) => on_reply(ends, clock::now()),
            Err(error) => tracing::debug!(%error, "cannot tell whether an election truncated a log"),
        };
        self.admin.epoch_ends(epochs, on_reply).await;
    }

    async fn list_offsets(
        &mut self,
        kind: OffsetKind,
        partitions: Vec<PartitionRef>,
        mut on_reply: impl FnMut(OffsetsReply),
    ) {
        let (run, started) = (self.poll.runs.of(Collector::Offsets), Instant::now());
        let on_reply = |reply: Partial<TopicOffsets>, sent| {
            self.poll.metadata_was_wrong |=
                reply.refusals.iter().any(|refusal| refusal.error.is_misdirected());
            let offsets = run.record_errors(reply);
            on_reply(OffsetsReply { offsets, asked: clock::at(sent), answered: clock::now() });
        };
        self.admin.list_offsets(kind, partitions, on_reply).await;
        // The poll waits for other things between the kinds of offset.
        run.add_time(started.elapsed());
    }

    async fn read_records(&mut self, plan: ReadPlan, mut on_result: impl FnMut(ReadResult)) {
        let run = self.poll.runs.of(Collector::Ages);
        let on_reply = |reply| run.record_errors(reply).into_iter().for_each(&mut on_result);
        self.admin.read_records(plan, on_reply).await;
    }

    /// An error is not reported: the transaction is then shown without its owner.
    async fn transaction_owners(
        &mut self,
        partitions: Vec<(PartitionRef, i64)>,
    ) -> Vec<(PartitionRef, TransactionOwner)> {
        let on_error = |error| tracing::debug!(%error, "cannot tell whose an open transaction is");
        self.admin.transaction_owners(partitions, on_error).await
    }

    fn start_log_dirs(&mut self, requests: Vec<(BrokerId, SizesWanted)>) {
        self.log_dirs.start(&self.admin, requests);
    }

    fn start_configs(&mut self, topics: Vec<Name>) {
        self.configs.start(&self.admin, topics);
    }

    fn start_reassignments(&mut self) {
        self.reassignments.start(&self.admin);
    }

    fn start_offsets_retention(&mut self) {
        self.offsets_retention.start(&self.admin);
    }

    async fn background_replies(
        &mut self,
        wait: bool,
        mut on_reply: impl FnMut(BackgroundReply) -> Option<Problem>,
    ) {
        let wait = if wait { self.wait() } else { Wait::No };
        if let Some(reply) = self.offsets_retention.finish().await {
            on_reply(reply);
        }
        let mut report = |run: Option<Run>| run.into_iter().for_each(|run| self.reporter.report(run));
        report(self.configs.finish(wait, &mut on_reply).await);
        report(self.reassignments.finish(&self.admin, wait, &mut on_reply).await);
        report(self.log_dirs.finish(&self.admin, wait, &mut on_reply).await);
    }

    async fn volumes(&mut self) -> Vec<(String, Option<Volume>)> {
        self.volumes.finish(&mut self.reporter, self.config.request_timeout.min(BACKGROUND_WAIT)).await
    }

    async fn connectors(&mut self) -> Vec<(Name, Vec<Connector>)> {
        if !self.is_enabled(Collector::Connect) {
            return Vec::new();
        }
        let (answers, run) = self.connect.finish(self.wait()).await;
        self.reporter.report(run);
        answers
    }

    fn add_problem(&mut self, collector: Collector, problem: Problem) {
        self.poll.runs.of(collector).add(problem);
    }

    fn end_run(&mut self, collector: Collector) {
        self.reporter.report(self.poll.runs.take(collector));
    }

    fn take_runs(&mut self) -> Vec<CollectorRun> {
        self.reporter.take_reported()
    }
}

/// Whether only a running broker can fail a request in this way.
fn shows_broker_is_up(error: &Error) -> bool {
    matches!(
        error.reason(),
        Reason::Unauthorized | Reason::Unsupported | Reason::Throttled | Reason::Unavailable
    )
}
