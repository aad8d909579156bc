//! A group in the snapshot. Roll-ups cover what is known; `unknown_partitions` says when that is not all.

use std::sync::Arc;
use std::time::Duration;

use crate::model::label::labelled_enum;
use crate::model::{GroupKind, GroupOffsets, GroupPolicy, GroupState, Member, Name, Paging, Timestamp};

#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub name: Name,
    pub kind: GroupKind,
    pub policy: Arc<GroupPolicy>,
    pub status: Status,
    pub membership: Option<Membership>,
    /// The config names it, and its coordinator has no offsets for it.
    pub missing: bool,
    pub lag_records: Option<u64>,
    /// An estimate, from the mean stored record size.
    pub lag_bytes: Option<u64>,
    pub age: Option<Age>,
    /// The age, limited to what the observed arrival times allow. Topics that the group has left do not count here,
    /// nor in the fields below.
    pub wait: Option<Duration>,
    /// Partitions whose lag or age is not known.
    pub unknown_partitions: u32,
    /// Why some partition that it should read was not measured. Such a group is never `ok`.
    pub unmeasured: Option<Unmeasured>,
    /// Partitions read up to an open transaction.
    pub blocked_partitions: u32,
    pub flow: Option<Flow>,
    pub catch_up: Option<Duration>,
    pub retention_margin: Option<Duration>,
    pub worst: Option<WorstPartition>,
    /// The topic and number of every partition on which a `stalled` group stands still.
    pub stuck: Box<[(Name, i32)]>,
    /// Boxed, because few groups have one.
    pub onset: Option<Box<Onset>>,
    pub rebalances_total: u64,
    pub rewinds_total: u64,
    pub lost_records_total: u64,
    pub offsets: GroupOffsets,
    pub paging: Paging,
    /// Sorted by name.
    pub topics: Vec<GroupTopic>,
}

impl Group {
    /// `None` if the group could not be described.
    pub fn has_members(&self) -> Option<bool> {
        self.membership.as_ref().map(|membership| !membership.members.is_empty())
    }

    /// The member that `GroupPartition::owner` or `WorstPartition::owner` points at.
    pub fn member(&self, owner: Option<u32>) -> Option<&Member> {
        self.membership.as_ref()?.members.get(owner? as usize)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Membership {
    pub state: GroupState,
    pub members: Arc<[Member]>,
    /// Members that own no partition. `None` while assignments are unknown.
    pub idle_members: Option<u32>,
    /// The most partitions that a member owns, less the fewest. `None` with fewer than two members.
    pub assignment_spread: Option<u32>,
}

labelled_enum! {
    /// A group's status. The first of these that applies is given.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum Status {
        Abandoned => "abandoned",
        LosingData => "losing_data",
        Rebalancing => "rebalancing",
        Blocked => "blocked",
        Stopped => "stopped",
        Stalled => "stalled",
        Growing => "growing",
        CatchingUp => "catching_up",
        Behind => "behind",
        NotCommitting => "not_committing",
        Unknown => "unknown",
        Ok => "ok",
    }
}

/// Why a group was not measured in full. Of several reasons, the first in this order is given.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unmeasured {
    CommitsUnreadable,
    /// The group reads this topic, but the metadata leaves it out, as Kafka does without the Describe ACL.
    TopicHidden {
        topic: Name,
    },
    /// A partition's log end or start, or a share group's lag there, is not known.
    OffsetsUnreadable {
        topic: Name,
    },
    MembersUnreadable,
    /// The partition holds records, and the group has no commit on it.
    NoCommit {
        topic: Name,
        partition: i32,
    },
    /// Neither a timestamp nor an arrival time bounds the wait on this partition.
    AgeUnknown {
        topic: Name,
        partition: i32,
    },
    /// The topic filter leaves out all that it reads.
    TopicsExcluded,
    /// It has no commit and no assignment, or only on topics that have been hidden since Plimsoll started.
    NoOffsets,
}

