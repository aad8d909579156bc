//! `plimsoll lag --topic`: one topic, and how far behind each of its readers is.

use std::collections::BTreeMap;
use std::io;

use super::args::Args;
use super::source::{SECOND_POLL_AFTER, Source};
use super::tables::LEGEND;
use crate::advise::command::{Command, quote};
use crate::advise::units::{self, bytes, count, duration, growth, rate};
use crate::cli::exporter::{self, ReportJson};
use crate::cli::failure::Failure;
use crate::cli::session::{Session, exact_filter, reached};
use crate::cli::terminal::{Cell, Screen, Table, Tone};
use crate::inspect::report::{Concern, ReaderRow, TopicEntry, TopicReport, TopicRow};
use crate::model::{Access, BrokerId, Collector};

pub(super) fn run(args: &Args, name: &str, source: Source) -> Result<(), Failure> {
    let (report, daemon, access) = match source {
        Source::Daemon(daemon) => (daemon.exporter.topic(name)?, Some(daemon.origin), Access::default()),
        Source::Kafka(mut session) => {
            (measure(name, &mut session)?, None, session.cluster.config.model.access.clone())
        }
    };
    let TopicReport { health, topics } = &report;
    if !topics.is_empty() || !health.outages.is_empty() {
        let json = || ReportJson::new(health, Concern::Topic, BTreeMap::from([("topics", topics)]));
        args.output.print(json, |screen| {
            daemon.iter().try_for_each(|daemon| daemon.draw_heading(screen, health))?;
            for (place, entry) in topics.iter().enumerate() {
                if place > 0 {
                    screen.blank()?;
                }
                let of_daemon = daemon.as_ref().map(|daemon| daemon.access(&entry.topic.cluster));
                draw_topic(screen, &entry.topic, health.has_several())?;
                draw_readers(screen, entry, daemon.is_some())?;
                if args.partitions {
                    draw_partitions(screen, entry)?;
                }
                explain(screen, entry, of_daemon.as_ref().unwrap_or(&access))?;
            }
            Ok(())
        })?;
        exporter::warn_of_blind_spots(health, Concern::Topic);
    }
    exporter::warn_of_partial_views(health, Concern::Topic);
    check(name, &report).map_err(Failure::Problem)
}

/// The inflow takes two polls. Every group's commits are read, because Kafka cannot list a topic's readers.
fn measure(name: &str, session: &mut Session) -> Result<TopicReport, Failure> {
    let settings = &mut session.cluster.config.model;
    settings.topics =
        exact_filter([name]).ok_or_else(|| Failure::Usage("the topic's name is too long".into()))?;
    settings.poll_interval = SECOND_POLL_AFTER;
    let mut poller = session.cluster.poller()?;
    let mut snapshot = reached(session.poll(&mut poller))?;
    if snapshot.topic(name).is_some() {
        snapshot = reached(session.poll_after(SECOND_POLL_AFTER, &mut poller, "Measuring the inflow"))?;
    }
    Ok(TopicReport::of(name, &snapshot))
}

fn check(name: &str, TopicReport { health, topics }: &TopicReport) -> Result<(), String> {
    health.check_up()?;
    if topics.is_empty() {
        return Err(format!(
            "no topic named {} can be seen; check the name, the filters and the ACLs",
            quote(name)
        ));
    }
    for entry in topics {
        // A daemon also reads the ends of other topics, and a failure there does not matter here.
        let ends = entry.lacks_an_end().then_some(Collector::Offsets);
        let needed = Vec::from_iter([Collector::Groups, Collector::Commits].into_iter().chain(ends));
        let cluster = health.clusters.iter().find(|cluster| cluster.name == entry.topic.cluster);
        if let Some(problem) = cluster.and_then(|cluster| cluster.first_problem(&needed)) {
            return Err(format!("some lag is unknown: {}", problem.message));
        }
    }
    Ok(())
}

