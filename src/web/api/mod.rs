//! `/api/v1/`: the snapshots as JSON. `openapi.json` is its contract, and the tests hold it to that.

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
use crate::advise::finding::{Finding, Findings, topic_findings};
use crate::advise::view::{
    ClusterView, DiskView, GroupPartitionView, GroupTopicView, GroupView, OutageView, TopicPartitionView,
    TopicReaderView, TopicView, topic_readers,
};
use crate::metrics::ClusterState;
use crate::model::Snapshot;

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1000;
/// A response holds fewer than `limit` items if it would exceed this size, because a single name can be 32 kB.
const MAX_RESPONSE_BYTES: usize = 256 << 10;

type Endpoint = fn(&Request) -> Result<Response, RequestError>;

/// Each with the parameters that it takes besides `cluster`, `offset` and `limit`.
const ENDPOINTS: [(&str, Endpoint, &[&str]); 9] = [
    ("clusters", clusters, &[]),
    ("findings", findings, &[]),
    ("groups", groups, &["search", "status", "if_stopped", "sort", "order"]),
    ("group", group, &["group", "group_sha256", "sort", "order"]),
    ("group/topics", group_topics, &["group", "group_sha256"]),
    ("topics", topics, &["search", "sort", "order"]),
    ("topic", topic, &["topic"]),
    ("topic/groups", topic_groups, &["topic"]),
    ("disks", disks, &["search", "broker", "sort", "order"]),
];

pub(super) fn router(renderer: Renderer) -> Router {
    let document = get(([(header::CONTENT_TYPE, "application/json")], include_str!("openapi.json")));
    let unknown = async || {
        Request::default().refuse(RequestError::not_found("There is no such path; see /api/v1/openapi.json."))
    };
    let mut router = Router::new()
        .route("/api/v1/", document.clone())
        .route("/api/v1/openapi.json", document)
        .route("/api/{*path}", get(unknown));
    for (path, endpoint, parameters) in ENDPOINTS {
        let answer = move |all: &[ClusterState], query: Query| {
            let known = query.allow_only(&[&["cluster", "offset", "limit"], parameters].concat());
            match known.and_then(|()| listing::clusters(all, &query)) {
                Ok(clusters) => {
                    let request = Request::new(clusters, query);
                    endpoint(&request).unwrap_or_else(|error| request.refuse(error))
                }
                Err(error) => Request::default().refuse(error),
            }
        };
        let respond = move |State(renderer): State<Renderer>, uri: Uri| async move {
            renderer.render(move |clusters, _| answer(clusters, Query::of(&uri))).await
        };
        router = router.route(&format!("/api/v1/{path}"), get(respond));
    }
    router.with_state(renderer)
}

/// What a response is made from.
#[derive(Default)]
struct Request<'a> {
    query: Query,
    clusters: Vec<&'a Snapshot>,
    outages: Vec<OutageView>,
}

impl<'a> Request<'a> {
    fn new(clusters: &'a [ClusterState], query: Query) -> Self {
        Self {
            query,
            clusters: clusters.iter().map(|cluster| &*cluster.latest).collect(),
            outages: clusters.iter().filter_map(listing::outage).collect(),
        }
    }

    /// Every body starts with the outages, so that no list can lack a cluster without saying so.
    fn respond(&self, body: impl Serialize) -> Response {
        #[derive(Serialize)]
        struct WithOutages<'a, T> {
            outages: &'a [OutageView],
            #[serde(flatten)]
            body: T,
        }
        Json(WithOutages { outages: &self.outages, body }).into_response()
    }

    fn list<'r, R, T: Serialize>(
        &self,
        rows: &'r [R],
        view: impl Fn(&'r R) -> T,
    ) -> Result<Response, RequestError> {
        Ok(self.respond(Paginated::new(rows, &self.query, view)?))
    }

    fn refuse(&self, error: RequestError) -> Response {
        (error.status, self.respond(json!({ "error": error.message }))).into_response()
    }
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

fn clusters(request: &Request) -> Result<Response, RequestError> {
    request.list(&request.clusters, |snapshot| ClusterView::new(snapshot))
}

fn findings(request: &Request) -> Result<Response, RequestError> {
    #[derive(Serialize)]
    struct Item<'a> {
        cluster: &'a str,
        #[serde(flatten)]
        finding: Finding,
    }
    let mut items = Vec::new();
    for snapshot in &request.clusters {
        let worst = Findings::of(snapshot, MAX_LIMIT).worst;
        items.extend(worst.into_iter().map(|finding| Item { cluster: &snapshot.cluster, finding }));
    }
    items.sort_by_key(|item| std::cmp::Reverse(item.finding.severity));
    request.list(&items, |item| item)
}

fn groups(request: &Request) -> Result<Response, RequestError> {
    let rows = listing::groups(&request.clusters, &request.query, "name")?.rows;
    request.list(&rows, |(snapshot, group)| GroupView::new(group, snapshot))
}

fn group(request: &Request) -> Result<Response, RequestError> {
    #[derive(Serialize)]
    struct Detail<'a> {
        group: GroupView<'a>,
        partitions: Paginated<GroupPartitionView<'a>>,
    }
    let (snapshot, group) = listing::group(&request.clusters, &request.query)?;
    let rows = listing::partitions(group, &request.query, "name")?.rows;
    let partitions = Paginated::new(&rows, &request.query, |(topic, partition)| {
        GroupPartitionView::new(&topic.name, partition, group, snapshot)
    })?;
    Ok(request.respond(Detail { group: GroupView::new(group, snapshot), partitions }))
}

fn group_topics(request: &Request) -> Result<Response, RequestError> {
    request.list(&listing::group(&request.clusters, &request.query)?.1.topics, GroupTopicView::new)
}

fn topics(request: &Request) -> Result<Response, RequestError> {
    let rows = listing::topics(&request.clusters, &request.query, "name")?.rows;
    request.list(&rows, |(snapshot, topic)| TopicView::new(topic, snapshot))
}

fn topic(request: &Request) -> Result<Response, RequestError> {
    #[derive(Serialize)]
    struct Detail<'a> {
        topic: TopicView<'a>,
        findings: Vec<Finding>,
        groups: Paginated<TopicReaderView<'a>>,
        partitions: Paginated<TopicPartitionView<'a>>,
    }
    let (snapshot, topic) = listing::topic(&request.clusters, &request.query)?;
    let readers = topic_readers(&topic.name, snapshot);
    let partitions: Vec<_> = topic.partitions.iter().enumerate().collect();
    Ok(request.respond(Detail {
        topic: TopicView::new(topic, snapshot),
        findings: topic_findings(topic, snapshot),
        // `offset` and `limit` are about the partitions. `topic/groups` has any further groups.
        groups: Paginated::new(&readers, &Query::default(), |(group, read)| {
            TopicReaderView::new(group, read)
        })?,
        partitions: Paginated::new(&partitions, &request.query, |&(number, partition)| {
            TopicPartitionView::new(number, partition)
        })?,
    }))
}

fn topic_groups(request: &Request) -> Result<Response, RequestError> {
    let (snapshot, topic) = listing::topic(&request.clusters, &request.query)?;
    request.list(&topic_readers(&topic.name, snapshot), |(group, read)| TopicReaderView::new(group, read))
}

fn disks(request: &Request) -> Result<Response, RequestError> {
    let rows = listing::disks(&request.clusters, &request.query, "name")?.rows;
    request.list(&rows, |(snapshot, dir)| DiskView::new(dir, snapshot))
}
