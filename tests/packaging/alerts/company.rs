//! Groups that come and go as a company's do, from the model through the shipped rules.

use plimsoll::model::{GroupRule, Labels, OffByOne, PageSetting, Pattern, Selector};

use super::promtool::{ALL_RULES, Trial};
use crate::scripts::lifecycles::{dead_before_install, handover, job, with, with_group};
use crate::scripts::run::Event::*;
use crate::scripts::run::Run;
use crate::scripts::time::{DAY, MINUTE, Seconds};
use crate::scripts::world::World;

const POD: &str = "anonymous.5e9c1f0a-7b1d-4c58-9a43-0d6f3e2b8c71";
const NEXT_POD: &str = "anonymous.0d6f3e2b-8c71-4c58-9a43-5e9c1f0a7b1d";

fn with_page(mut run: Run, page: PageSetting) -> Run {
    let selector = Selector::Pattern(Pattern::new(".*").unwrap());
    let rule =
        GroupRule { selector, objective: None, trend_window: None, page: Some(page), labels: Labels::new() };
    run.exporter.settings.group_rules = vec![rule];
    run
}

/// The newest group is run by a console consumer from now on.
fn console(world: &mut World) {
    world.consumers.last_mut().unwrap().client_id = "console-consumer";
}

#[test]
fn groups_that_are_meant_to_stop_open_no_alert_even_across_a_restart() {
    let mut trial = Trial::new(ALL_RULES, MINUTE, 70 * MINUTE);
    for restart in [None, Some(38 * MINUTE)] {
        let mut spark = with_group("spark", "spark-kafka-source-5e9c1f0a-driver-0");
        spark.consumer().commit_period = None;
        let mut left_open = with(with_group("open-console", "peek"), -MINUTE, [Change(console)]);
        left_open.consumer().commit_period = None;
        let mut debugging = with_group("console", "g");
        debugging.at(2 * MINUTE, [Join("debugging"), Change(console)]);
        debugging.at(3 * MINUTE, [Change(|world| world.consumers[1].stop())]);
        for mut run in [
            handover("pods", (POD, 21 * MINUTE), (NEXT_POD, 20 * MINUTE)),
            handover("version", ("indexer-v41", 21 * MINUTE), ("indexer-v42", 20 * MINUTE)),
            handover("version-after-a-gap", ("indexer-v41", 20 * MINUTE), ("indexer-v42", 24 * MINUTE)),
            debugging,
            job("job", 10 * MINUTE, DAY),
            dead_before_install("old-pod", POD),
            with(with_page(with_group("muted", "g"), PageSetting::Never), 12 * MINUTE, [Stop]),
            spark,
            left_open,
        ] {
            if let Some(time) = restart {
                run.name += "-restarted";
                run.at(time, [RestartExporter(45)]);
            }
            trial.watch(&mut run).never_alerts();
        }
    }
    trial.judge();
}

#[test]
fn a_stopped_group_that_may_not_page_gets_a_ticket() {
    let mut trial = Trial::new(ALL_RULES, MINUTE, 70 * MINUTE);
    for mut run in [
        dead_before_install("dead-before-install", "archiver"),
        with(with_group("ran-briefly", "g"), 4 * MINUTE, [Stop]),
        with(with_group("last-pod", POD), 20 * MINUTE, [Stop]),
        handover("numbered", ("orders-1", 21 * MINUTE), ("orders-2", 20 * MINUTE)),
        with(with_page(with_group("ticket", "g"), PageSetting::Ticket), 12 * MINUTE, [Stop]),
    ] {
        run.at(45 * MINUTE, [RestartExporter(45)]);
        trial.watch(&mut run).never_pages().warns_in_the_end("KafkaGroupStopped");
    }
    let mut slow =
        with(with_page(with_group("slow-ticket", "g"), PageSetting::Ticket), MINUTE, [Capacity(0.5)]);
    trial.watch(&mut slow).never_pages().warns_in_the_end("KafkaGroupLate");
    trial.judge();
}

