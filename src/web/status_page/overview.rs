//! The first screen: what is wrong, what cannot be seen, and the worst groups and disks.

use std::cmp::Reverse;

use super::screen::{Block, Card, Request, Screen};
use super::table::{Cell, Column, ROWS_PER_PAGE};
use super::{audit, disks, groups};
use crate::advise::finding::{Findings, Severity, blind_spots};
use crate::advise::units::{count, plural};
use crate::model::{Broker, Snapshot, Status};
use crate::web::listing;
use crate::web::query::{Query, RequestError};

const MAX_CARDS: usize = 12;
const MAX_ROWS: usize = 6;

pub(super) fn screen(request: &Request) -> Result<Screen, RequestError> {
    let (mut cards, mut gaps, mut total, mut critical) = (Vec::new(), Vec::new(), 0, 0);
    for &snapshot in request.clusters {
        let findings = Findings::of(snapshot, MAX_CARDS);
        let card = |finding| Card::linked(finding, snapshot, request.cluster_tag(snapshot));
        cards.extend(findings.worst.iter().map(card));
        gaps.extend(blind_spots(snapshot).iter().map(|spot| Card::new(spot, request.cluster_tag(snapshot))));
        (total, critical) = (total + findings.total, critical + findings.critical);
    }
    cards.sort_by_key(|card| Reverse(card.severity));
    let all_groups = request.clusters.iter().flat_map(|snapshot| &snapshot.groups);
    let unknown_groups = all_groups.filter(|group| group.status == Status::Unknown && !group.missing).count();
    let title = headline(&cards, total, critical, !gaps.is_empty() || unknown_groups > 0);

    let mut blocks: Vec<_> = request.clusters.iter().filter_map(|snapshot| scope(snapshot)).collect();
    add_cards(&mut blocks, cards, total);
    if unknown_groups > 0 {
        let groups = plural(unknown_groups as u64, "group");
        let text = format!("{groups} cannot be judged, for lack of history or of readable offsets");
        blocks.push(Block::link(&text, request.link_to("groups").with("status", "unknown")));
    }
    if !gaps.is_empty() {
        blocks.push(Block::Heading("What Plimsoll cannot see"));
        let total = gaps.len();
        add_cards(&mut blocks, gaps, total);
    }
    let groups = listing::groups(request.clusters, &Query::default(), "worst")?.rows;
    blocks.extend(excerpt(request, "Groups", &groups::COLUMNS, groups.iter().map(groups::row(request))));
    let disks = listing::disks(request.clusters, &Query::default(), "worst")?.rows;
    blocks.extend(excerpt(request, "Disks", &disks::COLUMNS, disks.iter().map(disks::row(request))));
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

fn headline(cards: &[Card], total: usize, critical: usize, has_gaps: bool) -> String {
    match (cards.first().map(|card| card.severity), critical) {
        (None | Some(Severity::Info), _) if has_gaps => {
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
    let more = Block::more(total, cards.len(), "worse");
    blocks.extend((!cards.is_empty()).then_some(Block::Cards(cards)));
    blocks.extend(more);
}

/// The first rows of the view called `title`, and a link to that view if it has more.
fn excerpt(
    request: &Request,
    title: &'static str,
    columns: &[Column],
    rows: impl ExactSizeIterator<Item = Vec<Cell>>,
) -> Vec<Block> {
    let (total, view) = (rows.len(), title.to_lowercase());
    let mut blocks = if total > 0 { Block::section(title, columns, rows.take(MAX_ROWS)) } else { Vec::new() };
    if total > MAX_ROWS {
        blocks.push(Block::link(&format!("All {} {view}", count(total as u64)), request.link_to(&view)));
    }
    blocks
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
        let address = broker.address.as_deref().unwrap_or_default();
        vec![
            Cell::name(&format!("Broker {}", broker.id), Some(disks), address),
            if broker.up { Cell::status(None, "up") } else { Cell::status(Some(Severity::Warning), "down") },
            broker.rack.as_ref().map_or(Cell::Blank, |rack| Cell::name(rack, None, "")),
            Cell::known(broker.leaders.map(|leaders| count(leaders.into()))),
            Cell::known(broker.replicas.map(|replicas| count(replicas.into()))),
        ]
    };
    let mut blocks = Block::section("Brokers", &COLUMNS, brokers.iter().take(ROWS_PER_PAGE).map(row));
    blocks.extend(Block::more(brokers.len(), ROWS_PER_PAGE, "worse"));
    blocks
}
