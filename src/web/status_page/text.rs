//! Names and values, as the status page shows them.

use std::time::Duration;

use crate::advise::units;
use crate::model::{Labels, Timestamp};
use crate::telemetry::printable;

/// So many characters fit beside a status and a wait on a phone.
const LONGEST_WORD: usize = 20;

/// Shortens and escapes a name, so that it can neither fill the screen nor reorder the text around it.
pub(super) fn display_name(name: &str) -> String {
    printable(&units::name(name)).into_owned()
}

pub(super) fn or_unknown(text: Option<String>) -> Option<String> {
    text.or_else(|| Some("unknown".into()))
}

/// The note beside a name: its `tag`, if given, and its labels as a search takes them.
pub(super) fn note(tag: String, labels: &Labels) -> String {
    joined([tag].into_iter().chain(labels.iter().map(|(name, value)| format!("{name}={value}"))))
}

/// Those that are not empty, with commas between them.
pub(super) fn joined(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

/// In whole seconds.
pub(super) fn age(time: Timestamp, now: Timestamp) -> Duration {
    Duration::from_secs(now.since(time).as_secs())
}

/// Cuts a text where a line may end although there is no space: after the separators in `shop.orders_v2/3`, and
/// within a word that is too long for a phone. Browsers know only the hyphen.
pub(super) fn unbroken_parts(text: &str) -> Vec<&str> {
    let (mut parts, mut start, mut word_length) = (Vec::new(), 0, 0);
    let (mut second_last, mut last) = (' ', ' ');
    for (index, next) in text.char_indices() {
        let is_in_number = last == '.' && second_last.is_ascii_digit() && next.is_ascii_digit();
        let follows_separator = "._/=".contains(last) && second_last.is_alphanumeric() && !is_in_number;
        if (follows_separator && next.is_alphanumeric()) || word_length >= LONGEST_WORD {
            parts.push(&text[start..index]);
            (start, word_length) = (index, 0);
        }
        let ends_word = next == ' ' || (next == '-' && last.is_alphanumeric());
        word_length = if ends_word { 0 } else { word_length + 1 };
        (second_last, last) = (last, next);
    }
    parts.push(&text[start..]);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_may_end_after_a_separator_but_not_within_a_number() {
        assert_eq!(unbroken_parts("shop.orders_v2/3"), ["shop.", "orders_", "v2/", "3"]);
        assert_eq!(unbroken_parts("__consumer_offsets"), ["__consumer_", "offsets"]);
        assert_eq!(unbroken_parts("2.3 h at 10.0.0.7."), ["2.3 h at 10.0.0.7."]);
        assert_eq!(unbroken_parts(&"é".repeat(LONGEST_WORD + 1)), [&*"é".repeat(LONGEST_WORD), "é"]);
    }
}
