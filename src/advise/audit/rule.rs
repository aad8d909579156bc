//! The rules: what each is called, why it matters and what to do.

use crate::advise::finding::Severity::{self, Info, Warning};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    RetentionTooShort,
    SingleReplica,
    UncleanElection,
    MinIsrTooLow,
    MinIsrTooHigh,
    RetentionExceedsVolume,
    UnlimitedRetention,
    ProducerClocks,
    SegmentOvershoot,
    SizeLimitsDisagree,
    OversizedMessages,
    LargeUncompressed,
    BrokerRecompression,
    MessageLimitRaised,
    Unread,
    IdleGroup,
}

#[derive(Clone, Copy, Debug)]
pub struct RuleInfo {
    /// A stable identifier for programs, and the value of the metrics' `rule` label.
    pub id: &'static str,
    /// Never critical: that severity is reserved for problems that page.
    pub severity: Severity,
    pub title: &'static str,
    pub reason: &'static str,
    pub fix: &'static str,
}

impl Rule {
    /// In the order of their declaration, which is the most severe first.
    pub const ALL: [Self; 16] = [
        Self::RetentionTooShort,
        Self::SingleReplica,
        Self::UncleanElection,
        Self::MinIsrTooLow,
        Self::MinIsrTooHigh,
        Self::RetentionExceedsVolume,
        Self::UnlimitedRetention,
        Self::ProducerClocks,
        Self::SegmentOvershoot,
        Self::SizeLimitsDisagree,
        Self::OversizedMessages,
        Self::LargeUncompressed,
        Self::BrokerRecompression,
        Self::MessageLimitRaised,
        Self::Unread,
        Self::IdleGroup,
    ];

    pub fn id(self) -> &'static str {
        self.about().id
    }

    pub fn named(id: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|rule| rule.id() == id)
    }

    /// Whether it can be checked only with DescribeConfigs.
    pub fn needs_settings(self) -> bool {
        !matches!(self, Self::SingleReplica | Self::LargeUncompressed | Self::Unread | Self::IdleGroup)
    }

    pub fn about(self) -> RuleInfo {
        match self {
            Self::RetentionTooShort => RuleInfo {
                id: "retention_too_short",
                severity: Warning,
                title: "Retention too short for a group",
                reason: "Retention deletes records whether or not they were read, and the group has used up more than half of it.",
                fix: "Raise the retention if the disks have room, or speed up the group. Delete a group that nobody uses.",
            },
            Self::SingleReplica => RuleInfo {
                id: "single_replica",
                severity: Warning,
                title: "One replica",
                reason: "The topic is offline whenever its broker is, and a lost disk takes its records with it.",
                fix: "Give each partition three replicas with kafka-reassign-partitions.sh, which takes three brokers.",
            },
            Self::UncleanElection => RuleInfo {
                id: "unclean_election",
                severity: Warning,
                title: "Unclean election allowed",
                reason: "A replica that has fallen behind may become the leader, which drops acknowledged records.",
                fix: "Switch it off, unless being writable matters more than the records.",
            },
            Self::MinIsrTooLow => RuleInfo {
                id: "min_isr_too_low",
                severity: Warning,
                title: "min.insync.replicas too low",
                reason: "Even with acks=all, a write can be acknowledged while one broker has the only copy.",
                fix: "Require two copies out of three. A topic with two replicas needs its third first.",
            },
            Self::MinIsrTooHigh => RuleInfo {
                id: "min_isr_too_high",
                severity: Warning,
                title: "min.insync.replicas leaves no spare",
                reason: "Writes with acks=all fail as soon as one replica is away, as it is in every rolling restart.",
                fix: "Require one copy fewer than there are replicas. A topic with two replicas needs a third instead.",
            },
            Self::RetentionExceedsVolume => RuleInfo {
                id: "retention_exceeds_volume",
                severity: Warning,
                title: "Size limits add up past a volume",
                reason: "retention.bytes holds for each partition, not for the topic, so the disk can fill before any limit is reached.",
                fix: "Lower retention.bytes, move replicas away, or grow the volume.",
            },
            Self::UnlimitedRetention => RuleInfo {
                id: "unlimited_retention",
                severity: Warning,
                title: "Unlimited retention without compaction",
                reason: "Nothing is ever deleted, so the topic grows until a disk is full.",
                fix: "Set retention.ms or retention.bytes, after seeing what that would delete. Compact it if only each key's last value matters.",
            },
            Self::ProducerClocks => RuleInfo {
                id: "producer_clocks",
                severity: Warning,
                title: "Producer clocks break retention",
                reason: "Retention goes by timestamps. One in the future holds back its segment and all later ones; old ones are deleted on arrival.",
                fix: "Correct the producer's timestamps, or let the broker stamp new records if no consumer needs event time.",
            },
            Self::SegmentOvershoot => RuleInfo {
                id: "segment_overshoot",
                severity: Warning,
                title: "Segments outlast retention",
                reason: "Retention deletes whole segments, so a partition can keep more than twice what its limit says.",
                fix: "Make segments smaller than the limit. Records that are past it will then go sooner.",
            },
            Self::SizeLimitsDisagree => RuleInfo {
                id: "size_limits_disagree",
                severity: Warning,
                title: "Size limits disagree",
                reason: "The broker refuses a batch that is larger than a segment, whatever max.message.bytes allows.",
                fix: "Raise segment.bytes, or lower max.message.bytes.",
            },
            Self::OversizedMessages => RuleInfo {
                id: "oversized_messages",
                severity: Warning,
                title: "Oversized messages",
                reason: "Records are near the topic's limit, or past the 1 MiB that producers send by default. A larger one is refused.",
                fix: "Compress them, split them or send a reference. Otherwise raise the whole chain of limits.",
            },
            Self::LargeUncompressed => RuleInfo {
                id: "large_uncompressed",
                severity: Info,
                title: "Large and uncompressed",
                reason: "Every replica stores, and every consumer fetches, bytes that a codec may save.",
                fix: "Try the codecs on its records, then set compression.type in its producers.",
            },
            Self::BrokerRecompression => RuleInfo {
                id: "broker_recompression",
                severity: Info,
                title: "The broker may recompress",
                reason: "The broker spends CPU on rewriting each batch that arrives in another codec. What producers send cannot be seen.",
                fix: "Set the same codec in every producer. Once they all compress, the topic can keep what they send.",
            },
            Self::MessageLimitRaised => RuleInfo {
                id: "message_limit_raised",
                severity: Info,
                title: "Message limit above the clients' defaults",
                reason: "Producers refuse records over 1 MiB by default, and consumers and followers fetch such batches one at a time.",
                fix: "Check that the clients' and the brokers' limits were raised with it.",
            },
            Self::Unread => RuleInfo {
                id: "unread",
                severity: Info,
                title: "No group reads it",
                reason: "It takes disk space, and its consumer may never have started. Readers that never commit, as Spark's do, cannot be seen, nor can groups that an ACL hides.",
                fix: "Ask its owner who reads it. If nobody does, stop its producers and shorten its retention.",
            },
            Self::IdleGroup => RuleInfo {
                id: "idle_group",
                severity: Info,
                title: "Group without members on silent topics",
                reason: "Nothing has run or been written for a week, so the pipeline may be out of use.",
                fix: "Ask its owner, and delete the group if nobody needs it.",
            },
        }
    }
}
