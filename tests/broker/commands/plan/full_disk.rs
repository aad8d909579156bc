//! The advice for a disk that one producer fills, with each of its commands run as printed.

use harness::{Kafka, MIB, Records, Volume, now_ms, wait_for, wait_until};

use super::as_printed;
use crate::{MINUTE_MS, plimsoll, with_offsets_topic};

#[test]
fn a_runaway_producer_is_named_and_the_commands_throttle_and_then_stop_it() {
    let volume = Volume::new(512 * MIB);
    let kafka = with_offsets_topic(Kafka::builder().log_dir(1, volume.log_dir()).start());
    for topic in ["archive", "clicks"] {
        kafka.create_topic(topic, 1);
    }
    kafka.produce(2000, Records::to("archive").size(10_000));
    // A record a second for an hour, and 50 a second for the last five minutes.
    let (began, clicks) = (now_ms() - 5 * MINUTE_MS, || Records::to("clicks").size(500));
    kafka.produce(3600, clicks().timestamps(move |record| began - (3600 - record) * 1000));
    kafka.produce(15_000, clicks().timestamps(move |record| began + record * 20));
    let traffic = kafka.traffic(50, clicks());
    volume.fill_to(0.81);

    let finding = wait_for("a sample in which the rise shows", || {
        let report = plimsoll(&kafka.bootstrap(), &["disk", "--output=json", "--sample=2s"]).exits(0).json();
        let finding = report["disks"][0]["finding"].clone();
        let text = finding.to_string();
        (text.contains("-fold at about") && text.contains("--entity-default")).then_some(finding).ok_or(text)
    });
    drop(traffic);
    println!("{finding:#}");
    assert!(finding["summary"].as_str().unwrap().contains("; clicks "), "{finding}");

    let open = kafka.begin_transaction(1, clicks());
    let commands = Vec::from_iter(finding["action"].as_str().unwrap().split('`').skip(1).step_by(2));
    let [retention, compression, throttle, stop] = commands[..] else { panic!("{commands:?}") };
    as_printed(&kafka, retention).exits(0).shows("Made now, the change would");
    as_printed(&kafka, compression).exits(0);
    as_printed(&kafka, throttle).exits(0);
    wait_until("the quota to show", || {
        let quotas =
            kafka.tool("ConfigCommand", &["--describe", "--entity-type", "clients", "--entity-default"]);
        quotas.contains("producer_byte_rate=")
    });
    as_printed(&kafka, stop).exits(0);
    wait_until("writes to be refused", || kafka.try_produce(1, clicks()).is_err());

    let end = kafka.end_offsets("clicks")[0];
    open.commit();
    wait_until("the transaction's marker to be admitted", || kafka.end_offsets("clicks")[0] > end);
}
