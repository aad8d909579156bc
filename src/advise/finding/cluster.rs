//! What is wrong with a cluster as a whole: its brokers, its replication and its retention.

use super::types::{Finding, Severity, Subject, doctor};
use crate::advise::units::{self, duration, percent, plural};
use crate::model::{Partition, RetentionStuck, Snapshot, Status, Topic};

/// What stops, or is about to stop, producers and consumers.
pub(super) fn availability(snapshot: &Snapshot) -> Vec<Finding> {
    if !snapshot.up {
        return unreachable(snapshot).into_iter().collect();
    }
    let mut findings = replication(snapshot);
    findings.extend(snapshot.brokers.iter().filter(|broker| !broker.up).map(|broker| {
        let (state, action) = match &broker.address {
            Some(address) => (
                format!("does not answer at {}", units::name(address)),
                "Check that it runs, that its disks have room, and that this address can be reached from here.",
            ),
            None => (
                "has left the cluster, but still has replicas".into(),
                "Start it again. If it is gone for good, reassign its partitions.",
            ),
        };
        let (subject, summary) = (Subject::Broker { broker: broker.id }, format!("Broker {} {state}.", broker.id));
        Finding::warning("broker_down", subject, summary, action)
    }));
    findings
}

fn unreachable(snapshot: &Snapshot) -> Option<Finding> {
    snapshot.has_polled().then(|| {
        let problem = snapshot.collectors.iter().flat_map(|health| &health.problems).next();
        let cause = problem.map(|problem| format!(": {}", problem.message.trim_end_matches('.')));
        let summary = format!("The cluster cannot be read{}.", cause.unwrap_or_default());
        let action = format!("Check that the brokers run, then run {}.", doctor(snapshot));
        Finding::new(Severity::Critical, "cluster_unreadable", Subject::Cluster, summary, action)
    })
}

fn replication(snapshot: &Snapshot) -> Vec<Finding> {
    let Some(overview) = &snapshot.overview else { return Vec::new() };
    let mut findings = Vec::new();
    let mut report = |severity, kind, count: u32, state, action, test: fn(&Topic, &Partition) -> bool| {
        if count == 0 {
            return;
        }
        let affected = |topic: &&Topic| topic.partitions.iter().any(|partition| test(topic, partition));
        let example = snapshot.topics.iter().find(affected).map(|topic| match count {
            1 => format!(" of {}", topic.name),
            _ => format!(" (of {}, for example)", topic.name),
        });
        let (partitions, verb) = (plural(count.into(), "partition"), if count == 1 { "is" } else { "are" });
        let summary = format!("{partitions}{} {verb} {state}.", example.unwrap_or_default());
        findings.push(Finding::new(severity, kind, Subject::Cluster, summary, action));
    };
    report(
        Severity::Critical,
        "partitions_offline",
        overview.offline_partitions,
        "without a leader and can be neither read nor written",
        "Bring back a broker that holds an in-sync replica. An unclean election loses records.",
        |_, partition| partition.leader.is_none(),
    );
    report(
        Severity::Critical,
        "under_min_isr",
        overview.under_min_isr_partitions.unwrap_or(0),
        "below min.insync.replicas, so writes with acks=all fail",
        if overview.under_replicated_partitions == 0 {
            "Every replica is in sync, so min.insync.replicas exceeds the replication factor. Lower it, or add \
             replicas."
        } else {
            "Bring back the brokers that are down or lagging, and restart no other until then."
        },
        |topic, partition| {
            let (replicas, in_sync) = (partition.replicas.len(), partition.in_sync.len());
            topic.config.as_ref().and_then(|config| config.is_under_min_in_sync(replicas, in_sync))
                == Some(true)
        },
    );
    report(
        Severity::Warning,
        "under_replicated",
        overview.under_replicated_partitions,
        "short of in-sync replicas",
        "Find the broker that is down or slow, and restart no other until it has caught up.",
        |_, partition| partition.in_sync.len() < partition.replicas.len(),
    );
    findings
}

/// Problems that are not urgent.
pub(super) fn maintenance(snapshot: &Snapshot) -> impl Iterator<Item = Finding> {
    let is_too_full = |ratio: &f64| *ratio > snapshot.thresholds.disk_failover;
    let failover = snapshot.disks.failover_used_ratio.filter(is_too_full).map(|ratio| {
        let summary =
            format!("Moving the fullest broker's replicas would leave the others {} full.", percent(ratio));
        let action = "Add a broker or disk space before you lose one.";
        Finding::warning("no_failover_room", Subject::Cluster, summary, action)
    });
    let abandoned = snapshot.groups.iter().filter(|group| group.status == Status::Abandoned).count();
    let abandoned = (abandoned > 0).then(|| {
        let verb = if abandoned == 1 { "looks" } else { "look" };
        let summary = format!("{} {verb} abandoned.", plural(abandoned as u64, "group"));
        let action = "Delete those that are no longer used. Name in the config any that should run.";
        Finding::new(Severity::Info, "groups_abandoned", Subject::Cluster, summary, action)
    });
    failover.into_iter().chain(snapshot.topics.iter().filter_map(retention_stuck)).chain(abandoned)
}

pub(super) fn retention_stuck(topic: &Topic) -> Option<Finding> {
    let (state, action) = match topic.storage.retention_stuck? {
        RetentionStuck::Overdue => {
            let oldest =
                topic.storage.oldest_record_age.map(|age| format!(": its oldest is {} old", duration(age)));
            (
                format!("keeps records long past its retention{}", oldest.unwrap_or_default()),
                "Look for records stamped in the future, which pin their segment, and for a long segment.ms.",
            )
        }
        RetentionStuck::Compaction => (
            "is compacted, yet only grows".into(),
            "Read log-cleaner.log on its brokers, and check that its keys do repeat.",
        ),
    };
    let subject = Subject::Topic { topic: topic.name.clone() };
    Some(Finding::warning("retention_stuck", subject, format!("{} {state}.", topic.name), action))
}
