//! Finds every group that reads some topics: by its commits, or by what its members own.

use std::collections::{BTreeMap, BTreeSet};

use crate::advise::plan::cut::{Doubt, Reader, Remedy};
use crate::cli::survey::Survey;
use crate::kafka::{Error, Lane, Link};
use crate::kafka::{Partial, api};
use crate::model::{BrokerId, GroupDescription, GroupKind, GroupState, ListedGroup, Name};

const GROUPS_PER_REQUEST: usize = 400;

/// Groups of one kind on one coordinator.
type Batch = (GroupKind, Vec<ListedGroup>);

pub(in crate::cli::plan) struct Scan {
    groups: Vec<Seen>,
    /// Why there may be others.
    pub blind_spots: Vec<Doubt>,
}

struct Seen {
    group: Name,
    /// Its commits, by partition, on each of the topics that it reads.
    topics: BTreeMap<Name, BTreeMap<i32, i64>>,
    /// Why it may read the others too.
    doubt: Option<Doubt>,
}

impl Scan {
    /// For one of the topics that were scanned for.
    pub(in crate::cli::plan) fn readers(&self, topic: &str) -> Vec<Reader> {
        let reader = |seen: &Seen| {
            let commits = seen.topics.get(topic).cloned().map(Ok).or_else(|| seen.doubt.clone().map(Err))?;
            Some(Reader { group: seen.group.clone(), commits })
        };
        self.groups.iter().filter_map(reader).collect()
    }
}

pub(in crate::cli::plan) async fn scan(survey: &mut Survey, topics: &BTreeSet<Name>) -> Scan {
    let (groups, blind_spots) = survey.groups().await;
    let mut listed = BTreeMap::<(BrokerId, GroupKind), Vec<ListedGroup>>::new();
    groups.into_iter().for_each(|(broker, own)| listed.entry((broker, own.kind)).or_default().push(own));
    let batches = listed.iter().flat_map(|(&(broker, kind), groups)| {
        groups.chunks(GROUPS_PER_REQUEST).map(move |groups| (broker, (kind, groups.to_vec())))
    });
    let mut seen = Vec::new();
    let ask = async |link: &mut Link, batch: &Batch| among(link, batch, topics).await;
    let take = |_, (_, groups): Batch, outcome: Result<Vec<Seen>, Error>| match outcome {
        Ok(found) => seen.extend(found),
        Err(error) => seen.extend(groups.into_iter().map(|own| unknown(own.name, Some(&error)))),
    };
    survey.cluster.scatter(Lane::Lag, batches, ask, take).await;
    let blind_spots = blind_spots.into_iter().map(|why| Doubt { why, remedy: Remedy::Retry }).collect();
    Scan { groups: seen, blind_spots }
}

async fn among(link: &mut Link, (kind, groups): &Batch, topics: &BTreeSet<Name>) -> Result<Vec<Seen>, Error> {
    let names = Vec::from_iter(groups.iter().map(|group| group.name.clone()));
    let commits = match kind {
        GroupKind::Share => api::share_offsets(link, &names).await?,
        _ => api::commits(link, &names).await?,
    };
    let (mut decided, mut undecided) = (Vec::new(), Vec::new());
    for ListedGroup { name, state, .. } in groups {
        let Some(all) = commits.items.iter().find(|own| own.group == *name) else {
            decided.push(unknown(name.clone(), refusal(&commits, name)));
            continue;
        };
        let read = all.topics.iter().filter(|own| topics.contains(&own.topic)).map(|own| {
            (
                own.topic.clone(),
                own.partitions.iter().map(|commit| (commit.partition, commit.offset)).collect(),
            )
        });
        let seen = Seen { group: name.clone(), topics: read.collect(), doubt: None };
        if seen.topics.len() == topics.len() || *state == Some(GroupState::Empty) {
            decided.push(seen);
        } else {
            undecided.push(seen);
        }
    }
    if undecided.is_empty() {
        return Ok(decided);
    }

    let names = Vec::from_iter(undecided.iter().map(|seen| seen.group.clone()));
    let described = api::describe_groups(link, *kind, &names).await;
    for seen in &mut undecided {
        let group = described.as_ref().map_err(Some).and_then(|answer| {
            answer.items.iter().find(|own| own.name == seen.group).ok_or_else(|| refusal(answer, &seen.group))
        });
        match group {
            Ok(group) => add_membership(seen, group, topics),
            Err(error) => seen.doubt = Some(unreadable("members", error)),
        }
    }
    decided.extend(undecided);
    Ok(decided)
}

/// A group may read a topic on which it has committed nothing.
fn add_membership(seen: &mut Seen, group: &GroupDescription, topics: &BTreeSet<Name>) {
    let owned = group.members.iter().flat_map(|member| &member.assignment);
    for own in owned.filter(|own| topics.contains(&own.topic)) {
        seen.topics.entry(own.topic.clone()).or_default();
    }
    if group.assigns_partitions && group.state.is_rebalancing() && !group.members.is_empty() {
        seen.doubt = Some(Doubt {
            why: "it is rebalancing, which hides whether it reads this topic".into(),
            remedy: Remedy::WaitForRebalance(group.name.clone()),
        });
    }
}

fn refusal<'a, T>(answer: &'a Partial<T>, group: &Name) -> Option<&'a Error> {
    answer.refusals.iter().find(|refusal| refusal.name == *group).map(|refusal| &refusal.error)
}

fn unknown(group: Name, error: Option<&Error>) -> Seen {
    Seen { group, topics: BTreeMap::new(), doubt: Some(unreadable("commits", error)) }
}

fn unreadable(what: &str, error: Option<&Error>) -> Doubt {
    let why = error.map_or_else(|| "the broker left it out of its reply".into(), Error::to_string);
    let remedy = error.and_then(Error::missing_acl).map_or(Remedy::Retry, Remedy::Grant);
    Doubt { why: format!("its {what} cannot be read: {why}"), remedy }
}
