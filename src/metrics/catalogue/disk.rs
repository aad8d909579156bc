//! Log directories, and the volumes that hold them.

use super::metric::Source::{LogDir, UnknownDisk};
use super::metric::{ABOVE_ZERO, Metric, gauge};
use crate::model::Fullness;

const LEADING_TOPICS: &str = "for the largest and the fastest-growing topics";

pub(super) const METRICS: &[Metric] = &[
    gauge(
        "plimsoll_broker_disk_unknown_info",
        "Always 1; the label says why the fullness of the broker's disks is not known.",
        UnknownDisk(|why, out| out.info(Some([why.as_str()]))),
    )
    .labels(&["reason"])
    .only("while it is not known"),
    gauge(
        "plimsoll_log_dir_online",
        "1 if the broker can use the directory, 0 if it has taken it offline.",
        LogDir(|dir, out| out.value(dir.online)),
    ),
    gauge(
        "plimsoll_log_dir_capacity_bytes",
        "The size of the directory's volume. Directories can share one, so do not add these up.",
        LogDir(|dir, out| out.value(dir.fullness.map(|volume| volume.capacity_bytes))),
    ),
    gauge(
        "plimsoll_log_dir_available_bytes",
        "Bytes that the broker can still write to the directory's volume.",
        LogDir(|dir, out| out.value(dir.fullness.map(|volume| volume.available_bytes))),
    ),
    gauge(
        "plimsoll_log_dir_used_ratio",
        "How full the directory's volume is, from 0 to 1.",
        LogDir(|dir, out| out.value(dir.fullness.map(Fullness::used_ratio))),
    ),
    gauge(
        "plimsoll_log_dir_kafka_bytes",
        "The size of the replicas in the directory.",
        LogDir(|dir, out| out.value(dir.kafka_bytes)),
    ),
    gauge(
        "plimsoll_log_dir_other_bytes",
        "Bytes in use on the directory's volume that are in none of the broker's logs.",
        LogDir(|dir, out| out.value(dir.other_bytes)),
    ),
    gauge(
        "plimsoll_log_dir_growth_bytes_per_second",
        "How fast the directory's volume is filling; negative while it empties.",
        LogDir(|dir, out| out.value(dir.growth_bytes_per_second)),
    ),
    gauge(
        "plimsoll_log_dir_steady_state_ratio",
        "The fullness at which the volume will settle under present inflow and retention. \
         Above 1, it fills up first.",
        LogDir(|dir, out| out.value(dir.steady_state_ratio)),
    )
    .only("if it will settle"),
    gauge(
        "plimsoll_log_dir_full_in_seconds",
        "Time until the volume is full, under present inflow and retention.",
        LogDir(|dir, out| out.value(dir.full_in)),
    )
    .only("if it is set to fill"),
    gauge(
        "plimsoll_log_dir_incoming_bytes",
        "Bytes that replicas being moved into the directory have yet to copy.",
        LogDir(|dir, out| out.above_zero(dir.incoming_bytes)),
    )
    .only(ABOVE_ZERO),
    gauge(
        "plimsoll_log_dir_retention_limit_bytes",
        "The sum of retention.bytes over the directory's replicas that have one.",
        LogDir(|dir, out| out.value(dir.retention_limit_bytes)),
    )
    .only("if any has one"),
    gauge(
        "plimsoll_log_dir_topic_size_bytes",
        "The size of the topic's replicas in the directory.",
        LogDir(|dir, out| dir.topics.iter().for_each(|topic| out.labelled([&topic.name], topic.size_bytes))),
    )
    .labels(&["topic"])
    .only(LEADING_TOPICS),
    gauge(
        "plimsoll_log_dir_topic_growth_bytes_per_second",
        "How fast the topic's replicas in the directory are growing.",
        LogDir(|dir, out| {
            dir.topics.iter().for_each(|topic| out.labelled([&topic.name], topic.growth_bytes_per_second));
        }),
    )
    .labels(&["topic"])
    .only(LEADING_TOPICS),
];
