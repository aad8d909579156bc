//! What `plimsoll lag` prints for people.

use std::io;
use std::time::{Duration, SystemTime};

use super::args::Args;
use super::json::partitions;
use crate::advise::command::Command;
use crate::advise::finding::{Severity, group_finding, group_severity};
use crate::advise::paging;
use crate::advise::units::{self, count, duration, plural, rate};
use crate::cli::terminal::{Cell, Screen, Table, Tone};
use crate::model::{Age, Group, Snapshot, Status};

/// How many groups' findings are printed below the table of all groups.
const MOST_FINDINGS: usize = 5;

pub(super) fn draw(
    screen: &mut Screen,
    snapshot: &Snapshot,
    groups: &[&Group],
    args: &Args,
) -> io::Result<()> {
    if args.watch {
        screen.next_frame()?;
        let now = humantime::format_rfc3339_seconds(SystemTime::now());
        screen.toned(
            Tone::Faint,
            format!("{} at {now}, every {}", snapshot.cluster, duration(snapshot.poll_interval)),
        )?;
    }
    if groups.is_empty() {
        let what = if args.group.is_some() { "The group cannot" } else { "No groups can" };
        return screen.line(format!("{what} be seen. If that is unexpected, run plimsoll doctor."));
    }
    if args.paging {
        return paging_table(groups).draw(screen);
    }
    let by_partition = args.group.is_some() || args.partitions;
    // A terminal has no room for every group, and the worst must not scroll out of sight.
    let room =
        Screen::rows().filter(|_| args.watch && !by_partition).map(|rows| rows.saturating_sub(5).max(1));
    let (fitting, cut) = groups.split_at(room.unwrap_or(usize::MAX).min(groups.len()));
    group_table(snapshot, fitting, args).draw(screen)?;
    if !cut.is_empty() {
        screen.toned(Tone::Faint, format!("and {}", plural(cut.len() as u64, "more group")))?;
    }
    if by_partition && groups.iter().any(|group| !group.topics.is_empty()) {
        screen.blank()?;
        partition_table(snapshot, groups, args).draw(screen)?;
    }
    match groups {
        [group] if args.group.is_some() => explain_one(screen, snapshot, group, args),
        _ if room.is_some() => Ok(()),
        _ => explain_worst(screen, snapshot, groups),
    }
}

fn group_table(snapshot: &Snapshot, groups: &[&Group], args: &Args) -> Table {
    let always = ["GROUP", "STATE", ">MEMBERS", ">LAG", ">AGE", ">MARGIN"];
    let trends = [">IN", ">OUT", "STATUS"].into_iter().filter(|_| args.watch);
    let mut table = Table::new(always.into_iter().chain(trends));
    for group in groups {
        let tone = group_severity(group).map_or(Tone::Plain, Tone::from);
        let membership = group.membership.as_ref();
        // A group's totals cover only the partitions whose lag is known.
        let at_least = if group.unknown_partitions > 0 { ">=" } else { "" };
        let at_most = if margin_needs_a_rate(group, snapshot) { "<=" } else { "" };
        let mut cells: Vec<Cell> = vec![
            units::name(&group.name).into(),
            membership.map(|membership| membership.state.as_str()).into(),
            membership.map(|membership| membership.members.len().to_string()).into(),
            group.lag_records.map(|lag| format!("{at_least}{}", count(lag))).into(),
            group.age.map(|age| Cell::from(format!("{at_least}{}", format_age(age))).toned(tone)).into(),
            group.retention_margin.map(|margin| format!("{at_most}{}", duration(margin))).into(),
        ];
        if args.watch {
            cells.push(group.flow.map(|flow| rate(flow.inflow)).into());
            cells.push(group.flow.map(|flow| rate(flow.consumption)).into());
            cells.push(Cell::from(group.status.as_str()).toned(tone));
        }
        table.row(cells);
    }
    table
}

/// How soon `retention.bytes` deletes a record depends on the rate of writing, which one poll cannot give.
pub(super) fn margin_needs_a_rate(group: &Group, snapshot: &Snapshot) -> bool {
    let lagging = group.topics.iter().filter(|topic| topic.lag_records > Some(0));
    let mut configs = lagging.filter_map(|topic| snapshot.topic(&topic.name)?.config.as_ref());
    group.flow.is_none() && configs.any(|config| config.deletes && config.retention_bytes.is_some())
}

