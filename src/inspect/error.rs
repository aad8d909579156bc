//! Why a question could not be answered.

use std::fmt::Display;

use crate::advise::command::Command;
use crate::kafka;
use crate::model::Access;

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
    pub fn unreachable(why: impl Display, access: &Access) -> Self {
        let doctor = Command::plimsoll(access, "doctor").in_text();
        Self::Failed(format!("cannot read the cluster: {why}. {doctor} checks each step"))
    }
}
