//! What Plimsoll reports about itself: its own counters and histograms, and its log.
//!
//! These few series live in a `prometheus` registry. The many that describe Kafka are written straight from
//! snapshots by `metrics`.

mod families;
mod log_queue;
mod logging;
mod probe;
mod throttle;

use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use prometheus::{Encoder, TextEncoder};

use families::{CLUSTER_LABEL, Metrics, remove_series};
pub use families::{FAMILIES, Family};
pub use log_queue::LogQueue;
pub use logging::{Logging, printable};
pub use probe::{ProbeTelemetry, Stage};
pub use throttle::Throttle;

/// The process's own series. Clones share them.
#[derive(Clone, Debug)]
pub struct Telemetry(Arc<Metrics>);

impl Telemetry {
    pub fn new() -> Self {
        let telemetry = Self(Arc::new(Metrics::new()));
        // As in Prometheus, the configuration read at the start counts as the first successful load.
        telemetry.record_reload(true);
        telemetry
    }

    /// The handle through which one cluster's loop counts its work.
    pub fn cluster(&self, name: &str) -> ClusterTelemetry {
        // These two start at zero, so that Prometheus sees the first poll or panic as an increase.
        self.0.polls.with_label_values(&[name]);
        self.0.panics.with_label_values(&[name]);
        ClusterTelemetry { name: name.into(), all: Arc::clone(&self.0) }
    }

    /// Removes the series of a cluster that is no longer watched. Stop its loop first.
    pub fn forget_cluster(&self, name: &str) {
        let all = &self.0;
        for counters in [&all.polls, &all.panics, &all.errors, &all.requests, &all.received_bytes] {
            remove_series(counters, &[(CLUSTER_LABEL, name)]);
        }
        remove_series(&all.request_duration, &[(CLUSTER_LABEL, name)]);
    }

    pub fn record_reload(&self, successful: bool) {
        self.0.reload_successful.set(successful.into());
        if successful {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            self.0.reload_timestamp.set(now.as_secs().try_into().unwrap_or(i64::MAX));
        }
    }

    /// Writes every series in the Prometheus text format.
    pub fn encode(&self, out: &mut impl io::Write) -> io::Result<()> {
        TextEncoder::new().encode(&self.0.declared.registry.gather(), out).map_err(io::Error::other)
    }
}

impl Default for Telemetry {
    fn default() -> Self {
        Self::new()
    }
}

/// Counts the work done for one cluster.
///
/// Label values are `'static` so that nothing a broker sends can create a series.
#[derive(Clone, Debug)]
pub struct ClusterTelemetry {
    name: Arc<str>,
    all: Arc<Metrics>,
}

impl ClusterTelemetry {
    pub fn record_request(&self, api: &'static str, received_bytes: usize, duration: Duration) {
        let labels = [&*self.name, api];
        self.all.requests.with_label_values(&labels).inc();
        self.all.received_bytes.with_label_values(&labels).inc_by(received_bytes as u64);
        self.all.request_duration.with_label_values(&labels).observe(duration.as_secs_f64());
    }

    pub fn probe(&self) -> ProbeTelemetry {
        ProbeTelemetry { cluster: Arc::clone(&self.name), all: Arc::clone(&self.all) }
    }

    pub fn record_poll(&self) {
        self.all.polls.with_label_values(&[&*self.name]).inc();
    }

    pub fn record_panic(&self) {
        self.all.panics.with_label_values(&[&*self.name]).inc();
    }

    pub fn record_error(&self, collector: &'static str, reason: &'static str) {
        self.all.errors.with_label_values(&[&*self.name, collector, reason]).inc();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(telemetry: &Telemetry) -> String {
        let mut out = Vec::new();
        telemetry.encode(&mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    fn work(cluster: &ClusterTelemetry) {
        cluster.record_poll();
        cluster.record_request("Metadata", 120, Duration::from_millis(3));
        cluster.record_error("groups", "timeout");
    }

    #[test]
    fn a_forgotten_cluster_takes_only_its_own_series() {
        let telemetry = Telemetry::new();
        work(&telemetry.cluster("east"));
        work(&telemetry.cluster("west"));
        telemetry.forget_cluster("east");

        let body = text(&telemetry);
        assert!(!body.contains("east"), "{body}");
        assert!(
            body.contains("plimsoll_kafka_received_bytes_total{api=\"Metadata\",kafka_cluster=\"west\"} 120")
        );
    }

    #[test]
    fn the_listed_families_are_those_exported() {
        let telemetry = Telemetry::new();
        work(&telemetry.cluster("east"));
        let probe = telemetry.cluster("east").probe();
        probe.add_broker(1);

        let body = text(&telemetry);
        let exported: Vec<_> = body.lines().filter(|line| line.starts_with("# TYPE plimsoll_")).collect();
        let mut listed: Vec<_> = FAMILIES.iter().map(|f| format!("# TYPE {} {}", f.name, f.kind)).collect();
        listed.sort();
        assert_eq!(exported, listed);
    }
}
