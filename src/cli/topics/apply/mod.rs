//! `plimsoll topics apply`: brings topics to the profiles in a file. Every topic is checked before any
//! is changed.

mod confirm;
mod report;

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

use crate::advise::command::quote;
use crate::advise::units::plural;
use crate::cli::failure::Failure;
use crate::cli::session::Session;
use crate::cli::terminal::Output;
use crate::config::Sources;
use crate::config::profiles::{self, ProfiledTopic};
use crate::inspect::apply::{Applier, Options, Outcome};
use crate::model::parse_duration;

const LONGEST_WAIT: Duration = Duration::from_secs(3600);

const EXAMPLES: &str = "\
Examples:
  See what would change, then change it:
    plimsoll topics apply config/topic-profiles.yaml --prefix demo.
    plimsoll topics apply config/topic-profiles.yaml --prefix demo. --yes
  From a script, delete one topic with its records and create it anew:
    plimsoll topics apply profiles.yaml --only orders --recreate --confirm orders --yes";

/// Bring topics to the profiles in a file
///
/// Creates the topics that are missing, and changes only the listed settings that differ. Without --yes
/// it prints the difference and changes nothing. If anything is refused, no topic is changed.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The profiles and their topics, as in config/topic-profiles.yaml
    file: PathBuf,
    /// Put this before the name of every topic in the file
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    prefix: String,
    /// Leave all but these topics alone. Full names; repeat it, or separate them with commas
    #[arg(long, value_name = "TOPIC", value_delimiter = ',')]
    only: Vec<String>,
    /// Make the changes
    #[arg(long)]
    yes: bool,
    /// Go ahead even if a group would lose records that it has not read, or if that cannot be told
    #[arg(long)]
    allow_unread_loss: bool,
    /// Delete each topic that exists, with all its records, and create it anew
    #[arg(long)]
    recreate: bool,
    /// Confirm that --recreate may delete this topic, instead of being asked. Written like --only
    #[arg(long, value_name = "TOPIC", value_delimiter = ',', requires = "recreate")]
    confirm: Vec<String>,
    /// How long to wait until every broker shows the changes
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = parse_wait)]
    wait: Duration,
    #[command(flatten)]
    output: Output,
}

fn parse_wait(text: &str) -> Result<Duration, String> {
    let wait = parse_duration(text)?;
    if wait.is_zero() || wait > LONGEST_WAIT {
        Err("it must be above zero, and at most 1h".into())
    } else {
        Ok(wait)
    }
}

pub(super) fn run(args: &Args, sources: &Sources) -> Result<(), Failure> {
    let topics = chosen_topics(args, sources)?;
    let session = Session::open(sources)?;
    let options =
        Options { recreate: args.recreate, allow_unread_loss: args.allow_unread_loss, wait: args.wait };
    let mut applier = Applier::new(&session.cluster, &topics, options)?;
    let mut prepare =
        || session.with_spinner(&session.asking(), async |on_progress| applier.prepare(on_progress).await);
    let mut prepared = prepare()?;

    let will_apply = |outcome| args.yes && outcome == Outcome::Planned;
    if will_apply(prepared.outcome()) && confirm::deletions(&prepared.jobs, &args.confirm, &session)? {
        // A person may have taken any time over the answer, so everything is checked again.
        let confirmed = prepared;
        prepared = prepare()?;
        prepared.refuse_changes_since(&confirmed);
    }
    let mut outcome = prepared.outcome();
    if will_apply(outcome) {
        outcome = session.with_spinner(&session.asking(), async |on_progress| {
            let interrupted = catch_signals().map_err(Failure::while_doing("cannot handle signals"))?;
            Ok::<_, Failure>(applier.execute(&mut prepared, interrupted, on_progress).await)
        })?;
    }

    let jobs = prepared.jobs;
    let cluster = &session.cluster.config.name;
    args.output.print(
        || report::json(cluster, outcome, &jobs),
        |screen| report::draw(screen, cluster, outcome, &jobs),
    )?;
    match outcome {
        Outcome::Unchanged | Outcome::Planned | Outcome::Applied => Ok(()),
        Outcome::Refused => {
            let refused = jobs.iter().filter(|job| job.is_refused()).count();
            Err(Failure::Problem(format!(
                "{} refused, so nothing was changed",
                plural(refused as u64, "topic")
            )))
        }
        Outcome::Incomplete => Err(Failure::Problem(report::what_is_left(&jobs))),
    }
}

/// Never empty.
fn chosen_topics(args: &Args, sources: &Sources) -> Result<Vec<ProfiledTopic>, Failure> {
    // A user would expect --topic.include and --topic.exclude to keep topics unchanged, but they have no effect here.
    if let Some((flag, _)) = sources.flags.iter().find(|(flag, _)| flag.name.starts_with("topic.")) {
        return Err(Failure::Usage(format!(
            "--{} does not apply here; choose topics with --only",
            flag.name
        )));
    }
    let mut topics = profiles::read(&args.file, &args.prefix)?;
    check_names("--only", &args.only, &topics)?;
    topics.retain(|topic| args.only.is_empty() || args.only.contains(&topic.name));
    check_names("--confirm", &args.confirm, &topics)?;
    Ok(topics)
}

fn check_names(flag: &str, names: &[String], topics: &[ProfiledTopic]) -> Result<(), Failure> {
    match names.iter().find(|name| topics.iter().all(|topic| topic.name != **name)) {
        None => Ok(()),
        Some(unknown) => Err(Failure::Usage(format!(
            "{flag} {}: not among the topics to apply; write a full name, such as {}",
            quote(unknown),
            topics[0].name
        ))),
    }
}

/// From this call on, SIGINT, SIGTERM and SIGHUP do not end the process, which could otherwise stop between a deletion
/// and its creation, or before the report. They make the future ready instead.
fn catch_signals() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}
