//! Fixtures that write records through librdkafka: a fixed set, a transaction, or steady traffic.

use std::sync::Mutex;
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext};
use rdkafka::{ClientConfig, ClientContext};

use crate::worker::{Allowance, Worker};
use crate::{Kafka, PATIENCE, wait_until};

/// The present, as Kafka stamps records.
pub fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64
}

type ByIndex<T> = Box<dyn Fn(i64) -> T + Send>;

/// Records to write. By default each has 100 random bytes, no key, and the time at which it is sent.
#[must_use]
pub struct Records {
    topic: String,
    partitions: Vec<i32>,
    value: ByIndex<Vec<u8>>,
    key: Option<ByIndex<String>>,
    timestamp: Option<ByIndex<i64>>,
    config: ClientConfig,
}

impl Records {
    /// Records for partition 0.
    pub fn to(topic: &str) -> Self {
        let mut config = ClientConfig::new();
        config.set("linger.ms", "20").set("max.in.flight", "1").set("retry.backoff.ms", "20");
        let partitions = vec![0];
        Self { topic: topic.to_owned(), partitions, value: random(100), key: None, timestamp: None, config }
    }

    pub fn partition(self, partition: i32) -> Self {
        self.partitions([partition])
    }

    /// Records go to each of these in turn.
    pub fn partitions(mut self, partitions: impl IntoIterator<Item = i32>) -> Self {
        self.partitions = partitions.into_iter().collect();
        self
    }

    /// Values of this many random bytes, which no codec can shrink.
    pub fn size(mut self, bytes: usize) -> Self {
        self.value = random(bytes);
        self
    }

    /// This and the next two are given the record's number, from 0.
    pub fn values(mut self, value: impl Fn(i64) -> Vec<u8> + Send + 'static) -> Self {
        self.value = Box::new(value);
        self
    }

    pub fn keys(mut self, key: impl Fn(i64) -> String + Send + 'static) -> Self {
        self.key = Some(Box::new(key));
        self
    }

    pub fn timestamps(mut self, milliseconds: impl Fn(i64) -> i64 + Send + 'static) -> Self {
        self.timestamp = Some(Box::new(milliseconds));
        self
    }

    pub fn stamped(self, milliseconds: i64) -> Self {
        self.timestamps(move |_| milliseconds)
    }

    /// `gzip`, `snappy`, `lz4` or `zstd`. A batch that does not shrink is sent plain, so set `values` too.
    pub fn codec(self, codec: &str) -> Self {
        self.setting("compression.codec", codec)
    }

    /// At most this many records in a batch.
    pub fn batch(self, records: usize) -> Self {
        self.setting("batch.num.messages", &records.to_string())
    }

    /// Any librdkafka setting.
    pub fn setting(mut self, key: &str, value: &str) -> Self {
        self.config.set(key, value);
        self
    }
}

fn random(bytes: usize) -> ByIndex<Vec<u8>> {
    // Slices of one block, because a debug build draws random bytes slowly.
    const SPREAD: usize = 1 << 16;
    let mut block = vec![0; bytes + SPREAD];
    fastrand::fill(&mut block);
    Box::new(move |_| block[fastrand::usize(..SPREAD)..][..bytes].to_vec())
}

#[derive(Default)]
struct Deliveries {
    failure: Mutex<Option<KafkaError>>,
}

impl ClientContext for Deliveries {}

impl ProducerContext for Deliveries {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        if let Err((error, _)) = result {
            *self.failure.lock().unwrap() = Some(error.clone());
        }
    }
}

struct Writer {
    producer: BaseProducer<Deliveries>,
    records: Records,
    sent: i64,
}

impl Writer {
    fn new(kafka: &Kafka, records: Records) -> Self {
        let records = records.setting("bootstrap.servers", &kafka.bootstrap());
        let producer = records.config.create_with_context(Deliveries::default()).expect("valid settings");
        Self { producer, records, sent: 0 }
    }

    /// False if the producer's queue is full.
    fn try_send(&mut self) -> bool {
        let Records { topic, partitions, value, key, timestamp, .. } = &self.records;
        let value = value(self.sent);
        let key = key.as_ref().map(|key| key(self.sent));
        let mut record = BaseRecord::to(topic)
            .partition(partitions[self.sent as usize % partitions.len()])
            .payload(&value);
        record.key = key.as_ref();
        record.timestamp = timestamp.as_ref().map(|timestamp| timestamp(self.sent));
        match self.producer.send(record) {
            Ok(()) => self.sent += 1,
            Err((KafkaError::MessageProduction(RDKafkaErrorCode::QueueFull), _)) => return false,
            Err((error, _)) => panic!("cannot write to {topic}: {error}"),
        }
        true
    }

    /// Handles the delivery reports that have come, and says whether more are due.
    fn has_undelivered(&self) -> bool {
        loop {
            let before = self.producer.in_flight_count();
            self.producer.poll(Duration::ZERO);
            if self.producer.in_flight_count() >= before {
                return before > 0;
            }
        }
    }

    fn write(&mut self, count: i64) {
        if let Err(error) = self.try_write(count) {
            panic!("cannot write to {}: {error}", self.records.topic);
        }
    }

    fn try_write(&mut self, count: i64) -> Result<(), String> {
        let goal = self.sent + count;
        wait_until(&format!("{count} records to reach {}", self.records.topic), || {
            while self.sent < goal && self.try_send() {}
            !self.has_undelivered() && self.sent == goal
        });
        self.producer.context().failure.lock().unwrap().take().map_or(Ok(()), |error| Err(error.to_string()))
    }
}

/// An open transaction. Dropping it leaves it open.
pub struct Transaction(Writer);

impl Transaction {
    /// The marker is written a moment after this returns.
    pub fn commit(self) {
        self.0.producer.commit_transaction(PATIENCE).expect("the transaction commits");
    }

    pub fn abort(self) {
        self.0.producer.abort_transaction(PATIENCE).expect("the transaction aborts");
    }
}

/// A producer that writes until it is dropped, and outlasts a broker that is down or full.
pub struct Traffic(Worker);

impl Traffic {
    pub fn set_rate(&self, records_per_second: u64) {
        self.0.set_rate(records_per_second);
    }
}

impl Kafka {
    /// Writes `count` records in all, and returns once they are stored.
    pub fn produce(&self, count: i64, records: Records) {
        Writer::new(self, records).write(count);
    }

    /// Like `produce`, for records that the broker may refuse.
    pub fn try_produce(&self, count: i64, records: Records) -> Result<(), String> {
        Writer::new(self, records).try_write(count)
    }

    /// Writes `count` records in a transaction of their own. Kafka 2.8 has none in KRaft mode.
    pub fn begin_transaction(&self, count: i64, records: Records) -> Transaction {
        let records = records
            .setting("transactional.id", &format!("transaction-{}", fastrand::u64(..)))
            .setting("transaction.timeout.ms", "900000");
        let mut writer = Writer::new(self, records);
        writer.producer.init_transactions(PATIENCE).expect("a transaction coordinator");
        writer.producer.begin_transaction().expect("a new transaction");
        writer.write(count);
        Transaction(writer)
    }

    pub fn traffic(&self, records_per_second: u64, records: Records) -> Traffic {
        let mut writer = Writer::new(self, records);
        Traffic(Worker::spawn(records_per_second, move |pace| {
            let mut allowance = Allowance::new();
            while pace.is_running() {
                while allowance.take_one(pace) && writer.try_send() {}
                writer.has_undelivered();
                thread::sleep(Duration::from_millis(20));
            }
        }))
    }
}
