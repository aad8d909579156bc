//! Reading records for ages: in batches, within the budget, and once.

use std::time::Instant;

use harness::proxy::{ApiKey, Proxy};
use harness::simulated::Shape;
use harness::{Kafka, Records, Version};
use kafka_protocol::messages::{FetchRequest, ListOffsetsRequest};

use crate::{exporter, simulate};

#[test]
fn ten_groups_at_different_offsets_are_read_in_batches_and_only_once() {
    let shape = Shape { topics: 40, topics_per_group: 40, lagging_one_in: 1, ..Shape::default() };
    let (cluster, proxy) = simulate(shape);
    let exporter = exporter(&proxy.bootstrap()).args(["--detail", "group"]).start();
    let page = exporter.wait_for("every age", |page| {
        page.all("plimsoll_group_lag_seconds", &[]).len() == shape.groups
            && page.sum("plimsoll_group_lag_uncertainty_seconds", &[]) == 0.0
    });
    let now = page.value("plimsoll_last_poll_timestamp_seconds", &[]);
    for group in 0..shape.groups {
        let written = cluster.written_at(shape.lags(group).max().unwrap()) as f64 / 1000.0;
        let age = page.value("plimsoll_group_lag_seconds", &[("group", &Shape::group_name(group))]);
        assert!((now - age - written).abs() < 0.01, "{age} s for a record of {written} at {now}");
    }

    exporter.after_polls(2);
    let fetches = proxy.requests::<FetchRequest>();
    let reads: usize =
        fetches.iter().flat_map(|request| &request.topics).map(|topic| topic.partitions.len()).sum();
    assert!(reads <= shape.commits() + shape.topics, "{reads} reads");
    assert!(fetches.len() <= 2 * shape.brokers * shape.groups, "{} requests", fetches.len());

    proxy.reset_counts();
    exporter.after_polls(3);
    assert_eq!(proxy.count(ApiKey::Fetch), 0);
}

#[test]
fn groups_that_share_a_topic_of_large_batches_share_its_offsets_and_one_budget() {
    const PARTITIONS: i32 = 10;
    const BATCH: f64 = 1e6;
    const BURST: f64 = 2e6;
    const PER_SECOND: f64 = 1e4;
    let kafka = Kafka::shared(Version::LATEST);
    kafka.create_topic("bulky", PARTITIONS);
    kafka.produce(30, Records::to("bulky").partitions(0..PARTITIONS).size(900_000));
    for n in 0..100 {
        kafka.commit_all(&format!("bulky-{n}"), "bulky", (0..PARTITIONS).map(|partition| (partition, n % 3)));
    }

    let (proxy, started) = (Proxy::before(kafka), Instant::now());
    let exporter = exporter(&proxy.bootstrap())
        .config(&format!("reads: {{ bytes_per_second: {PER_SECOND}B, burst: {BURST}B }}"))
        .args(["--group.include", "bulky-.*", "--topic.include", "bulky", "--detail", "group"])
        .start();
    exporter.wait_for("every age", |page| page.all("plimsoll_group_lag_seconds", &[]).len() == 100);
    let page = exporter.after_polls(3);
    drop(exporter);

    // The last request may overdraw the budget by the batch that a broker sends whatever the limit.
    let allowed = BURST + PER_SECOND * started.elapsed().as_secs_f64() + BATCH;
    let fetched = page.value("plimsoll_kafka_received_bytes_total", &[("api", "Fetch")]);
    assert!((0.9 * BATCH..=allowed).contains(&fetched), "{fetched} bytes of {allowed}");
    let exported = page.sum("plimsoll_kafka_received_bytes_total", &[]);
    assert!(
        (exported..exported + BATCH).contains(&(proxy.bytes() as f64)),
        "{exported} of {}",
        proxy.bytes()
    );

    let offsets = proxy.requests::<ListOffsetsRequest>();
    let uncommitted = offsets.iter().filter(|request| request.isolation_level == 0);
    let asked = uncommitted.flat_map(|request| &request.topics).flat_map(|topic| &topic.partitions);
    let ends = asked.filter(|partition| partition.timestamp == -1).count();
    let polls = proxy.count(ApiKey::ListGroups);
    assert!(ends <= polls * PARTITIONS as usize, "{ends} log ends in {polls} polls");
    assert!(
        proxy.count(ApiKey::Metadata) <= polls + 1 + proxy.connections(),
        "one a poll, and one a connection"
    );
}
