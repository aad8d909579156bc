//! Predictions made from an uncompressed topic, against what a broker stores when producers follow them.

use std::fs;

use harness::{Kafka, Version, output_of, repository, scratch_dir};

use super::{assert_predicts, event, events, number, report, size_on_disk, size_on_one_broker, trial};
use crate::{kafka, plimsoll};

const CODECS: [&str; 4] = ["gzip", "snappy", "lz4", "zstd"];

#[test]
fn the_java_client_stores_within_a_tenth_of_the_prediction_for_each_codec() {
    let file = scratch_dir("events").join("events.json");
    fs::write(&file, Vec::from_iter((0..1200).map(event)).join(&b'\n')).unwrap();
    let counts = ["10", "400"];
    for codec in CODECS.into_iter().chain(["none"]) {
        counts.iter().for_each(|count| kafka().create_topic(&format!("java-{codec}-{count}"), 1));
    }
    let writer = repository().join("tests/broker/commands/compression/EventWriter.java");
    output_of(Version::LATEST.java().arg(writer).arg(kafka().bootstrap()).arg(file).arg("java").args(counts));

    for count in counts {
        let plain = format!("java-none-{count}");
        let report = report(&plain, &[]);
        assert_eq!(report["sample"]["records"], 1200);
        // Framing, keys and headers are counted to the byte.
        assert_eq!(number(&trial(&report, "none", None)["bytes"]), size_on_disk(&plain));
        for codec in CODECS {
            assert_predicts(number(&trial(&report, codec, None)["bytes"]), &format!("java-{codec}-{count}"));
        }
    }
}

#[test]
fn librdkafka_stores_within_a_tenth_of_what_a_part_of_the_topic_predicts_for_other_batch_sizes() {
    let write = |topic: &str, codec, batch_size: u64| {
        // With a retention time, a topic that has taken a minute to write is sized by its rate instead.
        kafka().create_topic_with(topic, 2, 1, &[("retention.ms", "-1")]);
        let records = events(topic).partitions(0..2).codec(codec);
        kafka().produce(6000, records.setting("batch.size", &batch_size.to_string()));
    };
    write("rdkafka-none", "none", 4096);
    let report = report("rdkafka-none", &["--max-bytes=1MiB", "--batch-size=256KiB"]);
    assert!((2500.0..3500.0).contains(&number(&report["sample"]["records"])), "{}", report["sample"]);
    assert_eq!(number(&report["disk"]["bytes"]), size_on_disk("rdkafka-none"));

    for codec in CODECS {
        for batch_size in [16 << 10, 256 << 10] {
            let topic = format!("rdkafka-{codec}-{batch_size}");
            write(&topic, codec, batch_size);
            assert_predicts(number(&trial(&report, codec, Some(batch_size))["disk_bytes"]), &topic);
        }
    }
}

#[test]
fn a_compressed_topic_tells_what_it_takes_now_and_would_take_plain() {
    for (topic, codec) in [("packed", "snappy"), ("unpacked", "none")] {
        kafka().create_topic(topic, 1);
        kafka().produce(600, events(topic).codec(codec).batch(50));
    }
    let report = report("packed", &[]);
    assert_eq!(report["sample"]["codecs"], serde_json::json!(["snappy"]));
    assert_eq!(number(&report["sample"]["stored_bytes"]), size_on_disk("packed"));
    assert_predicts(number(&trial(&report, "none", None)["disk_bytes"]), "unpacked");
    assert!(number(&trial(&report, "none", None)["saved_bytes"]) < 0.0);
}

#[test]
fn a_busy_partition_outweighs_quiet_ones_and_every_replica_counts() {
    let kafka = Kafka::builder().brokers(3).start();
    for codec in ["none", "zstd"] {
        // Without a retention the disk is the present size. Every write waits for all three copies.
        kafka.create_topic_with(codec, 4, 3, &[("retention.ms", "-1"), ("min.insync.replicas", "3")]);
        kafka.produce(8000, events(codec).partition(0).codec(codec).batch(50));
        kafka.produce(450, events(codec).partitions(1..4).codec(codec).batch(1));
    }
    let args = ["compression", "none", "--max-bytes=1MiB", "--batch-size=16KiB", "--output=json"];
    let report = plimsoll(&kafka.bootstrap(), &args).exits(0).json();
    assert_eq!(report["sample"]["partitions"], 4);
    assert_eq!(number(&report["disk"]["bytes"]), 3.0 * size_on_one_broker(&kafka, "none"));
    let stored = 3.0 * size_on_one_broker(&kafka, "zstd");
    let error = number(&trial(&report, "zstd", None)["disk_bytes"]) / stored - 1.0;
    println!("one busy partition of four, on three replicas: error {:+.1}%", error * 100.0);
    assert!(error.abs() <= 0.1, "{report}");
}
