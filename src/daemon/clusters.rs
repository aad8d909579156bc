//! Runs each cluster's loop on a thread of its own, so that one that hangs or computes for long delays
//! neither another cluster nor a scrape.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::thread;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::{oneshot, watch};
use tracing::{Instrument, error, error_span, info};

use super::error::Error;
use crate::collect::{self, Poller};
use crate::config::ClusterConfig;
use crate::metrics::SnapshotStore;
use crate::telemetry::{ClusterTelemetry, Telemetry};

const RESTART_AFTER: Duration = Duration::from_secs(15);

pub(super) struct Clusters {
    telemetry: Telemetry,
    store: SnapshotStore,
    running: BTreeMap<String, Running>,
}

/// Dropping it stops the loop.
struct Running {
    config: watch::Sender<ClusterConfig>,
    stop: oneshot::Sender<()>,
    stopped: oneshot::Receiver<()>,
}

impl Clusters {
    pub(super) fn new(telemetry: Telemetry, store: SnapshotStore) -> Self {
        Self { telemetry, store, running: BTreeMap::new() }
    }

    /// Starts, reconfigures and stops loops to match `wanted`. A cluster that stays keeps its history.
    pub(super) async fn apply(&mut self, wanted: &BTreeMap<String, ClusterConfig>) -> Result<(), Error> {
        for (name, config) in wanted {
            match self.running.get(name) {
                Some(running) if *running.config.borrow() == *config => {}
                Some(running) => {
                    running.config.send_replace(config.clone());
                    self.store.register(config);
                }
                None => {
                    let cannot_start = Error::while_doing(format!("cannot start watching {name}"));
                    let running = self.start(config).map_err(cannot_start)?;
                    self.running.insert(name.clone(), running);
                }
            }
        }
        let unwanted = self.running.extract_if(.., |name, _| !wanted.contains_key(name));
        for (name, Running { stop, stopped, .. }) in unwanted {
            drop(stop);
            // Wait for the loop to end first. A snapshot that it published after the removal would be served
            // for ever.
            stopped.await.ok();
            self.telemetry.forget_cluster(&name);
            self.store.remove(&name);
            info!(cluster = name, "no longer watching");
        }
        Ok(())
    }

    fn start(&self, config: &ClusterConfig) -> std::io::Result<Running> {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().thread_name("poll-io").build()?;
        let (sender, configs) = watch::channel(config.clone());
        let ((stop, must_stop), (has_stopped, stopped)) = (oneshot::channel(), oneshot::channel());
        let (store, telemetry) = (self.store.clone(), self.telemetry.cluster(&config.name));
        // An error-level span is enabled at every log level, so every line carries the cluster's name.
        let span = error_span!("cluster", name = config.name);
        self.store.register(config);
        thread::Builder::new().name("poll".to_owned()).spawn(move || {
            let supervised =
                supervise(&configs, &store, &telemetry, || watch(configs.clone(), &store, &telemetry));
            runtime.block_on(async {
                tokio::select! {
                    () = supervised.instrument(span) => {}
                    _ = must_stop => {}
                }
            });
            runtime.shutdown_background();
            has_stopped.send(()).ok();
        })?;
        Ok(Running { config: sender, stop, stopped })
    }
}

async fn watch(
    mut configs: watch::Receiver<ClusterConfig>,
    store: &SnapshotStore,
    telemetry: &ClusterTelemetry,
) {
    let config = configs.borrow_and_update().clone();
    let servers: Vec<_> = config.bootstrap_servers.iter().map(ToString::to_string).collect();
    info!(bootstrap = %servers.join(","), protocol = %config.security.protocol(), "watching");
    match Poller::new(config, telemetry.clone()) {
        Ok(poller) => {
            let bindings = poller.bindings();
            tokio::select! {
                () = poller.run(configs.clone(), |snapshot| store.publish(snapshot)) => {}
                () = collect::probe::run(configs, bindings, telemetry) => {}
            }
        }
        Err(error) => error!(%error, "cannot start polling"),
    }
}

/// Restarts a loop that ends or panics. Its last snapshot would go on looking healthy, so the cluster is shown
/// as down meanwhile. The new loop starts without history, which may be what caused the panic.
async fn supervise<F: Future<Output = ()>>(
    configs: &watch::Receiver<ClusterConfig>,
    store: &SnapshotStore,
    telemetry: &ClusterTelemetry,
    mut attempt: impl FnMut() -> F,
) {
    loop {
        if AssertUnwindSafe(attempt()).catch_unwind().await.is_err() {
            telemetry.record_panic();
            error!("polling panicked, and starts again without its history in {RESTART_AFTER:?}");
        }
        let config = configs.borrow().clone();
        store.remove(&config.name);
        store.register(&config);
        tokio::time::sleep(RESTART_AFTER).await;
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::config::{Address, MetricsConfig};
    use crate::model::Snapshot;

    #[tokio::test(start_paused = true)]
    async fn a_loop_that_panics_is_shown_as_down_counted_and_started_again() {
        let telemetry = Telemetry::new();
        let (store, counters) =
            (SnapshotStore::new(telemetry.clone(), MetricsConfig::default()), telemetry.cluster("east"));
        let (_sender, configs) =
            watch::channel(ClusterConfig::new("east", vec![Address::new("localhost", 1)]));
        let attempts = Cell::new(0);
        let mut supervised = std::pin::pin!(supervise(&configs, &store, &counters, || async {
            store.publish(Snapshot { cluster: "east".into(), up: true, ..Snapshot::default() });
            assert!(attempts.replace(attempts.get() + 1) > 0, "the first attempt panics");
            std::future::pending().await
        }));

        tokio::time::timeout(RESTART_AFTER / 2, &mut supervised).await.unwrap_err();
        let mut body = Vec::new();
        store.write_text(&mut body).unwrap();
        let body = String::from_utf8(body).unwrap();
        assert!(body.contains("plimsoll_up{kafka_cluster=\"east\"} 0\n"), "{body}");
        assert!(body.contains("plimsoll_poll_panics_total{kafka_cluster=\"east\"} 1\n"), "{body}");

        tokio::time::timeout(RESTART_AFTER, &mut supervised).await.unwrap_err();
        assert!(store.snapshots()[0].up);
    }
}
