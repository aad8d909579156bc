//! One group, with its topics and its partitions.

use super::request::Request;
use super::screen::{Block, Screen, topic_link};
use super::table::{Cell, Column, ROWS_PER_PAGE, Table};
use super::text::{display_name, joined, note, or_unknown};
use crate::advise::finding::{Severity, group_findings};
use crate::advise::paging;
use crate::advise::units::{bytes, count, duration, plural, rate};
use crate::advise::view::{Caveats, GroupPartitionView};
use crate::model::{Group, GroupKind, GroupTopic, Member, Snapshot};
use crate::web::listing::{self, Listing, PartitionRow};
use crate::web::query::RequestError;

const TOPICS: [Column; 3] = [Column::text("Topic"), Column::number("Lag"), Column::number("Age")];
const PARTITIONS: [Column; 6] = [
    Column::text("Partition").sorts("name"),
    Column::number("Lag").sorts("lag"),
    Column::number("Age").sorts("age"),
    Column::number("Committed").minor(),
    Column::number("Log end").minor(),
    Column::text("Owner"),
];

pub(super) fn screen(request: &Request) -> Result<Screen, RequestError> {
    let (snapshot, group) = listing::group(&request.clusters, request.query)?;
    let screen = |blocks| Ok(Screen::of(snapshot, "groups", display_name(&group.name), blocks));
    let mut topics = Listing::unsorted(group.topics.iter().collect());
    topics.rows.sort_by_key(|topic| std::cmp::Reverse(topic.age.map(|age| age.estimate)));
    let topic = |topic: &&GroupTopic| topic_row(topic, snapshot);
    if request.query.choice("list", &["topics"])?.is_some() {
        return screen(Block::whole_list("Topics", &TOPICS, &topics, request, topic)?);
    }

    let mut blocks = Vec::from_iter(Block::findings(group_findings(group, snapshot)));
    blocks.push(facts(request, group, snapshot));
    blocks.push(Block::note(&paging::sentence(group)));
    blocks.extend(request.wait_plot(snapshot, group).map(Block::Plot));
    // For a single topic without remarks, the table would only repeat the group's totals.
    if group.topics.len() > 1 || group.topics.iter().any(|topic| !remarks(topic).is_empty()) {
        blocks.extend(Block::section("Topics", &TOPICS, topics.rows.iter().take(ROWS_PER_PAGE).map(topic)));
        blocks.extend(Block::more(topics.rows.len(), ROWS_PER_PAGE, request.link_to_list("topics")));
    }
    let partitions = listing::partitions(group, request.query, "age")?;
    let row = |row: &PartitionRow| partition_row(row, group, snapshot);
    let table = Table::paged("Partitions", &PARTITIONS, &partitions, request.query, row)?;
    blocks.extend([Block::Heading("Partitions"), Block::Table(table)]);
    screen(blocks)
}

/// Whether the group's lag covers every partition that may hold unread records.
pub(super) fn has_whole_lag(group: &Group, snapshot: &Snapshot) -> bool {
    group.unknown_partitions == 0 && Caveats::new(group, snapshot).lag.is_none()
}

pub(super) fn lag_on_topic(topic: &GroupTopic, snapshot: &Snapshot) -> Cell {
    Cell::lag(topic.lag_records, !Caveats::is_lag_partial_on(topic, snapshot))
}

fn facts(request: &Request, group: &Group, snapshot: &Snapshot) -> Block {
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
    let at_least = if has_whole_lag(group, snapshot) { "" } else { "≥ " };
    Block::facts([
        ("Status", Some(request.status_text(snapshot, group.status.as_str()))),
        ("Wait", or_unknown(group.wait.map(duration))),
        ("Objective", Some(duration(group.policy.objective))),
        ("Oldest unread", or_unknown(age)),
        ("Lag in records", or_unknown(group.lag_records.map(|lag| format!("{at_least}{}", count(lag))))),
        ("Lag in bytes", group.lag_bytes.map(|lag| format!("{at_least}{}", bytes(lag)))),
        ("Retention margin", group.retention_margin.map(duration)),
        ("Produced", group.flow.map(|flow| rate(flow.inflow))),
        ("Consumed", group.flow.map(|flow| rate(flow.consumption))),
        ("Caught up in", group.catch_up.map(duration)),
        ("Last commit", group.offsets.still_for.map(|still| format!("{} ago", duration(still)))),
        ("Offsets expire in", group.offsets.expire_in().map(duration)),
        // A flow of MirrorMaker never has members, so "0" would look like a fault.
        ("Members", or_unknown(members).filter(|_| group.kind != GroupKind::Mirror)),
        ("State", group.membership.as_ref().map(|membership| membership.state.as_str().replace('_', " "))),
        ("Type", Some(group.kind.as_str().into())),
        ("Unknown partitions", above_zero(group.unknown_partitions.into())),
        ("Rebalances seen", above_zero(group.rebalances_total)),
        ("Records lost", above_zero(group.lost_records_total)),
        ("Records skipped", above_zero(group.offsets.skipped_records_total)),
        ("Labels", (!labels.is_empty()).then(|| display_name(&labels))),
        ("Cluster", Some(display_name(&snapshot.cluster))),
    ])
}

fn topic_row(topic: &GroupTopic, snapshot: &Snapshot) -> Vec<Cell> {
    vec![
        Cell::name(&topic.name, Some(topic_link(snapshot, &topic.name)), &remarks(topic)),
        lag_on_topic(topic, snapshot),
        Cell::known(topic.age.map(|age| duration(age.estimate))),
    ]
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
    joined(topic.left.then(|| "no member reads it".to_owned()).into_iter().chain(counted))
}

fn partition_row(&(topic, partition): &PartitionRow, group: &Group, snapshot: &Snapshot) -> Vec<Cell> {
    let view = GroupPartitionView::new(&topic.name, partition, group, snapshot);
    let is_stuck = group.stuck.iter().any(|(name, number)| *number == view.partition && *name == topic.name);
    let offset = |offset: i64| offset.to_string();
    vec![
        Cell::name(&format!("{}/{}", view.topic, view.partition), Some(topic_link(snapshot, view.topic)), ""),
        Cell::known(view.lag_records.map(count)),
        match partition.age().map(duration) {
            age if is_stuck => {
                Cell::status(Some(Severity::Warning), &joined(age.into_iter().chain(["stuck".into()])))
            }
            age => Cell::known(age),
        },
        Cell::optional(view.committed_offset.map(offset)),
        Cell::known(view.end_offset.map(offset)),
        match group.member(partition.owner()) {
            Some(member) => owner(member, group),
            None if group.membership.is_some() => Cell::Blank,
            None => Cell::Unknown,
        },
    ]
}

/// Most clients keep their library's default id. The member id then tells them apart.
fn owner(member: &Member, group: &Group) -> Cell {
    let members = group.membership.iter().flat_map(|membership| membership.members.iter());
    let is_shared = members.filter(|other| other.client_id == member.client_id).nth(1).is_some();
    let name = if is_shared || member.client_id.is_empty() { &member.id } else { &member.client_id };
    Cell::name(name, None, member.client_host.trim_start_matches('/'))
}
