//! Capacity plans: how many partitions, how much disk, which size limits, and what a shorter retention costs.

pub mod cut;
pub mod disk;
pub mod measure;
pub mod message_size;
pub mod partitions;
pub mod quantity;

use serde::Serialize;

/// One line of arithmetic, for a person to check.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Step {
    pub name: String,
    pub working: String,
    pub result: String,
}

/// Figures that are each possible, but not together.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidPlan(String);

impl Step {
    fn new(name: impl Into<String>, working: String, result: String) -> Self {
        Self { name: name.into(), working, result }
    }
}

/// Rounds up, but not for the error that makes 10 x 1.3 a little more than 13.
fn round_up(figure: f64) -> u64 {
    (figure * (1.0 - 4.0 * f64::EPSILON)).ceil() as u64
}
