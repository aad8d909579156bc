//! Takes the steps, a topic at a time, up to the first that fails. Then waits until every broker shows them.

use std::pin::pin;

use futures_util::FutureExt;
use tokio::task::coop::unconstrained;
use tokio::time::{Instant, sleep};

use super::applier::{Applier, Prepared, RETRY_PAUSE, existing};
use super::job::{Job, Outcome, StepResult};
use crate::advise::profile::{Values, value};
use crate::inspect::OnProgress;
use crate::kafka::{Mode, Rejection, TopicView};
use crate::model::TopicChange;

impl Applier<'_> {
    /// Changes nothing unless the outcome of `prepared` is `Planned`.
    ///
    /// Once `interrupted` is ready, no further topic is begun. The steps of one topic are never interrupted, so that a
    /// topic is not left deleted.
    pub async fn execute(
        &mut self,
        prepared: &mut Prepared<'_>,
        interrupted: impl Future<Output = ()>,
        on_progress: OnProgress<'_>,
    ) -> Outcome {
        if prepared.outcome() != Outcome::Planned {
            return prepared.outcome();
        }
        // It is polled only once before each topic, and Tokio's task budget must not make it look pending then.
        let mut interrupted = pin!(unconstrained(interrupted));
        let Prepared { jobs, loss_check } = prepared;
        let mut changing = Vec::from_iter(jobs.iter_mut().filter(|job| !job.plan.steps.is_empty()));
        for (done, job) in changing.iter_mut().enumerate() {
            loss_check.repeat_if_outdated(job, on_progress).await;
            if job.is_refused() && done == 0 {
                return Outcome::Refused;
            } else if job.is_refused() {
                let why = "it was refused when the groups were looked at again";
                job.results.push(StepResult::Failed(why.into()));
                return Outcome::Incomplete;
            }
            if interrupted.as_mut().now_or_never().is_some() {
                return Outcome::Incomplete;
            }
            on_progress(&format!("Changing {}", job.name));
            take_steps(self, job).await;
            if !job.is_done() {
                return Outcome::Incomplete;
            }
        }

        on_progress("Waiting until every broker shows the changes");
        changing.iter_mut().for_each(|job| job.unseen = Some("the wait was interrupted".into()));
        tokio::select! {
            () = wait_for_brokers(self, changing) => {}
            () = interrupted => {}
        }
        if jobs.iter().all(|job| job.unseen.is_none()) { Outcome::Applied } else { Outcome::Incomplete }
    }
}

async fn take_steps(Applier { admin, options, .. }: &mut Applier<'_>, job: &mut Job) {
    for step in &job.plan.steps {
        let deadline = Instant::now() + options.wait;
        let mut outcome = admin.change_topic(&job.name, job.id(), step, Mode::Apply, options.wait).await;
        // With ZooKeeper, a deleted topic's name stays taken until its replicas are gone.
        while job.deletes()
            && outcome.as_ref().is_err_and(Rejection::already_exists)
            && Instant::now() < deadline
        {
            sleep(RETRY_PAUSE).await;
            outcome = admin.change_topic(&job.name, job.id(), step, Mode::Apply, options.wait).await;
        }
        let Err(rejection) = outcome else {
            job.results.push(StepResult::Done);
            continue;
        };
        job.results.push(if rejection.may_have_worked() {
            StepResult::Unknown(rejection.to_string())
        } else if rejection.already_exists() && job.deletes() {
            StepResult::Failed(format!(
                "{rejection}; a client may have created it with the broker's defaults"
            ))
        } else {
            StepResult::Failed(rejection.to_string())
        });
        return;
    }
}

/// Each broker learns of a change by itself, so a client that started now could still be told "no such topic".
async fn wait_for_brokers(Applier { admin, options, .. }: &mut Applier<'_>, mut jobs: Vec<&mut Job>) {
    let deadline = Instant::now() + options.wait;
    loop {
        let names = Vec::from_iter(jobs.iter().map(|job| job.name.clone()));
        let replies = match admin.metadata().await {
            Ok(_) => Ok(admin.describe_topics_on_all_brokers(&names).await),
            Err(error) => Err(error),
        };
        for (index, job) in jobs.iter_mut().enumerate() {
            job.unseen = match &replies {
                Err(error) => Some(error.to_string()),
                Ok(replies) => replies.iter().find_map(|(broker, views)| match views {
                    Ok(views) => {
                        not_yet_shown(job, &views[index]).map(|what| format!("broker {broker} {what}"))
                    }
                    Err(error) => Some(error.to_string()),
                }),
            };
        }
        jobs.retain(|job| job.unseen.is_some());
        if jobs.is_empty() || Instant::now() >= deadline {
            return;
        }
        sleep(RETRY_PAUSE).await;
    }
}

/// What a broker has yet to show of a job's steps.
fn not_yet_shown(job: &Job, view: &TopicView) -> Option<String> {
    let (layout, existing) = match view {
        TopicView::Present(layout, settings) => (layout, existing(layout, settings)),
        TopicView::Missing | TopicView::Propagating => return Some("does not know the topic".into()),
        TopicView::Refused(error) => {
            return Some(format!("does not describe the topic: {}", error.problem().message));
        }
    };
    let settings = |wanted: &Values| {
        let unmet = value::unmet(wanted, &existing.settings);
        unmet.into_keys().next().map(|key| format!("has another value for {key}"))
    };
    let partitions = |first_new: u32, wanted: Option<u32>| {
        if wanted.is_some_and(|wanted| layout.partitions < wanted) {
            return Some("does not know all the partitions".to_owned());
        }
        let leaderless = layout.last_leaderless.filter(|partition| *partition >= first_new);
        leaderless.map(|partition| format!("knows no leader of partition {partition}"))
    };
    job.plan.steps.iter().find_map(|step| match step {
        TopicChange::Delete => {
            (layout.id.is_some() && layout.id == job.id()).then(|| "has the old topic".into())
        }
        TopicChange::Create(wanted) => {
            partitions(0, wanted.partitions).or_else(|| settings(&wanted.settings))
        }
        TopicChange::Configure(changed) => settings(changed),
        TopicChange::AddPartitions(count) => {
            partitions(job.before.as_ref().map_or(0, |before| before.partitions), Some(*count))
        }
    })
}
