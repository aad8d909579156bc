//! The time of a script: whole seconds, counted from the exporter's first poll.

use std::time::Duration;

use plimsoll::model::Timestamp;

use crate::simulator::BEGINNING;

pub type Seconds = i64;

pub const MINUTE: Seconds = 60;
pub const HOUR: Seconds = 3600;
pub const DAY: Seconds = 24 * HOUR;

/// The Unix time of second 0.
pub const ORIGIN: Seconds = BEGINNING.as_millis() / 1000;

pub fn duration(seconds: Seconds) -> Duration {
    Duration::from_secs(seconds.try_into().unwrap())
}

pub fn timestamp(time: Seconds) -> Timestamp {
    Timestamp::from_millis((ORIGIN + time) * 1000)
}
