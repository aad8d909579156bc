//! `--max-series`: which groups and topics keep their series with a `partition` label.
//!
//! All clusters share the limit. Groups claim it in order of need, and topics get what is left. A series
//! that comes and goes costs Prometheus more than one that stays and is of little use on a graph, so a
//! group that has its series is hard to unseat, except by one in real trouble.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::Arc;

use super::catalogue::{self, Metric, Source};
use super::kept::KeptSeries;
use super::series::SeriesWriter;
use crate::config::MetricsConfig;
use crate::model::{Group, Name, Snapshot, Status, Timestamp, Topic};

/// How many times later than a group that has its series another must be to take its place.
const HYSTERESIS: f64 = 2.0;

#[derive(Debug, Default)]
pub(super) struct SeriesLimiter {
    /// The groups that kept their series the last time that some had to go, by cluster and name.
    kept_groups: HashMap<(Name, Name), PeakLateness>,
}

impl SeriesLimiter {
    /// One answer for each snapshot, in their order.
    pub(super) fn apply(&mut self, config: MetricsConfig, snapshots: &[Arc<Snapshot>]) -> Vec<KeptSeries> {
        let metrics: Vec<_> = catalogue::metrics(config.detail).filter(|m| m.source.is_limited()).collect();
        let kept_groups = std::mem::take(&mut self.kept_groups);
        let upper_bound: usize =
            snapshots.iter().map(|snapshot| series_upper_bound(&metrics, snapshot)).sum();
        if upper_bound <= config.max_series {
            return snapshots.iter().map(|_| KeptSeries::default()).collect();
        }

        let mut candidates = Vec::new();
        for (cluster, snapshot) in snapshots.iter().enumerate() {
            for (position, group) in snapshot.groups.iter().enumerate() {
                let previous_peak = kept_groups.get(&(snapshot.cluster.clone(), group.name.clone())).copied();
                candidates.push(Candidate {
                    cluster,
                    position,
                    priority: Priority::of(group, snapshot, previous_peak),
                });
            }
        }
        // Stable, so that equals stay in the order of their names.
        candidates.sort_by(|a, b| b.priority.compare(&a.priority));

        let mut budget = SeriesBudget { limit: config.max_series, left: config.max_series };
        let mut selections: Vec<_> = snapshots
            .iter()
            .map(|snapshot| KeptSeries {
                groups: vec![false; snapshot.groups.len()],
                ..KeptSeries::default()
            })
            .collect();
        for Candidate { cluster, position, priority } in candidates {
            let (snapshot, kept) = (&snapshots[cluster], &mut selections[cluster]);
            let group = &snapshot.groups[position];
            if budget.take(count_group(&metrics, group), &mut kept.series_dropped) {
                kept.groups[position] = true;
                self.kept_groups.insert((snapshot.cluster.clone(), group.name.clone()), priority.peak);
            }
        }
        for (snapshot, kept) in snapshots.iter().zip(&mut selections) {
            let take = |topic| budget.take(count_topic(&metrics, topic), &mut kept.series_dropped);
            kept.topics = snapshot.topics.iter().map(take).collect();
        }
        selections
    }
}

/// The series there would be if every figure were known, which is much quicker to count than those there are.
fn series_upper_bound(metrics: &[&Metric], snapshot: &Snapshot) -> usize {
    let read = snapshot.groups.iter().flat_map(|group| &group.topics).map(|topic| topic.partitions.len());
    let read: usize = read.sum();
    let existing: usize = snapshot.topics.iter().map(|topic| topic.partitions.len()).sum();
    metrics.iter().map(|m| if matches!(m.source, Source::Partition(_)) { existing } else { read }).sum()
}

/// How many series with a `partition` label these metrics give the group.
fn count_group(metrics: &[&Metric], group: &Group) -> usize {
    let mut series = SeriesWriter::counting();
    for metric in metrics {
        if let Source::GroupPartition(read) = metric.source {
            let partitions = group.topics.iter().flat_map(|topic| topic.partitions.iter());
            partitions.for_each(|partition| read(group, partition, &mut series));
        }
    }
    series.count
}

/// How many series with a `partition` label these metrics give the topic.
fn count_topic(metrics: &[&Metric], topic: &Topic) -> usize {
    let mut series = SeriesWriter::counting();
    for metric in metrics {
        if let Source::Partition(read) = metric.source {
            topic.partitions.iter().for_each(|partition| read(partition, &mut series));
        }
    }
    series.count
}

struct SeriesBudget {
    limit: usize,
    left: usize,
}

impl SeriesBudget {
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

struct Candidate {
    cluster: usize,
    position: usize,
    priority: Priority,
}

/// How much a group's partition series are wanted. The fields are compared in their order.
struct Priority {
    in_trouble: bool,
    lateness: f64,
    was_kept: bool,
    lag_records: u64,
    /// Not compared: what to remember if it gets them.
    peak: PeakLateness,
}

impl Priority {
    fn of(group: &Group, snapshot: &Snapshot, previous_peak: Option<PeakLateness>) -> Self {
        let now = snapshot.monotonic_time();
        let current = PeakLateness { lateness: lateness(group, snapshot), at: now };
        let peak = previous_peak
            .filter(|previous_peak| previous_peak.decayed(group, now) > current.lateness)
            .unwrap_or(current);
        Self {
            in_trouble: !matches!(group.status, Status::Ok | Status::Unknown | Status::Abandoned),
            lateness: peak.decayed(group, now) * if previous_peak.is_some() { HYSTERESIS } else { 1.0 },
            was_kept: previous_peak.is_some(),
            lag_records: group.lag_records.unwrap_or(0),
            peak,
        }
    }

    fn compare(&self, other: &Self) -> Ordering {
        self.in_trouble
            .cmp(&other.in_trouble)
            .then(self.lateness.total_cmp(&other.lateness))
            .then(self.was_kept.cmp(&other.was_kept))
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
struct PeakLateness {
    lateness: f64,
    at: Timestamp,
}

impl PeakLateness {
    /// It halves with each of the group's trend windows.
    fn decayed(self, group: &Group, now: Timestamp) -> f64 {
        let windows = now.since(self.at).as_secs_f64() / group.policy.trend_window.as_secs_f64().max(1.0);
        self.lateness * (-windows).exp2()
    }
}
