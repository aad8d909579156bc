//! The end-to-end probe, on real brokers that join, freeze, leave, refuse it and lose its records.

use std::fs;

use harness::{Exporter, ExporterBuilder, Kafka, Page, Signal, Version, text};
use kafka_protocol::messages::CreateAclsRequest;
use kafka_protocol::messages::create_acls_request::AclCreation;

const BINARY: &str = env!("CARGO_BIN_EXE_plimsoll");
const TOPIC: &str = "plimsoll-probe";

const ATTEMPTS: &str = "plimsoll_probe_attempts_total";
const FAILURES: &str = "plimsoll_probe_failures_total";
const LOST: &str = "plimsoll_probe_lost_records_total";
const PRODUCED: &str = "plimsoll_probe_produce_duration_seconds_count";
const ROUND_TRIPS: &str = "plimsoll_probe_round_trip_duration_seconds_count";

fn exporter() -> ExporterBuilder {
    Exporter::builder(BINARY)
}

/// Waits until a counter has risen by `more`.
#[track_caller]
fn rise(exporter: &Exporter, name: &str, labels: &[(&str, &str)], more: f64) -> Page {
    let goal = exporter.scrape().sum(name, labels) + more;
    exporter.wait_for(&format!("{name} {labels:?} to reach {goal}"), |page| page.sum(name, labels) >= goal)
}

#[test]
fn two_exporters_cover_a_broker_that_joins_freezes_thaws_and_leaves() {
    let (one, two) = ([("broker", "1")], [("broker", "2")]);
    let kafka = Kafka::builder().brokers(2).format();
    kafka.start_broker(1);
    let start = || exporter().bootstrap(&kafka.address(1)).args(["--probe", "--request-timeout=3s"]).start();
    let (first, second) = (start(), start());
    rise(&first, ROUND_TRIPS, &one, 2.0);

    kafka.start_broker(2);
    for exporter in [&first, &second] {
        let page = rise(exporter, ROUND_TRIPS, &two, 2.0);
        assert!(page.value(PRODUCED, &two) >= 2.0);
        assert!(page.value("plimsoll_probe_round_trip_duration_seconds_sum", &two) > 0.0);
        assert_eq!(page.sum(LOST, &[]), 0.0);
    }
    assert_eq!(kafka.leaders(TOPIC).unwrap(), [1, 2]);
    drop(second);

    kafka.freeze_broker(2);
    let produce_failures = [("broker", "2"), ("stage", "produce")];
    let frozen = rise(&first, FAILURES, &produce_failures, 1.0);
    let later = rise(&first, ROUND_TRIPS, &one, 1.0);
    assert_eq!(later.value(ROUND_TRIPS, &two), frozen.value(ROUND_TRIPS, &two));

    kafka.thaw_broker(2);
    let page = rise(&first, ROUND_TRIPS, &two, 2.0);
    assert_eq!(page.sum(LOST, &[]), 0.0, "late records are not lost");

    kafka.stop_broker(2);
    rise(&first, FAILURES, &produce_failures, 2.0);
    rise(&first, ROUND_TRIPS, &one, 1.0);
    assert!(kafka.leaders(TOPIC).is_err(), "its partition has no leader");
    let bystander = exporter().bootstrap(&kafka.address(1)).start();
    for exporter in [&first, &bystander] {
        let page = exporter.wait_for_value("plimsoll_brokers", &[], 1.0);
        assert_eq!(page.value("plimsoll_offline_partitions", &[]), 0.0);
        assert!(!page.has("plimsoll_topic_partitions", &[("topic", TOPIC)]));
        assert!(!page.has("plimsoll_group_info", &[]));
    }
}

#[test]
fn a_broker_that_restarts_is_probed_again_and_the_others_are_not_interrupted() {
    let (one, two) = ([("broker", "1")], [("broker", "2")]);
    let kafka = Kafka::builder().brokers(2).property("broker.session.timeout.ms", 8000).start();
    let exporter = exporter().bootstrap(&kafka.address(1)).args(["--probe"]).start();
    rise(&exporter, ROUND_TRIPS, &two, 2.0);
    rise(&exporter, ROUND_TRIPS, &one, 2.0);
    let untimed =
        |page: &Page| page.sum(ATTEMPTS, &one) - page.sum(FAILURES, &one) - page.sum(ROUND_TRIPS, &one);
    // A scrape can fall between the counters of one round.
    let before = (0..5).map(|_| untimed(&exporter.scrape())).fold(0.0, f64::max);

    kafka.stop_broker(2);
    rise(&exporter, FAILURES, &two, 2.0);
    kafka.start_broker(2);
    rise(&exporter, ROUND_TRIPS, &two, 2.0);
    let page =
        exporter.wait_for("no further round to have waited for new clients", |page| untimed(page) <= before);
    assert_eq!(page.sum(LOST, &[]), 0.0);
}

