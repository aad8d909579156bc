//! `plimsoll topics apply`, on three real brokers that also take logins.

mod changes;
mod failures;
mod file;
mod limits;
mod losses;
mod plans;
mod readers;
mod rights;

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;

use harness::{Client, Kafka, repository, scratch_dir, text, wait_until};
use kafka_protocol::messages::DescribeConfigsRequest;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::DescribeConfigsResourceResult;

use crate::{Outcome, plimsoll, with_offsets_topic};

const TOPIC_RESOURCE: i8 = 2;
const SET_ON_THE_TOPIC: i8 = 1;

static TRIO: LazyLock<Kafka> = LazyLock::new(|| {
    let passwords = r#"user_owner="secret" user_blind="secret""#;
    let kafka = Kafka::builder()
        .brokers(3)
        .listener("USERS", "SASL_PLAINTEXT")
        .property("listener.name.users.sasl.enabled.mechanisms", "PLAIN")
        .property(
            "listener.name.users.plain.sasl.jaas.config",
            format!("org.apache.kafka.common.security.plain.PlainLoginModule required {passwords};"),
        )
        .property("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer")
        .property("super.users", "User:ANONYMOUS")
        // As Kafka ships, so that looking at a missing topic would show.
        .property("auto.create.topics.enable", true)
        // Also as it ships. These tests delete topics, and a broker halts if files vanish while it writes them.
        .property("log.segment.delete.delay.ms", 60_000)
        .start();
    with_offsets_topic(kafka)
});

fn shipped() -> String {
    repository().join("config/topic-profiles.yaml").display().to_string()
}

fn saved(name: &str, content: impl AsRef<[u8]>) -> String {
    let path = scratch_dir("profiles").join(name);
    fs::write(&path, content).unwrap();
    path.display().to_string()
}

/// A file with one profile, whose other keys are written as in `{...}`.
fn profile(topics: &str, rest: &str) -> String {
    saved("profiles.yaml", format!("profiles:\n  p: {{ topics: [{topics}], {rest} }}\n"))
}

fn apply_to(bootstrap: &str, file: &str, flags: &[&str]) -> Outcome {
    plimsoll(bootstrap, &[&["topics", "apply", file], flags].concat())
}

fn apply(file: &str, flags: &[&str]) -> Outcome {
    apply_to(&TRIO.bootstrap(), file, flags)
}

fn brokers(kafka: &Kafka) -> impl Iterator<Item = Client> {
    kafka.broker_ids().map(|id| Client::connect(&kafka.address(id)).unwrap())
}

/// Returns once every broker knows the topic.
fn given(topic: &str, partitions: i32, configs: &[(&str, &str)]) {
    TRIO.create_topic_with(topic, partitions, 3, configs);
    for mut broker in brokers(&TRIO) {
        wait_until("a broker to know the topic", || shape_on(&mut broker, topic).is_some());
    }
}

/// Partitions and replicas, as one broker knows them now.
fn shape_on(broker: &mut Client, topic: &str) -> Option<(usize, usize)> {
    let described = broker.metadata(&[topic]).unwrap().topics.remove(0);
    Some((described.partitions.len(), described.partitions.first()?.replica_nodes.len()))
}

/// Broker 1 is the controller, and so the first to know.
fn shape(topic: &str) -> Option<(usize, usize)> {
    shape_on(&mut TRIO.client(), topic)
}

fn settings_on(broker: &mut Client, topic: &str) -> Vec<DescribeConfigsResourceResult> {
    let resource = DescribeConfigsResource::default()
        .with_resource_type(TOPIC_RESOURCE)
        .with_resource_name(text(topic))
        .with_configuration_keys(None);
    broker
        .call(&DescribeConfigsRequest::default().with_resources(vec![resource]), 2)
        .unwrap()
        .results
        .remove(0)
        .configs
}

/// The settings of the topic itself, as `key=value` in order.
fn overrides_on(broker: &mut Client, topic: &str) -> String {
    let own = settings_on(broker, topic).into_iter().filter(|entry| entry.config_source == SET_ON_THE_TOPIC);
    let sorted = BTreeMap::from_iter(own.map(|entry| (entry.name.to_string(), entry.value.unwrap())));
    Vec::from_iter(sorted.iter().map(|(key, value)| format!("{key}={value}"))).join(" ")
}

fn overrides(topic: &str) -> String {
    overrides_on(&mut TRIO.client(), topic)
}
