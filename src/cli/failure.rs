//! The ways in which a command can end badly, and the exit status of each.

use std::io;
use std::process::ExitCode;

use crate::advise::plan::InvalidPlan;
use crate::{config, daemon, inspect};

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    /// A mistake in the settings, or one in the arguments that clap cannot see.
    #[error("{0}")]
    Usage(String),
    /// The command could not do its job, or did it and found something wrong.
    #[error("{0}")]
    Problem(String),
}

impl From<config::Error> for Failure {
    fn from(error: config::Error) -> Self {
        Self::Usage(error.to_string())
    }
}

impl From<InvalidPlan> for Failure {
    fn from(error: InvalidPlan) -> Self {
        Self::Usage(error.to_string())
    }
}

impl From<daemon::Error> for Failure {
    fn from(error: daemon::Error) -> Self {
        match error {
            daemon::Error::Config(error) => error.into(),
            daemon::Error::System { .. } => Self::Problem(error.to_string()),
        }
    }
}

impl From<inspect::Error> for Failure {
    fn from(error: inspect::Error) -> Self {
        match error {
            inspect::Error::BadQuestion(why) => Self::Usage(why),
            inspect::Error::Kafka(_) | inspect::Error::Failed(_) => Self::Problem(error.to_string()),
        }
    }
}

impl Failure {
    pub(super) fn while_doing(doing: &str) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Problem(format!("{doing}: {cause}"))
    }

    pub(super) fn exit_code(&self) -> ExitCode {
        match self {
            Self::Usage(_) => ExitCode::from(2),
            Self::Problem(_) => ExitCode::FAILURE,
        }
    }
}
