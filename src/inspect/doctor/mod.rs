//! Tries each thing that the daemon depends on, in order, and says what to fix. It writes nothing to Kafka.

mod acls;
mod features;
mod librdkafka;
mod network;
mod principal;
mod report;

pub use self::report::{Check, Feature, Report, Verdict};
use super::{Cluster, Error, OnProgress};
use crate::advise::units::plural;
use crate::kafka::MetadataOptions;
use crate::model::{Collector, Reason, Snapshot};

/// `principal` is the name to use in suggested ACLs, if it is not to be worked out from the credentials.
pub async fn examine(
    cluster: &Cluster,
    principal: Option<&str>,
    on_progress: OnProgress<'_>,
) -> Result<Report, Error> {
    let (config, connector) = (&cluster.config, cluster.connector()?);
    let mut report = Report::new(&config.name);
    if !network::check_bootstrap(config, &connector, &mut report).await {
        return Ok(report);
    }
    let mut admin = cluster.admin(MetadataOptions { full_bootstrap_scan: true, ..Default::default() })?;
    let Some(metadata) = network::check_metadata(&mut admin, &mut report).await else { return Ok(report) };
    on_progress("Asking each broker");
    let missing_capabilities = network::check_brokers(&mut admin, &metadata, &mut report).await;

    on_progress("Polling as the daemon does");
    let snapshot = cluster.poller()?.poll().await;
    on_progress("Trying each right");
    let missing = acls::check(&mut admin, config, &snapshot, &mut report).await;
    acls::suggest_commands(&missing, config, principal, &mut report);
    check_poll(&snapshot, &mut report);

    on_progress("Comparing offsets with librdkafka");
    let (verdict, detail) = librdkafka::compare(&mut admin, config, connector, &snapshot).await;
    report.add(verdict, "offsets", "librdkafka", detail);
    report.features = features::list(&missing_capabilities, &missing, &snapshot, config);
    Ok(report)
}

/// Whatever else a real poll ran into. Missing ACLs have checks of their own.
fn check_poll(snapshot: &Snapshot, report: &mut Report) {
    let mut reported = Vec::new();
    for health in &snapshot.collectors {
        for problem in health.problems.iter().filter(|problem| problem.missing_right.is_none()) {
            if reported.contains(&&problem.message) {
                continue;
            }
            reported.push(&problem.message);
            // An unsupported request is only a warning for these: the operator cannot fix it, and lag works without them.
            let optional = matches!(
                health.collector,
                Collector::Ages | Collector::Configs | Collector::LogDirs | Collector::Reassignments
            );
            let verdict = if optional && problem.reason == Reason::Unsupported {
                Verdict::Warning
            } else {
                Verdict::Failed
            };
            report.add(verdict, "poll", health.collector.as_str(), &problem.message);
        }
    }
    if reported.is_empty() {
        let (groups, topics) =
            (plural(snapshot.groups.len() as u64, "group"), plural(snapshot.topics.len() as u64, "topic"));
        report.add(Verdict::Ok, "poll", &*snapshot.cluster, format!("sees {groups} and {topics}"));
    }
}
