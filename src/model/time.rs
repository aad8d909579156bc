//! Time as the model sees it: always passed in, never read from a clock.
//!
//! The model's `now` is monotonic time: it starts at the wall clock's reading and never jumps, so any two of its
//! values give a true interval. Records' stamps and exported times are wall time. `ClockOffset` converts.

use std::fmt;
use std::num::NonZeroU64;
use std::ops::{Add, Sub};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Milliseconds since the Unix epoch, as Kafka stamps records. All arithmetic saturates, because a
/// producer can write any number into a record.
///
/// It is stored as the distance from `i64::MIN`, at least 1, so that an `Option` of it takes no extra room. The
/// history of a group has dozens of those.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(NonZeroU64);

impl Timestamp {
    pub const EPOCH: Self = Self::from_millis(0);

    pub const fn from_millis(millis: i64) -> Self {
        match NonZeroU64::new(millis.abs_diff(i64::MIN)) {
            Some(distance) => Self(distance),
            None => Self(NonZeroU64::MIN),
        }
    }

    pub const fn as_millis(self) -> i64 {
        i64::MIN.wrapping_add_unsigned(self.0.get())
    }

    pub fn as_seconds(self) -> f64 {
        self.as_millis() as f64 / 1000.0
    }

    /// The time since `earlier`, or zero if that lies in the future.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.as_millis().saturating_sub(earlier.as_millis()).max(0).unsigned_abs())
    }
}

impl Default for Timestamp {
    fn default() -> Self {
        Self::EPOCH
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Timestamp({})", self.as_millis())
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self::EPOCH + time.duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self::from_millis(self.as_millis().saturating_add(millis(duration)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self::from_millis(self.as_millis().saturating_sub(millis(duration)))
    }
}

/// How far the wall clock has been moved since the exporter started: wall time less monotonic time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClockOffset(i64);

impl ClockOffset {
    /// From both clocks' readings of one moment.
    pub fn new(wall: Timestamp, monotonic: Timestamp) -> Self {
        Self(wall.as_millis().saturating_sub(monotonic.as_millis()))
    }

    pub fn to_wall(self, monotonic: Timestamp) -> Timestamp {
        Timestamp::from_millis(monotonic.as_millis().saturating_add(self.0))
    }

    pub fn to_monotonic(self, wall: Timestamp) -> Timestamp {
        Timestamp::from_millis(wall.as_millis().saturating_sub(self.0))
    }

    /// Whether the wall clock was set between two readings. A change of up to a second is ignored, because it
    /// may only be the delay between reading the two clocks.
    pub fn was_set_since(self, earlier: Self) -> bool {
        self.0.abs_diff(earlier.0) > 1000
    }
}

fn millis(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
}

/// How often a reading is refreshed, in polls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period(u32);

impl Period {
    pub const EVERY_POLL: Self = Self(1);
    /// For replica sizes, and for the log starts and last stable offsets of partitions on which no group lags.
    pub const SIZES: Self = Self(4);
    pub const CONFIGS: Self = Self(20);

    /// A reading that cannot be refreshed is shown for this many of its periods.
    const LIFETIME: u64 = 3;

    /// Whether a reading taken at `last` should be taken again.
    pub fn is_due(self, last: Option<Poll>, now: Poll) -> bool {
        last.is_none_or(|last| now.0.get().saturating_sub(last.0.get()) >= u64::from(self.0))
    }

    /// Whether a reading taken at `last` may still be shown.
    pub fn is_fresh(self, last: Poll, now: Poll) -> bool {
        now.0.get().saturating_sub(last.0.get()) < Self::LIFETIME * u64::from(self.0)
    }
}

/// The number of a poll, counted in poll intervals. A poll that overruns uses up several numbers, so that
/// readings expire on time however slowly the cluster answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Poll(NonZeroU64); // So that an `Option` of a reading takes no extra room.

impl Default for Poll {
    fn default() -> Self {
        Self(NonZeroU64::MIN)
    }
}

impl Poll {
    /// The poll that starts `elapsed` after this one did.
    pub fn next(self, elapsed: Duration, interval: Duration) -> Self {
        let intervals = elapsed.as_millis() / interval.as_millis().max(1);
        Self(self.0.saturating_add(u64::try_from(intervals).unwrap_or(u64::MAX).max(1)))
    }
}

/// A value, and the poll that read it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading<T> {
    pub value: T,
    pub poll: Poll,
}

impl<T> Reading<T> {
    /// The value, unless it has outlived its period.
    pub fn fresh(&self, period: Period, now: Poll) -> Option<&T> {
        period.is_fresh(self.poll, now).then_some(&self.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INTERVAL: Duration = Duration::from_secs(15);

    #[test]
    fn a_reading_lasts_three_of_its_periods() {
        let read = Poll::default();
        assert!(Period::EVERY_POLL.is_fresh(read, read.next(INTERVAL * 2, INTERVAL)));
        assert!(!Period::EVERY_POLL.is_fresh(read, read.next(INTERVAL * 3, INTERVAL)));
        assert!(Period::SIZES.is_fresh(read, read.next(INTERVAL * 11, INTERVAL)));
        assert!(!Period::SIZES.is_fresh(read, read.next(INTERVAL * 12, INTERVAL)));
    }

    #[test]
    fn polls_advance_when_the_clock_does_not() {
        assert!(Poll::default().next(Duration::ZERO, INTERVAL) > Poll::default());
    }

    #[test]
    fn timestamps_keep_their_value_and_order_on_both_sides_of_the_epoch() {
        let millis = [i64::MIN + 1, -1, 0, 1, i64::MAX];
        let times = millis.map(Timestamp::from_millis);
        assert_eq!(times.map(Timestamp::as_millis), millis);
        assert!(times.is_sorted());
    }

    #[test]
    fn extreme_timestamps_saturate() {
        let (earliest, latest) = (Timestamp::from_millis(i64::MIN), Timestamp::from_millis(i64::MAX));
        assert_eq!(earliest.since(latest), Duration::ZERO);
        assert_eq!(latest.since(earliest), Duration::from_millis(i64::MAX as u64));
        assert_eq!(latest + Duration::MAX, latest);
    }
}
