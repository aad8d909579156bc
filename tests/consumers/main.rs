//! Simulated producers and consumers, polled by the real tracker and judged by the shipped alert rules.
//!
//! What is true comes from the script of each run, never from the model. Add `-- --nocapture` to see the
//! figures that `docs/status.md` quotes.

mod accuracy;
mod company;
mod consumer;
mod exporter;
mod figures;
mod log;
mod memory;
mod paging;
mod promtool;
mod run;
mod scenarios;
mod world;

/// Simulated time, counted from the exporter's first poll.
type Seconds = i64;

const MINUTE: Seconds = 60;
const HOUR: Seconds = 3600;
const DAY: Seconds = 24 * HOUR;

fn duration(seconds: Seconds) -> std::time::Duration {
    std::time::Duration::from_secs(seconds.try_into().unwrap())
}
