//! Describes topics, and creates, alters and deletes them.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::client::{Admin, no_broker};
use crate::kafka::api::topic_changes::{Mode, Rejection, change_topic};
use crate::kafka::api::{self, TopicLayout};
use crate::kafka::{Error, Link, Partial};
use crate::model::{BrokerId, Name, TopicChange, TopicConfig, TopicId, TopicSettings};

const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// What one broker knows of one topic.
pub enum TopicView {
    Missing,
    Present(TopicLayout, TopicSettings),
    /// The broker's replies disagree, as they do while it learns of a new topic.
    Propagating,
    Refused(Error),
}

impl Admin {
    /// The settings that Plimsoll works with. `None` if the broker leaves the topic out of its reply.
    pub async fn topic_config(&mut self, topic: &Name) -> Result<Option<TopicConfig>, Error> {
        let reply = api::topic_configs(self.any_link()?, std::slice::from_ref(topic)).await?;
        Ok(reply.into_complete()?.pop().map(|(_, config)| config))
    }

    /// Every setting of these topics.
    pub async fn topic_settings(&self, topics: &[Name]) -> Result<Partial<(Name, TopicSettings)>, Error> {
        let broker = self.any_broker().ok_or_else(no_broker)?;
        api::topic_settings(&mut self.dedicated_link(broker, None)?, topics).await
    }

    /// `None` for a topic that does not exist. Unlike [`Admin::metadata`], it refuses one that an ACL hides.
    pub async fn topic_layouts(
        &mut self,
        topics: &[Name],
    ) -> Result<Partial<(Name, Option<TopicLayout>)>, Error> {
        api::topic_layouts(self.any_link()?, topics).await
    }

    /// One view for each topic, in order, from any broker.
    pub async fn describe_topics(&mut self, topics: &[Name]) -> Result<Vec<TopicView>, Error> {
        describe(self.any_link()?, topics).await
    }

    /// The same from every broker, since each learns of a change in its own time.
    pub async fn describe_topics_on_all_brokers(
        &mut self,
        topics: &[Name],
    ) -> BTreeMap<BrokerId, Result<Vec<TopicView>, Error>> {
        self.ask_all(async |link| describe(link, topics).await).await
    }

    /// Sends the change to the controller. It is sent again, for up to `retry_for`, only after a reply which says that
    /// nothing was done: the controller has changed, or a quota is exceeded.
    pub async fn change_topic(
        &mut self,
        topic: &str,
        id: Option<TopicId>,
        change: &TopicChange,
        mode: Mode,
        retry_for: Duration,
    ) -> Result<(), Rejection> {
        let deadline = Instant::now() + retry_for;
        loop {
            let result = change_topic(self.link_to_controller()?, topic, id, change, mode).await;
            if !result.as_ref().is_err_and(Rejection::is_retriable) || Instant::now() >= deadline {
                return result;
            }
            sleep(RETRY_PAUSE).await;
            self.metadata().await?;
        }
    }

    /// With KRaft it leads to any broker, which forwards requests to the controller.
    fn link_to_controller(&mut self) -> Result<&mut Link, Error> {
        let controller = self.controller.or_else(|| self.any_broker()).ok_or_else(no_broker)?;
        let link = match self.controller_link.take() {
            Some(link) => link,
            None => self.dedicated_link(controller, None)?,
        };
        Ok(self.controller_link.insert(link))
    }

    /// Adds a partition on each of `brokers` to the probe's topic, which has `existing` partitions, or creates the
    /// topic if that is 0. Returns the brokers that got none, each with the reason.
    pub async fn extend_probe_topic(
        &self,
        topic: &str,
        existing: usize,
        brokers: &[BrokerId],
    ) -> Vec<(BrokerId, Error)> {
        let controller = self.controller.filter(|id| self.is_answering(*id)).or_else(|| self.any_broker());
        match controller.ok_or_else(no_broker).and_then(|id| self.dedicated_link(id, None)) {
            Ok(mut link) => api::extend_probe_topic(&mut link, topic, existing, brokers).await,
            Err(error) => brokers.iter().map(|&broker| (broker, error.clone())).collect(),
        }
    }
}

async fn describe(link: &mut Link, topics: &[Name]) -> Result<Vec<TopicView>, Error> {
    let mut views = Vec::with_capacity(topics.len());
    for topics in topics.chunks(api::TOPICS_PER_REQUEST) {
        link.begin_step();
        let layouts = api::topic_layouts(link, topics).await?;
        // Missing topics are asked about too. Without DescribeConfigs, one could be created and then never verified.
        let settings = api::topic_settings(link, topics).await?;
        let refusals = layouts.refusals.into_iter().chain(settings.refusals);
        let lasting = refusals.filter(|refusal| !refusal.error.is_gone());
        // Reversed, so that each topic's first error is the one that is kept.
        let mut errors =
            HashMap::<_, _>::from_iter(lasting.rev().map(|refusal| (refusal.name, refusal.error)));
        let mut layouts = HashMap::<_, _>::from_iter(layouts.items);
        let mut settings = HashMap::<_, _>::from_iter(settings.items);
        views.extend(topics.iter().map(|topic| {
            match (errors.remove(topic), layouts.remove(topic), settings.remove(topic)) {
                (Some(error), ..) => TopicView::Refused(error),
                (None, Some(None), _) => TopicView::Missing,
                (None, Some(Some(layout)), Some(settings)) if layout.partitions > 0 => {
                    TopicView::Present(layout, settings)
                }
                _ => TopicView::Propagating,
            }
        }));
    }
    Ok(views)
}
