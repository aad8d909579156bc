//! The limits of `lag` and `disk`. A script acts on the answer unseen, so only what is known to be within them passes.

use std::time::Duration;

use super::report::{Concern, DiskReport, GroupRow, Health, LagReport, Seconds};
use crate::advise::units::{self, duration, plural};
use crate::model::{Collector, GroupState};

#[derive(Clone, Copy, Debug, Default)]
pub struct LagLimits {
    pub min_members: Option<u64>,
    pub max_age: Option<Duration>,
    pub max_lag: Option<u64>,
}

impl LagLimits {
    pub fn any(self) -> bool {
        self.min_members.is_some() || self.max_age.is_some() || self.max_lag.is_some()
    }
}

/// Fails if some lag could not be read, or a limit is not met. `of_all` says that no group was named.
pub fn check_lag(report: &LagReport, limits: LagLimits, of_all: bool) -> Result<(), String> {
    for cluster in &report.health.clusters {
        let groups = || report.groups.iter().filter(|entry| entry.group.cluster == cluster.name);
        // A failure to list groups does not matter when one group was asked for and found, except that a daemon
        // then still shows the members of an earlier poll.
        let listing = (of_all || limits.min_members.is_some()).then_some(Collector::Groups);
        // End offsets are also read for topics that no group consumes, and a failure there affects no lag.
        let ends = groups().any(|entry| entry.group.unknown_partitions > 0).then_some(Collector::Offsets);
        let needed = Vec::from_iter([Some(Collector::Commits), listing, ends].into_iter().flatten());
        if let Some(problem) = cluster.first_problem(&needed) {
            let prefix = report.health.prefix(&cluster.name);
            let what = if limits.min_members.is_some() { "members or lag are" } else { "lag is" };
            return Err(format!("{prefix}some {what} unknown: {}", problem.message));
        }
        if let Some(part) = cluster.partial_view(Concern::Groups).filter(|_| of_all && limits.any()) {
            return Err(format!("some lag is unknown: {part}"));
        }
    }

    if let Some(limit) = limits.min_members {
        check_each(report, &format!("--min-members {limit}"), |group| too_few_members(group, limit))?;
    }
    if let Some(limit) = limits.max_age {
        let flag = format!("--max-age {}", humantime::format_duration(limit));
        check_each(report, &flag, |group| too_old(group, limit))?;
        check_some_lag_is_known(report, &flag)?;
    }
    if let Some(limit) = limits.max_lag {
        let flag = format!("--max-lag {limit}");
        check_each(report, &flag, |group| too_many_records(group, limit))?;
        check_some_lag_is_known(report, &flag)?;
    }
    Ok(())
}

fn check_each(
    report: &LagReport,
    flag: &str,
    objection: impl Fn(&GroupRow) -> Option<String>,
) -> Result<(), String> {
    let mut failing = report.groups.iter().filter_map(|entry| Some((&entry.group, objection(&entry.group)?)));
    let Some((group, objection)) = failing.next() else { return Ok(()) };
    let more = match failing.count() as u64 {
        0 => String::new(),
        more => format!(" (and {})", plural(more, "more group")),
    };
    let prefix = report.health.prefix(&group.cluster);
    Err(format!("{flag} is not met: {prefix}{} {objection}{more}", units::name(&group.name)))
}

/// Groups such as Connect's read no partitions. They are no objection, but no evidence either.
fn check_some_lag_is_known(report: &LagReport, flag: &str) -> Result<(), String> {
    if report.groups.iter().any(|entry| entry.group.topic_count > 0) {
        return Ok(());
    }
    Err(format!("{flag} is not met: no commit and no assigned partition can be seen, so the lag is unknown"))
}

/// During a rebalance the list still has members that have died, and a release that crashes on start keeps its group
/// in one.
fn too_few_members(group: &GroupRow, limit: u64) -> Option<String> {
    let Some((members, state)) = group.members.zip(group.state.as_deref()) else {
        return Some("cannot be described, so its members are unknown".into());
    };
    let has = format!("has {}", plural(members, "member"));
    if members < limit {
        return Some(has);
    }
    (state != GroupState::Stable.as_str()).then(|| format!("{has}, but is not stable: its state is {state}"))
}

fn too_old(group: &GroupRow, limit: Duration) -> Option<String> {
    let age = group.age.unwrap_or_default().0;
    let oldest = age.saturating_add(group.age_uncertainty.unwrap_or_default().0);
    let later = group.caveats.later_record_age_seconds.map(|seconds| Seconds::from(seconds).0);
    if age > limit {
        Some(format!("is {} behind", duration(age)))
    } else if let Some(later) = later.filter(|later| *later > limit && group.caveats.age.is_none()) {
        Some(format!("has an unread record that is {} old", duration(later)))
    } else if let Some(caveat) = group.caveats.lag.as_ref().or(group.caveats.age.as_ref()) {
        Some(caveat.clone())
    } else {
        (oldest > limit).then(|| format!("may be up to {} behind", duration(oldest)))
    }
}

fn too_many_records(group: &GroupRow, limit: u64) -> Option<String> {
    let excess = group.lag_records.filter(|lag| *lag > limit);
    excess.map(|lag| format!("is {} behind", plural(lag, "record"))).or_else(|| group.caveats.lag.clone())
}

/// Fails if a disk could not be read, or is not known to be within `max_used`, which is a ratio.
pub fn check_disks(report: &DiskReport, max_used: Option<f64>) -> Result<(), String> {
    for cluster in &report.health.clusters {
        let prefix = report.health.prefix(&cluster.name);
        if let Some(broker) = cluster.unreadable_disks.first() {
            let problem = cluster.first_problem(&[Collector::LogDirs, Collector::Volumes]);
            let why = problem.map_or("it does not answer", |problem| &problem.message);
            return Err(format!("{prefix}cannot read the disks of broker {broker}: {why}"));
        }
        if !report.disks.iter().any(|disk| disk.cluster == cluster.name) {
            return Err(format!("{prefix}no log directory can be seen"));
        }
    }
    let Some(limit) = max_used else { return Ok(()) };
    for disk in &report.disks {
        let state = match disk.used_ratio() {
            _ if disk.online == Some(false) => "offline".into(),
            None => "of unknown fullness".into(),
            Some(used) if used > limit => format!("{:.1}% full", used * 100.0),
            Some(_) => continue,
        };
        let (prefix, dir) = (report.health.prefix(&disk.cluster), units::name(&disk.dir));
        return Err(format!("--max-used is not met: {prefix}broker {} {dir} is {state}", disk.broker));
    }
    Ok(())
}

/// A daemon goes on showing a disk for a few polls after it could last read it. That must not pass a limit.
pub fn check_disks_are_current(health: &Health) -> Result<(), String> {
    for cluster in &health.clusters {
        let mut watched =
            cluster.brokers.iter().filter(|broker| cluster.sidecar_of.is_none_or(|id| id == broker.id));
        let silent =
            watched.find(|broker| !broker.up).map(|broker| format!("broker {} does not answer", broker.id));
        let problem = cluster.first_problem(&[Collector::LogDirs, Collector::Volumes]);
        if let Some(why) = problem.map(|problem| problem.message.clone()).or(silent) {
            return Err(format!(
                "--max-used is not met: {}some disks are unknown: {why}",
                health.prefix(&cluster.name)
            ));
        }
    }
    Ok(())
}
