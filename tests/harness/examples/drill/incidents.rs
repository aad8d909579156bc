//! The incidents. Each must give one page that names its cause, and yield to its runbook.

use std::any::Any;
use std::thread;
use std::time::{Duration, Instant};

use harness::{Process, Records, Traffic, wait_until};

use crate::MINUTE;
use crate::application::{BAD_RELEASE, GOOD_RELEASE, deploy};
use crate::company::consumer_of;
use crate::on_call::{Expected, OnCall};
use crate::silent;

pub const NAMES: [&str; 11] = [
    "peak",
    "poison",
    "crash-loop",
    "transaction",
    "dead",
    "slow",
    "broker",
    "silent",
    "dead-letters",
    "connect",
    "reset",
];

/// Healthy time before each incident. A group counts as a service after ten minutes.
pub const CALM: Duration = Duration::from_secs(11 * 60);
const PARTITIONS: i32 = 3;

/// What keeps an incident's topics and groups going afterwards.
pub type Running = Box<dyn Any + Send>;
type Incident = fn(&OnCall) -> Running;

/// How the incident is played, and what it must give.
pub fn named(name: &str) -> (Incident, Expected) {
    let page = Expected { is_page: true, group: None, topic: None };
    let of_group = |group| Expected { group: Some(group), ..page };
    match name {
        "peak" => (peak, page),
        "poison" => (poison, of_group("warehouse")),
        "crash-loop" => (crash_loop, of_group("mailer")),
        "transaction" => (transaction, of_group("billing")),
        "dead" => (dead_service, of_group("notifier")),
        "slow" => (half_speed, of_group("scoring")),
        "silent" => (silent::silent_producer, Expected { topic: Some("telemetry"), ..page }),
        "dead-letters" => {
            (silent::dead_letters, Expected { is_page: false, topic: Some("orders.dlq"), ..page })
        }
        "connect" => (silent::failed_task, of_group("connect-archive")),
        "reset" => (silent::reset_offsets, Expected { is_page: false, ..of_group("accounting") }),
        _ => (lost_broker, page),
    }
}

/// Producers write faster than retention deletes, and nothing is compressed.
fn peak(on_call: &OnCall) -> Running {
    let kafka = &on_call.cluster.kafka;
    on_call.cluster.volumes[0].fill_to(0.25);
    let settings = [("retention.ms", "3600000"), ("segment.bytes", "4194304")];
    kafka.create_topic_with("clickstream", PARTITIONS, 1, &settings);
    let traffic = kafka.traffic(30, clicks("clickstream"));
    thread::sleep(CALM);

    traffic.set_rate(300);
    on_call.sleep_until_paged("traffic rises tenfold", &["KafkaDiskFillingUp", "growing topic: clickstream"]);
    let topic = [("TOPIC", "clickstream"), ("DURATION", "20m")];
    on_call.run("plimsoll disk", &[], &["clickstream"]);
    on_call.run("plimsoll plan disk --topic TOPIC --retention DURATION", &topic, &["No group would lose"]);
    on_call.run("plimsoll compression TOPIC", &topic, &["zstd"]);
    let compress = "kafka-configs.sh --alter --entity-type topics --entity-name TOPIC --add-config compression.type=zstd";
    on_call.run(compress, &topic, &["Completed"]);
    on_call.wait_until_resolved();
    Box::new(traffic)
}

