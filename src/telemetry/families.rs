//! The declarations of the exporter's own metrics, from which both the registry and the reference are made.

use std::collections::HashMap;
use std::sync::LazyLock;

use prometheus::core::{Collector, MetricVec, MetricVecBuilder};
use prometheus::{
    HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry,
};

pub(super) const CLUSTER_LABEL: &str = "kafka_cluster";

/// Few buckets, because each is a series for every API of every cluster.
const REQUEST_SECONDS: [f64; 6] = [0.005, 0.025, 0.1, 0.5, 2.5, 10.0];
const PROBE_SECONDS: [f64; 11] = [0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0];

/// Every family of [`super::Telemetry`], except the standard `process_*` ones.
pub static FAMILIES: LazyLock<Vec<Family>> = LazyLock::new(|| Metrics::new().declared.families);

/// It is counted outside any registry, because the log starts first.
pub(super) static DROPPED_LINES: LazyLock<IntCounter> =
    LazyLock::new(|| IntCounter::new(LOG_DROPPED.name, LOG_DROPPED.help).expect("a valid name"));

const LOG_DROPPED: Family = Family {
    name: "plimsoll_log_dropped_lines_total",
    kind: "counter",
    labels: &[],
    help: "Lines of Plimsoll's own log that were lost, because standard error was closed or not being read.",
};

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
}

#[derive(Debug)]
pub(super) struct Metrics {
    pub reload_successful: IntGauge,
    pub reload_timestamp: IntGauge,
    pub polls: IntCounterVec,
    pub panics: IntCounterVec,
    pub errors: IntCounterVec,
    pub requests: IntCounterVec,
    pub received_bytes: IntCounterVec,
    pub request_duration: HistogramVec,
    pub probe_attempts: IntCounterVec,
    pub probe_failures: IntCounterVec,
    pub probe_lost: IntCounterVec,
    pub probe_produce: HistogramVec,
    pub probe_round_trip: HistogramVec,
    pub declared: Declared,
}

impl Metrics {
    /// The reference lists the metrics in this order.
    pub fn new() -> Self {
        let mut declared = Declared::default();
        #[cfg(target_os = "linux")]
        declared.register(prometheus::process_collector::ProcessCollector::for_self());

        let (name, labels) = ("plimsoll_build_info", &["version"]);
        let help = "Always 1; the label holds the version of Plimsoll.";
        let build_info = IntGaugeVec::new(Opts::new(name, help), labels);
        let build_info = declared.add(Family { name, kind: "gauge", labels, help }, build_info);
        build_info.with_label_values(&[env!("CARGO_PKG_VERSION")]).set(1);
        let reload_successful = declared.gauge("plimsoll_config_last_reload_successful", "1 if the last attempt to load the configuration worked, 0 if the previous one is still in force.");
        let reload_timestamp = declared.gauge(
            "plimsoll_config_last_reload_success_timestamp_seconds",
            "When the configuration in force was loaded.",
        );
        declared.add(LOG_DROPPED, Ok(DROPPED_LINES.clone()));
        Self {
            reload_successful,
            reload_timestamp,
            polls: declared.counters(
                "plimsoll_polls_total",
                &[CLUSTER_LABEL],
                "Polls finished, whether or not Kafka answered.",
            ),
            panics: declared.counters(
                "plimsoll_poll_panics_total",
                &[CLUSTER_LABEL],
                "Times that a bug ended the cluster's loop, which then started again without its history.",
            ),
            errors: declared.counters(
                "plimsoll_collector_errors_total",
                &[CLUSTER_LABEL, "collector", "reason"],
                "Failures met while collecting.",
            ),
            requests: declared.counters(
                "plimsoll_kafka_requests_total",
                &[CLUSTER_LABEL, "api"],
                "Requests made to brokers.",
            ),
            received_bytes: declared.counters(
                "plimsoll_kafka_received_bytes_total",
                &[CLUSTER_LABEL, "api"],
                "Bytes in the replies of brokers.",
            ),
            request_duration: declared.histograms(
                "plimsoll_kafka_request_duration_seconds",
                &[CLUSTER_LABEL, "api"],
                "Time from sending a request to reading its reply.",
                &REQUEST_SECONDS,
            ),
            probe_attempts: declared.counters(
                "plimsoll_probe_attempts_total",
                &[CLUSTER_LABEL, "broker"],
                "Times that the probe has tried to pass a record through a broker.",
            ),
            probe_failures: declared.counters(
                "plimsoll_probe_failures_total",
                &[CLUSTER_LABEL, "broker", "stage"],
                "Attempts that failed or ran out of time, by their stage: setup, produce or consume.",
            ),
            probe_lost: declared.counters(
                "plimsoll_probe_lost_records_total",
                &[CLUSTER_LABEL, "broker"],
                "Probe records that a broker acknowledged, and that were later missing from its log.",
            ),
            probe_produce: declared.histograms(
                "plimsoll_probe_produce_duration_seconds",
                &[CLUSTER_LABEL, "broker"],
                "Time from sending a probe record to its acknowledgement.",
                &PROBE_SECONDS,
            ),
            probe_round_trip: declared.histograms(
                "plimsoll_probe_round_trip_duration_seconds",
                &[CLUSTER_LABEL, "broker"],
                "Time from sending a probe record to reading it back.",
                &PROBE_SECONDS,
            ),
            declared,
        }
    }
}

/// A registry, and the list of what has been declared in it.
#[derive(Debug, Default)]
pub(super) struct Declared {
    pub registry: Registry,
    families: Vec<Family>,
}

type Text = &'static str;

impl Declared {
    fn gauge(&mut self, name: Text, help: Text) -> IntGauge {
        self.add(Family { name, kind: "gauge", labels: &[], help }, IntGauge::new(name, help))
    }

    fn counters(&mut self, name: Text, labels: &'static [Text], help: Text) -> IntCounterVec {
        let counters = IntCounterVec::new(Opts::new(name, help), labels);
        self.add(Family { name, kind: "counter", labels, help }, counters)
    }

    fn histograms(&mut self, name: Text, labels: &'static [Text], help: Text, le: &[f64]) -> HistogramVec {
        let histograms = HistogramVec::new(HistogramOpts::new(name, help).buckets(le.into()), labels);
        self.add(Family { name, kind: "histogram", labels, help }, histograms)
    }

    fn add<C: Collector + Clone + 'static>(&mut self, family: Family, metric: prometheus::Result<C>) -> C {
        let metric = metric.expect("the names are valid constants");
        self.register(metric.clone());
        self.families.push(family);
        metric
    }

    fn register(&self, collector: impl Collector + 'static) {
        self.registry.register(Box::new(collector)).expect("the names are distinct constants");
    }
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
