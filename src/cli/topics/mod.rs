//! `plimsoll topics`: see, judge and change topics' settings.

mod apply;
mod audit;
mod show;

use crate::cli::failure::Failure;
use crate::config::Sources;

/// Show, audit or change topics' settings
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Show(show::Args),
    Audit(audit::Args),
    Apply(apply::Args),
}

pub(super) fn run(args: &Args, sources: &Sources) -> Result<(), Failure> {
    match &args.command {
        Command::Show(args) => show::run(args, sources),
        Command::Audit(args) => audit::run(args, sources),
        Command::Apply(args) => apply::run(args, sources),
    }
}
