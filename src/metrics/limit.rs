//! `--max-series`: decides which groups and topics keep their series with a `partition` label.
//!
//! All clusters share the limit. Groups are served first, in order of [`Priority`], and topics get what is
//! left. A series that comes and goes costs Prometheus more than one that stays, and is of little use on a
//! graph. So a group that had its series at the last poll tends to keep them, unless another group is in
//! trouble.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::Arc;

use super::catalogue::{self, Metric, Source};
use super::series::SeriesWriter;
use crate::config::MetricsConfig;
use crate::model::{Group, Name, Snapshot, Status, Timestamp, Topic};

/// A group displaces one that had its series at the last poll only if it is this many times as late.
const HYSTERESIS: f64 = 2.0;

/// The groups and topics of one snapshot that keep those series. The default keeps them all.
#[derive(Debug, Default)]
pub(super) struct KeptSeries {
    /// One flag for each group of the snapshot, in its order; likewise `topics`. Empty if the limit was not
    /// reached.
    groups: Vec<bool>,
    topics: Vec<bool>,
    pub(super) series_dropped: usize,
}

impl KeptSeries {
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
pub(super) struct SeriesLimiter {
    /// The groups that kept their series the last time that some had to go, by cluster and name.
    kept_groups: HashMap<(Name, Name), PeakLateness>,
}

impl SeriesLimiter {
    /// Returns what to keep of each snapshot, in their order.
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
                candidates.push((Priority::of(group, snapshot, previous_peak), cluster, position));
            }
        }
        // The sort is stable, so groups of equal priority stay in the order of their names.
        candidates.sort_by(|(a, ..), (b, ..)| b.compare(a));

        let mut budget = SeriesBudget { limit: config.max_series, left: config.max_series };
        let none_kept = |groups| KeptSeries { groups: vec![false; groups], ..KeptSeries::default() };
        let mut selections: Vec<_> =
            snapshots.iter().map(|snapshot| none_kept(snapshot.groups.len())).collect();
        for (priority, cluster, position) in candidates {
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

/// The number of series if every value were known. This is much quicker to work out than the exact number.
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
        // Once a group does not fit, the budget closes, so that no smaller group of lower priority gets series
        // in its place. A group that is larger than the whole limit can never fit, and does not close it.
        if series <= self.limit {
            self.left = 0;
        }
        *dropped += series;
        false
    }
}

/// Decides which groups keep their partition series. The fields are compared in their order.
struct Priority {
    in_trouble: bool,
    lateness: f64,
    was_kept: bool,
    lag_records: u64,
    /// Not compared. It is stored for the next poll if the group keeps its series.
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
        // An abandoned group may have waited for days, but matters less than any live group that waits. It
        // still ranks above those that do not wait at all.
        _ if group.status == Status::Abandoned => f64::MIN_POSITIVE,
        // A wait shorter than one poll interval is noise: it only shows where between two commits the poll
        // fell.
        Some(wait) if wait >= snapshot.poll_interval => {
            wait.as_secs_f64() / group.policy.objective.as_secs_f64().max(1.0)
        }
        _ => 0.0,
    }
}

/// A group's highest recent lateness. Lag rises and falls between commits, and ranking by the peak keeps the
/// series from coming and going with it.
#[derive(Clone, Copy, Debug)]
struct PeakLateness {
    lateness: f64,
    at: Timestamp,
}

impl PeakLateness {
    /// The peak halves with each trend window that has passed since.
    fn decayed(self, group: &Group, now: Timestamp) -> f64 {
        let windows = now.since(self.at).as_secs_f64() / group.policy.trend_window.as_secs_f64().max(1.0);
        self.lateness * (-windows).exp2()
    }
}
