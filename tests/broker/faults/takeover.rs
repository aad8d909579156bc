//! When one real broker takes over from another, either can give an outdated answer and no error.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::Command;

use harness::proxy::Proxy;
use harness::{Client, Kafka, Records, free_port, scratch_dir, wait_for, wait_until};

use crate::{BINARY, exporter};

const TOPIC: &str = "takeover";
/// Its only replica is on the broker that goes away.
const OFFLINE_TOPIC: &str = "offline";

/// Both commands must refuse a cut that reaches unread records every time, and soon with this advice alone.
fn assert_cut_is_refused(bootstrap: &str, topic: &str, advice: &str) {
    let file = scratch_dir("profiles").join("cut.yaml");
    fs::write(
        &file,
        format!("profiles: {{ p: {{ topics: [{topic}], config: {{ retention.bytes: 100 }} }} }}"),
    )
    .unwrap();
    let apply = ["topics", "apply", file.to_str().unwrap(), "--yes"];
    let plan = ["plan", "disk", "--topic", topic, "--retention-bytes=100B", "--rate=1", "--record-size=1B"];
    for args in [&apply[..], &plan] {
        wait_for(&format!("{args:?} to say {advice:?}"), || {
            let mut command = Command::new(BINARY);
            let output = command
                .args(args)
                .args(["--bootstrap-server", bootstrap, "--request-timeout=2s"])
                .output()
                .unwrap();
            let words = Vec::from_iter(str::from_utf8(&output.stdout).unwrap().split_whitespace()).join(" ");
            assert_eq!(output.status.code(), Some(1), "{output:?}");
            let adds_doubt = words.matches("try again").count() > advice.matches("try again").count();
            if words.contains(advice) && !adds_doubt { Ok(()) } else { Err(format!("{output:?}")) }
        });
    }
}

/// A new coordinator answers from its own high watermark, which trails that of the broker that died. For a moment
/// it knows nothing of the last commit. Here that moment lasts, because it is left as the only replica of two.
#[test]
fn a_group_that_its_new_coordinator_has_yet_to_learn_of_is_not_deleted() {
    let kafka = Kafka::builder()
        .brokers(2)
        .property("broker.session.timeout.ms", 8000)
        // A follower hears of the high watermark only when its next fetch returns.
        .property("replica.fetch.wait.max.ms", 25_000)
        // Nothing may end that fetch early: no second partition, and no second try at the commit.
        .property("offsets.topic.num.partitions", 2)
        .property("offsets.commit.timeout.ms", 25_000)
        .start();
    kafka.create_topic_on(TOPIC, 1);
    kafka.create_topic_on(OFFLINE_TOPIC, 2);
    kafka.produce(100, Records::to(TOPIC));
    let mut names = (0..100).map(|n| format!("{TOPIC}-{n}"));
    let group = names.find(|name| kafka.coordinator_id(name) == 2).expect("it coordinates some name");
    let labels = [("group", group.as_str())];
    kafka.set_topic_config("__consumer_offsets", "min.insync.replicas", "2");
    let exporter = exporter(&kafka.address(1), TOPIC).config("request_timeout: 2s").start();
    kafka.commit(&group, TOPIC, 0, 70);
    exporter.wait_for_value("plimsoll_group_lag_records", &labels, 30.0);

    kafka.kill_broker(2);
    wait_until("the other broker to take over", || kafka.coordinator_id(&group) == 1);
    assert_eq!(kafka.committed(&group, TOPIC, 0), None, "the scene needs a coordinator that is behind");
    let page = exporter.after_polls(4);
    assert_eq!(page.get("plimsoll_group_unknown_partitions", &labels), Some(1.0), "{page}");
    let advice = "try again once every partition of __consumer_offsets has a leader";
    assert_cut_is_refused(&kafka.address(1), TOPIC, advice);
    assert_cut_is_refused(&kafka.address(1), OFFLINE_TOPIC, advice);

    kafka.start_broker(2);
    exporter.wait_for_value("plimsoll_group_lag_records", &labels, 30.0);
}

#[test]
fn a_broker_that_is_cut_off_from_the_controller_does_not_freeze_the_lag() {
    let detour = SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()));
    let kafka = Kafka::builder()
        .brokers(2)
        .property("broker.session.timeout.ms", 8000)
        .controller_detour(detour)
        .format();
    let line = Proxy::routing([(kafka.controller(), detour)]);
    kafka.broker_ids().for_each(|broker| kafka.start_broker(broker));
    kafka.create_topic_with(TOPIC, 2, 2, &[]);
    let partition = kafka.leaders(TOPIC).unwrap().iter().position(|leader| *leader == 2).unwrap() as i32;
    let write = || kafka.produce(100, Records::to(TOPIC).partitions(partition..partition + 1));
    write();
    kafka.commit(TOPIC, TOPIC, partition, 40);
    kafka.create_topic_on(OFFLINE_TOPIC, 2);
    kafka.produce(100, Records::to(OFFLINE_TOPIC));
    kafka.commit(OFFLINE_TOPIC, OFFLINE_TOPIC, 0, 40);
    let labels = [("group", TOPIC)];
    // The only bootstrap address, and so also the source of metadata.
    let exporter = exporter(&kafka.address(2), TOPIC).start();
    exporter.wait_for_value("plimsoll_group_lag_records", &labels, 60.0);

    drop(line);
    wait_until("the other broker to take over", || {
        kafka.leaders(TOPIC).is_ok_and(|leaders| leaders == [1, 1])
    });
    let outdated = Client::connect(&kafka.address(2)).unwrap().metadata(&[TOPIC]).unwrap();
    assert_eq!(outdated.brokers.len(), 2, "the scene needs a broker that has heard nothing");
    exporter.wait_for_value("plimsoll_broker_up", &[("broker", "2")], 0.0);
    assert_cut_is_refused(
        &kafka.address(2),
        TOPIC,
        "try again, with broker 2 left out of the bootstrap addresses",
    );
    // The offsets partitions lack a replica, but their coordinator has caught up, so nothing is in doubt.
    assert_cut_is_refused(&kafka.address(1), TOPIC, "let the groups catch up");
    assert_cut_is_refused(&kafka.address(1), OFFLINE_TOPIC, "try again once the cluster answers in full");
    // Frozen, it cannot take the producer's records, nor mislead it.
    kafka.freeze_broker(2);
    write();
    let page = exporter.wait_for_value("plimsoll_group_lag_records", &labels, 160.0);
    assert_eq!(page.value("plimsoll_under_replicated_partitions", &[]), 2.0);
}
