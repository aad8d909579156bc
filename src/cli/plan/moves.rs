//! `plimsoll plan moves`.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use serde::Serialize;

use super::live::parse_sample;
use crate::advise::command::Command;
use crate::advise::plan::moves::{Goal, Plan, level, plan};
use crate::advise::plan::quantity;
use crate::advise::units::{self, bytes, duration, percent, plural};
use crate::cli::failure::Failure;
use crate::cli::session::Session;
use crate::cli::terminal::{self, Cell, Output, Screen, Table, Tone};
use crate::config::Sources;
use crate::inspect::placement::{self, Surveyed};
use crate::model::Access;

const TOOL: &str = "kafka-reassign-partitions.sh";
const MOVES_SHOWN: usize = 20;
/// Under the 77% at which the page for a full disk ends.
const DEFAULT_LIMIT: f64 = 0.75;
const DEFAULT_HORIZON: Duration = Duration::from_secs(7 * 86_400);
const LONGEST_HORIZON: Duration = Duration::from_secs(30 * 86_400);
const DEFAULT_SAMPLE: Duration = Duration::from_secs(10);
const DEFAULT_THROTTLE: u64 = 50 * MIB;
const MIB: u64 = 1 << 20;

const EXAMPLES: &str = "\
Examples:
  Which replicas to move off the disks that are too full. Nothing is changed:
    plimsoll plan moves --bootstrap-server kafka:9092
  Save the plan for kafka-reassign-partitions.sh, and print the commands that carry it out:
    plimsoll plan moves --max-used 70% --throttle 100MiB --write moves.json

Exit status: 0 the plan is enough, or no move is needed; 1 no plan is enough, the copying is too slow, or a disk
could not be read; 2 wrong usage.";

/// The fewest replica moves that keep every disk under a limit
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// How full a volume may get [default: 75%]
    #[arg(long, value_name = "PERCENT", allow_hyphen_values = true, value_parser = quantity::fullness)]
    max_used: Option<f64>,
    /// How far ahead the limit must hold, up to 30d [default: 7d]
    #[arg(long, value_name = "DURATION", allow_hyphen_values = true, value_parser = parse_horizon)]
    horizon: Option<Duration>,
    /// What each broker may copy in a second [default: 50MiB]
    #[arg(long, value_name = "SIZE", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| quantity::size(text.trim_end_matches("/s"), 1 << 40))]
    throttle: Option<u64>,
    /// Save the plan for kafka-reassign-partitions.sh, replacing this file
    #[arg(long, value_name = "FILE")]
    write: Option<PathBuf>,
    /// How long to watch for growth, and for each partition's share of it [default: 10s]
    #[arg(long, value_name = "DURATION", allow_hyphen_values = true, value_parser = parse_sample)]
    sample: Option<Duration>,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    plan: &'a Plan,
    left_out: &'a [String],
    /// The file, if it was written.
    written: Option<&'a str>,
    commands: Vec<String>,
}

pub(super) fn run(args: &Args, sources: &Sources) -> Result<(), Failure> {
    let goal = Goal {
        limit: args.max_used.unwrap_or(DEFAULT_LIMIT),
        horizon: args.horizon.unwrap_or(DEFAULT_HORIZON),
        throttle: args.throttle.unwrap_or(DEFAULT_THROTTLE),
    };
    let mut session = Session::open(sources)?;
    placement::prepare(&mut session.cluster, args.sample.unwrap_or(DEFAULT_SAMPLE));
    let Surveyed { placement, left_out } = session.with_spinner(&session.asking(), async |on_progress| {
        placement::read(&session.cluster, goal.horizon, on_progress).await
    })?;
    let plan = plan(&placement, goal);

    let path = args.write.as_deref().filter(|_| !plan.moves.is_empty());
    let written = path.map(|path| write(path, &plan)).transpose()?;
    let next = next_steps(args, &plan, goal, written.as_deref(), &session.cluster.config.model.access);
    let report = || Report {
        plan: &plan,
        left_out: &left_out,
        written: written.as_deref(),
        commands: next.iter().map(|(_, command)| command.to_string()).collect(),
    };
    args.output.print(report, |screen| {
        draw(screen, &plan)?;
        if args.write.is_some() && written.is_none() {
            screen.labelled(Tone::Warning, "note:", "There are no moves, so no file was written.")?;
        }
        next.iter().try_for_each(|(purpose, command)| super::report::draw_command(screen, purpose, command))
    })?;

    left_out.iter().for_each(|why| terminal::warn(why));
    if !plan.enough {
        Err(Failure::Problem("moves are not enough: add space or a broker, or cut retention".into()))
    } else if let Some(needed) = plan.needed_throttle_bytes_per_second {
        Err(Failure::Problem(format!(
            "the copying would not end in time: it needs --throttle {}MiB if the brokers can bear that, or slower \
             producers",
            needed.div_ceil(MIB)
        )))
    } else if !left_out.is_empty() {
        Err(Failure::Problem("the plan does not cover every disk".into()))
    } else {
        Ok(())
    }
}

