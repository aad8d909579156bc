//! Streams the plain bytes of a batch, within the limits on decompression.

use std::io::{self, BufRead, BufReader, Read};

use bytes::Buf;

use crate::model::Codec;

/// The most that one batch may decompress to. Brokers accept 1 MiB of compressed bytes by default.
pub(super) const MAX_BATCH_BYTES: u64 = 32 << 20;
/// The most that is decompressed of one reply, which bounds the time that it can take.
const MAX_REPLY_BYTES: u64 = 256 << 20;

/// Opens the block format of the snappy-java library; two version numbers follow.
const XERIAL_MAGIC: &[u8] = b"\x82SNAPPY\0";
const XERIAL_HEADER_BYTES: usize = 16;

/// In message format 0, clients compute the last byte of an LZ4 header, its checksum, wrongly (KIP-57).
const FORMAT_0_LZ4_HEADER: &[u8] = b"\x04\x22\x4d\x18\x60\x40\x1a";
const LZ4_HEADER: &[u8] = b"\x04\x22\x4d\x18\x60\x40\x82";

/// A decoder works ahead of its reader. So a batch counts as at least this much of the reply's allowance, even if
/// reading it stops early.
const READ_AHEAD_BYTES: u64 = 64 << 10;
/// A compressed byte is charged at most this many bytes of read-ahead, so that small batches stay cheap.
const READ_AHEAD_RATIO: u64 = 16;

pub(super) fn of(attributes: i16) -> Option<Codec> {
    [Codec::None, Codec::Gzip, Codec::Snappy, Codec::Lz4, Codec::Zstd]
        .get((attributes & 0x07) as usize)
        .copied()
}

/// Decompresses the batches of one Fetch reply.
pub(super) struct Decompressor {
    pub batch_limit: u64,
    pub reply_allowance: u64,
}

impl Default for Decompressor {
    fn default() -> Self {
        Self { batch_limit: MAX_BATCH_BYTES, reply_allowance: MAX_REPLY_BYTES }
    }
}

impl Decompressor {
    /// Lets `walk` read the plain bytes of `body`, and tells how many it took.
    pub(super) fn unpack<T>(
        &mut self,
        codec: Codec,
        body: &[u8],
        walk: impl FnOnce(&mut dyn BufRead) -> Option<T>,
    ) -> (Option<T>, u64) {
        let limit = if codec == Codec::None { u64::MAX } else { self.batch_limit };
        let Ok(plain) = decoder(codec, body, limit) else { return (None, 0) };
        let mut plain = plain.take(limit);
        let walked = walk(&mut plain);
        let taken = limit - plain.limit();
        if codec != Codec::None {
            let read_ahead = READ_AHEAD_BYTES.min(body.len() as u64 * READ_AHEAD_RATIO);
            self.reply_allowance = self.reply_allowance.saturating_sub(taken.max(read_ahead));
        }
        (walked, taken)
    }
}

fn decoder<'a>(codec: Codec, body: &'a [u8], limit: u64) -> io::Result<Box<dyn BufRead + 'a>> {
    Ok(match codec {
        Codec::None => Box::new(body),
        Codec::Gzip => Box::new(BufReader::new(flate2::bufread::MultiGzDecoder::new(body))),
        Codec::Snappy => Box::new(Snappy::new(body, limit)),
        Codec::Lz4 => {
            let (header, rest) = match body.strip_prefix(FORMAT_0_LZ4_HEADER) {
                Some(rest) => (LZ4_HEADER, rest),
                None => (&[][..], body),
            };
            Box::new(BufReader::new(lz4_flex::frame::FrameDecoder::new(Read::chain(header, rest))))
        }
        Codec::Zstd => Box::new(BufReader::new(zstd::Decoder::with_buffer(body)?)),
    })
}

/// Snappy as Java clients write it, in blocks, or as librdkafka does, in one piece.
struct Snappy<'a> {
    rest: &'a [u8],
    in_blocks: bool,
    limit: u64,
    block: io::Cursor<Vec<u8>>,
}

impl<'a> Snappy<'a> {
    fn new(body: &'a [u8], limit: u64) -> Self {
        let blocks = body.get(XERIAL_HEADER_BYTES..).filter(|_| body.starts_with(XERIAL_MAGIC));
        Self {
            rest: blocks.unwrap_or(body),
            in_blocks: blocks.is_some(),
            limit,
            block: io::Cursor::default(),
        }
    }

    fn next_block(&mut self) -> Option<Vec<u8>> {
        let length = if self.in_blocks { self.rest.try_get_u32().ok()? as usize } else { self.rest.len() };
        let packed = self.rest.split_off(..length)?;
        // The size is the sender's claim. No element of the format gives more than 64 bytes for 3.
        let claimed = snap::raw::decompress_len(packed).ok()?;
        if claimed as u64 > self.limit || claimed / 22 > packed.len() {
            return None;
        }
        snap::raw::Decoder::new().decompress_vec(packed).ok()
    }
}

impl BufRead for Snappy<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while !self.block.has_remaining() && !self.rest.is_empty() {
            self.block = io::Cursor::new(self.next_block().ok_or(io::ErrorKind::InvalidData)?);
        }
        self.block.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.block.consume(amount);
    }
}

impl Read for Snappy<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.block.read(buffer)
    }
}
