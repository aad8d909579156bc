//! The client's state, and how it sends requests to many brokers at once.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use futures_util::future::join_all;
use tokio::task::JoinSet;

use crate::config::Address;
use crate::kafka::binding::BootstrapIds;
use crate::kafka::{Cause, Connector, Error, Link, Timeouts};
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
    pub(super) options: MetadataOptions,
    pub(super) bootstrap: Vec<Link>,
    pub(super) brokers: BTreeMap<BrokerId, Broker>,
    /// Metadata comes from one broker for as long as that works, because another may have an older view.
    pub(super) metadata_broker: Option<BrokerId>,
    /// The broker that was last asked whether `metadata_broker` is live.
    pub(super) cross_check_broker: Option<BrokerId>,
    pub(super) controller: Option<BrokerId>,
    /// For changes to topics. It is kept until the metadata is read again.
    pub(super) controller_link: Option<Link>,
    pub(super) recheck: BootstrapRecheck,
    pub(super) coordinators: CoordinatorCache,
}

/// How the client finds the cluster and reads its metadata.
#[derive(Default)]
pub struct MetadataOptions {
    /// Ask only this broker and the bootstrap addresses for metadata, as a sidecar does.
    pub pinned_broker: Option<BrokerId>,
    /// Leave all other topics out of the metadata, which is much smaller then.
    pub only_topic: Option<String>,
    /// Wait for every bootstrap address, however slow, before concluding that they all lead to one cluster.
    pub full_bootstrap_scan: bool,
    /// Bind to a new cluster if that replaces the bound one at the bootstrap addresses. Use it only for monitoring:
    /// a change that was checked on the old cluster need not be safe on the new one.
    pub follows_rebuilds: bool,
}

pub(super) struct Broker {
    pub lag: Link,
    pub reads: Link,
}

/// Which of a broker's two connections to use. A broker serves the requests on a connection one at a time, and
/// stops reading from it while a quota is exceeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LinkKind {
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
    pub fn new(
        connector: Connector,
        bootstrap: &[Address],
        timeouts: Timeouts,
        options: MetadataOptions,
    ) -> Self {
        let link = |address: &Address| Link::new(connector.clone(), address.clone(), false, timeouts);
        let bootstrap = bootstrap.iter().map(link).collect();
        Self {
            connector,
            timeouts,
            bootstrap,
            brokers: BTreeMap::new(),
            metadata_broker: options.pinned_broker,
            options,
            cross_check_broker: None,
            controller: None,
            controller_link: None,
            recheck: BootstrapRecheck::default(),
            coordinators: CoordinatorCache::default(),
        }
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

    /// A link that is not shared with the poll's requests, so that a slow reply holds up nothing else. It is `reuse`,
    /// unless that leads to another address.
    pub fn dedicated_link(&self, id: BrokerId, reuse: Option<Link>) -> Result<Link, Error> {
        let address = self.brokers.get(&id).ok_or_else(|| not_live(id))?.lag.address();
        let mut link =
            reuse.filter(|link| link.address() == address).unwrap_or_else(|| self.new_link(address));
        link.begin_poll();
        Ok(link)
    }

    pub(super) fn new_link(&self, address: &Address) -> Link {
        Link::new(self.connector.clone(), address.clone(), true, self.timeouts)
    }

    /// The poll's link to a broker, with a new deadline. Fails if the broker is skipped in this poll.
    pub fn link(&mut self, id: BrokerId) -> Result<&mut Link, Error> {
        let link = &mut self.brokers.get_mut(&id).ok_or_else(|| not_live(id))?.lag;
        if let Some(error) = link.skipped_this_poll() {
            return Err(error.clone());
        }
        link.begin_step();
        Ok(link)
    }

    pub(super) fn any_link(&mut self) -> Result<&mut Link, Error> {
        self.link(self.any_broker().ok_or_else(no_broker)?)
    }

    /// One step of a poll. The brokers are asked concurrently, each for its jobs in order and within its own
    /// deadline. Every job is passed to `on_result` exactly once, as soon as it ends.
    pub(super) async fn ask_each<J, T>(
        &mut self,
        kind: LinkKind,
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
            let link = match kind {
                LinkKind::Lag => &mut broker.lag,
                LinkKind::Reads => &mut broker.reads,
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
        self.ask_each(LinkKind::Lag, jobs, async |link, ()| ask(link).await, on_result).await;
        results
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
