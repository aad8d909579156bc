//! Where every replica is, and how it and its volume will grow. It is too large to be part of each snapshot, so it is
//! made only for a plan that moves replicas.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{BrokerId, Name};

/// All forecasts in it have one value for each of the same future times, of which the first is now.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    /// Those that are online, and whose capacity and contents are known.
    pub volumes: Vec<PlacedVolume>,
    pub partitions: Vec<PlacedPartition>,
    /// Of the brokers that have one.
    pub racks: BTreeMap<BrokerId, String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlacedVolume {
    pub broker: BrokerId,
    /// The first log directory on it.
    pub dir: String,
    /// If the broker has others, a move must name the directory.
    pub is_only_dir: bool,
    pub capacity_bytes: u64,
    /// The forecast. It is never empty.
    pub used_bytes: Vec<f64>,
    pub full_in: Option<Duration>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlacedPartition {
    pub topic: Name,
    pub partition: i32,
    /// `None` unless the partition may be moved: it has a leader, and every replica is in sync and at rest.
    pub copy_from: Option<BrokerId>,
    /// In the order of its assignment.
    pub replicas: Vec<PlacedReplica>,
    /// The forecast change in each replica's size. It is empty if there is none, and `None` if it is unknown.
    pub growth_bytes: Option<Vec<f32>>,
    /// What is being written to each replica.
    pub bytes_per_second: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PlacedReplica {
    pub broker: BrokerId,
    /// An index into the volumes. If it is `None`, the size is unknown too.
    pub volume: Option<usize>,
    pub bytes: u64,
}

impl PlacedPartition {
    /// What a new replica has to copy.
    pub fn largest_bytes(&self) -> u64 {
        self.replicas.iter().map(|replica| replica.bytes).max().unwrap_or(0)
    }

    /// The size at a step of the forecast, of a replica that has `bytes` now.
    pub fn bytes_at(&self, bytes: u64, step: usize) -> f64 {
        let growth = self.growth_bytes.as_ref().and_then(|growth| growth.get(step));
        (bytes as f64 + growth.map_or(0.0, |growth| f64::from(*growth))).max(0.0)
    }
}
