//! What every command that talks to Kafka starts with: one cluster's settings, and a runtime.

use tokio::runtime::Runtime;

use super::Failure;
use super::terminal::{self, Progress};
use crate::collect::Poller;
use crate::config::{Loaded, Sources};
use crate::inspect::{self, Cluster, OnProgress};
use crate::model::{Collector, Shard, Snapshot};
use crate::telemetry::Logging;

pub(super) struct Session {
    pub cluster: Cluster,
    /// Present until the session is dropped.
    runtime: Option<Runtime>,
}

impl Session {
    /// Sees the whole cluster, even when run inside a sidecar's container. Connects to nothing yet.
    pub(super) fn open(sources: &Sources) -> Result<Self, Failure> {
        let mut session = Self::open_as_configured(sources)?;
        session.cluster.config.model.sidecar_of = None;
        session.cluster.config.log_dirs.clear();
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
        Ok(Self { cluster: Cluster::new(config), runtime: Some(runtime) })
    }

    pub(super) fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.runtime.as_ref().expect("only dropping takes the runtime").block_on(future)
    }

    /// Runs `work` behind a spinner, which says `doing` until `work` reports something else.
    pub(super) fn with_spinner<T>(&self, doing: &str, work: impl AsyncFnOnce(OnProgress) -> T) -> T {
        let progress = Progress::spinner(doing);
        self.block_on(work(&|doing| progress.say(doing)))
    }

    /// The spinner's words for requests in general.
    pub(super) fn asking(&self) -> String {
        format!("Asking {}", self.cluster.config.name)
    }

    /// One poll, with progress shown. Fails if the cluster cannot be read at all.
    pub(super) fn poll_once(&self) -> Result<Snapshot, Failure> {
        reached(self.poll(&mut self.cluster.poller()?))
    }

    pub(super) fn poll(&self, poller: &mut Poller) -> Snapshot {
        let _progress = Progress::spinner(&self.asking());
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
    let why = first_problem(&snapshot, &[Collector::Metadata]).unwrap_or("no broker answered");
    Err(inspect::Error::unreachable(why).into())
}

/// The first problem that any of these collectors reported.
pub(super) fn first_problem<'a>(snapshot: &'a Snapshot, collectors: &[Collector]) -> Option<&'a str> {
    let chosen = snapshot.collectors.iter().filter(|health| collectors.contains(&health.collector));
    chosen.flat_map(|health| &health.problems).map(|problem| problem.message.as_str()).next()
}
