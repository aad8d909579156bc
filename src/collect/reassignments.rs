//! Reads, in the background, which partitions are being moved between brokers.

use super::background::{BackgroundRequest, Wait};
use super::report::Run;
use crate::kafka::Admin;
use crate::model::{BackgroundReply, BrokerId, Collector, Problem, Reason, Reassignment};

#[derive(Default)]
pub(super) struct Reassignments {
    request: BackgroundRequest<Vec<Reassignment>>,
    /// The broker to ask. It is kept while it answers, because with KRaft each Metadata reply names a random
    /// broker as the controller.
    broker: Option<BrokerId>,
}

impl Reassignments {
    pub(super) fn start(&mut self, admin: &Admin) {
        let mut candidates = self.broker.into_iter().chain(admin.controller());
        self.broker = candidates.find(|id| admin.is_answering(*id)).or_else(|| admin.any_broker());
        if let Some(broker) = self.broker.filter(|_| !self.request.is_running()) {
            self.request.start(admin, broker, |link| Box::pin(link.reassignments()));
        }
    }

    pub(super) async fn finish(
        &mut self,
        admin: &Admin,
        wait: Wait,
        mut on_reply: impl FnMut(BackgroundReply) -> Option<Problem>,
    ) -> Option<Run> {
        let answering = self.broker.is_some_and(|id| admin.is_answering(id));
        let done = self.request.finish(wait.for_broker(answering)).await?;
        let mut run = Run::lasting(Collector::Reassignments, done.took);
        match done.outcome {
            Ok(moves) => {
                on_reply(BackgroundReply::Reassignments(moves));
            }
            // Some hosted services do not list reassignments. An operator cannot fix that, so it is not a failure.
            Err(error) if error.reason() == Reason::Unsupported => {}
            Err(error) => {
                if error.is_misdirected() {
                    self.broker = None;
                }
                run.fail(error);
            }
        }
        Some(run)
    }
}
