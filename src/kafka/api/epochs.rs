//! OffsetForLeaderEpoch: where an earlier epoch ends in the leader's log, which shows a truncation (KIP-320).

use kacrab_protocol::generated::ApiKey;
use kacrab_protocol::generated::OffsetForLeaderEpochRequestData;
use kacrab_protocol::generated::offset_for_leader_epoch_request::{
    OffsetForLeaderPartition, OffsetForLeaderTopic,
};

use super::{fencing_epoch, name, text};
use crate::kafka::Error;
use crate::kafka::link::Link;
use crate::model::{PartitionRef, TopicOffsets};

const CONSUMER: i32 = -1;

/// Leaves out the partitions for which the broker has no answer.
pub async fn epoch_ends(link: &mut Link, epochs: &[(PartitionRef, i32)]) -> Result<Vec<TopicOffsets>, Error> {
    // From version 3, Describe on the topic is all the right that it takes.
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
