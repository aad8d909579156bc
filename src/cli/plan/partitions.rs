//! `plimsoll plan partitions`.

use serde::Serialize;

use super::live::{Live, Target};
use super::report::{self, Inputs, Sourced, given};
use crate::advise::plan::measure::{Arrivals, WorkerRate};
use crate::advise::plan::partitions::{Load, Plan, plan};
use crate::advise::plan::{group, quantity};
use crate::advise::units::{duration, figure, plural};
use crate::cli::failure::Failure;
use crate::cli::terminal::{Output, Screen};
use crate::config::Sources;

const EXAMPLES: &str = "\
Examples:
  From figures alone, without Kafka:
    plimsoll plan partitions --peak-rate 8000 --worker-rate 800
  How many consumers a group needs, and how long its backlog then takes:
    plimsoll plan partitions --group billing --bootstrap-server kafka:9092";

/// How many partitions and consumers it takes to keep up, and to clear a backlog
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Records written at the busiest time, such as 8000 (a second) or 480k/min
    #[arg(long, value_name = "RATE", allow_hyphen_values = true, value_parser = quantity::rate)]
    #[arg(required_unless_present_any = ["topic", "group"])]
    peak_rate: Option<f64>,
    /// Records that one consumer can handle
    #[arg(long, value_name = "RATE", allow_hyphen_values = true, value_parser = quantity::rate)]
    #[arg(required_unless_present_any = ["topic", "group"])]
    worker_rate: Option<f64>,
    /// Room for growth and for catching up [default: 30% to 50%]
    #[arg(long, value_name = "PERCENT", allow_hyphen_values = true, value_parser = quantity::headroom)]
    headroom: Option<f64>,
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
    plan: &'a Plan,
}

pub(super) fn run(args: &Args, sources: &Sources) -> Result<(), Failure> {
    let (mut peak, mut worker) = (given(args.peak_rate), given(args.worker_rate));
    let mut live = args.target.open(sources)?;
    let (mut measured, mut present, mut watched_group) = (None, None, None);
    if let Some(live) = live.as_mut().filter(|_| peak.is_none() || worker.is_none()) {
        let assignment = worker.is_none().then(|| live.assignment()).transpose()?;
        let watched = live.watch(assignment.as_ref())?;
        if peak.is_none() {
            peak = busiest(live, watched.arrivals);
        }
        (measured, present) = (watched.worker_rate, Some(watched.arrivals.rate()));
        watched_group = assignment.as_ref().map(|assignment| assignment.group.name.clone());
        worker = worker.or(measured.zip(assignment).map(|(WorkerRate { rate, workers, .. }, assignment)| {
            let (members, during) = (plural(workers.into(), "member"), duration(watched.arrivals.during));
            (rate, format!("the commits of {members} of {}, watched for {during}", assignment.group.name))
        }));
    }

    let mut inputs = Inputs::default();
    let mut rate = |name, sourced, otherwise: &str| {
        let rate = inputs.take(name, sourced, |rate| format!("{}/s", figure(rate)));
        rate.ok_or_else(|| Failure::Problem(otherwise.into()))
    };
    let peak_rate =
        rate("peak rate", peak, "the topic shows no recent writes; give --peak-rate, or a longer --history")?;
    let worker_rate = rate(
        "worker rate",
        worker,
        "no member committed twice while it was watched; give --worker-rate, or a longer --sample",
    )?;
    let current_partitions = live.as_ref().map(|live| live.topic.partitions.len() as u32);

    // Members that keep up read only what arrives, which says nothing of how fast they would catch up.
    let kept_up = measured.is_some_and(|rate| !rate.had_backlog);
    let mut for_group = None;
    if let Some(live) = live.as_mut().filter(|_| !kept_up)
        && let Some(load) = live.group_load(watched_group.as_deref())?
    {
        let inflow = args.peak_rate.or(present).unwrap_or(peak_rate);
        for_group = group::plan(&load, inflow, worker_rate, live.topic.partitions.len() as u64);
    }
    let mut plan =
        plan(Load { peak_rate, worker_rate, headroom: args.headroom, current_partitions }, for_group)?;
    if kept_up {
        let caution = "The group kept up, so its members may be able to do far more, and fewer partitions may do. \
                       Measure while it has a backlog, or give --worker-rate.";
        plan.notes.insert(0, caution.into());
    }
    let report = Report { topic: live.as_ref().map(|live| &*live.topic.name), inputs: &inputs, plan: &plan };
    let draw = |screen: &mut Screen| report::draw(screen, &plan.summary, &inputs, &plan.steps, &plan.notes);
    args.output.print(|| report, draw).map(drop)
}

/// The busiest window of the topic's past, or the present if that is busier.
fn busiest(live: &mut Live, present: Arrivals) -> Sourced<f64> {
    let windows = live.history();
    let span = duration(windows.iter().map(|window| window.during).sum());
    let past = windows
        .iter()
        .map(|window| (window.rate(), format!("the busiest {} of the last {span}", duration(window.during))));
    let present = (present.rate(), format!("watched for {}", duration(present.during)));
    past.chain([present]).filter(|(rate, _)| *rate > 0.0).max_by(|a, b| a.0.total_cmp(&b.0))
}
