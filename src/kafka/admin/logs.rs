//! Asks partitions' leaders for offsets and batches, and brokers for the sizes of their replicas.

use std::collections::BTreeMap;
use std::time::Instant;

use super::client::{Admin, LinkKind, batched};
use crate::kafka::{Cause, Error, FailedRequest, Link, Partial, api};
use crate::model::{
    BrokerId, FetchRequest, Found, LogDirReading, OffsetKind, PartitionRef, ReadPlan, ReadResult, Search,
    SearchRequest, SizesWanted, Timestamp, TopicOffsets, TopicPartitions,
};

const MIN_PARTITIONS_PER_REQUEST: usize = 1000;
/// About 250 KiB each way.
const MAX_PARTITIONS_PER_REQUEST: usize = 10_000;
/// Over all brokers, which are asked concurrently. Each partition takes some 300 bytes until its reply is read.
const PARTITIONS_IN_FLIGHT: usize = 60_000;

enum Read {
    Search(SearchRequest),
    Fetch(FetchRequest),
}

impl Admin {
    /// Passes each reply to `on_reply`, with the time at which its request was sent. The partitions of one topic
    /// must be adjacent.
    pub async fn list_offsets(
        &mut self,
        kind: OffsetKind,
        partitions: Vec<PartitionRef>,
        mut on_reply: impl FnMut(Partial<TopicOffsets>, Instant),
    ) {
        let per_broker = PARTITIONS_IN_FLIGHT / self.brokers.len().max(1);
        let size = per_broker.clamp(MIN_PARTITIONS_PER_REQUEST, MAX_PARTITIONS_PER_REQUEST);
        let jobs = batched(partitions.into_iter().map(|partition| (partition.leader, partition)), size);
        let ask = async |link: &mut Link, partitions: &Vec<PartitionRef>| {
            let sent = Instant::now();
            Ok((api::list_offsets(link, kind, partitions).await?, sent))
        };
        let on_result = |broker, _, result| match result {
            Ok((reply, sent)) => on_reply(reply, sent),
            Err(error) => on_reply(Partial::from_result(broker, Vec::new(), Err(error)), Instant::now()),
        };
        self.ask_each(LinkKind::Lag, jobs, ask, on_result).await;
    }

    /// Where each partition's given leader epoch ends. Those for which the leader has no answer are left out.
    pub async fn epoch_ends(
        &mut self,
        epochs: Vec<(PartitionRef, i32)>,
        mut on_reply: impl FnMut(Result<Vec<TopicOffsets>, Error>),
    ) {
        let by_leader = epochs.into_iter().map(|epoch| (epoch.0.leader, epoch));
        let jobs = batched(by_leader, MAX_PARTITIONS_PER_REQUEST);
        let ask = async |link: &mut Link, epochs: &Vec<_>| api::epoch_ends(link, epochs).await;
        self.ask_each(LinkKind::Lag, jobs, ask, |_, _, result| on_reply(result)).await;
    }

    /// For partitions of one topic, the first record with a timestamp of `time` or later. Those whose request fails are
    /// left out.
    pub async fn search(
        &mut self,
        partitions: impl Iterator<Item = PartitionRef>,
        time: Timestamp,
    ) -> BTreeMap<i32, Found> {
        let searches = partitions.map(|partition| (partition.leader, Search { partition, time }));
        let mut found = BTreeMap::new();
        let ask = async |link: &mut Link, searches: &Vec<Search>| api::search(link, searches).await;
        let on_result = |_, searches: Vec<Search>, result: Result<Partial<Found>, Error>| {
            let partitions = searches.iter().map(|search| search.partition.partition);
            found.extend(partitions.zip(result.unwrap_or_default().items));
        };
        self.ask_each(LinkKind::Lag, batched(searches, MAX_PARTITIONS_PER_REQUEST), ask, on_result).await;
        found
    }

    /// Sends the plan's requests as they are, over the links for records. Calls `on_reply` once for each request, with
    /// its result as the only item.
    pub async fn read_records(&mut self, plan: ReadPlan, mut on_reply: impl FnMut(Partial<ReadResult>)) {
        // Searches go first, because a fetch can use up a quota, and the broker then mutes the connection.
        let searches = plan.searches.into_iter().map(|request| (request.broker, Read::Search(request)));
        let fetches = plan.fetches.into_iter().map(|request| (request.broker, Read::Fetch(request)));
        let on_result = |broker, read: Read, result: Result<_, Error>| {
            on_reply(result.unwrap_or_else(|error| read.failed(broker, error)))
        };
        let ask = async |link: &mut Link, read: &Read| read.send(link).await;
        self.ask_each(LinkKind::Reads, searches.chain(fetches), ask, on_result).await;
    }

    /// The log directories of these brokers, each with the sizes of the given replicas only.
    pub async fn log_dirs_of(
        &mut self,
        replicas: impl Iterator<Item = (BrokerId, TopicPartitions)>,
    ) -> Vec<(BrokerId, Result<Vec<LogDirReading>, Error>)> {
        let jobs = replicas.map(|(broker, replicas)| (broker, SizesWanted::Only(vec![replicas])));
        let mut results = Vec::new();
        let ask = async |link: &mut Link, sizes: &SizesWanted| link.log_dirs(sizes).await;
        self.ask_each(LinkKind::Reads, jobs, ask, |broker, _, dirs| results.push((broker, dirs))).await;
        results
    }
}

impl Read {
    async fn send(&self, link: &mut Link) -> Result<Partial<ReadResult>, Error> {
        let (result, refusals) = match self {
            Self::Search(request) => {
                let Partial { items: results, refusals, .. } = match request.finds_largest {
                    true => api::largest_timestamps(link, &request.partitions).await?,
                    false => api::search(link, &request.partitions).await?,
                };
                (ReadResult::Searched { request: request.clone(), results }, refusals)
            }
            Self::Fetch(request) => {
                let sent = Instant::now();
                let reply = api::fetch(link, request).await;
                // A link that is too slow for records can still carry searches, so it is not skipped for this poll.
                if matches!(reply, Err(Error { cause: Cause::Timeout(_), .. })) {
                    link.begin_poll();
                }
                let Partial { items: results, refusals, .. } = reply?;
                (ReadResult::Fetched { request: request.clone(), results, took: sent.elapsed() }, refusals)
            }
        };
        Ok(Partial { refusals, ..Partial::new(vec![result]) })
    }

    fn failed(self, broker: BrokerId, error: Error) -> Partial<ReadResult> {
        let reply_lost =
            matches!(error.cause, Cause::Timeout(_) | Cause::Disconnected(_) | Cause::Malformed(_));
        let result = match self {
            Self::Search(request) => {
                ReadResult::Searched { results: vec![Found::Failed; request.partitions.len()], request }
            }
            Self::Fetch(request) => ReadResult::FetchFailed { request, reply_lost },
        };
        let failures = vec![FailedRequest { broker, groups: Vec::new(), error }];
        Partial { failures, ..Partial::new(vec![result]) }
    }
}
