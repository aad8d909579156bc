//! What is wrong with a pipeline outside its groups: a silent topic, dead letters, a connector that has failed.

use askama::filters::urlencode_strict;

use super::types::{Finding, Severity, Subject};
use crate::advise::command::Command;
use crate::advise::units::{self, duration, plural};
use crate::model::{
    ConnectCluster, ConnectEndpoint, ConnectorProblem, ProblemState, Snapshot, TopicProblem, TopicProblemKind,
};

/// `None` for a problem that only keeps an open page from ending.
fn severity(state: ProblemState) -> Option<Severity> {
    match state {
        ProblemState::Page => Some(Severity::Critical),
        ProblemState::Ticket => Some(Severity::Warning),
        _ => None,
    }
}

pub(super) fn findings(snapshot: &Snapshot) -> impl Iterator<Item = Finding> {
    let of_topics = snapshot.topic_problems.iter().filter_map(|problem| topic_finding(problem, snapshot));
    let of_connectors = snapshot.connect.iter().flat_map(|connect| {
        connect.problems.iter().filter_map(|problem| connector_finding(problem, connect, snapshot))
    });
    of_connectors.chain(of_topics)
}

fn topic_finding(problem: &TopicProblem, snapshot: &Snapshot) -> Option<Finding> {
    let severity = severity(problem.state)?;
    let (name, topic) = (units::name(&problem.topic), snapshot.topic(&problem.topic));
    let silence = topic.and_then(|topic| topic.last_write).map(|at| duration(snapshot.taken_at.since(at)));
    let (kind, summary, action) = match problem.kind {
        TopicProblemKind::Silent => {
            let limit = duration(topic?.policy.max_silence?);
            let summary = match silence {
                Some(silence) if topic?.saw_write => format!("{name} has had no record for {silence}"),
                Some(silence) => format!("{name} is silent, and its newest record is stamped {silence} ago"),
                None => format!("{name} has had no record since Plimsoll began to watch it"),
            };
            let action = "Check that its producers run, and read their logs. Its consumers have nothing to read, so \
                          they look healthy.";
            ("topic_silent", format!("{summary} (limit: {limit})."), action)
        }
        TopicProblemKind::DeadLetters { records } => (
            "dead_letters",
            format!("{name} has taken {}, the last {} ago.", plural(records, "dead letter"), silence?),
            "Read the log of the application that gave up on them. Once it is fixed, send them to it again.",
        ),
        TopicProblemKind::Missing => {
            let summary =
                format!("{name} has a max_silence in the config, but the cluster does not list it.");
            let action =
                "Correct its name in the config, create it, or give Plimsoll the Describe ACL on it.";
            return Some(Finding::new(severity, "topic_missing", Subject::Cluster, summary, action));
        }
    };
    Some(Finding::new(severity, kind, Subject::Topic { topic: problem.topic.clone() }, summary, action))
}

fn connector_finding(
    problem: &ConnectorProblem,
    connect: &ConnectCluster,
    snapshot: &Snapshot,
) -> Option<Finding> {
    let severity = severity(problem.state)?;
    let connector =
        connect.connectors.iter().flatten().find(|connector| connector.name == problem.connector)?;
    let name = units::name(&connector.name);
    let (summary, log) = match connector.failed_tasks().next() {
        Some(first) => {
            let (failed, all) =
                (connector.failed_tasks().count(), plural(connector.tasks.len() as u64, "task"));
            let verb = if failed == 1 { "has" } else { "have" };
            (
                format!("{failed} of {all} of the connector {name} {verb} failed."),
                format!(
                    "why task {} failed in the log of the worker {}",
                    first.id,
                    units::name(&first.worker)
                ),
            )
        }
        None => (format!("The connector {name} has failed."), "why in its worker's log".into()),
    };
    let restart = restart_command(&connect.endpoint, &connector.name).in_text();
    let login = if connect.endpoint.has_password { " (add --user with your login to Connect)" } else { "" };
    let action =
        format!("Read {log}. Connect does not try again, so fix the cause and run {restart}{login}.");
    // A sink that fails before its first commit has no group.
    let subject = match snapshot.group(&problem.group) {
        Some(group) => Subject::Group { group: group.name.clone() },
        None => Subject::Cluster,
    };
    Some(Finding::new(severity, "connect_task_failed", subject, summary, action))
}

fn restart_command(endpoint: &ConnectEndpoint, connector: &str) -> Command {
    let (url, Ok(name)) = (&endpoint.url, urlencode_strict(connector));
    Command::program("curl --fail -X POST")
        .operand(&format!("{url}/connectors/{name}/restart?includeTasks=true&onlyFailed=true"))
}
