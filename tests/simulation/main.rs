//! The tracker that ships, polling a simulated cluster, so that a week takes a second or two.
//!
//! Only `alerts` needs anything installed, namely promtool. Leave it out with `-- --skip alerts::`.
//! Add `-- --nocapture` to see the numbers that `docs/measurements.md` quotes.

mod alerts;
mod consumers;
mod disks;
mod lag;
mod simulator;
