//! Whether a log's timestamps are close to when its records arrive. Only then may arrival times stand in
//! for timestamps that were not read.

use std::time::Duration;

use super::time_range::TimeRange;
use crate::model::{Period, Poll, Reading, Timestamp};

/// Room for a producer's linger and for clocks that are kept in step.
pub(super) const CLOCK_TOLERANCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Default)]
pub(in crate::model) struct ClockCheck(Option<Reading<bool>>);

impl ClockCheck {
    /// `None` if the stamp proves nothing, as for a record that was there before watching began.
    pub(super) fn judge(stamp: Timestamp, arrival: TimeRange) -> Option<bool> {
        let inside = arrival.widened(CLOCK_TOLERANCE).clamp(stamp) == stamp;
        (!inside || arrival.earliest().is_some()).then_some(inside)
    }

    /// One wrong clock among many producers is enough, so a later agreement does not cancel a recent disagreement.
    pub fn record(&mut self, agrees: bool, poll: Poll) {
        let has_recently_failed =
            self.0.is_some_and(|last| !last.value && !Period::CONFIGS.is_due(Some(last.poll), poll));
        if !(agrees && has_recently_failed) {
            self.0 = Some(Reading { value: agrees, poll });
        }
    }

    pub(super) fn verdict(self, poll: Poll) -> Option<bool> {
        self.0?.fresh(Period::CONFIGS, poll).copied()
    }

    pub fn is_due(self, poll: Poll) -> bool {
        Period::CONFIGS.is_due(self.0.map(|last| last.poll), poll)
    }
}
