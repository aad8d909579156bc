//! A stretch of time in which something is known to have happened.

use std::time::Duration;

use crate::model::{ClockOffset, Timestamp};

const NO_EARLIEST: Timestamp = Timestamp::from_millis(i64::MIN);
const NO_LATEST: Timestamp = Timestamp::from_millis(i64::MAX);

/// Either end may be open. `likely` is the best guess inside.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::model) struct TimeRange {
    earliest: Timestamp,
    latest: Timestamp,
    likely: Timestamp,
}

impl TimeRange {
    pub const OPEN: Self = Self { earliest: NO_EARLIEST, latest: NO_LATEST, likely: NO_LATEST };

    pub fn at(time: Timestamp) -> Self {
        Self { earliest: time, latest: time, likely: time }
    }

    /// Ends that contradict each other, as when timestamps go backwards, give the stretch between them.
    pub fn new(earliest: Option<Timestamp>, latest: Option<Timestamp>, likely: Timestamp) -> Self {
        let (a, b) = (earliest.unwrap_or(NO_EARLIEST), latest.unwrap_or(NO_LATEST));
        let (earliest, latest) = (a.min(b), a.max(b));
        Self { earliest, latest, likely: likely.clamp(earliest, latest) }
    }

    pub fn earliest(self) -> Option<Timestamp> {
        (self.earliest != NO_EARLIEST).then_some(self.earliest)
    }

    pub fn latest(self) -> Option<Timestamp> {
        (self.latest != NO_LATEST).then_some(self.latest)
    }

    pub fn likely(self) -> Timestamp {
        self.likely
    }

    pub fn with_guess(self, likely: Timestamp) -> Self {
        Self { likely: self.clamp(likely), ..self }
    }

    /// An open latest end counts as `now`, because an age is never negative.
    pub fn width(self, now: Timestamp) -> Option<Duration> {
        Some(self.latest.min(now).since(self.earliest()?))
    }

    pub fn widened(self, tolerance: Duration) -> Self {
        Self::new(
            self.earliest().map(|time| time - tolerance),
            self.latest().map(|time| time + tolerance),
            self.likely,
        )
    }

    /// The same stretch of monotonic time, for comparing with records' stamps.
    pub fn in_wall_time(self, offset: ClockOffset) -> Self {
        let wall = |time| offset.to_wall(time);
        Self::new(self.earliest().map(wall), self.latest().map(wall), wall(self.likely))
    }

    pub fn clamp(self, time: Timestamp) -> Timestamp {
        time.clamp(self.earliest, self.latest)
    }

    /// What both windows allow, with the guess of the narrower. `None` if they do not meet.
    pub fn intersection(self, other: Self) -> Option<Self> {
        let (earliest, latest) = (self.earliest.max(other.earliest), self.latest.min(other.latest));
        let span = |range: Self| range.latest.as_millis().abs_diff(range.earliest.as_millis());
        let likely = if span(other) < span(self) { other.likely } else { self.likely };
        (earliest <= latest).then(|| Self { earliest, latest, likely: likely.clamp(earliest, latest) })
    }
}

/// The time that lies `share` of the way from `from` to `to`.
pub(super) fn between(from: Timestamp, to: Timestamp, share: f64) -> Timestamp {
    from + Duration::from_millis((to.since(from).as_millis() as f64 * share.clamp(0.0, 1.0)) as u64)
}

/// How far `offset` is on the way from `from` to `to`.
pub(super) fn share(from: i64, to: i64, offset: i64) -> f64 {
    (offset as f64 - from as f64) / (to as f64 - from as f64).max(1.0)
}
