//! The incidents in which no group falls behind. Each must give one page or one ticket.

use std::process::Command;
use std::{fs, thread};

use harness::{Records, output_of, scratch_dir};

use crate::MINUTE;
use crate::application::{GOOD_RELEASE, deploy};
use crate::incidents::{CALM, Running, healthy_group};
use crate::on_call::OnCall;

/// What Plimsoll's config must say for these incidents, apart from where Connect is.
pub const RULES: &str = r"topics:
  rules:
    - { name: telemetry, max_silence: 5m }
    - { pattern: '.*\.dlq', dead_letter: true }
";

/// The producer dies, and its consumer has nothing to read.
pub fn silent_producer(on_call: &OnCall) -> Running {
    let (kafka, topic) = (&on_call.cluster.kafka, "telemetry");
    kafka.create_topic(topic, 1);
    let write = || kafka.traffic(2, Records::to(topic).clicks());
    let (traffic, consumer) = (write(), deploy(kafka, "ingest", topic, GOOD_RELEASE));
    thread::sleep(CALM);

    drop(traffic);
    let page_says = ["KafkaTopicSilent", "telemetry has had no record for", "(limit: 5 min)"];
    on_call.sleep_until_paged_within(7 * MINUTE, "the producer dies", &page_says);
    let traffic = write();
    on_call.wait_until_resolved();
    Box::new((traffic, consumer))
}

/// A consumer keeps up by giving up on its records.
pub fn dead_letters(on_call: &OnCall) -> Running {
    let (kafka, topic) = (&on_call.cluster.kafka, "orders.dlq");
    kafka.create_topic(topic, 1);
    thread::sleep(CALM);

    kafka.produce(1845, Records::to(topic));
    let ticket_says = ["KafkaDeadLetters", "1845 new dead letters"];
    on_call.sleep_until_paged_within(2 * MINUTE, "1,845 records fail", &ticket_says);
    Box::new(())
}

/// A new sink cannot open its file, so it never commits.
pub fn failed_task(on_call: &OnCall) -> Running {
    let (kafka, topic) = (&on_call.cluster.kafka, "audit");
    kafka.create_topic(topic, 1);
    let traffic = kafka.traffic(2, Records::to(topic));
    thread::sleep(CALM);

    let directory = scratch_dir("sink").join("mount");
    on_call.cluster.connect.as_ref().expect("a worker").create_file_sink(
        "archive",
        topic,
        &directory.join("out"),
    );
    let page_says = ["KafkaConnectTaskFailed", "archive has 1 failed task"];
    on_call.sleep_until_paged_within(4 * MINUTE, "a sink with a wrong path is deployed", &page_says);
    fs::create_dir(directory).unwrap();
    let page = on_call.page().expect("a page").text;
    let restart = page.lines().find_map(|line| Some(line.split_once("Run: ")?.1)).expect("a command");
    on_call.say(&format!("$ {restart}"));
    output_of(Command::new("bash").args(["-c", restart]).env("no_proxy", "*"));
    on_call.wait_until_resolved();
    Box::new(traffic)
}

/// Someone makes a backlog go away by resetting the offsets to the end.
pub fn reset_offsets(on_call: &OnCall) -> Running {
    let (kafka, group, topic) = (&on_call.cluster.kafka, "accounting", "refunds");
    let (traffic, consumer) = healthy_group(on_call, topic);

    drop(consumer);
    on_call.daemon.exporter().wait_for_value("plimsoll_group_members", &[("group", group)], 0.0);
    thread::sleep(2 * MINUTE);
    let mut reset = Command::new(on_call.cluster.scripts.join("kafka-consumer-groups.sh"));
    reset.args(["--bootstrap-server", &kafka.bootstrap(), "--group", group, "--topic", topic]);
    output_of(reset.args(["--reset-offsets", "--to-latest", "--execute"]));
    // The time that it takes a person to deploy the consumer again.
    thread::sleep(MINUTE / 2);
    let consumer = deploy(kafka, group, topic, GOOD_RELEASE);
    on_call.sleep_until_paged_within(
        5 * MINUTE,
        "its offsets were reset to the end",
        &["KafkaRecordsSkipped"],
    );
    Box::new((traffic, consumer))
}
