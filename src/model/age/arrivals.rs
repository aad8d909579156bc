//! When records reached a log, as the log ends of earlier polls show. No producer's clock is involved.

use super::log::Log;
use super::time_range::{TimeRange, between, share};
use crate::model::Timestamp;

/// Adjacent steps with unread records are merged while they span less than this share of their age. With
/// `GUESS_MARGIN`, that keeps an age's uncertainty under 5%: 0.055 × 0.75 = 4.1%. The guess for a commit that has
/// just moved has no margin, because it is then nearer the truth.
const UNREAD_MERGE_SHARE: f64 = 0.055;
/// The same for records that every group has read, which matter only after a rewind or to a new group.
const READ_MERGE_SHARE: f64 = 2.0;
/// The guess stays at least this share of a step away from both of its ends.
const GUESS_MARGIN: f64 = 0.25;

#[derive(Default)]
pub(in crate::model) struct Arrivals {
    /// Records below this offset were there when watching began.
    floor: i64,
    watched_since: Timestamp,
    steps: Vec<Step>,
    unthinned: u8,
}

/// The records from the previous step's end up to `end` came after `after`, and by `by`.
#[derive(Clone, Copy)]
struct Step {
    end: i64,
    after: Timestamp,
    by: Timestamp,
}

impl Arrivals {
    pub fn begin(&mut self, end: i64, created_after: Option<Timestamp>, now: Timestamp) {
        *self = Self { floor: end, watched_since: now, ..Self::default() };
        if let Some(after) = created_after.filter(|_| end > 0) {
            self.floor = 0;
            self.record(end, after, now);
        }
    }

    pub fn record(&mut self, end: i64, after: Timestamp, by: Timestamp) {
        if self.steps.len() == self.steps.capacity() {
            self.steps.reserve_exact(4);
        }
        self.steps.push(Step { end, after, by });
        self.unthinned = self.unthinned.saturating_add(1);
    }

    /// By when the newest record was there.
    pub fn newest_by(&self) -> Timestamp {
        self.steps.last().map_or(self.watched_since, |step| step.by)
    }

    pub fn range(&self, offset: i64) -> TimeRange {
        if offset < self.floor {
            return TimeRange::new(None, Some(self.watched_since), self.watched_since);
        }
        let Some((first, step)) = self.step_with(offset) else { return TimeRange::OPEN };
        let share = share(first, step.end, offset).clamp(GUESS_MARGIN, 1.0 - GUESS_MARGIN);
        TimeRange::new(Some(step.after), Some(step.by), between(step.after, step.by, share))
    }

    /// The log's end at the polls before and after the record at `offset` came, and their times on the wall clock.
    pub(super) fn ends_around(&self, offset: i64, log: &Log) -> Option<[(i64, Timestamp); 2]> {
        let (first, step) = self.step_with(offset).filter(|_| offset >= self.floor)?;
        Some(
            [(first, step.after), (step.end, step.by)]
                .map(|(end, time)| (end, log.clock_offset.to_wall(time))),
        )
    }

    /// The step that holds `offset`, and its first offset.
    fn step_with(&self, offset: i64) -> Option<(i64, Step)> {
        let place = self.steps.partition_point(|step| step.end <= offset);
        let first = place.checked_sub(1).map_or(self.floor, |before| self.steps[before].end);
        Some((first, *self.steps.get(place)?))
    }

    pub fn forget_below(&mut self, start: i64) {
        let deleted = self.steps.partition_point(|step| step.end <= start);
        if let Some(last) = self.steps.drain(..deleted).next_back() {
            self.floor = last.end;
            self.watched_since = last.by;
        }
    }

    pub fn truncate(&mut self, end: i64) {
        self.floor = self.floor.min(end);
        let kept = self.steps.partition_point(|step| step.end < end);
        self.steps.truncate(kept + 1);
        if let Some(last) = self.steps.last_mut() {
            last.end = last.end.min(end);
        }
    }

    /// Merges old steps, down to `most` if need be. It works every few polls, to spread its cost.
    pub fn thin(&mut self, first_unread: Option<i64>, most: usize, now: Timestamp) {
        if self.unthinned < 4 {
            return;
        }
        self.unthinned = 0;
        let mut looseness = 1.0;
        loop {
            self.steps.dedup_by(|next, kept| {
                let unread = first_unread.is_some_and(|first| first < next.end);
                let allowed = now.since(next.by).as_secs_f64()
                    * if unread { UNREAD_MERGE_SHARE } else { READ_MERGE_SHARE };
                let merge = next.by.since(kept.after).as_secs_f64() <= allowed.max(0.001) * looseness;
                if merge {
                    *kept =
                        Step { end: next.end, after: kept.after.min(next.after), by: kept.by.max(next.by) };
                }
                merge
            });
            if self.steps.len() <= most.max(1) {
                break;
            }
            looseness *= 1.5;
        }
        self.steps.shrink_to(self.steps.len() + 4);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const POLL: Duration = Duration::from_secs(15);

    fn time(poll: u32) -> Timestamp {
        Timestamp::EPOCH + POLL * poll
    }

    /// A day in which poll `n` finds the end at `100 * n`.
    fn day(most: usize) -> (Arrivals, Timestamp) {
        let mut arrivals = Arrivals::default();
        arrivals.begin(0, None, time(0));
        for poll in 1..=5760 {
            arrivals.record(i64::from(poll) * 100, time(poll - 1), time(poll));
            arrivals.thin(Some(0), most, time(poll));
        }
        (arrivals, time(5760))
    }

    #[test]
    fn a_day_of_history_stays_small_and_within_five_percent() {
        let (arrivals, now) = day(200);
        assert!(arrivals.steps.len() <= 200);
        for poll in 0..5760 {
            let range = arrivals.range(i64::from(poll) * 100 + 50);
            let truth = time(poll) + POLL / 2;
            assert_eq!(range.clamp(truth), truth);
            let ends = [range.earliest().unwrap(), range.latest().unwrap()];
            let off = range.likely().since(ends[0]).max(ends[1].since(range.likely()));
            assert!(off <= POLL.max(now.since(truth) / 20), "{off:?} at poll {poll}");
        }
    }

    #[test]
    fn a_tight_limit_costs_precision_but_not_truth() {
        let (arrivals, _) = day(12);
        assert!(arrivals.steps.len() <= 16);
        for poll in 0..5760 {
            let truth = time(poll) + POLL / 2;
            assert_eq!(arrivals.range(i64::from(poll) * 100 + 50).clamp(truth), truth);
        }
    }

    #[test]
    fn offsets_written_again_after_a_truncation_have_their_new_time() {
        let mut arrivals = Arrivals::default();
        arrivals.begin(10, None, time(0));
        arrivals.record(20, time(0), time(1));
        arrivals.truncate(15);
        arrivals.record(30, time(8), time(9));
        assert_eq!(arrivals.range(5).earliest(), None);
        assert_eq!(arrivals.range(14).latest(), Some(time(1)));
        assert_eq!(arrivals.range(15).earliest(), Some(time(8)));
    }
}
