//! The consumer protocol's subscription and assignment, which a classic group's members write and the
//! broker passes on unchecked.

use bytes::{Buf, Bytes};
use kacrab_protocol::generated::{ConsumerProtocolAssignmentData, ConsumerProtocolSubscriptionData};

use super::fields::{known, name};
use crate::model::TopicPartitions;

/// Later versions may only append fields, so they are read as this one.
const NEWEST_VERSION: i16 = 3;

/// A member's partitions, or `None` if the bytes are not an assignment.
pub fn partitions(mut bytes: Bytes) -> Option<Vec<TopicPartitions>> {
    if bytes.is_empty() {
        return Some(Vec::new());
    }
    let version = version(&mut bytes)?;
    let assignment = ConsumerProtocolAssignmentData::read(&mut bytes, version).ok()?;
    let topics = assignment.assigned_partitions.into_iter().filter(|topic| !topic.partitions.is_empty());
    let topics =
        topics.map(|topic| TopicPartitions { topic: name(&topic.topic), partitions: topic.partitions });
    Some(topics.collect())
}

/// The generation that a member had when it last joined, which Java clients send since Kafka 3.4.
pub fn generation(mut subscription: Bytes) -> Option<i32> {
    let version = version(&mut subscription).filter(|version| *version >= 2)?;
    known(ConsumerProtocolSubscriptionData::read(&mut subscription, version).ok()?.generation_id)
}

fn version(bytes: &mut Bytes) -> Option<i16> {
    known(bytes.try_get_i16().ok()?).map(|version| version.min(NEWEST_VERSION))
}

#[cfg(test)]
mod tests {
    use bytes::{BufMut, BytesMut};
    use kafka_protocol::messages::consumer_protocol_assignment::TopicPartition;
    use kafka_protocol::messages::{ConsumerProtocolAssignment, ConsumerProtocolSubscription};
    use kafka_protocol::protocol::{Encodable, StrBytes};

    use super::*;

    /// Written by another library than the one that reads it.
    fn encoded(message: &impl Encodable, claimed_version: i16, trailing: &[u8]) -> Bytes {
        let mut bytes = BytesMut::new();
        bytes.put_i16(claimed_version);
        message.encode(&mut bytes, claimed_version.min(3)).unwrap();
        bytes.put_slice(trailing);
        bytes.freeze()
    }

    fn random_assignment(random: &mut fastrand::Rng) -> (Bytes, Vec<TopicPartitions>) {
        let topics: Vec<_> = (0..random.usize(..5))
            .map(|_| TopicPartitions {
                topic: (0..random.usize(1..20)).map(|_| random.char(..)).collect::<String>().into(),
                partitions: (0..random.usize(1..10)).map(|_| random.i32(0..)).collect(),
            })
            .collect();
        let assigned = topics.iter().map(|owned| {
            let topic = StrBytes::from_string(owned.topic.to_string()).into();
            TopicPartition::default().with_topic(topic).with_partitions(owned.partitions.clone())
        });
        let message = ConsumerProtocolAssignment::default()
            .with_assigned_partitions(assigned.collect())
            .with_user_data(random.bool().then(|| Bytes::from_static(b"sticky")));
        let trailing = vec![0xff; random.usize(..4)];
        (encoded(&message, random.i16(0..8), &trailing), topics)
    }

    #[test]
    fn any_version_is_read_and_what_follows_it_is_ignored() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (bytes, expected) = random_assignment(&mut random);
            assert_eq!(partitions(bytes), Some(expected));
        }
    }

    #[test]
    fn a_member_without_an_assignment_owns_nothing() {
        assert_eq!(partitions(Bytes::new()), Some(Vec::new()));
    }

    #[test]
    fn foreign_bytes_are_no_assignment() {
        let huge_count = b"\0\0\x7f\xff\xff\xff";
        for bytes in [&br#"{"error":0,"master":"sr-1"}"#[..], b"\0", b"\xff\xff\0\0\0\0\0\0\0\0", huge_count]
        {
            assert_eq!(partitions(Bytes::from_static(bytes)), None);
        }
    }

    #[test]
    fn damaged_bytes_never_give_more_than_they_could_hold() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..10_000 {
            let mut bytes = random_assignment(&mut random).0.to_vec();
            let at = random.usize(..bytes.len());
            if random.bool() {
                bytes.truncate(at)
            } else {
                bytes[at] = random.u8(..)
            }
            let (size, bytes) = (bytes.len(), Bytes::from(bytes));
            assert!(generation(bytes.clone()).is_none_or(|generation| generation >= 0));
            let owned: usize = partitions(bytes).iter().flatten().map(|topic| topic.partitions.len()).sum();
            assert!(owned * 4 <= size);
        }
    }

    #[test]
    fn the_generation_is_known_from_version_2() {
        let joined_at = |id| ConsumerProtocolSubscription::default().with_generation_id(id);
        assert_eq!(generation(encoded(&joined_at(7), 2, b"")), Some(7));
        assert_eq!(generation(encoded(&joined_at(7), 9, b"more")), Some(7));
        assert_eq!(generation(encoded(&joined_at(-1), 3, b"")), None);
        assert_eq!(generation(encoded(&joined_at(-1), 1, b"")), None);
    }
}
