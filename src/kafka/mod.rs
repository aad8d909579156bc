//! Speaks to Kafka. Protocol types stay inside this module.
//!
//! [`Admin`] is the client that the daemon and the commands use. Below it, `api` has one file for each kind of
//! request, a [`Link`] keeps a connection to one broker within its deadlines, and a [`Connection`] does TLS, SASL and
//! framing. [`application`], [`probe`] and [`sample`] use librdkafka instead, to act as an application would.

mod admin;
mod api;
pub mod application;
mod batch;
mod binding;
mod bootstrap;
mod connection;
mod error;
mod link;
mod partial;
pub mod probe;
pub mod sample;
mod sasl;
mod tls;
mod topic_reader;

pub use admin::*;
pub use api::topic_changes::{Mode, Rejection};
pub use api::{TopicLayout, assignment};
pub use batch::{AbortedTransaction, BatchReader};
pub use binding::Binding;
pub use connection::{Connection, Connector, Request};
pub use error::{Cause, Error};
pub(crate) use link::unwind;
pub use link::{Link, Timeouts};
pub use partial::{FailedRequest, Partial, Refusal};
pub use topic_reader::{Table, TopicReader};
