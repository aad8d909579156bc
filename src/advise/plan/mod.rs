//! Capacity plans: how many partitions, how much disk, which size limits, what a shorter retention costs, and which
//! replicas to move.

pub mod catch_up;
pub mod cut;
pub mod disk;
pub mod group;
pub mod measure;
pub mod message_size;
pub mod moves;
pub mod partitions;
pub mod quantity;
mod step;

pub use step::{InvalidPlan, Step};
