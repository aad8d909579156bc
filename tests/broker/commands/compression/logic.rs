//! The pure part, without a broker.

use std::cell::Cell;
use std::time::Duration;

use plimsoll::advise::compression::{
    Assessment, Basis, Experiment, RecordSample, Run, StoredBatch, TopicFacts, assess, records_per_second,
};
use plimsoll::advise::plan::measure::Arrivals;
use plimsoll::model::{Codec, TopicCompression, TopicConfig};

use super::event;

const DAY: Duration = Duration::from_secs(86_400);

/// 200 events that take 600 bytes each on disk.
fn sample(per_batch: i64, millis_apart: i64) -> RecordSample {
    let stored = (0..200).step_by(per_batch as usize).map(|first| StoredBatch {
        offsets: first..=first + per_batch - 1,
        bytes: 600 * per_batch as u32,
        is_marker: false,
    });
    let mut run = Run::new(Codec::None, stored.collect());
    for offset in 0..200 {
        assert!(run.offer(u64::MAX, (offset, offset * millis_apart), (None, Some(&event(offset))), &[]));
    }
    RecordSample::new([run])
}

/// On a clock by which each batch takes a millisecond.
fn assessed(sample: &RecordSample, topic: &TopicFacts) -> Option<Assessment> {
    let experiment = Experiment { batch_sizes: vec![16 << 10], linger: Duration::from_millis(100) };
    let readings = Cell::new(0);
    assess(sample, topic, &experiment, &|| Duration::from_millis(readings.replace(readings.get() + 1)))
}

fn topic(retention: Option<Duration>, retention_bytes: Option<u64>) -> TopicFacts {
    TopicFacts {
        name: "clicks".into(),
        partitions: 4,
        replicas: 12,
        config: Some(TopicConfig { deletes: true, retention, retention_bytes, ..TopicConfig::default() }),
        size_bytes: Some(1 << 30),
        records_per_second: retention.map(|_| 5000.0),
        ..TopicFacts::default()
    }
}

#[test]
fn the_saving_is_rate_times_size_times_retention_times_replicas_less_the_same_when_compressed() {
    let assessment = assessed(&sample(50, 1), &topic(Some(7 * DAY), None)).unwrap();
    let disk = assessment.disk.unwrap();
    assert_eq!(disk.bytes, 5000 * 600 * 7 * 86_400 * 3);
    assert_eq!(disk.arithmetic, "5k/s × 600 B a record × 7 d × 3 replicas = 5 TiB");
    for trial in assessment.trials {
        let expected = disk.bytes as f64 * (1.0 - trial.bytes as f64 / 120_000.0);
        assert!((trial.saved_bytes.unwrap() as f64 - expected).abs() < 2.0, "{trial:?}");
    }
}

#[test]
fn a_topic_that_is_held_by_its_size_limit_saves_nothing_until_that_is_lowered() {
    for retention in [None, Some(7 * DAY)] {
        let assessment = assessed(&sample(50, 1), &topic(retention, Some(1 << 30))).unwrap();
        let disk = assessment.disk.unwrap();
        assert_eq!((disk.basis, disk.bytes), (Basis::RetentionBytes, 12 << 30));
        assert_eq!(assessment.recommendation.unwrap().trial.saved_bytes, Some(0));
        let limited = assessment.findings.iter().find(|finding| finding.kind == "size_limited").unwrap();
        assert!(limited.action.contains("Lowering it sooner deletes records"), "{limited:?}");
        let size =
            limited.action.split_once("`plimsoll plan disk --topic clicks --retention-bytes ").unwrap().1;
        assert!(size.split_once("B`").unwrap().0.parse::<u64>().unwrap() < 1 << 30, "{limited:?}");
    }
}

#[test]
fn the_size_limit_holds_a_busy_partition_while_the_quiet_ones_are_far_below_it() {
    let inflows = [4970, 10, 10, 10].map(|rate| Arrivals { records: rate * 86_400, during: DAY });
    let skewed = TopicFacts { inflows: inflows.into(), ..topic(Some(DAY), Some(100 << 30)) };
    let disk = assessed(&sample(50, 1), &skewed).unwrap().disk.unwrap();
    assert_eq!((disk.basis, disk.bytes), (Basis::RetentionBytes, 3 * ((100 << 30) + 30 * 600 * 86_400)));
    let end = "= 724 GiB; retention.bytes holds 1 partition at 100 GiB, so 304 GiB";
    assert!(disk.arithmetic.ends_with(end), "{}", disk.arithmetic);
}

