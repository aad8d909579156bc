//! `plimsoll plan disk`.

mod change;

use std::time::Duration;

use serde::Serialize;

use super::live::{Live, Target};
use super::report::{self, Inputs, Sourced, from, given};
use crate::advise::plan::cut::Change;
use crate::advise::plan::disk::{
    ASSUMED_PARTITIONS, DEFAULT_SEGMENT_BYTES, DEFAULT_SEGMENT_TIME, Load, Plan, plan,
};
use crate::advise::plan::measure::Arrivals;
use crate::advise::plan::message_size::LARGEST_BATCH;
use crate::advise::plan::partitions::MOST_PARTITIONS;
use crate::advise::plan::quantity;
use crate::advise::units::{bytes, duration, figure};
use crate::cli::failure::Failure;
use crate::cli::terminal::{self, Output};
use crate::config::Sources;
use crate::model::TopicConfig;

const EXAMPLES: &str = "\
Examples:
  From figures alone, without Kafka:
    plimsoll plan disk --rate 5000 --record-size 600B --retention 7d --compression-ratio 2.5 --brokers 6
  What a topic will need at its present rate and settings:
    plimsoll plan disk --topic orders --bootstrap-server kafka:9092
  What a shorter retention would free, and who would lose unread records. Nothing is changed:
    plimsoll plan disk --topic orders --retention 3d

Exit status: 0 fine; 1 a group would or might lose unread records, or Kafka could not be read; 2 wrong usage.";

/// How much disk a topic needs, and what a change of retention would free and lose
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Records written on average, such as 5000 (a second) or 300k/min
    #[arg(long, allow_hyphen_values = true, value_parser = quantity::rate)]
    #[arg(required_unless_present_any = ["topic", "group"])]
    rate: Option<f64>,
    /// The mean record before compression, such as 600B
    #[arg(long, value_name = "SIZE", allow_hyphen_values = true, required_unless_present_any = ["topic", "group"])]
    #[arg(value_parser = |text: &str| quantity::size(text, LARGEST_BATCH))]
    record_size: Option<u64>,
    /// How long records are kept (retention.ms), such as 7d
    #[arg(long, value_name = "DURATION", allow_hyphen_values = true, value_parser = quantity::duration)]
    #[arg(required_unless_present_any = ["topic", "group", "retention_bytes"])]
    retention: Option<Duration>,
    /// How much each partition keeps (retention.bytes), such as 50GiB
    #[arg(long, value_name = "SIZE", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| quantity::size(text, 1 << 50))]
    retention_bytes: Option<u64>,
    /// Copies of each record [default: 3]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| quantity::count(text, 100))]
    replication_factor: Option<u32>,
    /// Size before compression over size after [default: 1]
    #[arg(long, value_name = "RATIO", allow_hyphen_values = true, value_parser = quantity::compression_ratio)]
    compression_ratio: Option<f64>,
    /// Partitions, each of which keeps a segment more than retention asks [default: 12]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| quantity::count(text, MOST_PARTITIONS))]
    partitions: Option<u32>,
    /// The size at which a segment is closed (segment.bytes) [default: 1GiB]
    #[arg(long, value_name = "SIZE", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| quantity::size(text, 1 << 31))]
    segment_size: Option<u64>,
    /// The age at which a segment is closed (segment.ms) [default: 7d]
    #[arg(long, value_name = "DURATION", allow_hyphen_values = true, value_parser = quantity::duration)]
    segment_time: Option<Duration>,
    /// Room for growth [default: 20%]
    #[arg(long, value_name = "PERCENT", allow_hyphen_values = true, value_parser = quantity::headroom)]
    headroom: Option<f64>,
    /// Also give the disk that each of this many brokers needs to stay under 80% after one is lost
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| quantity::count(text, 10_000))]
    brokers: Option<u32>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Report<'a> {
    topic: Option<&'a str>,
    inputs: &'a Inputs,
    #[serde(flatten)]
    plan: Option<&'a Plan>,
    /// Why there are no sizes.
    not_sized: Option<&'a String>,
    change: Option<change::View<'a>>,
}

