//! The simulated groups: their members and their commits.

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::messages::consumer_protocol_assignment::TopicPartition;
use kafka_protocol::messages::describe_groups_response::{DescribedGroup, DescribedGroupMember};
use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::offset_fetch_response::{
    OffsetFetchResponseGroup, OffsetFetchResponsePartitions, OffsetFetchResponseTopics,
};
use kafka_protocol::messages::{
    ConsumerProtocolAssignment, DescribeGroupsRequest, DescribeGroupsResponse, GroupId, ListGroupsRequest,
    ListGroupsResponse, OffsetFetchRequest, OffsetFetchResponse,
};
use kafka_protocol::protocol::{Encodable, StrBytes};

use super::topics::topic_name;
use super::{Shape, World};

fn word(word: &'static str) -> StrBytes {
    StrBytes::from_static_str(word)
}

impl World {
    pub(super) fn list_groups(&self, broker: usize, _: ListGroupsRequest) -> ListGroupsResponse {
        let groups = (broker..self.shape.groups).step_by(self.shape.brokers).map(|group| {
            ListedGroup::default()
                .with_group_id(GroupId(StrBytes::from_string(Shape::group_name(group))))
                .with_protocol_type(word("consumer"))
                .with_group_type(word("classic"))
                .with_group_state(self.state())
        });
        ListGroupsResponse::default().with_groups(groups.collect())
    }

    pub(super) fn describe_groups(&self, request: DescribeGroupsRequest) -> DescribeGroupsResponse {
        let groups = request.groups.into_iter().map(|id| {
            let member = self.shape.moving.then(|| {
                DescribedGroupMember::default()
                    .with_member_id(word("consumer-1-5f0c7a52-93d1-4b6e-8a47-1c2e9d3b6f80"))
                    .with_client_id(word("consumer-1"))
                    .with_client_host(word("/127.0.0.1"))
                    .with_member_assignment(self.assignment(Shape::number_in(&id)))
            });
            DescribedGroup::default()
                .with_group_id(id)
                .with_group_state(self.state())
                .with_protocol_type(word("consumer"))
                .with_members(member.into_iter().collect())
        });
        DescribeGroupsResponse::default().with_groups(groups.collect())
    }

    pub(super) fn commits(&self, request: OffsetFetchRequest) -> OffsetFetchResponse {
        let (shape, end) = (&self.shape, self.end());
        let groups = request.groups.into_iter().map(|asked| {
            // As in Kafka, a group that does not exist has no commits.
            let Some(group) = shape.group_named(&asked.group_id) else {
                return OffsetFetchResponseGroup::default().with_group_id(asked.group_id);
            };
            let topics = shape.topics_of(group).map(|topic| {
                let commits = shape.numbers().map(|number| {
                    OffsetFetchResponsePartitions::default()
                        .with_partition_index(number)
                        .with_committed_offset(end - shape.lag(group, topic, number))
                });
                OffsetFetchResponseTopics::default()
                    .with_name(topic_name(topic))
                    .with_partitions(commits.collect())
            });
            OffsetFetchResponseGroup::default().with_group_id(asked.group_id).with_topics(topics.collect())
        });
        OffsetFetchResponse::default().with_groups(groups.collect())
    }

    fn state(&self) -> StrBytes {
        word(if self.shape.moving { "Stable" } else { "Empty" })
    }

    fn assignment(&self, group: usize) -> Bytes {
        const VERSION: i16 = 0;
        let topics = self.shape.topics_of(group).map(|topic| {
            TopicPartition::default()
                .with_topic(topic_name(topic))
                .with_partitions(self.shape.numbers().collect())
        });
        let mut bytes = BytesMut::new();
        bytes.put_i16(VERSION);
        let assignment = ConsumerProtocolAssignment::default().with_assigned_partitions(topics.collect());
        assignment.encode(&mut bytes, VERSION).expect("an assignment encodes");
        bytes.freeze()
    }
}
