//! The arguments of `plimsoll lag`.

use std::time::Duration;

use crate::cli::terminal::Output;
use crate::model::parse_duration;

const EXAMPLES: &str = "\
Examples:
  Every group, worst first:
    plimsoll lag --bootstrap-server kafka:9092
  One group's partitions and their owners, with rates and a status, every 2 seconds:
    plimsoll lag billing --watch --poll-interval 2s --trend-window 1m
  Hold a deploy until the group has caught up:
    until plimsoll lag billing --max-age 30s; do sleep 5; done

Exit status: 0 fine; 1 lag could not be read, or is past --max-age; 2 wrong usage or configuration.";

/// Show how far behind consumer groups are, in records and in time
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Show this group's partitions [default: a line for each group]
    pub(super) group: Option<String>,
    /// List the partitions of every group
    #[arg(long)]
    pub(super) partitions: bool,
    /// List which groups would page if they stopped, which would not, and why
    #[arg(long, conflicts_with_all = ["partitions", "max_age"])]
    pub(super) paging: bool,
    /// Keep polling, which adds rates and a status
    #[arg(long, short)]
    pub(super) watch: bool,
    /// Exit with 1 unless every unread record is known to be at most this old
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, conflicts_with = "watch")]
    pub(super) max_age: Option<Duration>,
    #[command(flatten)]
    pub(super) output: Output,
}
