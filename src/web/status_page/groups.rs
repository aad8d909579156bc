//! The lists of groups, and one group with its partitions.

use super::plot::Plot;
use super::screen::{Block, Request, Screen, Search, Tab, group_link, topic_link};
use super::table::{Cell, Column, ROWS_PER_PAGE, Table};
use super::text::{display_name, note, or_unknown};
use crate::advise::finding::{group_finding, group_severity};
use crate::advise::paging;
use crate::advise::units::{bytes, count, duration, plural, rate};
use crate::advise::view::GroupPartitionView;
use crate::model::{Group, GroupTopic, IfStopped, Snapshot};
use crate::web::listing::{self, PartitionRow, Row, STATUSES};
use crate::web::query::{Query, RequestError};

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
    |&(snapshot, group)| {
        vec![
            name(request, snapshot, group),
            Cell::status(group_severity(group), group.status.as_str()),
            Cell::known(group.wait.map(duration)),
            Plot::of_wait(&request.history.waits(snapshot, group), group).map_or(Cell::Blank, Cell::Plot),
            Cell::known(lag(group)),
            Cell::known(group.membership.as_ref().map(|membership| count(membership.members.len() as u64))),
            Cell::optional(group.retention_margin.map(duration)),
        ]
    }
}

fn name(request: &Request, snapshot: &Snapshot, group: &Group) -> Cell {
    let note = note(request.cluster_tag(snapshot), &group.policy.labels);
    Cell::name(&group.name, Some(group_link(snapshot, &group.name)), &note)
}

fn lag(group: &Group) -> Option<String> {
    let at_least = if group.unknown_partitions > 0 { "≥ " } else { "" };
    Some(format!("{at_least}{}", count(group.lag_records?)))
}

pub(super) fn all(request: &Request) -> Result<Screen, RequestError> {
    let listing = listing::groups(request.clusters, request.query, "worst")?;
    let statuses = STATUSES.map(|status| (status.as_str(), status.as_str()));
    let blocks = vec![
        search(request, request.link_to("groups"), "status", &statuses, |group| group.status.as_str()),
        Block::Table(Table::paged("Groups", &COLUMNS, &listing, request.query, row(request))?),
        Block::link("Which groups page", paging_link(request)),
    ];
    Ok(Screen { view: "groups", title: plural(listing.rows.len() as u64, "group"), blocks })
}

/// Which groups would page if they stopped, which would not, and why.
pub(super) fn paging(request: &Request) -> Result<Screen, RequestError> {
    const COLUMNS: [Column; 2] = [Column::text("Group").sorts("name"), Column::text("If it stops")];
    let listing = listing::groups(request.clusters, request.query, "name")?;
    let row = |&(snapshot, group): &Row<Group>| {
        let outcome = paging::outcome(group.paging.role.if_stopped());
        vec![name(request, snapshot, group), Cell::name(outcome, None, &paging::reason(group))]
    };
    let outcomes = IfStopped::ALL.map(|outcome| (outcome.as_str(), paging::outcome(outcome)));
    let if_stopped = |group: &Group| group.paging.role.if_stopped().as_str();
    let blocks = vec![
        Block::note(
            "What happens if a group stops and leaves a backlog. A rule in the config can override this.",
        ),
        search(request, paging_link(request), "if_stopped", &outcomes, if_stopped),
        Block::Table(Table::paged("Groups", &COLUMNS, &listing, request.query, row)?),
    ];
    Ok(Screen { view: "groups", title: "Which groups page".into(), blocks })
}

fn paging_link(request: &Request) -> Query {
    request.query.only(&["cluster"]).with("paging", "groups")
}

/// The search form, with a filter for each value of `parameter` that some group has. Each of `choices` is such a
/// value and its text, and `all` is the link to the unfiltered list.
fn search(
    request: &Request,
    all: Query,
    parameter: &str,
    choices: &[(&str, &str)],
    value_of: fn(&Group) -> &'static str,
) -> Block {
    let chosen = request.query.get(parameter);
    let mut filters = vec![Tab::new("all", all.clone(), chosen.is_none())];
    for &(value, text) in choices {
        let groups = request.clusters.iter().flat_map(|snapshot| &snapshot.groups);
        let matching = groups.filter(|group| value_of(group) == value).count();
        if matching > 0 {
            let text = format!("{} {}", count(matching as u64), text.replace('_', " "));
            filters.push(Tab::new(&text, all.clone().with(parameter, value), chosen == Some(value)));
        }
    }
    Block::Search(Search { filters, ..Search::new("Name or label", request.query) })
}

pub(super) fn one(request: &Request) -> Result<Screen, RequestError> {
    const PARTITIONS: [Column; 6] = [
        Column::text("Partition").sorts("name"),
        Column::number("Lag").sorts("lag"),
        Column::number("Age").sorts("age"),
        Column::number("Committed").minor(),
        Column::number("Log end").minor(),
        Column::text("Owner"),
    ];
    let (snapshot, group) = listing::group(request.clusters, request.query)?;
    let mut blocks = Vec::new();
    blocks.extend(group_finding(group, snapshot).map(Block::finding));
    blocks.push(facts(group, snapshot));
    blocks.push(Block::note(&paging::sentence(group)));
    blocks.extend(Plot::of_wait(&request.history.waits(snapshot, group), group).map(Block::Plot));
    blocks.extend(topics(group, snapshot));
    let partitions = listing::partitions(group, request.query, "age")?;
    let row = |row: &PartitionRow| partition_row(row, group, snapshot);
    let table = Table::paged("Partitions", &PARTITIONS, &partitions, request.query, row)?;
    blocks.extend([Block::Heading("Partitions"), Block::Table(table)]);
    Ok(Screen { view: "groups", title: display_name(&group.name), blocks })
}

