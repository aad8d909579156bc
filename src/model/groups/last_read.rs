//! Finds out when the last record that a stopped group read was written. The group was running then or later.
//!
//! It puts a cursor just before one commit, and the reads for ages do the rest. The first unread record would not do:
//! on a quiet topic it can come days after the group has stopped.

use std::ops::ControlFlow;
use std::time::Duration;

use crate::model::partition::PartitionState;
use crate::model::topics::Topics;
use crate::model::{Context, Group, Name, Period, Poll, Timestamp};

/// An age whose range is narrower than this is good enough for a deadline that lies days ahead.
const PRECISION: Duration = Duration::from_secs(60);

pub(super) struct LastRead {
    topic: Name,
    partition: i32,
    commit: i64,
    position: i64,
    began: Poll,
}

impl LastRead {
    /// Any commit gives a bound. The one that is least behind usually gives the latest. `None` if retention has
    /// deleted all that the group has read.
    pub fn new(group: &Group, topics: &Topics, poll: Poll) -> Option<Self> {
        let rows =
            group.topics.iter().flat_map(|topic| topic.partitions.iter().map(|row| (&topic.name, row)));
        let candidates = rows.filter_map(|(topic, row)| {
            let (commit, log) = (row.commit()?, topics.get(topic)?.log(row.partition, poll)?);
            // A partition without lag may have been idle for long, so it comes last.
            let rank = (row.lag_records() == Some(0), row.age().unwrap_or(Duration::MAX));
            (log.start < commit && commit <= log.end).then_some((rank, topic, row.partition, commit))
        });
        let (_, topic, partition, commit) = candidates.min()?;
        Some(Self { topic: topic.clone(), partition, commit, position: commit - 1, began: poll })
    }

    /// Where its cursor belongs.
    pub fn place<'a>(&self, topics: &'a mut Topics) -> Option<(&'a mut PartitionState, i64)> {
        Some((topics.get_mut(&self.topic)?.partition_mut(self.partition)?, self.position))
    }

    /// Ends with the earliest time at which the record can have been written, if that could be found.
    pub fn progress(&mut self, topics: &Topics, context: &Context) -> ControlFlow<Option<Timestamp>> {
        let is_out_of_time = Period::CONFIGS.is_due(Some(self.began), context.poll);
        let wait = if is_out_of_time { ControlFlow::Break(None) } else { ControlFlow::Continue(()) };
        let Some(topic) = topics.get(&self.topic) else { return wait };
        let Some((partition, log)) =
            topic.partition(self.partition).zip(topic.log(self.partition, context.poll))
        else {
            return wait;
        };
        let Some(cursor) = partition.ages.cursor(self.position) else { return wait };
        if cursor.next() >= self.commit {
            // There are only markers, aborted records or gaps up to the commit, so look further back.
            if self.position <= log.start {
                return ControlFlow::Break(None);
            }
            self.position =
                self.position.saturating_sub((self.commit - self.position).saturating_mul(3)).max(log.start);
            return wait;
        }
        match partition.ages.unread(self.position, &log, context.now).age {
            Some(age) if is_out_of_time || age.high.saturating_sub(age.low) < PRECISION => {
                ControlFlow::Break(Some(context.now - age.high))
            }
            _ => wait,
        }
    }
}
