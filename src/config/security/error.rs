//! Why TLS or SASL settings cannot be used.

use crate::config::secret::{Secret, SecretError};

/// No variant holds a secret.
#[derive(Debug, thiserror::Error)]
pub enum SecurityError {
    #[error(transparent)]
    Secret(#[from] SecretError),
    /// A file, or what stands in for one, was read and is wrong.
    #[error("{origin}: {problem}")]
    Content { origin: String, problem: String },
    #[error("{0}")]
    Settings(String),
    #[error(
        "this build has no {mechanism} login; use the container image, or build with `--features {feature}`"
    )]
    NotBuilt { mechanism: &'static str, feature: &'static str },
}

impl SecurityError {
    pub const NO_KERBEROS: Self = Self::NotBuilt { mechanism: "Kerberos", feature: "kerberos" };
    pub const NO_AWS_IAM: Self = Self::NotBuilt { mechanism: "AWS IAM", feature: "aws-iam" };

    pub(super) fn content(source: &Secret, problem: impl Into<String>) -> Self {
        Self::Content { origin: source.origin(), problem: problem.into() }
    }
}
