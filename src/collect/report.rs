//! Turns a collector's errors into the problems of its health series, a count, and few log lines.

use std::collections::HashSet;
use std::time::Duration;

use tokio::time::Instant;

use crate::config::Address;
use crate::kafka::{Error, Partial, Refusal};
use crate::model::{Collector, Name, Problem, Reason, Right};
use crate::telemetry::{ClusterTelemetry, Throttle};

/// How often a fault that goes on is logged again.
const REPEAT_ONGOING_AFTER: Duration = Duration::from_secs(600);
/// How often at most a fault that comes and goes is logged.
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

struct MergedError {
    /// Errors with the same key are the same fault. A missing right is the same on every broker.
    key: (Reason, Option<Right>, Option<Address>),
    problem: Problem,
    /// The first group or topic that was refused, and how many were.
    refused: Option<(Name, usize)>,
}

impl Run {
    pub(super) fn start(collector: Collector) -> Self {
        Self { collector, started: Instant::now(), took: None, errors: Vec::new() }
    }

    pub(super) fn collector(&self) -> Collector {
        self.collector
    }

    /// For a run that was not one stretch of time.
    pub(super) fn lasting(self, took: Duration) -> Self {
        Self { took: Some(took), ..self }
    }

    pub(super) fn duration(&self) -> Duration {
        self.took.unwrap_or_else(|| self.started.elapsed())
    }

    pub(super) fn has_failed(&self) -> bool {
        !self.errors.is_empty()
    }

    pub(super) fn fail(&mut self, error: Error) {
        self.merge(error, None);
    }

    pub(super) fn refuse(&mut self, refusal: Refusal) {
        if !refusal.error.is_gone() {
            self.merge(refusal.error, Some(refusal.name));
        }
    }

    /// Notes what failed or was refused, and gives the rest.
    pub(super) fn record_errors<T>(&mut self, answer: Partial<T>) -> Vec<T> {
        answer.failures.into_iter().for_each(|failure| self.fail(failure.error));
        answer.refusals.into_iter().for_each(|refusal| self.refuse(refusal));
        answer.items
    }

    /// Adds a problem that no broker's error stands behind in this run.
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
            None => self.errors.push(MergedError {
                key,
                problem: problem(&error),
                refused: name.map(|name| (name, 1)),
            }),
        }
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

pub(super) fn problem(error: &Error) -> Problem {
    error.missing_acl().map_or_else(
        || Problem { reason: error.reason(), missing_right: None, message: error.to_string() },
        missing_acl,
    )
}

pub(super) fn missing_acl(right: Right) -> Problem {
    let message = format!("the {} right on the {} is missing", right.operation, right.resource);
    Problem { reason: Reason::Unauthorized, missing_right: Some(right), message }
}

/// A fault in the log. One of a connection has no collector: it fails them all, and is worth one line.
type LogKey = (Option<Collector>, Reason, Option<Address>);

pub(super) struct Reporter {
    telemetry: ClusterTelemetry,
    ongoing: Throttle<LogKey>,
    recent: Throttle<LogKey>,
    missing_acls: Throttle<Right>,
    /// What only an upgrade changes.
    unsupported: Throttle<Collector>,
    /// The collectors whose recovery is worth a line, because their failure had one.
    warned: HashSet<Collector>,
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
        }
    }

    pub(super) fn report(&mut self, run: Run) -> Vec<Problem> {
        let collector = run.collector.as_str();
        if run.errors.is_empty() && self.warned.remove(&run.collector) {
            tracing::info!(collector, "working again");
            // Otherwise that line would be the last word on a fault that has returned.
            self.ongoing.retain(|(of, ..)| of.is_some_and(|of| of != run.collector));
        }
        let problems = run.errors.into_iter().map(|merged| {
            let (reason, right, broker) = merged.key.clone();
            let problem = merged.into_problem();
            self.telemetry.record_error(collector, reason.as_str());
            if self.should_log(run.collector, reason, right, broker) {
                self.warned.insert(run.collector);
                // Only a refused login or certificate is sure not to pass by itself.
                if matches!(reason, Reason::Authentication | Reason::Tls) {
                    tracing::error!(collector, reason = reason.as_str(), "{}", problem.message);
                } else {
                    tracing::warn!(collector, reason = reason.as_str(), "{}", problem.message);
                }
            }
            problem
        });
        problems.collect()
    }

    fn should_log(
        &mut self,
        collector: Collector,
        reason: Reason,
        right: Option<Right>,
        broker: Option<Address>,
    ) -> bool {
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
