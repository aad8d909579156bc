//! Passes one record through each of some partitions with librdkafka, and times it.
//!
//! The clients block, and a busy poll must not show as a slow broker, so they live on a thread of their own.

mod acked;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{io, thread};

use futures_util::FutureExt;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaResult;
use rdkafka::producer::{DeliveryFuture, FutureProducer, FutureRecord};
use rdkafka::{Message, Offset, TopicPartitionList};
use tokio::sync::oneshot;

use self::acked::{AckedRecord, AckedRecords};
use super::application::{self, Context};
use super::{Connector, Error};
use crate::config::{Address, ProbeConfig};
use crate::model::{BrokerId, TopicId};
use crate::telemetry::Stage;

/// Clients that meet failures are replaced once they are this old, as only new ones read new credentials.
const RENEW_AFTER: Duration = Duration::from_secs(120);
/// Added to the timeout while the clients have yet to connect and log in somewhere.
const WARM_UP: Duration = Duration::from_secs(5);
/// With rounds further apart than this, the producer replaces its idle connections before a load balancer can drop
/// them without notice. Common ones allow 50 seconds or more.
const MAX_IDLE: Duration = Duration::from_secs(45);

/// Where a round's records go.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Route {
    pub servers: Vec<Address>,
    pub topic_id: Option<TopicId>,
    /// One partition for each broker that leads any.
    pub partitions: BTreeMap<BrokerId, i32>,
}

impl Route {
    fn covers(&self, other: &Self) -> bool {
        self.topic_id == other.topic_id
            && other.servers.iter().all(|server| self.servers.contains(server))
            && other.partitions.iter().all(|(broker, routed)| self.partitions.get(broker) == Some(routed))
    }
}

/// The result of one round on one broker.
#[derive(Debug, Default)]
pub struct Outcome {
    /// Both times are absent for a partition's first record, which also waits for connections.
    pub produce: Option<Duration>,
    pub round_trip: Option<Duration>,
    pub failure: Option<(Stage, String)>,
    /// Earlier records that this round showed to be gone.
    pub lost: u64,
}

impl Outcome {
    pub fn failed(stage: Stage, why: impl ToString) -> Self {
        Self { failure: Some((stage, why.to_string())), ..Self::default() }
    }
}

pub type Outcomes = BTreeMap<BrokerId, Outcome>;

/// Dropping it ends its thread, after the round in progress.
pub struct Prober(mpsc::Sender<(Route, oneshot::Sender<Outcomes>)>);

impl Prober {
    pub fn start(connector: Connector, config: ProbeConfig) -> io::Result<Self> {
        let (sender, rounds) = mpsc::channel::<(Route, oneshot::Sender<Outcomes>)>();
        let span = tracing::Span::current();
        thread::Builder::new().name("probe".to_owned()).spawn(move || {
            let _entered = span.enter();
            let key = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
            let mut worker = Worker {
                connector,
                config,
                key,
                round: 0,
                route: Route::default(),
                clients: None,
                acked: BTreeMap::new(),
            };
            for (route, reply) in rounds {
                reply.send(worker.run(route)).ok();
            }
        })?;
        Ok(Self(sender))
    }

    /// An outcome for each broker of the route. `None` if the thread has died.
    pub async fn round(&self, route: Route) -> Option<Outcomes> {
        let (reply, outcomes) = oneshot::channel();
        self.0.send((route, reply)).ok()?;
        outcomes.await.ok()
    }
}

struct Worker {
    connector: Connector,
    config: ProbeConfig,
    /// Tells our records from those of other exporters, and of our own earlier runs.
    key: String,
    round: u64,
    route: Route,
    clients: Option<Clients>,
    acked: BTreeMap<i32, AckedRecords>,
}

struct Clients {
    producer: FutureProducer<Context>,
    consumer: BaseConsumer<Context>,
    assigned: BTreeSet<i32>,
    made: Instant,
    made_for: Route,
}

/// One record on its way.
struct PendingRecord {
    broker: BrokerId,
    sent: Instant,
    delivery: Option<DeliveryFuture>,
    /// Whether the consumer was already waiting for it.
    awaited: bool,
    outcome: Outcome,
}

