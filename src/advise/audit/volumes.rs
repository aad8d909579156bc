//! Whether the size limits of the replicas on a volume fit on it.

use super::rule::Rule;
use super::verdict::{AuditSubject, Evidence, Verdict};
use crate::model::{LogDir, Snapshot};

/// Each volume is checked once, under the first of its directories.
pub(super) fn check<'a>(
    snapshot: &'a Snapshot,
    knows_settings: bool,
    mut visit: impl FnMut(Rule, AuditSubject<'a>, Option<Verdict<'a>>),
) {
    for dirs in snapshot.disks.log_dirs.chunk_by(|a, b| a.broker == b.broker) {
        for (index, dir) in dirs.iter().enumerate() {
            if dirs[..index].iter().any(|earlier| share_a_volume(earlier, dir)) {
                continue;
            }
            let volume = dirs[index..].iter().filter(|other| share_a_volume(dir, other));
            let limits = volume.filter_map(|dir| dir.retention_limit_bytes).reduce(u64::saturating_add);
            let limits = limits.or((knows_settings && dir.kafka_bytes.is_some()).then_some(0));
            let verdict = limits.zip(dir.fullness).map(|(limits, fullness)| {
                let (capacity, topics) = (fullness.capacity_bytes, snapshot.topics.as_slice());
                // A shard knows only some topics, so it could name the wrong one as the cause.
                let topics = if snapshot.shard.is_whole() { topics } else { &[] };
                let evidence = Evidence::LimitsExceedVolume { limits, capacity, broker: dir.broker, topics };
                Verdict::violated_if(limits > capacity, evidence)
            });
            visit(
                Rule::RetentionExceedsVolume,
                AuditSubject::Disk { broker: dir.broker, dir: &dir.path },
                verdict,
            );
        }
    }
}

/// Brokers send no volume id, so this compares capacity and free bytes, as the forecasts do.
fn share_a_volume(a: &LogDir, b: &LogDir) -> bool {
    a.fullness.zip(b.fullness).is_some_and(|(a, b)| {
        let tolerance = a.available_bytes.max(b.available_bytes) / 1000;
        a.capacity_bytes == b.capacity_bytes && a.available_bytes.abs_diff(b.available_bytes) <= tolerance
    })
}
