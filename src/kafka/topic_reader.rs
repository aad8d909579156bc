//! Follows one compacted topic from its start, as Kafka Connect follows its offsets topic. It joins no group.

use std::collections::BTreeMap;

use super::{Admin, Cause, Error, Link, api};
use crate::model::{BrokerId, Fetch, FetchRequest, Isolation, Name, OffsetKind, PartitionRef, TopicId};

const FETCH_BYTES: u32 = 1 << 20;

/// What a [`TopicReader`] builds from the records.
pub trait Table: Default + Send {
    /// `value` is `None` for a tombstone.
    fn apply(&mut self, key: &[u8], value: Option<&[u8]>);

    /// Whether it has reached a limit, so that reading more is of no use.
    fn is_full(&self) -> bool;
}

pub struct TopicReader<T> {
    admin: Admin,
    topic: Name,
    id: Option<TopicId>,
    /// The next offset to read on each partition.
    positions: BTreeMap<i32, i64>,
    table: T,
}

impl<T: Table> TopicReader<T> {
    pub fn new(admin: Admin, topic: Name) -> Self {
        Self { admin, topic, id: None, positions: BTreeMap::new(), table: T::default() }
    }

    /// Reads all that was committed before the call. After an error, the next call goes on from where this one got to.
    pub async fn catch_up(&mut self) -> Result<&T, Error> {
        if self.table.is_full() {
            return Ok(&self.table);
        }
        for (broker, partitions) in self.partitions_by_leader().await? {
            let ends = offsets(self.admin.link(broker)?, OffsetKind::Stable, &partitions).await?;
            if ends.iter().any(|(number, end)| self.positions.get(number).is_some_and(|next| next > end)) {
                self.start_again();
                return Err(unavailable("its log was truncated, so it is read again".into()));
            }
            if ends.iter().any(|(number, end)| self.positions.get(number) != Some(end)) {
                self.read_to(broker, &partitions, &ends).await?;
            }
        }
        Ok(&self.table)
    }

    async fn partitions_by_leader(&mut self) -> Result<BTreeMap<BrokerId, Vec<PartitionRef>>, Error> {
        let mut topics = self.admin.metadata().await?.topics.into_iter();
        let topic = topics.find(|topic| topic.name == self.topic && !topic.partitions.is_empty());
        let topic =
            topic.ok_or_else(|| unavailable("it does not exist, or the Describe ACL is missing".into()))?;
        if std::mem::replace(&mut self.id, topic.id) != topic.id {
            self.start_again();
        }
        let mut by_leader = BTreeMap::<_, Vec<_>>::new();
        for metadata in topic.partitions {
            let (partition, leader_epoch) = (metadata.index, metadata.leader_epoch);
            let leader =
                metadata.leader.ok_or_else(|| unavailable(format!("partition {partition} has no leader")))?;
            let at = PartitionRef {
                topic: self.topic.clone(),
                topic_id: self.id,
                partition,
                leader,
                leader_epoch,
            };
            by_leader.entry(leader).or_default().push(at);
        }
        Ok(by_leader)
    }

    async fn read_to(
        &mut self,
        broker: BrokerId,
        partitions: &[PartitionRef],
        ends: &BTreeMap<i32, i64>,
    ) -> Result<(), Error> {
        for (number, start) in offsets(self.admin.link(broker)?, OffsetKind::Start, partitions).await? {
            let next = self.positions.entry(number).or_default();
            *next = start.max(*next);
        }
        while !self.table.is_full() {
            let behind = partitions.iter().filter_map(|at| {
                let offset = *self
                    .positions
                    .get(&at.partition)
                    .filter(|&next| Some(next) < ends.get(&at.partition))?;
                Some(Fetch { partition: at.clone(), offset, max_bytes: FETCH_BYTES, wanted: Vec::new() })
            });
            let partitions: Vec<_> = behind.collect();
            if partitions.is_empty() {
                break;
            }
            let request =
                FetchRequest { broker, isolation: Isolation::Committed, max_bytes: FETCH_BYTES, partitions };
            let mut apply = |key: &[u8], value: Option<&[u8]>| self.table.apply(key, value);
            let moved = api::fetch_keyed(self.admin.link(broker)?, &request, &mut apply).await?;
            if moved.is_empty() {
                return Err(unavailable("the broker sends no records, though there are more".into()));
            }
            self.positions.extend(moved);
        }
        Ok(())
    }

    fn start_again(&mut self) {
        (self.positions, self.table) = Default::default();
    }
}

/// Fails unless there is one for every partition.
async fn offsets(
    link: &mut Link,
    kind: OffsetKind,
    partitions: &[PartitionRef],
) -> Result<BTreeMap<i32, i64>, Error> {
    let topics = api::list_offsets(link, kind, partitions).await?.into_complete()?;
    let found = BTreeMap::from_iter(topics.into_iter().flat_map(|topic| topic.partitions));
    let asked = partitions.iter().map(|at| Some((at.partition, *found.get(&at.partition)?)));
    asked
        .collect::<Option<_>>()
        .ok_or_else(|| unavailable("the broker gave no offset for a partition".into()))
}

fn unavailable(why: String) -> Error {
    Cause::Unavailable(why).into()
}
