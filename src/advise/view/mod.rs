//! The snapshot as JSON shows it, in the API and in the commands alike.
//!
//! Field names are a promise to users, and `src/web/api/openapi.json` describes them. Units are base
//! units and stand in the name. What is unknown is `null`, never zero.

mod cluster;
mod group;
mod storage;

pub use cluster::{BrokerView, ClusterView, CollectorView};
pub use group::{GroupPartitionView, GroupTopicView, GroupView, OwnerView};
pub use storage::{DiskTopicView, DiskView, TopicView};
