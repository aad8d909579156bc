//! What every plan prints: where its inputs came from, its arithmetic, and what to bear in mind.

use std::io;

use serde::Serialize;

use crate::advise::command::Command;
use crate::advise::plan::Step;
use crate::cli::terminal::{Cell, Screen, Table, Tone};

#[derive(Serialize)]
struct Input {
    name: &'static str,
    value: String,
    source: String,
}

#[derive(Default, Serialize)]
#[serde(transparent)]
pub(super) struct Inputs(Vec<Input>);

/// A value, and where it came from.
pub(super) type Sourced<T> = Option<(T, String)>;

pub(super) fn given<T>(value: Option<T>) -> Sourced<T> {
    from(value, "given")
}

pub(super) fn from<T>(value: Option<T>, source: &str) -> Sourced<T> {
    value.map(|value| (value, source.to_owned()))
}

impl Inputs {
    /// Lists the value among the inputs, if there is one, and returns it.
    pub(super) fn take<T: Copy>(
        &mut self,
        name: &'static str,
        sourced: Sourced<T>,
        show: impl FnOnce(T) -> String,
    ) -> Option<T> {
        let (value, source) = sourced?;
        self.0.push(Input { name, value: show(value), source });
        Some(value)
    }

    pub(super) fn take_or<T: Copy>(
        &mut self,
        name: &'static str,
        sourced: Sourced<T>,
        default: T,
        show: impl FnOnce(T) -> String,
    ) -> T {
        self.take(name, sourced.or(from(Some(default), "default")), show).unwrap_or(default)
    }

    pub(super) fn draw(&self, screen: &mut Screen) -> io::Result<()> {
        let mut table = Table::new(["INPUT", ">VALUE", "FROM"]);
        for Input { name, value, source } in &self.0 {
            table.row([*name, value.as_str(), source.as_str()].map(Cell::from));
        }
        table.draw(screen)?;
        screen.blank()
    }
}

/// The answer comes first, and then how it was reached.
pub(super) fn draw(
    screen: &mut Screen,
    summary: &str,
    inputs: &Inputs,
    steps: &[Step],
    notes: &[String],
) -> io::Result<()> {
    screen.toned(Tone::Heading, summary)?;
    screen.blank()?;
    inputs.draw(screen)?;
    draw_steps(screen, steps)?;
    draw_notes(screen, notes)
}

pub(super) fn draw_steps(screen: &mut Screen, steps: &[Step]) -> io::Result<()> {
    let mut table = Table::new(["STEP", "WORKING", ">RESULT"]);
    for Step { name, working, result } in steps {
        table.row([name, working, result].map(|text| Cell::from(text.as_str())));
    }
    table.draw(screen)?;
    screen.blank()
}

pub(super) fn draw_conclusion(screen: &mut Screen, summary: &str, notes: &[String]) -> io::Result<()> {
    screen.toned(Tone::Heading, summary)?;
    draw_notes(screen, notes)
}

pub(super) fn draw_notes(screen: &mut Screen, notes: &[String]) -> io::Result<()> {
    notes.iter().try_for_each(|note| screen.labelled(Tone::Warning, "note:", note))
}

/// The command has a line to itself, so that it is easy to copy.
pub(super) fn draw_command(screen: &mut Screen, purpose: &str, command: &Command) -> io::Result<()> {
    let login = command.missing_login().map(|note| format!(" ({note})"));
    screen.line(format!("{purpose}{}:", login.unwrap_or_default()))?;
    screen.line(format!("  {command}"))
}
