//! One partition that rolls and deletes segments as a broker does. It shares no code with the guard.
//!
//! The rules are those of `UnifiedLog`, `LogSegment` and `RemoteLogManager` in Kafka's source.

use plimsoll::advise::profile::Values;

#[derive(Clone, Debug)]
pub struct Batch {
    /// One for each record. Kafka writes -1 for none.
    pub stamps: Vec<i64>,
    pub bytes: u64,
    /// When it reached the file.
    pub written: i64,
}

#[derive(Clone, Debug)]
struct Segment {
    /// Each with its first offset. Never empty.
    batches: Vec<(i64, Batch)>,
    /// The offset after its last.
    end: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Partition {
    pub settings: Values,
    pub start: i64,
    pub end: i64,
    /// Segments that end by here are in remote storage.
    uploaded: i64,
    /// Segments that end by here are only there.
    evicted: i64,
    segments: Vec<Segment>,
}

impl Batch {
    pub fn newest(&self) -> i64 {
        *self.stamps.iter().max().unwrap()
    }
}

impl Segment {
    fn bytes(&self) -> u64 {
        self.batches.iter().map(|(_, batch)| batch.bytes).sum()
    }

    /// Without any timestamp, the file's own time counts.
    fn newest(&self) -> i64 {
        let stamped = self.batches.iter().map(|(_, batch)| batch.newest()).filter(|stamp| *stamp >= 0).max();
        stamped.unwrap_or(self.batches.last().unwrap().1.written)
    }
}

impl Partition {
    pub fn new(settings: Values) -> Self {
        Self { settings, ..Self::default() }
    }

    pub fn limit(&self, key: &str) -> Option<u64> {
        self.settings[key].parse().ok()
    }

    pub fn has(&self, key: &str, word: &str) -> bool {
        self.settings.get(key).is_some_and(|value| value.contains(word))
    }

    pub fn is_tiered(&self) -> bool {
        self.has("remote.storage.enable", "true")
    }

    pub fn local_start(&self) -> i64 {
        self.evicted.max(self.start)
    }

    pub fn bytes(&self) -> u64 {
        self.segments.iter().map(Segment::bytes).sum()
    }

    /// Every batch that holds `offset` or a later one, with its first offset.
    pub fn batches_from(&self, offset: i64) -> impl DoubleEndedIterator<Item = &(i64, Batch)> {
        let all = self.segments.iter().flat_map(|segment| &segment.batches);
        all.filter(move |(base, batch)| base + batch.stamps.len() as i64 > offset)
    }

    /// ListOffsets by time. Only the first segment that seems young enough is looked into.
    pub fn search(&self, time: i64) -> Option<i64> {
        let segment = self.segments.iter().find(|segment| segment.newest() >= time)?;
        let mut records = segment.batches.iter().flat_map(|(base, batch)| (*base..).zip(&batch.stamps));
        records.find(|(offset, stamp)| *offset >= self.start && **stamp >= time).map(|(offset, _)| offset)
    }

    pub fn append(&mut self, batch: Batch) {
        let has_room = self.segments.last().is_some_and(|active| {
            let first = &active.batches[0].1;
            let span = match first.newest() {
                ..0 => batch.written - first.written,
                stamp => batch.newest() - stamp,
            };
            active.bytes() + batch.bytes <= self.limit("segment.bytes").unwrap()
                && span <= self.limit("segment.ms").unwrap() as i64
        });
        if !has_room {
            self.segments.push(Segment { batches: Vec::new(), end: self.end });
        }
        let active = self.segments.last_mut().unwrap();
        active.end += batch.stamps.len() as i64;
        active.batches.push((self.end, batch));
        self.end = active.end;
    }

    /// Uploads this many of the closed segments, and takes that many of them off the disk.
    pub fn tier(&mut self, uploaded: usize, evicted: usize) {
        let closed = &self.segments[..self.segments.len().saturating_sub(1)];
        let end_of = |count: usize| closed.iter().take(count).next_back().map_or(0, |segment| segment.end);
        (self.uploaded, self.evicted) = (end_of(uploaded), end_of(evicted.min(uploaded)));
    }

    /// Drops batches of the closed segments, as the cleaner does once their keys are written again.
    pub fn compact(&mut self, is_superseded: impl Fn(i64) -> bool) {
        for segment in self.segments.iter_mut().rev().skip(1) {
            segment.batches.retain(|(base, batch)| !is_superseded(base + batch.stamps.len() as i64 - 1));
        }
        self.segments.retain(|segment| !segment.batches.is_empty());
    }

    /// Runs retention checks until one deletes nothing.
    pub fn enforce(&mut self, now: i64) {
        loop {
            self.segments.retain(|segment| segment.end > self.start);
            let uploads = self.is_tiered() && !self.has("remote.log.copy.disable", "true");
            // The remote log goes by its own oldest segment, and the disk by its own. While uploads run,
            // what leaves the disk is still in the log.
            let remote = self.segments.first().filter(|oldest| oldest.end <= self.uploaded).map(|_| 0);
            let local =
                self.segments.iter().position(|segment| segment.end > self.evicted).filter(|_| !uploads);
            match remote.into_iter().chain(local).find(|index| self.is_past_a_limit(*index, now)) {
                Some(index) if self.has("cleanup.policy", "delete") => self.start = self.segments[index].end,
                _ => return,
            }
        }
    }

    fn is_past_a_limit(&self, index: usize, now: i64) -> bool {
        let rest: u64 = self.segments[index + 1..].iter().map(Segment::bytes).sum();
        self.limit("retention.bytes").is_some_and(|limit| rest >= limit)
            || self
                .limit("retention.ms")
                .is_some_and(|limit| now - self.segments[index].newest() > limit as i64)
    }
}
