//! Sorts groups and disks, the worst first. With a stable sort, equal ones stay in the snapshot's order of names.

use std::cmp::Reverse;

use super::disk::disk_severity;
use super::group::group_severity;
use crate::model::{Group, LogDir, Snapshot, Status, Thresholds};

/// The most severe first, then the longest wait. Abandoned groups come last, however old their backlog is.
pub fn group_key(group: &Group, thresholds: &Thresholds) -> impl Ord + Copy + use<> {
    let in_use = group.status != Status::Abandoned;
    let losing = group.status == Status::LosingData;
    Reverse((in_use, group_severity(group, thresholds), losing, group.wait, group.lag_records))
}

/// The most severe first, then what is offline, then the fullest.
pub fn disk_key(dir: &LogDir, thresholds: &Thresholds) -> impl Ord + Copy + use<> {
    let millionths = dir.fullness.map(|fullness| (fullness.used_ratio() * 1e6) as u32);
    Reverse((disk_severity(dir, thresholds), dir.online == Some(false), millionths))
}

pub fn groups(snapshot: &Snapshot) -> Vec<&Group> {
    let mut sorted: Vec<_> = snapshot.groups.iter().collect();
    sorted.sort_by_cached_key(|group| group_key(group, &snapshot.thresholds));
    sorted
}

pub fn disks(snapshot: &Snapshot) -> Vec<&LogDir> {
    let mut sorted: Vec<_> = snapshot.disks.log_dirs.iter().collect();
    sorted.sort_by_cached_key(|dir| disk_key(dir, &snapshot.thresholds));
    sorted
}
