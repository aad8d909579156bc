//! What a user can do so that a retention cut can be shown to be safe.

use std::fmt;

use crate::advise::units::name;
use crate::model::{BrokerId, Name, Right};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    CatchUp,
    Grant(Right),
    AllowRemoteReads,
    AllowReads,
    /// No broker answered DescribeLogDirs. Its success is the proof of Describe on the cluster, without which
    /// ListGroups silently leaves out groups.
    RetryDescribeLogDirs,
    Retry,
    WaitForCoordinators,
    ReachMirrorOffsets,
    /// This broker may be cut off from the controller.
    AvoidBroker(BrokerId),
    /// This group is rebalancing, so it is unknown whether it reads the topic.
    WaitForRebalance(Name),
}

/// Why something is not known.
#[derive(Clone, Debug, PartialEq)]
pub struct Doubt {
    pub why: String,
    pub remedy: Remedy,
}

impl fmt::Display for Remedy {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::CatchUp => out.write_str("let the groups catch up"),
            Self::Grant(Right::READ_TOPIC) => {
                out.write_str("grant this principal Read on the topic, so that unread batches can be looked at")
            }
            Self::Grant(Right::DESCRIBE_GROUP) => out.write_str("grant this principal Describe on every group"),
            Self::Grant(right) => {
                write!(out, "grant this principal {} on the {}", right.operation, right.resource)
            }
            Self::AllowRemoteReads => {
                out.write_str("set `reads.remote: true`, so that this tiered topic can be looked into")
            }
            Self::AllowReads => {
                out.write_str("set `reads.bytes_per_second` above 0, so that unread batches can be looked at")
            }
            Self::RetryDescribeLogDirs => out.write_str("try again if these brokers offer DescribeLogDirs"),
            Self::Retry => out.write_str("try again once the cluster answers in full"),
            Self::ReachMirrorOffsets => {
                out.write_str("try again once MirrorMaker's offsets topic can be read, or correct `mirrors` in the config")
            }
            Self::WaitForCoordinators => out.write_str(
                "try again once every partition of __consumer_offsets has a leader and enough replicas in sync",
            ),
            Self::AvoidBroker(broker) => {
                write!(out, "try again, with broker {broker} left out of the bootstrap addresses")
            }
            Self::WaitForRebalance(group) => {
                write!(out, "wait until group {} has finished rebalancing, or stop its members", name(group))
            }
        }
    }
}
