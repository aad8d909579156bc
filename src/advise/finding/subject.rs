//! All the findings about one group or one topic, for its own screen. Unlike `Findings`, these have no limit.

use std::cmp::Reverse;

use super::types::{Finding, Subject};
use super::{cluster, group_finding, pipeline};
use crate::model::{Group, Snapshot, Topic};

/// Its own finding, and that of its connector if it is a sink of Kafka Connect.
pub fn group_findings(group: &Group, snapshot: &Snapshot) -> Vec<Finding> {
    with_pipeline(group_finding(group, snapshot), Subject::Group { group: group.name.clone() }, snapshot)
}

pub fn topic_findings(topic: &Topic, snapshot: &Snapshot) -> Vec<Finding> {
    with_pipeline(cluster::retention_stuck(topic), Subject::Topic { topic: topic.name.clone() }, snapshot)
}

/// The most severe first.
fn with_pipeline(own: Option<Finding>, subject: Subject, snapshot: &Snapshot) -> Vec<Finding> {
    let of_pipeline = pipeline::findings(snapshot).filter(|finding| finding.subject == subject);
    let mut findings: Vec<_> = of_pipeline.chain(own).collect();
    findings.sort_by_key(|finding| Reverse(finding.severity));
    findings
}
