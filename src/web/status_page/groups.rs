//! The lists of groups.

use super::group;
use super::request::Request;
use super::screen::{Block, Screen, Search, Tab, group_link};
use super::table::{Cell, Column, Table};
use super::text::{joined, note};
use crate::advise::finding::group_severity;
use crate::advise::paging;
use crate::advise::units::{count, duration};
use crate::model::{Group, IfStopped, Snapshot};
use crate::web::listing::{self, Row, STATUSES};
use crate::web::query::RequestError;
use crate::web::search;

pub(super) const COLUMNS: [Column; 7] = [
    Column::text("Group").sorts("name"),
    Column::text("Status").sorts("worst"),
    Column::number("Wait").sorts("wait"),
    Column::text("Recent wait").minor(),
    Column::number("Lag").sorts("lag").minor(),
    Column::number("Members").sorts("members").minor(),
    Column::number("Retention margin").sorts("margin").minor(),
];

pub(super) fn row(request: &Request) -> impl Fn(&Row<Group>) -> Vec<Cell> {
    let name = name(request);
    move |&(snapshot, group)| {
        vec![
            name(snapshot, group),
            request.status(snapshot, group_severity(group, &snapshot.thresholds), group.status.as_str()),
            Cell::known(group.wait.map(duration)),
            request.wait_plot(snapshot, group).map_or(Cell::Blank, Cell::Plot),
            Cell::lag(group.lag_records, group::has_whole_lag(group, snapshot)),
            Cell::known(group.membership.as_ref().map(|membership| count(membership.members.len() as u64))),
            Cell::optional(group.retention_margin.map(duration)),
        ]
    }
}

/// A group that the search found only by one of its topics says which.
fn name(request: &Request) -> impl Fn(&Snapshot, &Group) -> Cell {
    let search = search::Search::of(request.query).unwrap_or_default();
    move |snapshot, group| {
        let by_topic = search.as_ref().filter(|search| !search.matches(&group.name, &group.policy.labels));
        let reads =
            by_topic.and_then(|search| search.topic_of(group)).map(|topic| format!("reads {}", topic.name));
        let tag = joined([request.cluster_tag(snapshot)].into_iter().chain(reads));
        Cell::name(&group.name, Some(group_link(snapshot, &group.name)), &note(tag, &group.policy.labels))
    }
}

pub(super) fn all(request: &Request) -> Result<Screen, RequestError> {
    let listing = listing::groups(&request.clusters, request.query, "worst")?;
    let statuses = STATUSES.map(|status| (status.as_str(), status.as_str()));
    let blocks = vec![
        search_form(request, "status", &statuses, |group| group.status.as_str())?,
        Block::Table(Table::paged("Groups", &COLUMNS, &listing, request.query, row(request))?),
        Block::link("Which groups page", request.query.only(&["cluster", "search"]).with("paging", "groups")),
    ];
    Ok(Screen::new("groups", request.list_title(listing.rows.len(), "group"), blocks))
}

/// Which groups would page if they stopped, which would not, and why.
pub(super) fn paging(request: &Request) -> Result<Screen, RequestError> {
    const COLUMNS: [Column; 2] = [Column::text("Group").sorts("name"), Column::text("If it stops")];
    let listing = listing::groups(&request.clusters, request.query, "name")?;
    let name = name(request);
    let row = |&(snapshot, group): &Row<Group>| {
        let outcome = paging::outcome(group.paging.role.if_stopped());
        vec![name(snapshot, group), Cell::name(outcome, None, &paging::reason(group))]
    };
    let outcomes = IfStopped::ALL.map(|outcome| (outcome.as_str(), paging::outcome(outcome)));
    let if_stopped = |group: &Group| group.paging.role.if_stopped().as_str();
    let blocks = vec![
        Block::note(
            "What happens if a group stops and leaves a backlog. A rule in the config can override this.",
        ),
        search_form(request, "if_stopped", &outcomes, if_stopped)?,
        Block::Table(Table::paged("Groups", &COLUMNS, &listing, request.query, row)?),
    ];
    Ok(Screen::new("groups", "Which groups page".into(), blocks))
}

/// The search form, with a filter for each value of `parameter` among the groups that the search finds. Each of
/// `choices` is such a value and its text.
fn search_form(
    request: &Request,
    parameter: &str,
    choices: &[(&str, &str)],
    value_of: fn(&Group) -> &'static str,
) -> Result<Block, RequestError> {
    let (all, chosen) =
        (request.query.clone().without(parameter).without("offset"), request.query.get(parameter));
    let found = listing::groups(&request.clusters, &all.clone().without("sort"), "name")?.rows;
    let mut filters = vec![Tab::new("all", all.clone(), chosen.is_none())];
    for &(value, text) in choices {
        let matching = found.iter().filter(|(_, group)| value_of(group) == value).count();
        if matching > 0 || chosen == Some(value) {
            let text = format!("{} {}", count(matching as u64), text.replace('_', " "));
            filters.push(Tab::new(&text, all.clone().with(parameter, value), chosen == Some(value)));
        }
    }
    Ok(Block::Search(Search { filters, ..Search::new("Name, topic or label", request.query) }))
}