pub(super) fn run(args: &Args, sources: &Sources) -> Result<(), Failure> {
    let mut live = args.target.open(sources)?;
    if live.is_none() && args.retention_bytes.is_some() && args.partitions.is_none() {
        return Err(Failure::Usage(
            "--retention-bytes is for each partition, so give --partitions too".into(),
        ));
    }
    let topic = live.as_mut().map(|live| TopicInputs::read(live, args)).transpose()?.unwrap_or_default();
    let mut inputs = Inputs::default();
    let sized = match load(args, &topic, &mut inputs) {
        Ok(load) => Ok(plan(load).map(|plan| Plan { notes: [topic.notes, plan.notes].concat(), ..plan })?),
        Err(why) => Err(why),
    };

    let change = Change {
        retention_ms: args.retention.map(|time| time.as_millis() as i64),
        retention_bytes: args.retention_bytes.map(|limit| limit as i64),
        ..Change::default()
    };
    let changed = live.as_ref().filter(|_| change != Change::default());
    let cut = changed.map(|live| live.check_change(&change)).transpose()?;
    if let (Err(why), None) = (&sized, &cut) {
        return Err(Failure::Problem(format!("cannot size the topic: {why}")));
    }

    let report = || Report {
        topic: live.as_ref().map(|live| &*live.topic.name),
        inputs: &inputs,
        plan: sized.as_ref().ok(),
        not_sized: sized.as_ref().err(),
        change: cut.as_ref().map(change::View::new),
    };
    args.output.print(report, |screen| {
        if let Some((cut, live)) = cut.as_ref().zip(changed) {
            let access = &live.session.cluster.config.model.access;
            change::draw(screen, cut, &change::roll_sooner(access, &live.topic.name, &change))?;
            screen.blank()?;
        }
        match &sized {
            Ok(plan) => report::draw(screen, &plan.summary, &inputs, &plan.steps, &plan.notes),
            Err(why) => screen.line(format!("The topic cannot be sized: {why}.")),
        }
    })?;
    let Some(cut) = cut else { return Ok(()) };
    cut.unread_disks.iter().for_each(|why| terminal::warn(why));
    change::check_safe(&cut).map_err(Failure::Problem)
}

/// A flag beats the cluster, which beats a default.
fn load(args: &Args, topic: &TopicInputs, inputs: &mut Inputs) -> Result<Load, String> {
    const TOPIC: &str = "the topic";
    if let Some(why) = &topic.why_not_sized {
        return Err(why.clone());
    }
    let number = |number: u32| number.to_string();
    let config = &topic.config;
    // A tiered topic's local limits count only where they differ from its overall ones.
    let local = config.tiered.unwrap_or_default();
    let local_time = local.retention.filter(|limit| Some(*limit) != config.retention);
    let local_bytes = local.retention_bytes.filter(|limit| Some(*limit) != config.retention_bytes);

    let rate = given(args.rate).or(topic.rate.clone());
    let rate = inputs.take("rate", rate, |rate| format!("{}/s", figure(rate)));
    let size =
        given(args.record_size.map(|size| size as f64)).or(from(topic.record_bytes, "the topic, as stored"));
    let record_bytes = inputs.take("record size", size, |size| format!("{} B", figure(size)));
    let retention = on_disk(given(args.retention).or(from(config.retention, TOPIC)), local_time);
    let retention = inputs.take("retention", retention, duration);
    let limit = on_disk(given(args.retention_bytes).or(from(config.retention_bytes, TOPIC)), local_bytes);
    let retention_bytes = inputs.take("retention bytes", limit, bytes);
    if retention.is_none() && retention_bytes.is_none() {
        return Err("its retention is unlimited, so it grows for ever; try a limit with --retention".into());
    }

    let copies = given(args.replication_factor).or(from(topic.replication_factor, TOPIC));
    let replication_factor = inputs.take_or("replication factor", copies, 3, number);
    let compression_ratio = inputs.take_or("compression ratio", given(args.compression_ratio), 1.0, figure);
    let partitions = given(args.partitions).or(from(topic.partitions, TOPIC));
    inputs.take_or("partitions", partitions, ASSUMED_PARTITIONS, number);
    let segment_size = given(args.segment_size).or(from(config.segment_bytes, TOPIC));
    let segment_time = given(args.segment_time).or(from(config.segment_time, TOPIC));
    // A cluster with brokers down may have fewer than the topic has replicas.
    let brokers = from(topic.brokers.filter(|brokers| *brokers >= replication_factor), "the cluster");
    Ok(Load {
        rate: rate.ok_or("it shows no recent writes; give --rate, or a longer --history")?,
        record_bytes: record_bytes.ok_or("the size of its records is not known; give --record-size")?,
        compression_ratio,
        retention,
        retention_bytes,
        replication_factor,
        partitions: args.partitions.or(topic.partitions),
        segment_bytes: inputs.take_or("segment size", segment_size, DEFAULT_SEGMENT_BYTES, bytes),
        segment_time: inputs.take_or("segment time", segment_time, DEFAULT_SEGMENT_TIME, duration),
        headroom: inputs
            .take_or("headroom", given(args.headroom), 0.2, |ratio| format!("{}%", figure(ratio * 100.0))),
        brokers: inputs.take("brokers", given(args.brokers).or(brokers), number),
    })
}