impl Worker {
    fn run(&mut self, route: Route) -> Outcomes {
        if route.topic_id != self.route.topic_id {
            self.acked.clear();
        }
        // librdkafka would take minutes to notice a new partition, so the clients are replaced then. They are kept when
        // a broker only restarts: they reconnect by themselves, and new ones would authenticate to every broker again.
        self.clients.take_if(|clients| !clients.made_for.covers(&route));
        let is_warm = self.clients.is_some() && self.route.covers(&route);
        self.route = route;
        if self.route.partitions.is_empty() {
            return Outcomes::new();
        }
        let timeout = self.config.timeout + if is_warm { Duration::ZERO } else { WARM_UP };
        let mut clients = match self.clients.take().map_or_else(|| self.connect(), Ok) {
            Ok(clients) => clients,
            Err(error) => {
                let brokers = self.route.partitions.keys();
                return brokers.map(|&broker| (broker, Outcome::failed(Stage::Setup, &error))).collect();
            }
        };
        let outcomes = self.exchange(&mut clients, timeout);
        if clients.made.elapsed() < RENEW_AFTER || outcomes.values().all(|outcome| outcome.failure.is_none())
        {
            self.clients = Some(clients);
        }
        outcomes
    }

    fn connect(&self) -> Result<Clients, Error> {
        let timeout = (self.config.timeout + WARM_UP).as_millis().to_string();
        // Connect to all brokers at once. Otherwise one that does not answer could delay the connections to the rest.
        let eager = ("enable.sparse.connections", "false");
        let max_idle = MAX_IDLE.as_millis().to_string();
        let mut producing =
            vec![eager, ("acks", "all"), ("linger.ms", "0"), ("message.timeout.ms", timeout.as_str())];
        if self.config.interval > MAX_IDLE {
            producing.push(("connections.max.idle.ms", max_idle.as_str()));
        }
        let consuming = [
            eager,
            // librdkafka needs a group id to assign partitions. The group is never joined, and so never exists.
            ("group.id", self.config.topic.as_str()),
            ("enable.auto.offset.store", "false"),
            ("auto.offset.reset", "earliest"),
            ("fetch.wait.max.ms", "1000"),
        ];
        Ok(Clients {
            producer: application::producer(&self.connector, &self.route.servers, &producing)?,
            consumer: application::consumer(&self.connector, &self.route.servers, &consuming)?,
            assigned: BTreeSet::new(),
            made: Instant::now(),
            made_for: self.route.clone(),
        })
    }

    fn exchange(&mut self, clients: &mut Clients, timeout: Duration) -> Outcomes {
        let started = Instant::now();
        self.round += 1;
        self.acked.values_mut().for_each(|acked| acked.expire(started));
        clients.stop_reading_outside(&self.config.topic, &self.route);
        let mut in_flight: BTreeMap<i32, PendingRecord> = (self.route.partitions.iter())
            .map(|(&broker, &partition)| (partition, self.send(clients, broker, partition)))
            .collect();

        let mut consumer_error = None;
        while in_flight.values().any(PendingRecord::is_under_way) && started.elapsed() < timeout {
            // Acknowledgements are looked for between polls, so this pause bounds the error of their times.
            let pause = (started.elapsed() / 50).max(Duration::from_millis(1));
            match clients.consumer.poll(pause) {
                Some(Ok(record)) => self.take_record(&record, &mut in_flight),
                Some(Err(error)) => consumer_error = Some(error),
                None => {}
            }
            for (&partition, pending) in &mut in_flight {
                self.take_acknowledgement(clients, partition, pending);
            }
        }
        let consumer_error =
            consumer_error.map(|error| format!("; the consumer's last error: {error}")).unwrap_or_default();
        let in_flight = in_flight.into_values();
        let mut outcomes: Outcomes =
            in_flight.map(|pending| (pending.broker, pending.end(timeout, &consumer_error))).collect();
        clients.explain_login_failures(&mut outcomes);
        outcomes
    }

    fn send(&self, clients: &Clients, broker: BrokerId, partition: i32) -> PendingRecord {
        let (payload, sent) = (self.round.to_string(), Instant::now());
        let record =
            FutureRecord::to(&self.config.topic).partition(partition).key(&self.key).payload(&payload);
        let (delivery, outcome) = match clients.producer.send_result(record) {
            Ok(delivery) => (Some(delivery), Outcome::default()),
            Err((error, _)) => (None, Outcome::failed(Stage::Produce, error)),
        };
        PendingRecord { broker, sent, delivery, awaited: clients.assigned.contains(&partition), outcome }
    }

