//! What is wrong with a log directory, and which topic causes it.

mod action;
mod cause;

use std::time::Duration;

use self::action::action;
use self::cause::Cause;
use super::types::{Finding, Severity, Subject};
use crate::advise::settling::{settles_at, times_the_volume};
use crate::advise::units::{self, duration, percent};
use crate::model::{LogDir, Snapshot, Thresholds};

pub fn disk_severity(dir: &LogDir, thresholds: &Thresholds) -> Option<Severity> {
    classify(dir, thresholds).map(|(severity, _)| severity)
}

fn classify(dir: &LogDir, thresholds: &Thresholds) -> Option<(Severity, &'static str)> {
    if dir.online == Some(false) {
        return Some((Severity::Critical, "disk_offline"));
    }
    let used = dir.fullness?.used_ratio();
    let full_within = |time| dir.full_in.is_some_and(|left| left <= time);
    let is_crowded = used > thresholds.disk_forecast_level;
    if used > thresholds.disk_alert_level() {
        Some((Severity::Critical, "disk_high"))
    } else if full_within(thresholds.disk_full_imminent)
        || (is_crowded && full_within(thresholds.disk_full_soon))
    {
        Some((Severity::Critical, "disk_filling"))
    } else if is_crowded && full_within(thresholds.disk_full_today) {
        Some((Severity::Warning, "disk_filling"))
    } else {
        (dir.steady_state_ratio? > thresholds.disk_overcommitted)
            .then_some((Severity::Warning, "disk_overcommitted"))
    }
}

/// `None` if all is well with the directory, or its fullness is one of the `blind_spots`.
pub fn disk_finding(dir: &LogDir, snapshot: &Snapshot) -> Option<Finding> {
    let (severity, kind) = classify(dir, &snapshot.thresholds)?;
    let subject = Subject::Disk { broker: dir.broker, dir: dir.path.clone() };
    let place = format!("Broker {} {}", dir.broker, units::name(&dir.path));
    let Some(fullness) = dir.fullness.filter(|_| dir.online != Some(false)) else {
        let action =
            "Read the broker's log for the I/O error. Free or replace the disk, then restart the broker.";
        return Some(Finding::new(severity, kind, subject, format!("{place} is offline."), action));
    };
    let forecast = match (dir.full_in, dir.steady_state_ratio) {
        _ if fullness.available_bytes == 0 => String::new(),
        (Some(left), _) => format!(" and fills in about {}", duration(left)),
        (None, Some(level)) if level >= 1.0 => format!(" and is set to keep {}", times_the_volume(level)),
        (None, Some(level)) => match dir.settles_in {
            Some(Duration::ZERO) => " and has settled there".into(),
            after => format!(" and will settle at about {}", settles_at(level, after)),
        },
        (None, None) => String::new(),
    };
    let cause = Cause::of(dir);
    let (cause, action) = (cause.clause(dir, snapshot), action(dir, &cause, snapshot));
    let summary = format!("{place} is {} full{forecast}{cause}.", percent(fullness.used_ratio()));
    Some(Finding::new(severity, kind, subject, summary, action))
}
