//! The command line: a file per command, each wiring the other modules together.

mod check_config;
mod completions;
mod compression;
mod dashboards;
mod disk;
mod doctor;
mod exporter;
mod failure;
pub mod kafka_exporter;
mod lag;
mod options;
mod plan;
mod rules;
mod session;
mod terminal;
mod topics;

use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::config::{FLAGS, Sources};
use crate::daemon;
use failure::Failure;

const ABOUT: &str = "Kafka consumer lag and broker disk use for Prometheus, with the time that is left.

With no command, it watches Kafka and serves /metrics until it is stopped. SIGHUP reloads its settings.";

const EXAMPLES: &str = "\
Examples:
  Watch one cluster, and serve http://localhost:10308/metrics:
    plimsoll --bootstrap-server kafka-1:9092,kafka-2:9092 --cluster-name prod
  Log in as Kafka's own tools do, and leave out throwaway groups:
    plimsoll --bootstrap-server kafka:9093 --command-config client.properties \\
      --group.exclude 'console-consumer-.*'
  Beside broker 1, watch its disk even while it is down:
    plimsoll --cluster-name prod --broker-id 1 --log-dir /var/lib/kafka/data
  See who is behind, and which disk is filling, without a daemon:
    plimsoll lag --bootstrap-server kafka:9092
    plimsoll disk --bootstrap-server kafka:9092
  Give Prometheus the alert rules:
    plimsoll rules > /etc/prometheus/plimsoll.rules.yml
  Take kafka_exporter's place, with its flags and its metrics:
    plimsoll kafka-exporter --kafka.server=kafka:9092
  Check a file, then watch the clusters in it:
    plimsoll check-config --config plimsoll.yaml && plimsoll --config plimsoll.yaml

Each flag has a variable: --web.listen-address is PLIMSOLL_WEB_LISTEN_ADDRESS.
Flags beat variables, which beat the file.

Exit status: 0 if all is well, 1 after a failure or a finding, 2 for a mistake in the arguments or settings.";

#[derive(Parser)]
#[command(name = "plimsoll", version, about = ABOUT, after_help = EXAMPLES, args_override_self = true, max_term_width = 120)]
#[command(args = FLAGS.iter().map(options::to_arg))]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    Lag(lag::Args),
    Disk(disk::Args),
    Doctor(doctor::Args),
    Compression(compression::Args),
    Plan(plan::Args),
    Topics(topics::Args),
    Rules(rules::Args),
    Dashboards(dashboards::Args),
    KafkaExporter(kafka_exporter::Args),
    CheckConfig(check_config::Args),
    Completions(completions::Args),
}

/// The tree of commands and flags.
pub fn command() -> clap::Command {
    Cli::command()
}

/// Runs the command that the process was started with.
pub fn run() -> ExitCode {
    let result = match kafka_exporter::exporter_arguments(&Vec::from_iter(std::env::args_os())) {
        Some(arguments) => kafka_exporter::run(arguments),
        None => run_command(),
    };
    let Err(failure) = result else { return ExitCode::SUCCESS };
    terminal::error(&failure.to_string());
    failure.exit_code()
}

fn run_command() -> Result<(), Failure> {
    let matches = Cli::command().mut_subcommands(options::hide_unused).get_matches();
    let Cli { command } = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let flags = options::given(&matches);
    let sources = Sources { flags, environment: std::env::vars_os().collect(), defaults: &[] };
    match command {
        None => Ok(daemon::run(Arc::new(move || check_config::load_and_check(&sources)))?),
        Some(Command::Lag(args)) => lag::run(&args, &sources),
        Some(Command::Disk(args)) => disk::run(&args, &sources),
        Some(Command::Doctor(args)) => doctor::run(&args, &sources),
        Some(Command::Compression(args)) => compression::run(&args, &sources),
        Some(Command::Plan(args)) => plan::run(&args, &sources),
        Some(Command::Topics(args)) => topics::run(&args, &sources),
        Some(Command::Rules(args)) => rules::run(args, &sources),
        Some(Command::Dashboards(args)) => dashboards::run(&args),
        Some(Command::Completions(args)) => completions::run(&args, Cli::command()),
        Some(Command::CheckConfig(args)) => check_config::run(&args, &sources),
        Some(Command::KafkaExporter(_)) => Err(Failure::Usage(
            "kafka-exporter must be the first argument; give Plimsoll's own settings as PLIMSOLL_ variables"
                .into(),
        )),
    }
}
