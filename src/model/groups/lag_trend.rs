//! The low points of one partition's lag. Lag saws between commits, so only its value just after a commit
//! says whether the consumer keeps up.
//!
//! A poll sees a low point up to one interval late. That blur is the yardstick here: a smaller rise may be
//! no more than a commit period that drifts against the polls.

use std::time::Duration;

use crate::model::Timestamp;

/// The share of the window that a rise must last, which a burst does not.
const SPAN_SHARE: f32 = 0.58;
/// The share of the window between two points that are kept.
const SPACING_SHARE: f32 = 1.0 / 8.0;
/// Enough for the span.
const POINTS: usize = 6;
/// The share of the window that counts as its most recent part.
const RECENT_SHARE: f32 = 1.0 / 6.0;
/// A rise too slow to show through the blur in one window is looked for over this many.
const LONG_TERM_WINDOWS: f32 = 6.0;
/// The rise, in blurs, that starts the verdict. The long view needs twice this, as lag wanders further in it.
const RISE_TO_START: f32 = 1.2;
/// The smaller rise that keeps the verdict, so that it does not flicker.
const RISE_TO_CONTINUE: f32 = 0.4;
/// A rise that needs no long view.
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
    /// Whether all that the poll before saw has been read.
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
        // The long view would remember a steep rise for windows after its end.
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

    pub fn keep_rising(&self) -> bool {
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

/// Records alone also rise with the inflow of a healthy consumer, and the wait alone while one works through
/// a burst; so both must.
fn has_risen(span: &[LowPoint], latest: LowPoint, error: SamplingError, errors: f32) -> bool {
    span.last().is_some_and(|first| {
        latest.records - first.records > error.records * errors
            && latest.wait - first.wait > error.wait * errors
    })
}

/// Tells a steady rise from a jump: it began with the span and goes on, at a third of its mean pace or more.
fn rises_at_both_ends(span: &[LowPoint], latest: LowPoint, window: f32) -> bool {
    let pace = |from: LowPoint, to: LowPoint| (to.records - from.records) / (to.at - from.at);
    let [.., second, first] = *span else { return false };
    let recent = span.iter().find(|point| latest.at - point.at >= window * RECENT_SHARE).unwrap_or(&second);
    pace(first, second).min(pace(*recent, latest)) * 3.0 >= pace(first, latest)
}

/// The records of a burst are nearly of one age, so the wait among them climbs far faster than the lag does.
fn is_working_through_burst(span: &[LowPoint], latest: LowPoint, error: SamplingError) -> bool {
    span.last().is_some_and(|first| {
        (latest.wait - first.wait) * error.records > (latest.records - first.records) * error.wait * 4.0
    })
}
