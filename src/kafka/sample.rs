//! Reads through librdkafka for commands: records to try codecs on, and offsets to compare with our own.
//!
//! Partitions are assigned by hand at known offsets, so no group is joined and nothing is committed.
//! Records are only lent to the caller; none is kept or logged here.

use std::cell::Cell;
use std::collections::HashMap;
use std::ops::{ControlFlow, RangeInclusive};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::time::{Duration, Instant};

use rdkafka::consumer::Consumer;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::{BorrowedHeaders, Headers};
use rdkafka::{Message, Offset, TopicPartitionList};

use super::{Cause, Connector, Error, application};
use crate::config::Address;
use crate::model::PartitionRef;

const POLL: Duration = Duration::from_millis(100);
/// Stands in for a header's name that is not UTF-8. A codec needs only a name of similar length that repeats.
const UNREADABLE_NAME: &str = "unreadable";

const SETTINGS: [(&str, &str); 8] = [
    // librdkafka needs a group id to assign partitions. The group is never joined, and so never exists.
    ("group.id", "plimsoll-compression"),
    ("enable.auto.offset.store", "false"),
    // Retention may delete the start of a range while we connect.
    ("auto.offset.reset", "earliest"),
    // Aborted records take room on disk like any others.
    ("isolation.level", "read_uncommitted"),
    ("enable.partition.eof", "true"),
    ("fetch.wait.max.ms", "100"),
    // These two keep it from fetching far ahead of what is wanted.
    ("queued.max.messages.kbytes", "1024"),
    ("fetch.queue.backoff.ms", "10"),
];

/// It has no `Debug`, so that it cannot reach a log.
pub struct Record<'a> {
    pub partition: i32,
    pub offset: i64,
    pub timestamp_millis: Option<i64>,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub headers: Vec<(&'a str, Option<&'a [u8]>)>,
}

/// Passes each record in the `open` ranges, which are by partition, to `take`. That can end the record's partition
/// early. Blocks, and fails once no record has come for as long as `timeout`.
pub fn read(
    connector: &Connector,
    bootstrap: &[Address],
    topic: &str,
    mut open: HashMap<i32, RangeInclusive<i64>>,
    timeout: Duration,
    mut take: impl FnMut(&Record) -> ControlFlow<()>,
) -> Result<(), Error> {
    let failed = |error: KafkaError| Cause::Unreachable(format!("librdkafka cannot read {topic}: {error}"));
    let consumer = application::consumer(connector, bootstrap, &SETTINGS)?;
    let mut starts = TopicPartitionList::new();
    for (&partition, offsets) in &open {
        starts.add_partition_offset(topic, partition, Offset::Offset(*offsets.start())).map_err(failed)?;
    }
    consumer.assign(&starts).map_err(failed)?;

    let (mut last_progress, mut last_error) = (Instant::now(), None);
    while !open.is_empty() {
        if last_progress.elapsed() > timeout {
            let why = last_error.map_or_else(|| "no record came in time".into(), |error| format!("{error}"));
            let timeout = Cause::Timeout(format!("librdkafka cannot read {topic}: {why}"));
            return Err(application::login_failure(&consumer).unwrap_or(timeout).into());
        }
        let finished = match consumer.poll(POLL) {
            None => continue,
            Some(Err(KafkaError::PartitionEOF(partition))) => partition,
            // It looks for the group's coordinator, which reading does not need.
            Some(Err(KafkaError::MessageConsumption(RDKafkaErrorCode::GroupAuthorizationFailed))) => continue,
            // It retries by itself.
            Some(Err(error)) => {
                last_error = Some(error);
                continue;
            }
            Some(Ok(message)) => {
                let Some(last) = open.get(&message.partition()).map(|offsets| *offsets.end()) else {
                    continue;
                };
                last_progress = Instant::now();
                let record = Record {
                    partition: message.partition(),
                    offset: message.offset(),
                    timestamp_millis: message.timestamp().to_millis(),
                    key: message.key(),
                    value: message.payload(),
                    headers: message.headers().map(headers).unwrap_or_default(),
                };
                if record.offset <= last && take(&record).is_continue() && record.offset < last {
                    continue;
                }
                record.partition
            }
        };
        if open.remove(&finished).is_some() {
            let mut done = TopicPartitionList::new();
            done.add_partition(topic, finished);
            consumer.pause(&done).map_err(failed)?;
        }
    }
    Ok(application::check_cluster(connector, &consumer)?)
}

/// The start and the end of each partition, as librdkafka sees them. Blocks.
pub fn watermarks(
    connector: &Connector,
    bootstrap: &[Address],
    partitions: &[PartitionRef],
    timeout: Duration,
) -> Result<Vec<(i64, i64)>, Error> {
    // By default it would stop at an open transaction.
    let consumer = application::consumer(connector, bootstrap, &[("isolation.level", "read_uncommitted")])?;
    let ask = |at: &PartitionRef| {
        consumer.fetch_watermarks(&at.topic, at.partition, timeout).map_err(|error| {
            let what = format!("librdkafka cannot read partition {} of {}: {error}", at.partition, at.topic);
            Error::from(application::login_failure(&consumer).unwrap_or(Cause::Unreachable(what)))
        })
    };
    let watermarks = partitions.iter().map(ask).collect();
    application::check_cluster(connector, &consumer)?;
    watermarks
}

/// The rdkafka crate panics on a header whose name is not UTF-8, which brokers accept.
fn headers(all: &BorrowedHeaders) -> Vec<(&str, Option<&[u8]>)> {
    let header = |index| quietly(|| all.try_get(index)).flatten();
    (0..all.count())
        .map(|index| header(index).map_or((UNREADABLE_NAME, None), |header| (header.key, header.value)))
        .collect()
}

/// `None` if `work` panics, which is then not printed. Any other panic is reported as before.
fn quietly<T>(work: impl FnOnce() -> T) -> Option<T> {
    thread_local!(static EXPECTED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !EXPECTED.get() {
                report(panic);
            }
        }));
    });
    EXPECTED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    EXPECTED.set(false);
    outcome.ok()
}
