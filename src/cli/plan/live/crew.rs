//! A group as a plan sees it: the topic that it reads, and which member has which partitions.

use std::collections::BTreeSet;
use std::slice;

use crate::advise::plan::measure::Offsets;
use crate::cli::Failure;
use crate::cli::plan::cut::readers;
use crate::cli::survey::{Survey, granted};
use crate::cli::terminal::quote;
use crate::kafka::{Partial, api};
use crate::model::{BrokerId, GroupKind, ListedGroup, Member, Name, TopicCommits};

const NAMES_SHOWN: usize = 10;

pub(in crate::cli::plan) struct Crew {
    pub group: Name,
    coordinator: BrokerId,
    /// The partitions of each member that has any.
    shares: Vec<Vec<i32>>,
}

impl Crew {
    pub(super) fn size(&self) -> usize {
        self.shares.len()
    }

    /// For each member.
    pub(super) async fn commits(&self, survey: &mut Survey, topic: &str) -> Result<Vec<Offsets>, Failure> {
        let topics = commits(survey, self.coordinator, &self.group, GroupKind::Classic).await?;
        let own = topics.into_iter().filter(|own| *own.topic == *topic).flat_map(|own| own.partitions);
        // A negative commit is no place in the log, so progress cannot be measured from it.
        let own = own.filter(|commit| commit.offset >= 0);
        let all = Offsets::from_iter(own.map(|commit| (commit.partition, commit.offset)));
        let of = |share: &Vec<i32>| share.iter().filter_map(|at| Some((*at, *all.get(at)?))).collect();
        Ok(self.shares.iter().map(of).collect())
    }
}

/// The one topic that a group reads, or the one `wanted` among several.
pub(super) async fn topic_of(
    survey: &mut Survey,
    group: &str,
    wanted: Option<&str>,
) -> Result<Name, Failure> {
    let (coordinator, listed) = locate(survey, group).await?;
    let committed = commits(survey, coordinator, &listed.name, listed.kind).await?;
    let owned = members(survey, coordinator, &listed).await?.into_iter().flat_map(|member| member.assignment);
    let topics =
        BTreeSet::from_iter(committed.into_iter().map(|own| own.topic).chain(owned.map(|own| own.topic)));
    let (group, all) = (quote(group), some_of(topics.iter()));
    match (wanted, topics.first()) {
        (_, None) => Err(Failure::Problem(format!("{group} reads no topic; use --topic instead"))),
        (Some(wanted), _) if topics.contains(wanted) => Ok(wanted.into()),
        (Some(wanted), _) => {
            Err(Failure::Usage(format!("{group} does not read {}, only {all}", quote(wanted))))
        }
        (None, Some(only)) if topics.len() == 1 => Ok(only.clone()),
        (None, _) => {
            Err(Failure::Usage(format!("{group} reads several topics ({all}); choose one with --topic")))
        }
    }
}

pub(super) async fn find(survey: &mut Survey, group: Option<&str>, topic: &str) -> Result<Crew, Failure> {
    let group = match group {
        Some(group) => group.into(),
        None => only_reader(survey, topic).await?,
    };
    let (coordinator, listed) = locate(survey, &group).await?;
    let shares = members(survey, coordinator, &listed).await?.into_iter().map(|member| {
        let own = member.assignment.into_iter().filter(|own| *own.topic == *topic);
        Vec::from_iter(own.flat_map(|own| own.partitions))
    });
    let shares = Vec::from_iter(shares.filter(|share| !share.is_empty()));
    let why = match listed.kind {
        GroupKind::Share => "is a share group, whose members are not limited by the number of partitions",
        _ if shares.is_empty() => "has no member on the topic to measure; give --worker-rate",
        _ => return Ok(Crew { group, coordinator, shares }),
    };
    Err(Failure::Problem(format!("{} {why}", quote(&group))))
}

async fn only_reader(survey: &mut Survey, topic: &str) -> Result<Name, Failure> {
    let mut readers = readers::scan(survey, &[topic.into()].into()).await.readers(topic);
    readers.retain(|reader| reader.commits.is_ok());
    match readers.as_slice() {
        [only] => Ok(only.group.clone()),
        [] => Err(Failure::Usage(format!("no group is seen to read {topic}; give --worker-rate"))),
        several => Err(Failure::Usage(format!(
            "several groups read {topic} ({}); choose one with --group, or give --worker-rate",
            some_of(several.iter().map(|reader| &reader.group))
        ))),
    }
}

async fn locate(survey: &mut Survey, group: &str) -> Result<(BrokerId, ListedGroup), Failure> {
    let (listed, failures) = survey.groups().await;
    listed.into_iter().find(|(_, own)| *own.name == *group).ok_or_else(|| {
        Failure::Problem(match failures.first() {
            Some(why) => format!("cannot find the group {}: {why}", quote(group)),
            None => format!("no group named {}, or no right to describe it", quote(group)),
        })
    })
}

async fn commits(
    survey: &mut Survey,
    coordinator: BrokerId,
    group: &Name,
    kind: GroupKind,
) -> Result<Vec<TopicCommits>, Failure> {
    let names = slice::from_ref(group);
    let answer = survey.ask(coordinator, async |link| match kind {
        GroupKind::Share => api::share_offsets(link, names).await,
        _ => api::commits(link, names).await,
    });
    Ok(only(answer.await?)?.map(|own| own.topics).unwrap_or_default())
}

async fn members(
    survey: &mut Survey,
    coordinator: BrokerId,
    group: &ListedGroup,
) -> Result<Vec<Member>, Failure> {
    let names = slice::from_ref(&group.name);
    let answer = survey.ask(coordinator, async |link| api::describe_groups(link, group.kind, names).await);
    Ok(only(answer.await?)?.map(|own| own.members).unwrap_or_default())
}

fn only<T>(answer: Partial<T>) -> Result<Option<T>, Failure> {
    Ok(granted(answer)?.pop())
}

fn some_of<'a>(names: impl ExactSizeIterator<Item = &'a Name>) -> String {
    let more = if names.len() > NAMES_SHOWN { ", ..." } else { "" };
    Vec::from_iter(names.take(NAMES_SHOWN).map(|name| quote(name))).join(", ") + more
}
