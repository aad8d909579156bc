//! The ways in which a command can end badly, and the exit status of each.

use std::io;
use std::process::ExitCode;

use crate::{config, daemon, inspect};

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Config(#[from] config::Error),
    /// Arguments that make no sense, in a way that clap cannot see.
    #[error("{0}")]
    Usage(String),
    #[error("{doing}: {cause}")]
    System { doing: String, cause: io::Error },
    /// The command could not do its job, or did it and found something wrong.
    #[error("{0}")]
    Problem(String),
}

impl From<daemon::Error> for Failure {
    fn from(error: daemon::Error) -> Self {
        match error {
            daemon::Error::Config(error) => Self::Config(error),
            daemon::Error::System { doing, cause } => Self::System { doing, cause },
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
    pub(super) fn while_doing(doing: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::System { doing: doing.into(), cause }
    }

    pub(super) fn exit_code(&self) -> ExitCode {
        match self {
            Self::Config(_) | Self::Usage(_) => ExitCode::from(2),
            Self::System { .. } | Self::Problem(_) => ExitCode::FAILURE,
        }
    }
}
