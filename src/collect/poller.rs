//! Polls one cluster, once or on a schedule, and applies changes of its configuration.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::clock;
use super::source::{Caller, LiveSource};
use crate::config::ClusterConfig;
use crate::kafka::{Admin, Binding, Connector, Error, MetadataOptions, Timeouts};
use crate::model::{ClockOffset, Placement, Snapshot, Tracker};
use crate::telemetry::ClusterTelemetry;

/// The longest that a poll waits for a broker that timed out in the last one.
pub(super) const WAIT_AFTER_TIMEOUT: Duration = Duration::from_secs(1);

/// Polls one cluster, and keeps its connections and history between polls.
pub struct Poller {
    telemetry: ClusterTelemetry,
    /// Which cluster id is polled. A new bootstrap list starts a new binding.
    binding: watch::Sender<Binding>,
    follows_rebuilds: bool,
    tracker: Tracker,
    source: LiveSource,
    /// At the last poll.
    clock_offset: Option<ClockOffset>,
}

impl Poller {
    /// Fails if a certificate or a secret cannot be read. Connects to nothing yet.
    pub fn new(config: ClusterConfig, telemetry: ClusterTelemetry) -> Result<Self, Error> {
        Self::with_binding(config, telemetry, None)
    }

    /// With the `shared` binding of a command's other clients, polls fail if the cluster id changes. Without one, the
    /// poller follows a cluster that is rebuilt.
    pub fn with_binding(
        config: ClusterConfig,
        telemetry: ClusterTelemetry,
        shared: Option<Binding>,
    ) -> Result<Self, Error> {
        let (follows_rebuilds, binding) = (shared.is_none(), shared.unwrap_or_default());
        let admin = admin(&config, &telemetry, &binding, follows_rebuilds)?;
        Ok(Self {
            tracker: Tracker::new(config.name.as_str().into(), config.model.clone()),
            source: LiveSource::new(config, admin, telemetry.clone()),
            clock_offset: None,
            telemetry,
            binding: watch::Sender::new(binding),
            follows_rebuilds,
        })
    }

    /// For other clients, such as the probe, that must talk to the same cluster as the poller.
    pub fn bindings(&self) -> watch::Receiver<Binding> {
        self.binding.subscribe()
    }

    /// Polls at the configured interval until it is dropped, or the sender of `configs` is.
    pub async fn run(mut self, mut configs: watch::Receiver<ClusterConfig>, publish: impl Fn(Snapshot)) {
        loop {
            let started = Instant::now();
            publish(self.poll_as(Caller::Daemon).await);
            let ended = Instant::now();
            tracing::debug!(seconds = (ended - started).as_secs_f64(), "poll ended");
            loop {
                let interval = self.source.config().model.poll_interval;
                tokio::select! {
                    () = sleep_until(next_poll(started, ended, interval)) => break,
                    changed = configs.changed() => if changed.is_err() { return },
                }
                let config = configs.borrow_and_update().clone();
                if let Err(error) = self.reconfigure(config) {
                    tracing::error!(%error, "keeping this cluster's earlier configuration");
                }
            }
        }
    }

    /// Keeps the history, and the connections unless their settings changed. On error, the poller is
    /// unchanged.
    fn reconfigure(&mut self, config: ClusterConfig) -> Result<(), Error> {
        let old = self.source.config();
        let mut new_admin = None;
        if (&config.bootstrap_servers, &config.security, &config.client_id, config.model.sidecar_of)
            != (&old.bootstrap_servers, &old.security, &old.client_id, old.model.sidecar_of)
            || config.model.shard != old.model.shard
            || timeouts(&config) != timeouts(old)
        {
            let is_same_list = config.bootstrap_servers == old.bootstrap_servers;
            let binding = if is_same_list { self.binding.borrow().clone() } else { Binding::default() };
            new_admin = Some(admin(&config, &self.telemetry, &binding, self.follows_rebuilds)?);
            if !is_same_list {
                self.binding.send_replace(binding);
            }
        }
        self.tracker.reconfigure(config.model.clone());
        self.source.reconfigure(config, new_admin);
        Ok(())
    }

    /// Reads everything and waits for every background request, as a command that polls only once needs.
    pub async fn poll(&mut self) -> Snapshot {
        self.poll_as(Caller::Command).await
    }

    /// See [`Tracker::placement`].
    pub fn placement(&self, ahead: Duration) -> Placement {
        self.tracker.placement(ahead)
    }

    async fn poll_as(&mut self, caller: Caller) -> Snapshot {
        let offset = clock::offset();
        if self.clock_offset.replace(offset).is_some_and(|earlier| offset.was_set_since(earlier)) {
            tracing::info!("the system clock has been set; ages follow the new time");
        }
        self.source.begin_poll(caller);
        let snapshot = self.tracker.poll(&mut self.source).await;
        self.source.end_poll();
        self.telemetry.record_poll();
        snapshot
    }
}

fn admin(
    config: &ClusterConfig,
    telemetry: &ClusterTelemetry,
    binding: &Binding,
    follows_rebuilds: bool,
) -> Result<Admin, Error> {
    let connector = Connector::bound(config, telemetry, binding)?;
    let pinned_broker = config.model.sidecar_of;
    let options = MetadataOptions { pinned_broker, follows_rebuilds, ..MetadataOptions::default() };
    Ok(Admin::new(connector, &config.bootstrap_servers, timeouts(config), options))
}

fn timeouts(config: &ClusterConfig) -> Timeouts {
    Timeouts {
        step: config.request_timeout,
        after_timeout: WAIT_AFTER_TIMEOUT.min(config.model.poll_interval / 4),
    }
}

/// Polls that were missed are not made up for, and brokers get a pause even after an overrun.
fn next_poll(started: Instant, ended: Instant, interval: Duration) -> Instant {
    (started + interval).max(ended + interval / 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overrun_is_followed_by_a_pause_and_not_by_the_polls_it_missed() {
        let (start, second) = (Instant::now(), Duration::from_secs(1));
        assert_eq!(next_poll(start, start + second, second * 10), start + second * 10);
        assert_eq!(next_poll(start, start + second * 35, second * 10), start + second * 36);
    }
}
