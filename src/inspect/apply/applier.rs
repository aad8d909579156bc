//! All that happens before anything is changed: the plan, its validation by the brokers, and the check for data loss.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::job::{Job, Outcome};
use super::losses::LossCheck;
use crate::advise::plan::cut::Doubt;
use crate::advise::profile::{Existing, Plan};
use crate::config::profiles::{ProfiledTopic, with_suffix};
use crate::inspect::retention::find_stale_broker;
use crate::inspect::{Cluster, Error, OnProgress};
use crate::kafka::{Admin, MetadataOptions, Mode, TopicLayout, TopicView};
use crate::model::{Name, SettingSource, TopicChange, TopicSettings};

/// The least time that a request gets. A controller is slower than a poll, and after a timeout it is unknown whether
/// the change was made.
const MIN_TIMEOUT: Duration = Duration::from_secs(30);
pub(super) const RETRY_PAUSE: Duration = Duration::from_millis(200);
/// Asked to validate the creation of a topic that exists, a broker says only that it exists. So a topic's replacement
/// is validated under its name with this added.
const VALIDATION_SUFFIX: &str = "-plimsoll-check";

#[derive(Clone, Copy)]
pub struct Options {
    /// Delete each topic that exists, and create it anew.
    pub recreate: bool,
    /// Go ahead even if a group would lose unread records, or if that cannot be told.
    pub allow_unread_loss: bool,
    /// How long to wait for the controller, and for the brokers to show a change.
    pub wait: Duration,
}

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
                let why = "it changed while the names were being confirmed; run this again";
                job.plan.refusals.push(why.into());
            }
        }
    }
}

pub struct Applier<'a> {
    cluster: &'a Cluster,
    pub(super) admin: Admin,
    topics: &'a [ProfiledTopic],
    pub(super) options: Options,
}

impl<'a> Applier<'a> {
    /// Connects to nothing yet.
    pub fn new(cluster: &'a Cluster, topics: &'a [ProfiledTopic], options: Options) -> Result<Self, Error> {
        // The metadata is read only to learn the brokers, and naming any one topic saves listing them all.
        let only_topic = topics.first().map(|topic| topic.name.clone());
        let metadata = MetadataOptions { only_topic, full_bootstrap_scan: true, ..Default::default() };
        let admin = cluster.admin_with_timeout(cluster.config.request_timeout.max(MIN_TIMEOUT), metadata)?;
        Ok(Self { cluster, admin, topics, options })
    }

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
        let unreachable = |why| Error::unreachable(why, &self.cluster.config.model.access);
        loop {
            self.admin.metadata().await.map_err(unreachable)?;
            // Against outdated settings, a lower retention can look like a higher one, which is not checked.
            if let Some(Doubt { why, remedy }) = find_stale_broker(&mut self.admin).await {
                let why = format!("{why}; {remedy}");
                return Ok(self.topics.iter().map(|topic| unreadable(topic, &why)).collect());
            }
            let views = self.admin.describe_topics(&names).await.map_err(unreachable)?;
            let is_propagating = views.iter().any(|view| matches!(view, TopicView::Propagating));
            if !is_propagating || Instant::now() >= deadline {
                let plan = |(topic, view)| plan_topic(topic, view, self.options.recreate);
                return Ok(self.topics.iter().zip(views).map(plan).collect());
            }
            sleep(RETRY_PAUSE).await;
        }
    }

    async fn validate(&mut self, job: &mut Job) {
        let mut validate = async |topic: &str, step: &TopicChange| {
            self.admin.change_topic(topic, None, step, Mode::Validate, self.options.wait).await
        };
        let mut refusals = Vec::new();
        if job.deletes() && job.before.as_ref().is_some_and(|layout| layout.may_delete == Some(false)) {
            refusals.push("the Delete right on the topic is missing".to_owned());
        }
        for step in &job.plan.steps {
            match validate(&job.name, step).await {
                Ok(()) => {}
                Err(rejection) if rejection.already_exists() && job.deletes() => {
                    let name = with_suffix(&job.name, VALIDATION_SUFFIX);
                    if let Err(rejection) = validate(&name, step).await {
                        refusals.push(format!("its replacement, validated as {name}, fails: {rejection}"));
                    }
                }
                Err(rejection) => refusals.push(rejection.to_string()),
            }
        }
        job.plan.refusals.extend(refusals);
    }
}

/// A topic in the form in which it is compared with its profile.
pub(super) fn existing(layout: &TopicLayout, settings: &TopicSettings) -> Existing {
    let overrides = settings.iter().filter(|(_, setting)| setting.source == SettingSource::Topic);
    let known = settings.iter().filter_map(|(key, setting)| Some((key.clone(), setting.value.clone()?)));
    Existing {
        partitions: layout.partitions,
        replicas: layout.replicas.clone(),
        fewest_in_sync: layout.fewest_in_sync,
        settings: known.collect(),
        overrides: overrides.map(|(key, _)| key.clone()).collect(),
    }
}

fn plan_topic(topic: &ProfiledTopic, view: TopicView, recreate: bool) -> Job {
    match view {
        TopicView::Missing => Job::new(topic, Plan::create(&topic.spec), None),
        TopicView::Present(layout, settings) => {
            let plan = if recreate { Plan::recreate } else { Plan::update };
            Job::new(topic, plan(&topic.spec, &existing(&layout, &settings)), Some(layout))
        }
        TopicView::Propagating => unreadable(topic, "the broker describes only a part of it; try again"),
        TopicView::Refused(error) => unreadable(topic, &error.problem().message),
    }
}

fn unreadable(topic: &ProfiledTopic, why: &str) -> Job {
    Job::new(topic, Plan { refusals: vec![format!("cannot read it: {why}")], ..Plan::default() }, None)
}
