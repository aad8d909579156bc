//! Whether a broker's list of replicas lacks some that the metadata gives it.
//!
//! A reply can lack them without any error: Redpanda refuses DescribeLogDirs by listing its directory as empty.
//! Added up, such a list would pass for an empty disk.

use crate::model::topics::Topics;
use crate::model::{BrokerId, Context, LogDirReading, Problem, Reason, TopicReplicas, is_probe_topic};

/// Checks a reply that has sizes. `None` if they can be used.
pub(super) fn missing_replicas(
    broker: BrokerId,
    readings: &[LogDirReading],
    topics: &Topics,
    context: &Context,
) -> Option<Problem> {
    // The other shards ask for some replicas only, and show no disks.
    if !context.settings.shard.is_first() {
        return None;
    }
    let expected = topics.replica_counts(broker);
    let online = || readings.iter().filter(|dir| dir.online);
    let listed = || online().flat_map(|dir| dir.topics.iter().flatten());
    let problem = |reason, message| Some(Problem { reason, missing_right: None, message });

    let is_empty = listed().all(|topic| topic.replicas.is_empty());
    if is_empty && expected.assigned > 0 && readings.iter().all(|dir| dir.online) {
        let message = format!(
            "broker {broker} has replicas, but its reply to DescribeLogDirs lists none; \
             check the ACL for Describe on the cluster"
        );
        return problem(Reason::Unauthorized, message);
    }

    // A topic that is being created or deleted also makes a list short for a moment. So a short one is
    // rejected only where its sum would be the disk's level.
    if context.settings.capacities.is_empty() || online().all(|dir| dir.volume.is_some()) {
        return None;
    }
    let found: usize = listed().map(|topic| count_in_sync(topic, broker, topics)).sum();
    if found >= expected.in_sync as usize {
        return None;
    }
    let message = format!(
        "broker {broker} has {} replicas in sync, but its reply to DescribeLogDirs lists {found}",
        expected.in_sync
    );
    problem(Reason::Unavailable, message)
}

/// Of a topic that is not watched, all current replicas are taken to be in sync.
fn count_in_sync(listed: &TopicReplicas, broker: BrokerId, topics: &Topics) -> usize {
    let current = listed.replicas.iter().filter(|replica| !replica.future);
    match topics.get(&listed.topic) {
        Some(topic) => current
            .filter_map(|replica| topic.partition(replica.partition))
            .filter(|partition| partition.leader.is_some() && partition.in_sync.contains(&broker))
            .count(),
        None if is_probe_topic(&listed.topic) => 0,
        None => current.count(),
    }
}
