//! What a finding says of when a group fell behind, and of what changed.

use plimsoll::advise::finding::group_finding;
use plimsoll::advise::units::moment;
use plimsoll::model::Snapshot;

use crate::scripts::run::Event::*;
use crate::scripts::run::{Event, Run};
use crate::scripts::scenarios::Scenario;
use crate::scripts::time::{MINUTE, Seconds, timestamp};

const START: Seconds = 12 * MINUTE;

/// Four members read eight partitions, into each of which 10 records arrive in a second.
fn run_with(events: impl IntoIterator<Item = Event>) -> Run {
    let mut run = Run::new("changes", 1, 8, 10.0, MINUTE);
    run.consumer().members = 4;
    run.at(START, events);
    run
}

fn last_poll(run: &mut Run, time: Seconds) -> Snapshot {
    std::iter::from_fn(|| run.poll_by(time)).last().unwrap()
}

/// A time from 20 seconds before `START` to 40 after it is written as that word.
fn summary_after(minutes: i64, run: &mut Run) -> String {
    let snapshot = last_poll(run, START + minutes * MINUTE);
    let summary = group_finding(&snapshot.groups[0], &snapshot).unwrap().summary;
    let near = (-20..=40).map(|error| moment(timestamp(START + error), snapshot.taken_at));
    near.fold(summary, |summary, time| summary.replace(&time, "START"))
}

#[test]
fn a_rise_in_inflow_is_given_with_its_time_and_factor() {
    let summary = summary_after(10, &mut run_with([Inflow(36.0)]));
    let end = "It fell behind at about START. Since then inflow has risen 36-fold, from 80/s to 2.9k/s.";
    assert!(summary.ends_with(end), "{summary}");
}

#[test]
fn a_fall_in_consumption_is_given_with_the_members_that_left() {
    let mut run = run_with([Capacity(0.5), Change(|world| world.consumers[0].members = 2)]);
    let summary = summary_after(10, &mut run);
    let end = "It fell behind at about START, when 2 of its 4 members left. \
               Since then consumption has halved, from 80/s to 40/s.";
    assert!(summary.ends_with(end), "{summary}");
}

#[test]
fn a_member_that_left_and_came_back_is_not_mentioned() {
    let mut run = run_with([Capacity(0.2), Change(|world| world.consumers[0].members = 3)]);
    run.at(START + MINUTE, [Change(|world| world.consumers[0].members = 4)]);
    let summary = summary_after(10, &mut run);
    assert!(summary.ends_with("consumption has fallen by 80%, from 80/s to 16/s."), "{summary}");
}

#[test]
fn a_stopped_group_says_when_its_members_left() {
    let summary = summary_after(10, &mut run_with([Stop]));
    assert!(summary.contains("It fell behind at about START, when all 4 of its members left."), "{summary}");
}

#[test]
fn nothing_is_said_of_a_start_that_was_not_seen() {
    for read_budget in [0, 1 << 20] {
        let mut run = run_with([Capacity(0.5)]);
        run.exporter.settings.reads.bytes_per_second = read_budget;
        run.at(START + 3 * MINUTE, [RestartExporter(30)]);
        let summary = summary_after(20, &mut run);
        assert!(!summary.contains("UTC") && !summary.contains("Since"), "{summary}");
    }
}

#[test]
fn a_group_that_has_recovered_starts_afresh() {
    let mut run = run_with([Inflow(36.0)]);
    run.at(2 * MINUTE, [Stop]);
    run.at(4 * MINUTE, [Start]);
    assert!(summary_after(10, &mut run).contains("It fell behind at about START."));
}

#[test]
fn every_stuck_partition_is_named() {
    let mut run = run_with([Freeze(5)]);
    run.at(START + MINUTE, [0, 1, 2, 7].map(Freeze));
    let summary = summary_after(10, &mut run);
    assert!(summary.contains("stuck on partition 5 of t, "), "{summary}");
    assert!(
        summary.contains("It is also stuck on partitions 0-2, 7 of t. It fell behind at about START."),
        "{summary}"
    );
}

/// These consumers commit as seldom as once a minute, and their traffic is uneven.
#[test]
fn the_time_given_is_close_to_that_of_the_script() {
    for name in ["stopped", "hung", "frozen_partition"] {
        for seed in 0..10 {
            let mut run = Scenario::named(name).generate(seed);
            let snapshot = last_poll(&mut run, 20 * MINUTE);
            let began = snapshot.groups[0].onset.as_ref().unwrap_or_else(|| panic!("{name} {seed}")).began;
            let error = (began.as_millis() - timestamp(run.changed_at).as_millis()) / 1000;
            assert!((-90..=30).contains(&error), "{name} {seed}: off by {error} s");
        }
    }
}
