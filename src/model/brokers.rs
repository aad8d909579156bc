//! The cluster's brokers, and the state of its replicas.

use std::collections::BTreeMap;

use super::partition::PartitionState;
use super::topics::Topics;
use super::{Broker, BrokerId, Context, FORGET_AFTER, Metadata, Overview, Period, Poll, Timestamp};

#[derive(Default)]
pub(super) struct Brokers {
    /// Includes brokers that the metadata names only as replicas, because they are down.
    known: BTreeMap<BrokerId, BrokerState>,
    /// The brokers that the metadata lists as running.
    pub live: Vec<BrokerId>,
    cluster_id: Option<String>,
    /// When the metadata was last read.
    read: Option<(Poll, Timestamp)>,
}

#[derive(Default)]
struct BrokerState {
    address: Option<String>,
    rack: Option<String>,
    leaders: u32,
    replicas: u32,
    answered: Option<Poll>,
}

impl Brokers {
    pub fn observe_metadata(&mut self, metadata: &Metadata, context: &Context) {
        self.known.clear();
        for broker in &metadata.brokers {
            let (address, rack) = (Some(broker.address.clone()), broker.rack.clone());
            self.known.insert(broker.id, BrokerState { address, rack, ..BrokerState::default() });
        }
        self.live = self.known.keys().copied().collect();
        for topic in &metadata.topics {
            for partition in &topic.partitions {
                for &replica in partition.replicas.iter().filter(|&&replica| replica >= 0) {
                    let broker = self.known.entry(replica).or_default();
                    broker.replicas += 1;
                    broker.leaders += u32::from(partition.leader == Some(replica));
                }
            }
        }
        self.cluster_id.clone_from(&metadata.cluster_id);
        self.read = Some((context.poll, context.now));
    }

    /// A broker that has not answered since this poll's metadata is down.
    pub fn observe_up(&mut self, id: BrokerId, poll: Poll) {
        if let Some(broker) = self.known.get_mut(&id) {
            broker.answered = Some(poll);
        }
    }

    pub fn is_from(&self, poll: Poll) -> bool {
        self.read.is_some_and(|(read, _)| read == poll)
    }

    pub fn is_fresh(&self, poll: Poll) -> bool {
        self.read.is_some_and(|(read, _)| Period::EVERY_POLL.is_fresh(read, poll))
    }

    pub fn snapshot(&self, context: &Context) -> Vec<Broker> {
        let fresh = self.is_fresh(context.poll);
        let describe = |(&id, broker): (&BrokerId, &BrokerState)| Broker {
            id,
            up: broker.answered == Some(context.poll),
            address: broker.address.clone().filter(|_| fresh),
            rack: broker.rack.clone().filter(|_| fresh),
            leaders: (fresh && context.settings.sidecar_of.is_none()).then_some(broker.leaders),
            replicas: (fresh && context.settings.sidecar_of.is_none()).then_some(broker.replicas),
        };
        match context.settings.sidecar_of {
            Some(id) => {
                vec![self.known.get_key_value(&id).map_or(Broker { id, ..Broker::default() }, describe)]
            }
            None if self.read.is_some_and(|(_, at)| context.now.since(at) >= FORGET_AFTER) => Vec::new(),
            None => self.known.iter().map(describe).collect(),
        }
    }

    pub fn overview(&self, topics: &Topics, knows_reassignments: bool, poll: Poll) -> Overview {
        let mut overview = Overview {
            cluster_id: self.cluster_id.clone(),
            brokers: self.live.len() as u32,
            under_min_isr_partitions: topics.iter().next().is_none().then_some(0),
            ..Overview::default()
        };
        let mut reassigning = 0;
        for (_, topic) in topics.iter() {
            let config = topic.config(poll);
            for partition in &topic.partitions {
                overview.offline_partitions += u32::from(partition.leader.is_none());
                overview.under_replicated_partitions += u32::from(is_under_replicated(partition));
                reassigning += u32::from(partition.reassignment.is_some());
                if let Some(short) = config.and_then(|config| partition.is_under_min_in_sync(config)) {
                    *overview.under_min_isr_partitions.get_or_insert(0) += u32::from(short);
                }
            }
        }
        Overview { reassigning_partitions: knows_reassignments.then_some(reassigning), ..overview }
    }
}

/// A replica that a reassignment is still adding is not expected to be in sync.
fn is_under_replicated(partition: &PartitionState) -> bool {
    let adding = partition.reassignment.as_ref().map_or(0, |reassignment| reassignment.adding.len());
    partition.in_sync.len() + adding < partition.replicas.len()
}
