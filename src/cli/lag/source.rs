//! Where `lag` gets its readings: from polls of its own, or from a daemon.

use std::thread;
use std::time::{Duration, Instant, SystemTime};

use super::args::Args;
use super::scope;
use crate::advise::finding::order;
use crate::advise::view::{Caveats, OutageView};
use crate::cli::exporter::{Daemon, DaemonOrigin};
use crate::cli::failure::Failure;
use crate::cli::session::{Session, reached};
use crate::cli::terminal::Progress;
use crate::config::Sources;
use crate::inspect::report::{Concern, GroupEntry, Health, LagReport};
use crate::model::{Access, Disks, Group, Snapshot};

pub(super) const SECOND_POLL_AFTER: Duration = Duration::from_secs(2);
/// A daemon is asked as often as it polls, within these bounds. Asking it costs Kafka nothing.
const FASTEST_REFRESH: Duration = Duration::from_secs(1);
const SLOWEST_REFRESH: Duration = Duration::from_secs(5);

pub(super) enum Source {
    Kafka(Box<Session>),
    Daemon(Box<Daemon>),
}

pub(super) struct Reading {
    pub report: LagReport,
    pub origin: Origin,
}

pub(super) enum Origin {
    Poll(Box<Snapshot>),
    Daemon(DaemonOrigin),
}

/// Waits until the next reading is due, and takes it.
pub(super) type Next = Box<dyn FnMut() -> Result<Reading, Failure> + Send>;

impl Origin {
    /// How a suggested `lag` gets to the same figures.
    pub(super) fn access(&self, cluster: &str) -> Access {
        match self {
            Self::Poll(snapshot) => snapshot.access.clone(),
            Self::Daemon(daemon) => daemon.access(cluster),
        }
    }
}

impl Source {
    pub(super) fn open(args: &Args, sources: &Sources) -> Result<Self, Failure> {
        Ok(match args.exporter.open(sources)? {
            Some(daemon) => Self::Daemon(daemon.into()),
            None => Self::Kafka(Session::open(sources)?.into()),
        })
    }

    /// Waits until a reading would be newer than this call. `false` if `deadline` comes first.
    pub(super) fn await_news(&self, deadline: Option<Instant>) -> Result<bool, Failure> {
        let Self::Daemon(daemon) = self else { return Ok(true) };
        let _progress = Progress::spinner("Waiting for the daemon's next poll");
        Ok(daemon.exporter.await_next_poll(deadline)?)
    }

    /// Each reading of Kafka starts afresh, so that nothing from an earlier one can pass a gate, and the topics that
    /// a new release has subscribed to are seen.
    pub(super) fn read(&mut self, args: &Args) -> Result<Reading, Failure> {
        let session = match self {
            Self::Kafka(session) => session,
            Self::Daemon(daemon) => {
                let _progress = Progress::spinner(&format!("Asking {}", daemon.origin.url));
                return ask(args, daemon);
            }
        };
        let settings = session.cluster.config.model.clone();
        let narrowed = args.group.as_ref().map_or(Ok(None), |group| scope::narrow(session, group, true));
        let reading = narrowed.and_then(|similar_name| {
            let mut reading = of_poll(args, measure(args, session)?, None);
            reading.report.similar_name = similar_name;
            Ok(reading)
        });
        session.cluster.config.model = settings;
        reading
    }

    /// The first reading, which must succeed, and the way to further ones.
    pub(super) fn watch(self, args: &Args) -> Result<(Reading, Next), Failure> {
        match self {
            Self::Kafka(session) => watch_kafka(args.clone(), *session),
            Self::Daemon(daemon) => watch_daemon(args.clone(), *daemon),
        }
    }
}

fn watch_daemon(args: Args, daemon: Daemon) -> Result<(Reading, Next), Failure> {
    let first = ask(&args, &daemon)?;
    let intervals = first.report.health.clusters.iter().map(|cluster| cluster.poll_interval.0);
    let interval = intervals.min().unwrap_or_default().clamp(FASTEST_REFRESH, SLOWEST_REFRESH);
    let next = move || {
        thread::sleep(interval);
        ask(&args, &daemon)
    };
    Ok((first, Box::new(next)))
}

fn watch_kafka(args: Args, mut session: Session) -> Result<(Reading, Next), Failure> {
    if let Some(group) = &args.group {
        // The topics are not narrowed, because the group may subscribe to another meanwhile.
        scope::narrow(&mut session, group, false)?;
    }
    let (mut poller, mut started) = (session.cluster.watching_poller()?, Instant::now());
    let snapshot = reached(session.poll(&mut poller))?;
    let (mut last_read, mut down_since) = (snapshot.taken_at, None);
    let first = of_poll(&args, snapshot, None);
    let next = move || {
        let interval = session.cluster.config.model.poll_interval;
        let snapshot = session.block_on(async {
            tokio::time::sleep(interval.saturating_sub(started.elapsed()).max(interval / 10)).await;
            started = Instant::now();
            poller.poll().await
        });
        if snapshot.up {
            (last_read, down_since) = (snapshot.taken_at, None);
        } else {
            down_since.get_or_insert(snapshot.taken_at);
        }
        let outage = OutageView::new(&snapshot, down_since, Some(last_read), SystemTime::now().into());
        Ok(of_poll(&args, snapshot, outage))
    };
    Ok((first, Box::new(next)))
}

fn ask(args: &Args, daemon: &Daemon) -> Result<Reading, Failure> {
    let report = match &args.group {
        Some(name) => daemon.exporter.group(name)?,
        None => daemon.exporter.groups(&daemon.groups, args.partitions)?,
    };
    Ok(Reading { report, origin: Origin::Daemon(daemon.origin.clone()) })
}

/// Polls once. It polls again if one group was asked for, and its retention margin needs the rate of writing.
fn measure(args: &Args, session: &mut Session) -> Result<Snapshot, Failure> {
    if args.group.is_none() || args.limits().any() {
        return reached(session.poll(&mut session.cluster.poller()?));
    }
    session.cluster.config.model.poll_interval = SECOND_POLL_AFTER;
    let mut poller = session.cluster.poller()?;
    let first = reached(session.poll(&mut poller))?;
    if !first.groups.iter().any(|group| Caveats::new(group, &first).margin_is_upper_bound) {
        return Ok(first);
    }
    reached(session.poll_after(
        SECOND_POLL_AFTER,
        &mut poller,
        "Measuring how fast retention.bytes is reached",
    ))
}

fn of_poll(args: &Args, mut snapshot: Snapshot, outage: Option<OutageView>) -> Reading {
    // A failure to read the disks is no blind spot of lag.
    snapshot.collectors.retain(|health| Concern::Groups.includes(health.collector.as_str()));
    snapshot.disks = Disks::default();
    let in_detail = args.by_partition() && !args.output.is_json();
    let groups = shown(args, &snapshot).into_iter().map(|group| GroupEntry::of(group, &snapshot, in_detail));
    let report =
        LagReport { health: Health::of(&snapshot, outage), groups: groups.collect(), similar_name: None };
    Reading { report, origin: Origin::Poll(snapshot.into()) }
}

/// Worst first. A group that was asked for is left out if no broker knows of it.
pub(super) fn shown<'a>(args: &Args, snapshot: &'a Snapshot) -> Vec<&'a Group> {
    let mut groups = order::groups(snapshot);
    groups.retain(|group| args.group.is_none() || !group.missing || group.has_members() == Some(true));
    groups
}
