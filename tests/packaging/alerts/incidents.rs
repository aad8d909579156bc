//! Every incident pages and keeps paging, and no healthy run does.

use super::promtool::{ALL_RULES, Trial};
use crate::scripts::run::{Event, Run};
use crate::scripts::scenarios::{EARLIEST_ONSET, HEALTHY, LATEST_ONSET, Scenario};
use crate::scripts::time::{DAY, HOUR, MINUTE, Seconds, duration};
use crate::scripts::world::RECORD_BYTES;

const SEEDS: u64 = 3;
/// The default objective, the alert's `for`, and the steps of a commit, a scrape and an evaluation.
const LATE: Seconds = LATEST_ONSET + 9 * MINUTE;

fn generate(name: &str, seed: u64) -> Run {
    let mut run = Scenario::named(name).generate(seed);
    run.name = format!("{name}-{seed}");
    // By the earliest onset, the group has then been watched for long enough to count as a service.
    run.start_earlier(5 * MINUTE);
    run
}

#[test]
fn no_healthy_run_pages() {
    let mut trial = Trial::new(ALL_RULES, MINUTE, 70 * MINUTE);
    for seed in 0..SEEDS {
        for scenario in HEALTHY.iter().filter(|scenario| scenario.name != "nightly_job") {
            let expect = trial.watch(&mut generate(scenario.name, seed)).never_pages();
            if scenario.name == "left_topic" {
                expect.warns_in_the_end("KafkaTopicUnowned");
            }
        }
        trial.watch(&mut generate("abandoned", seed)).never_pages().warns_in_the_end("KafkaGroupAbandoned");
        let mut run = generate("never_commits", seed);
        trial.watch(&mut run).never_pages().warns_in_the_end("KafkaGroupNotCommitting");
    }
    trial.judge();
}

#[test]
fn every_consumer_incident_pages_and_an_exporter_restart_ends_none() {
    let mut trial = Trial::new(ALL_RULES, MINUTE, 60 * MINUTE);
    let incidents: [(&str, &[(&str, Seconds)]); 10] = [
        ("too_slow", &[("KafkaLagGrowing", LATEST_ONSET + 22 * MINUTE)]),
        ("outrun", &[("KafkaLagGrowing", LATEST_ONSET + 22 * MINUTE)]),
        ("stopped", &[("KafkaGroupLate", LATE)]),
        ("one_record_unread", &[("KafkaGroupLate", LATE)]),
        ("hung", &[("KafkaGroupLate", LATE)]),
        ("frozen_partition", &[("KafkaGroupLate", LATE)]),
        ("stuck_rebalance", &[("KafkaGroupLate", LATE)]),
        ("open_transaction", &[("KafkaGroupLate", LATE)]),
        ("commit_past_end", &[("KafkaRecordsLost", LATEST_ONSET + 3 * MINUTE)]),
        // The warning comes before the first loss, and the flattened wait ends nothing.
        (
            "overtaken",
            &[
                ("KafkaGroupLate", LATE),
                ("KafkaRecordsExpiring", EARLIEST_ONSET + 14 * MINUTE),
                ("KafkaRecordsLost", LATEST_ONSET + 19 * MINUTE),
            ],
        ),
    ];
    for seed in 0..SEEDS {
        for (name, alerts) in incidents {
            let mut run = generate(name, seed);
            run.at(40 * MINUTE, [Event::RestartExporter(150)]);
            let quiet_at_first = trial.watch(&mut run).stays_quiet(0, EARLIEST_ONSET);
            alerts.iter().fold(quiet_at_first, |expect, (alert, from)| expect.fires_from(alert, *from));
        }
        trial.watch(&mut generate("behind", seed)).fires_from("KafkaGroupLate", 25 * MINUTE);

        let mut run = generate("stopped", seed);
        run.name += "-and-started";
        run.at(20 * MINUTE, [Event::Capacity(3.0), Event::Start]);
        trial
            .watch(&mut run)
            .fires("KafkaGroupLate", LATE, 25 * MINUTE)
            .stays_quiet(45 * MINUTE, 60 * MINUTE);
    }
    trial.judge();
}

