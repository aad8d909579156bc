//! Changes that delete records, and `--recreate`.

use std::io::Write;
use std::process::Stdio;

use harness::proxy::{Fault, Proxy};
use harness::{Records, now_ms};
use kafka_protocol::messages::{ApiKey, DescribeGroupsRequest};

use super::*;
use crate::{BINARY, MINUTE_MS, isolated, kafka};

/// A hundred records of two hours ago, of which the group `TOPIC-reader` has read `read`.
pub(super) fn backlog(topic: &str, read: i64, configs: &[(&str, &str)]) {
    given(topic, 1, configs);
    let records = Records::to(topic).keys(|index| index.to_string()).stamped(now_ms() - 120 * MINUTE_MS);
    TRIO.produce(100, records.batch(10));
    TRIO.commit(&format!("{topic}-reader"), topic, 0, read);
}

#[test]
fn a_cut_that_reaches_unread_records_is_refused_until_it_is_allowed() {
    backlog("cut", 40, &[]);
    for cut in ["retention.ms: 1h", "retention.bytes: 100B", "cleanup.policy: 'compact,delete'"] {
        // What the daemon is told not to watch still has records to lose.
        apply(&profile("cut", &format!("config: {{ {cut} }}")), &["--yes", "--group.exclude", "cut-.*"])
            .exits(1)
            .shows("at risk: group cut-reader")
            .shows("add --allow-unread-loss");
    }
    assert_eq!((overrides("cut"), TRIO.start_offsets("cut")), (String::new(), vec![0]));

    apply(&profile("cut", "config: { retention.ms: 1d }"), &["--yes"]).exits(0);
    apply(&profile("cut", "config: { retention.ms: 1h }"), &["--yes", "--allow-unread-loss"])
        .exits(0)
        .shows("60 unread records");
    wait_until("the broker to delete what was said", || TRIO.start_offsets("cut") == [100]);
}

#[test]
fn starting_deletion_wakes_a_dormant_limit_and_is_safe_once_the_group_has_caught_up() {
    backlog("dormant", 40, &[("cleanup.policy", "compact"), ("retention.ms", "3600000")]);
    let file = profile("dormant", "config: { cleanup.policy: delete }");
    apply(&file, &["--yes"]).exits(1).shows("at risk: group dormant-reader");
    TRIO.commit("dormant-reader", "dormant", 0, 100);
    apply(&file, &["--yes"]).exits(0).shows("warning: the new retention may delete records");
}

#[test]
fn groups_that_cannot_be_read_stop_a_cut_but_not_a_raise() {
    backlog("murky", 100, &[]);
    for api in [ApiKey::ListGroups, ApiKey::OffsetFetch, ApiKey::ListOffsets] {
        let proxy = Proxy::before(&TRIO);
        proxy.fault(api, Fault::CutShort);
        let with = |retention: &str| {
            let file = profile("murky", &format!("config: {{ retention.ms: {retention} }}"));
            apply_to(&proxy.bootstrap(), &file, &[])
        };
        with("1h").exits(1).shows("add --allow-unread-loss");
        with("30d").exits(0);
    }
}

#[test]
fn a_reader_that_rests_before_a_transaction_marker_has_read_everything() {
    given("marked", 1, &[]);
    TRIO.begin_transaction(10, Records::to("marked")).commit();
    wait_until("the marker", || TRIO.end_offsets("marked") == [11]);
    let file = profile("marked", "partitions: 1");
    TRIO.commit("marked-reader", "marked", 0, 9);
    apply(&file, &["--recreate"]).exits(1).shows("at risk: group marked-reader");
    TRIO.commit("marked-reader", "marked", 0, 10);
    apply(&file, &["--recreate"]).exits(0);
}

/// On the shared broker, where a live group clouds no other test's verdict.
#[test]
fn an_unrelated_group_that_keeps_rebalancing_is_named_as_the_obstacle() {
    let kafka = kafka();
    ["apply-calm", "apply-elsewhere"].into_iter().for_each(|topic| kafka.create_topic(topic, 1));
    let member = kafka.consumer("apply-restless", &["apply-elsewhere"]).start();
    member.wait_until_assigned(1);
    let proxy = Proxy::before(kafka);
    proxy.rewrite::<DescribeGroupsRequest>(|reply| {
        let restless = reply.groups.iter_mut().filter(|group| group.group_id.as_str() == "apply-restless");
        restless.for_each(|group| group.group_state = text("PreparingRebalance"));
    });
    let run = apply_to(&proxy.bootstrap(), &profile("apply-calm", "config: { retention.ms: 1h }"), &[])
        .exits(1)
        .shows("wait until group apply-restless has finished rebalancing");
    assert!(!run.stdout.contains("catch up"), "{run:?}");
}

