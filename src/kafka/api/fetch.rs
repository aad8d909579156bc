//! Fetch, for the timestamps of unread records and for MirrorMaker's positions. It never waits for new records,
//! and opens no fetch session.

use kacrab_protocol::generated::fetch_request::{FetchPartition, FetchTopic};
use kacrab_protocol::generated::fetch_response::PartitionData;
use kacrab_protocol::generated::{ApiKey, ErrorCode, FetchRequestData, FetchResponseData};

use super::fields::{check, fencing_epoch, positions, text};
use crate::kafka::batch::{AbortedTransaction, BatchReader, OnRecord};
use crate::kafka::{Cause, Error, Link, Partial};
use crate::model::{Fetch, FetchRequest, Fetched, Isolation, PartitionRef};

const API: ApiKey = ApiKey::Fetch;

/// One result for each partition, in order.
pub async fn fetch(link: &mut Link, plan: &FetchRequest) -> Result<Partial<Fetched>, Error> {
    let reply = send(link, plan).await?;
    let positions = positions(plan.partitions.iter().map(|fetch| &fetch.partition));
    let mut answer = Partial::new(vec![Fetched::Failed; plan.partitions.len()]);
    let mut reader = BatchReader::default();
    for topic in &reply.responses {
        let topic_name = topic.topic.as_str();
        for data in &topic.partitions {
            let Some(&position) = positions.get(&(topic_name, data.partition_index)) else { continue };
            if !answer.check_item(link, API, topic_name, data.error_code) {
                if data.error_code == ErrorCode::TopicAuthorizationFailed.code() {
                    answer.items[position] = Fetched::Denied;
                }
                continue;
            }
            let records = data.records.as_deref().unwrap_or_default();
            // The leader redirects us to a follower. Without this check it would look like a batch over the limit.
            if records.is_empty() && data.preferred_read_replica >= 0 {
                continue;
            }
            let batches = reader.read(records, aborted(data), &plan.partitions[position].wanted);
            answer.items[position] = Fetched::Batches { batches, bytes: records.len() };
        }
    }
    Ok(answer)
}

/// Passes the keys and values of one topic's committed records to `on_record`. Gives the next offset of each
/// partition on which it got further.
pub async fn fetch_keyed(
    link: &mut Link,
    plan: &FetchRequest,
    on_record: OnRecord<'_>,
) -> Result<Vec<(i32, i64)>, Error> {
    let reply = send(link, plan).await?;
    let positions = positions(plan.partitions.iter().map(|fetch| &fetch.partition));
    let (mut reader, mut moved) = (BatchReader::default(), Vec::new());
    for topic in &reply.responses {
        for data in &topic.partitions {
            let Some(&position) = positions.get(&(topic.topic.as_str(), data.partition_index)) else {
                continue;
            };
            check(link, API, data.error_code)?;
            let (records, from) =
                (data.records.as_deref().unwrap_or_default(), plan.partitions[position].offset);
            let next = reader
                .read_keyed(records, aborted(data), from, on_record)
                .ok_or_else(|| link.error(API, Cause::Malformed("a batch is damaged or too large".into())))?;
            moved.extend((next > from).then_some((data.partition_index, next)));
        }
    }
    Ok(moved)
}

async fn send(link: &mut Link, plan: &FetchRequest) -> Result<FetchResponseData, Error> {
    // Version 13 needs topic ids, which a broker's Metadata need not have.
    let version = link.version(API, 4..=12).await?;
    let reply = link.call(&request(plan, version), version).await?;
    check(link, API, reply.error_code)?;
    if reply.responses.is_empty() && reply.throttle_time_ms > 0 {
        let advice = "the fetch quota is used up; raise it, or lower the read budget";
        return Err(link.error(API, Cause::Throttled(advice.into())));
    }
    Ok(reply)
}

fn aborted(data: &PartitionData) -> Vec<AbortedTransaction> {
    let listed = data.aborted_transactions.iter().flatten();
    listed
        .map(|aborted| AbortedTransaction {
            first_offset: aborted.first_offset,
            producer_id: aborted.producer_id,
        })
        .collect()
}

impl Link {
    /// The batches from `offset` on, uncommitted ones included, of a partition that this broker leads. The first comes
    /// whole, however small `max_bytes` is. An error code for the partition fails the call.
    pub async fn fetch_batches(
        &mut self,
        at: &PartitionRef,
        offset: i64,
        max_bytes: u32,
    ) -> Result<Fetched, Error> {
        self.begin_step();
        let partitions = vec![Fetch { partition: at.clone(), offset, max_bytes, wanted: Vec::new() }];
        let request =
            FetchRequest { broker: at.leader, isolation: Isolation::Uncommitted, max_bytes, partitions };
        Ok(fetch(self, &request).await?.into_complete()?.pop().unwrap_or(Fetched::Failed))
    }
}

fn request(plan: &FetchRequest, version: i16) -> FetchRequestData {
    let limit = |bytes: u32| i32::try_from(bytes).unwrap_or(i32::MAX);
    let partition = |fetch: &Fetch| {
        FetchPartition::default()
            .with_partition(fetch.partition.partition)
            .with_current_leader_epoch(fencing_epoch(&fetch.partition, version >= 9))
            .with_fetch_offset(fetch.offset)
            .with_partition_max_bytes(limit(fetch.max_bytes))
    };
    let topics = plan.partitions.chunk_by(|a, b| a.partition.topic == b.partition.topic).map(|run| {
        FetchTopic::default()
            .with_topic(text(&run[0].partition.topic))
            .with_partitions(run.iter().map(partition).collect())
    });
    FetchRequestData::default()
        .with_max_bytes(limit(plan.max_bytes))
        .with_isolation_level((plan.isolation == Isolation::Committed).into())
        .with_topics(topics.collect())
}
