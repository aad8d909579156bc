//! One partition's replicas and offsets, and which of them need reading again.

use super::age::Ages;
use super::bytes::PartitionBytes;
use super::size_history::{SizeHistory, SizeSample};
use super::{
    BrokerId, BrokerIds, Context, OffsetKind, Partition, PartitionMetadata, Period, Poll, Reading,
    Reassignment, Timestamp, TopicConfig,
};

/// In how many polls a leader that answers other requests is asked where an epoch ends.
const EPOCH_ATTEMPTS: u8 = 3;

#[derive(Default)]
pub(super) struct PartitionState {
    pub leader: Option<BrokerId>,
    pub leader_epoch: Option<i32>,
    pub replicas: BrokerIds,
    pub in_sync: BrokerIds,
    pub reassignment: Option<Box<Reassignment>>,
    pub bytes: PartitionBytes,
    pub ages: Ages,
    /// Whether some group's commit is below the end in this poll.
    pub has_lag: bool,
    /// The first offset on the broker's own disk. Only read where a topic may be tiered.
    pub local_start: Option<Reading<i64>>,
    pub size_history: Option<Box<SizeHistory>>,
    start: Option<Reading<i64>>,
    stable: Option<Reading<Stable>>,
    end: Option<Reading<End>>,
    /// For a log that was created while Plimsoll watched: the last time at which it did not exist.
    created_after: Option<Timestamp>,
    counts_first_records: bool,
    inflow: Inflow,
    election: Option<Box<Election>>,
}

/// A change of leader epoch that may have truncated the log, until the leader has said where the old epoch ends.
struct Election {
    old_epoch: i32,
    /// The last end that was read in it.
    end: End,
    ends_read_since: u8,
}

#[derive(Clone, Copy)]
struct End {
    offset: i64,
    /// How far this reading moved it.
    added: u64,
    asked: Timestamp,
}

#[derive(Clone, Copy)]
struct Stable {
    offset: i64,
    /// The end that was read with it.
    end: i64,
    /// Since when an open transaction has held it here.
    held_since: Timestamp,
}

/// Sums of records and of seconds, which both decay exponentially over the trend window.
#[derive(Clone, Copy, Default)]
struct Inflow {
    records: f32,
    seconds: f32,
}

impl PartitionState {
    pub fn new(created_after: Option<Timestamp>, counts_first_records: bool) -> Self {
        Self { created_after, counts_first_records, ..Self::default() }
    }

    pub fn observe_metadata(&mut self, metadata: PartitionMetadata) {
        self.leader = metadata.leader;
        if let (Some(old_epoch), Some(end)) = (self.leader_epoch, self.end)
            && metadata.leader_epoch != Some(old_epoch)
            && self.election.is_none()
        {
            self.election = Some(Box::new(Election { old_epoch, end: end.value, ends_read_since: 0 }));
        }
        self.leader_epoch = metadata.leader_epoch;
        self.replicas = metadata.replicas;
        self.in_sync = metadata.in_sync;
    }

    pub fn is_under_min_in_sync(&self, config: &TopicConfig) -> Option<bool> {
        config.is_under_min_in_sync(self.replicas.len(), self.in_sync.len())
    }

    pub fn end(&self, poll: Poll) -> Option<i64> {
        self.end.as_ref()?.fresh(Period::EVERY_POLL, poll).map(|end| end.offset)
    }

    /// Whether the log was not there in an earlier poll, until its start has been read.
    pub fn is_new(&self) -> bool {
        self.created_after.is_some()
    }

    /// The poll that last read the end.
    pub fn end_poll(&self) -> Option<Poll> {
        self.end.map(|end| end.poll)
    }

    /// When the end was last asked for.
    pub fn end_asked(&self) -> Option<Timestamp> {
        self.end.map(|end| end.value.asked)
    }

    /// Never past the end, which was read before it.
    pub fn start(&self, poll: Poll) -> Option<i64> {
        let start = *self.start.as_ref()?.fresh(Period::SIZES, poll)?;
        Some(self.end.map_or(start, |end| start.min(end.value.offset)))
    }

