//! `plimsoll lag`: how far behind each group is, in records and in time.

mod gate;
mod json;
mod scope;
mod text;

use std::time::Duration;

use tokio::time::Instant;

use self::text::Layout;
use super::Failure;
use super::session::{Session, first_problem, reached};
use super::terminal::{self, Output, Progress, Reader};
use crate::advise::finding::order;
use crate::config::Sources;
use crate::inspect::shell::quote;
use crate::model::{Collector, Disks, Group, Snapshot, parse_duration};

const SECOND_LOOK_AFTER: Duration = Duration::from_secs(2);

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
    let mut near_miss = None;
    if let Some(group) = &args.group {
        // A group that is watched for long may take up another topic.
        near_miss = scope::narrow(&mut session, group, !args.watch)?;
    }
    if args.watch {
        return watch(args, &session);
    }

    let snapshot = without_disks(look(args, &mut session)?);
    let groups = shown(args, &snapshot);
    if let Some(name) = args.group.as_deref().filter(|_| groups.is_empty()) {
        let hint = near_miss.map(|near| format!("; did you mean {}?", quote(&near)));
        let name = quote(name);
        return Err(Failure::Problem(
            match first_problem(&snapshot, &[Collector::Groups, Collector::Commits]) {
                Some(why) => format!("cannot read the group {name}: {why}"),
                None => format!("{} has no group named {name}{}", snapshot.cluster, hint.unwrap_or_default()),
            },
        ));
    }
    print(args, &snapshot, &groups)?;

    if let Some(why) = shortfall(args, &snapshot) {
        return Err(Failure::Problem(format!("some lag is unknown: {why}")));
    }
    let Some(limit) = args.max_age else { return Ok(()) };
    gate::check(&groups, &snapshot, &session.cluster.config.model.topics, limit).map_err(Failure::Problem)
}

/// What failed, if it cost any of the lag that was asked for.
fn shortfall<'a>(args: &Args, snapshot: &'a Snapshot) -> Option<&'a str> {
    let mut vital = vec![Collector::Commits];
    // A missing listing can only hide groups other than one that was found.
    if args.group.is_none() {
        vital.push(Collector::Groups);
    }
    // Ends are also read on topics that nobody consumes.
    if snapshot.groups.iter().any(|group| group.unknown_partitions > 0) {
        vital.push(Collector::Offsets);
    }
    first_problem(snapshot, &vital)
}

/// One poll; or two, if somebody asks about a group whose margin one poll would overstate.
fn look(args: &Args, session: &mut Session) -> Result<Snapshot, Failure> {
    if args.group.is_none() || args.max_age.is_some() {
        return session.poll_once();
    }
    session.cluster.config.model.poll_interval = SECOND_LOOK_AFTER;
    let mut poller = session.cluster.poller()?;
    let first = reached(session.poll(&mut poller))?;
    if !first.groups.iter().any(|group| margin_needs_a_rate(group, &first)) {
        return Ok(first);
    }
    let _progress = Progress::spinner("Measuring how fast retention.bytes is reached");
    reached(session.block_on(async {
        tokio::time::sleep(SECOND_LOOK_AFTER).await;
        poller.poll().await
    }))
}

/// When `retention.bytes` deletes depends on the rate of writing, which one poll cannot give.
fn margin_needs_a_rate(group: &Group, snapshot: &Snapshot) -> bool {
    let lagging = group.topics.iter().filter(|topic| topic.lag_records > Some(0));
    let mut configs = lagging.filter_map(|topic| snapshot.topic(&topic.name)?.config.as_ref());
    group.flow.is_none() && configs.any(|config| config.deletes && config.retention_bytes.is_some())
}

/// Outlasts a cluster that goes away, once it has been seen. Ends when nobody reads any more.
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
    let has_members = |group: &Group| group.membership.as_ref().is_some_and(|own| !own.members.is_empty());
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

/// Trouble with disks is no reason to doubt a lag.
fn without_disks(mut snapshot: Snapshot) -> Snapshot {
    snapshot
        .collectors
        .retain(|health| !matches!(health.collector, Collector::LogDirs | Collector::Reassignments));
    snapshot.disks = Disks::default();
    snapshot
}
