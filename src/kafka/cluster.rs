//! The brokers of one cluster: finding them, and asking many at once.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use tokio::task::JoinSet;

use super::api::{self, Layout};
use super::binding::BootstrapIds;
use super::bootstrap::{Scan, ScanResult};
use super::{Cause, Connector, Error, Link, Timeouts, unwind};
use crate::config::Address;
use crate::model::{BrokerId, Metadata};

/// How many brokers that accept a connection and then fail Metadata are tried in one go.
const METADATA_ATTEMPTS: usize = 3;
/// How long silent bootstrap addresses are waited for, once one has answered.
const BOOTSTRAP_GRACE: Duration = Duration::from_secs(3);
/// How many connections are made to each bootstrap address where it matters most that it leads to one cluster.
const FULL_SCAN_CONNECTIONS: usize = 3;
/// Every five minutes, at the default interval.
const RECHECK_BOOTSTRAP_POLLS: u32 = 20;

/// Which of a broker's connections to use. Requests on one are served in turn, and a broker mutes it
/// while a quota is exceeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// Groups and offsets, which brokers answer from memory.
    Lag,
    /// Records, which may come from a cold disk and count against a byte quota.
    Reads,
}

struct Broker {
    lag: Link,
    reads: Link,
}

pub struct Cluster {
    connector: Connector,
    timeouts: Timeouts,
    bootstrap: Vec<Link>,
    brokers: BTreeMap<BrokerId, Broker>,
    /// Metadata comes from one broker for as long as that works, so that it never steps back in time.
    metadata_broker: Option<BrokerId>,
    /// The last broker that was asked to vouch for the informant.
    cross_check_broker: Option<BrokerId>,
    /// If set, no other broker is asked for Metadata, except through the bootstrap addresses.
    pinned_broker: Option<BrokerId>,
    controller: Option<BrokerId>,
    /// If set, Metadata is asked about no other topic.
    only_topic: Option<String>,
    full_bootstrap_scan: bool,
    follows_rebuilds: bool,
    recheck: BootstrapRecheck,
}

/// A look, beside the polls, at the bootstrap addresses that have yet to be seen in the bound cluster.
#[derive(Default)]
struct BootstrapRecheck {
    task: JoinSet<BootstrapIds>,
    polls_until_due: u32,
    error: Option<Error>,
}

impl Cluster {
    pub fn new(
        connector: Connector,
        bootstrap: &[Address],
        pinned_broker: Option<BrokerId>,
        timeouts: Timeouts,
    ) -> Self {
        let link = |address: &Address| Link::new(connector.clone(), address.clone(), false, timeouts);
        let bootstrap = bootstrap.iter().map(link).collect();
        Self {
            connector,
            timeouts,
            bootstrap,
            brokers: BTreeMap::new(),
            metadata_broker: pinned_broker,
            cross_check_broker: None,
            pinned_broker,
            controller: None,
            only_topic: None,
            full_bootstrap_scan: false,
            follows_rebuilds: false,
            recheck: BootstrapRecheck::default(),
        }
    }

    pub fn with_only_topic(self, topic: &str) -> Self {
        Self { only_topic: Some(topic.to_owned()), ..self }
    }

    /// Waits for every bootstrap address, however slow, before it takes the list to lead to one cluster.
    pub fn with_full_bootstrap_scan(self) -> Self {
        Self { full_bootstrap_scan: true, ..self }
    }

    /// Keeps an eye on the bootstrap addresses, and moves the binding to a cluster that replaces the bound one there.
    /// Only for watching: what was checked on the old cluster says nothing of the new one.
    pub fn following_rebuilds(self) -> Self {
        Self { follows_rebuilds: true, ..self }
    }

    /// Call it once in each poll that has read the metadata. Fails while a bootstrap address that was silent or
    /// absent at first is known to lead to another cluster.
    pub fn recheck_bootstrap(&mut self) -> Result<(), Error> {
        let binding = &self.connector.binding;
        if let Some(found) = self.recheck.task.try_join_next().map(unwind) {
            self.recheck.error = binding.recheck(&found).err().map(Error::from);
        }
        self.recheck.polls_until_due = self.recheck.polls_until_due.saturating_sub(1);
        let is_due = self.follows_rebuilds && self.recheck.polls_until_due == 0;
        if is_due && self.recheck.task.is_empty() && binding.is_bound() {
            let scan =
                Scan { skipped: binding.confirmed_endpoints(), grace: self.timeouts.step, ..self.scan() };
            self.recheck.task.spawn(async { scan.run().await.found });
            self.recheck.polls_until_due = RECHECK_BOOTSTRAP_POLLS;
        }
        self.recheck.error.clone().map_or(Ok(()), Err)
    }

    /// Starts a poll by reading the metadata, and learns the brokers from it.
    pub async fn metadata(&mut self) -> Result<Metadata, Error> {
        self.begin_poll();
        self.read_metadata().await
    }

