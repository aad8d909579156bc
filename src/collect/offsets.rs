//! The ends of the logs, each kind in a few requests per leader.

use std::time::Duration;

use tokio::time::Instant;

use super::report::Run;
use super::{Context, batched, now};
use crate::config::Scope;
use crate::kafka::{Lane, api};
use crate::model::{Collector, OffsetKind, PartitionRef};

/// The most is about 250 KiB each way.
const PARTITIONS_PER_REQUEST: (usize, usize) = (1000, 10_000);
/// Over all brokers, which are asked side by side. Each holds some 300 bytes until its reply is read.
const PARTITIONS_IN_FLIGHT: usize = 60_000;

/// One run, in two parts: whether a topic is tiered is only known once its settings are back.
pub(super) struct Offsets {
    run: Run,
    took: Duration,
    misled: bool,
}

impl Offsets {
    /// The high watermarks come first, as they show who lags and so which other offsets matter.
    pub(super) async fn read_bounds(context: &mut Context, scope: Scope) -> Self {
        let mut offsets = Self { run: Run::start(Collector::Offsets), took: Duration::ZERO, misled: false };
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
        self.misled
    }

    async fn read(&mut self, Context { cluster, tracker, .. }: &mut Context, kind: OffsetKind) {
        let started = Instant::now();
        let wanted = tracker.offsets_wanted(kind).into_iter().map(|partition| (partition.leader, partition));
        let ask = async |link: &mut _, partitions: &Vec<PartitionRef>| {
            let asked = now();
            api::list_offsets(link, kind, partitions).await.map(|answer| (answer, asked))
        };
        let take = |_, _, outcome: Result<(api::Partial<_>, _), _>| match outcome {
            Ok((api::Partial { items, refusals }, asked)) => {
                tracker.observe_offsets(kind, items, asked, now());
                for refusal in refusals {
                    self.misled |= refusal.error.is_misdirected();
                    self.run.refuse(refusal);
                }
            }
            Err(error) => self.run.fail(error),
        };
        let share = PARTITIONS_IN_FLIGHT / cluster.brokers().count().max(1);
        let size = share.clamp(PARTITIONS_PER_REQUEST.0, PARTITIONS_PER_REQUEST.1);
        cluster.scatter(Lane::Lag, batched(wanted, size), ask, take).await;
        self.took += started.elapsed();
    }
}

/// Finds out whether an election has truncated a log. Without an answer the model reads its records again, so
/// a failure is no collector's.
async fn read_epoch_ends(Context { cluster, tracker, .. }: &mut Context) {
    let wanted = tracker.epoch_ends_wanted().into_iter().map(|epoch| (epoch.0.leader, epoch));
    let ask = async |link: &mut _, epochs: &Vec<(PartitionRef, i32)>| api::epoch_ends(link, epochs).await;
    let take = |_, _, outcome| match outcome {
        Ok(ends) => tracker.observe_epoch_ends(ends, now()),
        Err(error) => tracing::debug!(%error, "cannot tell whether an election truncated a log"),
    };
    cluster.scatter(Lane::Lag, batched(wanted, PARTITIONS_PER_REQUEST.1), ask, take).await;
}