    /// The first offset on the broker's own disk, and the end.
    pub fn offsets_on_disk(&self, tiered: bool, poll: Poll) -> Option<(i64, i64)> {
        let end = self.end(poll)?;
        let start = if tiered { *self.local_start?.fresh(Period::SIZES, poll)? } else { self.start(poll)? };
        Some((start.min(end), end))
    }

    /// The records that the log holds.
    pub fn retained(&self, poll: Poll) -> Option<u64> {
        Some(self.end(poll)?.abs_diff(self.start(poll)?))
    }

    /// The offsets added between the previous reading and this poll's.
    pub fn added(&self, poll: Poll) -> u64 {
        self.end.filter(|end| end.poll == poll).map_or(0, |end| end.value.added)
    }

    /// Smoothed over the trend window.
    pub fn records_per_second(&self, poll: Poll) -> Option<f64> {
        self.end(poll)?;
        (self.inflow.seconds > 0.0).then(|| f64::from(self.inflow.records / self.inflow.seconds))
    }

    /// Where the oldest open transaction starts, and since when it has been seen there.
    pub fn open_transaction(&self, poll: Poll) -> Option<(i64, Timestamp)> {
        let stable = self.stable.as_ref()?.fresh(Period::SIZES, poll)?;
        (stable.offset < stable.end).then_some((stable.offset, stable.held_since))
    }

    pub fn open_transaction_records(&self, poll: Poll) -> u64 {
        let stable = self.stable.as_ref().and_then(|stable| stable.fresh(Period::SIZES, poll));
        stable.map_or(0, |stable| stable.end.abs_diff(stable.offset))
    }

    pub fn is_offset_due(&self, kind: OffsetKind, has_uncommitted: bool, context: &Context) -> bool {
        let poll = context.poll;
        let due = |read: Option<Poll>| self.has_lag || Period::SIZES.is_due(read, poll);
        match kind {
            OffsetKind::End => true,
            // A leader that gave no end would not give these either.
            _ if self.end_poll() != Some(poll) => false,
            OffsetKind::Start if context.settings.raw_offsets => true,
            OffsetKind::Start => {
                due(self.start.map(|start| start.poll)) || (has_uncommitted && self.retained(poll) != Some(0))
            }
            OffsetKind::LocalStart => due(self.local_start.map(|start| start.poll)),
            OffsetKind::Stable => {
                let read = self.stable.map(|stable| stable.poll);
                read != Some(poll) && (due(read) || self.open_transaction(poll).is_some())
            }
        }
    }

    pub fn would_fall_to(&self, offset: i64) -> bool {
        self.end.is_some_and(|end| offset < end.value.offset)
    }

    /// Drops all that was learnt from a log that has been replaced.
    pub fn forget_log(&mut self) {
        *self = Self {
            leader: self.leader,
            leader_epoch: self.leader_epoch,
            replicas: std::mem::take(&mut self.replicas),
            in_sync: std::mem::take(&mut self.in_sync),
            ..Self::default()
        };
    }

    /// The epoch before an election, if the leader has yet to say where it ends.
    pub fn unchecked_epoch(&self) -> Option<i32> {
        self.election.as_ref().map(|election| election.old_epoch)
    }

    /// From `offset` on, the new leader has other records than the old one had.
    pub fn observe_epoch_end(&mut self, offset: i64, now: Timestamp) {
        let Some(election) = self.election.take().filter(|election| offset < election.end.offset) else {
            return;
        };
        self.ages.truncate(offset);
        self.size_history = None;
        match &mut self.end {
            Some(end) if end.value.offset <= offset => {}
            Some(end) if election.ends_read_since == 0 => end.value.offset = offset,
            Some(end) => self.ages.arrivals.record(end.value.offset, election.end.asked, now),
            None => {}
        }
    }

