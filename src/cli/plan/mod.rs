//! `plimsoll plan`: capacity arithmetic. Only `--topic` and `--group` make it read settings or ask Kafka.

mod disk;
mod live;
mod message_size;
mod partitions;
mod sheet;

use crate::advise::plan::partitions::MOST_PARTITIONS;
use crate::advise::plan::{InvalidPlan, quantity};
use crate::cli::Failure;
use crate::config::Sources;

const EXAMPLES: &str = "\
Examples:
  plimsoll plan partitions --peak-rate 8000 --worker-rate 800
  plimsoll plan disk --rate 5000 --record-size 600B --retention 7d --brokers 6
  plimsoll plan disk --topic orders --retention 3d
  plimsoll plan message-size --size 2MiB --partitions 10 --records-per-batch 5";

/// Work out partitions, disk space or message-size settings
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[command(subcommand)]
    question: Question,
}

#[derive(clap::Subcommand)]
enum Question {
    Partitions(partitions::Args),
    Disk(disk::Args),
    MessageSize(message_size::Args),
}

pub(super) fn run(args: &Args, sources: &Sources) -> Result<(), Failure> {
    match &args.question {
        Question::Partitions(args) => partitions::run(args, sources),
        Question::Disk(args) => disk::run(args, sources),
        Question::MessageSize(args) => message_size::run(args),
    }
}

impl From<InvalidPlan> for Failure {
    fn from(absurd: InvalidPlan) -> Self {
        Self::Usage(absurd.to_string())
    }
}

fn parse_partitions(text: &str) -> Result<u32, String> {
    quantity::count(text, MOST_PARTITIONS)
}
