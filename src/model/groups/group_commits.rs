//! A group's commits, and how they move: consumption, rewinds, and records lost to retention.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::ownership::UnownedState;
use super::partition_commit::CommitState;
use super::skips::ForwardMoves;
use super::turns::Turns;
use super::uncommitted::Uncommitted;
use crate::model::age::Log;
use crate::model::partition::PartitionState;
use crate::model::topics::{TopicKey, TopicState, Topics};
use crate::model::{
    Commit, Context, FORGET_AFTER, GroupPartition, Name, Period, Poll, Settings, Timestamp, TopicCommits,
    VanishedTopic, is_probe_topic,
};

#[derive(Default)]
pub(super) struct GroupCommitHistory {
    /// Sorted by name.
    pub topics: Vec<TopicProgress>,
    pub read: Option<Poll>,
    /// When a commit was last seen to move.
    pub moved_at: Option<Timestamp>,
    /// Since when its topics have had partitions that hold records and have no commit.
    pub uncommitted_since: Option<Timestamp>,
    pub turns: Turns,
    /// Whether it has commits on topics that are not watched.
    pub on_excluded_topics: bool,
    /// The topics whose partitions the metadata has not given yet, each with the number of commits there.
    pub on_unreadable_topics: Vec<(Name, u32)>,
    pub rewinds_total: u64,
    pub lost_records_total: u64,
    pub lost_at: Option<Timestamp>,
    without_partition: u32,
    consumed_when_taken: u64,
}

#[derive(Default)]
pub(super) struct TopicProgress {
    pub name: Name,
    /// Sorted by partition. Empty once they have gone, while the counter is still remembered.
    pub commits: Vec<CommitState>,
    pub withheld: Option<Box<Withheld>>,
    pub uncommitted: Uncommitted,
    pub unowned: UnownedState,
    pub consumed_total: u64,
    /// Its rows in the last snapshot.
    pub snapshot_rows: Arc<[GroupPartition]>,
    /// Its topic, if the group has unread offsets there. `mark_lag` sets it in every poll, so that the many later
    /// passes over the positions need no look-up by name, and skip what has been read.
    lagging_on: Cell<Option<TopicKey>>,
    incarnation: u32,
    seen_at: Timestamp,
}

/// The last commits on a topic that the coordinator has stopped reporting. Kafka leaves out a topic without
/// Describe, and gives no error. So they count as unknown until the topic is known to be deleted, or has been
/// visible for a few polls without them: the metadata and the commits are not read at the same moment.
pub(super) struct Withheld {
    pub commits: Vec<CommitState>,
    /// The last poll in which the commits went, or the metadata lacked the topic.
    since: Poll,
    /// When Kafka last said that the topic is hidden, and not deleted.
    found_hidden: Option<Poll>,
}

impl GroupCommitHistory {
    pub fn is_fresh(&self, poll: Poll) -> bool {
        self.read.is_some_and(|read| Period::EVERY_POLL.is_fresh(read, poll))
    }

    pub fn is_empty(&self) -> bool {
        self.topics.iter().all(|topic| topic.commits.is_empty())
    }

    pub fn without_partition(&self, poll: Poll) -> u32 {
        if self.is_fresh(poll) { self.without_partition } else { 0 }
    }

    pub fn has_topic(&self, name: &str) -> bool {
        self.place(name).is_ok_and(|place| !self.topics[place].commits.is_empty())
    }

    /// How many it has on topics that exist.
    pub fn count(&self, topics: &Topics) -> usize {
        let existing = self.topics.iter().filter(|progress| topics.key(&progress.name).is_some());
        existing.map(|progress| progress.commits.len()).sum()
    }

    /// When the commit that has stood still for longest was first seen where it is.
    pub fn longest_still_since(&self) -> Option<Timestamp> {
        let read = self.topics.iter().filter(|progress| !progress.unowned.has_left());
        read.flat_map(|progress| &progress.commits).map(|commit| commit.still_since).min()
    }

