//! Reads topic settings in the background.

use std::collections::HashSet;

use super::background::{BackgroundRequest, Wait};
use super::report::Run;
use crate::kafka::{Admin, Error, Partial};
use crate::model::{BackgroundReply, Collector, Filter, Metadata, Name, Problem, Reason, Right, TopicConfig};

/// What was read, and the error of the batch at which reading stopped.
type Reply = (Partial<(Name, TopicConfig)>, Option<Error>);

#[derive(Default)]
pub(super) struct Configs {
    request: BackgroundRequest<Reply>,
    /// The topics without the DescribeConfigs ACL. They are seldom asked about, and the collector must go on
    /// reporting them when a run covers only other topics.
    denied: HashSet<Name>,
    /// Whether the last run had a problem. Another run then starts even with no topic due, so that it can clear.
    failing: bool,
    asked: Vec<Name>,
}

impl Configs {
    /// Forgets the refusals of topics that are deleted or no longer watched.
    pub(super) fn forget_unwatched(&mut self, metadata: &Metadata, watched: &Filter) {
        if !self.denied.is_empty() {
            let still_denied = metadata.topics.iter().filter_map(|topic| self.denied.take(&topic.name));
            self.denied = still_denied.filter(|topic| watched.admits(topic)).collect();
        }
    }

    pub(super) fn start(&mut self, admin: &Admin, topics: Vec<Name>) {
        let Some(broker) = admin.any_broker().filter(|_| !self.request.is_running()) else {
            return;
        };
        if !topics.is_empty() || self.failing {
            self.asked.clone_from(&topics);
            self.request
                .start(admin, broker, |link| Box::pin(async move { link.topic_configs(&topics).await }));
        }
    }

    pub(super) async fn finish(
        &mut self,
        wait: Wait,
        mut on_reply: impl FnMut(BackgroundReply) -> Option<Problem>,
    ) -> Option<Run> {
        let done = self.request.finish(wait).await?;
        let mut run = Run::lasting(Collector::Configs, done.took);
        let asked = std::mem::take(&mut self.asked);
        let (Partial { items, refusals, .. }, failure) =
            done.outcome.unwrap_or_else(|error| (Partial::default(), Some(error)));

        for (topic, _) in &items {
            self.denied.remove(topic);
        }
        let mut configs: Vec<_> = items.into_iter().map(|(topic, config)| (topic, Some(config))).collect();
        for refusal in refusals {
            let reason = refusal.error.reason();
            if reason == Reason::Unauthorized {
                self.denied.insert(refusal.name.clone());
            }
            // After any other error the next poll asks again: this broker may not know a new topic yet.
            if matches!(reason, Reason::Unauthorized | Reason::Unsupported) {
                configs.push((refusal.name.clone(), None));
            }
            if reason != Reason::Unsupported {
                run.refuse(refusal);
            }
        }
        on_reply(BackgroundReply::Configs(configs));
        match failure {
            // Some hosted services have no DescribeConfigs. That is not a failure.
            Some(error) if error.reason() == Reason::Unsupported => {
                on_reply(BackgroundReply::Configs(asked.into_iter().map(|topic| (topic, None)).collect()));
            }
            Some(error) => run.fail(error),
            None => {}
        }

        if !self.denied.is_empty() {
            run.add(Problem::missing(Right::DESCRIBE_TOPIC_CONFIGS));
        }
        self.failing = run.has_failed();
        Some(run)
    }
}
