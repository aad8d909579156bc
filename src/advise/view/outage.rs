//! A cluster that cannot be read: since when, why, and how old its last figures are.

use serde::Serialize;

use crate::advise::units::{self, moment, seconds};
use crate::model::{Snapshot, Timestamp};

#[derive(Clone, Debug, Serialize)]
pub struct OutageView {
    pub cluster: String,
    /// `None` until the first poll has ended.
    pub since_timestamp_seconds: Option<f64>,
    /// This and the next are `None` if the exporter has not read the cluster since it started.
    pub last_read_timestamp_seconds: Option<f64>,
    pub last_read_age_seconds: Option<f64>,
    pub cause: Option<String>,
    pub summary: String,
}

impl OutageView {
    /// `None` if the `latest` poll could read the cluster.
    pub fn new(
        latest: &Snapshot,
        since: Option<Timestamp>,
        last_read: Option<Timestamp>,
        now: Timestamp,
    ) -> Option<Self> {
        if latest.up {
            return None;
        }
        let name = units::name(&latest.cluster);
        let summary = match (since.map(|time| moment(time, now)), last_read.map(|time| moment(time, now))) {
            (None, _) => format!("Cluster {name} has not been read yet: the first poll has not ended."),
            (Some(since), None) => {
                format!("Cluster {name} cannot be read, since Plimsoll first tried at {since}.")
            }
            (Some(since), Some(read)) => {
                format!("Cluster {name} cannot be read, since {since}. Its last figures are from {read}.")
            }
        };
        let problem = latest.collectors.iter().flat_map(|health| &health.problems).next();
        Some(Self {
            cluster: latest.cluster.to_string(),
            since_timestamp_seconds: since.map(Timestamp::as_seconds),
            last_read_timestamp_seconds: last_read.map(Timestamp::as_seconds),
            last_read_age_seconds: seconds(last_read.map(|time| now.since(time))),
            cause: problem.map(|problem| problem.message.trim_end_matches('.').to_owned()),
            summary,
        })
    }
}
