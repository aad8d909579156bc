//! Runs the requests of the status page and the API one at a time, off the thread that serves scrapes. However
//! many arrive, they use one core at most.

use std::sync::Arc;
use std::time::Duration;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::sync::Mutex;
use tokio::task::{JoinError, spawn_blocking};

use super::history::History;
use crate::metrics::{ClusterState, SnapshotStore};

/// How often to check whether the plots are due a new point. The check itself is very cheap.
const RECORD_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Renderer {
    store: SnapshotStore,
    /// The lock is also the queue of requests. One whose client has hung up leaves the queue.
    history: Arc<Mutex<History>>,
}

impl Renderer {
    pub fn new(store: SnapshotStore) -> Self {
        Self { store, history: Arc::default() }
    }

    pub async fn render(
        &self,
        write: impl FnOnce(&[ClusterState], &History) -> Response + Send + 'static,
    ) -> Response {
        let headers = [(header::CACHE_CONTROL, "no-store"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
        match self.run_blocking(|store, history| write(&store.clusters(), history)).await {
            Ok(response) => (headers, response).into_response(),
            Err(_) => (StatusCode::INTERNAL_SERVER_ERROR, "This is a bug; see the log.\n").into_response(),
        }
    }

    /// Adds points to the plots until it is dropped.
    pub async fn record_history(&self) {
        loop {
            // A panic here is logged by the panic hook, and only loses one point.
            self.run_blocking(|store, history| *history = history.advanced(&store.snapshots())).await.ok();
            tokio::time::sleep(RECORD_EVERY).await;
        }
    }

    async fn run_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&SnapshotStore, &mut History) -> T + Send + 'static,
    ) -> Result<T, JoinError> {
        let (store, mut history) = (self.store.clone(), self.history.clone().lock_owned().await);
        spawn_blocking(move || work(&store, &mut history)).await
    }
}
