//! The list of groups, and one group with its partitions.

use super::blocks::{Block, Card, Search, Tab, group_link, topic_link};
use super::plot::Plot;
use super::screen::{Request, Screen};
use super::table::{Cell, Column, ROWS_PER_PAGE, Table};
use super::text::{display_name, note, or_unknown};
use crate::advise::finding::{group_finding, group_severity};
use crate::advise::paging;
use crate::advise::units::{bytes, count, duration, plural, rate};
use crate::advise::view::GroupPartitionView;
use crate::model::{Group, GroupTopic, Snapshot};
use crate::web::listing::{self, PartitionRow, Row, STATUSES};
use crate::web::query::RequestError;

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
        let note = note(request.cluster_tag(snapshot), &group.policy.labels);
        vec![
            Cell::name(&group.name, Some(group_link(snapshot, &group.name)), &note),
            Cell::status(group_severity(group), group.status.as_str()),
            Cell::known(group.wait.map(duration)),
            Plot::of_wait(&request.history.waits(snapshot, group), group).map_or(Cell::Blank, Cell::Plot),
            Cell::known(lag(group)),
            Cell::known(group.membership.as_ref().map(|membership| count(membership.members.len() as u64))),
            Cell::optional(group.retention_margin.map(duration)),
        ]
    }
}

fn lag(group: &Group) -> Option<String> {
    group
        .lag_records
        .map(|lag| format!("{}{}", if group.unknown_partitions > 0 { "≥ " } else { "" }, count(lag)))
}

pub(super) fn all(request: &Request) -> Result<Screen, RequestError> {
    let listing = listing::groups(request.clusters, request.query, "worst")?;
    let search = Search { filters: status_filters(request), ..Search::new("Name or label", request.query) };
    let table = Table::paged("Groups", &COLUMNS, &listing, request.query, row(request))?;
    let title = plural(listing.rows.len() as u64, "group");
    let paging = Block::Link(Tab::new("Which groups page", super::paging::link(request), false));
    Ok(Screen { view: "groups", title, blocks: vec![Block::Search(search), Block::Table(table), paging] })
}

fn status_filters(request: &Request) -> Vec<Tab> {
    let mut counts = [0; STATUSES.len()];
    for group in request.clusters.iter().flat_map(|snapshot| &snapshot.groups) {
        if let Some(index) = STATUSES.iter().position(|status| *status == group.status) {
            counts[index] += 1;
        }
    }
    let (all, chosen) = (request.link_to("groups"), request.query.get("status"));
    let present = STATUSES.iter().zip(counts).filter(|(_, groups)| *groups > 0).map(|(status, groups)| {
        let word = status.as_str();
        let text = format!("{} {}", count(groups), word.replace('_', " "));
        Tab::new(&text, all.clone().with("status", word), chosen == Some(word))
    });
    [Tab::new("all", all.clone(), chosen.is_none())].into_iter().chain(present).collect()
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
    blocks.extend(group_finding(group).map(|finding| Block::Cards(vec![Card::new(&finding, String::new())])));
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
    let mut blocks = vec![Block::Heading("Topics"), Block::Table(Table::fixed("Topics", &COLUMNS, rows))];
    let more = topics.len().saturating_sub(ROWS_PER_PAGE);
    blocks.extend((more > 0).then(|| Block::note(&format!("And {} more, none older.", count(more as u64)))));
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
