//! The command's verdict on a reading, and `--wait`, which reads again until the verdict is good.

use std::thread;
use std::time::{Duration, Instant};

use super::args::Args;
use super::source::{Reading, Source};
use crate::advise::command::quote;
use crate::advise::units;
use crate::cli::failure::Failure;
use crate::cli::terminal;
use crate::inspect::gate::check_lag;
use crate::inspect::report::{Concern, LagReport};
use crate::model::{Collector, Reason};

/// The shortest pause between two readings. After a slow one it is longer, to spare a large cluster.
const PAUSE: Duration = Duration::from_secs(2);
const REPORT_EVERY: Duration = Duration::from_secs(30);

pub(super) struct Objection {
    pub message: String,
    /// Waiting would not help.
    is_final: bool,
}

pub(super) fn judge(args: &Args, report: &LagReport) -> Result<(), Objection> {
    let for_now = |message| Objection { message, is_final: false };
    report.health.check_up().map_err(for_now)?;
    match &args.group {
        Some(name) if report.groups.is_empty() => Err(not_found(name, report)),
        _ => check_lag(report, args.limits(), args.group.is_none()).map_err(for_now),
    }
}

fn not_found(name: &str, report: &LagReport) -> Objection {
    let (name, clusters) = (quote(name), &report.health.clusters);
    let needed = [Collector::Groups, Collector::Commits];
    if let Some(problem) = clusters.iter().find_map(|cluster| cluster.first_problem(&needed)) {
        // Where ACLs name each group, this is what a misspelt name gets.
        let is_final = problem.reason == Reason::Unauthorized.as_str();
        return Objection { message: format!("cannot read the group {name}: {}", problem.message), is_final };
    }
    let absence = match report.health.only_cluster() {
        Some(cluster) => format!("{} has no group named {name}", units::name(&cluster.name)),
        None => format!("no cluster has a group named {name}"),
    };
    let part = clusters.iter().find_map(|cluster| cluster.partial_view(Concern::Groups));
    let hint = part.or_else(|| Some(format!("did you mean {}?", quote(report.similar_name.as_ref()?))));
    Objection { message: absence + &hint.map(|hint| format!("; {hint}")).unwrap_or_default(), is_final: true }
}

/// The first reading that passes or that waiting cannot improve, or else the last one.
pub(super) fn read_until_passing(args: &Args, source: &mut Source) -> Result<Reading, Failure> {
    let mut started = Instant::now();
    let deadline = started + args.wait.unwrap_or_default();
    let mut latest = source.await_news(None).and_then(|_| source.read(args));
    let mut reported_at: Option<Instant> = None;
    loop {
        let why = match &latest {
            Ok(reading) => match judge(args, &reading.report) {
                Err(Objection { message, is_final: false }) => message,
                _ => return latest,
            },
            Err(Failure::Problem(why)) => why.clone(),
            Err(Failure::Usage(_)) => return latest,
        };
        let left = deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return latest;
        }
        if reported_at.is_none_or(|time| time.elapsed() >= REPORT_EVERY) {
            terminal::still_waiting(&why);
            reported_at = Some(Instant::now());
        }
        if let Source::Kafka(_) = source {
            thread::sleep(PAUSE.max(started.elapsed()).min(left));
        } else if latest.is_err() {
            thread::sleep(PAUSE.min(left));
        }
        started = Instant::now();
        latest = match source.await_news(Some(deadline)) {
            Ok(false) => return latest,
            news => news.and_then(|_| source.read(args)),
        };
    }
}
