//! What surrounds every screen: the tabs, the browser's title, and whether the figures are current.

use askama::Template;

use super::request::Request;
use super::screen::{Block, Screen, Tab};
use super::text::{age, display_name, unbroken_parts};
use super::{STYLE, VIEWS};
use crate::advise::units::{count, duration};
use crate::metrics::ClusterState;
use crate::telemetry::printable;
use crate::web::listing;
use crate::web::query::{Query, RequestError};

/// Data older than this many poll intervals is marked as stale. A slow poll can take a few intervals.
const STALE_AFTER_POLLS: u32 = 8;
const DEFAULT_REFRESH_SECONDS: u32 = 30;
const MAX_REFRESH_SECONDS: u32 = 3600;

#[derive(Template)]
#[template(path = "page.html", config = "src/web/status_page/askama.toml")]
pub(super) struct Frame<'a> {
    screen: Screen,
    browser_title: String,
    views: Vec<Tab>,
    clusters: Vec<Tab>,
    freshness: String,
    banners: Vec<Banner>,
    reload: &'a Query,
    refresh_seconds: Option<u32>,
    refresh_switch: Tab,
    telemetry_path: &'a str,
}

/// Says why the figures of one cluster are not current.
struct Banner {
    class: &'static str,
    word: &'static str,
    text: String,
    detail: String,
}

impl<'a> Frame<'a> {
    pub fn new(screen: Screen, request: &Request<'a>, all: &[ClusterState], telemetry_path: &'a str) -> Self {
        let query = request.query;
        let kept: &[_] = if request.states.is_empty() { &["refresh"] } else { &["refresh", "cluster"] };
        let view = |(view, title): (&str, &str)| {
            Tab::new(title, query.only(kept).with("view", view), view == screen.view)
        };
        let refresh_seconds = refresh_seconds(query).unwrap_or_default();
        let refresh_switch = match refresh_seconds {
            Some(_) => Tab::new("Stop reloading", query.clone().without("refresh"), false),
            None => Tab::new("Keep reloading", query.clone().with("refresh", DEFAULT_REFRESH_SECONDS), false),
        };
        Self {
            browser_title: browser_title(&screen, request),
            views: VIEWS.map(view).into(),
            clusters: cluster_tabs(all, query),
            freshness: freshness(request),
            banners: request.states.iter().filter_map(|state| banner(state, request)).collect(),
            screen,
            reload: query,
            refresh_seconds,
            refresh_switch,
            telemetry_path,
        }
    }
}

pub(super) fn refresh_seconds(query: &Query) -> Result<Option<u32>, RequestError> {
    let wrong = || format!("`refresh` must be a number of seconds, from 1 to {MAX_REFRESH_SECONDS}.");
    match query.number("refresh") {
        Ok(seconds @ (None | Some(1..=MAX_REFRESH_SECONDS))) => Ok(seconds),
        _ => Err(RequestError::bad_request(wrong())),
    }
}

fn browser_title(screen: &Screen, request: &Request) -> String {
    let mut states: Vec<_> = request.states.iter().collect();
    states.retain(|state| screen.cluster.as_ref().is_none_or(|name| *name == state.latest.cluster));
    let scope = match states[..] {
        [] => String::new(),
        [only] => format!("{} · ", cluster_label(only)),
        _ => "All clusters · ".into(),
    };
    format!("{} · {scope}Plimsoll", screen.title)
}

fn cluster_label(state: &ClusterState) -> String {
    let mark = if state.unreadable_since.is_some() { " (cannot be read)" } else { "" };
    format!("{}{mark}", display_name(&state.latest.cluster))
}

/// Each leads to the same screen, with the same search, in another cluster.
fn cluster_tabs(all: &[ClusterState], query: &Query) -> Vec<Tab> {
    let (same, chosen) = (query.clone().without("cluster").without("offset"), query.get("cluster"));
    let tabs = all.iter().map(|state| {
        let name = &*state.latest.cluster;
        Tab::new(
            &cluster_label(state),
            same.clone().with("cluster", name),
            all.len() == 1 || chosen == Some(name),
        )
    });
    let every = (all.len() > 1).then(|| Tab::new("All clusters", same.clone(), chosen.is_none()));
    every.into_iter().chain(tabs).collect()
}

/// A poll that failed is not called a poll, because "Polled just now" would vouch for old figures.
fn freshness(request: &Request) -> String {
    let unreadable = request.states.iter().filter(|state| state.unreadable_since.is_some()).count() as u64;
    let polled = request.latest().filter(|snapshot| snapshot.has_polled());
    let oldest = polled.map(|snapshot| age(snapshot.taken_at, request.now)).max();
    match (unreadable, request.states.len() as u64, oldest) {
        (0, _, None) => "No poll yet".into(),
        (0, _, Some(age)) if age.is_zero() => "Polled just now".into(),
        (0, _, Some(age)) => format!("Polled {} ago", duration(age)),
        (_, 1, _) => "Cannot read the cluster".into(),
        (_, all, _) => format!("Cannot read {} of {} clusters", count(unreadable), count(all)),
    }
}

fn banner(state: &ClusterState, request: &Request) -> Option<Banner> {
    let latest = &state.latest;
    if let Some(outage) = listing::outage(state) {
        let (class, word) = if latest.has_polled() { ("critical", "outage") } else { ("info", "starting") };
        let mut detail =
            outage.cause.map(|cause| format!("Cause: {}.", printable(&cause))).unwrap_or_default();
        if latest.sidecar_of.is_some() && latest.has_polled() {
            detail += " The volumes that this sidecar measures itself are still current.";
        }
        return Some(Banner { class, word, text: printable(&outage.summary).into_owned(), detail });
    }
    let age = age(latest.taken_at, request.now);
    (age > latest.poll_interval.saturating_mul(STALE_AFTER_POLLS)).then(|| Banner {
        class: "warning",
        word: "stale",
        text: format!(
            "Cluster {} was last polled {} ago, so its figures may no longer hold.",
            display_name(&latest.cluster),
            duration(age)
        ),
        detail: "Read the exporter's log.".into(),
    })
}
