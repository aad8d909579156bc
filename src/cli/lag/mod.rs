//! `plimsoll lag`: how far behind each group is, in records and in time.

mod args;
mod gate;
mod json;
mod scope;
mod text;

use std::time::Duration;

use tokio::time::Instant;

pub(super) use self::args::Args;
use self::text::margin_needs_a_rate;
use super::session::{Session, first_problem, reached};
use super::terminal::{self, Reader};
use crate::advise::command::quote;
use crate::advise::finding::order;
use crate::cli::failure::Failure;
use crate::config::Sources;
use crate::model::{Collector, Disks, Group, Snapshot};

const SECOND_POLL_AFTER: Duration = Duration::from_secs(2);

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
    let mut groups = order::groups(&snapshot.groups);
    groups.retain(|group| args.group.is_none() || !group.missing || group.has_members() == Some(true));
    groups
}

fn print(args: &Args, snapshot: &Snapshot, groups: &[&Group]) -> Result<Reader, Failure> {
    let json = || json::Report::new(snapshot, groups);
    let reader = args.output.print(json, |screen| text::draw(screen, snapshot, groups, args))?;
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
