//! Why a question could not be answered.

use std::fmt::Display;

use crate::kafka;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Kafka(#[from] kafka::Error),
    /// The question does not fit the cluster, and must be asked differently.
    #[error("{0}")]
    BadQuestion(String),
    #[error("{0}")]
    Failed(String),
}

impl Error {
    /// For when not even the metadata can be read.
    pub fn unreachable(why: impl Display) -> Self {
        Self::Failed(format!("cannot read the cluster: {why}. plimsoll doctor checks each step"))
    }
}
