//! `plimsoll disk`.

use harness::proxy::{ApiKey, Fault, Proxy};
use harness::{Kafka, MIB, Records, Volume, now_ms, wait_for, wait_until};

use crate::{kafka, nowhere, plimsoll};

#[test]
fn a_filling_volume_shows_its_level_its_growth_its_time_left_and_the_topic_to_blame() {
    let volume = Volume::new(64 * MIB);
    let kafka = Kafka::builder().log_dir(1, volume.log_dir()).start();
    kafka.create_topic("clicks", 1);
    let start = now_ms() - 100_000;
    let clicks = || Records::to("clicks").size(1000).batch(20);
    kafka.produce(2000, clicks().timestamps(move |number| start + number * 50));
    let _traffic = kafka.traffic(20, clicks());
    wait_until("the traffic to flow", || kafka.end_offsets("clicks")[0] > 2000);
    volume.fill_to(0.81);

    let disk = |args: &[&str]| plimsoll(&kafka.bootstrap(), &[&["disk"], args].concat());
    disk(&["--max-used=99%", "--sample=0s"]).exits(0).shows("[################|").shows("kafka clicks");
    disk(&["--max-used=80", "--sample=0s"]).exits(1).complains("--max-used is not met: broker 1");

    let report = wait_for("a sample in which the topic grew", || {
        let report = disk(&["--output=json", "--sample=1s"]).exits(0).json();
        if report["disks"][0]["full_in_seconds"].is_null() { Err(report) } else { Ok(report) }
    });
    let dir = &report["disks"][0];
    assert_eq!(dir["capacity_bytes"], volume.capacity_bytes());
    let figure = |key: &str| dir[key].as_f64().unwrap_or_else(|| panic!("no {key} in {dir}"));
    let growth = figure("growth_bytes_per_second");
    assert!((5_000.0..60_000.0).contains(&growth), "20 kB are written each second: {dir}");
    assert!((0.5..2.0).contains(&(figure("full_in_seconds") * growth / figure("available_bytes"))), "{dir}");
    assert!(dir["finding"]["summary"].as_str().unwrap().contains("clicks"), "{dir}");
}

#[test]
fn a_mounted_volume_is_measured_while_its_broker_is_down() {
    let volume = Volume::new(8 * MIB);
    volume.fill_to(0.5);
    let path = volume.path().to_str().unwrap();
    plimsoll(&nowhere(), &["disk", "--broker-id=1", "--log-dir", path])
        .exits(0)
        .shows("50%")
        .complains("refused");
}

#[test]
fn a_disk_that_cannot_be_read_is_a_failure_and_one_without_a_size_passes_no_limit() {
    let proxy = Proxy::before(kafka());
    proxy.offer(ApiKey::DescribeLogDirs, 1..=3);
    plimsoll(&proxy.bootstrap(), &["disk", "--sample=0s"]).exits(0).complains("no capacity is reported");
    plimsoll(&proxy.bootstrap(), &["disk", "--max-used=100", "--sample=0s"])
        .exits(1)
        .complains("unknown fullness");
    proxy.fault(ApiKey::DescribeLogDirs, Fault::CutShort);
    plimsoll(&proxy.bootstrap(), &["disk", "--sample=0s"])
        .exits(1)
        .complains("cannot read the disks of broker 1");
}
