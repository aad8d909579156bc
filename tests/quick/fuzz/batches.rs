//! Record batches of every format and codec. Lengths and checksums are mostly put right after a change, so that
//! the damage reaches the codecs and the records behind them.

use std::io::Write;

use fastrand::Rng;
use plimsoll::kafka::{AbortedTransaction, BatchReader};
use plimsoll::model::BatchContent;

use crate::mutate::{extreme, mutate, overwrite};
use crate::runner::{Target, pick, samples};

const MAGIC_AT: usize = 16;
const HEADER_BYTES: usize = 61;
/// Where each number in the header of format 2 starts, and its width.
const HEADER_FIELDS: [(usize, usize); 7] = [(0, 8), (21, 2), (23, 4), (27, 8), (35, 8), (43, 8), (57, 4)];
const WANTED: [i64; 5] = [0, 102, 105, 203, i64::MAX];

#[test]
fn no_batch_causes_a_panic_or_gives_offsets_out_of_order() {
    let samples = samples("batches");
    for (name, sample) in &samples {
        assert!(read(sample) || name == "v2-marker", "{name} cannot be read");
    }
    let generate = |random: &mut Rng| {
        let mut reply = Vec::new();
        for position in 0..random.i64(1..=3) {
            let (name, sample) = pick(random, &samples);
            let mut batch = damage(random, name, sample);
            if position > 0 && random.u8(..4) > 0 {
                overwrite(&mut batch, 0, &(200 * position).to_be_bytes());
            }
            reply.extend(batch);
        }
        reply
    };
    // An LZ4 frame may ask for blocks of 8 MiB, of which the decoder holds up to three.
    Target { name: "batches", inputs: 20_000, memory_limit: 32 << 20 }.run(generate, read);
}

/// Whether any record was found.
fn read(reply: &[u8]) -> bool {
    // The samples' one transaction counts as aborted when it comes third in a reply, at offset 400.
    let aborted = vec![AbortedTransaction { first_offset: 400, producer_id: 7 }];
    let next = BatchReader::default().read_keyed(reply, aborted.clone(), 102, &mut |_, _| {});
    assert!(next.is_none_or(|next| next >= 102));
    let batches = BatchReader::default().read(reply, aborted, &WANTED);
    assert!(batches.is_sorted_by(|earlier, later| earlier.last_offset < later.base_offset));
    assert!(batches.iter().map(|batch| batch.stored_bytes as usize).sum::<usize>() <= reply.len());
    for batch in &batches {
        assert!(
            0 <= batch.base_offset && batch.base_offset <= batch.last_offset && batch.last_offset < i64::MAX
        );
        if let BatchContent::Records { records, shape } = &batch.content {
            assert!((1..=WANTED.len() + 1).contains(&records.len()));
            assert!(records.is_sorted_by(|earlier, later| earlier.offset < later.offset));
            assert!(
                records.iter().all(|record| (batch.base_offset..=batch.last_offset).contains(&record.offset))
            );
            assert!(shape.as_ref().is_none_or(|shape| shape.records > 0 && shape.plain_bytes > 0));
        }
    }
    batches.iter().any(|batch| matches!(batch.content, BatchContent::Records { .. }))
}

fn damage(random: &mut Rng, name: &str, sample: &[u8]) -> Vec<u8> {
    let is_format_2 = sample[MAGIC_AT] == 2;
    let mut batch = match random.u8(..4) {
        0 if is_format_2 => {
            let (mut batch, &(at, width)) = (sample.to_vec(), pick(random, &HEADER_FIELDS));
            overwrite(&mut batch, at, &extreme(random, width).to_be_bytes()[8 - width..]);
            batch
        }
        1 | 2 if name == "v2-none" => {
            let records = mutate(random, &sample[HEADER_BYTES..], &[]);
            let (codec, packed) = compress(random, &records);
            let mut batch = [&sample[..HEADER_BYTES], &packed].concat();
            batch[22] |= codec;
            batch
        }
        // The samples without a codec are runs of messages, which is what a compressed message holds.
        1 | 2 if name.ends_with("none") => {
            let messages = mutate(random, sample, &[]);
            let (codec, packed) = compress(random, &messages);
            let (magic, offset) = (sample[MAGIC_AT], if random.bool() { 105 } else { extreme(random, 8) });
            let timestamp = &[0; 8][..8 * usize::from(magic)];
            let (no_key, length) = ((-1i32).to_be_bytes(), (packed.len() as u32).to_be_bytes());
            [&offset.to_be_bytes()[..], &[0; 8], &[magic, codec], timestamp, &no_key, &length, &packed]
                .concat()
        }
        _ => mutate(random, sample, &[]),
    };
    if random.u8(..10) > 0 {
        seal(&mut batch);
    }
    batch
}

/// The codec's number, and the compressed bytes.
fn compress(random: &mut Rng, plain: &[u8]) -> (u8, Vec<u8>) {
    let codec = random.u8(1..=4);
    let packed = match codec {
        1 => {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(plain).unwrap();
            encoder.finish().unwrap()
        }
        // In one piece, as librdkafka writes it. The samples have Java's blocks.
        2 => snap::raw::Encoder::new().compress_vec(plain).unwrap(),
        3 => {
            let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
            encoder.write_all(plain).unwrap();
            encoder.finish().unwrap()
        }
        _ => zstd::bulk::compress(plain, 1).unwrap(),
    };
    (codec, if random.u8(..4) == 0 { mutate(random, &packed, &[]) } else { packed })
}

/// Makes the length and the checksum fit the rest.
fn seal(batch: &mut [u8]) {
    if batch.len() < 21 {
        return;
    }
    overwrite(batch, 8, &(batch.len() as u32 - 12).to_be_bytes());
    if batch[MAGIC_AT] < 2 {
        let mut checksum = flate2::Crc::new();
        checksum.update(&batch[MAGIC_AT..]);
        overwrite(batch, 12, &checksum.sum().to_be_bytes());
    } else {
        overwrite(batch, 17, &crc32c::crc32c(&batch[21..]).to_be_bytes());
    }
}
