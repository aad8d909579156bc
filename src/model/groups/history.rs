//! All that is remembered of one group between polls.

use std::sync::Arc;

use super::expiry::ExpiryClock;
use super::failover::FailoverGuard;
use super::group_commits::GroupCommitHistory;
use super::group_trend::GroupTrend;
use super::members::MemberHistory;
use super::onset::OnsetHistory;
use super::paging::PagingHistory;
use super::skips::SkipDetector;
use crate::model::topics::Topics;
use crate::model::{BrokerId, Context, GroupKind, GroupPolicy, Poll, Timestamp, TopicCommits};

pub(super) struct GroupHistory {
    pub kind: GroupKind,
    pub policy: Arc<GroupPolicy>,
    /// Its coordinator, and the poll that last showed that.
    pub listed: Option<(BrokerId, Poll)>,
    /// When a broker last listed it or gave its offsets.
    pub seen_at: Timestamp,
    /// Its coordinator no longer lists it, but it still had commits.
    pub unlisted: bool,
    /// A deleted group is kept for a while, so that its counters carry on if it returns.
    pub deleted: bool,
    pub members: MemberHistory,
    pub commits: GroupCommitHistory,
    pub expiry: ExpiryClock,
    pub skips: SkipDetector,
    pub failover: FailoverGuard,
    pub trend: GroupTrend,
    pub onset: OnsetHistory,
    pub paging: PagingHistory,
}

impl GroupHistory {
    pub fn new(name: &str, is_new: bool, context: &Context) -> Self {
        Self {
            kind: if context.settings.is_mirror(name) { GroupKind::Mirror } else { GroupKind::Classic },
            policy: Arc::new(context.settings.group_policy(name)),
            listed: None,
            seen_at: context.now,
            unlisted: false,
            deleted: false,
            members: MemberHistory::default(),
            commits: GroupCommitHistory::default(),
            expiry: ExpiryClock::default(),
            skips: SkipDetector::default(),
            failover: FailoverGuard::default(),
            trend: GroupTrend::default(),
            onset: OnsetHistory::default(),
            paging: PagingHistory::new(name, is_new),
        }
    }

    pub fn coordinator(&self, poll: Poll) -> Option<BrokerId> {
        self.listed.filter(|(_, listed)| *listed == poll).map(|(broker, _)| broker)
    }

    pub fn observe_commits(&mut self, observed: Vec<TopicCommits>, topics: &Topics, context: &Context) {
        let follows_a_reading = self.commits.is_fresh(context.poll);
        let count_before = self.expiry.watches_commit_count(context.now).then(|| self.commits.count(topics));
        let moves = self.commits.observe(observed, topics, context);
        // The positions of other kinds are not commits that consumers write and Kafka expires.
        if !matches!(self.kind, GroupKind::Classic | GroupKind::Consumer | GroupKind::Streams) {
            return;
        }
        let has_consumed =
            self.skips.observe(moves, &self.members, follows_a_reading, self.policy.trend_window, context);
        self.expiry.observe(self.members.has_members(context.poll), has_consumed, context.now);
        if let Some(before) = count_before {
            let is_missed = self.paging.expiry.is_missed;
            self.expiry.observe_commit_count(before, self.commits.count(topics), is_missed, context.now);
        }
    }

    /// A group that went because its offsets expired stays in the snapshots for a while.
    pub fn is_shown(&self, now: Timestamp) -> bool {
        !self.deleted || self.expiry.has_expired(now)
    }

    pub fn delete(&mut self, name: &str, now: Timestamp) {
        (self.deleted, self.unlisted, self.listed) = (true, false, None);
        self.members.clear();
        self.commits.clear();
        self.onset = OnsetHistory::default();
        self.skips.clear();
        (self.failover, self.trend) = (FailoverGuard::default(), GroupTrend::default());
        if !self.expiry.has_expired(now) {
            (self.paging, self.expiry) = (PagingHistory::new(name, true), ExpiryClock::default());
        }
    }
}
