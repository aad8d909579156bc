//! The size of a batch's records under each codec, framed as Kafka's Java client frames them, at the
//! default levels.

use std::io::{self, Write};

use flate2::write::GzEncoder;
use zstd::zstd_safe::CCtx;

use crate::model::Codec;

pub(super) const CODECS: [Codec; 5] = [Codec::None, Codec::Gzip, Codec::Snappy, Codec::Lz4, Codec::Zstd];

/// The stream format of snappy-java: a header, then blocks that each start with their length.
const XERIAL_HEADER_BYTES: usize = 16;
const XERIAL_BLOCK_BYTES: usize = 32 << 10;
/// An LZ4 frame of independent blocks without checksums: a descriptor and an end mark.
const LZ4_FRAME_BYTES: usize = 7 + 4;
const LZ4_BLOCK_BYTES: usize = 64 << 10;
const BLOCK_LENGTH_BYTES: usize = 4;

/// Keeps its buffers from one batch to the next.
pub(super) struct Compressor {
    codec: Codec,
    packed: Vec<u8>,
    snappy: snap::raw::Encoder,
    /// A new context has level 3, as Kafka's clients do.
    zstd: CCtx<'static>,
}

impl Compressor {
    pub(super) fn new(codec: Codec) -> Self {
        Self { codec, packed: Vec::new(), snappy: snap::raw::Encoder::new(), zstd: CCtx::create() }
    }

    pub(super) fn size_of(&mut self, plain: &[u8]) -> u64 {
        self.pack(plain).expect("compressing into memory that has room cannot fail") as u64
    }

    fn pack(&mut self, plain: &[u8]) -> io::Result<usize> {
        match self.codec {
            Codec::None => Ok(plain.len()),
            Codec::Gzip => {
                self.packed.clear();
                let mut encoder = GzEncoder::new(&mut self.packed, flate2::Compression::default());
                encoder.write_all(plain)?;
                Ok(encoder.finish()?.len())
            }
            Codec::Snappy => {
                self.packed.resize(snap::raw::max_compress_len(XERIAL_BLOCK_BYTES), 0);
                plain.chunks(XERIAL_BLOCK_BYTES).try_fold(XERIAL_HEADER_BYTES, |size, block| {
                    Ok(size + BLOCK_LENGTH_BYTES + self.snappy.compress(block, &mut self.packed)?)
                })
            }
            Codec::Lz4 => {
                self.packed.resize(lz4_flex::block::get_maximum_output_size(LZ4_BLOCK_BYTES), 0);
                plain.chunks(LZ4_BLOCK_BYTES).try_fold(LZ4_FRAME_BYTES, |size, block| {
                    let packed =
                        lz4_flex::block::compress_into(block, &mut self.packed).map_err(io::Error::other)?;
                    // A block that does not shrink is stored as it is.
                    Ok(size + BLOCK_LENGTH_BYTES + packed.min(block.len()))
                })
            }
            Codec::Zstd => {
                // Clients stream, and zstd picks other parameters when it is told the size beforehand.
                self.packed.clear();
                let mut encoder = zstd::Encoder::with_context(&mut self.packed, &mut self.zstd);
                encoder.write_all(plain)?;
                Ok(encoder.finish()?.len())
            }
        }
    }
}
