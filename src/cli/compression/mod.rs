//! `plimsoll compression`: what each codec would do to a topic, tried on its own records.

mod text;

use std::ops::RangeInclusive;
use std::time::Duration;

use bytesize::ByteSize;

use super::session::Session;
use super::terminal::{self, Output};
use crate::advise::compression::Experiment;
use crate::advise::units::bytes;
use crate::cli::failure::Failure;
use crate::config::Sources;
use crate::inspect::compression::try_codecs;
use crate::model::{LONGEST_TOPIC_NAME, is_topic_character, parse_duration};

const SAMPLE_BYTES: RangeInclusive<u64> = 1 << 10..=64 << 20;
const BATCH_BYTES: RangeInclusive<u64> = 128..=16 << 20;
const LINGER: RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_secs(60);
const MOST_BATCH_SIZES: usize = 8;

const EXAMPLES: &str = "\
It reads the newest records without joining a group or committing, changes nothing, and prints only sizes.

Examples:
  Which codec, and how much disk would it save?
    plimsoll compression clickstream --bootstrap-server kafka:9092
  Producers may wait a second, and records are large:
    plimsoll compression scans --linger 1s --batch-size 256KiB,1MiB --max-bytes 32MiB

Exit status: 0 the trials were run; 1 the topic is missing, empty or unreadable; 2 wrong usage or configuration.";

/// Try each codec on a topic's real records
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The topic to sample
    #[arg(value_parser = parse_topic)]
    topic: String,
    /// The most to sample over all partitions, counted without compression
    #[arg(long, value_name = "SIZE", default_value = "8MiB", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| parse_size(text, SAMPLE_BYTES))]
    max_bytes: u64,
    /// Batch sizes to try besides today's, counted without compression
    #[arg(long, value_name = "SIZE,...", default_value = "16KiB,64KiB,256KiB", allow_hyphen_values = true)]
    #[arg(value_delimiter = ',', value_parser = |text: &str| parse_size(text, BATCH_BYTES))]
    batch_size: Vec<u64>,
    /// The longest linger.ms that may be recommended
    #[arg(long, value_name = "DURATION", default_value = "100ms", allow_hyphen_values = true)]
    #[arg(value_parser = parse_linger)]
    linger: Duration,
    #[command(flatten)]
    output: Output,
}

pub(super) fn run(args: &Args, sources: &Sources) -> Result<(), Failure> {
    let experiment = experiment(args)?;
    let session = Session::open(sources)?;
    let trials = session.with_spinner(&format!("Looking at {}", args.topic), async |on_progress| {
        try_codecs(&session.cluster, &args.topic, args.max_bytes, &experiment, on_progress).await
    })?;
    args.output.print(|| &trials, |screen| text::draw(screen, &trials))?;
    trials.warnings.iter().for_each(|warning| terminal::warn(warning));
    Ok(())
}

fn experiment(args: &Args) -> Result<Experiment, Failure> {
    let mut batch_sizes = args.batch_size.clone();
    batch_sizes.sort_unstable();
    batch_sizes.dedup();
    if batch_sizes.len() > MOST_BATCH_SIZES {
        return Err(Failure::Usage(format!("--batch-size takes at most {MOST_BATCH_SIZES} sizes")));
    }
    Ok(Experiment { batch_sizes, linger: args.linger })
}

fn parse_topic(text: &str) -> Result<String, &'static str> {
    let name = text.trim();
    if (1..=LONGEST_TOPIC_NAME).contains(&name.len()) && name.chars().all(is_topic_character) {
        return Ok(name.to_owned());
    }
    Err("a topic's name is 1 to 249 letters, digits, dots, underscores and hyphens")
}

fn parse_size(text: &str, allowed: RangeInclusive<u64>) -> Result<u64, String> {
    let size = text.trim().parse::<ByteSize>().ok().map(|size| size.as_u64());
    size.filter(|size| allowed.contains(size)).ok_or_else(|| {
        format!("write a size from {} to {}, such as 512KiB", bytes(*allowed.start()), bytes(*allowed.end()))
    })
}

fn parse_linger(text: &str) -> Result<Duration, &'static str> {
    let linger = parse_duration(text).ok().filter(|linger| LINGER.contains(linger));
    linger.ok_or("write a duration from 1ms to 1m, such as 100ms")
}
