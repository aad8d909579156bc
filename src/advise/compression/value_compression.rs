//! Recognises values that the application compressed itself, by their first bytes.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ValueCompression {
    Gzip,
    Base64Gzip,
    Zlib,
    Zip,
    Zstd,
    Lz4,
    Snappy,
    Bzip2,
    Xz,
}

impl ValueCompression {
    pub(super) const ALL: [Self; 9] = [
        Self::Gzip,
        Self::Base64Gzip,
        Self::Zlib,
        Self::Zip,
        Self::Zstd,
        Self::Lz4,
        Self::Snappy,
        Self::Bzip2,
        Self::Xz,
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Base64Gzip => "gzip, then base64",
            Self::Zlib => "zlib",
            Self::Zip => "zip",
            Self::Zstd => "zstd",
            Self::Lz4 => "lz4",
            Self::Snappy => "snappy",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
        }
    }
}

pub(super) fn of(value: &[u8]) -> Option<ValueCompression> {
    Some(match value {
        [0x1f, 0x8b, 0x08, ..] => ValueCompression::Gzip,
        [b'H', b'4', b's', b'I', ..] => ValueCompression::Base64Gzip,
        [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] => ValueCompression::Zlib,
        [b'P', b'K', 0x03, 0x04, ..] => ValueCompression::Zip,
        [0x28, 0xb5, 0x2f, 0xfd, ..] => ValueCompression::Zstd,
        [0x04, 0x22, 0x4d, 0x18, ..] => ValueCompression::Lz4,
        [0x82, b'S', b'N', b'A', ..] | [0xff, 0x06, 0x00, 0x00, b's', ..] => ValueCompression::Snappy,
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => ValueCompression::Bzip2,
        [0xfd, b'7', b'z', b'X', ..] => ValueCompression::Xz,
        _ => return None,
    })
}
