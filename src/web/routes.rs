//! Which path serves what.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::routing::get;
use axum::{Router, middleware};

use super::renderer::Renderer;
use super::{api, auth, policy, scrape, status_page};
use crate::metrics::SnapshotStore;

/// `telemetry_path` holds no character that is special in a route or in HTML; `config` sees to that.
pub(super) fn router(telemetry_path: &str, store: SnapshotStore, renderer: Renderer) -> Router {
    let mut protected = api::router(renderer.clone()).route(telemetry_path, scrape::route(store));
    if telemetry_path != "/" {
        protected = protected.route("/", status_page::route(renderer, telemetry_path));
    }
    let not_found = (StatusCode::NOT_FOUND, format!("Not found. The metrics are at {telemetry_path}\n"));
    // The health probes need no password: they reveal nothing, and a kubelet has no good way to hold one. They
    // do not depend on Kafka either, because this process is needed most while Kafka is down.
    let mut router = protected
        .fallback(not_found)
        .layer(middleware::from_fn_with_state(Arc::default(), auth::require_password))
        .route("/-/healthy", get("Plimsoll is healthy.\n"))
        .route("/-/ready", get("Plimsoll is ready.\n"));
    if telemetry_path != "/healthz" {
        // Deployments of kafka_exporter point their probes at this path.
        router = router.route("/healthz", get("ok"));
    }
    router.layer(middleware::from_fn(policy::add_headers))
}
