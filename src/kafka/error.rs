//! What went wrong with a broker: where, in which request, and why.

use std::fmt;

use kacrab_protocol::generated::{ApiKey, ErrorCode};

use crate::config::Address;
use crate::model::Reason;

/// A failure, worded for an operator. It never holds a secret.
#[derive(Clone, Debug)]
pub struct Error {
    pub broker: Option<Address>,
    pub api: Option<ApiKey>,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Cause {
    /// No connection could be made.
    #[error("{0}")]
    Unreachable(String),
    /// A connection was made and then lost. A new one may well work.
    #[error("{0}")]
    Disconnected(String),
    #[error("{0}")]
    Timeout(String),
    #[error("{0}")]
    Tls(String),
    #[error("{0}")]
    Authentication(String),
    #[error("{0}")]
    Unsupported(String),
    #[error("{0}")]
    Throttled(String),
    #[error("{0}")]
    Malformed(String),
    /// An address leads to another cluster than the rest.
    #[error("{0}")]
    WrongCluster(String),
    /// The broker answered with an error code.
    #[error("the broker answered with error {code} ({0:?})", code = .0.code())]
    Refused(ErrorCode),
}

impl Cause {
    pub fn at(self, broker: &Address) -> Error {
        Error { broker: Some(broker.clone()), api: None, cause: self }
    }

    pub fn reason(&self) -> Reason {
        match self {
            Self::Unreachable(_) | Self::Disconnected(_) => Reason::Unreachable,
            Self::Timeout(_) | Self::Refused(ErrorCode::RequestTimedOut) => Reason::Timeout,
            Self::Tls(_) => Reason::Tls,
            Self::Authentication(_) => Reason::Authentication,
            Self::Unsupported(_) | Self::Refused(ErrorCode::UnsupportedVersion) => Reason::Unsupported,
            Self::Throttled(_) | Self::Refused(ErrorCode::ThrottlingQuotaExceeded) => Reason::Throttled,
            Self::Malformed(_) => Reason::Malformed,
            Self::WrongCluster(_) => Reason::WrongCluster,
            Self::Refused(
                ErrorCode::TopicAuthorizationFailed
                | ErrorCode::GroupAuthorizationFailed
                | ErrorCode::ClusterAuthorizationFailed,
            ) => Reason::Unauthorized,
            Self::Refused(_) => Reason::Unavailable,
        }
    }
}

impl Error {
    pub fn during(self, api: ApiKey) -> Self {
        Self { api: Some(api), ..self }
    }

    /// Adds the likely cause for an address that the cluster gave us, as opposed to one that the user did.
    pub fn advertised(mut self) -> Self {
        if let Cause::Unreachable(what) = &mut self.cause {
            what.push_str(
                " (the cluster advertises this address: if the broker is up, check its advertised.listeners)",
            );
        }
        self
    }

    /// Keeps one error of several addresses. A refused login says more than a neighbour's closed port.
    pub(super) fn replace_if_more_specific(self, kept: &mut Option<Self>) {
        let rank = |error: &Self| match error.cause {
            Cause::Unreachable(_) => 0,
            Cause::WrongCluster(_) => 2,
            _ => 1,
        };
        if kept.as_ref().is_none_or(|kept| rank(&self) > rank(kept)) {
            *kept = Some(self);
        }
    }

    /// The label under which this failure is counted.
    pub fn reason(&self) -> Reason {
        self.cause.reason()
    }
}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Self { broker: None, api: None, cause }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.api, &self.broker) {
            (Some(api), Some(broker)) => write!(f, "{api:?} to {broker}: ")?,
            (Some(api), None) => write!(f, "{api:?}: ")?,
            (None, Some(broker)) => write!(f, "{broker}: ")?,
            (None, None) => {}
        }
        self.cause.fmt(f)
    }
}

impl std::error::Error for Error {}
