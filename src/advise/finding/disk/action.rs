//! What to do about a disk that is too full. The steps that lose nothing come first.

use std::time::Duration;

use super::cause::Cause;
use crate::advise::command::Command;
use crate::advise::plan::quantity;

use crate::advise::units::{bytes, percent};
use crate::model::{Codec, LogDir, LogDirTopic, Snapshot, Topic};

/// Moves are suggested if another volume is, and will stay, less full than this.
const ROOMY: f64 = 0.6;
/// The retentions that are offered for a trial, the longest first.
const RETENTIONS: [&str; 13] =
    ["90d", "30d", "14d", "7d", "3d", "1d", "12h", "6h", "3h", "1h", "30m", "15m", "5m"];
const RETENTION_IF_UNKNOWN: &str = "1d";
/// As `max.message.bytes`, this refuses all but the tiniest batches. It still admits the 78 bytes of a transaction
/// marker, without which open transactions would hang.
const REFUSING_BATCH_BYTES: u32 = 100;

pub(super) fn action(dir: &LogDir, cause: &Cause, snapshot: &Snapshot) -> String {
    let (topic, is_growing) = match *cause {
        Cause::Moves => return "Cancel the reassignment, or grow the volume before it ends.".into(),
        Cause::OtherFiles(_) => {
            return "Look on the volume for other files, such as heap dumps and application logs, or grow it.".into();
        }
        Cause::Spread => {
            return format!("{} Check that other files on it are not growing.", make_room(dir, snapshot));
        }
        Cause::Unknown => return format!("{} Or lower retention.", make_room(dir, snapshot)),
        Cause::Growing(topic, _) => (topic, true),
        Cause::Largest(topic) => (topic, false),
    };
    let known = snapshot.topic(&topic.name);
    let mut steps = vec![make_room(dir, snapshot), cut_retention(topic, known, is_growing, snapshot)];
    // The codec is unknown until records have been read. Suggest the command then too, since it reads some.
    if known.and_then(|topic| topic.batches).is_none_or(|batches| batches.codec == Codec::None) {
        let trial = Command::plimsoll(&snapshot.access, "compression").operand(&topic.name);
        steps.push(format!("{} says how far compression would slow its growth.", trial.in_text()));
    }
    // Kafka itself writes to the internal topics, and groups and transactions fail if it cannot.
    if is_growing && !topic.name.starts_with("__") {
        steps.push(throttle(known, snapshot));
        steps.extend(dir.full_in.map(|_| stop_writes(topic, known, snapshot)));
    }
    steps.join(" ")
}

fn make_room(dir: &LogDir, snapshot: &Snapshot) -> String {
    let has_room = |other: &&LogDir| other.full_in.is_none() && other.steady_state_ratio < Some(ROOMY);
    let others =
        snapshot.disks.log_dirs.iter().filter(has_room).filter(|other| other.fullness != dir.fullness);
    let levels = others.filter_map(|other| Some((other.fullness?.used_ratio(), other.broker)));
    match levels.filter(|(used, _)| *used < ROOMY).min_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((used, broker)) => format!(
            "Grow the volume, or move replicas: broker {broker} has a volume at {}, and {} says which.",
            percent(used),
            Command::plimsoll(&snapshot.access, "plan moves").in_text()
        ),
        None => "Grow the volume.".into(),
    }
}

fn cut_retention(
    topic: &LogDirTopic,
    known: Option<&Topic>,
    is_growing: bool,
    snapshot: &Snapshot,
) -> String {
    let name = &topic.name;
    let config = known.and_then(|topic| topic.config.as_ref());
    if config.is_some_and(|config| !config.deletes) {
        return format!("{name} is only compacted, so retention frees nothing.");
    }
    if config.is_some_and(|config| config.tiered.is_some()) {
        return format!("Or lower local.retention.ms on {name}, whose older records stay in tiered storage.");
    }
    // Half of what it keeps frees space. The time in which it doubles is about the retention that ends its growth.
    let kept =
        [config.and_then(|config| config.retention), known.and_then(|topic| topic.storage.oldest_record_age)];
    let growth = topic.growth_bytes_per_second.filter(|_| is_growing);
    let doubles_in = growth.and_then(|rate| Duration::try_from_secs_f64(topic.size_bytes as f64 / rate).ok());
    let longest = kept.into_iter().flatten().map(|time| time / 2).chain(doubles_in).min();
    let retention = longest.map_or(RETENTION_IF_UNKNOWN, |longest| {
        let fits = |text: &&str| quantity::duration(text).is_ok_and(|time| time <= longest);
        RETENTIONS.into_iter().find(fits).unwrap_or("1m")
    });
    let plan = Command::plimsoll(&snapshot.access, "plan disk").option("--topic", name);
    format!(
        "Or lower the retention of {name}: {} says what that frees and who would lose records.",
        plan.option("--retention", retention).in_text()
    )
}

/// Kafka has quotas for clients and none for topics, and does not say which client writes to a topic. The default
/// quota holds for each client id on each broker, so it can single out a producer that is much faster than the rest.
fn throttle(known: Option<&Topic>, snapshot: &Snapshot) -> String {
    let for_each_leader = |topic: &Topic| {
        let leaders = topic.partitions.len().min(snapshot.brokers.len()).max(1);
        Some(topic.records_per_second? * topic.storage.record_bytes? / leaders as f64)
    };
    // A shard does not see the other producers' topics.
    let quota = known.filter(|_| snapshot.shard.is_whole()).and_then(|topic| {
        let others = snapshot.topics.iter().filter(|other| other.name != topic.name);
        let (rate, next) = (for_each_leader(topic)?, others.filter_map(for_each_leader).fold(0.0, f64::max));
        let kib = ((rate / 10.0).max(next * 2.0) / 1024.0).ceil();
        (kib > 0.0 && kib * 1024.0 <= rate / 2.0).then_some((kib * 1024.0) as u64)
    });
    let Some(quota) = quota else {
        return "To buy time, stop its producer, or give that client a producer_byte_rate quota.".into();
    };
    let command = Command::kafka(&snapshot.access, "kafka-configs.sh")
        .words("--alter --entity-type clients --entity-default")
        .option("--add-config", format!("producer_byte_rate={quota}"));
    format!(
        "To buy time, stop its producer or throttle it: {} holds each client id without a quota of its own to {}/s \
         on each broker, on any topic.",
        command.in_text(),
        bytes(quota)
    )
}

fn stop_writes(topic: &LogDirTopic, known: Option<&Topic>, snapshot: &Snapshot) -> String {
    let command =
        Command::set_topic_config(&snapshot.access, &topic.name, "max.message.bytes", REFUSING_BATCH_BYTES);
    let today = known.and_then(|topic| topic.config.as_ref()?.max_batch_bytes);
    format!(
        "As a last resort, {} refuses its writes, which producers may then drop, until you set it back{}.",
        command.in_text(),
        today.map_or(String::new(), |bytes| format!(" to {bytes}"))
    )
}
