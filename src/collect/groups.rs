//! Groups: which there are, who is in them, and what they have committed.

use std::collections::BTreeSet;

use super::Context;
use super::report::{MAX_NAME_CHARS, Run};
use crate::kafka::{Error, Partial};
use crate::model::{BrokerId, Collector, GroupCommits, GroupDescription, Name, Reason, Right, VanishedTopic};

#[derive(Default)]
pub(super) struct Groups {
    /// The groups that read a topic without Describe in the last poll, so that each is logged once.
    on_hidden_topics: BTreeSet<Name>,
}

impl Groups {
    pub(super) async fn collect(&mut self, context: &mut Context) {
        let mut run = Run::start(Collector::Groups);
        self.list(context, &mut run).await;
        self.describe(context, &mut run).await;
        context.report(run);

        let mut run = Run::start(Collector::Commits);
        let Context { cluster, tracker, .. } = context;
        let groups = tracker.groups_to_fetch();
        cluster
            .read_commits(groups, |broker, reply| tracker.observe_commits(broker, run.record_errors(reply)))
            .await;
        context.report(run);
        ask_about_vanished_topics(context).await;
    }

    /// A commit below the log start may only be older than it. If this fails, the next poll decides.
    pub(super) async fn recheck(&mut self, Context { cluster, tracker, .. }: &mut Context) {
        let groups = tracker.groups_to_recheck();
        cluster
            .read_commits(groups, |_, reply: Partial<GroupCommits>| tracker.recheck_commits(reply.items))
            .await;
    }

    /// Every broker is asked, which makes this the roll call too.
    async fn list(&mut self, Context { cluster, tracker, .. }: &mut Context, run: &mut Run) {
        let listings = cluster.list_groups().await;
        for listing in &listings.items {
            tracker.observe_broker(listing.broker, true);
        }
        for failure in &listings.failures {
            tracker.observe_broker(failure.broker, shows_broker_is_up(&failure.error));
        }
        let listings = run.record_errors(listings);
        let missing = tracker.groups_to_locate(&listings);
        tracker.observe_coordinators(cluster.locate_groups(missing).await);
        tracker.observe_listings(listings);
    }

    async fn describe(&mut self, Context { cluster, tracker, .. }: &mut Context, run: &mut Run) {
        let groups = tracker.groups_to_describe();
        let mut on_hidden_topics = BTreeSet::new();
        let on_reply = |_, mut reply: Partial<GroupDescription>| {
            // One such topic makes Kafka refuse a whole consumer, share or streams group. That group's status
            // says so. Rights on only some topics are a valid set-up, which must not fail the collector for ever.
            let hidden = (reply.refusals)
                .extract_if(.., |refusal| refusal.error.missing_acl() == Some(Right::DESCRIBE_TOPIC));
            on_hidden_topics.extend(hidden.map(|refusal| refusal.name));
            tracker.observe_descriptions(run.record_errors(reply));
        };
        cluster.describe_groups(groups, on_reply).await;

        let mut new = on_hidden_topics.difference(&self.on_hidden_topics);
        if let Some(group) = new.next() {
            tracing::warn!(
                group = ?group.chars().take(MAX_NAME_CHARS).collect::<String>(),
                other_groups = new.count(),
                "a group's members are unknown, because it reads a topic on which the Describe right is missing"
            );
        }
        self.on_hidden_topics = on_hidden_topics;
    }
}

/// Kafka drops a topic from the metadata and from the commits both when it is deleted and when the Describe ACL on
/// it is taken away. Only a request that names the topic tells which. If that fails, the next poll asks again.
async fn ask_about_vanished_topics(Context { cluster, tracker, .. }: &mut Context) {
    let topics = tracker.vanished_topics();
    if topics.is_empty() {
        return;
    }
    let Ok(Partial { items, refusals, .. }) = cluster.topic_layouts(&topics).await else { return };
    let deleted = items.into_iter().filter(|(_, layout)| layout.is_none());
    let hidden = refusals.into_iter().filter(|refusal| refusal.error.reason() == Reason::Unauthorized);
    let deleted = deleted.map(|(topic, _)| (topic, VanishedTopic::Deleted));
    let hidden = hidden.map(|refusal| (refusal.name, VanishedTopic::Hidden));
    tracker.observe_vanished_topics(deleted.chain(hidden).collect());
}

/// A sidecar lists no groups, so its broker shows that it is up by another request.
pub(super) async fn ping_broker(Context { cluster, tracker, .. }: &mut Context, broker: BrokerId) {
    tracker.observe_broker(broker, cluster.ping(broker).await.as_ref().err().is_none_or(shows_broker_is_up));
}

/// Whether a broker that failed a request in this way is up all the same.
fn shows_broker_is_up(error: &Error) -> bool {
    matches!(
        error.reason(),
        Reason::Unauthorized | Reason::Unsupported | Reason::Throttled | Reason::Unavailable
    )
}
