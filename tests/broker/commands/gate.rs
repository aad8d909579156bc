//! `plimsoll lag` as a deploy gate, asking Kafka and asking a daemon.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use harness::proxy::{ApiKey, Fault, Proxy};
use harness::simulated::{Shape, SimulatedCluster};
use harness::{Records, wait_until};

use crate::from_daemon::{ask, daemon};
use crate::lag::ten_minutes_behind;
use crate::{BINARY, isolated, kafka, nowhere, plimsoll};

/// A test that had to wait for this would be ended by its runner.
const LONG_WAIT: &str = "--wait=1h";

#[test]
fn both_sources_give_the_same_verdicts() {
    let kafka = kafka();
    ten_minutes_behind("limits");
    kafka.commit("limits-crashed", "limits", 0, 10);
    kafka.create_topic("limits-wide", 2);
    kafka.produce(10, Records::to("limits-wide").partitions(0..2));
    kafka.commit("limits-half", "limits-wide", 0, 5);
    let exporter = daemon(&kafka.bootstrap(), &["--group.include=limits.*"]);

    for (args, status, words) in [
        (&["limits", "--max-lag=6", "--max-age=1h"][..], 0, ""),
        (&["limits", "--max-lag=5"], 1, "--max-lag 5 is not met: limits is 6 records behind"),
        (&["limits", "--max-age=5m", "--wait=1s"], 1, "error: --max-age 5m is not met: limits is 1"),
        (&["limits-crashed", "--max-age=30s"], 0, ""),
        (&["limits-crashed", "--max-age=30s", "--min-members=1"], 1, "limits-crashed has 0 members"),
        (&["limits-half", "--max-lag=100"], 1, "has no commit on 1 partition of limits-wide"),
        (&["--group.include=limits.*", "--max-lag=0"], 1, "(and 1 more group)"),
        (&["limtis", "--max-lag=0", LONG_WAIT], 1, "no group named limtis; did you mean limits?"),
        (&["limits", "--wait=1m"], 2, "--max-age"),
        (&["--min-members=1"], 2, "<GROUP>"),
    ] {
        let args = [&["lag"], args].concat();
        plimsoll(&kafka.bootstrap(), &args).exits(status).complains(words);
        ask(&exporter.url(""), &args).exits(status).complains(words);
    }
    for outcome in [plimsoll(&kafka.bootstrap(), &["lag", "limits-half"]), ask(&exporter.url(""), &["lag"])] {
        outcome
            .exits(0)
            .shows("limits-half empty 0 >=0 >=0 s")
            .shows(">= leaves out partitions that have no commit");
    }
}

#[test]
fn waiting_outlasts_an_outage_and_ends_once_the_release_runs_and_has_caught_up() {
    ten_minutes_behind("release");
    let proxy = Proxy::before(kafka());
    let exporter = daemon(&proxy.bootstrap(), &["--group.include=release"]);
    proxy.fault(ApiKey::Metadata, Fault::CutShort);

    let gates =
        [(proxy.bootstrap(), String::new()), (nowhere(), exporter.url(""))].map(|(bootstrap, url)| {
            let mut gate = isolated(BINARY, &bootstrap)
                .env("PLIMSOLL_EXPORTER_URL", url)
                .args(["lag", "release", "--wait=5m", "--min-members=1", "--max-lag=0", "--max-age=30s"])
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap();
            let mut first = String::new();
            BufReader::new(gate.stderr.as_mut().unwrap()).read_line(&mut first).unwrap();
            assert!(first.starts_with("waiting: "), "{first}");
            gate
        });
    proxy.heal();
    let _consumer = kafka().consumer("release", &["release"]).start();
    for gate in gates {
        let output = gate.wait_with_output().unwrap();
        let table = Vec::from_iter(str::from_utf8(&output.stdout).unwrap().split_whitespace()).join(" ");
        assert!(output.status.success() && table.contains("release stable 1 0"), "{output:?}");
    }
}

#[test]
fn a_daemon_is_judged_by_a_poll_that_ends_after_the_command_starts() {
    ten_minutes_behind("fresh");
    kafka().commit("fresh", "fresh", 0, 10);
    let exporter = daemon(&kafka().bootstrap(), &["--group.include=fresh", "--poll-interval=5s"]);
    exporter.wait_for_value("plimsoll_group_lag_records", &[("group", "fresh")], 0.0);
    kafka().produce(3, Records::to("fresh"));
    ask(&exporter.url(""), &["lag", "fresh", "--max-lag=0"]).exits(1).complains("records behind");
}

#[test]
fn what_a_daemon_still_shows_from_an_earlier_poll_passes_no_limit() {
    let cluster =
        SimulatedCluster::start(Shape { brokers: 1, replicas: 1, moving: true, ..Shape::default() });
    let proxy = Proxy::to(cluster.addresses());
    let exporter = daemon(&proxy.bootstrap(), &["--poll-interval=2s"]);
    let (url, group) = (&exporter.url(""), &Shape::group_name(1));
    for (api, args) in [
        (ApiKey::DescribeGroups, &["lag", group, "--min-members=1"][..]),
        (ApiKey::DescribeLogDirs, &["disk", "--max-used=100"]),
    ] {
        wait_until("the limit to be met", || ask(url, args).status == Some(0));
        proxy.fault(api, Fault::CutShort);
        ask(url, args).exits(1).complains(&format!("{api:?}"));
        proxy.heal();
    }
}