#[test]
fn groups_that_are_needed_page_and_a_restart_demotes_none() {
    let mut trial = Trial::new(ALL_RULES, MINUTE, 80 * MINUTE);
    let dies_at_20 = |case| with(with_group(case, "g"), 20 * MINUTE, [Stop]);
    let mut bad_release = handover("bad-release", ("indexer-v41", 20 * MINUTE), ("indexer-v42", 19 * MINUTE));
    bad_release.at(21 * MINUTE, [Change(|world| world.consumers[1].stop())]);
    let mut side_by_side = with(with_group("side-by-side", "api-v1"), 20 * MINUTE, [Stop]);
    side_by_side.at(-MINUTE, [Join("api-v2")]);
    let mut never_commits = handover("no-commit", ("indexer-v41", 20 * MINUTE), ("indexer-v42", 19 * MINUTE));
    never_commits.at(19 * MINUTE, [Change(|world| world.consumers[1].commit_period = None)]);
    for (mut run, from) in [
        (dies_at_20("service"), 27),
        (with(dies_at_20("dies-before-restart"), 22 * MINUTE, [RestartExporter(45)]), 27),
        (with(dies_at_20("dies-while-down"), 15 * MINUTE, [RestartExporter(30 * MINUTE)]), 48),
        (with(dies_at_20("dies-after-restart"), 17 * MINUTE, [RestartExporter(45)]), 27),
        (with(dies_at_20("peeked-at"), 30 * MINUTE, [Capacity(0.0), Change(console), Start]), 27),
        (with(with_group("pod-hangs", POD), 20 * MINUTE, [Capacity(0.0)]), 28),
        (with_page(dead_before_install("always", POD), PageSetting::Always), 3),
        (job("job-fails", 10 * MINUTE, 35 * MINUTE), 55),
        (
            with(
                job("job-fails-after-restart", 10 * MINUTE, 35 * MINUTE),
                40 * MINUTE,
                [RestartExporter(45)],
            ),
            55,
        ),
        (bad_release, 28),
        (side_by_side, 27),
        (never_commits, 27),
    ] {
        run.at(65 * MINUTE, [RestartExporter(45)]);
        let quiet_until = if run.name.starts_with("job") { 51 * MINUTE } else { MINUTE };
        trial.watch(&mut run).stays_quiet(0, quiet_until).fires_from("KafkaGroupLate", from * MINUTE);
    }
    trial.judge();
}

#[test]
fn half_speed_pages_before_the_objective_is_passed_and_a_dead_service_within_seven_minutes() {
    let mut trial = Trial::new(&["groups"], 15, 30 * MINUTE);
    for period in [1.0, 5.0, 30.0, 60.0] {
        for has_own_objective in [false, true] {
            let mut run = with_group(&format!("half-speed-{period}-{has_own_objective}"), "g");
            run.consumer().commit_period = Some(period);
            if has_own_objective {
                run.configure(5 * MINUTE, 5 * MINUTE);
            }
            run.at(12 * MINUTE, [Capacity(0.5)]);
            // The wait rises by half a second every second, on top of the time since the last commit.
            let passes_objective = 12 * MINUTE + 10 * MINUTE - period as Seconds;
            trial
                .watch(&mut run)
                .stays_quiet(0, 16 * MINUTE)
                .fires_from("KafkaLagGrowing", passes_objective / 15 * 15 - 45);
        }
    }
    let mut dead = with(with_group("dead", "g"), 12 * MINUTE, [Stop]);
    trial.watch(&mut dead).stays_quiet(0, 17 * MINUTE).fires_from("KafkaGroupLate", 19 * MINUTE);
    trial.judge();
}

#[test]
fn the_page_of_a_job_ends_once_it_runs_again() {
    let mut trial = Trial::new(&["groups"], MINUTE, 110 * MINUTE);
    let mut run = job("job-resumes", 10 * MINUTE, 35 * MINUTE);
    for start in (61..110).step_by(10) {
        run.at(start * MINUTE, [Start]);
        run.at((start + 1) * MINUTE, [Stop]);
    }
    trial
        .watch(&mut run)
        .fires("KafkaGroupLate", 55 * MINUTE, 61 * MINUTE)
        .stays_quiet(70 * MINUTE, 110 * MINUTE);
    trial.judge();
}

#[test]
fn a_client_that_is_off_by_one_gets_a_ticket_and_a_blocked_last_record_pages() {
    let mut trial = Trial::new(&["groups"], MINUTE, 50 * MINUTE);
    let quiet_topic = |case| {
        let mut run = with(with_group(case, "g"), 15 * MINUTE, [Inflow(0.0)]);
        run.at(30 * MINUTE, [Inflow(0.1)]);
        run.at(30 * MINUTE + 2, [Inflow(0.0)]);
        run
    };
    let off_by_one = || {
        with(quiet_topic("off-by-one"), -2 * MINUTE, [Change(|world| world.consumers[0].commit_short_by = 1)])
    };
    trial.watch(&mut off_by_one()).never_pages().warns_in_the_end("KafkaGroupLate");
    let mut blocked = with(quiet_topic("blocked"), 29 * MINUTE, [Capacity(0.0)]);
    trial.watch(&mut blocked).fires_from("KafkaGroupLate", 38 * MINUTE);
    trial.judge();

    let mut run = off_by_one();
    let group = std::iter::from_fn(|| run.poll_by(25 * MINUTE)).last().unwrap().groups.remove(0);
    assert_eq!(group.paging.off_by_one, Some(OffByOne::Likely));
    let finding = plimsoll::advise::finding::group_finding(&group, &Default::default()).unwrap();
    assert!(
        finding.summary.contains("by one record") && !finding.action.contains("failing on"),
        "{finding:?}"
    );
}
