//! Turns one group's history into its entry in the snapshot: adds up its partitions, updates its trend, and then
//! decides its status.

use foldhash::HashMap;

use super::group_commits::is_watched;
use super::history::GroupHistory;
use super::ownership::Ownership;
use super::status::decide;
use super::totals::{GroupInput, GroupTotals};
use super::uncommitted::TopicContents;
use crate::model::topics::{TopicKey, Topics};
use crate::model::{Context, Group, GroupOffsets, GroupState, Name, Status, Unmeasured};

pub(super) fn assess(
    name: &Name,
    group: &mut GroupHistory,
    topics: &Topics,
    contents: &HashMap<TopicKey, TopicContents>,
    context: &Context,
) -> Group {
    let (poll, now, window) = (context.poll, context.now, group.policy.trend_window);
    let has_members = group.members.has_members(poll);
    let turns = std::mem::take(&mut group.commits.turns);
    let group_input = GroupInput {
        context,
        kind: group.kind,
        window,
        commits_read: group.commits.read,
        owners: group.members.owners(poll),
        had_members: has_members == Some(true)
            && group.members.members_since().is_some_and(|since| now.since(since) >= window),
        is_live: has_members == Some(true) || group.commits.moved_at.is_some(),
        has_commits: !group.commits.is_empty(),
        turns: &turns,
    };
    let is_stable = group.members.state(poll) == Some(GroupState::Stable);
    let mut totals = GroupTotals::new();
    let mut assessed = Vec::new();
    let fresh = group.commits.is_fresh(poll);
    if fresh {
        group.commits.add_topics(group.members.owned_topics(poll).filter_map(|name| topics.get(name)), now);
        assessed.reserve_exact(group.commits.topics.len());
        let nothing = TopicContents::default();
        for progress in &mut group.commits.topics {
            let ownership =
                match group_input.owners.filter(|owners| is_stable && owners.topics().next().is_some()) {
                    Some(owners) if owners.of(&progress.name).is_empty() => Ownership::Unowned,
                    Some(_) => Ownership::Owned,
                    None if has_members == Some(false) => Ownership::NoMembers,
                    None => Ownership::Unclear,
                };
            let moved =
                group_input.commits_read == Some(poll) && progress.commits.iter().any(|commit| commit.moved);
            progress.unowned = progress.unowned.next(ownership, moved, window, now);
            let Some(key) = topics.key(&progress.name) else { continue };
            let contents = contents.get(&key).unwrap_or(&nothing);
            assessed.extend(totals.add_topic(progress, &topics[key], contents, ownership, &group_input));
        }
        totals.add_unseen(group, topics, context);
        let since = group.commits.uncommitted_since.unwrap_or(now);
        group.commits.uncommitted_since = totals.conditions.uncommitted.is_some().then_some(since);
    } else if group.deleted {
        totals.note(Unmeasured::NoOffsets);
    } else {
        let commits: usize = group.commits.topics.iter().map(|progress| progress.commits.len()).sum();
        totals.add_unreadable(commits.max(1), Unmeasured::CommitsUnreadable);
    }
    let has_withheld = group.commits.topics.iter().any(|progress| progress.withheld.is_some());
    let missing = group.policy.named && fresh && group.commits.is_empty() && !has_withheld;
    if fresh && (missing || (assessed.is_empty() && !group.members.reads_no_partitions(poll))) {
        let is_excluded = group.commits.on_excluded_topics
            || group.members.owned_topics(poll).any(|name| !is_watched(name, context.settings));
        totals.note(if is_excluded { Unmeasured::TopicsExcluded } else { Unmeasured::NoOffsets });
    }

    group.commits.turns = turns;
    totals.live.consumed = group.commits.take_consumed();
    let is_rebalancing = group.members.state(poll).is_some_and(GroupState::is_rebalancing);
    group.trend.record(&totals.live, is_rebalancing, window, now);
    group.onset.observe_wait(&totals, &group.trend, window, context);
    let membership = group.members.snapshot(poll);
    if let Some(membership) = membership.as_ref().filter(|_| !is_rebalancing) {
        group.onset.observe_members(membership.members.len(), window, now);
    }
    let is_late = totals.wait.is_some_and(|wait| wait > group.policy.objective);
    let may_catch_up = is_late || group.commits.turns.any() || totals.backlogs.in_turns().next().is_some();
    let catch_up = may_catch_up.then(|| group.trend.time_to_drain(context.settings.poll_interval)).flatten();
    group.commits.turns.record(totals.backlogs.in_turns().filter(|_| catch_up.is_some()), window, now);
    let (status, worst) = decide(group, &totals, catch_up.is_some(), context);

    Group {
        name: name.clone(),
        kind: group.kind,
        policy: group.policy.clone(),
        status,
        membership,
        missing,
        lag_records: totals.lag,
        lag_bytes: totals.lag.and(totals.lag_bytes).map(|bytes| bytes.round() as u64),
        age: totals.age.map(Into::into),
        wait: totals.wait,
        unknown_partitions: totals.unknown,
        unmeasured: totals.unmeasured,
        blocked_partitions: totals.blocked,
        flow: group.trend.flow().filter(|_| totals.lag.is_some()),
        catch_up: catch_up.filter(|_| status == Status::CatchingUp && !totals.live.unreadable),
        retention_margin: totals.margin,
        worst,
        stuck: if status == Status::Stalled { totals.still_partitions.into() } else { Box::default() },
        onset: (status != Status::Ok || is_late).then(|| group.onset.snapshot(window)).flatten(),
        rebalances_total: group.members.rebalances_total,
        rewinds_total: group.commits.rewinds_total,
        lost_records_total: group.commits.lost_records_total,
        offsets: GroupOffsets {
            still_for: group.commits.moved_at.filter(|_| fresh).map(|moved| now.since(moved)),
            skipped_records_total: group.skips.total,
            recent_skip: group.skips.recent(now),
            have_expired: group.expiry.has_expired(now),
            ..GroupOffsets::default()
        },
        paging: Default::default(),
        topics: assessed,
    }
}
