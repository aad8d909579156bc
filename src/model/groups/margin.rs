//! How long until retention may delete a group's oldest unread record. It errs on the early side: a
//! record goes with its segment, which can only be later.

use std::time::Duration;

use super::partition_lag::PartitionLag;
use crate::model::partition::PartitionState;
use crate::model::topics::TopicState;
use crate::model::{Context, Poll, Timestamp};

/// The size of the unread records is an estimate, so a tenth is added to keep the margin early.
const SIZE_ALLOWANCE: f64 = 1.1;

/// `None` if no known retention limit applies to the record.
pub(super) fn retention_margin(
    topic: &TopicState,
    partition: &PartitionState,
    partition_lag: &PartitionLag,
    context: &Context,
) -> Option<Duration> {
    let config = topic.config(context.poll).filter(|config| config.deletes)?;
    let unread = partition_lag.unread?;
    let by_time = |from: Timestamp| Some((from + config.retention?).since(context.now));
    let by_size = |offset| by_size(topic, partition, offset, config.retention_bytes?, context.poll);
    // An earlier record with a newer stamp keeps this one, until either limit takes that record.
    let kept_for =
        unread.kept_by.and_then(|(offset, from)| by_time(from).into_iter().chain(by_size(offset)).min());
    let by_time = unread.retained_from.and_then(by_time).map(|left| left.max(kept_for.unwrap_or_default()));
    by_time.into_iter().chain(by_size(partition_lag.next)).min()
}

/// Kafka deletes a segment only when the segments after it hold `limit` bytes, and those all lie after `offset`.
fn by_size(
    topic: &TopicState,
    partition: &PartitionState,
    offset: i64,
    limit: u64,
    poll: Poll,
) -> Option<Duration> {
    let end = partition.end(poll)?;
    let (history, sampled) = (partition.size_history.as_deref(), topic.batches.median_record_bytes());
    let seen = history
        .zip(partition.end_asked())
        .and_then(|(history, at)| history.bytes_from(offset, (end, at), sampled));
    let bytes = seen.or_else(|| Some(partition.bytes.record_bytes()? * (end - offset).max(0) as f64))?;
    let room = limit as f64 - bytes * SIZE_ALLOWANCE;
    if room <= 0.0 {
        return Some(Duration::ZERO);
    }
    // The forecasts' rate is smoothed, so it trails a rise.
    let latest = history.and_then(|history| history.bytes_per_second);
    let latest = latest.or_else(|| Some(partition.records_per_second(poll)? * sampled?));
    let rate = latest.into_iter().chain(partition.bytes.bytes_per_second()).reduce(f64::max)?;
    Duration::try_from_secs_f64(room / rate).ok()
}
