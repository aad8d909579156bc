//! Markers and aborted records take offsets but are never delivered, and open transactions hold readers up.

use harness::{Version, output_of, wait_for, wait_until};

use crate::case::{Case, HOUR, first_poll};

fn wait_for_marker(case: &Case, end: i64) {
    wait_until("the transaction's marker", || case.kafka.end_offsets(&case.name)[0] == end);
}

#[track_caller]
fn assert_caught_up(case: &Case) {
    let page = first_poll(case.exporter());
    for name in ["plimsoll_group_lag_records", "plimsoll_group_lag_seconds", "plimsoll_group_wait_seconds"] {
        assert_eq!(page.value(name, &case.group()), 0.0, "{name}\n{page}");
    }
    assert_eq!(page.label("plimsoll_group_status", &case.group(), "status"), Some("ok"));
}

on_releases!(a_commit_marker_is_not_lag, with transactions);
fn a_commit_marker_is_not_lag(version: Version) {
    let case = Case::on(version, 1);
    case.kafka.begin_transaction(10, case.records()).commit();
    wait_for_marker(&case, 11);
    case.commit(10);

    assert_caught_up(&case);
}

on_releases!(an_aborted_tail_is_not_lag, with transactions);
fn an_aborted_tail_is_not_lag(version: Version) {
    let case = Case::on(version, 1);
    case.produce(10);
    case.kafka.begin_transaction(30, case.records().batch(10)).abort();
    wait_for_marker(&case, 41);
    case.commit(10);

    assert_caught_up(&case);
}

#[test]
fn the_age_skips_aborted_records_but_not_those_written_between_them() {
    let case = Case::new(1);
    let deliverable = case.began - HOUR;
    let doomed = case.kafka.begin_transaction(5, case.records().stamped(case.began - 9 * HOUR));
    case.kafka.produce(1, case.records().stamped(deliverable));
    doomed.abort();
    wait_for_marker(&case, 7);
    case.commit(0);

    case.assert_exact_age(&first_poll(case.exporter()), &case.group(), deliverable);
}

on_releases!(an_open_transaction_is_lag_that_is_marked_as_blocked, with transactions);
fn an_open_transaction_is_lag_that_is_marked_as_blocked(version: Version) {
    let case = Case::on(version, 1);
    case.produce(200);
    case.commit(200);
    let open = case.kafka.begin_transaction(1463, case.hourly_records());

    let page = first_poll(case.exporter());
    assert_eq!(page.value("plimsoll_group_lag_records", &case.group()), 1463.0);
    assert_eq!(page.value("plimsoll_topic_open_transaction_records", &case.topic()), 1463.0);
    assert_eq!(page.value("plimsoll_group_blocked_partitions", &case.group()), 1.0);
    case.assert_exact_age(&page, &case.group(), case.hourly_stamp(0));

    let exporter = case.exporter().start();
    exporter.wait_for_series("plimsoll_group_blocked_partitions", &case.group());
    open.abort();
    let page = exporter.wait_for_value("plimsoll_group_lag_records", &case.group(), 0.0);
    assert!(!page.has("plimsoll_group_blocked_partitions", &case.group()), "{page}");
}

on_releases!(a_blocked_group_names_the_transaction_and_a_command_that_aborts_it, with transactions);
fn a_blocked_group_names_the_transaction_and_a_command_that_aborts_it(version: Version) {
    let case = Case::on(version, 1);
    case.produce(200);
    case.commit(200);
    // Its records are an hour old by their timestamps, which must not pass for its age.
    let _open = case.kafka.begin_transaction(10, case.records().stamped(case.began - HOUR));
    let exporter = case.exporter().args(["--trend-window", "2s"]).start();

    let group = wait_for("the transactional id", || {
        let group = exporter.get(&format!("/api/v1/group?group={}", case.name)).json()["group"].take();
        let is_named =
            group["status"] == "blocked" && group["blocking_transaction"]["transactional_id"].is_string();
        if is_named { Ok(group) } else { Err(group) }
    });
    let transaction = &group["blocking_transaction"];
    let [id, command] =
        ["transactional_id", "abort_command"].map(|field| transaction[field].as_str().unwrap());
    assert!(id.starts_with("transaction-") && transaction["first_offset"] == 200, "{group}");
    assert!((2.0..case.elapsed_seconds()).contains(&transaction["age_seconds"].as_f64().unwrap()), "{group}");
    let [summary, action] = ["summary", "action"].map(|field| group["finding"][field].as_str().unwrap());
    println!("{summary}\n{action}");
    assert!(
        summary.contains(id) && action.contains(&format!("`{command}`")) && action.contains("15 min"),
        "{group}"
    );
    let labels = [("transactional_id", id), ("producer_id", &transaction["producer_id"].to_string())];
    assert!(exporter.scrape().has("plimsoll_group_blocking_transaction_age_seconds", &labels));

    output_of(
        std::process::Command::new("sh")
            .arg("-c")
            .arg(format!("{}/{command}", case.kafka.scripts().display())),
    );
    let page = exporter.wait_for_value("plimsoll_group_lag_records", &case.group(), 0.0);
    assert!(!page.has("plimsoll_group_blocking_transaction_age_seconds", &[]), "{page}");
}
