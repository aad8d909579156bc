//! How a log's bytes are spread over its offsets, going by the sizes seen as it grew.
//!
//! Records times the mean size is far too little when the unread records are larger than the read ones. So each
//! reading of the size adds a span of offsets, with the bytes that arrived for it:
//!
//! ```text
//! bytes arrived = size now − bytes of the earlier spans that are still in the log
//! ```
//!
//! A log holds 30 MB in offsets 0 to 300. Next it holds 30 MB in offsets 100 to 302. The first span has 20 MB
//! left, so the two new records have 10 MB. Only topics with `retention.bytes` keep such a history.

use super::{BrokerId, Timestamp};

/// A span takes 24 bytes. At this limit the two smallest neighbours are merged, so that no span after the first
/// holds much more than a sixteenth of the log.
const MAX_SPANS: usize = 32;

/// One replica's size, and the offsets that it holds.
#[derive(Clone, Copy)]
pub(super) struct SizeSample {
    pub broker: BrokerId,
    pub bytes: f64,
    pub start: i64,
    pub end: i64,
    pub at: Timestamp,
}

/// The offsets from the previous span's end, or the log's start, up to `end`.
#[derive(Clone, Copy)]
struct Span {
    end: i64,
    bytes: f64,
    began: Timestamp,
}

impl Span {
    fn record_bytes(&self, from: i64) -> f64 {
        self.bytes / (self.end - from) as f64
    }
}

pub(super) struct SizeHistory {
    last: SizeSample,
    /// Their bytes add up to the last size.
    spans: Vec<Span>,
    /// The inflow between the last two readings.
    pub bytes_per_second: Option<f64>,
}

impl SizeHistory {
    pub fn new(sample: SizeSample) -> Self {
        let whole = Span { end: sample.end, bytes: sample.bytes, began: sample.at };
        let spans = Vec::from_iter((sample.start < sample.end).then_some(whole));
        Self { last: sample, spans, bytes_per_second: None }
    }

    pub fn has_shrunk_to(&self, bytes: f64) -> bool {
        bytes < self.last.bytes
    }

    pub fn record(&mut self, sample: SizeSample) {
        let last = self.last;
        if sample.end < last.end || sample.start < last.start || sample.start >= sample.end {
            *self = Self::new(sample);
            return;
        }
        let (mut from, mut began) = (last.end, last.at);
        // The last size was read just before a deletion and the last start just after it, which made the
        // deleted bytes look new. That span is measured again.
        if sample.start == last.start
            && sample.bytes < last.bytes
            && let [.., before, newest] = self.spans[..]
        {
            (from, began) = (before.end, newest.began);
            self.spans.pop();
            self.bytes_per_second = None;
        }
        let (records, seconds) = ((sample.end - from) as f64, sample.at.since(began).as_secs_f64());
        let retained_records = (sample.end - from.max(sample.start)) as f64;
        let record = self.newest_record_bytes().unwrap_or(0.0);
        let expected = (records * record).max(self.bytes_per_second.unwrap_or(0.0) * seconds);

        let deleted = self.forget_below(sample.start);
        let kept: f64 = self.spans.iter().map(|span| span.bytes).sum();
        let measured = sample.bytes - kept;
        // What was deleted is an estimate, whose error would swamp a much smaller arrival. And two replicas
        // roll their segments at different offsets, so their sizes cannot be compared.
        let is_measured =
            self.spans.is_empty() || (sample.broker == last.broker && measured >= deleted / 2.0);
        let arrived = match is_measured {
            _ if records == 0.0 => 0.0,
            true => measured,
            false => expected.min(sample.bytes),
        };
        if kept > 0.0 {
            self.spans.iter_mut().for_each(|span| span.bytes *= (sample.bytes - arrived) / kept);
        }
        if records > 0.0 {
            self.push(Span { end: sample.end, bytes: arrived, began });
        }
        if seconds > 0.0 {
            self.bytes_per_second = Some(arrived * records / retained_records.max(1.0) / seconds);
        }
        self.last = sample;
    }

