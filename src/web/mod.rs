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
mod routes;
mod scrape;
mod status_page;
mod tls;
mod users;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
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
            router: routes::router(&config.telemetry_path, store, renderer.clone()),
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
