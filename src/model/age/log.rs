//! The offsets and settings of one partition that an age depends on.

use super::clock_check::ClockCheck;
use super::disorder::Allowance;
use crate::model::{ClockOffset, Poll};

#[derive(Clone, Copy)]
pub(in crate::model) struct Log {
    pub start: i64,
    pub end: i64,
    /// Where the oldest open transaction starts; the end if there is none.
    pub stable: i64,
    pub compacted: bool,
    pub topic_clock_check: ClockCheck,
    pub allowance: Allowance,
    pub clock_offset: ClockOffset,
    pub poll: Poll,
}
