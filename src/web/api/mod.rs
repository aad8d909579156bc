//! `/api/v1/`: the snapshots as JSON. `openapi.json` is its contract, and the tests hold it to that.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde::Serialize;
use serde_json::json;

use super::listing;
use super::query::{Query, RequestError};
use super::renderer::Renderer;
use crate::advise::finding::{Finding, Findings};
use crate::advise::view::{ClusterView, DiskView, GroupPartitionView, GroupTopicView, GroupView, TopicView};
use crate::model::Snapshot;

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1000;
/// A response holds fewer than `limit` items if it would exceed this size, because a single name can be 32 kB.
const MAX_RESPONSE_BYTES: usize = 256 << 10;

type Endpoint = fn(&[&Snapshot], &Query) -> Result<Response, RequestError>;

/// Each with the parameters that it takes besides `cluster`, `offset` and `limit`.
const ENDPOINTS: [(&str, Endpoint, &[&str]); 7] = [
    ("clusters", clusters, &[]),
    ("findings", findings, &[]),
    ("groups", groups, &["search", "status", "if_stopped", "sort", "order"]),
    ("group", group, &["group", "group_sha256", "sort", "order"]),
    ("group/topics", group_topics, &["group", "group_sha256"]),
    ("topics", topics, &["search", "sort", "order"]),
    ("disks", disks, &["search", "broker", "sort", "order"]),
];

pub(super) fn router(renderer: Renderer) -> Router {
    let document = get(([(header::CONTENT_TYPE, "application/json")], include_str!("openapi.json")));
    let unknown =
        async || error_response(RequestError::not_found("There is no such path; see /api/v1/openapi.json."));
    let mut router = Router::new()
        .route("/api/v1/", document.clone())
        .route("/api/v1/openapi.json", document)
        .route("/api/{*path}", get(unknown));
    for (path, endpoint, parameters) in ENDPOINTS {
        let answer = move |snapshots: &[Arc<Snapshot>], query: Query| {
            query.allow_only(&[&["cluster", "offset", "limit"], parameters].concat())?;
            endpoint(&listing::clusters(snapshots, &query)?, &query)
        };
        let respond = move |State(renderer): State<Renderer>, uri: Uri| async move {
            renderer
                .render(move |snapshots, _| answer(snapshots, Query::of(&uri)).unwrap_or_else(error_response))
                .await
        };
        router = router.route(&format!("/api/v1/{path}"), get(respond));
    }
    router.with_state(renderer)
}

fn error_response(error: RequestError) -> Response {
    (error.status, Json(json!({ "error": error.message }))).into_response()
}

#[derive(Serialize)]
struct Paginated<T> {
    total: usize,
    next_offset: Option<usize>,
    items: Vec<T>,
}

impl<T: Serialize> Paginated<T> {
    fn new<'r, R>(rows: &'r [R], query: &Query, view: impl Fn(&'r R) -> T) -> Result<Self, RequestError> {
        let offset = query.number("offset")?.unwrap_or(0).min(rows.len());
        let limit = query.number("limit")?.unwrap_or(DEFAULT_LIMIT);
        if !(1..=MAX_LIMIT).contains(&limit) {
            return Err(RequestError::bad_request(format!("`limit` must be from 1 to {MAX_LIMIT}.")));
        }
        let (mut items, mut bytes) = (Vec::new(), 0);
        for item in rows[offset..].iter().take(limit).map(view) {
            bytes += serde_json::to_vec(&item).map_or(0, |json| json.len());
            items.push(item);
            if bytes >= MAX_RESPONSE_BYTES {
                break;
            }
        }
        let next_offset = Some(offset + items.len()).filter(|&next| next < rows.len());
        Ok(Self { total: rows.len(), next_offset, items })
    }
}

fn respond(body: impl Serialize) -> Result<Response, RequestError> {
    Ok(Json(body).into_response())
}

fn clusters(clusters: &[&Snapshot], query: &Query) -> Result<Response, RequestError> {
    respond(Paginated::new(clusters, query, |snapshot| ClusterView::new(snapshot))?)
}

fn findings(clusters: &[&Snapshot], query: &Query) -> Result<Response, RequestError> {
    #[derive(Serialize)]
    struct Item<'a> {
        cluster: &'a str,
        #[serde(flatten)]
        finding: Finding,
    }
    let mut items = Vec::new();
    for snapshot in clusters {
        let worst = Findings::of(snapshot, MAX_LIMIT).worst;
        items.extend(worst.into_iter().map(|finding| Item { cluster: &snapshot.cluster, finding }));
    }
    items.sort_by_key(|item| std::cmp::Reverse(item.finding.severity));
    respond(Paginated::new(&items, query, |item| item)?)
}

fn groups(clusters: &[&Snapshot], query: &Query) -> Result<Response, RequestError> {
    let rows = listing::groups(clusters, query, "name")?.rows;
    respond(Paginated::new(&rows, query, |(snapshot, group)| GroupView::new(group, snapshot))?)
}

fn group(clusters: &[&Snapshot], query: &Query) -> Result<Response, RequestError> {
    #[derive(Serialize)]
    struct Detail<'a> {
        group: GroupView<'a>,
        partitions: Paginated<GroupPartitionView<'a>>,
    }
    let (snapshot, group) = listing::group(clusters, query)?;
    let rows = listing::partitions(group, query, "name")?.rows;
    let partitions = Paginated::new(&rows, query, |(topic, partition)| {
        GroupPartitionView::new(&topic.name, partition, group, snapshot)
    })?;
    respond(Detail { group: GroupView::new(group, snapshot), partitions })
}

fn group_topics(clusters: &[&Snapshot], query: &Query) -> Result<Response, RequestError> {
    respond(Paginated::new(&listing::group(clusters, query)?.1.topics, query, GroupTopicView::new)?)
}

fn topics(clusters: &[&Snapshot], query: &Query) -> Result<Response, RequestError> {
    let rows = listing::topics(clusters, query, "name")?.rows;
    respond(Paginated::new(&rows, query, |(snapshot, topic)| TopicView::new(topic, snapshot))?)
}

fn disks(clusters: &[&Snapshot], query: &Query) -> Result<Response, RequestError> {
    let rows = listing::disks(clusters, query, "name")?.rows;
    respond(Paginated::new(&rows, query, |(snapshot, dir)| DiskView::new(dir, snapshot))?)
}
