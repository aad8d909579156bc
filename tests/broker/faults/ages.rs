//! Ages behind a slow link, and across an unclean election.

use harness::proxy::Proxy;
use harness::{Kafka, Records, Signal, now_ms, wait_until};
use kafka_protocol::messages::ElectLeadersRequest;

use crate::{HOUR_MS, PATIENT, errors, exporter, shared_kafka};

#[test]
fn a_link_too_slow_for_a_full_fetch_costs_no_age() {
    let (kafka, name) = (shared_kafka(), "slow-link");
    let group = [("group", name)];
    kafka.create_topic(name, 150);
    let records = Records::to(name).partitions(0..150).size(1000).batch(16);
    kafka.produce(150 * 32, records.stamped(now_ms() - 2 * HOUR_MS));
    kafka.commit_all(name, name, (0..150).map(|partition| (partition, 0)));
    let proxy = Proxy::before(kafka);
    proxy.slow_link(300_000);

    let exporter = exporter(&proxy.bootstrap(), name).config("request_timeout: 5s").start();

    let page = exporter.wait_for("a Fetch to time out", |page| {
        errors(page, "ages", "timeout") > 0.0 && page.has("plimsoll_group_retention_margin_seconds", &group)
    });
    assert!(page.value("plimsoll_group_wait_seconds", &group) >= 7200.0, "{page}");
    exporter.wait_for("every age to be exact", |page| {
        page.get("plimsoll_group_lag_uncertainty_seconds", &group) == Some(0.0)
            && page.get("plimsoll_group_unknown_partitions", &group) == Some(0.0)
    });
}

#[test]
fn a_log_that_an_unclean_election_cuts_and_that_regrows_between_polls_has_its_new_ages() {
    // Broker 1 is the controller, and holds no replica of the topic.
    let kafka = Kafka::builder().brokers(3).property("unclean.leader.election.enable", true).start();
    let (name, group) = ("unclean", [("group", "unclean")]);
    kafka.tool("TopicCommand", &["--create", "--topic", name, "--replica-assignment", "2:3"]);
    let old = || Records::to(name).stamped(now_ms() - 2 * HOUR_MS);
    kafka.produce(100, old());
    kafka.stop_broker(3);
    kafka.produce(100, old());
    kafka.commit(name, name, 0, 150);
    let exporter = exporter(&kafka.address(1), name).config(PATIENT).start();
    exporter.wait_for("the old record's wait", |page| {
        page.get("plimsoll_group_wait_seconds", &group) > Some(7200.0)
    });

    exporter.signal(Signal::STOP);
    let cut_at = now_ms();
    kafka.stop_broker(2);
    kafka.start_broker(3);
    wait_until("broker 3 to lead", || {
        let unclean = ElectLeadersRequest::default().with_election_type(1).with_topic_partitions(None);
        kafka.client().call(&unclean, 2).is_ok() && kafka.leaders(name).is_ok_and(|leaders| leaders == [3])
    });
    kafka.produce(300, Records::to(name));
    exporter.signal(Signal::CONT);

    exporter.wait_for_value("plimsoll_group_lag_records", &group, 250.0);
    let page = exporter.after_polls(1);
    let since_the_cut = 0.0..=(now_ms() - cut_at) as f64 / 1000.0;
    assert!(since_the_cut.contains(&page.value("plimsoll_group_lag_seconds", &group)), "{page}");
    assert!(since_the_cut.contains(&page.value("plimsoll_group_wait_seconds", &group)), "{page}");
    assert_eq!(page.value("plimsoll_topic_records_total", &[("topic", name)]), 300.0);
}
