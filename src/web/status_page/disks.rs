//! The list of log directories, and one of them with the topics that fill it.

use super::request::Request;
use super::screen::{Block, Card, Screen, Search, Tab, disk_link, topic_link};
use super::table::{Cell, Column, Table};
use super::text::{display_name, joined, or_unknown};
use crate::advise::finding::{Severity, blind_spots, disk_finding, disk_severity};
use crate::advise::settling::settles_at;
use crate::advise::units::{bytes, duration, growth, percent};
use crate::model::{BrokerId, LogDir, Snapshot};
use crate::web::listing::{self, Row};
use crate::web::query::RequestError;

pub(super) const COLUMNS: [Column; 7] = [
    Column::text("Directory").sorts("name"),
    Column::text("Status").sorts("worst").minor(),
    Column::number("Used").sorts("used"),
    Column::text("Level and forecast").minor(),
    Column::number("Free").sorts("available").minor(),
    Column::number("Growth").sorts("growth").minor(),
    Column::number("Full in").sorts("full_in"),
];

pub(super) fn row(request: &Request) -> impl Fn(&Row<LogDir>) -> Vec<Cell> {
    |&(snapshot, dir)| {
        let note = joined([dir.path.clone(), request.cluster_tag(snapshot)]);
        let link = disk_link(snapshot, dir.broker, &dir.path);
        vec![
            Cell::name(&format!("Broker {}", dir.broker), Some(link), &note),
            status(request, snapshot, dir),
            match dir.fullness {
                Some(fullness) => {
                    Cell::fullness(fullness.used_ratio(), snapshot.thresholds.disk_alert_level())
                }
                None => Cell::known((dir.online == Some(false)).then(|| "offline".into())),
            },
            request.disk_plot(snapshot, dir).map_or(Cell::Blank, Cell::Plot),
            Cell::known(dir.fullness.map(|fullness| bytes(fullness.available_bytes))),
            Cell::known(dir.growth_bytes_per_second.map(growth)),
            Cell::optional(dir.full_in.map(duration)),
        ]
    }
}

fn status(request: &Request, snapshot: &Snapshot, dir: &LogDir) -> Cell {
    let (severity, status) = match disk_severity(dir, &snapshot.thresholds) {
        severity if dir.online == Some(false) => (severity, "offline"),
        None if dir.fullness.is_none() => (Some(Severity::Info), "unknown"),
        severity => (severity, severity.map_or("ok", Severity::as_str)),
    };
    request.status(snapshot, severity, status)
}

pub(super) fn all(request: &Request) -> Result<Screen, RequestError> {
    let listing = listing::disks(&request.clusters, request.query, "worst")?;
    let mut search = Search::new("Broker or path", request.query);
    if let Some(broker) = request.query.number::<BrokerId>("broker")? {
        let only = Tab::new(&format!("broker {broker}"), request.query.clone(), true);
        search.filters =
            vec![Tab::new("all", request.query.clone().without("broker").without("offset"), false), only];
    }
    let table = Table::paged("Disks", &COLUMNS, &listing, request.query, row(request))?;
    let mut blocks = vec![Block::Search(search), Block::Table(table)];
    let cards = |snapshot: &Snapshot| -> Vec<_> {
        let spots = blind_spots(snapshot).into_iter().filter(|spot| spot.kind == "disk_unknown");
        spots.map(|spot| Card::new(&spot, request.cluster_tag(snapshot))).collect()
    };
    let blind: Vec<_> = request.readable().flat_map(cards).collect();
    if !blind.is_empty() {
        blocks.extend([Block::Heading("What Plimsoll cannot see"), Block::Cards(blind)]);
    }
    Ok(Screen::new("disks", request.list_title(listing.rows.len(), "disk"), blocks))
}

pub(super) fn one(request: &Request) -> Result<Screen, RequestError> {
    const TOPICS: [Column; 4] = [
        Column::text("Topic"),
        Column::number("Size"),
        Column::number("Growth"),
        Column::text("Codec").minor(),
    ];
    let (snapshot, dir) = find(request)?;
    let mut blocks = Vec::from_iter(Block::findings(disk_finding(dir, snapshot)));
    blocks.push(Block::facts([
        ("Used", or_unknown(dir.fullness.map(|fullness| percent(fullness.used_ratio())))),
        ("Free", dir.fullness.map(|fullness| bytes(fullness.available_bytes))),
        ("Capacity", dir.fullness.map(|fullness| bytes(fullness.capacity_bytes))),
        ("Growth", or_unknown(dir.growth_bytes_per_second.map(growth))),
        ("Full in", dir.full_in.map(duration)),
        ("Settles at", dir.steady_state_ratio.map(|level| settles_at(level, dir.settles_in))),
        ("Kafka's logs", or_unknown(dir.kafka_bytes.map(bytes))),
        ("Other files", dir.other_bytes.map(bytes)),
        ("Being moved in", (dir.incoming_bytes > 0).then(|| bytes(dir.incoming_bytes))),
        ("Cluster", Some(display_name(&snapshot.cluster))),
    ]));
    blocks.extend(request.disk_plot(snapshot, dir).map(Block::Plot));
    let rows = dir.topics.iter().map(|topic| {
        let batches = snapshot.topic(&topic.name).and_then(|topic| topic.batches);
        vec![
            Cell::name(&topic.name, Some(topic_link(snapshot, &topic.name)), ""),
            Cell::Text(bytes(topic.size_bytes)),
            Cell::known(topic.growth_bytes_per_second.map(growth)),
            Cell::known(batches.map(|batches| batches.codec.as_str().into())),
        ]
    });
    let table = Table::fixed("Topics", &TOPICS, rows);
    blocks.extend([Block::Heading("Largest and fastest-growing topics"), Block::Table(table)]);
    Ok(Screen::of(snapshot, "disks", format!("Broker {} {}", dir.broker, display_name(&dir.path)), blocks))
}

fn find<'a>(request: &Request<'a>) -> Result<Row<'a, LogDir>, RequestError> {
    let path = request.query.get("dir").unwrap_or_default();
    let no_broker = || RequestError::bad_request("`dir` needs a `broker` beside it.");
    let broker: BrokerId = request.query.number("broker")?.ok_or_else(no_broker)?;
    listing::exactly_one(
        &request.clusters,
        |snapshot| snapshot.disks.log_dirs.iter().find(|dir| dir.broker == broker && dir.path == path),
        &format!("directory {} on broker {broker}", display_name(path)),
        "If it was filling, it may have stopped the broker: see the overview.",
    )
}
