//! Where the status page and the API get their work done: one request at a time, off the thread that
//! serves scrapes. However many people look, they take one core at most.

use std::sync::Arc;
use std::time::Duration;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::sync::Mutex;
use tokio::task::{JoinError, spawn_blocking};

use super::history::History;
use crate::metrics::SnapshotStore;
use crate::model::Snapshot;

/// Costs next to nothing unless a new point is due.
const RECORD_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Renderer {
    store: SnapshotStore,
    /// Requests queue here, and one whose client has left is dropped from the queue.
    history: Arc<Mutex<History>>,
}

impl Renderer {
    pub fn new(store: SnapshotStore) -> Self {
        Self { store, history: Arc::default() }
    }

    pub async fn render(
        &self,
        write: impl FnOnce(&[Arc<Snapshot>], &History) -> Response + Send + 'static,
    ) -> Response {
        let headers = [(header::CACHE_CONTROL, "no-store"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
        match self.run_blocking(|snapshots, history| write(snapshots, history)).await {
            Ok(response) => (headers, response).into_response(),
            Err(_) => (StatusCode::INTERNAL_SERVER_ERROR, "This is a bug; see the log.\n").into_response(),
        }
    }

    /// Runs until it is dropped.
    pub async fn record_history(&self) {
        loop {
            // A panic has been logged by its hook, and costs one point of a plot.
            self.run_blocking(|snapshots, history| *history = history.advanced(snapshots)).await.ok();
            tokio::time::sleep(RECORD_EVERY).await;
        }
    }

    async fn run_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&[Arc<Snapshot>], &mut History) -> T + Send + 'static,
    ) -> Result<T, JoinError> {
        let (store, mut history) = (self.store.clone(), self.history.clone().lock_owned().await);
        spawn_blocking(move || work(&store.snapshots(), &mut history)).await
    }
}
