//! Carries out the reads that the model plans, round after round, until it wants no more or time is up.

use std::time::Duration;

use tokio::time::Instant;

use super::report::{Run, missing_acl};
use super::{Context, now};
use crate::kafka::{Cause, Error, ReadReply};
use crate::model::{Collector, Fetched, Found, Right};

/// No round starts after `time_limit`, except that searches get half as long again if fetches have used it all.
/// What is left has a bounded age, and its turn in the next poll.
pub(super) async fn collect(context: &mut Context, time_limit: Duration) {
    let Context { cluster, tracker, .. } = context;
    let mut run = Run::start(Collector::Ages);
    let (mut deadline, mut spare) = (Instant::now() + time_limit, time_limit);
    let mut extra_for_searches = Some(time_limit / 2);
    loop {
        if Instant::now() >= deadline {
            let Some(extra) = extra_for_searches.take().filter(|_| tracker.stop_fetching()) else { break };
            deadline = Instant::now() + extra;
        }
        let plan = tracker.plan_reads(now());
        if plan.is_empty() {
            break;
        }
        let on_reply = |reply| match reply {
            ReadReply::Search { request, result: Ok(found) } => {
                tracker.record_search(&request, run.record_errors(found))
            }
            ReadReply::Search { request, result: Err(error) } => {
                run.fail(error);
                tracker.record_search(&request, vec![Found::Failed; request.partitions.len()]);
            }
            ReadReply::Fetch { request, result: Ok(fetched), took } => {
                tracker.record_fetch_capacity(request.broker, capacity(&fetched.items, took, time_limit));
                tracker.record_fetch(&request, run.record_errors(fetched));
            }
            ReadReply::Fetch { request, result: Err(error), .. } => {
                if is_lost(&error) {
                    tracker.record_lost_fetch(&request);
                }
                run.fail(error);
                tracker.record_fetch(&request, vec![Fetched::Failed; request.partitions.len()]);
            }
        };
        let began = Instant::now();
        cluster.read_records(plan.searches, plan.fetches, on_reply).await;
        // A broker that hangs sits out the rest of the poll, and must not take the others' time with it.
        if began.elapsed() >= time_limit {
            deadline += std::mem::take(&mut spare);
        }
    }
    if tracker.reads_denied() {
        run.add(missing_acl(Right::READ_TOPIC));
    }
    context.report(run);
}

/// Whether the broker may have sent records that never arrived.
fn is_lost(error: &Error) -> bool {
    matches!(error.cause, Cause::Timeout(_) | Cause::Disconnected(_) | Cause::Malformed(_))
}

/// The bytes that would come in a third of `time_limit` at this reply's speed.
fn capacity(fetched: &[Fetched], took: Duration, time_limit: Duration) -> u32 {
    let bytes = |fetched: &Fetched| if let Fetched::Batches { bytes, .. } = fetched { *bytes } else { 0 };
    (fetched.iter().map(bytes).sum::<usize>() as f64 * (time_limit / 3).div_duration_f64(took)) as u32
}
