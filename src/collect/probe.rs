//! The end-to-end probe's loop: keeps a partition of its topic on every broker, and counts each round.
//!
//! A partition has one replica, so that it can neither move away from a failing broker nor be slowed by another.

use std::collections::BTreeMap;
use std::error::Error as StdError;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, MissedTickBehavior};
use tracing::{info, warn};

use super::poller::WAIT_AFTER_TIMEOUT;
use crate::config::{ClusterConfig, ProbeConfig};
use crate::kafka::probe::{Outcome, Prober, Route};
use crate::kafka::{Admin, Binding, Connector, Error, MetadataOptions, Timeouts};
use crate::model::{BrokerId, Metadata, PartitionMetadata, Reason};
use crate::telemetry::{ClusterTelemetry, ProbeTelemetry, Stage, Throttle};

/// A broker that has left the cluster counts as failing for this long, and then as removed on purpose.
const FORGET_AFTER: Duration = Duration::from_secs(3600);
/// How long a new partition may take to show in the metadata, with a leader.
const NEW_PARTITION_WAIT: Duration = Duration::from_secs(30);
const REPEAT_WARNINGS: Duration = Duration::from_secs(600);
const RESTART_AFTER: Duration = Duration::from_secs(15);

/// Probes whenever the configuration asks for it. It never ends; dropping it stops it and removes its series.
///
/// `bindings` are the poller's, so that the probe writes to no other cluster than the one that is watched.
pub async fn run(
    mut configs: watch::Receiver<ClusterConfig>,
    mut bindings: watch::Receiver<Binding>,
    telemetry: &ClusterTelemetry,
) {
    loop {
        let (config, binding) = (configs.borrow_and_update().clone(), bindings.borrow_and_update().clone());
        let changed = async {
            if configs.wait_for(|new| !same_probe_settings(new, &config)).await.is_err() {
                std::future::pending().await
            }
        };
        let Some(probe) = &config.probe else {
            changed.await;
            continue;
        };
        let probing = async {
            let series = telemetry.probe();
            loop {
                let error = match Probe::new(&config, probe, &binding, telemetry, &series) {
                    Ok(probe) => probe.run().await,
                    Err(error) => error,
                };
                warn!(%error, "the probe has stopped, and starts again in {RESTART_AFTER:?}");
                tokio::time::sleep(RESTART_AFTER).await;
            }
        };
        tokio::select! {
            () = changed => {}
            Ok(()) = bindings.changed() => {}
            _ = probing => {}
        }
    }
}

fn same_probe_settings(a: &ClusterConfig, b: &ClusterConfig) -> bool {
    (&a.probe, &a.bootstrap_servers, &a.security, &a.client_id, a.request_timeout)
        == (&b.probe, &b.bootstrap_servers, &b.security, &b.client_id, b.request_timeout)
}

struct Probe<'a> {
    binding: &'a Binding,
    settings: &'a ProbeConfig,
    series: &'a ProbeTelemetry,
    admin: Admin,
    prober: Prober,
    route: Route,
    brokers: BTreeMap<BrokerId, ProbedBroker>,
    warnings: Throttle<(BrokerId, &'static str)>,
}

struct ProbedBroker {
    first_listed: Instant,
    last_listed: Instant,
    /// Why it leads no partition of the topic, if it does not. `None` while one is being created.
    cannot_probe: Option<(Stage, String)>,
}

impl<'a> Probe<'a> {
    fn new(
        config: &ClusterConfig,
        settings: &'a ProbeConfig,
        binding: &'a Binding,
        telemetry: &ClusterTelemetry,
        series: &'a ProbeTelemetry,
    ) -> Result<Self, Box<dyn StdError>> {
        let connector = Connector::bound(config, telemetry, binding)?;
        let timeouts = Timeouts { step: config.request_timeout, after_timeout: WAIT_AFTER_TIMEOUT };
        let options = MetadataOptions { only_topic: Some(settings.topic.clone()), ..Default::default() };
        Ok(Self {
            binding,
            settings,
            series,
            admin: Admin::new(connector.clone(), &config.bootstrap_servers, timeouts, options),
            prober: Prober::start(connector, settings.clone())?,
            route: Route::default(),
            brokers: BTreeMap::new(),
            warnings: Throttle::every(REPEAT_WARNINGS),
        })
    }

