//! Requests that run in the background on a connection of their own, because a broker may take long over
//! them or never answer.

use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use super::clock;
use crate::kafka::{Admin, BrokerClient, Error, unwind};
use crate::model::{BrokerId, Reason, Timestamp};

/// The longest that the daemon delays a snapshot for background requests.
pub(super) const BACKGROUND_WAIT: Duration = Duration::from_secs(2);

/// How long a poll waits for its background requests.
#[derive(Clone, Copy)]
pub(super) enum Wait {
    No,
    /// For [`BACKGROUND_WAIT`], and not at all for a request that took longer than that last time.
    Briefly,
    UntilFinished,
}

/// A wait that has begun, shared by all requests so that their delays do not add up.
#[derive(Clone, Copy)]
pub(super) struct Deadline {
    wait: Wait,
    began: Instant,
}

impl Wait {
    pub(super) fn starting_now(self) -> Deadline {
        Deadline { wait: self, began: Instant::now() }
    }
}

impl Deadline {
    /// For a broker that is not answering. The daemon does not wait for it, but a command still does.
    pub(super) fn skipping_wait(self) -> Self {
        match self.wait {
            Wait::Briefly => Self { wait: Wait::No, ..self },
            Wait::No | Wait::UntilFinished => self,
        }
    }
}

pub(super) struct Finished<T> {
    pub outcome: Result<T, Error>,
    pub took: Duration,
    pub at: Timestamp,
}

/// Runs at most one request at a time, and keeps its connection for the next. Dropping it cancels the request.
pub(super) struct BackgroundRequest<T> {
    client: Option<BrokerClient>,
    task: JoinSet<(Option<BrokerClient>, Finished<T>)>,
    last_took: Duration,
    /// Whether a poll has already waited for the running request and given up.
    overdue: bool,
}

impl<T> Default for BackgroundRequest<T> {
    fn default() -> Self {
        Self { client: None, task: JoinSet::new(), last_took: Duration::ZERO, overdue: false }
    }
}

impl<T: Send + 'static> BackgroundRequest<T> {
    pub(super) fn is_running(&self) -> bool {
        !self.task.is_empty()
    }

    /// Spawns `work` with a client for `broker`, which it must return. No request may be running.
    pub(super) fn start<F>(&mut self, admin: &Admin, broker: BrokerId, work: impl FnOnce(BrokerClient) -> F)
    where
        F: Future<Output = (BrokerClient, Result<T, Error>)> + Send + 'static,
    {
        let started = Instant::now();
        let work = admin.broker_client(broker, self.client.take()).map(work);
        self.overdue = false;
        self.task.spawn(async move {
            let (client, outcome) = match work {
                Ok(work) => {
                    let (client, outcome) = work.await;
                    (Some(client), outcome)
                }
                Err(error) => (None, Err(error)),
            };
            (client, Finished { outcome, took: started.elapsed(), at: clock::now() })
        });
    }

    /// `None` if no request was started, or it is still running at the deadline.
    pub(super) async fn finish(&mut self, deadline: Deadline) -> Option<Finished<T>> {
        let joined = match deadline.wait {
            Wait::UntilFinished => self.task.join_next().await,
            Wait::Briefly if !self.overdue && self.last_took < BACKGROUND_WAIT => {
                let joined = timeout_at(deadline.began + BACKGROUND_WAIT, self.task.join_next()).await;
                self.overdue = joined.is_err();
                joined.ok().flatten()
            }
            Wait::Briefly | Wait::No => self.task.try_join_next(),
        };
        let (client, done) = unwind(joined?);
        self.client = client;
        let timed_out = done.outcome.as_ref().is_err_and(|error| error.reason() == Reason::Timeout);
        self.last_took = if timed_out { Duration::MAX } else { done.took };
        Some(done)
    }
}
