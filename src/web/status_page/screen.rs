//! A screen, the blocks that it is built of, and the links between screens.

use super::plot::Plot;
use super::request::Request;
use super::table::{Cell, Column, Pager, Table};
use super::text::display_name;
use crate::advise::finding::{Finding, Severity, Subject};
use crate::advise::units::count;
use crate::model::{BrokerId, Name, Snapshot};
use crate::telemetry::printable;
use crate::web::listing::{Listing, digest_if_long};
use crate::web::query::{Query, RequestError};

pub(super) struct Screen {
    pub view: &'static str,
    pub title: String,
    /// The cluster in which its subject was found.
    pub cluster: Option<Name>,
    pub blocks: Vec<Block>,
}

impl Screen {
    pub fn new(view: &'static str, title: String, blocks: Vec<Block>) -> Self {
        Self { view, title, cluster: None, blocks }
    }

    /// The screen of one group, topic or disk.
    pub fn of(snapshot: &Snapshot, view: &'static str, title: String, blocks: Vec<Block>) -> Self {
        Self { cluster: Some(snapshot.cluster.clone()), ..Self::new(view, title, blocks) }
    }
}

pub(super) enum Block {
    Heading(&'static str),
    Note(String),
    /// A sentence with commands in backticks.
    Advice(String),
    Link(Tab),
    Cards(Vec<Card>),
    Facts(Vec<(&'static str, String)>),
    Search(Search),
    Table(Table),
    Pager(Pager),
    Plot(Plot),
}

impl Block {
    pub fn note(text: &str) -> Self {
        Self::Note(printable(text).into_owned())
    }

    pub fn link(text: &str, link: Query) -> Self {
        Self::Link(Tab::new(text, link, false))
    }

    /// The findings about a screen's own subject. `None` if there are none.
    pub fn findings(findings: impl IntoIterator<Item = Finding>) -> Option<Self> {
        let cards: Vec<_> = findings.into_iter().map(|finding| Card::new(&finding, String::new())).collect();
        (!cards.is_empty()).then_some(Self::Cards(cards))
    }

    /// A heading, and under it a table of all the rows.
    pub fn section(
        title: &'static str,
        columns: &[Column],
        rows: impl Iterator<Item = Vec<Cell>>,
    ) -> Vec<Self> {
        vec![Self::Heading(title), Self::Table(Table::fixed(title, columns, rows))]
    }

    /// A link such as "And 3 more", if some of `total` items are not `shown`.
    pub fn more(total: usize, shown: usize, link: Query) -> Option<Self> {
        (total > shown).then(|| Self::link(&format!("And {} more", count((total - shown) as u64)), link))
    }

    /// Where [`Self::more`] leads: all the rows in pages, and the way back.
    pub fn whole_list<R>(
        title: &'static str,
        columns: &[Column],
        listing: &Listing<R>,
        request: &Request,
        row: impl Fn(&R) -> Vec<Cell>,
    ) -> Result<Vec<Self>, RequestError> {
        let table = Table::paged(title, columns, listing, request.query, row)?;
        let back = Self::link("Back", request.query.clone().without("list").without("offset"));
        Ok(vec![back, Self::Heading(title), Self::Table(table)])
    }

    /// Facts without a value are left out.
    pub fn facts(facts: impl IntoIterator<Item = (&'static str, Option<String>)>) -> Self {
        Self::Facts(facts.into_iter().filter_map(|(title, value)| Some((title, value?))).collect())
    }
}

pub(super) struct Tab {
    pub text: String,
    pub link: Query,
    pub current: bool,
}

impl Tab {
    pub fn new(text: &str, link: Query, current: bool) -> Self {
        Self { text: display_name(text), link, current }
    }
}

/// A finding, as the status page shows it.
pub(super) struct Card {
    pub severity: Severity,
    pub cluster: String,
    pub summary: String,
    pub action: String,
    pub link: Option<Query>,
}

impl Card {
    pub fn new(finding: &Finding, cluster: String) -> Self {
        Self {
            severity: finding.severity,
            cluster,
            summary: printable(&finding.summary).into_owned(),
            action: printable(&finding.action).into_owned(),
            link: None,
        }
    }

    pub fn linked(finding: &Finding, snapshot: &Snapshot, cluster: String) -> Self {
        let list = |view| in_cluster(snapshot).with("view", view);
        let link = match &finding.subject {
            Subject::Group { group } => Some(group_link(snapshot, group)),
            Subject::Disk { broker, dir } => Some(disk_link(snapshot, *broker, dir)),
            Subject::Topic { topic } => Some(topic_link(snapshot, topic)),
            _ if finding.kind == "groups_abandoned" => Some(list("groups").with("status", "abandoned")),
            Subject::Cluster | Subject::Broker { .. } => None,
        };
        Self { link, ..Self::new(finding, cluster) }
    }
}

pub(super) struct Search {
    pub label: &'static str,
    pub text: String,
    /// What the form sends besides the text.
    pub kept: Query,
    pub filters: Vec<Tab>,
}

impl Search {
    pub fn new(label: &'static str, query: &Query) -> Self {
        let text = query.get("search").unwrap_or_default().to_owned();
        Self { label, text, kept: query.clone().without("search").without("offset"), filters: Vec::new() }
    }
}

pub(super) fn group_link(snapshot: &Snapshot, name: &str) -> Query {
    match digest_if_long(name) {
        Some(digest) => in_cluster(snapshot).with("group_sha256", digest),
        None => in_cluster(snapshot).with("group", name),
    }
}

pub(super) fn disk_link(snapshot: &Snapshot, broker: BrokerId, dir: &str) -> Query {
    in_cluster(snapshot).with("broker", broker).with("dir", dir)
}

pub(super) fn topic_link(snapshot: &Snapshot, name: &str) -> Query {
    in_cluster(snapshot).with("topic", name)
}

pub(super) fn in_cluster(snapshot: &Snapshot) -> Query {
    Query::default().with("cluster", &snapshot.cluster)
}
