//! The list of topics.

use super::audit;
use super::request::Request;
use super::screen::{Block, Screen, Search, topic_link};
use super::table::{Cell, Column, Table};
use super::text::note;
use crate::advise::units::{bytes, count, duration, growth, rate};
use crate::advise::view::TopicView;
use crate::model::{BatchSummary, Codec, Topic, TopicConfig};
use crate::web::listing::{self, Row};
use crate::web::query::RequestError;

const COLUMNS: [Column; 9] = [
    Column::text("Topic").sorts("name"),
    Column::number("Size").sorts("size"),
    Column::number("Growth").sorts("growth"),
    Column::number("Inflow").sorts("inflow").minor(),
    Column::number("Partitions").sorts("partitions").minor(),
    Column::number("Replicas").minor(),
    Column::number("Mean record").sorts("record_size").minor(),
    Column::text("Retention").minor(),
    Column::text("Compression").minor(),
];

pub(super) fn all(request: &Request) -> Result<Screen, RequestError> {
    let listing = listing::topics(&request.clusters, request.query, "size")?;
    let row = |&(snapshot, topic): &Row<Topic>| {
        let view = TopicView::new(topic, snapshot);
        let note = note(request.cluster_tag(snapshot), view.labels);
        vec![
            Cell::name(view.name, Some(topic_link(snapshot, view.name)), &note),
            Cell::known(view.size_bytes.map(bytes)),
            Cell::known(view.growth_bytes_per_second.map(growth)),
            Cell::known(view.inflow_records_per_second.map(rate)),
            Cell::Text(count(view.partitions as u64)),
            Cell::known(view.replication_factor.map(|replicas| replicas.to_string())),
            Cell::known(view.record_size_bytes.map(|size| bytes(size.round() as u64))),
            topic.config.as_ref().map_or(Cell::Unknown, |config| Cell::name(&retention(config), None, "")),
            Cell::known(topic.batches.map(compression)),
        ]
    };
    let table = Table::paged("Topics", &COLUMNS, &listing, request.query, row)?;
    let blocks = vec![
        Block::Search(Search::new("Name or label", request.query)),
        Block::Table(table),
        audit::link(request, "Audit of their settings"),
    ];
    Ok(Screen::new("topics", request.list_title(listing.rows.len(), "topic"), blocks))
}

pub(super) fn compression(batches: BatchSummary) -> String {
    match batches.codec {
        Codec::None => "none".into(),
        codec => format!("{}, {:.1}×", codec.as_str(), batches.compression_ratio),
    }
}

pub(super) fn retention(config: &TopicConfig) -> String {
    let mut limits = Vec::from_iter(config.compacts.then(|| "compacted".to_owned()));
    if config.deletes {
        limits.extend(config.retention.map(duration));
        limits.extend(config.retention_bytes.map(|limit| format!("{} a partition", bytes(limit))));
    }
    if limits.is_empty() { "forever".into() } else { limits.join(", ") }
}
