//! The daemon on clusters that withhold rights, lack features or fail. The brokers are real; a proxy stands
//! in front of them where they must misbehave.

mod ages;
mod bootstrap;
mod brokers;
mod cost;
mod managed;
mod network;
mod rights;
mod takeover;
mod tiered;

use harness::{Exporter, ExporterBuilder, Kafka, Page, Records, Version, now_ms, wait_until};
use kafka_protocol::messages::ListGroupsRequest;

const BINARY: &str = env!("CARGO_BIN_EXE_plimsoll");
/// For tests in which no request should time out, however busy the machine is.
const PATIENT: &str = "request_timeout: 2m\n";
const HOUR_MS: i64 = 3_600_000;

fn shared_kafka() -> &'static Kafka {
    Kafka::shared(Version::LATEST)
}

/// A daemon that sees only the groups and topics whose names start with `prefix`.
fn exporter(bootstrap: &str, prefix: &str) -> ExporterBuilder {
    let pattern = format!("{prefix}.*");
    Exporter::builder(BINARY).bootstrap(bootstrap).args([
        "--group.include",
        &pattern,
        "--topic.include",
        &pattern,
    ])
}

/// A group, and a topic of the same name, with 60 of 100 records unread. They are a minute apart.
struct Backlog {
    name: String,
    next_stamped_ms: i64,
}

impl Backlog {
    fn new(kafka: &Kafka, name: &str) -> Self {
        let first_ms = now_ms() - 2 * HOUR_MS;
        kafka.create_topic(name, 1);
        kafka.produce(100, Records::to(name).batch(25).timestamps(move |n| first_ms + n * 60_000));
        kafka.commit(name, name, 0, 40);
        wait_until("every part of the offsets topic to load", || {
            kafka.client().call(&ListGroupsRequest::default(), 4).is_ok_and(|reply| reply.error_code == 0)
        });
        Self { name: name.to_owned(), next_stamped_ms: first_ms + 40 * 60_000 }
    }

    fn labels(&self) -> [(&str, &str); 1] {
        [("group", &self.name)]
    }

    #[track_caller]
    fn wait_for_lag(&self, exporter: &Exporter, records: u32) -> Page {
        exporter.wait_for_value("plimsoll_group_lag_records", &self.labels(), records.into())
    }

    /// How far the exported age is from the truth, and how far it admits that it may be.
    fn age_error(&self, page: &Page) -> Option<(f64, f64)> {
        let truth =
            page.get("plimsoll_last_poll_timestamp_seconds", &[])? - self.next_stamped_ms as f64 / 1000.0;
        let age = page.get("plimsoll_group_lag_seconds", &self.labels())?;
        Some(((age - truth).abs(), page.get("plimsoll_group_lag_uncertainty_seconds", &self.labels())?))
    }

    #[track_caller]
    fn wait_for_exact_age(&self, exporter: &Exporter) -> Page {
        exporter.wait_for("an exact age", |page| {
            self.age_error(page).is_some_and(|(error, uncertainty)| error < 1.0 && uncertainty == 0.0)
        })
    }
}

/// The collectors that are down, by name.
fn failing(page: &Page) -> Vec<&str> {
    let down = page.all("plimsoll_collector_up", &[]).into_iter().filter(|sample| sample.value == 0.0);
    let mut names: Vec<_> = down.map(|sample| sample.label("collector")).collect();
    names.sort_unstable();
    names
}

#[track_caller]
fn wait_until_well(exporter: &Exporter) -> Page {
    exporter.wait_for("every collector to work", |page| {
        page.get("plimsoll_up", &[]) == Some(1.0)
            && page.has("plimsoll_collector_up", &[("collector", "log_dirs")])
            && failing(page).is_empty()
    })
}

fn errors(page: &Page, collector: &str, reason: &str) -> f64 {
    page.sum("plimsoll_collector_errors_total", &[("collector", collector), ("reason", reason)])
}

/// How many lines of the daemon's log hold `words`.
fn logged(exporter: &Exporter, words: &str) -> usize {
    exporter.log().lines().filter(|line| line.contains(words)).count()
}
