//! Every broker's log directories: capacity on each poll, and replica sizes when they are due.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Context;
use super::background::{BackgroundRequest, Deadline};
use super::report::Run;
use crate::kafka::{Admin, Error};
use crate::model::{BrokerId, Collector, LogDirReading, Problem};

#[derive(Default)]
pub(super) struct LogDirs {
    brokers: BTreeMap<BrokerId, Broker>,
}

#[derive(Default)]
struct Broker {
    request: BackgroundRequest<Vec<LogDirReading>>,
    /// Stands until the broker answers, so that the others' answers do not make the collector look well.
    failure: Option<Error>,
    /// Likewise for a reply that had no error, but lacked replicas.
    incomplete: Option<Problem>,
}

/// The brokers whose disks are ours to watch.
pub(super) fn watched(cluster: &Admin, sidecar_of: Option<BrokerId>) -> Vec<BrokerId> {
    sidecar_of.map_or_else(|| cluster.brokers().collect(), |broker| vec![broker])
}

impl LogDirs {
    pub(super) fn start(&mut self, context: &Context, sidecar_of: Option<BrokerId>) {
        let watched = watched(&context.cluster, sidecar_of);
        self.brokers.retain(|id, _| watched.contains(id));
        for id in watched {
            let Broker { request, .. } = self.brokers.entry(id).or_default();
            if !request.is_running() {
                let with_sizes = context.tracker.sizes_due(id);
                let only = with_sizes.then(|| context.tracker.replicas_wanted(id)).flatten();
                request.start(&context.cluster, id, move |mut client| async move {
                    let dirs = match only {
                        Some(replicas) => client.log_dirs_of(replicas).await,
                        None => client.log_dirs(with_sizes).await,
                    };
                    (client, dirs)
                });
            }
        }
    }

    pub(super) async fn finish(&mut self, context: &mut Context, deadline: Deadline) {
        let mut slowest: Option<Duration> = None;
        for (&id, broker) in &mut self.brokers {
            // A broker that sits out the poll has cost enough time already.
            let deadline = if context.cluster.is_answering(id) { deadline } else { deadline.skipping_wait() };
            let Some(done) = broker.request.finish(deadline).await else { continue };
            slowest = slowest.max(Some(done.took));
            broker.failure = done.outcome.as_ref().err().cloned();
            let dirs = done.outcome.map_err(|error| error.reason());
            broker.incomplete = context.tracker.observe_log_dirs(id, dirs, done.at);
        }
        if let Some(took) = slowest {
            let mut run = Run::start(Collector::LogDirs).lasting(took);
            for broker in self.brokers.values() {
                if let Some(error) = &broker.failure {
                    run.fail(error.clone());
                }
                if let Some(problem) = &broker.incomplete {
                    run.add(problem.clone());
                }
            }
            context.report(run);
        }
    }
}
