//! What is wrong with a log directory, and which topic causes it.

use std::time::Duration;

use super::types::{Finding, Severity, Subject};
use crate::advise::command::Command;
use crate::advise::units::{self, bytes, duration, percent};
use crate::model::{Codec, LogDir, LogDirTopic, Snapshot};

/// The fullness above which somebody is paged.
pub const DISK_HIGH: f64 = 0.80;
/// Below this fullness, only a forecast of an hour or less counts.
const FORECASTS_COUNT_FROM: f64 = 0.60;
const HOUR: Duration = Duration::from_secs(3600);

pub fn disk_severity(dir: &LogDir) -> Option<Severity> {
    classify(dir).map(|(severity, _)| severity)
}

fn classify(dir: &LogDir) -> Option<(Severity, &'static str)> {
    if dir.online == Some(false) {
        return Some((Severity::Critical, "disk_offline"));
    }
    let used = dir.fullness?.used_ratio();
    let full_within = |hours| dir.full_in.is_some_and(|left| left <= HOUR * hours);
    if used > DISK_HIGH {
        Some((Severity::Critical, "disk_high"))
    } else if full_within(1) || (used > FORECASTS_COUNT_FROM && full_within(4)) {
        Some((Severity::Critical, "disk_filling"))
    } else if used > FORECASTS_COUNT_FROM && full_within(24) {
        Some((Severity::Warning, "disk_filling"))
    } else {
        (dir.steady_state_ratio? > DISK_HIGH).then_some((Severity::Warning, "disk_overcommitted"))
    }
}

/// `None` if all is well with the directory, or its fullness is one of the `blind_spots`.
pub fn disk_finding(dir: &LogDir, snapshot: &Snapshot) -> Option<Finding> {
    let (severity, kind) = classify(dir)?;
    let subject = Subject::Disk { broker: dir.broker, dir: dir.path.clone() };
    let place = format!("Broker {} {}", dir.broker, units::name(&dir.path));
    let Some(fullness) = dir.fullness.filter(|_| dir.online != Some(false)) else {
        let action =
            "Read the broker's log for the I/O error. Free or replace the disk, then restart the broker.";
        return Some(Finding::new(severity, kind, subject, format!("{place} is offline."), action));
    };
    let forecast = match (dir.full_in, dir.steady_state_ratio) {
        _ if fullness.available_bytes == 0 => String::new(),
        (Some(left), _) => format!(" and fills in about {}", duration(left)),
        (None, Some(level)) if level >= 1.0 => " and is set to keep more than it can hold".into(),
        (None, Some(level)) => format!(" and will settle at about {}", percent(level)),
        (None, None) => String::new(),
    };
    let used = fullness.capacity_bytes.saturating_sub(fullness.available_bytes);
    let (cause, action) = cause(dir, used, snapshot);
    let summary = format!("{place} is {} full{forecast}{cause}.", percent(fullness.used_ratio()));
    Some(Finding::new(severity, kind, subject, summary, action))
}

/// The clause that names what fills the disk, and the action that follows from it.
fn cause(dir: &LogDir, used: u64, snapshot: &Snapshot) -> (String, String) {
    if dir.fullness.is_some_and(|fullness| dir.incoming_bytes > fullness.available_bytes / 2) {
        return (
            format!("; replicas that are being moved in have {} left to copy", bytes(dir.incoming_bytes)),
            "Cancel the reassignment, or grow the volume before it ends.".into(),
        );
    }
    let growth = |topic: &LogDirTopic| topic.growth_bytes_per_second.unwrap_or(0.0);
    let fastest = dir.topics.iter().max_by(|a, b| growth(a).total_cmp(&growth(b)));
    let rising = dir.growth_bytes_per_second.filter(|&total| total > 0.0 && dir.full_in.is_some());
    let top_topic = fastest.zip(rising).map(|(topic, total)| (topic, (growth(topic) / total).min(1.0)));
    let other_files = dir.other_bytes.filter(|&other| other > used / 2);
    let (topic, share) =
        match (top_topic.filter(|(_, share)| *share >= 0.25), other_files, dir.topics.first()) {
            (Some((topic, share)), _, _) => (topic, format!("is {} of its growth", percent(share))),
            (None, Some(other), _) => {
                return (
                format!("; {} of that is not in Kafka's logs", bytes(other)),
                "Look on the volume for other files, such as heap dumps and application logs, or grow it."
                    .into(),
            );
            }
            (None, None, Some(topic)) => {
                (topic, format!("is its largest topic, at {}", bytes(topic.size_bytes)))
            }
            (None, None, None) => {
                return (String::new(), "Grow the volume, move replicas away, or lower retention.".into());
            }
        };
    let name = &topic.name;
    let known = snapshot.topic(name);
    let codec = known.and_then(|topic| topic.batches).map(|batches| batches.codec);
    let uncompressed = codec == Some(Codec::None);
    let plan = Command::plimsoll(&snapshot.access, "plan disk").option("--topic", name);
    let mut action = match known.and_then(|topic| topic.config.as_ref()) {
        Some(config) if !config.deletes => {
            format!(
                "Grow the volume or move replicas away: {name} is only compacted, so retention frees nothing."
            )
        }
        _ => format!(
            "Grow the volume, or lower the retention of {name}: {} says how much disk it needs.",
            plan.in_text()
        ),
    };
    // The codec is unknown until records have been read. Suggest the command then too, since it reads some.
    if codec.is_none_or(|codec| codec == Codec::None) {
        let trial = Command::plimsoll(&snapshot.access, "compression").operand(name);
        action += &format!(" {} says how far compression would slow its growth.", trial.in_text());
    }
    (format!("; {name}{} {share}", if uncompressed { " (uncompressed)" } else { "" }), action)
}
