//! The daemon's log when nobody reads it.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use harness::{Exporter, Process, Signal, output_of, scratch_dir, wait_until};
use rustix::fs::{Mode, OFlags};

use crate::{BINARY, HungBroker};

const DROPPED: &str = "plimsoll_log_dropped_lines_total";

/// A named pipe that is full, and the end from which to empty it.
fn full_pipe() -> (PathBuf, File) {
    let path = scratch_dir("log").join("pipe");
    output_of(Command::new("mkfifo").arg(&path));
    let flags = OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut pipe = File::from(rustix::fs::open(&path, flags, Mode::empty()).unwrap());
    while pipe.write(b"\n").is_ok() {}
    (path, pipe)
}

/// The arguments with which `sh` becomes the daemon, with `pipe` as its standard error.
fn logging_to(pipe: &Path) -> [String; 3] {
    ["-c".into(), format!("exec \"$0\" \"$@\" 2>'{}'", pipe.display()), BINARY.into()]
}

fn start(broker: &HungBroker, pipe: &Path) -> Exporter {
    Exporter::builder("sh").args(logging_to(pipe)).bootstrap(&broker.address()).config("").start()
}

#[test]
fn a_full_pipe_holds_up_neither_scrapes_nor_sigterm() {
    let (broker, (path, _pipe)) = (HungBroker::new(), full_pipe());
    let mut exporter = start(&broker, &path);
    assert_eq!(exporter.get("/-/healthy").status, 200);
    assert_eq!(exporter.scrape().value(DROPPED, &[]), 0.0);
    assert!(exporter.stop_with(Signal::TERM).success());
}

#[test]
fn lines_that_cannot_be_queued_are_counted_and_the_log_says_so_once_it_is_read() {
    let (broker, (path, mut pipe)) = (HungBroker::new(), full_pipe());
    let exporter = start(&broker, &path);
    exporter.scrape();
    // Each failed reload logs this path.
    fs::write(exporter.config_path(), format!("tls: {{ ca_file: {} }}", "x".repeat(100_000))).unwrap();
    exporter.wait_for("a dropped line", |scraped| {
        exporter.signal(Signal::HUP);
        scraped.value(DROPPED, &[]) > 0.0
    });

    let mut log = Vec::new();
    wait_until("the log to mention the gap", || {
        assert_eq!(pipe.read_to_end(&mut log).unwrap_err().kind(), ErrorKind::WouldBlock);
        String::from_utf8_lossy(&log).contains("log lines were dropped")
    });
    assert!(String::from_utf8_lossy(&log).contains("starting Plimsoll"));
}

#[test]
fn a_daemon_that_cannot_start_ends_even_if_it_cannot_say_why() {
    let (path, _pipe) = full_pipe();
    let mut process =
        Process::spawn(Command::new("sh").args(logging_to(&path)).arg("--config=/no/such/file"));
    assert_eq!(process.wait().code(), Some(1));
}
