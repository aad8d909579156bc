//! The first screen: what is wrong, what cannot be seen, and the worst groups and disks.

use std::cmp::Reverse;

use super::request::Request;
use super::screen::{Block, Card, Screen, in_cluster};
use super::table::{Cell, Column, Pager, ROWS_PER_PAGE};
use super::{audit, disks, groups};
use crate::advise::finding::{Findings, Severity, blind_spots};
use crate::advise::units::{count, plural};
use crate::model::{Broker, Snapshot, Status};
use crate::web::listing::{self, Listing, Row};
use crate::web::query::{Query, RequestError};

const MAX_CARDS: usize = 12;
const MAX_ROWS: usize = 6;

const BROKERS: [Column; 5] = [
    Column::text("Broker"),
    Column::text("State"),
    Column::text("Rack").minor(),
    Column::number("Leaders"),
    Column::number("Replicas").minor(),
];

pub(super) fn screen(request: &Request) -> Result<Screen, RequestError> {
    match request.query.choice("list", &["problems", "blind_spots", "brokers"])? {
        None => summary(request),
        Some("problems") => {
            let offset: usize = request.query.number("offset")?.unwrap_or(0);
            let problems = Problems::new(request, offset.saturating_add(ROWS_PER_PAGE));
            all_cards(request, plural(problems.total as u64, "problem"), problems.worst, problems.total)
        }
        Some("blind_spots") => {
            let gaps = gaps(request);
            let total = gaps.len();
            all_cards(request, "What Plimsoll cannot see".into(), gaps, total)
        }
        Some(_) => {
            let brokers = brokers(request);
            let blocks = Block::whole_list("Brokers", &BROKERS, &brokers, request, broker_row)?;
            Ok(Screen::new("overview", request.list_title(brokers.rows.len(), "broker"), blocks))
        }
    }
}

fn summary(request: &Request) -> Result<Screen, RequestError> {
    let (problems, gaps) = (Problems::new(request, MAX_CARDS), gaps(request));
    let all_groups = request.readable().flat_map(|snapshot| &snapshot.groups);
    let unknown_groups = all_groups.filter(|group| group.status == Status::Unknown && !group.missing).count();
    let title =
        problems.headline(gaps.is_empty() && unknown_groups == 0 && request.latest().all(|poll| poll.up));

    let mut blocks: Vec<_> = request.latest().filter_map(scope).collect();
    blocks.extend(first_cards(problems.worst, problems.total, request.link_to_list("problems")));
    if unknown_groups > 0 {
        let groups = plural(unknown_groups as u64, "group");
        let text = format!("{groups} cannot be judged, for lack of history or of readable offsets");
        blocks.push(Block::link(&text, request.link_to("groups").with("status", "unknown")));
    }
    if !gaps.is_empty() {
        blocks.push(Block::Heading("What Plimsoll cannot see"));
        let total = gaps.len();
        blocks.extend(first_cards(gaps, total, request.link_to_list("blind_spots")));
    }
    let groups = listing::groups(&request.clusters, &Query::default(), "worst")?.rows;
    blocks.extend(excerpt(request, "Groups", &groups::COLUMNS, groups.iter().map(groups::row(request))));
    let disks = listing::disks(&request.clusters, &Query::default(), "worst")?.rows;
    blocks.extend(excerpt(request, "Disks", &disks::COLUMNS, disks.iter().map(disks::row(request))));
    let brokers = brokers(request).rows;
    if !brokers.is_empty() {
        blocks.extend(Block::section(
            "Brokers",
            &BROKERS,
            brokers.iter().take(ROWS_PER_PAGE).map(broker_row),
        ));
        blocks.extend(Block::more(brokers.len(), ROWS_PER_PAGE, request.link_to_list("brokers")));
    }
    blocks.extend(audit::excerpt(request, MAX_ROWS));
    Ok(Screen::new("overview", title, blocks))
}

/// The findings of all the clusters on the screen.
#[derive(Default)]
struct Problems {
    worst: Vec<Card>,
    total: usize,
    critical: usize,
}

impl Problems {
    /// `worst` starts with the worst `limit` of them.
    fn new(request: &Request, limit: usize) -> Self {
        let mut problems = Self::default();
        for snapshot in request.latest() {
            let findings = Findings::of(snapshot, limit);
            let card = |finding| Card::linked(finding, snapshot, request.cluster_tag(snapshot));
            problems.worst.extend(findings.worst.iter().map(card));
            problems.total += findings.total;
            problems.critical += findings.critical;
        }
        problems.worst.sort_by_key(|card| Reverse(card.severity));
        problems
    }

    fn headline(&self, is_all_known: bool) -> String {
        let (total, critical) = (self.total as u64, self.critical as u64);
        match self.worst.first().map(|card| card.severity) {
            None | Some(Severity::Info) if is_all_known => "Nothing is wrong".into(),
            None | Some(Severity::Info) => "No problem found, but not everything is known".into(),
            _ if critical == 0 => format!("{}, none critical", plural(total, "problem")),
            _ if critical == total => plural(total, "critical problem"),
            _ => format!("{}, {} critical", plural(total, "problem"), count(critical)),
        }
    }
}

fn gaps(request: &Request) -> Vec<Card> {
    let of_cluster = |snapshot| {
        blind_spots(snapshot).into_iter().map(move |spot| Card::new(&spot, request.cluster_tag(snapshot)))
    };
    request.readable().flat_map(of_cluster).collect()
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

fn first_cards(mut cards: Vec<Card>, total: usize, all: Query) -> impl Iterator<Item = Block> {
    cards.truncate(MAX_CARDS);
    (!cards.is_empty()).then_some(Block::Cards(cards)).into_iter().chain(Block::more(total, MAX_CARDS, all))
}

/// One page of `total` cards. `cards` need only reach the end of that page.
fn all_cards(
    request: &Request,
    title: String,
    cards: Vec<Card>,
    total: usize,
) -> Result<Screen, RequestError> {
    let (page, pager) = Pager::new(total, request.query)?;
    let cards: Vec<_> = cards.into_iter().take(page.end).skip(page.start).collect();
    let blocks =
        (!cards.is_empty()).then_some(Block::Cards(cards)).into_iter().chain(pager.map(Block::Pager));
    Ok(Screen::new("overview", title, blocks.collect()))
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

/// Those that are down first. Empty unless a single cluster is on the screen.
fn brokers<'a>(request: &Request<'a>) -> Listing<Row<'a, Broker>> {
    let [state] = request.states else { return Listing::unsorted(Vec::new()) };
    let mut brokers: Vec<_> = state.latest.brokers.iter().map(|broker| (&*state.latest, broker)).collect();
    brokers.sort_by_key(|(_, broker)| broker.up);
    Listing::unsorted(brokers)
}

fn broker_row(&(snapshot, broker): &Row<Broker>) -> Vec<Cell> {
    let disks = in_cluster(snapshot).with("view", "disks").with("broker", broker.id);
    let address = broker.address.as_deref().unwrap_or_default();
    vec![
        Cell::name(&format!("Broker {}", broker.id), Some(disks), address),
        if broker.up { Cell::status(None, "up") } else { Cell::status(Some(Severity::Warning), "down") },
        broker.rack.as_ref().map_or(Cell::Blank, |rack| Cell::name(rack, None, "")),
        Cell::known(broker.leaders.map(|leaders| count(leaders.into()))),
        Cell::known(broker.replicas.map(|replicas| count(replicas.into()))),
    ]
}
