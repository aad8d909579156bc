//! The model on simulated time, against a cluster that is small enough to hold record by record.

mod ages;
mod clock;
mod groups;
mod lag;
mod log;
mod reads;
mod takeover;
mod world;