    fn take_record(&mut self, record: &impl Message, in_flight: &mut BTreeMap<i32, PendingRecord>) {
        let ours = record.payload().filter(|_| record.key() == Some(self.key.as_bytes()));
        let round = ours.and_then(|payload| str::from_utf8(payload).ok()?.parse::<u64>().ok());
        let (Some(round), Some(pending)) = (round, in_flight.get_mut(&record.partition())) else { return };
        pending.outcome.lost += self.acked.entry(record.partition()).or_default().read(round);
        if round == self.round {
            pending.outcome.round_trip.get_or_insert(pending.sent.elapsed());
        }
    }

    fn take_acknowledgement(&mut self, clients: &mut Clients, partition: i32, pending: &mut PendingRecord) {
        let Some(report) = pending.delivery.as_mut().and_then(|delivery| delivery.now_or_never()) else {
            return;
        };
        pending.delivery = None;
        let delivered = report.map_err(|error| error.to_string());
        let offset = match delivered.and_then(|delivered| delivered.map_err(|(error, _)| error.to_string())) {
            Ok(delivery) => delivery.offset,
            Err(why) => {
                pending.outcome.failure = Some((Stage::Produce, why));
                return;
            }
        };
        // The consumer can receive the record before the producer receives its acknowledgement.
        let read = pending.outcome.round_trip.is_some();
        pending.outcome.produce = Some(pending.sent.elapsed());
        let acked = self.acked.entry(partition).or_default();
        let cut_off = acked.acknowledge(AckedRecord { round: self.round, offset, sent: pending.sent, read });
        pending.outcome.lost += cut_off;
        if (!pending.awaited || cut_off > 0)
            && let Some(start) = acked.first_unread()
        {
            pending.awaited = false;
            if let Err(error) = clients.read_from(&self.config.topic, partition, start) {
                pending.outcome.failure = Some((Stage::Consume, error.to_string()));
            }
        }
    }
}

impl Clients {
    /// A record that was never sent, because TLS or the login failed, says nothing of how its broker works.
    fn explain_login_failures(&self, outcomes: &mut Outcomes) {
        // The consumer connects to every broker, with the same settings as the producer.
        let failures = &self.consumer.context().login_failures;
        for (&broker, _) in outcomes.iter().filter(|(_, outcome)| outcome.failure.is_none()) {
            failures.clear(broker);
        }
        for (&broker, outcome) in outcomes {
            if let Some(cause) = failures.with(broker) {
                outcome.failure = Some((Stage::Setup, cause.to_string()));
            }
        }
    }

    /// Unassigns the partitions that have left the route. If one returns, its first record is not timed, as on a new one.
    fn stop_reading_outside(&mut self, topic: &str, route: &Route) {
        self.assigned.retain(|partition| {
            route.partitions.values().any(|routed| routed == partition) || {
                let mut gone = TopicPartitionList::new();
                gone.add_partition(topic, *partition);
                self.consumer.incremental_unassign(&gone).is_err()
            }
        });
    }

    fn read_from(&mut self, topic: &str, partition: i32, offset: i64) -> KafkaResult<()> {
        let mut position = TopicPartitionList::new();
        position.add_partition_offset(topic, partition, Offset::Offset(offset))?;
        if self.assigned.remove(&partition) {
            self.consumer.incremental_unassign(&position)?;
        }
        self.consumer.incremental_assign(&position)?;
        self.assigned.insert(partition);
        Ok(())
    }
}

impl PendingRecord {
    fn is_under_way(&self) -> bool {
        self.outcome.failure.is_none() && (self.delivery.is_some() || self.outcome.round_trip.is_none())
    }

    fn end(mut self, timeout: Duration, consumer_error: &str) -> Outcome {
        if self.is_under_way() {
            self.outcome.failure = Some(match self.delivery {
                Some(_) => (Stage::Produce, format!("no acknowledgement within {timeout:?}")),
                None => {
                    (Stage::Consume, format!("written, but not read back within {timeout:?}{consumer_error}"))
                }
            });
        }
        if !self.awaited {
            (self.outcome.produce, self.outcome.round_trip) = (None, None);
        }
        self.outcome
    }
}
