//! Reads the keys and values of committed records. This is only for the offsets topics that `mirrors` names:
//! no other topic's records are ever decoded.

use std::io::BufRead;

use super::header::{CHECKED_FROM, HEADER_BYTES, Header, MAGIC_AT};
use super::records::{skip, varint};
use super::{AbortedTransaction, BatchReader, Transactions, codec, split_batch};

/// A larger record is skipped unread. One of MirrorMaker's takes about a hundred bytes.
const MAX_RECORD_BYTES: usize = 4096;

/// Takes a key, and a value unless the record is a tombstone.
pub type OnRecord<'a> = &'a mut (dyn FnMut(&[u8], Option<&[u8]>) + Send);

impl BatchReader {
    /// Passes on the records at `from` and later, and returns the offset to fetch next. `None` for a damaged batch,
    /// since leaving it out would leave a key with an outdated value.
    pub fn read_keyed(
        &mut self,
        mut bytes: &[u8],
        aborted: Vec<AbortedTransaction>,
        mut from: i64,
        on_record: OnRecord,
    ) -> Option<i64> {
        let mut transactions = Transactions::new(aborted);
        while self.0.reply_allowance > 0
            && let Some(stored) = split_batch(&mut bytes)
        {
            let header = Header::parse(stored).filter(|header| {
                stored[MAGIC_AT] == 2 && crc32c::crc32c(&stored[CHECKED_FROM..]) == header.checksum
            })?;
            if !transactions.hides(&header) && header.count > 0 {
                let (codec, body) = (codec::of(header.attributes)?, &stored[HEADER_BYTES..]);
                self.0.unpack(codec, body, |plain| walk(plain, &header, from, on_record)).0?;
            }
            from = from.max(header.last_offset + 1);
        }
        Some(from)
    }
}

fn walk(plain: &mut dyn BufRead, header: &Header, from: i64, on_record: OnRecord) -> Option<()> {
    let mut buffer = [0; MAX_RECORD_BYTES];
    for _ in 0..header.count {
        let length = usize::try_from(varint(plain, &mut 0)?).ok()?;
        let Some(record) = buffer.get_mut(..length) else {
            skip(plain, length)?;
            continue;
        };
        plain.read_exact(record).ok()?;
        // The attributes come first.
        let mut record = record.get(1..)?;
        let (_time_delta, offset_delta) = (varint(&mut record, &mut 0)?, varint(&mut record, &mut 0)?);
        let (key, value) = (nullable_bytes(&mut record)?, nullable_bytes(&mut record)?);
        if let Some(key) = key.filter(|_| header.base_offset.saturating_add(offset_delta) >= from) {
            on_record(key, value);
        }
    }
    Some(())
}

/// The inner `None` is null, which Kafka writes as a length of -1.
fn nullable_bytes<'a>(record: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match usize::try_from(varint(record, &mut 0)?) {
        Ok(length) => record.split_off(..length).map(Some),
        Err(_) => Some(None),
    }
}
