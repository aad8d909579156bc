//! The positions of the MirrorMakers that the config names. They commit to no group, but lose records as one does.

use crate::advise::plan::cut::{Doubt, Reader, Remedy};
use crate::collect::read_mirror;
use crate::inspect::Cluster;
use crate::model::GroupCommits;

#[derive(Default)]
pub(super) struct MirrorScan {
    flows: Vec<GroupCommits>,
    /// Why there may be other flows.
    pub blind_spots: Vec<Doubt>,
}

impl MirrorScan {
    pub(super) async fn run(cluster: &Cluster) -> Self {
        let mut scan = Self::default();
        for mirror in &cluster.config.mirrors {
            match read_mirror(mirror, &cluster.telemetry).await {
                Ok(flows) => scan.flows.extend(flows),
                Err(problem) => scan.blind_spots.push(Doubt {
                    why: format!("MirrorMaker's positions cannot be read from {}", problem.message),
                    remedy: Remedy::ReachMirrorOffsets,
                }),
            }
        }
        scan
    }

    /// The flows that have a position on `topic`.
    pub(super) fn readers(&self, topic: &str) -> impl Iterator<Item = Reader> {
        self.flows.iter().filter_map(move |flow| {
            let positions = &flow.topics.iter().find(|positions| *positions.topic == *topic)?.partitions;
            let commits = positions.iter().map(|commit| (commit.partition, commit.offset)).collect();
            Some(Reader { group: flow.group.clone(), commits: Ok(commits) })
        })
    }
}
