//! What goes wrong after the checks have passed. A proxy gives the moment at which to interfere.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use harness::proxy::{Fault, Proxy};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{ApiKey, CreateTopicsRequest, DeleteTopicsRequest, MetadataRequest};
use serde_json::Value;

use super::*;
use crate::{BINARY, isolated};

fn results(report: &Value) -> Vec<String> {
    let of_topic = |topic: &Value| {
        let steps = topic["steps"].as_array().unwrap().iter();
        Vec::from_iter(steps.map(|step| step["result"].as_str().unwrap())).join(" ")
    };
    report["topics"].as_array().unwrap().iter().map(of_topic).collect()
}

#[test]
fn a_failure_half_way_says_what_was_done_and_a_second_run_does_the_rest() {
    let proxy = Proxy::before(&TRIO);
    // The first reply about a topic is that to its validation.
    let replies = AtomicU32::new(0);
    proxy.rewrite::<CreateTopicsRequest>(move |reply| {
        if reply.topics[0].name.as_str() == "half-a" && replies.fetch_add(1, Ordering::SeqCst) == 1 {
            given("half-b", 1, &[]);
        }
    });
    let file = profile("half-a, half-b, half-c", "partitions: 2");
    let run = apply_to(&proxy.bootstrap(), &file, &["--yes", "-o", "json"])
        .exits(1)
        .complains("half-b was not changed. 1 topic done, 1 not tried");
    assert_eq!(run.json()["outcome"], "incomplete");
    assert_eq!(results(&run.json()), ["done", "failed", "not_tried"]);
    assert_eq!(["half-a", "half-b", "half-c"].map(shape), [Some((2, 1)), Some((1, 3)), None]);

    apply(&file, &["--yes"]).exits(0).shows("1 topic created, 1 topic updated, 1 topic unchanged.");
}

#[test]
fn a_request_whose_answer_is_lost_is_unknown_and_is_not_sent_again() {
    given("lost", 1, &[]);
    let proxy = Proxy::before(&TRIO);
    proxy.fault(ApiKey::DeleteTopics, Fault::CutShort);
    apply_to(
        &proxy.bootstrap(),
        &profile("lost", "partitions: 1"),
        &["--recreate", "--confirm=lost", "--yes"],
    )
    .exits(1)
    .shows("unknown: delete")
    .shows("not tried: create")
    .complains("without --recreate and --yes")
    .complains("lost had `replication_factor: 3`;");
    assert_eq!(proxy.count(ApiKey::DeleteTopics), 1);
}

#[test]
fn a_client_that_creates_the_topic_in_the_gap_is_reported() {
    given("raced", 1, &[]);
    let proxy = Proxy::before(&TRIO);
    proxy.rewrite::<DeleteTopicsRequest>(|_| TRIO.create_topic("raced", 3));
    let flags = ["--recreate", "--confirm=raced", "--yes", "--wait=1s"];
    apply_to(&proxy.bootstrap(), &profile("raced", "config: { segment.ms: 1h }"), &flags)
        .exits(1)
        .shows("done: delete failed: create")
        .shows("a client may have created it")
        .complains("raced was deleted and NOT created again")
        .complains("raced had `partitions: 1` and `replication_factor: 3`");
    apply(&profile("raced-not", "config: { segment.ms: 1h }"), &[])
        .exits(0)
        .shows("partitions the broker's default replication_factor the broker's default");
}

#[test]
fn an_interrupt_lets_the_deleted_topic_be_created_and_spares_the_next() {
    given("halt-a", 1, &[]);
    given("halt-b", 1, &[]);
    let (proxy, process) = (Proxy::before(&TRIO), Arc::new(AtomicU32::new(0)));
    let target = process.clone();
    proxy.rewrite::<DeleteTopicsRequest>(move |_| {
        wait_until("the process's id", || target.load(Ordering::SeqCst) != 0);
        let interrupt = format!("kill -INT {}", target.load(Ordering::SeqCst));
        assert!(Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    });
    let child = isolated(BINARY, &proxy.bootstrap())
        .args(["topics", "apply", &profile("halt-a, halt-b", "partitions: 2")])
        .args(["--recreate", "--confirm=halt-a,halt-b", "--yes", "-o", "json"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    process.store(child.id(), Ordering::SeqCst);
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    assert_eq!(
        results(&serde_json::from_slice(&output.stdout).unwrap()),
        ["done done", "not_tried not_tried"]
    );
}

/// Denies that the topic exists, that many times.
fn slow_to_learn(topic: &'static str, denials: u32) -> (Proxy, Arc<AtomicU32>) {
    let (proxy, left) = (Proxy::before(&TRIO), Arc::new(AtomicU32::new(denials)));
    let counter = left.clone();
    proxy.rewrite::<MetadataRequest>(move |reply| {
        for known in reply.topics.iter_mut().filter(|known| known.error_code == 0) {
            if known.name.as_ref().is_some_and(|name| name.as_str() == topic)
                && counter
                    .fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| left.checked_sub(1))
                    .is_ok()
            {
                known.error_code = ResponseError::UnknownTopicOrPartition.code();
                known.partitions.clear();
            }
        }
    });
    (proxy, left)
}

#[test]
fn it_waits_while_a_new_topic_is_unknown_but_not_for_ever() {
    let (proxy, left) = slow_to_learn("slow", 14);
    apply_to(&proxy.bootstrap(), &profile("slow", "partitions: 1"), &["--yes"]).exits(0);
    assert_eq!(left.load(Ordering::SeqCst), 0);

    let (proxy, _) = slow_to_learn("never", u32::MAX);
    apply_to(&proxy.bootstrap(), &profile("never", "partitions: 1"), &["--yes", "--wait=1s"])
        .exits(1)
        .shows("done: create not seen yet: broker 1 does not know the topic")
        .complains("every change was made");
}
