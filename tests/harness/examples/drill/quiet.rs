//! An hour of healthy traffic and routine restarts, which must wake nobody and leak nothing.

use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, thread};

use harness::{Consumer, Exporter, Kafka, Records, Traffic, scratch_dir, usage, wait_for};
use serde_json::json;

use crate::pager::Pager;
use crate::site::{self, Cluster, Daemon, Probe};
use crate::{MINUTE, say};

const MINUTES: u32 = 60;
/// By then every collector has run, and has opened its connections.
const WARM_AT: u32 = 3;
/// The last leaves time for a page to come of it.
const KAFKA_ROLLS_AT: [u32; 3] = [6, 21, 36];
const EXPORTER_RESTARTS_EVERY: u32 = 7;
const MEMORY_GROWTH_ALLOWED: f64 = 0.10;

const TOPICS: [&str; 2] = ["orders", "payments"];
const PARTITIONS: i32 = 6;
const SETTINGS: [(&str, &str); 3] =
    [("min.insync.replicas", "2"), ("retention.ms", "1200000"), ("segment.ms", "300000")];
const TEST_PAGES: [&str; 2] = ["test-of-pair", "test-of-single"];

/// Returns what went wrong. `probe` is for the exporter that is measured; the other always probes.
pub fn run(probe: Probe) -> Vec<String> {
    let cluster = Cluster::start("shop", 3);
    let _work = work(&cluster.kafka);
    let pager = Pager::start();
    let (steady, restarted) = (cluster.exporter(probe).start(), Daemon::start(&cluster));
    let pair =
        site::prometheus(&pager, &[&steady, &restarted.exporter()]).rules(test_page(TEST_PAGES[0])).start();
    // The steady exporter would hide the restarts, so a second Prometheus does without it.
    let single = site::prometheus(&pager, &[&restarted.exporter()]).rules(test_page(TEST_PAGES[1])).start();
    say(
        "drill",
        format!("Plimsoll is at {}, Prometheus at {} and {}", steady.url("/"), pair.url(), single.url()),
    );

    let started = Instant::now();
    let sleep_until = |minute: u32| thread::sleep((MINUTE * minute).saturating_sub(started.elapsed()));
    let mut footprints = Vec::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            for minute in KAFKA_ROLLS_AT {
                sleep_until(minute);
                roll(&cluster.kafka);
            }
        });
        scope.spawn(|| {
            for minute in (1..MINUTES / EXPORTER_RESTARTS_EVERY).map(|turn| turn * EXPORTER_RESTARTS_EVERY) {
                sleep_until(minute);
                say("operator", "restarting the second exporter");
                restarted.restart();
            }
        });
        for minute in (WARM_AT..=MINUTES).step_by(WARM_AT as usize) {
            sleep_until(minute);
            footprints.push(footprint(&steady));
        }
    });

    let (tests, cases): (Vec<_>, Vec<_>) =
        pager.cases().into_iter().partition(|case| TEST_PAGES.contains(&case.cluster.as_str()));
    let pages = cases.iter().filter(|case| case.is_page);
    let mut faults: Vec<_> = pages.map(|page| format!("somebody was paged: {}", page.text)).collect();
    say("drill", format!("{} pages and {} tickets", faults.len(), cases.len() - faults.len()));
    if tests.len() != TEST_PAGES.len() {
        faults.push("a test page did not arrive, so the silence proves nothing".into());
    }
    let healthy = "count(plimsoll_group_status{status='ok'}) == count(plimsoll_group_info)";
    if [&pair, &single].iter().any(|prometheus| prometheus.query(healthy).is_empty()) {
        faults.push("not every group is ok at the end".into());
    }
    let ((first_mib, first_sockets), (last_mib, last_sockets)) =
        (footprints[0], footprints[footprints.len() - 1]);
    if last_mib > first_mib * (1.0 + MEMORY_GROWTH_ALLOWED) {
        faults.push(format!("memory went from {first_mib:.1} to {last_mib:.1} MiB"));
    }
    if last_sockets > first_sockets {
        faults.push(format!("sockets went from {first_sockets} to {last_sockets}"));
    }
    faults
}

/// Producers, and a group of each kind that commits as often as its kind does.
fn work(kafka: &Kafka) -> ([Traffic; 2], [Consumer; 4]) {
    let traffic = TOPICS.map(|topic| {
        kafka.create_topic_with(topic, PARTITIONS, 3, &SETTINGS);
        kafka.traffic(10, Records::to(topic).partitions(0..PARTITIONS).clicks())
    });
    let member = |group, topic, commit_seconds| {
        kafka
            .consumer(group, &[topic])
            .setting("fetch.wait.max.ms", "500")
            .commit_every(Duration::from_secs(commit_seconds))
    };
    let classic = || member("checkout", "orders", 5).setting("heartbeat.interval.ms", "3000").start();
    let consumers = [
        classic(),
        classic(),
        member("fraud-check", "payments", 5).new_protocol().start(),
        member("reporting", "payments", 60).assign(0..PARTITIONS).start(),
    ];
    (traffic, consumers)
}

/// A rule that always pages, to show that this Prometheus can reach the pager.
fn test_page(name: &str) -> PathBuf {
    let labels = json!({ "severity": "critical", "kafka_cluster": name });
    let rule = json!({ "alert": "TestPage", "expr": "vector(1)", "labels": labels });
    let path = scratch_dir("rules").join("test.yml");
    fs::write(&path, json!({ "groups": [{ "name": "test", "rules": [rule] }] }).to_string()).unwrap();
    path
}

/// Restarts each broker in turn, the controller last.
fn roll(kafka: &Kafka) {
    for broker in [3, 2, 1] {
        say("operator", format!("restarting broker {broker}"));
        kafka.restart_broker(broker);
        wait_for("every replica to be in sync", || {
            let topics = [TOPICS[0], TOPICS[1], "__consumer_offsets"];
            let metadata = kafka.client().metadata(&topics).map_err(|error| error.to_string())?;
            match metadata.topics.iter().find(|topic| {
                topic.error_code != 0
                    || topic.partitions.iter().any(|partition| partition.isr_nodes.len() < 3)
            }) {
                Some(topic) => Err(format!("{topic:?}")),
                None => Ok(()),
            }
        });
    }
    say("operator", "every replica is in sync");
}

/// Memory in MiB, and sockets.
fn footprint(exporter: &Exporter) -> (f64, usize) {
    let (mib, sockets) = (usage::anonymous_mib(exporter.id()), exporter.open_sockets());
    say("exporter", format!("{mib:.1} MiB and {sockets} sockets"));
    (mib, sockets)
}
