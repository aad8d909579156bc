//! Fixtures that change topics and groups. Each returns once its effect can be seen, and retries
//! while the cluster is still settling. The request versions are ones that every release speaks.

use std::collections::BTreeMap;
use std::io;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::create_topics_request::{
    CreatableReplicaAssignment, CreatableTopic, CreatableTopicConfig,
};
use kafka_protocol::messages::delete_records_request::{DeleteRecordsPartition, DeleteRecordsTopic};
use kafka_protocol::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestTopic;
use kafka_protocol::messages::{
    CreateTopicsRequest, DeleteGroupsRequest, DeleteRecordsRequest, DeleteTopicsRequest,
    FindCoordinatorRequest, IncrementalAlterConfigsRequest, ListOffsetsRequest, OffsetCommitRequest,
    OffsetFetchRequest,
};

use crate::{Client, Kafka, text, wait_for};

const TIMEOUT_MS: i32 = 50_000;
const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const TOPIC_RESOURCE: i8 = 2;
const GROUP_RESOURCE: i8 = 32;

fn check(error_code: i16) -> io::Result<()> {
    ResponseError::try_from_code(error_code).map_or(Ok(()), |error| Err(io::Error::other(error)))
}

impl Kafka {
    /// A topic with one replica and default settings.
    pub fn create_topic(&self, topic: &str, partitions: i32) {
        self.create_topic_with(topic, partitions, 1, &[]);
    }

    pub fn create_topic_with(&self, topic: &str, partitions: i32, replicas: i16, configs: &[(&str, &str)]) {
        let configs = configs.iter().map(|(key, value)| {
            CreatableTopicConfig::default().with_name(text(key)).with_value(Some(text(value)))
        });
        let layout =
            CreatableTopic::default().with_num_partitions(partitions).with_replication_factor(replicas);
        self.create(topic, layout.with_configs(configs.collect()));
    }

    /// One partition, whose only replica is on `broker`.
    pub fn create_topic_on(&self, topic: &str, broker: i32) {
        self.create_topic_assigned(topic, &[&[broker]]);
    }

    /// The brokers of each partition, with its preferred leader first.
    pub fn create_topic_assigned(&self, topic: &str, partitions: &[&[i32]]) {
        let assignments = (0..).zip(partitions).map(|(partition, brokers)| {
            let brokers = brokers.iter().map(|&broker| broker.into()).collect();
            CreatableReplicaAssignment::default().with_partition_index(partition).with_broker_ids(brokers)
        });
        let layout = CreatableTopic::default().with_num_partitions(-1).with_replication_factor(-1);
        self.create(topic, layout.with_assignments(assignments.collect()));
    }

    fn create(&self, topic: &str, layout: CreatableTopic) {
        let topics = vec![layout.with_name(text(topic))];
        let request = CreateTopicsRequest::default().with_timeout_ms(TIMEOUT_MS).with_topics(topics);
        let reply = self.client().call(&request, 5).expect("a reply to CreateTopics");
        let created = &reply.topics[0];
        assert_eq!(created.error_code, 0, "cannot create {topic}: {:?}", created.error_message);
        self.end_offsets(topic);
    }

    pub fn delete_topic(&self, topic: &str) {
        let request =
            DeleteTopicsRequest::default().with_timeout_ms(TIMEOUT_MS).with_topic_names(vec![text(topic)]);
        let reply = self.client().call(&request, 4).expect("a reply to DeleteTopics");
        check(reply.responses[0].error_code).expect("the topic is deleted");
        wait_for(&format!("{topic} to go"), || self.leaders(topic).err().ok_or("it is still listed"));
    }

    pub fn set_topic_config(&self, topic: &str, key: &str, value: &str) {
        self.set_config(TOPIC_RESOURCE, topic, key, value);
    }

    pub fn set_group_config(&self, group: &str, key: &str, value: &str) {
        self.set_config(GROUP_RESOURCE, group, key, value);
    }

    fn set_config(&self, resource_type: i8, name: &str, key: &str, value: &str) {
        let request = IncrementalAlterConfigsRequest::default().with_resources(vec![
            AlterConfigsResource::default()
                .with_resource_type(resource_type)
                .with_resource_name(text(name))
                .with_configs(vec![
                    AlterableConfig::default().with_name(text(key)).with_value(Some(text(value))),
                ]),
        ]);
        let reply = self.client().call(&request, 1).expect("a reply to IncrementalAlterConfigs");
        let altered = &reply.responses[0];
        assert_eq!(altered.error_code, 0, "cannot set {key} on {name}: {:?}", altered.error_message);
    }

    /// Stores `offset` as the next one to read, without joining the group.
    pub fn commit(&self, group: &str, topic: &str, partition: i32, offset: i64) {
        self.commit_all(group, topic, [(partition, offset)]);
    }

    pub fn commit_all(&self, group: &str, topic: &str, offsets: impl IntoIterator<Item = (i32, i64)>) {
        let request = commit_request(group, topic, offsets);
        wait_for(&format!("{group:?} to commit on {topic}"), || self.coordinator(group).commit(&request));
    }

    pub fn committed(&self, group: &str, topic: &str, partition: i32) -> Option<i64> {
        let request = OffsetFetchRequest::default().with_group_id(text(group)).with_topics(Some(vec![
            OffsetFetchRequestTopic::default().with_name(text(topic)).with_partition_indexes(vec![partition]),
        ]));
        let offset = wait_for(&format!("the offsets of {group:?}"), || {
            let reply = self.coordinator(group).call(&request, 6)?;
            check(reply.error_code).map(|()| reply.topics[0].partitions[0].committed_offset)
        });
        (offset >= 0).then_some(offset)
    }

