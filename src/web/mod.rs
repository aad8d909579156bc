//! The HTTP server: metrics, the status page, the JSON API and probes, behind whatever TLS and passwords
//! the web config file asks for.
//!
//! Nothing here waits for Kafka. A scrape reads what the clusters' loops last published.

mod api;
mod auth;
mod blank;
mod connections;
mod history;
mod listener;
mod listing;
mod policy;
mod query;
mod renderer;
mod scrape;
mod search;
mod status_page;
mod tls;
mod users;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::http::StatusCode;
use axum::routing::get;
use axum::{Router, middleware};
use tokio::net::TcpListener;
use tokio::sync::watch;

use self::renderer::Renderer;
use crate::config::WebConfig;
use crate::metrics::SnapshotStore;

pub use policy::Policy;
pub use tls::TlsFiles;

/// A bound socket that is not yet being served.
pub struct Server {
    listener: TcpListener,
    router: Router,
    renderer: Renderer,
    policy: Policy,
}

impl Server {
    pub async fn bind(config: &WebConfig, policy: Policy, store: SnapshotStore) -> io::Result<Self> {
        let renderer = Renderer::new(store.clone());
        Ok(Self {
            listener: listener::bind(&config.listen_address).await?,
            router: router(&config.telemetry_path, store, renderer.clone()),
            renderer,
            policy,
        })
    }

    pub fn local_address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves until it is dropped.
    pub async fn run(self) {
        let (current, policies) = watch::channel(Arc::new(self.policy));
        tokio::join!(
            connections::accept(self.listener, self.router, policies),
            policy::reload_on_change(&current),
            self.renderer.record_history()
        );
    }
}

/// `telemetry_path` holds no character that is special in a route or in HTML; `config` sees to that.
fn router(telemetry_path: &str, store: SnapshotStore, renderer: Renderer) -> Router {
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
