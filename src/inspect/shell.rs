//! Quotes names for the commands that Plimsoll suggests.

use std::borrow::Cow;

use crate::telemetry::printable;

/// A word as it must be typed in a suggested command, so that a shell passes it on unchanged.
pub fn quote(word: &str) -> Cow<'_, str> {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-.,:/@+".contains(c)) {
        return Cow::Borrowed(word);
    }
    if printable(word) == word {
        return Cow::Owned(format!("'{}'", word.replace('\'', r"'\''")));
    }
    // What cannot be printed has no spelling between plain quotes.
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"'\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    Cow::Owned(format!("$'{}'", word.bytes().map(escape).collect::<String>()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_gives_back_every_quoted_word_unchanged() {
        for word in ["plain", "", "two words", "it's", "$(id) `id` *", "a\nb\u{1b}[2J'\\", "é\u{202e}1", "~"]
        {
            let quoted = quote(word);
            assert_eq!(printable(&quoted), quoted);
            let script = format!("printf %s {quoted}");
            let echoed = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
            assert_eq!(String::from_utf8(echoed.stdout).unwrap(), word);
        }
    }
}
