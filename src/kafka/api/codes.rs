//! What an error code means for whoever asked.

use kacrab_protocol::generated::{ApiKey, ErrorCode};

use crate::kafka::{Cause, Error};
use crate::model::Right;

impl Error {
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

    /// The right whose absence caused this.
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
}