fn draw_topic(screen: &mut Screen, topic: &TopicRow, names_cluster: bool) -> io::Result<()> {
    let skipped = usize::from(!names_cluster);
    let headings =
        ["CLUSTER", "TOPIC", ">PARTITIONS", ">SIZE", ">GROWTH", ">IN", ">LAST-WRITE", ">OLDEST", "RETENTION"];
    let mut table = Table::new(headings.into_iter().skip(skipped));
    let cells: [Cell; _] = [
        units::name(&topic.cluster).into(),
        units::name(&topic.name).into(),
        count(topic.partitions).into(),
        topic.size_bytes.map(bytes).into(),
        topic.growth_bytes_per_second.map(growth).into(),
        topic.inflow_records_per_second.map(rate).into(),
        topic.last_write_age.map(|age| format!("{} ago", duration(age.0))).into(),
        topic.oldest_record_age.map(|age| duration(age.0)).into(),
        retention(topic).into(),
    ];
    table.row(cells.into_iter().skip(skipped));
    table.draw(screen)
}

fn retention(topic: &TopicRow) -> Option<String> {
    let limits = [
        topic.retention.map(|time| duration(time.0)),
        topic.partition_retention_bytes.map(|size| format!("{} a partition", bytes(size))),
        topic.cleanup_policy.as_ref()?.contains("compact").then(|| "compacted".into()),
    ];
    let limits = Vec::from_iter(limits.into_iter().flatten());
    Some(if limits.is_empty() { "unlimited".into() } else { limits.join(", ") })
}

/// A status takes a trend window, so only a daemon knows it.
fn draw_readers(screen: &mut Screen, entry: &TopicEntry, has_status: bool) -> io::Result<()> {
    let (readers, lacks_an_end) = (&entry.groups, entry.lacks_an_end());
    screen.blank()?;
    if readers.is_empty() {
        return screen.line("No group is seen to read it.");
    }
    let columns = if has_status { 5 } else { 4 };
    let mut table = Table::new(["GROUP", ">MEMBERS", ">LAG", ">WAIT", "STATUS"].into_iter().take(columns));
    let is_partial = |reader: &ReaderRow| lacks_an_end || reader.topic.uncommitted_backlog_records > 0;
    for reader in readers {
        let at_least = if is_partial(reader) { ">=" } else { "" };
        let wait = reader.wait.map(|wait| duration(wait.0));
        let cells: [Cell; _] = [
            units::name(&reader.group).into(),
            reader.members.map(|members| members.to_string()).into(),
            reader.topic.lag_records.map(|lag| format!("{at_least}{}", count(lag))).into(),
            if reader.topic.left { "has left".into() } else { wait.into() },
            reader.status.as_str().into(),
        ];
        table.row(cells.into_iter().take(columns));
    }
    table.draw(screen)?;
    let is_marked = readers.iter().any(|reader| is_partial(reader) && reader.topic.lag_records.is_some());
    if is_marked { screen.toned(Tone::Faint, LEGEND) } else { Ok(()) }
}

fn draw_partitions(screen: &mut Screen, entry: &TopicEntry) -> io::Result<()> {
    let brokers = |ids: &[BrokerId]| Vec::from_iter(ids.iter().map(ToString::to_string)).join(",");
    let mut table = Table::new([">PARTITION", ">LEADER", "REPLICAS", "IN-SYNC", ">START", ">END", ">SIZE"]);
    for log in &entry.partitions {
        table.row([
            log.partition.to_string().into(),
            log.leader.map(|id| id.to_string()).into(),
            brokers(&log.replicas).into(),
            brokers(&log.in_sync_replicas).into(),
            log.start_offset.map(|offset| offset.to_string()).into(),
            log.end_offset.map(|offset| offset.to_string()).into(),
            log.size_bytes.map(bytes).into(),
        ]);
    }
    screen.blank()?;
    table.draw(screen)
}

fn explain(screen: &mut Screen, entry: &TopicEntry, access: &Access) -> io::Result<()> {
    let furthest_behind = entry.groups.first().filter(|reader| reader.topic.lag_records > Some(0));
    if !entry.findings.is_empty() || furthest_behind.is_some() {
        screen.blank()?;
    }
    for finding in &entry.findings {
        screen.advice(finding.severity, &finding.summary, &finding.action)?;
    }
    let Some(reader) = furthest_behind else { return Ok(()) };
    let lag = Command::plimsoll(access, "lag").operand(&reader.group);
    screen.line(format!("For the partitions of the worst: {lag}"))
}
