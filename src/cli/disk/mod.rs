//! `plimsoll disk`: how full each log directory is, how fast it fills, and with what.

mod text;

use std::time::Duration;

use serde::Serialize;

use super::exporter::{self, Daemon, ReportJson};
use super::session::{Session, reached};
use super::terminal::{Output, Progress};
use crate::advise::plan::quantity;
use crate::cli::failure::Failure;
use crate::config::Sources;
use crate::inspect::gate::{check_disks, check_disks_are_current};
use crate::inspect::report::{Concern, DiskReport, DiskRow, Item};
use crate::model::{Filter, Pattern, Snapshot, parse_duration};

const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_SAMPLE: Duration = Duration::from_secs(3600);

const EXAMPLES: &str = "\
Examples:
  Every broker's log directories, worst first:
    plimsoll disk --bootstrap-server kafka:9092
  The daemon's forecast, without a Kafka login:
    plimsoll disk --exporter-url http://plimsoll:10308 --cluster prod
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
    #[arg(long, value_name = "PERCENT", value_parser = quantity::fullness)]
    max_used: Option<f64>,
    /// How long to watch Kafka for growth; 0s shows the levels at once
    #[arg(long, value_name = "DURATION", default_value = "3s", value_parser = parse_sample)]
    sample: Duration,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    exporter: exporter::Args,
}

#[derive(Serialize)]
struct Json<'a> {
    disks: &'a [Item<DiskRow>],
    /// `None` for several clusters, each of which has its own.
    failover_used_ratio: Option<f64>,
}

pub(super) fn run(args: &Args, sources: &Sources) -> Result<(), Failure> {
    let daemon = args.exporter.open(sources)?;
    let report = match &daemon {
        Some(daemon) => ask(daemon, args.max_used.is_some())?,
        None => DiskReport::of(&measure(Session::open_as_configured(sources)?, args.sample)?),
    };
    let DiskReport { health, disks } = &report;
    let failover_used_ratio = health.only_cluster().and_then(|cluster| cluster.failover_used_ratio);
    let json = || ReportJson::new(health, Concern::Disks, Json { disks, failover_used_ratio });
    args.output.print(json, |screen| {
        daemon.iter().try_for_each(|daemon| daemon.origin.draw_heading(screen, health))?;
        text::draw(screen, &report)
    })?;
    exporter::warn_of_blind_spots(health, Concern::Disks);
    if daemon.is_some() {
        exporter::warn_of_partial_views(health, Concern::Disks);
        health.check_up().map_err(Failure::Problem)?;
    }
    check_disks(&report, args.max_used).map_err(Failure::Problem)?;
    if daemon.is_some() && args.max_used.is_some() {
        check_disks_are_current(health).map_err(Failure::Problem)?;
    }
    Ok(())
}

fn ask(daemon: &Daemon, is_gate: bool) -> Result<DiskReport, Failure> {
    let progress = Progress::spinner(&format!("Asking {}", daemon.origin.url));
    if is_gate {
        progress.say("Waiting for the daemon's next poll");
        daemon.exporter.await_next_poll(None)?;
    }
    Ok(daemon.exporter.disks()?)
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