/// Groups that page come first.
fn paging_table(groups: &[&Group]) -> Table {
    let mut groups = groups.to_vec();
    groups.sort_by_key(|group| (group.paging.role.if_stopped() as u8, &group.name));
    let mut table = Table::new(["GROUP", "IF IT STOPS", "WHY"]);
    for group in groups {
        let outcome = paging::outcome(group.paging.role.if_stopped());
        table.row([units::name(&group.name).into(), outcome.into(), Cell::from(paging::reason(group))]);
    }
    table
}

/// An age starts with `~` if its uncertainty is over 5%, which is enough to change the rounded value.
fn format_age(Age { estimate, uncertainty }: Age) -> String {
    format!("{}{}", if uncertainty > estimate / 20 { "~" } else { "" }, duration(estimate))
}

/// Offsets have no separators, so that they can be pasted into Kafka's tools.
fn partition_table(snapshot: &Snapshot, groups: &[&Group], args: &Args) -> Table {
    let headings =
        ["GROUP", "TOPIC", ">PARTITION", ">COMMITTED", ">END", ">LAG", ">AGE", "CLIENT", "HOST", "MEMBER"];
    let skipped = usize::from(args.group.is_some());
    let mut table = Table::new(headings.into_iter().skip(skipped));
    for group in groups {
        for row in partitions(group, snapshot) {
            let age = row.lag_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            let tone = if age > Some(group.policy.objective) { Tone::Warning } else { Tone::Plain };
            let owner = row.owner.as_ref();
            let cells: [Cell; 10] = [
                units::name(&group.name).into(),
                row.topic.into(),
                row.partition.to_string().into(),
                row.committed_offset.map(|offset| offset.to_string()).into(),
                row.end_offset.map(|offset| offset.to_string()).into(),
                row.lag_records.map(count).into(),
                age.map(|age| Cell::from(duration(age)).toned(tone)).into(),
                owner.map(|owner| units::name(owner.client_id)).into(),
                owner.map(|owner| units::name(owner.client_host.trim_start_matches('/'))).into(),
                owner.map(|owner| units::name(owner.member_id)).into(),
            ];
            table.row(cells.into_iter().skip(skipped));
        }
    }
    table
}

fn explain_one(screen: &mut Screen, snapshot: &Snapshot, group: &Group, args: &Args) -> io::Result<()> {
    let mut notes = Vec::new();
    if let Some(worst) = &group.worst {
        let owner =
            group.member(worst.owner).map(|member| format!(", owned by {}", units::name(&member.client_id)));
        notes.push(format!(
            "Worst: partition {} of {}{}.",
            worst.partition,
            worst.topic,
            owner.unwrap_or_default()
        ));
    }
    for topic in &group.topics {
        let name = &topic.name;
        if topic.lost_records > 0 {
            let lost = plural(topic.lost_records, "record");
            notes.push(format!("{name}: {lost} deleted unread. Lag counts from the start of the log."));
        }
        if topic.uncommitted_partitions > 0 {
            let partitions = plural(topic.uncommitted_partitions.into(), "partition");
            let backlog = plural(topic.uncommitted_backlog_records, "record");
            notes
                .push(format!("{name}: no commit on {partitions}, holding {backlog}, which lag leaves out."));
        }
    }
    notes.push(paging::sentence(group));
    let lacks_status = !args.watch && group.status == Status::Unknown;
    if lacks_status {
        let watch = Command::plimsoll(&snapshot.access, "lag --watch").operand(&group.name);
        notes.push(format!("For rates and a status: {watch}"));
    }
    let finding =
        group_finding(group, snapshot).filter(|finding| !lacks_status || finding.severity > Severity::Info);
    screen.blank()?;
    finding.iter().try_for_each(|finding| screen.finding(finding))?;
    notes.iter().try_for_each(|note| screen.line(note))
}

fn explain_worst(screen: &mut Screen, snapshot: &Snapshot, groups: &[&Group]) -> io::Result<()> {
    let troubled = Vec::from_iter(groups.iter().filter(|group| group_severity(group) > Some(Severity::Info)));
    let Some(worst) = troubled.first() else { return Ok(()) };
    screen.blank()?;
    for finding in troubled.iter().take(MOST_FINDINGS).filter_map(|group| group_finding(group, snapshot)) {
        screen.finding(&finding)?;
    }
    if let Some(more @ 1..) = troubled.len().checked_sub(MOST_FINDINGS) {
        screen.line(format!("And {} in trouble.", plural(more as u64, "more group")))?;
    }
    let lag = Command::plimsoll(&snapshot.access, "lag").operand(&worst.name);
    screen.line(format!("For the partitions of the worst: {lag}"))
}
