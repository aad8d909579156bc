//! Why the daemon could not start or reload.

use std::io;

use crate::config;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Config(#[from] config::Error),
    #[error("{doing}: {cause}")]
    System { doing: String, cause: io::Error },
}

impl Error {
    pub(super) fn while_doing(doing: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::System { doing: doing.into(), cause }
    }
}
