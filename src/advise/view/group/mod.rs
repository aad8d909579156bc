//! A group: its roll-ups, and apart from them its topics and partitions, of which there can be many.

mod offsets;

use serde::Serialize;

use self::offsets::OffsetsView;
use super::Caveats;
use crate::advise::finding::{Finding, group_finding};
use crate::advise::paging;
use crate::advise::units::seconds;
use crate::model::{Group, GroupPartition, GroupTopic, Labels, ProblemState, Snapshot, Unmeasured};

#[derive(Debug, Serialize)]
pub struct GroupView<'a> {
    pub cluster: &'a str,
    pub name: &'a str,
    pub group_type: &'static str,
    pub status: &'static str,
    pub state: Option<&'static str>,
    pub labels: &'a Labels,
    pub members: Option<usize>,
    pub idle_members: Option<u32>,
    pub topic_count: usize,
    pub lag_records: Option<u64>,
    pub lag_bytes: Option<u64>,
    pub lag_seconds: Option<f64>,
    pub lag_uncertainty_seconds: Option<f64>,
    pub wait_seconds: Option<f64>,
    pub objective_seconds: f64,
    pub unknown_partitions: u32,
    pub unmeasured_reason: Option<&'static str>,
    pub inflow_records_per_second: Option<f64>,
    pub consumption_records_per_second: Option<f64>,
    pub catch_up_seconds: Option<f64>,
    pub retention_margin_seconds: Option<f64>,
    pub worst_partition: Option<WorstPartitionView<'a>>,
    pub caveats: Caveats,
    #[serde(flatten)]
    pub offsets: OffsetsView<'a>,
    pub finding: Option<Finding>,
    pub paging: PagingView,
}

impl<'a> GroupView<'a> {
    pub fn new(group: &'a Group, snapshot: &'a Snapshot) -> Self {
        let membership = group.membership.as_ref();
        Self {
            cluster: &snapshot.cluster,
            name: &group.name,
            group_type: group.kind.as_str(),
            status: group.status.as_str(),
            state: membership.map(|membership| membership.state.as_str()),
            labels: &group.policy.labels,
            members: membership.map(|membership| membership.members.len()),
            idle_members: membership.and_then(|membership| membership.idle_members),
            topic_count: group.topics.len(),
            lag_records: group.lag_records,
            lag_bytes: group.lag_bytes,
            lag_seconds: seconds(group.age.map(|age| age.estimate)),
            lag_uncertainty_seconds: seconds(group.age.map(|age| age.uncertainty)),
            wait_seconds: seconds(group.wait),
            objective_seconds: group.policy.objective.as_secs_f64(),
            unknown_partitions: group.unknown_partitions,
            unmeasured_reason: group.unmeasured.as_ref().map(Unmeasured::as_str),
            inflow_records_per_second: group.flow.map(|flow| flow.inflow),
            consumption_records_per_second: group.flow.map(|flow| flow.consumption),
            catch_up_seconds: seconds(group.catch_up),
            retention_margin_seconds: seconds(group.retention_margin),
            worst_partition: group.worst.as_ref().map(|worst| WorstPartitionView {
                topic: &worst.topic,
                partition: worst.partition,
                owner: OwnerView::new(worst.owner, group),
            }),
            caveats: Caveats::new(group, snapshot),
            offsets: OffsetsView::new(group, snapshot),
            finding: group_finding(group, snapshot),
            paging: PagingView::new(group),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct WorstPartitionView<'a> {
    pub topic: &'a str,
    pub partition: i32,
    pub owner: Option<OwnerView<'a>>,
}

/// Whether the group would page if it stopped, and the problems that it has now.
#[derive(Debug, Serialize)]
pub struct PagingView {
    pub role: &'static str,
    pub if_stopped: &'static str,
    pub reason: String,
    pub problems: Vec<ProblemView>,
}

#[derive(Debug, Serialize)]
pub struct ProblemView {
    pub reason: &'static str,
    pub state: &'static str,
}

impl PagingView {
    fn new(group: &Group) -> Self {
        let role = &group.paging.role;
        let problems = group.paging.problems.iter().filter(|problem| problem.state != ProblemState::Hold);
        Self {
            role: role.as_str(),
            if_stopped: role.if_stopped().as_str(),
            reason: paging::reason(group),
            problems: problems
                .map(|problem| ProblemView { reason: problem.reason.as_str(), state: problem.state.as_str() })
                .collect(),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct GroupTopicView<'a> {
    pub name: &'a str,
    pub left: bool,
    pub lag_records: Option<u64>,
    pub lag_seconds: Option<f64>,
    pub lost_records: u64,
    pub ahead_records: u64,
    pub uncommitted_partitions: u32,
    pub uncommitted_backlog_records: u64,
    pub unowned_partitions: u32,
}

impl<'a> GroupTopicView<'a> {
    pub fn new(topic: &'a GroupTopic) -> Self {
        Self {
            name: &topic.name,
            left: topic.left,
            lag_records: topic.lag_records,
            lag_seconds: seconds(topic.age.map(|age| age.estimate)),
            lost_records: topic.lost_records,
            ahead_records: topic.ahead_records,
            uncommitted_partitions: topic.uncommitted_partitions,
            uncommitted_backlog_records: topic.uncommitted_backlog_records,
            unowned_partitions: topic.unowned_partitions,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct GroupPartitionView<'a> {
    pub topic: &'a str,
    pub partition: i32,
    pub committed_offset: Option<i64>,
    pub start_offset: Option<i64>,
    pub end_offset: Option<i64>,
    pub lag_records: Option<u64>,
    pub lag_seconds: Option<f64>,
    pub owner: Option<OwnerView<'a>>,
}

#[derive(Debug, Serialize)]
pub struct OwnerView<'a> {
    pub member_id: &'a str,
    pub instance_id: Option<&'a str>,
    pub client_id: &'a str,
    pub client_host: &'a str,
}

impl<'a> OwnerView<'a> {
    fn new(owner: Option<u32>, group: &'a Group) -> Option<Self> {
        group.member(owner).map(|member| Self {
            member_id: &member.id,
            instance_id: member.instance_id.as_deref(),
            client_id: &member.client_id,
            client_host: &member.client_host,
        })
    }
}

impl<'a> GroupPartitionView<'a> {
    pub fn all(group: &'a Group, snapshot: &Snapshot) -> impl Iterator<Item = Self> {
        group.topics.iter().flat_map(move |topic| {
            topic.partitions.iter().map(move |partition| Self::new(&topic.name, partition, group, snapshot))
        })
    }

    pub fn new(topic: &'a str, partition: &GroupPartition, group: &'a Group, snapshot: &Snapshot) -> Self {
        let log = snapshot
            .topic(topic)
            .and_then(|topic| topic.partitions.get(usize::try_from(partition.partition).ok()?));
        Self {
            topic,
            partition: partition.partition,
            committed_offset: partition.commit(),
            start_offset: log.and_then(|log| log.start),
            end_offset: log.and_then(|log| log.end),
            lag_records: partition.lag_records(),
            lag_seconds: seconds(partition.age()),
            owner: OwnerView::new(partition.owner(), group),
        }
    }
}
