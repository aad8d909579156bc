//! The catalogue of metrics and the text that Prometheus scrapes.
//!
//! `catalogue` declares each metric and how it is read from a snapshot. `exposition` walks the snapshots once
//! for each entry and feeds `writer`, leaving out the series that `limit` has dropped. `compat` adds other
//! exporters' metrics. The [`SnapshotStore`] holds the latest snapshots, and the compressed body that all
//! scrapes share.

mod catalogue;
mod compat;
mod exposition;
mod limit;
mod series;
mod state;
mod store;
mod value;
mod writer;

pub use catalogue::{Family, families};
pub use state::ClusterState;
pub use store::SnapshotStore;
