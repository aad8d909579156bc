//! The status page. Every screen is `/` with a query, whole in one response, and has no script.
//!
//! A screen is a list of blocks. The files beside this one choose their contents; the templates lay them out
//! and escape them.

mod audit;
mod disks;
mod groups;
mod overview;
mod plot;
mod screen;
mod table;
mod text;
mod topics;

use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};

use askama::Template;
use axum::extract::State;
use axum::http::{StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use base64::prelude::{BASE64_STANDARD, Engine};

use self::screen::{Block, Request, Screen, Tab};
use super::history::History;
use super::listing;
use super::query::{Query, RequestError};
use super::renderer::Renderer;
use crate::advise::units;
use crate::metrics::ClusterState;
use crate::model::{Name, Snapshot, Timestamp};

const STYLE: &str = include_str!("templates/style.css");
const VIEWS: [(&str, &str); 4] =
    [("overview", "Overview"), ("groups", "Groups"), ("topics", "Topics"), ("disks", "Disks")];
/// The parameters that links keep. Any other, such as one that a chat or mail program has added, is dropped.
const PARAMETERS: [&str; 14] = [
    "audit",
    "paging",
    "if_stopped",
    "cluster",
    "view",
    "group",
    "group_sha256",
    "broker",
    "dir",
    "search",
    "status",
    "sort",
    "order",
    "offset",
];
/// Data older than this many poll intervals is marked as stale. A slow poll can take a few intervals.
const STALE_AFTER_POLLS: u32 = 8;

/// Allows the one style sheet and the icon, and nothing else.
static CONTENT_POLICY: LazyLock<String> = LazyLock::new(|| {
    // A browser hashes the text with its line ends as HTML reads them, whatever the checkout had.
    let style = BASE64_STANDARD.encode(openssl::sha::sha256(STYLE.replace("\r\n", "\n").as_bytes()));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; img-src data:; form-action 'self'; base-uri 'none'; \
         frame-ancestors 'none'"
    )
});

#[derive(Template)]
#[template(path = "page.html", config = "src/web/status_page/askama.toml")]
struct Document<'a> {
    screen: Screen,
    views: Vec<Tab>,
    clusters: Vec<Tab>,
    freshness: String,
    is_stale: bool,
    reload: &'a Query,
    telemetry_path: &'a str,
}

pub(super) fn route(renderer: Renderer, telemetry_path: &str) -> MethodRouter {
    let telemetry_path: Arc<str> = telemetry_path.into();
    let respond = move |State(renderer): State<Renderer>, uri: Uri| async move {
        let query = Query::of(&uri).only(&PARAMETERS);
        renderer.render(move |snapshots, history| render(snapshots, history, &query, &telemetry_path)).await
    };
    get(respond).with_state(renderer)
}

fn render(snapshots: &[ClusterState], history: &History, query: &Query, telemetry_path: &str) -> Response {
    let (clusters, screen) = match listing::clusters(snapshots, query) {
        Ok(clusters) => {
            let clusters: Vec<_> = clusters.iter().map(|cluster| &*cluster.latest).collect();
            let screen = choose_screen(&Request { query, clusters: &clusters, history });
            (clusters, screen)
        }
        Err(error) => (Vec::new(), Err(error)),
    };
    let (status, screen) =
        screen.map_or_else(|error| error_screen(error, query), |screen| (StatusCode::OK, screen));
    let scope = if clusters.is_empty() { Query::default() } else { query.only(&["cluster"]) };
    let view =
        |(view, title): (&str, &str)| Tab::new(title, scope.clone().with("view", view), view == screen.view);
    let (freshness, is_stale) = freshness(&clusters, SystemTime::now().into());
    let document = Document {
        views: VIEWS.map(view).into(),
        clusters: cluster_tabs(snapshots, query, screen.view),
        screen,
        freshness,
        is_stale,
        reload: query,
        telemetry_path,
    };
    let headers =
        [(header::CONTENT_SECURITY_POLICY, &**CONTENT_POLICY), (header::REFERRER_POLICY, "no-referrer")];
    (status, headers, Html(document.to_string())).into_response()
}

fn choose_screen(request: &Request) -> Result<Screen, RequestError> {
    let has = |name| request.query.get(name).is_some();
    match request.query.choice("view", &VIEWS.map(|(view, _)| view))? {
        _ if has("group") || has("group_sha256") => groups::one(request),
        _ if has("dir") => disks::one(request),
        _ if has("audit") => audit::screen(request),
        _ if has("paging") => groups::paging(request),
        Some("groups") => groups::all(request),
        Some("topics") => topics::all(request),
        Some("disks") => disks::all(request),
        _ => overview::screen(request),
    }
}

fn error_screen(error: RequestError, query: &Query) -> (StatusCode, Screen) {
    let in_cluster = |name: &Name| Block::link(&format!("In {name}"), query.clone().with("cluster", name));
    let title = match error.status {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::SERVICE_UNAVAILABLE => "The cluster cannot be read",
        _ if !error.clusters.is_empty() => "Several clusters have this",
        _ => "This link is wrong",
    };
    let blocks = match error.clusters.is_empty() {
        true => vec![Block::note(&error.message)],
        false => error.clusters.iter().map(in_cluster).collect(),
    };
    (error.status, Screen { view: "overview", title: title.into(), blocks })
}

fn cluster_tabs(snapshots: &[ClusterState], query: &Query, view: &str) -> Vec<Tab> {
    let (all, chosen) = (Query::default().with("view", view), query.get("cluster"));
    let tabs = snapshots.iter().map(|snapshot| {
        let name = &*snapshot.latest.cluster;
        Tab::new(name, all.clone().with("cluster", name), snapshots.len() == 1 || chosen == Some(name))
    });
    let every = (snapshots.len() > 1).then(|| Tab::new("All clusters", all.clone(), chosen.is_none()));
    every.into_iter().chain(tabs).collect()
}

/// Says how old the oldest data on the screen is, and whether that is too old.
fn freshness(clusters: &[&Snapshot], now: Timestamp) -> (String, bool) {
    let polled = clusters.iter().filter(|snapshot| snapshot.has_polled());
    let Some(oldest) = polled.min_by_key(|snapshot| snapshot.taken_at) else {
        return ("No poll yet".into(), false);
    };
    let age = Duration::from_secs(now.since(oldest.taken_at).as_secs());
    let when = if age.is_zero() { "just now".into() } else { format!("{} ago", units::duration(age)) };
    (format!("Polled {when}"), age > oldest.poll_interval.saturating_mul(STALE_AFTER_POLLS))
}