    /// Returns only if it cannot go on.
    async fn run(mut self) -> Box<dyn StdError> {
        info!(topic = self.settings.topic, "probing every broker");
        let mut rounds = tokio::time::interval(self.settings.interval);
        rounds.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            rounds.tick().await;
            match self.admin.metadata().await {
                Ok(metadata) => self.place_partitions(&metadata).await,
                // librdkafka would write to whichever cluster has taken a broker's address.
                Err(error) if error.reason() == Reason::WrongCluster => {
                    self.route = Route::default();
                    for probed in self.brokers.values_mut() {
                        probed.cannot_probe = Some((Stage::Setup, error.to_string()));
                    }
                }
                // The poller reports this error. Like an application, the probe goes on with its last metadata.
                Err(_) => {}
            }
            self.admin.end_poll(false);
            let Some(mut outcomes) = self.prober.round(self.route.clone()).await else {
                return "its thread panicked".into();
            };
            for (&broker, probed) in &self.brokers {
                if let Some((stage, why)) = &probed.cannot_probe {
                    outcomes.entry(broker).or_insert_with(|| Outcome::failed(*stage, why));
                }
            }
            outcomes.into_iter().for_each(|(broker, outcome)| self.record(broker, outcome));
        }
    }

    async fn place_partitions(&mut self, metadata: &Metadata) {
        let topic = metadata.topics.iter().find(|topic| *topic.name == *self.settings.topic);
        let partitions = topic.map_or(&[][..], |topic| &topic.partitions);
        self.route = Route {
            servers: self.binding.brokers(),
            topic_id: topic.and_then(|topic| topic.id),
            partitions: one_per_leader(partitions),
        };

        let is_on = |at: &PartitionMetadata, id| at.leader == Some(id) || at.replicas.first() == Some(&id);
        let has_partition = |id: &BrokerId| partitions.iter().any(|partition| is_on(partition, *id));
        let without_partition: Vec<_> = self.admin.brokers().filter(|id| !has_partition(id)).collect();
        let refusals = self.add_partitions(partitions.len(), &without_partition).await;

        let now = Instant::now();
        for id in self.admin.brokers() {
            self.series.add_broker(id);
            let new = ProbedBroker { first_listed: now, last_listed: now, cannot_probe: None };
            self.brokers.entry(id).or_insert(new).last_listed = now;
        }
        for (id, _) in self.brokers.extract_if(.., |_, probed| now - probed.last_listed >= FORGET_AFTER) {
            self.series.forget(id);
        }
        for (id, probed) in &mut self.brokers {
            probed.cannot_probe = match refusals.get(id) {
                _ if self.route.partitions.contains_key(id) => None,
                _ if probed.last_listed < now => Some((Stage::Produce, "it has left the cluster".into())),
                Some(refusal) => Some((Stage::Setup, refusal.clone())),
                _ if now - probed.first_listed < NEW_PARTITION_WAIT => None,
                _ if without_partition.contains(id) => {
                    Some((Stage::Setup, "the topic has no partition on it yet".into()))
                }
                _ => Some((Stage::Produce, "it does not lead its partition of the topic".into())),
            };
        }
    }

    /// Gives each of `without_partition` a partition. Returns the reason for each broker that cannot have one.
    async fn add_partitions(
        &self,
        existing: usize,
        without_partition: &[BrokerId],
    ) -> BTreeMap<BrokerId, String> {
        let topic = &self.settings.topic;
        let for_all = |why: String| without_partition.iter().map(|&broker| (broker, why.clone())).collect();
        if without_partition.is_empty() {
            return BTreeMap::new();
        }
        // A rebalancer that keeps moving partitions off a broker must not make the topic grow for ever.
        if existing >= 16 + 4 * self.admin.brokers().count() {
            return for_all(format!(
                "{topic} has {existing} partitions already; delete it, and it is made anew"
            ));
        }
        let refusals = self.admin.extend_probe_topic(topic, existing, without_partition).await;
        let explain = |error: Error| match error.reason() {
            Reason::Unauthorized => format!("{error}; {}", acls_needed(topic)),
            _ if error.is_invalid_assignment() => {
                format!(
                    "{error}; the broker takes no new partition, as when its log directories are cordoned"
                )
            }
            _ => error.to_string(),
        };
        refusals.into_iter().map(|(broker, error)| (broker, explain(error))).collect()
    }

    fn record(&mut self, broker: BrokerId, Outcome { produce, round_trip, failure, lost }: Outcome) {
        self.series.record_latency(broker, produce, round_trip);
        self.series.record_attempt(broker, failure.as_ref().map(|(stage, _)| *stage), lost);
        if lost > 0 && self.warnings.allow((broker, "lost")) {
            warn!(broker, records = lost, "probe records that the broker had acknowledged are gone");
        }
        if let Some((stage, mut error)) = failure
            && self.warnings.allow((broker, stage.as_str()))
        {
            if stage != Stage::Setup && error.contains("TopicAuthorizationFailed") {
                error = format!("{error}; {}", acls_needed(&self.settings.topic));
            }
            warn!(broker, stage = stage.as_str(), %error, "a probe failed");
        }
    }
}

/// Each leader's lowest partition, so that the choice is the same in every round.
fn one_per_leader(partitions: &[PartitionMetadata]) -> BTreeMap<BrokerId, i32> {
    let mut chosen = BTreeMap::new();
    for partition in partitions {
        let Some(leader) = partition.leader else { continue };
        let lowest = chosen.entry(leader).or_insert(partition.index);
        *lowest = partition.index.min(*lowest);
    }
    chosen
}

fn acls_needed(topic: &str) -> String {
    format!("the probe needs Create, Alter, Write and Read on the topic {topic}")
}
