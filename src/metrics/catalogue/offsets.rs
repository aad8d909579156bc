//! What happens to a group's committed offsets: when they move, skip or expire, and what holds them up.

use super::metric::Source::{Group, GroupOfCluster};
use super::metric::{Metric, counter, gauge};

pub(super) const METRICS: &[Metric] = &[
    gauge(
        "plimsoll_group_last_commit_timestamp_seconds",
        "When one of the group's commits was last seen to move. A commit that repeats an offset cannot be seen.",
        GroupOfCluster(|cluster, group, out| {
            out.value(group.offsets.last_commit(cluster).map(|time| time.as_seconds()))
        }),
    )
    .only("once one has moved"),
    counter(
        "plimsoll_group_skipped_records_total",
        "Unread records that a forward reset of the group's offsets has passed since the exporter started.",
        Group(|group, out| out.value(group.offsets.skipped_records_total)),
    ),
    gauge(
        "plimsoll_group_offsets_expire_in_seconds",
        "Time until Kafka may delete the offsets of a group that has stopped. It errs early.",
        Group(|group, out| out.value(group.offsets.expire_in())),
    )
    .only("once it has stopped, given DescribeConfigs on the cluster"),
    gauge(
        "plimsoll_group_blocking_transaction_age_seconds",
        "Age of the oldest open transaction that the group has read up to. The labels say where it is, and whose.",
        Group(|group, out| {
            let Some(transaction) = &group.offsets.blocked_by else { return };
            let owner = transaction.owner.as_ref();
            let producer = owner.map(|owner| owner.producer_id.to_string()).unwrap_or_default();
            let id = owner.and_then(|owner| owner.transactional_id.as_deref()).unwrap_or_default();
            out.labelled([&transaction.topic, &transaction.partition.to_string(), &producer, id], transaction.age);
        }),
    )
    .labels(&["topic", "blocked_partition", "producer_id", "transactional_id"])
    .only("once that has been open for 30 s"),
];
