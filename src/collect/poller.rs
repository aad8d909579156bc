//! Polls one cluster, and applies changes of its configuration.

use std::time::Duration;

use tokio::sync::watch;

use super::background::Wait;
use super::clock;
use super::source::{Collectors, LiveSource};
use super::volumes::Volumes;
use crate::config::{ClusterConfig, Scope};
use crate::kafka::{Admin, Binding, Connector, Error, Timeouts};
use crate::model::{ClockOffset, Snapshot, Tracker};
use crate::telemetry::ClusterTelemetry;

/// The longest that a poll waits for a broker that timed out in the last one.
pub(super) const WAIT_AFTER_TIMEOUT: Duration = Duration::from_secs(1);

/// Polls one cluster, and keeps its connections and history between polls.
pub struct Poller {
    config: ClusterConfig,
    telemetry: ClusterTelemetry,
    /// Which cluster id is polled. A new bootstrap list starts a new binding.
    binding: watch::Sender<Binding>,
    follows_rebuilds: bool,
    tracker: Tracker,
    collectors: Collectors,
    /// At the last poll.
    clock_offset: Option<ClockOffset>,
}

impl Poller {
    /// Fails if a certificate or a secret cannot be read. Connects to nothing yet.
    pub fn new(config: ClusterConfig, telemetry: ClusterTelemetry) -> Result<Self, Error> {
        Self::with_binding(config, telemetry, Binding::default(), true)
    }

    /// Shares the binding of the command's other clients, and fails if the cluster id changes.
    pub fn for_command(
        config: ClusterConfig,
        telemetry: ClusterTelemetry,
        binding: Binding,
    ) -> Result<Self, Error> {
        Self::with_binding(config, telemetry, binding, false)
    }

    fn with_binding(
        config: ClusterConfig,
        telemetry: ClusterTelemetry,
        binding: Binding,
        follows_rebuilds: bool,
    ) -> Result<Self, Error> {
        let admin = admin(&config, &telemetry, &binding, follows_rebuilds)?;
        Ok(Self {
            tracker: Tracker::new(config.name.as_str().into(), config.model.clone()),
            collectors: Collectors::new(admin, Volumes::new(&config.log_dirs), telemetry.clone()),
            clock_offset: None,
            config,
            telemetry,
            binding: watch::Sender::new(binding),
            follows_rebuilds,
        })
    }

    /// For other clients, such as the probe, that must talk to the same cluster as the poller.
    pub fn bindings(&self) -> watch::Receiver<Binding> {
        self.binding.subscribe()
    }

    /// Keeps the history, and the connections unless their settings changed. On error, the poller is
    /// unchanged.
    pub fn reconfigure(&mut self, config: ClusterConfig) -> Result<(), Error> {
        let old = &self.config;
        if (&config.bootstrap_servers, &config.security, &config.client_id, config.model.sidecar_of)
            != (&old.bootstrap_servers, &old.security, &old.client_id, old.model.sidecar_of)
            || config.model.shard != old.model.shard
            || timeouts(&config) != timeouts(old)
        {
            let is_same_list = config.bootstrap_servers == old.bootstrap_servers;
            let binding = if is_same_list { self.binding.borrow().clone() } else { Binding::default() };
            self.collectors.replace_admin(admin(&config, &self.telemetry, &binding, self.follows_rebuilds)?);
            if !is_same_list {
                self.binding.send_replace(binding);
            }
        }
        if config.log_dirs != old.log_dirs {
            self.collectors.volumes = Volumes::new(&config.log_dirs);
        }
        self.tracker.reconfigure(config.model.clone());
        self.config = config;
        Ok(())
    }

    /// Reads everything and waits for every background request, as a command that polls only once needs.
    pub async fn poll(&mut self) -> Snapshot {
        self.poll_with(Wait::UntilFinished, Scope::Everything).await
    }

    pub(super) async fn poll_with(&mut self, wait: Wait, scope: Scope) -> Snapshot {
        let offset = clock::offset();
        if self.clock_offset.replace(offset).is_some_and(|earlier| offset.was_set_since(earlier)) {
            tracing::info!("the system clock has been set; ages follow the new time");
        }
        let mut source = LiveSource::begin(&mut self.collectors, &self.config, wait, scope);
        let snapshot = self.tracker.poll(&mut source).await;
        source.end();
        self.telemetry.record_poll();
        snapshot
    }

    pub(super) fn config(&self) -> &ClusterConfig {
        &self.config
    }
}

fn admin(
    config: &ClusterConfig,
    telemetry: &ClusterTelemetry,
    binding: &Binding,
    follows_rebuilds: bool,
) -> Result<Admin, Error> {
    let connector = Connector::new(&config.security, &config.client_id, telemetry.clone())?;
    let connector = connector.with_binding(binding.clone());
    let admin = Admin::new(connector, &config.bootstrap_servers, timeouts(config))
        .with_metadata_from(config.model.sidecar_of);
    Ok(if follows_rebuilds { admin.following_rebuilds() } else { admin })
}

fn timeouts(config: &ClusterConfig) -> Timeouts {
    Timeouts {
        step: config.request_timeout,
        after_timeout: WAIT_AFTER_TIMEOUT.min(config.model.poll_interval / 4),
    }
}
