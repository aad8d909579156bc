//! Questions about one group: which topics it reads, and which member has which partitions.

use std::collections::BTreeSet;

use super::readers::{GroupScan, unlisted};
use super::{Error, Survey};
use crate::advise::command::quote;
use crate::advise::plan::group::GroupLoad;
use crate::advise::plan::measure::Offsets;
use crate::kafka::Partial;
use crate::model::{GroupKind, GroupRef, Listing, Member, Name, OffsetKind, TopicCommits, TopicMetadata};

const NAMES_SHOWN: usize = 10;
/// How alike two names must be for one to be taken for a typo of the other.
const SIMILAR: f64 = 0.7;
const LONGEST_TYPED_NAME: usize = 256;

/// How a group has divided one topic among its members.
pub struct GroupAssignment {
    pub group: GroupRef,
    /// The partitions of each member that has any.
    members: Vec<Vec<i32>>,
}

impl GroupAssignment {
    /// That of `group`, or else of the only group that reads `topic`.
    pub async fn find(survey: &mut Survey, group: Option<&str>, topic: &str) -> Result<Self, Error> {
        let name = match group {
            Some(group) => group.into(),
            None => only_reader(survey, topic).await?,
        };
        let group = find(survey, &name).await?;
        let members = assigned(survey, &group, topic).await?;
        let why = match group.kind {
            GroupKind::Share => "is a share group, whose members are not limited by the number of partitions",
            _ if members.is_empty() => "has no member on the topic to measure; give --worker-rate",
            _ => return Ok(Self { group, members }),
        };
        Err(Error::Failed(format!("{} {why}", quote(&name))))
    }

    pub(super) fn member_count(&self) -> usize {
        self.members.len()
    }

    /// The commits on each member's partitions.
    pub(super) async fn commits(&self, survey: &mut Survey, topic: &str) -> Result<Vec<Offsets>, Error> {
        let mut all = commits_on(survey, &self.group, topic).await?;
        // A negative commit is not a position in the log, so progress cannot be measured from it.
        all.retain(|_, offset| *offset >= 0);
        let of_member =
            |partitions: &Vec<i32>| partitions.iter().filter_map(|at| Some((*at, *all.get(at)?))).collect();
        Ok(self.members.iter().map(of_member).collect())
    }
}

/// The group's consumers and unread records on a topic. `None` for a share group, which is not bound by partitions.
pub async fn load(
    survey: &mut Survey,
    name: &str,
    topic: &TopicMetadata,
) -> Result<Option<GroupLoad>, Error> {
    let group = find(survey, name).await?;
    if group.kind == GroupKind::Share {
        return Ok(None);
    }
    let consumers = assigned(survey, &group, &topic.name).await?.len() as u64;
    let commits = commits_on(survey, &group, &topic.name).await?;
    let (starts, _) = survey.offsets(topic, OffsetKind::Start).await;
    let (ends, _) = survey.offsets(topic, OffsetKind::End).await;
    let lags = commits.iter().filter_map(|(partition, commit)| {
        let unread = ends.get(partition)?.saturating_sub(*commit.max(starts.get(partition)?));
        Some(u64::try_from(unread).unwrap_or(0))
    });
    Ok(Some(GroupLoad { name: group.name, consumers, lags: lags.collect() }))
}

/// Every group that a broker lists, with its coordinator, and why there may be others.
pub async fn list(survey: &mut Survey) -> (Vec<GroupRef>, Option<String>) {
    let Partial { items, failures, .. } = survey.admin.list_groups().await;
    let groups = items.into_iter().flat_map(|Listing { broker, groups }| {
        let coordinator = Some(broker);
        groups.into_iter().map(move |group| GroupRef { name: group.name, kind: group.kind, coordinator })
    });
    (groups.collect(), failures.first().map(unlisted))
}

