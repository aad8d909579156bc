//! Asks partitions' leaders for offsets and batches, and brokers for the sizes of their replicas.

use std::time::{Duration, Instant};

use super::client::{Admin, Lane, batched};
use crate::kafka::link::Link;
use crate::kafka::{Cause, Error, Partial, api};
use crate::model::{
    BrokerId, FetchRequest, Fetched, Found, LogDirReading, OffsetKind, PartitionRef, Search, SearchRequest,
    Timestamp, TopicOffsets, TopicPartitions,
};

const MIN_PARTITIONS_PER_REQUEST: usize = 1000;
/// About 250 KiB each way.
const MAX_PARTITIONS_PER_REQUEST: usize = 10_000;
/// Over all brokers, which are asked concurrently. Each partition takes some 300 bytes until its reply is read.
const PARTITIONS_IN_FLIGHT: usize = 60_000;

/// One request of [`Admin::read_records`] and its result, which has an item for each partition, in order.
pub enum ReadReply {
    Search { request: SearchRequest, result: Result<Partial<Found>, Error> },
    Fetch { request: FetchRequest, result: Result<Partial<Fetched>, Error>, took: Duration },
}

enum Read {
    Search(SearchRequest),
    Fetch(FetchRequest),
}

/// The part that does not match the kind of [`Read`] stays empty.
#[derive(Default)]
struct ReadResults {
    found: Partial<Found>,
    fetched: Partial<Fetched>,
    took: Duration,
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
        self.scatter(Lane::Lag, jobs, ask, on_result).await;
    }

    /// Where each partition's given leader epoch ends. Those for which the leader has no answer are left out.
    pub async fn epoch_ends(
        &mut self,
        epochs: Vec<(PartitionRef, i32)>,
        mut on_reply: impl FnMut(Result<Vec<TopicOffsets>, Error>),
    ) {
        let jobs =
            batched(epochs.into_iter().map(|epoch| (epoch.0.leader, epoch)), MAX_PARTITIONS_PER_REQUEST);
        let ask =
            async |link: &mut Link, epochs: &Vec<(PartitionRef, i32)>| api::epoch_ends(link, epochs).await;
        self.scatter(Lane::Lag, jobs, ask, |_, _, result| on_reply(result)).await;
    }

    /// Each partition's first record with a timestamp of `time` or later. Those whose request fails are left out.
    pub async fn offsets_for_time(
        &mut self,
        partitions: Vec<PartitionRef>,
        time: Timestamp,
    ) -> Vec<(PartitionRef, Found)> {
        let searches = partitions.into_iter().map(|partition| (partition.leader, Search { partition, time }));
        let mut found = Vec::new();
        let ask = async |link: &mut Link, searches: &Vec<Search>| api::search(link, searches).await;
        let on_result = |_, searches: Vec<Search>, result: Result<Partial<Found>, Error>| {
            let partitions = searches.into_iter().map(|search| search.partition);
            found.extend(partitions.zip(result.unwrap_or_default().items));
        };
        self.scatter(Lane::Lag, batched(searches, MAX_PARTITIONS_PER_REQUEST), ask, on_result).await;
        found
    }

    /// Sends the requests as they are, over the connections for records, and passes each to `on_reply` with its result.
    pub async fn read_records(
        &mut self,
        searches: Vec<SearchRequest>,
        fetches: Vec<FetchRequest>,
        mut on_reply: impl FnMut(ReadReply),
    ) {
        // Searches go first, because a fetch can use up a quota, and the broker then mutes the connection.
        let searches = searches.into_iter().map(|request| (request.broker, Read::Search(request)));
        let fetches = fetches.into_iter().map(|request| (request.broker, Read::Fetch(request)));
        let ask = async |link: &mut Link, read: &Read| {
            let (sent, mut results) = (Instant::now(), ReadResults::default());
            match read {
                Read::Search(request) => results.found = api::search(link, &request.partitions).await?,
                Read::Fetch(request) => results.fetched = fetch(link, request).await?,
            }
            Ok(ReadResults { took: sent.elapsed(), ..results })
        };
        let on_result = |_, read, result: Result<ReadResults, Error>| {
            let took = result.as_ref().map_or(Duration::ZERO, |results| results.took);
            on_reply(match read {
                Read::Search(request) => {
                    ReadReply::Search { request, result: result.map(|results| results.found) }
                }
                Read::Fetch(request) => {
                    ReadReply::Fetch { request, result: result.map(|results| results.fetched), took }
                }
            })
        };
        self.scatter(Lane::Reads, searches.chain(fetches), ask, on_result).await;
    }

    /// The batches of one partition from `offset` on, uncommitted ones included. The first comes whole, however small
    /// `max_bytes` is.
    pub async fn fetch_batches(
        &mut self,
        partition: &PartitionRef,
        offset: i64,
        max_bytes: u32,
    ) -> Result<Fetched, Error> {
        let ask = async |link: &mut Link| api::fetch_one(link, partition, offset, max_bytes).await;
        self.ask_one(partition.leader, ask).await
    }

    /// The log directories of these brokers, each with the sizes of the given replicas only.
    pub async fn log_dirs_of(
        &mut self,
        replicas: impl IntoIterator<Item = (BrokerId, TopicPartitions)>,
    ) -> Partial<(BrokerId, Vec<LogDirReading>)> {
        let mut all = Partial::default();
        let ask = async |link: &mut Link, replicas: &TopicPartitions| {
            api::log_dirs_of(link, vec![replicas.clone()]).await
        };
        let on_result = |broker, _, result: Result<_, Error>| {
            let result = result.map(|dirs| Partial::new(vec![(broker, dirs)]));
            all.append(Partial::from_result(broker, Vec::new(), result));
        };
        self.scatter(Lane::Reads, replicas, ask, on_result).await;
        all
    }
}

async fn fetch(link: &mut Link, request: &FetchRequest) -> Result<Partial<Fetched>, Error> {
    let result = api::fetch(link, request).await;
    // A connection that is too slow for records can still carry searches, so it is not skipped for this poll.
    if matches!(result, Err(Error { cause: Cause::Timeout(_), .. })) {
        link.begin_poll();
    }
    result
}
