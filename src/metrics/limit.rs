//! `--max-series`: which groups and topics keep their series with a `partition` label.
//!
//! All clusters share the limit. Groups claim it in order of need, and topics get what is left. A series
//! that comes and goes costs Prometheus more than one that stays and is of little use on a graph, so a
//! group that has its series is hard to unseat, except by one in real trouble.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::Arc;

use super::catalogue::{self, Metric, Source};
use super::page::{count_group, count_topic};
use crate::config::MetricsConfig;
use crate::model::{Group, Name, Snapshot, Status, Timestamp, Topic};

/// How many times later than a group that has its series another must be to take its place.
const HOLDER_ADVANTAGE: f64 = 2.0;

/// What is left of one snapshot's partition series. By default, all of them.
#[derive(Debug, Default)]
pub(super) struct Kept {
    /// By position in the snapshot. Empty when nothing was shed.
    groups: Vec<bool>,
    topics: Vec<bool>,
    pub(super) series_dropped: usize,
}

impl Kept {
    pub(super) fn groups<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = &'a Group> {
        select(&snapshot.groups, &self.groups)
    }

    pub(super) fn topics<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = &'a Topic> {
        select(&snapshot.topics, &self.topics)
    }
}

fn select<'a, T>(all: &'a [T], kept: &'a [bool]) -> impl Iterator<Item = &'a T> {
    all.iter().enumerate().filter(|(at, _)| kept.get(*at) != Some(&false)).map(|(_, item)| item)
}

#[derive(Debug, Default)]
pub(super) struct Limiter {
    /// The groups that kept their series the last time that some had to go, by cluster and name.
    holders: HashMap<(Name, Name), Peak>,
}

impl Limiter {
    /// One answer for each snapshot, in their order.
    pub(super) fn apply(&mut self, config: MetricsConfig, snapshots: &[Arc<Snapshot>]) -> Vec<Kept> {
        let metrics: Vec<_> = catalogue::metrics(config.detail).filter(|m| m.source.is_limited()).collect();
        let holders = std::mem::take(&mut self.holders);
        let most: usize = snapshots.iter().map(|snapshot| most_series(&metrics, snapshot)).sum();
        if most <= config.max_series {
            return snapshots.iter().map(|_| Kept::default()).collect();
        }

        let mut claims = Vec::new();
        for (cluster, snapshot) in snapshots.iter().enumerate() {
            for (position, group) in snapshot.groups.iter().enumerate() {
                let held = holders.get(&(snapshot.cluster.clone(), group.name.clone())).copied();
                claims.push(Claim { cluster, position, need: Need::of(group, snapshot, held) });
            }
        }
        // Stable, so that equals stay in the order of their names.
        claims.sort_by(|a, b| b.need.compare(&a.need));

        let mut room = Room { limit: config.max_series, left: config.max_series };
        let mut answers: Vec<_> = snapshots
            .iter()
            .map(|snapshot| Kept { groups: vec![false; snapshot.groups.len()], ..Kept::default() })
            .collect();
        for Claim { cluster, position, need } in claims {
            let (snapshot, kept) = (&snapshots[cluster], &mut answers[cluster]);
            let group = &snapshot.groups[position];
            if room.take(count_group(&metrics, group), &mut kept.series_dropped) {
                kept.groups[position] = true;
                self.holders.insert((snapshot.cluster.clone(), group.name.clone()), need.peak);
            }
        }
        for (snapshot, kept) in snapshots.iter().zip(&mut answers) {
            let take = |topic| room.take(count_topic(&metrics, topic), &mut kept.series_dropped);
            kept.topics = snapshot.topics.iter().map(take).collect();
        }
        answers
    }
}

/// The series there would be if every figure were known, which is much quicker to count than those there are.
fn most_series(metrics: &[&Metric], snapshot: &Snapshot) -> usize {
    let read = snapshot.groups.iter().flat_map(|group| &group.topics).map(|topic| topic.partitions.len());
    let read: usize = read.sum();
    let existing: usize = snapshot.topics.iter().map(|topic| topic.partitions.len()).sum();
    metrics.iter().map(|m| if matches!(m.source, Source::Partition(_)) { existing } else { read }).sum()
}

struct Room {
    limit: usize,
    left: usize,
}

impl Room {
    fn take(&mut self, series: usize, dropped: &mut usize) -> bool {
        if let Some(left) = self.left.checked_sub(series) {
            self.left = left;
            return true;
        }
        // A healthier group must not slip in where this one did not fit. But one that is larger than the
        // whole limit can never fit, and should not take everybody else's series with it.
        if series <= self.limit {
            self.left = 0;
        }
        *dropped += series;
        false
    }
}

struct Claim {
    cluster: usize,
    position: usize,
    need: Need,
}

/// How much a group's partition series are wanted. The fields are compared in their order.
struct Need {
    in_trouble: bool,
    lateness: f64,
    holds: bool,
    lag_records: u64,
    /// Not compared: what to remember if it gets them.
    peak: Peak,
}

impl Need {
    fn of(group: &Group, snapshot: &Snapshot, held: Option<Peak>) -> Self {
        let now = snapshot.monotonic_time();
        let present = Peak { lateness: lateness(group, snapshot), at: now };
        let peak = held.filter(|held| held.faded(group, now) > present.lateness).unwrap_or(present);
        Self {
            in_trouble: !matches!(group.status, Status::Ok | Status::Unknown | Status::Abandoned),
            lateness: peak.faded(group, now) * if held.is_some() { HOLDER_ADVANTAGE } else { 1.0 },
            holds: held.is_some(),
            lag_records: group.lag_records.unwrap_or(0),
            peak,
        }
    }

    fn compare(&self, other: &Self) -> Ordering {
        self.in_trouble
            .cmp(&other.in_trouble)
            .then(self.lateness.total_cmp(&other.lateness))
            .then(self.holds.cmp(&other.holds))
            .then(self.lag_records.cmp(&other.lag_records))
    }
}

/// The group's wait as a share of its objective.
fn lateness(group: &Group, snapshot: &Snapshot) -> f64 {
    match group.wait {
        // It is not healthy, but its wait is days long and nobody cares: any group that waits comes first.
        _ if group.status == Status::Abandoned => f64::MIN_POSITIVE,
        // A shorter wait only tells where between two commits the poll happened to fall.
        Some(wait) if wait >= snapshot.poll_interval => {
            wait.as_secs_f64() / group.policy.objective.as_secs_f64().max(1.0)
        }
        _ => 0.0,
    }
}

/// The worst lateness of late, so that a sawtooth is judged by its teeth and not by where it is now.
#[derive(Clone, Copy, Debug)]
struct Peak {
    lateness: f64,
    at: Timestamp,
}

impl Peak {
    /// It halves with each of the group's trend windows.
    fn faded(self, group: &Group, now: Timestamp) -> f64 {
        let windows = now.since(self.at).as_secs_f64() / group.policy.trend_window.as_secs_f64().max(1.0);
        self.lateness * (-windows).exp2()
    }
}
