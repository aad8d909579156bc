//! One violation of a rule: its evidence in words, and the command that fixes it.

use super::rule::Rule;
use super::verdict::{AuditSubject, Evidence};
use crate::advise::command::Command;
use crate::advise::plan::message_size::{self, Load};
use crate::advise::units::{bytes, duration, plural};
use crate::model::{Access, BrokerId, Codec, Topic};

const HOUR_MILLIS: u128 = 3_600_000;

#[derive(Clone, Copy, Debug)]
pub struct Violation<'a> {
    pub rule: Rule,
    pub subject: AuditSubject<'a>,
    pub(super) evidence: Evidence<'a>,
}

/// What fixes a violation. All but the first are Plimsoll's own commands, which change nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remedy<'a> {
    Set { topic: &'a str, key: &'static str, value: String },
    PlanRetention { topic: &'a str },
    TryCodecs { topic: &'a str },
    PlanMessageSize { bytes: u64 },
}

impl Remedy<'_> {
    pub fn command(&self, access: &Access) -> Command {
        match self {
            Self::Set { topic, key, value } => Command::set_topic_config(access, topic, key, value),
            Self::PlanRetention { topic } => {
                Command::plimsoll(access, "plan disk").option("--topic", topic).words("--retention 7d")
            }
            Self::TryCodecs { topic } => Command::plimsoll(access, "compression").operand(topic),
            Self::PlanMessageSize { bytes } => {
                Command::program("plimsoll plan message-size").option("--size", format_args!("{bytes}B"))
            }
        }
    }
}

impl<'a> Violation<'a> {
    /// What was seen, as a clause.
    pub fn evidence(&self) -> String {
        match self.evidence {
            Evidence::OneReplica => "replication factor 1".into(),
            Evidence::MinInSync { replicas, required } => {
                format!("min.insync.replicas is {required}, with {}", plural(replicas.into(), "replica"))
            }
            Evidence::MinInSyncWhileLagging { replicas } => format!(
                "min.insync.replicas is 1, with {replicas} replicas; raising it now would stop writes, as a \
                 partition has fewer than two in sync"
            ),
            Evidence::UncleanElection => "unclean.leader.election.enable is true".into(),
            Evidence::Unlimited { bytes: None } => "no limit by time or by size".into(),
            Evidence::Unlimited { bytes: Some(size) } => {
                format!("no limit by time or by size; {} so far", bytes(size))
            }
            Evidence::LongSegments { span, retention, .. } => {
                let (span, retention) = (duration(span), duration(retention));
                format!("retention is {retention}, but a segment can stay open for {span}")
            }
            Evidence::LargeSegments { segment, limit, .. } => {
                format!("a partition's limit is {}, but a segment can reach {}", bytes(limit), bytes(segment))
            }
            Evidence::LimitsExceedVolume { limits, capacity, broker, topics } => {
                let mut text =
                    format!("the limits allow {} on a volume of {}", bytes(limits), bytes(capacity));
                if let Some((topic, replicas, limit)) = largest_limits(topics, broker) {
                    let replicas = plural(replicas, "replica");
                    text += &format!("; {} has {replicas} of {} on this broker", topic.name, bytes(limit));
                }
                text
            }
            Evidence::Uncompressed { bytes: size } => {
                format!("{} on disk, and its latest batch has no codec", bytes(size))
            }
            Evidence::ForcedCodec(Codec::None) => {
                "compression.type is uncompressed, which undoes the producers' work".into()
            }
            Evidence::ForcedCodec(codec) => format!("compression.type is {}", codec.as_str()),
            Evidence::LimitPastSegment { limit, segment } => {
                format!("max.message.bytes is {limit}, but segment.bytes is {segment}")
            }
            Evidence::RaisedLimit { limit } => format!("max.message.bytes is {limit}"),
            Evidence::LargeRecords { record, limit } => {
                let (record, limit) = (bytes(record), bytes(limit));
                format!("records reach {record} before compression, and max.message.bytes is {limit}")
            }
            Evidence::StampedAhead { ahead } => {
                format!("a record is stamped {} in the future", duration(ahead))
            }
            Evidence::StampedBehind { age, retention } => {
                let (age, retention) = (duration(age), duration(retention));
                format!("its newest record was stamped {age} ago, and retention is {retention}")
            }
            Evidence::StampedBackwards { by, retention } => format!(
                "a producer's clock stamped a record {} before an earlier one, and retention is {}",
                duration(by),
                duration(retention)
            ),
            Evidence::NextStampedBehind { age, retention } => format!(
                "its next record is stamped {} ago, and retention is {}: the producer's clock is wrong",
                duration(age),
                duration(retention)
            ),
            Evidence::Delay { delay, retention } => {
                format!("{} behind, and retention is {}", duration(delay), duration(retention))
            }
            Evidence::Backlog { unread, limit } => {
                let (unread, limit) = (bytes(unread), bytes(limit));
                format!("about {unread} unread in a partition, and retention.bytes is {limit}")
            }
            Evidence::Lost { records } => format!("{} deleted unread", plural(records, "record")),
            Evidence::Unread { bytes: size, silence } => {
                let size = size.map_or("size unknown".into(), |size| format!("{} on disk", bytes(size)));
                let written = silence.map(|silence| format!("last written {} ago", duration(silence)));
                format!("{size}; {}", written.as_deref().unwrap_or("no write is known"))
            }
            Evidence::IdleGroup { silence } => {
                format!("no members, and no record on its topics for {}", duration(silence))
            }
        }
    }

