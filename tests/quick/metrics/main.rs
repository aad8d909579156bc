//! The text of a scrape, made from fixed snapshots, and all that must agree with the catalogue.
//!
//! `UPDATE_GOLDEN=1 cargo test --test metrics` rewrites `golden.prom` and the tables of `docs/metrics.md`.

mod fixture;
mod golden;
mod limit;
mod reference;
mod store;
mod users;

use std::{env, fs};

use harness::{Page, repository};
use plimsoll::config::{Detail, MetricsConfig};
use plimsoll::metrics::SnapshotStore;
use plimsoll::model::Snapshot;
use plimsoll::telemetry::Telemetry;

fn store_of(
    detail: Detail,
    max_series: usize,
    snapshots: impl IntoIterator<Item = Snapshot>,
) -> SnapshotStore {
    let store = SnapshotStore::new(Telemetry::new(), MetricsConfig { detail, max_series });
    snapshots.into_iter().for_each(|snapshot| store.publish(snapshot));
    store
}

fn text_of(store: &SnapshotStore) -> String {
    let mut text = Vec::new();
    store.write_text(&mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn scrape_of(store: &SnapshotStore) -> Page {
    Page::parse(text_of(store))
}

/// The scrape without the exporter's own series, which come last and differ from run to run.
fn kafka_part(text: &str) -> &str {
    text.split_once("# HELP plimsoll_build_info").expect("every scrape has build info").0
}

/// The name on a line of a scrape, unless it is a comment.
fn series_name(line: &str) -> Option<&str> {
    line.split(['{', ' ']).next().filter(|name| *name != "#")
}

#[track_caller]
fn assert_file_is(path: &str, expected: &str) {
    let file = repository().join(path);
    if env::var_os("UPDATE_GOLDEN").is_some() {
        fs::write(&file, expected).unwrap();
    }
    let actual = fs::read_to_string(&file).unwrap();
    let difference = actual.lines().zip(expected.lines()).find(|(actual, expected)| actual != expected);
    let (has, wants) = difference.unwrap_or(("one end", "another"));
    assert!(
        actual.lines().eq(expected.lines()),
        "{path} is out of date. It has\n  {has}\nwhere the code gives\n  {wants}\n\
         If the change is intended, run `UPDATE_GOLDEN=1 cargo test --test metrics`."
    );
}
