//! `plimsoll plan`: capacity arithmetic. Only `moves`, `--topic` and `--group` make it read settings or ask Kafka.

mod disk;
mod live;
mod message_size;
mod moves;
mod partitions;
mod report;

use crate::cli::failure::Failure;
use crate::config::Sources;

const EXAMPLES: &str = "\
Examples:
  plimsoll plan partitions --peak-rate 8000 --worker-rate 800
  plimsoll plan disk --rate 5000 --record-size 600B --retention 7d --brokers 6
  plimsoll plan disk --topic orders --retention 3d
  plimsoll plan moves --write moves.json
  plimsoll plan message-size --size 2MiB --partitions 10 --records-per-batch 5";

/// Work out partitions, disk space, replica moves or message-size settings
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Partitions(partitions::Args),
    Disk(disk::Args),
    Moves(moves::Args),
    MessageSize(message_size::Args),
}

pub(super) fn run(args: &Args, sources: &Sources) -> Result<(), Failure> {
    match &args.command {
        Command::Partitions(args) => partitions::run(args, sources),
        Command::Disk(args) => disk::run(args, sources),
        Command::Moves(args) => moves::run(args, sources),
        Command::MessageSize(args) => message_size::run(args),
    }
}
