//! The cluster as a whole, its brokers, and the health of the collectors.

use std::collections::BTreeSet;
use std::time::Duration;

use super::metric::Source::{Audit, Broker, Cluster, Collector, Dropped, Overview};
use super::metric::{ABOVE_ZERO, Metric, gauge};
use crate::model::Timestamp;

pub(super) const METRICS: &[Metric] = &[
    gauge(
        "plimsoll_up",
        "1 if the last poll read the cluster's metadata; 0 if not, and until the first poll ends.",
        Cluster(|cluster, out| out.value(cluster.up)),
    )
    .in_sidecar(),
    gauge(
        "plimsoll_exporter_info",
        "Always 1. The mode is cluster, or sidecar for an exporter that watches one broker's disks.",
        Cluster(|cluster, out| out.info(Some([cluster.sidecar_of.map_or("cluster", |_| "sidecar")]))),
    )
    .labels(&["mode"])
    .in_sidecar(),
    gauge(
        "plimsoll_shards",
        "How many shards share the cluster; the label says which of them this exporter is.",
        Cluster(|cluster, out| {
            if !cluster.shard.is_whole() {
                out.labelled([&cluster.shard.index().to_string()], cluster.shard.count());
            }
        }),
    )
    .labels(&["shard"])
    .only("with --shard"),
    gauge(
        "plimsoll_poll_interval_seconds",
        "How often Kafka is polled. Scrapes show the last poll, and send Kafka nothing.",
        Cluster(|cluster, out| out.value(cluster.poll_interval)),
    )
    .in_sidecar(),
    gauge(
        "plimsoll_last_poll_timestamp_seconds",
        "When the last poll ended, whether or not Kafka answered.",
        Cluster(|cluster, out| out.value(unix_time(cluster.taken_at))),
    )
    .only("after the first poll")
    .in_sidecar(),
    gauge(
        "plimsoll_series_dropped",
        "Series with a partition label that this scrape leaves out to stay within --max-series.",
        Dropped(|series, out| out.value(*series)),
    ),
    gauge(
        "plimsoll_cluster_info",
        "Always 1; the label holds the id that Kafka gives the cluster.",
        Overview(|all, out| out.info(Some([all.cluster_id.as_deref().unwrap_or_default()]))),
    )
    .labels(&["cluster_id"]),
    gauge(
        "plimsoll_brokers",
        "Brokers that the cluster's metadata lists.",
        Overview(|all, out| out.value(all.brokers)),
    ),
    gauge(
        "plimsoll_offline_partitions",
        "Partitions of watched topics that have no leader.",
        Overview(|all, out| out.value(all.offline_partitions)),
    ),
    gauge(
        "plimsoll_under_replicated_partitions",
        "Partitions with a replica out of sync, other than one that a reassignment is still adding.",
        Overview(|all, out| out.value(all.under_replicated_partitions)),
    ),
    gauge(
        "plimsoll_under_min_isr_partitions",
        "Partitions with fewer replicas in sync than min.insync.replicas, which refuse acks=all.",
        Overview(|all, out| out.value(all.under_min_isr_partitions)),
    ),
    gauge(
        "plimsoll_reassigning_partitions",
        "Partitions that are being moved between brokers.",
        Overview(|all, out| out.value(all.reassigning_partitions)),
    ),
    gauge(
        "plimsoll_commits_without_partition",
        "Committed offsets on partitions that do not exist. They count towards no lag.",
        Overview(|all, out| out.above_zero(all.commits_without_partition)),
    )
    .on_every_shard()
    .only(ABOVE_ZERO),
    gauge(
        "plimsoll_failover_used_ratio",
        "How full the other brokers' disks would be after taking the fullest broker's replicas.",
        Cluster(|cluster, out| out.value(cluster.disks.failover_used_ratio)),
    )
    .only("with several brokers of known capacity"),
    gauge(
        "plimsoll_audit_findings",
        "Findings of one rule of the topic audit. Each shard counts its own, so add the shards up.",
        Audit(|cluster, audit, out| {
            let shard = cluster.shard.index().to_string();
            for (rule, counts) in audit {
                out.labelled([rule.id(), rule.about().severity.as_str(), &shard], counts.findings());
            }
        }),
    )
    .labels(&["rule", "severity", "shard"])
    .only("for the rules that can be judged"),
    gauge(
        "plimsoll_audit_unchecked",
        "Topics, volumes or groups' topics that a rule could not judge, for lack of settings, sizes or records.",
        Audit(|cluster, audit, out| {
            let shard = cluster.shard.index().to_string();
            for (rule, counts) in audit {
                out.labelled([rule.id(), &shard], Some(counts.unchecked).filter(|&count| count > 0));
            }
        }),
    )
    .labels(&["rule", "shard"])
    .only(ABOVE_ZERO),
    gauge(
        "plimsoll_collector_up",
        "1 if the collector's last run read all that it asked for, 0 if any part failed.",
        Collector(|health, out| out.value(health.is_up())),
    ),
    gauge(
        "plimsoll_collector_duration_seconds",
        "How long the collector's last run took.",
        Collector(|health, out| out.value(health.duration)),
    ),
    gauge(
        "plimsoll_collector_last_success_timestamp_seconds",
        "When the collector last ran without a failure.",
        Collector(|health, out| out.value(health.last_success.and_then(unix_time))),
    )
    .only("after its first success"),
    gauge(
        "plimsoll_missing_right_info",
        "Always 1; the labels name an ACL that the collector needs and was refused.",
        Collector(|health, out| {
            let rights: BTreeSet<_> = health.problems.iter().filter_map(|p| p.missing_right).collect();
            rights.into_iter().for_each(|right| out.info(Some([right.resource, right.operation])));
        }),
    )
    .labels(&["resource", "operation"])
    .only("while it is refused"),
    gauge(
        "plimsoll_broker_up",
        "1 if the broker answered in the last poll. 0 if not, or if only replica lists still name it.",
        Broker(|broker, out| out.value(broker.up)),
    )
    .in_sidecar(),
    gauge(
        "plimsoll_broker_info",
        "Always 1; the labels hold the broker's advertised address and its rack.",
        Broker(|broker, out| {
            let rack = broker.rack.as_deref().unwrap_or_default();
            out.info(broker.address.as_deref().map(|address| [address, rack]));
        }),
    )
    .labels(&["address", "rack"]),
    gauge(
        "plimsoll_broker_leaders",
        "Partitions of watched topics that the broker leads.",
        Broker(|broker, out| out.value(broker.leaders)),
    ),
    gauge(
        "plimsoll_broker_replicas",
        "Replicas of watched topics that are assigned to the broker.",
        Broker(|broker, out| out.value(broker.replicas)),
    ),
];

/// A timestamp of zero (the epoch) means that no poll has ended yet.
fn unix_time(at: Timestamp) -> Option<Duration> {
    (at > Timestamp::EPOCH).then(|| at.since(Timestamp::EPOCH))
}
