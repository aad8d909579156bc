//! Log directories in the snapshot.

use std::time::Duration;

use crate::model::{BrokerId, LocalRetention, Name, Reason, Timestamp};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Disks {
    /// Sorted by broker and path.
    pub log_dirs: Vec<LogDir>,
    /// The brokers whose fullness is not known, sorted by id.
    pub unknown: Vec<(BrokerId, DiskUnknown)>,
    /// How full the other brokers' disks would be after taking the fullest broker's replicas.
    pub failover_used_ratio: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiskUnknown {
    Unreadable(Reason),
    /// The broker reports no capacity, and none is configured.
    NoCapacity,
}

impl DiskUnknown {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unreadable(reason) => reason.as_str(),
            Self::NoCapacity => "no_capacity",
        }
    }
}

/// One log directory. Fullness and forecasts are those of its volume, which it may share.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LogDir {
    pub broker: BrokerId,
    pub path: String,
    /// `None` in a sidecar that can measure the volume while its broker does not answer.
    pub online: Option<bool>,
    pub fullness: Option<Fullness>,
    pub kafka_bytes: Option<u64>,
    /// Bytes in use on the volume that are in none of the broker's logs.
    pub other_bytes: Option<u64>,
    pub growth_bytes_per_second: Option<f64>,
    /// Where the level will settle under present inflow and retention. It can be above 1.
    pub steady_state_ratio: Option<f64>,
    /// When it first comes within 1% of the volume of that level. `None` if the forecast does not get there.
    pub settles_in: Option<Duration>,
    /// What replicas that are being moved in have yet to copy.
    pub incoming_bytes: u64,
    pub full_in: Option<Duration>,
    /// The sum of `retention.bytes` over its replicas that have one.
    pub retention_limit_bytes: Option<u64>,
    /// The largest and the fastest-growing only, largest first.
    pub topics: Vec<LogDirTopic>,
    /// What has lately changed about those of them that grow.
    pub changes: Vec<GrowthChange>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GrowthChange {
    pub topic: Name,
    /// In monotonic time.
    pub at: Timestamp,
    pub cause: GrowthCause,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GrowthCause {
    /// In bytes a second, counting one replica of each partition.
    InflowRose { before: f64, after: f64 },
    /// The limits that govern the disk. Its time is that of the poll that first read the new ones.
    RetentionRaised { before: LocalRetention, after: LocalRetention },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fullness {
    /// Above zero.
    pub capacity_bytes: u64,
    pub available_bytes: u64,
}

impl Fullness {
    pub fn used_ratio(self) -> f64 {
        self.capacity_bytes.saturating_sub(self.available_bytes) as f64 / self.capacity_bytes as f64
    }
}

/// The API shows it as it is, so its fields must not be renamed.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct LogDirTopic {
    pub name: Name,
    pub size_bytes: u64,
    pub growth_bytes_per_second: Option<f64>,
}
