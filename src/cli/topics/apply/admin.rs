//! The conversation with the brokers: what each knows of some topics, and one step at a time.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::advise::plan::cut::Doubt;
use crate::advise::profile::{Existing, Step};
use crate::cli::Failure;
use crate::cli::plan::find_stale_broker;
use crate::cli::session::{Session, unreachable};
use crate::kafka::api::topic_changes::{self, Mode, Rejection};
use crate::kafka::{Admin, Error, Lane, Link, Timeouts};
use crate::kafka::{Refusal, TopicLayout, api};
use crate::model::{BrokerId, Name, SettingSource, TopicId, TopicSettings};

/// The least time that a request gets. A controller is slower than a poll, and giving up on a change
/// leaves its fate unknown.
const PATIENCE: Duration = Duration::from_secs(30);
pub(super) const PAUSE: Duration = Duration::from_millis(200);
const TOPICS_PER_REQUEST: usize = 500;

/// What one broker knows of one topic.
#[derive(Clone)]
pub(super) enum Sighting {
    Missing,
    Present(TopicLayout, Existing),
    /// The broker's answers disagree, as they do while it learns of a new topic.
    Settling,
    Unreadable(String),
}

pub(super) struct TopicClient {
    cluster: Admin,
    /// To the controller, or to a broker that passes requests on to it.
    link: Option<Link>,
    pub wait: Duration,
}

impl TopicClient {
    /// Naming any one topic saves listing them all, only to learn the brokers.
    pub(super) fn new(session: &Session, any_topic: &str, wait: Duration) -> Result<Self, Failure> {
        let step = session.config.request_timeout.max(PATIENCE);
        let timeouts = Timeouts { step, after_timeout: session.config.request_timeout };
        let cluster = Admin::new(session.connector()?, &session.config.bootstrap_servers, timeouts);
        Ok(Self { cluster: cluster.with_only_topic(any_topic).with_full_bootstrap_scan(), link: None, wait })
    }

    /// One sighting for each topic, in order. Waits out those that are settling.
    pub(super) async fn survey(&mut self, topics: &[Name]) -> Result<Vec<Sighting>, Failure> {
        let deadline = Instant::now() + self.wait;
        self.link = None;
        loop {
            self.cluster.metadata().await.map_err(unreachable)?;
            // Against outdated settings, a cut can pass for a raise, which is not checked.
            if let Some(Doubt { why, remedy }) = find_stale_broker(&mut self.cluster).await {
                return Ok(vec![Sighting::Unreadable(format!("{why}; {remedy}")); topics.len()]);
            }
            let broker = self.cluster.any_broker();
            let Some((_, sightings)) = self.ask(broker, topics).await.pop() else {
                return Err(unreachable("no broker is known"));
            };
            let sightings = sightings.map_err(unreachable)?;
            if Instant::now() >= deadline || !sightings.iter().any(|own| matches!(own, Sighting::Settling)) {
                return Ok(sightings);
            }
            sleep(PAUSE).await;
        }
    }

    pub(super) async fn ask_everyone(
        &mut self,
        topics: &[Name],
    ) -> Result<Vec<(BrokerId, Sightings)>, Error> {
        self.cluster.metadata().await?;
        let everyone = Vec::from_iter(self.cluster.brokers());
        Ok(self.ask(everyone, topics).await)
    }

    async fn ask(
        &mut self,
        brokers: impl IntoIterator<Item = BrokerId>,
        topics: &[Name],
    ) -> Vec<(BrokerId, Sightings)> {
        let mut answers = Vec::new();
        let jobs = brokers.into_iter().map(|broker| (broker, ()));
        let take = |broker, (), answer| answers.push((broker, answer));
        self.cluster.scatter(Lane::Lag, jobs, async |link, ()| sight(link, topics).await, take).await;
        answers.sort_by_key(|(broker, _)| *broker);
        answers
    }

    /// Outlasts a change of controller and a quota. A deletion cannot be validated, and is then left out.
    pub(super) async fn send(
        &mut self,
        topic: &str,
        id: Option<TopicId>,
        step: &Step,
        mode: Mode,
    ) -> Result<(), Rejection> {
        let deadline = Instant::now() + self.wait;
        loop {
            let link = self.link()?;
            let outcome = match step {
                Step::Delete if mode == Mode::Validate => Ok(()),
                Step::Delete => topic_changes::delete(link, topic, id).await,
                Step::Create(wanted) => {
                    let counts = (wanted.partitions, wanted.replicas);
                    topic_changes::create(link, topic, counts, &wanted.settings, mode).await
                }
                Step::Configure(settings) => topic_changes::configure(link, topic, settings, mode).await,
                Step::AddPartitions(count) => topic_changes::grow(link, topic, *count, mode).await,
            };
            if !outcome.as_ref().is_err_and(Rejection::is_retriable) || Instant::now() >= deadline {
                return outcome;
            }
            sleep(PAUSE).await;
            self.link = None;
            self.cluster.metadata().await?;
        }
    }

    fn link(&mut self) -> Result<&mut Link, Error> {
        let link = match self.link.take() {
            Some(link) => link,
            None => {
                let broker = self.cluster.controller().or_else(|| self.cluster.any_broker());
                self.cluster.side_link(broker.unwrap_or_default(), None)?
            }
        };
        let link = self.link.insert(link);
        link.begin_step();
        Ok(link)
    }
}

/// One for each topic that was asked about, in order.
pub(super) type Sightings = Result<Vec<Sighting>, Error>;

async fn sight(link: &mut Link, topics: &[Name]) -> Sightings {
    let mut sightings = Vec::with_capacity(topics.len());
    for topics in topics.chunks(TOPICS_PER_REQUEST) {
        link.begin_step();
        let layouts = api::topic_layouts(link, topics).await?;
        // Asked of missing topics too: without the right, one could be created and never be seen.
        let settings = api::topic_settings(link, topics).await?;
        let refusals = layouts.refusals.iter().chain(&settings.refusals);
        let lasting = refusals.filter(|refusal| !refusal.error.is_gone());
        let refused = HashMap::<_, _>::from_iter(lasting.rev().map(|refusal| (&refusal.name, refusal)));
        let mut layouts = HashMap::<_, _>::from_iter(layouts.items);
        let settings = HashMap::<_, _>::from_iter(settings.items);
        sightings.extend(topics.iter().map(|topic| {
            match (refused.get(topic), layouts.remove(topic), settings.get(topic)) {
                (Some(refusal), ..) => Sighting::Unreadable(explain(refusal)),
                (None, Some(None), _) => Sighting::Missing,
                (None, Some(Some(layout)), Some(settings)) if layout.partitions > 0 => {
                    let existing = existing(&layout, settings);
                    Sighting::Present(layout, existing)
                }
                _ => Sighting::Settling,
            }
        }));
    }
    Ok(sightings)
}

fn explain(Refusal { error, .. }: &Refusal) -> String {
    match error.missing_acl() {
        Some(right) => format!("the {} right on the {} is missing", right.operation, right.resource),
        None => error.to_string(),
    }
}

fn existing(layout: &TopicLayout, settings: &TopicSettings) -> Existing {
    let own = settings.iter().filter(|(_, setting)| setting.source == SettingSource::Topic);
    let known = settings.iter().filter_map(|(key, setting)| Some((key.clone(), setting.value.clone()?)));
    Existing {
        partitions: layout.partitions,
        replicas: layout.replicas.clone(),
        fewest_in_sync: layout.fewest_in_sync,
        settings: known.collect(),
        overrides: own.map(|(key, _)| key.clone()).collect(),
    }
}
