//! DescribeProducers, ListTransactions and DescribeTransactions: whose an open transaction is (KIP-664).
//!
//! Each leaves out what a broker refuses, because the rest is still worth showing.

use std::time::Duration;

use kacrab_protocol::generated::describe_producers_request::TopicRequest;
use kacrab_protocol::generated::{
    ApiKey, DescribeProducersRequestData, DescribeTransactionsRequestData, ListTransactionsRequestData,
};

use super::fields::{check, known, name, positions, text};
use crate::kafka::{Error, Link};
use crate::model::{Name, OngoingTransaction, PartitionRef, Timestamp, TopicPartitions, TransactionOwner};

/// A transaction that its coordinator regards as open.
pub struct Ongoing {
    pub producer_id: i64,
    pub partitions: Vec<TopicPartitions>,
    pub transaction: OngoingTransaction,
}

/// The producer of the transaction at each partition's last stable offset. It needs Read on the topic.
pub async fn producers(
    link: &mut Link,
    partitions: &[(PartitionRef, i64)],
) -> Result<Vec<(PartitionRef, TransactionOwner)>, Error> {
    let version = link.version(ApiKey::DescribeProducers, 0..=0).await?;
    let topics = partitions.chunk_by(|(a, _), (b, _)| a.topic == b.topic).map(|of_topic| {
        let numbers = of_topic.iter().map(|(at, _)| at.partition);
        TopicRequest::default()
            .with_name(text(&of_topic[0].0.topic))
            .with_partition_indexes(numbers.collect())
    });
    let reply =
        link.call(&DescribeProducersRequestData::default().with_topics(topics.collect()), version).await?;

    let places = positions(partitions.iter().map(|(at, _)| at));
    let answers =
        reply.topics.iter().flat_map(|topic| topic.partitions.iter().map(|at| (topic.name.as_str(), at)));
    let owners = answers.filter(|(_, at)| at.error_code == 0).filter_map(|(topic, at)| {
        let (partition, stable_offset) = &partitions[*places.get(&(topic, at.partition_index))?];
        // It starts below the stable offset once retention has deleted its first records.
        let (first_offset, producer_id) = (at.active_producers.iter())
            .map(|producer| (producer.current_txn_start_offset, producer.producer_id))
            .filter(|(first, _)| (0..=*stable_offset).contains(first))
            .min()?;
        let owner = TransactionOwner { producer_id, first_offset, transactional_id: None, ongoing: None };
        Some((partition.clone(), owner))
    });
    Ok(owners.collect())
}

/// The transactional ids of those producers that this broker coordinates, where Describe is granted on the id.
/// `producers` must not be empty, or the broker lists them all.
pub async fn transactional_ids(link: &mut Link, producers: &[i64]) -> Result<Vec<(i64, Name)>, Error> {
    let version = link.version(ApiKey::ListTransactions, 0..=0).await?;
    let request = ListTransactionsRequestData::default().with_producer_id_filters(producers.to_vec());
    let reply = link.call(&request, version).await?;
    check(link, ApiKey::ListTransactions, reply.error_code)?;
    let listed = reply.transaction_states.iter().filter(|state| producers.contains(&state.producer_id));
    Ok(listed.map(|state| (state.producer_id, name(&state.transactional_id))).take(producers.len()).collect())
}

pub async fn ongoing_transactions(link: &mut Link, ids: &[Name]) -> Result<Vec<Ongoing>, Error> {
    let version = link.version(ApiKey::DescribeTransactions, 0..=0).await?;
    let ids = ids.iter().map(|id| text(id)).collect();
    let reply =
        link.call(&DescribeTransactionsRequestData::default().with_transactional_ids(ids), version).await?;
    let states = reply.transaction_states.into_iter();
    let open = states.filter(|state| state.error_code == 0 && state.transaction_state.as_str() == "Ongoing");
    let ongoing = open.filter_map(|state| {
        let transaction = OngoingTransaction {
            started: Timestamp::from_millis(known(state.transaction_start_time_ms)?),
            timeout: Duration::from_millis(state.transaction_timeout_ms.try_into().ok()?),
        };
        let topics = state.topics.into_iter();
        let partitions =
            topics.map(|at| TopicPartitions { topic: name(&at.topic), partitions: at.partitions });
        Some(Ongoing { producer_id: state.producer_id, partitions: partitions.collect(), transaction })
    });
    Ok(ongoing.collect())
}
