//! Walks the records inside a batch, and picks the first at or after each wanted offset.

use std::io::BufRead;

use super::header::{Header, LOG_APPEND_TIME, timestamp};
use crate::model::{OutOfOrder, Record, Timestamp};

/// Enough record sizes for a 95th percentile, however many records a batch claims.
const SIZE_SAMPLES: u32 = 2048;

/// A batch's first record, and the first at or after each wanted offset.
pub(super) struct Selection<'a> {
    wanted: &'a [i64],
    /// Whether to go on to the end of the batch, for its shape.
    measure: bool,
    records: Vec<Record>,
    newest: Option<Timestamp>,
    pub(super) out_of_order: Option<OutOfOrder>,
}

impl<'a> Selection<'a> {
    pub(super) fn new(wanted: &'a [i64], measure: bool) -> Self {
        Self { wanted, measure, records: Vec::new(), newest: None, out_of_order: None }
    }

    pub(super) fn offer(&mut self, record: Record) {
        let answers = self.wanted.first().is_some_and(|next| *next <= record.offset);
        if answers {
            self.wanted = &self.wanted[self.wanted.partition_point(|offset| *offset <= record.offset)..];
        }
        if answers || self.records.is_empty() {
            self.records.push(record);
        }
        self.newest = self.newest.max(record.timestamp);
        let by =
            self.newest.zip(record.timestamp).map(|(newest, stamp)| newest.since(stamp)).unwrap_or_default();
        if !by.is_zero() && self.out_of_order.is_none_or(|furthest| by >= furthest.by) {
            self.out_of_order = Some(OutOfOrder { record, by });
        }
    }

    pub(super) fn is_complete(&self) -> bool {
        self.wanted.is_empty() && !self.records.is_empty()
    }

    pub(super) fn into_records(self) -> Vec<Record> {
        self.records
    }
}

/// Offers the records to `selection`. Gives `None` for damage, and the 95th percentile of the records'
/// sizes if it went to the end.
pub(super) fn walk(
    plain: &mut dyn BufRead,
    header: &Header,
    selection: &mut Selection,
) -> Option<Option<u32>> {
    let stride = header.count.div_ceil(SIZE_SAMPLES);
    let mut sizes = Vec::new();
    let mut previous = header.base_offset - 1;
    for index in 0..header.count {
        let mut prefix = 0;
        let length = u32::try_from(varint(plain, &mut prefix)?).ok()?;
        skip(plain, 1)?; // attributes
        let mut read = 1;
        let (time_delta, offset_delta) = (varint(plain, &mut read)?, varint(plain, &mut read)?);
        let rest = length.checked_sub(read)?;

        let offset = header.base_offset.checked_add(offset_delta)?;
        if offset <= previous || offset > header.last_offset {
            return None;
        }
        previous = offset;
        let millis = if header.has(LOG_APPEND_TIME) {
            header.max_timestamp
        } else {
            // Java computed the delta with wrapping arithmetic too.
            header.base_timestamp.wrapping_add(time_delta)
        };
        selection.offer(Record { offset, timestamp: timestamp(millis) });
        if !selection.measure && selection.is_complete() {
            return Some(None);
        }

        skip(plain, rest as usize)?;
        if index % stride == 0 {
            sizes.push(length.saturating_add(prefix));
        }
    }
    Some(percentile_95(&mut sizes))
}

pub(super) fn percentile_95(sizes: &mut [u32]) -> Option<u32> {
    let rank = (sizes.len() * 95).div_ceil(100).checked_sub(1)?;
    Some(*sizes.select_nth_unstable(rank).1)
}

/// A zigzag number of up to ten bytes, which are added to `read`.
pub(super) fn varint(plain: &mut dyn BufRead, read: &mut u32) -> Option<i64> {
    let mut value = 0u64;
    for shift in (0..64).step_by(7) {
        let byte = *plain.fill_buf().ok()?.first()?;
        plain.consume(1);
        *read += 1;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some((value >> 1).cast_signed() ^ -(value & 1).cast_signed());
        }
    }
    None
}

pub(super) fn skip(plain: &mut dyn BufRead, mut bytes: usize) -> Option<()> {
    while bytes > 0 {
        let available = plain.fill_buf().ok().filter(|buffer| !buffer.is_empty())?.len().min(bytes);
        plain.consume(available);
        bytes -= available;
    }
    Some(())
}
