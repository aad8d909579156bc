//! What `plimsoll lag` prints for people: the tables, and the sentences around them.

use std::io;

use super::args::Args;
use super::source::{Origin, Reading};
use super::tables;
use crate::advise::command::Command;
use crate::advise::finding::Severity;
use crate::advise::paging;
use crate::advise::units::{self, duration, plural};
use crate::cli::terminal::{Screen, Tone};
use crate::inspect::report::{GroupEntry, GroupRow, Health, LagReport};
use crate::model::Status;

/// How many groups' findings are printed below the table of all groups.
const MOST_FINDINGS: usize = 5;
/// A frame about one group keeps these rows for its worst partitions, however many notes there are.
const ROWS_FOR_PARTITIONS: usize = 10;

pub(super) fn draw(screen: &mut Screen, reading: &Reading, args: &Args) -> io::Result<()> {
    let report @ LagReport { health, groups, .. } = &reading.report;
    if groups.is_empty() {
        if !health.outages.is_empty() {
            return Ok(());
        }
        let what = if args.group.is_some() { "The group cannot" } else { "No groups can" };
        return screen.line(format!(
            "{what} be seen. If that is unexpected, check the group filters, and the Describe ACL on groups."
        ));
    }
    if args.paging {
        return tables::paging(screen, report);
    }
    let is_frame = screen.room().is_some();
    let has_trends = args.watch || matches!(reading.origin, Origin::Daemon(_));
    // A frame has room for one long table.
    if !(is_frame && args.partitions && args.group.is_none()) {
        tables::groups(screen, report, has_trends)?;
    }
    let explain = |screen: &mut Screen| match &groups[..] {
        [only] if args.group.is_some() => explain_one(screen, only, reading, has_trends),
        _ if is_frame => Ok(()),
        _ => explain_worst(screen, reading, args),
    };
    // In a frame the partitions come last, and take what room is left.
    if is_frame {
        explain(screen)?;
    }
    if groups.iter().any(|entry| entry.partitions.as_ref().is_some_and(|rows| !rows.is_empty())) {
        screen.blank()?;
        tables::partitions(screen, report, args.group.is_none())?;
    }
    if is_frame { Ok(()) } else { explain(screen) }
}

fn explain_one(
    screen: &mut Screen,
    entry: &GroupEntry,
    reading: &Reading,
    has_trends: bool,
) -> io::Result<()> {
    let (group, mut notes) = (&entry.group, Vec::new());
    if let Some(worst) = &group.worst_partition {
        let owner = worst.owner.as_ref().map(|owner| format!(", owned by {}", units::name(&owner.client_id)));
        notes.push(format!(
            "Worst: partition {} of {}{}.",
            worst.partition,
            worst.topic,
            owner.unwrap_or_default()
        ));
    }
    if let Some(left) = group.catch_up.filter(|left| !left.0.is_zero()) {
        notes.push(format!("At these rates it catches up in {}.", duration(left.0)));
    }
    for topic in entry.topics.iter().flatten() {
        let name = &topic.name;
        if topic.lost_records > 0 {
            let lost = plural(topic.lost_records, "record");
            notes.push(format!("{name}: {lost} deleted unread. Lag counts from the start of the log."));
        }
        if topic.uncommitted_partitions > 0 {
            let partitions = plural(topic.uncommitted_partitions, "partition");
            let backlog = plural(topic.uncommitted_backlog_records, "record");
            notes
                .push(format!("{name}: no commit on {partitions}, holding {backlog}, which lag leaves out."));
        }
    }
    if let Some(if_stopped) = group.paging.outcome() {
        notes.push(paging::outcome_and_reason(if_stopped, &group.paging.reason));
    }
    let lacks_status = !has_trends && group.is(Status::Unknown);
    if lacks_status {
        let watch =
            Command::plimsoll(&reading.origin.access(&group.cluster), "lag --watch").operand(&group.name);
        notes.push(format!("For rates and a status: {watch}"));
    }
    screen.blank()?;
    if !lacks_status || group.severity() > Some(Severity::Info) {
        draw_finding(screen, group, &reading.report.health)?;
    }
    for note in notes {
        if screen.room().is_none_or(|room| room.rows > ROWS_FOR_PARTITIONS) {
            screen.aside(Tone::Plain, &note)?;
        }
    }
    Ok(())
}

fn explain_worst(screen: &mut Screen, reading: &Reading, args: &Args) -> io::Result<()> {
    let groups = reading.report.groups.iter().map(|entry| &entry.group);
    let troubled = Vec::from_iter(groups.filter(|group| group.severity() > Some(Severity::Info)));
    let Some(worst) = troubled.first() else { return Ok(()) };
    screen.blank()?;
    for group in troubled.iter().take(MOST_FINDINGS) {
        draw_finding(screen, group, &reading.report.health)?;
    }
    if let Some(more @ 1..) = troubled.len().checked_sub(MOST_FINDINGS) {
        screen.line(format!("And {} in trouble.", plural(more as u64, "more group")))?;
    }
    if args.group.is_some() {
        return Ok(());
    }
    let lag = Command::plimsoll(&reading.origin.access(&worst.cluster), "lag").operand(&worst.name);
    screen.line(format!("For the partitions of the worst: {lag}"))
}

fn draw_finding(screen: &mut Screen, group: &GroupRow, health: &Health) -> io::Result<()> {
    let Some(finding) = &group.finding else { return Ok(()) };
    screen.advice(finding.severity, &(health.prefix(&group.cluster) + &finding.summary), &finding.action)
}
