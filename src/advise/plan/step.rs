//! What all plans share: a line of their arithmetic, and their error.

use serde::Serialize;

/// One line of arithmetic, for a person to check.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Step {
    pub name: String,
    pub working: String,
    pub result: String,
}

/// Inputs that are each valid, but give no sensible plan together.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidPlan(pub(super) String);

impl Step {
    pub(super) fn new(name: impl Into<String>, working: String, result: String) -> Self {
        Self { name: name.into(), working, result }
    }
}
