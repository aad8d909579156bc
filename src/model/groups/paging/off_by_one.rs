//! Recognises a client that commits the offset of the last record that it has read. Kafka expects the next
//! offset, so such a group lags by one record for ever, and on a quiet partition that record grows old.

use crate::model::{Group, GroupPartition, OffByOne};

/// After this many commits that all ended one short, a single partition is evidence enough.
const COMMITS_AS_EVIDENCE: u8 = 3;

#[derive(Default)]
pub(super) struct OffByOneDetector {
    /// A client that has once committed a log end is not off by one.
    has_reached_an_end: bool,
    commits_one_short: u8,
}

impl OffByOneDetector {
    pub fn observe(&mut self, group: &Group, has_moved: bool) -> Option<OffByOne> {
        if self.has_reached_an_end {
            return None;
        }
        let (mut one_short, mut late_by_more) = (0_u32, false);
        for partition in partitions(group) {
            match partition.lag_records() {
                Some(0) if partition.commit() > Some(0) => self.has_reached_an_end = true,
                Some(1) => one_short += 1,
                Some(2..) => late_by_more |= partition.age().is_none_or(|age| age > group.policy.objective),
                _ => {}
            }
        }
        if has_moved && one_short > 0 {
            self.commits_one_short = self.commits_one_short.saturating_add(1);
        }
        // The wait also counts partitions that the group has never committed on.
        let is_worst =
            |partition: &GroupPartition| partition.lag_records() == Some(1) && partition.age() >= group.wait;
        if self.has_reached_an_end || late_by_more || !partitions(group).any(is_worst) {
            None
        } else if one_short > 1 || self.commits_one_short >= COMMITS_AS_EVIDENCE {
            Some(OffByOne::Likely)
        } else {
            Some(OffByOne::Possible)
        }
    }
}

fn partitions(group: &Group) -> impl Iterator<Item = &GroupPartition> {
    group.topics.iter().filter(|topic| !topic.left).flat_map(|topic| topic.partitions.iter())
}
