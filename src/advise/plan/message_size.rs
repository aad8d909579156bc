//! The settings that a large record must pass, from producer to consumer. Names and defaults are those of
//! Kafka's brokers and its Java client.

use serde::Serialize;

use super::step::{InvalidPlan, Step};
use crate::advise::units::{bytes, count, plural};

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
/// Sizes are 32-bit numbers in Kafka's protocol, and a batch must fit a segment of the default size.
pub const LARGEST_BATCH: u64 = 1 << 30;
const LARGEST_BUFFER: u64 = 1 << 40;

const BATCH_HEADER: u64 = 61;
/// The producer reckons up to 21 bytes for a record's own fields and 15 for its lengths. The rest is for
/// the lengths of a few headers.
const RECORD_FRAMING: u64 = 64;
/// Kafka's default `max.message.bytes`.
pub const DEFAULT_MAX_BATCH: u64 = 1_048_588;
const DEFAULT_BROKER_FETCH: u64 = 55 * MIB;

#[derive(Clone, Copy, Debug)]
pub struct Load {
    /// Key, value and headers together, before compression.
    pub record_bytes: u64,
    /// How many partitions one client writes to or reads from.
    pub partitions: u32,
    pub records_per_batch: u32,
}

#[derive(Clone, Debug, Serialize)]
pub struct Setting {
    /// `topic`, `producer`, `consumer` or `broker`.
    pub scope: &'static str,
    pub name: &'static str,
    pub default: u64,
    /// The value that guides give, which ignores the framing of records and batches.
    pub textbook: Option<u64>,
    /// Never below the default.
    pub recommended: u64,
    /// Too low a hard limit refuses records. Too low a soft one only slows them.
    pub hard: bool,
    pub why: &'static str,
}

#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    pub record_bytes: u64,
    pub batch_bytes: u64,
    pub steps: Vec<Step>,
    pub settings: Vec<Setting>,
    pub summary: String,
    pub notes: Vec<String>,
    pub alternatives: [&'static str; 3],
}

const ALTERNATIVES: [&str; 3] = [
    "Compress: the topic's limit counts compressed bytes, though max.request.size does not. Plimsoll's compression \
     command measures the gain on a topic's own records.",
    "Split: send parts under one key, so that they stay in order, and join them in the consumer.",
    "Send a reference: put the payload in an object store, and only its address in Kafka.",
];

/// The sizes from which the settings follow.
struct Sizes {
    batch: u64,
    /// A batch, with room for a codec that makes it larger.
    limit: u64,
    buffer: u64,
    fetch: u64,
}

pub fn plan(load: Load) -> Result<Plan, InvalidPlan> {
    let (records, partitions) = (u64::from(load.records_per_batch), u64::from(load.partitions));
    let framed = load.record_bytes.saturating_add(RECORD_FRAMING);
    let batch = framed.saturating_mul(records).saturating_add(BATCH_HEADER);
    let limit = batch.saturating_add(batch / 1000).div_ceil(KIB).saturating_mul(KIB);
    if limit > LARGEST_BATCH {
        return Err(InvalidPlan(format!(
            "a batch of {} of {} does not fit in 1 GiB with its framing; lower --records-per-batch, split the \
             payload, or send a reference to it",
            plural(records, "record"),
            bytes(load.record_bytes)
        )));
    }
    let buffer = batch * partitions;
    if buffer > LARGEST_BUFFER {
        return Err(InvalidPlan(format!(
            "a producer would need {} of memory; lower --records-per-batch or --partitions",
            bytes(buffer)
        )));
    }
    let sizes = Sizes { batch, limit, buffer, fetch: (limit * partitions).min(LARGEST_BATCH) };
    let settings = settings(&load, &sizes);

    let (size, many) = (load.record_bytes, plural(partitions, "partition"));
    let step = |name, working, result: u64| Step::new(name, working, count(result));
    let steps = vec![
        step("textbook batch", format!("{} x {records}", count(size)), size * records),
        step("textbook buffer", format!("{} x {many}", count(size * records)), size * records * partitions),
        step("framed record", format!("{} + {RECORD_FRAMING}", count(size)), framed),
        step("batch", format!("{} x {records} + {BATCH_HEADER}", count(framed)), batch),
        step("limit", format!("{} + 0.1% for a codec, up to whole KiB", count(batch)), limit),
        step("buffer", format!("{} x {many}", count(batch)), buffer),
        step("fetch", format!("{} x {many}, at most 1 GiB", count(limit)), sizes.fetch),
    ];
    let summary = if settings.iter().all(|setting| !setting.hard || setting.recommended == setting.default) {
        "Such records pass Kafka's default limits. Do not lower those to the textbook figures.".into()
    } else {
        "Use the recommended figures: the textbook ones refuse a record of exactly this size.".into()
    };
    let notes = notes(&load, &sizes);
    Ok(Plan {
        record_bytes: size,
        batch_bytes: batch,
        steps,
        settings,
        summary,
        notes,
        alternatives: ALTERNATIVES,
    })
}

