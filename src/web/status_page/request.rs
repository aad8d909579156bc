//! What a screen is made from. While a cluster cannot be read, its screens show the last poll that could, and
//! nothing from that poll may look current.

use std::time::Duration;

use super::plot::Plot;
use super::table::Cell;
use super::text::{age, display_name, joined};
use crate::advise::finding::Severity;
use crate::advise::units::{duration, plural};
use crate::metrics::ClusterState;
use crate::model::{Group, LogDir, Snapshot, Timestamp};
use crate::web::history::History;
use crate::web::query::Query;

pub(super) struct Request<'a> {
    pub query: &'a Query,
    pub states: &'a [ClusterState],
    /// For each of `states`, the snapshot whose groups, topics and disks are shown.
    pub clusters: Vec<&'a Snapshot>,
    pub now: Timestamp,
    history: &'a History,
}

impl<'a> Request<'a> {
    pub fn new(query: &'a Query, states: &'a [ClusterState], history: &'a History, now: Timestamp) -> Self {
        let shown = |state: &'a ClusterState| match &state.last_read {
            // A sidecar goes on measuring its volumes while its broker is down.
            Some(last_read) if last_read.sidecar_of.is_none() => &**last_read,
            _ => &*state.latest,
        };
        Self { query, states, clusters: states.iter().map(shown).collect(), now, history }
    }

    /// Each cluster's latest poll, even if it failed.
    pub fn latest(&self) -> impl Iterator<Item = &'a Snapshot> + use<'a> {
        self.states.iter().map(|state| &*state.latest)
    }

    /// The latest polls that did not fail. What a failed one could not see is all said by its outage.
    pub fn readable(&self) -> impl Iterator<Item = &'a Snapshot> + use<'a> {
        self.latest().filter(|snapshot| snapshot.up)
    }

    /// The snapshot's age, if it is from before an outage.
    fn outdated_by(&self, snapshot: &Snapshot) -> Option<Duration> {
        let is_latest = self.latest().any(|latest| std::ptr::eq(latest, snapshot));
        (!is_latest).then(|| age(snapshot.taken_at, self.now))
    }

    /// What a row says of its source: the cluster if several are on the screen, and the age if it is outdated.
    pub fn cluster_tag(&self, snapshot: &Snapshot) -> String {
        let name = (self.clusters.len() > 1).then(|| display_name(&snapshot.cluster));
        let age = self.outdated_by(snapshot).map(|age| format!("as of {} ago", duration(age)));
        joined(name.into_iter().chain(age))
    }

    /// `catching up`, or `was catching up` if it is outdated.
    pub fn status_text(&self, snapshot: &Snapshot, status: &str) -> String {
        let was = if self.outdated_by(snapshot).is_some() { "was " } else { "" };
        format!("{was}{}", status.replace('_', " "))
    }

    /// An outdated status is never green.
    pub fn status(&self, snapshot: &Snapshot, severity: Option<Severity>, status: &str) -> Cell {
        let severity = severity.or(self.outdated_by(snapshot).map(|_| Severity::Info));
        Cell::status(severity, &self.status_text(snapshot, status))
    }

    /// This and the next are `None` for an outdated snapshot, because a plot ends at "now".
    pub fn wait_plot(&self, snapshot: &Snapshot, group: &Group) -> Option<Plot> {
        Plot::of_wait(&self.history.waits(snapshot, group), group)
            .filter(|_| self.outdated_by(snapshot).is_none())
    }

    pub fn disk_plot(&self, snapshot: &Snapshot, dir: &LogDir) -> Option<Plot> {
        Plot::of_used_ratio(
            &self.history.used_ratios(snapshot, dir),
            dir,
            snapshot.thresholds.disk_alert_level(),
        )
        .filter(|_| self.outdated_by(snapshot).is_none())
    }

    /// The title of a list, such as `3 groups`. It does not count as zero what could not be read.
    pub fn list_title(&self, rows: usize, noun: &str) -> String {
        match (self.clusters.iter().all(|snapshot| snapshot.up), rows) {
            (true, _) => plural(rows as u64, noun),
            (false, 0) => format!("No {noun}s can be read"),
            (false, _) => format!("At least {}", plural(rows as u64, noun)),
        }
    }

    pub fn link_to(&self, view: &str) -> Query {
        self.query.only(&["cluster"]).with("view", view)
    }

    /// The link to the whole of one list that this screen has only the start of.
    pub fn link_to_list(&self, list: &str) -> Query {
        self.query.clone().without("offset").with("list", list)
    }
}
