//! The ends of the logs, each kind in a few requests per leader.

use std::time::Duration;

use tokio::time::Instant;

use super::report::Run;
use super::{Context, clock, now};
use crate::config::Scope;
use crate::kafka::Partial;
use crate::model::{Collector, OffsetKind, TopicOffsets};

/// One run, in two parts: whether a topic is tiered is only known once its settings are back.
pub(super) struct Offsets {
    run: Run,
    took: Duration,
    metadata_was_wrong: bool,
}

impl Offsets {
    /// The high watermarks come first, as they show who lags and so which other offsets matter.
    pub(super) async fn read_bounds(context: &mut Context, scope: Scope) -> Self {
        let mut offsets =
            Self { run: Run::start(Collector::Offsets), took: Duration::ZERO, metadata_was_wrong: false };
        if scope.covers(Collector::Ages) {
            read_epoch_ends(context).await;
        }
        offsets.read(context, OffsetKind::End).await;
        offsets.read(context, OffsetKind::Start).await;
        if scope.covers(Collector::Ages) {
            offsets.read(context, OffsetKind::Stable).await;
        }
        offsets
    }

    pub(super) async fn read_local_starts(&mut self, context: &mut Context) {
        self.read(context, OffsetKind::LocalStart).await;
    }

    /// Tells whether the metadata named a leader that was none.
    pub(super) fn finish(self, context: &mut Context) -> bool {
        context.report(self.run.lasting(self.took));
        self.metadata_was_wrong
    }

    async fn read(&mut self, Context { cluster, tracker, .. }: &mut Context, kind: OffsetKind) {
        let started = Instant::now();
        let wanted = tracker.offsets_wanted(kind);
        let on_reply = |reply: Partial<TopicOffsets>, sent| {
            self.metadata_was_wrong |= reply.refusals.iter().any(|refusal| refusal.error.is_misdirected());
            tracker.observe_offsets(kind, self.run.record_errors(reply), clock::at(sent), now());
        };
        cluster.list_offsets(kind, wanted, on_reply).await;
        self.took += started.elapsed();
    }
}

/// Finds out whether an election has truncated a log. Without an answer the model reads its records again, so
/// a failure is no collector's.
async fn read_epoch_ends(Context { cluster, tracker, .. }: &mut Context) {
    let wanted = tracker.epoch_ends_wanted();
    let on_reply = |result| match result {
        Ok(ends) => tracker.observe_epoch_ends(ends, now()),
        Err(error) => tracing::debug!(%error, "cannot tell whether an election truncated a log"),
    };
    cluster.epoch_ends(wanted, on_reply).await;
}
