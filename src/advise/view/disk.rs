//! A log directory.

use serde::Serialize;

use crate::advise::finding::{Finding, disk_finding};
use crate::advise::units::seconds;
use crate::model::{BrokerId, Fullness, LogDir, LogDirTopic, Snapshot};

#[derive(Debug, Serialize)]
pub struct DiskView<'a> {
    pub cluster: &'a str,
    pub broker: BrokerId,
    pub dir: &'a str,
    pub online: Option<bool>,
    pub capacity_bytes: Option<u64>,
    pub available_bytes: Option<u64>,
    pub used_ratio: Option<f64>,
    pub alert_level_ratio: f64,
    pub kafka_bytes: Option<u64>,
    pub other_bytes: Option<u64>,
    pub incoming_bytes: u64,
    pub growth_bytes_per_second: Option<f64>,
    pub steady_state_ratio: Option<f64>,
    pub settles_in_seconds: Option<f64>,
    pub full_in_seconds: Option<f64>,
    pub topics: &'a [LogDirTopic],
    pub finding: Option<Finding>,
}

impl<'a> DiskView<'a> {
    pub fn new(dir: &'a LogDir, snapshot: &'a Snapshot) -> Self {
        Self {
            cluster: &snapshot.cluster,
            broker: dir.broker,
            dir: &dir.path,
            online: dir.online,
            capacity_bytes: dir.fullness.map(|fullness| fullness.capacity_bytes),
            available_bytes: dir.fullness.map(|fullness| fullness.available_bytes),
            used_ratio: dir.fullness.map(Fullness::used_ratio),
            alert_level_ratio: snapshot.thresholds.disk_alert_level(),
            kafka_bytes: dir.kafka_bytes,
            other_bytes: dir.other_bytes,
            incoming_bytes: dir.incoming_bytes,
            growth_bytes_per_second: dir.growth_bytes_per_second,
            steady_state_ratio: dir.steady_state_ratio,
            settles_in_seconds: seconds(dir.settles_in),
            full_in_seconds: seconds(dir.full_in),
            topics: &dir.topics,
            finding: disk_finding(dir, snapshot),
        }
    }
}
