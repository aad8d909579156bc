//! Why a question could not be answered.

use std::fmt::Display;

use crate::advise::command::Command;
use crate::kafka;
use crate::model::{Access, Collector, Snapshot};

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

/// Fails with the reason why, if the poll could not read the metadata.
pub fn check_reached(snapshot: &Snapshot) -> Result<(), Error> {
    if snapshot.up {
        return Ok(());
    }
    let why = first_problem(snapshot, &[Collector::Metadata]).unwrap_or("no broker answered");
    Err(Error::unreachable(why, &snapshot.access))
}

/// The first problem that any of these collectors reported.
pub fn first_problem<'a>(snapshot: &'a Snapshot, collectors: &[Collector]) -> Option<&'a str> {
    let chosen = snapshot.collectors.iter().filter(|health| collectors.contains(&health.collector));
    chosen.flat_map(|health| &health.problems).map(|problem| problem.message.as_str()).next()
}
