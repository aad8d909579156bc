//! Checks topics' settings against rules, using what the snapshot shows of each topic.
//!
//! The daemon counts the findings at every poll, so checking allocates nothing. A `Violation` is put into
//! words only when it is shown.

mod readers;
mod rule;
mod settings;
mod topic;
mod unused;
mod verdict;
mod violation;
mod volumes;

pub use rule::{Rule, RuleInfo};
pub use settings::{readable_setting, settings_that_matter};
pub use topic::is_internal_name;
pub use verdict::AuditSubject;
pub use violation::{Remedy, Violation};

use std::cmp::Reverse;

use self::verdict::{Evidence, Verdict};
use crate::model::Snapshot;

/// From this size, over all its replicas, a topic is worth compressing.
pub const LARGE_TOPIC_BYTES: u64 = 1 << 30;

/// One rule's verdicts over a snapshot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RuleCounts {
    violated: u64,
    passed: u64,
    exempt: u64,
    /// The subjects for which the facts are missing.
    pub unchecked: u64,
}

/// Every rule, the most severe first.
pub type CountsByRule = [(Rule, RuleCounts); Rule::ALL.len()];

impl RuleCounts {
    /// The violations among the subjects that could be checked. `None` if none could.
    pub fn findings(self) -> Option<u64> {
        let was_checked = self.violated + self.passed > 0 || (self.exempt > 0 && self.unchecked == 0);
        was_checked.then_some(self.violated)
    }
}

/// A shard checks its own topics and groups, and the first shard also the disks, so no finding is counted twice.
/// A sidecar checks nothing.
#[derive(Clone, Copy)]
pub struct Audit<'a> {
    pub snapshot: &'a Snapshot,
    pub large_topic_bytes: u64,
}

impl<'a> Audit<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, large_topic_bytes: LARGE_TOPIC_BYTES }
    }

    pub fn counts_by_rule(self) -> CountsByRule {
        let mut counts_by_rule = Rule::ALL.map(|rule| (rule, RuleCounts::default()));
        self.walk(|rule, _, verdict| {
            let counts = &mut counts_by_rule[rule as usize].1;
            match verdict {
                Some(Verdict::Violated(_)) => counts.violated += 1,
                Some(Verdict::Passed) => counts.passed += 1,
                Some(Verdict::Exempt) => counts.exempt += 1,
                None => counts.unchecked += 1,
            }
        });
        counts_by_rule
    }

    /// The findings of one rule, in the snapshot's order. Unread topics come largest first.
    pub fn violations(self, wanted: Rule) -> Vec<Violation<'a>> {
        self.violations_where(|rule, _| rule == wanted)
    }

    /// The findings about one topic's own settings and records.
    pub fn violations_by_topic(self, name: &str) -> Vec<Violation<'a>> {
        self.violations_where(|_, subject| matches!(subject, AuditSubject::Topic(topic) if topic == name))
    }

    fn violations_where(self, is_wanted: impl Fn(Rule, AuditSubject) -> bool) -> Vec<Violation<'a>> {
        let mut violations = Vec::new();
        self.walk(|rule, subject, verdict| {
            if let Some(Verdict::Violated(evidence)) = verdict
                && is_wanted(rule, subject)
            {
                violations.push(Violation { rule, subject, evidence });
            }
        });
        violations.sort_by_key(|violation| match violation.evidence {
            Evidence::Unread { bytes, .. } => Reverse(bytes),
            _ => Reverse(None),
        });
        violations
    }

    fn walk(self, mut visit: impl FnMut(Rule, AuditSubject<'a>, Option<Verdict<'a>>)) {
        let snapshot = self.snapshot;
        if snapshot.sidecar_of.is_some() {
            return;
        }
        for topic in &snapshot.topics {
            let subject = AuditSubject::Topic(&topic.name);
            topic::check(topic, snapshot, self.large_topic_bytes, |rule, verdict| {
                visit(rule, subject, verdict)
            });
        }
        let mut topics = snapshot.topics.iter().chain(&snapshot.topics_of_others);
        let knows_settings = topics.any(|topic| topic.config.is_some());
        readers::check(snapshot, knows_settings, &mut visit);
        volumes::check(snapshot, knows_settings, &mut visit);
        unused::check(snapshot, &mut visit);
    }
}
