//! What went wrong with a broker: where, in which request, and why.

use std::fmt;

use kacrab_protocol::generated::{ApiKey, ErrorCode};

use crate::config::Address;
use crate::model::{Problem, Reason, Right};
use crate::telemetry::printable;

/// A failure, worded for an operator. It never holds a secret.
#[derive(Clone, Debug)]
pub struct Error {
    pub broker: Option<Address>,
    pub api: Option<ApiKey>,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub enum Cause {
    /// No connection could be made.
    Unreachable(String),
    /// A connection was made and then lost. A new one may well work.
    Disconnected(String),
    Timeout(String),
    Tls(String),
    Authentication(String),
    Unsupported(String),
    Throttled(String),
    Malformed(String),
    /// The broker gave no error code, but not what was asked for either.
    Unavailable(String),
    /// An address leads to another cluster than the rest.
    WrongCluster(String),
    /// The broker answered with an error code.
    #[error("the broker answered with error {code} ({0:?})", code = .0.code())]
    Refused(ErrorCode),
}

impl Cause {
    pub(super) fn at(self, broker: &Address) -> Error {
        Error { broker: Some(broker.clone()), api: None, cause: self }
    }
}

impl Error {
    pub(super) fn during(self, api: ApiKey) -> Self {
        Self { api: Some(api), ..self }
    }

    /// Adds the likely cause for an address that the cluster gave us, as opposed to one that the user did.
    pub(super) fn advertised(mut self) -> Self {
        if let Cause::Unreachable(what) = &mut self.cause {
            what.push_str(
                " (the cluster advertises this address: if the broker is up, check its advertised.listeners)",
            );
        }
        self
    }

    /// Keeps the most useful error of several addresses: failed authentication says more than a closed port.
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
        match self.cause {
            Cause::Unreachable(_) | Cause::Disconnected(_) => Reason::Unreachable,
            Cause::Timeout(_) | Cause::Refused(ErrorCode::RequestTimedOut) => Reason::Timeout,
            Cause::Tls(_) => Reason::Tls,
            Cause::Authentication(_) => Reason::Authentication,
            Cause::Unsupported(_) | Cause::Refused(ErrorCode::UnsupportedVersion) => Reason::Unsupported,
            Cause::Throttled(_) | Cause::Refused(ErrorCode::ThrottlingQuotaExceeded) => Reason::Throttled,
            Cause::Malformed(_) => Reason::Malformed,
            Cause::WrongCluster(_) => Reason::WrongCluster,
            Cause::Refused(
                ErrorCode::TopicAuthorizationFailed
                | ErrorCode::GroupAuthorizationFailed
                | ErrorCode::ClusterAuthorizationFailed,
            ) => Reason::Unauthorized,
            Cause::Unavailable(_) | Cause::Refused(_) => Reason::Unavailable,
        }
    }

    /// The failure as it is shown in a collector's health.
    pub fn problem(&self) -> Problem {
        match self.missing_acl() {
            Some(acl) => Problem::missing(acl),
            None => Problem { reason: self.reason(), missing_right: None, message: self.to_string() },
        }
    }

    pub(super) fn code(&self) -> Option<ErrorCode> {
        match self.cause {
            Cause::Refused(code) => Some(code),
            _ => None,
        }
    }

    /// What was asked about is deleted or has no leader. The other series show that; it is not our failure.
    pub fn is_gone(&self) -> bool {
        use ErrorCode::*;
        matches!(
            self.code(),
            Some(
                UnknownTopicOrPartition
                    | UnknownTopicId
                    | LeaderNotAvailable
                    | OffsetOutOfRange
                    | GroupIdNotFound
            )
        )
    }

    /// The request went to a broker that does not have the role, or not any more.
    pub fn is_misdirected(&self) -> bool {
        use ErrorCode::*;
        matches!(
            self.code(),
            Some(
                NotLeaderOrFollower
                    | FencedLeaderEpoch
                    | NotCoordinator
                    | CoordinatorNotAvailable
                    | NotController
            )
        )
    }

    /// The ACL whose absence caused this.
    pub fn missing_acl(&self) -> Option<Right> {
        match (self.code()?, self.api?) {
            (ErrorCode::TopicAuthorizationFailed, ApiKey::Fetch) => Some(Right::READ_TOPIC),
            (ErrorCode::TopicAuthorizationFailed, ApiKey::DescribeConfigs) => {
                Some(Right::DESCRIBE_TOPIC_CONFIGS)
            }
            (ErrorCode::TopicAuthorizationFailed, _) => Some(Right::DESCRIBE_TOPIC),
            (ErrorCode::GroupAuthorizationFailed, _) => Some(Right::DESCRIBE_GROUP),
            (ErrorCode::ClusterAuthorizationFailed, _) => Some(Right::DESCRIBE_CLUSTER),
            _ => None,
        }
    }

    /// The controller will not place a replica on one of the brokers that were named.
    pub fn is_invalid_assignment(&self) -> bool {
        self.code() == Some(ErrorCode::InvalidReplicaAssignment)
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

/// A peer's error message in parentheses, shortened and on one line. Empty if the message repeats `secret`.
pub(super) fn quote_peer(words: &str, secret: Option<&str>) -> String {
    if words.is_empty() || secret.is_some_and(|secret| words.contains(secret)) {
        return String::new();
    }
    format!(" ({})", printable(&words.chars().take(300).collect::<String>()))
}
