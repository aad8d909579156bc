//! The open transactions that hold groups up, and whose they are.
//!
//! A healthy transaction ends within seconds. Brokers are asked only about one that a group has been waiting behind.

use std::collections::BTreeMap;
use std::time::Duration;

use super::topics::Topics;
use super::{
    BlockingTransaction, Context, Group, Name, PartitionRef, Period, Poll, Timestamp, TransactionOwner,
};

/// Half of a producer's default `transaction.timeout.ms`.
const SUSPECT_AFTER: Duration = Duration::from_secs(30);
/// A reply lists every producer of each partition, so it can be large. The other partitions wait for the next poll.
const MOST_ASKED: usize = 200;

/// By topic and partition.
#[derive(Default)]
pub(super) struct Transactions(BTreeMap<(Name, i32), Suspect>);

struct Suspect {
    stable_offset: i64,
    /// The lowest commit from which nothing can be read before the transaction.
    blocks_from: i64,
    /// How long the stable offset has stood still, and how long the record there has waited.
    held_for: Duration,
    waited: Duration,
    asked: Option<Poll>,
    owner: Option<TransactionOwner>,
}

impl Transactions {
    /// Call it after the records are read, which shows the commits that have only markers before a transaction.
    pub fn update(&mut self, topics: &Topics, context: &Context) {
        let mut earlier = std::mem::take(&mut self.0);
        for (_, topic) in topics.iter() {
            for (number, partition) in topic.lagging() {
                let Some((stable_offset, since)) = partition.open_transaction(context.poll) else { continue };
                let mut cursors = partition.ages.cursors().iter();
                let blocked =
                    cursors.find(|cursor| (cursor.position()..=cursor.next()).contains(&stable_offset));
                let Some((cursor, log)) = blocked.zip(topic.log(number, context.poll)) else { continue };
                let (blocks_from, held_for) = (cursor.position(), context.now.since(since));
                let waited = partition.ages.unread(blocks_from, &log, context.now).wait;
                if held_for.max(waited) < SUSPECT_AFTER.min(context.settings.trend_window) {
                    continue;
                }
                let key = (topic.name.clone(), number);
                let same = earlier.remove(&key).filter(|suspect| suspect.stable_offset == stable_offset);
                let (asked, owner) = same.map_or((None, None), |suspect| (suspect.asked, suspect.owner));
                self.0.insert(key, Suspect { stable_offset, blocks_from, held_for, waited, asked, owner });
            }
        }
    }

    /// The partitions to ask about in this poll, each with its last stable offset.
    pub fn take_due(&mut self, topics: &Topics, poll: Poll) -> Vec<(PartitionRef, i64)> {
        let mut due = Vec::from_iter(
            self.0.iter_mut().filter(|(_, suspect)| Period::SIZES.is_due(suspect.asked, poll)),
        );
        due.sort_by_key(|(_, suspect)| suspect.asked);
        let with_leader = due.into_iter().filter_map(|((topic, number), suspect)| {
            let partition = topics.get(topic)?.partition_ref(*number)?;
            suspect.asked = Some(poll);
            Some((partition, suspect.stable_offset))
        });
        with_leader.take(MOST_ASKED).collect()
    }

    pub fn observe(&mut self, owners: Vec<(PartitionRef, TransactionOwner)>) {
        for (PartitionRef { topic, partition, .. }, owner) in owners {
            if let Some(suspect) = self.0.get_mut(&(topic, partition)) {
                suspect.owner = Some(owner);
            }
        }
    }

    /// The oldest of those that the group has read up to. `wall_now` is compared with a coordinator's clock.
    pub fn blocking(&self, group: &Group, wall_now: Timestamp) -> Option<Box<BlockingTransaction>> {
        let topics = group.topics.iter().filter(|topic| group.blocked_partitions > 0 && !topic.left);
        let rows = topics.flat_map(|topic| topic.partitions.iter().map(|row| (&topic.name, row)));
        let blocking = rows.filter_map(|(topic, row)| {
            let suspect = self.0.get(&(topic.clone(), row.partition))?;
            if !(suspect.blocks_from..=suspect.stable_offset).contains(&row.commit()?) {
                return None;
            }
            let ongoing = suspect.owner.as_ref().and_then(|owner| owner.ongoing);
            let age = ongoing.map_or(suspect.waited, |ongoing| wall_now.since(ongoing.started));
            Some((age.max(suspect.held_for), topic, row.partition, suspect))
        });
        let (age, topic, partition, suspect) = blocking.max_by_key(|(age, ..)| *age)?;
        let owner = suspect.owner.clone();
        let first_offset = owner.as_ref().map_or(suspect.stable_offset, |owner| owner.first_offset);
        Some(Box::new(BlockingTransaction { topic: topic.clone(), partition, first_offset, age, owner }))
    }
}