fn settings(load: &Load, &Sizes { batch, limit, buffer, fetch }: &Sizes) -> Vec<Setting> {
    const HARD: bool = true;
    const SOFT: bool = false;
    let one = Some(load.record_bytes);
    let several = one.map(|size| size * u64::from(load.records_per_batch));
    let all = several.map(|size| size * u64::from(load.partitions));
    #[rustfmt::skip]
    let rows = [
        ("topic", "max.message.bytes", DEFAULT_MAX_BATCH, one, limit, HARD, "a whole batch, as stored"),
        ("topic", "segment.bytes", 1 << 30, None, limit, HARD, "must hold a batch"),
        ("producer", "max.request.size", MIB, one, limit, HARD, "a record, before compression"),
        ("producer", "batch.size", 16 * KIB, several, batch, SOFT, "a larger record goes alone"),
        ("producer", "buffer.memory", 32 * MIB, all, buffer, HARD, "an open batch for each partition"),
        ("consumer", "max.partition.fetch.bytes", MIB, several, limit, SOFT, "the first batch always comes"),
        ("consumer", "fetch.max.bytes", 50 * MIB, all, fetch, SOFT, "the first batch always comes"),
        ("broker", "message.max.bytes", DEFAULT_MAX_BATCH, None, limit, HARD, "only if the topic sets no limit"),
        ("broker", "socket.request.max.bytes", 100 * MIB, None, limit + MIB, HARD, "a whole request"),
        ("broker", "fetch.max.bytes", DEFAULT_BROKER_FETCH, None, limit, SOFT, "caps the consumer's"),
        ("broker", "replica.fetch.max.bytes", MIB, None, limit, SOFT, "lower slows replication"),
        ("broker", "replica.fetch.response.max.bytes", 10 * MIB, None, limit, SOFT, "lower slows replication"),
    ];
    let settings = rows.map(|(scope, name, default, textbook, needed, hard, why)| {
        let recommended = needed.max(default);
        Setting { scope, name, default, textbook, recommended, hard, why }
    });
    settings.into()
}

fn notes(load: &Load, sizes: &Sizes) -> Vec<String> {
    let mut notes = vec![
        "Framing adds bytes, so a limit equal to the record's size refuses it: first in the producer, then in the \
         broker."
            .to_owned(),
    ];
    if load.records_per_batch > 1 {
        notes.push(format!(
            "The topic's limit applies to a whole batch, so it must cover batch.size. Otherwise keep to \
             --records-per-batch 1; a batch reaches {} records only if they come within linger.ms.",
            load.records_per_batch
        ));
    }
    if sizes.buffer > 32 * MIB {
        notes.push(format!(
            "Each producer needs {} of heap for its buffer: a batch takes all of batch.size, however little it holds.",
            bytes(sizes.buffer)
        ));
    }
    notes
}
