//! Batches are written by the `kafka-protocol` crate, which shares no code with the reader.

use std::io::Write;

use bytes::{BufMut, Bytes, BytesMut};
use fastrand::Rng;
use kafka_protocol::records::{self as oracle, Compression, RecordBatchEncoder, RecordEncodeOptions};

use super::header::LOG_APPEND_TIME;
use super::*;
use crate::model::{Codec, Record, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Packing {
    Plain,
    Gzip,
    RawSnappy,
    XerialSnappy,
    Lz4,
    Zstd,
}

impl Packing {
    const ALL: [Self; 6] =
        [Self::Plain, Self::Gzip, Self::RawSnappy, Self::XerialSnappy, Self::Lz4, Self::Zstd];

    fn codec(self) -> (Codec, u8) {
        match self {
            Self::Plain => (Codec::None, 0),
            Self::Gzip => (Codec::Gzip, 1),
            Self::RawSnappy | Self::XerialSnappy => (Codec::Snappy, 2),
            Self::Lz4 => (Codec::Lz4, 3),
            Self::Zstd => (Codec::Zstd, 4),
        }
    }

    fn pack(self, plain: &[u8]) -> Vec<u8> {
        let snappy = |plain| snap::raw::Encoder::new().compress_vec(plain).unwrap();
        match self {
            Self::Plain => plain.to_vec(),
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(plain).unwrap();
                encoder.finish().unwrap()
            }
            Self::RawSnappy => snappy(plain),
            Self::XerialSnappy => {
                let mut packed = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01".to_vec();
                for block in plain.chunks(97).map(snappy) {
                    packed.put_u32(block.len() as u32);
                    packed.extend(block);
                }
                packed
            }
            Self::Lz4 => {
                let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
                encoder.write_all(plain).unwrap();
                encoder.finish().unwrap()
            }
            Self::Zstd => zstd::encode_all(plain, 1).unwrap(),
        }
    }
}

/// A batch of format 2, to be altered as brokers and cleaners do.
struct Draft(Vec<u8>);

impl Draft {
    /// From each record's offset, timestamp and value size.
    fn new(records: &[(i64, i64, usize)]) -> Self {
        let records: Vec<_> = (records.iter())
            .map(|&(offset, timestamp, size)| oracle::Record {
                transactional: false,
                control: false,
                delete_horizon: false,
                partition_leader_epoch: 0,
                producer_id: -1,
                producer_epoch: -1,
                timestamp_type: oracle::TimestampType::Creation,
                offset,
                sequence: (offset - records[0].0) as i32,
                timestamp,
                key: (size % 2 == 1).then(|| Bytes::from_static(b"key")),
                value: Some(vec![b'v'; size].into()),
                headers: Default::default(),
            })
            .collect();
        let mut bytes = BytesMut::new();
        let options = RecordEncodeOptions { version: 2, compression: Compression::None };
        RecordBatchEncoder::encode(&mut bytes, &records, &options).unwrap();
        Self(bytes.to_vec())
    }

    fn set(mut self, at: usize, bytes: &[u8]) -> Self {
        self.0[at..at + bytes.len()].copy_from_slice(bytes);
        self
    }

    fn flag(mut self, attribute: i16) -> Self {
        self.0[22] |= attribute as u8;
        self
    }

    fn by_producer(self, id: i64) -> Self {
        self.set(43, &id.to_be_bytes()).flag(TRANSACTIONAL)
    }

    fn packed(mut self, packing: Packing) -> Self {
        let body = packing.pack(&self.0.split_off(HEADER_BYTES));
        self.0.extend(body);
        self.flag(packing.codec().1.into())
    }

    fn seal(self) -> Vec<u8> {
        let (length, checksum) = (self.0.len() as u32 - 12, crc32c::crc32c(&self.0[21..]));
        self.set(8, &length.to_be_bytes()).set(17, &checksum.to_be_bytes()).0
    }
}

/// A message of format 0, or of format 1 if it has a timestamp.
fn legacy_message(offset: i64, millis: Option<i64>, attributes: u8, value: &[u8]) -> Vec<u8> {
    let mut body = vec![millis.is_some().into(), attributes];
    body.extend(millis.iter().flat_map(|millis| millis.to_be_bytes()));
    body.put_i32(-1);
    body.put_u32(value.len() as u32);
    body.extend(value);
    let mut checksum = flate2::Crc::new();
    checksum.update(&body);
    [&offset.to_be_bytes()[..], &(body.len() as u32 + 4).to_be_bytes(), &checksum.sum().to_be_bytes(), &body]
        .concat()
}

