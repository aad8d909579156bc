//! The settings of `plan message-size`, as printed, tried with Kafka's Java client on a real broker.

use std::collections::BTreeMap;

use harness::{Version, output_of, repository};

use super::offline;
use crate::kafka;

const SIZE: u64 = 2 << 20;

/// By scope and name.
#[derive(Clone)]
struct Settings(BTreeMap<(String, String), String>);

impl Settings {
    /// `column` is `textbook` or `recommended`.
    fn printed(column: &str, partitions: i32, records_per_batch: i32) -> Self {
        let flags =
            format!("--size {SIZE} --partitions {partitions} --records-per-batch {records_per_batch}");
        let report = offline(&format!("message-size {flags} -o json")).exits(0).json();
        let rows = report["settings"].as_array().unwrap().iter().filter(|row| !row[column].is_null());
        let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
        Self(rows.map(|row| ((text(&row["scope"]), text(&row["name"])), row[column].to_string())).collect())
    }

    fn with(mut self, scope: &str, name: &str, value: impl ToString) -> Self {
        self.0.insert((scope.into(), name.into()), value.to_string());
        self
    }

    fn of(&self, scope: &str) -> Vec<(&str, &str)> {
        let own = self.0.iter().filter(|((own, _), _)| own == scope);
        own.map(|((_, name), value)| (name.as_str(), value.as_str())).collect()
    }

    /// Creates the topic, and gives the arguments for one trial. The broker keeps its defaults.
    fn trial(&self, name: &str, partitions: i32, records_each: i32) -> [String; 5] {
        let topic = format!("plan-large-{name}");
        kafka().create_topic_with(&topic, partitions, 1, &self.of("topic"));
        let pairs =
            |scope| Vec::from_iter(self.of(scope).iter().map(|(key, value)| format!("{key}={value}")));
        let [producer, consumer] = ["producer", "consumer"].map(|scope| pairs(scope).join(","));
        [topic, partitions.to_string(), records_each.to_string(), producer, consumer]
    }
}

/// What came of each trial.
fn run(trials: &[[String; 5]]) -> Vec<String> {
    let mut java = Version::LATEST.java();
    java.arg(repository().join("tests/broker/commands/plan/LargeRecords.java"));
    java.args([kafka().bootstrap(), SIZE.to_string()]).args(trials.concat());
    let printed = output_of(&mut java);
    trials.iter().for_each(|trial| kafka().delete_topic(&trial[0]));
    printed.lines().map(String::from).collect()
}

#[test]
fn the_recommended_settings_carry_full_batches_with_any_codec() {
    let five = Settings::printed("recommended", 10, 5);
    let mut default_consumer = five.clone();
    default_consumer.0.retain(|(scope, _), _| scope != "consumer");
    let mut trials = vec![five.trial("full", 10, 5), default_consumer.trial("soft", 1, 10)];
    for codec in ["none", "gzip", "snappy", "lz4", "zstd"] {
        let one = Settings::printed("recommended", 1, 1).with("producer", "compression.type", codec);
        trials.push(one.trial(codec, 1, 2));
    }
    let outcomes = run(&trials);
    assert_eq!(outcomes[..2], ["read 50, 5 to a batch, 0 refused", "read 10, 5 to a batch, 0 refused"]);
    assert_eq!(outcomes[2..], ["read 2, 1 to a batch, 0 refused"; 5]);
}

#[test]
fn the_textbook_settings_fail_in_the_producer_then_in_the_broker_then_for_a_batch() {
    let textbook = Settings::printed("textbook", 10, 5);
    let producer_fixed = textbook.clone().with("producer", "max.request.size", 20 << 20);
    let one_record_fits = producer_fixed.clone().with("topic", "max.message.bytes", SIZE + 1024);
    let outcomes = run(&[
        textbook.trial("textbook", 1, 1),
        producer_fixed.trial("framed", 1, 1),
        one_record_fits.trial("batched", 1, 4),
    ]);
    let too_large =
        |outcome: &str, words| outcome.contains("RecordTooLargeException") && outcome.contains(words);
    assert!(too_large(&outcomes[0], "max.request.size"), "{outcomes:?}");
    assert!(too_large(&outcomes[1], "the server will accept"), "{outcomes:?}");
    // This client splits a refused batch until it passes.
    assert!(
        outcomes[2].starts_with("read 4, 4 to a batch") && !outcomes[2].ends_with(" 0 refused"),
        "{outcomes:?}"
    );
}
