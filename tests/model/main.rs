//! The model on simulated time, against a cluster that is small enough to hold record by record.

mod ages;
mod clock;
mod elections;
mod groups;
mod lag;
mod log;
mod margin;
mod reads;
mod takeover;
mod turns;
mod uncommitted;
mod unmeasured;
mod world;
