//! The end-to-end probe's series. They exist only while the probe runs, and only for the brokers that it
//! probes.

use std::sync::Arc;
use std::time::Duration;

use super::families::{CLUSTER_LABEL, Metrics, remove_series};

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

/// Counts one cluster's probes. Dropping it removes their series.
#[derive(Debug)]
pub struct ProbeTelemetry {
    pub(super) cluster: Arc<str>,
    pub(super) all: Arc<Metrics>,
}

impl ProbeTelemetry {
    /// Starts a broker's series at zero, so that Prometheus sees its first failure as an increase.
    pub fn add_broker(&self, broker: i32) {
        let broker = broker.to_string();
        let labels = [&*self.cluster, broker.as_str()];
        self.all.probe_attempts.with_label_values(&labels);
        self.all.probe_lost.with_label_values(&labels);
        self.all.probe_produce.with_label_values(&labels);
        self.all.probe_round_trip.with_label_values(&labels);
        for stage in Stage::ALL {
            self.all.probe_failures.with_label_values(&[labels[0], labels[1], stage.as_str()]);
        }
    }

    pub fn forget(&self, broker: i32) {
        self.remove(&[(CLUSTER_LABEL, &self.cluster), ("broker", &broker.to_string())]);
    }

    pub fn record_attempt(&self, broker: i32, failed_at: Option<Stage>, lost: u64) {
        let broker = broker.to_string();
        let labels = [&*self.cluster, broker.as_str()];
        self.all.probe_attempts.with_label_values(&labels).inc();
        self.all.probe_lost.with_label_values(&labels).inc_by(lost);
        if let Some(stage) = failed_at {
            self.all.probe_failures.with_label_values(&[labels[0], labels[1], stage.as_str()]).inc();
        }
    }

    pub fn record_latency(&self, broker: i32, produce: Option<Duration>, round_trip: Option<Duration>) {
        let (all, broker) = (&self.all, broker.to_string());
        for (histogram, time) in [(&all.probe_produce, produce), (&all.probe_round_trip, round_trip)] {
            if let Some(time) = time {
                histogram.with_label_values(&[&*self.cluster, broker.as_str()]).observe(time.as_secs_f64());
            }
        }
    }

    fn remove(&self, matching: &[(&str, &str)]) {
        for counters in [&self.all.probe_attempts, &self.all.probe_failures, &self.all.probe_lost] {
            remove_series(counters, matching);
        }
        for histograms in [&self.all.probe_produce, &self.all.probe_round_trip] {
            remove_series(histograms, matching);
        }
    }
}

impl Drop for ProbeTelemetry {
    fn drop(&mut self) {
        self.remove(&[(CLUSTER_LABEL, &self.cluster)]);
    }
}
