//! A cluster, its brokers, and how well it could be read.

use serde::Serialize;

use crate::advise::finding::{Finding, blind_spots, collector_finding};
use crate::model::{Broker, BrokerId, CollectorHealth, DiskUnknown, Snapshot, Timestamp};

#[derive(Debug, Serialize)]
pub struct ClusterView<'a> {
    pub name: &'a str,
    pub cluster_id: Option<&'a str>,
    pub up: bool,
    pub last_poll_timestamp_seconds: Option<f64>,
    pub poll_interval_seconds: f64,
    pub sidecar_of: Option<BrokerId>,
    pub shard: String,
    pub groups: Option<usize>,
    pub topics: Option<usize>,
    pub offline_partitions: Option<u32>,
    pub under_replicated_partitions: Option<u32>,
    pub under_min_isr_partitions: Option<u32>,
    pub reassigning_partitions: Option<u32>,
    pub failover_used_ratio: Option<f64>,
    /// The brokers whose log directories cannot be read, and so are in no list of disks.
    pub unreadable_disks: Vec<BrokerId>,
    pub brokers: &'a [Broker],
    pub collectors: Vec<CollectorView<'a>>,
    pub blind_spots: Vec<Finding>,
}

#[derive(Debug, Serialize)]
pub struct CollectorView<'a> {
    pub name: &'static str,
    pub up: bool,
    pub last_success_timestamp_seconds: Option<f64>,
    pub problem: Option<CollectorProblemView<'a>>,
}

/// The first problem of a collector's latest run, and the blind spot that it causes.
#[derive(Debug, Serialize)]
pub struct CollectorProblemView<'a> {
    pub reason: &'static str,
    pub message: &'a str,
    pub finding: Finding,
}

impl<'a> CollectorProblemView<'a> {
    fn new(health: &'a CollectorHealth, snapshot: &Snapshot) -> Option<Self> {
        let (problem, finding) = (health.problems.first()?, collector_finding(health, snapshot)?);
        Some(Self { reason: problem.reason.as_str(), message: &problem.message, finding })
    }
}

impl<'a> ClusterView<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let overview = snapshot.overview.as_ref();
        let collectors = snapshot.collectors.iter().map(|health| CollectorView {
            name: health.collector.as_str(),
            up: health.is_up(),
            last_success_timestamp_seconds: health.last_success.map(Timestamp::as_seconds),
            problem: CollectorProblemView::new(health, snapshot),
        });
        let unreadable = snapshot.disks.unknown.iter().filter(|(_, why)| *why != DiskUnknown::NoCapacity);
        Self {
            name: &snapshot.cluster,
            cluster_id: overview.and_then(|overview| overview.cluster_id.as_deref()),
            up: snapshot.up,
            last_poll_timestamp_seconds: snapshot.has_polled().then(|| snapshot.taken_at.as_seconds()),
            poll_interval_seconds: snapshot.poll_interval.as_secs_f64(),
            sidecar_of: snapshot.sidecar_of,
            shard: snapshot.shard.to_string(),
            groups: overview.map(|_| snapshot.groups.len()),
            topics: overview.map(|_| snapshot.topics.len()),
            offline_partitions: overview.map(|overview| overview.offline_partitions),
            under_replicated_partitions: overview.map(|overview| overview.under_replicated_partitions),
            under_min_isr_partitions: overview.and_then(|overview| overview.under_min_isr_partitions),
            reassigning_partitions: overview.and_then(|overview| overview.reassigning_partitions),
            failover_used_ratio: snapshot.disks.failover_used_ratio,
            unreadable_disks: unreadable.map(|(broker, _)| *broker).collect(),
            brokers: &snapshot.brokers,
            collectors: collectors.collect(),
            blind_spots: blind_spots(snapshot),
        }
    }
}
