//! Names the open transaction that holds a group up, and says how to abort it.

use crate::advise::abort::abort_command;
use crate::advise::units::{self, duration};
use crate::model::{Access, BlockingTransaction};

/// Sentences to append to the summary of a finding.
pub(super) fn describe(transaction: &BlockingTransaction) -> String {
    let BlockingTransaction { topic, partition, first_offset, age, owner } = transaction;
    let whose = owner.as_ref().map(|owner| {
        let id = owner
            .transactional_id
            .as_deref()
            .map(|id| format!(", whose transactional id is {}", units::name(id)));
        format!(" It belongs to producer {}{}.", owner.producer_id, id.unwrap_or_default())
    });
    format!(
        " The transaction at offset {first_offset} of {topic}/{partition} has been open for {}.{}",
        duration(*age),
        whose.unwrap_or_default()
    )
}

/// Sentences to append to the advice to fix the producer.
pub(super) fn action(transaction: &BlockingTransaction, access: &Access) -> String {
    let abort = abort_command(transaction, access).in_text();
    match transaction.owner.as_ref().and_then(|owner| owner.ongoing) {
        Some(ongoing) => format!(
            " Kafka aborts the transaction once it is {} old. To discard its \
             records now and fence the producer, run {abort} from Kafka 4.1 or later.",
            duration(ongoing.timeout)
        ),
        None => format!(
            " Stop it if it still runs, or it could commit the rest of the \
             transaction. If that stays open, discard its records on this partition with {abort}."
        ),
    }
}
