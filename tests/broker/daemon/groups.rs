//! Every kind of group, in the states that leave other exporters blind.

use std::time::Duration;

use harness::{Exporter, Page, Process, Records, Version, repository, scratch_dir, wait_for, wait_until};

use crate::case::{Case, HOUR, assert_healthy, first_poll};
use crate::member;

const SHORT_WINDOW: [&str; 2] = ["--trend-window", "3s"];

fn wait_for_word(exporter: &Exporter, case: &Case, label: &str, word: &str) -> Page {
    exporter.wait_for_series(&format!("plimsoll_group_{label}"), &[("group", &case.name), (label, word)])
}

fn warnings(exporter: &Exporter) -> Vec<String> {
    let log = exporter.log();
    log.lines().filter(|line| line.contains("WARN") || line.contains("ERROR")).map(str::to_owned).collect()
}

/// Starts two members on three partitions, one of which is stuck, and checks all that is said of them.
fn check_live_group(case: &Case, group_type: &str) {
    let member = |id| {
        let consumer = case.consumer().client_id(id).stuck_at(1, 4);
        if group_type == "consumer" { consumer.new_protocol() } else { consumer }.start()
    };
    let _members = [member("first"), member("second")];
    let exporter = case.exporter().args(["--detail", "full"]).start();
    case.kafka.produce(30, case.records().partitions(0..3));

    let owned = |page: &Page, id| page.all("plimsoll_group_partition_owner_info", &[("client_id", id)]).len();
    let page = exporter.wait_for("a settled group", |page| {
        page.has("plimsoll_group_state", &[("state", "stable")])
            && matches!((owned(page, "first"), owned(page, "second")), (1, 2) | (2, 1))
            && page.all("plimsoll_group_partition_lag_records", &[]).len() == 3
            && page.get("plimsoll_group_lag_records", &[]) == Some(6.0)
    });

    assert_eq!(page.label("plimsoll_group_info", &case.group(), "group_type"), Some(group_type));
    assert_eq!(page.value("plimsoll_group_members", &case.group()), 2.0);
    assert_eq!(page.value("plimsoll_group_idle_members", &case.group()), 0.0);
    assert_eq!(page.value("plimsoll_group_partition_lag_records", &case.partition("1")), 6.0);
    assert!(!page.has("plimsoll_group_topic_unowned_partitions", &case.group()));
}

on_releases!(a_classic_group_shows_its_state_members_owners_and_lag);
fn a_classic_group_shows_its_state_members_owners_and_lag(version: Version) {
    check_live_group(&Case::on(version, 3), "classic");
}

#[test]
fn a_group_on_the_new_protocol_shows_its_state_members_owners_and_lag() {
    check_live_group(&Case::new(3), "consumer");
}

#[test]
fn a_streams_group_shows_its_members_owners_and_lag() {
    let case = Case::new(2);
    case.kafka.produce(100, case.records().partitions(0..2));
    let application = Process::spawn(
        Version::LATEST
            .java()
            .arg(repository().join("tests/broker/daemon/StreamsReader.java"))
            .args([&case.kafka.bootstrap(), &case.name, &case.name])
            .arg(scratch_dir("streams")),
    );
    wait_for("the application to commit", || {
        let done =
            (0..2).all(|partition| case.kafka.committed(&case.name, &case.name, partition) == Some(50));
        done.then_some(()).ok_or_else(|| application.log_tail())
    });
    let exporter = case.exporter().args(["--detail", "full"]).start();

    let page = wait_for_word(&exporter, &case, "state", "stable");
    assert_eq!(page.label("plimsoll_group_info", &case.group(), "group_type"), Some("streams"));
    assert_eq!(page.value("plimsoll_group_members", &case.group()), 1.0);
    assert_eq!(page.all("plimsoll_group_partition_owner_info", &case.group()).len(), 2, "{page}");

    drop(application);
    case.produce(25);
    exporter.wait_for_value("plimsoll_group_lag_records", &case.group(), 25.0);
}

#[test]
fn a_share_group_has_the_brokers_own_lag() {
    let case = Case::new(1);
    case.kafka.set_group_config(&case.name, "share.auto.offset.reset", "earliest");
    case.kafka.produce(100, case.records().values(|index| index.to_string().into_bytes()));
    let read = ["--group", &case.name, "--topic", &case.name, "--max-messages", "40"];
    case.kafka.tool("consumer.ConsoleShareConsumer", &read);

    let page = case.exporter().start().wait_for_value("plimsoll_group_lag_records", &case.group(), 60.0);

    assert_eq!(page.label("plimsoll_group_info", &case.group(), "group_type"), Some("share"));
    assert_eq!(page.value("plimsoll_group_partition_lag_records", &case.partition("0")), 60.0);
    assert_eq!(page.value("plimsoll_group_members", &case.group()), 0.0);
}

