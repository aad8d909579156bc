//! Speaks to Kafka. Protocol types stay inside this module.

pub mod api;
pub mod application;
mod batch;
mod binding;
mod bootstrap;
pub mod checkup;
mod cluster;
mod connection;
mod error;
mod link;
pub mod probe;
pub mod sample;
mod sasl;
mod tls;

pub use batch::{AbortedTransaction, BatchReader};
pub use binding::Binding;
pub use cluster::{Cluster, Lane};
pub use connection::{Connection, Connector, Request};
pub use error::{Cause, Error};
pub(crate) use link::unwind;
pub use link::{Link, Timeouts};
