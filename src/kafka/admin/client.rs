//! The client's state, and how it sends requests to many brokers at once.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use futures_util::future::join_all;
use tokio::task::JoinSet;

use super::broker_client::BrokerClient;
use crate::config::Address;
use crate::kafka::binding::BootstrapIds;
use crate::kafka::link::Link;
use crate::kafka::{Cause, Connector, Error, Timeouts};
use crate::model::{BrokerId, Name};

/// Where Kafka keeps commits. The leader of each of its partitions coordinates the groups that hash to it.
pub(super) const OFFSETS_TOPIC: &str = "__consumer_offsets";

/// A client for one cluster. Every connection is checked against the cluster id in the connector's
/// [`Binding`](crate::kafka::Binding).
///
/// It works in polls, each of which starts by reading the metadata. A broker that cannot be reached, or times out,
/// is skipped for the rest of the poll.
pub struct Admin {
    pub(super) connector: Connector,
    pub(super) timeouts: Timeouts,
    pub(super) bootstrap: Vec<Link>,
    pub(super) brokers: BTreeMap<BrokerId, Broker>,
    /// Metadata comes from one broker for as long as that works, because another may have an older view.
    pub(super) metadata_broker: Option<BrokerId>,
    /// The broker that was last asked whether `metadata_broker` is live.
    pub(super) cross_check_broker: Option<BrokerId>,
    /// If set, no other broker is asked for Metadata, except through the bootstrap addresses.
    pub(super) pinned_broker: Option<BrokerId>,
    pub(super) controller: Option<BrokerId>,
    /// For changes to topics. It is kept until the metadata is read again.
    pub(super) controller_link: Option<Link>,
    /// If set, Metadata is asked about no other topic.
    pub(super) only_topic: Option<String>,
    pub(super) full_bootstrap_scan: bool,
    pub(super) follows_rebuilds: bool,
    pub(super) recheck: BootstrapRecheck,
    pub(super) coordinators: CoordinatorCache,
}

pub(super) struct Broker {
    pub lag: Link,
    pub reads: Link,
}

/// Which of a broker's two connections to use. A broker serves the requests on a connection one at a time, and
/// stops reading from it while a quota is exceeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lane {
    /// Groups and offsets, which brokers answer from memory.
    Lag,
    /// Records, which may come from a cold disk and count against a byte quota.
    Reads,
}

/// A background check of the bootstrap addresses that have not yet been seen to lead to the bound cluster.
#[derive(Default)]
pub(super) struct BootstrapRecheck {
    pub task: JoinSet<BootstrapIds>,
    pub polls_until_due: u32,
    pub error: Option<Error>,
}

/// What this poll has learnt about group coordinators.
#[derive(Default)]
pub(super) struct CoordinatorCache {
    /// FindCoordinator creates the offsets topic, permanently and on whichever brokers happen to be up. So it is
    /// sent only once that topic, or any group, has been seen.
    pub offsets_topic_exists: bool,
    /// `None` where the look-up failed.
    pub looked_up: HashMap<Name, Option<BrokerId>>,
    /// The number of this poll.
    pub poll: usize,
}

impl Admin {
    /// Connects to nothing yet.
    pub fn new(connector: Connector, bootstrap: &[Address], timeouts: Timeouts) -> Self {
        let link = |address: &Address| Link::new(connector.clone(), address.clone(), false, timeouts);
        let bootstrap = bootstrap.iter().map(link).collect();
        Self {
            connector,
            timeouts,
            bootstrap,
            brokers: BTreeMap::new(),
            metadata_broker: None,
            cross_check_broker: None,
            pinned_broker: None,
            controller: None,
            controller_link: None,
            only_topic: None,
            full_bootstrap_scan: false,
            follows_rebuilds: false,
            recheck: BootstrapRecheck::default(),
            coordinators: CoordinatorCache::default(),
        }
    }

    /// Asks only this broker and the bootstrap addresses for metadata, as a sidecar does.
    pub fn with_metadata_from(self, broker: Option<BrokerId>) -> Self {
        Self { pinned_broker: broker, metadata_broker: broker, ..self }
    }

    /// Leaves all other topics out of the metadata, which is much smaller then.
    pub fn with_only_topic(self, topic: &str) -> Self {
        Self { only_topic: Some(topic.to_owned()), ..self }
    }

    /// Waits for every bootstrap address, however slow, before concluding that they all lead to one cluster.
    pub fn with_full_bootstrap_scan(self) -> Self {
        Self { full_bootstrap_scan: true, ..self }
    }

    /// Binds to a new cluster if that replaces the bound one at the bootstrap addresses. Use it only for monitoring:
    /// a change that was checked on the old cluster need not be safe on the new one.
    pub fn following_rebuilds(self) -> Self {
        Self { follows_rebuilds: true, ..self }
    }

    pub fn brokers(&self) -> impl Iterator<Item = BrokerId> {
        self.brokers.keys().copied()
    }

    pub fn controller(&self) -> Option<BrokerId> {
        self.controller
    }

    /// False for a broker that is skipped in this poll, or has not answered since it timed out.
    pub fn is_answering(&self, id: BrokerId) -> bool {
        let link = self.brokers.get(&id).map(|broker| &broker.lag);
        link.is_some_and(|link| link.skipped_this_poll().is_none() && !link.has_timed_out())
    }

