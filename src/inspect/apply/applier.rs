//! The client and the options that both checking and changing use.

use std::time::Duration;

use crate::advise::profile::{Existing, Step};
use crate::config::profiles::ProfiledTopic;
use crate::inspect::{Cluster, Error};
use crate::kafka::{self, Admin, Mode, Rejection, Timeouts, TopicChange, TopicLayout};
use crate::model::{SettingSource, TopicId, TopicSettings};

/// The least time that a request gets. A controller is slower than a poll, and after a timeout it is unknown whether
/// the change was made.
const MIN_TIMEOUT: Duration = Duration::from_secs(30);
pub(super) const RETRY_PAUSE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy)]
pub struct Options {
    /// Delete each topic that exists, and create it anew.
    pub recreate: bool,
    /// Go ahead even if a group would lose unread records, or if that cannot be told.
    pub allow_unread_loss: bool,
    /// How long to wait for the controller, and for the brokers to show a change.
    pub wait: Duration,
}

pub struct Applier<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) admin: Admin,
    pub(super) topics: &'a [ProfiledTopic],
    pub(super) options: Options,
}

impl<'a> Applier<'a> {
    /// Connects to nothing yet.
    pub fn new(cluster: &'a Cluster, topics: &'a [ProfiledTopic], options: Options) -> Result<Self, Error> {
        let timeout = cluster.config.request_timeout;
        let timeouts = Timeouts { step: timeout.max(MIN_TIMEOUT), after_timeout: timeout };
        let mut admin = cluster.admin_with(timeouts)?.with_full_bootstrap_scan();
        // The metadata is read only to learn the brokers, and naming any one topic saves listing them all.
        if let Some(topic) = topics.first() {
            admin = admin.with_only_topic(&topic.name);
        }
        Ok(Self { cluster, admin, topics, options })
    }

    pub(super) async fn send(
        &mut self,
        topic: &str,
        id: Option<TopicId>,
        step: &Step,
        mode: Mode,
    ) -> Result<(), Rejection> {
        let change = match step {
            Step::Delete => TopicChange::Delete(id),
            Step::Create(wanted) => TopicChange::Create {
                partitions: wanted.partitions,
                replicas: wanted.replicas,
                settings: &wanted.settings,
            },
            Step::Configure(settings) => TopicChange::Configure(settings),
            Step::AddPartitions(count) => TopicChange::AddPartitions(*count),
        };
        self.admin.change_topic(topic, change, mode, self.options.wait).await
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

pub(super) fn explain(error: &kafka::Error) -> String {
    match error.missing_acl() {
        Some(acl) => format!("the {} right on the {} is missing", acl.operation, acl.resource),
        None => error.to_string(),
    }
}
