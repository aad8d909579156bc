//! A proxy in front of real brokers, for what they will not do on demand: lack an API, answer late, wrongly
//! or never. It also counts requests and bytes.
//!
//! It puts its own addresses into the replies that name brokers, so the brokers need no setting for it and
//! any number of proxies can share them. Rules take effect on the next request.

mod relay;
mod rules;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use bytes::Bytes;
pub use kafka_protocol::messages::ApiKey;
use kafka_protocol::protocol::Request;

use self::rules::Rules;
use crate::{Kafka, free_port};

/// What becomes of a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It never comes, nor does any later one on its connection, which stays open.
    Silence,
    /// Half of it comes, and the connection closes.
    CutShort,
    /// Its body is noise of the same length.
    Noise,
    /// A few bits of its body are flipped, so that it often still decodes.
    FlippedBits,
}

/// What a client meets when it next uses a connection that a load balancer has forgotten.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dropped {
    BlackHole,
    Reset,
}

/// A request that reached the proxy.
#[derive(Clone, Debug)]
pub struct Seen {
    pub api: i16,
    pub version: i16,
    /// The position of its broker among those given to the proxy.
    pub upstream: usize,
    /// Numbered from 0, in the order in which they were accepted.
    pub connection: usize,
    pub at: Instant,
    message: Bytes,
}

#[derive(Default)]
struct Traffic {
    requests: Vec<Seen>,
    bytes: u64,
    connections: usize,
    open: BTreeMap<usize, TcpStream>,
    /// The connections with a lower number than this were dropped without notice, in this way.
    dropped: Option<(usize, Dropped)>,
}

struct Shared {
    /// Each broker's own address, and the one that the proxy listens on for it.
    routes: Vec<(String, SocketAddr)>,
    rules: Mutex<Rules>,
    traffic: Mutex<Traffic>,
    stopping: AtomicBool,
}

/// Stops listening and closes its connections when dropped.
pub struct Proxy {
    shared: Arc<Shared>,
    acceptors: Vec<JoinHandle<()>>,
}

impl Proxy {
    /// In front of every broker's plaintext listener.
    pub fn before(kafka: &Kafka) -> Self {
        Self::to(kafka.broker_ids().map(|id| kafka.address(id)))
    }

    /// In front of listeners without TLS, each given as it is advertised.
    pub fn to(upstreams: impl IntoIterator<Item = String>) -> Self {
        Self::routing(
            upstreams.into_iter().map(|upstream| (upstream, (Ipv4Addr::LOCALHOST, free_port()).into())),
        )
    }

    /// Listens for each broker on a loopback address of the caller's choice.
    pub fn routing(routes: impl IntoIterator<Item = (String, SocketAddr)>) -> Self {
        let shared = Arc::new(Shared {
            routes: routes.into_iter().collect(),
            rules: Mutex::default(),
            traffic: Mutex::default(),
            stopping: AtomicBool::new(false),
        });
        let acceptors = shared.routes.iter().enumerate().map(|(upstream, (_, address))| {
            assert!(address.ip().is_loopback(), "{address} is not a loopback address");
            let listener = TcpListener::bind(address).expect("the proxy's port is free");
            let shared = Arc::clone(&shared);
            thread::spawn(move || {
                for client in
                    listener.incoming().take_while(|_| !shared.stopping.load(Ordering::SeqCst)).flatten()
                {
                    relay::start(&shared, upstream, client);
                }
            })
        });
        Self { acceptors: acceptors.collect(), shared }
    }

    /// The proxy's addresses, separated by commas.
    pub fn bootstrap(&self) -> String {
        self.shared.routes.iter().map(|(_, address)| address.to_string()).collect::<Vec<_>>().join(",")
    }

    /// Leaves `api` out of ApiVersions. As with a broker, using it anyway closes the connection.
    pub fn hide(&self, api: ApiKey) {
        self.rules().offers.insert(api as i16, None);
    }

    /// Offers only these versions of `api`, and closes the connection on any other.
    pub fn offer(&self, api: ApiKey, versions: RangeInclusive<i16>) {
        self.rules().offers.insert(api as i16, Some(versions));
    }

    /// Holds back every reply, as distance does: requests sent together are answered together.
    pub fn delay(&self, delay: Duration) {
        self.rules().delay = delay;
    }

    /// Holds back every reply for as long as a link of this speed would take over it.
    pub fn slow_link(&self, bytes_per_second: u32) {
        self.rules().bytes_per_second = Some(bytes_per_second);
    }

    pub fn fault(&self, api: ApiKey, fault: Fault) {
        self.rules().faults.insert(api as i16, fault);
    }

    /// Edits every reply to `R`.
    pub fn rewrite<R: Request>(&self, edit: impl Fn(&mut R::Response) + Send + Sync + 'static) {
        let edit = move |message, version| rules::edited::<R>(message, version, &edit);
        self.rules().edits.insert(R::KEY, Arc::new(edit));
    }

    /// Drops every rule.
    pub fn heal(&self) {
        *self.rules() = Rules::default();
    }

    /// Closes the open connections, as a broker does with idle ones.
    pub fn hang_up(&self) {
        for client in self.traffic().open.values() {
            let _ = client.shutdown(Shutdown::Both);
        }
    }

    /// Forgets the open connections without telling their clients. New ones work.
    pub fn drop_connections(&self, how: Dropped) {
        let mut traffic = self.traffic();
        traffic.dropped = Some((traffic.connections, how));
    }

    /// The requests since the start or the last [`Self::reset_counts`].
    pub fn seen(&self) -> Vec<Seen> {
        self.traffic().requests.clone()
    }

    pub fn count(&self, api: ApiKey) -> usize {
        self.traffic().requests.iter().filter(|seen| seen.api == api as i16).count()
    }

    /// The requests of one kind, decoded.
    pub fn requests<R: Request>(&self) -> Vec<R> {
        let seen = self.seen().into_iter().filter(|seen| seen.api == R::KEY);
        seen.map(|seen| rules::request::<R>(seen.message, seen.version)).collect()
    }

    /// In both directions, since the start or the last [`Self::reset_counts`].
    pub fn bytes(&self) -> u64 {
        self.traffic().bytes
    }

    pub fn reset_counts(&self) {
        let mut traffic = self.traffic();
        (traffic.requests, traffic.bytes) = (Vec::new(), 0);
    }

    /// How many it has ever accepted.
    pub fn connections(&self) -> usize {
        self.traffic().connections
    }

    fn rules(&self) -> MutexGuard<'_, Rules> {
        self.shared.rules.lock().unwrap()
    }

    fn traffic(&self) -> MutexGuard<'_, Traffic> {
        self.shared.traffic.lock().unwrap()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.stopping.store(true, Ordering::SeqCst);
        for ((_, address), acceptor) in self.shared.routes.iter().zip(self.acceptors.drain(..)) {
            // Wakes the acceptor, which then sees that it is to stop.
            if TcpStream::connect(address).is_ok() {
                let _ = acceptor.join();
            }
        }
        self.hang_up();
    }
}
