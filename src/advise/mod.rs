//! What a snapshot means to a person: values in readable units, the worst problems first, and what to do next.
//!
//! Like the model, this is pure. Names from Kafka pass through as they are, so whoever shows the text
//! escapes it for their medium.

mod abort;
pub mod audit;
pub mod command;
pub mod compression;
pub mod finding;
pub mod paging;
pub mod plan;
pub mod profile;
pub mod settling;
pub mod units;
pub mod view;
