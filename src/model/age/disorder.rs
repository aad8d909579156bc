//! How far a topic's stamps are out of order, which widens every age that was not read from its record.
//!
//! A search by time only finds records that are stamped later than all before them, so it never finds those of
//! a producer whose clock is behind another's. An unread record may be stamped earlier than the known records
//! before it, by as much as the clocks differ:
//!
//! ```text
//! allowance = max(10 s, 3 × disorder seen)
//! ```
//!
//! Disorder is seen when a record is stamped before an earlier one, or after it was in the log. A clock that is
//! 20 s ahead counts as 40 s, as another may be as far behind, and gives an allowance of 120 s. The factor of 3 is
//! the smallest that covers the test with clocks up to two minutes off, where a search can miss the worst clock.

use std::time::Duration;

use super::clock_check::CLOCK_TOLERANCE;
use crate::model::{Batch, BatchContent, Period, Poll, Reading, Timestamp};

/// Allowed even where no disorder was seen, for clocks that are up to 5 s off either way.
const MIN_ALLOWANCE: Duration = Duration::from_secs(10);

/// What one reply showed of the producers' clocks.
#[derive(Clone, Copy, Default)]
pub(in crate::model) struct ClockEvidence {
    /// Whether a stamp matched its record's arrival.
    pub agrees: Option<bool>,
    /// By how much a record is stamped after it was in the log.
    pub ahead: Duration,
    /// By how much a record is stamped before an earlier one.
    pub backwards: Duration,
    /// Whether records were fetched. Unlike those that a search finds, they can be any producer's.
    pub fetched: bool,
}

#[derive(Default)]
pub(in crate::model) struct Disorder {
    ahead: RecentMax,
    backwards: RecentMax,
    fetched: Option<Poll>,
    /// When the topic was last searched for stamps in the future.
    searched: Option<Poll>,
    /// How far ahead the next such search looks, while each still finds one.
    next_search: Option<Duration>,
}

/// How much earlier than its neighbours' stamps, and than its own arrival, an unread record may be stamped.
#[derive(Clone, Copy)]
pub(in crate::model) struct Allowance {
    pub before_neighbours: Duration,
    pub before_arrival: Duration,
}

impl Disorder {
    pub fn record(&mut self, evidence: &ClockEvidence, poll: Poll) {
        self.ahead.record(evidence.ahead, poll);
        self.backwards.record(evidence.backwards, poll);
        if evidence.fetched {
            self.fetched = Some(poll);
        }
        if evidence.ahead > CLOCK_TOLERANCE && self.searched == Some(poll) {
            self.next_search = self.next_search.max(Some(evidence.ahead.saturating_mul(2)));
        }
    }

    pub fn allowance(&self, poll: Poll) -> Allowance {
        let seen = self.backwards(poll).max(self.ahead.get(poll).saturating_mul(2));
        let before_neighbours = MIN_ALLOWANCE.max(seen.saturating_mul(3));
        let in_order =
            seen.is_zero() && self.fetched.is_some_and(|last| Period::CONFIGS.is_fresh(last, poll));
        let before_arrival =
            if in_order { CLOCK_TOLERANCE } else { before_neighbours.saturating_add(CLOCK_TOLERANCE) };
        Allowance { before_neighbours, before_arrival }
    }

    pub fn backwards(&self, poll: Poll) -> Duration {
        self.backwards.get(poll)
    }

    /// How far past a log's last arrival to search for a stamp, if that is due.
    pub fn search_ahead_by(&self, poll: Poll) -> Option<Duration> {
        let first = CLOCK_TOLERANCE + Duration::from_millis(1);
        self.next_search.or(Period::CONFIGS.is_due(self.searched, poll).then_some(first))
    }

    pub fn record_search_sent(&mut self, poll: Poll) {
        (self.searched, self.next_search) = (Some(poll), None);
    }
}

/// The most by which a record in `batches` is stamped before an earlier one. Within `CLOCK_TOLERANCE` is ordinary.
pub(super) fn backwards_in(batches: &[Batch]) -> Duration {
    let (mut newest, mut most) = (None::<Timestamp>, Duration::ZERO);
    for batch in batches {
        let BatchContent::Records { records, shape } = &batch.content else { continue };
        for stamp in records.iter().filter_map(|record| record.timestamp) {
            most = most.max(newest.map_or(Duration::ZERO, |newest| newest.since(stamp)));
        }
        most =
            most.max(shape.and_then(|shape| shape.out_of_order).map_or(Duration::ZERO, |record| record.by));
        newest = newest.max(batch.max_timestamp);
    }
    most
}

/// The largest recent value above `CLOCK_TOLERANCE`.
#[derive(Default)]
struct RecentMax(Option<Reading<Duration>>);

impl RecentMax {
    fn record(&mut self, value: Duration, poll: Poll) {
        // A value of about the same size keeps the maximum from expiring.
        let largest = self.get(poll);
        if value > CLOCK_TOLERANCE && value >= largest / 2 {
            self.0 = Some(Reading { value: value.max(largest), poll });
        }
    }

    fn get(&self, poll: Poll) -> Duration {
        self.0.and_then(|last| last.fresh(Period::CONFIGS, poll).copied()).unwrap_or_default()
    }
}
