//! The metrics that the alert rules are built on: which groups may page, for what, and under which labels.

use std::time::Duration;

use super::metric::Source::{Cluster, Group, GroupOfCluster};
use super::metric::{Metric, gauge};
use crate::metrics::series::SeriesWriter;
use crate::metrics::value::Value;
use crate::model::Snapshot;

pub(super) const METRICS: &[Metric] = &[
    gauge(
        "plimsoll_group_paging_info",
        "Always 1; the labels say what the group is taken to be, and what happens if it stops with a backlog.",
        Group(|group, out| {
            let role = &group.paging.role;
            out.info(Some([role.as_str(), role.if_stopped().as_str()]));
        }),
    )
    .labels(&["role", "if_stopped"]),
    gauge(
        "plimsoll_group_problem",
        "A problem of the group, and whether it calls for a page or a ticket. The value is the wait for growing, \
         the retention margin for expiring, the rebalances in ten minutes for rebalancing, the records for skipped, \
         the time left for offsets_expiring, and otherwise 1.",
        GroupOfCluster(|cluster, group, out| {
            for problem in &group.paging.problems {
                let topic = problem.topic.as_deref().unwrap_or_default();
                let values = [problem.reason.as_str(), problem.state.as_str(), topic, &cluster.scope];
                out.labelled_with_user_labels(values, &group.policy.labels, problem.value);
            }
        }),
    )
    .labels(&["reason", "state", "topic", "exporter_scope"])
    .only("while it has one"),
    gauge(
        "plimsoll_group_pages_held",
        "1 while the group's figures are too new or too incomplete to end a page, or it is losing records.",
        Group(|group, out| out.above_zero(group.paging.holds_pages)),
    )
    .only("when true"),
    gauge(
        "plimsoll_group_idle_allowance_seconds",
        "How long the group is expected to leave a backlog unread: 0 for a service, twice the period for a job, \
         and +Inf for a group that nobody needs.",
        Group(|group, out| match group.paging.idle_allowance {
            Some(Duration::MAX) => out.value(Value::Infinite),
            allowance => out.value(allowance),
        }),
    )
    .only("once its history shows that"),
    gauge(
        "plimsoll_group_off_by_one_info",
        "Always 1. The group is late only by a last record, as is a client that commits the last offset that it read.",
        Group(|group, out| out.info(group.paging.off_by_one.map(|certainty| [certainty.as_str()]))),
    )
    .labels(&["certainty"])
    .only("while it is"),
    gauge(
        "plimsoll_groups_complete",
        "1 if every group has been listed for five minutes, so that a group which is not reported does not exist.",
        Cluster(|cluster, out| out.labelled([&cluster.scope], cluster.groups_complete)),
    )
    .labels(&["exporter_scope"]),
    gauge(
        "plimsoll_cluster_labels_info",
        "Always 1; it holds the labels that the configuration gives the cluster. There is a series for the cluster, \
         and one for each broker, log directory and collector, so that alerts about those can take the labels.",
        Cluster(cluster_labels),
    )
    .labels(&["broker", "dir", "collector"])
    .only("if the cluster has labels")
    .in_sidecar(),
];

fn cluster_labels(cluster: &Snapshot, out: &mut SeriesWriter<'_, '_>) {
    if cluster.labels.is_empty() {
        return;
    }
    let mut add = |values: [&str; 3]| out.info_with_user_labels(values, &cluster.labels);
    add(["", "", ""]);
    for broker in cluster.brokers.iter().filter(|broker| cluster.watches(broker.id)) {
        add([&broker.id.to_string(), "", ""]);
    }
    for dir in cluster.disks.log_dirs.iter().filter(|dir| cluster.watches(dir.broker)) {
        add([&dir.broker.to_string(), &dir.path, ""]);
    }
    for health in &cluster.collectors {
        add(["", "", health.collector.as_str()]);
    }
}
