//! Tells a forward reset of a group's offsets from consumption.
//!
//! Kafka does not say who wrote a commit, but a reset leaves two signs. It is accepted only while the group has no
//! members. And it carries no leader epoch, which most consumers copy from the last record that they have read.
//!
//! - If the consumers write epochs, a commit that moves forward and loses its epoch was reset.
//! - If they do not, only a group that had been running as a member is judged. Its commits must jump to the log end
//!   between two polls that both find no members. A job or a consumer that assigns itself partitions never runs so.

use std::time::Duration;

use super::members::MemberHistory;
use super::partition_commit::CommitState;
use crate::model::topics::TopicState;
use crate::model::{Commit, Context, Name, Poll, Skip, Timestamp};

/// How long a skip is reported. Further resets in that time are added to it.
const REPORTED_FOR: Duration = Duration::from_secs(15 * 60);
/// The share of its lag that a jump to the end covers. Records go on arriving while the tool runs.
const SHARE_OF_LAG: f64 = 0.9;

/// The commits that moved forward in one reading of a group.
#[derive(Default)]
pub(super) struct ForwardMoves {
    any_with_epoch: bool,
    /// The records passed by the commits that have no epoch now.
    without_epoch: u64,
    /// Whether one of those had an epoch before.
    lost_epoch: bool,
    /// The lag that the commits without an epoch had in the last poll.
    lag_before: u64,
    /// The topic of the longest move without an epoch.
    longest: Option<(u64, Name)>,
}

impl ForwardMoves {
    /// Call it before `known` takes the new reading, and before this poll reads the log ends.
    pub fn add(&mut self, known: &CommitState, fresh: &Commit, topic: &TopicState, poll: Poll) {
        let records = known.records_until(fresh.offset);
        if records == 0 {
            return;
        }
        if fresh.has_leader_epoch {
            self.any_with_epoch = true;
            return;
        }
        self.without_epoch = self.without_epoch.saturating_add(records);
        self.lost_epoch |= known.has_leader_epoch;
        let end = topic.partition(known.partition).and_then(|partition| partition.end(poll));
        self.lag_before =
            self.lag_before.saturating_add(end.map_or(u64::MAX, |end| known.records_until(end)));
        if self.longest.as_ref().is_none_or(|(longest, _)| records > *longest) {
            self.longest = Some((records, topic.name.clone()));
        }
    }

    fn any(&self) -> bool {
        self.any_with_epoch || self.without_epoch > 0
    }

    fn reach_the_end(&self) -> bool {
        self.without_epoch as f64 >= self.lag_before as f64 * SHARE_OF_LAG
    }
}

/// Whether the group's consumers put leader epochs in their commits.
#[derive(Clone, Copy, Default, PartialEq)]
enum Epochs {
    #[default]
    Unknown,
    Always,
    NotAlways,
}

#[derive(Default)]
pub(super) struct SkipDetector {
    pub total: u64,
    /// The first reset of a series, and the records of all of them.
    recent: Option<Box<(Timestamp, Skip)>>,
    epochs: Epochs,
    /// Whether the last reading found no members.
    was_empty: bool,
    /// Whether the last reading showed a consumer at work that is not a member.
    was_read_without_members: bool,
    /// Since when no reading has found it empty. A frequent job has members in some polls, but not in all.
    joined_at: Option<Timestamp>,
    /// Whether it has had members for a whole trend window, and nothing else has read for it since.
    ran_as_member: bool,
}

impl SkipDetector {
    /// Returns whether a consumer made the moves. `follows_a_reading` is false after a gap, in which a consumer may have come and gone.
    pub fn observe(
        &mut self,
        moves: ForwardMoves,
        members: &MemberHistory,
        follows_a_reading: bool,
        window: Duration,
        context: &Context,
    ) -> bool {
        let has_members = members.has_members(context.poll).filter(|_| members.is_from(context.poll));
        let was_empty = std::mem::replace(&mut self.was_empty, has_members == Some(false));
        let stayed_empty = was_empty && self.was_empty;
        if self.recent.take_if(|recent| context.now.since(recent.0) >= REPORTED_FOR).is_some() {
            self.ran_as_member = false;
        }
        if self.was_empty {
            self.joined_at = None;
        } else if has_members == Some(true) {
            self.ran_as_member |= context.now.since(*self.joined_at.get_or_insert(context.now)) >= window;
        }

        let lost_epoch_is_a_sign = match self.epochs {
            Epochs::Always => was_empty,
            // Some consumers write an epoch only as they close, so their first commit after a start loses it too.
            Epochs::Unknown => stayed_empty,
            Epochs::NotAlways => false,
        };
        let has_jumped = stayed_empty && follows_a_reading && self.ran_as_member && moves.reach_the_end();
        let has_a_reader = moves.any_with_epoch || self.was_read_without_members;
        let is_reset = !has_a_reader && (has_jumped || (moves.lost_epoch && lost_epoch_is_a_sign));
        let skipped = if is_reset { moves.without_epoch } else { 0 };

        let was_read = skipped == 0 && moves.any();
        self.was_read_without_members = was_read && stayed_empty;
        self.ran_as_member &= !self.was_read_without_members;
        if was_read && moves.without_epoch > 0 {
            self.epochs = Epochs::NotAlways;
        } else if was_read && self.epochs == Epochs::Unknown {
            self.epochs = Epochs::Always;
        }
        if let Some((_, topic)) = moves.longest.filter(|_| skipped > 0) {
            self.total = self.total.saturating_add(skipped);
            let (_, skip) =
                &mut **self.recent.get_or_insert_with(|| Box::new((context.now, Skip { records: 0, topic })));
            skip.records = skip.records.saturating_add(skipped);
        }
        was_read
    }

    pub fn recent(&self, now: Timestamp) -> Option<Box<Skip>> {
        let (at, skip) = self.recent.as_deref()?;
        (now.since(*at) < REPORTED_FOR).then(|| Box::new(skip.clone()))
    }

    pub fn clear(&mut self) {
        *self = Self { total: self.total, ..Self::default() };
    }
}
