//! What large clusters cost, counted in requests, bytes and series; and shards.

mod cardinality;
mod reads;
mod requests;
mod shards;

use harness::proxy::Proxy;
use harness::simulated::{Shape, SimulatedCluster};
use harness::{Exporter, ExporterBuilder, Page};

/// A slow machine must not turn into failed requests, which would be asked again and counted twice.
fn exporter(bootstrap: &str) -> ExporterBuilder {
    Exporter::builder(env!("CARGO_BIN_EXE_plimsoll")).bootstrap(bootstrap).args(["--request-timeout", "2m"])
}

/// An exporter that polls once in the time of a test, and its page after that poll.
fn polled_once(exporter: ExporterBuilder) -> (Exporter, Page) {
    let exporter = exporter.args(["--poll-interval", "1h", "--trend-window", "3h"]).start();
    let page = exporter.wait_for_value("plimsoll_up", &[], 1.0);
    (exporter, page)
}

fn simulate(shape: Shape) -> (SimulatedCluster, Proxy) {
    let cluster = SimulatedCluster::start(shape);
    let proxy = Proxy::to(cluster.addresses());
    (cluster, proxy)
}