fn legacy_run(packing: Packing, attributes: u8) -> Vec<u8> {
    let inner =
        [(0, 100), (1, 300), (3, 200)].map(|(offset, millis)| legacy_message(offset, Some(millis), 0, b"v"));
    legacy_message(53, Some(900), packing.codec().1 | attributes, &packing.pack(&inner.concat()))
}

fn read(bytes: &[u8], wanted: &[i64]) -> Vec<Batch> {
    BatchReader::default().read(bytes, Vec::new(), wanted)
}

/// Each record as its offset and timestamp, with -1 for none.
fn found(batch: &Batch) -> Vec<(i64, i64)> {
    let BatchContent::Records { records, .. } = &batch.content else { panic!("no records in {batch:?}") };
    records
        .iter()
        .map(|Record { offset, timestamp }| (*offset, timestamp.map_or(-1, Timestamp::as_millis)))
        .collect()
}

fn shape(batch: &Batch) -> Option<BatchShape> {
    if let BatchContent::Records { shape, .. } = batch.content { shape } else { None }
}

/// Gaps as compaction leaves them, and timestamps that also go backwards.
fn random_records(random: &mut Rng, next_offset: &mut i64) -> Vec<(i64, i64, usize)> {
    let count = random.usize(1..18);
    let record = |_| {
        *next_offset += random.i64(1..4);
        (*next_offset, 1_700_000_000_000 + random.i64(-1_000_000..1_000_000), random.usize(..300))
    };
    (0..count).map(record).collect()
}

#[test]
fn every_wanted_offset_is_answered_by_the_next_record_in_any_codec_and_wherever_the_reply_is_cut() {
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let first = random.i64(0..1 << 40);
        let (mut next_offset, mut bytes, mut written) = (first, Vec::new(), Vec::new());
        for _ in 0..random.usize(1..5) {
            let records = random_records(&mut random, &mut next_offset);
            let (draft, packing) = (Draft::new(&records), random.choice(Packing::ALL).unwrap());
            let plain_bytes = draft.0.len() as u64;
            bytes.extend(draft.packed(packing).seal());
            written.push((records, packing, plain_bytes, bytes.len()));
        }
        let wanted: Vec<_> = (first..next_offset + 3).filter(|_| random.u8(..5) == 0).collect();
        let cut = if random.bool() { bytes.len() } else { random.usize(..bytes.len()) };
        written.retain(|(.., end)| *end <= cut);

        let batches = read(&bytes[..cut], &wanted);
        assert_eq!(batches.len(), written.len(), "seed {seed}");
        for (batch, (records, ..)) in batches.iter().zip(&written) {
            let answers = wanted.iter().filter_map(|at| records.iter().find(|record| record.0 >= *at));
            let mut expected: Vec<_> =
                records[..1].iter().chain(answers).map(|record| (record.0, record.1)).collect();
            expected.dedup();
            assert_eq!(found(batch), expected, "seed {seed}");
            assert_eq!(
                batch.max_timestamp,
                records.iter().map(|record| Timestamp::from_millis(record.1)).max()
            );
        }
        if let Some((records, packing, plain_bytes, stored)) = written.first() {
            let shape = shape(&batches[0]).expect("the first batch is measured");
            assert_eq!((shape.codec, shape.records as usize), (packing.codec().0, records.len()));
            assert_eq!((shape.plain_bytes, batches[0].stored_bytes as usize), (*plain_bytes, *stored));
        }
    }
}

