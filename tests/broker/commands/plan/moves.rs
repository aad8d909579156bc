//! `plan moves` on small real volumes, carried out by Kafka's own tool with the commands that it prints.

use std::fs;

use harness::proxy::{ApiKey, Fault, Proxy};
use harness::{Kafka, MIB, Records, Volume, scratch_dir, wait_for, wait_until};
use serde_json::{Value, json};

use super::{as_printed, number, offline, plan, printed_commands};

/// Saves the plan, runs its commands, and returns the file.
fn carry_out(kafka: &Kafka, line: &str) -> Value {
    let file = scratch_dir("moves").join("it's.json");
    let outcome = plan(&kafka.bootstrap(), &format!("{line} --write {}", file.display())).exits(0);
    println!("{}", outcome.stdout);
    let [execute, verify] = printed_commands(&outcome.stdout)[..] else { panic!("{outcome:?}") };
    as_printed(kafka, execute).exits(0).shows("Successfully started");
    wait_for("the throttle to be lifted", || {
        let said = as_printed(kafka, verify).stdout;
        said.contains("Clearing broker-level throttles").then_some(()).ok_or(said)
    });
    serde_json::from_str(&fs::read_to_string(file).unwrap()).unwrap()
}

#[test]
fn kafkas_tool_carries_out_a_plan_and_every_volume_ends_under_the_limit() {
    let volumes = [64, 64, 64, 96].map(|mib| Volume::new(mib * MIB));
    let [full, second, third, spare] = &volumes;
    let mut builder = Kafka::builder().brokers(3).property("log.segment.delete.delay.ms", 100);
    for ((broker, rack), volume) in [(1, "a"), (2, "b"), (3, "b"), (3, "b")].into_iter().zip(&volumes) {
        builder = builder.log_dir(broker, volume.log_dir()).broker_property(broker, "broker.rack", rack);
    }
    let kafka = builder.start();
    kafka.create_topic_assigned("ledger", &[&[1, 2]]);
    kafka.produce(1400, Records::to("ledger").size(10_000));
    kafka.create_topic_assigned("events", &[&[1][..]; 5]);
    kafka.produce(4000, Records::to("events").partitions(0..5).size(10_000));
    full.fill_to(0.85);
    second.fill_to(0.4);
    spare.fill_to(0.5);

    // Moving ledger alone would do, but both of its replicas would then be in rack b.
    let line = "moves --max-used 70 --sample 1s";
    let report = plan(&kafka.bootstrap(), &format!("{line} -o json")).exits(0).json();
    let topics = Vec::from_iter(report["moves"].as_array().unwrap().iter().map(|step| &step["topic"]));
    assert_eq!((topics, &report["moves_at_least"]), (vec![&json!("events"); 2], &json!(2)), "{report}");
    let saved = as_printed(&kafka, report["commands"][0].as_str().unwrap()).exits(0);
    saved.shows("Move 2 replicas (15 MiB) to keep every volume under 70%").shows("/moves.json --throttle");
    assert_eq!(kafka.leaders("events").unwrap(), [1; 5], "planning moves nothing");

    let unwritten = scratch_dir("moves").join("none.json");
    let refused = format!("moves --max-used 10 --sample 1s --write {}", unwritten.display());
    let refused = plan(&kafka.bootstrap(), &refused).exits(1).shows("No plan is enough").shows("no file was");
    assert!(!unwritten.exists());
    for command in printed_commands(&refused.stdout) {
        as_printed(&kafka, command).exits(0);
    }
    plan(&kafka.bootstrap(), &format!("{line} --write {}/file", unwritten.display()))
        .exits(1)
        .complains("cannot write");

    carry_out(&kafka, line);
    wait_for("the volumes to be as planned", || {
        let used = volumes.each_ref().map(Volume::used_ratio);
        let as_planned = volumes.iter().all(|volume| {
            let mut planned = report["volumes"].as_array().unwrap().iter();
            let planned =
                planned.find(|planned| planned["dir"] == volume.log_dir().to_str().unwrap()).unwrap();
            (number(&planned["peak_ratio_after"]) - volume.used_ratio()).abs() < 0.02
        });
        (as_planned && used.iter().all(|used| *used < 0.7)).then_some(()).ok_or(format!("{used:?}: {report}"))
    });
    assert_eq!(kafka.end_offsets("events"), [800; 5]);

    // The emptiest volume is now another one of the same broker.
    third.fill_to(0.75);
    spare.fill_to(0.0);
    let file = carry_out(&kafka, line);
    let moved = &file["partitions"][0];
    assert_eq!((&moved["replicas"], &moved["log_dirs"]), (&json!([3]), &json!([spare.log_dir()])));
    wait_until("the old copy to go", || third.used_ratio() < 0.7);
    plan(&kafka.bootstrap(), line).exits(0).shows("No move is needed");

    kafka.stop_broker(2);
    plan(&kafka.bootstrap(), line).exits(1).complains("the disks of broker 2 are unknown");

    // A week of these writes fits nowhere, and a minute of them outruns a throttle of one byte a second.
    full.fill_to(0.72);
    let _traffic = kafka.traffic(10, Records::to("events").partitions(0..5).size(2000).batch(1));
    let wait_to_complain = |line: &str, words: &str| {
        wait_for("a sample with writes", || {
            let outcome = plan(&kafka.bootstrap(), line);
            if outcome.stderr.contains(words) { Ok(outcome.exits(1)) } else { Err(format!("{outcome:?}")) }
        })
    };
    println!("{}", wait_to_complain(line, "moves are not enough").shows("times the volume").stdout);
    let crawling = format!("{line} --horizon 1m --throttle 1 --write {}", unwritten.display());
    let slow = wait_to_complain(&crawling, "it needs --throttle 1MiB")
        .shows("never ends, and the first volume is full in");
    println!("{}{}", slow.stdout, slow.stderr);
    as_printed(&kafka, printed_commands(&slow.stdout)[0]).exits(0);
    plan(&kafka.bootstrap(), line).exits(1).complains("is under way; plan again");
}

#[test]
fn bad_input_and_a_cluster_that_cannot_be_read_are_named() {
    for (line, status, why) in [
        ("moves --max-used 0.8", 2, "from 1 to 100"),
        ("moves --horizon 31d", 2, "at most 30d"),
        ("moves --throttle 0", 2, "above zero"),
        ("moves", 1, "cannot read the cluster"),
    ] {
        offline(line).exits(status).complains(why);
    }
    let proxy = Proxy::before(crate::kafka());
    proxy.offer(ApiKey::DescribeLogDirs, 1..=3);
    plan(&proxy.bootstrap(), "moves --sample 1s")
        .exits(1)
        .complains("no volume can be measured")
        .complains("no_capacity");
    proxy.fault(ApiKey::DescribeLogDirs, Fault::CutShort);
    plan(&proxy.bootstrap(), "moves --sample 1s").exits(1).complains("no volume can be measured");
}
