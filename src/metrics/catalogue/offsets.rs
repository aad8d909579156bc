//! What happens to a group's committed offsets: when they move, and what they skip.

use super::metric::Source::{Group, GroupOfCluster};
use super::metric::{Metric, counter, gauge};

pub(super) const METRICS: &[Metric] = &[
    gauge(
        "plimsoll_group_last_commit_timestamp_seconds",
        "When one of the group's commits was last seen to move. A commit that repeats an offset cannot be seen.",
        GroupOfCluster(|cluster, group, out| {
            out.value(group.offsets.still_for.map(|still| (cluster.taken_at - still).as_seconds()))
        }),
    )
    .only("once one has moved"),
    counter(
        "plimsoll_group_skipped_records_total",
        "Unread records that a forward reset of the group's offsets has passed since the exporter started.",
        Group(|group, out| out.value(group.offsets.skipped_records_total)),
    ),
];
