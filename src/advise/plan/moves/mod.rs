//! Which replicas to move so that no volume's forecast passes a limit. Nothing here moves one.
//!
//! `layout` has the rules for a move, `search` finds the fewest, `copying` says how long they take, and `shortfall`
//! explains why none are enough.

mod copying;
mod layout;
mod search;
mod shortfall;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use self::copying::Copying;
use self::layout::Layout;
use self::search::{Outcome, search};
use crate::advise::settling::times_the_volume;
use crate::advise::units::{bytes, count, duration, figure, percent, plural, seconds};
use crate::model::{BrokerId, Name, Placement};

/// What Kafka's tool takes in place of a log directory, to leave the choice to the broker.
const ANY_DIR: &str = "any";

#[derive(Clone, Copy, Debug)]
pub struct Goal {
    /// The share of each volume that may be used.
    pub limit: f64,
    /// How far the placement's forecasts reach.
    pub horizon: Duration,
    /// In bytes a second, for each broker.
    pub throttle: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    /// If this is false, there are no moves.
    pub enough: bool,
    /// No plan has fewer moves. `None` if it is certain that no plan is enough.
    pub moves_at_least: Option<usize>,
    pub moves: Vec<Move>,
    pub volumes: Vec<VolumeChange>,
    pub copy_bytes: u64,
    /// `None` if the copying would never end.
    pub copy_seconds: Option<f64>,
    /// Of the first volume to fill, if nothing is moved.
    pub full_in_seconds: Option<f64>,
    /// Set if the throttle is too low for the copying to end before that.
    pub needed_throttle_bytes_per_second: Option<u64>,
    pub summary: String,
    pub notes: Vec<String>,
    /// A higher limit for which there is a plan, if there is none for the one that was asked for.
    #[serde(skip)]
    pub reachable_limit: Option<String>,
    #[serde(skip)]
    pub file: ReassignmentFile,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Move {
    pub topic: Name,
    pub partition: i32,
    pub bytes: u64,
    pub from_broker: BrokerId,
    pub from_dir: String,
    pub to_broker: BrokerId,
    pub to_dir: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct VolumeChange {
    pub broker: BrokerId,
    pub dir: String,
    pub rack: Option<String>,
    pub used_ratio: f64,
    pub peak_ratio: f64,
    pub peak_ratio_after: f64,
    pub full_in_seconds: Option<f64>,
}

/// The input of `kafka-reassign-partitions.sh`.
#[derive(Clone, Debug, Serialize)]
pub struct ReassignmentFile {
    version: u32,
    pub partitions: Vec<Assignment>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Assignment {
    pub topic: Name,
    pub partition: i32,
    pub replicas: Vec<BrokerId>,
    pub log_dirs: Vec<String>,
}

impl ReassignmentFile {
    /// If so, Kafka also copies between directories, which has a throttle of its own.
    pub fn names_dirs(&self) -> bool {
        self.partitions.iter().flat_map(|partition| &partition.log_dirs).any(|dir| dir != ANY_DIR)
    }
}

pub fn plan(placement: &Placement, goal: Goal) -> Plan {
    let before = Layout::new(placement, goal.limit);
    let Outcome { layout: attempt, at_least } = search(before.clone());
    let enough = attempt.is_enough();
    let after = if enough { &attempt } else { &before };

    let moves = moves(after);
    let copying = Copying::of(after);
    let copy_time = copying.time(goal.throttle);
    let full_in = before.sources.iter().filter_map(|&volume| placement.volumes[volume].full_in).min();
    let is_late = !moves.is_empty() && copy_time.is_none_or(|time| full_in.is_some_and(|left| time >= left));
    let mut plan = Plan {
        enough,
        moves_at_least: at_least,
        copy_bytes: moves.iter().fold(0, |sum, done| sum.saturating_add(done.bytes)),
        moves,
        volumes: volumes(&before, after),
        copy_seconds: seconds(copy_time),
        full_in_seconds: seconds(full_in),
        // Half the time, because both the forecast and the speed are estimates.
        needed_throttle_bytes_per_second: is_late
            .then(|| copying.throttle_for(full_in.unwrap_or(goal.horizon) / 2)),
        summary: String::new(),
        notes: Vec::new(),
        reachable_limit: (!enough).then(|| shortfall::reachable_limit(placement, goal.limit)).flatten(),
        file: file(after),
    };

    let aim = format!("under {}% for the next {}", figure(goal.limit * 100.0), duration(goal.horizon));
    plan.summary = if !enough {
        let verdict = if at_least.is_none() { "No plan is enough" } else { "No plan was found" };
        format!("{verdict} to keep every volume {aim}. {}", shortfall::reason(&attempt))
    } else if plan.moves.is_empty() {
        format!("No move is needed: every volume that was read stays {aim}.")
    } else {
        format!(
            "Move {} ({}) to keep every volume {aim}. At {}/s the copying {}, and {}.",
            plural(plan.moves.len() as u64, "replica"),
            bytes(plan.copy_bytes),
            bytes(goal.throttle),
            copy_time.map_or("never ends".into(), |time| format!("takes about {}", duration(time))),
            full_in.map_or("no volume is forecast to fill".into(), |left| {
                format!("the first volume is full in {}", duration(left))
            })
        )
    };
    plan.notes = notes(&plan, placement);
    plan
}

/// A forecast can be many times the volume, which a percentage would not make clear.
pub fn level(ratio: f64) -> String {
    if ratio < 2.0 { percent(ratio) } else { times_the_volume(ratio) }
}

/// The largest first.
fn moves(layout: &Layout) -> Vec<Move> {
    let Placement { volumes, partitions, .. } = layout.placement;
    let mut moves = Vec::from_iter(layout.moves.iter().map(|done| {
        let (partition, from, to) =
            (&partitions[done.replica.partition], &volumes[done.replica.volume], &volumes[done.to]);
        Move {
            topic: partition.topic.clone(),
            partition: partition.partition,
            bytes: partition.largest_bytes(),
            from_broker: from.broker,
            from_dir: from.dir.clone(),
            to_broker: to.broker,
            to_dir: to.dir.clone(),
        }
    }));
    moves.sort_by_key(|done| std::cmp::Reverse(done.bytes));
    moves
}

/// The highest peak first.
fn volumes(before: &Layout, after: &Layout) -> Vec<VolumeChange> {
    let placement = before.placement;
    let mut volumes =
        Vec::from_iter(placement.volumes.iter().enumerate().map(|(index, volume)| VolumeChange {
            broker: volume.broker,
            dir: volume.dir.clone(),
            rack: placement.racks.get(&volume.broker).cloned(),
            used_ratio: volume.used_bytes[0] / volume.capacity_bytes as f64,
            peak_ratio: before.peak_ratio(index),
            peak_ratio_after: after.peak_ratio(index),
            full_in_seconds: seconds(volume.full_in),
        }));
    volumes.sort_by(|a, b| b.peak_ratio.total_cmp(&a.peak_ratio));
    volumes
}

/// A new replica takes the old one's place in the list, so the partition's other preferences for a leader stay.
fn file(layout: &Layout) -> ReassignmentFile {
    let mut assignments = BTreeMap::new();
    for done in &layout.moves {
        let index = done.replica.partition;
        let (partition, to) = (&layout.placement.partitions[index], &layout.placement.volumes[done.to]);
        let assignment = assignments.entry(index).or_insert_with(|| Assignment {
            topic: partition.topic.clone(),
            partition: partition.partition,
            replicas: layout.assignment(index).to_vec(),
            log_dirs: vec![ANY_DIR.into(); partition.replicas.len()],
        });
        if !to.is_only_dir {
            assignment.log_dirs[done.replica.slot].clone_from(&to.dir);
        }
    }
    ReassignmentFile { version: 1, partitions: assignments.into_values().collect() }
}

fn notes(plan: &Plan, placement: &Placement) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(fewest) = plan.moves_at_least.filter(|fewest| *fewest < plan.moves.len()) {
        notes.push(format!("A shorter plan may exist, but none with under {} moves.", count(fewest as u64)));
    }
    let unknown = placement.partitions.iter().filter(|partition| partition.growth_bytes.is_none()).count();
    if unknown > 0 {
        notes.push(format!(
            "There is no forecast for {}, whose growth is therefore left out. A forecast needs DescribeConfigs on \
             the topic, and retention that follows its settings.",
            plural(unknown as u64, "partition")
        ));
    }
    if !plan.moves.is_empty() {
        notes.push("A replica's space is freed about a minute after its copy ends, and not before.".into());
    }
    if plan.file.names_dirs() && plan.moves.iter().any(|done| done.from_broker != done.to_broker) {
        notes.push(
            "A broker with several directories may start a new replica in another one, and then move it."
                .into(),
        );
    }
    notes
}
