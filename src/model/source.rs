//! What a poll needs from outside the model: the time, and the answers of a cluster.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use super::{
    BrokerId, ClockOffset, Collector, Connector, FetchRequest, Fetched, Found, GroupCommits,
    GroupDescription, GroupRef, Listing, LogDirReading, Metadata, MirrorFlows, Name, OffsetKind,
    PartitionRef, Problem, ReadPlan, Reason, Reassignment, SearchRequest, Timestamp, TopicConfig,
    TopicOffsets, TopicPartitions, TransactionOwner, VanishedTopic, Volume,
};

/// The cluster that [`Tracker::poll`](super::Tracker::poll) asks. `collect` implements it with real brokers,
/// and the `simulation` tests with a simulated cluster.
///
/// The tracker decides what to ask, and in which order. The source decides how: it batches, asks the brokers
/// concurrently and enforces timeouts. It leaves out whatever it could not read, and keeps the error for
/// [`end_run`](Self::end_run). Large answers go to a callback one reply at a time, so that they are never
/// all in memory together.
#[expect(async_fn_in_trait, reason = "a poll stays on one thread, so its futures need not be Send")]
pub trait KafkaSource {
    /// Monotonic time.
    fn now(&self) -> Timestamp;

    fn clock_offset(&self) -> ClockOffset;

    fn request_timeout(&self) -> Duration;

    /// False for a collector whose results nobody will look at. Metadata, groups, commits and offsets are
    /// always read.
    fn is_enabled(&self, collector: Collector) -> bool;

    /// The brokers in the last metadata that was read.
    fn brokers(&self) -> Vec<BrokerId>;

    async fn metadata(&mut self) -> Result<Metadata, Problem>;

    /// Whether the broker is up.
    async fn ping(&mut self, broker: BrokerId) -> bool;

    /// Asks every broker for its groups.
    async fn list_groups(&mut self) -> GroupListings;

    /// `None` for a group that has no coordinator at the moment.
    async fn find_coordinators(&mut self, groups: Vec<Name>) -> HashMap<Name, Option<BrokerId>>;

    async fn describe_groups(&mut self, groups: Vec<GroupRef>, on_reply: impl FnMut(Vec<GroupDescription>));

    /// The callback also gets the broker that replied, or `None` if every broker denies being the coordinator.
    async fn read_commits(
        &mut self,
        groups: Vec<GroupRef>,
        on_reply: impl FnMut(Option<BrokerId>, Vec<GroupCommits>),
    );

    /// The positions of the configured MirrorMakers, which were asked for with the metadata.
    async fn mirror_flows(&mut self) -> MirrorFlows;

    /// Whether topics that have gone from the metadata are deleted, or hidden by an ACL.
    async fn check_vanished_topics(&mut self, topics: Vec<Name>) -> BTreeMap<Name, VanishedTopic>;

    /// The offset at which each of these leader epochs ends. The callback also gets the time of the reply.
    async fn epoch_ends(
        &mut self,
        epochs: Vec<(PartitionRef, i32)>,
        on_reply: impl FnMut(Vec<TopicOffsets>, Timestamp),
    );

    async fn list_offsets(
        &mut self,
        kind: OffsetKind,
        partitions: Vec<PartitionRef>,
        on_reply: impl FnMut(OffsetsReply),
    );

    /// Sends one round of fetches and searches. The callback runs once for each request.
    async fn read_records(&mut self, plan: ReadPlan, on_result: impl FnMut(ReadResult));

    /// Whose transaction holds each of these partitions at the given last stable offset. Unknown ones are left out.
    async fn transaction_owners(
        &mut self,
        partitions: Vec<(PartitionRef, i64)>,
    ) -> Vec<(PartitionRef, TransactionOwner)>;

    /// Starts a request in the background. Like the next three, it skips any that is still running.
    fn start_log_dirs(&mut self, requests: Vec<(BrokerId, SizesWanted)>);

    fn start_configs(&mut self, topics: Vec<Name>);

    fn start_reassignments(&mut self);

    fn start_offsets_retention(&mut self);

    /// Hands over the background replies that have arrived. With `wait`, it first gives running requests
    /// some time. Those that take longer go on, and a later poll gets their replies. The callback returns
    /// any problem that it finds in a broker's log directories, which the source reports like an error.
    async fn background_replies(
        &mut self,
        wait: bool,
        on_reply: impl FnMut(BackgroundReply) -> Option<Problem>,
    );

    /// A sidecar's own measurement of each mounted volume, by path. `None` where that failed.
    async fn volumes(&mut self) -> Vec<(String, Option<Volume>)>;

    /// The connectors of each Connect cluster that has answered since the last call, sorted by name.
    async fn connectors(&mut self) -> Vec<(Name, Vec<Connector>)>;

    /// Adds a problem that no request of this poll has run into.
    fn add_problem(&mut self, collector: Collector, problem: Problem);

    /// Says that a collector has sent its last request of this poll, so that its errors can be reported.
    /// Errors of any later request are dropped. The source ends the runs of background requests and volumes.
    fn end_run(&mut self, collector: Collector);

    /// The runs that have ended in this poll, oldest first.
    fn take_runs(&mut self) -> Vec<CollectorRun>;
}

pub struct GroupListings {
    pub listings: Vec<Listing>,
    /// Includes brokers that answered with an error.
    pub brokers_up: Vec<BrokerId>,
}

pub struct OffsetsReply {
    pub offsets: Vec<TopicOffsets>,
    pub asked: Timestamp,
    pub answered: Timestamp,
}

/// How one request of a [`ReadPlan`] ended. `results` has one entry for each of its partitions, in order.
pub enum ReadResult {
    Fetched {
        request: FetchRequest,
        results: Vec<Fetched>,
        took: Duration,
    },
    FetchFailed {
        request: FetchRequest,
        /// The reply timed out or broke off, so the broker may have sent records that never arrived.
        reply_lost: bool,
    },
    /// If the request failed, every result is `Found::Failed`.
    Searched {
        request: SearchRequest,
        results: Vec<Found>,
    },
}

/// The replicas whose sizes DescribeLogDirs should list. It gives each directory's capacity in any case.
pub enum SizesWanted {
    None,
    /// Of topics that are not watched, too.
    All,
    Only(Vec<TopicPartitions>),
}

pub enum BackgroundReply {
    LogDirs {
        broker: BrokerId,
        dirs: Result<Vec<LogDirReading>, Reason>,
        answered: Timestamp,
    },
    /// `None` if the broker refused: that topic is not asked about again until its settings are next due.
    Configs(Vec<(Name, Option<TopicConfig>)>),
    Reassignments(Vec<Reassignment>),
    /// A broker's `offsets.retention.minutes`.
    OffsetsRetention(Duration),
}

/// How one run of a collector went.
pub struct CollectorRun {
    pub collector: Collector,
    pub duration: Duration,
    pub problems: Vec<Problem>,
    pub ended: Timestamp,
}