    /// Returns the offsets added since the last reading.
    pub fn observe_end(&mut self, offset: i64, asked: Timestamp, context: &Context) -> u64 {
        if let Some(election) = &mut self.election {
            // The log may have been truncated anywhere, and have grown past its old end since.
            if election.ends_read_since == 0 {
                self.ages.forget_stamps();
            }
            election.ends_read_since += 1;
            self.election.take_if(|election| election.ends_read_since >= EPOCH_ATTEMPTS);
        }
        let added = match self.end {
            Some(Reading { value: last, .. }) => {
                let added = (offset - last.offset).max(0).unsigned_abs();
                if offset < last.offset {
                    self.ages.truncate(offset);
                } else if added > 0 {
                    self.ages.arrivals.record(offset, last.asked, context.now);
                }
                self.inflow.record(added, asked.since(last.asked).as_secs_f32(), context);
                added
            }
            None => {
                self.ages.arrivals.begin(offset, self.created_after, context.now);
                if self.counts_first_records { offset.unsigned_abs() } else { 0 }
            }
        };
        self.end = Some(Reading { value: End { offset, added, asked }, poll: context.poll });
        // No transaction can have opened in a log that has not grown, so there is no need to ask.
        if let Some(stable) = self.stable.as_mut().filter(|stable| stable.value.offset == offset) {
            stable.value.end = offset;
            stable.poll = context.poll;
        }
        added
    }

    pub fn observe_start(&mut self, offset: i64, poll: Poll) {
        // A new log starts at 0. This one was only hidden by a missing ACL, so its records may be old.
        if let Some(end) = self.end.filter(|_| self.created_after.take().is_some() && offset > 0) {
            self.ages.arrivals.begin(end.value.offset, None, end.value.asked);
        }
        if self.start.is_none_or(|start| start.value != offset) {
            self.ages.forget_below(offset);
        }
        self.start = Some(Reading { value: offset, poll });
    }

    pub fn observe_stable(&mut self, offset: i64, context: &Context) {
        let Some(end) = self.end(context.poll) else { return };
        let offset = offset.min(end);
        let held = self.open_transaction(context.poll).filter(|(start, _)| *start == offset);
        let held_since = held.map_or(context.now, |(_, since)| since);
        self.stable = Some(Reading { value: Stable { offset, end, held_since }, poll: context.poll });
    }

    /// Takes the size of `broker`'s replica. One that is still catching up says nothing about the log.
    pub fn observe_size(&mut self, broker: BrokerId, bytes: u64, poll: Poll) {
        let is_leader = self.leader == Some(broker);
        if is_leader || self.in_sync.contains(&broker) {
            self.bytes.observe_size(broker, is_leader, bytes, poll);
        }
    }

    /// Adds this poll's size to the history, if it brought one.
    pub fn record_size(&mut self, config: Option<&TopicConfig>, poll: Poll) {
        let Some(config) = config.filter(|config| config.deletes && config.retention_bytes.is_some()) else {
            self.size_history = None;
            return;
        };
        let start = if config.tiered.is_some() { self.local_start } else { self.start };
        let (Some((broker, bytes)), Some(start), Some(end)) =
            (self.bytes.size_just_read(), start, self.end.filter(|end| end.poll == poll))
        else {
            return;
        };
        let End { offset: end, asked: at, .. } = end.value;
        let sample = SizeSample { broker, bytes: bytes as f64, start: start.value.min(end), end, at };
        match &mut self.size_history {
            // Segments were deleted. Wait for a new reading of the log start, which shows how many records went.
            Some(history) if start.poll != poll && history.has_shrunk_to(sample.bytes) => {}
            Some(history) => history.record(sample),
            None => self.size_history = Some(Box::new(SizeHistory::new(sample))),
        }
    }

    pub fn snapshot(&self, poll: Poll) -> Partition {
        Partition {
            leader: self.leader,
            replicas: self.replicas.clone(),
            in_sync: self.in_sync.clone(),
            start: self.start(poll),
            end: self.end(poll),
            size_bytes: self.bytes.size_bytes(poll),
        }
    }
}

impl Inflow {
    fn record(&mut self, records: u64, seconds: f32, context: &Context) {
        let kept = (-seconds / context.settings.trend_window.as_secs_f32().max(1.0)).exp();
        self.records = self.records * kept + records as f32;
        self.seconds = self.seconds * kept + seconds;
    }
}
