//! Requests that run beside the poll on a connection of their own, because a broker may take long over
//! them or never answer.

use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use super::now;
use crate::kafka::{Admin, BrokerClient, Error, unwind};
use crate::model::{BrokerId, Reason, Timestamp};

/// How long a poll waits for its errands.
#[derive(Clone, Copy)]
pub(super) enum Wait {
    No,
    /// And not at all for one that was late last time.
    Briefly(Duration),
    UntilFinished,
}

/// A wait that has begun, shared by all errands so that their delays do not add up.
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
    pub(super) fn skipping_wait(self) -> Self {
        match self.wait {
            Wait::Briefly(_) => Self { wait: Wait::No, ..self },
            Wait::No | Wait::UntilFinished => self,
        }
    }
}

pub(super) struct Finished<T> {
    pub outcome: Result<T, Error>,
    pub took: Duration,
    pub at: Timestamp,
}

/// At most one task at a time, which ends when this is dropped.
pub(super) struct BackgroundRequest<T> {
    client: Option<BrokerClient>,
    task: JoinSet<(Option<BrokerClient>, Finished<T>)>,
    last_took: Duration,
    /// Set once a poll has waited for the running task in vain.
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

    /// Sends `work` off with the client for `broker`, which it hands back. The errand must not be away.
    pub(super) fn start<F>(&mut self, cluster: &Admin, broker: BrokerId, work: impl FnOnce(BrokerClient) -> F)
    where
        F: Future<Output = (BrokerClient, Result<T, Error>)> + Send + 'static,
    {
        let started = Instant::now();
        let work = cluster.broker_client(broker, self.client.take()).map(work);
        self.overdue = false;
        self.task.spawn(async move {
            let (client, outcome) = match work {
                Ok(work) => {
                    let (client, outcome) = work.await;
                    (Some(client), outcome)
                }
                Err(error) => (None, Err(error)),
            };
            (client, Finished { outcome, took: started.elapsed(), at: now() })
        });
    }

    pub(super) async fn finish(&mut self, deadline: Deadline) -> Option<Finished<T>> {
        let joined = match deadline.wait {
            Wait::UntilFinished => self.task.join_next().await,
            Wait::Briefly(grace) if !self.overdue && self.last_took < grace => {
                let joined = timeout_at(deadline.began + grace, self.task.join_next()).await;
                self.overdue = joined.is_err();
                joined.ok().flatten()
            }
            Wait::Briefly(_) | Wait::No => self.task.try_join_next(),
        };
        let (client, done) = unwind(joined?);
        self.client = client;
        let timed_out = done.outcome.as_ref().is_err_and(|error| error.reason() == Reason::Timeout);
        self.last_took = if timed_out { Duration::MAX } else { done.took };
        Some(done)
    }
}
