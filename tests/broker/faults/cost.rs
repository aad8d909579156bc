//! What the brokers are asked, as the proxy counts it.

use harness::proxy::{ApiKey, Proxy};
use harness::{Exporter, Kafka, Records};
use kafka_protocol::messages::{ListOffsetsRequest, OffsetFetchRequest};

use crate::{BINARY, PATIENT, exporter, shared_kafka, wait_until_well};

#[test]
fn requests_do_not_grow_with_groups_or_partitions_and_a_still_commit_is_read_once() {
    let kafka = shared_kafka();
    kafka.create_topic("many", 20);
    kafka.produce(200, Records::to("many").partitions(0..20));
    let group = |n| if n < 450 { format!("many-{n}") } else { format!("excluded-{n}") };
    (0..460).for_each(|n| kafka.commit_all(&group(n), "many", (0..20).map(|partition| (partition, n % 10))));
    let proxy = Proxy::before(kafka);
    let exporter = exporter(&proxy.bootstrap(), "many").config(PATIENT).args(["--detail", "group"]).start();
    exporter.wait_for("every age", |page| {
        page.all("plimsoll_group_lag_seconds", &[]).len() == 450
            && page.sum("plimsoll_group_lag_uncertainty_seconds", &[]) == 0.0
    });

    exporter.after_polls(2);
    proxy.reset_counts();
    exporter.after_polls(4);
    drop(exporter);
    let polls = proxy.count(ApiKey::Metadata);
    assert!(proxy.seen().len() <= (polls + 1) * 10, "{} requests in {polls} polls", proxy.seen().len());
    assert_eq!([ApiKey::Fetch, ApiKey::FindCoordinator].map(|api| proxy.count(api)), [0, 0]);
    let mut topics = proxy.requests::<ListOffsetsRequest>().into_iter().flat_map(|request| request.topics);
    assert!(topics.all(|topic| topic.name.as_str() == "many"));
    let mut groups = proxy.requests::<OffsetFetchRequest>().into_iter().flat_map(|request| request.groups);
    assert!(groups.all(|group| group.group_id.starts_with("many")));
}

#[test]
fn asking_a_new_cluster_for_a_group_creates_nothing_and_finds_the_group_once_it_commits() {
    let kafka = Kafka::builder().property("auto.create.topics.enable", true).start();
    let config = format!("{PATIENT}groups: {{rules: [{{name: expected}}]}}");
    let exporter = Exporter::builder(BINARY).watching(&kafka).config(&config).start();
    exporter.wait_for_series("plimsoll_group_missing", &[("group", "expected")]);
    exporter.after_polls(3);
    assert!(!wait_until_well(&exporter).has("plimsoll_topic_partitions", &[]));
    assert!(kafka.leaders("__consumer_offsets").is_err());

    kafka.create_topic("orders", 1);
    kafka.produce(10, Records::to("orders"));
    kafka.commit("expected", "orders", 0, 4);
    let page = exporter.wait_for_value("plimsoll_group_lag_records", &[("group", "expected")], 6.0);
    assert!(!page.has("plimsoll_group_missing", &[]));
}
