//! Tells a partition that waits for its turn from one that is stuck.
//!
//! A consumer often works through a backlog one partition at a time, and meanwhile its other commits stand
//! still. A stuck partition looks the other way round: it stands still while the others move. So a member takes
//! turns if it is reading no more backlogs than it leaves waiting, and the group's lag is falling. With three
//! partitions, one being read and two waiting is taking turns; two being read and one waiting is not.

use std::time::Duration;

use super::partition_commit::CommitState;
use crate::model::Timestamp;

/// A consumer is expected to commit at least this often in a trend window, as the docs ask.
const COMMITS_PER_WINDOW: u32 = 3;

/// One poll's count of each member's partitions that have a backlog. The first entry is for those without a
/// known owner.
#[derive(Default)]
pub(super) struct MemberBacklogs(Vec<Counts>);

#[derive(Clone, Copy, Default)]
struct Counts {
    being_read: u32,
    waiting: u32,
}

impl MemberBacklogs {
    pub fn add(
        &mut self,
        owner: Option<u32>,
        commit: &CommitState,
        wait: Duration,
        window: Duration,
        now: Timestamp,
    ) {
        // A commit has a lag trend for as long as it moves without catching up.
        let moves = commit.lag_trend.is_some() && now.since(commit.still_since) < window / COMMITS_PER_WINDOW;
        // A small backlog is gone by its first commit.
        if moves || commit.is_first {
            self.of(owner).being_read += 1;
        } else if wait >= window / 2 {
            self.add_waiting(owner, 1);
        }
    }

    pub fn add_waiting(&mut self, owner: Option<u32>, partitions: u32) {
        let counts = self.of(owner);
        counts.waiting = counts.waiting.saturating_add(partitions);
    }

    fn of(&mut self, owner: Option<u32>) -> &mut Counts {
        let place = owner.map_or(0, |owner| owner as usize + 1);
        if self.0.len() <= place {
            self.0.resize(place + 1, Counts::default());
        }
        &mut self.0[place]
    }

    /// The members that seem to take turns.
    pub fn in_turns(&self) -> impl Iterator<Item = Option<u32>> {
        let members = (0_u32..).map(|place| place.checked_sub(1)).zip(&self.0);
        members
            .filter(|(_, counts)| (1..=counts.waiting).contains(&counts.being_read))
            .map(|(owner, _)| owner)
    }
}

/// The members that have lately taken turns, sorted, each with the last time.
#[derive(Default)]
pub(super) struct Turns(Vec<(Option<u32>, Timestamp)>);

impl Turns {
    pub fn record(&mut self, members: impl Iterator<Item = Option<u32>>, window: Duration, now: Timestamp) {
        for member in members {
            match self.0.binary_search_by_key(&member, |(known, _)| *known) {
                Ok(place) => self.0[place].1 = now,
                Err(place) => self.0.insert(place, (member, now)),
            }
        }
        // Kept for longer than a commit period, because two partitions seem to move at once when one turn follows
        // another.
        self.0.retain(|(_, last)| now.since(*last) < window / 2);
    }

    pub fn any(&self) -> bool {
        !self.0.is_empty()
    }

    /// A rebalance hides the owners. For a partition without one, it is enough that any member takes turns.
    pub fn are_taken_by(&self, owner: Option<u32>) -> bool {
        match owner {
            Some(_) => self.0.binary_search_by_key(&owner, |(known, _)| *known).is_ok(),
            None => self.any(),
        }
    }
}