    pub(super) fn answering(&self) -> impl Iterator<Item = BrokerId> {
        self.brokers().filter(|id| self.is_answering(*id))
    }

    /// The best broker for a request that any can answer.
    pub fn any_broker(&self) -> Option<BrokerId> {
        let metadata_broker = self.metadata_broker.filter(|id| self.is_answering(*id));
        metadata_broker.or_else(|| self.answering().next()).or_else(|| self.brokers().next())
    }

    /// A client for one broker, with a connection of its own. That of `reuse` is kept if it has the right address.
    pub fn broker_client(&self, id: BrokerId, reuse: Option<BrokerClient>) -> Result<BrokerClient, Error> {
        let mut link = self.side_link(id, reuse.map(|client| client.link))?;
        link.begin_poll();
        Ok(BrokerClient { id, link })
    }

    /// A link that is not shared with the poll's requests: `reuse`, unless that leads to another address.
    pub(super) fn side_link(&self, id: BrokerId, reuse: Option<Link>) -> Result<Link, Error> {
        let address = self.brokers.get(&id).ok_or_else(|| not_live(id))?.lag.address();
        Ok(reuse.filter(|link| link.address() == address).unwrap_or_else(|| self.link(address)))
    }

    pub(super) fn link(&self, address: &Address) -> Link {
        Link::new(self.connector.clone(), address.clone(), true, self.timeouts)
    }

    /// One step of a poll. The brokers are asked concurrently, each for its jobs in order and within its own
    /// deadline. Every job is passed to `on_result` exactly once, as soon as it ends.
    pub(super) async fn scatter<J, T>(
        &mut self,
        lane: Lane,
        jobs: impl IntoIterator<Item = (BrokerId, J)>,
        ask: impl AsyncFn(&mut Link, &J) -> Result<T, Error>,
        mut on_result: impl FnMut(BrokerId, J, Result<T, Error>),
    ) {
        let mut queues = BTreeMap::<BrokerId, Vec<J>>::new();
        for (id, job) in jobs {
            match self.brokers.get(&id).map(|broker| broker.lag.skipped_this_poll()) {
                None => on_result(id, job, Err(not_live(id))),
                Some(Some(error)) => on_result(id, job, Err(error.clone())),
                Some(None) => queues.entry(id).or_default().push(job),
            }
        }

        let (ask, on_result) = (&ask, &RefCell::new(on_result));
        let workers = self.brokers.iter_mut().filter_map(|(&id, broker)| {
            let queue = queues.remove(&id)?;
            let link = match lane {
                Lane::Lag => &mut broker.lag,
                Lane::Reads => &mut broker.reads,
            };
            Some(async move {
                link.begin_step();
                for job in queue {
                    let result = ask(link, &job).await;
                    on_result.borrow_mut()(id, job, result);
                }
            })
        });
        join_all(workers).await;
    }

    /// Asks every broker the same. The results are in the order of the brokers' ids.
    pub(super) async fn ask_all<T>(
        &mut self,
        ask: impl AsyncFn(&mut Link) -> Result<T, Error>,
    ) -> BTreeMap<BrokerId, Result<T, Error>> {
        let jobs = Vec::from_iter(self.brokers().map(|broker| (broker, ())));
        let mut results = BTreeMap::new();
        let on_result = |broker, (), result| drop(results.insert(broker, result));
        self.scatter(Lane::Lag, jobs, async |link, ()| ask(link).await, on_result).await;
        results
    }

    pub(super) async fn ask_one<T>(
        &mut self,
        broker: BrokerId,
        ask: impl AsyncFn(&mut Link) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut only = None;
        let on_result = |_, (), result| only = Some(result);
        self.scatter(Lane::Lag, [(broker, ())], async |link, ()| ask(link).await, on_result).await;
        only.expect("every job has a result")
    }

    pub(super) async fn ask_any<T>(
        &mut self,
        ask: impl AsyncFn(&mut Link) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.ask_one(self.any_broker().ok_or_else(no_broker)?, ask).await
    }
}

pub(super) fn no_broker() -> Error {
    Cause::Unreachable("no broker is known".into()).into()
}

fn not_live(id: BrokerId) -> Error {
    Cause::Unreachable(format!("broker {id} is not among the cluster's live brokers")).into()
}

/// Splits what is to be asked of each broker into requests of at most `size` items, keeping their order.
pub(super) fn batched<K: Ord + Copy, T>(
    items: impl IntoIterator<Item = (K, T)>,
    size: usize,
) -> Vec<(K, Vec<T>)> {
    let mut batches = BTreeMap::<K, Vec<Vec<T>>>::new();
    for (key, item) in items {
        let queue = batches.entry(key).or_default();
        match queue.last_mut().filter(|batch| batch.len() < size) {
            Some(batch) => batch.push(item),
            None => queue.push(vec![item]),
        }
    }
    batches.into_iter().flat_map(|(key, queue)| queue.into_iter().map(move |batch| (key, batch))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_keep_their_order_and_their_broker() {
        let items = [(2, 'a'), (1, 'b'), (2, 'c'), (2, 'd')];
        assert_eq!(batched(items, 2), [(1, vec!['b']), (2, vec!['a', 'c']), (2, vec!['d'])]);
    }
}
