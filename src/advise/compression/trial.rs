//! One codec on one way of batching the sample.

use std::time::Duration;

use serde::{Serialize, Serializer};

use super::codec::Compressor;
use super::disk::DiskUsage;
use super::sample::{BATCH_HEADER_BYTES, Batching, RecordSample, SampleSummary};
use crate::model::Codec;

pub(super) const GIB: f64 = (1u64 << 30) as f64;

/// The time since any fixed moment.
pub type Clock<'a> = &'a dyn Fn() -> Duration;

#[derive(Clone, Debug, Serialize)]
pub struct Trial {
    #[serde(serialize_with = "codec_name")]
    pub codec: Codec,
    /// Before compression. `None` for today's batches.
    pub batch_size_bytes: Option<u64>,
    /// `None` if batches wait until they are full.
    pub linger_ms: Option<u64>,
    pub records_per_batch: f64,
    /// What the sample would take on one disk.
    pub bytes: u64,
    pub ratio: f64,
    /// Per GiB before compression, on this machine.
    pub cpu_seconds_per_gib: f64,
    pub disk_bytes: Option<u64>,
    /// Negative if it would take more than now.
    pub saved_bytes: Option<i64>,
}

impl Trial {
    pub(super) fn run(
        sample: &RecordSample,
        summary: &SampleSummary,
        disk: Option<&DiskUsage>,
        (batching, codec): (Batching, Codec),
        clock: Clock,
    ) -> Self {
        let (mut compressor, mut plain) = (Compressor::new(codec), Vec::new());
        let (mut bytes, mut timings) = (sample.marker_bytes(), Vec::new());
        for batch in sample.batches(batching) {
            batch.encode(&mut plain);
            let start = clock();
            bytes += BATCH_HEADER_BYTES + compressor.size_of(&plain);
            timings.push((clock().saturating_sub(start).as_secs_f64() / plain.len() as f64, plain.len()));
        }
        let (batch_size_bytes, linger) = match batching {
            Batching::Today => (None, None),
            Batching::Limited { bytes, linger } => (Some(bytes), linger),
        };
        let disk_bytes = disk.map(|disk| disk.scaled(bytes as f64 / summary.stored_bytes as f64));
        Self {
            codec,
            batch_size_bytes,
            linger_ms: linger.map(|linger| linger.as_millis() as u64),
            records_per_batch: summary.records as f64 / timings.len() as f64,
            bytes,
            ratio: summary.plain_bytes as f64 / bytes as f64,
            cpu_seconds_per_gib: if codec == Codec::None { 0.0 } else { median(timings) * GIB },
            disk_bytes,
            saved_bytes: disk.zip(disk_bytes).map(|(now, then)| (now.bytes as f64 - then as f64) as i64),
        }
    }
}

/// The median of the seconds per byte, weighted by bytes. Unlike a mean, it ignores the batches during which
/// another process had the core.
fn median(mut timings: Vec<(f64, usize)>) -> f64 {
    timings.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let half = timings.iter().map(|(_, bytes)| bytes).sum::<usize>().div_ceil(2);
    let mut seen = 0;
    let middle = timings.into_iter().find(|(_, bytes)| {
        seen += bytes;
        seen >= half
    });
    middle.map_or(0.0, |(seconds, _)| seconds)
}

fn codec_name<S: Serializer>(codec: &Codec, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(codec.as_str())
}
