//! A group's members, what they own, and how often that changes.

use std::sync::Arc;
use std::time::Duration;

use crate::model::{
    Context, GroupDescription, GroupKind, GroupState, Member, Membership, Name, Period, Poll, Reading,
    Timestamp,
};

#[derive(Default)]
pub(super) struct MemberHistory {
    state: Option<Reading<GroupState>>,
    members: Arc<[Member]>,
    /// `None` without members, and while their assignments cannot be trusted.
    owners: Option<Owners>,
    /// Since when it has had members, short absences aside, and when it last had any.
    with_members: Option<(Timestamp, Timestamp)>,
    /// Whether its members share out something other than partitions, as Connect's do.
    has_other_protocol: bool,
    epoch: Option<i32>,
    /// Whether a classic rebalance has been counted that has not ended yet.
    counted_early: bool,
    pub rebalances_total: u64,
}

/// For each topic, sorted by name: its owned partitions in order, each with its owner's index among the members.
pub(super) struct Owners(Vec<(Name, Vec<(i32, u32)>)>);

impl Owners {
    fn new(members: &[Member]) -> Self {
        let mut topics = std::collections::BTreeMap::<&Name, Vec<(i32, u32)>>::new();
        for (member, place) in members.iter().zip(0..) {
            for owned in member.assignment.iter().filter(|owned| !owned.partitions.is_empty()) {
                let partitions = owned.partitions.iter().map(|&partition| (partition, place));
                topics.entry(&owned.topic).or_default().extend(partitions);
            }
        }
        for partitions in topics.values_mut() {
            partitions.sort_unstable();
            // The members of a share group own partitions together.
            partitions.dedup_by_key(|(partition, _)| *partition);
        }
        Self(topics.into_iter().map(|(name, partitions)| (name.clone(), partitions)).collect())
    }

    pub fn topics(&self) -> impl Iterator<Item = &Name> {
        self.0.iter().map(|(name, _)| name)
    }

    pub fn of(&self, topic: &str) -> &[(i32, u32)] {
        self.0.binary_search_by(|(name, _)| (**name).cmp(topic)).map_or(&[], |place| &self.0[place].1)
    }
}

impl MemberHistory {
    pub fn is_from(&self, poll: Poll) -> bool {
        self.state.is_some_and(|state| state.poll == poll)
    }

    pub fn state(&self, poll: Poll) -> Option<GroupState> {
        self.state?.fresh(Period::EVERY_POLL, poll).copied()
    }

    pub fn has_members(&self, poll: Poll) -> Option<bool> {
        self.state(poll).map(|_| !self.members.is_empty())
    }

    pub fn owners(&self, poll: Poll) -> Option<&Owners> {
        self.state(poll).and(self.owners.as_ref())
    }

    pub fn owned_topics(&self, poll: Poll) -> impl Iterator<Item = &Name> {
        self.owners(poll).into_iter().flat_map(Owners::topics)
    }

    pub fn reads_no_partitions(&self, poll: Poll) -> bool {
        self.has_other_protocol && self.has_members(poll) == Some(true)
    }

    pub fn members_since(&self) -> Option<Timestamp> {
        self.with_members.map(|(since, _)| since)
    }

    pub fn observe_empty(&mut self, context: &Context) {
        self.state = Some(Reading { value: GroupState::Empty, poll: context.poll });
        self.counted_early = false;
        self.owners = None;
        if !self.members.is_empty() {
            self.members = Arc::default();
        }
    }

    pub fn observe(&mut self, description: GroupDescription, window: Duration, context: &Context) {
        let GroupDescription { kind, state, epoch, mut members, assigns_partitions, .. } = description;
        members.sort_by(|a, b| a.id.cmp(&b.id));
        let changed = *self.members != *members;
        self.count_rebalances(kind, state, epoch, changed);
        if changed {
            self.members = members.into();
        }
        self.has_other_protocol = !assigns_partitions;
        // Mid-rebalance, a classic coordinator returns blank or outdated assignments.
        let trusted = assigns_partitions && (kind != GroupKind::Classic || state == GroupState::Stable);
        if !trusted || self.members.is_empty() {
            self.owners = None;
        } else if changed || self.owners.is_none() {
            self.owners = Some(Owners::new(&self.members));
        }
        if !self.members.is_empty() {
            let unbroken = self.with_members.filter(|(_, last)| {
                context.now.since(*last) <= window.max(context.settings.poll_interval * 2)
            });
            self.with_members = Some((unbroken.map_or(context.now, |(since, _)| since), context.now));
        }
        self.state = Some(Reading { value: state, poll: context.poll });
    }

    fn count_rebalances(&mut self, kind: GroupKind, state: GroupState, epoch: Option<i32>, changed: bool) {
        let epochs = match (self.epoch, epoch) {
            (Some(before), Some(now)) if now > before => u64::from(now.abs_diff(before)),
            _ => 0,
        };
        // Members that have all just started report no generation. Keeping the old one would count their starts
        // twice.
        let settled_classic = kind == GroupKind::Classic && state == GroupState::Stable;
        self.epoch = if settled_classic { epoch } else { epoch.or(self.epoch) };
        if self.state.is_none() {
            self.counted_early = state.is_rebalancing();
            return;
        }
        // A classic group has no epoch of its own. It shows a rebalance by being caught in one, by a change
        // of members or assignments, or by the generation that its members say they rejoined from.
        let rebalances = match kind {
            GroupKind::Classic if state.is_rebalancing() => {
                u64::from(!std::mem::replace(&mut self.counted_early, true))
            }
            GroupKind::Classic => {
                let early = std::mem::take(&mut self.counted_early);
                epochs.max((changed && state == GroupState::Stable).into()).saturating_sub(early.into())
            }
            _ => epochs,
        };
        self.rebalances_total = self.rebalances_total.saturating_add(rebalances);
    }

    pub fn clear(&mut self) {
        *self = Self { rebalances_total: self.rebalances_total, ..Self::default() };
    }

    pub fn snapshot(&self, poll: Poll) -> Option<Membership> {
        let owned =
            |member: &Member| member.assignment.iter().map(|owned| owned.partitions.len() as u32).sum();
        let counts = || self.members.iter().map(owned);
        let known = self.owners.is_some();
        let spread = counts().max().zip(counts().min()).map(|(most, fewest): (u32, u32)| most - fewest);
        Some(Membership {
            state: self.state(poll)?,
            members: self.members.clone(),
            idle_members: (known || self.members.is_empty())
                .then(|| counts().filter(|&count| count == 0).count() as u32),
            assignment_spread: spread.filter(|_| known && self.members.len() > 1),
        })
    }
}