#[test]
fn a_group_that_never_commits_is_seen() {
    let case = Case::new(2);
    let _traffic = case.kafka.traffic(20, case.records().partitions(0..2));
    let _consumer = case.consumer().never_commit().start();
    let exporter = case.exporter().args(SHORT_WINDOW).start();

    let page = wait_for_word(&exporter, &case, "status", "not_committing");

    assert_eq!(page.value("plimsoll_group_members", &case.group()), 1.0);
    assert_eq!(page.value("plimsoll_group_topic_uncommitted_partitions", &case.group()), 2.0);
    assert!(!page.has("plimsoll_group_lag_records", &case.group()), "unknown lag is not zero:\n{page}");
}

on_releases!(a_stopped_group_keeps_its_lag_and_its_age_rises);
fn a_stopped_group_keeps_its_lag_and_its_age_rises(version: Version) {
    let case = Case::on(version, 1);
    case.produce(100);
    let consumer = case.consumer().start();
    wait_until("a commit", || case.kafka.committed(&case.name, &case.name, 0) == Some(100));
    drop(consumer);
    case.produce(50);
    let exporter = case.exporter().start();

    let page = wait_for_word(&exporter, &case, "state", "empty");

    assert_eq!(page.value("plimsoll_group_lag_records", &case.group()), 50.0);
    assert_eq!(page.value("plimsoll_group_members", &case.group()), 0.0);
    let age = |page: &Page| page.value("plimsoll_group_lag_seconds", &case.group());
    assert!(age(&exporter.after_polls(2)) > age(&page));
}

#[test]
fn a_group_that_commits_without_joining_is_alive() {
    let case = Case::new(1);
    let _traffic = case.kafka.traffic(50, case.records());
    let _consumer = case.consumer().assign([0]).commit_every(Duration::from_millis(700)).start();
    let exporter = case.exporter().args(SHORT_WINDOW).start();

    let page = exporter.wait_for("a healthy group that lags between its commits", |page| {
        page.has("plimsoll_group_status", &[("status", "ok")])
            && page.sum("plimsoll_group_lag_records", &case.group()) > 0.0
            && page.sum("plimsoll_group_topic_consumed_records_total", &case.group()) > 0.0
    });

    assert_eq!(page.value("plimsoll_group_members", &case.group()), 0.0);
    assert!(!page.has("plimsoll_group_topic_unowned_partitions", &case.group()));
}

/// The group has committed on `left`, where 50 records wait, and is live on the case's own topic alone.
fn check_unowned_topic(case: &Case, left: &str) {
    case.kafka.produce(50, Records::to(left).stamped(case.began - HOUR));
    let exporter = case.exporter().start();

    let page = exporter.wait_for("one topic without an owner", |page| {
        let unowned = page.all("plimsoll_group_topic_unowned_partitions", &case.group());
        matches!(unowned[..], [series] if series.label("topic") == left && series.value == 1.0)
    });

    assert_eq!(page.value("plimsoll_group_topic_lag_records", &[("topic", left)]), 50.0);
    assert_eq!(page.value("plimsoll_group_lag_records", &case.group()), 50.0);
    assert_eq!(page.value("plimsoll_group_members", &case.group()), 1.0);
    assert_eq!(page.value("plimsoll_group_wait_seconds", &case.group()), 0.0);
}

fn second_topic(case: &Case) -> String {
    let topic = case.named("second");
    case.kafka.create_topic(&topic, 1);
    case.kafka.commit(&case.name, &topic, 0, 0);
    case.commit(0);
    topic
}

#[test]
fn the_topic_of_a_dead_member_keeps_its_lag_and_is_marked_unowned() {
    let case = Case::new(1);
    let topic = second_topic(&case);
    let (survivor, doomed) = (case.consumer().start(), case.kafka.consumer(&case.name, &[&topic]).start());
    survivor.wait_until_assigned(1);
    doomed.wait_until_assigned(1);
    drop(doomed);

    check_unowned_topic(&case, &topic);
}

#[test]
fn a_topic_that_the_group_has_left_keeps_its_lag_and_is_marked_unowned() {
    let case = Case::new(1);
    let topic = second_topic(&case);
    case.kafka.consumer(&case.name, &[&topic]).new_protocol().start().wait_until_assigned(1);
    let _moved_on = case.consumer().new_protocol().start();

    check_unowned_topic(&case, &topic);
}

