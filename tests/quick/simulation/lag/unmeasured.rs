//! A group is `ok` only if every partition that it should read was measured.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use plimsoll::advise::finding::{Severity, group_finding};
use plimsoll::model::*;

use super::world::*;

/// The group has stopped an hour behind on `t`.
fn late_world() -> World {
    let mut world = World::new(2);
    for partition in 0..2 {
        world.write(partition, 100, HOUR);
        world.commit(partition as i32, 50);
    }
    assert_eq!(world.poll_for(MINUTE * 6).status, Status::Stopped);
    world
}

fn add_idle_topic(world: &mut World) {
    world.create_topic("b", 1);
    world.group().commits.insert(("b", 0), 0);
    world.next_poll();
}

#[test]
fn a_group_with_a_hidden_topic_is_unknown_for_as_long_as_that_lasts_and_says_why() {
    for has_other_topic in [false, true] {
        let mut world = late_world();
        if has_other_topic {
            add_idle_topic(&mut world);
        }
        world.exporter.access.hidden.insert("t");
        for _ in 0..500 {
            let group = world.next_poll();
            assert_eq!((group.status, group.unknown_partitions), (Status::Unknown, 2));
        }
        let finding = group_finding(&world.next_poll(), &Snapshot::default()).unwrap();
        assert_eq!(
            (finding.severity, &*finding.summary),
            (Severity::Warning, "g reads t, which Plimsoll cannot see, so its lag there is unknown.")
        );

        world.exporter.access.hidden.clear();
        let group = world.next_poll();
        assert_eq!((group.lag_records, group.unmeasured), (Some(100), None));
        assert_eq!(group.status, Status::Stopped, "commits that show again have not moved");
    }
}

#[test]
fn commits_that_are_hidden_a_poll_before_their_topic_are_never_taken_for_deleted() {
    let mut world = late_world();
    add_idle_topic(&mut world);
    world.group().commits.retain(|(topic, _), _| *topic == "b");
    assert_eq!(world.next_poll().unknown_partitions, 2);
    world.exporter.access.hidden.insert("t");
    assert_eq!(world.poll_for(MINUTE * 5).unknown_partitions, 2);
}

#[test]
fn a_topic_that_is_deleted_or_whose_offsets_are_deleted_is_forgotten() {
    for deletes_topic in [false, true] {
        let mut world = late_world();
        add_idle_topic(&mut world);
        world.group().commits.retain(|(topic, _), _| *topic == "b");
        if deletes_topic {
            world.cluster.delete_topic("t");
        }
        let group = world.poll_for(MINUTE);
        assert_eq!((group.status, group.unknown_partitions), (Status::Ok, 0));
    }
}

#[test]
fn a_hidden_topic_that_a_member_owns_is_unknown_from_the_first_poll() {
    let mut world = late_world();
    add_idle_topic(&mut world);
    world.join("a", "t", &[0, 1]);
    world.join("b", "b", &[0]);
    world.exporter.access.hidden.insert("t");
    world.exporter.restart();
    let group = world.poll_group();
    assert_eq!((group.status, group.unknown_partitions), (Status::Unknown, 2));
    assert_eq!(group.unmeasured, Some(Unmeasured::TopicHidden { topic: "t".into() }));
}

#[test]
fn a_group_that_joined_never_committed_and_left_is_unknown() {
    let mut world = World::new(1);
    world.write(0, 100, HOUR);
    world.join("a", "t", &[0]);
    world.poll();
    world.group().members.clear();
    let group = world.poll_for(MINUTE * 6);
    assert_eq!((group.status, &group.unmeasured), (Status::Unknown, &Some(Unmeasured::NoOffsets)));
    assert!(
        group_finding(&group, &Snapshot::default())
            .unwrap()
            .summary
            .contains("has no commits that Plimsoll can see")
    );
}

#[test]
fn a_group_on_excluded_topics_alone_is_unknown_but_one_excluded_topic_of_two_is_no_gap() {
    let mut world = late_world();
    world.exporter.settings.topics.exclude = vec![Pattern::new("t").unwrap()];
    world.exporter.restart();
    let group = world.poll_group();
    assert_eq!((group.status, group.unmeasured), (Status::Unknown, Some(Unmeasured::TopicsExcluded)));
    add_idle_topic(&mut world);
    assert_eq!(world.poll_group().status, Status::Ok);
}

