//! Message formats 0 and 1, which logs written before Kafka 0.11, or pinned to its predecessors, still hold.
//! A compressed message wraps a run of others and carries the offset of the last.

use std::io::BufRead;

use bytes::Buf;

use super::codec::{self, Decompressor};
use super::header::{LOG_APPEND_TIME, MAGIC_AT, PREFIX_BYTES, timestamp};
use super::records::{Selection, percentile_95, skip};
use crate::model::{Batch, BatchContent, BatchShape, Codec, Record};

/// The fields of a message before its key.
struct Message {
    record: Record,
    checksum: u32,
    magic: u8,
    attributes: i16,
    bytes: u32,
    /// The size of the key and the value.
    rest: usize,
}

pub(super) fn read(stored: &[u8], mut selection: Selection, reader: &mut Decompressor) -> Option<Batch> {
    let mut body = stored;
    let outer = Message::parse(&mut body).filter(|outer| (0..i64::MAX).contains(&outer.record.offset))?;
    let mut batch = Batch {
        base_offset: outer.record.offset,
        last_offset: outer.record.offset,
        max_timestamp: None,
        transactional: false,
        stored_bytes: outer.bytes,
        content: BatchContent::Unreadable,
    };
    let mut checksum = flate2::Crc::new();
    checksum.update(&stored[MAGIC_AT..]);
    if checksum.sum() == outer.checksum
        && let Some((records, shape)) = unwrap(&outer, body, reader)
    {
        batch.base_offset = records.first()?.offset;
        batch.max_timestamp = records.iter().filter_map(|record| record.timestamp).max();
        records.into_iter().for_each(|record| selection.offer(record));
        let shape = BatchShape { out_of_order: selection.out_of_order, ..shape };
        batch.content = BatchContent::Records { records: selection.into_records(), shape: Some(shape) };
    }
    Some(batch)
}

fn unwrap(outer: &Message, mut body: &[u8], reader: &mut Decompressor) -> Option<(Vec<Record>, BatchShape)> {
    let codec = codec::of(outer.attributes)?;
    if codec == Codec::None {
        let shape = BatchShape {
            codec,
            records: 1,
            plain_bytes: outer.bytes.into(),
            p95_record_bytes: outer.bytes,
            out_of_order: None,
        };
        return Some((vec![outer.record], shape));
    }

    let key_bytes = usize::try_from(body.try_get_i32().ok()?).unwrap_or(0);
    let value = body.get(key_bytes + 4..)?;
    let (inner, plain_bytes) = reader.unpack(codec, value, |plain| {
        let (mut records, mut sizes) = (Vec::new(), Vec::new());
        while !plain.fill_buf().ok()?.is_empty() {
            let message = Message::parse(plain)?;
            skip(plain, message.rest)?;
            records.push(message.record);
            sizes.push(message.bytes);
        }
        Some((records, percentile_95(&mut sizes)?))
    });
    // Offsets are counted back from the last inner message. If the limit cut the messages short, they would be wrong.
    let (mut records, p95_record_bytes) = inner.filter(|_| plain_bytes < reader.batch_limit)?;

    // Inner offsets are relative from format 1 (KIP-31); in format 0 this shifts by nothing.
    let shift = outer.record.offset.checked_sub(records.last()?.offset)?;
    for record in &mut records {
        record.offset = record.offset.checked_add(shift).filter(|offset| *offset >= 0)?;
        if outer.magic == 1 && outer.attributes & LOG_APPEND_TIME != 0 {
            record.timestamp = outer.record.timestamp;
        }
    }
    let shape = BatchShape {
        codec,
        records: records.len().try_into().ok()?,
        plain_bytes,
        p95_record_bytes,
        out_of_order: None,
    };
    records.is_sorted_by(|a, b| a.offset < b.offset).then_some((records, shape))
}

impl Message {
    fn parse(plain: &mut dyn BufRead) -> Option<Self> {
        let mut fixed = [0; MAGIC_AT + 2];
        plain.read_exact(&mut fixed).ok()?;
        let mut fields = &fixed[..];
        let (offset, length, checksum) = (fields.get_i64(), fields.get_u32(), fields.get_u32());
        let (magic, attributes) = (fields.get_u8(), fields.get_u8().into());

        let bytes = length.checked_add(PREFIX_BYTES as u32)?;
        let mut rest = (bytes as usize).checked_sub(fixed.len())?;
        let mut millis = (-1i64).to_be_bytes();
        if magic == 1 {
            plain.read_exact(&mut millis).ok()?;
            rest = rest.checked_sub(millis.len())?;
        }
        let record = Record { offset, timestamp: timestamp(i64::from_be_bytes(millis)) };
        Some(Self { record, checksum, magic, attributes, bytes, rest })
    }
}