#[test]
fn several_cuts_share_one_look_at_the_groups_and_each_gets_its_own_verdict() {
    backlog("joint-a", 100, &[]);
    backlog("joint-b", 40, &[]);
    backlog("joint-c", 70, &[]);
    let proxy = Proxy::before(&TRIO);
    let with = |retention: &str| {
        let file = profile("joint-a, joint-b, joint-c", &format!("config: {{ retention.ms: {retention} }}"));
        apply_to(&proxy.bootstrap(), &file, &[])
    };
    with("1h")
        .shows("group joint-b-reader would lose up to 60")
        .shows("group joint-c-reader would lose up to 30")
        .complains("2 topics refused");
    assert_eq!(proxy.count(ApiKey::ListGroups), 3, "once for each broker");
    with("130m").exits(0).shows("warning: group joint-b-reader has as little as");
}

#[test]
fn recreating_needs_yes_each_name_and_leave_to_lose_records() {
    backlog("anew-a", 100, &[("segment.ms", "3600000")]);
    backlog("anew-b", 40, &[]);
    let file = profile("anew-a, anew-b, anew-c", "partitions: 2");
    let recreate =
        |flags: &str| apply(&file, &Vec::from_iter(["--recreate"].into_iter().chain(flags.split(' '))));

    recreate("--yes --confirm anew-a,anew-b").exits(1).shows("at risk: group anew-b-reader");
    recreate("--allow-unread-loss --confirm anew-a,anew-b")
        .exits(0)
        .shows("segment.ms 1h (3600000) -> the broker's default")
        .shows("1 topic to create, 2 topics to recreate");
    recreate("--allow-unread-loss --yes --confirm anew-a").exits(2).complains("add --confirm=anew-b.");
    assert_eq!(["anew-a", "anew-b"].map(|topic| TRIO.end_offsets(topic)), [[100], [100]]);

    recreate("--allow-unread-loss --yes --confirm anew-a --confirm anew-b")
        .exits(0)
        .shows("done: delete done: create");
    for topic in ["anew-a", "anew-b"] {
        assert_eq!((shape(topic), TRIO.end_offsets(topic)), (Some((2, 3)), vec![0, 0]));
    }
    assert_eq!((overrides("anew-a"), shape("anew-a-plimsoll-check")), (String::new(), None));
}

#[test]
fn a_topic_whose_replacement_cannot_be_created_is_not_deleted() {
    backlog("kept", 100, &[]);
    for bad in ["replication_factor: 4", "config: { segment.bytes: 10 }"] {
        apply(&profile("kept", bad), &["--recreate", "--confirm", "kept", "--yes"])
            .exits(1)
            .shows("its replacement");
    }
    assert_eq!(TRIO.end_offsets("kept"), [100]);
}

/// Waits for the question on a pseudo-terminal, lets `meanwhile` happen, and answers.
fn typing(answer: &str, file: &str, meanwhile: impl FnOnce()) -> Outcome {
    let screen = scratch_dir("terminal").join("screen");
    let mut script = isolated("script", &TRIO.bootstrap())
        .args(["-qec", &format!("'{BINARY}' topics apply '{file}' --recreate --yes"), "/dev/null"])
        .env("TERM", "dumb")
        .stdin(Stdio::piped())
        .stdout(fs::File::create(&screen).unwrap())
        .spawn()
        .unwrap();
    let shown = || fs::read_to_string(&screen).unwrap();
    wait_until("the question", || shown().contains("Type the topic's name"));
    meanwhile();
    let mut keyboard = script.stdin.take().unwrap();
    writeln!(keyboard, "{answer}").unwrap();
    Outcome { status: script.wait().unwrap().code(), stdout: shown(), stderr: String::new() }
}

#[test]
fn at_a_terminal_the_name_is_typed_and_the_groups_are_looked_at_again() {
    backlog("typed", 100, &[]);
    let file = profile("typed", "partitions: 1");
    typing("yes", &file, || ()).exits(1).shows("typed was not confirmed");
    typing("typed", &file, || TRIO.produce(5, Records::to("typed")))
        .exits(1)
        .shows("at risk: group typed-reader");
    assert_eq!(TRIO.end_offsets("typed"), [105]);

    TRIO.commit("typed-reader", "typed", 0, 105);
    typing("typed", &file, || ()).exits(0).shows("1 topic recreated");
    assert_eq!(TRIO.end_offsets("typed"), [0]);
}
