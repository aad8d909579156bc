//! Before a topic is deleted, the user must confirm its name, with a flag or at a terminal.

use std::io::{self, BufRead, IsTerminal, Read, Write};

use super::report::change;
use crate::cli::failure::Failure;
use crate::cli::session::Session;
use crate::cli::terminal;
use crate::inspect::apply::Job;

const LONGEST_ANSWER: u64 = 1024;

/// Returns whether anybody was asked.
pub(super) fn deletions(jobs: &[Job], confirmed: &[String], session: &Session) -> Result<bool, Failure> {
    let is_unconfirmed = |job: &&Job| job.deletes() && confirmed.iter().all(|name| **name != *job.name);
    let unconfirmed = Vec::from_iter(jobs.iter().filter(is_unconfirmed));
    if unconfirmed.is_empty() {
        return Ok(false);
    }
    // Without a terminal nobody may see the question or answer it, and a script would wait for ever.
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        let names = Vec::from_iter(unconfirmed.iter().map(|job| &*job.name)).join(",");
        return Err(Failure::Usage(format!(
            "--recreate deletes topics with all their records, so each name must be confirmed: add --confirm={names}. Nothing was changed"
        )));
    }
    for job in unconfirmed {
        terminal::warn(&format!(
            "{} on {} will be deleted with all its records, and created anew",
            job.name, session.cluster.config.name
        ));
        let changes = job
            .plan
            .differences
            .iter()
            .map(|difference| format!("{}: {}", difference.setting, change(difference)));
        changes.chain(job.losses.iter().cloned()).for_each(|line| terminal::warn(&line));
        if ask().map_err(Failure::while_doing("cannot ask for the topic's name"))?.trim() != &*job.name {
            return Err(Failure::Problem(format!("{} was not confirmed, so nothing was changed", job.name)));
        }
    }
    Ok(true)
}

fn ask() -> io::Result<String> {
    write!(io::stderr(), "Type the topic's name to confirm: ")?;
    let mut answer = String::new();
    io::stdin().lock().take(LONGEST_ANSWER).read_line(&mut answer)?;
    Ok(answer)
}
