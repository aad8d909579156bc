//! When a group fell behind, and what has changed since. It reports what was seen, and does not claim a cause.

use std::time::Duration;

use crate::advise::units::{count, moment, percent, rate};
use crate::model::{Group, MemberChange, Onset, Snapshot, Timestamp};

/// A rate has changed if it is this many times higher or lower. Traffic varies by less without any event.
const CHANGE: f64 = 1.5;
/// It must also differ by this many records in a trend window, because a few records give no rate.
const FEWEST_RECORDS: f64 = 30.0;

/// A member that crashes stays in its group for its session timeout, 45 seconds by default, and is missed a poll later.
const SAME_TIME: Duration = Duration::from_secs(75);

/// Sentences for the end of a summary, each with a space before it.
pub(super) fn sentences(group: &Group, snapshot: &Snapshot) -> String {
    let Some(onset) = group.onset.as_deref() else { return String::new() };
    let at = |time: Timestamp| moment(snapshot.clock_offset.to_wall(time), snapshot.taken_at);
    let mut text = format!(" It fell behind at about {}", at(onset.began));
    text += &match onset.members {
        Some(change)
            if change.seen_at.since(onset.began).max(onset.began.since(change.seen_at)) <= SAME_TIME =>
        {
            format!(", when {}.", members(change))
        }
        Some(change) => format!(", and {} at about {}.", members(change), at(change.seen_at)),
        None => ".".into(),
    };
    let changes = rate_changes(group, onset, snapshot.monotonic_time().since(onset.began));
    if !changes.is_empty() {
        text += &format!(" Since then {}.", changes.join(", and "));
    }
    text
}

/// Whether the group's rates still include a time at which it had another number of members.
pub(super) fn members_just_changed(group: &Group, snapshot: &Snapshot) -> bool {
    let change = group.onset.as_ref().and_then(|onset| onset.members);
    change.is_some_and(|change| snapshot.monotonic_time().since(change.seen_at) < group.policy.trend_window)
}

fn rate_changes(group: &Group, onset: &Onset, behind_for: Duration) -> Vec<String> {
    let window = group.policy.trend_window;
    // Until then, the group's rates mix the times before and after.
    let Some((before, flow)) = onset.inflow_before.zip(group.flow).filter(|_| behind_for >= window) else {
        return Vec::new();
    };
    let differs =
        |low: f64, high: f64| high >= low * CHANGE && (high - low) * window.as_secs_f64() >= FEWEST_RECORDS;
    let figures = |now| format!("from {} to {}", rate(before), rate(now));
    let mut changes = Vec::new();
    if differs(before, flow.inflow) {
        let factor = flow.inflow / before;
        let how = match factor {
            _ if before <= 0.0 => String::new(),
            9.5.. => format!(" {}-fold,", count(factor.round() as u64)),
            _ => format!(" {}-fold,", (factor * 10.0).round() / 10.0),
        };
        changes.push(format!("inflow has risen{how} {}", figures(flow.inflow)));
    }
    // That a stopped group reads nothing is no news.
    if flow.consumption > 0.0 && differs(flow.consumption, before) {
        let how = match flow.consumption / before {
            0.45..=0.55 => "halved".into(),
            share => format!("fallen by {}", percent(1.0 - share)),
        };
        changes.push(format!("consumption has {how}, {}", figures(flow.consumption)));
    }
    changes
}

fn members(MemberChange { before, now, .. }: MemberChange) -> String {
    match (before, now) {
        (1, 0) => "its only member left".into(),
        (_, 0) => format!("all {before} of its members left"),
        _ if now < before => format!("{} of its {before} members left", before - now),
        _ => format!("its members went from {before} to {now}"),
    }
}
