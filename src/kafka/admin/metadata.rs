//! Finds the cluster and its brokers, reads the metadata, and notices a broker whose metadata is stale.
//!
//! A broker that is cut off from the controller goes on giving the leaders, settings and offsets that it last knew,
//! with no error. Only the other brokers can tell: they no longer count it as live.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::client::{Admin, BootstrapRecheck, Broker, OFFSETS_TOPIC, no_broker};
use crate::config::Address;
use crate::kafka::api::{self, MetadataReply};
use crate::kafka::bootstrap::{Scan, ScanResult};
use crate::kafka::link::{Link, unwind};
use crate::kafka::{Cause, Error};
use crate::model::{BrokerId, Metadata};

/// How many brokers that accept a connection and then fail Metadata are tried before giving up.
const METADATA_ATTEMPTS: usize = 3;
/// How long the other bootstrap addresses are waited for, once one has answered.
const BOOTSTRAP_GRACE: Duration = Duration::from_secs(3);
/// Connections to each bootstrap address in a full scan. Several can reveal a load balancer in front of two clusters.
const FULL_SCAN_CONNECTIONS: usize = 3;
/// Every five minutes, at the default interval.
const RECHECK_BOOTSTRAP_POLLS: u32 = 20;

/// The brokers disagree on which of them are live, so some of their replies are out of date.
#[derive(Debug, thiserror::Error)]
pub enum BrokerDisagreement {
    #[error(
        "broker {reported_by} does not count broker {broker} among the live, so broker {broker} may be cut off \
         from the controller and give outdated answers"
    )]
    NotLive { broker: BrokerId, reported_by: BrokerId },
    /// A broker that is not in our metadata may lead partitions and coordinate groups already.
    #[error("the brokers disagree on whether broker {0} is live, so some answers are outdated")]
    Joined(BrokerId),
}

impl Admin {
    /// Call it once in each poll that has read the metadata. Fails while a bootstrap address that did not answer
    /// at first is known to lead to another cluster.
    pub fn recheck_bootstrap(&mut self) -> Result<(), Error> {
        let binding = &self.connector.binding;
        if let Some(found) = self.recheck.task.try_join_next().map(unwind) {
            self.recheck.error = binding.recheck(&found).err().map(Error::from);
        }
        self.recheck.polls_until_due = self.recheck.polls_until_due.saturating_sub(1);
        let is_due = self.options.follows_rebuilds && self.recheck.polls_until_due == 0;
        if is_due && self.recheck.task.is_empty() && binding.is_bound() {
            let scan =
                Scan { skipped: binding.confirmed_endpoints(), grace: self.timeouts.step, ..self.scan() };
            self.recheck.task.spawn(async { scan.run().await.found });
            self.recheck.polls_until_due = RECHECK_BOOTSTRAP_POLLS;
        }
        self.recheck.error.clone().map_or(Ok(()), Err)
    }

    /// Starts a poll by reading the metadata, from which it learns the brokers.
    pub async fn metadata(&mut self) -> Result<Metadata, Error> {
        self.begin_poll();
        self.read_metadata().await
    }

    /// Like [`Admin::metadata`], but first asks one other broker, a different one each poll, whether the broker that
    /// gives us metadata is still live. If it is not, the other one takes its place.
    pub async fn cross_checked_metadata(&mut self) -> Result<Metadata, Error> {
        let others = self.answering().filter(|id| Some(*id) != self.metadata_broker);
        self.cross_check_broker = next_in_turn(others, self.cross_check_broker);
        self.begin_poll();
        if let Some(source) = self.metadata_broker.filter(|_| self.options.pinned_broker.is_none())
            && let Some(other) = self.cross_check_broker
            && let Ok(link) = self.link(other)
            && let Ok(Some(live)) = live_brokers(link).await
            && !live.contains(&source)
        {
            self.metadata_broker = Some(other);
        }
        self.read_metadata().await
    }

    /// Asks every broker which brokers are live, and compares that with our metadata. A broker that does not answer
    /// is ignored here.
    pub async fn check_brokers_agree(&mut self) -> Result<(), BrokerDisagreement> {
        let known = BTreeSet::from_iter(self.brokers());
        let results = self.ask_all(live_brokers).await.into_iter();
        let views = Vec::from_iter(results.filter_map(|(broker, live)| Some((broker, live.ok()??))));
        for (reported_by, live) in &views {
            if let Some(&broker) = known.difference(live).next() {
                return Err(BrokerDisagreement::NotLive { broker, reported_by: *reported_by });
            }
        }
        let joined = views.iter().find_map(|(_, live)| live.difference(&known).next());
        joined.map_or(Ok(()), |&broker| Err(BrokerDisagreement::Joined(broker)))
    }

    /// The cheapest request that shows a broker to be up.
    pub async fn ping(&mut self, broker: BrokerId) -> Result<(), Error> {
        api::live_brokers(self.link(broker)?).await.map(drop)
    }

    fn begin_poll(&mut self) {
        let links = self.brokers.values_mut().flat_map(|broker| [&mut broker.lag, &mut broker.reads]);
        links.chain(&mut self.bootstrap).for_each(Link::begin_poll);
        self.controller_link = None;
    }