    /// The records consumed since the last call.
    pub fn take_consumed(&mut self) -> u64 {
        let total = self.topics.iter().map(|topic| topic.consumed_total).fold(0, u64::saturating_add);
        total.saturating_sub(std::mem::replace(&mut self.consumed_when_taken, total))
    }

    fn place(&self, name: &str) -> Result<usize, usize> {
        self.topics.binary_search_by(|topic| (*topic.name).cmp(name))
    }

    /// Starts to track these topics, if they are new. The group may own them without having committed there.
    pub fn add_topics<'a>(&mut self, topics: impl Iterator<Item = &'a TopicState>, now: Timestamp) {
        let mut added = Vec::new();
        for topic in topics {
            match self.place(&topic.name) {
                Ok(place) => self.topics[place].seen_at = now,
                Err(_) => added.push(TopicProgress::new(topic, now)),
            }
        }
        if !added.is_empty() {
            self.topics.reserve_exact(added.len());
            self.topics.append(&mut added);
            self.topics.sort_by(|a, b| a.name.cmp(&b.name));
            self.topics.dedup_by(|a, b| a.name == b.name);
        }
    }

    /// Whether a known commit is higher than in `observed`, or missing from it, on a topic that still exists.
    pub fn are_ahead_of(&self, observed: &[TopicCommits], topics: &Topics) -> bool {
        // This saves building the index below on every group's first reading.
        if self.is_empty() {
            return false;
        }
        let offsets: HashMap<_, _> = (observed.iter())
            .flat_map(|topic| {
                topic.partitions.iter().map(|commit| ((&topic.topic, commit.partition), commit.offset))
            })
            .collect();
        self.topics.iter().any(|progress| {
            topics.get(&progress.name).is_some_and(|topic| topic.incarnation == progress.incarnation)
                && progress.commits.iter().any(|commit| {
                    offsets
                        .get(&(&progress.name, commit.partition))
                        .is_none_or(|&offset| offset.max(0) < commit.offset)
                })
        })
    }

    pub fn observe(
        &mut self,
        mut observed: Vec<TopicCommits>,
        topics: &Topics,
        context: &Context,
    ) -> ForwardMoves {
        let now = context.now;
        (self.without_partition, self.on_excluded_topics) = (0, false);
        self.on_unreadable_topics.clear();
        observed.retain_mut(|observed| {
            let count = observed.partitions.len();
            match topics.get(&observed.topic) {
                Some(topic) => {
                    if topic.partitions.is_empty() && count > 0 {
                        self.on_unreadable_topics.push((topic.name.clone(), count as u32));
                    }
                    observed.partitions.retain(|commit| topic.partition(commit.partition).is_some())
                }
                None if is_watched(&observed.topic, context.settings) => observed.partitions.clear(),
                None => {
                    self.on_excluded_topics = true;
                    return false;
                }
            }
            self.without_partition =
                self.without_partition.saturating_add((count - observed.partitions.len()) as u32);
            !observed.partitions.is_empty()
        });
        observed.sort_unstable_by(|a, b| a.topic.cmp(&b.topic));
        observed.dedup_by(|a, b| a.topic == b.topic);
        self.add_topics(observed.iter().filter_map(|observed| topics.get(&observed.topic)), now);

        let watched = self.read.is_some();
        let mut observed = observed.into_iter().peekable();
        let (mut rewound, mut moves) = (false, ForwardMoves::default());
        for progress in &mut self.topics {
            match (observed.next_if(|observed| observed.topic == progress.name), topics.get(&progress.name)) {
                (Some(observed), Some(topic)) => {
                    rewound |= progress.observe(observed.partitions, topic, watched, &mut moves, context)
                }
                (_, topic) => progress.observe_no_commits(topic.is_some(), context),
            }
            if progress.commits.iter().any(|commit| commit.moved) {
                self.moved_at = Some(now);
            }
        }
        self.topics.retain(|progress| now.since(progress.seen_at) < FORGET_AFTER);
        self.rewinds_total += u64::from(rewound);
        self.read = Some(context.poll);
        moves
    }

    /// The topics that went from the metadata along with their commits. A hidden one is asked about only now and
    /// then, because the broker logs each denied request.
    pub fn vanished_topics<'a>(&'a self, topics: &'a Topics, poll: Poll) -> impl Iterator<Item = &'a Name> {
        let is_due = move |withheld: &Withheld| Period::CONFIGS.is_due(withheld.found_hidden, poll);
        let due = self.topics.iter().filter(move |progress| progress.withheld.as_deref().is_some_and(is_due));
        due.map(|progress| &progress.name).filter(|name| topics.key(name).is_none())
    }

    pub fn observe_vanished_topics(&mut self, found: &BTreeMap<Name, VanishedTopic>, poll: Poll) {
        for progress in &mut self.topics {
            match (&mut progress.withheld, found.get(&progress.name)) {
                (withheld, Some(VanishedTopic::Deleted)) => *withheld = None,
                (Some(withheld), Some(VanishedTopic::Hidden)) => withheld.found_hidden = Some(poll),
                _ => {}
            }
        }
    }

    /// Whether a log start has passed one of these commits since that was last confirmed.
    pub fn may_have_lost(&self, topics: &Topics, poll: Poll) -> bool {
        self.read == Some(poll)
            && self.topics.iter().any(|progress| {
                let Some(topic) = topics.get(&progress.name) else { return false };
                progress.commits.iter().any(|commit| commit.overtaken_by(topic, poll).is_some())
            })
    }

    /// Takes commits read after the log starts. Kafka Streams deletes what it has just committed, so a start
    /// beyond the earlier reading is no proof of loss; a start beyond this one is.
    pub fn recheck(&mut self, observed: &[TopicCommits], topics: &Topics, context: &Context) {
        for observed in observed {
            let (Ok(place), Some(topic)) = (self.place(&observed.topic), topics.get(&observed.topic)) else {
                continue;
            };
            let progress = &mut self.topics[place];
            for fresh in &observed.partitions {
                let place =
                    progress.commits.binary_search_by_key(&fresh.partition, |commit| commit.partition);
                let Some(commit) = place.ok().map(|place| &mut progress.commits[place]) else { continue };
                let Some(start) = commit.overtaken_by(topic, context.poll) else { continue };
                if fresh.offset > commit.offset {
                    // No further than the start, because the log end was read before this.
                    let consumed = commit.move_to(fresh.offset.min(start), context.now);
                    progress.consumed_total = progress.consumed_total.saturating_add(consumed);
                    self.moved_at = Some(context.now);
                }
                let lost = commit.lose_until(start);
                if lost > 0 && !progress.unowned.has_left() {
                    self.lost_records_total = self.lost_records_total.saturating_add(lost);
                    self.lost_at = Some(context.now);
                }
            }
        }
    }

    pub fn mark_lag(&self, topics: &mut Topics, poll: Poll) {
        let has_commits = !self.is_empty();
        self.topics.iter().for_each(|progress| progress.lagging_on.set(None));
        for progress in self.topics.iter().filter(|progress| self.is_fresh(poll) && progress.is_read()) {
            let Some(key) = topics.key(&progress.name) else { continue };
            let topic = &mut topics[key];
            topic.has_uncommitted |= progress.commits.len() < topic.partitions.len();
            for commit in progress.positions(has_commits) {
                if let Some(partition) = topic.partition_mut(commit.partition)
                    && partition.end(poll).is_some_and(|end| commit.offset < end)
                {
                    partition.has_lag = true;
                    progress.lagging_on.set(Some(key));
                }
            }
        }
    }

    /// Calls `visit` for each position at which the group has unread offsets. `mark_lag` must have run in this poll.
    pub fn for_each_position(
        &self,
        topics: &mut Topics,
        poll: Poll,
        mut visit: impl FnMut(&mut PartitionState, i64, &Log),
    ) {
        let has_commits = !self.is_empty();
        for progress in &self.topics {
            let Some(topic) = progress.lagging_on.get().map(|key| &mut topics[key]) else { continue };
            for commit in progress.positions(has_commits) {
                if !topic.partition(commit.partition).is_some_and(|partition| partition.has_lag) {
                    continue;
                }
                let Some(log) = topic.log(commit.partition, poll) else { continue };
                let Some(partition) = topic.partition_mut(commit.partition) else { continue };
                for position in commit.positions(&log) {
                    visit(partition, position, &log);
                }
            }
        }
    }

    pub fn clear(&mut self) {
        for progress in &mut self.topics {
            (progress.commits, progress.unowned) = (Vec::new(), UnownedState::No);
            (progress.withheld, progress.uncommitted) = (None, Uncommitted::default());
        }
        self.turns = Turns::default();
        (self.read, self.moved_at, self.uncommitted_since, self.lost_at) = (None, None, None, None);
    }
}

