//! The four problems that can page: a group is late, falls further behind, is about to lose records, or has.
//!
//! Each must last for a while before it starts a page, and takes longer than that to end.

use std::time::Duration;

use super::waits::WaitHistory;
use crate::model::{Group, OffByOne, ProblemReason, Role, Status, Timestamp};

/// How long a problem must last, so that a wait which the next commit or a restart ends does not page.
const CONFIRMED_AFTER: Duration = Duration::from_secs(120);
/// Less is needed where no commit is expected: for a stopped group, and for records that are gone.
const STOP_CONFIRMED_AFTER: Duration = Duration::from_secs(90);
const LOSS_CONFIRMED_AFTER: Duration = Duration::from_secs(60);
/// How long a group must be healthy, and watched, before its page ends.
const RECOVERY_MINUTES: u32 = 5;
pub(super) const RECOVERY: Duration = Duration::from_secs(RECOVERY_MINUTES as u64 * 60);
/// Until it has this much history, Plimsoll cannot tell that a wait above `NOTABLE_WAIT` seconds has
/// stopped growing, so a page from before its start stays open.
const GROWTH_KNOWN_AFTER: Duration = Duration::from_secs(12 * 60);
const NOTABLE_WAIT: f32 = 30.0;

/// One problem in one poll. Each field holds the figure that the rules compare with their threshold.
pub(super) struct Symptom {
    pub reason: ProblemReason,
    /// Set if it is reason enough to start an alert.
    pub starts: Option<f32>,
    /// Set if it is reason enough to keep an alert open.
    pub holds: Option<f32>,
}

/// What is known of a group besides its entry in the snapshot.
pub(super) struct Circumstances<'a> {
    pub role: &'a Role,
    /// The wait beyond which the group is late, in seconds.
    pub limit: f32,
    pub watched_for: Duration,
    pub is_committing: bool,
    pub is_losing: bool,
    pub off_by_one: Option<OffByOne>,
}

/// Since when a condition has been true in every poll.
#[derive(Default)]
struct Streak(Option<Timestamp>);

impl Streak {
    fn has_lasted(&mut self, is_true: bool, length: Duration, now: Timestamp) -> bool {
        self.0 = is_true.then(|| self.0.unwrap_or(now));
        self.0.is_some_and(|since| now.since(since) >= length)
    }
}

#[derive(Default)]
pub(super) struct Lateness {
    waits: WaitHistory,
    late: Streak,
    rising: Streak,
    growing_status: Streak,
    expiring: Streak,
    losing: Streak,
    /// When it last grew, until it has recovered from that.
    grew_at: Option<Timestamp>,
    /// When the margin was last short, and what it was.
    short_margin: Option<(Timestamp, f32)>,
    was_off_by_one: bool,
}

impl Lateness {
    pub fn observe(&mut self, group: &Group, known: &Circumstances, now: Timestamp) -> [Symptom; 4] {
        self.waits.record(group.wait, now);
        let is_off_by_one = known.off_by_one == Some(OffByOne::Likely);
        // A new record ends that state for a moment. It must then wait for as long as any other would.
        if std::mem::replace(&mut self.was_off_by_one, is_off_by_one) && !is_off_by_one {
            (self.late, self.rising, self.expiring) = Default::default();
        }
        let losing = self.losing.has_lasted(known.is_losing, LOSS_CONFIRMED_AFTER, now);
        let losing = Symptom { reason: ProblemReason::Losing, starts: losing.then_some(1.0), holds: None };
        [
            self.late(group, known, now),
            self.growing(group, known, now),
            self.expiring(group, known, now),
            losing,
        ]
    }

