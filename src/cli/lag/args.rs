//! The arguments of `plimsoll lag`.

use std::time::Duration;

use clap::ArgGroup;
use clap::builder::NonEmptyStringValueParser;

use crate::cli::exporter;
use crate::cli::terminal::Output;
use crate::inspect::gate::LagLimits;
use crate::model::parse_duration;

const LONGEST_WAIT: Duration = Duration::from_secs(7 * 86_400);

const EXAMPLES: &str = "\
Examples:
  Every group, worst first:
    plimsoll lag --bootstrap-server kafka:9092
  One group as the daemon sees it, with rates and a status, and without a Kafka login:
    plimsoll lag billing --exporter-url http://plimsoll:10308 --cluster prod
  One group's partitions and their owners, every 2 seconds:
    plimsoll lag billing --watch --poll-interval 2s --trend-window 1m
  A topic, and the groups that read it:
    plimsoll lag --topic orders
  Hold a deploy until the group is running and has caught up:
    plimsoll lag billing --wait 10m --min-members 3 --max-age 30s

Exit status: 0 fine; 1 lag could not be read, or a limit is not met; 2 wrong usage or configuration.";

/// Show how far behind consumer groups are, in records and in time
#[derive(clap::Args, Clone)]
#[command(after_help = EXAMPLES)]
#[command(group = ArgGroup::new("limit").multiple(true).conflicts_with_all(["paging", "watch"]))]
pub struct Args {
    /// Show this group's partitions [default: a line for each group]
    pub(super) group: Option<String>,
    /// Show this topic, and the groups that read it
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    #[arg(conflicts_with_all = ["group", "paging", "watch", "limit"])]
    pub(super) topic: Option<String>,
    /// List the partitions of every group, or of the topic
    #[arg(long)]
    pub(super) partitions: bool,
    /// List which groups would page if they stopped, which would not, and why
    #[arg(long, conflicts_with = "partitions")]
    pub(super) paging: bool,
    /// Keep polling, which adds rates and a status; q quits
    #[arg(long, short)]
    pub(super) watch: bool,
    /// Exit with 1 unless every unread record is known to be at most this old
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, group = "limit")]
    max_age: Option<Duration>,
    /// Exit with 1 unless each group is known to have at most this many unread records
    #[arg(long, value_name = "N", group = "limit")]
    max_lag: Option<u64>,
    /// Exit with 1 unless the group is stable and has at least this many members
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    #[arg(group = "limit", requires = "group")]
    min_members: Option<u64>,
    /// Keep checking the limits for this long; an unknown group fails at once
    #[arg(long, value_name = "DURATION", value_parser = parse_wait, requires = "limit")]
    pub(super) wait: Option<Duration>,
    #[command(flatten)]
    pub(super) output: Output,
    #[command(flatten)]
    pub(super) exporter: exporter::Args,
}

impl Args {
    pub(super) fn limits(&self) -> LagLimits {
        LagLimits { min_members: self.min_members, max_age: self.max_age, max_lag: self.max_lag }
    }

    pub(super) fn by_partition(&self) -> bool {
        self.group.is_some() || self.partitions
    }
}

fn parse_wait(text: &str) -> Result<Duration, String> {
    Some(parse_duration(text)?).filter(|wait| *wait <= LONGEST_WAIT).ok_or("it can be at most 7d".into())
}
