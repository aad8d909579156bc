//! The list of topics.

use super::audit;
use super::screen::{Block, Request, Screen, Search};
use super::table::{Cell, Column, Table};
use super::text::note;
use crate::advise::units::{bytes, count, duration, plural};
use crate::advise::view::TopicView;
use crate::model::{Codec, Topic, TopicConfig};
use crate::web::listing::{self, Row};
use crate::web::query::RequestError;

const COLUMNS: [Column; 7] = [
    Column::text("Topic").sorts("name"),
    Column::number("Size").sorts("size"),
    Column::number("Partitions").sorts("partitions"),
    Column::number("Replicas"),
    Column::number("Mean record").sorts("record_size"),
    Column::text("Retention"),
    Column::text("Compression"),
];

pub(super) fn all(request: &Request) -> Result<Screen, RequestError> {
    let listing = listing::topics(request.clusters, request.query, "size")?;
    let row = |&(snapshot, topic): &Row<Topic>| {
        let view = TopicView::new(topic, snapshot);
        vec![
            Cell::name(view.name, None, &note(request.cluster_tag(snapshot), view.labels)),
            Cell::known(view.size_bytes.map(bytes)),
            Cell::Text(count(view.partitions as u64)),
            Cell::known(view.replication_factor.map(|replicas| replicas.to_string())),
            Cell::known(view.record_size_bytes.map(|size| bytes(size.round() as u64))),
            Cell::known(topic.config.as_ref().map(retention)),
            Cell::known(topic.batches.map(|batches| match batches.codec {
                Codec::None => "none".into(),
                codec => format!("{}, {:.1}×", codec.as_str(), batches.compression_ratio),
            })),
        ]
    };
    let table = Table::paged("Topics", &COLUMNS, &listing, request.query, row)?;
    let blocks = vec![
        Block::Search(Search::new("Name or label", request.query)),
        Block::Table(table),
        audit::link(request, "Audit of their settings"),
    ];
    Ok(Screen { view: "topics", title: plural(listing.rows.len() as u64, "topic"), blocks })
}

fn retention(config: &TopicConfig) -> String {
    let mut limits = Vec::from_iter(config.compacts.then(|| "compacted".to_owned()));
    if config.deletes {
        limits.extend(config.retention.map(duration));
        limits.extend(config.retention_bytes.map(|limit| format!("{} a partition", bytes(limit))));
    }
    if limits.is_empty() { "forever".into() } else { limits.join(", ") }
}
