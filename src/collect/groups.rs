//! Groups: which there are, who is in them, and what they have committed.

use std::collections::{BTreeSet, HashMap};

use super::coordinators::{Batch, Coordinators, GROUPS_PER_REQUEST};
use super::report::{MAX_NAME_CHARS, Run};
use super::{Context, batched};
use crate::kafka::api::{self, Partial};
use crate::kafka::{Cluster, Error, Lane, Link};
use crate::model::{
    BrokerId, Collector, GroupCommits, GroupDescription, GroupKind, GroupRef, Listing, Metadata, Name,
    Reason, Right, VanishedTopic,
};

#[derive(Default)]
pub(super) struct Groups {
    coordinators: Coordinators,
    /// The groups that read a topic without Describe in the last poll, so that each is logged once.
    on_hidden_topics: BTreeSet<Name>,
}

impl Groups {
    pub(super) fn begin_poll(&mut self, metadata: &Metadata) {
        self.coordinators.begin_poll(metadata);
    }

    pub(super) async fn collect(&mut self, context: &mut Context) {
        let mut run = Run::start(Collector::Groups);
        self.list(context, &mut run).await;
        self.describe(context, &mut run).await;
        context.report(run);

        let mut run = Run::start(Collector::Commits);
        let Context { cluster, tracker, .. } = context;
        self.read_commits(cluster, tracker.groups_to_fetch(), &mut run, |broker, commits| {
            tracker.observe_commits(broker, commits)
        })
        .await;
        context.report(run);
        ask_about_vanished_topics(context).await;
    }

    /// A commit below the log start may only be older than it. If this fails, the next poll decides.
    pub(super) async fn recheck(&mut self, Context { cluster, tracker, .. }: &mut Context) {
        let (groups, mut run) = (tracker.groups_to_recheck(), Run::start(Collector::Commits));
        self.read_commits(cluster, groups, &mut run, |_, commits| tracker.recheck_commits(commits)).await;
    }

    /// Every broker is asked, which makes this the roll call too.
    async fn list(&mut self, Context { cluster, tracker, .. }: &mut Context, run: &mut Run) {
        let mut listings = Vec::new();
        let take = |broker, (), outcome: Result<Vec<_>, Error>| {
            tracker.observe_broker(broker, outcome.as_ref().err().is_none_or(is_an_answer));
            match outcome {
                Ok(groups) => listings.push(Listing { broker, groups }),
                Err(error) => run.fail(error),
            }
        };
        let everyone: Vec<_> = cluster.brokers().map(|broker| (broker, ())).collect();
        cluster.scatter(Lane::Lag, everyone, async |link, ()| api::list_groups(link).await, take).await;
        if listings.iter().any(|listing| !listing.groups.is_empty()) {
            self.coordinators.saw_a_group();
        }
        let missing = tracker.groups_to_locate(&listings);
        tracker.observe_coordinators(self.coordinators.locate(cluster, missing).await);
        tracker.observe_listings(listings);
    }