    /// The same, after asking one of the other brokers, in turn, whether the informant is still among the live.
    /// One that is cut off from the controller goes on giving its last metadata, and the frozen ends of the logs
    /// that it no longer leads. Only the others can tell.
    pub async fn cross_checked_metadata(&mut self) -> Result<Metadata, Error> {
        self.cross_check_broker = next_in_turn(
            self.answering().filter(|id| Some(*id) != self.metadata_broker),
            self.cross_check_broker,
        );
        self.begin_poll();
        if let Some(metadata_broker) = self.metadata_broker.filter(|_| self.pinned_broker.is_none())
            && let Some(Broker { lag, .. }) = self.cross_check_broker.and_then(|id| self.brokers.get_mut(&id))
        {
            lag.begin_step();
            if api::live_brokers(lag)
                .await
                .is_ok_and(|live| !live.is_empty() && !live.contains(&metadata_broker))
            {
                self.metadata_broker = self.cross_check_broker;
            }
        }
        self.read_metadata().await
    }

    fn begin_poll(&mut self) {
        let lanes = self.brokers.values_mut().flat_map(|broker| [&mut broker.lag, &mut broker.reads]);
        lanes.chain(&mut self.bootstrap).for_each(Link::begin_poll);
    }

    async fn read_metadata(&mut self) -> Result<Metadata, Error> {
        let (source, layout) = self.find_layout().await?;
        self.update_brokers(layout.addresses, &source);
        self.controller = layout.controller;
        Ok(layout.metadata)
    }

    async fn find_layout(&mut self) -> Result<(Address, Layout), Error> {
        let only = self.only_topic.as_deref();
        if let Some(Broker { lag, .. }) = self.metadata_broker.and_then(|id| self.brokers.get_mut(&id)) {
            lag.begin_step();
            match api::metadata(lag, only).await {
                Ok(layout) => return Ok((lag.address().clone(), layout)),
                // A second connection would only dodge the quota.
                Err(error @ Error { cause: Cause::Throttled(_), .. }) => return Err(error),
                Err(error) => tracing::debug!(%error, "asking another broker for metadata"),
            }
        }
        if self.pinned_broker.is_none() {
            let others = self.brokers.iter_mut().filter(|(id, _)| Some(**id) != self.metadata_broker);
            if let Ok(found) =
                metadata_from_first_to_connect(others.map(|(_, broker)| &mut broker.lag), only).await
            {
                return Ok(found);
            }
        }
        let scan = if self.connector.binding.is_bound() {
            // Every dial resolves its name anew, so this finds a cluster that has moved.
            match metadata_from_first_to_connect(self.bootstrap.iter_mut(), only).await {
                Err(Error { cause: Cause::WrongCluster(_), .. }) => {}
                outcome => return outcome,
            }
            Scan { connections_each: FULL_SCAN_CONNECTIONS, ..self.scan() }
        } else if self.full_bootstrap_scan {
            Scan { connections_each: FULL_SCAN_CONNECTIONS, grace: self.timeouts.step, ..self.scan() }
        } else {
            self.scan()
        };
        self.bind(scan).await
    }

    fn scan(&self) -> Scan {
        Scan {
            connector: self.connector.clone(),
            addresses: self.bootstrap.iter().map(|link| link.address().clone()).collect(),
            skipped: BTreeSet::new(),
            connections_each: 1,
            timeout: self.timeouts.step,
            grace: BOOTSTRAP_GRACE,
        }
    }

    /// Decides which cluster the bootstrap addresses stand for, and reads its metadata.
    async fn bind(&mut self, scan: Scan) -> Result<(Address, Layout), Error> {
        let ScanResult { found, connections, mut failure } = scan.run().await;
        self.connector.binding.bind(&found, self.follows_rebuilds)?;
        // The brokers that were turned away in this poll may belong to the cluster that is bound now.
        self.begin_poll();
        self.recheck = BootstrapRecheck::default();
        let connections = connections.into_iter().filter(|connection| connection.check_cluster().is_ok());
        for connection in connections.take(METADATA_ATTEMPTS) {
            let Some(link) = self.bootstrap.iter_mut().find(|link| link.address() == connection.address())
            else {
                continue;
            };
            link.use_connection(connection);
            link.begin_step();
            match api::metadata(link, self.only_topic.as_deref()).await {
                Ok(layout) => return Ok((link.address().clone(), layout)),
                Err(error) => failure = Some(error),
            }
        }
        Err(failure.unwrap_or_else(no_broker))
    }

    fn update_brokers(&mut self, addresses: BTreeMap<BrokerId, Address>, source: &Address) {
        self.connector.binding.set_brokers(addresses.values().cloned().collect());
        let mut known = mem::take(&mut self.brokers);
        for (id, address) in addresses {
            let unmoved = known.remove(&id).filter(|broker| *broker.lag.address() == address);
            let broker =
                unmoved.unwrap_or_else(|| Broker { lag: self.link(&address), reads: self.link(&address) });
            self.brokers.insert(id, broker);
        }

        for (id, Broker { lag, .. }) in known {
            tracing::info!(broker = id, address = %lag.address(), "a broker has left the cluster");
        }

        let mut at_source = self.brokers.iter_mut().find(|(_, broker)| broker.lag.address() == source);
        for link in &mut self.bootstrap {
            if let Some((_, broker)) = &mut at_source
                && link.address() == source
            {
                broker.lag.take_connection_from(link);
            }
            link.disconnect();
        }
        self.metadata_broker = self.pinned_broker.or(at_source.map(|(id, _)| *id));
    }

