//! Polls real brokers: when, over which connections, and how long each request may take.
//!
//! What a poll asks, and in which order, is written in `model/tracker.rs`. `source.rs` sends those requests.

mod background;
mod clock;
mod configs;
mod connect;
mod log_dirs;
mod mirrors;
mod offsets_retention;
mod poller;
pub mod probe;
mod reassignments;
mod report;
mod source;
mod volumes;

pub use self::mirrors::read_mirror;
pub use self::poller::Poller;
