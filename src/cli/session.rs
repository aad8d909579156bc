//! What every command that talks to Kafka starts with: one cluster's settings, and a runtime.

use std::time::Duration;

use tokio::runtime::Runtime;

use super::failure::Failure;
use super::terminal::{self, Progress};
use crate::collect::Poller;
use crate::config::{Loaded, Sources};
use crate::inspect::{self, Cluster, OnProgress};
use crate::model::{Filter, Pattern, Shard, Snapshot};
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
        let clusters = Vec::from_iter(all.clusters.values());
        let [only] = clusters[..] else {
            let names = Vec::from_iter(all.clusters.keys().map(String::as_str)).join(", ");
            return Err(Failure::Usage(format!(
                "the config has several clusters ({names}); choose one with --cluster-name"
            )));
        };
        let mut config = only.clone();
        // A command looks at all shards, because its user does not know which shard has a group.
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

    /// The spinner's message where there is nothing more specific to say.
    pub(super) fn asking(&self) -> String {
        format!("Asking {}", self.cluster.config.name)
    }

    pub(super) fn poll(&self, poller: &mut Poller) -> Snapshot {
        let _progress = Progress::spinner(&self.asking());
        self.block_on(poller.poll())
    }

    /// Waits for `delay` and then polls, so that rates can be worked out.
    pub(super) fn poll_after(&self, delay: Duration, poller: &mut Poller, doing: &str) -> Snapshot {
        let _progress = Progress::spinner(doing);
        self.block_on(async {
            tokio::time::sleep(delay).await;
            poller.poll().await
        })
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
    inspect::check_reached(&snapshot)?;
    Ok(snapshot)
}

/// A filter that admits exactly these names. `None` if they are too long for one regular expression.
pub(super) fn exact_filter<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<Filter> {
    let pattern = Pattern::new(&Vec::from_iter(names.into_iter().map(regex::escape)).join("|")).ok()?;
    Some(Filter { include: vec![pattern], exclude: Vec::new() })
}