    async fn read_metadata(&mut self) -> Result<Metadata, Error> {
        let MetadataReply { source, metadata, addresses, controller } = self.request_metadata().await?;
        self.update_brokers(addresses, &source);
        self.controller = controller;
        let coordinators = &mut self.coordinators;
        coordinators.offsets_topic_exists = metadata.topics.iter().any(|topic| *topic.name == *OFFSETS_TOPIC);
        coordinators.looked_up.clear();
        coordinators.poll += 1;
        Ok(metadata)
    }

    /// Tries the usual broker, then the other brokers, and then the bootstrap addresses.
    async fn request_metadata(&mut self) -> Result<MetadataReply, Error> {
        let only = self.options.only_topic.as_deref();
        if let Some(Broker { lag, .. }) = self.metadata_broker.and_then(|id| self.brokers.get_mut(&id)) {
            match api::metadata(lag, only).await {
                Ok(reply) => return Ok(reply),
                // A second connection would only evade the quota.
                Err(error @ Error { cause: Cause::Throttled(_), .. }) => return Err(error),
                Err(error) => tracing::debug!(%error, "asking another broker for metadata"),
            }
        }
        if self.options.pinned_broker.is_none() {
            let others = self.brokers.iter_mut().filter(|(id, _)| Some(**id) != self.metadata_broker);
            if let Ok(found) = ask_first_to_connect(others.map(|(_, broker)| &mut broker.lag), only).await {
                return Ok(found);
            }
        }
        let scan = if self.connector.binding.is_bound() {
            // Each new connection resolves the name again, so this finds a cluster that has moved.
            match ask_first_to_connect(self.bootstrap.iter_mut(), only).await {
                Err(Error { cause: Cause::WrongCluster(_), .. }) => {}
                outcome => return outcome,
            }
            Scan { connections_each: FULL_SCAN_CONNECTIONS, ..self.scan() }
        } else if self.options.full_bootstrap_scan {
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
    async fn bind(&mut self, scan: Scan) -> Result<MetadataReply, Error> {
        let ScanResult { found, connections, mut failure } = scan.run().await;
        self.connector.binding.bind(&found, self.options.follows_rebuilds)?;
        // The brokers that were skipped as foreign in this poll may belong to the cluster that is bound now.
        self.begin_poll();
        self.recheck = BootstrapRecheck::default();
        let connections = connections.into_iter().filter(|connection| connection.check_cluster().is_ok());
        for connection in connections.take(METADATA_ATTEMPTS) {
            let Some(link) = self.bootstrap.iter_mut().find(|link| link.address() == connection.address())
            else {
                continue;
            };
            link.use_connection(connection);
            match api::metadata(link, self.options.only_topic.as_deref()).await {
                Ok(reply) => return Ok(reply),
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
            let new = || Broker { lag: self.new_link(&address), reads: self.new_link(&address) };
            let broker = unmoved.unwrap_or_else(new);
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
        self.metadata_broker = self.options.pinned_broker.or(at_source.map(|(id, _)| *id));
    }

    /// Ends a poll. If the metadata named a wrong leader, its source may be cut off from the controller, so
    /// the next poll asks another broker.
    pub fn end_poll(&mut self, metadata_was_wrong: bool) {
        if self.options.pinned_broker.is_none()
            && (metadata_was_wrong || self.metadata_broker.is_none_or(|id| !self.is_answering(id)))
        {
            self.metadata_broker = next_in_turn(self.answering(), self.metadata_broker);
        }
    }
}

/// `None` from a broker that has yet to hear from the controller, and so knows no broker.
async fn live_brokers(link: &mut Link) -> Result<Option<BTreeSet<BrokerId>>, Error> {
    let live = api::live_brokers(link).await?;
    Ok((!live.is_empty()).then(|| live.into_iter().collect()))
}

/// The lowest id above `last`, or else the lowest of all.
fn next_in_turn(ids: impl Iterator<Item = BrokerId>, last: Option<BrokerId>) -> Option<BrokerId> {
    ids.min_by_key(|&id| (Some(id) <= last, id))
}

/// Dials all of `links` and asks the first to accept, so that unresponsive brokers cost no time.
async fn ask_first_to_connect(
    links: impl Iterator<Item = &mut Link>,
    only: Option<&str>,
) -> Result<MetadataReply, Error> {
    let mut dials: FuturesUnordered<_> = links.map(async |link| link.redial().await.map(|()| link)).collect();
    let mut failure = None;
    let mut attempts = 0;
    while attempts < METADATA_ATTEMPTS
        && let Some(dialed) = dials.next().await
    {
        match dialed {
            Ok(link) => {
                attempts += 1;
                match api::metadata(link, only).await {
                    Ok(reply) => return Ok(reply),
                    Err(error) => failure = Some(error),
                }
            }
            Err(error) => error.replace_if_more_specific(&mut failure),
        }
    }
    Err(failure.unwrap_or_else(no_broker))
}
