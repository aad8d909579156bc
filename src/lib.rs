//! Plimsoll watches Apache Kafka and tells Prometheus how much time is left.
//!
//! The library exists so that the binary, the tests and the benchmarks can share code. Its items are
//! not a public API and change without notice. The flags, config keys, routes and metric names are.

pub mod advise;
pub mod bundled;
pub mod cli;
pub mod collect;
pub mod config;
pub mod daemon;
pub mod http;
pub mod inspect;
pub mod kafka;
pub mod metrics;
pub mod model;
pub mod telemetry;
pub mod web;
