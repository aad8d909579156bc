//! Says why moves cannot keep every volume under the limit, and which limit they can meet.

use std::collections::BTreeSet;

use super::layout::{Layout, Obstacle};
use super::search::search;
use crate::advise::units::{bytes, name, percent};
use crate::model::Placement;

/// A higher limit leaves too little room to be worth offering.
const HIGHEST_PERCENT: u32 = 95;

/// A sentence about the first volume that `stuck` leaves over the limit.
pub(super) fn reason(stuck: &Layout) -> String {
    let mut over = stuck.sources.iter().filter_map(|&volume| Some((volume, stuck.excess(volume)?)));
    let Some((volume, (step, excess))) = over.next() else { return String::new() };
    let moved =
        BTreeSet::from_iter(stuck.moves.iter().map(|done| (done.replica.partition, done.replica.slot)));
    let mut left = stuck.movable().swap_remove(volume);
    left.retain(|replica| !moved.contains(&(replica.partition, replica.slot)));

    // Each replica counts for the obstacle of the volume that came closest to taking it.
    let held_by = |obstacle| {
        let closest = |replica| stuck.targets.iter().filter_map(|&to| stuck.obstacle(replica, to)).max();
        let held = left.iter().filter(|&&replica| closest(replica) == Some(obstacle));
        held.map(|&replica| stuck.frees(replica, step)).sum::<f64>()
    };
    let obstacles = [
        (Obstacle::HasReplica, "the brokers that are under the limit already hold its partitions"),
        (Obstacle::Racks, "moving its replicas would leave their partitions in fewer racks"),
        (Obstacle::NoRoom, "no volume that may take its replicas has room for them"),
    ];
    let weighed = obstacles.map(|(obstacle, why)| (held_by(obstacle), why));
    let why = match weighed.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)) {
        _ if stuck.targets.is_empty() => "no other volume stays under the limit",
        Some((_, why)) if weighed.iter().map(|(held, _)| held).sum::<f64>() >= excess => why,
        _ => "the rest is other files, hidden topics, or partitions that are not fully in sync",
    };
    let placed = &stuck.placement.volumes[volume];
    format!(
        "Broker {} {} would still peak at {}, which is {} too much: {why}.",
        placed.broker,
        name(&placed.dir),
        super::level(stuck.peak_ratio(volume)),
        bytes(excess as u64)
    )
}

/// The lowest whole percentage above `limit` for which some moves are both needed and enough, such as `88%`.
pub(super) fn reachable_limit(placement: &Placement, limit: f64) -> Option<String> {
    let percents = (1..=HIGHEST_PERCENT).map(|percent| f64::from(percent) / 100.0);
    let higher = Vec::from_iter(percents.filter(|ratio| *ratio > limit));
    let attempt = |ratio: f64| search(Layout::new(placement, ratio)).layout;
    let lowest = *higher.get(higher.partition_point(|&ratio| !attempt(ratio).is_enough()))?;
    Layout::new(placement, lowest).sources.first().map(|_| percent(lowest))
}
