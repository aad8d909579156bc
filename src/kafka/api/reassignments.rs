//! ListPartitionReassignments: the replicas that are on their way to another broker.

use kacrab_protocol::generated::{ApiKey, ListPartitionReassignmentsRequestData};

use super::fields::{check, name};
use crate::kafka::{Error, Link};
use crate::model::{BrokerIds, Reassignment};

const API: ApiKey = ApiKey::ListPartitionReassignments;

impl Link {
    /// With ZooKeeper only the controller answers; with KRaft any broker passes the request on.
    pub async fn reassignments(&mut self) -> Result<Vec<Reassignment>, Error> {
        self.begin_step();
        let version = self.version(API, 0..=0).await?;
        let reply =
            self.call(&ListPartitionReassignmentsRequestData::default().with_topics(None), version).await?;
        check(self, API, reply.error_code)?;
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
}