/// Returns the absolute path, so that the commands work from any directory.
fn write(path: &Path, plan: &Plan) -> Result<String, Failure> {
    let save = || {
        fs::write(path, serde_json::to_string_pretty(&plan.file)? + "\n")?;
        Ok(std::path::absolute(path)?.display().to_string())
    };
    save().map_err(Failure::while_doing(&format!("cannot write {}", path.display())))
}

fn next_steps(
    args: &Args,
    plan: &Plan,
    goal: Goal,
    written: Option<&str>,
    access: &Access,
) -> Vec<(String, Command)> {
    let again = |limit: Option<String>| {
        let given = [
            ("--max-used", limit),
            ("--horizon", args.horizon.map(|time| humantime::format_duration(time).to_string())),
            ("--sample", args.sample.map(|time| humantime::format_duration(time).to_string())),
            ("--throttle", args.throttle.map(|throttle| throttle.to_string())),
        ];
        let given = given.into_iter().filter_map(|(flag, value)| Some((flag, value?)));
        given.fold(Command::plimsoll(access, "plan moves"), |command, (flag, value)| {
            command.option(flag, value)
        })
    };
    if !plan.enough {
        let higher = plan.reachable_limit.iter().map(|limit| {
            (
                format!("Moves can keep every volume under {limit}"),
                again(Some(limit.trim_end_matches('%').into())),
            )
        });
        return higher
            .chain([("See what fills the disks".into(), Command::plimsoll(access, "disk"))])
            .collect();
    }
    let Some(path) = written else {
        let limit = args.max_used.map(|limit| units::figure(limit * 100.0));
        let save = ("Save the plan".into(), again(limit).option("--write", "moves.json"));
        return plan.moves.first().map(|_| save).into_iter().collect();
    };
    let tool = |action| Command::kafka(access, TOOL).words(action).option("--reassignment-json-file", path);
    let mut execute = tool("--execute").option("--throttle", goal.throttle);
    if plan.file.names_dirs() {
        execute = execute.option("--replica-alter-log-dirs-throttle", goal.throttle);
    }
    vec![
        ("Nothing has been moved. Start the moves".into(), execute),
        ("Repeat this until they are complete, which also lifts the throttle".into(), tool("--verify")),
    ]
}

fn draw(screen: &mut Screen, plan: &Plan) -> io::Result<()> {
    screen.toned(Tone::Heading, &plan.summary)?;
    screen.blank()?;
    let mut volumes =
        Table::new([">BROKER", "DIRECTORY", "RACK", ">USED", ">FULL-IN", ">PEAK", ">PEAK-AFTER"]);
    for volume in &plan.volumes {
        volumes.row([
            Cell::from(volume.broker.to_string()),
            units::name(&volume.dir).into(),
            volume.rack.as_deref().map(units::name).into(),
            percent(volume.used_ratio).into(),
            volume.full_in_seconds.map(|left| duration(Duration::from_secs_f64(left))).into(),
            level(volume.peak_ratio).into(),
            plan.moves.first().map(|_| level(volume.peak_ratio_after)).into(),
        ]);
    }
    volumes.draw(screen)?;
    screen.blank()?;
    if !plan.moves.is_empty() {
        let mut moves = Table::new(["TOPIC", ">PARTITION", ">SIZE", "FROM", "TO"]);
        let names_dirs = plan.file.names_dirs();
        let place = |broker, dir: &str| match names_dirs {
            true => format!("broker {broker} {}", units::name(dir)),
            false => format!("broker {broker}"),
        };
        for step in plan.moves.iter().take(MOVES_SHOWN) {
            let (from, to) = (place(step.from_broker, &step.from_dir), place(step.to_broker, &step.to_dir));
            moves.row(
                [step.topic.to_string(), step.partition.to_string(), bytes(step.bytes), from, to]
                    .map(Cell::from),
            );
        }
        moves.draw(screen)?;
        if let more @ 1.. = plan.moves.len().saturating_sub(MOVES_SHOWN) {
            screen
                .line(format!("And {}, which --output json lists.", plural(more as u64, "smaller move")))?;
        }
        screen.blank()?;
    }
    super::report::draw_notes(screen, &plan.notes)
}

fn parse_horizon(text: &str) -> Result<Duration, String> {
    let horizon = quantity::duration(text)?;
    (horizon <= LONGEST_HORIZON).then_some(horizon).ok_or_else(|| "forecasts reach at most 30d".into())
}
