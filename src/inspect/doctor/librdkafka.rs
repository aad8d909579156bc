//! Reads a few offsets through librdkafka too, which shares no code with the client that polls.

use std::collections::HashMap;

use super::report::Verdict;
use crate::advise::units::plural;
use crate::config::ClusterConfig;
use crate::kafka::{Admin, Cause, Connector, Error, Partial, sample};
use crate::model::{Name, OffsetKind, PartitionRef, Snapshot, TopicOffsets};

const SAMPLE_SIZE: usize = 8;

/// Offsets only grow, so librdkafka's must lie between the poll's, from before, and ours from after.
pub(super) async fn compare(
    admin: &mut Admin,
    config: &ClusterConfig,
    connector: Connector,
    snapshot: &Snapshot,
) -> (Verdict, String) {
    let (partitions, before): (Vec<_>, Vec<_>) = choose_partitions(snapshot).into_iter().unzip();
    if partitions.is_empty() {
        return (Verdict::Skipped, "no partition can be read".into());
    }
    let (bootstrap, asked, timeout) =
        (config.bootstrap_servers.clone(), partitions.clone(), config.request_timeout);
    let read_watermarks = move || sample::watermarks(&connector, &bootstrap, &asked, timeout);
    let theirs = match tokio::task::spawn_blocking(read_watermarks).await {
        Ok(Ok(theirs)) => theirs,
        // Our own client has connected, so this is a limit of librdkafka, which polling does not use.
        Ok(Err(error @ Error { cause: Cause::Unsupported(_) | Cause::Tls(_), .. })) => {
            return (Verdict::Warning, format!("{error}. Only the probe and `compression` need librdkafka"));
        }
        Ok(Err(error)) => return (Verdict::Failed, error.to_string()),
        Err(error) => return (Verdict::Failed, error.to_string()),
    };
    let starts = read(admin, OffsetKind::Start, &partitions).await;
    let ends = read(admin, OffsetKind::End, &partitions).await;

    for ((at, before), (from, to)) in partitions.iter().zip(before).zip(theirs) {
        let key = (at.topic.clone(), at.partition);
        let place = format!("partition {} of {}", at.partition, at.topic);
        let Some((&start, &end)) = starts.get(&key).zip(ends.get(&key)) else {
            return (Verdict::Warning, format!("{place} could not be read a second time"));
        };
        if !(before.0..=start).contains(&from) || !(before.1..=end).contains(&to) {
            let detail = format!("it has {place} from {from} to {to}, and Plimsoll from {start} to {end}");
            return (Verdict::Failed, detail);
        }
    }
    let compared = plural(partitions.len() as u64, "partition");
    (Verdict::Ok, format!("agrees on the start and the end of {compared}"))
}

/// Partitions from all over the cluster, with their start and end. Empty ones prove little, so they are a last resort.
fn choose_partitions(snapshot: &Snapshot) -> Vec<(PartitionRef, (i64, i64))> {
    let mut all = Vec::new();
    for topic in snapshot.topics.iter().filter(|topic| !topic.internal) {
        all.extend(topic.partitions.iter().zip(0..).filter_map(|(log, partition)| {
            let at = PartitionRef {
                topic: topic.name.clone(),
                topic_id: None,
                partition,
                leader: log.leader?,
                leader_epoch: None,
            };
            Some((at, (log.start?, log.end?)))
        }));
    }
    if all.iter().any(|(_, (_, end))| *end > 0) {
        all.retain(|(_, (_, end))| *end > 0);
    }
    let step = all.len().div_ceil(SAMPLE_SIZE).max(1);
    all.into_iter().step_by(step).collect()
}

async fn read(admin: &mut Admin, kind: OffsetKind, partitions: &[PartitionRef]) -> HashMap<(Name, i32), i64> {
    let mut offsets = HashMap::new();
    let on_reply = |reply: Partial<TopicOffsets>, _| {
        for TopicOffsets { topic, partitions } in reply.items {
            offsets.extend(partitions.into_iter().map(|(index, offset)| ((topic.clone(), index), offset)));
        }
    };
    admin.list_offsets(kind, partitions.to_vec(), on_reply).await;
    offsets
}
