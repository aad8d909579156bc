//! One test's corner of a shared broker: a topic and a group of one name, and an exporter that sees only
//! the topics and groups whose names begin with it.

use std::sync::atomic::{AtomicU32, Ordering};

use harness::{ConsumerBuilder, Exporter, ExporterBuilder, Kafka, Labels, Page, Records, Version, now_ms};

pub const MINUTE: i64 = 60_000;
pub const HOUR: i64 = 60 * MINUTE;
pub const YEAR: i64 = 365 * 24 * HOUR;

/// The binary, with more patience for a slow broker than a busy test machine could otherwise count on.
pub fn plimsoll() -> ExporterBuilder {
    Exporter::builder(env!("CARGO_BIN_EXE_plimsoll")).env("PLIMSOLL_REQUEST_TIMEOUT", "60s")
}

/// What an exporter serves after its very first poll, when it has no history to lean on.
#[track_caller]
pub fn first_poll(exporter: ExporterBuilder) -> Page {
    let exporter = exporter.args(["--poll-interval", "10m", "--trend-window", "1h"]).start();
    exporter.wait_for_value("plimsoll_up", &[], 1.0)
}

/// The first page with sizes. A slow broker's are not waited for, so they can miss the first poll.
#[track_caller]
pub fn first_sizes(exporter: ExporterBuilder) -> Page {
    exporter.start().wait_for_series("plimsoll_log_dir_kafka_bytes", &[])
}

#[track_caller]
pub fn assert_healthy(page: &Page) {
    assert!(page.has("plimsoll_collector_up", &[]), "{page}");
    assert!(page.all("plimsoll_collector_up", &[]).iter().all(|collector| collector.value == 1.0), "{page}");
}

pub struct Case {
    pub kafka: &'static Kafka,
    pub name: String,
    /// When the test began, in milliseconds. Records are stamped relative to it.
    pub began: i64,
}

impl Case {
    pub fn new(partitions: i32) -> Self {
        Self::on(Version::LATEST, partitions)
    }

    pub fn on(version: Version, partitions: i32) -> Self {
        Self::with_configs(version, partitions, &[])
    }

    pub fn with_configs(version: Version, partitions: i32, configs: &[(&str, &str)]) -> Self {
        static NUMBER: AtomicU32 = AtomicU32::new(0);
        let kafka = Kafka::shared(version);
        let name = format!("case{:03}", NUMBER.fetch_add(1, Ordering::Relaxed));
        // Or records stamped long ago would expire at once.
        let keep_forever = [("retention.ms", "-1")];
        kafka.create_topic_with(&name, partitions, 1, &[configs, &keep_forever].concat());
        Self { kafka, name, began: now_ms() }
    }

    /// The name of a further topic or group.
    pub fn named(&self, suffix: &str) -> String {
        format!("{}-{suffix}", self.name)
    }

    pub fn records(&self) -> Records {
        Records::to(&self.name)
    }

    /// Records an hour apart, so that an age tells which of them it belongs to.
    pub fn hourly_records(&self) -> Records {
        let first = self.hourly_stamp(0);
        self.records().timestamps(move |index| first + index * HOUR)
    }

    pub fn hourly_stamp(&self, index: i64) -> i64 {
        self.began - YEAR + index * HOUR
    }

    /// Writes to partition 0.
    pub fn produce(&self, count: i64) {
        self.kafka.produce(count, self.records());
    }

    /// Commits on partition 0.
    pub fn commit(&self, offset: i64) {
        self.kafka.commit(&self.name, &self.name, 0, offset);
    }

    pub fn consumer(&self) -> ConsumerBuilder {
        self.kafka.consumer(&self.name, &[&self.name])
    }

    pub fn exporter(&self) -> ExporterBuilder {
        let own = format!("{}.*", self.name);
        plimsoll().watching(self.kafka).args(["--group.include", &own, "--topic.include", &own])
    }

    pub fn group(&self) -> [(&str, &str); 1] {
        [("group", &self.name)]
    }

    pub fn topic(&self) -> [(&str, &str); 1] {
        [("topic", &self.name)]
    }

    pub fn partition<'a>(&'a self, partition: &'a str) -> [(&'a str, &'a str); 2] {
        [("group", &self.name), ("partition", partition)]
    }

    /// Whether a record stamped `stamp` has had this age at some moment of the test.
    pub fn is_age_of(&self, seconds: f64, stamp: i64) -> bool {
        (self.began - stamp..=now_ms() - stamp).contains(&((seconds * 1000.0).round() as i64))
    }

    /// Asserts that a group's age is that of a record stamped `stamp`, and is claimed to be exact.
    #[track_caller]
    pub fn assert_exact_age(&self, page: &Page, group: Labels, stamp: i64) {
        let age = page.value("plimsoll_group_lag_seconds", group);
        let expected = (now_ms() - stamp) / 1000;
        let excerpt = page.excerpt("", group);
        assert!(self.is_age_of(age, stamp), "the age is {age} s, not {expected} s\n{excerpt}");
        assert_eq!(page.value("plimsoll_group_lag_uncertainty_seconds", group), 0.0, "{excerpt}");
    }

    pub fn elapsed_seconds(&self) -> f64 {
        (now_ms() - self.began) as f64 / 1000.0
    }
}
