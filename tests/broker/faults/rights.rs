//! A broker with the authorizer on, and users who each lack something.

use std::sync::LazyLock;

use harness::{Exporter, ExporterBuilder, Kafka, Page, Process, Records, output_of, text, wait_until};
use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::{CreateAclsRequest, DescribeAclsRequest};

use crate::{BINARY, Backlog, PATIENT, errors, failing, logged, wait_until_well};

const USERS: [&str; 7] =
    ["documented", "everything", "describer", "prefixed", "one-topic", "no-cluster", "nothing"];

/// The protocol's numbers for resources, patterns and operations.
const TOPIC: i8 = 2;
const GROUP: i8 = 3;
const CLUSTER: i8 = 4;
const TRANSACTIONAL_ID: i8 = 5;
const LITERAL: i8 = 3;
const PREFIXED: i8 = 4;
const READ: i8 = 3;
const DESCRIBE: i8 = 8;
const DESCRIBE_CONFIGS: i8 = 10;
const ALLOW: i8 = 3;
const ANY: i8 = 1;

struct Secured {
    kafka: Kafka,
    a: Backlog,
    b: Backlog,
}

static SECURED: LazyLock<Secured> = LazyLock::new(|| {
    let passwords: String = USERS.iter().map(|user| format!(r#" user_{user}="secret""#)).collect();
    let kafka = Kafka::builder()
        .listener("USERS", "SASL_PLAINTEXT")
        .property("listener.name.users.sasl.enabled.mechanisms", "PLAIN")
        .property(
            "listener.name.users.plain.sasl.jaas.config",
            format!("org.apache.kafka.common.security.plain.PlainLoginModule required{passwords};"),
        )
        .property("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer")
        .property("super.users", "User:ANONYMOUS")
        .start();
    let (a, b) = (Backlog::new(&kafka, "a-orders"), Backlog::new(&kafka, "b-orders"));
    Secured { kafka, a, b }
});

/// A name that ends in `-` is a prefix.
fn grant(user: &str, rights: &[(i8, &str, i8)]) {
    let principal = format!("User:{user}");
    let filter = DescribeAclsRequest::default()
        .with_principal_filter(Some(text(&principal)))
        .with_resource_name_filter(None)
        .with_host_filter(None)
        .with_resource_type_filter(ANY)
        .with_pattern_type_filter(ANY)
        .with_operation(ANY)
        .with_permission_type(ANY);
    let mut client = SECURED.kafka.client();
    let mut granted = || -> usize {
        client.call(&filter, 2).unwrap().resources.iter().map(|resource| resource.acls.len()).sum()
    };
    let before = granted();

    let creations = rights.iter().map(|&(resource, name, operation)| {
        AclCreation::default()
            .with_principal(text(&principal))
            .with_host(text("*"))
            .with_resource_type(resource)
            .with_resource_name(text(name))
            .with_resource_pattern_type(if name.ends_with('-') { PREFIXED } else { LITERAL })
            .with_operation(operation)
            .with_permission_type(ALLOW)
    });
    let request = CreateAclsRequest::default().with_creations(creations.collect());
    SECURED.kafka.client().call(&request, 2).unwrap();
    wait_until("the rights to take effect", || granted() == before + rights.len());
}

fn logged_in_as(user: &str, more_config: &str) -> ExporterBuilder {
    let login = format!("sasl: {{mechanism: PLAIN, username: {user}, password: secret}}\n");
    let config = format!("{PATIENT}{login}{more_config}");
    Exporter::builder(BINARY).bootstrap(&SECURED.kafka.listener(1, "USERS")).config(&config)
}

/// As `collector resource operation`, sorted.
fn missing_rights(page: &Page) -> Vec<String> {
    let series = page.all("plimsoll_missing_right_info", &[]).into_iter();
    let mut rights: Vec<_> = series
        .map(|sample| ["collector", "resource", "operation"].map(|name| sample.label(name)).join(" "))
        .collect();
    rights.sort();
    rights
}

const DESCRIBE_ALL: [(i8, &str, i8); 3] =
    [(CLUSTER, "kafka-cluster", DESCRIBE), (GROUP, "*", DESCRIBE), (TOPIC, "*", DESCRIBE)];

#[test]
fn the_documented_rights_are_enough_for_everything() {
    let topic_rights = [(TOPIC, "*", READ), (TOPIC, "*", DESCRIBE_CONFIGS)];
    grant("everything", &[&DESCRIBE_ALL[..2], &topic_rights].concat());
    let _member = SECURED.kafka.consumer("c-live", &["a-orders"]).new_protocol().start();
    let exporter = logged_in_as("everything", "").start();

    SECURED.a.wait_for_exact_age(&exporter);
    exporter.wait_for_value("plimsoll_group_members", &[("group", "c-live")], 1.0);
    exporter.wait_for_series("plimsoll_topic_retention_seconds", &[("topic", "b-orders")]);
    let page = wait_until_well(&exporter);
    assert!(page.has("plimsoll_log_dir_used_ratio", &[]));
    assert_eq!(
        page.sum("plimsoll_collector_errors_total", &[("reason", "unauthorized")]),
        0.0,
        "{}",
        exporter.log()
    );
}

#[test]
fn describe_alone_gives_lag_disks_and_bounded_ages_and_a_later_grant_takes_effect() {
    grant("describer", &DESCRIBE_ALL);
    let exporter = logged_in_as("describer", "").args(["--poll-interval", "200ms"]).start();
    let lacking = ["ages topic Read", "configs topic DescribeConfigs"];

    SECURED.a.wait_for_lag(&exporter, 60);
    exporter.wait_for_series("plimsoll_log_dir_used_ratio", &[]);
    let page = exporter
        .wait_for("a narrow age", |page| SECURED.a.age_error(page).is_some_and(|(_, bound)| bound < 300.0));
    let (error, uncertainty) = SECURED.a.age_error(&page).unwrap();
    assert!(error <= uncertainty + 1.0, "{error} s off, with an uncertainty of {uncertainty} s");

    // Past the poll on which the refused requests are tried again.
    exporter.wait_for("both rights to be named", |page| missing_rights(page) == lacking);
    for _ in 0..12 {
        let page = exporter.after_polls(2);
        assert_eq!(
            (missing_rights(&page), failing(&page)),
            (lacking.map(String::from).to_vec(), vec!["ages", "configs"])
        );
    }
    assert_eq!([logged(&exporter, "Read right"), logged(&exporter, "DescribeConfigs right")], [1, 1]);
    assert_eq!(logged(&exporter, "unauthorized"), 2, "{}", exporter.log());

    grant("describer", &[(TOPIC, "*", READ), (TOPIC, "*", DESCRIBE_CONFIGS)]);
    SECURED.a.wait_for_exact_age(&exporter);
    wait_until_well(&exporter);
}

#[test]
fn rights_on_a_prefix_give_its_lag_and_the_other_groups_are_counted_as_denied() {
    grant(
        "prefixed",
        &[(CLUSTER, "kafka-cluster", DESCRIBE), (GROUP, "a-", DESCRIBE), (TOPIC, "a-", DESCRIBE)],
    );
    let exporter = logged_in_as("prefixed", "").start();

    SECURED.a.wait_for_lag(&exporter, 60);
    let page = exporter.after_polls(3);
    assert!(!page.has("plimsoll_group_lag_records", &SECURED.b.labels()));
    assert!(errors(&page, "commits", "unauthorized") >= 3.0);
    assert!(missing_rights(&page).contains(&"commits group Describe".to_owned()));
    assert_eq!(logged(&exporter, "Describe right on the group"), 1, "{}", exporter.log());

    let excluding = logged_in_as("prefixed", "groups: {include: ['a-.*']}").start();
    SECURED.a.wait_for_lag(&excluding, 60);
    excluding.wait_for("only ages and configs to fail", |page| failing(page) == ["ages", "configs"]);
}

#[test]
fn without_a_right_on_the_cluster_only_disks_and_reassignments_are_missing() {
    grant("no-cluster", &[(GROUP, "*", DESCRIBE), (TOPIC, "*", READ), (TOPIC, "*", DESCRIBE_CONFIGS)]);
    let exporter = logged_in_as("no-cluster", "").start();

    SECURED.b.wait_for_exact_age(&exporter);
    let lacking = ["log_dirs cluster Describe", "reassignments cluster Describe"];
    let page = exporter.wait_for("the right to be named", |page| missing_rights(page) == lacking);
    assert!(page.has("plimsoll_broker_disk_unknown_info", &[("reason", "unauthorized")]));
    assert!(
        !page.has("plimsoll_log_dir_used_ratio", &[]) && !page.has("plimsoll_reassigning_partitions", &[])
    );
    assert_eq!(logged(&exporter, "Describe right on the cluster"), 1, "{}", exporter.log());
}

#[test]
fn a_named_group_that_may_not_be_seen_is_denied_and_not_called_missing() {
    let exporter = logged_in_as("nothing", "groups: {rules: [{name: a-orders}]}").start();
    let denied = "commits group Describe".to_owned();
    let page = exporter.wait_for("the right to be named", |page| missing_rights(page).contains(&denied));
    assert_eq!(page.value("plimsoll_up", &[]), 1.0);
    assert!(!page.has("plimsoll_group_missing", &[]) && !page.has("plimsoll_group_lag_records", &[]));
}

#[test]
fn a_topic_without_describe_costs_only_the_groups_that_read_it() {
    grant("one-topic", &[(GROUP, "d-", DESCRIBE), (TOPIC, "d-", DESCRIBE)]);
    let kafka = &SECURED.kafka;
    let visible = Backlog::new(kafka, "d-orders");
    kafka.create_topic("secret", 1);
    kafka.commit("d-consumer", "d-orders", 0, 100);
    let _consumer = kafka.consumer("d-consumer", &["d-orders", "secret"]).new_protocol().start();
    let _bystander = kafka.consumer("d-bystander", &["d-orders"]).new_protocol().start();
    let _sharer = Process::spawn(
        kafka.tool_command("consumer.ConsoleShareConsumer").args(["--group", "d-share", "--topic", "secret"]),
    );
    let exporter = logged_in_as("one-topic", "groups: {include: ['d-.*']}").start();

    let is_refused = |page: &Page, group| {
        page.label("plimsoll_group_status", &[("group", group)], "status") == Some("unknown")
            && !page.has("plimsoll_group_members", &[("group", group)])
    };
    let page = exporter.wait_for("both groups to be refused", |page| {
        is_refused(page, "d-consumer")
            && is_refused(page, "d-share")
            && page.get("plimsoll_group_members", &[("group", "d-bystander")]) == Some(1.0)
            && !failing(page).iter().any(|collector| ["groups", "commits"].contains(collector))
    });
    assert_eq!(page.value("plimsoll_group_lag_records", &[("group", "d-consumer")]), 0.0);
    assert_eq!(page.value("plimsoll_group_lag_records", &visible.labels()), 60.0);
    assert_eq!(errors(&page, "groups", "unauthorized") + errors(&page, "commits", "unauthorized"), 0.0);
    assert!((1..=2).contains(&logged(&exporter, "members are unknown")), "{}", exporter.log());

    grant("one-topic", &[(TOPIC, "secret", DESCRIBE)]);
    for group in ["d-consumer", "d-share"] {
        exporter.wait_for_value("plimsoll_group_members", &[("group", group)], 1.0);
    }
}

#[test]
fn the_optional_rights_add_a_transactional_id_and_the_time_until_offsets_expire() {
    const BLOCKED: &str = "plimsoll_group_blocking_transaction_age_seconds";
    const EXPIRE_IN: &str = "plimsoll_group_offsets_expire_in_seconds";
    let kafka = &SECURED.kafka;
    grant("documented", &[&DESCRIBE_ALL[..], &[(TOPIC, "*", READ), (TOPIC, "*", DESCRIBE_CONFIGS)]].concat());
    let group = [("group", "d-ledger")];
    kafka.create_topic("d-ledger", 1);
    kafka.produce(10, Records::to("d-ledger"));
    kafka.commit("d-ledger", "d-ledger", 0, 10);
    let _open = kafka.begin_transaction(5, Records::to("d-ledger"));
    let exporter =
        logged_in_as("documented", "trend_window: 2s\n").args(["--poll-interval", "200ms"]).start();
    let knows =
        |label| move |page: &Page| page.label(BLOCKED, &group, label).is_some_and(|value| !value.is_empty());

    exporter.wait_for("the producer", knows("producer_id"));
    wait_until("the refusal to be logged", || logged(&exporter, "offsets.retention.minutes") > 0);
    let page = wait_until_well(&exporter);
    assert!(!knows("transactional_id")(&page) && !page.has(EXPIRE_IN, &[]), "{page}");
    let view = exporter.get("/api/v1/group?group=d-ledger").json();
    let command = view["group"]["blocking_transaction"]["abort_command"].as_str().unwrap();
    assert!(command.ends_with(" abort --topic d-ledger --partition 0 --start-offset 10"), "{command}");

    grant("documented", &[(TRANSACTIONAL_ID, "*", DESCRIBE), (CLUSTER, "kafka-cluster", DESCRIBE_CONFIGS)]);
    exporter.wait_for("the transactional id", knows("transactional_id"));
    let left = exporter.wait_for_series(EXPIRE_IN, &group).value(EXPIRE_IN, &group);
    assert!((6.9..7.0).contains(&(left / 86_400.0)), "{left}");
    assert_eq!(logged(&exporter, "offsets.retention.minutes"), 1);

    // Plimsoll's own login may not abort anything, so this goes to the administrator's listener.
    let command = command.replace(&kafka.listener(1, "USERS"), &kafka.bootstrap());
    output_of(
        std::process::Command::new("sh").arg("-c").arg(format!("{}/{command}", kafka.scripts().display())),
    );
    exporter.wait_for_value("plimsoll_group_lag_records", &group, 0.0);
}