impl Unmeasured {
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::CommitsUnreadable => "commits_unreadable",
            Self::TopicHidden { .. } => "topic_hidden",
            Self::OffsetsUnreadable { .. } => "offsets_unreadable",
            Self::MembersUnreadable => "members_unreadable",
            Self::NoCommit { .. } => "no_commit",
            Self::AgeUnknown { .. } => "age_unknown",
            Self::TopicsExcluded => "topics_excluded",
            Self::NoOffsets => "no_offsets",
        }
    }
}

/// How old the first unread record is. The truth lies within `uncertainty` of `estimate`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Age {
    pub estimate: Duration,
    pub uncertainty: Duration,
}

/// What the stamps at and around a group's commits show besides its age. Each is the largest over the partitions.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct UnreadStamps {
    /// By how much a first unread record is stamped after it was in the log.
    pub ahead: Option<Duration>,
    /// The age of a later unread record that is stamped before the first, where one was seen.
    pub oldest_later_age: Option<Duration>,
    /// The age that retention goes by, at most: that of the newest record known up to the first unread one.
    pub retention_age: Option<Duration>,
}

impl UnreadStamps {
    pub fn include(&mut self, other: Self) {
        self.ahead = self.ahead.max(other.ahead);
        self.oldest_later_age = self.oldest_later_age.max(other.oldest_later_age);
        self.retention_age = self.retention_age.max(other.retention_age);
    }
}

/// Records per second, over the trend window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flow {
    pub inflow: f64,
    pub consumption: f64,
}

/// The partition that decided the status, or else the one that has waited longest.
#[derive(Clone, Debug, PartialEq)]
pub struct WorstPartition {
    pub topic: Name,
    pub partition: i32,
    pub owner: Option<u32>,
    /// How many offsets from the commit on are known to hold no record, such as a transaction's marker.
    pub empty_offsets: u32,
}

/// When a group that is behind was last up to date, and how things stood until then. Its times are monotonic.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Onset {
    pub began: Timestamp,
    /// In records per second. The group kept up, so this was its consumption too.
    pub inflow_before: Option<f64>,
    /// The latest change in the number of members, unless it came long before `began`.
    pub members: Option<MemberChange>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MemberChange {
    pub before: u32,
    pub now: u32,
    pub seen_at: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GroupTopic {
    pub name: Name,
    /// The group is live and owns nothing here.
    pub left: bool,
    pub lag_records: Option<u64>,
    pub age: Option<Age>,
    /// The group's wait on this topic alone. `None` if it has left.
    pub wait: Option<Duration>,
    pub stamps: UnreadStamps,
    pub consumed_records_total: u64,
    pub lost_records: u64,
    pub ahead_records: u64,
    pub uncommitted_partitions: u32,
    pub uncommitted_backlog_records: u64,
    /// Partitions without an owner, in a group that has members.
    pub unowned_partitions: u32,
    /// Those with a commit or an owner, in order. Snapshots share them while they do not change.
    pub partitions: Arc<[GroupPartition]>,
}

/// Packed, because a large cluster has a million of these. A field of -1 is unknown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GroupPartition {
    pub partition: i32,
    owner: i32,
    commit: i64,
    lag: i64,
    age_millis: i64,
}

impl GroupPartition {
    pub fn new(
        partition: i32,
        owner: Option<u32>,
        commit: Option<i64>,
        lag: Option<u64>,
        age: Option<Duration>,
    ) -> Self {
        Self {
            partition,
            owner: owner.and_then(|owner| owner.try_into().ok()).unwrap_or(-1),
            commit: commit.unwrap_or(-1),
            lag: lag.and_then(|lag| lag.try_into().ok()).unwrap_or(-1),
            age_millis: age.and_then(|age| age.as_millis().try_into().ok()).unwrap_or(-1),
        }
    }

    /// An index for `Group::member`.
    pub fn owner(&self) -> Option<u32> {
        self.owner.try_into().ok()
    }

    /// The offset as Kafka stores it. Some clients commit -2 for "from the earliest record".
    pub fn commit(&self) -> Option<i64> {
        (self.commit != -1).then_some(self.commit)
    }

    pub fn lag_records(&self) -> Option<u64> {
        self.lag.try_into().ok()
    }

    pub fn age(&self) -> Option<Duration> {
        self.age_millis.try_into().ok().map(Duration::from_millis)
    }
}
