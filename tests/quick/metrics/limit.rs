//! `--max-series`: who loses partition series, and that nothing else is lost.

use std::time::Duration;

use plimsoll::config::{Detail, MetricsConfig};
use plimsoll::metrics::SnapshotStore;
use plimsoll::model::{Group, Snapshot, Status};

use crate::fixture::{self, NOW, cluster, reader};
use crate::{kafka_part, scrape_of, store_of, text_of};

/// Two series at the default level of detail.
fn small(name: &str, status: Status, wait_seconds: u64) -> Group {
    reader(name, 1, status, wait_seconds)
}

fn limited(max_series: usize, groups: Vec<Group>) -> SnapshotStore {
    store_of(Detail::Partition, max_series, [cluster("east", groups)])
}

fn publish_poll(store: &SnapshotStore, poll: u32, groups: Vec<Group>) {
    store.publish(Snapshot { taken_at: NOW + Duration::from_secs(15) * poll, ..cluster("east", groups) });
}

fn groups_with_detail(store: &SnapshotStore) -> Vec<String> {
    let scraped = scrape_of(store);
    let series = scraped.all("plimsoll_group_partition_lag_records", &[("partition", "0")]);
    series.iter().map(|sample| sample.label("group").to_owned()).collect()
}

fn dropped(store: &SnapshotStore, cluster: &str) -> f64 {
    scrape_of(store).value("plimsoll_series_dropped", &[("kafka_cluster", cluster)])
}

fn partition_series(text: &str) -> usize {
    text.matches(",partition=").count()
}

#[test]
fn two_hundred_groups_on_a_hundred_partitions_keep_every_total_within_a_thousand_series() {
    let group = |number| reader(&format!("g{number:03}"), 100, Status::Unknown, number);
    let store = limited(1000, (0..200).map(group).collect());
    let shed = text_of(&store);
    assert_eq!(partition_series(&shed), 1000);
    assert_eq!(dropped(&store, "east"), 39_000.0);
    assert_eq!(groups_with_detail(&store), ["g195", "g196", "g197", "g198", "g199"]);

    store.reconfigure(MetricsConfig::default());
    let whole = text_of(&store);
    assert_eq!(partition_series(&whole), 40_000);
    let is_total =
        |line: &&str| !line.contains(",partition=") && !line.starts_with("plimsoll_series_dropped");
    assert!(kafka_part(&shed).lines().filter(is_total).eq(kafka_part(&whole).lines().filter(is_total)));
}

#[test]
fn at_every_limit_the_series_shown_and_those_dropped_add_up() {
    for detail in [Detail::Topic, Detail::Partition, Detail::Full] {
        let all = partition_series(&text_of(&store_of(detail, usize::MAX, [fixture::eventful()])));
        for limit in 0..=all + 1 {
            let store = store_of(detail, limit, [fixture::eventful()]);
            let shown = partition_series(&text_of(&store));
            assert!(shown <= limit && (shown == all || limit < all), "{shown} of {all} within {limit}");
            assert_eq!(dropped(&store, "east"), (all - shown) as f64, "within {limit} at {detail:?}");
        }
    }
}

#[test]
fn the_healthiest_group_is_always_the_next_to_go() {
    let groups = vec![
        small("a-idle", Status::Ok, 0),
        small("b-brisk", Status::Ok, 2),
        small("c-abandoned", Status::Abandoned, 900_000),
        small("d-waiting", Status::Unknown, 1000),
        small("e-growing", Status::Growing, 40),
        small("f-stopped", Status::Stopped, 400),
    ];
    let names: Vec<_> = groups.iter().map(|group| &*group.name).collect();
    for lost in 0..=groups.len() {
        let store = limited(2 * (groups.len() - lost), groups.clone());
        assert_eq!(groups_with_detail(&store), names[lost..]);
    }
}

#[test]
fn a_healthy_group_does_not_take_the_room_that_a_late_one_could_not_use() {
    let late = |name| reader(name, 3, Status::Behind, 400);
    let store = limited(10, vec![small("fine", Status::Ok, 0), late("late-1"), late("late-2")]);
    assert_eq!(groups_with_detail(&store), ["late-1"]);
}

#[test]
fn a_group_larger_than_the_limit_costs_only_its_own_series() {
    let store = limited(10, vec![small("fine", Status::Ok, 0), reader("huge", 6, Status::Stalled, 900)]);
    assert_eq!(groups_with_detail(&store), ["fine"]);
    assert_eq!(dropped(&store, "east"), 12.0);
}

#[test]
fn groups_whose_lag_only_saws_keep_their_places() {
    let mut random = fastrand::Rng::with_seed(7);
    for longest_wait in [10, 60] {
        let store = limited(10, Vec::new());
        let mut choices = Vec::new();
        for poll in 0..60 {
            let group = |number| {
                let status = random.choice([Status::Ok, Status::Unknown]).unwrap();
                small(&format!("g{number:02}"), status, random.u64(0..=longest_wait))
            };
            publish_poll(&store, poll, (0..20).map(group).collect());
            choices.push(groups_with_detail(&store));
        }
        choices.dedup();
        assert_eq!(choices.len(), 1, "{choices:?}");
    }
}

#[test]
fn trouble_takes_a_place_at_once_and_a_past_peak_holds_one_only_for_a_while() {
    let store = limited(2, vec![small("a", Status::Ok, 200), small("b", Status::Ok, 0)]);
    assert_eq!(groups_with_detail(&store), ["a"]);

    publish_poll(&store, 1, vec![small("a", Status::Ok, 200), small("b", Status::Growing, 100)]);
    assert_eq!(groups_with_detail(&store), ["b"]);

    let recovered = vec![small("a", Status::Ok, 60), small("b", Status::Ok, 0)];
    publish_poll(&store, 2, recovered.clone());
    assert_eq!(groups_with_detail(&store), ["b"]);
    publish_poll(&store, 42, recovered);
    assert_eq!(groups_with_detail(&store), ["a"]);
}

#[test]
fn all_clusters_share_the_limit() {
    let store = limited(4, vec![small("east-1", Status::Ok, 0), small("east-2", Status::Ok, 0)]);
    store.publish(cluster("west", vec![small("west-1", Status::Stopped, 400)]));
    assert_eq!(groups_with_detail(&store), ["east-1", "west-1"]);
    assert_eq!((dropped(&store, "east"), dropped(&store, "west")), (2.0, 0.0));

    store.remove("west");
    assert_eq!(groups_with_detail(&store), ["east-1", "east-2"]);
}

#[test]
fn whole_topics_lose_their_partition_series_before_any_group_does() {
    let topics = vec![fixture::topic("audit", 2), fixture::topic("orders", 2)];
    let snapshot = Snapshot { topics, ..cluster("east", vec![reader("fine", 2, Status::Ok, 0)]) };
    let store = store_of(Detail::Full, 17, [snapshot]);
    let scraped = scrape_of(&store);

    assert_eq!(groups_with_detail(&store), ["fine"]);
    assert_eq!(scraped.all("plimsoll_partition_end_offset", &[("topic", "audit")]).len(), 2);
    assert!(!scraped.has("plimsoll_partition_end_offset", &[("topic", "orders")]));
    assert_eq!(scraped.value("plimsoll_topic_partitions", &[("topic", "orders")]), 2.0);
    assert_eq!(dropped(&store, "east"), 6.0);
}
