//! The input and the output of the functions that build a screen.

use super::blocks::Block;
use super::text::display_name;
use crate::model::Snapshot;
use crate::web::history::History;
use crate::web::query::Query;

/// What a screen is made from.
pub(super) struct Request<'a> {
    pub query: &'a Query,
    pub clusters: &'a [&'a Snapshot],
    pub history: &'a History,
}

impl Request<'_> {
    /// The cluster name to show in a row: empty unless several clusters are on the screen.
    pub fn cluster_tag(&self, snapshot: &Snapshot) -> String {
        if self.clusters.len() > 1 { display_name(&snapshot.cluster) } else { String::new() }
    }

    pub fn link_to(&self, view: &str) -> Query {
        self.query.only(&["cluster"]).with("view", view)
    }
}

pub(super) struct Screen {
    pub view: &'static str,
    pub title: String,
    pub blocks: Vec<Block>,
}
