//! Topic settings: all of them now and then, and a new topic's at once.

use std::collections::HashSet;

use super::Context;
use super::background::{BackgroundRequest, Deadline};
use super::report::{Run, missing_acl};
use crate::kafka::Partial;
use crate::model::{Collector, Filter, Metadata, Name, Reason, Right, TopicConfig};

#[derive(Default)]
pub(super) struct Configs {
    request: BackgroundRequest<Partial<(Name, TopicConfig)>>,
    /// These are asked about again only after a period. Other topics' answers do not end their problem.
    denied: HashSet<Name>,
    /// Whether the last run left a problem that only another run can end.
    failing: bool,
    asked: Vec<Name>,
}

impl Configs {
    /// Forgets the refusals of topics that are deleted or no longer watched.
    pub(super) fn begin_poll(&mut self, metadata: &Metadata, watched: &Filter) {
        if !self.denied.is_empty() {
            let still_denied = metadata.topics.iter().filter_map(|topic| self.denied.take(&topic.name));
            self.denied = still_denied.filter(|topic| watched.admits(topic)).collect();
        }
    }

    pub(super) fn start(&mut self, context: &Context) {
        let Some(broker) = context.cluster.any_broker().filter(|_| !self.request.is_running()) else {
            return;
        };
        let topics = context.tracker.configs_wanted();
        if !topics.is_empty() || self.failing {
            self.asked.clone_from(&topics);
            self.request.start(&context.cluster, broker, |mut client| async move {
                let configs = client.topic_configs(&topics).await;
                (client, configs)
            });
        }
    }

    pub(super) async fn finish(&mut self, context: &mut Context, deadline: Deadline) {
        let Some(done) = self.request.finish(deadline).await else { return };
        let mut run = Run::start(Collector::Configs).lasting(done.took);
        let asked = std::mem::take(&mut self.asked);
        let (Partial { items, refusals, .. }, failure) = match done.outcome {
            Ok(mut reply) => {
                let failure = reply.failures.pop().map(|failure| failure.error);
                (reply, failure)
            }
            Err(error) => (Partial::default(), Some(error)),
        };

        for (topic, _) in &items {
            self.denied.remove(topic);
        }
        let mut configs: Vec<_> = items.into_iter().map(|(topic, config)| (topic, Some(config))).collect();
        for refusal in refusals {
            let reason = refusal.error.reason();
            if reason == Reason::Unauthorized {
                self.denied.insert(refusal.name.clone());
            }
            // Anything else may pass, as a new topic does that this broker has yet to hear of.
            if matches!(reason, Reason::Unauthorized | Reason::Unsupported) {
                configs.push((refusal.name.clone(), None));
            }
            if reason != Reason::Unsupported {
                run.refuse(refusal);
            }
        }
        context.tracker.observe_configs(configs);
        match failure {
            // A service without topic settings has nothing that we are blind to.
            Some(error) if error.reason() == Reason::Unsupported => {
                context.tracker.observe_configs(asked.into_iter().map(|topic| (topic, None)).collect());
            }
            Some(error) => run.fail(error),
            None => {}
        }

        if !self.denied.is_empty() {
            run.add(missing_acl(Right::DESCRIBE_TOPIC_CONFIGS));
        }
        self.failing = run.has_failed();
        context.report(run);
    }
}
