//! What the store keeps of one cluster: its latest snapshot, and during an outage the last one that could be read.

use std::sync::Arc;

use crate::model::{Snapshot, Timestamp};

#[derive(Clone, Debug)]
pub struct ClusterState {
    pub latest: Arc<Snapshot>,
    /// When the first of the polls that have failed in a row ended. `None` unless the latest poll failed.
    pub unreadable_since: Option<Timestamp>,
    /// The snapshot from before those polls. The metrics never show it, because Prometheus would take its
    /// figures for new ones.
    pub last_read: Option<Arc<Snapshot>>,
}

impl ClusterState {
    pub(super) fn new(latest: Snapshot, before: Option<&Self>) -> Self {
        let latest = Arc::new(latest);
        if latest.up || !latest.has_polled() {
            return Self { latest, unreadable_since: None, last_read: None };
        }
        let unreadable_since = before.and_then(|before| before.unreadable_since).or(Some(latest.taken_at));
        let last_read = before.and_then(|before| match before.latest.up {
            true => Some(before.latest.clone()),
            false => before.last_read.clone(),
        });
        Self { latest, unreadable_since, last_read }
    }
}
