//! Shows what a change of retention would free and lose.

use std::io;

use serde::Serialize;

use crate::advise::plan::cut::{Cut, DiskGain, GroupLoss, Loss};
use crate::advise::units::{self, count, percent, plural, precise_bytes};
use crate::cli::terminal::{Cell, Screen, Table, Tone};

#[derive(Serialize)]
pub(super) struct View<'a> {
    safe: bool,
    stricter: bool,
    deleted_records: Option<u64>,
    estimated: bool,
    disks: &'a [DiskGain],
    unread_disks: &'a [String],
    groups: Vec<GroupView<'a>>,
    blind_spots: &'a [String],
}

#[derive(Serialize)]
struct GroupView<'a> {
    name: &'a str,
    verdict: &'static str,
    lost_records: Option<u64>,
    estimated: bool,
    unread_records: Option<u64>,
    uncommitted_partitions: u32,
    why_unknown: Option<&'a str>,
    /// A lower bound. Only for a safe group that is close to the time limit.
    seconds_left: Option<f64>,
}

impl<'a> View<'a> {
    pub(super) fn new(cut: &'a Cut) -> Self {
        Self {
            safe: cut.is_safe(),
            stricter: cut.tightens,
            deleted_records: cut.records,
            estimated: cut.estimated,
            disks: &cut.disks,
            unread_disks: &cut.unread_disks,
            groups: cut.groups.iter().map(GroupView::new).collect(),
            blind_spots: &cut.blind_spots,
        }
    }
}

impl<'a> GroupView<'a> {
    fn new(group: &'a GroupLoss) -> Self {
        let (verdict, lost_records, estimated, why_unknown) = match &group.loss {
            Loss::Records { records, estimated } => ("loses", Some(*records), *estimated, None),
            Loss::Unknown(why) => ("unknown", None, false, Some(why.as_str())),
            Loss::Nothing => ("safe", Some(0), false, None),
        };
        Self {
            name: &group.group,
            verdict,
            lost_records,
            estimated,
            unread_records: group.unread_records,
            uncommitted_partitions: group.uncommitted_partitions,
            why_unknown,
            seconds_left: group.time_left.map(|left| left.as_secs_f64()),
        }
    }
}

pub(super) fn draw(screen: &mut Screen, cut: &Cut) -> io::Result<()> {
    screen.blank()?;
    if !cut.tightens {
        return screen.toned(Tone::Heading, "The change would delete nothing that is kept today.");
    }
    let view = View::new(cut);
    let roughly = if cut.estimated { "about" } else { "up to" };
    let records = cut.records.map(|records| format!("{roughly} {}", plural(records, "record")));
    let records = records.as_deref().unwrap_or("an unknown number of records");
    screen.toned(Tone::Heading, format!("Made now, the change would delete {records}."))?;
    draw_disks(screen, view.disks)?;
    screen.blank()?;
    draw_groups(screen, &view.groups)?;
    cut.blind_spots.iter().try_for_each(|why| screen.labelled(Tone::Warning, "unknown:", why))?;
    cut.close_calls().iter().try_for_each(|call| screen.labelled(Tone::Warning, "warning:", call))?;
    if view.safe {
        screen.toned(Tone::Good, "No group would lose unread records now.")
    } else {
        screen.labelled(Tone::Warning, "first:", &cut.advice())
    }
}

fn draw_disks(screen: &mut Screen, disks: &[DiskGain]) -> io::Result<()> {
    if disks.is_empty() {
        return Ok(());
    }
    let size = |bytes: u64| precise_bytes(bytes as f64);
    let mut table = Table::new([">BROKER", "DIRECTORY", ">TOPIC", ">FREES", ">USED", ">AT-BEST"]);
    for disk in disks {
        let frees = disk.freed_bytes_high.map(|high| match disk.freed_bytes_low {
            Some(low) if low == high => size(high),
            Some(low) => format!("{} to {}", size(low), size(high)),
            None => format!("up to {}", size(high)),
        });
        table.row([
            disk.broker.to_string().into(),
            units::name(&disk.dir).into(),
            size(disk.topic_bytes).into(),
            frees.into(),
            disk.used_ratio.map(percent).into(),
            disk.used_ratio_after.map(percent).into(),
        ]);
    }
    screen.blank()?;
    table.draw(screen)?;
    if disks.iter().any(|disk| disk.freed_bytes_low != disk.freed_bytes_high) {
        let why = "Only whole segments go, and one that holds a record to keep stays, hence the range.";
        screen.labelled(Tone::Warning, "note:", why)?;
    }
    Ok(())
}

fn draw_groups(screen: &mut Screen, groups: &[GroupView]) -> io::Result<()> {
    if groups.is_empty() {
        return Ok(());
    }
    let mut table = Table::new(["GROUP", "VERDICT", ">UNREAD", ">WOULD-LOSE", "NOTE"]);
    for group in groups {
        let tone = match group.lost_records {
            Some(0) => Tone::Good,
            Some(_) => Tone::Bad,
            None => Tone::Warning,
        };
        let note = match (group.why_unknown, group.uncommitted_partitions) {
            (Some(why), _) => why.to_owned(),
            (None, 0) => String::new(),
            (None, partitions) => format!("no commit on {}", plural(partitions.into(), "partition")),
        };
        let mark = if group.estimated { "~" } else { "" };
        table.row([
            units::name(group.name).into(),
            Cell::from(group.verdict).toned(tone),
            group.unread_records.map(count).into(),
            group.lost_records.map(|lost| format!("{mark}{}", count(lost))).into(),
            note.into(),
        ]);
    }
    table.draw(screen)?;
    screen.blank()
}

/// The error names the most serious objection.
pub(super) fn check_safe(cut: &Cut) -> Result<(), String> {
    match cut.objections().as_slice() {
        [] => Ok(()),
        [only] => Err(format!("the change is not safe: {only}")),
        [first, rest @ ..] => Err(format!(
            "the change is not safe: {first}, and {}",
            plural(rest.len() as u64, "more objection")
        )),
    }
}
