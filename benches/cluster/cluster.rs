//! Three real brokers, and quick ways to fill them.

use std::io::Write;

use bytes::{Bytes, BytesMut};
use harness::{Client, Kafka, KafkaBuilder, commit_request, text, wait_for};
use kafka_protocol::messages::create_topics_request::{CreatableReplicaAssignment, CreatableTopic};
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{CreateTopicsRequest, ProduceRequest};
use kafka_protocol::records::{Compression, Record, RecordBatchEncoder, RecordEncodeOptions, TimestampType};

pub const BROKERS: usize = 3;
const TIMEOUT_MS: i32 = 50_000;

pub fn start() -> Kafka {
    builder().start()
}

/// The tests hurry a broker's housekeeping along. Here it is at Kafka's defaults, so that idle brokers idle.
pub fn builder() -> KafkaBuilder {
    Kafka::builder()
        .brokers(BROKERS as i32)
        .jvm_flag("-Xmx2g")
        .property("broker.session.timeout.ms", 600_000)
        .property("broker.heartbeat.interval.ms", 2000)
        .property("offsets.topic.num.partitions", 50)
        .property("offsets.topic.replication.factor", 1)
        .property("log.cleaner.backoff.ms", 15_000)
        .property("log.retention.check.interval.ms", 300_000)
}

/// Partitions are dealt out to the brokers in turn, so that their leaders are known without asking.
pub fn leader(topic: usize, partition: usize) -> i32 {
    ((topic + partition) % BROKERS) as i32 + 1
}

pub fn create_topics(kafka: &Kafka, names: &[String], partitions: usize) {
    let topic = |(number, name): (usize, &String)| {
        let assignments = (0..partitions).map(|partition| {
            CreatableReplicaAssignment::default()
                .with_partition_index(partition as i32)
                .with_broker_ids(vec![leader(number, partition).into()])
        });
        let topic = CreatableTopic::default().with_name(text(name)).with_assignments(assignments.collect());
        topic.with_num_partitions(-1).with_replication_factor(-1)
    };
    let topics: Vec<_> = names.iter().enumerate().map(topic).collect();
    for chunk in topics.chunks((1000 / partitions).max(1)) {
        let request = CreateTopicsRequest::default().with_timeout_ms(TIMEOUT_MS).with_topics(chunk.to_vec());
        let reply = kafka.client().call(&request, 5).expect("a reply to CreateTopics");
        assert!(reply.topics.iter().all(|topic| topic.error_code == 0), "{:?}", reply.topics[0]);
        kafka.end_offsets(&chunk[chunk.len() - 1].name);
    }
}

/// One batch with a record for each timestamp. Values are cut from `noise`, so no codec shrinks them.
pub fn batch(timestamps: &[i64], noise: &Bytes, value_bytes: usize, compression: Compression) -> Bytes {
    let record = |(&timestamp, number): (&i64, usize)| Record {
        transactional: false,
        control: false,
        delete_horizon: false,
        partition_leader_epoch: -1,
        producer_id: -1,
        producer_epoch: -1,
        timestamp_type: TimestampType::Creation,
        offset: number as i64,
        // The encoder keeps records in one batch while this rises with the offset. The first must be -1.
        sequence: number as i32 - 1,
        timestamp,
        key: None,
        value: Some(noise.slice(number * value_bytes..(number + 1) * value_bytes)),
        headers: Default::default(),
    };
    let records: Vec<_> = timestamps.iter().zip(0..).map(record).collect();
    let compress = |plain: &mut BytesMut, out: &mut BytesMut, compression| {
        if compression == Compression::Lz4 {
            let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
            encoder.write_all(plain)?;
            out.extend_from_slice(&encoder.finish()?);
        } else {
            out.extend_from_slice(plain);
        }
        Ok(())
    };
    let (mut out, options) = (BytesMut::new(), RecordEncodeOptions { version: 2, compression });
    RecordBatchEncoder::encode_with_custom_compression(&mut out, &records, &options, Some(compress)).unwrap();
    out.freeze()
}

pub fn noise(bytes: usize) -> Bytes {
    let mut random = fastrand::Rng::with_seed(0);
    std::iter::repeat_with(|| random.u8(..)).take(bytes).collect()
}

/// A connection to each broker.
pub struct Writer(Vec<Client>);

impl Writer {
    pub fn new(kafka: &Kafka) -> Self {
        Self(
            kafka
                .broker_ids()
                .map(|id| Client::connect(&kafka.address(id)).expect("the broker is up"))
                .collect(),
        )
    }

    /// Sends (topic, partition, batch) in one request, and again for those that are not served yet.
    pub fn produce(&mut self, broker: i32, mut batches: Vec<(&str, usize, Bytes)>) {
        wait_for("a broker to take records", || {
            let topics = batches.chunk_by(|a, b| a.0 == b.0).map(|of_topic| {
                let partitions = of_topic.iter().map(|(_, partition, batch)| {
                    PartitionProduceData::default()
                        .with_index(*partition as i32)
                        .with_records(Some(batch.clone()))
                });
                TopicProduceData::default()
                    .with_name(text(of_topic[0].0))
                    .with_partition_data(partitions.collect())
            });
            let request = ProduceRequest::default().with_acks(1).with_timeout_ms(TIMEOUT_MS);
            let reply =
                self.0[broker as usize - 1].call(&request.with_topic_data(topics.collect()), 9).unwrap();
            let refused: Vec<_> = (reply.responses.iter())
                .flat_map(|topic| {
                    topic.partition_responses.iter().map(|partition| (topic.name.as_str(), partition))
                })
                .filter(|(_, partition)| partition.error_code != 0)
                .collect();
            batches.retain(|(topic, number, _)| {
                refused.iter().any(|(name, partition)| name == topic && partition.index == *number as i32)
            });
            refused.first().map_or(Ok(()), |refusal| Err(format!("{refusal:?}")))
        });
    }

    /// Commits an offset for each partition of each topic, in one request.
    pub fn commit(&mut self, coordinator: i32, group: &str, topics: &[(&str, Vec<i64>)]) {
        let mut request = commit_request(group, "", []);
        let topic = |(topic, offsets): &(&str, Vec<i64>)| {
            commit_request(group, topic, (0..).zip(offsets.clone())).topics
        };
        request.topics = topics.iter().flat_map(topic).collect();
        wait_for("a commit", || self.0[coordinator as usize - 1].commit(&request));
    }
}
