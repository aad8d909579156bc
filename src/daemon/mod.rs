//! The daemon: starts the clusters' poll loops and the HTTP server, reloads them on SIGHUP, and stops on
//! SIGTERM.
//!
//! The main thread only serves HTTP and waits for signals, so neither waits for a poll.

mod clusters;
mod error;

use std::sync::Arc;
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tracing::{error, info, warn};

use self::clusters::Clusters;
use crate::config::{self, Config, Loaded, LogFormat};
use crate::metrics::SnapshotStore;
use crate::telemetry::{LogQueue, Logging, Telemetry};
use crate::web::{Policy, Server};

pub use self::error::Error;

/// Reads the settings, at the start and again for each reload.
pub type Loader = Arc<dyn Fn() -> Result<(Loaded, Policy), config::Error> + Send + Sync>;

/// Runs until SIGTERM or SIGINT. SIGHUP reloads the settings.
pub fn run(loader: Loader) -> Result<(), Error> {
    let _log = LogQueue::start().map_err(Error::while_doing("cannot start"))?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_name("web")
        // Long enough that one thread serves scrape after scrape.
        .thread_keep_alive(Duration::from_secs(120))
        .build()
        .map_err(Error::while_doing("cannot start"))?;
    let result = runtime.block_on(async {
        let listen = |kind| signal(kind).map_err(Error::while_doing("cannot handle signals"));
        let (mut terminate, mut interrupt) =
            (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
        let signal = tokio::select! {
            result = serve(loader, listen(SignalKind::hangup())?) => return result,
            _ = terminate.recv() => "SIGTERM",
            _ = interrupt.recv() => "SIGINT",
        };
        info!(signal = %signal, "stopping");
        Ok(())
    });
    // There is no state to save, and so no reason to wait for a lookup or a read that hangs.
    runtime.shutdown_background();
    result.inspect_err(|_| exit_if_stuck())
}

/// The caller is about to print the error, which blocks if standard error is a full pipe. By then nothing
/// handles SIGTERM any more, so make sure that the process exits anyway.
fn exit_if_stuck() {
    std::thread::spawn(|| {
        std::thread::sleep(Duration::from_secs(5));
        std::process::exit(1);
    });
}

async fn serve(loader: Loader, hangups: Signal) -> Result<(), Error> {
    let (Loaded { config, warnings }, policy) = load(&loader).await?;
    let logging = match config.log.format {
        LogFormat::Text => Logging::text(config.log.level),
        LogFormat::Json => Logging::json(config.log.level),
    };
    std::panic::set_hook(Box::new(|panic| error!("this is a bug in Plimsoll; please report it: {panic}")));
    info!(version = %env!("CARGO_PKG_VERSION"), "starting Plimsoll");
    for warning in warnings {
        warn!("{warning}");
    }

    let telemetry = Telemetry::new();
    let store = SnapshotStore::new(telemetry.clone(), config.metrics);
    let cannot_listen = || {
        Error::while_doing(format!("cannot listen on {} (--web.listen-address)", config.web.listen_address))
    };
    let tls = policy.uses_tls();
    let server = Server::bind(&config.web, policy, store.clone()).await.map_err(cannot_listen())?;
    let address = server.local_address().map_err(cannot_listen())?;
    let mut clusters = Clusters::new(telemetry.clone(), store.clone());
    clusters.apply(&config.clusters).await?;
    info!(%address, path = %config.web.telemetry_path, tls, "listening");

    let daemon = Daemon { loader, started_with: config, logging, telemetry, store, clusters };
    tokio::join!(server.run(), daemon.reload_on(hangups));
    Ok(())
}

async fn load(loader: &Loader) -> Result<(Loaded, Policy), config::Error> {
    let loader = loader.clone();
    tokio::task::spawn_blocking(move || loader()).await.map_err(config::Error::new)?
}

struct Daemon {
    loader: Loader,
    started_with: Config,
    logging: Logging,
    telemetry: Telemetry,
    store: SnapshotStore,
    clusters: Clusters,
}

impl Daemon {
    async fn reload_on(mut self, mut hangups: Signal) {
        let mut metrics = self.started_with.metrics;
        while hangups.recv().await.is_some() {
            let result = self.reload().await;
            self.telemetry.record_reload(result.is_ok());
            metrics = result.as_ref().map_or(metrics, |config| config.metrics);
            // Also after a failure, so that the very next scrape reports it.
            self.store.reconfigure(metrics);
            match result {
                Ok(config) => info!(clusters = config.clusters.len(), "reloaded the configuration"),
                Err(error) => {
                    error!("the reload failed, and the previous configuration stays in force: {error}")
                }
            }
        }
    }

    async fn reload(&mut self) -> Result<Config, Error> {
        let (Loaded { config, warnings }, _) = load(&self.loader).await?;
        // Refuse the whole reload. If the rest were applied, a new password would seem to be in force when it
        // is not.
        if config.web != self.started_with.web || config.log.format != self.started_with.log.format {
            return Err(config::Error::new("a change to `web` or to `log.format` needs a restart").into());
        }
        self.clusters.apply(&config.clusters).await?;
        self.logging.set_level(config.log.level);
        for warning in warnings {
            warn!("{warning}");
        }
        Ok(config)
    }
}