/// The name that `typed` was most likely meant to be, if any is close.
pub fn nearest(typed: &str, names: impl Iterator<Item = Name>) -> Option<Name> {
    let typed = typed.to_lowercase();
    let short = names.filter(|name| name.len().max(typed.len()) <= LONGEST_TYPED_NAME);
    let scored =
        short.map(|name| (strsim::normalized_damerau_levenshtein(&typed, &name.to_lowercase()), name));
    scored.filter(|(score, _)| *score >= SIMILAR).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// The topics on which the group has commits or assigned partitions.
pub async fn topics_of(survey: &mut Survey, group: &GroupRef) -> Result<BTreeSet<Name>, Error> {
    let committed = commits(survey, group).await?.into_iter().map(|commits| commits.topic);
    let assigned = members(survey, group).await?.into_iter().flat_map(|member| member.assignment);
    Ok(committed.chain(assigned.map(|assigned| assigned.topic)).collect())
}

/// The one topic that a group reads, or the one `wanted` among several.
pub async fn choose_topic(survey: &mut Survey, group: &str, wanted: Option<&str>) -> Result<Name, Error> {
    let found = find(survey, group).await?;
    let topics = topics_of(survey, &found).await?;
    let (group, all) = (quote(group), some_of(topics.iter()));
    match (wanted, topics.first()) {
        (_, None) => Err(Error::Failed(format!("{group} reads no topic; use --topic instead"))),
        (Some(wanted), _) if topics.contains(wanted) => Ok(wanted.into()),
        (Some(wanted), _) => {
            Err(Error::BadQuestion(format!("{group} does not read {}, only {all}", quote(wanted))))
        }
        (None, Some(only)) if topics.len() == 1 => Ok(only.clone()),
        (None, _) => {
            Err(Error::BadQuestion(format!("{group} reads several topics ({all}); choose one with --topic")))
        }
    }
}

async fn only_reader(survey: &mut Survey, topic: &str) -> Result<Name, Error> {
    let mut readers = GroupScan::run(&mut survey.admin, &[topic.into()].into()).await.readers(topic);
    readers.retain(|reader| reader.commits.is_ok());
    match readers.as_slice() {
        [only] => Ok(only.group.clone()),
        [] => Err(Error::BadQuestion(format!("no group is seen to read {topic}; give --worker-rate"))),
        several => Err(Error::BadQuestion(format!(
            "several groups read {topic} ({}); choose one with --group, or give --worker-rate",
            some_of(several.iter().map(|reader| &reader.group))
        ))),
    }
}

async fn find(survey: &mut Survey, name: &str) -> Result<GroupRef, Error> {
    let (groups, why_incomplete) = list(survey).await;
    groups.into_iter().find(|group| *group.name == *name).ok_or_else(|| {
        Error::Failed(match why_incomplete {
            Some(why) => format!("cannot find the group {}: {why}", quote(name)),
            None => format!("no group named {}, or no right to describe it", quote(name)),
        })
    })
}

/// The topic's partitions of each member that has any.
async fn assigned(survey: &mut Survey, group: &GroupRef, topic: &str) -> Result<Vec<Vec<i32>>, Error> {
    let members = members(survey, group).await?.into_iter().map(|member| {
        let on_topic = member.assignment.into_iter().filter(|assigned| *assigned.topic == *topic);
        Vec::from_iter(on_topic.flat_map(|assigned| assigned.partitions))
    });
    Ok(members.filter(|partitions| !partitions.is_empty()).collect())
}

async fn commits_on(survey: &mut Survey, group: &GroupRef, topic: &str) -> Result<Offsets, Error> {
    let topics = commits(survey, group).await?.into_iter();
    let on_topic = topics.filter(|commits| *commits.topic == *topic).flat_map(|commits| commits.partitions);
    Ok(on_topic.map(|commit| (commit.partition, commit.offset)).collect())
}

async fn commits(survey: &mut Survey, group: &GroupRef) -> Result<Vec<TopicCommits>, Error> {
    let mut replies = Partial::default();
    survey.admin.read_commits(vec![group.clone()], |_, reply| replies.append(reply)).await;
    Ok(only_item(replies, group)?.topics)
}

async fn members(survey: &mut Survey, group: &GroupRef) -> Result<Vec<Member>, Error> {
    let mut replies = Partial::default();
    survey.admin.describe_groups(vec![group.clone()], |_, reply| replies.append(reply)).await;
    Ok(only_item(replies, group)?.members)
}

fn only_item<T>(replies: Partial<T>, group: &GroupRef) -> Result<T, Error> {
    let left_out =
        || Error::Failed(format!("the broker left the group {} out of its reply", quote(&group.name)));
    replies.into_complete()?.pop().ok_or_else(left_out)
}

fn some_of<'a>(names: impl ExactSizeIterator<Item = &'a Name>) -> String {
    let more = if names.len() > NAMES_SHOWN { ", ..." } else { "" };
    Vec::from_iter(names.take(NAMES_SHOWN).map(|name| quote(name))).join(", ") + more
}
