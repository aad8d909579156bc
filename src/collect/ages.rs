//! Carries out the reads that the model plans, round after round, until it wants no more or time is up.

use std::time::Duration;

use tokio::time::Instant;

use super::report::{Run, lacking};
use super::{Context, now};
use crate::kafka::api::{self, Partial};
use crate::kafka::{Cause, Error, Lane, Link};
use crate::model::{Collector, FetchRequest, Fetched, Found, Right, SearchRequest};

enum Read {
    Fetch(FetchRequest),
    Search(SearchRequest),
}

enum Reply {
    /// With the time that it took.
    Fetch(Partial<Fetched>, Duration),
    Search(Partial<Found>),
}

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
        let fetches = plan.fetches.into_iter().map(|fetch| (fetch.broker, Read::Fetch(fetch)));
        let searches = plan.searches.into_iter().map(|search| (search.broker, Read::Search(search)));
        let take = |broker, read, outcome: Result<Reply, Error>| {
            if let (Read::Fetch(request), Err(error)) = (&read, &outcome)
                && is_lost(error)
            {
                tracker.record_lost_fetch(request);
            }
            match (read, outcome.map_err(|error| run.fail(error))) {
                (Read::Fetch(request), Ok(Reply::Fetch(answer, took))) => {
                    tracker.record_fetch_capacity(broker, capacity(&answer.items, took, time_limit));
                    tracker.record_fetch(&request, run.sift(answer))
                }
                (Read::Search(request), Ok(Reply::Search(answer))) => {
                    tracker.record_search(&request, run.sift(answer))
                }
                (Read::Fetch(request), _) => {
                    tracker.record_fetch(&request, vec![Fetched::Failed; request.partitions.len()])
                }
                (Read::Search(request), _) => {
                    tracker.record_search(&request, vec![Found::Failed; request.partitions.len()])
                }
            }
        };
        let began = Instant::now();
        // Searches first: a fetch can use up a quota, which silences the connection.
        cluster.scatter(Lane::Reads, searches.chain(fetches), ask, take).await;
        // A broker that hangs sits out the rest of the poll, and must not take the others' time with it.
        if began.elapsed() >= time_limit {
            deadline += std::mem::take(&mut spare);
        }
    }
    if tracker.reads_denied() {
        run.add(lacking(Right::READ_TOPIC));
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

async fn ask(link: &mut Link, read: &Read) -> Result<Reply, Error> {
    match read {
        Read::Fetch(request) => {
            let began = Instant::now();
            let outcome = api::fetch(link, request).await;
            // A link that is too slow for records can still carry searches, so it is not skipped for the poll.
            if matches!(outcome, Err(Error { cause: Cause::Timeout(_), .. })) {
                link.begin_poll();
            }
            outcome.map(|answer| Reply::Fetch(answer, began.elapsed()))
        }
        Read::Search(request) => api::search(link, request).await.map(Reply::Search),
    }
}
