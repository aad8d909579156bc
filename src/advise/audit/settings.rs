//! Which of a topic's settings are worth a look, and their values as people read them.

use std::collections::BTreeSet;

use crate::model::{SettingSource, TopicSettings};

const ALWAYS: [&str; 10] = [
    "min.insync.replicas",
    "unclean.leader.election.enable",
    "cleanup.policy",
    "retention.ms",
    "retention.bytes",
    "segment.ms",
    "segment.bytes",
    "compression.type",
    "max.message.bytes",
    "message.timestamp.type",
];
const OF_COMPACTION: [&str; 4] =
    ["min.cleanable.dirty.ratio", "min.compaction.lag.ms", "max.compaction.lag.ms", "delete.retention.ms"];
const OF_TIERING: [&str; 3] = ["remote.storage.enable", "local.retention.ms", "local.retention.bytes"];

const TIMES: [(i64, &str); 5] = [(86_400_000, "d"), (3_600_000, "h"), (60_000, "m"), (1000, "s"), (1, "ms")];
const SIZES: [(i64, &str); 4] = [(1 << 40, "TiB"), (1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")];

/// The keys by which to compare these topics: the usual ones, those of the features that some topic uses,
/// and then whatever else one of them sets. With `all`, every other key follows too.
pub fn settings_that_matter<'a>(topics: &[&'a TopicSettings], all: bool) -> Vec<&'a str> {
    let some_have = |key: &str, word: &str| {
        topics
            .iter()
            .filter_map(|settings| settings.get(key)?.value.as_deref())
            .any(|value| value.contains(word))
    };
    let mut keys = ALWAYS.to_vec();
    if some_have("cleanup.policy", "compact") {
        keys.extend(OF_COMPACTION);
    }
    if some_have("remote.storage.enable", "true") {
        keys.extend(OF_TIERING);
    }
    let others: BTreeSet<&str> = (topics.iter().copied().flatten())
        .filter(|(key, setting)| {
            (all || setting.source == SettingSource::Topic) && !keys.contains(&key.as_str())
        })
        .map(|(key, _)| key.as_str())
        .collect();
    keys.extend(others);
    keys
}

/// `1d (86400000)`, `~1MiB (1048588)`, `unlimited (-1)`. Any other value stays as it is.
pub fn readable_setting(key: &str, value: &str) -> String {
    let (is_time, is_size) = (key.ends_with(".ms"), key.ends_with(".bytes"));
    let words =
        value.trim().parse::<i64>().ok().filter(|_| is_time || is_size).and_then(|number| match number {
            -2 => Some(format!("as {}", key.strip_prefix("local.")?)),
            -1 => key.contains("retention").then(|| "unlimited".into()),
            i64::MAX => Some("unlimited".into()),
            ..=0 => None,
            _ if is_time => Some(time(number)),
            _ => size(number),
        });
    words.map_or_else(|| value.to_owned(), |words| format!("{words} ({value})"))
}

/// Exact, as in `1d12h`.
fn time(mut millis: i64) -> String {
    let parts = TIMES.into_iter().filter_map(|(length, unit)| {
        let whole = millis / length;
        millis %= length;
        (whole > 0).then(|| format!("{whole}{unit}"))
    });
    parts.collect()
}

fn size(bytes: i64) -> Option<String> {
    let (length, unit) = SIZES.into_iter().find(|(length, _)| bytes >= *length)?;
    let rounded = (bytes as f64 / length as f64 * 10.0).round() / 10.0;
    let about = if rounded * length as f64 == bytes as f64 { "" } else { "~" };
    Some(format!("{about}{rounded}{unit}"))
}
