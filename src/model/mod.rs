//! Observations and the time in; lag, age, status and forecasts out.
//!
//! Nothing here opens a socket or reads a clock, so days of history run in a test in milliseconds.

mod access;
mod age;
mod batches;
mod brokers;
mod bytes;
mod connect;
mod duration;
mod groups;
mod health;
mod label;
mod observation;
mod partition;
mod pattern;
mod placement;
mod read_plan;
mod reads;
mod settings;
mod shard;
mod size_history;
mod snapshot;
mod source;
mod storage;
mod thresholds;
mod time;
mod topic_change;
mod topic_name;
mod topics;
mod tracker;
mod transactions;

use std::sync::Arc;
use std::time::Duration;

pub use access::{Access, ToolLogin};
pub use duration::parse_duration;
pub use health::*;
pub use observation::*;
pub use pattern::{Filter, Pattern, Selector};
pub use placement::*;
pub use read_plan::*;
pub use settings::*;
pub use shard::{Shard, ShardError};
pub use snapshot::*;
pub use source::*;
pub use thresholds::Thresholds;
pub use time::{ClockOffset, Period, Poll, Reading, Timestamp};
pub use topic_change::{TopicChange, TopicSpec};
pub use topic_name::{LONGEST_TOPIC_NAME, is_topic_character, is_topic_name};
pub use tracker::Tracker;

/// The name of a cluster, topic or group: any text, shared between the tracker and its snapshots.
pub type Name = Arc<str>;

pub type BrokerId = i32;

/// How long a topic, group or broker that has gone is remembered, so that its counters continue if it returns.
const FORGET_AFTER: Duration = Duration::from_secs(3600);

/// The settings, the number of the poll that is under way, and the time.
#[derive(Clone, Copy)]
struct Context<'a> {
    settings: &'a Settings,
    poll: Poll,
    now: Timestamp,
}
