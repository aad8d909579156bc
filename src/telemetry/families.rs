//! The declarations of the exporter's own metrics, from which both the registry and the reference are made.

use std::collections::HashMap;

use prometheus::core::{Collector, MetricVec, MetricVecBuilder};
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry};

pub(super) const CLUSTER_LABEL: &str = "kafka_cluster";

/// One metric, as the reference in `docs/metrics.md` lists it.
#[derive(Clone, Copy, Debug)]
pub struct Family {
    /// The full name, prefix included.
    pub name: &'static str,
    /// The word on its `# TYPE` line.
    pub kind: &'static str,
    pub labels: &'static [&'static str],
    pub help: &'static str,
}

impl Family {
    pub fn is_probe_metric(&self) -> bool {
        self.name.starts_with("plimsoll_probe_")
    }

    pub(super) fn opts(self) -> Opts {
        Opts::new(self.name, self.help)
    }

    pub(super) fn counters(self, registry: &Registry) -> prometheus::Result<IntCounterVec> {
        register(registry, IntCounterVec::new(self.opts(), self.labels)?)
    }

    pub(super) fn histograms(self, registry: &Registry, buckets: &[f64]) -> prometheus::Result<HistogramVec> {
        let opts = HistogramOpts::from(self.opts()).buckets(buckets.into());
        register(registry, HistogramVec::new(opts, self.labels)?)
    }
}

pub(super) fn register<C: Collector + Clone + 'static>(
    registry: &Registry,
    metric: C,
) -> prometheus::Result<C> {
    registry.register(Box::new(metric.clone()))?;
    Ok(metric)
}

/// Removes every series of a family that has all of these labels and values.
pub(super) fn remove_series<B: MetricVecBuilder>(vector: &MetricVec<B>, matching: &[(&str, &str)]) {
    for series in vector.collect().iter().flat_map(|family| family.get_metric()) {
        let labels: HashMap<_, _> =
            series.get_label().iter().map(|pair| (pair.name(), pair.value())).collect();
        if matching.iter().all(|(name, value)| labels.get(name) == Some(value)) {
            // This fails only for a series that is gone already.
            vector.remove(&labels).ok();
        }
    }
}

/// Every family of [`super::Telemetry`], except the standard `process_*` ones.
pub const FAMILIES: &[Family] = &[
    BUILD_INFO,
    RELOAD_SUCCESSFUL,
    RELOAD_TIMESTAMP,
    LOG_DROPPED,
    POLLS,
    PANICS,
    ERRORS,
    REQUESTS,
    RECEIVED_BYTES,
    REQUEST_DURATION,
    PROBE_ATTEMPTS,
    PROBE_FAILURES,
    PROBE_LOST,
    PROBE_PRODUCE,
    PROBE_ROUND_TRIP,
];

pub(super) const BUILD_INFO: Family = Family {
    name: "plimsoll_build_info",
    kind: "gauge",
    labels: &["version"],
    help: "Always 1; the label holds the version of Plimsoll.",
};

pub(super) const RELOAD_SUCCESSFUL: Family = Family {
    name: "plimsoll_config_last_reload_successful",
    kind: "gauge",
    labels: &[],
    help: "1 if the last attempt to load the configuration worked, 0 if the previous one is still in force.",
};

pub(super) const RELOAD_TIMESTAMP: Family = Family {
    name: "plimsoll_config_last_reload_success_timestamp_seconds",
    kind: "gauge",
    labels: &[],
    help: "When the configuration in force was loaded.",
};

pub(super) const LOG_DROPPED: Family = Family {
    name: "plimsoll_log_dropped_lines_total",
    kind: "counter",
    labels: &[],
    help: "Lines of Plimsoll's own log that were lost, because standard error was closed or not being read.",
};

pub(super) const POLLS: Family = Family {
    name: "plimsoll_polls_total",
    kind: "counter",
    labels: &[CLUSTER_LABEL],
    help: "Polls finished, whether or not Kafka answered.",
};

pub(super) const PANICS: Family = Family {
    name: "plimsoll_poll_panics_total",
    kind: "counter",
    labels: &[CLUSTER_LABEL],
    help: "Times that a bug ended the cluster's loop, which then started again without its history.",
};

pub(super) const ERRORS: Family = Family {
    name: "plimsoll_collector_errors_total",
    kind: "counter",
    labels: &[CLUSTER_LABEL, "collector", "reason"],
    help: "Failures met while collecting.",
};

pub(super) const REQUESTS: Family = Family {
    name: "plimsoll_kafka_requests_total",
    kind: "counter",
    labels: &[CLUSTER_LABEL, "api"],
    help: "Requests made to brokers.",
};

pub(super) const RECEIVED_BYTES: Family = Family {
    name: "plimsoll_kafka_received_bytes_total",
    kind: "counter",
    labels: &[CLUSTER_LABEL, "api"],
    help: "Bytes in the replies of brokers.",
};

pub(super) const REQUEST_DURATION: Family = Family {
    name: "plimsoll_kafka_request_duration_seconds",
    kind: "histogram",
    labels: &[CLUSTER_LABEL, "api"],
    help: "Time from sending a request to reading its reply.",
};

pub(super) const PROBE_ATTEMPTS: Family = Family {
    name: "plimsoll_probe_attempts_total",
    kind: "counter",
    labels: &[CLUSTER_LABEL, "broker"],
    help: "Times that the probe has tried to pass a record through a broker.",
};

pub(super) const PROBE_FAILURES: Family = Family {
    name: "plimsoll_probe_failures_total",
    kind: "counter",
    labels: &[CLUSTER_LABEL, "broker", "stage"],
    help: "Attempts that failed or ran out of time, by their stage: setup, produce or consume.",
};

pub(super) const PROBE_LOST: Family = Family {
    name: "plimsoll_probe_lost_records_total",
    kind: "counter",
    labels: &[CLUSTER_LABEL, "broker"],
    help: "Probe records that a broker acknowledged, and that were later missing from its log.",
};

pub(super) const PROBE_PRODUCE: Family = Family {
    name: "plimsoll_probe_produce_duration_seconds",
    kind: "histogram",
    labels: &[CLUSTER_LABEL, "broker"],
    help: "Time from sending a probe record to its acknowledgement.",
};

pub(super) const PROBE_ROUND_TRIP: Family = Family {
    name: "plimsoll_probe_round_trip_duration_seconds",
    kind: "histogram",
    labels: &[CLUSTER_LABEL, "broker"],
    help: "Time from sending a probe record to reading it back.",
};
