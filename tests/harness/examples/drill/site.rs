//! What all drills set up: brokers with disks of their own, and Plimsoll and Prometheus on their defaults.

use std::env;
use std::path::PathBuf;
use std::sync::{RwLock, RwLockReadGuard};
use std::thread;
use std::time::Duration;

use harness::{
    Connect, Exporter, ExporterBuilder, Kafka, MIB, Prometheus, PrometheusBuilder, Signal, Volume, free_port,
};

use crate::pager::Pager;
use crate::{say, silent};

pub const INTERVAL: Duration = Duration::from_secs(15);
/// Longer than a scrape interval, as when a pod is rescheduled.
const EXPORTER_DOWNTIME: Duration = Duration::from_secs(30);
const VOLUME_BYTES: u64 = 512 * MIB;

pub fn plimsoll() -> PathBuf {
    let binary = env::current_exe().expect("a path").with_file_name("../plimsoll");
    binary.canonicalize().expect("plimsoll is built; scripts/drill does that")
}

#[derive(PartialEq)]
pub enum Probe {
    Off,
    On,
}

pub struct Cluster {
    pub name: &'static str,
    pub kafka: Kafka,
    /// One for each broker, so that the fullness of this machine's own disk pages nobody.
    pub volumes: Vec<Volume>,
    pub scripts: PathBuf,
    pub connect: Option<Connect>,
}

impl Cluster {
    pub fn start(name: &'static str, brokers: i32) -> Self {
        let volumes: Vec<_> = (0..brokers).map(|_| Volume::new(VOLUME_BYTES)).collect();
        let builder = Kafka::builder().brokers(brokers).property("broker.heartbeat.interval.ms", 2000);
        let builder =
            (1..).zip(&volumes).fold(builder, |kafka, (id, disk)| kafka.log_dir(id, disk.log_dir()));
        let kafka = builder.start();
        let scripts = kafka.scripts();
        say("drill", format!("{name} is at {}, and its tools in {}", kafka.bootstrap(), scripts.display()));
        Self { name, kafka, volumes, scripts, connect: None }
    }

    pub fn with_connect(self) -> Self {
        Self { connect: Some(Connect::start(&self.kafka)), ..self }
    }

    pub fn exporter(&self, probe: Probe) -> ExporterBuilder {
        let interval = format!("--poll-interval={}s", INTERVAL.as_secs());
        let of_pipelines =
            |connect: &Connect| format!("connect: [{{ url: '{}' }}]\n{}", connect.url, silent::RULES);
        let pipelines = self.connect.as_ref().map(of_pipelines).unwrap_or_default();
        Exporter::builder(plimsoll())
            .watching(&self.kafka)
            .config(&format!("probe: {{ enabled: {} }}\n{pipelines}", probe == Probe::On))
            .args(["--cluster-name", self.name, &interval])
    }
}

/// A Plimsoll with the probe on, which one thread can restart while others use it.
pub struct Daemon<'a> {
    pub cluster: &'a Cluster,
    port: u16,
    exporter: RwLock<Exporter>,
}

impl<'a> Daemon<'a> {
    pub fn start(cluster: &'a Cluster) -> Self {
        let port = free_port();
        let exporter = cluster.exporter(Probe::On).port(port).start();
        say("drill", format!("Plimsoll for {} is at {}", cluster.name, exporter.url("/")));
        Self { cluster, port, exporter: exporter.into() }
    }

    pub fn exporter(&self) -> RwLockReadGuard<'_, Exporter> {
        self.exporter.read().unwrap()
    }

    pub fn restart(&self) {
        let mut exporter = self.exporter.write().unwrap();
        assert!(exporter.stop_with(Signal::TERM).success(), "{}", exporter.log());
        thread::sleep(EXPORTER_DOWNTIME);
        *exporter = self.cluster.exporter(Probe::On).port(self.port).start();
    }
}

pub fn prometheus(pager: &Pager, exporters: &[&Exporter]) -> PrometheusBuilder {
    let builder = Prometheus::builder().shipped_rules().interval(INTERVAL).alertmanager(&pager.address);
    exporters.iter().fold(builder, |builder, exporter| builder.target(exporter.address()))
}
