//! What could not be read, and why.

use std::time::Duration;

use super::Timestamp;
use super::label::labelled_enum;

labelled_enum! {
    /// A part of the poll that has health series of its own.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub enum Collector {
        Metadata => "metadata",
        Groups => "groups",
        Commits => "commits",
        Offsets => "offsets",
        Ages => "ages",
        LogDirs => "log_dirs",
        Configs => "configs",
        Reassignments => "reassignments",
        Volumes => "volumes",
        Connect => "connect",
        Mirrors => "mirrors",
    }
}

labelled_enum! {
    /// Why something could not be read. The set is fixed because it becomes a label.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub enum Reason {
        Unreachable => "unreachable",
        Timeout => "timeout",
        Tls => "tls",
        Authentication => "authentication",
        Unauthorized => "unauthorized",
        Unsupported => "unsupported",
        Throttled => "throttled",
        Malformed => "malformed",
        /// The broker answered, but cannot serve this now: no leader, a coordinator loading, a failed disk.
        Unavailable => "unavailable",
        Filesystem => "filesystem",
        /// An address leads to another cluster than the one that is watched.
        WrongCluster => "wrong_cluster",
    }
}

/// An operation that an ACL allows on a type of resource, spelt as `kafka-acls.sh` spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Right {
    pub resource: &'static str,
    pub operation: &'static str,
}

impl Right {
    pub const DESCRIBE_CLUSTER: Self = Self { resource: "cluster", operation: "Describe" };
    pub const DESCRIBE_GROUP: Self = Self { resource: "group", operation: "Describe" };
    pub const DESCRIBE_TOPIC: Self = Self { resource: "topic", operation: "Describe" };
    pub const DESCRIBE_TOPIC_CONFIGS: Self = Self { resource: "topic", operation: "DescribeConfigs" };
    pub const READ_TOPIC: Self = Self { resource: "topic", operation: "Read" };
}

/// Something that a collector could not read.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub reason: Reason,
    pub missing_right: Option<Right>,
    /// For people: names the broker and the request. Never a label.
    pub message: String,
}

impl Problem {
    pub fn missing(right: Right) -> Self {
        let message = format!("the {} right on the {} is missing", right.operation, right.resource);
        Self { reason: Reason::Unauthorized, missing_right: Some(right), message }
    }
}

/// How a collector's latest run went.
#[derive(Clone, Debug, PartialEq)]
pub struct CollectorHealth {
    pub collector: Collector,
    pub duration: Duration,
    pub last_success: Option<Timestamp>,
    pub problems: Vec<Problem>,
}

impl CollectorHealth {
    pub fn is_up(&self) -> bool {
        self.problems.is_empty()
    }
}
