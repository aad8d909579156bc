//! What a rule is applied to, and what it finds.

use std::time::Duration;

use crate::advise::units;
use crate::model::{BrokerId, Codec, Topic};

/// A rule's result for one subject. A check gives `None` where it lacks the facts.
pub(super) enum Verdict<'a> {
    Violated(Evidence<'a>),
    Passed,
    /// The rule does not apply to this subject. Unlike `Passed`, this does not show that the rule can be checked.
    Exempt,
}

impl<'a> Verdict<'a> {
    pub fn violated_if(is_violated: bool, evidence: Evidence<'a>) -> Self {
        if is_violated { Self::Violated(evidence) } else { Self::Passed }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AuditSubject<'a> {
    Topic(&'a str),
    Reader { group: &'a str, topic: &'a str },
    Disk { broker: BrokerId, dir: &'a str },
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Evidence<'a> {
    OneReplica,
    MinInSync { replicas: u32, required: u32 },
    MinInSyncWhileLagging { replicas: u32 },
    UncleanElection,
    Unlimited { bytes: Option<u64> },
    LongSegments { span: Duration, retention: Duration, better: Duration },
    LargeSegments { segment: u64, limit: u64, better: u64 },
    LimitsExceedVolume { limits: u64, capacity: u64, broker: BrokerId, topics: &'a [Topic] },
    Uncompressed { bytes: u64 },
    ForcedCodec(Codec),
    LimitPastSegment { limit: u64, segment: u64 },
    RaisedLimit { limit: u64 },
    LargeRecords { record: u64, limit: u64 },
    StampedAhead { ahead: Duration },
    StampedBehind { age: Duration, retention: Duration },
    StampedBackwards { by: Duration, retention: Duration },
    NextStampedBehind { age: Duration, retention: Duration },
    Delay { delay: Duration, retention: Duration },
    Backlog { unread: u64, limit: u64 },
    Lost { records: u64 },
    Unread { bytes: Option<u64>, silence: Option<Duration> },
    IdleGroup { silence: Duration },
}

impl<'a> AuditSubject<'a> {
    pub fn topic(self) -> Option<&'a str> {
        match self {
            Self::Topic(topic) | Self::Reader { topic, .. } => Some(topic),
            Self::Disk { .. } => None,
        }
    }

    pub fn label(self) -> String {
        match self {
            Self::Topic(topic) => units::name(topic).into_owned(),
            Self::Reader { group, topic } => format!("{} on {}", units::name(group), units::name(topic)),
            Self::Disk { broker, dir } => format!("Broker {broker} {}", units::name(dir)),
        }
    }
}
