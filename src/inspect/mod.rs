//! One-off questions to a cluster, and changes to it: who reads this topic, what would this retention delete, apply
//! this profile. The commands call these and print the results.
//!
//! Nothing here knows of a terminal or an exit status. Slow work reports what it is doing to an [`OnProgress`].

pub mod apply;
mod cluster;
pub mod compression;
pub mod doctor;
mod error;
mod exporter;
pub mod gate;
pub mod groups;
pub mod placement;
pub mod rates;
mod readers;
pub mod report;
pub mod retention;
mod survey;

pub use cluster::{Cluster, OnProgress};
pub use error::{Error, check_reached, first_problem};
pub use exporter::Exporter;
pub use survey::Survey;
