//! Which groups and topics of one snapshot keep their series with a `partition` label under `--max-series`.

use crate::model::{Group, Snapshot, Topic};

/// The default keeps every series.
#[derive(Debug, Default)]
pub(super) struct KeptSeries {
    /// One flag for each group of the snapshot, in its order; likewise `topics`. Empty if the limit was not
    /// reached.
    pub(super) groups: Vec<bool>,
    pub(super) topics: Vec<bool>,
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
