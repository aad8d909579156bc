//! Asks every IP address behind the bootstrap list which cluster it belongs to.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use super::binding::{BootstrapIds, Endpoint};
use super::{Connection, Connector, Error, unwind};
use crate::config::Address;

/// One round of connections to all bootstrap addresses.
pub(super) struct Scan {
    pub connector: Connector,
    pub addresses: Vec<Address>,
    pub skipped: BTreeSet<Endpoint>,
    /// More than one can reveal a load balancer in front of two clusters.
    pub connections_each: usize,
    pub timeout: Duration,
    /// How much longer the other addresses are waited for, once one has answered.
    pub grace: Duration,
}

#[derive(Default)]
pub(super) struct ScanResult {
    pub found: BootstrapIds,
    /// In the order in which they answered.
    pub connections: Vec<Connection>,
    /// The most specific of the errors.
    pub failure: Option<Error>,
}

enum Progress {
    Resolved(Address, Vec<SocketAddr>),
    Answered(Endpoint, Box<Connection>),
}

impl Scan {
    pub(super) async fn run(self) -> ScanResult {
        let deadline = Instant::now() + self.timeout;
        let mut tasks = JoinSet::new();
        for address in self.addresses {
            tasks.spawn(async move {
                let sockets = Connector::resolve(&address, deadline).await?;
                Ok::<_, Error>(Progress::Resolved(address, sockets))
            });
        }

        let mut result = ScanResult::default();
        let mut give_up_at = None;
        loop {
            let next = match give_up_at {
                Some(time) => timeout_at(time, tasks.join_next()).await.unwrap_or_default(),
                None => tasks.join_next().await,
            };
            match next.map(unwind) {
                None => return result,
                Some(Err(error)) => error.replace_if_more_specific(&mut result.failure),
                Some(Ok(Progress::Resolved(address, sockets))) => {
                    let endpoints =
                        sockets.iter().map(|&socket| Endpoint { address: address.clone(), socket });
                    for endpoint in endpoints.filter(|endpoint| !self.skipped.contains(endpoint)) {
                        for _ in 0..self.connections_each {
                            tasks.spawn(ask(self.connector.clone(), endpoint.clone(), deadline));
                        }
                    }
                    result.found.resolved.insert(address, sockets);
                }
                Some(Ok(Progress::Answered(endpoint, connection))) => {
                    give_up_at.get_or_insert_with(|| Instant::now() + self.grace);
                    result.found.ids.extend(connection.cluster_id().map(|id| (endpoint, id.to_owned())));
                    result.connections.push(*connection);
                }
            }
        }
    }
}

async fn ask(connector: Connector, endpoint: Endpoint, deadline: Instant) -> Result<Progress, Error> {
    let connection =
        Connection::open_and_identify(&connector, &endpoint.address, Some(endpoint.socket), deadline).await?;
    Ok(Progress::Answered(endpoint, Box::new(connection)))
}
