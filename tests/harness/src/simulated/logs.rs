//! The simulated logs, which are all alike: ten records a second in one batch, since two hours before the start.

use std::ops::Range;
use std::sync::LazyLock;

use bytes::{Bytes, BytesMut};
use kafka_protocol::messages::fetch_response::{FetchableTopicResponse, PartitionData};
use kafka_protocol::messages::list_offsets_response::{
    ListOffsetsPartitionResponse, ListOffsetsTopicResponse,
};
use kafka_protocol::messages::{FetchRequest, FetchResponse, ListOffsetsRequest, ListOffsetsResponse};
use kafka_protocol::records::{Compression, Record, RecordBatchEncoder, RecordEncodeOptions, TimestampType};

use super::World;
use crate::now_ms;

const RECORDS_PER_BATCH: i64 = 10;
const MILLIS_PER_RECORD: i64 = 100;
pub(super) const RECORDS_AT_START: i64 = 72_000;
const VALUE: &[u8] = &[b'x'; 100];
const LATEST: i64 = -1;
const MAX_TIMESTAMP: i64 = -3;

static BATCH_BYTES: LazyLock<usize> =
    LazyLock::new(|| record_batch(0..RECORDS_PER_BATCH, |offset| offset * MILLIS_PER_RECORD).len());

/// One uncompressed batch of records of 100 bytes, as a broker stores it.
pub fn record_batch(offsets: Range<i64>, timestamp: impl Fn(i64) -> i64) -> BytesMut {
    let records = (0..).zip(offsets).map(|(sequence, offset)| Record {
        transactional: false,
        control: false,
        delete_horizon: false,
        partition_leader_epoch: 0,
        producer_id: 1,
        producer_epoch: 0,
        timestamp_type: TimestampType::Creation,
        offset,
        sequence,
        timestamp: timestamp(offset),
        key: None,
        value: Some(Bytes::from_static(VALUE)),
        headers: Default::default(),
    });
    let mut batch = BytesMut::new();
    let options = RecordEncodeOptions { version: 2, compression: Compression::None };
    RecordBatchEncoder::encode(&mut batch, &records.collect::<Vec<_>>(), &options).expect("a batch encodes");
    batch
}

impl World {
    pub(super) fn end(&self) -> i64 {
        let written = if self.shape.moving { (now_ms() - self.started_ms) / MILLIS_PER_RECORD } else { 0 };
        RECORDS_AT_START + written - written % RECORDS_PER_BATCH
    }

    pub(super) fn timestamp(&self, offset: i64) -> i64 {
        self.started_ms + (offset - RECORDS_AT_START) * MILLIS_PER_RECORD
    }

    pub(super) fn log_bytes(&self) -> i64 {
        self.end() / RECORDS_PER_BATCH * *BATCH_BYTES as i64
    }

    pub(super) fn list_offsets(&self, request: ListOffsetsRequest) -> ListOffsetsResponse {
        let end = self.end();
        let find = |time: i64| match time {
            LATEST => (end, -1),
            MAX_TIMESTAMP => (end - 1, self.timestamp(end - 1)),
            ..0 => (0, -1),
            _ => match (time - self.timestamp(0) + MILLIS_PER_RECORD - 1).max(0) / MILLIS_PER_RECORD {
                offset if offset < end => (offset, self.timestamp(offset)),
                _ => (-1, -1),
            },
        };
        let topics = request.topics.into_iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|asked| {
                let (offset, timestamp) = find(asked.timestamp);
                ListOffsetsPartitionResponse::default()
                    .with_partition_index(asked.partition_index)
                    .with_offset(offset)
                    .with_timestamp(timestamp)
            });
            ListOffsetsTopicResponse::default().with_partitions(partitions.collect()).with_name(topic.name)
        });
        ListOffsetsResponse::default().with_topics(topics.collect())
    }

    /// As a broker does, it fills each limit to the byte, and exceeds one only for the reply's first batch.
    pub(super) fn fetch(&self, request: FetchRequest) -> FetchResponse {
        let (end, mut sent) = (self.end(), 0);
        let topics = request.topics.into_iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|asked| {
                let room =
                    (request.max_bytes as usize).saturating_sub(sent).min(asked.partition_max_bytes as usize);
                let room = if sent == 0 { room.max(*BATCH_BYTES) } else { room };
                let records = self.read(asked.fetch_offset..end, room);
                sent += records.len();
                PartitionData::default()
                    .with_partition_index(asked.partition)
                    .with_high_watermark(end)
                    .with_last_stable_offset(end)
                    .with_log_start_offset(0)
                    .with_records(Some(records))
            });
            FetchableTopicResponse::default().with_partitions(partitions.collect()).with_topic(topic.topic)
        });
        FetchResponse::default().with_responses(topics.collect())
    }

    fn read(&self, offsets: Range<i64>, room: usize) -> Bytes {
        let mut records = BytesMut::new();
        let mut base = offsets.start - offsets.start % RECORDS_PER_BATCH;
        while room >= *BATCH_BYTES && records.len() < room && base < offsets.end {
            records.extend_from_slice(&record_batch(base..base + RECORDS_PER_BATCH, |at| self.timestamp(at)));
            base += RECORDS_PER_BATCH;
        }
        records.truncate(room);
        records.freeze()
    }
}
