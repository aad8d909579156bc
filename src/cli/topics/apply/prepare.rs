//! All that happens before anything is changed: the plan, the brokers' verdict on it, and the check for losses.

use super::Args;
use super::admin::{Sighting, TopicClient};
use super::execute::Fate;
use super::losses::LossCheck;
use crate::advise::profile::{Plan, Step, Wanted};
use crate::cli::Failure;
use crate::cli::session::Session;
use crate::cli::terminal::Progress;
use crate::config::profiles::{ProfiledTopic, with_suffix};
use crate::kafka::api::TopicLayout;
use crate::kafka::api::topic_changes::Mode;
use crate::model::{Name, TopicId};

/// A broker says of a topic that exists only that it does. So the topic that is to replace it is
/// validated under its name with this added.
const STAND_IN: &str = "-plimsoll-check";

/// One topic, on its way to its profile.
pub(super) struct Job {
    pub name: Name,
    pub profile: String,
    /// `None` unless the topic exists.
    pub before: Option<TopicLayout>,
    pub plan: Plan,
    /// Who would lose unread records, or why that cannot be told.
    pub losses: Vec<String>,
    /// What became of the first steps. The others were not tried.
    pub fates: Vec<Fate>,
    /// Why it is in doubt whether every broker has the changes.
    pub unseen: Option<String>,
}

impl Job {
    pub(super) fn id(&self) -> Option<TopicId> {
        self.before.as_ref()?.id
    }

    pub(super) fn is_refused(&self) -> bool {
        !self.plan.refusals.is_empty()
    }

    pub(super) fn deletes(&self) -> bool {
        self.plan.steps.contains(&Step::Delete)
    }

    /// Whether it does the same to the very same topic.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (self.id(), &self.plan.steps) == (other.id(), &other.plan.steps)
    }
}

/// One job for each topic, in order, and the check that they passed through.
pub(super) fn prepare<'a>(
    args: &Args,
    session: &'a Session,
    admin: &mut TopicClient,
    topics: &[ProfiledTopic],
) -> Result<(Vec<Job>, LossCheck<'a>), Failure> {
    let progress = Progress::spinner(&format!("Asking {}", session.config.name));
    let names = Vec::from_iter(topics.iter().map(|topic| Name::from(topic.name.as_str())));
    let sightings = session.block_on(admin.survey(&names))?;
    let mut jobs =
        Vec::from_iter(topics.iter().zip(sightings).map(|(topic, seen)| job(topic, seen, args.recreate)));
    for job in &mut jobs {
        progress.say(&format!("Validating {}", job.name));
        session.block_on(validate(admin, job));
    }
    drop(progress);
    // Last, so that the groups' offsets are as fresh as they can be.
    let check = LossCheck::run(session, &mut jobs, args.allow_unread_loss);
    Ok((jobs, check))
}

fn job(topic: &ProfiledTopic, sighting: Sighting, recreate: bool) -> Job {
    let wanted =
        Wanted { partitions: topic.partitions, replicas: topic.replicas, settings: topic.settings.clone() };
    let unreadable = |why: &str| Plan { refusals: vec![format!("cannot read it: {why}")], ..Plan::default() };
    let (plan, before) = match sighting {
        Sighting::Missing => (Plan::create(&wanted), None),
        Sighting::Present(layout, existing) if recreate => (Plan::recreate(&wanted, &existing), Some(layout)),
        Sighting::Present(layout, existing) => (Plan::update(&wanted, &existing), Some(layout)),
        Sighting::Settling => (unreadable("the broker describes only a part of it; try again"), None),
        Sighting::Unreadable(why) => (unreadable(&why), None),
    };
    Job {
        name: topic.name.as_str().into(),
        profile: topic.profile.clone(),
        before,
        plan,
        losses: Vec::new(),
        fates: Vec::new(),
        unseen: None,
    }
}

async fn validate(admin: &mut TopicClient, job: &mut Job) {
    let mut refusals = Vec::new();
    if job.deletes() && job.before.as_ref().is_some_and(|layout| layout.may_delete == Some(false)) {
        refusals.push("the Delete right on the topic is missing".to_owned());
    }
    for step in &job.plan.steps {
        match admin.send(&job.name, None, step, Mode::Validate).await {
            Ok(()) => {}
            Err(rejection) if rejection.already_exists() && job.deletes() => {
                let stand_in = with_suffix(&job.name, STAND_IN);
                if let Err(rejection) = admin.send(&stand_in, None, step, Mode::Validate).await {
                    refusals.push(format!("its replacement, validated as {stand_in}, fails: {rejection}"));
                }
            }
            Err(rejection) => refusals.push(rejection.to_string()),
        }
    }
    job.plan.refusals.extend(refusals);
}