#[test]
fn it_runs_only_where_and_while_it_is_switched_on() {
    let kafka = Kafka::shared(Version::LATEST);
    let config = |enabled: bool| format!("probe: {{ enabled: {enabled}, topic: ops.{TOPIC} }}");
    let topic = format!("ops.{TOPIC}");
    let reloaded = exporter().watching(kafka).config(&config(false)).start();
    let sidecar = exporter().watching(kafka).config(&config(true)).args(["--broker-id=1"]).start();
    let shard = exporter().watching(kafka).config(&config(true)).args(["--shard=1/2"]).start();
    for exporter in [&reloaded, &sidecar, &shard] {
        exporter.wait_for_value("plimsoll_up", &[], 1.0);
        assert!(!exporter.after_polls(2).has(ATTEMPTS, &[]));
    }
    assert!(kafka.leaders(&topic).is_err(), "nothing was created");
    drop((sidecar, shard));

    let switch = |enabled| {
        fs::write(reloaded.config_path(), config(enabled)).unwrap();
        reloaded.signal(Signal::HUP);
    };
    switch(true);
    rise(&reloaded, ROUND_TRIPS, &[], 2.0);
    assert_eq!(kafka.leaders(&topic).unwrap(), [1]);
    switch(false);
    reloaded
        .wait_for("the probe's series to go", |page| !page.has(ATTEMPTS, &[]) && !page.has(ROUND_TRIPS, &[]));
}

#[test]
fn it_refuses_a_topic_that_may_be_someone_elses() {
    let output = std::process::Command::new(BINARY)
        .args(["check-config", "--probe"])
        .env("PLIMSOLL_PROBE__TOPIC", "orders")
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("must contain `plimsoll-probe`"));
}

/// The protocol's numbers for operations.
const READ: i8 = 3;
const WRITE: i8 = 4;
const CREATE: i8 = 5;

fn grant(kafka: &Kafka, operation: i8) {
    let (topic, literal, allow) = (2, 3, 3);
    let right = AclCreation::default()
        .with_principal(text("User:prober"))
        .with_host(text("*"))
        .with_resource_type(topic)
        .with_resource_name(text(TOPIC))
        .with_resource_pattern_type(literal)
        .with_operation(operation)
        .with_permission_type(allow);
    kafka.client().call(&CreateAclsRequest::default().with_creations(vec![right]), 2).unwrap();
}

#[test]
fn it_names_the_rights_it_lacks_and_counts_records_that_vanish_unread() {
    let kafka = Kafka::builder()
        .listener("USERS", "SASL_PLAINTEXT")
        .property("sasl.enabled.mechanisms", "PLAIN")
        .property(
            "listener.name.users.plain.sasl.jaas.config",
            r#"org.apache.kafka.common.security.plain.PlainLoginModule required user_prober="secret";"#,
        )
        .property("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer")
        .property("super.users", "User:ANONYMOUS")
        .start();
    let config = "sasl: { mechanism: PLAIN, username: prober, password: secret }\n\
                  probe: { enabled: true, timeout: 2s }";
    let exporter = exporter().bootstrap(&kafka.listener(1, "USERS")).config(config).start();
    harness::wait_until("the log to name the rights", || {
        exporter.log().contains("needs Create, Alter, Write and Read on the topic plimsoll-probe")
    });
    rise(&exporter, FAILURES, &[("stage", "setup")], 1.0);

    grant(&kafka, WRITE);
    grant(&kafka, CREATE);
    let page = rise(&exporter, FAILURES, &[("stage", "consume")], 1.0);
    assert_eq!(page.sum(LOST, &[]), 0.0, "a record that cannot be read yet is not lost");

    let written = kafka.end_offsets(TOPIC)[0];
    kafka.delete_records(TOPIC, 0, written);
    grant(&kafka, READ);
    let lost = rise(&exporter, ROUND_TRIPS, &[], 2.0).value(LOST, &[]);
    assert!((1.0..=written as f64).contains(&lost), "{lost} of {written}");
}

#[test]
fn a_cordoned_broker_costs_only_its_own_probe() {
    let kafka = Kafka::builder().brokers(2).broker_property(1, "cordoned.log.dirs", "*").start();
    // The controller hears of it with a heartbeat, and from then on places nothing there.
    let mut topics = (0..).map(|n| format!("placed-{n}"));
    harness::wait_until("the broker to be cordoned", || {
        let topic = topics.next().unwrap();
        kafka.create_topic(&topic, 2);
        kafka.leaders(&topic).unwrap() == [2, 2]
    });
    let exporter = exporter().watching(&kafka).args(["--probe"]).start();

    rise(&exporter, ROUND_TRIPS, &[("broker", "2")], 2.0);
    let page = rise(&exporter, FAILURES, &[("broker", "1"), ("stage", "setup")], 1.0);
    assert_eq!(page.sum(FAILURES, &[("broker", "2"), ("stage", "setup")]), 0.0);
    assert_eq!(kafka.leaders(TOPIC).unwrap(), [2]);
    assert!(exporter.log().contains("cordoned"), "{}", exporter.log());
}
