//! ListGroups, FindCoordinator, and the four requests that describe groups, one for each kind.

use std::collections::HashMap;

use kacrab_protocol::KafkaString;
use kacrab_protocol::generated::{
    ApiKey, ConsumerGroupDescribeRequestData, DescribeGroupsRequestData, ErrorCode,
    FindCoordinatorRequestData, ListGroupsRequestData, ShareGroupDescribeRequestData,
    StreamsGroupDescribeRequestData, consumer_group_describe_response as consumer, describe_groups_response,
    share_group_describe_response as share, streams_group_describe_response as streams,
};

use super::assignment;
use super::fields::{check, known, name, text};
use crate::kafka::{Error, Link, Partial};
use crate::model::{
    BrokerId, GroupDescription, GroupKind, GroupState, ListedGroup, Member, Name, TopicPartitions,
};

/// All the groups that this broker coordinates. A list that comes with an error may be short, and is dropped.
pub async fn list_groups(link: &mut Link) -> Result<Vec<ListedGroup>, Error> {
    let version = link.version(ApiKey::ListGroups, 0..=5).await?;
    let reply = link.call(&ListGroupsRequestData::default(), version).await?;
    check(link, ApiKey::ListGroups, reply.error_code)?;
    let groups = reply.groups.iter().map(|group| ListedGroup {
        name: name(&group.group_id),
        kind: kind(group.group_type.as_str(), group.protocol_type.as_str()),
        state: (!group.group_state.is_empty()).then(|| state(&group.group_state)),
    });
    Ok(groups.collect())
}

/// This creates `__consumer_offsets` where it is missing, so callers first make sure that it exists.
pub async fn find_coordinators(link: &mut Link, groups: &[Name]) -> Result<Partial<(Name, BrokerId)>, Error> {
    const API: ApiKey = ApiKey::FindCoordinator;
    let version = link.version(API, 0..=6).await?;
    let keys = groups.iter().map(|group| text(group));
    let mut answer = Partial::with_capacity(groups.len());
    if version >= 4 {
        let request = FindCoordinatorRequestData::default().with_coordinator_keys(keys.collect());
        for found in link.call(&request, version).await?.coordinators {
            if answer.check_item(link, API, found.key.as_str(), found.error_code) {
                answer.items.push((name(&found.key), found.node_id));
            }
        }
    } else {
        let requests: Vec<_> = keys.map(|key| FindCoordinatorRequestData::default().with_key(key)).collect();
        for (group, found) in groups.iter().zip(link.call_each(&requests, version).await?) {
            if answer.check_item(link, API, group, found.error_code) {
                answer.items.push((group.clone(), found.node_id));
            }
        }
    }
    Ok(answer)
}

/// Describes groups whose partitions the broker assigns. Their requests and replies are alike in all but the
/// members, yet the generated types share no trait.
macro_rules! describe_assigned {
    ($link:ident, $kind:ident, $api:expr, $versions:expr, $request:expr, $members:ident) => {{
        let version = $link.version($api, $versions).await?;
        let reply = $link.call(&$request, version).await?;
        let mut answer = Partial::with_capacity(reply.groups.len());
        for group in reply.groups {
            if answer.check_item($link, $api, group.group_id.as_str(), group.error_code) {
                answer.items.push(GroupDescription {
                    name: name(&group.group_id),
                    kind: $kind,
                    state: state(&group.group_state),
                    epoch: known(group.group_epoch),
                    members: $members(group),
                    assigns_partitions: true,
                });
            }
        }
        Ok(answer)
    }};
}

/// A group that does not exist, or is of another kind, is refused with an error that [`Error::is_gone`].
pub async fn describe_groups(
    link: &mut Link,
    kind: GroupKind,
    groups: &[Name],
) -> Result<Partial<GroupDescription>, Error> {
    let groups = groups.iter().map(|group| text(group)).collect();
    match kind {
        GroupKind::Mirror => Ok(Partial::default()),
        GroupKind::Classic => describe_classic(link, groups).await,
        GroupKind::Consumer => {
            let request = ConsumerGroupDescribeRequestData::default().with_group_ids(groups);
            describe_assigned!(link, kind, ApiKey::ConsumerGroupDescribe, 0..=1, request, consumer_members)
        }
        GroupKind::Share => {
            let request = ShareGroupDescribeRequestData::default().with_group_ids(groups);
            describe_assigned!(link, kind, ApiKey::ShareGroupDescribe, 1..=1, request, share_members)
        }
        GroupKind::Streams => {
            let request = StreamsGroupDescribeRequestData::default().with_group_ids(groups);
            describe_assigned!(link, kind, ApiKey::StreamsGroupDescribe, 0..=0, request, streams_members)
        }
    }
}

async fn describe_classic(
    link: &mut Link,
    groups: Vec<KafkaString>,
) -> Result<Partial<GroupDescription>, Error> {
    const API: ApiKey = ApiKey::DescribeGroups;
    let version = link.version(API, 0..=6).await?;
    let reply = link.call(&DescribeGroupsRequestData::default().with_groups(groups), version).await?;
    let mut answer = Partial::with_capacity(reply.groups.len());
    for group in reply.groups {
        // Before version 6 this is how a broker says that it has no such classic group.
        let not_found = group.error_code == 0 && state(&group.group_state) == GroupState::Dead;
        let code = if not_found { ErrorCode::GroupIdNotFound.code() } else { group.error_code };
        if answer.check_item(link, API, group.group_id.as_str(), code) {
            answer.items.push(classic(group));
        }
    }
    Ok(answer)
}

