//! The first screen: what is wrong, what cannot be seen, and the worst groups and disks.

use std::cmp::Reverse;

use super::blocks::{Block, Card, Tab};
use super::screen::{Request, Screen};
use super::table::{Cell, Column, ROWS_PER_PAGE, Table};
use super::{audit, disks, groups};
use crate::advise::finding::{Findings, Severity, blind_spots};
use crate::advise::units::{count, plural};
use crate::model::{Broker, Snapshot, Status};
use crate::web::listing;
use crate::web::query::{Query, RequestError};

const MAX_CARDS: usize = 12;
const MAX_ROWS: usize = 6;

pub(super) fn screen(request: &Request) -> Result<Screen, RequestError> {
    let (mut cards, mut blind, mut total, mut critical) = (Vec::new(), Vec::new(), 0, 0);
    for &snapshot in request.clusters {
        let findings = Findings::of(snapshot, MAX_CARDS);
        let card = |finding| Card::linked(finding, snapshot, request.cluster_tag(snapshot));
        cards.extend(findings.worst.iter().map(card));
        blind.extend(blind_spots(snapshot).iter().map(|spot| Card::new(spot, request.cluster_tag(snapshot))));
        (total, critical) = (total + findings.total, critical + findings.critical);
    }
    cards.sort_by_key(|card| Reverse(card.severity));
    let all_groups = request.clusters.iter().flat_map(|snapshot| &snapshot.groups);
    let unjudged = all_groups.filter(|group| group.status == Status::Unknown && !group.missing).count();
    let title = headline(&cards, total, critical, !blind.is_empty() || unjudged > 0);

    let mut blocks: Vec<_> = request.clusters.iter().filter_map(|snapshot| scope(snapshot)).collect();
    add_cards(&mut blocks, cards, total);
    if unjudged > 0 {
        let groups = plural(unjudged as u64, "group");
        let text = format!("{groups} cannot be judged, for lack of history or of readable offsets");
        blocks.push(Block::Link(Tab::new(&text, request.link_to("groups").with("status", "unknown"), false)));
    }
    if !blind.is_empty() {
        blocks.push(Block::Heading("What Plimsoll cannot see"));
        let total = blind.len();
        add_cards(&mut blocks, blind, total);
    }
    let groups = listing::groups(request.clusters, &Query::default(), "worst")?.rows;
    let table =
        Table::fixed("Groups", &groups::COLUMNS, groups.iter().take(MAX_ROWS).map(groups::row(request)));
    add_excerpt(&mut blocks, "Groups", table, groups.len(), request.link_to("groups"));
    let disks = listing::disks(request.clusters, &Query::default(), "worst")?.rows;
    let table = Table::fixed("Disks", &disks::COLUMNS, disks.iter().take(MAX_ROWS).map(disks::row(request)));
    add_excerpt(&mut blocks, "Disks", table, disks.len(), request.link_to("disks"));
    blocks.extend(brokers(request));
    blocks.extend(audit::excerpt(request, MAX_ROWS));
    Ok(Screen { view: "overview", title, blocks })
}

/// A shard or a sidecar sees only part of a cluster. This note says so.
fn scope(snapshot: &Snapshot) -> Option<Block> {
    let Snapshot { shard, cluster, .. } = snapshot;
    if !shard.is_whole() {
        let disks = if shard.is_first() { "all the disks" } else { "no disks, which are on shard 0" };
        let note = format!(
            "This is shard {shard} of {cluster}. It shows only its share of the groups and topics, and {disks}."
        );
        return Some(Block::note(&note));
    }
    let broker = snapshot.sidecar_of?;
    Some(Block::note(&format!("This is the sidecar of broker {broker}. It sees only that broker's disks.")))
}

fn headline(cards: &[Card], total: usize, critical: usize, is_partly_blind: bool) -> String {
    match (cards.first().map(|card| card.severity), critical) {
        (None | Some(Severity::Info), _) if is_partly_blind => {
            "No problem found, but not everything is known".into()
        }
        (None | Some(Severity::Info), _) => "Nothing is wrong".into(),
        (_, 0) => format!("{}, none critical", plural(total as u64, "problem")),
        _ if critical == total => plural(total as u64, "critical problem"),
        _ => format!("{}, {} critical", plural(total as u64, "problem"), count(critical as u64)),
    }
}

fn add_cards(blocks: &mut Vec<Block>, mut cards: Vec<Card>, total: usize) {
    cards.truncate(MAX_CARDS);
    let more = total - cards.len();
    blocks.extend((!cards.is_empty()).then_some(Block::Cards(cards)));
    blocks.extend((more > 0).then(|| Block::note(&format!("And {} more, none worse.", count(more as u64)))));
}

fn add_excerpt(blocks: &mut Vec<Block>, title: &'static str, table: Table, total: usize, all: Query) {
    if total > 0 {
        blocks.extend([Block::Heading(title), Block::Table(table)]);
    }
    if total > MAX_ROWS {
        let text = format!("All {} {}", count(total as u64), title.to_lowercase());
        blocks.push(Block::Link(Tab::new(&text, all, false)));
    }
}

fn brokers(request: &Request) -> Vec<Block> {
    const COLUMNS: [Column; 5] = [
        Column::text("Broker"),
        Column::text("State"),
        Column::text("Rack").minor(),
        Column::number("Leaders"),
        Column::number("Replicas").minor(),
    ];
    let [snapshot @ Snapshot { brokers, .. }] = request.clusters else { return Vec::new() };
    if brokers.is_empty() {
        return Vec::new();
    }
    let mut brokers: Vec<_> = brokers.iter().collect();
    brokers.sort_by_key(|broker| broker.up);
    let row = |broker: &&Broker| {
        let disks = request.link_to("disks").with("cluster", &snapshot.cluster).with("broker", broker.id);
        vec![
            Cell::name(
                &format!("Broker {}", broker.id),
                Some(disks),
                broker.address.as_deref().unwrap_or(""),
            ),
            if broker.up { Cell::status(None, "up") } else { Cell::status(Some(Severity::Warning), "down") },
            broker.rack.as_ref().map_or(Cell::Blank, |rack| Cell::name(rack, None, "")),
            Cell::known(broker.leaders.map(|leaders| count(leaders.into()))),
            Cell::known(broker.replicas.map(|replicas| count(replicas.into()))),
        ]
    };
    let rows = brokers.iter().take(ROWS_PER_PAGE).map(row);
    let mut blocks = vec![Block::Heading("Brokers"), Block::Table(Table::fixed("Brokers", &COLUMNS, rows))];
    let more = brokers.len().saturating_sub(ROWS_PER_PAGE);
    blocks.extend((more > 0).then(|| Block::note(&format!("And {} more, none worse.", count(more as u64)))));
    blocks
}
