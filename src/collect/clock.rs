//! Reads the monotonic clock and the wall clock for the model. See `model::ClockOffset`.

use std::sync::LazyLock;
use std::time::{Instant, SystemTime};

use crate::model::{ClockOffset, Timestamp};

static START: LazyLock<(SystemTime, Instant)> = LazyLock::new(|| (SystemTime::now(), Instant::now()));

/// Monotonic time, which setting the system clock does not move.
pub(super) fn now() -> Timestamp {
    at(Instant::now())
}

/// The same clock's reading at `instant`.
pub(super) fn at(instant: Instant) -> Timestamp {
    let (wall, start) = *START;
    (wall + instant.saturating_duration_since(start)).into()
}

pub(super) fn offset() -> ClockOffset {
    let monotonic = now();
    ClockOffset::new(SystemTime::now().into(), monotonic)
}
