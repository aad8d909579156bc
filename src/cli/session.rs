//! What every command that talks to Kafka starts with: one cluster's settings, and a runtime.

use std::fmt::Display;

use tokio::runtime::Runtime;

use super::Failure;
use super::terminal::{self, Progress};
use crate::collect::Poller;
use crate::config::{ClusterConfig, Loaded, Sources};
use crate::kafka::{Admin, Binding, Connector, Timeouts};
use crate::model::{Collector, Shard, Snapshot};
use crate::telemetry::{ClusterTelemetry, Logging, Telemetry};

pub(super) struct Session {
    /// A command may narrow this before it asks for a poller.
    pub config: ClusterConfig,
    telemetry: ClusterTelemetry,
    /// Shared by all of the command's clients, so that they speak to one cluster.
    binding: Binding,
    /// Present until the session is dropped.
    runtime: Option<Runtime>,
}

impl Session {
    /// Sees the whole cluster, even when run inside a sidecar's container. Connects to nothing yet.
    pub(super) fn open(sources: &Sources) -> Result<Self, Failure> {
        let mut session = Self::open_as_configured(sources)?;
        session.config.model.sidecar_of = None;
        session.config.log_dirs.clear();
        Ok(session)
    }

    pub(super) fn open_as_configured(sources: &Sources) -> Result<Self, Failure> {
        let Loaded { config: all, warnings } = sources.load()?;
        let mut config = match Vec::from_iter(all.clusters.values()).as_slice() {
            [only] => (*only).clone(),
            _ => {
                let names = Vec::from_iter(all.clusters.keys().map(String::as_str)).join(", ");
                return Err(Failure::Usage(format!(
                    "the config has several clusters ({names}); choose one with --cluster-name"
                )));
            }
        };
        // Whoever asks about a group does not know which shard has it.
        config.model.shard = Shard::default();
        all.check_security()?;
        warnings.iter().for_each(|warning| terminal::warn(warning));
        // A command reports its problems itself, so the log is only for those who ask for detail.
        if all.log.level >= tracing::Level::DEBUG {
            Logging::text(all.log.level);
        }
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(Failure::while_doing("cannot start"))?;
        let telemetry = Telemetry::new().cluster(&config.name);
        Ok(Self { telemetry, binding: Binding::default(), config, runtime: Some(runtime) })
    }

    pub(super) fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.runtime.as_ref().expect("only dropping takes the runtime").block_on(future)
    }

    pub(super) fn connector(&self) -> Result<Connector, Failure> {
        let connector =
            Connector::new(&self.config.security, &self.config.client_id, self.telemetry.clone())?;
        Ok(connector.with_binding(self.binding.clone()))
    }

    /// For requests of a command's own. Start with `metadata`.
    pub(super) fn cluster(&self) -> Result<Admin, Failure> {
        let timeout = self.config.request_timeout;
        let timeouts = Timeouts { step: timeout, after_timeout: timeout };
        Ok(Admin::new(self.connector()?, &self.config.bootstrap_servers, timeouts))
    }

    pub(super) fn poller(&self) -> Result<Poller, Failure> {
        Ok(Poller::for_command(self.config.clone(), self.telemetry.clone(), self.binding.clone())?)
    }

    /// For a command that only watches. Like the daemon, it follows a cluster that is rebuilt.
    pub(super) fn watching_poller(&self) -> Result<Poller, Failure> {
        Ok(Poller::new(self.config.clone(), self.telemetry.clone())?)
    }

    /// One poll, with progress shown. Fails if the cluster cannot be read at all.
    pub(super) fn poll_once(&self) -> Result<Snapshot, Failure> {
        reached(self.poll(&mut self.poller()?))
    }

    pub(super) fn poll(&self, poller: &mut Poller) -> Snapshot {
        let _progress = Progress::spinner(&format!("Asking {}", self.config.name));
        self.block_on(poller.poll())
    }
}

impl Drop for Session {
    /// A name lookup that hangs must not keep a finished command waiting.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// Turns a poll that could not read the metadata into the reason why.
pub(super) fn reached(snapshot: Snapshot) -> Result<Snapshot, Failure> {
    if snapshot.up {
        return Ok(snapshot);
    }
    Err(unreachable(first_problem(&snapshot, &[Collector::Metadata]).unwrap_or("no broker answered")))
}

pub(super) fn unreachable(why: impl Display) -> Failure {
    Failure::Problem(format!("cannot read the cluster: {why}. plimsoll doctor checks each step"))
}

/// What kept the first of these collectors that fell short from seeing everything.
pub(super) fn first_problem<'a>(snapshot: &'a Snapshot, collectors: &[Collector]) -> Option<&'a str> {
    let chosen = snapshot.collectors.iter().filter(|health| collectors.contains(&health.collector));
    chosen.flat_map(|health| &health.problems).map(|problem| problem.message.as_str()).next()
}