#[test]
fn no_batch_size_is_recommended_that_the_topic_would_refuse() {
    let mut strict = topic(Some(DAY), None);
    strict.config.as_mut().unwrap().max_batch_bytes = Some(10_000);
    let assessment = assessed(&sample(1, 1), &strict).unwrap();
    assert_eq!(assessment.recommendation.unwrap().trial.batch_size_bytes, None);
    assert!(assessment.findings.iter().all(|finding| finding.kind != "small_batches"));
}

#[test]
fn a_broker_that_compresses_is_not_told_to_stop() {
    let mut forced = topic(Some(DAY), None);
    forced.config.as_mut().unwrap().compression = Some(TopicCompression::Forced(Codec::Snappy));
    let findings = assessed(&sample(50, 1), &forced).unwrap().findings;
    assert!(
        findings.iter().any(|finding| finding.action.contains("compression.type to zstd")),
        "{findings:?}"
    );
}

#[test]
fn what_is_unknown_is_not_zero() {
    let assessment = assessed(&sample(50, 1), &TopicFacts::default()).unwrap();
    assert!(assessment.disk.is_none());
    assert!(assessment.trials.iter().all(|trial| trial.saved_bytes.is_none()));
    assert!(assessed(&RecordSample::new([]), &TopicFacts::default()).is_none());
    let burst = Arrivals { records: 1_000_000, during: Duration::from_secs(2) };
    assert_eq!(records_per_second(&[burst, Arrivals { records: 0, during: DAY }]), None);
}

#[test]
fn no_batches_are_promised_that_the_traffic_cannot_fill() {
    let trickle = assessed(&sample(1, 5000), &TopicFacts::default()).unwrap();
    assert_eq!(trickle.recommendation.unwrap().trial.records_per_batch, 1.0);
    let small = trickle.findings.iter().find(|finding| finding.kind == "small_batches").unwrap();
    assert!(small.action.contains("Raise linger.ms past 100"), "{small:?}");

    let brisk = assessed(&sample(1, 11), &TopicFacts::default()).unwrap();
    assert_eq!(brisk.recommendation.unwrap().trial.records_per_batch, 10.0);
}

#[test]
fn cpu_is_the_clocks_time_per_byte() {
    let assessment = assessed(&sample(200, 1), &TopicFacts::default()).unwrap();
    let expected = 0.001 * f64::from(1 << 30) / (assessment.sample.plain_bytes - 61) as f64;
    assert_eq!(assessment.trials[0].cpu_seconds_per_gib, 0.0);
    assert!((assessment.trials[1].cpu_seconds_per_gib / expected - 1.0).abs() < 1e-9);
}

#[test]
fn any_records_stay_within_the_limit_and_are_counted_alike_by_every_sum() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let stored = (0..8).map(|batch| StoredBatch {
            offsets: batch * 5..=batch * 5 + 4,
            bytes: random.u32(61..),
            is_marker: false,
        });
        let mut run = Run::new(Codec::Lz4, stored.collect());
        let limit = random.u64(400..6000);
        for offset in 0..45 {
            let bytes = vec![random.u8(..); random.usize(..90)];
            let mut some = || random.bool().then_some(bytes.as_slice());
            let (body, headers) = ((some(), some()), [("name", some())]);
            run.offer(limit, (offset, random.i64(..) >> random.u32(..64)), body, &headers);
        }
        let assessment = assessed(&RecordSample::new([run]), &topic(Some(Duration::MAX), None)).unwrap();
        assert!(assessment.sample.plain_bytes <= limit, "seed {seed}");
        assert_eq!(assessment.trials[0].bytes, assessment.sample.plain_bytes, "seed {seed}");
        assert!(assessment.trials.iter().all(|trial| trial.ratio.is_normal()), "seed {seed}");
    }
}
