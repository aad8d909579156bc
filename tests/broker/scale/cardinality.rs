//! Series and memory follow the commits that exist.

use harness::simulated::{Shape, SimulatedCluster};
use plimsoll::collect::Poller;
use plimsoll::config::ClusterConfig;
use plimsoll::telemetry::Telemetry;

use crate::{exporter, polled_once};

#[test]
fn a_series_limit_keeps_every_total_and_counts_what_it_drops() {
    let shape =
        Shape { topics: 1, partitions_per_topic: 100, groups: 200, lagging_one_in: 50, ..Shape::default() };
    let cluster = SimulatedCluster::start(shape);
    let (_exporter, page) = polled_once(exporter(&cluster.bootstrap()).args(["--max-series", "1000"]));

    for group in 0..shape.groups {
        let (name, lag) = (Shape::group_name(group), shape.lags(group).sum::<i64>() as f64);
        for family in ["plimsoll_group_lag_records", "plimsoll_group_topic_lag_records"] {
            assert_eq!(page.value(family, &[("group", &name)]), lag);
        }
    }
    // The four groups that lag are among the five that fit.
    assert_eq!(page.sum("plimsoll_group_partition_lag_records", &[]), shape.total_lag() as f64);
    assert_eq!(page.samples.iter().filter(|sample| sample.labels.contains_key("partition")).count(), 1000);
    assert_eq!(page.value("plimsoll_series_dropped", &[]), (2 * shape.commits() - 1000) as f64);
}

/// The most bytes that one poll has allocated at a time. They are counted, so no machine gives others.
fn peak_bytes(shape: Shape) -> u64 {
    let cluster = SimulatedCluster::start(shape);
    let mut config = ClusterConfig::new("test".to_owned(), vec![cluster.bootstrap().parse().unwrap()]);
    config.request_timeout = harness::PATIENCE;
    (config.model.reads.bytes_per_second, config.model.reads.searches_per_poll) = (0, 0);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut poller = Poller::new(config, Telemetry::new().cluster("test")).unwrap();
    let poll = || assert_eq!(runtime.block_on(poller.poll()).groups.len(), shape.groups);
    allocation_counter::measure(poll).bytes_max
}

#[test]
fn memory_does_not_grow_with_groups_times_partitions() {
    let few = Shape { topics: 5, groups: 5000, ..Shape::default() };
    let many = Shape { topics: 500, ..few };
    let added_pairs = (many.groups * (many.partitions() - few.partitions())) as u64;
    let added_bytes = peak_bytes(many).saturating_sub(peak_bytes(few));
    assert!(added_bytes < added_pairs / 2, "{added_bytes} bytes for {added_pairs} pairs");
}
