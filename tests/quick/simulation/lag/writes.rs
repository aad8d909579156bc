//! A topic's last write, and what its rule and the audit make of it.

use std::time::Duration;

use plimsoll::advise::audit::{Audit, Rule};
use plimsoll::advise::finding::Findings;
use plimsoll::model::{
    Filter, PageSetting, Pattern, ProblemState, Selector, Snapshot, Timestamp, TopicProblemKind, TopicRule,
};

use super::world::{HOUR, MINUTE, POLL, World};

fn rule(name: &str) -> TopicRule {
    let selector = Selector::Name(name.into());
    TopicRule { selector, max_silence: None, dead_letter: None, page: None, labels: Default::default() }
}

fn world_with(rule: TopicRule) -> World {
    let mut world = World::new(2);
    world.exporter.settings.topic_rules = vec![rule];
    world
}

fn expecting_writes(within: Duration) -> World {
    world_with(TopicRule { max_silence: Some(within), ..rule("t") })
}

pub fn watch(world: &mut World, duration: Duration) -> Snapshot {
    let polls = (0..duration.as_secs() / POLL.as_secs()).map(|_| {
        world.advance(POLL);
        world.poll()
    });
    polls.last().unwrap()
}

fn last_write(snapshot: &Snapshot) -> Option<Timestamp> {
    snapshot.topic("t").unwrap().last_write
}

fn state(snapshot: &Snapshot) -> Option<ProblemState> {
    snapshot.topic_problems.first().map(|problem| problem.state)
}

#[test]
fn the_first_poll_finds_the_newest_record_of_any_partition_with_either_acl_and_asks_only_once() {
    for (finds_largest, may_read) in [(true, false), (false, true)] {
        let mut world = World::new(3);
        (world.exporter.access.finds_largest, world.exporter.access.may_read) = (finds_largest, may_read);
        world.write(0, 5, 3 * HOUR);
        world.write(1, 5, 4 * HOUR);
        world.write(1, 5, 2 * HOUR);
        let written = world.now() - 2 * HOUR;
        assert_eq!(last_write(&world.poll()), Some(written));
        assert_eq!(last_write(&watch(&mut world, 10 * MINUTE)), Some(written));
        assert_eq!(world.exporter.requests.last_write_searches, 2);
    }
}

#[test]
fn the_last_write_is_unknown_while_a_partition_cannot_be_looked_at_or_its_clock_is_ahead() {
    let mut blind = World::new(1);
    (blind.exporter.access.finds_largest, blind.exporter.access.may_read) = (false, false);
    blind.write(0, 1, HOUR);
    assert_eq!(last_write(&watch(&mut blind, 10 * MINUTE)), None);

    let mut ahead = World::new(2);
    ahead.write(0, 1, HOUR);
    let future = ahead.now() + 48 * HOUR;
    ahead.log(1).write(1, future);
    assert_eq!(last_write(&watch(&mut ahead, 10 * MINUTE)), None);
    assert!(ahead.exporter.requests.last_write_searches <= 4);
}

#[test]
fn one_record_from_the_future_does_not_hide_the_later_ones() {
    let mut world = World::new(1);
    let future = world.now() + 48 * HOUR;
    world.log(0).write(1, future);
    world.write(0, 1, HOUR);
    assert_eq!(last_write(&world.poll()), Some(world.now() - HOUR));
}

#[test]
fn a_producer_with_any_clock_pages_only_once_it_is_silent_for_its_limit() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let error = random.i64(-86_400_000..86_400_000);
        let mut world = expecting_writes(10 * MINUTE);
        let write = |world: &mut World, partition| {
            let stamp = Timestamp::from_millis(world.now().as_millis() + error);
            world.log(partition).write(1, stamp);
        };
        write(&mut world, 0);
        for _ in 0..8 {
            if random.bool() {
                world.exporter.restart();
            }
            let before = watch(&mut world, POLL * random.u32(1..16));
            assert_ne!(state(&before), Some(ProblemState::Page), "seed {seed}");
            write(&mut world, random.usize(0..2));
            let after = watch(&mut world, POLL);
            assert_eq!((last_write(&after), state(&after)), (Some(world.now()), None), "seed {seed}");
        }
        assert_eq!(state(&watch(&mut world, 10 * MINUTE)), None, "seed {seed}");
        assert_eq!(state(&watch(&mut world, POLL)), Some(ProblemState::Page), "seed {seed}");

        // No timestamp may end the page after a restart.
        world.exporter.restart();
        assert!((0..45).all(|_| state(&watch(&mut world, POLL)).is_some()), "seed {seed}");
        assert_eq!(state(&world.poll()), Some(ProblemState::Page), "seed {seed}");
    }
}

#[test]
fn a_topic_that_was_silent_before_the_start_pages_after_a_trend_window() {
    let mut world = expecting_writes(24 * HOUR);
    world.write(0, 1, 30 * HOUR);
    assert_eq!(state(&watch(&mut world, 5 * MINUTE)), Some(ProblemState::Hold));
    let snapshot = watch(&mut world, POLL);
    let finding = &Findings::of(&snapshot, 5).worst[0];
    assert_eq!(finding.summary, "t is silent, and its newest record is stamped 30 h ago (limit: 24 h).");
}

