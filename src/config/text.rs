//! Reads a file, and turns its bytes into text.
//!
//! A file is UTF-8, unless its byte order mark says UTF-16, which is what Windows PowerShell writes.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// A file is binary, or is in another encoding. The line is never quoted, since it may hold a secret.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} is not UTF-8 text; save the file as UTF-8")]
pub struct NotText {
    pub line: usize,
}

/// Returns `None` if the file has more than `limit` bytes.
pub(super) fn read_at_most(path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() as u64 <= limit).then_some(bytes))
}

/// The whole file, which must be text throughout.
pub(super) fn decode(bytes: &[u8]) -> Result<String, NotText> {
    let text = decode_lossy(bytes);
    text.lines().zip(1..).try_for_each(|(line, number)| check_line(line, number))?;
    Ok(text.into_owned())
}

/// For formats that skip parts of a file, such as comments. Bytes that cannot be decoded become U+FFFD.
pub(super) fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Refuses a line that lost bytes in decoding. NUL is refused too, because the YAML parser would stop at it.
pub(super) fn check_line(line: &str, number: usize) -> Result<(), NotText> {
    if line.contains([char::REPLACEMENT_CHARACTER, '\0']) { Err(NotText { line: number }) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_gives_the_encoding_and_is_dropped() {
        let marked = "\u{feff}k: é";
        let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
        for bytes in ["k: é".into(), marked.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
            assert_eq!(decode(&bytes).unwrap(), "k: é");
        }
    }

    #[test]
    fn latin_1_and_unmarked_utf_16_are_refused_by_line() {
        assert_eq!(decode(b"a: 1\nk: \xe9"), Err(NotText { line: 2 }));
        assert_eq!(decode(b"k\0:\0"), Err(NotText { line: 1 }));
    }
}