    async fn describe(&mut self, Context { cluster, tracker, .. }: &mut Context, run: &mut Run) {
        let routes = self.coordinators.route(cluster, tracker.groups_to_describe(), run).await;
        let mut on_hidden_topics = BTreeSet::new();
        let take = |_, _, outcome: Result<Partial<_>, Error>| match outcome {
            Ok(mut answer) => {
                // One such topic makes Kafka refuse a whole consumer, share or streams group. That group's status
                // says so. Rights on only some topics are a valid set-up, which must not fail the collector for ever.
                let hidden = (answer.refusals)
                    .extract_if(.., |refusal| refusal.error.missing_acl() == Some(Right::DESCRIBE_TOPIC));
                on_hidden_topics.extend(hidden.map(|refusal| refusal.name));
                tracker.observe_descriptions(run.sift(answer));
            }
            Err(error) => run.fail(error),
        };
        cluster.scatter(Lane::Lag, routes.batches, describe, take).await;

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

    async fn read_commits(
        &mut self,
        cluster: &mut Cluster,
        groups: Vec<GroupRef>,
        run: &mut Run,
        mut observe: impl FnMut(Option<BrokerId>, Vec<GroupCommits>),
    ) {
        let routes = self.coordinators.route(cluster, groups, run).await;
        let ask = async |link: &mut Link, (kind, groups): &Batch| match kind {
            GroupKind::Share => api::share_offsets(link, groups).await,
            _ => api::commits(link, groups).await,
        };
        let take = |broker, _, outcome| match outcome {
            Ok(answer) => observe(Some(broker), run.sift(answer)),
            Err(error) => run.fail(error),
        };
        cluster.scatter(Lane::Lag, routes.batches, ask, take).await;
        if !routes.homeless.is_empty() {
            ask_around(cluster, &routes.homeless, run, observe).await;
        }
    }
}

/// Describes groups as the kind they are thought to be. Classic and consumer groups turn into each other,
/// and an older listing does not tell them apart, so one that is not found is tried as the other.
async fn describe(link: &mut Link, (kind, groups): &Batch) -> Result<Partial<GroupDescription>, Error> {
    let mut answer = api::describe_groups(link, *kind, groups).await?;
    let other = match kind {
        GroupKind::Classic => GroupKind::Consumer,
        GroupKind::Consumer => GroupKind::Classic,
        GroupKind::Share | GroupKind::Streams => return Ok(answer),
    };
    let missing = answer.refusals.iter().filter(|refusal| refusal.error.is_gone());
    let missing: Vec<_> = missing.map(|refusal| refusal.name.clone()).collect();
    // Where the other kind does not exist the first answer stands.
    if !missing.is_empty()
        && let Ok(second) = api::describe_groups(link, other, &missing).await
    {
        answer.items.extend(second.items);
    }
    Ok(answer)
}

/// Reads commits without looking up a coordinator, by asking every broker. A group that they all disown
/// has no offsets.
async fn ask_around(
    cluster: &mut Cluster,
    groups: &[Name],
    run: &mut Run,
    mut observe: impl FnMut(Option<BrokerId>, Vec<GroupCommits>),
) {
    let brokers: Vec<_> = cluster.brokers().collect();
    let questions = brokers.iter().flat_map(|broker| groups.iter().map(|group| (*broker, group.clone())));
    let mut found = HashMap::new();
    let mut disowned = HashMap::<Name, usize>::new();
    let take = |broker, _, outcome: Result<Partial<GroupCommits>, Error>| match outcome {
        Ok(answer) => {
            found.extend(
                answer.items.into_iter().map(|commits| (commits.group, (Some(broker), commits.topics))),
            );
            for refusal in answer.refusals {
                if refusal.error.is_misdirected() {
                    *disowned.entry(refusal.name).or_default() += 1;
                } else {
                    run.refuse(refusal);
                }
            }
        }
        Err(error) => run.fail(error),
    };
    let ask = async |link: &mut Link, groups: &Vec<Name>| api::commits(link, groups).await;
    cluster.scatter(Lane::Lag, batched(questions, GROUPS_PER_REQUEST), ask, take).await;
    found.extend(
        disowned
            .into_iter()
            .filter(|(_, by)| *by == brokers.len())
            .map(|(group, _)| (group, (None, Vec::new()))),
    );
    for (group, (broker, topics)) in found {
        observe(broker, vec![GroupCommits { group, topics }]);
    }
}

/// Kafka drops a topic from the metadata and from the commits both when it is deleted and when the Describe ACL on
/// it is taken away. Only a request that names the topic tells which. If that fails, the next poll asks again.
async fn ask_about_vanished_topics(Context { cluster, tracker, .. }: &mut Context) {
    let topics = tracker.vanished_topics();
    let Some(broker) = cluster.any_broker().filter(|_| !topics.is_empty()) else { return };
    let ask = async |link: &mut Link, topics: &Vec<Name>| api::topic_layouts(link, topics).await;
    let take = |_, _, outcome: Result<Answer<(Name, Option<_>)>, Error>| {
        let Ok(Answer { items, refusals }) = outcome else { return };
        let deleted = items.into_iter().filter(|(_, layout)| layout.is_none());
        let hidden = refusals.into_iter().filter(|refusal| refusal.error.reason() == Reason::Unauthorized);
        let deleted = deleted.map(|(topic, _)| (topic, VanishedTopic::Deleted));
        let hidden = hidden.map(|refusal| (refusal.name, VanishedTopic::Hidden));
        tracker.observe_vanished_topics(deleted.chain(hidden).collect());
    };
    cluster.scatter(Lane::Lag, [(broker, topics)], ask, take).await;
}

/// A sidecar lists no groups, so its broker shows that it is up by another request.
pub(super) async fn roll_call(Context { cluster, tracker, .. }: &mut Context, broker: BrokerId) {
    let take = |broker, (), outcome: Result<(), Error>| {
        tracker.observe_broker(broker, outcome.as_ref().err().is_none_or(is_an_answer));
    };
    cluster.scatter(Lane::Lag, [(broker, ())], async |link, ()| api::ping(link).await, take).await;
}

/// Whether a broker that failed a request in this way is up all the same.
fn is_an_answer(error: &Error) -> bool {
    matches!(
        error.reason(),
        Reason::Unauthorized | Reason::Unsupported | Reason::Throttled | Reason::Unavailable
    )
}