/// One record that the consumer cannot parse holds up one partition of three.
fn poison(on_call: &OnCall) -> Running {
    const POISON: &str = "<shipment/>";
    let (kafka, group, topic) = (&on_call.cluster.kafka, "warehouse", "shipments");
    let (traffic, consumer) = healthy_group(on_call, topic);

    kafka.produce(1, Records::to(topic).partition(2).values(|_| POISON.into()));
    let page_says = ["KafkaGroupLate", "poison record", "shipments/2", "warehouse-1"];
    on_call.sleep_until_paged("a record that is not JSON arrives", &page_says);
    let offset = kafka.committed(group, topic, 2).expect("a commit").to_string();
    let blanks = [("GROUP", group), ("TOPIC", topic), ("PARTITION", "2"), ("OFFSET", offset.as_str())];
    on_call.run("plimsoll lag GROUP", &blanks, &["2 of shipments alone", "warehouse-1", &offset]);
    on_call.say(&format!("the owner's log says: {}", consumer.log_tail()));
    let save =
        "kafka-console-consumer.sh --topic TOPIC --partition PARTITION --offset OFFSET --max-messages 1";
    on_call.run(save, &blanks, &[POISON]);
    on_call.say("stopping the consumer");
    drop(consumer);
    on_call.daemon.exporter().wait_for_value("plimsoll_group_members", &[("group", group)], 0.0);
    let skip = "kafka-consumer-groups.sh --group GROUP --topic TOPIC:PARTITION --reset-offsets --shift-by 1 --execute";
    on_call.run(skip, &blanks, &[topic]);
    let consumer = deploy(kafka, group, topic, GOOD_RELEASE);
    on_call.wait_until_resolved();
    Box::new((traffic, consumer))
}

/// A release that dies before it commits, and is restarted with Kubernetes's growing delay.
fn crash_loop(on_call: &OnCall) -> Running {
    let (kafka, group, topic) = (&on_call.cluster.kafka, "mailer", "emails");
    let (traffic, consumer) = healthy_group(on_call, topic);

    drop(consumer);
    thread::scope(|scope| {
        let diagnosis = scope.spawn(|| {
            on_call.sleep_until_paged("a release that crashes is deployed", &["KafkaGroupLate", "crash"]);
            on_call.run("plimsoll lag GROUP", &[("GROUP", group)], &["past its objective"]);
            on_call.say("rolling the release back");
        });
        let mut delay = Duration::from_secs(10);
        while !diagnosis.is_finished() {
            let mut consumer = deploy(kafka, group, topic, BAD_RELEASE);
            wait_until("the consumer to crash", || consumer.exit_status().is_some());
            on_call.say(&format!("the consumer crashed: {}", consumer.log_tail()));
            let crashed = Instant::now();
            while crashed.elapsed() < delay && !diagnosis.is_finished() {
                thread::sleep(Duration::from_secs(1));
            }
            delay = (delay * 2).min(5 * MINUTE);
        }
    });
    let consumer = deploy(kafka, group, topic, GOOD_RELEASE);
    on_call.wait_until_resolved();
    Box::new((traffic, consumer))
}

/// A producer hangs in a transaction that may last for 15 minutes, and readers of committed records wait.
fn transaction(on_call: &OnCall) -> Running {
    let (kafka, group, topic) = (&on_call.cluster.kafka, "billing", "invoices");
    let (traffic, consumer) = healthy_group(on_call, topic);

    let _hung = kafka.begin_transaction(5, clicks(topic).partition(1));
    let page_says = ["KafkaGroupLate", "open transaction", "invoices/1"];
    on_call.sleep_until_paged("a producer hangs in a transaction", &page_says);
    let blanks = [("GROUP", group), ("TOPIC", topic), ("PARTITION", "1")];
    on_call.run("plimsoll lag GROUP", &blanks, &["open transaction"]);
    let describe = "kafka-transactions.sh describe-producers --topic TOPIC --partition PARTITION";
    let producers = on_call.run(describe, &blanks, &["CurrentTransactionStartOffset"]);
    let open = rows(&producers).find(|row| row.last() != Some(&"None")).expect("an open transaction");
    let transactions = on_call.run("kafka-transactions.sh list", &[], &["Ongoing"]);
    let culprit = rows(&transactions).find(|row| row[2] == open[0]).expect("its transactional id");
    on_call.run(
        "kafka-transactions.sh forceTerminateTransaction --transactionalId ID",
        &[("ID", culprit[0])],
        &[],
    );
    on_call.wait_until_resolved();
    Box::new((traffic, consumer))
}

/// A service is scaled to zero by mistake.
fn dead_service(on_call: &OnCall) -> Running {
    let (traffic, consumer) = healthy_group(on_call, "notifications");
    stop_and_start_again(on_call, "notifications", consumer, traffic)
}

