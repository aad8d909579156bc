//! `plimsoll doctor`: tries each thing that the daemon depends on, in order, and says what to fix.

use std::io;

use super::failure::Failure;
use super::session::Session;
use super::terminal::{Cell, Output, Screen, Table, Tone};
use crate::advise::units::plural;
use crate::config::Sources;
use crate::inspect::doctor::{self, Report, Verdict};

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
    let report = session.with_spinner("Connecting", async |on_progress| {
        doctor::examine(&session.cluster, args.principal.as_deref(), on_progress).await
    })?;
    args.output.print(|| &report, |screen| draw(&report, screen))?;
    match report.failures() {
        0 => Ok(()),
        failures => Err(Failure::Problem(format!("{} failed", plural(failures as u64, "check")))),
    }
}

fn draw(report: &Report, screen: &mut Screen) -> io::Result<()> {
    let mut checks = Table::new(["RESULT", "CHECK", "OF", "DETAIL"]);
    for check in &report.checks {
        let (word, tone) = match check.result {
            Verdict::Ok => ("ok", Tone::Good),
            Verdict::Skipped => ("skipped", Tone::Faint),
            Verdict::Warning => ("warning", Tone::Warning),
            Verdict::Failed => ("FAILED", Tone::Bad),
        };
        let words = [check.name, &check.subject, &check.detail].map(Cell::from);
        checks.row([Cell::from(word).toned(tone)].into_iter().chain(words));
    }
    checks.draw(screen)?;

    if !report.features.is_empty() {
        let mut features = Table::new(["WORKS", "FEATURE", "WHY NOT"]);
        for feature in &report.features {
            let (word, tone) = if feature.works { ("yes", Tone::Good) } else { ("no", Tone::Warning) };
            let why_not = feature.why_not.as_deref().unwrap_or_default();
            features.row([Cell::from(word).toned(tone), feature.name.into(), why_not.into()]);
        }
        screen.blank()?;
        features.draw(screen)?;
    }
    if let Some(note) = &report.acl_note {
        screen.blank()?;
        screen.line(note)?;
    }
    report.acl_commands.iter().try_for_each(|command| screen.line(format!("  {command}")))
}
