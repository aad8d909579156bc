//! The snapshot as JSON shows it, in the API and in the commands alike.
//!
//! Users rely on the field names, and `src/web/api/openapi.json` describes them. Units are base
//! units, and are a part of the name. What is unknown is `null`, never zero.

mod caveats;
mod cluster;
mod disk;
mod group;
mod outage;
mod topic;

pub use caveats::Caveats;
pub use cluster::ClusterView;
pub use disk::DiskView;
pub use group::{GroupPartitionView, GroupTopicView, GroupView};
pub use outage::OutageView;
pub use topic::{TopicPartitionView, TopicReaderView, TopicView, topic_readers};