fn facts(group: &Group, snapshot: &Snapshot) -> Block {
    let age = group.age.map(|age| match age.uncertainty.as_secs() {
        0 => duration(age.estimate),
        _ => format!("{} ± {}", duration(age.estimate), duration(age.uncertainty)),
    });
    let members = group.membership.as_ref().map(|membership| {
        let idle = membership.idle_members.filter(|&idle| idle > 0).map(|idle| format!(", {idle} idle"));
        format!("{}{}", count(membership.members.len() as u64), idle.unwrap_or_default())
    });
    let above_zero = |number: u64| (number > 0).then(|| count(number));
    let labels = note(String::new(), &group.policy.labels);
    Block::facts([
        ("Status", Some(group.status.as_str().replace('_', " "))),
        ("Wait", or_unknown(group.wait.map(duration))),
        ("Objective", Some(duration(group.policy.objective))),
        ("Oldest unread", or_unknown(age)),
        ("Lag in records", or_unknown(lag(group))),
        ("Lag in bytes", group.lag_bytes.map(bytes)),
        ("Retention margin", group.retention_margin.map(duration)),
        ("Produced", group.flow.map(|flow| rate(flow.inflow))),
        ("Consumed", group.flow.map(|flow| rate(flow.consumption))),
        ("Caught up in", group.catch_up.map(duration)),
        ("Members", or_unknown(members)),
        ("State", group.membership.as_ref().map(|membership| membership.state.as_str().replace('_', " "))),
        ("Type", Some(group.kind.as_str().into())),
        ("Unknown partitions", above_zero(group.unknown_partitions.into())),
        ("Rebalances seen", above_zero(group.rebalances_total)),
        ("Records lost", above_zero(group.lost_records_total)),
        ("Labels", (!labels.is_empty()).then(|| display_name(&labels))),
        ("Cluster", Some(display_name(&snapshot.cluster))),
    ])
}

/// The group's topics. Left out for a single topic without remarks, where it would only repeat the group's
/// totals.
fn topics(group: &Group, snapshot: &Snapshot) -> Vec<Block> {
    const COLUMNS: [Column; 3] = [Column::text("Topic"), Column::number("Lag"), Column::number("Age")];
    if group.topics.len() < 2 && group.topics.iter().all(|topic| remarks(topic).is_empty()) {
        return Vec::new();
    }
    let mut topics: Vec<_> = group.topics.iter().collect();
    topics.sort_by_key(|topic| std::cmp::Reverse(topic.age.map(|age| age.estimate)));
    let rows = topics.iter().take(ROWS_PER_PAGE).map(|topic| {
        vec![
            Cell::name(&topic.name, Some(topic_link(snapshot, &topic.name)), &remarks(topic)),
            Cell::known(topic.lag_records.map(count)),
            Cell::known(topic.age.map(|age| duration(age.estimate))),
        ]
    });
    let mut blocks = Block::section("Topics", &COLUMNS, rows);
    blocks.extend(Block::more(topics.len(), ROWS_PER_PAGE, "older"));
    blocks
}

fn remarks(topic: &GroupTopic) -> String {
    let unowned = if topic.left { 0 } else { topic.unowned_partitions.into() };
    let counted = [
        (topic.lost_records, "record", "deleted unread"),
        (topic.ahead_records, "record", "committed past the end"),
        (topic.uncommitted_partitions.into(), "partition", "without a commit"),
        (unowned, "partition", "without an owner"),
    ];
    let counted = counted.into_iter().filter(|(number, ..)| *number > 0);
    let counted = counted.map(|(number, noun, what)| format!("{} {what}", plural(number, noun)));
    let remarks: Vec<_> =
        topic.left.then(|| "no member reads it".to_owned()).into_iter().chain(counted).collect();
    remarks.join(", ")
}

fn partition_row(&(topic, partition): &PartitionRow, group: &Group, snapshot: &Snapshot) -> Vec<Cell> {
    let view = GroupPartitionView::new(&topic.name, partition, group, snapshot);
    let offset = |offset: i64| offset.to_string();
    vec![
        Cell::name(&format!("{}/{}", view.topic, view.partition), None, ""),
        Cell::known(view.lag_records.map(count)),
        Cell::known(partition.age().map(duration)),
        Cell::optional(view.committed_offset.map(offset)),
        Cell::known(view.end_offset.map(offset)),
        match view.owner {
            Some(owner) => Cell::name(owner.client_id, None, owner.client_host.trim_start_matches('/')),
            None if group.membership.is_some() => Cell::Blank,
            None => Cell::Unknown,
        },
    ]
}