    /// Ends a poll. If the metadata misled us, its source may be cut off from the controller, so the
    /// next poll asks another broker.
    pub fn end_poll(&mut self, metadata_was_wrong: bool) {
        if self.pinned_broker.is_none()
            && (metadata_was_wrong || self.metadata_broker.is_none_or(|id| !self.is_answering(id)))
        {
            self.metadata_broker = next_in_turn(self.answering(), self.metadata_broker);
        }
    }

    pub fn brokers(&self) -> impl Iterator<Item = BrokerId> {
        self.brokers.keys().copied()
    }

    pub fn controller(&self) -> Option<BrokerId> {
        self.controller
    }

    /// False for a broker that sits out this poll.
    pub fn is_answering(&self, id: BrokerId) -> bool {
        self.brokers
            .get(&id)
            .is_some_and(|broker| broker.lag.skipped_this_poll().is_none() && !broker.lag.has_timed_out())
    }

    fn answering(&self) -> impl Iterator<Item = BrokerId> {
        self.brokers().filter(|id| self.is_answering(*id))
    }

    /// The best broker for a request that any can answer.
    pub fn any_broker(&self) -> Option<BrokerId> {
        let metadata_broker = self.metadata_broker.filter(|id| self.is_answering(*id));
        metadata_broker.or_else(|| self.answering().next()).or_else(|| self.brokers().next())
    }

    /// A link of its own to a broker: `old`, unless that leads elsewhere.
    pub fn side_link(&self, id: BrokerId, old: Option<Link>) -> Result<Link, Error> {
        let address = self.brokers.get(&id).ok_or_else(|| not_live(id))?.lag.address();
        Ok(old.filter(|link| link.address() == address).unwrap_or_else(|| self.link(address)))
    }

    fn link(&self, address: &Address) -> Link {
        Link::new(self.connector.clone(), address.clone(), true, self.timeouts)
    }

    /// One step of a poll. Brokers work side by side, each through its own jobs in order and against its
    /// own deadline. Every job reaches `take` once, as soon as it ends, so replies never pile up.
    pub async fn scatter<J, T>(
        &mut self,
        lane: Lane,
        jobs: impl IntoIterator<Item = (BrokerId, J)>,
        ask: impl AsyncFn(&mut Link, &J) -> Result<T, Error>,
        mut take: impl FnMut(BrokerId, J, Result<T, Error>),
    ) {
        let mut queues = BTreeMap::<BrokerId, Vec<J>>::new();
        for (id, job) in jobs {
            match self.brokers.get(&id).map(|broker| broker.lag.skipped_this_poll()) {
                None => take(id, job, Err(not_live(id))),
                Some(Some(error)) => take(id, job, Err(error.clone())),
                Some(None) => queues.entry(id).or_default().push(job),
            }
        }

        let (ask, take) = (&ask, &RefCell::new(take));
        let workers = self.brokers.iter_mut().filter_map(|(&id, broker)| {
            let queue = queues.remove(&id)?;
            let link = match lane {
                Lane::Lag => &mut broker.lag,
                Lane::Reads => &mut broker.reads,
            };
            Some(async move {
                link.begin_step();
                for job in queue {
                    let outcome = ask(link, &job).await;
                    take.borrow_mut()(id, job, outcome);
                }
            })
        });
        join_all(workers).await;
    }
}

/// The lowest id above `last`, or else the lowest of all.
fn next_in_turn(ids: impl Iterator<Item = BrokerId>, last: Option<BrokerId>) -> Option<BrokerId> {
    ids.min_by_key(|&id| (Some(id) <= last, id))
}

/// Dials all of `links` and asks the first to accept, so that silent brokers cost no time.
async fn metadata_from_first_to_connect(
    links: impl Iterator<Item = &mut Link>,
    only: Option<&str>,
) -> Result<(Address, Layout), Error> {
    let mut dials: FuturesUnordered<_> = links.map(async |link| link.redial().await.map(|()| link)).collect();
    let mut failure = None;
    let mut attempts = 0;
    while attempts < METADATA_ATTEMPTS
        && let Some(dialed) = dials.next().await
    {
        match dialed {
            Ok(link) => {
                attempts += 1;
                link.begin_step();
                match api::metadata(link, only).await {
                    Ok(layout) => return Ok((link.address().clone(), layout)),
                    Err(error) => failure = Some(error),
                }
            }
            Err(error) => error.replace_if_more_specific(&mut failure),
        }
    }
    Err(failure.unwrap_or_else(no_broker))
}

fn no_broker() -> Error {
    Cause::Unreachable("no broker is known".into()).into()
}

fn not_live(id: BrokerId) -> Error {
    Cause::Unreachable(format!("broker {id} is not among the cluster's live brokers")).into()
}