/// The consumer is killed, so its group is empty only once its session has timed out.
pub fn stop_and_start_again(on_call: &OnCall, topic: &str, consumer: Process, traffic: Traffic) -> Running {
    let (kafka, group) = (&on_call.cluster.kafka, on_call.expected.group.expect("an incident of a group"));
    drop(consumer);
    let page_says = ["KafkaGroupLate", "min behind (limit: 5 min)", "has stopped"];
    on_call.sleep_until_paged_within(8 * MINUTE, "its consumer is killed", &page_says);
    on_call.run("plimsoll lag GROUP", &[("GROUP", group)], &["has no members"]);
    let consumer = deploy(kafka, group, topic, GOOD_RELEASE);
    on_call.wait_until_resolved();
    Box::new((traffic, consumer))
}

/// A consumer's database slows down, and it reads half as fast as records arrive.
fn half_speed(on_call: &OnCall) -> Running {
    let (kafka, group, topic) = (&on_call.cluster.kafka, "scoring", "payments");
    kafka.create_topic(topic, PARTITIONS);
    let (traffic, consumer) = (kafka.traffic(6, clicks(topic)), consumer_of(kafka, group, topic).start());
    thread::sleep(CALM);

    consumer.set_rate(3);
    let page_says = ["KafkaLagGrowing", "keeps falling behind", "is too slow"];
    on_call.sleep_until_paged_within(10 * MINUTE, "its consumer drops to half speed", &page_says);
    on_call.run("plimsoll lag GROUP", &[("GROUP", group)], &[topic]);
    on_call.say("the database is repaired");
    consumer.set_rate(60);
    on_call.wait_until_resolved();
    Box::new((traffic, consumer))
}

/// A broker crashes under a topic that needs both of its replicas, and takes a group's coordinator along.
fn lost_broker(on_call: &OnCall) -> Running {
    let (kafka, topic) = (&on_call.cluster.kafka, "transfers");
    kafka.create_topic_with(topic, PARTITIONS, 2, &[("min.insync.replicas", "2")]);
    let traffic = kafka.traffic(6, clicks(topic));
    let mut groups = (1..).map(|number| format!("ledger-{number}"));
    let group = groups.find(|group| kafka.coordinator_id(group) == 2).expect("a name");
    let consumer = deploy(kafka, &group, topic, GOOD_RELEASE);
    thread::sleep(CALM);

    kafka.kill_broker(2);
    on_call.sleep_until_paged("broker 2 is killed", &["KafkaUnderMinIsr", "Broker 2 does not answer"]);
    on_call.run("kafka-topics.sh --describe --under-min-isr-partitions", &[], &[topic]);
    on_call.run("plimsoll doctor", &[], &[]);
    on_call.run("plimsoll topics audit", &[], &["min.insync.replicas"]);
    // Long enough for its effects on the group and the probe to page, if they were going to.
    on_call.say("repairing the machine");
    thread::sleep(6 * MINUTE);
    kafka.start_broker(2);
    on_call.wait_until_resolved();
    Box::new((traffic, consumer))
}

pub fn healthy_group(on_call: &OnCall, topic: &str) -> (Traffic, Process) {
    let (kafka, group) = (&on_call.cluster.kafka, on_call.expected.group.expect("an incident of a group"));
    kafka.create_topic(topic, PARTITIONS);
    let running = (kafka.traffic(3, clicks(topic)), deploy(kafka, group, topic, GOOD_RELEASE));
    wait_until("the first commits", || (0..PARTITIONS).all(|at| kafka.committed(group, topic, at).is_some()));
    thread::sleep(CALM);
    running
}

fn clicks(topic: &str) -> Records {
    Records::to(topic).partitions(0..PARTITIONS).clicks()
}

/// The cells of a table that one of Kafka's tools printed, without its heading.
fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table
        .lines()
        .skip(1)
        .map(|line| line.split_whitespace().collect::<Vec<_>>())
        .filter(|row| !row.is_empty())
}
