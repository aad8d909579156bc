//! `plimsoll disk`: how full each log directory is, how fast it fills, and with what.

mod text;

use std::time::Duration;

use serde::Serialize;

use super::session::{Session, first_problem, reached};
use super::terminal::{self, Output};
use crate::advise::finding::{Finding, blind_spots, order};
use crate::advise::view::DiskView;
use crate::cli::failure::Failure;
use crate::config::Sources;
use crate::model::{Collector, DiskUnknown, Filter, LogDir, Pattern, Snapshot, parse_duration};

const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_SAMPLE: Duration = Duration::from_secs(3600);

const EXAMPLES: &str = "\
Examples:
  Every broker's log directories, worst first:
    plimsoll disk --bootstrap-server kafka:9092
  Go on with a rolling restart only while every disk has room:
    plimsoll disk --max-used 75% && restart-next-broker
  On a broker that is down, measure its volume directly:
    plimsoll disk --broker-id 1 --log-dir /var/lib/kafka/data

Exit status: 0 fine; 1 a disk could not be read, or is past --max-used; 2 wrong usage or configuration.";

/// Show how full the brokers' disks are, when they will fill, and with what
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Exit with 1 unless every directory is known to be at most this full
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    max_used: Option<f64>,
    /// How long to watch for growth; 0s shows the levels at once
    #[arg(long, value_name = "DURATION", default_value = "3s", value_parser = parse_sample)]
    sample: Duration,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Report<'a> {
    cluster: &'a str,
    timestamp_seconds: f64,
    disks: Vec<DiskView<'a>>,
    failover_used_ratio: Option<f64>,
    blind_spots: Vec<Finding>,
}

pub(super) fn run(args: &Args, sources: &Sources) -> Result<(), Failure> {
    let mut snapshot = measure(Session::open_as_configured(sources)?, args.sample)?;
    snapshot.collectors.retain(|health| !matches!(health.collector, Collector::Groups | Collector::Commits));

    let dirs = order::disks(&snapshot.disks.log_dirs);
    let report = || Report {
        cluster: &snapshot.cluster,
        timestamp_seconds: snapshot.taken_at.as_seconds(),
        disks: dirs.iter().map(|dir| DiskView::new(dir, &snapshot)).collect(),
        failover_used_ratio: snapshot.disks.failover_used_ratio,
        blind_spots: blind_spots(&snapshot),
    };
    args.output.print(report, |screen| text::draw(screen, &dirs, &snapshot))?;
    terminal::warn_of_blind_spots(&snapshot);
    check_limit(&dirs, &snapshot, args.max_used).map_err(Failure::Problem)
}

/// Two polls show which topics are being written to, and how large their records are. The model then
/// searches those logs by timestamp to learn their past growth.
fn measure(mut session: Session, sample: Duration) -> Result<Snapshot, Failure> {
    let settings = &mut session.cluster.config.model;
    settings.groups = Filter { include: Vec::new(), exclude: Pattern::new(".*").into_iter().collect() };
    settings.poll_interval = sample.max(SHORTEST_INTERVAL);
    let mut poller = session.cluster.poller()?;
    let first = session.poll(&mut poller);
    // A mounted volume can be measured while its broker is down.
    if first.disks.log_dirs.is_empty() {
        return reached(first);
    }
    if sample.is_zero() || !first.up {
        return Ok(first);
    }
    reached(session.poll_after(sample, &mut poller, "Measuring growth"))
}

fn parse_sample(text: &str) -> Result<Duration, String> {
    Some(parse_duration(text)?)
        .filter(|sample| *sample <= LONGEST_SAMPLE)
        .ok_or("it can be at most 1h".into())
}

fn check_limit(dirs: &[&LogDir], snapshot: &Snapshot, limit: Option<f64>) -> Result<(), String> {
    let unread = snapshot.disks.unknown.iter().find(|(_, why)| *why != DiskUnknown::NoCapacity);
    if let Some((broker, why)) = unread {
        let why = first_problem(snapshot, &[Collector::LogDirs, Collector::Volumes]).unwrap_or(why.as_str());
        return Err(format!("cannot read the disks of broker {broker}: {why}"));
    }
    if dirs.is_empty() {
        return Err("no log directory can be seen".into());
    }
    let Some(limit) = limit else { return Ok(()) };
    for dir in dirs {
        let state = match dir.fullness.map(|fullness| fullness.used_ratio()) {
            _ if dir.online == Some(false) => "offline".into(),
            None => "of unknown fullness".into(),
            Some(used) if used > limit => format!("{:.1}% full", used * 100.0),
            Some(_) => continue,
        };
        return Err(format!("--max-used is not met: broker {} {} is {state}", dir.broker, dir.path));
    }
    Ok(())
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').parse::<f64>().ok();
    // Below 1 it is most likely a ratio, which would be misread.
    let percent = number.filter(|number| (1.0..=100.0).contains(number));
    percent.map(|percent| percent / 100.0).ok_or("write a percentage from 1 to 100, such as 80%")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ratio_is_not_taken_for_a_percentage() {
        let parsed = ["80", "80%", "0.8", "101", "NaN"].map(|text| parse_percent(text).ok());
        assert_eq!(parsed, [Some(0.8), Some(0.8), None, None, None]);
    }
}
