//! `plimsoll lag`: how far behind each group is, in records and in time.

mod gate;
mod json;
mod scope;
mod text;

use std::time::Duration;

use tokio::time::Instant;

use self::text::{Layout, margin_needs_a_rate};
use super::session::{Session, first_problem, reached};
use super::terminal::{self, Output, Reader};
use crate::advise::finding::order;
use crate::cli::failure::Failure;
use crate::config::Sources;
use crate::inspect::shell::quote;
use crate::model::{Collector, Disks, Group, Snapshot, parse_duration};

const SECOND_POLL_AFTER: Duration = Duration::from_secs(2);

const EXAMPLES: &str = "\
Examples:
  Every group, worst first:
    plimsoll lag --bootstrap-server kafka:9092
  One group's partitions and their owners, with rates and a status, every 2 seconds:
    plimsoll lag billing --watch --poll-interval 2s --trend-window 1m
  Hold a deploy until the group has caught up:
    until plimsoll lag billing --max-age 30s; do sleep 5; done

Exit status: 0 fine; 1 lag could not be read, or is past --max-age; 2 wrong usage or configuration.";

/// Show how far behind consumer groups are, in records and in time
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Show this group's partitions [default: a line for each group]
    group: Option<String>,
    /// List the partitions of every group
    #[arg(long)]
    partitions: bool,
    /// List which groups would page if they stopped, which would not, and why
    #[arg(long, conflicts_with_all = ["partitions", "max_age"])]
    paging: bool,
    /// Keep polling, which adds rates and a status
    #[arg(long, short)]
    watch: bool,
    /// Exit with 1 unless every unread record is known to be at most this old
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, conflicts_with = "watch")]
    max_age: Option<Duration>,
    #[command(flatten)]
    output: Output,
}

pub(super) fn run(args: &Args, sources: &Sources) -> Result<(), Failure> {
    let mut session = Session::open(sources)?;
    let mut similar_name = None;
    if let Some(group) = &args.group {
        // With --watch the topics are not narrowed, because the group may subscribe to another meanwhile.
        similar_name = scope::narrow(&mut session, group, !args.watch)?;
    }
    if args.watch {
        return watch(args, &session);
    }

    let snapshot = without_disks(measure(args, &mut session)?);
    let groups = shown(args, &snapshot);
    if let Some(name) = args.group.as_deref().filter(|_| groups.is_empty()) {
        let hint = similar_name.map(|near| format!("; did you mean {}?", quote(&near)));
        let name = quote(name);
        return Err(Failure::Problem(
            match first_problem(&snapshot, &[Collector::Groups, Collector::Commits]) {
                Some(why) => format!("cannot read the group {name}: {why}"),
                None => format!("{} has no group named {name}{}", snapshot.cluster, hint.unwrap_or_default()),
            },
        ));
    }
    print(args, &snapshot, &groups)?;

    if let Some(why) = why_incomplete(args, &snapshot) {
        return Err(Failure::Problem(format!("some lag is unknown: {why}")));
    }
    let Some(limit) = args.max_age else { return Ok(()) };
    gate::check(&groups, &snapshot, &session.cluster.config.model.topics, limit).map_err(Failure::Problem)
}

/// The first failure that left some of the requested lag unknown.
fn why_incomplete<'a>(args: &Args, snapshot: &'a Snapshot) -> Option<&'a str> {
    let mut needed = vec![Collector::Commits];
    // A failure to list groups does not matter when one group was asked for and found.
    if args.group.is_none() {
        needed.push(Collector::Groups);
    }
    // End offsets are also read for topics that no group consumes, and a failure there affects no lag.
    if snapshot.groups.iter().any(|group| group.unknown_partitions > 0) {
        needed.push(Collector::Offsets);
    }
    first_problem(snapshot, &needed)
}

/// Polls once. It polls again if one group was asked for, and its retention margin needs the rate of writing.
fn measure(args: &Args, session: &mut Session) -> Result<Snapshot, Failure> {
    if args.group.is_none() || args.max_age.is_some() {
        return reached(session.poll(&mut session.cluster.poller()?));
    }
    session.cluster.config.model.poll_interval = SECOND_POLL_AFTER;
    let mut poller = session.cluster.poller()?;
    let first = reached(session.poll(&mut poller))?;
    if !first.groups.iter().any(|group| margin_needs_a_rate(group, &first)) {
        return Ok(first);
    }
    reached(session.poll_after(
        SECOND_POLL_AFTER,
        &mut poller,
        "Measuring how fast retention.bytes is reached",
    ))
}

/// Only the first poll must reach the cluster. The loop ends when standard output is closed.
fn watch(args: &Args, session: &Session) -> Result<(), Failure> {
    let mut poller = session.cluster.watching_poller()?;
    let mut started = Instant::now();
    let mut snapshot = without_disks(reached(session.poll(&mut poller))?);
    while print(args, &snapshot, &shown(args, &snapshot))? == Reader::Present {
        let interval = session.cluster.config.model.poll_interval;
        snapshot = session.block_on(async {
            tokio::time::sleep(interval.saturating_sub(started.elapsed()).max(interval / 10)).await;
            started = Instant::now();
            without_disks(poller.poll().await)
        });
    }
    Ok(())
}

/// Worst first. A group that was asked for is left out if no broker knows of it.
fn shown<'a>(args: &Args, snapshot: &'a Snapshot) -> Vec<&'a Group> {
    let has_members =
        |group: &Group| group.membership.as_ref().is_some_and(|membership| !membership.members.is_empty());
    let mut groups = order::groups(&snapshot.groups);
    groups.retain(|group| args.group.is_none() || !group.missing || has_members(group));
    groups
}

fn print(args: &Args, snapshot: &Snapshot, groups: &[&Group]) -> Result<Reader, Failure> {
    let layout = Layout {
        one_group: args.group.is_some(),
        partitions: args.partitions,
        paging: args.paging,
        watching: args.watch,
    };
    let reader = args.output.print(
        || json::Report::new(snapshot, groups),
        |screen| text::draw(screen, snapshot, groups, layout),
    )?;
    if reader == Reader::Present {
        terminal::warn_of_blind_spots(snapshot);
    }
    Ok(reader)
}

/// Removes what is known about disks, so that a failure to read them causes no warning about lag.
fn without_disks(mut snapshot: Snapshot) -> Snapshot {
    snapshot
        .collectors
        .retain(|health| !matches!(health.collector, Collector::LogDirs | Collector::Reassignments));
    snapshot.disks = Disks::default();
    snapshot
}
