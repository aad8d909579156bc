//! The command that aborts an open transaction.

use super::command::Command;
use crate::model::{Access, BlockingTransaction};

/// A coordinator aborts a transaction on all of its partitions. One that no coordinator is known to have can be
/// aborted only by writing a marker to the partition.
pub fn abort_command(transaction: &BlockingTransaction, access: &Access) -> Command {
    let tool = Command::kafka(access, "kafka-transactions.sh");
    let coordinated = transaction.owner.as_ref().filter(|owner| owner.ongoing.is_some());
    match coordinated.and_then(|owner| owner.transactional_id.as_ref()) {
        Some(id) => tool.words("forceTerminateTransaction").option("--transactionalId", id),
        None => (tool.words("abort").option("--topic", &transaction.topic))
            .option("--partition", transaction.partition)
            .option("--start-offset", transaction.first_offset),
    }
}
