//! What can be broken in a pipeline while every group is healthy: its topics' producers, and its connectors.

use crate::model::label::labelled_enum;
use crate::model::{Labels, Name, ProblemState};

/// A topic does not do what its rule expects.
#[derive(Clone, Debug, PartialEq)]
pub struct TopicProblem {
    pub topic: Name,
    pub kind: TopicProblemKind,
    pub state: ProblemState,
    pub labels: Labels,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TopicProblemKind {
    Silent,
    /// `records` came since the topic last paused.
    DeadLetters {
        records: u64,
    },
    /// A rule with `max_silence` names it, and the metadata does not list it.
    Missing,
}

impl TopicProblemKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Silent => "silent",
            Self::DeadLetters { .. } => "dead_letters",
            Self::Missing => "missing",
        }
    }
}

/// The most that one Connect cluster may have.
pub const MOST_CONNECTORS: usize = 10_000;

/// A cluster of Kafka Connect workers that the configuration names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ConnectCluster {
    pub endpoint: ConnectEndpoint,
    /// Sorted by name. `None` while no worker answers.
    pub connectors: Option<Vec<Connector>>,
    pub problems: Vec<ConnectorProblem>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ConnectEndpoint {
    pub name: Name,
    /// It holds no secret.
    pub url: String,
    pub has_password: bool,
}

/// All that Plimsoll keeps of a connector. Its config holds secrets and its traces may hold payloads.
#[derive(Clone, Debug, PartialEq)]
pub struct Connector {
    pub name: Name,
    /// `None` while the worker does not know the connector's class.
    pub is_sink: Option<bool>,
    pub state: ConnectState,
    /// Sorted by id.
    pub tasks: Vec<ConnectTask>,
}

impl Connector {
    pub fn failed_tasks(&self) -> impl Iterator<Item = &ConnectTask> {
        self.tasks.iter().filter(|task| task.state == ConnectState::Failed)
    }

    /// The state of the connector, and then those of its tasks.
    pub fn states(&self) -> impl Iterator<Item = ConnectState> {
        [self.state].into_iter().chain(self.tasks.iter().map(|task| task.state))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ConnectTask {
    pub id: u32,
    pub state: ConnectState,
    /// As `host:port`.
    pub worker: Name,
}

labelled_enum! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
    #[serde(rename_all = "UPPERCASE")]
    pub enum ConnectState {
        Running => "running",
        Paused => "paused",
        Stopped => "stopped",
        Failed => "failed",
        Restarting => "restarting",
        Unassigned => "unassigned",
        /// A state that a later Kafka has added.
        #[serde(other)]
        Unknown => "unknown",
    }
}

/// A connector or one of its tasks has failed, now or a short time ago.
#[derive(Clone, Debug, PartialEq)]
pub struct ConnectorProblem {
    pub connector: Name,
    /// The group that a sink of this name has. Its rule gives `state` and `labels`, to a source connector too.
    pub group: Name,
    pub state: ProblemState,
    pub labels: Labels,
}
