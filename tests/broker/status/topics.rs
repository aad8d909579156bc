//! Figures that come from a topic's settings, sizes and batches.

use std::ops::RangeInclusive;

use harness::{Exporter, Labels, Page, Records, now_ms};

use crate::{HOUR_MS, exporter_of, kafka, watch};

#[track_caller]
fn wait_within(exporter: &Exporter, name: &str, labels: Labels, range: RangeInclusive<f64>) -> Page {
    exporter.wait_for(&format!("{name} to be in {range:?}"), |page| {
        page.get(name, labels).is_some_and(|value| range.contains(&value))
    })
}

#[test]
fn the_margin_by_time_is_the_retention_less_the_age_of_the_oldest_unread_record() {
    let (name, group) = ("expiring", &[("group", "expiring")]);
    kafka().create_topic_with(name, 1, 1, &[("retention.ms", &(5 * HOUR_MS).to_string())]);
    kafka().produce(10, Records::to(name).stamped(now_ms() - 4 * HOUR_MS));
    kafka().produce(10, Records::to(name).stamped(now_ms() - 2 * HOUR_MS));
    kafka().commit(name, name, 0, 10);
    let exporter = exporter_of(name).start();
    let page = wait_within(&exporter, "plimsoll_group_retention_margin_seconds", group, 10_000.0..=10_800.0);
    assert_eq!(page.value("plimsoll_topic_retention_seconds", &[("topic", name)]), 18_000.0);

    kafka().commit(name, name, 0, 20);
    let page = exporter.wait_for_value("plimsoll_group_lag_records", group, 0.0);
    assert!(!page.has("plimsoll_group_retention_margin_seconds", group));
}

#[test]
fn unread_bytes_beyond_the_size_limit_leave_no_margin() {
    let (name, group) = ("capped", &[("group", "capped")]);
    kafka().create_topic_with(name, 1, 1, &[("retention.bytes", "100000")]);
    kafka().produce(200, Records::to(name).size(1000));
    kafka().commit(name, name, 0, 50);
    let exporter = exporter_of(name).start();
    // Each record has a few bytes of framing, and each batch 61.
    wait_within(&exporter, "plimsoll_group_lag_bytes", group, 150_000.0..=162_000.0);
    exporter.wait_for_value("plimsoll_group_retention_margin_seconds", group, 0.0);
}

#[test]
fn records_are_counted_through_deletion_and_a_hot_partition_shows_as_skew() {
    let (name, topic) = ("skewed", &[("topic", "skewed")]);
    let exporter = watch(name, 4);
    exporter.wait_for_value("plimsoll_topic_records_total", topic, 0.0);
    kafka().produce(300, Records::to(name));
    exporter.wait_for_value("plimsoll_topic_records_total", topic, 300.0);
    kafka().delete_records(name, 0, 250);
    kafka().produce(20, Records::to(name));
    exporter.wait_for_value("plimsoll_topic_records_total", topic, 320.0);

    let hot = kafka().traffic(200, Records::to(name));
    wait_within(&exporter, "plimsoll_topic_skew_ratio", topic, 3.99..=4.01);
    drop(hot);
    let _even = kafka().traffic(4000, Records::to(name).partitions(0..4));
    wait_within(&exporter, "plimsoll_topic_skew_ratio", topic, 1.0..=1.3);
}

#[test]
fn batches_show_their_codec_compression_and_sizes_without_any_group() {
    let codecs = ["none", "gzip", "snappy", "lz4", "zstd"];
    for codec in codecs {
        let name = format!("packed-{codec}");
        kafka().create_topic_with(&name, 1, 1, &[("max.message.bytes", "500000")]);
        // One batch, with every tenth record large. Uncompressed, it does not fit the first read.
        let values = |number| vec![b'x'; if number % 10 == 0 { 2000 } else { 200 }];
        let records = Records::to(&name).codec(codec).values(values).batch(100).setting("linger.ms", "10000");
        kafka().produce(100, records);
    }
    let exporter = exporter_of("packed").start();
    for codec in codecs {
        let name = format!("packed-{codec}");
        let topic = &[("topic", name.as_str())];
        exporter.wait_for_value("plimsoll_topic_max_batch_bytes", topic, 500_000.0);
        exporter.wait_for_series("plimsoll_topic_size_bytes", topic);
        let page = exporter.wait_for_series("plimsoll_topic_codec_info", &[topic[0], ("codec", codec)]);
        let figure = |name| page.value(&format!("plimsoll_topic_{name}"), topic);
        let stored = figure("size_bytes");
        assert_eq!(figure("largest_batch_bytes"), stored, "{codec}");
        assert!((2000.0..2020.0).contains(&figure("record_size_p95_bytes")), "{codec}");
        // The values add up to 38,000 bytes, and framing to about a thousand.
        assert!((38_000.0..39_500.0).contains(&(figure("compression_ratio") * stored)), "{codec}");
        assert_eq!(figure("compression_ratio") > 5.0, codec != "none");
    }
}
