//! The end-to-end probe's series. They exist only while the probe runs, and only for the brokers that it
//! probes.

use std::sync::Arc;
use std::time::Duration;

use prometheus::{HistogramVec, IntCounterVec, Registry};

use super::families::{self, CLUSTER_LABEL, remove_series};

const LATENCY_SECONDS: [f64; 11] = [0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0];

/// How far a probe got before it failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The broker could not be given a partition, or the clients could not be made.
    Setup,
    Produce,
    Consume,
}

impl Stage {
    const ALL: [Self; 3] = [Self::Setup, Self::Produce, Self::Consume];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Setup => "setup",
            Self::Produce => "produce",
            Self::Consume => "consume",
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct ProbeSeries {
    attempts: IntCounterVec,
    failures: IntCounterVec,
    lost: IntCounterVec,
    produce: HistogramVec,
    round_trip: HistogramVec,
}

impl ProbeSeries {
    pub(super) fn register(registry: &Registry) -> prometheus::Result<Self> {
        Ok(Self {
            attempts: families::PROBE_ATTEMPTS.counters(registry)?,
            failures: families::PROBE_FAILURES.counters(registry)?,
            lost: families::PROBE_LOST.counters(registry)?,
            produce: families::PROBE_PRODUCE.histograms(registry, &LATENCY_SECONDS)?,
            round_trip: families::PROBE_ROUND_TRIP.histograms(registry, &LATENCY_SECONDS)?,
        })
    }

    fn remove(&self, matching: &[(&str, &str)]) {
        for counters in [&self.attempts, &self.failures, &self.lost] {
            remove_series(counters, matching);
        }
        for histograms in [&self.produce, &self.round_trip] {
            remove_series(histograms, matching);
        }
    }
}

/// Counts one cluster's probes. Dropping it removes their series.
#[derive(Debug)]
pub struct ProbeTelemetry {
    pub(super) cluster: Arc<str>,
    pub(super) series: ProbeSeries,
}

impl ProbeTelemetry {
    /// Starts a broker's series at zero, so that Prometheus sees its first failure as an increase.
    pub fn add_broker(&self, broker: i32) {
        let broker = broker.to_string();
        let labels = [&*self.cluster, broker.as_str()];
        self.series.attempts.with_label_values(&labels);
        self.series.lost.with_label_values(&labels);
        self.series.produce.with_label_values(&labels);
        self.series.round_trip.with_label_values(&labels);
        for stage in Stage::ALL {
            self.series.failures.with_label_values(&[labels[0], labels[1], stage.as_str()]);
        }
    }

    pub fn forget(&self, broker: i32) {
        self.series.remove(&[(CLUSTER_LABEL, &self.cluster), ("broker", &broker.to_string())]);
    }

    pub fn record_attempt(&self, broker: i32, failed_at: Option<Stage>, lost: u64) {
        let broker = broker.to_string();
        let labels = [&*self.cluster, broker.as_str()];
        self.series.attempts.with_label_values(&labels).inc();
        self.series.lost.with_label_values(&labels).inc_by(lost);
        if let Some(stage) = failed_at {
            self.series.failures.with_label_values(&[labels[0], labels[1], stage.as_str()]).inc();
        }
    }

    pub fn record_latency(&self, broker: i32, produce: Option<Duration>, round_trip: Option<Duration>) {
        let broker = broker.to_string();
        for (histogram, time) in [(&self.series.produce, produce), (&self.series.round_trip, round_trip)] {
            if let Some(time) = time {
                histogram.with_label_values(&[&*self.cluster, broker.as_str()]).observe(time.as_secs_f64());
            }
        }
    }
}

impl Drop for ProbeTelemetry {
    fn drop(&mut self) {
        self.series.remove(&[(CLUSTER_LABEL, &self.cluster)]);
    }
}
