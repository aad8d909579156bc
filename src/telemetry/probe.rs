//! The end-to-end probe's series. They exist only while the probe runs, and only for the brokers that it
//! probes.

use std::sync::Arc;
use std::time::Duration;

use prometheus::core::Collector;
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, Registry};

use super::families::{self, Family, remove_cluster};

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
        let counter = |family: Family| IntCounterVec::new(family.opts(), family.labels);
        let histogram = |family: Family| {
            HistogramVec::new(
                HistogramOpts::from(family.opts()).buckets(LATENCY_SECONDS.into()),
                family.labels,
            )
        };
        let series = Self {
            attempts: counter(families::PROBE_ATTEMPTS)?,
            failures: counter(families::PROBE_FAILURES)?,
            lost: counter(families::PROBE_LOST)?,
            produce: histogram(families::PROBE_PRODUCE)?,
            round_trip: histogram(families::PROBE_ROUND_TRIP)?,
        };
        let Self { attempts, failures, lost, produce, round_trip } = series.clone();
        let all: [Box<dyn Collector>; 5] =
            [Box::new(attempts), Box::new(failures), Box::new(lost), Box::new(produce), Box::new(round_trip)];
        all.into_iter().try_for_each(|collector| registry.register(collector))?;
        Ok(series)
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
        let broker = broker.to_string();
        let labels = [&*self.cluster, broker.as_str()];
        // These fail only for a series that is gone already.
        self.series.attempts.remove_label_values(&labels).ok();
        self.series.lost.remove_label_values(&labels).ok();
        self.series.produce.remove_label_values(&labels).ok();
        self.series.round_trip.remove_label_values(&labels).ok();
        for stage in Stage::ALL {
            self.series.failures.remove_label_values(&[labels[0], labels[1], stage.as_str()]).ok();
        }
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
        let ProbeSeries { attempts, failures, lost, produce, round_trip } = &self.series;
        for counters in [attempts, failures, lost] {
            remove_cluster(counters, &self.cluster);
        }
        for histograms in [produce, round_trip] {
            remove_cluster(histograms, &self.cluster);
        }
    }
}
