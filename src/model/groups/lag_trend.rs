//! Decides whether the lag on one partition keeps growing.
//!
//! Lag rises between commits and drops at each, so only its value just after a commit, the low point, says whether
//! the consumer keeps up. A poll sees a low point up to one poll interval late, which is the sampling error:
//!
//! ```text
//! error   = one poll interval of wait, and the records written in it
//! growing = over the last 58% of the trend window, wait and records both rose by more than 1.2 × error
//! ```
//!
//! For example, 100 records a second arrive, 50 are read, and polls are 15 s apart. The error is 15 s and 1,500
//! records. In 180 s the wait rises by 90 s and the lag by 9,000 records, which is 6 errors, so the lag is growing.
//!
//! The constants were tuned against the `consumers` simulation, in which healthy consumers must never be called
//! growing and those that are 15% too slow must. Run it after changing one.

use std::time::Duration;

use crate::model::Timestamp;

/// A rise must last this share of the window: 174 s by default, which outlasts a burst of two minutes.
const SPAN_SHARE: f32 = 0.58;
/// The share of the window between two points that are kept.
const SPACING_SHARE: f32 = 1.0 / 8.0;
/// Enough points, at that spacing, to cover the span.
const POINTS: usize = 6;
/// The share of the window that counts as its most recent part.
const RECENT_SHARE: f32 = 1.0 / 6.0;
/// A rise that is too slow to exceed the sampling error in one window is looked for over this many.
const LONG_TERM_WINDOWS: f32 = 6.0;
/// The rise, in sampling errors, that starts the verdict. The long-term series needs twice as much, because lag
/// varies more over a longer time.
const RISE_TO_START: f32 = 1.2;
/// The smaller rise that keeps the verdict, so that it does not flicker.
const RISE_TO_CONTINUE: f32 = 0.4;
/// A rise this steep is left to the short-term series alone.
const STEEP_RISE: f32 = 1.8;

/// The lag at a poll that found the commit moved.
pub(super) struct LagSample {
    pub at: Timestamp,
    pub records: u64,
    pub wait: Duration,
    /// The records written since the poll before.
    pub added: u64,
}

impl LagSample {
    /// Whether the consumer has read everything that was in the log at the previous poll.
    pub fn is_caught_up(&self) -> bool {
        self.records <= self.added
    }
}

/// Kept only while the consumer has not caught up, so healthy partitions cost no memory.
pub(super) struct LagTrend {
    since: Timestamp,
    short_term: Series,
    long_term: Series,
}

#[derive(Default)]
struct Series {
    /// Newest first.
    points: [LowPoint; POINTS],
    count: u8,
    rising: bool,
}

#[derive(Clone, Copy, Default)]
struct LowPoint {
    /// Seconds after `LagTrend::since`.
    at: f32,
    records: f32,
    wait: f32,
}

#[derive(Clone, Copy)]
struct SamplingError {
    records: f32,
    wait: f32,
}

impl LagTrend {
    pub fn new(since: Timestamp) -> Self {
        Self { since, short_term: Series::default(), long_term: Series::default() }
    }

    pub fn record(&mut self, sample: &LagSample, window: Duration, poll_interval: Duration) {
        let low = LowPoint {
            at: sample.at.since(self.since).as_secs_f32(),
            records: sample.records as f32,
            wait: sample.wait.as_secs_f32(),
        };
        let error = SamplingError { records: sample.added as f32, wait: poll_interval.as_secs_f32() };
        let window = window.as_secs_f32();
        // The long-term series would go on reporting a steep rise for several windows after it has ended.
        if self.short_term.span(low, window).is_some_and(|span| has_risen(span, low, error, STEEP_RISE)) {
            self.long_term = Series::default();
        }
        self.short_term.record(low, window, error);
        self.long_term.record(
            low,
            window * LONG_TERM_WINDOWS,
            SamplingError { records: error.records * 2.0, wait: error.wait * 2.0 },
        );
    }

    pub fn is_rising(&self) -> bool {
        self.short_term.rising || self.long_term.rising
    }
}

impl Series {
    fn record(&mut self, low: LowPoint, window: f32, error: SamplingError) {
        self.rising = self.span(low, window).is_some_and(|span| {
            let starts = has_risen(span, low, error, RISE_TO_START)
                && rises_at_both_ends(span, low, window)
                && !is_working_through_burst(span, low, error);
            let has_fallen =
                span.iter().any(|point| point.records - low.records > error.records * RISE_TO_START);
            starts || (self.rising && has_risen(span, low, error, RISE_TO_CONTINUE) && !has_fallen)
        });
        if self.count == 0 || low.at - self.points[0].at >= window * SPACING_SHARE {
            self.points.rotate_right(1);
            self.points[0] = low;
            self.count = (self.count + 1).min(POINTS as u8);
        }
    }

    /// The points back to the first that is old enough. With the latest they make at least three steps.
    fn span(&self, latest: LowPoint, window: f32) -> Option<&[LowPoint]> {
        let oldest =
            (2..self.count.into()).find(|&place| latest.at - self.points[place].at >= window * SPAN_SHARE)?;
        Some(&self.points[..=oldest])
    }
}

/// Both the records and the wait must rise. A healthy consumer's lag in records rises with the inflow, and its wait
/// rises while it works through a burst.
fn has_risen(span: &[LowPoint], latest: LowPoint, error: SamplingError, errors: f32) -> bool {
    span.last().is_some_and(|first| {
        latest.records - first.records > error.records * errors
            && latest.wait - first.wait > error.wait * errors
    })
}

/// Tells a steady rise from one jump: at both ends of the span, the slope is at least a third of the mean.
fn rises_at_both_ends(span: &[LowPoint], latest: LowPoint, window: f32) -> bool {
    let slope = |from: LowPoint, to: LowPoint| (to.records - from.records) / (to.at - from.at);
    let [.., second, first] = *span else { return false };
    let recent = span.iter().find(|point| latest.at - point.at >= window * RECENT_SHARE).unwrap_or(&second);
    slope(first, second).min(slope(*recent, latest)) * 3.0 >= slope(first, latest)
}

/// The records of a burst are nearly of one age, so the wait among them climbs far faster than the lag does.
fn is_working_through_burst(span: &[LowPoint], latest: LowPoint, error: SamplingError) -> bool {
    span.last().is_some_and(|first| {
        (latest.wait - first.wait) * error.records > (latest.records - first.records) * error.wait * 4.0
    })
}
