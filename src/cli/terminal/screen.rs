//! Lines of text, in colour on a terminal unless NO_COLOR is set. No meaning is shown by colour alone.

use std::env;
use std::io::{self, IsTerminal, Write};

use clap::builder::styling::{AnsiColor, Style};

use super::fit;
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

#[derive(Clone, Copy)]
pub struct Size {
    pub columns: usize,
    pub rows: usize,
}

/// Escapes whatever it is given, line ends included.
pub struct Screen<'a> {
    out: &'a mut dyn Write,
    colour: bool,
    room: Option<Size>,
}

impl<'a> Screen<'a> {
    pub(super) fn new(out: &'a mut dyn Write, colour: bool) -> Self {
        Self { out, colour, room: None }
    }

    /// For one frame of a full screen. Its sentences are wrapped.
    pub(super) fn framed(out: &'a mut dyn Write, colour: bool, size: Size) -> Self {
        Self { out, colour, room: Some(size) }
    }

    /// What is left of the frame. `None` for ordinary output, which has no bounds.
    pub fn room(&self) -> Option<Size> {
        self.room
    }

    pub fn line(&mut self, text: impl AsRef<str>) -> io::Result<()> {
        self.toned(Tone::Plain, text)
    }

    pub fn toned(&mut self, tone: Tone, text: impl AsRef<str>) -> io::Result<()> {
        let text = printable(text.as_ref());
        let lines = self.room.map_or_else(|| vec![&*text], |room| fit::wrap(&text, room.columns));
        lines.into_iter().try_for_each(|line| {
            self.paint(tone, line)?;
            self.blank()
        })
    }

    /// A line that a frame gives one row at most.
    pub fn aside(&mut self, tone: Tone, text: &str) -> io::Result<()> {
        let clipped = self.room.map(|room| fit::clip(&printable(text), room.columns));
        self.toned(tone, clipped.as_deref().unwrap_or(text))
    }

    pub fn blank(&mut self) -> io::Result<()> {
        if let Some(room) = &mut self.room {
            room.rows = room.rows.saturating_sub(1);
        }
        writeln!(self.out)
    }

    pub fn labelled(&mut self, tone: Tone, label: &str, text: &str) -> io::Result<()> {
        self.paint(tone, &printable(label))?;
        self.line(format!(" {text}"))
    }

    pub fn finding(&mut self, finding: &Finding) -> io::Result<()> {
        self.advice(finding.severity, &finding.summary, &finding.action)
    }

    /// A frame leaves out the action, whose commands could not be pasted once they are wrapped.
    pub fn advice(&mut self, severity: Severity, summary: &str, action: &str) -> io::Result<()> {
        let label = format!("{}:", severity.as_str());
        if self.room.is_some() {
            return self.toned(severity.into(), format!("{label} {summary}"));
        }
        self.labelled(severity.into(), &label, summary)?;
        self.line(format!("  {action}"))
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
