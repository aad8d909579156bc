//! The plans that need no Kafka.

use std::io::ErrorKind;
use std::net::TcpListener;

use super::{offline, plan};

const PARTITIONS: &str = "partitions --peak-rate 8000 --worker-rate 800";
const DISK: &str =
    "disk --rate 5000 --record-size 600B --retention 7d --replication-factor 3 --compression-ratio 2.5";
const MESSAGE_SIZE: &str = "message-size --size 2MiB --partitions 10 --records-per-batch 5";

#[test]
fn partitions_come_with_their_arithmetic_and_the_warning_about_keys() {
    offline(PARTITIONS)
        .exits(0)
        .shows("at least 8,000/s / 800/s, rounded up 10")
        .shows("Use at least 10 partitions, and 13 to 15 for 30 to 50% headroom.")
        .shows("Adding partitions later breaks key order")
        .shows("auto.offset.reset=latest skip");
    offline("partitions --peak-rate 8000/min --worker-rate 48k/h --headroom 10%")
        .exits(0)
        .shows("Use at least 10 partitions, and 11 for 10% headroom.");

    let report = offline(&format!("{PARTITIONS} --output json")).exits(0).json();
    let keys = ["minimum_partitions", "recommended_partitions_low", "recommended_partitions_high"];
    assert_eq!(keys.map(|key| report[key].as_u64().unwrap()), [10, 13, 15]);
}

#[test]
fn disk_adds_overhang_and_headroom_and_outlives_a_broker() {
    offline(DISK).exits(0).shows("kept by time 5,000/s x 600 B x 604,800 s x 3 / 2.5 1.98 TiB");

    let report = offline(&format!("{DISK} --brokers 6 -o json")).exits(0).json();
    let bytes = |key: &str| report[key].as_u64().unwrap();
    assert_eq!(bytes("retained_bytes"), 2_177_280_000_000);
    // 36 replicas with a segment each, and five minutes of 3.6 MB/s.
    assert_eq!(bytes("segment_overhang_bytes"), (36 << 30) + 1_080_000_000);
    assert_eq!(bytes("total_bytes"), 2_660_417_646_797);
    assert_eq!(bytes("per_broker_bytes"), 665_104_411_699);
}

#[test]
fn a_broker_holds_whole_replicas_and_never_two_of_one_partition() {
    let share = |more: &str| {
        let report = offline(&format!("{DISK} -o json {more}")).exits(0).json();
        let share = super::number(&report["per_broker_bytes"]) * 0.8 / super::number(&report["total_bytes"]);
        (share * 3600.0).round() / 3600.0
    };
    assert_eq!(share("--brokers 3"), 1.0 / 3.0);
    assert_eq!(share("--brokers 4"), 1.0 / 3.0);
    assert_eq!(share("--brokers 11"), 0.1);
    assert_eq!(share("--brokers 11 --partitions 1"), 1.0 / 3.0);
    assert_eq!(share("--brokers 6 --partitions 4"), 0.25);
}

#[test]
fn a_size_limit_caps_what_is_kept() {
    let report = offline(&format!("{DISK} --retention-bytes 1GB --partitions 10 -o json")).exits(0).json();
    assert_eq!(report["retained_bytes"], 30_000_000_000u64);
}

#[test]
fn message_size_shows_the_textbook_figures_beside_the_corrected_ones() {
    offline(MESSAGE_SIZE)
        .exits(0)
        .shows("topic max.message.bytes 2097152 10497024 hard")
        .shows("producer max.request.size 2097152 10497024 hard")
        .shows("producer batch.size 10485760 10486141 soft")
        .shows("producer buffer.memory 104857600 104861410 hard")
        .shows("consumer max.partition.fetch.bytes 10485760 10497024 soft")
        .shows("consumer fetch.max.bytes 104857600 104970240 soft")
        .shows("broker replica.fetch.max.bytes - 10497024 soft")
        .shows("Compress:")
        .shows("Split:")
        .shows("Send a reference:");
    offline("message-size --size 600B").exits(0).shows("pass Kafka's default limits");
}

#[test]
fn no_connection_is_tried_and_no_setting_is_read() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    for line in [PARTITIONS, DISK, MESSAGE_SIZE] {
        let address = listener.local_addr().unwrap().to_string();
        assert_eq!(plan(&address, line).exits(0).stderr, "");
        plan("not an address", line).exits(0);
    }
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn every_figure_refuses_nonsense_by_name() {
    let flags = [
        (PARTITIONS, "peak-rate worker-rate history sample"),
        (DISK, "rate record-size retention retention-bytes replication-factor compression-ratio"),
        (DISK, "partitions segment-size segment-time brokers"),
        (MESSAGE_SIZE, "size partitions records-per-batch"),
    ];
    for (line, flags) in flags {
        for flag in flags.split(' ') {
            for value in ["0", "-1", "-7d", "NaN", "inf", "1e999", "99999999999999999999999", "x"] {
                let outcome = offline(&format!("{line} --{flag} {value}")).exits(2);
                assert_eq!(outcome.complains(&format!("invalid value '{value}' for '--{flag} ")).stdout, "");
            }
        }
    }
}

#[test]
fn figures_that_make_no_sense_together_say_what_to_change() {
    for (line, advice) in [
        ("partitions --peak-rate 1M --worker-rate 1/h", "check the units"),
        ("partitions --peak-rate 8000", "--worker-rate"),
        ("disk --rate 1G --record-size 1GiB --retention 100y", "an exabyte"),
        ("disk --rate 1 --record-size 1 --retention 1d --brokers 2", "3 replicas do not fit on 2 brokers"),
        ("disk --rate 1 --record-size 1 --retention-bytes 1GB", "give --partitions"),
        ("disk --rate 1 --record-size 1 --retention 1M", "minutes or months"),
        ("disk --rate 1 --record-size 1 --retention 1d --headroom 0.3", "from 1% to 1000%"),
        ("disk --rate 1 --record-size 1 --retention 1d --compression-ratio 0.4", "shrinks to 40%"),
        ("message-size --size 500MiB --records-per-batch 5", "lower --records-per-batch"),
        ("message-size --size 500MiB --partitions 100000", "of memory"),
    ] {
        offline(line).exits(2).complains(advice);
    }
}
