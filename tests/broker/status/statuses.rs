//! Each of the twelve statuses, reached the way that it is in production.

use harness::{Records, now_ms};

use crate::{HOUR_MS, exporter_of, kafka, wait_for_status, watch};

#[test]
fn a_consumer_that_keeps_up_is_ok_until_it_is_stopped() {
    let (name, group) = ("stopping", &[("group", "stopping")]);
    let exporter = watch(name, 2);
    let _traffic = kafka().traffic(50, Records::to(name).partitions(0..2));
    let consumer = kafka().consumer(name, &[name]).start();
    consumer.wait_until_consumed(50);
    let page = wait_for_status(&exporter, name, "ok");
    assert!(!page.has("plimsoll_group_worst_partition_info", group));

    drop(consumer);
    let page = wait_for_status(&exporter, name, "stopped");
    assert_eq!(page.value("plimsoll_group_members", group), 0.0);
    assert!(page.value("plimsoll_group_wait_seconds", group) >= 3.0);
    exporter.wait_for_value("plimsoll_group_consumption_records_per_second", group, 0.0);
}

#[test]
fn lag_is_unknown_until_there_is_a_window_of_history() {
    let name = "fresh";
    kafka().create_topic(name, 1);
    kafka().produce(10, Records::to(name));
    kafka().commit(name, name, 0, 4);
    let exporter =
        exporter_of(name).config("groups: { rules: [{ pattern: fresh, trend_window: 1h }] }").start();
    let page = exporter.wait_for_value("plimsoll_group_lag_records", &[("group", name)], 6.0);
    assert_eq!(page.label("plimsoll_group_status", &[("group", name)], "status"), Some("unknown"));
}

#[test]
fn a_slow_consumer_is_growing_then_behind_then_catching_up() {
    let (name, group) = ("slow", &[("group", "slow")]);
    kafka().create_topic(name, 1);
    let exporter = exporter_of(name).config("lag_objective: 1s").start();
    let traffic = kafka().traffic(500, Records::to(name));
    let consumer = kafka().consumer(name, &[name]).rate(50).start();
    wait_for_status(&exporter, name, "growing");
    exporter.wait_for("more inflow than consumption", |page| {
        let rate = |of| page.sum(&format!("plimsoll_group_{of}_records_per_second"), group);
        rate("consumption") > 0.0 && rate("inflow") > rate("consumption") * 3.0
    });

    exporter
        .wait_for("a backlog that will last", |page| page.sum("plimsoll_group_lag_records", group) > 2000.0);
    traffic.set_rate(50);
    let page = wait_for_status(&exporter, name, "behind");
    assert!(!page.has("plimsoll_group_catch_up_seconds", group));

    traffic.set_rate(0);
    consumer.set_rate(20);
    let page = wait_for_status(&exporter, name, "catching_up");
    assert!(page.value("plimsoll_group_catch_up_seconds", group) > 0.0);

    consumer.set_rate(100_000);
    wait_for_status(&exporter, name, "ok");
}

#[test]
fn a_poison_record_is_stalled_and_its_partition_and_owner_are_named() {
    let name = "poisoned";
    let exporter = watch(name, 3);
    kafka().produce(60, Records::to(name).partitions(0..3));
    let _consumer = kafka().consumer(name, &[name]).client_id("worker-7").stuck_at(1, 5).start();
    let worst = [("group", name), ("topic", name), ("worst_partition", "1"), ("client_id", "worker-7")];
    exporter.wait_for_value("plimsoll_group_lag_records", &worst[..1], 15.0);
    let page = wait_for_status(&exporter, name, "stalled");
    assert!(page.has("plimsoll_group_worst_partition_info", &worst), "{page}");
}

#[test]
fn a_consumer_behind_an_open_transaction_is_blocked_until_that_ends() {
    let (name, group) = ("blocked", &[("group", "blocked")]);
    let exporter = watch(name, 1);
    kafka().produce(10, Records::to(name));
    let transaction = kafka().begin_transaction(30, Records::to(name));
    let _consumer = kafka().consumer(name, &[name]).setting("isolation.level", "read_committed").start();
    let page = wait_for_status(&exporter, name, "blocked");
    assert_eq!(page.value("plimsoll_group_blocked_partitions", group), 1.0);
    assert_eq!(page.value("plimsoll_group_lag_records", group), 30.0);

    transaction.commit();
    wait_for_status(&exporter, name, "ok");
}

#[test]
fn a_member_that_does_not_rejoin_keeps_its_group_rebalancing() {
    let name = "rebalancing";
    let exporter = watch(name, 2);
    kafka().produce(10, Records::to(name));
    let hung = kafka().consumer(name, &[name]).rate(0).start();
    hung.wait_until_consumed(1);
    let _newcomer = kafka().consumer(name, &[name]).start();
    wait_for_status(&exporter, name, "rebalancing");

    hung.set_rate(1000);
    wait_for_status(&exporter, name, "ok");
}

#[test]
fn a_member_that_never_commits_is_not_committing() {
    let (name, group) = ("silent", &[("group", "silent")]);
    let exporter = watch(name, 1);
    kafka().produce(10, Records::to(name));
    let _consumer = kafka().consumer(name, &[name]).never_commit().start();
    let page = wait_for_status(&exporter, name, "not_committing");
    assert!(!page.has("plimsoll_group_lag_records", group));
}

#[test]
fn a_consumer_that_the_log_start_overtakes_is_losing_data() {
    let (name, group) = ("overtaken", &[("group", "overtaken")]);
    kafka().create_topic(name, 1);
    let exporter = exporter_of(name).config("groups: { rules: [{ pattern: .*, trend_window: 1h }] }").start();
    kafka().produce(100, Records::to(name));
    let _consumer = kafka().consumer(name, &[name]).stuck_at(0, 20).start();
    exporter.wait_for_value("plimsoll_group_lag_records", group, 80.0);
    kafka().delete_records(name, 0, 70);
    let page = wait_for_status(&exporter, name, "losing_data");
    assert_eq!(page.value("plimsoll_group_lost_records_total", group), 50.0);
}

#[test]
fn a_group_that_left_days_ago_is_abandoned_unless_the_config_names_it() {
    let (topic, forgotten, named) = ("old", "old-forgotten", "old-named");
    kafka().create_topic(topic, 1);
    kafka().produce(10, Records::to(topic).stamped(now_ms() - 48 * HOUR_MS));
    for group in [forgotten, named] {
        kafka().consumer(group, &[topic]).stuck_at(0, 4).start().wait_until_consumed(10);
    }
    let exporter = exporter_of(topic).config("groups: { rules: [{ name: old-named }] }").start();
    wait_for_status(&exporter, forgotten, "abandoned");
    wait_for_status(&exporter, named, "stopped");
}
