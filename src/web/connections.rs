//! Accepts HTTP connections, and limits their number, buffers and idle time.
//!
//! If new connections had to wait at the limit, idle clients could lock Prometheus out. So every connection is
//! accepted, and at the limit an old one is closed, from the address that has the most.

use std::collections::HashMap;
use std::net::IpAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use openssl::ssl::{Ssl, SslContext};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};
use tokio_openssl::SslStream;
use tracing::{debug, warn};

use super::policy::{Client, Policy};
use crate::telemetry::Throttle;

/// Leaves most of the usual 1,024 descriptors to the brokers.
const MAX_CONNECTIONS: usize = 256;
/// The most that a request's line and headers may take.
const MAX_BUFFER_BYTES: usize = 16 << 10;
/// For the TLS handshake and the first request's headers together.
const FIRST_REQUEST_WITHIN: Duration = Duration::from_secs(10);
/// From one request to the next, including the time to read the response. It is above the usual scrape
/// intervals.
const NEXT_REQUEST_WITHIN: Duration = Duration::from_secs(100);

type Policies = watch::Receiver<Arc<Policy>>;
/// When a connection's last request arrived; `None` before its first.
type LastRequest = watch::Sender<Option<Instant>>;

struct Connection {
    peer: IpAddr,
    accepted: Instant,
    last_request: LastRequest,
    task: JoinHandle<()>,
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.task.abort();
    }
}

pub(super) async fn accept(listener: TcpListener, router: Router, policies: Policies) {
    let mut open: Vec<Connection> = Vec::new();
    let mut warnings = Throttle::every(Duration::from_secs(60));
    loop {
        let accepted = listener.accept().await;
        open.retain(|connection| !connection.task.is_finished());
        match accepted {
            Ok((stream, peer)) => {
                if open.len() >= MAX_CONNECTIONS {
                    let closed = close_one(&mut open);
                    if let Some(peer) = closed.filter(|_| warnings.allow("full")) {
                        warn!(%peer, limit = MAX_CONNECTIONS, "too many HTTP connections; closing old ones");
                    }
                }
                let (peer, last_request) = (peer.ip().to_canonical(), LastRequest::new(None));
                let task =
                    tokio::spawn(serve(stream, peer, router.clone(), policies.clone(), last_request.clone()));
                open.push(Connection { peer, accepted: Instant::now(), last_request, task });
                // In a flood of connections, let this one read its request before the next is accepted.
                tokio::task::yield_now().await;
            }
            Err(error) => {
                if warnings.allow("accept") {
                    warn!(%error, "cannot accept an HTTP connection");
                }
                // Most likely there are no descriptors left.
                close_one(&mut open);
                sleep(Duration::from_millis(10)).await;
            }
        }
    }
}

/// Closes the least recently active connection of the largest group. Connections are grouped by address and by
/// whether they have sent a request, so that silent ones cannot displace a scrape that comes through the same
/// proxy.
fn close_one(open: &mut Vec<Connection>) -> Option<IpAddr> {
    let group_of = |connection: &Connection| (connection.peer, connection.last_request.borrow().is_some());
    let mut sizes = HashMap::<_, usize>::new();
    for connection in open.iter() {
        *sizes.entry(group_of(connection)).or_default() += 1;
    }
    let (index, _) = open.iter().enumerate().max_by_key(|(_, connection)| {
        let last_active = connection.last_request.borrow().unwrap_or(connection.accepted);
        (sizes.get(&group_of(connection)), std::cmp::Reverse(last_active))
    })?;
    Some(open.swap_remove(index).peer)
}

async fn serve(
    stream: TcpStream,
    peer: IpAddr,
    router: Router,
    mut policies: Policies,
    last_request: LastRequest,
) {
    let mut requests = last_request.subscribe();
    let idle_timeout = async {
        let mut limit = FIRST_REQUEST_WITHIN;
        while let Ok(Ok(())) = timeout(limit, requests.changed()).await {
            limit = NEXT_REQUEST_WITHIN;
        }
    };
    let client = Client { peer, policy: policies.borrow_and_update().clone() };
    let session = async {
        stream.set_nodelay(true).ok();
        match client.policy.tls.clone() {
            None => serve_http(stream, client, router, policies, last_request).await,
            Some(context) => match handshake(&context, stream).await {
                Ok(stream) => serve_http(stream, client, router, policies, last_request).await,
                Err(error) => debug!(%peer, %error, "TLS handshake with an HTTP client failed"),
            },
        }
    };
    tokio::select! {
        () = session => {}
        () = idle_timeout => debug!(%peer, "closed an HTTP connection that was idle or too slow"),
    }
}

async fn handshake(
    context: &SslContext,
    stream: TcpStream,
) -> Result<SslStream<TcpStream>, openssl::ssl::Error> {
    let mut stream = SslStream::new(Ssl::new(context)?, stream)?;
    Pin::new(&mut stream).accept().await?;
    Ok(stream)
}

async fn serve_http(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    client: Client,
    router: Router,
    mut policies: Policies,
    last_request: LastRequest,
) {
    let (peer, router) = (client.peer, TowerToHyperService::new(router));
    let service = service_fn(move |mut request: Request<Incoming>| {
        last_request.send_replace(Some(Instant::now()));
        request.extensions_mut().insert(client.clone());
        router.call(request)
    });
    let mut connection = pin!(
        http1::Builder::new().max_buf_size(MAX_BUFFER_BYTES).serve_connection(TokioIo::new(stream), service)
    );
    let result = tokio::select! {
        result = &mut connection => result,
        // Close the connection when the web config changes, so that a revoked password or certificate stops
        // working at once.
        _ = policies.changed() => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = result {
        debug!(%peer, %error, "an HTTP connection failed");
    }
}