#[test]
fn log_ends_that_cannot_be_read_are_no_silence() {
    let mut world = expecting_writes(10 * MINUTE);
    world.poll();
    world.write(0, 1, Duration::ZERO);
    watch(&mut world, POLL);
    world.cluster.failing_offsets = Some(plimsoll::model::OffsetKind::End);
    assert_eq!(state(&watch(&mut world, HOUR)), Some(ProblemState::Hold));
}

#[test]
fn page_decides_what_silence_and_dead_letters_call_for() {
    use ProblemState::{Page, Ticket};
    let cases = [
        (None, vec![Page, Ticket]),
        (Some(PageSetting::Always), vec![Page, Page]),
        (Some(PageSetting::Ticket), vec![Ticket, Ticket]),
        (Some(PageSetting::Never), vec![]),
    ];
    for (page, states) in cases {
        let mut world =
            world_with(TopicRule { max_silence: Some(MINUTE), dead_letter: Some(true), page, ..rule("t") });
        world.poll();
        world.write(0, 1, Duration::ZERO);
        let problems = watch(&mut world, 2 * MINUTE).topic_problems;
        assert_eq!(Vec::from_iter(problems.iter().map(|problem| problem.state)), states);
    }
}

#[test]
fn only_new_dead_letters_count_also_on_a_topic_that_the_first_of_them_creates() {
    let selector = Selector::Pattern(Pattern::new(".*").unwrap());
    let mut world = world_with(TopicRule { selector, dead_letter: Some(true), ..rule("t") });
    let mut kinds_after = |change: &dyn Fn(&mut World), duration| {
        change(&mut world);
        Vec::from_iter(watch(&mut world, duration).topic_problems.iter().map(|problem| problem.kind))
    };
    let letters = |records| [TopicProblemKind::DeadLetters { records }];
    assert_eq!(kinds_after(&|world| world.write(0, 500, MINUTE), MINUTE), []);
    // Connect gives a dead letter the timestamp of the record that failed.
    assert_eq!(kinds_after(&|world| world.write(1, 1845, 9 * HOUR), 14 * MINUTE), letters(1845));
    assert_eq!(kinds_after(&|_| {}, 2 * MINUTE), []);
    let create = |world: &mut World| {
        world.create_topic("new", 1);
        let now = world.now();
        world.topic("new").log(0).write(3, now);
    };
    assert_eq!(kinds_after(&create, MINUTE), letters(3));
}

#[test]
fn a_misspelt_topic_is_reported_missing() {
    let mut world = world_with(TopicRule { max_silence: Some(MINUTE), ..rule("typo") });
    assert_eq!(Findings::of(&world.poll(), 5).worst[0].kind, "topic_missing");
}

fn violations(snapshot: &Snapshot, rule: Rule) -> Vec<String> {
    let found = Audit::of(snapshot).violations(rule).into_iter();
    found.map(|violation| format!("{}: {}", violation.subject.label(), violation.evidence())).collect()
}

#[test]
fn the_audit_lists_unread_topics_largest_first_unless_a_group_may_be_unseen() {
    let mut world = World::new(1);
    world.exporter.access.reads_log_dirs = true;
    world.commit(0, 0);
    let exempt = ["_schemas", "orders.DLT", "dead-letter", "app-store-changelog", "connect-offsets"];
    for (name, bytes) in [("a", 1 << 10), ("b", 1 << 20)].into_iter().chain(exempt.map(|name| (name, 100))) {
        world.create_topic(name, 1);
        let stamp = world.now() - 3 * HOUR;
        world.topic(name).log(0).write_sized(1, stamp, bytes);
    }
    let expected = ["b: 1 MiB on disk; last written 3 h ago", "a: 1 KiB on disk; last written 3 h ago"];
    assert_eq!(violations(&world.poll(), Rule::Unread), expected);

    world.cluster.coordinator.answers = false;
    assert_eq!(violations(&watch(&mut world, POLL), Rule::Unread), [""; 0]);
    world.cluster.coordinator.answers = true;
    world.exporter.settings.groups = Filter { include: vec![], exclude: vec![Pattern::new("g").unwrap()] };
    world.exporter.restart();
    assert_eq!(violations(&world.poll(), Rule::Unread), [""; 0]);
}

#[test]
fn the_audit_lists_a_group_without_members_whose_topics_are_long_silent() {
    let mut world = World::new(1);
    world.write(0, 1, 240 * HOUR);
    world.commit(0, 1);
    let idle = ["g on t: no members, and no record on its topics for 10 d"];
    assert_eq!(violations(&world.poll(), Rule::IdleGroup), idle);
    world.join("a", "t", &[0]);
    assert_eq!(violations(&watch(&mut world, POLL), Rule::IdleGroup), [""; 0]);
}
