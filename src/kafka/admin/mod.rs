//! The admin client: typed requests to one cluster, batched and routed to the right brokers.
//!
//! Start with [`Admin::metadata`], which finds the brokers. Calls that can return a great deal pass each reply to a
//! callback as it arrives, so that replies never pile up in memory. One slow or failing broker costs only its own
//! part of a result: see [`Partial`](super::Partial).

mod capabilities;
mod client;
mod coordinators;
mod groups;
mod logs;
mod metadata;
mod readiness;
mod topics;
mod transactions;

pub use capabilities::Capability;
pub use client::{Admin, MetadataOptions};
pub use metadata::BrokerDisagreement;
pub use readiness::{CoordinatorMap, NotReady};
pub use topics::TopicView;
