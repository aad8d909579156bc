//! Requests that run in the background on a connection of their own, because a broker may take long over
//! them or never answer.

use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use super::clock;
use crate::kafka::{Admin, Error, Link, unwind};
use crate::model::{BrokerId, Reason, Timestamp};

/// The longest that the daemon delays a snapshot for background requests.
pub(super) const BACKGROUND_WAIT: Duration = Duration::from_secs(2);

/// How long a poll waits for its background requests.
#[derive(Clone, Copy)]
pub(super) enum Wait {
    No,
    /// All requests share the deadline, so that their delays do not add up. A request that took longer than
    /// [`BACKGROUND_WAIT`] last time is not waited for.
    Until(Instant),
    UntilFinished,
}

impl Wait {
    /// The daemon does not wait for a broker that is not answering, but a command still does.
    pub(super) fn for_broker(self, is_answering: bool) -> Self {
        if matches!(self, Self::Until(_)) && !is_answering { Self::No } else { self }
    }
}

pub(super) struct Finished<T> {
    pub outcome: T,
    pub took: Duration,
    pub at: Timestamp,
}

/// Runs at most one task at a time. Dropping it cancels the task.
pub(super) struct BackgroundTask<T> {
    task: JoinSet<Finished<T>>,
    last_took: Duration,
    /// Whether a poll has already waited for the running task and given up.
    overdue: bool,
}

impl<T> Default for BackgroundTask<T> {
    fn default() -> Self {
        Self { task: JoinSet::new(), last_took: Duration::ZERO, overdue: false }
    }
}

impl<T: Send + 'static> BackgroundTask<T> {
    pub(super) fn is_running(&self) -> bool {
        !self.task.is_empty()
    }

    /// No task may be running.
    pub(super) fn start(&mut self, task: impl Future<Output = T> + Send + 'static) {
        let started = Instant::now();
        self.overdue = false;
        self.task.spawn(async move {
            Finished { outcome: task.await, took: started.elapsed(), at: clock::now() }
        });
    }

    /// `None` if no task was started, or it is still running at the deadline.
    pub(super) async fn finish(&mut self, wait: Wait) -> Option<Finished<T>> {
        let joined = match wait {
            Wait::UntilFinished => self.task.join_next().await,
            Wait::Until(deadline) if !self.overdue && self.last_took < BACKGROUND_WAIT => {
                let joined = timeout_at(deadline, self.task.join_next()).await;
                self.overdue = joined.is_err();
                joined.ok().flatten()
            }
            Wait::Until(_) | Wait::No => self.task.try_join_next(),
        };
        let done = unwind(joined?);
        self.last_took = done.took;
        Some(done)
    }
}

/// Runs at most one request to a broker at a time, and keeps its connection for the next.
pub(super) struct BackgroundRequest<T> {
    link: Option<Link>,
    task: BackgroundTask<(Option<Link>, Result<T, Error>)>,
}

impl<T> Default for BackgroundRequest<T> {
    fn default() -> Self {
        Self { link: None, task: BackgroundTask::default() }
    }
}

impl<T: Send + 'static> BackgroundRequest<T> {
    pub(super) fn is_running(&self) -> bool {
        self.task.is_running()
    }

    /// Spawns `ask` with a link to `broker`. No request may be running.
    pub(super) fn start<F>(&mut self, admin: &Admin, broker: BrokerId, ask: F)
    where
        F: FnOnce(&mut Link) -> BoxFuture<'_, Result<T, Error>> + Send + 'static,
    {
        let mut link = admin.dedicated_link(broker, self.link.take());
        self.task.start(async move {
            let outcome = match &mut link {
                Ok(link) => ask(link).await,
                Err(error) => Err(error.clone()),
            };
            (link.ok(), outcome)
        });
    }

    /// `None` if no request was started, or it is still running at the deadline.
    pub(super) async fn finish(&mut self, wait: Wait) -> Option<Finished<Result<T, Error>>> {
        let Finished { outcome: (link, outcome), took, at } = self.task.finish(wait).await?;
        self.link = link;
        if outcome.as_ref().is_err_and(|error| error.reason() == Reason::Timeout) {
            self.task.last_took = Duration::MAX;
        }
        Some(Finished { outcome, took, at })
    }
}
