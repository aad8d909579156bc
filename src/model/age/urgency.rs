//! Which of a group's commits to read first. A group's age is that of its oldest record, so few of them matter.
//!
//! The group is `known` to be at least as far behind as the greatest lower bound of its commits. A commit is urgent
//! if its likely age is above that, and a little if only the `room` up to its upper bound is:
//!
//! ```text
//! room    = high - max(likely, known)
//! urgency = (max(likely - known, 0) + 0.04 × room² / (high - likely)) / max(5% of known, 2 s)
//! ```
//!
//! For example, a group is at least 200 s behind. A commit that is likely 215 s behind, and at most 240 s, has an
//! urgency of (15 + 1) / 10 = 1.6. One at 190 s, with the same bound, has 0.13. The divisor is the error that is
//! acceptable, so that groups a little behind get their share of the reads.

use std::time::Duration;

use super::AgeRange;

/// Tuned on the simulated moving cluster. With more, reads go to wide ranges that seldom hold the oldest record.
const ROOM_WEIGHT: f64 = 0.04;
const ACCEPTABLE_SHARE: f64 = 0.05;
const ACCEPTABLE_SECONDS: f64 = 2.0;

/// In 256ths, so that it fits in a cursor's padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::model) struct Urgency(u16);

impl Urgency {
    /// The record is no group's oldest.
    pub const NONE: Self = Self(0);
    /// The age has no upper bound.
    pub const UNBOUNDED: Self = Self(u16::MAX);

    pub fn new(age: Option<AgeRange>, known: Duration) -> Self {
        let Some(age) = age else { return Self::UNBOUNDED };
        if age.high < known {
            return Self::NONE;
        }
        let [known, likely, high] = [known, age.likely, age.high].map(|age| age.as_secs_f64());
        let room = high - likely.max(known);
        let gain = (likely - known).max(0.0) + ROOM_WEIGHT * room * room / (high - likely).max(0.001);
        let urgency = gain / (known * ACCEPTABLE_SHARE).max(ACCEPTABLE_SECONDS);
        Self(((urgency * 256.0) as u16).clamp(1, u16::MAX - 1))
    }
}
