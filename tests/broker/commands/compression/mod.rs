//! `plimsoll compression`.

mod accuracy;
mod advice;
mod logic;
mod sampling;

use harness::{Kafka, Records, now_ms, text};
use kafka_protocol::messages::DescribeLogDirsRequest;
use kafka_protocol::messages::describe_log_dirs_request::DescribableLogDirTopic;
use serde_json::Value;

use crate::{Outcome, kafka, plimsoll};

/// Stands in every event, and must stand in no output.
const PRIVATE: &str = "private-4111";

/// A shop's click, of about 350 bytes. The same number always gives the same event.
fn event(number: i64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(number.cast_unsigned());
    let action = ["view", "view", "view", "search", "add_to_cart", "checkout"][random.usize(..6)];
    let agent = [
        "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0",
        "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148",
        "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/131.0.0.0 Safari/537.36",
    ][random.usize(..3)];
    let event = serde_json::json!({
        "id": format!("{:032x}", random.u128(..)),
        "sequence": number,
        "action": action,
        "user": { "id": random.u32(..50_000), "card": PRIVATE, "agent": agent },
        "page": format!("https://shop.example/products/{}?ref=home", random.u32(..2000)),
        "price_cents": random.u32(100..20_000),
        "country": (["DE", "FR", "US", "JP", "BR"][random.usize(..5)]),
    });
    event.to_string().into_bytes()
}

/// Keyed events, stamped a millisecond apart.
fn events(topic: &str) -> Records {
    let start = now_ms() - 30_000;
    let keyed = Records::to(topic).keys(|number| format!("{PRIVATE}-{}", number % 977));
    // Batches are cut by their limits, and not by how busy this machine is.
    keyed.values(event).timestamps(move |number| start + number).setting("linger.ms", "1000")
}

fn compression(args: &[&str]) -> Outcome {
    plimsoll(&kafka().bootstrap(), &[&["compression"], args].concat())
}

/// A debug build compresses slowly, so only one batch size is tried unless `args` add more.
fn report(topic: &str, args: &[&str]) -> Value {
    compression(&[&[topic, "--output=json", "--batch-size=16KiB"], args].concat()).exits(0).json()
}

/// `batch_size` is `None` for today's batches.
fn trial<'a>(report: &'a Value, codec: &str, batch_size: Option<u64>) -> &'a Value {
    let is_it = |trial: &&Value| trial["codec"] == codec && trial["batch_size_bytes"].as_u64() == batch_size;
    report["trials"].as_array().unwrap().iter().find(is_it).unwrap()
}

fn kinds(report: &Value) -> Vec<&str> {
    report["findings"].as_array().unwrap().iter().map(|finding| finding["kind"].as_str().unwrap()).collect()
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

/// As DescribeLogDirs reports it.
fn size_on_disk(topic: &str) -> f64 {
    size_on_one_broker(kafka(), topic)
}

fn size_on_one_broker(kafka: &Kafka, topic: &str) -> f64 {
    let partitions = (0..kafka.end_offsets(topic).len() as i32).collect();
    let wanted = DescribableLogDirTopic::default().with_topic(text(topic)).with_partitions(partitions);
    let reply = kafka.client().call(&DescribeLogDirsRequest::default().with_topics(Some(vec![wanted])), 2);
    let topics = reply.unwrap().results.into_iter().flat_map(|dir| dir.topics);
    topics.flat_map(|topic| topic.partitions).map(|replica| replica.partition_size as f64).sum()
}

/// Prints the error too, for the table in docs/compression.md.
#[track_caller]
fn assert_predicts(predicted: f64, topic: &str) {
    let stored = size_on_disk(topic);
    let error = predicted / stored - 1.0;
    println!("{topic}: predicted {predicted} bytes, stored {stored}, error {:+.1}%", error * 100.0);
    assert!(error.abs() <= 0.1, "{topic}: predicted {predicted} bytes, and the broker has {stored}");
}
