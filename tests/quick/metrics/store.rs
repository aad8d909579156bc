//! What scrapes show through a cluster's life, and with many scrapers.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::thread;

use flate2::read::GzDecoder;
use harness::Page;
use plimsoll::config::{ClusterConfig, Detail, MetricsConfig};
use plimsoll::metrics::SnapshotStore;
use plimsoll::model::{Snapshot, Status};
use plimsoll::telemetry::Telemetry;

use crate::{fixture, kafka_part, store_of, text_of};

fn unzip(file: &[u8]) -> String {
    let mut text = String::new();
    GzDecoder::new(file).read_to_string(&mut text).unwrap();
    text
}

fn scrape(store: &SnapshotStore) -> Page {
    Page::parse(unzip(&store.gzip()))
}

fn large(wait_seconds: u64) -> Snapshot {
    let group = |number| fixture::reader(&format!("group-{number:02}"), 100, Status::Ok, wait_seconds);
    fixture::cluster("east", (0..20).map(group).collect())
}

#[test]
fn a_cluster_is_down_until_its_first_poll_and_gone_once_removed() {
    let config = ClusterConfig::new("east", vec!["localhost:9092".parse().unwrap()]);
    let store = store_of(Detail::Partition, usize::MAX, []);
    assert!(scrape(&store).has("plimsoll_build_info", &[]));

    store.register(&config);
    let scraped = scrape(&store);
    assert_eq!(scraped.value("plimsoll_up", &[("kafka_cluster", "east")]), 0.0);
    assert_eq!(scraped.value("plimsoll_poll_interval_seconds", &[]), 15.0);
    assert!(
        !scraped.has("plimsoll_last_poll_timestamp_seconds", &[]) && !scraped.has("plimsoll_brokers", &[])
    );

    store.publish(fixture::eventful());
    // As a reload does.
    store.register(&config);
    assert_eq!(scrape(&store).value("plimsoll_up", &[]), 1.0);

    store.remove("east");
    assert!(!unzip(&store.gzip()).contains("east"));
    assert!(store.snapshots().is_empty());
}

#[test]
fn every_scrape_shows_the_last_publish_however_often_it_comes() {
    let store = store_of(Detail::Topic, usize::MAX, []);
    for wait in 1..12 {
        store.publish(large(wait));
        if !(5..8).contains(&wait) {
            let scraped = scrape(&store);
            assert_eq!(scraped.value("plimsoll_group_wait_seconds", &[("group", "group-00")]), wait as f64);
        }
    }
}

#[test]
fn ten_scrapers_at_once_get_the_text_of_a_plain_scrape() {
    let store = store_of(Detail::Partition, usize::MAX, [large(3)]);
    let plain = text_of(&store);
    thread::scope(|scope| {
        for _ in 0..10 {
            scope.spawn(|| assert!(kafka_part(&unzip(&store.gzip())) == kafka_part(&plain)));
        }
    });
}

#[test]
fn the_exporters_own_series_move_while_nothing_is_published() {
    let telemetry = Telemetry::new();
    let store = SnapshotStore::new(telemetry.clone(), MetricsConfig::default());
    let cluster = telemetry.cluster("east");
    store.publish(large(3));
    assert!(!scrape(&store).has("plimsoll_collector_errors_total", &[]));

    cluster.record_error("metadata", "timeout");
    let plain = io::read_to_string(store.text()).unwrap();
    assert!(kafka_part(&plain) == kafka_part(&text_of(&store)));
    assert_eq!(Page::parse(plain).value("plimsoll_collector_errors_total", &[]), 1.0);
}

#[test]
fn a_client_that_is_still_reading_gets_the_poll_that_it_began_with() {
    let store = store_of(Detail::Partition, usize::MAX, [large(3)]);
    let (before, gzip, plain) = (text_of(&store), store.gzip(), store.text());
    store.publish(large(9));
    store.gzip();
    assert!(kafka_part(&unzip(&gzip)) == kafka_part(&before));
    assert!(kafka_part(&io::read_to_string(plain).unwrap()) == kafka_part(&before));
}

#[test]
fn a_reload_shows_in_the_very_next_scrape() {
    let telemetry = Telemetry::new();
    let store = SnapshotStore::new(telemetry.clone(), MetricsConfig::default());
    store.publish(fixture::eventful());
    assert!(scrape(&store).has("plimsoll_group_partition_lag_records", &[]));

    telemetry.record_reload(false);
    store.reconfigure(MetricsConfig::default());
    assert_eq!(scrape(&store).value("plimsoll_config_last_reload_successful", &[]), 0.0);

    store.reconfigure(MetricsConfig { detail: Detail::Topic, ..MetricsConfig::default() });
    assert!(!scrape(&store).has("plimsoll_group_partition_lag_records", &[]));
}

#[test]
fn a_replaced_snapshot_is_freed_without_another_scrape() {
    let store = store_of(Detail::Partition, usize::MAX, [fixture::eventful()]);
    store.gzip();
    let first = Arc::downgrade(&store.snapshots()[0]);
    store.publish(fixture::eventful());
    assert!(first.upgrade().is_none());
}

/// Reads so slowly that a poll ends during each chunk.
struct SlowScraper {
    store: SnapshotStore,
    chunks: Vec<Vec<u8>>,
}

impl Write for SlowScraper {
    fn write(&mut self, chunk: &[u8]) -> io::Result<usize> {
        self.store.publish(large(9));
        self.chunks.push(chunk.to_vec());
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn plain_text_comes_in_chunks_from_one_poll_and_does_not_hold_up_the_next() {
    let store = store_of(Detail::Partition, usize::MAX, [large(3)]);
    let before = text_of(&store);
    let mut scraper = SlowScraper { store: store.clone(), chunks: Vec::new() };
    store.write_text(&mut scraper).unwrap();

    assert!(scraper.chunks.len() > 5 && scraper.chunks.iter().all(|chunk| chunk.len() < 65 << 10));
    assert!(kafka_part(&String::from_utf8(scraper.chunks.concat()).unwrap()) == kafka_part(&before));
}
