//! Lines of text, in colour on a terminal unless NO_COLOR is set. No meaning is shown by colour alone.

use std::env;
use std::io::{self, IsTerminal, Write};

use clap::builder::styling::{AnsiColor, Style};

use crate::advise::finding::{Finding, Severity};
use crate::telemetry::printable;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Heading,
    Faint,
    Good,
    Warning,
    Bad,
}

impl Tone {
    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Heading => Style::new().bold(),
            Self::Faint => Style::new().dimmed(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Warning => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default().bold(),
        }
    }
}

impl From<Severity> for Tone {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Info => Self::Plain,
            Severity::Warning => Self::Warning,
            Severity::Critical => Self::Bad,
        }
    }
}

/// Whether a stream is a terminal that can move its cursor.
pub(super) fn is_interactive(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && env::var_os("TERM").is_none_or(|term| term != "dumb")
}

pub(super) fn wants_colour(stream: &impl IsTerminal) -> bool {
    is_interactive(stream) && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Escapes whatever it is given, line ends included.
pub struct Screen<'a> {
    out: &'a mut dyn Write,
    colour: bool,
}

impl<'a> Screen<'a> {
    pub(super) fn new(out: &'a mut dyn Write, colour: bool) -> Self {
        Self { out, colour }
    }

    pub fn line(&mut self, text: impl AsRef<str>) -> io::Result<()> {
        self.toned(Tone::Plain, text)
    }

    pub fn toned(&mut self, tone: Tone, text: impl AsRef<str>) -> io::Result<()> {
        self.paint(tone, &printable(text.as_ref()))?;
        self.blank()
    }

    pub fn blank(&mut self) -> io::Result<()> {
        writeln!(self.out)
    }

    pub fn labelled(&mut self, tone: Tone, label: &str, text: &str) -> io::Result<()> {
        self.paint(tone, &printable(label))?;
        self.line(format!(" {text}"))
    }

    pub fn finding(&mut self, finding: &Finding) -> io::Result<()> {
        let label = format!("{}:", finding.severity.as_str());
        self.labelled(finding.severity.into(), &label, &finding.summary)?;
        self.line(format!("  {}", finding.action))
    }

    /// How many lines fit, if standard output is a terminal.
    pub fn rows() -> Option<usize> {
        terminal_size::terminal_size_of(io::stdout()).map(|(_, height)| height.0.into())
    }

    /// Clears a terminal for the next frame. Any other output gets an empty line.
    pub fn next_frame(&mut self) -> io::Result<()> {
        if is_interactive(&io::stdout()) { write!(self.out, "\x1b[H\x1b[2J") } else { self.blank() }
    }

    /// `text` must already be printable.
    pub(super) fn paint(&mut self, tone: Tone, text: &str) -> io::Result<()> {
        if self.colour {
            let style = tone.style();
            write!(self.out, "{style}{text}{style:#}")
        } else {
            self.out.write_all(text.as_bytes())
        }
    }

    pub(super) fn pad(&mut self, spaces: usize) -> io::Result<()> {
        write!(self.out, "{:spaces$}", "")
    }
}
