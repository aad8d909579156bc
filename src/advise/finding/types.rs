//! A finding, with its severity and its subject.

use serde::Serialize;

use crate::advise::command::Command;
use crate::model::{BrokerId, Name, Snapshot};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Info,
    Warning,
    Critical,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Critical => "critical",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Subject {
    Cluster,
    Broker { broker: BrokerId },
    Disk { broker: BrokerId, dir: String },
    Group { group: Name },
    Topic { topic: Name },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub severity: Severity,
    /// A stable identifier for programs. The sentences may be reworded.
    pub kind: &'static str,
    pub subject: Subject,
    pub summary: String,
    /// Commands are in backticks.
    pub action: String,
}

impl Finding {
    pub fn new(
        severity: Severity,
        kind: &'static str,
        subject: Subject,
        summary: impl Into<String>,
        action: impl Into<String>,
    ) -> Self {
        Self { severity, kind, subject, summary: summary.into(), action: action.into() }
    }

    pub(super) fn warning(kind: &'static str, subject: Subject, summary: String, action: &str) -> Self {
        Self::new(Severity::Warning, kind, subject, summary, action)
    }
}

/// `plimsoll doctor` for this cluster, as it stands in an action.
pub(super) fn doctor(snapshot: &Snapshot) -> String {
    Command::plimsoll(&snapshot.access, "doctor").in_text()
}
