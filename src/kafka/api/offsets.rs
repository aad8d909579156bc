//! ListOffsets for the ends of logs and searches by time, and OffsetForLeaderEpoch for the ends of leader epochs.

use kacrab_protocol::generated::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kacrab_protocol::generated::offset_for_leader_epoch_request::{
    OffsetForLeaderPartition, OffsetForLeaderTopic,
};
use kacrab_protocol::generated::{ApiKey, ListOffsetsRequestData, OffsetForLeaderEpochRequestData};

use super::fields::{fencing_epoch, name, positions, text};
use crate::kafka::{Error, Link, Partial};
use crate::model::{Found, OffsetKind, PartitionRef, Search, Timestamp, TopicOffsets};

const API: ApiKey = ApiKey::ListOffsets;
/// Later versions add only kinds of offsets that we do not ask for.
const NEWEST_VERSION: i16 = 8;

const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const LARGEST_TIMESTAMP: i64 = -3;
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
    found(link, searches, &request, version).await
}

/// The record with the largest timestamp on each partition (KIP-734), in order. A broker that cannot say, such as
/// one from before Kafka 3.0, gives `Found::Failed` and no error, because the caller has another way.
pub async fn largest_timestamps(link: &mut Link, searches: &[Search]) -> Result<Partial<Found>, Error> {
    let version = link.version(API, 1..=NEWEST_VERSION).await?;
    if version < 7 {
        return Ok(Partial::new(vec![Found::Failed; searches.len()]));
    }
    let request = request(searches, |search| (&search.partition, LARGEST_TIMESTAMP), version);
    Ok(Partial::new(found(link, searches, &request, version).await?.items))
}

async fn found(
    link: &mut Link,
    searches: &[Search],
    request: &ListOffsetsRequestData,
    version: i16,
) -> Result<Partial<Found>, Error> {
    let reply = link.call(request, version).await?;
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
                    // Some services find the offset, but do not return its timestamp.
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

/// Where each given epoch ends in the leader's log, which shows a truncation (KIP-320).
/// Leaves out the partitions for which the broker has no answer.
pub async fn epoch_ends(link: &mut Link, epochs: &[(PartitionRef, i32)]) -> Result<Vec<TopicOffsets>, Error> {
    // From version 3, it needs only the Describe ACL on the topic.
    let version = link.version(ApiKey::OffsetForLeaderEpoch, 3..=4).await?;
    let partition = |(at, epoch): &(PartitionRef, i32)| {
        OffsetForLeaderPartition::default()
            .with_partition(at.partition)
            .with_current_leader_epoch(fencing_epoch(at, true))
            .with_leader_epoch(*epoch)
    };
    let topics = epochs.chunk_by(|a, b| a.0.topic == b.0.topic).map(|run| {
        OffsetForLeaderTopic::default()
            .with_topic(text(&run[0].0.topic))
            .with_partitions(run.iter().map(partition).collect())
    });
    let request =
        OffsetForLeaderEpochRequestData::default().with_replica_id(CONSUMER).with_topics(topics.collect());
    let reply = link.call(&request, version).await?;

    let ends = reply.topics.iter().map(|topic| {
        let answered = topic.partitions.iter().filter(|end| end.error_code == 0 && end.end_offset >= 0);
        TopicOffsets {
            topic: name(&topic.topic),
            partitions: answered.map(|end| (end.partition, end.end_offset)).collect(),
        }
    });
    Ok(ends.collect())
}