    /// The bytes from `offset` up to a log end that was read at `at`. It errs on the large side: where it cannot
    /// tell a record's size, it takes the largest that the spans or a `sampled` record suggest.
    pub fn bytes_from(&self, offset: i64, (end, at): (i64, Timestamp), sampled: Option<f64>) -> Option<f64> {
        let newest = self.newest_record_bytes().into_iter().chain(sampled).reduce(f64::max)?;
        let sampled = sampled.unwrap_or(0.0);
        let (mut bytes, mut records) = (0.0, 0.0_f64);
        let mut spans = self.with_starts().rev().peekable();
        while let Some((from, span)) = spans.next_if(|(_, span)| offset < span.end) {
            let (read, unread) = ((offset - from).max(0) as f64, (span.end - from.max(offset)) as f64);
            let mean = span.record_bytes(from);
            // The size may have changed within the span: its read records may be as small as those before it,
            // and its unread ones as large as those after it.
            let before = spans.peek().map_or(mean, |(from, span)| span.record_bytes(*from));
            let after = mean.max(bytes / records.max(1.0)).max(sampled);
            bytes += (unread * after).max(span.bytes - read * before).min(span.bytes);
            records += unread;
        }
        // Offsets below the local start are in tiered storage, so the replica's size does not include them.
        bytes += (self.last.start - offset).max(0) as f64 * (bytes / records.max(1.0)).max(sampled);

        if end > self.last.end.max(offset) {
            // Written since the last size was read.
            let (read, unread) =
                ((offset - self.last.end).max(0) as f64, (end - self.last.end.max(offset)) as f64);
            let at_same_rate = self.bytes_per_second.unwrap_or(0.0) * at.since(self.last.at).as_secs_f64();
            bytes += (unread * newest).max(at_same_rate - read * newest);
        }
        Some(bytes)
    }

    fn with_starts(&self) -> impl DoubleEndedIterator<Item = (i64, &Span)> {
        let start =
            |place: usize| place.checked_sub(1).map_or(self.last.start, |before| self.spans[before].end);
        self.spans.iter().enumerate().map(move |(place, span)| (start(place), span))
    }

    fn newest_record_bytes(&self) -> Option<f64> {
        self.with_starts().next_back().map(|(from, span)| span.record_bytes(from))
    }

    /// Drops the offsets below a new log start, and returns how many bytes they held.
    fn forget_below(&mut self, start: i64) -> f64 {
        let (mut from, mut deleted) = (self.last.start, 0.0);
        self.spans.retain_mut(|span| {
            let share = ((start - from) as f64 / (span.end - from) as f64).clamp(0.0, 1.0);
            deleted += span.bytes * share;
            span.bytes *= 1.0 - share;
            from = span.end;
            start < span.end
        });
        deleted
    }

    fn push(&mut self, span: Span) {
        let together = |place: &usize| self.spans[*place - 1].bytes + self.spans[*place].bytes;
        if self.spans.len() == MAX_SPANS
            && let Some(place) = (1..MAX_SPANS).min_by(|a, b| together(a).total_cmp(&together(b)))
        {
            let later = self.spans.remove(place);
            let earlier = &mut self.spans[place - 1];
            (earlier.end, earlier.bytes) = (later.end, earlier.bytes + later.bytes);
        }
        self.spans.push(span);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(second: i64, bytes: f64, start: i64, end: i64) -> SizeSample {
        SizeSample { broker: 1, bytes, start, end, at: Timestamp::from_millis(second * 1000) }
    }

    fn history(samples: &[SizeSample]) -> SizeHistory {
        let mut history = SizeHistory::new(samples[0]);
        samples[1..].iter().for_each(|sample| history.record(*sample));
        history
    }

    #[test]
    fn bytes_that_arrive_while_others_are_deleted_are_counted() {
        let history = history(&[sample(0, 3000.0, 0, 300), sample(10, 3000.0, 100, 302)]);
        assert_eq!(history.bytes_from(300, (302, history.last.at), None).map(f64::round), Some(1000.0));
        assert_eq!(history.bytes_per_second.map(f64::round), Some(100.0));
    }

    #[test]
    fn a_large_deletion_or_another_replica_is_not_taken_for_an_arrival() {
        let earlier = [sample(0, 1e6, 0, 1000), sample(10, 1.01e6, 0, 1010)];
        let uneven_segment = sample(20, 0.6e6, 500, 1020);
        let other_replica = SizeSample { broker: 2, ..sample(20, 1.5e6, 0, 1020) };
        for last in [uneven_segment, other_replica] {
            assert_eq!(history(&[earlier[0], earlier[1], last]).bytes_per_second, Some(1000.0));
        }
    }

    #[test]
    fn a_size_from_just_before_a_deletion_is_put_right_by_the_next() {
        let history =
            history(&[sample(0, 1e6, 0, 1000), sample(10, 1.01e6, 500, 1010), sample(20, 0.52e6, 500, 1020)]);
        assert_eq!(history.bytes_from(1000, (1020, history.last.at), None), Some(20_000.0));
    }
}
