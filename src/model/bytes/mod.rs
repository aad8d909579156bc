//! What sizes and offsets tell about the bytes in a log.
//!
//! Partitions and topics keep these types as a part of their state, and the disk forecast reads them.

mod curve;
mod partition;
mod policy;

pub(super) use curve::{Curve, Point};
pub(super) use partition::{PartitionBytes, RetentionFault};
pub(super) use policy::{DEFAULT_CHECK_SECONDS, DEFAULT_DIRTY_RATIO, Enforcement, RetentionPolicy};
