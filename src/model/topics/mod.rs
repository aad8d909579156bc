//! The topics that are watched, and their history.

mod bytes;
mod problems;
mod state;
mod writes;

use std::ops::{Index, IndexMut};

use foldhash::HashMap;

pub(super) use self::bytes::{InflowShares, bytes_per_new_offset};
pub(super) use self::state::TopicState;
pub(super) use self::writes::Lookup;
use super::{
    BrokerId, Context, FORGET_AFTER, Name, OffsetKind, PartitionRef, Period, Poll, Reading, Reassignment,
    Settings, Shard, Timestamp, TopicConfig, TopicMetadata, TopicOffsets, TopicPartitions,
};

/// A topic's position in `Topics`. It is valid until the next metadata arrives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct TopicKey(u32);

#[derive(Default)]
pub(super) struct Topics {
    /// Sorted by name. A deleted topic stays for `FORGET_AFTER`, so that its counters go on if it is recreated.
    states: Vec<TopicState>,
    keys: HashMap<Name, TopicKey>,
    /// When the previous metadata was asked for. A topic that it did not list has been created since.
    last_metadata_at: Option<Timestamp>,
    replica_counts: HashMap<BrokerId, ReplicaCounts>,
    /// Replica sizes are next read one period after this poll; at once if it is `None`. The polls that read sizes
    /// read log starts too, because only both together show whether a change of size includes a deletion.
    pub sizes_read: Option<Poll>,
}

/// The replicas that the metadata gives one broker, on all topics, watched or not.
#[derive(Clone, Copy, Default)]
pub(super) struct ReplicaCounts {
    pub assigned: u32,
    /// Those in sync with a leader, which must be in a directory that is online.
    pub in_sync: u32,
}

impl Topics {
    pub fn key(&self, name: &str) -> Option<TopicKey> {
        self.keys.get(name).copied()
    }

