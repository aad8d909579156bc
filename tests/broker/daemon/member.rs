//! A hand-driven member of a classic group, for behaviour that no client library offers.

use harness::{Client, Kafka, text, wait_for};
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::messages::{JoinGroupRequest, SyncGroupRequest};

/// The last version in which a new member is admitted at its first try.
const JOIN_VERSION: i16 = 3;
/// It sends no heartbeats, and must not be missed while a test runs.
const TIMEOUT_MS: i32 = 1_200_000;

fn join_request(group: &str, protocol_type: &str) -> JoinGroupRequest {
    // Version 0, no topics, no user data.
    let subscription = vec![0, 0, 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff];
    let protocol =
        JoinGroupRequestProtocol::default().with_name(text("range")).with_metadata(subscription.into());
    JoinGroupRequest::default()
        .with_group_id(text(group))
        .with_session_timeout_ms(TIMEOUT_MS)
        .with_rebalance_timeout_ms(TIMEOUT_MS)
        .with_protocol_type(text(protocol_type))
        .with_protocols(vec![protocol])
}

/// Becomes the only member of a group, and assigns itself these bytes. It never rejoins.
pub fn join_alone(kafka: &Kafka, group: &str, protocol_type: &str, assignment: Vec<u8>) {
    let mut coordinator = kafka.coordinator(group);
    let joined = wait_for("the group to admit a member", || {
        let reply = coordinator.call(&join_request(group, protocol_type), JOIN_VERSION).unwrap();
        if reply.error_code == 0 { Ok(reply) } else { Err(reply.error_code) }
    });
    let own = SyncGroupRequestAssignment::default()
        .with_member_id(joined.member_id.clone())
        .with_assignment(assignment.into());
    let sync = SyncGroupRequest::default()
        .with_group_id(text(group))
        .with_generation_id(joined.generation_id)
        .with_member_id(joined.member_id)
        .with_assignments(vec![own]);
    assert_eq!(coordinator.call(&sync, 2).unwrap().error_code, 0);
}

/// Asks to join, which starts a rebalance that lasts until the other members have rejoined.
pub fn knock(kafka: &Kafka, group: &str) -> Client {
    let mut coordinator = kafka.coordinator(group);
    coordinator.send(&join_request(group, "consumer"), JOIN_VERSION).unwrap();
    coordinator
}

/// A consumer's assignment of partition 0 of one topic.
pub fn assignment(version: i16, topic: &str) -> Vec<u8> {
    let (one, partition, no_user_data) = (1_i32.to_be_bytes(), 0_i32.to_be_bytes(), (-1_i32).to_be_bytes());
    let length = (topic.len() as i16).to_be_bytes();
    [&version.to_be_bytes()[..], &one, &length, topic.as_bytes(), &one, &partition, &no_user_data].concat()
}