#[test]
fn damage_gives_no_panic_and_nothing_out_of_order() {
    let mut random = Rng::with_seed(7);
    let records = random_records(&mut random, &mut 50);
    let mut samples = Packing::ALL.map(|packing| Draft::new(&records).packed(packing).seal()).to_vec();
    samples.extend(Packing::ALL[1..].iter().map(|packing| legacy_run(*packing, 0)));
    for round in 0..20_000 {
        let mut bytes = random.choice(&samples).unwrap().clone();
        let is_legacy = bytes[MAGIC_AT] < 2;
        for _ in 0..random.usize(1..4) {
            let at =
                if random.bool() { random.usize(..bytes.len()) } else { random.usize(..bytes.len().min(70)) };
            let noise = random.u8(..);
            let (value, run) = random.choice([(noise, 1), (0xff, 8), (0x7f, 1), (0x80, 10), (0, 4)]).unwrap();
            bytes[at..].iter_mut().take(run).for_each(|byte| *byte = value);
        }
        // A broker checks the checksum, so hostile bytes come with a right one.
        if is_legacy {
            let mut checksum = flate2::Crc::new();
            checksum.update(&bytes[MAGIC_AT..]);
            bytes[12..16].copy_from_slice(&checksum.sum().to_be_bytes());
        } else if round % 8 != 0 {
            bytes = Draft(bytes).seal();
        }
        for batch in read(&bytes, &[0, 55, 60, i64::MAX]) {
            assert!(0 <= batch.base_offset && batch.base_offset <= batch.last_offset, "round {round}");
            if let BatchContent::Records { records, .. } = &batch.content {
                assert!(
                    !records.is_empty() && records.is_sorted_by(|a, b| a.offset < b.offset),
                    "round {round}"
                );
                let ends = batch.base_offset..=batch.last_offset;
                assert!(records.iter().all(|record| ends.contains(&record.offset)), "round {round}");
            }
        }
    }
}

#[test]
fn a_wrong_checksum_or_an_unknown_codec_or_format_costs_only_its_batch() {
    let mut flipped = Draft::new(&[(0, 10, 5)]).seal();
    flipped[30] ^= 1;
    let unknown_codec = Draft::new(&[(1, 20, 5)]).flag(5).seal();
    let unknown_format = Draft::new(&[(2, 30, 5)]).set(MAGIC_AT, &[3]).seal();
    let batches =
        read(&[flipped, unknown_codec, unknown_format, Draft::new(&[(3, 40, 5)]).seal()].concat(), &[]);
    assert!(
        batches[..3]
            .iter()
            .all(|batch| batch.content == BatchContent::Unreadable && batch.max_timestamp.is_none())
    );
    assert_eq!(found(&batches[3]), [(3, 40)]);
}

#[test]
fn the_record_that_is_furthest_out_of_order_is_named() {
    let out_of_order = |stamps: &[i64]| {
        let records: Vec<_> = (0..).zip(stamps).map(|(offset, stamp)| (offset, *stamp, 5)).collect();
        let furthest = shape(&read(&Draft::new(&records).seal(), &[])[0]).unwrap().out_of_order;
        furthest.map(|furthest| (furthest.record.offset, furthest.by.as_millis()))
    };
    assert_eq!(out_of_order(&[10, 10, 900]), None);
    assert_eq!(out_of_order(&[10, 900, 800, 100, 950, 940]), Some((3, 800)));
}

#[test]
fn the_brokers_time_replaces_the_producers() {
    let draft = Draft::new(&[(0, 10, 5), (1, 20, 5)]).flag(LOG_APPEND_TIME).set(35, &5000i64.to_be_bytes());
    assert_eq!(found(&read(&draft.seal(), &[1])[0]), [(0, 5000), (1, 5000)]);
}

#[test]
fn a_record_without_a_timestamp_has_none() {
    let batch = read(&Draft::new(&[(0, -1, 5)]).seal(), &[0]).remove(0);
    assert_eq!((found(&batch), batch.max_timestamp), (vec![(0, -1)], None));
}

#[test]
fn a_compacted_batch_starts_at_its_first_survivor_and_never_at_its_delete_horizon() {
    // Offsets 10 to 19 with one left: offset delta 4, and a time 60 ms before the horizon.
    let mut draft = Draft::new(&[(10, 9000, 0)]).flag(0x40).set(23, &9i32.to_be_bytes());
    draft.0.truncate(HEADER_BYTES);
    draft.0.extend([12, 0, 119, 8, 1, 1, 0]);
    let batch = read(&draft.seal(), &[10, 17]).remove(0);
    assert_eq!((batch.base_offset, batch.last_offset, found(&batch)), (10, 19, vec![(14, 8940)]));
}

#[test]
fn a_batch_that_compaction_emptied_delivers_nothing() {
    let mut draft = Draft::new(&[(10, 9000, 0)]).set(57, &[0; 4]);
    draft.0.truncate(HEADER_BYTES);
    assert_eq!(read(&draft.seal(), &[10])[0].content, BatchContent::NothingToDeliver);
}

