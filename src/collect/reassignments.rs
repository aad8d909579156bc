//! The partitions that are being moved between brokers.

use super::Context;
use super::background::{BackgroundRequest, Deadline};
use super::report::Run;
use crate::model::{BrokerId, Collector, Reason, Reassignment};

#[derive(Default)]
pub(super) struct Reassignments {
    request: BackgroundRequest<Vec<Reassignment>>,
    /// Kept while it answers: with KRaft, Metadata names a random broker as the controller every time.
    broker: Option<BrokerId>,
}

impl Reassignments {
    pub(super) fn start(&mut self, context: &Context) {
        let cluster = &context.cluster;
        let mut candidates = self.broker.into_iter().chain(cluster.controller());
        self.broker = candidates.find(|id| cluster.is_answering(*id)).or_else(|| cluster.any_broker());
        if let Some(broker) = self.broker.filter(|_| !self.request.is_running()) {
            self.request.start(cluster, broker, |mut client| async move {
                let moves = client.reassignments().await;
                (client, moves)
            });
        }
    }

    pub(super) async fn finish(&mut self, context: &mut Context, deadline: Deadline) {
        let answering = self.broker.is_some_and(|id| context.cluster.is_answering(id));
        let deadline = if answering { deadline } else { deadline.skipping_wait() };
        let Some(done) = self.request.finish(deadline).await else { return };
        let mut run = Run::start(Collector::Reassignments).lasting(done.took);
        match done.outcome {
            Ok(moves) => context.tracker.observe_reassignments(moves),
            // A service that hides its reassignments leaves nothing for an operator to mend.
            Err(error) if error.reason() == Reason::Unsupported => {}
            Err(error) => {
                if error.is_misdirected() {
                    self.broker = None;
                }
                run.fail(error);
            }
        }
        context.report(run);
    }
}
