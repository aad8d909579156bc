//! What the config's rules say of groups and topics reaches the page.

use harness::Records;

use crate::{exporter_of, kafka, wait_for_status};

const CONFIG: &str = "
groups:
  rules:
    - { name: ruled-checkout, objective: 30s, labels: { team: payments } }
    - { name: ruled-misspelt }
    - { pattern: ruled-nightly-.*, objective: 26h, trend_window: 26h, page: false }
topics:
  rules:
    - { pattern: ruled, labels: { team: orders } }
";

#[test]
fn rules_set_objective_window_paging_and_labels_for_the_groups_that_they_match() {
    let topic = "ruled";
    let [checkout, nightly, plain, misspelt] =
        ["ruled-checkout", "ruled-nightly-report", "ruled-plain", "ruled-misspelt"]
            .map(|name| [("group", name)]);
    kafka().create_topic(topic, 1);
    kafka().produce(10, Records::to(topic));
    for [(_, group)] in [checkout, nightly, plain] {
        kafka().commit(group, topic, 0, 5);
    }
    let exporter = exporter_of(topic).config(CONFIG).start();
    exporter.wait_for_series("plimsoll_group_missing", &misspelt);
    let page = wait_for_status(&exporter, "ruled-plain", "stopped");

    let of_each = |name| [checkout, nightly, plain].map(|group| page.get(name, &group));
    assert_eq!(of_each("plimsoll_group_lag_objective_seconds"), [30.0, 93_600.0, 300.0].map(Some));
    assert_eq!(of_each("plimsoll_group_objective_configured"), [Some(1.0), Some(1.0), None]);
    assert_eq!(of_each("plimsoll_group_muted"), [None, Some(1.0), None]);
    assert_eq!(of_each("plimsoll_group_named"), [Some(1.0), None, None]);
    assert_eq!(of_each("plimsoll_group_missing"), [None; 3]);
    assert_eq!(page.label("plimsoll_group_status", &nightly, "status"), Some("unknown"));
    assert_eq!(page.label("plimsoll_group_info", &checkout, "team"), Some("payments"));
    assert_eq!(page.label("plimsoll_group_info", &plain, "team"), Some(""));
    assert_eq!(page.label("plimsoll_topic_info", &[("topic", topic)], "team"), Some("orders"));
}

#[test]
fn the_metrics_the_api_the_page_and_the_command_agree_on_who_pages() {
    let topic = "verdicts";
    let config = "
labels: { env: prod }
groups:
  rules:
    - { name: verdicts-named }
    - { pattern: 'verdicts-(?<team>[a-z]+)-job', page: Ticket, labels: { team: $team } }
";
    let expected = [
        ("verdicts-named", "page", "A rule names it."),
        ("verdicts-risk-job", "ticket", "Its rule says page: ticket."),
        ("verdicts-5e9c1f0a7b1d", "nothing", "Its name is generated"),
        ("verdicts-stranger", "ticket", "It has not been seen to run for long."),
    ];
    kafka().create_topic(topic, 1);
    kafka().produce(10, Records::to(topic));
    expected.iter().for_each(|(group, ..)| kafka().commit(group, topic, 0, 5));
    let exporter = exporter_of(topic).config(config).start();
    let page = wait_for_status(&exporter, "verdicts-stranger", "stopped");
    let mut lag = std::process::Command::new(env!("CARGO_BIN_EXE_plimsoll"));
    lag.args(["lag", "--paging", "--group.include=verdicts-.*", "--bootstrap-server", &kafka().bootstrap()]);
    let table = harness::output_of(lag.arg("--config").arg(exporter.config_path()));

    for (group, if_stopped, reason) in expected {
        assert_eq!(
            page.label("plimsoll_group_paging_info", &[("group", group)], "if_stopped"),
            Some(if_stopped)
        );
        let paging = &exporter.get(&format!("/api/v1/group?group={group}")).json()["group"]["paging"];
        assert!(
            paging["if_stopped"] == if_stopped && paging["reason"].to_string().contains(reason),
            "{paging}"
        );
        let screen = exporter.get(&format!("/?paging=groups&if_stopped={if_stopped}")).text();
        assert!(screen.contains(group) && screen.contains(reason), "{screen}");
        let row = table.lines().find(|row| row.starts_with(group)).expect(&table);
        assert!(row.contains(&format!("  {if_stopped}  ")) && row.contains(reason), "{table}");
    }
    assert!(!exporter.get("/?paging=groups&if_stopped=page").text().contains("verdicts-stranger"));
    assert!(
        page.has("plimsoll_group_info", &[("group", "verdicts-risk-job"), ("team", "risk"), ("env", "prod")])
    );
    assert!(page.has("plimsoll_cluster_labels_info", &[("broker", "1"), ("env", "prod")]));
}
