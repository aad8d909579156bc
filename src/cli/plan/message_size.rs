//! `plimsoll plan message-size`.

use std::io;

use super::report;
use crate::advise::plan::message_size::{LARGEST_BATCH, Load, Plan, plan};
use crate::advise::plan::partitions::MOST_PARTITIONS;
use crate::advise::plan::quantity;
use crate::cli::failure::Failure;
use crate::cli::terminal::{Cell, Output, Screen, Table, Tone};

const EXAMPLES: &str = "\
Examples:
  Records of 2 MiB, five to a batch, on ten partitions:
    plimsoll plan message-size --size 2MiB --partitions 10 --records-per-batch 5";

/// The topic, producer, consumer and broker settings for large records
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The largest record: key, value and headers, before compression
    #[arg(long, allow_hyphen_values = true, value_parser = |text: &str| quantity::size(text, LARGEST_BATCH))]
    size: u64,
    /// How many partitions one client writes to or reads from
    #[arg(long, value_name = "N", default_value = "1", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| quantity::count(text, MOST_PARTITIONS))]
    partitions: u32,
    /// How many such records a batch should hold
    #[arg(long, value_name = "N", default_value = "1", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| quantity::count(text, 1_000_000))]
    records_per_batch: u32,
    #[command(flatten)]
    output: Output,
}

pub(super) fn run(args: &Args) -> Result<(), Failure> {
    let &Args { size, partitions, records_per_batch, output } = args;
    let plan = plan(Load { record_bytes: size, partitions, records_per_batch })?;
    output.print(|| &plan, |screen| draw(screen, &plan)).map(drop)
}

fn draw(screen: &mut Screen, plan: &Plan) -> io::Result<()> {
    report::draw_steps(screen, &plan.steps)?;
    let mut table = Table::new(["WHERE", "SETTING", ">TEXTBOOK", ">RECOMMENDED", "", "LIMIT", "NOTE"]);
    for setting in &plan.settings {
        // The numbers have no separators, so that they can be pasted into a configuration.
        table.row([
            setting.scope.into(),
            setting.name.into(),
            setting.textbook.map(|bytes| bytes.to_string()).into(),
            setting.recommended.to_string().into(),
            Cell::from(if setting.recommended == setting.default { "default" } else { "" })
                .toned(Tone::Faint),
            if setting.hard { "hard" } else { "soft" }.into(),
            setting.why.into(),
        ]);
    }
    table.draw(screen)?;
    screen.blank()?;
    report::draw_conclusion(screen, &plan.summary, &plan.notes)?;
    screen.blank()?;
    screen.line("Instead of raising limits:")?;
    plan.alternatives.iter().try_for_each(|alternative| screen.line(format!("  {alternative}")))
}
