//! The HTTP server: metrics, the status page, the JSON API and probes, behind whatever TLS and passwords
//! the web config file asks for.
//!
//! Nothing here waits for Kafka. A scrape reads what the clusters' loops last published.

mod api;
mod auth;
mod blank;
mod connections;
mod desk;
mod history;
mod listener;
mod listing;
mod loans;
mod page;
mod policy;
mod query;
mod routes;
mod scrape;
mod tls;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use tokio::net::TcpListener;
use tokio::sync::watch;

use self::desk::Desk;
use crate::config::WebConfig;
use crate::metrics::Board;

pub use policy::Policy;
pub use tls::TlsFiles;

/// A bound socket that is not yet being served.
pub struct Server {
    listener: TcpListener,
    router: Router,
    desk: Desk,
    policy: Policy,
}

impl Server {
    pub async fn bind(config: &WebConfig, policy: Policy, board: Board) -> io::Result<Self> {
        let desk = Desk::new(board.clone());
        Ok(Self {
            listener: listener::bind(&config.listen_address).await?,
            router: routes::router(&config.telemetry_path, board, desk.clone()),
            desk,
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
            policy::follow(&current),
            self.desk.keep_history()
        );
    }
}
