//! `plimsoll doctor`: tries each thing that the daemon depends on, in order, and says what to fix.

mod features;
mod network;
mod principal;
mod report;
mod rights;
mod second_opinion;

use self::report::{Report, Verdict};
use super::Failure;
use super::session::Session;
use super::terminal::{Output, Progress};
use crate::advise::units::plural;
use crate::config::Sources;
use crate::model::{Collector, Reason, Snapshot};

const EXAMPLES: &str = "\
Examples:
  Check the settings that the daemon runs with:
    plimsoll doctor --config plimsoll.yaml
  Check a login, and get the kafka-acls.sh lines for the rights that it lacks:
    plimsoll doctor --bootstrap-server kafka:9093 --command-config client.properties

It writes nothing to Kafka.
Exit status: 0 no check failed, 1 one did, 2 wrong usage or configuration.";

/// Check the network, TLS, the login, each broker and each right, and say what to fix
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The login's name in ACLs, where the brokers map it to another [default: worked out from the login]
    #[arg(long, value_name = "User:NAME")]
    principal: Option<String>,
    #[command(flatten)]
    output: Output,
}

pub(super) fn run(args: &Args, sources: &Sources) -> Result<(), Failure> {
    let session = Session::open(sources)?;
    let report = session.block_on(examine(&session, args.principal.as_deref()))?;
    args.output.print(|| &report, |screen| report.draw(screen))?;
    match report.failures() {
        0 => Ok(()),
        failures => Err(Failure::Problem(format!("{} failed", plural(failures as u64, "check")))),
    }
}

async fn examine(session: &Session, principal: Option<&str>) -> Result<Report, Failure> {
    let (config, connector) = (&session.config, session.connector()?);
    let mut report = Report::new(&config.name);
    let progress = Progress::spinner("Connecting");
    if !network::check_bootstrap(config, &connector, &mut report).await {
        return Ok(report);
    }
    let mut cluster = session.cluster()?.with_full_bootstrap_scan();
    let Some(metadata) = network::check_metadata(&mut cluster, &mut report).await else { return Ok(report) };
    progress.say("Asking each broker");
    let missing_capabilities = network::check_brokers(&mut cluster, &metadata, &mut report).await;

    progress.say("Polling as the daemon does");
    let snapshot = session.poller()?.poll().await;
    progress.say("Trying each right");
    let missing = rights::check(&mut cluster, config, &snapshot, &mut report).await;
    rights::prescribe(&missing, config, principal, &mut report);
    check_poll(&snapshot, &mut report);

    progress.say("Comparing offsets with librdkafka");
    second_opinion::check(&mut cluster, config, connector, &snapshot, &mut report).await;
    report.features = features::list(&missing_capabilities, &missing, &snapshot, config);
    Ok(report)
}

/// Whatever else a real poll ran into. Missing rights have checks of their own.
fn check_poll(snapshot: &Snapshot, report: &mut Report) {
    let mut told = Vec::new();
    for health in &snapshot.collectors {
        for problem in health.problems.iter().filter(|problem| problem.missing_right.is_none()) {
            if told.contains(&&problem.message) {
                continue;
            }
            told.push(&problem.message);
            // No setting makes a broker offer a request, and lag needs none of these.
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
    if told.is_empty() {
        let (groups, topics) =
            (plural(snapshot.groups.len() as u64, "group"), plural(snapshot.topics.len() as u64, "topic"));
        report.add(Verdict::Ok, "poll", &*snapshot.cluster, format!("sees {groups} and {topics}"));
    }
}
