//! What is shipped beside the binary: the dashboards, the chart, the image and the examples.
//!
//! `tools/install` fetches the validators. Grafana, a container engine and a kubelet are not among them.

mod chart;
mod dashboards;
mod drop_in;
mod examples;
mod grafana;
mod image;
mod kubernetes;
mod pod;
mod queries;
mod rules;
mod tools;

const BINARY: &str = env!("CARGO_BIN_EXE_plimsoll");