on_releases!(connect_and_schema_registry_groups_do_no_harm: v2_8 V2_8, v4_4 V4_4);
fn connect_and_schema_registry_groups_do_no_harm(version: Version) {
    let case = Case::on(version, 1);
    case.produce(20);
    (0..20).for_each(|number| case.kafka.commit(&case.named(&number.to_string()), &case.name, 0, number));
    member::join_alone(case.kafka, &case.named("sr"), "sr", br#"{"error":0,"master":"sr-1"}"#.to_vec());
    // Bytes that would pass for a consumer's assignment, if anyone tried to read them as one.
    member::join_alone(case.kafka, &case.named("connect"), "connect", member::assignment(0, &case.name));
    let exporter = case.exporter().args(["--detail", "full"]).start();

    let page = exporter.wait_for_value("plimsoll_up", &[], 1.0);

    for number in 0..20 {
        let lag = page.value("plimsoll_group_lag_records", &[("group", &case.named(&number.to_string()))]);
        assert_eq!(lag, f64::from(20 - number));
    }
    assert!(!page.has("plimsoll_group_partition_owner_info", &[]), "{page}");
    assert_healthy(&page);
    assert!(warnings(&exporter).iter().all(|line| !line.contains(&case.name)), "{}", exporter.log());
}

on_releases!(lag_goes_on_while_a_rebalance_hangs: v3_9 V3_9, v4_4 V4_4);
fn lag_goes_on_while_a_rebalance_hangs(version: Version) {
    let case = Case::on(version, 1);
    case.produce(10);
    case.commit(4);
    member::join_alone(case.kafka, &case.name, "consumer", member::assignment(0, &case.name));
    let _newcomer = member::knock(case.kafka, &case.name);
    let exporter = case.exporter().args(SHORT_WINDOW).start();

    wait_for_word(&exporter, &case, "state", "preparing_rebalance");
    case.produce(5);
    exporter.wait_for_value("plimsoll_group_lag_records", &case.group(), 11.0);

    let page = wait_for_word(&exporter, &case, "status", "rebalancing");
    assert_eq!(page.value("plimsoll_group_members", &case.group()), 2.0);
    assert_eq!(warnings(&exporter), [""; 0]);
}

#[test]
fn an_assignment_from_a_future_client_is_read_as_far_as_it_is_understood() {
    let case = Case::new(1);
    case.produce(10);
    case.commit(4);
    let assignment = [member::assignment(99, &case.name), b"fields not invented yet".to_vec()].concat();
    member::join_alone(case.kafka, &case.name, "consumer", assignment);

    let page = first_poll(case.exporter().args(["--detail", "full"]));

    assert_eq!(page.value("plimsoll_group_lag_records", &case.group()), 6.0);
    assert_eq!(
        page.label("plimsoll_group_partition_owner_info", &case.group(), "client_id"),
        Some("harness")
    );
    assert_healthy(&page);
}

#[test]
fn a_garbled_assignment_costs_neither_the_lag_nor_a_log_line_each_poll() {
    let case = Case::new(1);
    case.produce(10);
    case.commit(4);
    member::join_alone(case.kafka, &case.name, "consumer", vec![0, 0, 0x7f, 0xff, 0xff, 0xff, 1]);
    let exporter = case.exporter().args(["--poll-interval", "100ms"]).start();

    let page = exporter.after_polls(10);

    assert_eq!(page.value("plimsoll_group_lag_records", &case.group()), 6.0);
    assert!(!page.has("plimsoll_group_topic_unowned_partitions", &case.group()), "{page}");
    assert!(warnings(&exporter).len() <= 1, "{}", exporter.log());
}

#[test]
fn series_neither_multiply_with_restarts_nor_outlive_their_group() {
    for joins in [true, false] {
        let case = Case::new(2);
        case.kafka.commit_all(&case.name, &case.name, [(0, 0), (1, 0)]);
        let exporter = case.exporter().args(["--poll-interval", "100ms", "--detail", "full"]).start();
        exporter.wait_for_series("plimsoll_group_lag_records", &case.group());

        for restart in 0..5 {
            let consumer = case.consumer().client_id(&format!("restart-{restart}"));
            let consumer = if joins { consumer } else { consumer.assign(0..2) }.start();
            case.kafka.produce(2, case.records().partitions(0..2));
            consumer.wait_until_consumed(2);
            let page = exporter.after_polls(2);
            assert_eq!(page.all("plimsoll_group_partition_lag_records", &[]).len(), 2, "{page}");
            assert!(page.all("plimsoll_group_partition_owner_info", &[]).len() <= 2, "{page}");
        }
        case.kafka.delete_group(&case.name);

        let page = exporter.after_polls(3);
        assert!(!page.samples.iter().any(|sample| sample.has_labels(&case.group())), "{page}");
    }
}
