//! One topic's plan, and what became of it.

use serde::Serialize;

use crate::advise::profile::Plan;
use crate::config::profiles::ProfiledTopic;
use crate::kafka::TopicLayout;
use crate::model::{Name, TopicChange, TopicId};

pub struct Job {
    pub name: Name,
    pub profile: String,
    /// `None` unless the topic exists.
    pub before: Option<TopicLayout>,
    pub plan: Plan,
    /// Who would lose unread records, or why that cannot be told.
    pub losses: Vec<String>,
    /// The results of the first steps. The others were not tried.
    pub results: Vec<StepResult>,
    /// Why it is in doubt whether every broker has the changes.
    pub unseen: Option<String>,
}

#[derive(PartialEq)]
pub enum StepResult {
    Done,
    Failed(String),
    /// The request was sent, and no clear answer came.
    Unknown(String),
}

/// Of all jobs together.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Unchanged,
    /// There are changes to make, and every check has passed.
    Planned,
    Refused,
    Applied,
    /// Changes were begun, and not all were made and seen on every broker.
    Incomplete,
}

impl Job {
    pub(super) fn new(topic: &ProfiledTopic, plan: Plan, before: Option<TopicLayout>) -> Self {
        let (name, profile) = (topic.name.as_str().into(), topic.profile.clone());
        Self { name, profile, before, plan, losses: Vec::new(), results: Vec::new(), unseen: None }
    }

    pub(super) fn id(&self) -> Option<TopicId> {
        self.before.as_ref()?.id
    }

    pub fn is_refused(&self) -> bool {
        !self.plan.refusals.is_empty()
    }

    pub fn deletes(&self) -> bool {
        self.plan.steps.contains(&TopicChange::Delete)
    }

    pub fn is_done(&self) -> bool {
        self.results.len() == self.plan.steps.len()
            && self.results.iter().all(|result| *result == StepResult::Done)
    }
}
