//! A broker that keeps offsets for one minute.

use std::process::Command;
use std::time::Instant;

use harness::{Exporter, Kafka, Page, Records, output_of, scratch_dir, wait_until};

use crate::case::plimsoll;

const EXPIRE_IN: &str = "plimsoll_group_offsets_expire_in_seconds";

fn has_problem(page: &Page, group: &str, reason: &str, state: &str) -> bool {
    page.has("plimsoll_group_problem", &[("group", group), ("reason", reason), ("state", state)])
}

/// The time left at the first scrape that has it, and when that was.
fn first_estimate(exporter: &Exporter, group: &str) -> (f64, Instant) {
    let page = exporter.wait_for_series(EXPIRE_IN, &[("group", group)]);
    (page.value(EXPIRE_IN, &[("group", group)]), Instant::now())
}

#[test]
fn offsets_expire_no_sooner_than_was_said_and_the_group_does_not_look_recovered() {
    let kafka = Kafka::builder()
        .property("offsets.retention.minutes", 1)
        .property("offsets.retention.check.interval.ms", 1000)
        .start();
    let watch = || plimsoll().watching(&kafka).config("lag_objective: 2s\ntrend_window: 2s\n").start();
    let dir = scratch_dir("offsets");
    let groups = ["classic", "modern", "manual"];
    kafka.create_topic("orders", 1);
    // librdkafka does not start on assigned partitions if the group has no coordinator yet.
    kafka.commit("manual", "orders", 0, 0);
    let witness = watch();
    let _traffic = kafka.traffic(5, Records::to("orders"));
    let consumer = |group| kafka.consumer(group, &["orders"]);
    let consumers = [
        consumer("classic").start(),
        consumer("modern").new_protocol().start(),
        consumer("manual").assign([0]).start(),
    ];
    for group in groups {
        witness.wait_for_series("plimsoll_group_last_commit_timestamp_seconds", &[("group", group)]);
    }
    drop(consumers);
    // This one finds the groups empty.
    let latecomer = watch();

    let exporters = [&witness, &latecomer];
    let estimates = groups.map(|group| exporters.map(|exporter| first_estimate(exporter, group)));
    // The runbook's way to save offsets, and below to restore them.
    let reset = |args: &str| {
        let tool = format!("kafka-consumer-groups.sh --bootstrap-server {}", kafka.bootstrap());
        let line = format!("{}/{tool} --group classic --reset-offsets {args}", kafka.scripts().display());
        output_of(Command::new("sh").args(["-c", &line]).current_dir(&dir));
    };
    let last_commit = kafka.committed("classic", "orders", 0);
    reset("--all-topics --to-current --dry-run --export > offsets.csv");
    for exporter in exporters {
        exporter.wait_for("the warnings", |page| {
            groups.iter().all(|group| has_problem(page, group, "offsets_expiring", "ticket"))
        });
    }
    let mut expired = [None; 3];
    wait_until("the offsets to expire", || {
        for (at, group) in expired.iter_mut().zip(groups) {
            *at = at.or_else(|| kafka.committed(group, "orders", 0).is_none().then(Instant::now));
        }
        expired.iter().all(Option::is_some)
    });
    for ((group, estimates), expired) in groups.iter().zip(estimates).zip(expired) {
        for (said, at) in estimates {
            let took = expired.unwrap().duration_since(at).as_secs_f64();
            println!("{group}: {said:.1} s were left, and it took {took:.1} s");
            // A scrape shows the last poll, which a busy machine can delay.
            assert!(
                said > 0.0 && (said - 3.0..said + 30.0).contains(&took),
                "{group}: said {said}, took {took}"
            );
        }
    }

    for exporter in exporters {
        let page = exporter.wait_for("the groups to be shown as expired", |page| {
            groups.iter().all(|group| has_problem(page, group, "offsets_expired", "ticket"))
        });
        assert_eq!(page.sum("plimsoll_group_pages_held", &[]), 3.0, "{page}");
        let view = exporter.get("/api/v1/group?group=classic").json()["group"].take();
        assert!(view["finding"]["kind"] == "offsets_expired" && view["offsets_expired"] == true, "{view}");
    }

    reset("--from-file offsets.csv --execute");
    assert_eq!(kafka.committed("classic", "orders", 0), last_commit);
    witness.wait_for("its lag to show again", |page| {
        page.has("plimsoll_group_lag_records", &[("group", "classic")])
            && !has_problem(page, "classic", "offsets_expired", "ticket")
    });
}
