//! `plimsoll doctor`.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use harness::proxy::{ApiKey, Proxy};
use harness::{Kafka, Records, Version, free_port, output_of, scratch_dir, wait_until};
use kafka_protocol::messages::{ListOffsetsRequest, MetadataRequest};

use crate::lag::ten_minutes_behind;
use crate::{Outcome, kafka, nowhere, plimsoll};

const PLAIN_LOGIN: &str = "org.apache.kafka.common.security.plain.PlainLoginModule required";
const PASSWORD: &str = "hunter2";
/// A shell would expand this, and Java's login files still take it for one word.
const USER: &str = "mon$HOME";

/// An authorizer, a listener that needs a login, and one that advertises a wrong address.
static GUARDED: LazyLock<Kafka> = LazyLock::new(|| {
    let users = format!("{PLAIN_LOGIN} user_admin=\"{PASSWORD}\" user_{USER}=\"{PASSWORD}\";");
    Kafka::builder()
        .listener("PLAIN", "SASL_PLAINTEXT")
        .property("listener.name.plain.sasl.enabled.mechanisms", "PLAIN")
        .property("listener.name.plain.plain.sasl.jaas.config", users)
        .listener("ASTRAY", "PLAINTEXT")
        .advertise(1, "ASTRAY", &format!("127.0.0.1:{}", free_port()))
        .property("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer")
        .property("super.users", "User:ANONYMOUS;User:admin")
        .start()
});

fn login_file(name: &str, user: &str, password: &str) -> PathBuf {
    let path = scratch_dir("login").join(name);
    let jaas = format!("{PLAIN_LOGIN} username=\"{user}\" password=\"{password}\";");
    fs::write(
        &path,
        format!("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.jaas.config={jaas}\n"),
    )
    .unwrap();
    path
}

fn logged_in(password: &str, args: &[&str]) -> Outcome {
    let login = format!("--command-config={}", login_file("client.properties", USER, password).display());
    let outcome = plimsoll(&GUARDED.listener(1, "PLAIN"), &[args, &[&login]].concat());
    assert!(!format!("{outcome:?}").contains(password));
    outcome
}

#[test]
fn running_the_printed_acl_lines_makes_the_next_run_clean() {
    GUARDED.create_topic("orders", 2);
    GUARDED.produce(10, Records::to("orders"));
    GUARDED.commit("billing", "orders", 0, 3);
    logged_in(PASSWORD, &["lag", "billing"]).exits(1).complains("Describe right on the group is missing");
    logged_in(PASSWORD, &["lag", "--max-age=1h"]).exits(1);

    let refused = logged_in(PASSWORD, &["doctor"]).exits(1).complains("5 checks failed");
    let refused = refused.shows("no lag in records needs Describe on groups");
    let lines = Vec::from_iter(refused.stdout.lines().filter(|line| line.contains("kafka-acls.sh")));
    assert_eq!(lines.len(), 3, "{}", refused.stdout);

    let java = Version::LATEST.java();
    let java = Vec::from_iter([java.get_program()].into_iter().chain(java.get_args()));
    let tool = r#"java=("$@"); kafka-acls.sh() { "${java[@]}" org.apache.kafka.tools.AclCommand "$@"; }"#;
    let admin = login_file("admin.properties", "admin", PASSWORD);
    let mut shell = std::process::Command::new("bash");
    shell.envs(
        Version::LATEST
            .java()
            .get_envs()
            .filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))),
    );
    shell.arg("-ec").arg(format!("{tool}\n{}", lines.join("\n"))).arg("bash").args(java);
    output_of(shell.current_dir(admin.parent().unwrap()));

    wait_until("the broker to apply the ACLs", || logged_in(PASSWORD, &["doctor"]).status == Some(0));
    let report = logged_in(PASSWORD, &["doctor", "--output=json"]).exits(0).json();
    for check in report["checks"].as_array().unwrap() {
        assert!(check["result"] == "ok" || check["name"] == "tls", "{check}");
    }
    assert!(
        report["features"].as_array().unwrap().iter().all(|feature| feature["works"] == true),
        "{report}"
    );
    assert_eq!(report["acl_commands"], serde_json::json!([]));
    assert_eq!(logged_in(PASSWORD, &["lag", "billing"]).exits(0).shows("orders 0 3 10 7").stderr, "");
}

#[test]
fn the_step_that_fails_is_named() {
    let doctor = |bootstrap: &str| plimsoll(bootstrap, &["doctor"]).exits(1);
    doctor(&nowhere()).shows("ok name").shows("FAILED connection").shows("connection refused");
    doctor(&GUARDED.listener(1, "PLAIN")).shows("FAILED login").shows("needs a SASL login and offers PLAIN");
    logged_in("wrong-password", &["doctor"]).exits(1).shows("ok connection").shows("FAILED login");
    doctor(&GUARDED.listener(1, "ASTRAY"))
        .shows("ok metadata")
        .shows("FAILED broker")
        .shows("advertised.listeners");

    let config = scratch_dir("tls").join("plimsoll.yaml");
    fs::write(&config, "tls: true").unwrap();
    let with_tls = plimsoll(&GUARDED.bootstrap(), &["doctor", "--config", config.to_str().unwrap()]);
    with_tls.exits(1).shows("ok connection").shows("FAILED tls");
}

#[test]
fn what_an_older_broker_lacks_is_listed_and_is_no_failure() {
    ten_minutes_behind("older");
    let proxy = Proxy::before(kafka());
    proxy.offer(ApiKey::DescribeLogDirs, 1..=3);
    proxy.hide(ApiKey::DescribeShareGroupOffsets);
    plimsoll(&proxy.bootstrap(), &["doctor", "--topic.include=older", "--group.include=older"])
        .exits(0)
        .shows("yes lag in records")
        .shows("no disk fullness broker 1 reports no capacity")
        .shows("no lag of share groups")
        .shows("ok offsets librdkafka agrees");
    let named = proxy.requests::<MetadataRequest>().into_iter().flat_map(|request| request.topics).flatten();
    assert!(named.into_iter().all(|topic| topic.name.is_some_and(|name| name.as_str() == "older")));
}

#[test]
fn offsets_on_which_the_two_clients_differ_are_a_failure() {
    ten_minutes_behind("disputed");
    let proxy = Proxy::before(kafka());
    // Each answer is lower than the last, so none can lie between its neighbours.
    let next = std::sync::atomic::AtomicI64::new(1000);
    proxy.rewrite::<ListOffsetsRequest>(move |reply| {
        let offset = next.fetch_sub(1, std::sync::atomic::Ordering::Relaxed);
        reply
            .topics
            .iter_mut()
            .flat_map(|topic| &mut topic.partitions)
            .for_each(|found| found.offset = offset);
    });
    plimsoll(&proxy.bootstrap(), &["doctor", "--topic.include=disputed", "--group.include=none"])
        .exits(1)
        .shows("FAILED offsets librdkafka it has partition 0 of disputed");
}
