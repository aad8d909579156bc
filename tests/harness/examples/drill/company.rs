//! The groups of a company that come and go all day. None of them may page, and only one may get a ticket.

use std::process::Command;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use harness::{Consumer, ConsumerBuilder, Kafka, Process, Records, Traffic, wait_until};

use crate::site::Cluster;
use crate::{MINUTE, say};

/// Its consumer died before Plimsoll was installed, so it must get the ticket `KafkaGroupStopped`.
pub const DEAD_BEFORE_INSTALL: &str = "archiver";
const TOPIC: &str = "events";
/// By then the groups that were there from the start count as services.
const DEPLOY_AT: Duration = Duration::from_secs(11 * 60);
const JOB_PERIOD: Duration = Duration::from_secs(10 * 60);
const JOB_LENGTH: Duration = Duration::from_secs(40);

/// Call before Plimsoll starts.
pub fn prepare(kafka: &Kafka) -> Traffic {
    kafka.create_topic(TOPIC, 1);
    let traffic = kafka.traffic(2, Records::to(TOPIC));
    let _archiver = consumer(kafka, DEAD_BEFORE_INSTALL).start();
    wait_until("the first commit", || kafka.committed(DEAD_BEFORE_INSTALL, TOPIC, 0).is_some());
    traffic
}

/// Goes on until the other end of `running` is dropped.
pub fn run(cluster: &Cluster, running: Receiver<()>) {
    let kafka = &cluster.kafka;
    let _spark =
        consumer(kafka, &format!("spark-kafka-source-{}--1207843-driver-0", uuid())).never_commit().start();
    let _left_open = console_consumer(cluster, &[]);
    thread::scope(|scope| {
        scope.spawn(|| {
            let _debugging = console_consumer(cluster, &["--group", "debugging"]);
            thread::sleep(MINUTE);
            say("company", "a console consumer with a group id is closed");
        });
        let _deployed = scope.spawn(|| deploy(kafka));
        loop {
            say("company", "the job that runs every 10 minutes starts");
            let job = consumer(kafka, "report").start();
            thread::sleep(JOB_LENGTH);
            drop(job);
            if running.recv_timeout(JOB_PERIOD - JOB_LENGTH) == Err(RecvTimeoutError::Disconnected) {
                return;
            }
        }
    });
}

/// Replaces two pods that have a group each, and one version of a service. Returns the new consumers.
fn deploy(kafka: &Kafka) -> [Consumer; 3] {
    let release = |version| {
        [format!("anonymous.{}", uuid()), format!("anonymous.{}", uuid()), format!("indexer-v{version}")]
            .map(|group| consumer(kafka, &group).start())
    };
    let old = release(41);
    thread::sleep(DEPLOY_AT);
    say("company", "deploying new pods, and indexer-v42");
    let new = release(42);
    thread::sleep(MINUTE / 2);
    drop(old);
    new
}

/// With the timing of Kafka's own client.
pub fn consumer_of(kafka: &Kafka, group: &str, topic: &str) -> ConsumerBuilder {
    let builder = kafka.consumer(group, &[topic]).commit_every(Duration::from_secs(5));
    builder.setting("heartbeat.interval.ms", "3000").setting("fetch.wait.max.ms", "500")
}

fn consumer(kafka: &Kafka, group: &str) -> ConsumerBuilder {
    consumer_of(kafka, group, TOPIC)
}

fn console_consumer(cluster: &Cluster, args: &[&str]) -> Process {
    let mut command = Command::new(cluster.scripts.join("kafka-console-consumer.sh"));
    Process::spawn(
        command.args(["--bootstrap-server", &cluster.kafka.bootstrap(), "--topic", TOPIC]).args(args),
    )
}

fn uuid() -> String {
    [8, 4, 4, 4, 12].map(|length| (0..length).map(|_| fastrand::digit(16)).collect::<String>()).join("-")
}
