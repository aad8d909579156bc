//! Findings: one sentence that says what is wrong, and one that says what to do.
//!
//! A finding describes one snapshot. The alerts also weigh how long a thing has lasted, so a finding can
//! come before its alert, or pass without one. Both go by the same thresholds.

mod blind_spots;
mod capacity;
mod cluster;
mod connect;
mod disk;
mod group;
mod mirror;
mod onset;
pub mod order;
mod paging;
mod pipeline;
mod stuck;
mod subject;
mod types;
mod unmeasured;

pub use blind_spots::{blind_spots, collector_finding};
pub use disk::{disk_finding, disk_severity};
pub use group::{group_finding, group_severity};
pub use subject::{group_findings, topic_findings};
pub use types::{Finding, Severity, Subject};

use crate::model::Snapshot;

/// The worst of a cluster's findings, and how many there are in all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Findings {
    pub worst: Vec<Finding>,
    pub total: usize,
    pub critical: usize,
    limit: usize,
}

impl Findings {
    /// Everything that is wrong with a cluster, apart from its `blind_spots`. At most `limit` are kept.
    /// Further groups are only counted, to save formatting findings that would be dropped.
    pub fn of(snapshot: &Snapshot, limit: usize) -> Self {
        let mut findings = Self { limit, ..Self::default() };
        findings.add(cluster::availability(snapshot));
        let disks = order::disks(snapshot);
        findings.add(disks.into_iter().filter_map(|dir| disk_finding(dir, snapshot)));
        findings.add(pipeline::findings(snapshot));

        let severity = |group| group_severity(group, &snapshot.thresholds);
        let mut groups: Vec<_> =
            snapshot.groups.iter().filter(|group| severity(group) > Some(Severity::Info)).collect();
        groups.sort_by_cached_key(|group| order::group_key(group, &snapshot.thresholds));
        let (described, counted) = groups.split_at(limit.min(groups.len()));
        findings.add(described.iter().filter_map(|group| group_finding(group, snapshot)));
        findings.total += counted.len();
        findings.critical +=
            counted.iter().filter(|group| severity(group) == Some(Severity::Critical)).count();

        findings.add(cluster::maintenance(snapshot));
        findings
    }

    /// Each is inserted after those of the same or a higher severity.
    fn add(&mut self, findings: impl IntoIterator<Item = Finding>) {
        for finding in findings {
            self.total += 1;
            self.critical += usize::from(finding.severity == Severity::Critical);
            let place = self.worst.partition_point(|kept| kept.severity >= finding.severity);
            self.worst.insert(place, finding);
            self.worst.truncate(self.limit);
        }
    }
}
