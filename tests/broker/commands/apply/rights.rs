//! Behind a login, with the rights of docs/profiles.md granted one by one.

use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::{CreateAclsRequest, DescribeAclsRequest};

use super::losses::backlog;
use super::*;

/// The protocol's numbers: a resource, how its name is matched, and the name.
type Resource = (i8, i8, &'static str);
const CLUSTER: Resource = (4, 3, "kafka-cluster");
const ALL_GROUPS: Resource = (3, 3, "*");
const fn topics_from(prefix: &'static str) -> Resource {
    (TOPIC_RESOURCE, 4, prefix)
}

const CREATE: i8 = 5;
const DELETE: i8 = 6;
const ALTER: i8 = 7;
const DESCRIBE: i8 = 8;
const DESCRIBE_CONFIGS: i8 = 10;
const ALTER_CONFIGS: i8 = 11;
const ALLOW: i8 = 3;

/// Returns once every broker honours it.
fn grant(user: &str, operation: i8, (kind, pattern, name): Resource) {
    let principal = format!("User:{user}");
    let creation = AclCreation::default()
        .with_principal(text(&principal))
        .with_host(text("*"))
        .with_resource_type(kind)
        .with_resource_name(text(name))
        .with_resource_pattern_type(pattern)
        .with_operation(operation)
        .with_permission_type(ALLOW);
    TRIO.client().call(&CreateAclsRequest::default().with_creations(vec![creation]), 2).unwrap();
    let filter = DescribeAclsRequest::default()
        .with_principal_filter(Some(text(&principal)))
        .with_host_filter(None)
        .with_resource_type_filter(kind)
        .with_resource_name_filter(Some(text(name)))
        .with_pattern_type_filter(pattern)
        .with_operation(operation)
        .with_permission_type(ALLOW);
    for mut broker in brokers(&TRIO) {
        wait_until("the right to take effect", || !broker.call(&filter, 2).unwrap().resources.is_empty());
    }
}

fn apply_as(user: &str, password: &str, file: &str, flags: &[&str]) -> Outcome {
    let properties = format!(
        "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.jaas.config=\
         org.apache.kafka.common.security.plain.PlainLoginModule required username=\"{user}\" password=\"{password}\";\n"
    );
    let login = ["--yes", "--command-config", &saved("client.properties", properties)];
    apply_to(&TRIO.listener(2, "USERS"), file, &[&login, flags].concat())
}

#[test]
fn each_missing_right_is_named_before_anything_changes() {
    let run = |rest: &str, flags: &[&str]| apply_as("owner", "secret", &profile("own.t", rest), flags);
    let needs = |rest: &str, flags: &[&str], name: &str, operation: i8| {
        run(rest, flags)
            .exits(1)
            .shows(&format!("the {name} right on the topic is missing"))
            .complains("nothing was changed");
        grant("owner", operation, topics_from("own."));
    };
    needs("partitions: 1", &[], "Describe", DESCRIBE);
    needs("partitions: 1", &[], "DescribeConfigs", DESCRIBE_CONFIGS);
    needs("partitions: 1", &[], "Create", CREATE);
    apply_as("owner", "secret", &shipped(), &["--prefix", "own."]).exits(0).shows("3 topics created");
    run("partitions: 1", &[]).exits(0);

    let more = "partitions: 2, config: { segment.ms: 1h }";
    needs(more, &[], "AlterConfigs", ALTER_CONFIGS);
    needs(more, &[], "Alter", ALTER);
    assert_eq!((shape("own.t"), overrides("own.t")), (Some((1, 1)), String::new()));
    run(more, &[]).exits(0);

    grant("owner", DESCRIBE, CLUSTER);
    grant("owner", DESCRIBE, ALL_GROUPS);
    let recreate = ["--recreate", "--confirm", "own.t"];
    needs("partitions: 1", &recreate, "Delete", DELETE);
    run("partitions: 1", &recreate).exits(0);
    assert_eq!(shape("own.t"), Some((1, 1)));
}

#[test]
fn a_login_from_which_groups_are_hidden_may_not_cut() {
    backlog("hid.t", 40, &[]);
    grant("blind", DESCRIBE, topics_from("hid."));
    grant("blind", ALTER_CONFIGS, topics_from("hid."));
    let cut = || apply_as("blind", "secret", &profile("hid.t", "config: { retention.ms: 1h }"), &[]);

    cut().exits(1).shows("unread records; grant this principal Describe on the cluster, or add");
    grant("blind", DESCRIBE, CLUSTER);
    cut().exits(1).shows("unread records; grant this principal Describe on every group, or add");
    grant("blind", DESCRIBE, ALL_GROUPS);
    cut().exits(1).shows("group hid.t-reader");
    TRIO.commit("hid.t-reader", "hid.t", 0, 99);
    cut().exits(1).shows("grant this principal Read on the topic");
    assert_eq!(overrides("hid.t"), "");

    TRIO.commit("hid.t-reader", "hid.t", 0, 100);
    cut().exits(0);
}

#[test]
fn a_wrong_password_is_reported_and_not_shown() {
    let run = apply_as("owner", "hunter2", &shipped(), &[]).exits(1).complains("cannot read the cluster");
    assert!(!run.stderr.contains("hunter2") && run.stdout.is_empty(), "{run:?}");
}
