//! How many requests a poll makes, and that nothing else makes any.

use std::collections::HashMap;
use std::thread;
use std::time::{Duration, Instant};

use harness::proxy::{ApiKey, Proxy};
use harness::simulated::Shape;
use harness::{Kafka, Records, Version, commit_request};
use kafka_protocol::messages::{FetchRequest, ListOffsetsRequest, OffsetFetchRequest};

use crate::{exporter, polled_once, simulate};

#[test]
fn offset_requests_grow_with_brokers_and_ten_scrapers_cause_none() {
    let shape = Shape { topics: 3000, partitions_per_topic: 1, ..Shape::default() };
    let (_cluster, proxy) = simulate(shape);
    proxy.delay(Duration::from_millis(70));
    let (exporter, page) = polled_once(exporter(&proxy.bootstrap()).args(["--detail", "group"]));
    assert_eq!(page.sum("plimsoll_group_lag_records", &[]), shape.total_lag() as f64);
    let is_for_bounds = |request: &&ListOffsetsRequest| request.topics[0].partitions[0].timestamp < 0;
    // The end, the start, the stable offset, and the local start if the settings were late.
    assert!(proxy.requests::<ListOffsetsRequest>().iter().filter(is_for_bounds).count() <= 4 * shape.brokers);

    proxy.reset_counts();
    thread::scope(|scope| {
        for _ in 0..10 {
            scope.spawn(|| assert!(exporter.scrape().has("plimsoll_group_lag_records", &[])));
        }
    });
    // On a slow machine, the first poll's settings may still be on their way.
    assert_eq!(proxy.seen().len(), proxy.count(ApiKey::DescribeConfigs));
}

#[test]
fn a_long_history_of_commits_is_never_read_and_the_first_poll_is_right() {
    let kafka = Kafka::shared(Version::LATEST);
    kafka.create_topic("history", 20);
    kafka.produce(20 * 500, Records::to("history").partitions(0..20));
    let mut coordinator = kafka.coordinator("history");
    for offset in 0..=490 {
        let request = commit_request("history", "history", (0..20).map(|partition| (partition, offset)));
        coordinator.commit(&request).unwrap();
    }

    let proxy = Proxy::before(kafka);
    let args = ["--group.include", "history", "--topic.include", "history|__consumer_offsets"];
    let (_exporter, page) = polled_once(exporter(&proxy.bootstrap()).args(args));
    assert_eq!(page.value("plimsoll_group_lag_records", &[("group", "history")]), 200.0);
    assert_eq!(proxy.count(ApiKey::OffsetFetch), 1);
    let mut fetched = proxy.requests::<FetchRequest>().into_iter().flat_map(|request| request.topics);
    assert!(fetched.all(|asked| asked.topic.as_str() == "history"));
}

#[test]
fn thousands_of_groups_are_read_in_a_few_requests_and_excluded_ones_in_none() {
    let shape = Shape { topics: 500, groups: 6500, ..Shape::default() };
    let (_cluster, proxy) = simulate(shape);
    let args = ["--group.exclude", ".*[1-9]", "--detail", "group", "--read-budget", "0"];
    let (_exporter, page) = polled_once(exporter(&proxy.bootstrap()).args(args));

    assert_eq!(page.all("plimsoll_group_lag_records", &[]).len(), 650);
    let requests = proxy.requests::<OffsetFetchRequest>();
    assert_eq!(requests.len(), shape.brokers);
    assert_eq!(requests.iter().map(|request| request.groups.len()).sum::<usize>(), 650);
}

#[test]
fn polls_that_overrun_neither_overlap_nor_are_made_up_for() {
    const INTERVAL: Duration = Duration::from_millis(100);
    let (_cluster, proxy) = simulate(Shape { brokers: 1, replicas: 1, ..Shape::default() });
    proxy.delay(INTERVAL);
    let exporter = exporter(&proxy.bootstrap()).args(["--poll-interval", "100ms"]).start();
    exporter.after_polls(4);

    // Each connection begins with two requests that are no part of a poll: for versions, and for the cluster's id.
    let mut sent = HashMap::<usize, usize>::new();
    let mut of_polls = proxy.seen();
    of_polls.retain(|seen| *sent.entry(seen.connection).and_modify(|count| *count += 1).or_insert(1) > 2);
    let steps = [ApiKey::Metadata, ApiKey::ListGroups, ApiKey::OffsetFetch].map(|api| api as i16);
    let seen: Vec<_> = of_polls.iter().map(|seen| seen.api).filter(|api| steps.contains(api)).collect();
    assert!(seen.len() >= 12 && seen.chunks(3).all(|poll| steps.starts_with(poll)), "{seen:?}");

    let healed = Instant::now();
    proxy.reset_counts();
    proxy.heal();
    exporter.after_polls(5);
    // A slower machine only allows more.
    let (polls, allowed) = (proxy.count(ApiKey::Metadata), healed.elapsed().div_duration_f64(INTERVAL) + 2.0);
    assert!(polls as f64 <= allowed, "{polls} polls in the time of {allowed}");
}