    pub fn delete_group(&self, group: &str) {
        let request = DeleteGroupsRequest::default().with_groups_names(vec![text(group)]);
        wait_for(&format!("{group:?} to be deleted"), || {
            check(self.coordinator(group).call(&request, 2)?.results[0].error_code)
        });
    }

    /// Moves a partition's log start up to `offset`, as retention does.
    pub fn delete_records(&self, topic: &str, partition: i32, offset: i64) {
        let partition_request =
            DeleteRecordsPartition::default().with_partition_index(partition).with_offset(offset);
        let request = DeleteRecordsRequest::default().with_timeout_ms(TIMEOUT_MS).with_topics(vec![
            DeleteRecordsTopic::default().with_name(text(topic)).with_partitions(vec![partition_request]),
        ]);
        wait_for(&format!("records of {topic} to be deleted"), || {
            let mut leader = Client::connect(&self.address(self.leaders(topic)?[partition as usize]))?;
            check(leader.call(&request, 1)?.topics[0].partitions[0].error_code)
        });
    }

    /// Each partition's high watermark.
    pub fn end_offsets(&self, topic: &str) -> Vec<i64> {
        wait_for(&format!("the end of {topic}"), || self.list_offsets(topic, LATEST))
    }

    pub fn start_offsets(&self, topic: &str) -> Vec<i64> {
        wait_for(&format!("the start of {topic}"), || self.list_offsets(topic, EARLIEST))
    }

    /// Each partition's leader; an error while any has none.
    pub fn leaders(&self, topic: &str) -> io::Result<Vec<i32>> {
        let mut described = self.client().metadata(&[topic])?.topics.remove(0);
        check(described.error_code)?;
        described.partitions.sort_by_key(|partition| partition.partition_index);
        described
            .partitions
            .iter()
            .map(|partition| check(partition.error_code).map(|()| partition.leader_id.0))
            .collect()
    }

    /// A connection to the first broker that accepts one.
    pub fn client(&self) -> Client {
        let client = self.broker_ids().find_map(|id| Client::connect(&self.address(id)).ok());
        client.expect("a broker is up")
    }

    /// A connection to a group's coordinator, once that has loaded its share of the offsets.
    pub fn coordinator(&self, group: &str) -> Client {
        const NOT_READY: [ResponseError; 3] = [
            ResponseError::CoordinatorLoadInProgress,
            ResponseError::CoordinatorNotAvailable,
            ResponseError::NotCoordinator,
        ];
        let request = OffsetFetchRequest::default().with_group_id(text(group)).with_topics(None);
        wait_for("a coordinator", || {
            let mut client = Client::connect(&self.address(self.coordinator_id(group)))?;
            let error = ResponseError::try_from_code(client.call(&request, 6)?.error_code);
            error
                .filter(|error| NOT_READY.contains(error))
                .map_or(Ok(client), |error| Err(io::Error::other(error)))
        })
    }

    pub fn coordinator_id(&self, group: &str) -> i32 {
        let request = FindCoordinatorRequest::default().with_key(text(group));
        wait_for(&format!("the coordinator of {group:?}"), || {
            let reply = self.client().call(&request, 3)?;
            check(reply.error_code).map(|()| reply.node_id.0)
        })
    }

    fn list_offsets(&self, topic: &str, timestamp: i64) -> io::Result<Vec<i64>> {
        let leaders = self.leaders(topic)?;
        let mut by_leader = BTreeMap::<_, Vec<_>>::new();
        for (partition, leader) in (0..).zip(&leaders) {
            let wanted =
                ListOffsetsPartition::default().with_partition_index(partition).with_timestamp(timestamp);
            by_leader.entry(*leader).or_default().push(wanted);
        }
        let mut offsets = vec![0; leaders.len()];
        for (leader, partitions) in by_leader {
            let request = ListOffsetsRequest::default().with_replica_id((-1).into()).with_topics(vec![
                ListOffsetsTopic::default().with_name(text(topic)).with_partitions(partitions),
            ]);
            for partition in &Client::connect(&self.address(leader))?.call(&request, 5)?.topics[0].partitions
            {
                check(partition.error_code)?;
                offsets[partition.partition_index as usize] = partition.offset;
            }
        }
        Ok(offsets)
    }
}

/// An OffsetCommit from outside the group.
pub fn commit_request(
    group: &str,
    topic: &str,
    offsets: impl IntoIterator<Item = (i32, i64)>,
) -> OffsetCommitRequest {
    let partitions = offsets.into_iter().map(|(partition, offset)| {
        OffsetCommitRequestPartition::default().with_partition_index(partition).with_committed_offset(offset)
    });
    OffsetCommitRequest::default().with_group_id(text(group)).with_topics(vec![
        OffsetCommitRequestTopic::default().with_name(text(topic)).with_partitions(partitions.collect()),
    ])
}

impl Client {
    /// One attempt, on a connection that a test with many commits to make can keep.
    pub fn commit(&mut self, request: &OffsetCommitRequest) -> io::Result<()> {
        let reply = self.call(request, 7)?;
        reply
            .topics
            .iter()
            .flat_map(|topic| &topic.partitions)
            .try_for_each(|partition| check(partition.error_code))
    }
}