impl TopicProgress {
    fn new(topic: &TopicState, now: Timestamp) -> Self {
        Self { name: topic.name.clone(), incarnation: topic.incarnation, seen_at: now, ..Self::default() }
    }

    /// Whether the group has commits here, or should have.
    pub fn is_read(&self) -> bool {
        !self.commits.is_empty() || !self.uncommitted.positions.is_empty()
    }

    /// A group that never commits may keep its offsets elsewhere, so no position is assumed for it.
    fn positions(&self, group_has_commits: bool) -> impl Iterator<Item = &CommitState> {
        self.commits.iter().chain(self.uncommitted.positions.iter().filter(move |_| group_has_commits))
    }

    fn observe_no_commits(&mut self, is_visible: bool, context: &Context) {
        let commits = std::mem::take(&mut self.commits);
        if !commits.is_empty() {
            self.withheld = Some(Box::new(Withheld { commits, since: context.poll, found_hidden: None }));
        }
        if let Some(withheld) = self.withheld.as_mut().filter(|_| !is_visible) {
            withheld.since = context.poll;
        }
        self.withheld.take_if(|withheld| {
            !is_watched(&self.name, context.settings)
                || !Period::EVERY_POLL.is_fresh(withheld.since, context.poll)
        });
        if self.withheld.is_some() || (is_visible && self.is_read()) {
            self.seen_at = context.now;
        }
    }