#[test]
fn a_nightly_job_with_its_rule_pages_only_when_it_misses_a_night() {
    let mut trial = Trial::new(&["groups"], 30 * MINUTE, 54 * HOUR);
    for seed in 0..SEEDS {
        trial.watch(&mut generate("nightly_job", seed)).never_pages();
        let mut run = generate("nightly_job", seed);
        run.name += "-broken";
        run.at(DAY, [Event::Capacity(0.0)]);
        trial.watch(&mut run).stays_quiet(0, DAY).fires_from("KafkaGroupLate", 52 * HOUR);
    }
    trial.judge();
}

/// Four partitions at 1 MB/s each, whose retention keeps the disk about this full.
fn balanced_disk(name: &str, retention: Seconds, fullness: f64) -> Run {
    let mut run = Run::new(name, 0, 4, 1000.0, retention + 2 * HOUR);
    run.world.consumers.clear();
    run.tick = 15;
    run.topic().config.retention = Some(duration(retention));
    run.topic().load.jitter = 0.1;
    // Half a segment and half a retention check stay beyond the retention.
    let kept = retention as f64 + 540.0 + 150.0;
    run.world.cluster.brokers[0].capacity = (4000.0 * RECORD_BYTES as f64 * kept / fullness) as u64;
    run
}

#[test]
fn a_disk_that_will_fill_pages_while_there_is_time_to_act() {
    let mut trial = Trial::new(ALL_RULES, MINUTE, 100 * MINUTE);
    // Half full, and full 2 hours later.
    let mut steady = Run::new("steady-fill", 0, 4, 1000.0, 2 * HOUR);
    steady.tick = 15;
    steady.world.cluster.brokers[0].capacity = 4000 * RECORD_BYTES * 4 * HOUR as u64;
    steady.at(55 * MINUTE, [Event::RestartExporter(150)]);
    trial
        .watch(&mut steady)
        .fires_from("KafkaDiskFillingUp", 40 * MINUTE)
        .fires_from("KafkaDiskUsageHigh", 76 * MINUTE);

    // The peak starts after 20 minutes and would fill the disk about 90 minutes later.
    let mut peak = balanced_disk("fivefold-peak", 6 * HOUR, 0.5);
    peak.at(20 * MINUTE, [Event::Inflow(5.0)]);
    trial.watch(&mut peak).stays_quiet(0, 20 * MINUTE).fires_from("KafkaDiskFillingUp", 55 * MINUTE);
    assert!((0.85..1.0).contains(&peak.world.used_ratio()));
    trial.judge();
}

#[test]
fn a_week_of_retention_sawtooth_at_seventy_percent_never_pages() {
    let mut trial = Trial::new(&["disks"], 10 * MINUTE, 7 * DAY);
    let mut run = balanced_disk("sawtooth", 6 * HOUR, 0.7);
    run.coarsen(2 * MINUTE);
    trial.watch(&mut run).never_pages();
    assert!((0.65..0.75).contains(&run.world.used_ratio()));
    trial.judge();
}

#[test]
fn a_daily_half_hour_burst_on_a_disk_at_forty_percent_never_pages() {
    let mut trial = Trial::new(&["disks"], 2 * MINUTE, 27 * HOUR);
    for retention in [6, 24] {
        let mut run = balanced_disk(&format!("burst-kept-{retention}h"), retention * HOUR, 0.4);
        run.coarsen(MINUTE);
        for start in [HOUR, DAY + HOUR] {
            run.at(start, [Event::Inflow(5.0)]);
            run.at(start + 30 * MINUTE, [Event::Inflow(1.0)]);
        }
        trial.watch(&mut run).never_pages();
    }
    trial.judge();
}
