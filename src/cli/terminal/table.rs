//! Columns without borders, a row to a line, so that `grep` and `head` work on them.

use std::borrow::Cow;
use std::io;

use unicode_width::UnicodeWidthStr;

use super::fit;
use super::screen::{Screen, Tone};
use crate::telemetry::printable;

/// A longer cell overruns its column, so that one long name does not push every row off the screen.
const WIDEST_COLUMN: usize = 64;
const GAP: usize = 2;
/// In a frame, columns are dropped before names get shorter than this.
const READABLE_NAME: usize = 22;

#[derive(Clone, Debug)]
pub struct Cell {
    text: String,
    tone: Tone,
}

impl Cell {
    pub fn toned(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        let text = match printable(&text) {
            Cow::Owned(escaped) => escaped,
            Cow::Borrowed(_) => text,
        };
        Self { text, tone: Tone::Plain }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Cow<'_, str>> for Cell {
    fn from(text: Cow<'_, str>) -> Self {
        text.into_owned().into()
    }
}

/// What is unknown, or has no meaning, is a dash and never a zero.
impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or_else(|| Self::from("-").toned(Tone::Faint), Into::into)
    }
}

pub struct Table {
    columns: Vec<Column>,
    /// The first is that of the headings.
    rows: Vec<Vec<Cell>>,
}

struct Column {
    width: usize,
    right_aligned: bool,
}

impl Table {
    /// A heading that starts with `>`, as in `format!`, aligns its column to the right.
    pub fn new<'a>(headings: impl IntoIterator<Item = &'a str>) -> Self {
        let column = |heading: &str| {
            let title = Cell::from(heading.trim_start_matches('>')).toned(Tone::Heading);
            (Column { width: 0, right_aligned: heading.starts_with('>') }, title)
        };
        let (columns, titles): (_, Vec<_>) = headings.into_iter().map(column).unzip();
        let mut table = Self { columns, rows: Vec::new() };
        table.row(titles);
        table
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        let cells = Vec::from_iter(cells);
        for (column, cell) in self.columns.iter_mut().zip(&cells) {
            column.width = column.width.max(cell.text.width().min(WIDEST_COLUMN));
        }
        self.rows.push(cells);
    }

    /// Makes the table fit a frame's width, by dropping `expendable` columns in their order and shortening names.
    /// Ordinary output keeps everything.
    pub fn fitted(mut self, screen: &Screen, expendable: &[&str]) -> Self {
        let Some(room) = screen.room() else { return self };
        for heading in expendable {
            let place = self.rows[0].iter().position(|title| title.text == *heading);
            if let Some(place) = place.filter(|_| self.width(READABLE_NAME) > room.columns) {
                self.columns.remove(place);
                self.rows.iter_mut().for_each(|row| drop(row.remove(place)));
            }
        }
        let longest_name =
            (4..=WIDEST_COLUMN).rev().find(|&name| self.width(name) <= room.columns).unwrap_or(4);
        for (place, column) in self.columns.iter_mut().enumerate().filter(|(_, column)| !column.right_aligned)
        {
            column.width = column.width.min(longest_name);
            for row in &mut self.rows {
                row[place].text = fit::shorten(&row[place].text, column.width);
            }
        }
        self
    }

    /// Numbers, which are aligned to the right, are never shortened.
    fn width(&self, longest_name: usize) -> usize {
        let width = |column: &Column| match column.right_aligned {
            true => column.width,
            false => column.width.min(longest_name),
        };
        self.columns.iter().map(|column| width(column) + GAP).sum::<usize>().saturating_sub(GAP)
    }

    pub fn draw(&self, screen: &mut Screen) -> io::Result<()> {
        for row in &self.rows {
            // Spaces are only written before text, so that no line ends in them.
            let mut spaces = 0;
            for (column, cell) in self.columns.iter().zip(row) {
                let slack = column.width.saturating_sub(cell.text.width());
                let before = if column.right_aligned { slack } else { 0 };
                spaces += before;
                if !cell.text.is_empty() {
                    screen.pad(std::mem::take(&mut spaces))?;
                    screen.paint(cell.tone, &cell.text)?;
                }
                spaces += slack - before + GAP;
            }
            screen.blank()?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_whatever_the_names_hold() {
        let mut table = Table::new(["NAME", ">LAG", "NOTE"]);
        table.row(["注文".into(), "12345".into(), "".into()]);
        table.row(["a\nb".into(), None::<String>.into(), "x".into()]);
        let mut drawn = Vec::new();
        table.draw(&mut Screen::new(&mut drawn, false)).unwrap();
        assert_eq!(String::from_utf8(drawn).unwrap(), "NAME    LAG  NOTE\n注文  12345\na\\nb      -  x\n");
    }
}
