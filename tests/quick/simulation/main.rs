//! The tracker that ships, polling a simulated cluster, so that a week takes a second or two.
//!
//! Add `-- --nocapture` to see the numbers that `docs/measurements.md` quotes.

mod consumers;
mod disks;
mod lag;
#[allow(dead_code, reason = "the alerts suite uses the rest")]
mod scripts;
mod simulator;
