//! What `plimsoll lag --output json` prints of its own poll: the API's views, with each group's partitions inside it.
//! It is written straight from the snapshot, because a report would hold all of it in memory.

use serde::{Serialize, Serializer};

use crate::advise::finding::{Finding, blind_spots};
use crate::advise::view::{GroupPartitionView, GroupTopicView, GroupView};
use crate::model::{Group, Snapshot};

#[derive(Serialize)]
pub(super) struct Report<'a> {
    cluster: &'a str,
    timestamp_seconds: f64,
    groups: Groups<'a>,
    blind_spots: Vec<Finding>,
}

impl<'a> Report<'a> {
    pub(super) fn new(snapshot: &'a Snapshot, groups: Vec<&'a Group>) -> Self {
        Self {
            cluster: &snapshot.cluster,
            timestamp_seconds: snapshot.taken_at.as_seconds(),
            groups: Groups { snapshot, groups },
            blind_spots: blind_spots(snapshot),
        }
    }
}

/// Written a group at a time, as there can be a million partitions.
struct Groups<'a> {
    snapshot: &'a Snapshot,
    groups: Vec<&'a Group>,
}

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    group: GroupView<'a>,
    topics: Vec<GroupTopicView<'a>>,
    partitions: Vec<GroupPartitionView<'a>>,
}

impl Serialize for Groups<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.groups.iter().map(|group| Entry {
            group: GroupView::new(group, self.snapshot),
            topics: group.topics.iter().map(GroupTopicView::new).collect(),
            partitions: GroupPartitionView::all(group, self.snapshot).collect(),
        }))
    }
}