    pub fn get(&self, name: &str) -> Option<&TopicState> {
        self.key(name).map(|key| &self[key])
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut TopicState> {
        self.key(name).map(|key| &mut self[key])
    }

    /// The topics that exist, by name.
    pub fn iter(&self) -> impl Iterator<Item = (TopicKey, &TopicState)> {
        (0..).map(TopicKey).zip(&self.states).filter(|(_, topic)| topic.gone_since.is_none())
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (TopicKey, &mut TopicState)> {
        (0..).map(TopicKey).zip(&mut self.states).filter(|(_, topic)| topic.gone_since.is_none())
    }

    pub fn reconfigure(&mut self, settings: &Settings) {
        self.states.retain(|topic| settings.topics.admits(&topic.name));
        for topic in &mut self.states {
            topic.configure(settings);
        }
        // A topic that the new filters let in is not a new topic.
        self.last_metadata_at = None;
        self.reindex();
    }

    pub fn observe_metadata(&mut self, listed: Vec<TopicMetadata>, context: &Context) {
        self.count_replicas(&listed);
        let mut indexes: HashMap<Name, usize> =
            self.states.iter().enumerate().map(|(index, topic)| (topic.name.clone(), index)).collect();
        for topic in &mut self.states {
            topic.gone_since.get_or_insert(context.now);
        }
        for metadata in listed {
            let index = match indexes.get(&metadata.name) {
                Some(&index) => index,
                None if context.settings.topics.admits(&metadata.name) => {
                    indexes.insert(metadata.name.clone(), self.states.len());
                    self.states.push(TopicState::new(metadata.name.clone(), context.settings));
                    self.states.len() - 1
                }
                None => continue,
            };
            self.states[index].observe_metadata(metadata, self.last_metadata_at);
        }
        self.states
            .retain(|topic| topic.gone_since.is_none_or(|gone| context.now.since(gone) < FORGET_AFTER));
        self.states.sort_by(|a, b| a.name.cmp(&b.name));
        self.last_metadata_at = Some(context.now);
        self.reindex();
    }

    fn count_replicas(&mut self, listed: &[TopicMetadata]) {
        self.replica_counts.clear();
        for partition in listed.iter().flat_map(|topic| &topic.partitions) {
            for broker in &partition.replicas {
                let counts = self.replica_counts.entry(*broker).or_default();
                counts.assigned += 1;
                counts.in_sync += u32::from(partition.leader.is_some() && partition.in_sync.contains(broker));
            }
        }
    }

    pub fn replica_counts(&self, broker: BrokerId) -> ReplicaCounts {
        self.replica_counts.get(&broker).copied().unwrap_or_default()
    }

    /// Keeps the history of a topic that still exists, so that it is not taken for a new one when it shows again.
    pub fn observe_hidden(&mut self, name: &str, now: Timestamp) {
        if let Ok(index) = self.states.binary_search_by(|topic| (*topic.name).cmp(name)) {
            let gone_since = &mut self.states[index].gone_since;
            *gone_since = gone_since.and(Some(now));
        }
    }

    fn reindex(&mut self) {
        self.keys = self.iter().map(|(key, topic)| (topic.name.clone(), key)).collect();
    }

    /// Limits all further requests to the topics that the shard owns, and those that its groups `read`.
    pub fn restrict_to_shard<'a>(&mut self, shard: Shard, read: impl Iterator<Item = &'a Name>) {
        for topic in &mut self.states {
            topic.skipped_by_shard = !shard.owns(&topic.name);
        }
        for name in read {
            if let Some(topic) = self.get_mut(name) {
                topic.skipped_by_shard = false;
            }
        }
    }

    fn of_this_shard(&self) -> impl Iterator<Item = (TopicKey, &TopicState)> {
        self.iter().filter(|(_, topic)| !topic.skipped_by_shard)
    }

    pub fn replicas_wanted(&self, broker: BrokerId) -> Vec<TopicPartitions> {
        let held = self.of_this_shard().map(|(_, topic)| {
            let held = topic.numbered().filter(|(_, partition)| partition.replicas.contains(&broker));
            TopicPartitions {
                topic: topic.name.clone(),
                partitions: held.map(|(number, _)| number).collect(),
            }
        });
        held.filter(|topic| !topic.partitions.is_empty()).collect()
    }

    pub fn configs_wanted(&self, poll: Poll) -> Vec<Name> {
        let due = self.of_this_shard().filter(|(_, topic)| Period::CONFIGS.is_due(topic.config_asked, poll));
        due.map(|(_, topic)| topic.name.clone()).collect()
    }

    pub fn observe_configs(&mut self, configs: Vec<(Name, Option<TopicConfig>)>, poll: Poll) {
        for (name, config) in configs {
            let Some(topic) = self.get_mut(&name) else { continue };
            topic.config_asked = Some(poll);
            if let Some(value) = config {
                // The audit takes a newest record that is older than the retention for a producer's wrong clock.
                // An age that was measured before the retention changed must not count as one.
                if topic.config.as_ref().is_some_and(|old| {
                    (old.value.retention, old.value.deletes) != (value.retention, value.deletes)
                }) {
                    topic.batches.age_at_end = None;
                }
                topic.config = Some(Reading { value, poll });
            }
        }
    }

    pub fn observe_reassignments(&mut self, reassignments: Vec<Reassignment>) {
        for partition in self.states.iter_mut().flat_map(|topic| &mut topic.partitions) {
            partition.reassignment = None;
        }
        for reassignment in reassignments {
            let topic = self.get_mut(&reassignment.topic);
            if let Some(partition) = topic.and_then(|topic| topic.partition_mut(reassignment.partition)) {
                partition.reassignment = Some(Box::new(reassignment));
            }
        }
    }

    pub fn offsets_wanted(&self, kind: OffsetKind, context: &Context) -> Vec<PartitionRef> {
        let goes_with_sizes = matches!(kind, OffsetKind::Start | OffsetKind::LocalStart)
            && Period::SIZES.is_due(self.sizes_read, context.poll);
        let mut wanted = Vec::new();
        for (_, topic) in self.of_this_shard() {
            let untiered = topic.config(context.poll).is_some_and(|config| config.tiered.is_none());
            if kind == OffsetKind::LocalStart && untiered {
                continue;
            }
            for (number, partition) in topic.numbered() {
                let is_watched =
                    context.settings.sidecar_of.is_none_or(|id| partition.replicas.contains(&id));
                let is_due = (goes_with_sizes && partition.end_poll() == Some(context.poll))
                    || partition.is_offset_due(kind, topic.has_uncommitted, context);
                if is_watched && is_due {
                    wanted.extend(topic.partition_ref(number));
                }
            }
        }
        wanted
    }

    /// Call it once the groups have claimed their cursors. It drops the unclaimed ones, and the arrival times
    /// that no cursor needs.
    pub fn prune_cursors(&mut self, most_arrival_steps: usize, context: &Context) {
        for topic in &mut self.states {
            for number in 0..topic.partitions.len() {
                let log = topic.log(number as i32, context.poll);
                topic.partitions[number].ages.update_cursors(log.as_ref(), most_arrival_steps, context.now);
            }
        }
    }

    pub fn observe_offsets(
        &mut self,
        kind: OffsetKind,
        offsets: Vec<TopicOffsets>,
        asked: Timestamp,
        context: &Context,
    ) {
        for TopicOffsets { topic, partitions } in offsets {
            let Some(topic) = self.get_mut(&topic) else { continue };
            for (number, offset) in partitions.into_iter().filter(|(_, offset)| *offset >= 0) {
                topic.observe_offset(kind, number, offset, asked, context);
            }
        }
    }
}

impl Index<TopicKey> for Topics {
    type Output = TopicState;

    fn index(&self, key: TopicKey) -> &TopicState {
        &self.states[key.0 as usize]
    }
}

impl IndexMut<TopicKey> for Topics {
    fn index_mut(&mut self, key: TopicKey) -> &mut TopicState {
        &mut self.states[key.0 as usize]
    }
}
