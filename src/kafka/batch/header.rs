//! The header of a record batch.

use bytes::Buf;

use crate::model::Timestamp;

/// The base offset and the length, which every format starts with.
pub const PREFIX_BYTES: usize = 12;
pub const MAGIC_AT: usize = 16;
pub const CHECKED_FROM: usize = 21;
pub const HEADER_BYTES: usize = 61;

pub const LOG_APPEND_TIME: i16 = 0x08;
pub const TRANSACTIONAL: i16 = 0x10;
pub const CONTROL: i16 = 0x20;

/// Producers write -1 for no timestamp.
pub fn timestamp(millis: i64) -> Option<Timestamp> {
    (millis >= 0).then(|| Timestamp::from_millis(millis))
}

/// The header of a batch in format 2 (KIP-98).
pub struct Header {
    pub base_offset: i64,
    pub last_offset: i64,
    pub checksum: u32,
    pub attributes: i16,
    /// What record timestamps are relative to. After compaction it can be a delete horizon (KIP-534),
    /// so it never stands in for the first record's.
    pub base_timestamp: i64,
    pub max_timestamp: i64,
    pub producer_id: i64,
    pub count: u32,
}

impl Header {
    pub fn parse(stored: &[u8]) -> Option<Self> {
        let mut bytes = stored.get(..HEADER_BYTES)?;
        let base_offset = bytes.get_i64();
        bytes.advance(9); // length, leader epoch, magic
        let (checksum, attributes, last_delta) = (bytes.get_u32(), bytes.get_i16(), bytes.get_i32());
        let (base_timestamp, max_timestamp, producer_id) =
            (bytes.get_i64(), bytes.get_i64(), bytes.get_i64());
        bytes.advance(6); // producer epoch, base sequence
        let last_offset = base_offset.checked_add(last_delta.into())?;
        (0 <= base_offset && base_offset <= last_offset && last_offset < i64::MAX).then(|| Self {
            base_offset,
            last_offset,
            checksum,
            attributes,
            base_timestamp,
            max_timestamp,
            producer_id,
            count: bytes.get_u32(),
        })
    }

    pub fn has(&self, attribute: i16) -> bool {
        self.attributes & attribute != 0
    }
}
