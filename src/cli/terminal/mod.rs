//! Everything that commands print goes through here, so that control characters in names from Kafka are escaped.
//!
//! Results go to standard output. Warnings, errors and progress go to standard error.

mod fit;
pub(super) mod full_screen;
mod progress;
mod screen;
mod table;

use std::io::{self, BufWriter, Write};

use serde::Serialize;

pub(super) use progress::Progress;
pub(super) use screen::{Screen, Tone};
pub(super) use table::{Cell, Table};

use crate::advise::finding::blind_spots;
use crate::cli::failure::Failure;
use crate::model::Snapshot;
use crate::telemetry::printable;

/// The `--output` flag.
#[derive(clap::Args, Clone, Copy)]
pub(super) struct Output {
    /// A table for people, or JSON for programs
    #[arg(long = "output", short = 'o', value_name = "FORMAT", default_value = "table", ignore_case = true)]
    format: Format,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
enum Format {
    #[value(alias = "text")]
    Table,
    Json,
}

/// Whether anybody still reads standard output. A reader that has left, as `head` does, is no error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reader {
    Present,
    Gone,
}

impl Output {
    pub(super) fn is_json(self) -> bool {
        self.format == Format::Json
    }

    /// Prints a result in the form that was asked for. Only that form is worked out.
    pub(super) fn print<T: Serialize>(
        self,
        json: impl FnOnce() -> T,
        text: impl FnOnce(&mut Screen) -> io::Result<()>,
    ) -> Result<Reader, Failure> {
        match self.format {
            Format::Table => print(text),
            Format::Json => print_raw(|out| {
                json().serialize(&mut serde_json::Serializer::with_formatter(
                    &mut *out,
                    EscapingJsonFormatter,
                ))?;
                writeln!(out)
            }),
        }
    }
}

/// JSON on one line, which also escapes the control characters that JSON allows unescaped.
struct EscapingJsonFormatter;

impl serde_json::ser::Formatter for EscapingJsonFormatter {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        out.write_all(printable(fragment).as_bytes())
    }
}

pub(super) fn print(text: impl FnOnce(&mut Screen) -> io::Result<()>) -> Result<Reader, Failure> {
    print_raw(|out| text(&mut Screen::new(out, screen::wants_colour(&io::stdout()))))
}

/// For bytes that hold nothing from Kafka.
pub(super) fn print_raw(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Reader, Failure> {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Ok(()) => Ok(Reader::Present),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(Reader::Gone),
        Err(error) => Err(Failure::while_doing("cannot print")(error)),
    }
}

pub(super) fn warn(message: &str) {
    print_to_stderr(Tone::Warning, "warning:", message);
}

/// Says what a poll could not read, because the table would otherwise look complete.
pub(super) fn warn_of_blind_spots(snapshot: &Snapshot) {
    for finding in blind_spots(snapshot) {
        warn(&format!("{} {}", finding.summary, finding.action));
    }
}

/// Progress for a log, where no spinner shows.
pub(super) fn still_waiting(message: &str) {
    print_to_stderr(Tone::Faint, "waiting:", message);
}

pub(super) fn error(message: &str) {
    print_to_stderr(Tone::Bad, "error:", message);
}

fn print_to_stderr(tone: Tone, label: &str, message: &str) {
    let mut stderr = io::stderr();
    let colour = screen::wants_colour(&stderr);
    Screen::new(&mut stderr, colour).labelled(tone, label, message).ok();
}
