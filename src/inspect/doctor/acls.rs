//! Tries each ACL that polling needs, and writes the `kafka-acls.sh` lines for those that are missing.
//!
//! A poll alone cannot tell: brokers answer a principal that may see nothing with empty lists and no error.

use super::principal::principal;
use super::report::{Report, Verdict};
use crate::advise::command::{Command, quote};
use crate::config::security::TokenSource;
use crate::config::{ClusterConfig, Sasl, Security};
use crate::kafka::Admin;
use crate::model::{Collector, Name, Right, Snapshot};

/// A name that only a wildcard ACL is likely to match.
const MADE_UP_NAME: &str = "0-plimsoll-doctor-asks-for-no-such-name";
const MAX_NAMES: usize = 200;

const ACLS: [Right; 5] = [
    Right::DESCRIBE_CLUSTER,
    Right::DESCRIBE_GROUP,
    Right::DESCRIBE_TOPIC,
    Right::DESCRIBE_TOPIC_CONFIGS,
    Right::READ_TOPIC,
];

pub(super) fn title(acl: Right) -> String {
    match acl.resource {
        "cluster" => format!("{} on the cluster", acl.operation),
        resource => format!("{} on {resource}s", acl.operation),
    }
}

/// Returns the ACLs that are missing.
pub(super) async fn check(
    admin: &mut Admin,
    config: &ClusterConfig,
    snapshot: &Snapshot,
    report: &mut Report,
) -> Vec<Right> {
    let mut missing = Vec::new();
    for acl in ACLS {
        let (verdict, detail) = if acl == Right::READ_TOPIC && config.model.reads.bytes_per_second == 0 {
            (Verdict::Skipped, "not needed, as the read budget is 0".into())
        } else if acl == Right::DESCRIBE_CLUSTER {
            judge_on_cluster(snapshot)
        } else {
            judge_on_names(acl, admin, snapshot).await
        };
        missing.extend((verdict == Verdict::Failed).then_some(acl));
        report.add(verdict, "right", title(acl), detail);
    }
    missing
}

fn was_denied_in_poll(acl: Right, snapshot: &Snapshot) -> bool {
    let mut problems = snapshot.collectors.iter().flat_map(|health| &health.problems);
    problems.any(|problem| problem.missing_right == Some(acl))
}

fn judge_on_cluster(snapshot: &Snapshot) -> (Verdict, String) {
    let needs_acl = |collector| matches!(collector, Collector::LogDirs | Collector::Reassignments);
    if was_denied_in_poll(Right::DESCRIBE_CLUSTER, snapshot) {
        (Verdict::Failed, "is refused".into())
    } else if snapshot.collectors.iter().any(|health| needs_acl(health.collector) && health.is_up()) {
        (Verdict::Ok, "is granted".into())
    } else {
        (Verdict::Skipped, "no request that needs it was answered".into())
    }
}

async fn judge_on_names(acl: Right, admin: &mut Admin, snapshot: &Snapshot) -> (Verdict, String) {
    let groups = snapshot.groups.iter().map(|group| group.name.clone());
    let topics = snapshot.topics.iter().filter(|topic| !topic.internal).map(|topic| topic.name.clone());
    let mut names: Vec<Name> = match acl {
        Right::DESCRIBE_GROUP => groups.take(MAX_NAMES).collect(),
        _ => topics.take(MAX_NAMES).collect(),
    };
    let none_seen = names.is_empty();
    names.push(MADE_UP_NAME.into());

    let outcome = admin.denied_names(acl, &names).await;
    let refused = outcome.as_deref().unwrap_or_default();
    let kind = acl.resource;
    match (refused.iter().find(|name| ***name != *MADE_UP_NAME), &outcome) {
        (Some(name), _) => (Verdict::Failed, format!("is refused, as on {}", quote(name))),
        _ if was_denied_in_poll(acl, snapshot) => (Verdict::Failed, format!("is refused on some {kind}s")),
        (_, Err(error)) => (Verdict::Skipped, error.to_string()),
        _ if refused.is_empty() => (Verdict::Ok, "is granted".into()),
        _ if none_seen => (Verdict::Failed, format!("is refused, and no {kind} can be seen")),
        _ => (Verdict::Warning, format!("is granted on the {kind}s seen, but not on every name")),
    }
}

pub(super) fn suggest_commands(
    missing: &[Right],
    config: &ClusterConfig,
    given: Option<&str>,
    report: &mut Report,
) {
    if missing.is_empty() {
        return;
    }
    if let Some(Sasl::OAuthBearer { source: TokenSource::AwsIam(_), .. }) = config.security.sasl {
        report.acl_note =
            Some("This login's rights come from its IAM policy. Kafka's ACLs do not apply to it.".into());
        return;
    }
    let principal = match given {
        Some(given) if given.contains(':') => Some(given.to_owned()),
        Some(name) => Some(format!("User:{name}")),
        None => principal(&config.security),
    };
    let Some(principal) = principal else {
        let note = "Only the brokers know this login's name. Give it with --principal, to get the lines that grant \
                    what is missing.";
        report.acl_note = Some(note.into());
        return;
    };
    // Plimsoll's own login cannot grant itself anything, so its properties file is of no use here.
    let mut start = Command::program("kafka-acls.sh")
        .option("--bootstrap-server", &config.model.access.bootstrap_servers);
    let mut note = String::from("To grant what is missing, run this as an administrator");
    if config.security != Security::default() {
        note += ". The cluster needs a login, so first put the administrator's in ./admin.properties";
        start = start.words("--command-config admin.properties");
    }
    report.acl_note = Some(note + ":");
    for acls in missing.chunk_by(|a, b| a.resource == b.resource) {
        let grant = start.clone().words("--add").option("--allow-principal", &principal);
        let grant = acls.iter().fold(grant, |grant, acl| grant.option("--operation", acl.operation));
        let resource = acls[0].resource;
        let which = if resource == "cluster" { "" } else { " '*'" };
        report.acl_commands.push(format!("{grant} --{resource}{which}"));
    }
}
