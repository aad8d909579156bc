//! What the command says of topics with a particular trouble.

use std::io::Write;

use flate2::write::GzEncoder;
use harness::{Records, now_ms};
use serde_json::json;

use super::{assert_predicts, compression, event, events, kinds, number, report, size_on_disk, trial};
use crate::kafka;

#[test]
fn random_bytes_predict_no_gain() {
    kafka().create_topic("noise", 1);
    let noise = |_| std::iter::repeat_with(|| fastrand::u8(..)).take(1000).collect();
    kafka().produce(300, Records::to("noise").values(noise).batch(15).setting("linger.ms", "1000"));
    let report = report("noise", &[]);
    for trial in report["trials"].as_array().unwrap() {
        assert!((0.98..1.02).contains(&number(&trial["ratio"])), "{trial}");
    }
    assert!(report["recommendation"].is_null());
    assert_eq!(kinds(&report), ["incompressible"]);
    compression(&["noise"]).exits(0).shows("No codec or batch size within reach").shows("already compressed");
}

#[test]
fn values_that_were_zipped_by_hand_are_recognised() {
    kafka().create_topic("zipped-by-hand", 1);
    let zip = |number| {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(&event(number)).unwrap();
        encoder.finish().unwrap()
    };
    kafka().produce(200, events("zipped-by-hand").values(zip).batch(50));
    compression(&["zipped-by-hand"])
        .exits(0)
        .shows("compresses each value by hand (gzip)")
        .shows("Send values plain");
}

#[test]
fn tiny_batches_get_a_longer_linger_and_the_settings_give_what_they_promise() {
    kafka().create_topic("tiny", 1);
    kafka().produce(400, events("tiny").codec("lz4").batch(1));
    let report = report("tiny", &[]);
    assert_eq!(report["sample"]["batches"], 400);
    assert_eq!(kinds(&report), ["small_batches", "only_new_batches"]);
    let settings = ["compression.type=zstd", "batch.size=16384", "linger.ms=100"];
    assert_eq!(report["recommendation"]["producer_settings"], json!(settings));

    kafka().create_topic("tiny-cured", 1);
    let pairs = settings.map(|setting| setting.split_once('=').unwrap());
    kafka().produce(400, pairs.iter().fold(events("tiny-cured"), |it, (key, value)| it.setting(key, value)));
    assert_predicts(number(&report["recommendation"]["disk_bytes"]), "tiny-cured");
}

#[test]
fn a_topic_with_a_codec_of_its_own_is_said_to_recompress_and_that_is_predicted_too() {
    kafka().create_topic("forced-not", 1);
    kafka().create_topic_with("forced-gzip", 1, 1, &[("compression.type", "gzip")]);
    kafka().create_topic_with("forced-plain", 1, 1, &[("compression.type", "uncompressed")]);
    for (topic, codec) in [("forced-not", "none"), ("forced-gzip", "lz4"), ("forced-plain", "lz4")] {
        kafka().produce(500, events(topic).codec(codec).batch(50));
    }
    let free = report("forced-not", &[]);
    assert_eq!(kinds(&free), ["only_new_batches"]);
    assert_predicts(number(&trial(&free, "gzip", None)["bytes"]), "forced-gzip");

    compression(&["forced-gzip", "--batch-size=16KiB"])
        .exits(0)
        .shows("newest codec: gzip")
        .shows("compression.type=gzip, so the broker recompresses");
    compression(&["forced-plain", "--batch-size=16KiB"])
        .exits(0)
        .shows("the broker unpacks whatever producers compress")
        .shows("compression.type to producer, or zstd will never reach the disk");
}

#[test]
fn the_disk_follows_from_the_rate_and_the_retention() {
    kafka().create_topic_with("steady", 2, 1, &[("retention.ms", "36000000")]);
    let start = now_ms() - 3_600_000;
    let hourly = events("steady").timestamps(move |number| start + number * 5000);
    kafka().produce(720, hourly.partitions(0..2).batch(40));

    let report = report("steady", &[]);
    assert_eq!(report["disk"]["basis"], "retention_time");
    let ten_hours = 10.0 * size_on_disk("steady");
    assert!((number(&report["disk"]["bytes"]) / ten_hours - 1.0).abs() < 0.05, "{report}");
    compression(&["steady", "--batch-size=16KiB"])
        .exits(0)
        .shows("Disk: 0.2/s ×")
        .shows("× 10 h × 1 replica =")
        .shows("Set on the producers: compression.type=zstd In batches")
        .shows("Only new batches shrink")
        .shows("after 10 h");
}
