//! Shows what a change of retention would free and lose.

use std::io;

use serde::Serialize;

use crate::advise::command::Command;
use crate::advise::plan::cut::{Change, Cut, DiskGain, GroupLoss, Loss};
use crate::advise::units::{self, count, percent, plural, precise_bytes};
use crate::cli::plan::report::draw_command;
use crate::cli::terminal::{Cell, Screen, Table, Tone};
use crate::model::Access;

/// Shorter segments would make for thousands of files.
const SHORTEST_SEGMENT_MS: i64 = 60_000;
/// The least that Kafka 4 allows.
const SMALLEST_SEGMENT_BYTES: i64 = 1 << 20;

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

/// `roll` is the command that makes the topic's segments roll sooner.
pub(super) fn draw(screen: &mut Screen, cut: &Cut, roll: &Command) -> io::Result<()> {
    if !cut.tightens {
        return screen.toned(Tone::Heading, "The change would delete nothing that is kept today.");
    }
    let view = View::new(cut);
    screen.toned(Tone::Heading, answer(cut))?;
    if view.safe {
        screen.toned(Tone::Good, "No group would lose unread records now.")?;
    } else {
        screen.labelled(Tone::Warning, "not safe; first:", &cut.advice())?;
    }
    draw_disks(screen, view.disks)?;
    screen.blank()?;
    draw_groups(screen, &view.groups)?;
    cut.blind_spots.iter().try_for_each(|why| screen.labelled(Tone::Warning, "unknown:", why))?;
    cut.close_calls().iter().try_for_each(|call| screen.labelled(Tone::Warning, "warning:", call))?;
    if cut.held_by_open_segment > 0 {
        let purpose = format!(
            "A segment goes only when all of it is past the limit, and {} only one. To roll sooner",
            if cut.held_by_open_segment == 1 {
                "1 partition has".into()
            } else {
                format!("{} partitions have", count(cut.held_by_open_segment as u64))
            }
        );
        draw_command(screen, &purpose, roll)?;
    }
    Ok(())
}

fn answer(cut: &Cut) -> String {
    let roughly = if cut.estimated { "about" } else { "up to" };
    let records = cut.records.map(|records| format!("{roughly} {}", plural(records, "record")));
    let records = records.as_deref().unwrap_or("an unknown number of records");
    match cut.freed_bytes() {
        (_, Some(0)) if cut.held_by_open_segment > 0 => format!(
            "Made now, the change would free 0 B: what is past the limit ({records}) shares one open segment with \
             newer records."
        ),
        (low, high) => {
            let freed = freed(low, high).unwrap_or("an unknown amount of space".into());
            format!("Made now, the change would delete {records}, and free {freed}.")
        }
    }
}

fn freed(low: Option<u64>, high: Option<u64>) -> Option<String> {
    let size = |bytes: u64| precise_bytes(bytes as f64);
    high.map(|high| match low {
        Some(low) if low == high => size(high),
        Some(low) => format!("{} to {}", size(low), size(high)),
        None => format!("up to {}", size(high)),
    })
}

/// Segments of a quarter of the new limit keep a quarter more than it asks.
pub(super) fn roll_sooner(access: &Access, topic: &str, change: &Change) -> Command {
    let (key, value) = match (change.retention_ms, change.retention_bytes) {
        (Some(millis), _) => ("segment.ms", (millis / 4).max(SHORTEST_SEGMENT_MS)),
        (None, bytes) => ("segment.bytes", (bytes.unwrap_or(0) / 4).max(SMALLEST_SEGMENT_BYTES)),
    };
    Command::set_topic_config(access, topic, key, value)
}

fn draw_disks(screen: &mut Screen, disks: &[DiskGain]) -> io::Result<()> {
    if disks.is_empty() {
        return Ok(());
    }
    let mut table = Table::new([">BROKER", "DIRECTORY", ">TOPIC", ">FREES", ">USED", ">AT-BEST"]);
    for disk in disks {
        table.row([
            disk.broker.to_string().into(),
            units::name(&disk.dir).into(),
            precise_bytes(disk.topic_bytes as f64).into(),
            freed(disk.freed_bytes_low, disk.freed_bytes_high).into(),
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
