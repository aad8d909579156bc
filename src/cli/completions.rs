//! `plimsoll completions`: a script with which a shell completes the commands and flags.

use clap_complete::Shell;

use super::failure::Failure;
use super::terminal;

const EXAMPLES: &str = "\
Examples:
  source <(plimsoll completions bash)
  plimsoll completions zsh > \"${fpath[1]}/_plimsoll\"
  plimsoll completions fish > ~/.config/fish/completions/plimsoll.fish";

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The shell that will read it
    shell: Shell,
}

pub(super) fn run(args: &Args, mut command: clap::Command) -> Result<(), Failure> {
    // The generator panics if a write fails, as it does on a closed pipe. So it writes to memory first.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "plimsoll", &mut script);
    terminal::print_raw(|out| out.write_all(&script))?;
    Ok(())
}