fn classic(group: describe_groups_response::DescribedGroup) -> GroupDescription {
    let state = state(&group.group_state);
    let mut assigns_partitions = matches!(group.protocol_type.as_str(), "consumer" | "");
    // Mid-rebalance, some brokers blank the assignments and others repeat the old ones.
    let decodes = assigns_partitions && state == GroupState::Stable;
    let mut epoch = None;
    let mut members = Vec::with_capacity(group.members.len());
    for member in group.members {
        let mut owned = Vec::new();
        if decodes {
            epoch = epoch.max(assignment::generation(member.member_metadata));
            match assignment::partitions(member.member_assignment) {
                Some(partitions) => owned = partitions,
                // Otherwise this member's partitions would look unowned.
                None => assigns_partitions = false,
            }
        }
        let instance_id = member.group_instance_id.as_ref();
        members.push(owner(&member.member_id, instance_id, &member.client_id, &member.client_host, owned));
    }
    GroupDescription {
        name: name(&group.group_id),
        kind: GroupKind::Classic,
        state,
        epoch,
        members,
        assigns_partitions,
    }
}

fn consumer_members(group: consumer::DescribedGroup) -> Vec<Member> {
    let members = group.members.into_iter().map(|member| {
        let owned = (member.assignment.topic_partitions.into_iter())
            .map(|topic| TopicPartitions { topic: name(&topic.topic_name), partitions: topic.partitions });
        owner(&member.member_id, member.instance_id.as_ref(), &member.client_id, &member.client_host, owned)
    });
    members.collect()
}

fn share_members(group: share::DescribedGroup) -> Vec<Member> {
    let members = group.members.into_iter().map(|member| {
        let owned = (member.assignment.topic_partitions.into_iter())
            .map(|topic| TopicPartitions { topic: name(&topic.topic_name), partitions: topic.partitions });
        owner(&member.member_id, None, &member.client_id, &member.client_host, owned)
    });
    members.collect()
}

fn streams_members(group: streams::DescribedGroup) -> Vec<Member> {
    let subtopologies = group.topology.and_then(|topology| topology.subtopologies).unwrap_or_default();
    let sources: HashMap<_, _> =
        subtopologies.iter().map(|part| (part.subtopology_id.as_str(), source_topics(part))).collect();
    let members = group.members.iter().map(|member| {
        let owned = member.assignment.active_tasks.iter().flat_map(|tasks| task_partitions(tasks, &sources));
        owner(&member.member_id, member.instance_id.as_ref(), &member.client_id, &member.client_host, owned)
    });
    members.collect()
}

fn source_topics(subtopology: &streams::Subtopology) -> Vec<Name> {
    let repartitioned = subtopology.repartition_source_topics.iter().map(|topic| &topic.name);
    subtopology.source_topics.iter().chain(repartitioned).map(name).collect()
}

/// A task reads the partition of its number in every source topic of its subtopology (KIP-1071).
fn task_partitions(
    tasks: &streams::TaskIds,
    sources: &HashMap<&str, Vec<Name>>,
) -> impl Iterator<Item = TopicPartitions> {
    let topics = sources.get(tasks.subtopology_id.as_str()).into_iter().flatten();
    topics.map(|topic| TopicPartitions { topic: topic.clone(), partitions: tasks.partitions.clone() })
}

fn owner(
    id: &KafkaString,
    instance_id: Option<&KafkaString>,
    client_id: &KafkaString,
    client_host: &KafkaString,
    assignment: impl IntoIterator<Item = TopicPartitions>,
) -> Member {
    Member {
        id: id.to_string(),
        instance_id: instance_id.map(ToString::to_string),
        client_id: client_id.to_string(),
        // Java prints an address as `/10.0.0.1`.
        client_host: client_host.as_str().trim_start_matches('/').to_owned(),
        assignment: assignment.into_iter().collect(),
    }
}

/// Before version 5 a listing has no types, but the protocol type identifies share and streams groups.
fn kind(group_type: &str, protocol_type: &str) -> GroupKind {
    let newer = [GroupKind::Consumer, GroupKind::Share, GroupKind::Streams];
    let (word, kinds) =
        if group_type.is_empty() { (protocol_type, &newer[1..]) } else { (group_type, &newer[..]) };
    kinds.iter().copied().find(|kind| word.eq_ignore_ascii_case(kind.as_str())).unwrap_or(GroupKind::Classic)
}

fn state(word: &KafkaString) -> GroupState {
    const STATES: [(&str, GroupState); 9] = [
        ("Stable", GroupState::Stable),
        ("Empty", GroupState::Empty),
        ("PreparingRebalance", GroupState::PreparingRebalance),
        ("CompletingRebalance", GroupState::CompletingRebalance),
        ("AwaitingSync", GroupState::CompletingRebalance),
        ("Assigning", GroupState::Assigning),
        ("Reconciling", GroupState::Reconciling),
        ("NotReady", GroupState::NotReady),
        ("Dead", GroupState::Dead),
    ];
    let found = STATES.iter().find(|(known, _)| known.as_bytes().eq_ignore_ascii_case(word.as_bytes()));
    found.map_or(GroupState::Unknown, |(_, state)| *state)
}
