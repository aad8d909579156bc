//! OffsetFetch, and its counterpart for share groups.

use kacrab_protocol::KafkaString;
use kacrab_protocol::generated::describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup;
use kacrab_protocol::generated::offset_fetch_request::OffsetFetchRequestGroup;
use kacrab_protocol::generated::{
    ApiKey, DescribeShareGroupOffsetsRequestData, ErrorCode, OffsetFetchRequestData,
};

use super::{Partial, known, name, text};
use crate::kafka::Error;
use crate::kafka::link::Link;
use crate::model::{Commit, GroupCommits, Name, TopicCommits};

/// What Kafka gives for a partition without a commit. It stores any other number that a client sends.
const NO_COMMIT: i64 = -1;

/// Every commit of each group. A group that does not exist has none. An offset can be negative: see
/// [`Commit::offset`].
pub async fn commits(link: &mut Link, groups: &[Name]) -> Result<Partial<GroupCommits>, Error> {
    const API: ApiKey = ApiKey::OffsetFetch;
    // Version 2 is the first that can ask for all topics; version 10 drops their names.
    let version = link.version(API, 2..=9).await?;
    let ids = groups.iter().map(|group| text(group));
    let mut answer = Partial::with_capacity(groups.len());
    if version >= 8 {
        let groups = ids.map(|id| OffsetFetchRequestGroup::default().with_group_id(id)).collect();
        for group in link.call(&OffsetFetchRequestData::default().with_groups(groups), version).await?.groups
        {
            let topics = group.topics.iter().map(|topic| {
                let entries = topic.partitions.iter();
                (
                    &topic.name,
                    entries.map(|at| (at.error_code, commit(at.partition_index, at.committed_offset))),
                )
            });
            add(&mut answer, link, API, name(&group.group_id), gather(group.error_code, topics));
        }
    } else {
        let requests: Vec<_> = ids.map(|id| OffsetFetchRequestData::default().with_group_id(id)).collect();
        for (group, reply) in groups.iter().zip(link.call_each(&requests, version).await?) {
            let topics = reply.topics.iter().map(|topic| {
                let entries = topic.partitions.iter();
                (
                    &topic.name,
                    entries.map(|at| (at.error_code, commit(at.partition_index, at.committed_offset))),
                )
            });
            add(&mut answer, link, API, group.clone(), gather(reply.error_code, topics));
        }
    }
    Ok(answer)
}

/// Each share group's start offsets, with the broker's own lag from version 1 (KIP-1226).
pub async fn share_offsets(link: &mut Link, groups: &[Name]) -> Result<Partial<GroupCommits>, Error> {
    const API: ApiKey = ApiKey::DescribeShareGroupOffsets;
    let version = link.version(API, 0..=1).await?;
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
                (at.error_code, Commit { share_lag, ..commit(at.partition_index, at.start_offset) })
            });
            (&topic.topic_name, entries)
        });
        add(&mut answer, link, API, name(&group.group_id), gather(group.error_code, topics));
    }
    Ok(answer)
}

fn commit(partition: i32, offset: i64) -> Commit {
    Commit { partition, offset, share_lag: None }
}

/// A group's commits, or the first error code: a list with a hole would pass for less lag.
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
