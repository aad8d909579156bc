//! Disk forecasts against real brokers on small real volumes.

mod codec;
mod filling;
mod moving;
mod stuck;

use harness::{Exporter, Kafka, MIB, Page, Records, Volume};

const FULL_IN: &str = "plimsoll_log_dir_full_in_seconds";
const RECORD_BYTES: u64 = 10_000;
/// The least that Kafka 4 allows.
const SMALL_SEGMENTS: (&str, &str) = ("segment.bytes", "1048576");

/// A broker with a volume to itself. The fields stand in the order in which they must go.
struct Scene {
    exporter: Exporter,
    kafka: Kafka,
    volume: Volume,
}

impl Scene {
    fn new(volume_mib: u64, properties: &[(&str, &str)]) -> Self {
        let volume = Volume::new(volume_mib * MIB);
        let builder = Kafka::builder().log_dir(1, volume.log_dir());
        let kafka =
            properties.iter().fold(builder, |builder, (key, value)| builder.property(key, value)).start();
        Self { exporter: watch(&kafka), kafka, volume }
    }

    /// Scrapes each poll until `topic` has lost `bytes` to retention, and fails if the disk is set to fill.
    /// A machine that holds retention up for seconds earns a true forecast, so a few are let through.
    #[track_caller]
    fn assert_sawtooth_is_quiet(&self, topic: &str, bytes: u64) -> Page {
        let (mut polls, mut forecasts) = (0, 0);
        let page = harness::wait_for("retention to delete", || {
            let page = self.exporter.after_polls(1);
            polls += 1;
            forecasts += u32::from(page.has(FULL_IN, &[]));
            let deleted = page.sum("plimsoll_topic_deleted_bytes_total", &[("topic", topic)]);
            if deleted >= bytes as f64 { Ok(page) } else { Err(deleted) }
        });
        println!("{forecasts} of {polls} polls of a sawtooth had a forecast");
        assert!(forecasts <= polls / 3, "{forecasts} of {polls} polls had a forecast");
        page
    }
}

fn watch(kafka: &Kafka) -> Exporter {
    Exporter::builder(env!("CARGO_BIN_EXE_plimsoll")).watching(kafka).args(["--detail", "full"]).start()
}

fn records(topic: &str, partitions: i32) -> Records {
    Records::to(topic).partitions(0..partitions).size(RECORD_BYTES as usize)
}

/// The partition of `topic` that takes the most room, and whether it takes more than all others together.
fn largest_partition(page: &Page, topic: &str) -> Option<(String, bool)> {
    let sizes = page.all("plimsoll_partition_size_bytes", &[("topic", topic)]);
    let largest = sizes.iter().max_by(|a, b| a.value.total_cmp(&b.value))?;
    let total: f64 = sizes.iter().map(|size| size.value).sum();
    Some((largest.label("partition").to_owned(), largest.value > total / 2.0))
}
