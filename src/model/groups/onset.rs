//! When a group began to fall behind, and what its inflow and its members were before that.
//!
//! A group is up to date while its wait is at most a tenth of the trend window, or two polls if those are longer. In
//! the first poll in which it is not, the trend still holds the time before. So one rate is taken from it then, and
//! nothing need be kept for a healthy group but the time. A group that was already behind when it was first seen, or
//! that fell behind while it could not be read, has no onset.

use std::time::Duration;

use super::group_trend::GroupTrend;
use super::totals::GroupTotals;
use crate::model::{Context, MemberChange, Onset, Timestamp};

/// A longer pause between two readings, in poll intervals, may hide the moment at which a group fell behind.
const LONGEST_GAP: u32 = 3;

/// It takes 20 bytes, because every group has one.
#[derive(Default)]
pub(super) struct OnsetHistory {
    progress: Progress,
    members: MemberCounts,
}

#[derive(Clone, Copy, Default)]
enum Progress {
    #[default]
    Unknown,
    /// Every record that arrived before this time has been read.
    UpToDate(Second),
    Behind {
        since: Second,
        inflow_before: Option<f32>,
    },
}

/// Changes that follow each other within a trend window count as one, so a rolling restart is no change at all.
#[derive(Clone, Copy, Default)]
struct MemberCounts {
    before: u16,
    now: u16,
    /// Zero until the members have been counted once.
    changed_at: Second,
}

/// A monotonic time in whole seconds, which takes half the room of a `Timestamp`.
#[derive(Clone, Copy, Default, PartialEq)]
struct Second(u32);

impl Second {
    fn of(time: Timestamp) -> Self {
        Self(u32::try_from(time.as_millis() / 1000).unwrap_or(u32::MAX))
    }

    fn time(self) -> Timestamp {
        Timestamp::from_millis(i64::from(self.0) * 1000)
    }
}

impl OnsetHistory {
    /// Call it after the trend has recorded this poll.
    pub fn observe_wait(
        &mut self,
        totals: &GroupTotals,
        trend: &GroupTrend,
        window: Duration,
        context: &Context,
    ) {
        let Some(wait) = totals.wait else { return };
        let (now, poll_interval) = (context.now, context.settings.poll_interval);
        let allowed = (window / 10).max(poll_interval * 2);
        // The extra second is for the rounding in `Second`.
        let recent = allowed + poll_interval * LONGEST_GAP + Duration::from_secs(1);
        self.progress = match self.progress {
            // The wait is then only a lower bound.
            unchanged if wait <= allowed && totals.unknown > 0 => unchanged,
            _ if wait <= allowed => Progress::UpToDate(Second::of(now - wait)),
            Progress::UpToDate(until) if now.since(until.time()) <= recent => {
                // A wait that grows slowly passes the limit some time after its cause, so the newer half of the
                // window may already hold the change.
                let inflow = trend.inflow_until(now - window / 2, window / 4);
                Progress::Behind { since: until, inflow_before: inflow.map(|inflow| inflow as f32) }
            }
            Progress::UpToDate(_) => Progress::Unknown,
            unchanged => unchanged,
        };
    }

    /// Leave out a poll in which the group is rebalancing, because its members are then still joining.
    pub fn observe_members(&mut self, count: usize, window: Duration, now: Timestamp) {
        let (counts, count) = (&mut self.members, u16::try_from(count).unwrap_or(u16::MAX));
        if counts.changed_at == Second::default() {
            *counts = MemberCounts { before: count, now: count, changed_at: Second::of(now - window) };
        } else if count != counts.now {
            let is_new_change = now.since(counts.changed_at.time()) >= window;
            let before = if is_new_change { counts.now } else { counts.before };
            *counts = MemberCounts { before, now: count, changed_at: Second::of(now) };
        }
    }

    /// `None` unless the group is behind, and was seen to fall behind.
    pub fn snapshot(&self, window: Duration) -> Option<Box<Onset>> {
        let Progress::Behind { since, inflow_before } = self.progress else { return None };
        let MemberCounts { before, now, changed_at } = self.members;
        // On a quiet topic, the first unread record can come long after the last member has left.
        let is_related = now == 0 || changed_at.time() + window >= since.time();
        let members = MemberChange { before: before.into(), now: now.into(), seen_at: changed_at.time() };
        Some(Box::new(Onset {
            began: since.time(),
            inflow_before: inflow_before.map(f64::from),
            members: (before != now && is_related).then_some(members),
        }))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_history_of_a_group_stays_small() {
        assert!(size_of::<super::OnsetHistory>() <= 20);
    }
}
