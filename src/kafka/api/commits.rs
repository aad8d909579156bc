//! OffsetFetch, and its counterpart for share groups.

use kacrab_protocol::KafkaString;
use kacrab_protocol::generated::describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup;
use kacrab_protocol::generated::offset_fetch_request::OffsetFetchRequestGroup;
use kacrab_protocol::generated::{
    ApiKey, DescribeShareGroupOffsetsRequestData, ErrorCode, OffsetFetchRequestData,
};

use super::fields::{known, name, text};
use crate::kafka::{Error, Link, Partial};
use crate::model::{Commit, GroupCommits, Name, TopicCommits};

const API: ApiKey = ApiKey::OffsetFetch;
const SHARE_API: ApiKey = ApiKey::DescribeShareGroupOffsets;
/// What Kafka gives for a partition without a commit. It stores any other number that a client sends.
const NO_COMMIT: i64 = -1;

/// Every commit of each group. A group that does not exist has none. An offset can be negative: see
/// [`Commit::offset`].
pub async fn commits(link: &mut Link, groups: &[Name]) -> Result<Partial<GroupCommits>, Error> {
    // Version 2 is the first that can ask for all topics; version 10 drops their names.
    let version = link.version(API, 2..=9).await?;
    let requests = requests(groups, version, false);
    let mut answer = Partial::with_capacity(groups.len());
    if version >= 8 {
        for group in link.call(&requests[0], version).await?.groups {
            let topics = group.topics.iter().map(|topic| {
                let entries = topic.partitions.iter();
                (
                    &topic.name,
                    entries.map(|at| {
                        (
                            at.error_code,
                            commit(at.partition_index, at.committed_offset, Some(at.committed_leader_epoch)),
                        )
                    }),
                )
            });
            add(&mut answer, link, API, name(&group.group_id), gather(group.error_code, topics));
        }
    } else {
        for (group, reply) in groups.iter().zip(link.call_each(&requests, version).await?) {
            let topics = reply.topics.iter().map(|topic| {
                let entries = topic.partitions.iter();
                (
                    &topic.name,
                    entries.map(|at| {
                        (
                            at.error_code,
                            commit(
                                at.partition_index,
                                at.committed_offset,
                                (version >= 5).then_some(at.committed_leader_epoch),
                            ),
                        )
                    }),
                )
            });
            add(&mut answer, link, API, group.clone(), gather(reply.error_code, topics));
        }
    }
    Ok(answer)
}

/// Those of `groups` for which this broker is a coordinator that has caught up. They need not exist, and
/// none is created.
///
/// A plain OffsetFetch is answered from the high watermark of the offsets partition, which trails after a
/// failover. With `require_stable`, the answer waits until the high watermark has reached the end of the log.
pub async fn coordinated_groups(link: &mut Link, groups: &[Name]) -> Result<Partial<Name>, Error> {
    let version = link.version(API, 2..=9).await?;
    let replies = link.call_each(&requests(groups, version, version >= 7), version).await?;
    let codes: Vec<(Name, i16)> = if version >= 8 {
        let groups = replies.iter().flat_map(|reply| &reply.groups);
        groups.map(|group| (name(&group.group_id), group.error_code)).collect()
    } else {
        groups.iter().cloned().zip(replies.iter().map(|reply| reply.error_code)).collect()
    };
    let mut answer = Partial::with_capacity(groups.len());
    for (group, code) in codes {
        if code == ErrorCode::GroupIdNotFound.code() || answer.check_item(link, API, &group, code) {
            answer.items.push(group);
        }
    }
    Ok(answer)
}

/// One request for all groups from version 8, and one for each group before that.
fn requests(groups: &[Name], version: i16, require_stable: bool) -> Vec<OffsetFetchRequestData> {
    let request = || OffsetFetchRequestData::default().with_require_stable(require_stable);
    let ids = groups.iter().map(|group| text(group));
    if version >= 8 {
        let groups = ids.map(|id| OffsetFetchRequestGroup::default().with_group_id(id));
        vec![request().with_groups(groups.collect())]
    } else {
        ids.map(|id| request().with_group_id(id)).collect()
    }
}

/// Each share group's start offsets, with the broker's own lag from version 1 (KIP-1226).
pub async fn share_offsets(link: &mut Link, groups: &[Name]) -> Result<Partial<GroupCommits>, Error> {
    let version = link.version(SHARE_API, 0..=1).await?;
    let all_topics = |group: &Name| {
        DescribeShareGroupOffsetsRequestGroup::default().with_group_id(text(group)).with_topics(None)
    };
    let request =
        DescribeShareGroupOffsetsRequestData::default().with_groups(groups.iter().map(all_topics).collect());
    let mut answer = Partial::with_capacity(groups.len());
    for group in link.call(&request, version).await?.groups {
        let topics = group.topics.iter().map(|topic| {
            let entries = topic.partitions.iter().map(|at| {
                let share_lag = known(at.lag).filter(|_| version >= 1);
                (at.error_code, Commit { share_lag, ..commit(at.partition_index, at.start_offset, None) })
            });
            (&topic.topic_name, entries)
        });
        add(&mut answer, link, SHARE_API, name(&group.group_id), gather(group.error_code, topics));
    }
    Ok(answer)
}

fn commit(partition: i32, offset: i64, leader_epoch: Option<i32>) -> Commit {
    Commit { partition, offset, share_lag: None, has_leader_epoch: leader_epoch.and_then(known).is_some() }
}

/// A group's commits, or the first error code, because a list that lacks a partition would understate the lag.
fn gather<'a>(
    group_code: i16,
    topics: impl ExactSizeIterator<Item = (&'a KafkaString, impl ExactSizeIterator<Item = (i16, Commit)>)>,
) -> Result<Vec<TopicCommits>, ErrorCode> {
    match ErrorCode::from(group_code) {
        ErrorCode::None => {}
        ErrorCode::GroupIdNotFound => return Ok(Vec::new()),
        code => return Err(code),
    }
    let mut gathered = Vec::with_capacity(topics.len());
    for (topic, entries) in topics {
        let mut partitions = Vec::with_capacity(entries.len());
        for (code, commit) in entries {
            match ErrorCode::from(code) {
                ErrorCode::None if commit.partition >= 0 && commit.offset != NO_COMMIT => {
                    partitions.push(commit)
                }
                ErrorCode::None | ErrorCode::UnknownTopicOrPartition | ErrorCode::UnknownTopicId => {}
                code => return Err(code),
            }
        }
        if !partitions.is_empty() {
            gathered.push(TopicCommits { topic: name(topic), partitions });
        }
    }
    Ok(gathered)
}

fn add(
    answer: &mut Partial<GroupCommits>,
    link: &Link,
    api: ApiKey,
    group: Name,
    gathered: Result<Vec<TopicCommits>, ErrorCode>,
) {
    match gathered {
        Ok(topics) => answer.items.push(GroupCommits { group, topics }),
        Err(code) => answer.refuse(link, api, &group, code),
    }
}
