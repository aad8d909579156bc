//! The clusters behind a report, and what could not be read of them.

use std::time::Duration;

use serde::Deserialize;

use super::{FindingRow, Item, Seconds};
use crate::advise::units;
use crate::advise::view::{ClusterView, OutageView};
use crate::model::{BrokerId, Collector, Snapshot};

#[derive(Deserialize)]
pub struct ClusterRow {
    pub name: String,
    pub up: bool,
    /// Since 1970.
    #[serde(rename = "last_poll_timestamp_seconds")]
    pub last_poll: Option<Seconds>,
    #[serde(rename = "poll_interval_seconds")]
    pub poll_interval: Seconds,
    pub sidecar_of: Option<BrokerId>,
    pub shard: String,
    pub failover_used_ratio: Option<f64>,
    pub unreadable_disks: Vec<BrokerId>,
    pub brokers: Vec<BrokerRow>,
    collectors: Vec<CollectorRow>,
    blind_spots: Vec<Item<FindingRow>>,
}

#[derive(Deserialize)]
pub struct BrokerRow {
    pub id: BrokerId,
    pub up: bool,
}

#[derive(Deserialize)]
struct CollectorRow {
    name: String,
    problem: Option<ProblemRow>,
}

#[derive(Deserialize)]
pub struct ProblemRow {
    pub reason: String,
    pub message: String,
    finding: Item<FindingRow>,
}

#[derive(Deserialize)]
pub struct OutageRow {
    cluster: String,
    pub summary: String,
    pub cause: Option<String>,
}

/// What a command is about. It warns of nothing else.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Concern {
    Groups,
    Disks,
    Topic,
}

impl Concern {
    pub fn includes(self, collector: &str) -> bool {
        let others: &[_] = match self {
            Self::Groups => &[Collector::LogDirs, Collector::Reassignments, Collector::Volumes],
            Self::Disks => &[Collector::Groups, Collector::Commits],
            Self::Topic => &[Collector::Reassignments, Collector::Volumes],
        };
        others.iter().all(|other| other.as_str() != collector)
    }
}

impl ClusterRow {
    /// A longer time between two polls means that polling has stopped.
    pub fn longest_gap(&self) -> Duration {
        self.poll_interval.0.saturating_mul(2).saturating_add(Duration::from_secs(60))
    }

    /// The first problem that any of these collectors reported.
    pub fn first_problem(&self, collectors: &[Collector]) -> Option<&ProblemRow> {
        let is_chosen = |row: &&CollectorRow| collectors.iter().any(|chosen| chosen.as_str() == row.name);
        self.collectors.iter().filter(is_chosen).find_map(|row| row.problem.as_ref())
    }

    pub fn blind_spots(&self, concern: Concern) -> impl Iterator<Item = &Item<FindingRow>> {
        let of_collectors = self.collectors.iter().filter(move |row| concern.includes(&row.name));
        let others = self.blind_spots.iter().filter(move |finding| match finding.kind.as_str() {
            "collector_failing" => false,
            "disk_unknown" => concern == Concern::Disks,
            _ => true,
        });
        of_collectors.filter_map(|row| Some(&row.problem.as_ref()?.finding)).chain(others)
    }

    /// Says so if the daemon watches only a part of what the command is about.
    pub fn partial_view(&self, concern: Concern) -> Option<String> {
        let part = match (self.sidecar_of, concern) {
            (Some(broker), _) => format!("only the disks of broker {broker}"),
            (None, Concern::Disks) if self.shard.starts_with("0/") => return None,
            (None, Concern::Disks) => format!("no disks, as shard {}", self.shard),
            (None, _) if self.shard == "0/1" => return None,
            (None, _) => format!("only its share of the groups, as shard {}", self.shard),
        };
        Some(format!("of {}, this daemon watches {part}", units::name(&self.name)))
    }
}

pub struct Health {
    pub clusters: Vec<Item<ClusterRow>>,
    pub outages: Vec<Item<OutageRow>>,
}

impl Health {
    pub fn of(snapshot: &Snapshot, outage: Option<OutageView>) -> Self {
        Self {
            clusters: vec![Item::of_view(ClusterView::new(snapshot))],
            outages: outage.into_iter().map(Item::of_view).collect(),
        }
    }

    /// Fails unless the last poll of every cluster could read it.
    pub fn check_up(&self) -> Result<(), String> {
        let down = self.clusters.iter().filter(|cluster| !cluster.up);
        match &Vec::from_iter(down.map(|cluster| units::name(&cluster.name)))[..] {
            [] => Ok(()),
            [only] => Err(format!("the daemon cannot read the cluster {only}")),
            several => Err(format!("the daemon cannot read the clusters {}", several.join(", "))),
        }
    }

    /// What a line about `cluster` starts with. It is empty unless the report has several clusters.
    pub fn prefix(&self, cluster: &str) -> String {
        if self.has_several() { format!("{}: ", units::name(cluster)) } else { String::new() }
    }

    pub fn only_cluster(&self) -> Option<&ClusterRow> {
        self.clusters.first().filter(|_| !self.has_several()).map(|cluster| &**cluster)
    }

    pub fn has_several(&self) -> bool {
        self.clusters.len() > 1
    }

    /// What makes the report less complete than it looks, apart from outages.
    pub fn warnings(&self, concern: Concern) -> impl Iterator<Item = String> {
        let has_no_outage = |name: &str| self.outages.iter().all(|outage| outage.cluster != name);
        self.clusters.iter().filter(move |cluster| has_no_outage(&cluster.name)).flat_map(move |cluster| {
            let prefix = self.prefix(&cluster.name);
            let spots = cluster.blind_spots(concern);
            spots.map(move |spot| format!("{prefix}{} {}", spot.summary, spot.action))
        })
    }
}
