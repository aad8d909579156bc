//! A Kafka cluster in memory, and an exporter that polls it through the tracker that ships.
//!
//! Build a [`Cluster`] and add [`Topic`]s. Then either give them a [`Load`] and let the cluster
//! [`run`](Cluster::run), or write batches to a [`Log`] by hand. An [`Exporter`] polls it, which takes no
//! simulated time.

mod cluster;
mod exporter;
mod group;
mod log;
mod records;
mod replies;
mod topic;

use std::time::Duration;

pub use cluster::{BEGINNING, Cluster, LogDirsReply};
pub use exporter::Exporter;
pub use group::StoredGroup;
pub use log::Log;
pub use records::Kind;
pub use replies::Requests;
pub use topic::{Keys, Load, Partition, Topic};

pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const DAY: Duration = Duration::from_secs(86_400);

pub const MB: u64 = 1_000_000;
pub const GB: u64 = 1000 * MB;
