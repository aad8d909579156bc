//! The syntax of Java's `.properties` files, as `java.util.Properties.load` defines it.
//!
//! Errors give a line number and never the line, which may hold a password.

use std::collections::BTreeMap;

use crate::config::text;

/// Keys are lower-cased and values trimmed, as Kafka trims them. The last of a repeated key wins.
pub(super) fn parse(bytes: &[u8]) -> Result<BTreeMap<String, String>, String> {
    let text = text::decode_lossy(bytes).replace("\r\n", "\n");
    let mut lines = text.split(['\n', '\r']).map(str::trim_start).zip(1..);
    let mut properties = BTreeMap::new();
    while let Some((line, number)) = lines.next() {
        if line.is_empty() || line.starts_with(['#', '!']) {
            continue;
        }
        let mut logical = String::new();
        let mut piece = line;
        while let Some(start) = continued(piece) {
            logical.push_str(start);
            piece = lines.next().map_or("", |(next, _)| next);
        }
        logical.push_str(piece);
        // Comments are not checked, so they may be in Latin-1, which is what Java assumes.
        text::check_line(&logical, number).map_err(|error| error.to_string())?;

        let (key, value) = split(&logical);
        let (key, value) = unescape(key)
            .zip(unescape(value))
            .ok_or_else(|| format!("line {number} has a malformed \\u escape; write a backslash as \\\\"))?;
        properties.insert(key.to_ascii_lowercase(), value.trim().to_owned());
    }
    Ok(properties)
}

/// The line without its last backslash, if that one joins it to the next. Unlike in Java, spaces may follow
/// the backslash: they are invisible in an editor, and would be trimmed from the value anyway.
fn continued(line: &str) -> Option<&str> {
    let line = line.trim_end();
    let backslashes = line.len() - line.trim_end_matches('\\').len();
    line.strip_suffix('\\').filter(|_| backslashes % 2 == 1)
}

fn split(line: &str) -> (&str, &str) {
    let mut escaped = false;
    let end = line.find(|c: char| {
        let ends_key = !escaped && (c == '=' || c == ':' || c.is_whitespace());
        escaped = !escaped && c == '\\';
        ends_key
    });
    let (key, rest) = line.split_at(end.unwrap_or(line.len()));
    let rest = rest.trim_start();
    (key, rest.strip_prefix(['=', ':']).unwrap_or(rest))
}

fn unescape(text: &str) -> Option<String> {
    // UTF-16, because a character outside the basic plane is written as two escapes.
    let mut units = Vec::new();
    let mut chars = text.chars();
    while let Some(mut c) = chars.next() {
        if c == '\\' {
            c = match chars.next() {
                Some('u') => {
                    let unit = (0..4).try_fold(0, |unit, _| Some(unit * 16 + chars.next()?.to_digit(16)?))?;
                    units.push(u16::try_from(unit).ok()?);
                    continue;
                }
                Some('t') => '\t',
                Some('n') => '\n',
                Some('r') => '\r',
                Some('f') => '\x0c',
                Some(other) => other,
                None => break,
            };
        }
        units.extend_from_slice(c.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16(&units).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_separator_comment_and_continuation_of_java_is_read() {
        let text = "# a \\\n! b\nA=1\r\nb : 2 \rc 3\nd=one \\\n   two\\\\\ne\nf==x#y\ng\\=h=\\u00e9\\ud83d\\ude00\\:\nc=4";
        let expected = [
            ("a", "1"),
            ("b", "2"),
            ("c", "4"),
            ("d", "one two\\"),
            ("e", ""),
            ("f", "=x#y"),
            ("g=h", "é😀:"),
        ];
        assert_eq!(
            parse(text.as_bytes()).unwrap(),
            expected.map(|(k, v)| (k.to_owned(), v.to_owned())).into()
        );
    }

    #[test]
    fn each_encoding_gives_the_same_value() {
        let utf16: Vec<u8> = "\u{feff}k=é\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in ["k=é".as_bytes(), "\u{feff}k=é".as_bytes(), b"# caf\xe9\nk=\\u00e9", &utf16] {
            assert_eq!(parse(bytes).unwrap()["k"], "é");
        }
    }

    #[test]
    fn a_value_in_latin_1_is_refused_by_line() {
        assert_eq!(parse(b"a=1\nk=\xe9").unwrap_err(), "line 2 is not UTF-8 text; save the file as UTF-8");
    }

    #[test]
    fn a_windows_path_is_reported_by_line_and_not_quoted() {
        let message = parse(b"a=1\nb=C:\\users\\hunter2").unwrap_err();
        assert!(message.contains("line 2") && !message.contains("hunter2"), "{message}");
    }

    #[test]
    fn any_value_survives_escaping_and_no_text_causes_a_panic() {
        let alphabet: Vec<char> = "\\\\u0d8=: #!\n\r\t\"é😀ak".chars().collect();
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..10_000 {
            let value: String =
                (0..random.usize(..16)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            drop(parse(value.as_bytes()));
            let escaped = value.replace('\\', "\\\\").replace('\n', "\\n").replace('\r', "\\r");
            assert_eq!(
                parse(format!("k=<{escaped}>\nnext=1").as_bytes()).unwrap()["k"],
                format!("<{value}>")
            );
        }
    }
}
