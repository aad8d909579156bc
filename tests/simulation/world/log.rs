//! One replica's log: segments that roll, expire and are compacted by Kafka's rules.

use std::collections::VecDeque;

use plimsoll::model::{Found, Timestamp, TopicConfig};

/// Records of one size, stamped evenly from `first` to `last`.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub count: i64,
    pub record_bytes: u64,
    pub first: Timestamp,
    pub last: Timestamp,
}

impl Run {
    fn stamp(&self, index: i64) -> Timestamp {
        let (first, last) = (self.first.as_millis(), self.last.as_millis());
        Timestamp::from_millis(first + (last - first) * index / (self.count - 1).max(1))
    }
}

#[derive(Clone, Debug)]
struct Segment {
    /// With the offset of each one's first record.
    runs: Vec<(i64, Run)>,
    end: i64,
    bytes: u64,
    /// The size at which it rolls.
    room: u64,
    newest: Timestamp,
}

#[derive(Clone, Debug)]
pub struct Log {
    pub start: i64,
    pub end: i64,
    pub bytes: u64,
    segments: VecDeque<Segment>,
    /// The share of a segment after which the first one rolls, which sets the phase of the sawtooth.
    phase: f64,
    clean_bytes: u64,
}

impl Log {
    pub fn new(phase: f64) -> Self {
        Self { start: 0, end: 0, bytes: 0, segments: VecDeque::new(), phase, clean_bytes: 0 }
    }

    pub fn append(&mut self, run: Run, config: &TopicConfig) {
        let mut done = 0;
        while done < run.count {
            let first = run.stamp(done);
            let takes_more = |active: &Segment| {
                active.bytes + run.record_bytes <= active.room
                    && config.segment_time.is_none_or(|most| first.since(active.runs[0].1.first) <= most)
            };
            if !self.segments.back().is_some_and(takes_more) {
                let whole = config.segment_bytes.unwrap();
                let room = if self.end == 0 { (whole as f64 * self.phase) as u64 } else { whole };
                self.segments.push_back(Segment {
                    runs: Vec::new(),
                    end: self.end,
                    bytes: 0,
                    room,
                    newest: first,
                });
            }
            let active = self.segments.back_mut().unwrap();
            let fitting = (active.room.saturating_sub(active.bytes) / run.record_bytes).max(1);
            let count = (run.count - done).min(fitting as i64);
            done += count;
            let part = Run { count, first, last: run.stamp(done - 1), ..run };
            active.runs.push((self.end, part));
            active.newest = active.newest.max(part.last);
            active.bytes += count as u64 * run.record_bytes;
            active.end += count;
            self.bytes += count as u64 * run.record_bytes;
            self.end += count;
        }
    }

    /// Deletes whole segments from the old end, up to the first that must stay.
    pub fn apply_retention(&mut self, config: &TopicConfig, now: Timestamp) {
        let limits = config.disk_retention();
        while let Some(oldest) = self.segments.front() {
            let expired = limits.retention.is_some_and(|most| now.since(oldest.newest) > most);
            let surplus = limits.retention_bytes.is_some_and(|most| self.bytes - oldest.bytes >= most);
            if !(oldest.end <= self.start || expired || surplus) {
                break;
            }
            self.bytes -= oldest.bytes;
            self.start = self.start.max(oldest.end);
            self.segments.pop_front();
        }
    }

    /// Once enough of the closed segments that are old enough is dirty, shrinks them to the latest record of each key.
    pub fn compact(&mut self, live_bytes: u64, config: &TopicConfig, now: Timestamp) {
        let lag = config.min_compaction_lag.unwrap_or_default();
        let cleanable = || {
            let closed = self.segments.iter().take(self.segments.len().saturating_sub(1));
            closed.take_while(|segment| now.since(segment.newest) >= lag)
        };
        let (count, closed) = (cleanable().count(), cleanable().map(|segment| segment.bytes).sum::<u64>());
        let dirty = closed.saturating_sub(self.clean_bytes);
        if closed == 0 || (dirty as f64) < closed as f64 * config.min_dirty_ratio.unwrap_or(0.5) {
            return;
        }
        let mut merged = self.segments.pop_front().unwrap();
        for _ in 1..count {
            let next = self.segments.pop_front().unwrap();
            merged.runs.extend(next.runs);
            (merged.end, merged.newest) = (next.end, next.newest);
        }
        merged.bytes = closed.min(live_bytes);
        self.clean_bytes = merged.bytes;
        self.bytes -= closed - merged.bytes;
        self.segments.push_front(merged);
    }

    /// As ListOffsets by time: the first record, in offset order, stamped `time` or later.
    pub fn search(&self, time: Timestamp) -> Found {
        let mut runs = self.segments.iter().filter(|own| own.newest >= time).flat_map(|own| &own.runs);
        let Some((base, run)) = runs.find(|(base, run)| run.last >= time && base + run.count > self.start)
        else {
            return Found::Nothing;
        };
        let (mut low, mut high) = ((self.start - base).max(0), run.count - 1);
        while low < high {
            let middle = (low + high) / 2;
            if run.stamp(middle) < time { low = middle + 1 } else { high = middle }
        }
        Found::Record { offset: base + low, timestamp: run.stamp(low) }
    }

    /// The run that holds `offset`, with the offset of its first record.
    pub fn run_at(&self, offset: i64) -> Option<(i64, Run)> {
        let segment = self.segments.get(self.segments.partition_point(|own| own.end <= offset))?;
        let runs = &segment.runs[..segment.runs.partition_point(|(base, _)| *base <= offset)];
        runs.last().copied().filter(|_| offset >= self.start)
    }

    pub fn timestamp_at(&self, offset: i64) -> Option<Timestamp> {
        self.run_at(offset).map(|(base, run)| run.stamp(offset - base))
    }
}
