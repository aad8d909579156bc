//! All that is remembered of one group between polls.

use std::sync::Arc;

use super::failover::FailoverGuard;
use super::group_commits::GroupCommitHistory;
use super::group_trend::GroupTrend;
use super::members::MemberHistory;
use super::paging::PagingHistory;
use super::skips::SkipDetector;
use crate::model::{BrokerId, Context, GroupKind, GroupPolicy, Poll, Timestamp};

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
    pub skips: SkipDetector,
    pub failover: FailoverGuard,
    pub trend: GroupTrend,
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
            skips: SkipDetector::default(),
            failover: FailoverGuard::default(),
            trend: GroupTrend::default(),
            paging: PagingHistory::new(name, is_new),
        }
    }

    pub fn coordinator(&self, poll: Poll) -> Option<BrokerId> {
        self.listed.filter(|(_, listed)| *listed == poll).map(|(broker, _)| broker)
    }

    pub fn delete(&mut self, name: &str) {
        (self.deleted, self.unlisted, self.listed) = (true, false, None);
        self.members.clear();
        self.commits.clear();
        self.skips.clear();
        (self.failover, self.trend) = (FailoverGuard::default(), GroupTrend::default());
        self.paging = PagingHistory::new(name, true);
    }
}
