//! Turns a collector's errors into health series, error counts and rate-limited log lines.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use tokio::time::Instant;

use super::clock;
use crate::config::Address;
use crate::kafka::{Error, Partial, Refusal};
use crate::model::{Collector, CollectorRun, Name, Problem, Reason, Right};
use crate::telemetry::{ClusterTelemetry, Throttle};

/// How often an error that persists is logged again.
const REPEAT_ONGOING_AFTER: Duration = Duration::from_secs(600);
/// How often at most an error that comes and goes is logged.
const REPEAT_FLAPPING_AFTER: Duration = Duration::from_secs(60);
/// Group names can be very long.
pub(super) const MAX_NAME_CHARS: usize = 120;

/// One run of a collector. Errors are merged by kind and broker, so a thousand refusals are one problem.
pub(super) struct Run {
    collector: Collector,
    started: Instant,
    took: Option<Duration>,
    errors: Vec<MergedError>,
}

/// Errors with the same key are merged. A missing ACL has no broker in its key, as it is the same on all.
type ErrorKey = (Reason, Option<Right>, Option<Address>);

struct MergedError {
    key: ErrorKey,
    problem: Problem,
    /// The first group or topic that was refused, and how many were.
    refused: Option<(Name, usize)>,
}

impl Run {
    pub(super) fn start(collector: Collector) -> Self {
        Self { collector, started: Instant::now(), took: None, errors: Vec::new() }
    }

    /// For a request that has run in the background.
    pub(super) fn lasting(collector: Collector, took: Duration) -> Self {
        Self { took: Some(took), ..Self::start(collector) }
    }

    /// For a run that pauses between its requests. Its duration is then the sum of what is added here.
    pub(super) fn add_time(&mut self, took: Duration) {
        *self.took.get_or_insert_default() += took;
    }

    pub(super) fn has_failed(&self) -> bool {
        !self.errors.is_empty()
    }

    pub(super) fn fail(&mut self, error: Error) {
        self.merge(error, None);
    }

    /// A group or topic that has been deleted since it was listed is no error.
    pub(super) fn refuse(&mut self, refusal: Refusal) {
        if !refusal.error.is_gone() {
            self.merge(refusal.error, Some(refusal.name));
        }
    }

    /// Records the reply's errors, and returns its items.
    pub(super) fn record_errors<T>(&mut self, reply: Partial<T>) -> Vec<T> {
        reply.failures.into_iter().for_each(|failure| self.fail(failure.error));
        reply.refusals.into_iter().for_each(|refusal| self.refuse(refusal));
        reply.items
    }

    /// Adds a problem that does not come from a request of this run.
    pub(super) fn add(&mut self, problem: Problem) {
        let key = (problem.reason, problem.missing_right, None);
        if self.errors.iter().all(|merged| merged.key != key) {
            self.errors.push(MergedError { key, problem, refused: None });
        }
    }

    fn merge(&mut self, error: Error, name: Option<Name>) {
        let right = error.missing_acl();
        let key = (error.reason(), right, error.broker.clone().filter(|_| right.is_none()));
        match self.errors.iter_mut().find(|merged| merged.key == key) {
            Some(MergedError { refused: Some((_, count)), .. }) if name.is_some() => *count += 1,
            Some(_) => {}
            None => {
                let refused = name.map(|name| (name, 1));
                self.errors.push(MergedError { key, problem: error.problem(), refused });
            }
        }
    }
}

/// The runs of one poll that have begun and not ended.
#[derive(Default)]
pub(super) struct Runs(BTreeMap<Collector, Run>);

impl Runs {
    /// A run begins with its collector's first request.
    pub(super) fn of(&mut self, collector: Collector) -> &mut Run {
        self.0.entry(collector).or_insert_with(|| Run::start(collector))
    }

    pub(super) fn take(&mut self, collector: Collector) -> Run {
        self.0.remove(&collector).unwrap_or_else(|| Run::start(collector))
    }
}

impl MergedError {
    fn into_problem(mut self) -> Problem {
        if let Some((name, count)) = self.refused {
            let name: String = name.chars().take(MAX_NAME_CHARS).collect();
            let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
            self.problem.message += &format!(", for {name:?}{others}");
        }
        self.problem
    }
}

/// What makes two errors the same for rate limiting. A connection error has no collector in its key: it fails
/// them all, and one line is enough.
type LogKey = (Option<Collector>, Reason, Option<Address>);

pub(super) struct Reporter {
    telemetry: ClusterTelemetry,
    ongoing: Throttle<LogKey>,
    recent: Throttle<LogKey>,
    missing_acls: Throttle<Right>,
    /// Logged once, because only an upgrade of the brokers changes it.
    unsupported: Throttle<Collector>,
    /// The collectors whose failure was logged, so that their recovery is too.
    warned: HashSet<Collector>,
    reported: Vec<CollectorRun>,
}

impl Reporter {
    pub(super) fn new(telemetry: ClusterTelemetry) -> Self {
        Self {
            telemetry,
            ongoing: Throttle::every(REPEAT_ONGOING_AFTER),
            recent: Throttle::every(REPEAT_FLAPPING_AFTER),
            missing_acls: Throttle::once(),
            unsupported: Throttle::once(),
            warned: HashSet::new(),
            reported: Vec::new(),
        }
    }

    /// Ends a run: logs and counts its errors, and keeps its result for [`Self::take_reported`].
    pub(super) fn report(&mut self, run: Run) {
        let duration = run.took.unwrap_or_else(|| run.started.elapsed());
        let collector = run.collector.as_str();
        if run.errors.is_empty() && self.warned.remove(&run.collector) {
            tracing::info!(collector, "working again");
            // If the error returns, it must be logged again, or the log would end with "working again".
            self.ongoing.retain(|(of, ..)| of.is_some_and(|of| of != run.collector));
        }
        let mut problems = Vec::new();
        for merged in run.errors {
            let should_log = self.should_log(run.collector, merged.key.clone());
            let problem = merged.into_problem();
            let reason = problem.reason.as_str();
            self.telemetry.record_error(collector, reason);
            if should_log {
                self.warned.insert(run.collector);
                // Only failed authentication or TLS is sure to need a person. Anything else may recover.
                if matches!(problem.reason, Reason::Authentication | Reason::Tls) {
                    tracing::error!(collector, reason, "{}", problem.message);
                } else {
                    tracing::warn!(collector, reason, "{}", problem.message);
                }
            }
            problems.push(problem);
        }
        let ended = clock::now();
        self.reported.push(CollectorRun { collector: run.collector, duration, problems, ended });
    }

    pub(super) fn take_reported(&mut self) -> Vec<CollectorRun> {
        std::mem::take(&mut self.reported)
    }

    fn should_log(&mut self, collector: Collector, (reason, right, broker): ErrorKey) -> bool {
        let of = match (right, reason) {
            (Some(right), _) => return self.missing_acls.allow(right),
            (_, Reason::Unsupported) => return self.unsupported.allow(collector),
            (_, Reason::Unreachable | Reason::Timeout | Reason::Tls | Reason::Authentication) => None,
            _ => Some(collector),
        };
        let key = (of, reason, broker);
        self.recent.allow(key.clone()) && self.ongoing.allow(key)
    }
}
