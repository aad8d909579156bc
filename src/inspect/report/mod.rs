//! What `lag` and `disk` show and judge, whether it comes from a poll of their own or from a daemon.
//!
//! The rows hold the fields that the commands need from the API's JSON. A command's own poll is put through the same
//! JSON, so one piece of code draws both, and the two cannot disagree.

mod disk;
mod group;
mod health;
mod topic;

use std::ops::Deref;
use std::time::Duration;

use serde::de::{DeserializeOwned, Error as _};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

pub use disk::{DiskReport, DiskRow};
pub use group::{GroupEntry, GroupRow, GroupTopicRow, LagReport, PartitionRow};
pub use health::{ClusterRow, Concern, Health, OutageRow};
pub use topic::{ReaderRow, TopicEntry, TopicReport, TopicRow};

use crate::advise::finding::Severity;

/// A row, with all the JSON that it was read from, which `--output json` passes on.
pub struct Item<T> {
    row: T,
    json: Box<RawValue>,
}

impl<T: DeserializeOwned> Item<T> {
    fn of_view(view: impl Serialize) -> Self {
        let json = serde_json::value::to_raw_value(&view).expect("a view has no key that is not text");
        Self { row: serde_json::from_str(json.get()).expect("a row has only fields of its view"), json }
    }
}

impl<T> Deref for Item<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.row
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Item<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        Ok(Self { row: serde_json::from_str(json.get()).map_err(D::Error::custom)?, json })
    }
}

/// The JSON is parsed and written again, so that the terminal's escaping applies to it.
impl<T> Serialize for Item<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<Value>(self.json.get()).map_err(S::Error::custom)?.serialize(serializer)
    }
}

#[derive(Deserialize)]
pub struct FindingRow {
    #[serde(deserialize_with = "severity")]
    pub severity: Severity,
    pub kind: String,
    pub summary: String,
    pub action: String,
}

/// A severity that a later daemon has added counts as a warning.
fn severity<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Severity, D::Error> {
    let name = String::deserialize(deserializer)?;
    let known = [Severity::Info, Severity::Critical].into_iter().find(|known| known.as_str() == name);
    Ok(known.unwrap_or(Severity::Warning))
}

/// The API's seconds, which are exact to the millisecond.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(from = "f64")]
pub struct Seconds(pub Duration);

impl From<f64> for Seconds {
    fn from(seconds: f64) -> Self {
        Self(Duration::from_millis((seconds * 1000.0).round() as u64))
    }
}
