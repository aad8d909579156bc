//! ListPartitionReassignments: the replicas that are on their way to another broker.

use kacrab_protocol::generated::{ApiKey, ListPartitionReassignmentsRequestData};

use super::{check, name};
use crate::kafka::Error;
use crate::kafka::link::Link;
use crate::model::{BrokerIds, Reassignment};

const API: ApiKey = ApiKey::ListPartitionReassignments;

/// With ZooKeeper only the controller answers; with KRaft any broker passes the request on.
pub async fn reassignments(link: &mut Link) -> Result<Vec<Reassignment>, Error> {
    let version = link.version(API, 0..=0).await?;
    let reply =
        link.call(&ListPartitionReassignmentsRequestData::default().with_topics(None), version).await?;
    check(link, API, reply.error_code)?;
    let moves = reply.topics.iter().flat_map(|topic| {
        let topic_name = name(&topic.name);
        topic.partitions.iter().map(move |moving| Reassignment {
            topic: topic_name.clone(),
            partition: moving.partition_index,
            adding: BrokerIds::from_slice(&moving.adding_replicas),
            removing: BrokerIds::from_slice(&moving.removing_replicas),
        })
    });
    Ok(moves.collect())
}
