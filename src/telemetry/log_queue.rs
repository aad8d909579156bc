//! Keeps the daemon from waiting for whoever reads its log.
//!
//! A write to a full pipe blocks. So one thread does the writing, and lines that find its queue full are dropped.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use super::families::DROPPED_LINES;

/// A few thousand ordinary lines.
const MAX_QUEUED_BYTES: usize = 512 << 10;
/// How long the end of the process waits for its last lines.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

static QUEUE: Mutex<Queue> = Mutex::new(Queue { started: false, lines: VecDeque::new(), bytes: 0 });
static CHANGED: Condvar = Condvar::new();

struct Queue {
    /// Until a [`LogQueue`] starts, lines are written directly.
    started: bool,
    lines: VecDeque<Vec<u8>>,
    /// Includes the line that is being written.
    bytes: usize,
}

fn queue() -> MutexGuard<'static, Queue> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Once it has started, logging never blocks. Dropping it waits a moment for the lines that are still queued.
#[must_use]
pub struct LogQueue(());

impl LogQueue {
    pub fn start() -> io::Result<Self> {
        let mut queue = queue();
        if !queue.started {
            thread::Builder::new().name("log".into()).spawn(write_lines)?;
            queue.started = true;
        }
        Ok(Self(()))
    }
}

impl Drop for LogQueue {
    fn drop(&mut self) {
        drop(CHANGED.wait_timeout_while(queue(), FLUSH_TIMEOUT, |queue| queue.bytes > 0));
    }
}

/// Writes to standard error, through the queue if one has been started. Each write must be one line.
pub(super) struct Output;

impl Write for Output {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut queue = queue();
        if !queue.started {
            drop(queue);
            io::stderr().write_all(line)?;
        } else if queue.bytes + line.len() > MAX_QUEUED_BYTES {
            DROPPED_LINES.inc();
        } else {
            queue.bytes += line.len();
            queue.lines.push_back(line.to_vec());
            CHANGED.notify_all();
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_lines() {
    let mut reported = 0;
    loop {
        let line = next_line();
        let written = io::stderr().write_all(&line);
        let is_drained = {
            let mut queue = queue();
            queue.bytes -= line.len();
            queue.bytes == 0
        };
        CHANGED.notify_all();

        let dropped = DROPPED_LINES.get();
        if written.is_err() {
            DROPPED_LINES.inc();
        } else if is_drained && dropped > reported {
            tracing::warn!(
                lines = dropped - reported,
                "log lines were dropped, as standard error was not read"
            );
            reported = dropped;
        }
    }
}

fn next_line() -> Vec<u8> {
    let queue = CHANGED.wait_while(queue(), |queue| queue.lines.is_empty());
    queue.unwrap_or_else(PoisonError::into_inner).lines.pop_front().unwrap_or_default()
}