const TOPICS: [&str; 2] = ["t", "b"];
/// A reading that cannot be refreshed is still shown for two polls.
const STALE_POLLS: u32 = 2;

/// Why the group cannot be called `ok`, worked out from the world and not from the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    Commits,
    Members,
    NothingToMeasure,
    Hidden(&'static str),
    Offsets(&'static str, usize),
    NoCommit(&'static str, usize),
}

struct MessyWorld {
    world: World,
    rng: Rng,
    /// The partitions that the group reads and commits. The others hang, or are not noticed.
    read: BTreeSet<(&'static str, usize)>,
    /// The topics on which this exporter has been shown a commit. Nothing can tell it of others that are hidden.
    shown: BTreeSet<&'static str>,
}

impl MessyWorld {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut world = World::new(rng.usize(1..4));
        world.create_topic("b", rng.usize(1..4));
        world.exporter.access.may_read = rng.u8(..4) > 0;
        world.group();
        let mut messy = Self { world, rng, read: BTreeSet::new(), shown: BTreeSet::new() };
        messy.heal();
        messy
    }

    fn heal(&mut self) {
        let world = &mut self.world;
        world.cluster.coordinator.answers = true;
        world.cluster.coordinator.describes_groups = true;
        world.cluster.failing_offsets = None;
        world.exporter.access.hidden.clear();
        for topic in TOPICS {
            for (number, partition) in world.topic(topic).partitions.iter_mut().enumerate() {
                partition.leaderless = false;
                self.read.insert((topic, number));
            }
        }
        if !world.group().members.is_empty() {
            self.join();
        }
    }

    fn join(&mut self) {
        self.world.group().members.clear();
        for topic in TOPICS {
            let partitions = Vec::from_iter(0..self.world.topic(topic).partitions.len() as i32);
            self.world.join(topic, topic, &partitions);
        }
    }

    fn disturb(&mut self) {
        let (world, rng) = (&mut self.world, &mut self.rng);
        let topic = rng.choice(TOPICS).unwrap();
        let partition = rng.usize(..world.topic(topic).partitions.len());
        match rng.u8(..16) {
            0 => world.exporter.access.hidden.extend([topic]),
            1 => world.topic(topic).partitions[partition].leaderless = true,
            2 => world.cluster.coordinator.answers = false,
            3 => world.cluster.coordinator.describes_groups = false,
            4 => world.cluster.failing_offsets = rng.choice([OffsetKind::End, OffsetKind::Start]),
            5 => world.topic(topic).add_partition(),
            6 | 7 => {
                self.read.remove(&(topic, partition));
                match rng.choice([None, None, Some(-2), Some(i64::MIN), Some(i64::MAX)]).unwrap() {
                    Some(offset) => world.group().commits.insert((topic, partition as i32), offset),
                    None => world.group().commits.remove(&(topic, partition as i32)),
                };
            }
            8 => {
                self.read.clear();
                world.group().commits.clear();
            }
            9 => world.group().members.clear(),
            10 => self.join(),
            11 => {
                world.exporter.restart();
                self.shown.clear();
            }
            _ => self.heal(),
        }
    }

    fn poll(&mut self) -> Option<Group> {
        let world = &mut self.world;
        world.advance(POLL);
        for topic in TOPICS {
            for partition in 0..world.topic(topic).partitions.len() {
                let now = world.now();
                let is_leaderless = world.topic(topic).partitions[partition].leaderless;
                let log = world.topic(topic).log(partition);
                if self.rng.bool() && !is_leaderless {
                    log.write(3, now);
                }
                let end = log.end;
                if self.read.contains(&(topic, partition)) {
                    world.group().commits.insert((topic, partition as i32), end);
                }
            }
            let has_commits = world.group().commits.keys().any(|(name, _)| *name == topic);
            if !has_commits {
                self.shown.remove(topic);
            }
        }
        let group = world.poll().groups.pop();
        let measured = group.iter().flat_map(|group| &group.topics).filter(|read| read.lag_records.is_some());
        self.shown.extend(measured.filter_map(|read| TOPICS.into_iter().find(|topic| **topic == *read.name)));
        group
    }

    fn gaps(&self) -> BTreeSet<Gap> {
        let (world, group) = (&self.world, &self.world.cluster.groups["g"]);
        let has_members = !group.members.is_empty();
        let mut gaps = BTreeSet::new();
        gaps.extend((!world.cluster.coordinator.answers).then_some(Gap::Commits));
        gaps.extend((has_members && !world.cluster.coordinator.describes_groups).then_some(Gap::Members));
        let is_visible = |(topic, _): &(&str, i32)| !world.exporter.access.hidden.contains(topic);
        gaps.extend((!has_members && !group.commits.keys().any(is_visible)).then_some(Gap::NothingToMeasure));
        for topic in TOPICS {
            if world.exporter.access.hidden.contains(topic) {
                gaps.extend((has_members || self.shown.contains(topic)).then_some(Gap::Hidden(topic)));
            } else if has_members || group.commits.keys().any(|(name, _)| *name == topic) {
                for (partition, stored) in world.cluster.topic(topic).partitions.iter().enumerate() {
                    if stored.leaderless || world.cluster.failing_offsets == Some(OffsetKind::End) {
                        gaps.insert(Gap::Offsets(topic, partition));
                    } else if stored.log().end > 0 && !group.commits.contains_key(&(topic, partition as i32))
                    {
                        gaps.insert(Gap::NoCommit(topic, partition));
                    }
                }
            }
        }
        gaps
    }

    /// On the topics that are visible.
    fn true_lag(&self) -> u64 {
        let commits = self.world.cluster.groups["g"].commits.iter();
        let visible = commits.filter(|((topic, _), _)| !self.world.exporter.access.hidden.contains(topic));
        let lag = |(&(topic, partition), &commit): (&(&str, i32), &i64)| {
            let end = self.world.cluster.topic(topic).partitions[partition as usize].log().end;
            end.abs_diff(commit.clamp(0, end))
        };
        visible.map(lag).sum()
    }
}

#[test]
fn a_group_is_ok_only_if_every_partition_that_it_should_read_was_measured() {
    let (mut ok_polls, mut kinds_of_gap) = (0, std::collections::HashSet::new());
    for seed in 0..300 {
        let mut messy = MessyWorld::new(seed);
        let (mut lasting, mut polls_since_change) = (BTreeMap::<Gap, u32>::new(), 0);
        for poll in 0..200 {
            polls_since_change += 1;
            if messy.rng.u8(..6) == 0 {
                messy.disturb();
                polls_since_change = 0;
            }
            let group = messy.poll();
            let polls = |gap| (gap, lasting.get(&gap).map_or(1, |polls| polls + 1));
            lasting = messy.gaps().into_iter().map(polls).collect();
            kinds_of_gap.extend(lasting.keys().map(std::mem::discriminant));
            let Some(group) = group else { continue };
            if group.status == Status::Unknown {
                assert!(group_finding(&group, &Snapshot::default()).is_some(), "seed {seed}, poll {poll}");
            }
            if group.status != Status::Ok {
                continue;
            }
            ok_polls += 1;
            assert!(
                lasting.values().all(|&polls| polls <= STALE_POLLS),
                "seed {seed}, poll {poll}: {lasting:?}"
            );
            if lasting.is_empty() && polls_since_change > STALE_POLLS {
                assert_eq!(group.lag_records.unwrap_or(0), messy.true_lag(), "seed {seed}, poll {poll}");
            }
        }

        messy.heal();
        let group = (0..25).filter_map(|_| messy.poll()).last().unwrap();
        assert_eq!(
            (group.status, group.wait, group.unknown_partitions),
            (Status::Ok, Some(Duration::ZERO), 0),
            "seed {seed}: the doubt outlasts its cause: {:?}",
            group.unmeasured
        );
    }
    println!("{ok_polls} polls were ok");
    assert!(ok_polls > 10_000 && kinds_of_gap.len() == 6, "{ok_polls} polls were ok, {kinds_of_gap:?}");
}
