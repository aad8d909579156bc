//! Judges topics by their rules: is one silent for longer than `max_silence`, or do dead letters arrive?

use std::collections::BTreeSet;

use super::writes::RUN_ENDS_AFTER;
use super::{TopicState, Topics};
use crate::model::{Context, Labels, Name, ProblemState, Selector, TopicProblem, TopicProblemKind};

impl Topics {
    /// The problems of the topics that this shard owns.
    pub fn problems(&self, context: &Context) -> Vec<TopicProblem> {
        let settings = context.settings;
        let mut problems = Vec::new();
        let mut add = |topic: &Name, labels: &Labels, (kind, state)| {
            problems.push(TopicProblem { topic: topic.clone(), kind, state, labels: labels.clone() });
        };
        for (_, topic) in self.iter().filter(|(_, topic)| settings.shard.owns(&topic.name)) {
            for problem in [silence(topic, context), dead_letters(topic, context)].into_iter().flatten() {
                add(&topic.name, &topic.labels, problem);
            }
        }
        // A misspelt name must not look like a topic that is never silent.
        let named = settings.topic_rules.iter().filter_map(|rule| match &rule.selector {
            Selector::Name(name) => Some(name),
            Selector::Pattern(_) => None,
        });
        for name in BTreeSet::from_iter(named) {
            let is_expected = settings.topic_policy(name).state_of_silence().is_some();
            let is_watched = settings.shard.owns(name) && settings.topics.admits(name);
            if is_expected && is_watched && self.get(name).is_none() {
                add(name, &settings.topic_labels(name), (TopicProblemKind::Missing, ProblemState::Ticket));
            }
        }
        problems
    }
}

/// Only a record that is seen to arrive shows that a topic is healthy, because timestamps can be wrong either way.
fn silence(topic: &TopicState, context: &Context) -> Option<(TopicProblemKind, ProblemState)> {
    let (limit, state) = topic.policy.max_silence.zip(topic.policy.state_of_silence())?;
    let (writes, now) = (&topic.writes, context.now);
    let seen_silent = now.since(writes.last_arrival.or(writes.watched_since).unwrap_or(now));
    if writes.last_arrival.is_some() && seen_silent <= limit {
        return None;
    }
    let by_stamps = topic.last_write().map(|written| topic.clock_offset.to_wall(now).since(written));
    // A producer that stamps records with their events' time makes a busy topic look silent. So old timestamps
    // count only after a trend window without a record.
    let is_silent =
        seen_silent > limit || (by_stamps > Some(limit) && seen_silent >= context.settings.trend_window);
    // Records may be arriving on a partition that cannot be read.
    let sees_all = topic.partitions.iter().all(|partition| partition.end_poll() == Some(context.poll));
    Some((TopicProblemKind::Silent, if is_silent && sees_all { state } else { ProblemState::Hold }))
}

fn dead_letters(topic: &TopicState, context: &Context) -> Option<(TopicProblemKind, ProblemState)> {
    let (state, last) = topic.policy.state_of_dead_letters().zip(topic.writes.last_arrival)?;
    let kind = TopicProblemKind::DeadLetters { records: topic.writes.run_records };
    (context.now.since(last) < RUN_ENDS_AFTER).then_some((kind, state))
}
