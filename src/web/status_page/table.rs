//! A table, with links for sorting and pagination.

use std::ops::Range;

use askama::Template;

use super::plot::Plot;
use super::text::{display_name, unbroken_parts};
use crate::advise::finding::Severity;
use crate::advise::units::{count, percent};
use crate::web::listing::{Listing, descends_by_default};
use crate::web::query::{Query, RequestError};

pub(super) const ROWS_PER_PAGE: usize = 50;

#[derive(Template)]
#[template(path = "table.html", config = "src/web/status_page/askama.toml")]
pub(super) struct Table {
    label: &'static str,
    headers: Vec<Header>,
    rows: Vec<Vec<Cell>>,
    pager: Option<Pager>,
}

#[derive(Clone, Copy)]
pub(super) struct Column {
    title: &'static str,
    sort: Option<&'static str>,
    is_number: bool,
    is_minor: bool,
}

impl Column {
    pub const fn text(title: &'static str) -> Self {
        Self { title, sort: None, is_number: false, is_minor: false }
    }

    pub const fn number(title: &'static str) -> Self {
        Self { is_number: true, ..Self::text(title) }
    }

    pub const fn sorts(self, key: &'static str) -> Self {
        Self { sort: Some(key), ..self }
    }

    /// Left out on a phone.
    pub const fn minor(self) -> Self {
        Self { is_minor: true, ..self }
    }
}

struct Header {
    title: &'static str,
    class: &'static str,
    link: Option<Query>,
    /// The value of `aria-sort`.
    sorted: Option<&'static str>,
}

#[derive(Template)]
#[template(path = "pager.html", config = "src/web/status_page/askama.toml")]
pub(super) struct Pager {
    position: String,
    previous: Option<Query>,
    next: Option<Query>,
}

pub(super) enum Cell {
    Text(String),
    /// A lag that leaves out some partitions.
    AtLeast(String),
    Unknown,
    /// The column does not apply to this row, such as a forecast for a disk that is not filling.
    Blank,
    Name {
        text: String,
        link: Option<Query>,
        note: String,
    },
    Status {
        class: &'static str,
        word: String,
    },
    Bar {
        ratio: f64,
        text: String,
        limit: f64,
    },
    Plot(Plot),
}

impl Cell {
    pub fn known(text: Option<String>) -> Self {
        text.map_or(Self::Unknown, Self::Text)
    }

    pub fn optional(text: Option<String>) -> Self {
        text.map_or(Self::Blank, Self::Text)
    }

    pub fn lag(records: Option<u64>, is_whole: bool) -> Self {
        records.map(count).map_or(Self::Unknown, if is_whole { Self::Text } else { Self::AtLeast })
    }

    pub fn name(name: &str, link: Option<Query>, note: &str) -> Self {
        let note = if note.is_empty() { String::new() } else { display_name(note) };
        Self::Name { text: display_name(name), link, note }
    }

    pub fn status(severity: Option<Severity>, word: &str) -> Self {
        Self::Status { class: severity.map_or("fine", Severity::as_str), word: word.into() }
    }

    pub fn fullness(ratio: f64, limit: f64) -> Self {
        Self::Bar { ratio, text: percent(ratio), limit }
    }
}

impl Table {
    /// Shows all the rows, so the caller bounds them.
    pub fn fixed(label: &'static str, columns: &[Column], rows: impl Iterator<Item = Vec<Cell>>) -> Self {
        let header = |column: &Column| {
            let class = match (column.is_number, column.is_minor) {
                (true, true) => "figure minor",
                (true, false) => "figure",
                (false, true) => "minor",
                (false, false) => "",
            };
            Header { title: column.title, class, link: None, sorted: None }
        };
        Self { label, headers: columns.iter().map(header).collect(), rows: rows.collect(), pager: None }
    }

    pub fn paged<R>(
        label: &'static str,
        columns: &[Column],
        listing: &Listing<R>,
        query: &Query,
        row: impl Fn(&R) -> Vec<Cell>,
    ) -> Result<Self, RequestError> {
        let (rows, pager) = Pager::new(listing.rows.len(), query)?;
        let mut table = Self { pager, ..Self::fixed(label, columns, listing.rows[rows].iter().map(row)) };

        for (header, column) in table.headers.iter_mut().zip(columns) {
            let Some(sort) = column.sort else { continue };
            let is_current = sort == listing.sort;
            let descend = if is_current { !listing.descending } else { descends_by_default(sort) };
            let link = query.clone().without("offset").with("sort", sort);
            header.link = Some(link.with("order", if descend { "desc" } else { "asc" }));
            header.sorted = is_current.then_some(if listing.descending { "descending" } else { "ascending" });
        }
        Ok(table)
    }

    /// The column that has a lag with `≥`, if any. The note about that sign shows only when the column does.
    fn column_with_lower_bound(&self) -> Option<&Header> {
        let mut cells = self.rows.iter().flat_map(|row| row.iter().zip(&self.headers));
        cells.find(|(cell, _)| matches!(cell, Cell::AtLeast(_))).map(|(_, header)| header)
    }
}

impl Pager {
    /// The rows that the request asks for, out of `total`, and a pager unless they fit one page.
    pub fn new(total: usize, query: &Query) -> Result<(Range<usize>, Option<Self>), RequestError> {
        // A list can shrink between two clicks. For an offset past its end, show the last rows.
        let last_page = total.saturating_sub(1) / ROWS_PER_PAGE * ROWS_PER_PAGE;
        let start =
            query.number("offset")?.map_or(0, |offset| if offset < total { offset } else { last_page });
        let end = total.min(start + ROWS_PER_PAGE);
        let page_at = |offset| query.clone().with("offset", offset);
        let [first, last, all] = [start + 1, end, total].map(|rows| count(rows as u64));
        let pager = (total > ROWS_PER_PAGE).then(|| Self {
            position: format!("{first} to {last} of {all}"),
            previous: (start > 0).then(|| page_at(start.saturating_sub(ROWS_PER_PAGE))),
            next: (end < total).then(|| page_at(end)),
        });
        Ok((start..end, pager))
    }
}
