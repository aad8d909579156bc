//! The commands, as the real binary against real brokers.

mod apply;
mod audit;
mod compression;
mod disk;
mod doctor;
#[allow(dead_code, reason = "the metrics suite uses the rest")]
#[path = "../../quick/metrics/fixture.rs"]
mod fixture;
mod from_daemon;
mod gate;
mod lag;
mod lag_topic;
mod plan;
mod suggested;
mod terminal;
mod watch;

use std::process::Command;

use harness::{Kafka, Version};
use serde_json::Value;

const BINARY: &str = env!("CARGO_BIN_EXE_plimsoll");
const MINUTE_MS: i64 = 60_000;

fn kafka() -> &'static Kafka {
    Kafka::shared(Version::LATEST)
}

/// While the offsets topic is being created, every cut is refused. So one test must not do that under another.
fn with_offsets_topic(kafka: Kafka) -> Kafka {
    // These fall on its three partitions.
    for group in ["a", "b", "c"] {
        kafka.coordinator(group);
    }
    kafka
}

/// Any program, with an environment in which the binary is patient and depends on nothing of the caller's.
fn isolated(program: &str, bootstrap: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs([
        ("PATH", "/usr/bin:/bin"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("PLIMSOLL_BOOTSTRAP_SERVER", bootstrap),
        ("PLIMSOLL_REQUEST_TIMEOUT", "1m"),
    ]);
    command
}

fn plimsoll(bootstrap: &str, args: &[&str]) -> Outcome {
    Outcome::of(isolated(BINARY, bootstrap).args(args))
}

/// An address at which nothing listens.
fn nowhere() -> String {
    format!("127.0.0.1:{}", harness::free_port())
}

#[derive(Debug)]
struct Outcome {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Outcome {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn complains(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "no {words:?} in\n{}", self.stderr);
        self
    }

    /// However many spaces stand between the words.
    #[track_caller]
    fn shows(self, words: &str) -> Self {
        let squeezed = Vec::from_iter(self.stdout.split_whitespace()).join(" ");
        assert!(squeezed.contains(words), "no {words:?} in\n{}{}", self.stdout, self.stderr);
        self
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
