//! The status page. Every screen is `/` with a query, whole in one response, and has no script.
//!
//! A screen is a list of blocks. The files beside this one choose their contents; the templates lay them out
//! and escape them.

mod audit;
mod disks;
mod frame;
mod group;
mod groups;
mod overview;
mod plot;
mod request;
mod screen;
mod table;
mod text;
mod topic;
mod topics;

use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use axum::extract::State;
use axum::http::{StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use base64::prelude::{BASE64_STANDARD, Engine};

use self::frame::Frame;
use self::request::Request;
use self::screen::{Block, Screen};
use super::history::History;
use super::listing;
use super::query::{Query, RequestError};
use super::renderer::Renderer;
use crate::metrics::ClusterState;
use crate::model::Name;

const STYLE: &str = include_str!("templates/style.css");
const VIEWS: [(&str, &str); 4] =
    [("overview", "Overview"), ("groups", "Groups"), ("topics", "Topics"), ("disks", "Disks")];
/// The parameters that links keep. Any other, such as one that a chat or mail program has added, is dropped.
const PARAMETERS: [&str; 17] = [
    "audit",
    "paging",
    "if_stopped",
    "cluster",
    "view",
    "group",
    "group_sha256",
    "topic",
    "list",
    "refresh",
    "broker",
    "dir",
    "search",
    "status",
    "sort",
    "order",
    "offset",
];

/// Allows the one style sheet and the icon, and nothing else.
static CONTENT_POLICY: LazyLock<String> = LazyLock::new(|| {
    // A browser hashes the text with its line ends as HTML reads them, whatever the checkout had.
    let style = BASE64_STANDARD.encode(openssl::sha::sha256(STYLE.replace("\r\n", "\n").as_bytes()));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; img-src data:; form-action 'self'; base-uri 'none'; \
         frame-ancestors 'none'"
    )
});

pub(super) fn route(renderer: Renderer, telemetry_path: &str) -> MethodRouter {
    let telemetry_path: Arc<str> = telemetry_path.into();
    let respond = move |State(renderer): State<Renderer>, uri: Uri| async move {
        let query = Query::of(&uri).only(&PARAMETERS);
        renderer.render(move |all, history| render(all, history, &query, &telemetry_path)).await
    };
    get(respond).with_state(renderer)
}

fn render(all: &[ClusterState], history: &History, query: &Query, telemetry_path: &str) -> Response {
    let states = listing::clusters(all, query);
    let request =
        Request::new(query, states.as_ref().map_or(&[], |states| states), history, SystemTime::now().into());
    let (status, screen) = match states.and_then(|_| choose_screen(&request)) {
        Ok(screen) => (StatusCode::OK, screen),
        Err(error) => (error.status, error_screen(&error, query)),
    };
    let headers =
        [(header::CONTENT_SECURITY_POLICY, &**CONTENT_POLICY), (header::REFERRER_POLICY, "no-referrer")];
    (status, headers, Html(Frame::new(screen, &request, all, telemetry_path).to_string())).into_response()
}

fn choose_screen(request: &Request) -> Result<Screen, RequestError> {
    frame::refresh_seconds(request.query)?;
    let has = |name| request.query.get(name).is_some();
    match request.query.choice("view", &VIEWS.map(|(view, _)| view))? {
        _ if has("group") || has("group_sha256") => group::screen(request),
        _ if has("topic") => topic::screen(request),
        _ if has("dir") => disks::one(request),
        _ if has("audit") => audit::screen(request),
        _ if has("paging") => groups::paging(request),
        Some("groups") => groups::all(request),
        Some("topics") => topics::all(request),
        Some("disks") => disks::all(request),
        _ => overview::screen(request),
    }
}

fn error_screen(error: &RequestError, query: &Query) -> Screen {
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
    Screen::new("overview", title.into(), blocks)
}
