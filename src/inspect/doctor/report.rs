//! What `doctor` found.

use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Report {
    cluster: String,
    pub checks: Vec<Check>,
    /// Empty if the cluster could not be reached.
    pub features: Vec<Feature>,
    pub acl_commands: Vec<String>,
    /// What to know before running them.
    pub acl_note: Option<String>,
}

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub subject: String,
    pub result: Verdict,
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Ok,
    Skipped,
    Warning,
    Failed,
}

#[derive(Serialize)]
pub struct Feature {
    pub name: &'static str,
    pub works: bool,
    pub why_not: Option<String>,
}

impl Report {
    pub(super) fn new(cluster: &str) -> Self {
        Self { cluster: cluster.to_owned(), ..Self::default() }
    }

    pub(super) fn add(
        &mut self,
        result: Verdict,
        name: &'static str,
        subject: impl ToString,
        detail: impl ToString,
    ) {
        self.checks.push(Check { name, subject: subject.to_string(), result, detail: detail.to_string() });
    }

    pub fn failures(&self) -> usize {
        self.checks.iter().filter(|check| check.result == Verdict::Failed).count()
    }
}
