//! Log directories in a report.

use serde::Deserialize;

use super::{FindingRow, Health, Item, Seconds};
use crate::advise::finding::order;
use crate::advise::view::DiskView;
use crate::model::{BrokerId, Fullness, Snapshot};

pub struct DiskReport {
    pub health: Health,
    /// Worst first.
    pub disks: Vec<Item<DiskRow>>,
}

impl DiskReport {
    pub fn of(snapshot: &Snapshot) -> Self {
        let views = order::disks(snapshot).into_iter().map(|dir| DiskView::new(dir, snapshot));
        Self { health: Health::of(snapshot, None), disks: views.map(Item::of_view).collect() }
    }
}

#[derive(Deserialize)]
pub struct DiskRow {
    pub cluster: String,
    pub broker: BrokerId,
    pub dir: String,
    pub online: Option<bool>,
    pub capacity_bytes: Option<u64>,
    pub available_bytes: Option<u64>,
    /// An older daemon does not give it.
    pub alert_level_ratio: Option<f64>,
    pub kafka_bytes: Option<u64>,
    pub growth_bytes_per_second: Option<f64>,
    pub steady_state_ratio: Option<f64>,
    #[serde(rename = "settles_in_seconds")]
    pub settles_in: Option<Seconds>,
    #[serde(rename = "full_in_seconds")]
    pub full_in: Option<Seconds>,
    pub topics: Vec<DiskTopicRow>,
    pub finding: Option<FindingRow>,
}

impl DiskRow {
    pub fn used_ratio(&self) -> Option<f64> {
        let capacity_bytes = self.capacity_bytes.filter(|bytes| *bytes > 0)?;
        Some(Fullness { capacity_bytes, available_bytes: self.available_bytes? }.used_ratio())
    }
}

#[derive(Deserialize)]
pub struct DiskTopicRow {
    pub name: String,
    pub size_bytes: u64,
    pub growth_bytes_per_second: Option<f64>,
}