    /// Returns whether a commit went backwards.
    fn observe(
        &mut self,
        mut observed: Vec<Commit>,
        topic: &TopicState,
        watched: bool,
        moves: &mut ForwardMoves,
        context: &Context,
    ) -> bool {
        let now = context.now;
        observed.sort_unstable_by_key(|commit| commit.partition);
        observed.dedup_by_key(|commit| commit.partition);
        // Commits that come back as they were have not moved, and are no sign of life.
        if let Some(withheld) = self.withheld.take() {
            self.commits = withheld.commits;
        }
        if std::mem::replace(&mut self.incarnation, topic.incarnation) != topic.incarnation {
            self.commits.clear();
        }
        let partitions = observed.iter().map(|commit| commit.partition);
        if !partitions.eq(self.commits.iter().map(|known| known.partition)) {
            let mut known = std::mem::take(&mut self.commits).into_iter().peekable();
            self.commits.reserve_exact(observed.len());
            for commit in &observed {
                while known.next_if(|known| known.partition < commit.partition).is_some() {}
                let kept = known.next_if(|known| known.partition == commit.partition);
                self.commits.push(kept.unwrap_or_else(|| CommitState::new(commit, watched, now)));
            }
        }
        let mut rewound = false;
        for (known, commit) in self.commits.iter_mut().zip(&observed) {
            rewound |= commit.offset.max(0) < known.offset;
            moves.add(known, commit, topic, context.poll);
            self.consumed_total = self.consumed_total.saturating_add(known.observe(commit, now));
        }
        rewound
    }
}

pub(super) fn is_watched(topic: &str, settings: &Settings) -> bool {
    !is_probe_topic(topic) && settings.topics.admits(topic)
}