#[test]
fn markers_and_aborted_records_deliver_nothing_while_their_neighbours_do() {
    let data = |offset, producer| Draft::new(&[(offset, 1, 5)]).by_producer(producer).seal();
    let marker = |offset, producer| Draft::new(&[(offset, 1, 6)]).by_producer(producer).flag(CONTROL).seal();
    let log =
        [data(0, 7), marker(1, 7), data(2, 7), data(3, 8), data(4, 7), marker(5, 7), data(6, 7), data(7, 9)];
    let aborted =
        [(7, 9), (2, 7)].map(|(first_offset, producer_id)| AbortedTransaction { first_offset, producer_id });
    let delivered = |from: usize| -> Vec<i64> {
        let batches = BatchReader::default().read(&log[from..].concat(), aborted.to_vec(), &[]);
        batches
            .iter()
            .filter(|batch| batch.content != BatchContent::NothingToDeliver)
            .map(|batch| batch.base_offset)
            .collect()
    };
    assert_eq!(delivered(0), [0, 3, 6]);
    assert_eq!(delivered(4), [6], "a fetch can start inside the aborted transaction");
}

#[test]
fn a_batch_past_the_limit_gives_only_what_lies_before_it() {
    let limited = || BatchReader(Decompressor { batch_limit: 10_000, reply_allowance: u64::MAX });
    for packing in &Packing::ALL[1..] {
        let bomb = Draft::new(&[(0, 10, 5), (1, 20, 50_000), (2, 30, 5)]).packed(*packing).seal();
        assert_eq!(
            limited().read(&bomb, Vec::new(), &[2])[0].content,
            BatchContent::Unreadable,
            "{packing:?}"
        );
        if *packing != Packing::RawSnappy {
            let batch = limited().read(&bomb, Vec::new(), &[1]).remove(0);
            assert_eq!((found(&batch), shape(&batch)), (vec![(0, 10), (1, 20)], None), "{packing:?}");
        }
    }
}

#[test]
fn a_reply_ends_where_its_allowance_does() {
    let bomb = |offset| Draft::new(&[(offset, 10, 50_000), (offset + 1, 20, 5)]).packed(Packing::Zstd).seal();
    let mut reader = BatchReader(Decompressor { batch_limit: u64::MAX, reply_allowance: 70_000 });
    assert_eq!(reader.read(&[0, 2, 4].map(bomb).concat(), Vec::new(), &[1, 3, 5]).len(), 2);
    assert_eq!(reader.read(&bomb(0), Vec::new(), &[1]), []);
}

#[test]
fn a_few_large_records_do_not_set_the_95th_percentile() {
    let records: Vec<_> =
        (0..100).map(|offset| (offset, 0, if offset % 25 == 0 { 5000 } else { 100 })).collect();
    let p95 = shape(&read(&Draft::new(&records).seal(), &[])[0]).unwrap().p95_record_bytes;
    assert!((100..=112).contains(&p95), "{p95}");
}

#[test]
fn the_old_formats_are_read_plain_and_compressed() {
    let plain = read(&[legacy_message(4, None, 0, b"a"), legacy_message(5, Some(70), 0, b"b")].concat(), &[]);
    assert_eq!(plain.iter().flat_map(found).collect::<Vec<_>>(), [(4, -1), (5, 70)]);
    for packing in &Packing::ALL[1..] {
        let batch = read(&legacy_run(*packing, 0), &[52]).remove(0);
        assert_eq!(
            (batch.base_offset, batch.last_offset, found(&batch)),
            (50, 53, vec![(50, 100), (53, 200)])
        );
        assert_eq!(found(&read(&legacy_run(*packing, 0x08), &[51])[0]), [(50, 900), (51, 900)]);
    }
}

#[test]
fn lz4_in_format_0_is_read_despite_its_wrong_header_checksum() {
    let written_by_kafka = include_bytes!("../../../tests/quick/fuzz/samples/batches/v0-lz4");
    let batches = BatchReader::default().read(written_by_kafka, Vec::new(), &[]);
    let [Batch { base_offset: 100, last_offset: 105, content: BatchContent::Records { .. }, .. }] =
        batches[..]
    else {
        panic!("{batches:?}");
    };
}
