//! Consumer groups in a report.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::{FindingRow, Health, Item, Seconds};
use crate::advise::finding::Severity;
use crate::advise::view::{Caveats, GroupPartitionView, GroupTopicView, GroupView};
use crate::model::{Group, IfStopped, Name, Snapshot, Status};

pub struct LagReport {
    pub health: Health,
    /// Worst first.
    pub groups: Vec<GroupEntry>,
    /// If the group that was asked for is not there, the name that was most likely meant.
    pub similar_name: Option<Name>,
}

/// The topics and the partitions are there only if they were asked for, as there can be a million.
#[derive(Serialize)]
pub struct GroupEntry {
    #[serde(flatten)]
    pub group: Item<GroupRow>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topics: Option<Vec<Item<GroupTopicRow>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partitions: Option<Vec<Item<PartitionRow>>>,
}

impl GroupEntry {
    pub fn of(group: &Group, snapshot: &Snapshot, in_detail: bool) -> Self {
        let topics = group.topics.iter().map(GroupTopicView::new);
        let partitions = GroupPartitionView::all(group, snapshot);
        Self {
            group: Item::of_view(GroupView::new(group, snapshot)),
            topics: in_detail.then(|| topics.map(Item::of_view).collect()),
            partitions: in_detail.then(|| partitions.map(Item::of_view).collect()),
        }
    }
}

#[derive(Deserialize)]
pub struct GroupRow {
    pub cluster: String,
    pub name: String,
    pub status: String,
    pub state: Option<String>,
    pub members: Option<u64>,
    pub lag_records: Option<u64>,
    #[serde(rename = "lag_seconds")]
    pub age: Option<Seconds>,
    #[serde(rename = "lag_uncertainty_seconds")]
    pub age_uncertainty: Option<Seconds>,
    #[serde(rename = "wait_seconds")]
    pub wait: Option<Seconds>,
    #[serde(rename = "objective_seconds")]
    pub objective: Seconds,
    pub topic_count: u64,
    pub unknown_partitions: u32,
    pub inflow_records_per_second: Option<f64>,
    pub consumption_records_per_second: Option<f64>,
    #[serde(rename = "catch_up_seconds")]
    pub catch_up: Option<Seconds>,
    #[serde(rename = "retention_margin_seconds")]
    pub retention_margin: Option<Seconds>,
    pub worst_partition: Option<WorstPartitionRow>,
    pub caveats: Caveats,
    pub finding: Option<FindingRow>,
    pub paging: PagingRow,
}

impl GroupRow {
    pub fn severity(&self) -> Option<Severity> {
        self.finding.as_ref().map(|finding| finding.severity)
    }

    pub fn is(&self, status: Status) -> bool {
        self.status == status.as_str()
    }

    /// Orders rows as `order::group_key` orders a snapshot's groups.
    pub fn worst_first(&self) -> impl Ord + use<> {
        let (in_use, losing) = (!self.is(Status::Abandoned), self.is(Status::LosingData));
        Reverse((in_use, self.severity(), losing, self.wait, self.lag_records))
    }
}

#[derive(Deserialize)]
pub struct WorstPartitionRow {
    pub topic: String,
    pub partition: i32,
    pub owner: Option<OwnerRow>,
}

#[derive(Deserialize)]
pub struct PagingRow {
    if_stopped: String,
    pub reason: String,
}

impl PagingRow {
    /// `None` for one that a later daemon has added.
    pub fn outcome(&self) -> Option<IfStopped> {
        IfStopped::ALL.into_iter().find(|outcome| outcome.as_str() == self.if_stopped)
    }
}

#[derive(Deserialize)]
pub struct GroupTopicRow {
    pub name: String,
    pub left: bool,
    pub lag_records: Option<u64>,
    pub lost_records: u64,
    pub uncommitted_partitions: u64,
    pub uncommitted_backlog_records: u64,
}

#[derive(Deserialize)]
pub struct PartitionRow {
    pub topic: String,
    pub partition: i32,
    pub committed_offset: Option<i64>,
    pub end_offset: Option<i64>,
    pub lag_records: Option<u64>,
    #[serde(rename = "lag_seconds")]
    pub age: Option<Seconds>,
    pub owner: Option<OwnerRow>,
}

#[derive(Deserialize)]
pub struct OwnerRow {
    pub member_id: String,
    pub client_id: String,
    pub client_host: String,
}
