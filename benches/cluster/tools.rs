//! How to run each exporter: at its defaults, but for a 15 s interval and per-partition detail.

use std::fs;
use std::path::Path;
use std::process::Command;

use harness::{Process, free_port, scratch_dir};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    Plimsoll,
    /// Plimsoll in kafka_exporter's place, with only that tool's names.
    DropIn,
    KafkaExporter,
    Kminion,
    Burrow,
    /// Burrow, reading only new commits. On a busy cluster it would otherwise replay all earlier ones while measured.
    BurrowFromLatest,
    KlagExporter,
}

pub struct Running {
    pub process: Process,
    pub url: String,
}

impl Tool {
    pub fn name(self) -> &'static str {
        match self {
            Self::Plimsoll => "Plimsoll",
            Self::DropIn => "plimsoll kafka-exporter",
            Self::KafkaExporter => "kafka_exporter",
            Self::Kminion => "kminion",
            Self::Burrow | Self::BurrowFromLatest => "Burrow",
            Self::KlagExporter => "klag-exporter",
        }
    }

    /// The metric with one series for each commit, whose value is its lag.
    pub fn lag_metric(self) -> &'static str {
        match self {
            Self::Plimsoll => "plimsoll_group_partition_lag_records",
            Self::DropIn | Self::KafkaExporter => "kafka_consumergroup_lag",
            Self::Kminion => "kminion_kafka_consumer_group_topic_partition_lag",
            Self::Burrow | Self::BurrowFromLatest => "burrow_kafka_consumer_partition_lag",
            Self::KlagExporter => "kafka_consumergroup_group_lag",
        }
    }

    /// Whether it asks Kafka when it is scraped, rather than on a timer.
    pub fn collects_on_scrape(self) -> bool {
        matches!(self, Self::KafkaExporter | Self::Kminion)
    }

    pub fn start(self, binary: &Path, bootstrap: &str, more_args: &[&str]) -> Running {
        let (port, dir) = (free_port(), scratch_dir("tool"));
        let address = format!("127.0.0.1:{port}");
        let first = bootstrap.split(',').next().unwrap();
        let mut command = Command::new(binary);
        command.current_dir(&dir).env("AWS_EC2_METADATA_DISABLED", "true");
        let config = |name: &str, text: String| fs::write(dir.join(name), text).unwrap();
        match self {
            Self::Plimsoll => command.args([
                "--bootstrap-server",
                first,
                "--cluster-name",
                "bench",
                "--web.listen-address",
                &address,
            ]),
            Self::DropIn | Self::KafkaExporter => {
                command.args((self == Self::DropIn).then_some("kafka-exporter"));
                command.args([format!("--kafka.server={first}"), format!("--web.listen-address={address}")])
            }
            Self::Kminion => command.envs([
                ("KAFKA_BROKERS", first),
                ("EXPORTER_HOST", "127.0.0.1"),
                ("EXPORTER_PORT", &port.to_string()),
            ]),
            Self::Burrow | Self::BurrowFromLatest => {
                let latest = self == Self::BurrowFromLatest;
                let kafka = format!("class-name='kafka'\nservers=['{first}']\nclient-profile='bench'");
                config(
                    "burrow.toml",
                    format!(
                        "[client-profile.bench]\nkafka-version='3.6.0'\n[cluster.bench]\n{kafka}\noffset-refresh=15\n\
                         [consumer.bench]\n{kafka}\ncluster='bench'\nstart-latest={latest}\n\
                         [httpserver.default]\naddress='{address}'\n"
                    ),
                );
                command.args(["--config-dir", "."])
            }
            Self::KlagExporter => {
                config(
                    "klag.toml",
                    format!(
                        "[exporter]\nhttp_host='127.0.0.1'\nhttp_port={port}\npoll_interval='15s'\ngranularity='partition'\n\
                         [[clusters]]\nname='bench'\nbootstrap_servers='{first}'\n"
                    ),
                );
                command.args(["--config", "klag.toml"])
            }
        };
        Running { process: Process::spawn(command.args(more_args)), url: format!("http://{address}/metrics") }
    }
}