/// A tiered topic keeps on disk only what its local limit allows.
fn on_disk<T: Ord + Copy>(overall: Sourced<T>, local: Option<T>) -> Sourced<T> {
    overall.into_iter().chain(from(local, "the topic's local limit")).min_by_key(|(limit, _)| *limit)
}

/// The plan gets a note if the present rate is more than this many times the mean.
const SURGE: f64 = 1.5;

/// The inputs that are read from a live topic. Without a cluster, all are `None`.
#[derive(Default)]
struct TopicInputs {
    rate: Sourced<f64>,
    record_bytes: Option<f64>,
    config: TopicConfig,
    replication_factor: Option<u32>,
    partitions: Option<u32>,
    brokers: Option<u32>,
    /// Set if retention does not apply to the topic, or its rate could not be read.
    why_not_sized: Option<String>,
    notes: Vec<String>,
}

impl TopicInputs {
    fn read(live: &mut Live, args: &Args) -> Result<Self, Failure> {
        let config = live.session.block_on(live.survey.config(&live.topic))?;
        let partitions = &live.topic.partitions;
        let mut topic = Self {
            config: config.clone(),
            // A partition that is being moved has more for a while.
            replication_factor: partitions
                .iter()
                .map(|partition| partition.replicas.len().max(1) as u32)
                .min(),
            partitions: Some(partitions.len() as u32),
            brokers: Some(live.survey.metadata.brokers.len() as u32),
            notes: vec!["These sizes are for this topic alone, with its records spread evenly.".into()],
            ..Self::default()
        };
        if !config.deletes {
            topic.why_not_sized =
                Some("its cleanup.policy lacks delete, so retention does not apply to it".into());
            return Ok(topic);
        }
        if config.compacts {
            topic.notes.push("The topic is also compacted, so it may need much less.".into());
        }
        if args.record_size.is_none() {
            if config.tiered.is_none() {
                topic.record_bytes = live.session.block_on(live.survey.stored_record_bytes(&live.topic));
            }
            if args.compression_ratio.is_some() {
                topic
                    .notes
                    .push("The ratio comes on top of any compression that the records have today.".into());
            }
        }
        if args.rate.is_none() {
            match live.watch(None) {
                Ok(watched) => topic.choose_rate(&live.history(), watched.arrivals),
                Err(failure) => topic.why_not_sized = Some(failure.to_string()),
            }
        }
        Ok(topic)
    }

    /// A disk holds days of records, so the mean rate of the past is preferred to the present rate.
    fn choose_rate(&mut self, windows: &[Arrivals], present: Arrivals) {
        let past = Arrivals {
            records: windows.iter().fold(0, |sum, window| sum.saturating_add(window.records)),
            during: windows.iter().map(|window| window.during).sum(),
        };
        if past.records == 0 {
            let source = format!("watched for {}", duration(present.during));
            self.rate = (present.records > 0).then(|| (present.rate(), source));
            return;
        }
        self.rate = Some((past.rate(), format!("the mean of the last {}", duration(past.during))));
        if present.rate() > SURGE * past.rate() {
            let now = figure(present.rate());
            self.notes
                .push(format!("It is being written faster now. If that lasts, plan with --rate {now}."));
        }
    }
}
