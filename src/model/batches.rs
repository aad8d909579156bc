//! What the latest batches read from a topic were like.

use std::collections::VecDeque;
use std::time::Duration;

use smallvec::SmallVec;

use super::{Batch, BatchContent, BatchShape, BatchSummary, Poll, Stamps, Timestamp};

const KEPT: usize = 16;

#[derive(Default)]
pub(super) struct Batches {
    latest: VecDeque<SampledBatch>,
    /// When this topic was last sampled, and the sum of its log ends then.
    pub sampled: Option<(Poll, i64)>,
    /// The largest timestamp read in this poll.
    just_read: Option<Timestamp>,
    pub age_at_end: Option<Duration>,
}

struct SampledBatch {
    shape: BatchShape,
    stored_bytes: u32,
    transactional: bool,
    written: Option<Timestamp>,
}

impl Batches {
    pub fn record(&mut self, batch: &Batch) {
        let BatchContent::Records { shape: Some(shape), .. } = batch.content else { return };
        self.just_read = self.just_read.max(batch.max_timestamp);
        // The oldest batch makes room, so that a group far behind does not hide a change of codec.
        let sample = SampledBatch {
            shape,
            stored_bytes: batch.stored_bytes,
            transactional: batch.transactional,
            written: batch.max_timestamp,
        };
        let place = self.latest.partition_point(|kept| kept.written <= sample.written);
        if self.latest.len() < KEPT {
            self.latest.reserve_exact(1);
            self.latest.insert(place, sample);
        } else if place > 0 {
            self.latest.pop_front();
            self.latest.insert(place - 1, sample);
        }
    }

    /// Only the periodic sample is known to come from a log's end. Other reads are as old as some group's lag.
    pub fn finish_poll(&mut self, poll: Poll, now: Option<Timestamp>) {
        let is_sample = self.sampled.is_some_and(|(sampled, _)| sampled == poll);
        if let Some((stamp, now)) = self.just_read.take().zip(now).filter(|_| is_sample) {
            self.age_at_end = Some(now.since(stamp));
        }
    }

    pub fn stamps(&self, backwards: Duration) -> Option<Stamps> {
        Some(Stamps { latest: self.latest.back()?.written?, age_at_end: self.age_at_end, backwards })
    }

    /// False once batches have been read, and none of the latest was part of a transaction.
    pub fn may_have_markers(&self) -> bool {
        self.latest.is_empty() || self.latest.iter().any(|sample| sample.transactional)
    }

    /// The size to expect of a batch in a partition that has not been read yet.
    pub fn typical_bytes(&self) -> Option<u32> {
        self.latest.iter().map(|sample| sample.stored_bytes).max()
    }

    /// The stored size of a record: the median over the batches, so that one odd batch does not decide it.
    pub fn median_record_bytes(&self) -> Option<f64> {
        let record =
            |sample: &SampledBatch| f64::from(sample.stored_bytes) / f64::from(sample.shape.records.max(1));
        let mut sizes: SmallVec<[f64; KEPT]> = self.latest.iter().map(record).collect();
        sizes.sort_by(f64::total_cmp);
        sizes.get(sizes.len() / 2).copied()
    }

    pub fn summary(&self) -> Option<BatchSummary> {
        let codec = self.latest.back()?.shape.codec;
        let with_codec = || self.latest.iter().filter(|sample| sample.shape.codec == codec);
        let plain: f64 = with_codec().map(|sample| sample.shape.plain_bytes as f64).sum();
        let stored: f64 = with_codec().map(|sample| f64::from(sample.stored_bytes)).sum();
        Some(BatchSummary {
            codec,
            compression_ratio: plain / stored.max(1.0),
            p95_record_bytes: self.p95_record_bytes()?,
            largest_batch_bytes: self.typical_bytes()?,
        })
    }

    /// The 95th percentile of the batches' 95th percentiles, each weighted by its records. It errs on the large side.
    fn p95_record_bytes(&self) -> Option<u32> {
        let mut sizes: Vec<(u32, u64)> = self
            .latest
            .iter()
            .map(|sample| (sample.shape.p95_record_bytes, sample.shape.records.into()))
            .collect();
        sizes.sort_unstable();
        let total: u64 = sizes.iter().map(|(_, records)| records).sum();
        let mut seen = 0;
        sizes.into_iter().find_map(|(bytes, records)| {
            seen += records;
            (seen * 100 >= total * 95).then_some(bytes)
        })
    }
}
