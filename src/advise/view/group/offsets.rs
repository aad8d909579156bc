//! The parts of a group's view that are about its committed offsets, and the transaction that blocks it.

use serde::Serialize;

use crate::advise::abort::abort_command;
use crate::advise::units::seconds;
use crate::model::{BlockingTransaction, Group, Snapshot};

#[derive(Debug, Serialize)]
pub struct OffsetsView<'a> {
    pub last_commit_timestamp_seconds: Option<f64>,
    pub skipped_records_total: u64,
    pub offsets_expire_in_seconds: Option<f64>,
    pub offsets_expired: bool,
    pub blocking_transaction: Option<TransactionView<'a>>,
}

impl<'a> OffsetsView<'a> {
    pub fn new(group: &'a Group, snapshot: &Snapshot) -> Self {
        let offsets = &group.offsets;
        let transaction = offsets.blocked_by.as_deref();
        Self {
            last_commit_timestamp_seconds: offsets.last_commit(snapshot).map(|time| time.as_seconds()),
            skipped_records_total: offsets.skipped_records_total,
            offsets_expire_in_seconds: seconds(offsets.expire_in()),
            offsets_expired: offsets.have_expired,
            blocking_transaction: transaction.map(|transaction| TransactionView::new(transaction, snapshot)),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct TransactionView<'a> {
    pub topic: &'a str,
    pub partition: i32,
    pub first_offset: i64,
    pub age_seconds: f64,
    pub producer_id: Option<i64>,
    pub transactional_id: Option<&'a str>,
    pub abort_command: String,
}

impl<'a> TransactionView<'a> {
    fn new(transaction: &'a BlockingTransaction, snapshot: &Snapshot) -> Self {
        let owner = transaction.owner.as_ref();
        Self {
            topic: &transaction.topic,
            partition: transaction.partition,
            first_offset: transaction.first_offset,
            age_seconds: transaction.age.as_secs_f64(),
            producer_id: owner.map(|owner| owner.producer_id),
            transactional_id: owner.and_then(|owner| owner.transactional_id.as_deref()),
            abort_command: abort_command(transaction, &snapshot.access).to_string(),
        }
    }
}
