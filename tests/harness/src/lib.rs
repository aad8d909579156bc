//! Starts real Kafka brokers, Prometheus and Plimsoll for the tests and the demo.
//!
//! Everything here blocks, listens on loopback only, and panics with an explanation when it cannot
//! do its job. No process, file or mount outlives the process that asked for it.

pub mod demo;
pub mod proxy;
pub mod simulated;
pub mod usage;

mod admin;
mod clicks;
mod client;
mod cluster;
mod connect;
mod consumer;
mod exporter;
mod http;
mod java;
mod page;
mod ports;
mod process;
mod producer;
mod prometheus;
mod scripts;
mod volume;
mod wait;
mod worker;
mod zookeeper;

pub use admin::commit_request;
pub use client::{Client, text};
pub use cluster::{Kafka, KafkaBuilder};
pub use connect::{Connect, mirror_maker};
pub use consumer::{Consumer, ConsumerBuilder};
pub use exporter::{Exporter, ExporterBuilder};
pub use http::{Response, http_get, http_get_within, percent_encode};
pub use java::Version;
pub use page::{Labels, Page, Sample};
pub use ports::free_port;
pub use process::{Process, Signal, output_of, repository, scratch_dir};
pub use producer::{Records, Traffic, Transaction, now_ms};
pub use prometheus::{Alert, Prometheus, PrometheusBuilder};
pub use volume::{MIB, Volume};
pub use wait::{PATIENCE, wait_for, wait_for_within, wait_until};
