//! ListOffsets: the ends of logs, and searches by time.

use kacrab_protocol::generated::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kacrab_protocol::generated::{ApiKey, ListOffsetsRequestData};

use super::{Partial, fencing_epoch, name, positions, text};
use crate::kafka::Error;
use crate::kafka::link::Link;
use crate::model::{Found, OffsetKind, PartitionRef, Search, Timestamp, TopicOffsets};

const API: ApiKey = ApiKey::ListOffsets;
/// Later versions add only kinds of offsets that we do not ask for.
const NEWEST_VERSION: i16 = 8;

const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const EARLIEST_LOCAL: i64 = -4;
const CONSUMER: i32 = -1;

pub async fn list_offsets(
    link: &mut Link,
    kind: OffsetKind,
    partitions: &[PartitionRef],
) -> Result<Partial<TopicOffsets>, Error> {
    let version = link.version(API, 1..=NEWEST_VERSION).await?;
    let time = match kind {
        OffsetKind::LocalStart if version >= 8 => EARLIEST_LOCAL,
        // A broker from before KIP-405 has no remote tier, and one without version 2 no transactions.
        OffsetKind::LocalStart | OffsetKind::Start => EARLIEST,
        OffsetKind::Stable | OffsetKind::End => LATEST,
    };
    let read_committed = kind == OffsetKind::Stable && version >= 2;
    let request = request(partitions, |at| (at, time), version).with_isolation_level(read_committed.into());
    let reply = link.call(&request, version).await?;

    let mut answer = Partial::with_capacity(reply.topics.len());
    for topic in reply.topics {
        let topic_name = name(&topic.name);
        let mut offsets = Vec::with_capacity(topic.partitions.len());
        for found in topic.partitions {
            if answer.check_item(link, API, &topic_name, found.error_code) && found.offset >= 0 {
                offsets.push((found.partition_index, found.offset));
            }
        }
        answer.items.push(TopicOffsets { topic: topic_name, partitions: offsets });
    }
    Ok(answer)
}

/// One result for each search, in order.
pub async fn search(link: &mut Link, searches: &[Search]) -> Result<Partial<Found>, Error> {
    let version = link.version(API, 1..=NEWEST_VERSION).await?;
    // A negative time would name one of the special offsets.
    let request = request(searches, |search| (&search.partition, search.time.as_millis().max(0)), version);
    let reply = link.call(&request, version).await?;

    let positions = positions(searches.iter().map(|search| &search.partition));
    let mut answer = Partial::new(vec![Found::Failed; searches.len()]);
    for topic in &reply.topics {
        let topic_name = topic.name.as_str();
        for found in &topic.partitions {
            if let Some(&position) = positions.get(&(topic_name, found.partition_index))
                && answer.check_item(link, API, topic_name, found.error_code)
            {
                answer.items[position] = match (found.offset, found.timestamp) {
                    (..0, _) => Found::Nothing,
                    // Some services find the offset, but keep its timestamp to themselves.
                    (_, ..0) => Found::Failed,
                    (offset, millis) => Found::Record { offset, timestamp: Timestamp::from_millis(millis) },
                };
            }
        }
    }
    Ok(answer)
}

fn request<T>(
    items: &[T],
    target: impl Fn(&T) -> (&PartitionRef, i64),
    version: i16,
) -> ListOffsetsRequestData {
    let partition = |item| {
        let (at, time) = target(item);
        ListOffsetsPartition::default()
            .with_partition_index(at.partition)
            .with_current_leader_epoch(fencing_epoch(at, version >= 4))
            .with_timestamp(time)
    };
    let topics = items.chunk_by(|a, b| target(a).0.topic == target(b).0.topic).map(|run| {
        ListOffsetsTopic::default()
            .with_name(text(&target(&run[0]).0.topic))
            .with_partitions(run.iter().map(partition).collect())
    });
    ListOffsetsRequestData::default().with_replica_id(CONSUMER).with_topics(topics.collect())
}
