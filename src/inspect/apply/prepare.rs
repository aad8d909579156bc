//! All that happens before anything is changed: the plan, its validation by the brokers, and the check for data loss.

use tokio::time::{Instant, sleep};

use super::applier::{Applier, RETRY_PAUSE, existing, explain};
use super::job::{Job, Outcome};
use super::losses::LossCheck;
use crate::advise::plan::cut::Doubt;
use crate::advise::profile::{Plan, Wanted};
use crate::config::profiles::{ProfiledTopic, with_suffix};
use crate::inspect::retention::find_stale_broker;
use crate::inspect::{Error, OnProgress};
use crate::kafka::{Mode, TopicLayout, TopicView};
use crate::model::Name;

/// Asked to validate the creation of a topic that exists, a broker says only that it exists. So a topic's replacement
/// is validated under its name with this added.
const VALIDATION_SUFFIX: &str = "-plimsoll-check";

/// One job for each topic, in order, and the check for data loss that they went through.
pub struct Prepared<'a> {
    pub jobs: Vec<Job>,
    pub(super) loss_check: LossCheck<'a>,
}

impl Prepared<'_> {
    /// `Refused`, `Unchanged` or `Planned`.
    pub fn outcome(&self) -> Outcome {
        if self.jobs.iter().any(Job::is_refused) {
            Outcome::Refused
        } else if self.jobs.iter().all(|job| job.plan.steps.is_empty()) {
            Outcome::Unchanged
        } else {
            Outcome::Planned
        }
    }

    /// Refuses each job that does not take the same steps, on the same topic id, as the one that was confirmed.
    pub fn refuse_changes_since(&mut self, confirmed: &Self) {
        for (job, earlier) in self.jobs.iter_mut().zip(&confirmed.jobs) {
            if (job.id(), &job.plan.steps) != (earlier.id(), &earlier.plan.steps) {
                job.plan
                    .refusals
                    .push("it changed while the names were being confirmed; run this again".into());
            }
        }
    }
}

impl<'a> Applier<'a> {
    /// Changes nothing.
    pub async fn prepare(&mut self, on_progress: OnProgress<'_>) -> Result<Prepared<'a>, Error> {
        let mut jobs = self.plan().await?;
        for job in &mut jobs {
            on_progress(&format!("Validating {}", job.name));
            self.validate(job).await;
        }
        // Last, so that the groups' offsets are as fresh as they can be.
        let loss_check =
            LossCheck::run(self.cluster, &mut jobs, self.options.allow_unread_loss, on_progress).await;
        Ok(Prepared { jobs, loss_check })
    }

    /// Waits for topics that the broker is still learning of.
    async fn plan(&mut self) -> Result<Vec<Job>, Error> {
        let names = Vec::from_iter(self.topics.iter().map(|topic| Name::from(topic.name.as_str())));
        let deadline = Instant::now() + self.options.wait;
        loop {
            self.admin.metadata().await.map_err(Error::unreachable)?;
            // Against outdated settings, a lower retention can look like a higher one, which is not checked.
            if let Some(Doubt { why, remedy }) = find_stale_broker(&mut self.admin).await {
                return Ok(self
                    .topics
                    .iter()
                    .map(|topic| unreadable(topic, &format!("{why}; {remedy}")))
                    .collect());
            }
            let views = self.admin.describe_topics(&names).await.map_err(Error::unreachable)?;
            if Instant::now() >= deadline || !views.iter().any(|view| matches!(view, TopicView::Propagating))
            {
                let topics = self.topics.iter().zip(views);
                return Ok(topics
                    .map(|(topic, view)| plan_topic(topic, view, self.options.recreate))
                    .collect());
            }
            sleep(RETRY_PAUSE).await;
        }
    }

    async fn validate(&mut self, job: &mut Job) {
        let mut refusals = Vec::new();
        if job.deletes() && job.before.as_ref().is_some_and(|layout| layout.may_delete == Some(false)) {
            refusals.push("the Delete right on the topic is missing".to_owned());
        }
        for step in &job.plan.steps {
            match self.send(&job.name, None, step, Mode::Validate).await {
                Ok(()) => {}
                Err(rejection) if rejection.already_exists() && job.deletes() => {
                    let name = with_suffix(&job.name, VALIDATION_SUFFIX);
                    if let Err(rejection) = self.send(&name, None, step, Mode::Validate).await {
                        refusals.push(format!("its replacement, validated as {name}, fails: {rejection}"));
                    }
                }
                Err(rejection) => refusals.push(rejection.to_string()),
            }
        }
        job.plan.refusals.extend(refusals);
    }
}

fn plan_topic(topic: &ProfiledTopic, view: TopicView, recreate: bool) -> Job {
    let wanted =
        Wanted { partitions: topic.partitions, replicas: topic.replicas, settings: topic.settings.clone() };
    match view {
        TopicView::Missing => job(topic, Plan::create(&wanted), None),
        TopicView::Present(layout, settings) => {
            let existing = existing(&layout, &settings);
            let plan =
                if recreate { Plan::recreate(&wanted, &existing) } else { Plan::update(&wanted, &existing) };
            job(topic, plan, Some(layout))
        }
        TopicView::Propagating => unreadable(topic, "the broker describes only a part of it; try again"),
        TopicView::Refused(error) => unreadable(topic, &explain(&error)),
    }
}

fn unreadable(topic: &ProfiledTopic, why: &str) -> Job {
    job(topic, Plan { refusals: vec![format!("cannot read it: {why}")], ..Plan::default() }, None)
}

fn job(topic: &ProfiledTopic, plan: Plan, before: Option<TopicLayout>) -> Job {
    Job {
        name: topic.name.as_str().into(),
        profile: topic.profile.clone(),
        before,
        plan,
        losses: Vec::new(),
        results: Vec::new(),
        unseen: None,
    }
}
