//! MirrorMaker 2's positions, from the records of Kafka Connect's offsets topic.
//!
//! A record's key is `["MirrorSourceConnector", {"cluster": "east", "topic": "orders", "partition": 0}]`, and its
//! value `{"offset": 41}`. Other connectors' records have other fields, and are dropped.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::kafka::Table;
use crate::model::{Commit, GroupCommits, LONGEST_TOPIC_NAME, Name, TopicCommits, mirror_group};

/// With the longest names, these take about 50 MiB.
const MOST_POSITIONS: usize = 100_000;
const MOST_FLOWS: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SourcePartition {
    /// MirrorMaker's alias for the source cluster.
    cluster: String,
    topic: String,
    partition: i32,
}

#[derive(Deserialize)]
struct SourceOffset {
    /// That of the last record that was copied.
    offset: i64,
}

/// The next offset to copy, by topic and partition.
type Flow = BTreeMap<Name, BTreeMap<i32, i64>>;

#[derive(Default)]
pub(super) struct Positions {
    /// By source alias and connector.
    flows: BTreeMap<(String, String), Flow>,
    count: usize,
}

impl Table for Positions {
    fn apply(&mut self, key: &[u8], value: Option<&[u8]>) {
        let Ok((connector, SourcePartition { cluster, topic, partition })) = serde_json::from_slice(key)
        else {
            return;
        };
        if self.is_full() || topic.len() > LONGEST_TOPIC_NAME || partition < 0 {
            return;
        }
        let id = (cluster, connector);
        // MirrorMaker takes a negative offset, like a tombstone, to mean that it has no position.
        let copied = value.and_then(|value| serde_json::from_slice(value).ok());
        match copied.map(|SourceOffset { offset }| offset).filter(|&offset| offset >= 0) {
            Some(offset) => {
                let partitions = self.flows.entry(id).or_default().entry(topic.into()).or_default();
                self.count += usize::from(partitions.insert(partition, offset.saturating_add(1)).is_none());
            }
            None => self.remove(&id, &topic, partition),
        }
    }

    fn is_full(&self) -> bool {
        self.count > MOST_POSITIONS || self.flows.len() > MOST_FLOWS
    }
}

impl Positions {
    fn remove(&mut self, id: &(String, String), topic: &str, partition: i32) {
        let Some(flow) = self.flows.get_mut(id) else { return };
        let Some(partitions) = flow.get_mut(topic) else { return };
        self.count -= usize::from(partitions.remove(&partition).is_some());
        if partitions.is_empty() {
            flow.remove(topic);
        }
        if flow.is_empty() {
            self.flows.remove(id);
        }
    }

    /// One group for each connector that copies from `alias`. Without an alias, all must copy from one cluster.
    pub(super) fn commits(&self, mirror: &str, alias: Option<&str>) -> Result<Vec<GroupCommits>, String> {
        if self.is_full() {
            return Err(format!("it holds more than {MOST_POSITIONS} positions or {MOST_FLOWS} flows"));
        }
        let mut aliases = self.flows.keys().map(|(alias, _)| alias);
        if let (None, Some(first), Some(last)) = (alias, aliases.next(), aliases.next_back())
            && first != last
        {
            return Err(format!(
                "it holds flows from {first:?} and from {last:?}; set `source_alias` to this cluster's alias"
            ));
        }
        let flows = self.flows.iter().filter(|((of, _), _)| alias.is_none_or(|alias| alias == of));
        let commit = |(&partition, &offset): (&i32, &i64)| Commit {
            partition,
            offset,
            has_leader_epoch: false,
            share_lag: None,
        };
        let topic = |(topic, partitions): (&Name, &BTreeMap<i32, i64>)| TopicCommits {
            topic: topic.clone(),
            partitions: partitions.iter().map(commit).collect(),
        };
        let group = |((_, connector), flow): (&(String, String), &Flow)| GroupCommits {
            group: mirror_group(mirror, connector),
            topics: flow.iter().map(topic).collect(),
        };
        Ok(flows.map(group).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(positions: &mut Positions, alias: &str, partition: i32, value: Option<&str>) {
        let key = format!(r#"["copy",{{"cluster":"{alias}","partition":{partition},"topic":"t"}}]"#);
        positions.apply(key.as_bytes(), value.map(str::as_bytes));
    }

    fn offsets(positions: &Positions, alias: Option<&str>) -> Vec<(i32, i64)> {
        let groups = positions.commits("west", alias).unwrap();
        assert!(groups.iter().all(|group| &*group.group == "mirror:west:copy"));
        let commits = groups.iter().flat_map(|group| &group.topics).flat_map(|topic| &topic.partitions);
        commits.map(|commit| (commit.partition, commit.offset)).collect()
    }

    #[test]
    fn the_commit_is_one_past_the_last_copy_and_a_tombstone_removes_it() {
        let mut positions = Positions::default();
        for (partition, value) in [(0, r#"{"offset":5}"#), (1, r#"{"offset":0}"#), (0, r#"{"offset":41}"#)] {
            write(&mut positions, "east", partition, Some(value));
        }
        assert_eq!(offsets(&positions, None), [(0, 42), (1, 1)]);
        write(&mut positions, "east", 0, None);
        write(&mut positions, "east", 1, Some(r#"{"offset":-1}"#));
        assert_eq!((positions.count, positions.flows.len()), (0, 0));
    }

    #[test]
    fn other_connectors_records_are_dropped() {
        let mut positions = Positions::default();
        let keys = [
            r#"["MirrorCheckpointConnector",{"group":"g","partition":0,"topic":"t"}]"#,
            r#"["MirrorHeartbeatConnector",{"sourceClusterAlias":"a","targetClusterAlias":"b"}]"#,
            r#"["database",{"cluster":"a","partition":0,"topic":"t","table":"users"}]"#,
            "\u{0}not JSON",
        ];
        keys.iter().for_each(|key| positions.apply(key.as_bytes(), Some(br#"{"offset":0}"#)));
        assert_eq!(offsets(&positions, None), []);
    }

    #[test]
    fn flows_from_two_clusters_need_the_alias() {
        let mut positions = Positions::default();
        write(&mut positions, "east", 0, Some(r#"{"offset":1}"#));
        write(&mut positions, "north", 0, Some(r#"{"offset":7}"#));
        assert!(positions.commits("west", None).unwrap_err().contains("set `source_alias`"));
        assert_eq!(offsets(&positions, Some("north")), [(0, 8)]);
    }

    #[test]
    fn a_topic_past_the_limit_gives_an_error_and_takes_no_more_memory() {
        let mut positions = Positions::default();
        for alias in 0..2 * MOST_FLOWS {
            write(&mut positions, &alias.to_string(), 0, Some(r#"{"offset":1}"#));
        }
        assert_eq!(positions.flows.len(), MOST_FLOWS + 1);
        assert!(positions.commits("west", Some("1")).unwrap_err().contains("more than"));
    }
}