    /// `None` where the fix takes a decision, or more than one command. Lowering a retention limit deletes
    /// records, so for that the command is `plan disk`, which shows the effect first.
    pub fn remedy(&self) -> Option<Remedy<'a>> {
        let topic = self.subject.topic()?;
        let set = |key, value: &dyn ToString| Some(Remedy::Set { topic, key, value: value.to_string() });
        match self.evidence {
            Evidence::OneReplica
            | Evidence::MinInSync { replicas: 2, .. }
            | Evidence::MinInSyncWhileLagging { .. }
            | Evidence::LimitsExceedVolume { .. }
            | Evidence::Unread { .. }
            | Evidence::IdleGroup { .. }
            | Evidence::Lost { .. } => None,
            Evidence::MinInSync { required: ..2, .. } => set("min.insync.replicas", &2),
            Evidence::MinInSync { replicas, .. } => {
                set("min.insync.replicas", &replicas.saturating_sub(1).max(1))
            }
            Evidence::UncleanElection => set("unclean.leader.election.enable", &false),
            Evidence::Unlimited { .. } => Some(Remedy::PlanRetention { topic }),
            Evidence::LongSegments { better, .. } => set("segment.ms", &better.as_millis()),
            Evidence::LargeSegments { better, .. } => set("segment.bytes", &better),
            Evidence::Uncompressed { .. } => Some(Remedy::TryCodecs { topic }),
            Evidence::ForcedCodec(Codec::None) => set("compression.type", &"producer"),
            // If only the broker compresses, stopping it would multiply the topic's size.
            Evidence::ForcedCodec(_) => None,
            Evidence::LimitPastSegment { limit, .. } => set("segment.bytes", &limit.max(1 << 20)),
            Evidence::RaisedLimit { limit: size } | Evidence::LargeRecords { record: size, .. } => {
                message_size::plan(Load { record_bytes: size, partitions: 1, records_per_batch: 1 }).ok()?;
                Some(Remedy::PlanMessageSize { bytes: size })
            }
            Evidence::StampedAhead { .. }
            | Evidence::StampedBehind { .. }
            | Evidence::StampedBackwards { .. }
            | Evidence::NextStampedBehind { .. } => {
                // Kafka Streams windows and joins by the timestamps in its own topics.
                let is_streams = topic.ends_with("-changelog") || topic.ends_with("-repartition");
                set("message.timestamp.type", &"LogAppendTime").filter(|_| !is_streams)
            }
            // Four times what was seen, so that the finding does not return at the next similar delay.
            Evidence::Delay { delay, .. } => {
                let millis = (delay.as_millis() * 4).next_multiple_of(HOUR_MILLIS);
                set("retention.ms", &i64::try_from(millis).ok()?)
            }
            Evidence::Backlog { unread, .. } => {
                set("retention.bytes", &i64::try_from(unread).ok()?.checked_mul(4)?)
            }
        }
    }
}

/// The topic whose limits allow the most on a broker: its replicas there, and the limit of each.
fn largest_limits(topics: &[Topic], broker: BrokerId) -> Option<(&Topic, u64, u64)> {
    let shares = topics.iter().filter_map(|topic| {
        let limit = topic.config.as_ref()?.disk_retention().retention_bytes?;
        let replicas =
            topic.partitions.iter().filter(|partition| partition.replicas.contains(&broker)).count();
        (replicas > 0).then_some((topic, replicas as u64, limit))
    });
    shares.max_by_key(|(_, replicas, limit)| limit.saturating_mul(*replicas))
}
