//! `--watch`: one full screen on a terminal, and one report after another anywhere else.

use std::io;

use super::args::Args;
use super::source::{Next, Origin, Reading, Source};
use super::{print, text};
use crate::advise::units::{duration, plural};
use crate::cli::exporter::{draw_outages, polled_at};
use crate::cli::failure::Failure;
use crate::cli::terminal::{self, Reader, Screen, Tone, full_screen};
use crate::inspect::report::Concern;

/// More would crowd out the groups.
const MOST_WARNINGS: usize = 2;

struct Frame {
    reading: Reading,
    /// Why the reading is not the latest.
    failure: Option<Failure>,
}

pub(super) fn run(args: &Args, source: Source) -> Result<(), Failure> {
    let (reading, next) = source.watch(args)?;
    if args.output.is_json() || !full_screen::is_possible() {
        return print_each(args, reading, next);
    }
    let apply = |frame: &mut Frame, latest| match latest {
        Ok(reading) => *frame = Frame { reading, failure: None },
        Err(failure) => frame.failure = Some(failure),
    };
    full_screen::show(Frame { reading, failure: None }, next, apply, |screen, frame| {
        draw(screen, frame, args)
    })
}

/// Ends when standard output is closed.
fn print_each(args: &Args, first: Reading, next: Next) -> Result<(), Failure> {
    for latest in std::iter::once(Ok(first)).chain(std::iter::repeat_with(next)) {
        match latest {
            Ok(reading) if print(args, &reading)? == Reader::Gone => break,
            Ok(_) => {}
            Err(failure) => terminal::warn(&failure.to_string()),
        }
    }
    Ok(())
}

pub(super) fn heading(reading: &Reading) -> String {
    let health = &reading.report.health;
    match &reading.origin {
        Origin::Poll(snapshot) => {
            format!("{}, every {}", polled_at(health), duration(snapshot.poll_interval))
        }
        Origin::Daemon(daemon) => daemon.heading(health),
    }
}

fn draw(screen: &mut Screen, Frame { reading, failure }: &Frame, args: &Args) -> io::Result<()> {
    let health = &reading.report.health;
    screen.aside(Tone::Faint, &format!("{}; q quits", heading(reading)))?;
    if let Some(failure) = failure {
        screen.toned(Tone::Bad, format!("These figures are old, because {failure}"))?;
    }
    draw_outages(screen, health)?;
    let parts = health.clusters.iter().filter_map(|cluster| cluster.partial_view(Concern::Groups));
    let mut warnings = parts.filter(|_| args.group.is_none()).chain(health.warnings(Concern::Groups));
    for warning in warnings.by_ref().take(MOST_WARNINGS) {
        screen.aside(Tone::Warning, &format!("warning: {warning}"))?;
    }
    if let more @ 1.. = warnings.count() as u64 {
        screen.aside(
            Tone::Warning,
            &format!("and {}, which lag prints without --watch", plural(more, "more warning")),
        )?;
    }
    text::draw(screen, reading, args)
}
