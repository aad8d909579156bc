//! What fills a log directory, and what changed to make it so.

use crate::advise::units::{bytes, duration, figure, moment, percent};
use crate::model::{Codec, GrowthCause, GrowthChange, LocalRetention, LogDir, LogDirTopic, Snapshot};

/// A topic with less of the growth does not drive it, even if no other has more.
const DRIVING_SHARE: f64 = 0.1;
/// Other files or moves explain the growth better than a topic with less of it than this.
const CLEAR_SHARE: f64 = 0.25;
/// A disk that is not forecast to fill counts as growing if it gains this share of its volume, in the end or in a day.
const NOTABLE_GROWTH: f64 = 0.01;

pub(super) enum Cause<'a> {
    Moves,
    OtherFiles(u64),
    /// A topic, and its share of the growth.
    Growing(&'a LogDirTopic, f64),
    /// The disk grows, and no topic has much of that.
    Spread,
    /// Of a disk that hardly grows.
    Largest(&'a LogDirTopic),
    Unknown,
}

impl<'a> Cause<'a> {
    pub fn of(dir: &'a LogDir) -> Self {
        let Some(fullness) = dir.fullness else { return Self::Unknown };
        let used = fullness.capacity_bytes.saturating_sub(fullness.available_bytes);
        let growth = |topic: &LogDirTopic| topic.growth_bytes_per_second.unwrap_or(0.0).max(0.0);
        // Topics that shrink lower the volume's growth, and must not raise the share of those that grow.
        let total =
            dir.topics.iter().map(growth).sum::<f64>().max(dir.growth_bytes_per_second.unwrap_or(0.0));
        let gain = match dir.steady_state_ratio {
            Some(level) => level - fullness.used_ratio(),
            None => total * 86_400.0 / fullness.capacity_bytes as f64,
        };
        let grows = total > 0.0 && (dir.full_in.is_some() || gain >= NOTABLE_GROWTH);
        let fastest = dir.topics.iter().max_by(|a, b| growth(a).total_cmp(&growth(b))).filter(|_| grows);
        let share = fastest.map_or(0.0, |topic| growth(topic) / total);

        match (fastest, dir.other_bytes.filter(|&other| other > used / 2)) {
            _ if dir.incoming_bytes > fullness.available_bytes / 2 => Self::Moves,
            (Some(topic), _) if share >= CLEAR_SHARE => Self::Growing(topic, share),
            _ if grows && dir.incoming_bytes as f64 >= NOTABLE_GROWTH * fullness.capacity_bytes as f64 => {
                Self::Moves
            }
            (_, Some(other)) => Self::OtherFiles(other),
            (Some(topic), _) if share >= DRIVING_SHARE => Self::Growing(topic, share),
            (Some(_), _) => Self::Spread,
            (None, _) => dir.topics.first().map_or(Self::Unknown, Self::Largest),
        }
    }

    /// It continues the sentence on the disk's level. The caller adds the last full stop.
    pub fn clause(&self, dir: &LogDir, snapshot: &Snapshot) -> String {
        let named = |topic: &LogDirTopic| {
            let batches = snapshot.topic(&topic.name).and_then(|topic| topic.batches);
            let is_plain = batches.is_some_and(|batches| batches.codec == Codec::None);
            format!("{}{}", topic.name, if is_plain { " (uncompressed)" } else { "" })
        };
        match *self {
            Self::Moves => {
                format!("; replicas that are being moved in have {} left to copy", bytes(dir.incoming_bytes))
            }
            Self::OtherFiles(other) => format!("; {} of that is not in Kafka's logs", bytes(other)),
            Self::Growing(topic, share) => {
                let changes = dir.changes.iter().filter(|change| change.topic == topic.name);
                let changes: String =
                    changes.map(|change| format!(". {}", changed(change, snapshot))).collect();
                format!("; {} is {} of its growth{changes}", named(topic), percent(share))
            }
            Self::Spread => format!("; no topic has {} of its growth", percent(DRIVING_SHARE)),
            Self::Largest(topic) => {
                format!("; {} is its largest topic, at {}", named(topic), bytes(topic.size_bytes))
            }
            Self::Unknown => String::new(),
        }
    }
}

fn changed(change: &GrowthChange, snapshot: &Snapshot) -> String {
    let when = format!("at about {}", moment(snapshot.clock_offset.to_wall(change.at), snapshot.taken_at));
    let rate = |bytes_per_second: f64| format!("{}/s", bytes(bytes_per_second.round() as u64));
    match change.cause {
        GrowthCause::InflowRose { before, after } if before < 0.5 => {
            format!("Its inflow rose from nothing to {} {when}", rate(after))
        }
        GrowthCause::InflowRose { before, after } => {
            let times = figure((after / before).round());
            format!("Its inflow rose {times}-fold {when}, from {} to {}", rate(before), rate(after))
        }
        GrowthCause::RetentionRaised { before, after } => {
            // Only the limits that changed are named.
            let limits = |these: LocalRetention| {
                let time = these.retention.map_or("no time limit".into(), duration);
                let size = these
                    .retention_bytes
                    .map_or("no size limit".into(), |size| format!("{} a partition", bytes(size)));
                let time = (before.retention != after.retention).then_some(time);
                let size = (before.retention_bytes != after.retention_bytes).then_some(size);
                Vec::from_iter(time.into_iter().chain(size)).join(" and ")
            };
            format!("Its retention was raised {when}, from {} to {}", limits(before), limits(after))
        }
    }
}
