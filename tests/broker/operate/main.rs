//! Operating the daemon: its command line, its signals and its HTTP server.

mod asking;
mod certificates;
mod client;
mod commands;
mod http;
mod log;
mod reload;
mod web_config;

use std::net::TcpListener;
use std::process::Command;

use harness::{Exporter, ExporterBuilder};

const BINARY: &str = env!("CARGO_BIN_EXE_plimsoll");

/// A port that takes connections and never answers, as a frozen broker's does.
struct HungBroker(TcpListener);

impl HungBroker {
    fn new() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    fn address(&self) -> String {
        self.0.local_addr().unwrap().to_string()
    }

    /// A daemon whose first poll never ends.
    fn exporter(&self) -> ExporterBuilder {
        Exporter::builder(BINARY)
            .bootstrap(&self.address())
            .args(["--poll-interval=1h", "--request-timeout=1h"])
    }
}

fn plimsoll(args: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    command.env_clear().env("AWS_EC2_METADATA_DISABLED", "true").args(args);
    command
}

/// The exit status, and all that was printed.
fn outcome(command: &mut Command) -> (Option<i32>, String) {
    let output = command.output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}
