//! The tables of `plimsoll lag`. In a frame, each shows the worst rows that fit, and counts the others.

use std::cmp::Reverse;
use std::io;

use crate::advise::paging;
use crate::advise::units::{self, count, duration, plural, rate};
use crate::cli::terminal::{Cell, Screen, Table, Tone};
use crate::inspect::report::{GroupRow, LagReport};

pub(super) const LEGEND: &str = ">= leaves out partitions that have no commit, or whose lag is unknown.";

pub(super) fn groups(screen: &mut Screen, report: &LagReport, has_trends: bool) -> io::Result<()> {
    let skipped = usize::from(!report.health.has_several());
    let always = ["CLUSTER", "GROUP", "STATE", ">MEMBERS", ">LAG", ">AGE", ">MARGIN"];
    let trends = [">IN", ">OUT", "STATUS"].into_iter().filter(|_| has_trends);
    let mut table = Table::new(always.into_iter().skip(skipped).chain(trends));
    let is_partial = |group: &GroupRow| group.unknown_partitions > 0 || group.caveats.lag.is_some();
    let is_marked = |group: &GroupRow| is_partial(group) && group.lag_records.is_some();
    let may_need_legend = report.groups.iter().any(|entry| is_marked(&entry.group));
    let (shown, cut) = split_to_fit(&report.groups, screen, may_need_legend.into());
    for group in shown.iter().map(|entry| &entry.group) {
        let tone = group.severity().map_or(Tone::Plain, Tone::from);
        let at_least = if is_partial(group) { ">=" } else { "" };
        let at_most = if group.caveats.margin_is_upper_bound { "<=" } else { "" };
        let always: [Cell; _] = [
            units::name(&group.cluster).into(),
            units::name(&group.name).into(),
            group.state.as_deref().into(),
            group.members.map(|members| members.to_string()).into(),
            group.lag_records.map(|lag| format!("{at_least}{}", count(lag))).into(),
            age(group).map(|age| Cell::from(format!("{at_least}{age}")).toned(tone)).into(),
            group.retention_margin.map(|margin| format!("{at_most}{}", duration(margin.0))).into(),
        ];
        let trends = [
            group.inflow_records_per_second.map(rate).into(),
            group.consumption_records_per_second.map(rate).into(),
            Cell::from(group.status.as_str()).toned(tone),
        ];
        table.row(always.into_iter().skip(skipped).chain(trends.into_iter().filter(|_| has_trends)));
    }
    table.fitted(screen, &["STATE", "MARGIN", "MEMBERS", "IN", "OUT"]).draw(screen)?;
    say_what_is_cut(screen, cut, "more group")?;
    if shown.iter().any(|entry| is_marked(&entry.group)) { screen.aside(Tone::Faint, LEGEND) } else { Ok(()) }
}

/// An age starts with `~` if its uncertainty is over 5%, which is enough to change the rounded value.
fn age(group: &GroupRow) -> Option<String> {
    let (estimate, uncertainty) = (group.age?.0, group.age_uncertainty.unwrap_or_default().0);
    Some(format!("{}{}", if uncertainty > estimate / 20 { "~" } else { "" }, duration(estimate)))
}

/// Groups that page come first.
pub(super) fn paging(screen: &mut Screen, report: &LagReport) -> io::Result<()> {
    let mut groups = Vec::from_iter(report.groups.iter().map(|entry| &entry.group));
    groups.sort_by_key(|group| {
        (group.paging.outcome().map(|outcome| outcome as u8), &group.cluster, &group.name)
    });
    let skipped = usize::from(!report.health.has_several());
    let mut table = Table::new(["CLUSTER", "GROUP", "IF IT STOPS", "WHY"].into_iter().skip(skipped));
    let (shown, cut) = split_to_fit(&groups, screen, 0);
    for group in shown {
        let cells: [Cell; _] = [
            units::name(&group.cluster).into(),
            units::name(&group.name).into(),
            group.paging.outcome().map(paging::outcome).into(),
            group.paging.reason.as_str().into(),
        ];
        table.row(cells.into_iter().skip(skipped));
    }
    table.fitted(screen, &[]).draw(screen)?;
    say_what_is_cut(screen, cut, "more group")
}

/// Offsets have no separators, so that they can be pasted into Kafka's tools.
pub(super) fn partitions(screen: &mut Screen, report: &LagReport, names_groups: bool) -> io::Result<()> {
    let of_groups = report.groups.iter().map(|entry| (&entry.group, entry.partitions.iter().flatten()));
    let mut rows = Vec::from_iter(of_groups.flat_map(|(group, rows)| rows.map(move |row| (group, row))));
    if screen.room().is_some() {
        rows.sort_by_key(|(_, row)| Reverse((row.age, row.lag_records)));
    }
    let is_shown = |place: &usize| [report.health.has_several(), names_groups].get(*place) != Some(&false);
    let headings = [
        "CLUSTER",
        "GROUP",
        "TOPIC",
        ">PARTITION",
        ">COMMITTED",
        ">END",
        ">LAG",
        ">AGE",
        "CLIENT",
        "HOST",
        "MEMBER",
    ];
    let mut table = Table::new((0..headings.len()).filter(is_shown).map(|place| headings[place]));
    let (shown, cut) = split_to_fit(&rows, screen, 0);
    for (group, row) in shown {
        let tone = if row.age > Some(group.objective) { Tone::Warning } else { Tone::Plain };
        let owner = row.owner.as_ref();
        let cells: [Cell; _] = [
            units::name(&group.cluster).into(),
            units::name(&group.name).into(),
            row.topic.as_str().into(),
            row.partition.to_string().into(),
            row.committed_offset.map(|offset| offset.to_string()).into(),
            row.end_offset.map(|offset| offset.to_string()).into(),
            row.lag_records.map(count).into(),
            row.age.map(|age| Cell::from(duration(age.0)).toned(tone)).into(),
            owner.map(|owner| units::name(&owner.client_id)).into(),
            owner.map(|owner| units::name(owner.client_host.trim_start_matches('/'))).into(),
            owner.map(|owner| units::name(&owner.member_id)).into(),
        ];
        table.row(cells.into_iter().enumerate().filter(|(place, _)| is_shown(place)).map(|(_, cell)| cell));
    }
    table.fitted(screen, &["MEMBER", "HOST", "END", "COMMITTED", "CLIENT"]).draw(screen)?;
    say_what_is_cut(screen, cut, "more partition")
}

/// The rows that fit between the headings and `lines_below`, and how many do not.
fn split_to_fit<'a, T>(rows: &'a [T], screen: &Screen, lines_below: usize) -> (&'a [T], usize) {
    let room = screen.room().map_or(usize::MAX, |room| room.rows.saturating_sub(1 + lines_below));
    // The line that counts the others takes the place of a row.
    let shown = if rows.len() <= room { rows.len() } else { room.saturating_sub(1).max(1) };
    (&rows[..shown], rows.len() - shown)
}

fn say_what_is_cut(screen: &mut Screen, cut: usize, noun: &str) -> io::Result<()> {
    if cut == 0 { Ok(()) } else { screen.toned(Tone::Faint, format!("and {}", plural(cut as u64, noun))) }
}
