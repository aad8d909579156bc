//! What a profile asks of a topic, and the requests that bring it about.

use std::collections::BTreeMap;

/// Whatever it leaves out stays as it is, or on a new topic is the broker's default.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TopicSpec {
    pub partitions: Option<u32>,
    pub replicas: Option<u32>,
    /// As Kafka writes them: milliseconds, bytes, and -1 for no limit.
    pub settings: BTreeMap<String, String>,
}

/// One request that changes a topic.
#[derive(Clone, Debug, PartialEq)]
pub enum TopicChange {
    Delete,
    Create(TopicSpec),
    /// Leaves every other setting as it is, which the older AlterConfigs would not.
    Configure(BTreeMap<String, String>),
    /// Raises the number of partitions to this.
    AddPartitions(u32),
}
