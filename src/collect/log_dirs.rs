//! Reads each broker's log directories in the background.

use std::collections::BTreeMap;
use std::time::Duration;

use super::background::{BackgroundRequest, Wait};
use super::report::Run;
use crate::kafka::{Admin, Error};
use crate::model::{BackgroundReply, BrokerId, Collector, LogDirReading, Problem, SizesWanted};

#[derive(Default)]
pub(super) struct LogDirs {
    brokers: BTreeMap<BrokerId, Broker>,
}

#[derive(Default)]
struct Broker {
    request: BackgroundRequest<Vec<LogDirReading>>,
    /// Kept until this broker answers, so that other brokers' replies do not make the collector look healthy.
    failure: Option<Error>,
    /// Likewise for a reply that had no error, but lacked replicas.
    incomplete: Option<Problem>,
}

impl LogDirs {
    /// Forgets any broker that is not in `requests`.
    pub(super) fn start(&mut self, admin: &Admin, requests: Vec<(BrokerId, SizesWanted)>) {
        self.brokers.retain(|id, _| requests.iter().any(|(broker, _)| broker == id));
        for (id, sizes) in requests {
            let Broker { request, .. } = self.brokers.entry(id).or_default();
            if !request.is_running() {
                request.start(admin, id, |link| Box::pin(async move { link.log_dirs(&sizes).await }));
            }
        }
    }

    /// `None` if no broker's request has finished.
    pub(super) async fn finish(
        &mut self,
        admin: &Admin,
        wait: Wait,
        mut on_reply: impl FnMut(BackgroundReply) -> Option<Problem>,
    ) -> Option<Run> {
        let mut slowest: Option<Duration> = None;
        for (&id, broker) in &mut self.brokers {
            // A broker that this poll is skipping has already cost it a timeout.
            let wait = wait.for_broker(admin.is_answering(id));
            let Some(done) = broker.request.finish(wait).await else { continue };
            slowest = slowest.max(Some(done.took));
            broker.failure = done.outcome.as_ref().err().cloned();
            let dirs = done.outcome.map_err(|error| error.reason());
            broker.incomplete = on_reply(BackgroundReply::LogDirs { broker: id, dirs, answered: done.at });
        }
        let mut run = Run::lasting(Collector::LogDirs, slowest?);
        for broker in self.brokers.values() {
            if let Some(error) = &broker.failure {
                run.fail(error.clone());
            }
            if let Some(problem) = &broker.incomplete {
                run.add(problem.clone());
            }
        }
        Some(run)
    }
}
