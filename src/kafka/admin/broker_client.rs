//! Requests to one broker over a connection of their own, so that a slow reply holds up nothing else.

use crate::kafka::link::Link;
use crate::kafka::{Error, FailedRequest, Partial, api};
use crate::model::{
    BrokerId, Fetched, LogDirReading, Name, PartitionRef, Reassignment, TopicConfig, TopicPartitions,
};

/// Made by [`Admin::broker_client`](super::Admin::broker_client). It can be moved to another task. Each request
/// gets the whole timeout.
pub struct BrokerClient {
    pub(super) id: BrokerId,
    pub(super) link: Link,
}

impl BrokerClient {
    fn next_step(&mut self) -> &mut Link {
        self.link.begin_step();
        &mut self.link
    }

    /// The log directories, with the sizes of all replicas or of none.
    pub async fn log_dirs(&mut self, with_sizes: bool) -> Result<Vec<LogDirReading>, Error> {
        api::log_dirs(self.next_step(), with_sizes).await
    }

    /// The log directories, with the sizes of these replicas only.
    pub async fn log_dirs_of(&mut self, replicas: Vec<TopicPartitions>) -> Result<Vec<LogDirReading>, Error> {
        api::log_dirs_of(self.next_step(), replicas).await
    }

    /// Asks in batches, and stops at the first that fails. It is an error only if that is the very first.
    pub async fn topic_configs(&mut self, topics: &[Name]) -> Result<Partial<(Name, TopicConfig)>, Error> {
        let mut configs = Partial::with_capacity(topics.len());
        for (index, topics) in topics.chunks(api::TOPICS_PER_REQUEST).enumerate() {
            match api::topic_configs(self.next_step(), topics).await {
                Ok(reply) => configs.append(reply),
                Err(error) if index == 0 => return Err(error),
                Err(error) => {
                    configs.failures.push(FailedRequest { broker: self.id, groups: Vec::new(), error });
                    break;
                }
            }
        }
        Ok(configs)
    }

    /// With ZooKeeper only the controller answers; with KRaft any broker forwards the request.
    pub async fn reassignments(&mut self) -> Result<Vec<Reassignment>, Error> {
        api::reassignments(self.next_step()).await
    }

    /// Like [`Admin::fetch_batches`](super::Admin::fetch_batches), for a partition that this broker leads.
    pub async fn fetch_batches(
        &mut self,
        partition: &PartitionRef,
        offset: i64,
        max_bytes: u32,
    ) -> Result<Fetched, Error> {
        api::fetch_one(self.next_step(), partition, offset, max_bytes).await
    }
}