    fn late(&mut self, group: &Group, known: &Circumstances, now: Timestamp) -> Symptom {
        let (wait, limit) = (wait(group), known.limit);
        let needed = if group.status == Status::Stopped { STOP_CONFIRMED_AFTER } else { CONFIRMED_AFTER };
        let has_lasted =
            self.late.has_lasted(wait > limit && self.waits.is_not_falling(wait, limit), needed, now);
        // It takes a trend window to see that a group which commits is catching up.
        let may_catch_up = group.status == Status::CatchingUp
            || (known.is_committing && known.watched_for < group.policy.trend_window.min(RECOVERY));
        let starts = has_lasted && !may_catch_up;
        let holds = !starts && self.waits.high(RECOVERY_MINUTES, 0) > limit;
        Symptom { reason: ProblemReason::Late, starts: starts.then_some(1.0), holds: holds.then_some(1.0) }
    }

    /// A slow rise pages after a quarter of an hour. One that will pass the objective sooner pages before it does.
    fn growing(&mut self, group: &Group, known: &Circumstances, now: Timestamp) -> Symptom {
        // A job, and a group with an objective of its own, may grow up to its limit.
        let may_grow = group.policy.objective_configured || matches!(known.role, Role::Periodic { .. });
        let allowed = if may_grow { known.limit } else { 0.0 };
        let rises = wait(group) > allowed && group.status != Status::CatchingUp && self.waits.keeps_rising();
        let rises_for_long = self.rising.has_lasted(rises, CONFIRMED_AFTER, now);
        let is_too_slow =
            self.growing_status.has_lasted(group.status == Status::Growing, CONFIRMED_AFTER, now);
        let starts = rises_for_long || (is_too_slow && self.waits.in_three_minutes() > known.limit);

        let high = self.waits.high(RECOVERY_MINUTES, 0);
        let still_climbs = high > allowed && !self.waits.has_levelled_off();
        let grew_at = if starts { Some(now) } else { self.grew_at };
        self.grew_at = grew_at.filter(|&at| still_climbs || now.since(at) < RECOVERY);
        let is_unknown = known.watched_for < GROWTH_KNOWN_AFTER && high > allowed.max(NOTABLE_WAIT);
        let holds = self.grew_at.is_some() || is_unknown || (rises && high > NOTABLE_WAIT);
        Symptom {
            reason: ProblemReason::Growing,
            starts: starts.then(|| self.waits.low(2, 0)),
            holds: holds.then_some(high),
        }
    }

    fn expiring(&mut self, group: &Group, known: &Circumstances, now: Timestamp) -> Symptom {
        let (wait, margin) = (wait(group), group.retention_margin.map(|margin| margin.as_secs_f32()));
        // On a topic with short retention the margin is always small, so the wait must have used half of it.
        // A job is safe while its next run, with a quarter to spare, comes before the deletion.
        let next_run = match known.role {
            Role::Periodic { period } => Some(period.as_secs_f32() * 1.25 - wait).filter(|&left| left > 0.0),
            _ => None,
        };
        let short = margin.filter(|&margin| margin < wait && next_run.is_none_or(|left| margin < left));
        // A replay from the start of the log begins with no margin, and is fine as long as its margin grows.
        let is_at_risk = short.is_some() && !self.waits.has_fallen(wait);
        let has_lasted = self.expiring.has_lasted(is_at_risk, CONFIRMED_AFTER, now);

        let recent = self.short_margin.filter(|&(at, _)| now.since(at) < RECOVERY);
        let is_lowest = |&margin: &f32| recent.is_none_or(|(_, lowest)| margin <= lowest);
        self.short_margin = short.filter(is_lowest).map(|margin| (now, margin)).or(recent);
        // Without a margin, a late group cannot be said to be safe.
        let unknown = (margin.is_none() && wait > known.limit).then_some(0.0);
        Symptom {
            reason: ProblemReason::Expiring,
            starts: short.filter(|_| has_lasted),
            holds: self.short_margin.map(|(_, margin)| margin).or(unknown),
        }
    }
}

/// In seconds; NaN if it is unknown, so that every comparison with it is false.
fn wait(group: &Group) -> f32 {
    group.wait.map_or(f32::NAN, |wait| wait.as_secs_f32())
}
