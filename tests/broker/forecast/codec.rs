//! A topic whose producers have just begun to compress.

use std::process::Command;

use harness::{Kafka, now_ms, output_of, wait_for, wait_until};
use serde_json::Value;

use crate::{FULL_IN, RECORD_BYTES, Scene, records, watch};

const RECORDS_PER_SECOND: u64 = 20;
const OLD_RECORDS: i64 = 2000;

/// The growth and the seconds left that `plimsoll disk` reports, if it saw growth.
fn by_the_command(kafka: &Kafka) -> Option<(f64, f64)> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_plimsoll"));
    command.args(["disk", "--output=json", "--bootstrap-server", &kafka.bootstrap()]);
    let report: Value = serde_json::from_str(&output_of(&mut command)).unwrap();
    let dir = &report["disks"][0];
    dir["growth_bytes_per_second"].as_f64().zip(dir["full_in_seconds"].as_f64())
}

#[test]
fn the_command_and_a_restarted_daemon_go_by_the_size_of_compressed_records() {
    let Scene { kafka, volume, .. } = &Scene::new(64, &[]);
    kafka.create_topic("clicks", 1);
    let clicks = || records("clicks", 1).values(|_| vec![b'x'; RECORD_BYTES as usize]);
    let gap = 1000 / RECORDS_PER_SECOND as i64;
    let first = now_ms() - OLD_RECORDS * gap;
    kafka.produce(OLD_RECORDS, clicks().timestamps(move |number| first + number * gap));
    let _traffic = kafka.traffic(RECORDS_PER_SECOND, clicks().codec("zstd"));
    wait_until("compressed records", || kafka.end_offsets("clicks")[0] > OLD_RECORDS);

    let command = wait_for("the command to see growth", || by_the_command(kafka).ok_or("none"));
    let page = watch(kafka).wait_for_series(FULL_IN, &[]);
    let daemon = (page.value("plimsoll_log_dir_growth_bytes_per_second", &[]), page.value(FULL_IN, &[]));

    // These records shrink to about a hundredth.
    let most = (RECORDS_PER_SECOND * RECORD_BYTES) as f64 / 10.0;
    for (growth, full_in) in [command, daemon] {
        println!("{growth:.0} bytes a second; full in {full_in:.0} s");
        assert!(growth < most && full_in > volume.available_bytes() as f64 / most);
    }
}
