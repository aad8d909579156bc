//! The real binary watching real consumers: every status, and the figures that stand beside it.
//!
//! The tests share a broker. Each names its topics and groups after itself, and watches only those.

mod members;
mod rules;
mod statuses;
mod topics;
mod unmeasured;

use harness::{Exporter, ExporterBuilder, Kafka, Page, Version};

const HOUR_MS: i64 = 3_600_000;

fn kafka() -> &'static Kafka {
    Kafka::shared(Version::LATEST)
}

fn exporter_of(prefix: &str) -> ExporterBuilder {
    let pattern = format!("{prefix}.*");
    Exporter::builder(env!("CARGO_BIN_EXE_plimsoll"))
        .watching(kafka())
        .args(["--poll-interval", "250ms", "--trend-window", "3s"])
        .args(["--group.include", &pattern, "--topic.include", &pattern])
}

/// Creates a topic, and watches it and the groups whose names begin with its own.
fn watch(topic: &str, partitions: i32) -> Exporter {
    kafka().create_topic(topic, partitions);
    exporter_of(topic).start()
}

#[track_caller]
fn wait_for_status(exporter: &Exporter, group: &str, status: &str) -> Page {
    exporter.wait_for_series("plimsoll_group_status", &[("group", group), ("status", status)])
}
